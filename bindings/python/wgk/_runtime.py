"""Devices and kernels."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
import threading
import weakref
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _arguments, _core
from ._arrays import TensorLike, bytes_of, name_of, row_major, to_array, to_array_of, to_dtype
from ._error import ArgumentTypeError, Error
from ._tensor import Tensor


def _finish_work(device: _core.Device) -> None:
    # After an uncaught Ctrl-C, Python ends by the signal. No driver's exit handler runs then, so
    # none can trip over unfinished work.
    if getattr(sys, "last_type", None) is KeyboardInterrupt and not hasattr(sys, "ps1"):
        device.never_close()
        return
    with contextlib.suppress(Error):
        device.wait()


class Device:
    """A GPU with its caches and pending calls. Any thread may use it.

    `adapter` is part of an adapter's name; without it the best adapter is taken. `default_limits`,
    `limits` and `without` make the device weaker than it is, as the command's options do. `quiet`
    drops the note on standard error that the adapter is a software one.
    """

    def __init__(
        self,
        adapter: str = "",
        *,
        default_limits: bool = False,
        limits: Mapping[str, int] | None = None,
        without: Sequence[str] = (),
        quiet: bool = False,
    ) -> None:
        limits = _arguments.by_name("limits", limits)
        self._native = _core.Device(
            _arguments.text("adapter", adapter),
            _arguments.flag("default_limits", default_limits),
            {name: _arguments.count(name, value) for name, value in limits.items()},
            _arguments.names("without", without),
            _arguments.flag("quiet", quiet),
        )
        # The native destructor would wait too, but with the GIL held.
        weakref.finalize(self, _finish_work, self._native)

    @property
    def info(self) -> _core.DeviceInfo:
        return self._native.info()

    def upload(self, data: TensorLike) -> Tensor:
        """Copies an array to this device. A tensor that is here already is returned as it is."""
        if isinstance(data, Tensor):
            if data.device is not self:
                raise Error("the tensor is on another device: pass its .numpy()")
            return data
        array = to_array(data)
        self._native.check_fits(name_of(array.dtype), array.shape)
        return self._copy(array)

    def _copy(self, array: NDArray[Any]) -> Tensor:
        data = bytes_of(row_major(array))
        return Tensor(self, self._native.upload(name_of(array.dtype), array.shape, data))

    def zeros(self, shape: int | Sequence[int], dtype: DTypeLike = np.float32) -> Tensor:
        return Tensor(
            self, self._native.allocate(to_dtype(dtype).name, _arguments.dimensions(shape))
        )

    def load(self, name: str | os.PathLike[str], *, trust_remote_code: bool = False) -> Kernel:
        """A built-in operator ("Softmax" or "ai.onnx.Softmax"), the package in a folder, or a Hub
        repository ("org/name@revision"), which is pulled unless it is cached."""
        text = _arguments.path(
            "name", os.path.abspath(name) if isinstance(name, os.PathLike) else name
        )
        trust = _arguments.flag("trust_remote_code", trust_remote_code)
        return Kernel(self, self._native.load(text, trust))

    def use_profile(self, file: str | os.PathLike[str]) -> None:
        """Follows a profile that `wgk tune` saved for this adapter. Raises if it is damaged or
        for another device. A changed operator runs untuned, with a note on standard error.
        """
        self._native.use_profile(_arguments.path("file", file))

    def wait(self) -> None:
        """Submits the pending calls, and waits until the GPU is idle."""
        self._native.wait()

    def __repr__(self) -> str:
        return f"wgk.Device({self.info.name!r})"


class Kernel:
    """A package loaded on a device, made by `load`."""

    def __init__(self, device: Device, native: _core.Kernel) -> None:
        self._device = device
        self._native = native

    @property
    def name(self) -> str:
        return self._native.name()

    @property
    def inputs(self) -> list[str]:
        """The names of the inputs, in the manifest's order."""
        return self._native.inputs()

    @property
    def outputs(self) -> list[str]:
        """The names of the outputs, optional ones too, in the manifest's order."""
        return self._native.outputs()

    def __call__(self, /, *inputs: TensorLike | None, **values: Any) -> dict[str, Tensor]:
        """Takes inputs in order or by name, and attributes and scalar arguments by name."""
        return self.run(self._by_name(inputs, values))

    def run(
        self,
        values: Mapping[str, Any],
        *,
        wanted: Sequence[str] = (),
        outputs: Mapping[str, Tensor] | None = None,
        tunables: Mapping[str, Any] | None = None,
        variant: str = "",
    ) -> dict[str, Tensor]:
        """A call with more to say: optional outputs `wanted`, tensors to write `outputs` into, and
        a forced `variant` or `tunables`. A value of None counts as left out."""
        given = self._natives(values)
        targets = {}
        for name, tensor in _arguments.by_name("outputs", outputs).items():
            if not isinstance(tensor, Tensor):
                kind = type(tensor).__name__
                raise ArgumentTypeError(f'output "{name}" must be a wgk.Tensor, not {kind}')
            targets[name] = tensor._native
        results = self._native.run(
            given,
            _arguments.names("wanted", wanted),
            targets,
            _arguments.by_name("tunables", tunables),
            _arguments.text("variant", variant),
        )
        return {name: Tensor(self._device, tensor) for name, tensor in results.items()}

    def _by_name(self, inputs: Sequence[object], values: Mapping[str, Any]) -> dict[str, Any]:
        if len(inputs) > len(self.inputs):
            raise ArgumentTypeError(
                f"{self.name} takes the inputs {self.inputs}, but got {len(inputs)}: "
                "pass attributes by name"
            )
        named = dict(zip(self.inputs, inputs, strict=False))
        if twice := named.keys() & values.keys():
            raise ArgumentTypeError(f'{self.name}: input "{min(twice)}" is given twice')
        return {**named, **values}

    def _natives(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """The values that are not None, with the inputs on the device."""
        given = {n: v for n, v in _arguments.by_name("values", values).items() if v is not None}
        names = [name for name in self.inputs if name in given]
        # Python's numbers take the type of an array or tensor that they must match.
        types = {
            self._native.type_variable(name): given[name].dtype.newbyteorder("=")
            for name in names
            if isinstance(given[name], Tensor | np.ndarray)
        }
        # All are checked before any is copied.
        inputs = {name: self._admit(name, given[name], types) for name in names}
        for name, data in inputs.items():
            given[name] = (data if isinstance(data, Tensor) else self._device._copy(data))._native
        return given

    def _admit(
        self, name: str, data: TensorLike, types: Mapping[str, np.dtype[Any]]
    ) -> Tensor | NDArray[Any]:
        if isinstance(data, Tensor):
            tensor = self._device.upload(data)
            return tensor if self._native.is_narrow(name) else tensor._widened()
        if (variable := self._native.type_variable(name)) and variable in types:
            array = to_array_of(data, types[variable])
        else:
            array = to_array(data, only_floats=self._native.takes_only_floats(name))
        self._native.check_fits(name, name_of(array.dtype), array.shape)
        return array

    def __repr__(self) -> str:
        return f"<wgk.Kernel {self.name}>"


_open_once = functools.cache(Device)
_opening = threading.Lock()


def _forget_default_device() -> None:
    global _opening
    _opening = threading.Lock()
    _open_once.cache_clear()


os.register_at_fork(after_in_child=_forget_default_device)


def default_device() -> Device:
    """The best adapter, opened at first use. Arrays go there unless a tensor says otherwise."""
    with _opening:
        return _open_once()


def device_of(values: Iterable[object]) -> Device:
    """The device of the first tensor among `values`, or else the default one."""
    return next((v.device for v in values if isinstance(v, Tensor)), None) or default_device()


def upload(data: TensorLike) -> Tensor:
    """Copies an array to the default device."""
    return default_device().upload(data)


def load(name: str | os.PathLike[str], *, trust_remote_code: bool = False) -> Kernel:
    """Loads a package on the default device. See `Device.load`."""
    return default_device().load(name, trust_remote_code=trust_remote_code)
