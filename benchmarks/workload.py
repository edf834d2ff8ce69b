"""One case as the peers see it: its inputs, and whether a peer's outputs are wgk's."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from program import CORE_OPERATORS, Json, Program

Array = NDArray[Any]

ONNX_DEFAULTS: dict[str, Json] = {
    "Softmax": {"axis": -1},
    "LayerNormalization": {"axis": -1, "epsilon": 1e-5},
    "ReduceSumSquare": {"axes": [], "keepdims": 1},
    "ArgMin": {"axis": 0, "keepdims": 1},
    "TopK": {"axis": -1, "largest": 1, "sorted": 1},
}
OUTPUTS = {"TopK": ["values", "indices"], "Pad": ["output"]} | {
    operator: ["c"] for operator in ("Add", "Mul", "Concat")
}
SAMPLE_ELEMENTS = 1 << 20
# As a share of the largest output. This tells another operator from another order of rounding.
TOLERANCE = {"float32": 1e-3, "float16": 2e-2}


@dataclass(frozen=True)
class Workload:
    operator: str
    case: Json  # As in bench.json.
    scratch: Path  # A folder that all workloads share.

    @property
    def name(self) -> str:
        return f"{self.operator} {self.case['name']}"

    @property
    def dtype(self) -> str:
        return str(next(iter(self.case["inputs"].values())).get("dtype", "float32"))

    @property
    def shape(self) -> list[int]:
        return next(iter(self.shapes.values()))

    @property
    def has_lines(self) -> bool:
        """Whether a sample of x's lines gives a sample of the outputs."""
        return self.operator in CORE_OPERATORS

    @property
    def shapes(self) -> dict[str, list[int]]:
        return {name: port["shape"] for name, port in self.case["inputs"].items()}

    @property
    def parameters(self) -> Json:
        stated = self.case.get("attrs", {}) | self.case.get("args", {})
        return {**ONNX_DEFAULTS.get(self.operator, {}), **stated}

    @property
    def outputs(self) -> list[str]:
        return OUTPUTS.get(self.operator, ["y"])

    @property
    def axes(self) -> list[int]:
        """Those that the operator works along."""
        rank = len(self.shape)
        if "axes" in self.parameters:
            return [axis % rank for axis in self.parameters["axes"] or range(rank)]
        axis = self.parameters.get("axis", -1) % rank
        return list(range(axis, rank)) if self.operator == "LayerNormalization" else [axis]

    def inputs(self) -> dict[str, Array]:
        noise = np.load(self.scratch / f"{self.dtype}.npy", mmap_mode="c")
        arrays = {}
        start = 0
        for name, shape in self.shapes.items():
            arrays[name] = np.asarray(noise[start : start + math.prod(shape)]).reshape(shape)
            start += math.prod(shape)
        return arrays

    def with_rank(self, array: Array) -> Array:
        """An output as it would be with `keepdims`."""
        missing = self.axes if self.has_lines and array.ndim < len(self.shape) else []
        return np.expand_dims(array, tuple(missing))

    def sample(self, array: Array) -> Array:
        """Evenly spaced whole lines, or else elements, the first and last among them."""
        if not self.has_lines:
            places = np.linspace(
                0, array.size - 1, min(array.size, SAMPLE_ELEMENTS), dtype=np.int64
            )
            return array.take(places)
        shape = self.shape
        kept = [axis for axis in range(len(shape)) if axis not in self.axes]
        array = self.with_rank(array)
        if not kept:
            return array
        axis = max(kept, key=lambda axis: shape[axis])
        count = min(max(SAMPLE_ELEMENTS * shape[axis] // math.prod(shape), 2), shape[axis])
        return array.take(np.linspace(0, shape[axis] - 1, count, dtype=np.int64), axis)

    def file(self, port: str) -> Path:
        return self.scratch / f"{self.operator}-{self.case['name']}-{port}.npy"

    def save_answers(self, wgk: Program) -> None:
        """Runs wgk on a sample of the inputs, and keeps its outputs for `difference`."""
        words = [f"{name}={value}" for name, value in self.parameters.items()]
        for name, array in self.inputs().items():
            np.save(
                self.file(name), self.sample(array) if self.has_lines and name == "x" else array
            )
            words.append(f"{name}={self.file(name)}")
        for name in self.outputs:
            words += ["-o", f"{name}={self.file(name)}"]
        wgk.call("run", self.operator, *words)
        if not self.has_lines:
            for name in self.shapes:
                self.file(name).unlink()
            for name in self.outputs:
                np.save(self.file(name), self.sample(np.load(self.file(name))))

    def difference(self, name: str, got: Array) -> float:
        """The largest difference from wgk's output, over the largest magnitude of that."""
        wanted = self.with_rank(np.load(self.file(name)))
        if got.shape != wanted.shape:
            return math.inf
        if wanted.dtype.kind == "i":
            # Peers break ties in their own ways, so indices agree if they point at equal values.
            x = np.load(self.file("x"), mmap_mode="r")
            got, wanted = (np.take_along_axis(x, it, self.axes[0]) for it in (got, wanted))
            return 0 if np.array_equal(got, wanted) else math.inf
        finite = np.isfinite(wanted)
        if not np.array_equal(got[~finite], wanted[~finite], equal_nan=True):
            return math.inf
        got, wanted = got[finite].astype(np.float64), wanted[finite].astype(np.float64)
        error = np.abs(got - wanted).max(initial=0) / np.abs(wanted).max(initial=1e-30)
        return float(error) if np.isfinite(error) else math.inf

    def result(self, microseconds: float, outputs: list[Array]) -> Json:
        """A peer's time, with the verdict on the outputs of the timed call."""
        if not self.file(self.outputs[0]).exists():
            return {"microseconds": microseconds, "check": "unchecked"}
        difference = max(
            self.difference(name, self.sample(array))
            for name, array in zip(self.outputs, outputs, strict=True)
        )
        return {
            "microseconds": microseconds,
            "check": "same" if difference <= TOLERANCE[self.dtype] else "differs",
            "difference": difference if math.isfinite(difference) else None,
        }


def save_noise(workloads: list[Workload]) -> None:
    """Writes the standard-normal data that every workload's inputs are cut from."""
    count = max(sum(map(math.prod, workload.shapes.values())) for workload in workloads)
    noise = np.random.default_rng(0).standard_normal(count, dtype=np.float32)
    for dtype in {workload.dtype for workload in workloads}:
        np.save(workloads[0].scratch / f"{dtype}.npy", noise.astype(dtype, copy=False))
