"""Times MiniLM in wgk, PyTorch and ONNX Runtime, from host input to host output."""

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

from model_peers import PEERS, Inputs, Unavailable

MINILM = "Xenova/all-MiniLM-L6-v2:onnx/model.onnx"
TOLERANCE = 1e-4  # As a share of the largest output.
LEAST_RUNS = 3


class Result(NamedTuple):
    milliseconds: float
    output: NDArray[np.float32]
    about: str


def inputs_of(shape: str, seed: int) -> Inputs:
    """Random tokens. Every row but the first ends in some padding."""
    batch, length = map(int, shape.split("x"))
    random = np.random.default_rng(seed)
    lengths = np.r_[length, random.integers((length + 1) // 2, length + 1, batch - 1)]
    return {
        "input_ids": random.integers(1000, 30000, (batch, length), np.int64),
        "attention_mask": (np.arange(length) < lengths[:, None]).astype(np.int64),
        "token_type_ids": np.zeros((batch, length), np.int64),
    }


def measure(peer: str, path: Path, shape: str, seconds: float) -> Result:
    """Warms up on other inputs than it times, so that a replay which ignores them disagrees."""
    sample = inputs_of(shape, 0)
    run, about = PEERS[peer](path, sample)
    for inputs, duration in ((sample, seconds / 2), (inputs_of(shape, 1), seconds)):
        times: list[float] = []
        deadline = time.perf_counter() + duration
        while len(times) < LEAST_RUNS or time.perf_counter() < deadline:
            start = time.perf_counter()
            output = run(inputs)
            times.append(time.perf_counter() - start)
    return Result(1000 * statistics.median(times), output, about)


def measure_all(
    peers: list[str], path: Path, shapes: list[str], seconds: float
) -> tuple[dict[str, dict[str, Result]], bool]:
    """Results by peer and shape, and whether a peer failed. Each has a process of its own."""
    results: dict[str, dict[str, Result]] = {}
    has_failed = False
    with contextlib.ExitStack() as stack:
        for peer in peers:
            pool = stack.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context("spawn")))
            try:
                for shape in shapes:
                    result = pool.submit(measure, peer, path, shape, seconds).result()
                    results.setdefault(peer, {})[shape] = result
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


def report(results: dict[str, dict[str, Result]], shapes: list[str]) -> bool:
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
    wrong = [peer for peer, difference in found.items() if difference > TOLERANCE]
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


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default=MINILM, help="a BERT's file or Hub name")
    parser.add_argument(
        "--random-weights", action="store_true", help="the model is a skeleton: see skeleton.py"
    )
    parser.add_argument("--shapes", nargs="+", default=["1x16", "1x128", "32x128"], metavar="BxL")
    parser.add_argument("--peers", nargs="+", default=list(PEERS), choices=PEERS)
    parser.add_argument("--seconds", type=float, default=1, help="of timed runs, for each figure")
    parser.add_argument("--json", type=Path, help="a file for the milliseconds")
    given = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        path = locate(given.model)
        if given.random_weights:
            import skeleton

            path = skeleton.fill(path, Path(scratch))
        peers = [peer for peer in PEERS if peer in given.peers]
        results, has_failed = measure_all(peers, path, given.shapes, given.seconds)
    if given.json:
        times = {p: {s: it.milliseconds for s, it in row.items()} for p, row in results.items()}
        given.json.write_text(json.dumps(times, indent=2) + "\n")
    return 0 if results and report(results, given.shapes) and not has_failed else 1


if __name__ == "__main__":
    sys.exit(main())
