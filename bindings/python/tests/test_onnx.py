"""What ONNX's own cases leave out: graphs of several nodes, old opsets, refusals, sessions."""

import subprocess
import sys

import numpy as np
import onnx.helper
import onnx.parser
import pytest

import wgk
import wgk.onnx

X = np.random.default_rng(0).normal(size=(2, 3, 4)).astype(np.float32)


def model(opset, signature, body):
    header = f'<ir_version: 8, opset_import: ["": {opset}, "custom": 1]>'
    return onnx.parser.parse_model(f"{header} graph {signature} {{ {body} }}")


def softmax(x, axes):
    return np.exp(x) / np.exp(x).sum(axes, keepdims=True)


def test_only_outputs_leave_the_gpu(monkeypatch):
    graph = model(
        18,
        "(float[2,3,4] x) => (float[2,3,1] mass, int64[2,3,2] best) <int64[1] axes = {-1}>",
        """p = Softmax(x)
           k = Constant<value_ints = [2]>()
           top, best = TopK(p, k)
           mass = ReduceSum(top, axes)""",
    )
    reads = []
    read = wgk.Tensor.numpy
    monkeypatch.setattr(wgk.Tensor, "numpy", lambda self: reads.append(self.shape) or read(self))
    prepared = wgk.onnx.prepare(graph)
    outputs = prepared.run([X])
    assert reads == [(2, 3, 1), (2, 3, 2)]
    expected = np.sort(softmax(X, -1))[..., -2:].sum(-1, keepdims=True)
    np.testing.assert_allclose(outputs["mass"], expected, rtol=1e-4)
    np.testing.assert_array_equal(outputs[1], np.argsort(-X)[..., :2])
    np.testing.assert_array_equal(prepared.run({"x": wgk.upload(-X)}).best, np.argsort(X)[..., :2])


def test_weights_serve_every_run_and_an_input_may_replace_them():
    prepared = wgk.onnx.prepare(
        model(
            17,
            "(float[2,3,4] x, float[1] scale = {2}) => (float[2,3,4] y, float[2,3,1] inverse)",
            'y, "", inverse = LayerNormalization(x, scale)',
        )
    )
    for inputs, scale in [([X], 2), ({"x": X, "scale": np.float32([3])}, 3), (X, 2)]:
        y, inverse = prepared.run(inputs)
        np.testing.assert_allclose(y.std(-1), scale, rtol=1e-3)
        np.testing.assert_allclose(inverse, 1 / X.std(-1, keepdims=True), rtol=1e-3)


@pytest.mark.parametrize(
    ("opset", "attribute", "axes"),
    [(11, "", (1, 2)), (11, "<axis = -3>", (0, 1, 2)), (13, "", 2), (13, "<axis = 1>", 1)],
)
def test_softmax_flattens_before_opset_13(opset, attribute, axes):
    graph = model(opset, "(float[2,3,4] x) => (float[2,3,4] y)", f"y = Softmax{attribute}(x)")
    np.testing.assert_allclose(wgk.onnx.run_model(graph, [X]).y, softmax(X, axes), rtol=1e-4)


def test_an_input_may_be_a_list_of_integers_or_big_endian():
    prepared = wgk.onnx.prepare(model(13, "(float[2] x) => (float[2] y)", "y = Softmax(x)"))
    for x in ([1, 1], np.ones(2, ">f4")):
        assert prepared.run([x]).y.tolist() == [0.5, 0.5]


def test_axes_and_k_as_attributes():
    node = onnx.helper.make_node("ReduceMax", ["x"], ["y"], axes=[0, 2], keepdims=0)
    np.testing.assert_array_equal(wgk.onnx.run_node(node, [X], opset_version=13).y, X.max((0, 2)))
    node = onnx.helper.make_node("TopK", ["x"], ["v", "i"], k=1)
    np.testing.assert_array_equal(
        wgk.onnx.run_node(node, [X], opset_version=9).v, X.max(2, keepdims=True)
    )


def test_a_model_that_cannot_run_is_refused_with_all_that_is_missing():
    graph = model(18, "(float[2] x) => (float[2] z)", "y = NotInOnnx(x) z = custom.Softmax(y)")
    assert not wgk.onnx.is_compatible(graph)
    with pytest.raises(wgk.Error, match=r"custom\.Softmax") as caught:
        wgk.onnx.prepare(graph)
    assert "NotInOnnx" in str(caught.value)
    assert caught.value.code == wgk.ErrorCode.UNSUPPORTED
    assert not wgk.onnx.is_compatible(model(13, "(double[2] x) => (double[2] y)", "y = Neg(x)"))


def test_what_onnx_s_checker_refuses_may_run():
    graph = model(13, "(float[2,3,4] x) => (float[2,3,4] z)", "z = Softmax(y) y = Softmax(x)")
    assert wgk.onnx.is_compatible(graph)
    np.testing.assert_allclose(
        wgk.onnx.run_model(graph, X)["z"], softmax(softmax(X, -1), -1), rtol=1e-4
    )


def test_a_session_describes_and_runs_a_model_as_onnxruntime_s_does():
    graph = model(
        18,
        "(float[N,?,4] x, float[1] scale = {2}) => (float[N,?,4] y, int64[N,?] best)",
        "y = Mul(x, scale) best = ArgMax<axis = 2, keepdims = 0>(x)",
    )
    onnx.helper.set_model_props(graph, {"labels": "a,b"})
    session = wgk.onnx.InferenceSession(
        graph.SerializeToString(), sess_options=object(), providers=["CUDAExecutionProvider"]
    )
    [x] = session.get_inputs()
    assert (x.name, x.type, x.shape) == ("x", "tensor(float)", ["N", None, 4])
    assert [it.name for it in session.get_overridable_initializers()] == ["scale"]
    assert [it.type for it in session.get_outputs()] == ["tensor(float)", "tensor(int64)"]
    assert session.get_modelmeta().custom_metadata_map == {"labels": "a,b"}
    assert session.get_providers() == ["WebGpuExecutionProvider"]

    y, best = session.run(None, {"x": X})
    np.testing.assert_array_equal(y, X * 2, strict=True)
    np.testing.assert_array_equal(best, X.argmax(2), strict=True)
    assert [it.shape for it in session.run(["best", "y"], {"x": X})] == [(2, 3), (2, 3, 4)]
    with pytest.raises(wgk.Error, match='no output "z"'):
        session.run(["z"], {"x": X})


def test_a_session_needs_no_onnx_package(tmp_path):
    onnx.save(model(13, "(float[2] x) => (float[2] y)", "y = Softmax(x)"), tmp_path / "m.onnx")
    script = """
import sys
sys.modules["onnx"] = None
import wgk.onnx
print(wgk.onnx.InferenceSession("m.onnx").run(None, {"x": [0, 0]})[0])
"""
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed == "[0.5 0.5]\n"


@pytest.mark.parametrize(
    ("opset", "inputs", "message"),
    [
        (13, [], r"takes the inputs \['x'\]"),
        (13, {"z": X}, '"z"'),
        (13, {}, '"x"'),
        (13, [X.astype(np.float64)], '"x".*float32, not float64'),
        (13, [X[None]], r'"x".*\[1, 2, 3, 4\]'),
        (13, [X.reshape(2, 4, 3)], r'"x".*\[2, 4, 3\]'),
        (13, [X[:1]], "Softmax.*axis"),
        (11, [X[:1]], "Softmax.*axis"),
    ],
)
def test_bad_inputs(opset, inputs, message):
    graph = model(opset, "(float[N,3,4] x) => (float[N,3,4] y)", "y = Softmax<axis = 3>(x)")
    with pytest.raises(wgk.Error, match=message):
        wgk.onnx.run_model(graph, inputs)
