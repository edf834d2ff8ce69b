"""The built-in operators, with ONNX's meaning and defaults. Each runs on its inputs' device."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ._arrays import TensorLike
from ._error import Error
from ._runtime import device_of
from ._tensor import Tensor

Axes = int | Sequence[int] | None


class TopK(NamedTuple):
    values: Tensor
    indices: Tensor


class Normalized(NamedTuple):
    y: Tensor
    mean: Tensor
    inv_std_dev: Tensor


def _call(operator: str, wanted: Sequence[str] = (), **values: Any) -> dict[str, Tensor]:
    # NumPy's `axis=None` flattens. Taking ONNX's default instead would be a quiet wrong answer.
    for name, value in values.items():
        if value is None and name not in ("axes", "b"):
            raise Error(f"{operator}: {name} cannot be None")
    return device_of(values.values()).load(operator).run(values, wanted=wanted)


def _reduce(operator: str, x: TensorLike, axes: Axes, keepdims: bool, noop: bool) -> Tensor:
    listed = None if axes is None else np.atleast_1d(axes)
    return _call(operator, x=x, axes=listed, keepdims=keepdims, noop_with_empty_axes=noop)["y"]


def _arg(operator: str, x: TensorLike, axis: int, keepdims: bool, last: bool) -> Tensor:
    return _call(operator, x=x, axis=axis, keepdims=keepdims, select_last_index=last)["y"]


def softmax(x: TensorLike, axis: int = -1) -> Tensor:
    """exp(x), divided by its sum along `axis`."""
    return _call("Softmax", x=x, axis=axis)["y"]


def log_softmax(x: TensorLike, axis: int = -1) -> Tensor:
    """The logarithm of `softmax`, without its underflow."""
    return _call("LogSoftmax", x=x, axis=axis)["y"]


def layer_normalization(
    x: TensorLike,
    scale: TensorLike,
    bias: TensorLike | None = None,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
) -> Tensor:
    """(x - mean) / sqrt(variance + epsilon) * scale + bias, over `axis` and all after it."""
    return _call("LayerNormalization", x=x, scale=scale, b=bias, axis=axis, epsilon=epsilon)["y"]


def layer_normalization_with_statistics(
    x: TensorLike,
    scale: TensorLike,
    bias: TensorLike | None = None,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
) -> Normalized:
    """`layer_normalization`, with its statistics in float32 and with x's rank."""
    wanted = ("mean", "invStdDev")
    out = _call("LayerNormalization", wanted, x=x, scale=scale, b=bias, axis=axis, epsilon=epsilon)
    return Normalized(out["y"], out["mean"], out["invStdDev"])


def rms_normalization(
    x: TensorLike, scale: TensorLike, *, axis: int = -1, epsilon: float = 1e-5
) -> Tensor:
    """x / sqrt(mean of squares + epsilon) * scale, over `axis` and all after it."""
    return _call("RMSNormalization", x=x, scale=scale, axis=axis, epsilon=epsilon)["y"]


def top_k(
    x: TensorLike, k: int, axis: int = -1, *, largest: bool = True, sorted: bool = True
) -> TopK:
    """The k largest or smallest values and their int64 indices. Ties go to the lower index."""
    return TopK(**_call("TopK", x=x, k=k, axis=axis, largest=largest, sorted=sorted))


def arg_min(
    x: TensorLike, axis: int = 0, *, keepdims: bool = True, select_last_index: bool = False
) -> Tensor:
    """The int64 index of the least value along `axis`."""
    return _arg("ArgMin", x, axis, keepdims, select_last_index)


def arg_max(
    x: TensorLike, axis: int = 0, *, keepdims: bool = True, select_last_index: bool = False
) -> Tensor:
    """The int64 index of the greatest value along `axis`."""
    return _arg("ArgMax", x, axis, keepdims, select_last_index)


def reduce_sum(
    x: TensorLike, axes: Axes = None, *, keepdims: bool = True, noop_with_empty_axes: bool = False
) -> Tensor:
    """The sum over `axes`, by default all."""
    return _reduce("ReduceSum", x, axes, keepdims, noop_with_empty_axes)


def reduce_sum_square(
    x: TensorLike, axes: Axes = None, *, keepdims: bool = True, noop_with_empty_axes: bool = False
) -> Tensor:
    """The sum of squares over `axes`, by default all."""
    return _reduce("ReduceSumSquare", x, axes, keepdims, noop_with_empty_axes)


def reduce_mean(
    x: TensorLike, axes: Axes = None, *, keepdims: bool = True, noop_with_empty_axes: bool = False
) -> Tensor:
    """The mean over `axes`, by default all."""
    return _reduce("ReduceMean", x, axes, keepdims, noop_with_empty_axes)


def reduce_max(
    x: TensorLike, axes: Axes = None, *, keepdims: bool = True, noop_with_empty_axes: bool = False
) -> Tensor:
    """The maximum over `axes`, by default all."""
    return _reduce("ReduceMax", x, axes, keepdims, noop_with_empty_axes)


def reduce_min(
    x: TensorLike, axes: Axes = None, *, keepdims: bool = True, noop_with_empty_axes: bool = False
) -> Tensor:
    """The minimum over `axes`, by default all."""
    return _reduce("ReduceMin", x, axes, keepdims, noop_with_empty_axes)


def reduce_prod(
    x: TensorLike, axes: Axes = None, *, keepdims: bool = True, noop_with_empty_axes: bool = False
) -> Tensor:
    """The product over `axes`, by default all."""
    return _reduce("ReduceProd", x, axes, keepdims, noop_with_empty_axes)


def reduce_l1(
    x: TensorLike, axes: Axes = None, *, keepdims: bool = True, noop_with_empty_axes: bool = False
) -> Tensor:
    """The sum of magnitudes over `axes`, by default all."""
    return _reduce("ReduceL1", x, axes, keepdims, noop_with_empty_axes)


def reduce_l2(
    x: TensorLike, axes: Axes = None, *, keepdims: bool = True, noop_with_empty_axes: bool = False
) -> Tensor:
    """The Euclidean norm over `axes`, by default all."""
    return _reduce("ReduceL2", x, axes, keepdims, noop_with_empty_axes)


def reduce_log_sum(
    x: TensorLike, axes: Axes = None, *, keepdims: bool = True, noop_with_empty_axes: bool = False
) -> Tensor:
    """The logarithm of the sum over `axes`, by default all."""
    return _reduce("ReduceLogSum", x, axes, keepdims, noop_with_empty_axes)


def reduce_log_sum_exp(
    x: TensorLike, axes: Axes = None, *, keepdims: bool = True, noop_with_empty_axes: bool = False
) -> Tensor:
    """The logarithm of the sum of exponentials over `axes`, by default all."""
    return _reduce("ReduceLogSumExp", x, axes, keepdims, noop_with_empty_axes)
