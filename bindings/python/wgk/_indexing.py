"""NumPy's indexing, with one array at most, as Slice, Gather and Transpose."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from . import _tensor
from ._arrays import to_array_of
from ._error import IndexingError


def _parsed(item: Any) -> Any:
    """None, Ellipsis, a slice, an int, or an array or tensor of integers."""
    if item is None or item is Ellipsis or isinstance(item, slice):
        return item
    if isinstance(item, int | np.integer) and not isinstance(item, bool):
        return operator.index(item)
    if isinstance(item, list | tuple | range | np.ndarray):
        array = np.asarray(item)
        item = array if array.size else to_array_of(item, np.dtype(np.int64))
    if isinstance(item, _tensor.Tensor | np.ndarray) and item.dtype.kind in "iu":
        return item
    raise IndexingError(
        "an index must be an integer, a slice, None, ... or an array of integers, "
        f"not {getattr(item, 'dtype', type(item).__name__)}"
    )


def _is_array(item: object) -> bool:
    return isinstance(item, _tensor.Tensor | np.ndarray)


def _one_for_each_axis(items: list[Any], rank: int) -> list[Any]:
    """With whole slices for the Ellipsis, which is at the end if nowhere else."""
    ellipses = [at for at, item in enumerate(items) if item is Ellipsis]
    count = sum(item is not None and item is not Ellipsis for item in items)
    if len(ellipses) > 1 or sum(map(_is_array, items)) > 1:
        raise IndexingError("an index may have one ... and one array at most")
    if count > rank:
        raise IndexingError(f"{count} indices are too many for a tensor of rank {rank}")
    at = ellipses[0] if ellipses else len(items)
    return [*items[:at], *[slice(None)] * (rank - count), *items[at + 1 :]]


def _check_range(index: int, axis: int, length: int) -> None:
    if not -length <= index < length:
        raise IndexingError(f"index {index} is out of range for axis {axis}, of length {length}")


def _positions(item: Any, axis: int, length: int) -> range:
    """What to keep of an axis, before any array picks from it."""
    if isinstance(item, slice):
        try:
            return range(length)[item]
        except (TypeError, ValueError) as error:
            raise IndexingError(str(error)) from None
    if isinstance(item, int):
        _check_range(item, axis, length)
        return range(item % length, item % length + 1)
    if isinstance(item, np.ndarray) and item.size:
        _check_range(int(item.min()), axis, length)
        _check_range(int(item.max()), axis, length)
    return range(length)


def _sliced(x: _tensor.Tensor, kept: list[range]) -> _tensor.Tensor:
    if not all(kept):
        return x.device.zeros([len(positions) for positions in kept], x.dtype)
    axes = [axis for axis, length in enumerate(x.shape) if kept[axis] != range(length)]
    if not axes:
        return x
    cuts = [
        kept[axis] if len(kept[axis]) > 1 else range(kept[axis][0], kept[axis][0] + 1)
        for axis in axes
    ]
    return x._apply(
        "Slice",
        axes=axes,
        starts=[cut.start for cut in cuts],
        # To ONNX, -1 is the last element, and not the place before the first.
        ends=[cut.stop if cut.stop >= 0 else -x.size - 1 for cut in cuts],
        steps=[cut.step for cut in cuts],
    )


def _gathered(x: _tensor.Tensor, array: Any, axis: int) -> _tensor.Tensor:
    wide = np.int32 if np.can_cast(array.dtype, np.int32) else np.int64
    return x._apply("Gather", array.astype(wide), axis=axis)


def select(x: _tensor.Tensor, key: Any) -> _tensor.Tensor:
    given = [_parsed(item) for item in (key if isinstance(key, tuple) else (key,))]
    items = _one_for_each_axis(given, x.ndim)
    by_axis = [item for item in items if item is not None]
    kept = [_positions(item, axis, x.shape[axis]) for axis, item in enumerate(by_axis)]
    result = _sliced(x, kept)

    shape: list[int] = []
    picked = range(0)  # The result's axes that come from the array.
    axes = iter(range(x.ndim))
    for item in items:
        if item is None:
            shape.append(1)
            continue
        axis = next(axes)
        if isinstance(item, slice):
            shape.append(len(kept[axis]))
        elif _is_array(item):
            result = _gathered(result, item, axis)
            picked = range(len(shape), len(shape) + item.ndim)
            shape += item.shape
    result = result.reshape(shape)

    # NumPy puts the array's axes first if anything parts it from an integer.
    places = [at for at, item in enumerate(given) if isinstance(item, int) or _is_array(item)]
    if picked and places[-1] - places[0] >= len(places):
        return result.transpose([*picked, *(a for a in range(len(shape)) if a not in picked)])
    return result
