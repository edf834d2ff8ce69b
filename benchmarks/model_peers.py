"""Each way to run a model: from its file and sample inputs, a function from host to host."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Inputs = dict[str, NDArray[np.int64]]
Run = Callable[[Inputs], NDArray[np.float32]]
# What runs, and its version and device.
Peer = tuple[Run, str]


class Unavailable(Exception):
    """This machine cannot run the peer."""


@functools.cache
def _wgk_session(path: Path) -> Any:
    import wgk

    return wgk.onnx.InferenceSession(path)


def wgk_model(path: Path, sample: Inputs) -> Peer:
    import wgk

    session = _wgk_session(path)
    first = [session.get_outputs()[0].name]
    about = f"wgk {wgk.__version__} on {wgk.default_device().info.name}"
    return lambda inputs: session.run(first, inputs)[0], about


def pytorch(path: Path, sample: Inputs, *, as_graph: bool) -> Peer:
    import torch

    from torch_bert import Bert

    if not torch.cuda.is_available():
        raise Unavailable("PyTorch finds no CUDA device")
    torch.set_float32_matmul_precision("highest")
    torch.set_grad_enabled(False)
    bert = Bert(path, "cuda")
    about = f"PyTorch {torch.__version__} on {torch.cuda.get_device_name()}"
    held = {name: torch.from_numpy(array).cuda() for name, array in sample.items()}
    output = bert(**held)
    graph = torch.cuda.CUDAGraph()
    if as_graph:
        with torch.cuda.graph(graph):
            output = bert(**held)

    def run(inputs: Inputs) -> Any:
        for name, array in inputs.items():
            held[name].copy_(torch.from_numpy(array))
        if as_graph:
            graph.replay()
        return (output if as_graph else bert(**held)).cpu().numpy()

    return run, about


@functools.cache
def _webgpu_device() -> Any:
    import onnxruntime as ort
    import onnxruntime_ep_webgpu as plugin

    ort.register_execution_provider_library("webgpu", plugin.get_library_path())
    for device in ort.get_ep_devices():
        if device.ep_name == plugin.get_ep_name():
            return device
    raise Unavailable("the plug-in finds no GPU: set ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER=1")


def onnx_runtime(path: Path, sample: Inputs, *, capture: bool) -> Peer:
    import onnxruntime as ort

    device = _webgpu_device()
    options = ort.SessionOptions()
    options.log_severity_level = 3
    # Known shapes let it fold the nodes that would run on the CPU, which a capture cannot hold.
    declared = ort.InferenceSession(path, providers=["CPUExecutionProvider"])
    for port in declared.get_inputs():
        for length, size in zip(port.shape, sample[port.name].shape, strict=True):
            if isinstance(length, str):
                options.add_free_dimension_override_by_name(length, size)
    settings = {"validationMode": "disabled", "enableGraphCapture": str(int(capture))}
    options.add_provider_for_devices([device], settings)
    session = ort.InferenceSession(path, options)
    first = session.get_outputs()[0]
    about = f"ONNX Runtime {ort.__version__}, WebGPU plug-in"
    if not capture:
        return lambda inputs: session.run([first.name], inputs)[0], about

    binding = session.io_binding()
    held = {}
    for name, array in sample.items():
        held[name] = session.create_ortvalue_from_shape_and_type(array.shape, array.dtype, "webgpu")
        binding.bind_ortvalue_input(name, held[name])
    output = session.create_ortvalue_from_shape_and_type(first.shape, np.float32, "webgpu")
    binding.bind_ortvalue_output(first.name, output)

    def run(inputs: Inputs) -> Any:
        for name, array in inputs.items():
            held[name].update_inplace(array)
        session.run_with_iobinding(binding)
        return binding.copy_outputs_to_cpu()[0]

    return run, about


# PyTorch is first, because its open context keeps an NVIDIA GPU at full clock for all the others.
PEERS: dict[str, Callable[[Path, Inputs], Peer]] = {
    "pytorch": functools.partial(pytorch, as_graph=False),
    "pytorch-graph": functools.partial(pytorch, as_graph=True),
    "wgk": wgk_model,
    "ort": functools.partial(onnx_runtime, capture=False),
    "ort-capture": functools.partial(onnx_runtime, capture=True),
}
