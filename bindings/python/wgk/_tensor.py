from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _arguments, _arithmetic, _core, _indexing
from ._arrays import bytes_of, dtype_named, name_of, to_dtype
from ._error import ArgumentTypeError, Error, ErrorCode

if TYPE_CHECKING:
    from ._runtime import Device

# What NumPy takes for numbers. Anything else may have an operator of its own.
_OPERANDS = (int, float, complex, list, tuple, np.ndarray, np.generic)

_Binary = Callable[["Tensor", Any], "Tensor"]


def _binary(ufunc: str, *, reflected: bool = False) -> _Binary:
    def method(self: Tensor, other: Any) -> Any:
        if not isinstance(other, (Tensor, *_OPERANDS)) and not hasattr(other, "__dlpack__"):
            return NotImplemented
        return _arithmetic.compute(ufunc, (other, self) if reflected else (self, other))

    return method


def _both_ways(ufunc: str) -> tuple[_Binary, _Binary]:
    return _binary(ufunc), _binary(ufunc, reflected=True)


def _unary(ufunc: str) -> Callable[[Tensor], Tensor]:
    return lambda self: _arithmetic.compute(ufunc, (self,))


def _refuse_numpy(call: str) -> NoReturn:
    raise ArgumentTypeError(
        f"{call} would copy the tensor from the GPU: use wgk.ops, or pass its .numpy()"
    )


class Tensor:
    """A row-major tensor on a device, made by `Device.upload`, an operator or a model.

    Python's operators and indexing run on the GPU, and give what NumPy would. Only `numpy`, `item`,
    `np.asarray`, `bool`, `int` and `float` read it back.
    """

    __slots__ = ("__weakref__", "_device", "_native")

    def __init__(self, device: Device, native: _core.Tensor) -> None:
        self._device = device
        self._native = native

    @property
    def device(self) -> Device:
        return self._device

    @property
    def dtype(self) -> np.dtype[Any]:
        return dtype_named(self._native.dtype())

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._native.shape())

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def reshape(self, shape: int | Sequence[int], *more: int) -> Tensor:
        """The same data under another shape with as many elements. One length may be -1."""
        lengths = _arguments.dimensions((shape, *more) if more else shape, may_be_free=True)
        if -1 in lengths:
            rest = -math.prod(lengths)
            if lengths.count(-1) > 1 or rest == 0 or self.size % rest != 0:
                raise Error(f"cannot reshape {list(self.shape)} to {lengths}")
            lengths[lengths.index(-1)] = self.size // rest
        return Tensor(self._device, self._native.reshape(lengths))

    def transpose(self, axes: int | Sequence[int] | None = None, *more: int) -> Tensor:
        """The axes in the order given, by default reversed."""
        listed = _arguments.integers(
            "axes", (axes, *more) if more else () if axes is None else axes
        )
        order = [axis + self.ndim if axis < 0 else axis for axis in listed]
        if axes is None:
            order = list(reversed(range(self.ndim)))
        if sorted(order) != list(range(self.ndim)):
            raise Error(f"{listed} is no order of the axes of a tensor of rank {self.ndim}")
        return self if order == sorted(order) else self._apply("Transpose", perm=order)

    @property
    def T(self) -> Tensor:
        return self.transpose()

    def astype(self, dtype: DTypeLike) -> Tensor:
        """The elements converted to another type. A tensor that has it is returned as it is."""
        name = name_of(to_dtype(dtype))
        if name not in _arithmetic.ONNX_CODES:
            raise Error(f"WebGPU has no {name}", ErrorCode.UNSUPPORTED)
        if name == self._native.dtype():
            return self
        return self._apply("Cast", to=_arithmetic.ONNX_CODES[name])

    def _apply(self, operator: str, *others: Any, **attributes: Any) -> Tensor:
        """The one output of a built-in operator, with this as its first input."""
        [result] = self._device.load(operator)(self, *others, **attributes).values()
        return result

    def _widened(self) -> Tensor:
        """Indices lie in 32 bits, and the library would widen them by way of the host."""
        narrow = self._native.narrow_view()
        return self if narrow is None else Tensor(self._device, narrow).astype(np.int64)

    def numpy(self) -> NDArray[Any]:
        """Submits the pending calls, waits, and copies the elements into a new array."""
        array = np.empty(self._native.shape(), self.dtype)
        self._native.read(bytes_of(array))
        return array

    def item(self) -> Any:
        """The one element, which is read back, as a Python number."""
        if self.size != 1:
            raise Error(f"a tensor of shape {list(self.shape)} is not one number")
        return self.numpy().item()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a tensor on the GPU cannot become an array without a copy")
        return np.asarray(self.numpy(), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Tensor:
        if method != "__call__":
            _refuse_numpy(f"np.{ufunc.__name__}.{method}")
        if options:
            _refuse_numpy(f"np.{ufunc.__name__} with {min(options)}=")
        if ufunc.__name__ not in _arithmetic.UFUNCS:
            _refuse_numpy(f"np.{ufunc.__name__}")
        return _arithmetic.compute(ufunc.__name__, inputs)

    def __array_function__(self, function: Callable[..., Any], *_: object) -> NoReturn:
        _refuse_numpy(f"np.{function.__name__}")

    def __bool__(self) -> bool:
        if self.size != 1:
            raise Error(f"a tensor of shape {list(self.shape)} is neither true nor false")
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __len__(self) -> int:
        if not self.shape:
            raise ArgumentTypeError("a tensor of rank 0 has no length")
        return self.shape[0]

    def __getitem__(self, key: Any) -> Tensor:
        return _indexing.select(self, key)

    def __iter__(self) -> Iterator[Tensor]:
        return (self[row] for row in range(len(self)))

    def __contains__(self, value: object) -> NoReturn:
        _refuse_numpy("`in`")

    __add__, __radd__ = _both_ways("add")
    __sub__, __rsub__ = _both_ways("subtract")
    __mul__, __rmul__ = _both_ways("multiply")
    __truediv__, __rtruediv__ = _both_ways("divide")
    __floordiv__, __rfloordiv__ = _both_ways("floor_divide")
    __mod__, __rmod__ = _both_ways("remainder")
    __pow__, __rpow__ = _both_ways("power")
    __matmul__, __rmatmul__ = _both_ways("matmul")
    __and__, __rand__ = _both_ways("bitwise_and")
    __or__, __ror__ = _both_ways("bitwise_or")
    __xor__, __rxor__ = _both_ways("bitwise_xor")
    __lshift__, __rlshift__ = _both_ways("left_shift")
    __rshift__, __rrshift__ = _both_ways("right_shift")
    __lt__ = _binary("less")
    __le__ = _binary("less_equal")
    __gt__ = _binary("greater")
    __ge__ = _binary("greater_equal")
    __eq__ = _binary("equal")  # type: ignore[assignment]
    __ne__ = _binary("not_equal")  # type: ignore[assignment]
    __neg__ = _unary("negative")
    __pos__ = _unary("positive")
    __abs__ = _unary("absolute")
    __invert__ = _unary("invert")
    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return f"<wgk.Tensor {self.dtype} {list(self.shape)} on {self._device.info.name}>"
