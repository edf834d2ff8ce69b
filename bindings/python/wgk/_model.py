import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _arguments, _core
from ._arrays import TensorLike, bytes_of, dtype_named, name_of, to_array_of
from ._error import ArgumentTypeError, Error
from ._hub import progress_bars
from ._runtime import Device, default_device
from ._tensor import Tensor

Source = str | os.PathLike[str] | bytes | bytearray | memoryview
Packages = Sequence[str | os.PathLike[str]]


class ModelPort(NamedTuple):
    """An input or output, as the model declares it. A free length is its name, or None."""

    name: str
    dtype: np.dtype[Any] | None
    shape: tuple[int | str | None, ...] | None
    has_default: bool


def _port(native: _core.ModelPort) -> ModelPort:
    lengths = (d.name or None if d.size is None else d.size for d in native.shape or ())
    return ModelPort(
        native.name,
        None if native.dtype is None else dtype_named(native.dtype),
        None if native.shape is None else tuple(lengths),
        native.has_default,
    )


def read_model(source: Source, packages: Packages = (), fuse: bool = True) -> _core.ModelFile:
    """Reads and checks a model, on no device."""
    options = _arguments.paths("packages", packages), _arguments.flag("fuse", fuse)
    if isinstance(source, bytes | bytearray | memoryview):
        return _core.ModelFile.from_bytes(np.frombuffer(source, np.uint8), *options)
    if not isinstance(source, str | os.PathLike):
        kind = type(source).__name__
        raise ArgumentTypeError(f"a model must be a path, a Hub name or bytes, not {kind}")
    path = _arguments.path("the model's path", source)
    if isinstance(source, str) and _core.is_model_name(path):
        with progress_bars() as progress:
            path = str(_core.fetch_model(path, progress))
    return _core.ModelFile.open(path, *options)


class Model:
    """An ONNX model on a device. Any thread may run it.

    `source` is a file, a Hub name ("ORG/NAME[@REVISION]:PATH") or a file's bytes. `packages` are
    folders, each to run in place of the built-in operator of its name. Without `fuse`, each node
    runs by itself.
    """

    def __init__(
        self,
        source: Source,
        device: Device | None = None,
        packages: Packages = (),
        fuse: bool = True,
    ) -> None:
        if not isinstance(device, Device | None):
            raise ArgumentTypeError(f"device must be a wgk.Device, not {device!r:.80}")
        self._file = read_model(source, packages, fuse)
        self._device = device or default_device()
        self._native = _core.Model(self._device._native, self._file)
        self._types = {port.name: port.dtype for port in self.inputs}
        self._output_names = [port.name for port in self.outputs]

    @property
    def device(self) -> Device:
        return self._device

    @property
    def inputs(self) -> list[ModelPort]:
        return [_port(port) for port in self._file.inputs()]

    @property
    def outputs(self) -> list[ModelPort]:
        return [_port(port) for port in self._file.outputs()]

    @property
    def metadata(self) -> dict[str, str]:
        """The file's `metadata_props`."""
        return self._file.metadata()

    def run(self, inputs: Mapping[str, TensorLike]) -> dict[str, Tensor]:
        """Queues a run, and returns every output, in the model's order and still on the GPU.

        Python's numbers and lists take the declared type. An array or tensor must have it.
        """
        if type(inputs) is not dict:
            inputs = _arguments.by_name("inputs", inputs)
        natives = {}
        for name, data in inputs.items():
            try:
                natives[name] = self._admit(name, data)
            except Error as error:
                raise type(error)(f'input "{name}": {error}', error.code) from None
        results = self._native.run(natives)
        return {name: Tensor(self._device, results[name]) for name in self._output_names}

    def _admit(self, name: str, data: TensorLike) -> _core.Tensor:
        dtype = self._types.get(name)
        # The usual input needs none of what follows, whose microseconds a small model would feel.
        if type(data) is np.ndarray and data.dtype is dtype and data.flags.c_contiguous:
            return self._device._native.upload(name_of(data.dtype), data.shape, bytes_of(data))
        if dtype is None:
            # The library refuses the name, with the nearest that it knows.
            _arguments.text("each key of inputs", name)
            return self._device.zeros(())._native
        value: Tensor | NDArray[Any] = (
            data if isinstance(data, Tensor) else to_array_of(data, dtype)
        )
        if name_of(value.dtype) != name_of(dtype):
            raise Error(f"the model takes {dtype}, not {value.dtype}")
        return self._device.upload(value)._widened()._native

    def __repr__(self) -> str:
        return f"<wgk.Model {list(self._types)} -> {self._output_names}>"
