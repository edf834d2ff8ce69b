"""What a user waits for, by the wall clock: the first calls of a process, and large transfers."""

import argparse
import multiprocessing
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

import models
import skeleton
from model_zoo import ARCHITECTURES

Figures = dict[str, float]
TRANSFER_BYTES = 256 << 20


def milliseconds(action: Callable[[], Any]) -> float:
    start = time.perf_counter()
    action()
    return 1000 * (time.perf_counter() - start)


def first_calls(path: Path) -> Figures:
    import wgk

    logits = np.random.default_rng(0).standard_normal((1, 50257), np.float32)
    return {
        "Opening the device": milliseconds(wgk.default_device),
        "Then the first Softmax and TopK": milliseconds(
            lambda: wgk.top_k(wgk.softmax(logits), 5)[1].numpy()
        ),
    }


def first_result(path: Path) -> Figures:
    inputs = ARCHITECTURES["minilm"].draw("1x16", np.random.default_rng(0))

    def run() -> None:
        import wgk

        wgk.onnx.InferenceSession(path).run(None, inputs)

    return {"MiniLM's first result, from importing wgk": milliseconds(run)}


def transfers(path: Path) -> Figures:
    import wgk

    host = np.ones(TRANSFER_BYTES // 4, np.float32)
    gpu = wgk.default_device()
    tensor = gpu.upload(host)
    actions: dict[str, Callable[[], Any]] = {
        "Uploading 256 MiB": lambda: (gpu.upload(host), gpu.wait()),
        "Reading it back": tensor.numpy,
    }
    return {k: statistics.median(milliseconds(it) for _ in range(7)) for k, it in actions.items()}


def pytorch_transfers(path: Path) -> Figures:
    import torch

    host = torch.ones(TRANSFER_BYTES // 4)
    tensor = host.cuda()
    actions: dict[str, Callable[[], Any]] = {
        "PyTorch uploading 256 MiB": lambda: (host.cuda(), torch.cuda.synchronize()),
        "PyTorch reading it back": tensor.cpu,
    }
    return {k: statistics.median(milliseconds(it) for _ in range(7)) for k, it in actions.items()}


def in_new_process(measure: Callable[[Path], Figures], path: Path) -> Figures:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, path).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", default=ARCHITECTURES["minilm"].hub_name)
    parser.add_argument("--random-weights", action="store_true", help="the file is a skeleton")
    given = parser.parse_args()

    print("| ms | First process | Later processes |\n| --- | --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        path = models.locate(given.file)
        path = skeleton.fill(path, Path(scratch)) if given.random_weights else path
        # Only the first finds the driver's own cache of shaders empty, if any does.
        for measure, count in ((first_calls, 4), (first_result, 4), (transfers, 1)):
            first, *later = (in_new_process(measure, path) for _ in range(count))
            for name, figure in first.items():
                again = f"{statistics.median(it[name] for it in later):.0f}" if later else ""
                print(f"| {name} | {figure:.0f} | {again} |")
        try:
            for name, figure in in_new_process(pytorch_transfers, path).items():
                print(f"| {name} | {figure:.0f} | |")
        except (ModuleNotFoundError, RuntimeError, AssertionError) as reason:
            print(f"PyTorch is skipped: {reason}", file=sys.stderr)


if __name__ == "__main__":
    main()
