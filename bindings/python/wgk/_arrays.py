"""Turns what users pass into NumPy arrays, and those into bytes."""

import functools
from array import array as packed_array
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _core
from ._error import Error


class SupportsDLPack(Protocol):
    def __dlpack_device__(self) -> tuple[Any, int]: ...


TensorLike = ArrayLike | SupportsDLPack


def to_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    if isinstance(dtype, str) and dtype == "bfloat16":
        import ml_dtypes  # Not at the top, because it can take seconds to load.

        dtype = ml_dtypes.bfloat16
    result: np.dtype[Any] = np.dtype(dtype)
    return result


# NumPy takes microseconds to name a type, which each upload and read would pay.
dtype_named = functools.cache(to_dtype)


@functools.cache
def name_of(dtype: np.dtype[Any]) -> str:
    return dtype.name


def is_float(dtype: np.dtype[Any]) -> bool:
    return dtype.kind == "f" or name_of(dtype) == "bfloat16"


def to_array(data: Any, *, only_floats: bool = False) -> NDArray[Any]:
    """An array of any layout, which is a view if `data` has memory of its own.

    Python's numbers have no width. Floats get the usual one, and so do integers for `only_floats`.
    """
    if type(data) is np.ndarray and data.dtype.kind in "biuf":
        return data
    if not isinstance(data, np.ndarray | np.generic) and hasattr(data, "__dlpack_device__"):
        return _view_dlpack(data)
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise Error(f"cannot make a tensor of a {type(data).__name__}: {error}") from None
    if array.dtype.kind not in "biufc" and array.dtype.name != "bfloat16":
        raise Error(f"cannot make a tensor of a {type(data).__name__} of type {array.dtype}")
    parts = list(_arrays_in(data))
    if any(isinstance(getattr(part, "_native", None), _core.Tensor) for part in parts):
        raise Error("a list of tensors would pass through the host: join them with wgk.ops.Concat")
    if any(map(np.ma.is_masked, parts)):
        raise Error("a masked array's mask would be lost: pass array.filled(value)")
    fit_float32 = (np.can_cast(np.asarray(part).dtype, np.float32) for part in parts)
    if array.dtype == np.float64 and all(fit_float32):
        array = _python_numbers(data, array)
    if only_floats and not parts and array.dtype.kind in "iu":
        return _exact_floats(array)
    return array


def to_array_of(data: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    """As `to_array`, but Python's numbers take this type. What has a type of its own keeps it."""
    array = to_array(data, only_floats=is_float(dtype))
    if array.dtype == dtype or next(_arrays_in(data), None) is not None:
        return array
    with np.errstate(all="ignore"):
        cast = array.astype(dtype)
    if is_float(dtype):
        lost = np.isinf(cast) & np.isfinite(array)
    else:
        lost = (cast != array) | ((cast < 0) != (array < 0)) | is_float(array.dtype)
    if lost.any():
        raise Error(f"{dtype} cannot hold {array[lost][0]}")
    return cast


def row_major(array: NDArray[Any]) -> NDArray[Any]:
    """The array in the machine's byte order, copied only if it does not lie so already."""
    if array.dtype.isnative and array.flags.c_contiguous:
        return array
    return np.asarray(array, array.dtype.newbyteorder("="), order="C")


def bytes_of(array: NDArray[Any]) -> NDArray[np.uint8]:
    """A view of a row-major array's memory."""
    return array.reshape(-1).view(np.uint8)


def _arrays_in(data: Any) -> Iterator[Any]:
    """All that has a type of its own in nested lists: everything but Python's numbers."""
    if isinstance(data, Sequence) and not isinstance(data, packed_array | memoryview | bytearray):
        if not set(map(type, data)) <= {bool, int, float}:
            for item in data:
                yield from _arrays_in(item)
    elif isinstance(data, np.generic) or not isinstance(data, int | float):
        yield data


def _python_numbers(data: Any, wide: NDArray[Any]) -> NDArray[Any]:
    # NumPy also makes floats of integers that lie on both sides of 2**63.
    if (wide >= 2.0**63).any():
        numbers = np.asarray(data, object)
        if all(isinstance(number, int) for number in numbers.flat):
            if (wide < 0).any():
                raise Error("the integers fit neither int64 nor uint64")
            return numbers.astype(np.uint64)
    with np.errstate(over="ignore", under="ignore"):
        rounded = wide.astype(np.float32)
    if (overflowed := np.isinf(rounded) & np.isfinite(wide)).any():
        raise Error(f"{wide[overflowed][0]} is past the range of float32")
    return rounded


def _exact_floats(integers: NDArray[Any]) -> NDArray[Any]:
    floats = integers.astype(np.float32)
    # Python compares an integer with a float exactly, and NumPy does not.
    for integer in integers[np.abs(floats) >= 2**24].tolist():
        if float(np.float32(integer)) != integer:
            raise Error(
                f"float32 cannot hold the integer {integer}: pass floats to have it rounded"
            )
    return floats


def _view_dlpack(tensor: Any) -> NDArray[Any]:
    _core.check_dlpack_device(int(tensor.__dlpack_device__()[0]))
    try:
        capsule = tensor.__dlpack__(max_version=(1, 0))
    except TypeError:  # A producer from before DLPack 1.0.
        capsule = tensor.__dlpack__()
    array, is_bfloat16 = _core.view_dlpack(capsule)
    return array.view(to_dtype("bfloat16")) if is_bfloat16 else array
