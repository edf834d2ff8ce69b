"""ONNX Runtime's WebGPU provider, timed by its own profiler's GPU timestamps."""

import json
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort

from program import Json
from suites import PORTS
from workload import Array, Workload

PROVIDER = "WebGpuExecutionProvider"
LEAST_RUNS = 2  # The first may be slowed by compilation.
MOST_RUNS = 5
# No further run starts after this long. Some cases take seconds a run.
PATIENCE_SECONDS = 1.5
OPSET = 20
IR_VERSION = 9


def describe() -> Json:
    if PROVIDER not in ort.get_available_providers():
        raise RuntimeError("this onnxruntime has no WebGPU provider: install onnxruntime-webgpu")
    return {"version": f"ONNX Runtime {ort.__version__}"}


def model_of(workload: Workload) -> bytes:
    """A graph of one node."""
    attributes = workload.parameters
    constants = [
        onnx.numpy_helper.from_array(np.array(attributes.pop(name), np.int64).reshape(-1), name)
        for name in ("axes", "k", "pads")
        if name in attributes
    ]
    ports = PORTS.get(workload.operator, ["x"])
    element = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(workload.dtype))
    node = onnx.helper.make_node(
        workload.operator, ports + [it.name for it in constants], workload.outputs, **attributes
    )
    graph = onnx.helper.make_graph(
        [node],
        workload.name,
        [onnx.helper.make_tensor_value_info(it, element, workload.shapes[it]) for it in ports],
        [onnx.helper.make_empty_tensor_value_info(name) for name in workload.outputs],
        constants,
    )
    model = onnx.helper.make_model(
        graph, opset_imports=[onnx.helper.make_opsetid("", OPSET)], ir_version=IR_VERSION
    )
    return bytes(onnx.shape_inference.infer_shapes(model, strict_mode=True).SerializeToString())


def open_session(workload: Workload) -> Any:
    options = ort.SessionOptions()
    options.enable_profiling = True
    options.profile_file_prefix = str(workload.scratch / "profile")
    options.intra_op_num_threads = 1
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    providers = [(PROVIDER, {"preserveDevice": "1"})]
    return ort.InferenceSession(model_of(workload), options, providers, enable_fallback=False)


def run(session: Any, workload: Workload) -> tuple[int, list[Array]]:
    """Runs on inputs and outputs that stay on the GPU. Gives the count and the last outputs."""
    # This must not outlive the session, whose allocator frees its buffers.
    binding = session.io_binding()
    for name, array in workload.inputs().items():
        binding.bind_cpu_input(name, array)  # This uploads it, once.
    for name in workload.outputs:
        binding.bind_output(name, "webgpu")
    runs = 0
    deadline = time.monotonic() + PATIENCE_SECONDS
    while runs < LEAST_RUNS or (runs < MOST_RUNS and time.monotonic() < deadline):
        session.run_with_iobinding(binding)
        runs += 1
    return runs, binding.copy_outputs_to_cpu()


def measure(workload: Workload) -> Json:
    """The best run's sum over its dispatches."""
    session = open_session(workload)
    runs, outputs = run(session, workload)
    events = json.loads(Path(session.end_profiling()).read_text())
    dispatches = [event["dur"] for event in events if event["cat"] == "Api"]
    if not dispatches or len(dispatches) % runs != 0:
        raise RuntimeError(f"the profile has {len(dispatches)} GPU events for {runs} runs")
    microseconds = float(np.reshape(dispatches, (runs, -1)).sum(axis=1).min())
    result = workload.result(microseconds, outputs)
    return result | {"runs": runs, "dispatches": len(dispatches) // runs}
