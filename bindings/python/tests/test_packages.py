"""Calling any operator by its manifest, and testing a package against a function."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import wgk

LEAKY_RELU = Path(__file__).parents[3] / "examples/leaky_relu"
X = np.random.default_rng(0).normal(size=(3, 8)).astype(np.float32)


def leaky_relu(x, alpha):
    return np.where(x > 0, x, alpha * x)


def test_an_operator_takes_inputs_in_order_and_attributes_by_name():
    np.testing.assert_array_equal(wgk.ops.Gather(X, [7, 0], axis=1), X[:, [7, 0]])
    values, indices = wgk.ops.TopK(X, k=1)
    np.testing.assert_array_equal(values, X.max(1, keepdims=True))
    np.testing.assert_array_equal(indices, X.argmax(1, keepdims=True))
    _, mean = wgk.ops.LayerNormalization(X, [1] * 8, None, wanted="mean")
    np.testing.assert_allclose(mean, X.mean(1, keepdims=True), atol=1e-6)
    assert {"Add", "MatMul", "Softmax"} <= set(dir(wgk.ops))


def test_python_s_numbers_take_the_type_that_they_must_match():
    assert wgk.ops.Add(np.int8([1, 127]), 1).numpy().tolist() == [2, -128]
    assert wgk.ops.Where([True, False], 0, wgk.upload(np.float16([5, 5]))).dtype == np.float16


def test_a_bad_call_is_explained():
    with pytest.raises(AttributeError, match='did you mean "MatMul"'):
        wgk.ops.Matmul(X, X)
    with pytest.raises(wgk.Error, match="pass attributes by name"):
        wgk.ops.Softmax(X, 0)
    with pytest.raises(wgk.Error, match='"x" is given twice'):
        wgk.ops.Softmax(X, x=X)
    with pytest.raises(wgk.Error, match="int8 cannot hold 300"):
        wgk.ops.Add(np.int8([1]), 300)


def test_check_runs_every_variant_that_accepts():
    assert wgk.testing.check(LEAKY_RELU, leaky_relu, X, alpha=0.5) == ["vector", "scalar"]
    assert wgk.testing.check(LEAKY_RELU, leaky_relu, X[0, :3], alpha=0.5) == ["scalar"]
    assert wgk.testing.check("TopK", lambda x, k: {"indices": np.argsort(-x)[:, :k]}, X, k=2)


def test_check_finds_a_variant_that_leaves_an_element_unwritten(tmp_path):
    manifest = shutil.copytree(LEAKY_RELU, tmp_path / "op") / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"items": "count" ', '"items": "count - 1" '))
    with pytest.raises(AssertionError, match=r'^[^\n]*variant scalar: "y"\[2, 7\] is nan.*1 of 24'):
        wgk.testing.check(manifest.parent, leaky_relu, X * 0, alpha=0.5)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: leaky_relu(x, 0.02), "variant vector.*\n.*variant scalar"),
        (lambda x: x[0], r"has shape \[3, 8\]"),
        (lambda x: (x, x), "the function gave 2"),
        (lambda x: {}, r"the function gave \[\]"),
    ],
)
def test_check_finds_a_disagreement(function, message):
    with pytest.raises(AssertionError, match=message):
        wgk.testing.check(LEAKY_RELU, function, X)
