"""What exporters write around convolutions, odd views as inputs, and illegal nodes."""

import json
import subprocess
import sys

import numpy as np
import pytest
from devices import device
from test_vision_operators import compare, convolution_then, model_of

import wgk

# After the convolution c, of [2, 8, 5, 7]: the nodes, their constants, and all the dispatches.
IDIOMS = {
    "zeros before a convolution": (
        "p = Pad(c, pads) d = Conv <strides=[2, 2], pads=[0, 1, 0, 0]> (p, w)",
        {},
        3,
    ),
    "group norm": (
        """r = Reshape(c, groups) n = InstanceNormalization(r, ones, zeros) h = Shape(c)
           u = Reshape(n, h) m = Mul(u, gain) d = Conv(m, w)""",
        {"groups": [0, 2, -1], "ones": np.ones(2), "zeros": np.zeros(2)}
        | {"gain": np.arange(8.0).reshape(8, 1, 1)},
        6,
    ),
    "circular padding": (
        """l = Slice(c, last, end, last) j = Concat <axis=3> (l, c) d = Conv(j, w)""",
        {"last": [-1], "end": [7]},
        5,
    ),
}


@pytest.mark.parametrize("name", IDIOMS)
def test_an_idiom_costs_no_needless_copy(name, tmp_path):
    nodes, constants, dispatches = IDIOMS[name]
    body, x, weights = convolution_then(nodes + " y = Transpose <perm=[0, 2, 3, 1]> (d)")
    weights |= constants
    for seed in range(3):
        compare(seed, body, x, weights)
    weights = {k: np.float32(v) if np.asarray(v).dtype == float else v for k, v in weights.items()}
    (tmp_path / "m.onnx").write_bytes(model_of(body, np.float32(x), weights))
    np.savez(tmp_path / "m.npz", x=np.float32(x))
    command = [sys.executable, "-m", "wgk", "explain", "m.onnx", "m.npz", "--json"]
    assert json.loads(subprocess.check_output(command, cwd=tmp_path))["dispatches"] == dispatches


@pytest.mark.parametrize(
    ("nodes", "pads"),
    [
        ("p = Pad(x, pads)", [0, 0, 0, 4, 0, 0, 1, 0]),
        ("q = Pad(c, pads) p = Transpose <perm=[0, 1, 3, 2]> (q)", [0, 0, 1, 2, 0, 0, 3, 0]),
        ("q = Pad(x, pads) p = Transpose <perm=[0, 1, 3, 2]> (q)", [0, 0, 2, 0, 0, 0, 0, 0]),
        ("p = Pad(c, pads)", [1, 0, 1, 0, 0, 0, 0, 0]),
        ("p = Pad(c, pads)", [0, 1, 1, 0, 0, -1, 0, 0]),
        ("p = Pad(c, pads)", [0, 0, -1, 1, 0, 0, 0, 0]),
        ("p = Pad(c, pads, epsilon)", [0, 0, 1, 1, 0, 0, 1, 1]),
        ('p = Pad <mode="edge"> (c, pads)', [0, 0, 1, 1, 0, 0, 1, 1]),
    ],
)
def test_a_convolution_takes_over_only_the_padding_that_it_can(nodes, pads):
    body, x, weights = convolution_then(nodes + ' y = Conv <auto_pad="SAME_LOWER"> (p, w)')
    compare(0, body, x, weights | {"pads": pads, "epsilon": 5.0})


@pytest.mark.parametrize(
    "view",
    ["Slice(c, starts, ends, places, starts)", "Expand(row, shape)"],
    ids=["reversed", "broadcast"],
)
@pytest.mark.parametrize(
    "node",
    [
        "Conv <pads=[1, 0, 2, 1]> (z, w, b)",
        "ConvTranspose <strides=[2, 3], dilations=[2, 2], group=2, pads=[3, 0, 1, 2]> (z, w)",
        "MaxPool <kernel_shape=[2, 3], strides=[2, 2], ceil_mode=1> (z)",
        "GroupNormalization <num_groups=2> (z, s, b)",
        'Resize <mode="cubic", antialias=1, axes=[3, -2]> (z, "", "", places)',
    ],
    ids=lambda node: node.split()[0],
)
def test_an_input_may_be_any_view(view, node):
    body, x, weights = convolution_then(f"row = ReduceMax(c, rows) z = {view} y = {node}")
    constants = {"starts": [-1, -1], "ends": [-9, -9], "rows": [0, 2], "shape": x.shape}
    compare(0, body, x, weights | constants)


@pytest.mark.parametrize(
    ("node", "dtype", "message"),
    [
        ("LpNormalization(x)", "int32", "takes floats"),
        ("AveragePool <kernel_shape=[3]> (x)", "int32", "cannot pool int32"),
        ("GlobalAveragePool(x)", "int32", "cannot pool int32"),
        ("LpPool <kernel_shape=[2], p=0> (x)", "float32", "must be positive"),
        ("ConvTranspose <pads=[3, 3]> (x, x)", "float32", "more than a length of 5"),
        ("Conv(x, x, x)", "float32", "each of 1 channels"),
    ],
)
def test_an_illegal_node_is_refused(node, dtype, message):
    with pytest.raises(wgk.Error, match=message):
        wgk.Model(model_of(f"y = {node}", np.ones((1, 1, 3), dtype)), device())


@pytest.mark.parametrize("shape", [(1, 600, 600, 3), (2, 401, 439, 3), (1, 301, 601, 6)])
def test_a_large_image_of_few_channels_turns_into_planes(shape):
    image = np.random.default_rng(0).standard_normal(shape, np.float32)
    planes = image.transpose(0, 3, 1, 2)
    model = model_of("t = Transpose <perm=[0, 3, 1, 2]> (x) y = Neg(t)", image, {})
    (negated,) = wgk.onnx.InferenceSession(model).run(None, {"x": image})
    np.testing.assert_array_equal(negated, -planes)
    halves = wgk.load("Transpose")(x=np.float16(image), perm=[0, 3, 1, 2])["y"]
    np.testing.assert_array_equal(halves.numpy(), np.float16(planes))
