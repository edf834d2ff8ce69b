"""A stand-in for onnxruntime's InferenceSession."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from numpy.typing import NDArray

from . import _arguments
from ._arrays import TensorLike
from ._error import Error
from ._model import Model, ModelPort, Source
from ._runtime import Device


class NodeArg(NamedTuple):
    """An input or output, in onnxruntime's terms. A free length is its name, or None."""

    name: str
    type: str | None
    shape: list[int | str | None]


class ModelMetadata(NamedTuple):
    custom_metadata_map: dict[str, str]


def _node_arg(port: ModelPort) -> NodeArg:
    if port.dtype is None:
        return NodeArg(port.name, None, list(port.shape or ()))
    element = "float" if port.dtype.name == "float32" else port.dtype.name
    return NodeArg(port.name, f"tensor({element})", list(port.shape or ()))


def get_available_providers() -> list[str]:
    return ["WebGpuExecutionProvider"]


class InferenceSession:
    """As onnxruntime's, and the model may be a Hub name too.

    onnxruntime's options and providers are accepted and have no effect: the model runs on `device`,
    or else on the default one.
    """

    def __init__(
        self,
        path_or_bytes: Source,
        sess_options: object = None,
        providers: object = None,
        provider_options: object = None,
        *,
        device: Device | None = None,
        **kwargs: object,
    ) -> None:
        self._model = Model(path_or_bytes, device)

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, TensorLike],
        run_options: object = None,
    ) -> list[NDArray[Any]]:
        """The named outputs as arrays, or all of them for None. No other is read back."""
        known = self._model._output_names
        names = _arguments.names("output_names", output_names) if output_names else known
        for name in names:
            if name not in known:
                raise Error(f'the model has no output "{name}": its outputs are {known}')
        results = self._model.run(input_feed)
        return [results[name].numpy() for name in names]

    def get_inputs(self) -> list[NodeArg]:
        return [_node_arg(port) for port in self._model.inputs if not port.has_default]

    def get_overridable_initializers(self) -> list[NodeArg]:
        return [_node_arg(port) for port in self._model.inputs if port.has_default]

    def get_outputs(self) -> list[NodeArg]:
        return [_node_arg(port) for port in self._model.outputs]

    def get_modelmeta(self) -> ModelMetadata:
        return ModelMetadata(self._model.metadata)

    def get_providers(self) -> list[str]:
        return get_available_providers()
