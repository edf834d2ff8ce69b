"""`wgk.Model` behind two standard interfaces: onnxruntime's session, and ONNX's backend."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from ._arrays import to_array
from ._error import Error, ErrorCode
from ._model import Model, Source, read_model
from ._runtime import Device
from ._session import InferenceSession, ModelMetadata, NodeArg, get_available_providers
from ._tensor import Tensor

if TYPE_CHECKING:
    import onnx

__all__ = [
    "Backend",
    "InferenceSession",
    "ModelMetadata",
    "NodeArg",
    "PreparedModel",
    "get_available_providers",
    "is_compatible",
    "prepare",
    "run_model",
    "run_node",
    "supports_device",
]


class Outputs(tuple[NDArray[Any], ...]):
    """Arrays, by position, by name or as attributes."""

    _named: dict[str, NDArray[Any]]

    def __getitem__(self, key: Any) -> Any:
        return self._named[key] if isinstance(key, str) else super().__getitem__(key)

    def __getattr__(self, name: str) -> NDArray[Any]:
        if name == "_named" or name not in self._named:
            raise AttributeError(f'the model has no output "{name}"')
        return self._named[name]


def _by_name(inputs: Any, names: Sequence[str]) -> Mapping[str, Any]:
    if isinstance(inputs, Mapping):
        return inputs
    listed = inputs if isinstance(inputs, list | tuple) else [inputs]
    if len(listed) != len(names):
        raise Error(f"the model takes the inputs {list(names)}, but got {len(listed)}")
    return dict(zip(names, listed, strict=True))


def _source(model: Any) -> Source:
    source: Source = model.SerializeToString() if hasattr(model, "SerializeToString") else model
    return source


class PreparedModel:
    """A model on a device, made by `prepare`."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._required = [port.name for port in model.inputs if not port.has_default]

    def run(self, inputs: Any, **kwargs: Any) -> Outputs:
        """Takes arrays or tensors, in order or by name."""
        results = self._model.run(_by_name(inputs, self._required))
        arrays = {name: tensor.numpy() for name, tensor in results.items()}
        outputs = Outputs(arrays[name] for name in self._model._output_names)
        outputs._named = arrays
        return outputs


class Backend:
    """A model is what `onnx.load` returns, or anything that `wgk.Model` takes. `device` is a
    `wgk.Device`, or "CPU": arrays in host memory, run on the default GPU."""

    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device == "CPU"

    @classmethod
    def is_compatible(
        cls, model: onnx.ModelProto | Source, device: str | Device = "CPU", **kwargs: Any
    ) -> bool:
        """Whether the model loads. It opens no device."""
        try:
            read_model(_source(model))
        except Error as error:
            if isinstance(error, TypeError) or error.code == ErrorCode.NETWORK:
                raise
            return False
        return True

    @classmethod
    def prepare(
        cls, model: onnx.ModelProto | Source, device: str | Device = "CPU", **kwargs: Any
    ) -> PreparedModel:
        if not isinstance(device, Device) and not cls.supports_device(device):
            raise Error(
                f'device must be "CPU" or a wgk.Device, not "{device}"', ErrorCode.UNSUPPORTED
            )
        return PreparedModel(Model(_source(model), device if isinstance(device, Device) else None))

    @classmethod
    def run_model(
        cls,
        model: onnx.ModelProto | Source,
        inputs: Any,
        device: str | Device = "CPU",
        **kwargs: Any,
    ) -> Outputs:
        return cls.prepare(model, device).run(inputs)

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str | Device = "CPU",
        outputs_info: object = None,
        **kwargs: Any,
    ) -> Outputs:
        """Runs one node, in the opset `opset_version` or else the latest."""
        from onnx import defs, helper  # Nothing else here needs the package.

        given = {
            name: value if isinstance(value, Tensor) else to_array(value)
            for name, value in _by_name(inputs, [name for name in node.input if name]).items()
        }
        declared = [
            helper.make_tensor_value_info(
                name, helper.np_dtype_to_tensor_dtype(value.dtype.newbyteorder("=")), value.shape
            )
            for name, value in given.items()
        ]
        outputs = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        opsets = {node.domain: 1, "": kwargs.get("opset_version", defs.onnx_opset_version())}
        model = helper.make_model(
            helper.make_graph([node], "node", declared, outputs),
            opset_imports=[helper.make_opsetid(*opset) for opset in opsets.items()],
        )
        return cls.run_model(model, given, device)


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
