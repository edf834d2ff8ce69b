"""The type in which NumPy 2 would compute with some operands."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ._arrays import is_float
from ._error import Error, ErrorCode

DType = np.dtype[Any]

# Where neither operand's type holds the other's, the first of these that holds both.
_WIDER = [np.dtype(name) for name in ("int16", "int32", "int64", "float32")]


def is_weak(operand: object) -> bool:
    """Python's numbers have a kind, but no width."""
    return isinstance(operand, int | float) and not isinstance(operand, np.generic)


def _holds(wide: DType, narrow: DType) -> bool:
    # ml_dtypes calls some casts safe that are not.
    if is_float(narrow) and wide != narrow and (not is_float(wide) or wide.itemsize <= 2):
        return False
    return np.can_cast(narrow, wide)


def _needs_float64(operands: Sequence[Any]) -> Error:
    types = (f"a Python {type(it).__name__}" if is_weak(it) else str(it.dtype) for it in operands)
    return Error(
        f"{' with '.join(types)} would need float64, which WebGPU lacks: "
        'convert first, as with .astype("float32")',
        ErrorCode.UNSUPPORTED,
    )


def common_type(operands: Sequence[Any]) -> DType:
    """Of tensors, arrays and Python numbers, of which one at least has a type."""
    types: list[DType] = [it.dtype.newbyteorder("=") for it in operands if not is_weak(it)]
    holders = (wide for wide in (*types, *_WIDER) if all(_holds(wide, it) for it in types))
    dtype = next(holders, None)
    if dtype is None or dtype.name == "float64":
        raise _needs_float64(operands)
    for number in filter(is_weak, operands):
        if isinstance(number, float) and not is_float(dtype):
            raise _needs_float64(operands)
        if dtype.kind == "b" and not isinstance(number, bool):
            dtype = np.dtype(np.int64)
    return dtype


def fits(number: float, dtype: DType) -> bool:
    """A float type takes any number, by rounding."""
    return dtype.kind not in "iu" or np.iinfo(dtype).min <= number <= np.iinfo(dtype).max
