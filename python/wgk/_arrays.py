"""Turns what users pass into NumPy arrays, and those into bytes."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _core
from ._error import Error, ErrorCode

_DLPACK_CPU = 1


class SupportsDLPack(Protocol):
    def __dlpack_device__(self) -> tuple[Any, int]: ...


TensorLike = ArrayLike | SupportsDLPack


def to_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    if isinstance(dtype, str) and dtype == "bfloat16":
        import ml_dtypes  # Not at the top, because it can take seconds to load.

        dtype = ml_dtypes.bfloat16
    result: np.dtype[Any] = np.dtype(dtype)
    return result


def to_array(data: Any) -> NDArray[Any]:
    """A row-major array in the machine's byte order, copied only if `data` is not one already."""
    if np.ma.is_masked(data):
        raise Error("a masked array's mask would be lost: pass array.filled(value)")
    if isinstance(data, np.ndarray | np.generic):
        array = np.asarray(data)
    elif hasattr(data, "__dlpack_device__"):
        array = _view_dlpack(data)
    else:
        array = np.asarray(data)
        if array.dtype == np.float64 and not hasattr(data, "__array__"):
            array = _python_numbers(data, array)
    if array.dtype.kind not in "biufc" and array.dtype.name != "bfloat16":
        raise Error(f"cannot make a tensor of a {type(data).__name__} of type {array.dtype}")
    return np.asarray(array, array.dtype.newbyteorder("="), order="C")


def bytes_of(array: NDArray[Any]) -> NDArray[np.uint8]:
    """A view of a row-major array's memory."""
    return array.reshape(-1).view(np.uint8)


def _python_numbers(data: Any, rounded: NDArray[Any]) -> NDArray[Any]:
    """Floats have no width of their own, so they get the usual one. NumPy also makes floats of
    integers that lie on both sides of 2**63."""
    if (rounded >= 2.0**63).any():
        numbers = np.asarray(data, object)
        if all(isinstance(number, int | np.integer) for number in numbers.flat):
            if (rounded < 0).any():
                raise Error("the integers fit neither int64 nor uint64")
            return numbers.astype(np.uint64)
    return rounded.astype(np.float32)


def _view_dlpack(tensor: Any) -> NDArray[Any]:
    device_type = tensor.__dlpack_device__()[0]
    if device_type != _DLPACK_CPU:
        raise Error(
            f"the tensor is on DLPack device type {int(device_type)}: copy it to the CPU first",
            ErrorCode.UNSUPPORTED,
        )
    try:
        capsule = tensor.__dlpack__(max_version=(1, 0))
    except TypeError:  # A producer from before DLPack 1.0.
        capsule = tensor.__dlpack__()
    array, is_bfloat16 = _core.view_dlpack(capsule)
    return array.view(to_dtype("bfloat16")) if is_bfloat16 else array
