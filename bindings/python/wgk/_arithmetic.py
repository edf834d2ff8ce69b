"""NumPy's ufuncs, as calls of ONNX's operators."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import _tensor
from ._arrays import is_float, to_array
from ._error import ArgumentTypeError, Error
from ._promotion import DType, common_type, fits, is_weak

ONNX_CODES = {"float32": 1, "uint8": 2, "int8": 3, "uint16": 4, "int16": 5, "int32": 6, "int64": 7}
ONNX_CODES |= {"bool": 9, "float16": 10, "uint32": 12, "uint64": 13, "bfloat16": 16}

# These take tensors of one type, on one device.
Function = Callable[..., "_tensor.Tensor"]


def _operator(name: str, for_bool: str | None = None) -> Function:
    """Without an operator of their own, booleans count as int8, as in NumPy."""

    def function(*operands: _tensor.Tensor) -> _tensor.Tensor:
        if operands[0].dtype.kind == "b" and for_bool is None:
            return function(*(operand.astype(np.int8) for operand in operands))
        chosen = for_bool if operands[0].dtype.kind == "b" and for_bool else name
        return operands[0]._apply(chosen, *operands[1:])

    return function


def _in_wide_integers(name: str) -> Function:
    """For an operator that ONNX gives few integer types. Wrapping makes the width immaterial."""

    def function(a: _tensor.Tensor, b: _tensor.Tensor) -> _tensor.Tensor:
        if is_float(a.dtype):
            return a._apply(name, b)
        wide = np.int32 if np.can_cast(a.dtype, np.int32) else np.int64
        return a.astype(wide)._apply(name, b.astype(wide)).astype(a.dtype)

    return function


def _power(a: _tensor.Tensor, b: _tensor.Tensor) -> _tensor.Tensor:
    if b.dtype == np.uint64:  # Wrapped powers repeat every 2**62, so the exponent can fit int64.
        b = b._apply("Min", b % 2**62 + 2**62)
    return _in_wide_integers("Pow")(a, b)


def _negative(x: _tensor.Tensor) -> _tensor.Tensor:
    return 0 - x if x.dtype.kind == "u" else x._apply("Neg")


def _truncated_remainder(a: _tensor.Tensor, b: _tensor.Tensor) -> tuple[_tensor.Tensor, ...]:
    """C's remainder, and where the quotient that goes with it lies above the floor."""
    rest = a._apply("Mod", b, fmod=1)
    return rest, (rest != 0) & ((rest < 0) ^ (b < 0))


def _remainder(a: _tensor.Tensor, b: _tensor.Tensor) -> _tensor.Tensor:
    if not is_float(a.dtype):
        return a._apply("Mod", b)
    rest, is_above = _truncated_remainder(a, b)
    return is_above._apply("Where", rest + b, rest)


def _floor_divide(a: _tensor.Tensor, b: _tensor.Tensor) -> _tensor.Tensor:
    if is_float(a.dtype) and a.dtype.itemsize == 2:
        return _floor_divide(a.astype(np.float32), b.astype(np.float32)).astype(a.dtype)
    rest, is_above = _truncated_remainder(a, b)
    if is_float(a.dtype):
        # Flooring a / b would be wrong wherever that rounds up to a whole number.
        return (b == 0)._apply("Where", a / b, ((a - rest) / b)._apply("Round") - is_above)
    return (b == 0)._apply("Where", 0, a._apply("Div", b) - is_above)


def _shift(a: _tensor.Tensor, b: _tensor.Tensor, direction: str) -> _tensor.Tensor:
    unsigned = f"u{a.dtype.itemsize}"
    shifted = a.astype(unsigned)._apply("BitShift", b.astype(unsigned), direction=direction)
    return shifted.astype(a.dtype)


def _right_shift(a: _tensor.Tensor, b: _tensor.Tensor) -> _tensor.Tensor:
    if a.dtype.kind == "u":
        return _shift(a, b, "RIGHT")
    # BitShift brings in zeros, so negative numbers are inverted before and after.
    sign = -(a < 0).astype(a.dtype)
    return _shift(a ^ sign, b, "RIGHT") ^ sign


_COMPARISONS: dict[str, Function] = {
    "equal": _operator("Equal", "Equal"),
    "not_equal": lambda a, b: ~(a == b),
    "less": _operator("Less"),
    "less_equal": _operator("LessOrEqual"),
    "greater": _operator("Greater"),
    "greater_equal": _operator("GreaterOrEqual"),
}
_OF_BITS: dict[str, Function] = {
    "bitwise_and": _operator("BitwiseAnd", "And"),
    "bitwise_or": _operator("BitwiseOr", "Or"),
    "bitwise_xor": _operator("BitwiseXor", "Xor"),
    "invert": _operator("BitwiseNot", "Not"),
    "left_shift": lambda a, b: _shift(a, b, "LEFT"),
    "right_shift": _right_shift,
}
_OF_FLOATS: dict[str, Function] = {
    "divide": _operator("Div"),
    "isinf": _operator("IsInf"),
    "isnan": _operator("IsNaN"),
    **{name: _operator(name.title()) for name in ("cos", "exp", "log", "sin", "sqrt", "tanh")},
}
UFUNCS: dict[str, Function] = {
    "add": _operator("Add", "Or"),
    "subtract": _operator("Sub"),
    "multiply": _operator("Mul", "And"),
    "floor_divide": _floor_divide,
    "remainder": _remainder,
    "power": _power,
    "matmul": _in_wide_integers("MatMul"),
    "maximum": _operator("Max", "Or"),
    "minimum": _operator("Min", "And"),
    "negative": _negative,
    "positive": lambda x: x,
    "absolute": lambda x: x if x.dtype.kind in "bu" else x._apply("Abs"),
    **_COMPARISONS,
    **_OF_BITS,
    **_OF_FLOATS,
}
_NOT_OF_BOOL = ("subtract", "negative", "positive")
_BOOL_AS_INT8 = ("floor_divide", "remainder", "power", "left_shift", "right_shift")


def _working_type(ufunc: str, operands: Sequence[Any]) -> DType:
    dtype = common_type(operands)
    numbers = list(filter(is_weak, operands))
    if ufunc in (_OF_BITS if is_float(dtype) else _NOT_OF_BOOL if dtype.kind == "b" else ()):
        raise ArgumentTypeError(f"{ufunc} is not defined for {dtype}")
    if ufunc in _OF_FLOATS and not is_float(dtype):
        return np.dtype(np.float32)
    if ufunc in _BOOL_AS_INT8 and dtype.kind == "b":
        return np.dtype(np.int8)
    if ufunc in _COMPARISONS and dtype != np.uint64 and not all(fits(n, dtype) for n in numbers):
        dtype = np.dtype(np.int64)
    for number in numbers:
        if not fits(number, dtype):
            raise Error(f"{dtype} cannot hold {number}")
    if ufunc == "power" and not is_float(dtype) and is_weak(operands[1]) and operands[1] < 0:
        raise Error("integers to negative powers are not integers: convert with .astype first")
    return dtype


def compute(ufunc: str, inputs: Sequence[Any]) -> _tensor.Tensor:
    """One of `UFUNCS`, on the device of the first tensor among the inputs."""
    first = next(it for it in inputs if isinstance(it, _tensor.Tensor))
    operands: list[Any] = [
        it
        if is_weak(it) or isinstance(it, _tensor.Tensor)
        else to_array(it, only_floats=is_float(first.dtype))
        for it in inputs
    ]
    dtype = _working_type(ufunc, operands)
    converted = (
        it.astype(dtype)
        if isinstance(it, _tensor.Tensor)
        else np.asarray(float(it) if is_weak(it) and is_float(dtype) else it, dtype)
        for it in operands
    )
    return UFUNCS[ufunc](*map(first.device.upload, converted))
