"""Whether memory stays flat over many calls, and cost grows in proportion to a model's size."""

import argparse
import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx

WIDTH = 64
# Memory depends on how many shapes there are, and narrow ones keep a software adapter quick.
NARROW = 4


def write_layers(count: int, width: int, path: Path) -> Path:
    steps = " ".join(
        f"p{i} = MatMul(x{i}, w{i}) s{i} = Softmax(p{i}) x{i + 1} = Add(s{i}, x{i})"
        for i in range(count)
    )
    model = onnx.parser.parse_model(f"""<ir_version: 9, opset_import: ["": 17]>
        layers (float[a, b, {width}] x0) => (float[a, b, {width}] x{count}) {{ {steps} }}""")
    weight = np.eye(width, dtype=np.float32)
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(weight, f"w{i}") for i in range(count)
    )
    onnx.save(model, path)
    return path


def resident_mebibytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 2**20


def random_calls(path: Path, calls: int) -> None:
    import wgk

    session = wgk.onnx.InferenceSession(path)
    random = np.random.default_rng(0)
    for tenth in range(1, 11):
        for shape in random.integers(1, [9, 1025], (calls // 10, 2)):
            session.run(None, {"x0": np.zeros((*shape, NARROW), np.float32)})
        print(f"After {tenth * calls // 10:,} calls: {resident_mebibytes():.0f} MiB", flush=True)


def first_result(path: Path, small: Path, width: int) -> str:
    """Beyond what the device and the pipelines cost, which a model of one layer has paid."""
    import wgk

    inputs = {"x0": np.zeros((1, 8, width), np.float32)}
    wgk.onnx.InferenceSession(small).run(None, inputs)
    start, before = time.perf_counter(), resident_mebibytes()
    session = wgk.onnx.InferenceSession(path)
    session.run(None, inputs)
    return f"{time.perf_counter() - start:.3f} s, {resident_mebibytes() - before:.0f} MiB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=100_000)
    given = parser.parse_args()
    spawn = multiprocessing.get_context("spawn")
    with (
        TemporaryDirectory() as scratch,
        ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool,
    ):
        path, small = Path(scratch, "model.onnx"), Path(scratch, "small.onnx")
        for count, width in ((1000, WIDTH), (10_000, WIDTH), (5, 2048), (50, 2048)):
            files = write_layers(count, width, path), write_layers(1, width, small)
            cost = pool.submit(first_result, *files, width).result()
            print(
                f"{3 * count:,} nodes, {count * width**2 >> 18} MiB of weights: {cost}", flush=True
            )
        pool.submit(random_calls, write_layers(2, NARROW, path), given.calls).result()


if __name__ == "__main__":
    main()
