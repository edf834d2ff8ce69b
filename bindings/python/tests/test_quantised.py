"""Quantised operators, against ONNX Runtime's CPU provider and exact integers."""

import json
import subprocess
import sys

import ml_dtypes
import numpy as np
import onnx
import onnx.parser
import onnx.reference
import onnxruntime
import pytest
from devices import device

import wgk

random = np.random.default_rng(0)
U8, I8, F32 = np.uint8, np.int8, np.float32
everywhere = pytest.mark.parametrize(("on", "fuse"), [("whole", True), ("weakest", False)])


def noise(*shape):
    return random.standard_normal(shape).astype(F32)


def codes(dtype, *shape):
    limits = ml_dtypes.iinfo(dtype)
    return random.integers(limits.min, limits.max + 1, shape).astype(dtype)


def scales(*shape):
    return np.array(random.uniform(0.01, 0.02, shape), F32)


def model_of(nodes, inputs, weights, outputs="y", opset=21):
    """`nodes` are in ONNX's text."""
    head = f'<ir_version: 10, opset_import: ["": {opset}, "com.microsoft": 1]>'
    model = onnx.parser.parse_model(f"{head} g () => ({outputs}) {{ {nodes} }}")
    for name, x in inputs.items():
        dtype = onnx.helper.np_dtype_to_tensor_dtype(x.dtype)
        model.graph.input.append(onnx.helper.make_tensor_value_info(name, dtype, x.shape))
    for name, x in weights.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(x), name))
    return model.SerializeToString()


def run(model, inputs, on="whole", fuse=True):
    return [y.numpy() for y in wgk.Model(model, device(on), fuse=fuse).run(inputs).values()]


def peer(model, inputs):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    # Without this, its sums of bytes saturate on some processors.
    options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(model, options).run(None, inputs)


def reference(model, inputs):
    return onnx.reference.ReferenceEvaluator(model).run(None, inputs)


def compare(nodes, inputs, weights, outputs="y", *, by=peer, steps=0, **options):
    """Integers may differ by `steps`, where floats come between."""
    model = model_of(nodes, inputs, weights, outputs)
    for got, wanted in zip(run(model, inputs, **options), by(model, inputs), strict=True):
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
        if got.dtype.kind == "f":
            share = 2e-3 if got.dtype == np.float16 else 1e-5
            np.testing.assert_allclose(got, wanted, 0, share * np.abs(wanted).max(initial=0))
        else:
            np.testing.assert_allclose(got.astype(int), wanted.astype(int), 0, steps)
            assert (got != wanted).sum() <= 0.02 * got.size


@pytest.mark.parametrize("dtype", [U8, I8, np.uint16, np.int16])
def test_quantize_rounds_to_even_before_the_zero_point_and_saturates(dtype):
    x = F32([0.25, 0.75, 1.25, -0.25, -0.75, 1e9, -1e9, np.inf, -np.inf])
    limits = np.iinfo(dtype)
    model = model_of("y = QuantizeLinear(x, s, z)", {"x": x}, {"s": F32(0.5), "z": dtype(7)})
    assert run(model, {"x": x})[0].tolist() == [7, 9, 9, 7, 5, *[limits.max, limits.min] * 2]


@pytest.mark.parametrize(
    ("dtype", "shape", "grain", "attributes"),
    [
        (U8, (67, 63), (), ""),
        (ml_dtypes.uint4, (67, 63), (), ""),
        (I8, (5, 33, 32), (33,), ""),
        (np.int16, (66, 72), (72,), "<axis = -1>"),
        (ml_dtypes.int4, (64, 80), (64, 5), "<block_size = 16>"),
        (I8, (67, 65), (3, 65), "<axis = 0, block_size = 32>"),
    ],
    ids=str,
)
def test_each_granularity(dtype, shape, grain, attributes):
    weights = {"w": codes(dtype, *shape), "s": scales(*grain), "z": codes(dtype, *grain)}
    nodes = f"""y = DequantizeLinear {attributes} (w, s, z)
        q = QuantizeLinear {attributes} (x, s, z)
        back = DequantizeLinear {attributes} (q, s, z)"""
    compare(nodes, {"x": noise(*shape)}, weights, "y, back", by=reference)


@everywhere
@pytest.mark.parametrize("x", [noise(3, 7001), np.zeros((2, 3), F32), -scales(2, 5)], ids=np.shape)
def test_dynamic_quantize(x, on, fuse):
    nodes = "t = Transpose(x) y, s, z = DynamicQuantizeLinear(t)"
    compare(nodes, {"x": x}, {}, "y, s, z", on=on, fuse=fuse)


@everywhere
@pytest.mark.parametrize(
    ("a", "b", "a_zeros", "b_zeros"),
    [
        ((U8, 2, 35, 130), (I8, 130, 37), (), (37,)),
        ((I8, 33, 17), (U8, 17, 260), (33, 1), ()),
        ((U8, 2, 1, 3, 600), (U8, 3, 600, 5), (2, 1, 3, 1), (3, 1, 5)),
        ((I8, 9), (I8, 2, 9, 4), (), ()),
        ((U8, 12, 9), (U8, 9), (), ()),
        ((U8, 2, 0), (U8, 0, 3), (), ()),
    ],
    ids=str,
)
def test_matmul_integer(a, b, a_zeros, b_zeros, on, fuse):
    inputs = {"a": codes(*a), "p": codes(a[0], *a_zeros)}
    weights = {"b": codes(*b), "q": codes(b[0], *b_zeros)}
    (y,) = run(model_of("y = MatMulInteger(a, b, p, q)", inputs, weights), inputs, on, fuse)
    wanted = (inputs["a"].astype(int) - inputs["p"]) @ (weights["b"].astype(int) - weights["q"])
    np.testing.assert_array_equal(y, wanted.astype(np.int32), strict=True)


@pytest.mark.parametrize("rows", [1, 9])
def test_the_largest_sums_are_exact(rows):
    inputs = {"a": np.full((rows, 33025), 255, U8), "b": np.full((33025, 2), 255, U8)}
    (y,) = run(model_of("y = MatMulInteger(a, b)", inputs, {}), inputs)
    assert (y == 255 * 255 * 33025).all()


def test_a_list_of_zero_points_for_a_goes_by_rows():
    inputs = {"a": codes(U8, 4, 4), "b": codes(U8, 4, 4), "p": codes(U8, 4)}
    (y,) = run(model_of("y = MatMulInteger(a, b, p)", inputs, {}), inputs)
    np.testing.assert_array_equal(y, (inputs["a"].astype(int) - inputs["p"][:, None]) @ inputs["b"])


CONVOLUTIONS = [
    ((2, 20, 41), (37, 20, 7), "<pads = [9, 2], dilations = [3]>"),
    ((1, 3, 11, 12), (5, 3, 3, 4), '<strides = [2, 3], auto_pad = "SAME_LOWER">'),
    ((2, 34, 5, 4), (6, 17, 2, 3), "<group = 2, pads = [1, 0, 2, 1]>"),
    ((1, 6, 7, 7), (12, 1, 3, 3), "<group = 6, pads = [1, 1, 1, 1]>"),
    ((1, 16, 3, 4, 5), (2, 16, 2, 3, 2), "<pads = [1, 0, 1, 0, 1, 1], strides = [1, 2, 2]>"),
    ((3, 40, 2), (8, 40, 1), ""),
    ((1, 2, 20, 20), (2, 1, 17, 17), "<group = 2>"),
]


@pytest.mark.parametrize(("x", "w", "attributes"), CONVOLUTIONS, ids=str)
def test_integer_convolutions(x, w, attributes):
    inputs = {"x": codes(U8, *x), "p": codes(U8)}
    weights = {"w": codes(U8, *w), "q": codes(U8), "s": scales(), "t": scales(w[0]), "u": F32(0.4)}
    weights |= {"z": U8(121), "bias": codes(np.int16, w[0]).astype(np.int32)}
    weights |= {"signed": codes(I8, *w)}
    nodes = f"""y = ConvInteger {attributes} (x, w, p, q)
        dx = DequantizeLinear(x, s, p) dw = DequantizeLinear <axis = 0> (signed, t)
        f = Conv {attributes} (dx, dw)
        r = QLinearConv {attributes} (x, s, p, w, t, q, u, z, bias)"""
    compare(nodes, inputs, weights, "y, r, f")


@pytest.mark.parametrize("attributes", ["", "<strides = [2], pads = [3, 1]>"])
def test_a_transposed_convolution_of_dequantised_bytes(attributes):
    nodes = f"""v = DequantizeLinear(x, s) w = DequantizeLinear(b, t)
        y = ConvTranspose {attributes} (v, w)"""
    weights = {"b": codes(I8, 40, 32, 4), "s": scales(), "t": scales(32)}
    compare(nodes, {"x": codes(U8, 1, 40, 9)}, weights)


def test_a_convolution_takes_a_zero_point_for_each_output():
    inputs, w, q = {"x": codes(I8, 1, 18, 4)}, codes(I8, 3, 18, 4), codes(I8, 3)
    (y,) = run(model_of('y = ConvInteger(x, w, "", q)', inputs, {"w": w, "q": q}), inputs)
    wanted = (inputs["x"] * (w.astype(int) - q[:, None, None])).sum((1, 2))
    np.testing.assert_array_equal(y.ravel(), wanted)


def product_weights(k=70, n=66):
    return {"b": codes(I8, k, n), "t": scales(n), "q": codes(I8, n), "s": scales(), "p": U8(99)}


@pytest.mark.parametrize(
    "nodes",
    [
        "y = QLinearMatMul(a, s, p, b, t, q, u, p)",
        "y = com.microsoft.MatMulIntegerToFloat(a, b, s, t, p, q, c)",
        "y = com.microsoft.DynamicQuantizeMatMul(x, b, t, q, c)",
        "y = com.microsoft.QGemm <alpha = 0.5> (a, s, p, b, t, q, whole)",
        "d = Transpose(b) y = com.microsoft.QGemm <transB = 1> (a, s, p, d, t, q, whole, u, p)",
        "w = DequantizeLinear(b, t, q) y = MatMul(x, w)",
        "v = DequantizeLinear(a, s, p) w = DequantizeLinear(b, t, q) y = Gemm(v, w, c)",
        "v = DequantizeLinear(a, s, p) w = DequantizeLinear <axis = 0> (b, along) y = MatMul(v, w)",
    ],
)
def test_scaled_products(nodes):
    weights = product_weights() | {"u": F32(0.3), "c": noise(66), "along": scales(70)}
    weights["whole"] = codes(np.int16, 66).astype(np.int32)
    compare(nodes, {"a": codes(U8, 10, 70), "x": noise(10, 70)}, weights)


def test_float16_scales_are_multiplied_in_float32():
    inputs = {"a": codes(I8, 4, 64)}
    weights = {"b": codes(I8, 64, 4), "s": np.float16(2**-13), "t": np.float16(2**-16), "z": I8(0)}
    model = model_of("y = QLinearMatMul(a, s, z, b, s, z, t, z)", inputs, weights)
    steps = inputs["a"].astype(int) @ weights["b"] / 1024
    np.testing.assert_array_equal(run(model, inputs)[0], steps.round().clip(-128, 127))


@pytest.mark.parametrize("shape", [(70, 64), (70, 3, 21)])
@pytest.mark.parametrize(
    "nodes",
    [
        "y = Gather(w, i)",
        "t = DequantizeLinear <axis = 0> (w, s, z) y = Gather(t, i)",
        "t = DequantizeLinear(w, u) y = Gather(t, i)",
    ],
)
def test_rows_of_a_packed_table(shape, nodes):
    weights = {"w": codes(I8, *shape), "s": scales(70), "z": codes(I8, 70), "u": scales(shape[1])}
    compare(nodes, {"i": np.array([[69, 0, -2], [5, 5, 31]])}, weights)
    with pytest.raises(wgk.Error, match="out of range"):
        run(model_of(nodes, {"i": np.array([70])}, weights), {"i": np.array([70])})


@pytest.mark.parametrize(
    "nodes",
    [
        "y = MatMulInteger(a, b, p, q)",
        "w = DequantizeLinear(b, t, q) y = MatMul(x, w)",
        "v = DequantizeLinear(a, s, p) w = DequantizeLinear(b, t, q) y = Gemm(v, w)",
        "y = Gather(b, i)",
        "w = DequantizeLinear(b, t, q) y = Gather(w, i)",
    ],
)
def test_weights_stay_packed(nodes, tmp_path):
    inputs = {"a": codes(U8, 2, 512), "x": noise(2, 512), "i": np.array([3, 1])}
    (tmp_path / "m.onnx").write_bytes(model_of(nodes, inputs, product_weights(512, 512)))
    np.savez(tmp_path / "m.npz", **inputs)
    command = [sys.executable, "-m", "wgk", "explain", "m.onnx", "m.npz", "--json"]
    report = json.loads(subprocess.check_output(command, cwd=tmp_path))
    assert 512 * 512 <= report["memory"]["weights"] < 1.1 * 512 * 512


@pytest.mark.parametrize(
    "node",
    [
        "QLinearAdd(a, s, p, b, t, q, u, z)",
        "QLinearMul(a, s, p, b, t, q, u, z)",
        "QLinearSigmoid(a, s, p, fine, z)",
        "QLinearLeakyRelu <alpha = 0.3> (a, s, p, u, z)",
        "QLinearConcat <axis = 1> (u, z, a, s, p, a, t, q)",
        "QLinearSoftmax <opset = 13, axis = 1> (a, s, p, fine, least)",
        "QLinearSoftmax <opset = 11, axis = 2> (a, s, p, fine, least)",
        "QLinearWhere(c, a, s, p, b, t, q, u, z)",
        "QLinearAveragePool <kernel_shape = [2, 3], pads = [1, 1, 0, 1]> (a, s, p, u, z)",
        "QLinearGlobalAveragePool <channels_last = 1> (a, s, p, u, z)",
    ],
)
def test_operators_that_go_through_floats(node):
    dtype = I8 if "axis" in node else U8
    inputs = {"a": codes(dtype, 2, 3, 6, 5), "b": codes(dtype, 6, 5), "c": noise(5) > 0}
    weights = {name: scales() for name in "stu"} | {name: codes(dtype) for name in "pqz"}
    weights |= {"fine": F32(1 / 256), "least": dtype(np.iinfo(dtype).min)}
    compare(f"y = com.microsoft.{node}", inputs, weights, steps=1)


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ("y = MatMulInteger(a, b, q)", "does not broadcast"),
        ("y = MatMulInteger(a, b, p, p)", "zero point of uint8"),
        ("y = MatMulInteger(b, b)", "cannot multiply"),
        ("y = DequantizeLinear <block_size = 8> (b, t)", "blocks of 8"),
        ("y = DequantizeLinear <axis = 2> (b, t)", "out of range"),
        ("y = QuantizeLinear <output_dtype = 17> (t, s)", "float8"),
        ("y = ConvInteger(a, b)", "no axis after"),
    ],
)
def test_refusals(nodes, message):
    with pytest.raises(wgk.Error, match=message):
        wgk.Model(model_of(nodes, {"a": codes(U8, 2, 70)}, product_weights()), device())


def test_quantised_minilm():
    path = str(wgk.fetch("Xenova/all-MiniLM-L6-v2:onnx/model_quantized.onnx"))
    ids = np.array([[101, 1996, 4937, 2938, 2006, 1996, 13523, 1012, 102, 0]])
    inputs = {"input_ids": ids, "attention_mask": np.sign(ids), "token_type_ids": 0 * ids}
    (got,), (wanted,) = run(path, inputs), peer(path, inputs)
    # Where two devices round one activation differently, so do many of those that follow it.
    assert np.linalg.norm(got - wanted) < 0.05 * np.linalg.norm(wanted)
