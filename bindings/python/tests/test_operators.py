"""Each typed function reaches its own operator, with each of its options."""

import ml_dtypes
import numpy as np
import pytest

import wgk

X = np.random.default_rng(0).uniform(0.5, 1.5, (3, 4, 5)).astype(np.float32)
SIGNED = X - np.float32(0.75)
REDUCTIONS = {
    wgk.reduce_sum: np.sum,
    wgk.reduce_sum_square: lambda x, **kw: np.sum(x * x, **kw),
    wgk.reduce_mean: np.mean,
    wgk.reduce_max: np.max,
    wgk.reduce_min: np.min,
    wgk.reduce_prod: np.prod,
    wgk.reduce_l1: lambda x, **kw: np.sum(abs(x), **kw),
    wgk.reduce_l2: lambda x, **kw: np.sqrt(np.sum(x * x, **kw)),
    wgk.reduce_log_sum: lambda x, **kw: np.log(np.sum(x, **kw)),
    wgk.reduce_log_sum_exp: lambda x, **kw: np.log(np.sum(np.exp(x), **kw)),
}


def assert_close(tensor, expected):
    assert tensor.shape == expected.shape
    np.testing.assert_allclose(tensor.numpy(), expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("axis", [-1, 0, 1])
def test_softmaxes(axis):
    expected = np.exp(X) / np.exp(X).sum(axis, keepdims=True)
    assert_close(wgk.softmax(X, axis), expected)
    assert_close(wgk.log_softmax(X, axis), np.log(expected))


def test_layer_normalization():
    scale, bias = X[0], SIGNED[1]
    mean = X.mean((1, 2), keepdims=True)
    inverse = 1 / np.sqrt(X.var((1, 2), keepdims=True) + 0.1)
    scaled = (X - mean) * inverse * scale
    assert_close(wgk.layer_normalization(X, scale, axis=1, epsilon=0.1), scaled)
    assert_close(wgk.layer_normalization(X, scale, bias, axis=1, epsilon=0.1), scaled + bias)
    result = wgk.layer_normalization_with_statistics(X, scale, bias, axis=1, epsilon=0.1)
    assert_close(result.y, scaled + bias)
    assert_close(result.mean, mean)
    assert_close(result.inv_std_dev, inverse)


def test_rms_normalization():
    expected = X / np.sqrt((X * X).mean((1, 2), keepdims=True) + 0.1) * X[0]
    assert_close(wgk.rms_normalization(X, X[0], axis=1, epsilon=0.1), expected)


@pytest.mark.parametrize("function", REDUCTIONS, ids=lambda function: function.__name__)
def test_reductions(function):
    x = X if function is wgk.reduce_log_sum else SIGNED
    reference = REDUCTIONS[function]
    assert_close(function(x), reference(x, axis=None, keepdims=True))
    assert_close(function(x, (0, -1), keepdims=False), reference(x, axis=(0, -1)))
    assert_close(function(x, noop_with_empty_axes=True), reference(x, axis=()))


@pytest.mark.parametrize("axes", [0, np.int64(0), [0], np.array([0]), np.array(0), range(1)])
def test_axes_in_any_spelling(axes):
    assert_close(wgk.reduce_sum(X, axes), X.sum(0, keepdims=True))


def test_arg_min_and_max():
    x = np.array([[1, 7, 1, 7], [9, 0, 9, 0]], np.int32)
    assert wgk.arg_min(x).numpy().tolist() == [[0, 1, 0, 1]]
    assert wgk.arg_min(x, 1, select_last_index=True).numpy().tolist() == [[2], [3]]
    assert wgk.arg_max(x, 1, keepdims=False).numpy().tolist() == [1, 0]
    assert wgk.arg_max(x).dtype == np.int64


def test_top_k():
    values, indices = wgk.top_k(X, np.int64(2), 1, largest=False)
    np.testing.assert_array_equal(values, np.sort(X, 1)[:, :2], strict=True)
    np.testing.assert_array_equal(indices, np.argsort(X, 1)[:, :2], strict=True)


def test_results_feed_the_next_operator():
    values, indices = wgk.top_k(wgk.softmax([1.0, 2.0, 3.0]), 2)
    assert isinstance(values, wgk.Tensor)
    np.testing.assert_allclose(np.asarray(values), [0.6652, 0.2447], atol=1e-4)
    assert np.asarray(indices).tolist() == [2, 1]
    assert wgk.arg_min(indices).numpy().tolist() == [1]


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_half_precision(dtype):
    result = wgk.reduce_l2(np.array([300, 400], dtype)).numpy()
    assert result.dtype == dtype
    assert result.tolist() == [500]


def test_a_fraction_is_not_a_flag_or_a_count():
    with pytest.raises(wgk.Error, match="keepdims"):
        wgk.reduce_sum(X, keepdims=0.5)
    with pytest.raises(wgk.Error, match=r"1\.5"):
        wgk.top_k(X, 1.5)
