"""What exporters write for masks and assignments: that it is right, and what it costs."""

import json
import subprocess
import sys

import numpy as np
import onnxruntime
import pytest
import test_quantised
from devices import device

import wgk

X = np.sin(np.arange(24, dtype=np.float32)).reshape(2, 3, 4)


def model_of(nodes, inputs, outputs="y", **weights):
    return test_quantised.model_of(nodes, inputs, weights, outputs, opset=18)


def assert_agrees(model, *runs):
    ours, theirs = wgk.Model(model, device("weakest")), onnxruntime.InferenceSession(model)
    for inputs in runs:
        for got, wanted in zip(ours.run(inputs).values(), theirs.run(None, inputs), strict=True):
            np.testing.assert_allclose(got.numpy(), wanted, 1e-6, 1e-6, strict=True)


def dispatches(model, inputs, folder):
    """Up to the first read-back."""
    (folder / "m.onnx").write_bytes(model)
    np.savez(folder / "m.npz", **inputs)
    command = [sys.executable, "-m", "wgk", "explain", "m.onnx", "m.npz", "--json"]
    return json.loads(subprocess.check_output(command, cwd=folder))["dispatches"]


@pytest.mark.parametrize("shape", [(1,), (2, 1, 5), (3, 300), (2, 3000)])
@pytest.mark.parametrize("first", ["inside", "outside"])
def test_a_mask_and_its_opposite_select_none_some_or_all(shape, first):
    x = np.sin(np.arange(np.prod(shape), dtype=np.float32)).reshape(shape)
    nodes = f"""inside = Less(x, two)  outside = Not(inside)  places = NonZero({first})
        a = NonZero(inside)  at = Transpose(a)  picked = GatherND(x, at)  halves = Div(picked, two)
        s = Shape(x)  wide = Expand(outside, s)  b = NonZero(wide)  bt = Transpose(b)
        rest = GatherND(x, bt)  negated = Neg(rest)
        t = ScatterND(x, bt, negated)  y = ScatterND(t, at, halves)"""
    model = model_of(nodes, {"x": x}, "y, places, inside, outside", two=np.float32(2))
    assert_agrees(model, *({"x": x + shift} for shift in [0, 1.5, 4, 0]))


def test_the_opposite_of_a_given_mask_is_there_for_a_node_that_waits():
    nodes = "n = Not(m)  t = Transpose(n)  y = NonZero(m)  z = And(t, t)"
    assert_agrees(model_of(nodes, {"m": X > 0}, "y, z"), {"m": X > 0}, {"m": X > 2})


def tuples(*index):
    """The coordinates of X[index]."""
    return np.stack(np.indices(X.shape), -1)[index]


ALL = slice(None)
TUPLES = [
    tuples(),
    tuples().reshape(24, 3),
    tuples(ALL, ALL, 3),
    tuples(ALL, ALL, slice(3, 4)) - X.shape,
    tuples(ALL, 1),
    tuples(ALL, 1).transpose(1, 0, 2),
    tuples(ALL, ALL, slice(1, 3)),
    tuples(ALL, slice(None, None, -1), 0),
    tuples(1, 2, 3),
    np.int64([[1]]),
    np.int64([[1], [0]]),
    np.int64([[0, 2], [1, 2]]),
    np.int64([[0, 1], [0, 2]]),
    np.int64([[0, 0], [1, 2], [0, 1]]),
]


@pytest.mark.parametrize("index", TUPLES)
def test_known_tuples_gather_and_scatter(index):
    inputs = {"t": X.T.copy()}
    nodes = "x = Transpose(t)  y = GatherND(x, i)  u = Neg(y)  z = ScatterND(x, i, u)"
    assert_agrees(model_of(nodes, inputs, "y, z", i=index), inputs)


@pytest.mark.parametrize("dtype", ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2"])
def test_an_assignment_is_one_dispatch_in_any_type(dtype, tmp_path):
    inputs = {"x": (X > 0).astype(dtype), "u": (X[..., 0] * 50 + 50).astype(dtype)}
    model = model_of("y = ScatterND(x, i, u)", inputs, i=tuples(ALL, ALL, 2))
    assert_agrees(model, inputs)
    assert dtype != "i8" or dispatches(model, inputs, tmp_path) == 1


def test_a_known_tuple_out_of_range_is_an_error():
    model = model_of("y = GatherND(x, i)", {"x": X}, i=[[0, 3]])
    with pytest.raises(wgk.Error, match="range"):
        wgk.Model(model, device()).run({"x": X})["y"].numpy()


def test_light_work_waits_until_after_a_read_back(tmp_path):
    inputs = {"x": X, "n": np.array(4)}
    nodes = """e = Mul(x, x)  a, b = Split <num_outputs = 2> (e)  c = Add(a, half)  d = MatMul(x, w)
        r = Range(zero, n, one)  f = Cast <to = 1> (r)  g = Mul(c, f)  y = Sum(g, b, d)"""
    model = model_of(nodes, inputs, half=np.float32(0.5), w=X[:, :2].reshape(4, 4), zero=0, one=1)
    assert_agrees(model, inputs)
    assert dispatches(model, inputs, tmp_path) == 1


def test_a_transposed_convolution_adds_its_bias_itself(tmp_path):
    nodes = "t = ConvTranspose <strides = [2]> (x, w, b)  y = Transpose <perm = [0, 2, 1]> (t)"
    inputs = {"x": X.reshape(1, 4, 6)}
    model = model_of(nodes, inputs, w=X.reshape(4, 3, 2), b=X[0, :, 0])
    assert_agrees(model, inputs)
    assert dispatches(model, inputs, tmp_path) == 1
