"""Convolutions, pools, Resize and normalisations with drawn attributes, against ONNX Runtime."""

import json
import os
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest
from devices import device

import wgk

SEEDS = range(int(os.environ.get("WGK_RANDOM_NODES", 6)))
onnxruntime.set_default_logger_severity(4)


def model_of(body, x, weights=None, opset=21, outputs="y"):
    model = onnx.parser.parse_model(f"""<ir_version: 10,
        opset_import: ["": {opset}, "com.microsoft": 1]> g () => () {{ {body} }}""")
    helper = onnx.helper
    dtype = helper.np_dtype_to_tensor_dtype(x.dtype)
    model.graph.input.append(helper.make_tensor_value_info("x", dtype, x.shape))
    model.graph.output.extend(map(helper.make_empty_tensor_value_info, outputs))
    for name, array in (weights or {}).items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(array), name))
    return model.SerializeToString()


def compare(seed, body, x, weights=None, **options):
    """Odd seeds run on the weakest device, and every third in float16."""
    dtype = np.float16 if seed % 3 == 2 else np.float32

    def model(held):
        def cast(a):
            return a.astype(dtype).astype(held) if a.dtype == np.float64 else a

        arrays = {name: cast(np.asarray(a)) for name, a in (weights or {}).items()}
        return model_of(body, cast(x), arrays, **options), {"x": cast(x)}

    plain = onnxruntime.SessionOptions()
    plain.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    theirs, inputs = model(np.float32)
    wanted = onnxruntime.InferenceSession(theirs, plain).run(None, inputs)
    ours, inputs = model(dtype)
    got = wgk.Model(ours, device("weakest" if seed % 2 else "whole")).run(inputs).values()
    for tensor, expected in zip(got, wanted, strict=True):
        assert tensor.shape == expected.shape
        share = 0 if expected.dtype != np.float32 else 3e-3 if dtype == np.float16 else 2e-5
        atol = share * np.abs(expected).max(initial=0)
        np.testing.assert_allclose(tensor.numpy(), expected, 0, atol, err_msg=body)


def listed(**attributes):
    def text(value):
        return f'"{value}"' if isinstance(value, str) else np.asarray(value).tolist()

    return "<" + ", ".join(f"{name}={text(value)}" for name, value in attributes.items()) + ">"


def draw_window(random):
    rank = random.integers(1, 4)
    taps = random.integers(1, 5, rank)
    strides = taps if random.random() < 0.2 else random.integers(1, 4, rank)
    window = {"kernel_shape": taps, "strides": strides}
    dilations = 1
    if random.random() < 0.7:
        window["dilations"] = dilations = random.integers(1, 3, rank)
        window["pads"] = random.integers(0, np.tile(taps, 2))
    elif (strides <= taps).all():
        window["auto_pad"] = str(random.choice(["SAME_UPPER", "SAME_LOWER", "VALID"]))
    return window, taps * dilations + random.integers(0, 30 // rank**2, rank)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("op", ["Conv", "ConvTranspose"])
def test_a_convolution(op, seed):
    random = np.random.default_rng([seed, len(op)])
    window, lengths = draw_window(random)
    groups, depth, outputs = (
        int(random.choice(c)) for c in ([1, 1, 2, 4], *[[1, 3, 4, 8, 18]] * 2)
    )
    shape = (groups * outputs, depth) if op == "Conv" else (groups * depth, outputs)
    if op == "ConvTranspose" and "pads" in window:
        window["output_padding"] = random.integers(0, window["strides"])
    weights = {
        "w": random.standard_normal((*shape, *window["kernel_shape"])),
        "b": random.standard_normal(groups * outputs),
    }
    x = random.standard_normal((random.integers(1, 3), groups * depth, *lengths))
    compare(seed, f"c = {op} {listed(group=groups, **window)} (x, w, b) y = Relu(c)", x, weights)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("op", ["MaxPool", "AveragePool", "LpPool"])
def test_a_pool(op, seed):
    random = np.random.default_rng([seed, len(op)])
    window, lengths = draw_window(random)
    window["ceil_mode"] = random.integers(2) if "pads" in window else 0
    own = {"MaxPool": "storage_order", "AveragePool": "count_include_pad", "LpPool": "p"}[op]
    window[own] = random.integers(2) + (op == "LpPool")
    if window.get("count_include_pad") and window["ceil_mode"]:
        del window["dilations"]
    outputs = "yi" if op == "MaxPool" else "y"
    x = random.standard_normal((2, random.choice([3, 8]), *lengths))
    compare(seed, f"{', '.join(outputs)} = {op} {listed(**window)} (x)", x, outputs=outputs)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_resize(mode, seed):
    random = np.random.default_rng([seed, len(mode)])
    coordinates = random.choice(["half_pixel", "align_corners", "asymmetric", "pytorch_half_pixel"])
    settings = listed(
        mode=mode,
        coordinate_transformation_mode=str(coordinates),
        nearest_mode=str(random.choice(["floor", "ceil", "round_prefer_ceil"])),
        exclude_outside=int(mode == "cubic" and seed % 4 == 0),
    )
    weights = {"s": np.float32([1, 1, *random.choice([0.5, 0.75, 2, 4], 2)])}
    # A pool leaves the channels innermost.
    first = "MaxPool <kernel_shape=[1, 2]>" if seed % 4 < 2 else "Identity"
    x = random.standard_normal((2, random.choice([3, 4]), 9, 12))
    compare(seed, f'p = {first} (x) y = Resize {settings} (p, "", s)', x, weights)


AFTER_A_CONVOLUTION = [
    "n = BatchNormalization(c, s, b, b, v) a = Add(n, x) y = Relu(a)",
    "y = InstanceNormalization(c, s, b)",
    "y = GroupNormalization <num_groups=2> (c, s, b)",
    "y = LRN <size=3, alpha=0.5> (c)",
    "y = LpNormalization <axis=1> (c)",
    "g = GlobalAveragePool(c) m = Mul(g, c) y = Concat <axis=1> (m, x)",
    'y = Pad <mode="reflect"> (c, pads)',
    "y = ReduceMax <keepdims=0> (c, channels)",
    *(
        f"""m = ReduceMean(c, {axes}) d = Sub(c, m) q = Mul(d, d) u = ReduceMean(q, {axes})
            e = Add(u, epsilon) r = Sqrt(e) y = Div(d, r)"""
        for axes in ("channels", "places")
    ),
    """y = com.microsoft.FusedConv <activation="Clip", activation_params=[-1.0, 2.0],
        pads=[1, 1, 1, 1]> (x, w, b, c)""",
]


def convolution_then(body):
    random = np.random.default_rng(0)
    weights = {name: random.standard_normal(8) for name in "sb"}
    weights |= {"v": random.random(8) + 0.5, "w": random.standard_normal((8, 8, 3, 3)) / 8}
    weights |= {"pads": [0, 0, 1, 2, 0, 0, 3, 0], "channels": [1], "places": [2, 3]}
    x = random.standard_normal((2, 8, 5, 7))
    return f"c = Conv <pads=[1, 1, 1, 1]> (x, w) {body}", x, weights | {"epsilon": 1e-3}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("body", AFTER_A_CONVOLUTION, ids=range(len(AFTER_A_CONVOLUTION)))
def test_an_operator_takes_the_layout_of_a_convolution(body, seed):
    compare(seed, *convolution_then(body))


@pytest.mark.parametrize("channels_last", [0, 1])
def test_group_norm_with_swish(channels_last):
    random = np.random.default_rng(0)
    x, s, b = (random.standard_normal(shape, np.float32) for shape in [(2, 3, 5, 6), 6, 6])
    groups = x.reshape(2, 15, 2, 3).astype(np.float64)
    y = (groups - groups.mean((1, 3), keepdims=True)) / np.sqrt(
        groups.var((1, 3), keepdims=True) + 1e-5
    )
    y = y.reshape(x.shape) * s + b
    order = (0, 1, 2, 3) if channels_last else (0, 3, 1, 2)
    settings = listed(groups=2, activation=1, channels_last=channels_last)
    x = x.transpose(order)
    model = model_of(f"y = com.microsoft.GroupNorm {settings} (x, s, b)", x, {"s": s, "b": b})
    got = wgk.Model(model, device()).run({"x": x})["y"].numpy()
    np.testing.assert_allclose(got, (y / (1 + np.exp(-y))).transpose(order), atol=1e-5)


def test_tune_takes_each_distinct_kernel_of_a_model(tmp_path):
    pool = "MaxPool <kernel_shape=[3], pads=[1, 1]>"
    x = np.random.default_rng(0).standard_normal((1, 4, 9), np.float32)
    (tmp_path / "m.onnx").write_bytes(model_of(f"a = {pool} (x) b = {pool} (a) y = Neg(b)", x))
    np.save(tmp_path / "x.npy", x)

    def command(line):
        words = [sys.executable, "-m", "wgk", *line.split()]
        return subprocess.run(words, cwd=tmp_path, check=True, capture_output=True, text=True)

    cases = json.loads(command("tune m.onnx x=x.npy -o p.json --batch-ms 0.1 --json").stdout)[
        "cases"
    ]
    assert [case["operator"] for case in cases] == ["StridedConv"]
    tuned = command("run m.onnx x=x.npy --profile p.json")
    assert tuned.stdout == command("run m.onnx x=x.npy").stdout
    assert "not applied" not in tuned.stderr
