"""Each way to run a model: from its file and sample inputs, a function from host to host."""

import functools
import json
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from model_zoo import Inputs, Workload

Run = Callable[[Inputs], NDArray[np.float32]]
# What runs, and its version and device.
Peer = tuple[Run, str]


class Unavailable(Exception):
    """This machine cannot run the peer."""


@functools.cache
def wgk_device(is_small: bool) -> Any:
    """A small one has the workgroups that WebGPU guarantees, and no subgroups."""
    import wgk

    limits = {"maxComputeInvocationsPerWorkgroup": 256, "maxComputeWorkgroupStorageSize": 16384}
    return wgk.Device(limits=limits, without=["subgroups"]) if is_small else wgk.default_device()


@functools.cache
def _wgk_session(path: Path, is_small: bool) -> Any:
    import wgk

    return wgk.onnx.InferenceSession(path, device=wgk_device(is_small))


def wgk_model(workload: Workload, sample: Inputs, *, is_small: bool = False) -> Peer:
    import wgk

    session = _wgk_session(workload.path, is_small)
    first = [session.get_outputs()[0].name]
    about = f"wgk {wgk.__version__} on {wgk_device(is_small).info.name}"
    return lambda inputs: session.run(first, inputs)[0], about


def in_node(workload: Workload, inputs: Inputs, seconds: float) -> tuple[float, Any, str]:
    """The npm package, which has tensor cores. Node does the timing."""
    scratch = tempfile.TemporaryDirectory()
    stem = Path(scratch.name, "tensor")
    feeds = {name: [x.dtype.name, x.shape, f"{stem}.{name}"] for name, x in inputs.items()}
    for name, array in inputs.items():
        array.tofile(f"{stem}.{name}")
    job = {"model": str(workload.path), "feeds": feeds, "seconds": seconds, "output": str(stem)}
    command = ["node", str(Path(__file__).with_name("model.mjs")), json.dumps(job)]
    milliseconds = float(subprocess.check_output(command))
    return milliseconds, np.fromfile(stem, workload.dtype), "wgk in Node"


def pytorch(workload: Workload, sample: Inputs, *, as_graph: bool) -> Peer:
    import torch

    if not torch.cuda.is_available():
        raise Unavailable("PyTorch finds no CUDA device")
    torch.zeros(1, device="cuda")
    if workload.architecture.module is None:
        raise Unavailable("the model has no PyTorch form here")
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    torch.set_float32_matmul_precision("highest")
    torch.set_grad_enabled(False)
    model = workload.architecture.module(workload.path)
    if isinstance(model, torch.nn.Module):
        model.to("cuda", getattr(torch, workload.dtype))
    about = f"PyTorch {torch.__version__} on {torch.cuda.get_device_name()}"
    held = {name: torch.from_numpy(array).cuda() for name, array in sample.items()}
    output = model(**held)
    graph = torch.cuda.CUDAGraph()
    if as_graph:
        with torch.cuda.graph(graph):
            output = model(**held)

    def run(inputs: Inputs) -> Any:
        for name, array in inputs.items():
            held[name].copy_(torch.from_numpy(array))
        if as_graph:
            graph.replay()
        return (output if as_graph else model(**held)).cpu().numpy()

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


def onnx_runtime(workload: Workload, sample: Inputs, *, capture: bool) -> Peer:
    import onnxruntime as ort

    if capture and workload.architecture.speaks:
        raise Unavailable("a graph whose shapes depend on data cannot be captured")
    path = workload.path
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
    output = session.create_ortvalue_from_shape_and_type(
        first.shape, np.dtype(workload.dtype), "webgpu"
    )
    binding.bind_ortvalue_output(first.name, output)

    def run(inputs: Inputs) -> Any:
        for name, array in inputs.items():
            held[name].update_inplace(array)
        session.run_with_iobinding(binding)
        return binding.copy_outputs_to_cpu()[0]

    return run, about


# PyTorch is first, because its open context keeps an NVIDIA GPU at full clock for all the others.
PEERS: dict[str, Callable[[Workload, Inputs], Peer]] = {
    "pytorch": functools.partial(pytorch, as_graph=False),
    "pytorch-graph": functools.partial(pytorch, as_graph=True),
    "wgk": wgk_model,
    "wgk-small": functools.partial(wgk_model, is_small=True),
    "ort": functools.partial(onnx_runtime, capture=False),
    "ort-capture": functools.partial(onnx_runtime, capture=True),
}
