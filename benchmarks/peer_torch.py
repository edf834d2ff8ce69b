"""PyTorch's CUDA kernels, eager or compiled, replayed from a CUDA graph."""

import functools
import statistics
from collections.abc import Callable
from typing import Any

import torch

from program import Json
from workload import Workload

Function = Callable[..., tuple[Any, ...]]

BATCH_MILLISECONDS = 10
BATCHES = 5
MOST_CALLS_IN_BATCH = 200


def describe() -> Json:
    # The context that this makes stays open, and holds the GPU at its full clock for every peer.
    torch.zeros(1, device="cuda")
    return {
        "version": f"PyTorch {torch.__version__}, CUDA {torch.version.cuda}",
        "device": torch.cuda.get_device_name(),
    }


def eager(workload: Workload) -> Function:
    axes = workload.axes
    axis = axes[0]
    shape = workload.shape[axis:]
    given = workload.parameters
    k, epsilon = given.get("k"), given.get("epsilon")
    largest, ordered = bool(given.get("largest")), bool(given.get("sorted"))
    pads = given.get("pads", [])
    # PyTorch lists both ends of the last axis first, and reflects only the last two.
    ends = [end for back in (1, 2) for end in pads[len(pads) // 2 - back :: len(pads) // 2 or 1]]
    functions: dict[str, Function] = {
        "Softmax": lambda x: (torch.softmax(x, axis),),
        "LayerNormalization": lambda x, scale, b=None: (
            torch.nn.functional.layer_norm(x, shape, scale, b, epsilon),
        ),
        # PyTorch's one-kernel form. Its square is taken outside the timing.
        "ReduceSumSquare": lambda x: (torch.linalg.vector_norm(x, dim=axes, keepdim=True),),
        "ArgMin": lambda x: (torch.argmin(x, axis, keepdim=True),),
        "TopK": lambda x: tuple(torch.topk(x, k, axis, largest, ordered)),
        "Gelu": lambda x: (torch.nn.functional.gelu(x),),
        "Sigmoid": lambda x: (torch.sigmoid(x),),
        "Add": lambda a, b: (a + b,),
        "Mul": lambda a, b: (a * b,),
        "Transpose": lambda x: (x.permute(given["perm"]).contiguous(),),
        "Concat": lambda a, b: (torch.cat([a, b], axis),),
        "Pad": lambda data: (torch.nn.functional.pad(data, ends, given["mode"]),),
        # cuBLAS, which PyTorch by default keeps from rounding float32 to TF32.
        "MatMul": lambda a, b: (a @ b,),
    }
    return functions[workload.operator]


_compiled: dict[str, Function] = {}


def compiled(workload: Workload) -> Function:
    if workload.name not in _compiled:
        _compiled[workload.name] = torch.compile(eager(workload), dynamic=False, fullgraph=True)
    return _compiled[workload.name]


def bind(function: Function, workload: Workload) -> Function:
    inputs = {name: torch.from_numpy(array).cuda() for name, array in workload.inputs().items()}
    return functools.partial(function, **inputs)


def compile_ahead(workload: Workload) -> None:
    bind(compiled(workload), workload)()
    torch.cuda.synchronize()
    torch.cuda.empty_cache()


def replay(call: Function, calls: int, batches: int) -> tuple[float, tuple[Any, ...]]:
    """The median milliseconds a call, in batches after one of warm-up, and the last outputs."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(calls - 1):
            call()
        outputs = call()
    events = [torch.cuda.Event(enable_timing=True) for _ in range(batches + 1)]
    for event in events:
        graph.replay()
        event.record()
    torch.cuda.synchronize()
    times = [events[i].elapsed_time(events[i + 1]) for i in range(batches)]
    return statistics.median(times) / calls, outputs


def measure(workload: Workload, use_compiler: bool = False) -> Json:
    call = bind(compiled(workload) if use_compiler else eager(workload), workload)
    call()
    torch.cuda.synchronize()
    estimate, _ = replay(call, calls=1, batches=1)
    calls = min(max(int(BATCH_MILLISECONDS / max(estimate, 1e-3)), 1), MOST_CALLS_IN_BATCH)
    milliseconds, outputs = replay(call, calls, BATCHES)
    if workload.operator == "ReduceSumSquare":
        outputs = (outputs[0].square(),)
    return workload.result(milliseconds * 1000, [output.cpu().numpy() for output in outputs])


def measure_compiled(workload: Workload) -> Json:
    return measure(workload, use_compiler=True)
