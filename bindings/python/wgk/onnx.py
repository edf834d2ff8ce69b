"""ONNX's backend interface, for graphs made of wgk's operators."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.backend import base

from ._arrays import to_array
from ._error import Error, ErrorCode
from ._runtime import Device, Tensor, default_device

__all__ = [
    "Backend",
    "PreparedModel",
    "is_compatible",
    "prepare",
    "run_model",
    "run_node",
    "supports_device",
]

_DOMAINS = ("", "ai.onnx")
_REDUCTIONS = ("L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare")
# Later opsets pass these as the second input. They decide shapes, so the host must know them.
_HOST_INPUT = {"TopK": "k"} | {f"Reduce{name}": "axes" for name in _REDUCTIONS}
_SOFTMAXES = ("Softmax", "LogSoftmax")
_OPERATORS = {
    *_HOST_INPUT,
    *_SOFTMAXES,
    "ArgMax",
    "ArgMin",
    "LayerNormalization",
    "RMSNormalization",
}
_CONSTANT_ATTRIBUTES = ("value", "value_float", "value_floats", "value_int", "value_ints")


def _describe(node: onnx.NodeProto) -> str:
    operator = node.op_type if node.domain in _DOMAINS else f"{node.domain}.{node.op_type}"
    return f'{operator} node "{node.name or ", ".join(node.output)}"'


def _constant(node: onnx.NodeProto) -> Any:
    value = helper.get_attribute_value(node.attribute[0])
    return numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else to_array(value)


def _constants(graph: onnx.GraphProto) -> dict[str, Any]:
    values = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    return values | {n.output[0]: _constant(n) for n in graph.node if n.op_type == "Constant"}


def _is_supported(node: onnx.NodeProto) -> bool:
    if node.op_type == "Constant":
        known = len(node.attribute) == 1 and node.attribute[0].name in _CONSTANT_ATTRIBUTES
    else:
        known = node.op_type in _OPERATORS
    return known and node.domain in _DOMAINS


def _refusals(graph: onnx.GraphProto) -> list[str]:
    """All that keeps the graph from running."""
    reasons = [f"{_describe(n)} is not supported" for n in graph.node if not _is_supported(n)]
    reasons += [f'"{t.values.name}" is a sparse weight' for t in graph.sparse_initializer]
    types = {value.name: value.type.tensor_type.elem_type for value in graph.input}
    types |= {tensor.name: tensor.data_type for tensor in graph.initializer}
    constants = (n for n in graph.node if n.op_type == "Constant" and _is_supported(n))
    types |= {name: n.attribute[0].t.data_type for n in constants for name in n.output}
    return reasons + [
        f'"{name}" is float64, which WebGPU lacks'
        for name, element in types.items()
        if element == onnx.TensorProto.DOUBLE
    ]


def _check_supported(graph: onnx.GraphProto) -> None:
    if reasons := _refusals(graph):
        raise Error("; ".join(reasons), ErrorCode.UNSUPPORTED)


def _graph_of(model: object) -> onnx.GraphProto:
    if not isinstance(model, onnx.ModelProto):
        raise Error(f"the model must be what onnx.load returns, not a {type(model).__name__}")
    return model.graph


def _check_input(name: str, value: Any, declared: onnx.TypeProto.Tensor) -> None:
    if declared.elem_type:
        dtype = helper.tensor_dtype_to_np_dtype(declared.elem_type)
        if value.dtype.name != dtype.name:
            raise Error(f'input "{name}" must be {dtype}, not {value.dtype}')
    if declared.HasField("shape"):
        # Some exporters write -1 for a length that is free.
        lengths = [d.dim_value if d.HasField("dim_value") else -1 for d in declared.shape.dim]
        pairs = zip(lengths, value.shape, strict=False)
        if len(lengths) != len(value.shape) or any(0 <= want != got for want, got in pairs):
            shown = ", ".join("?" if length < 0 else str(length) for length in lengths)
            raise Error(f'input "{name}" must have shape [{shown}], not {list(value.shape)}')


class _Node:
    """A node of any opset, as a call of the package for the latest."""

    def __init__(self, node: onnx.NodeProto, opset: int, device: Device) -> None:
        self.description = _describe(node)
        self.kernel = device.load(node.op_type)
        self.attributes = {a.name: helper.get_attribute_value(a) for a in node.attribute}
        self.flattens = node.op_type in _SOFTMAXES and opset < 13
        # These map the package's names to the graph's. An empty name leaves a port out.
        ports = self.kernel.inputs
        self.inputs = {port: name for port, name in zip(ports, node.input, strict=False) if name}
        extra = node.input[len(ports) :]
        self.host_inputs = {_HOST_INPUT[node.op_type]: extra[0]} if any(extra) else {}
        outputs = zip(self.kernel.outputs, node.output, strict=False)
        self.outputs = {port: name for port, name in outputs if name}

    def run(self, tensors: Mapping[str, Tensor], host: Mapping[str, Any]) -> dict[str, Tensor]:
        values = self.attributes | {port: tensors[name] for port, name in self.inputs.items()}
        for key, name in self.host_inputs.items():
            numbers = np.asarray(host[name] if name in host else tensors[name]).ravel().tolist()
            values[key] = numbers[0] if key == "k" and len(numbers) == 1 else numbers
        try:
            results = (
                self._run_flattened(values["x"], self.attributes.get("axis", 1))
                if self.flattens
                else self.kernel.run(values, wanted=list(self.outputs))
            )
        except Error as error:
            raise Error(f"{self.description}: {error}", error.code) from None
        return {name: results[port] for port, name in self.outputs.items()}

    def _run_flattened(self, x: Tensor, axis: int) -> dict[str, Tensor]:
        """Before opset 13, Softmax covers `axis` and all after it."""
        if not -len(x.shape) <= axis < len(x.shape):
            raise Error(f"axis {axis} is out of range for rank {len(x.shape)}")
        matrix = x.reshape([math.prod(x.shape[:axis]), math.prod(x.shape[axis:])])
        return {"y": self.kernel(x=matrix)["y"].reshape(x.shape)}


class PreparedModel(base.BackendRep):
    """A graph whose weights are on the GPU, made by `prepare`."""

    def __init__(self, graph: onnx.GraphProto, opset: int, device: Device) -> None:
        _check_supported(graph)
        self._device = device
        self._nodes = [_Node(n, opset, device) for n in graph.node if n.op_type != "Constant"]
        self._constants = _constants(graph)
        self._types = {value.name: value.type.tensor_type for value in graph.input}
        self._required = [name for name in self._types if name not in self._constants]
        self._outputs = [value.name for value in graph.output]
        self._results: Any = base.namedtupledict("Outputs", self._outputs)
        self._data = {name for node in self._nodes for name in node.inputs.values()}
        self._weights = self._upload(self._constants)
        self._last_reader = {
            name: node
            for node in self._nodes
            for name in (*node.inputs.values(), *node.host_inputs.values())
            if name not in self._outputs
        }

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes arrays or tensors, in order or by name. Returns arrays, by position or by name."""
        given = self._bind(inputs)
        host = self._constants | given
        tensors = self._weights | self._upload(given)
        for node in self._nodes:
            tensors |= node.run(tensors, host)
            # Letting go of a tensor after its last use lets later nodes reuse its memory.
            for name in node.inputs.values():
                if self._last_reader.get(name) is node:
                    tensors.pop(name, None)
        arrays = (np.array(host[n]) if n in host else tensors[n].numpy() for n in self._outputs)
        results: tuple[Any, ...] = self._results(*arrays)
        return results

    def _upload(self, values: Mapping[str, Any]) -> dict[str, Tensor]:
        tensors = {}
        for name in filter(self._data.__contains__, values):
            try:
                tensors[name] = self._device.upload(values[name])
            except Error as error:
                raise Error(f'"{name}": {error}', error.code) from None
        return tensors

    def _bind(self, inputs: Any) -> dict[str, Any]:
        if not isinstance(inputs, Mapping):
            listed = inputs if isinstance(inputs, list | tuple) else [inputs]
            if len(listed) != len(self._required):
                raise Error(f"the model takes the inputs {self._required}, but got {len(listed)}")
            inputs = dict(zip(self._required, listed, strict=True))
        if not set(self._required) <= inputs.keys() <= self._types.keys():
            raise Error(f"the model takes the inputs {self._required}, not {list(inputs)}")
        given = {}
        for name, value in inputs.items():
            declared = self._types[name]
            floats = declared.elem_type == onnx.TensorProto.FLOAT
            given[name] = (
                value if isinstance(value, Tensor) else to_array(value, only_floats=floats)
            )
            _check_input(name, given[name], declared)
        return given


def _open(device: str | Device) -> Device:
    if isinstance(device, Device):
        return device
    if not Backend.supports_device(device):
        raise Error(f'device must be "CPU" or a wgk.Device, not "{device}"', ErrorCode.UNSUPPORTED)
    return default_device()


class Backend(base.Backend):
    """`device` is a `wgk.Device`, or "CPU": arrays in host memory, run on the default GPU."""

    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device == "CPU"

    @classmethod
    def is_compatible(
        cls, model: onnx.ModelProto, device: str | Device = "CPU", **kwargs: Any
    ) -> bool:
        return not _refusals(_graph_of(model))

    @classmethod
    def prepare(
        cls, model: onnx.ModelProto, device: str | Device = "CPU", **kwargs: Any
    ) -> PreparedModel:
        # First, because the checker stops at one node that ONNX does not know.
        _check_supported(_graph_of(model))
        onnx.checker.check_model(model)
        opset = max((i.version for i in model.opset_import if i.domain in _DOMAINS), default=1)
        return PreparedModel(model.graph, opset, _open(device))

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str | Device = "CPU",
        outputs_info: Sequence[tuple[np.dtype[Any], tuple[int, ...]]] | None = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        """Runs one node, in the opset `opset_version` or else the latest."""
        super().run_node(node, inputs, **kwargs)
        ends = (
            [helper.make_empty_tensor_value_info(name) for name in names if name]
            for names in (node.input, node.output)
        )
        graph = helper.make_graph([node], "node", next(ends), next(ends))
        opset = kwargs.get("opset_version", onnx.defs.onnx_opset_version())
        return PreparedModel(graph, opset, _open(device)).run(inputs)


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
