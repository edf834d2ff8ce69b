"""Times a model in wgk, PyTorch and ONNX Runtime, from host input to host output."""

import argparse
import contextlib
import json
import multiprocessing
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import model_zoo
import skeleton
from model_peers import PEERS, Unavailable, in_node
from model_zoo import ARCHITECTURES, Workload

# As a share of the largest output. Speech is compared by its spectrum, as its phase drifts.
TOLERANCES = {"float32": 1e-4, "float16": 3e-2, "speech": 2e-2}
NODE = "wgk-node"
LEAST_RUNS = 3


class Result(NamedTuple):
    milliseconds: float
    output: NDArray[np.float32]
    about: str


def spectrum(samples: NDArray[np.float32]) -> NDArray[np.float32]:
    frames = samples.ravel()[: samples.size // 512 * 512].reshape(-1, 512)
    return np.asarray(np.abs(np.fft.rfft(frames * np.hanning(512))).mean(0), np.float32)


def measure(peer: str, workload: Workload, shape: str, seconds: float) -> Result:
    """Warms up on other inputs than it times, so that a replay which ignores them disagrees."""
    sample, timed = (workload.inputs(shape, seed) for seed in (0, 1))
    if peer == NODE:
        return Result(*in_node(workload, timed, seconds))
    run, about = PEERS[peer](workload, sample)
    for inputs, duration in ((sample, seconds / 2), (timed, seconds)):
        times: list[float] = []
        deadline = time.perf_counter() + duration
        while len(times) < LEAST_RUNS or time.perf_counter() < deadline:
            start = time.perf_counter()
            output = run(inputs)
            times.append(time.perf_counter() - start)
    return Result(1000 * statistics.median(times), output, about)


def measure_all(
    peers: list[str], workload: Workload, shapes: list[str], seconds: float
) -> tuple[dict[str, dict[str, Result]], bool]:
    """Results by peer and shape, and whether a peer failed. Each has a process of its own."""
    results: dict[str, dict[str, Result]] = {}
    has_failed = False
    with contextlib.ExitStack() as stack:
        for peer in peers:
            pool = stack.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context("spawn")))
            try:
                for shape in shapes:
                    result = pool.submit(measure, peer, workload, shape, seconds).result()
                    output = result.output.astype(np.float32).ravel()
                    output = spectrum(output) if workload.architecture.speaks else output
                    results.setdefault(peer, {})[shape] = result._replace(output=output)
            except (ModuleNotFoundError, Unavailable) as reason:
                print(f"{peer} is skipped: {reason}", file=sys.stderr)
            except Exception as error:
                print(f"{peer} failed: {error!r}", file=sys.stderr)
                has_failed = True
    return results, has_failed


def differences(results: dict[str, dict[str, Result]], reference: str) -> dict[str, float]:
    """Each other peer's largest difference from the reference, as a share of the largest output."""

    def difference(got: NDArray[np.float32], wanted: NDArray[np.float32]) -> float:
        if got.shape != wanted.shape or not np.isfinite([got, wanted]).all():
            return np.inf
        return float(np.abs(got - wanted).max() / np.abs(wanted).max())

    found = {}
    for peer, row in results.items():
        shapes = row.keys() & results[reference].keys()
        if peer != reference and shapes:
            found[peer] = max(
                difference(row[s].output, results[reference][s].output) for s in shapes
            )
    return found


def report(results: dict[str, dict[str, Result]], shapes: list[str], tolerance: float) -> bool:
    """Prints a table, and returns whether the outputs agree."""
    reference = next(iter(results))
    found = differences(results, reference)
    print(f"| ms | {' | '.join(shapes)} | Differs from {reference} by | |")
    print("| --- " * (len(shapes) + 3) + "|")
    for peer, row in results.items():
        times = " | ".join(f"{row[s].milliseconds:.3f}" if s in row else "" for s in shapes)
        differs = f"{found[peer]:.1e}" if peer in found else ""
        print(f"| {peer} | {times} | {differs} | {next(iter(row.values())).about} |")
    if not found:
        print("Only one peer ran, so no output was checked.", file=sys.stderr)
    wrong = [peer for peer, difference in found.items() if difference > tolerance]
    if wrong:
        print(f"These disagree with {reference}: {', '.join(wrong)}", file=sys.stderr)
    return not wrong


def locate(model: str) -> Path:
    if Path(model).exists():
        return Path(model)
    import wgk

    try:
        return Path(wgk.fetch(model))
    except wgk.Error as error:
        raise SystemExit(f"there is no file {model}, and {error}") from None


def workload_of(given: argparse.Namespace, folder: Path) -> Workload:
    architecture = ARCHITECTURES[given.architecture]
    workload = Workload(given.architecture, folder / "timed.onnx", given.dtype)
    if not architecture.hub_name:
        model_zoo.export(workload)
        return workload
    if given.dtype != "float32":
        raise SystemExit(f"{given.architecture} is timed as its file is, in float32")
    path = locate(given.file or architecture.hub_name)
    path = skeleton.fill(path, folder) if given.random_weights else path
    if not architecture.speaks:
        return workload._replace(path=path)
    model_zoo.pin_speech(path, workload.path)
    return workload


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="a file or Hub name, in place of the usual one")
    parser.add_argument("--architecture", "-a", default="minilm", choices=ARCHITECTURES)
    parser.add_argument("--dtype", default="float32", choices=["float32", "float16"])
    parser.add_argument(
        "--random-weights", action="store_true", help="the model is a skeleton: see skeleton.py"
    )
    parser.add_argument(
        "--shapes", nargs="+", help="batches, BxL for minilm, or counts of phonemes"
    )
    parser.add_argument("--peers", nargs="+", default=list(PEERS), choices=[*PEERS, NODE])
    parser.add_argument("--seconds", type=float, default=1, help="of timed runs, for each figure")
    parser.add_argument("--json", type=Path, help="a file for the milliseconds")
    given = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        workload = workload_of(given, Path(scratch))
        shapes = given.shapes or workload.architecture.shapes
        peers = [peer for peer in [*PEERS, NODE] if peer in given.peers]
        results, has_failed = measure_all(peers, workload, shapes, given.seconds)
    if given.json:
        times = {p: {s: it.milliseconds for s, it in row.items()} for p, row in results.items()}
        given.json.write_text(json.dumps(times, indent=2) + "\n")
    tolerance = TOLERANCES["speech" if workload.architecture.speaks else given.dtype]
    return 0 if results and report(results, shapes, tolerance) and not has_failed else 1


if __name__ == "__main__":
    sys.exit(main())
