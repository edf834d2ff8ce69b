"""Times the npm package in Node, beside onnxruntime-node's WebGPU provider."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx

import decoder_shapes
import models
import skeleton
from model_zoo import ARCHITECTURES

MINILM = ARCHITECTURES["minilm"]
PEERS = ("wgk", "onnxruntime-node")
CHAINS = (2, 34)
TOLERANCE = 2e-2  # The peer sums float16 products in float16.


def write_chain(size: int, products: int, path: Path) -> str:
    """So many float16 products, between an input and an output that are only a column."""
    steps = " ".join(f"m{i + 1} = MatMul(m{i}, w)" for i in range(products))
    model = onnx.parser.parse_model(f"""<ir_version: 9, opset_import: ["": 17]>
        chain (float[{size}, 1] x) => (float[{size}, 1] y) {{
            half = Cast <to = 10> (x)  m0 = Mul(half, w)  {steps}
            most = ReduceMax <axes = [1]> (m{products})  y = Cast <to = 1> (most) }}""")
    weight = np.random.default_rng(0).standard_normal((size, size), np.float32) / size**0.5
    model.graph.initializer.append(onnx.numpy_helper.from_array(weight.astype(np.float16), "w"))
    onnx.save(model, path)
    return str(path)


def write_job(given: argparse.Namespace, folder: Path) -> Path:
    encoder = models.locate(given.model)
    if given.random_weights:
        encoder = skeleton.fill(encoder, folder)
    decoder_shapes.write_folder(decoder_shapes.SHAPES[given.decoder], folder / "decoder")
    job = {
        "seconds": given.seconds,
        "encoder": str(encoder),
        "inputs": {
            s: {k: v.tolist() for k, v in MINILM.draw(s, np.random.default_rng(1)).items()}
            for s in given.shapes
        },
        "size": given.size,
        "chains": {n: write_chain(given.size, n, folder / f"chain{n}.onnx") for n in CHAINS},
        "decoder": str(folder / "decoder"),
    }
    (folder / "job.json").write_text(json.dumps(job))
    return folder / "job.json"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "model", nargs="?", default=MINILM.hub_name, help="a BERT's file or Hub name"
    )
    parser.add_argument("--random-weights", action="store_true", help="the model is a skeleton")
    parser.add_argument("--shapes", nargs="+", default=["1x128", "32x128"], metavar="BxL")
    parser.add_argument("--size", type=int, default=4096, help="of the MatMul")
    parser.add_argument("--decoder", default="1B", choices=decoder_shapes.SHAPES)
    parser.add_argument("--peers", nargs="+", default=PEERS, choices=PEERS)
    parser.add_argument("--seconds", type=float, default=1, help="of timed runs, for each figure")
    given = parser.parse_args()

    results = {}
    with tempfile.TemporaryDirectory() as scratch:
        job = write_job(given, Path(scratch))
        for peer in given.peers:
            command = ["node", str(Path(__file__).with_suffix(".mjs")), peer, str(job)]
            done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
            if done.returncode == 0:
                results[peer] = json.loads(done.stdout)
    if not results:
        return 1
    first, last = (list(results.values())[end] for end in (0, -1))
    print(f"| | {' | '.join(results)} |\n" + "| --- " * (len(results) + 1) + "|")
    for name in first["figures"]:
        cells = (it["figures"].get(name) for it in results.values())
        print(f"| {name} | {' | '.join(f'{cell:,.5g}' if cell else '' for cell in cells)} |")
    differences = {
        name: np.abs(np.subtract(got, last["outputs"][name], dtype=float)).max() / np.abs(got).max()
        for name, got in first["outputs"].items()
        if name != "many"
    }
    print("The outputs differ by", ", ".join(f"{n}: {d:.1e}" for n, d in differences.items()))
    agree = all(
        d <= (TOLERANCE if n == "few" else models.TOLERANCES["float32"])
        for n, d in differences.items()
    )
    return 0 if agree and len(results) == len(given.peers) else 1


if __name__ == "__main__":
    sys.exit(main())
