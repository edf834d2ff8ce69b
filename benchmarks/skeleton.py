"""Takes a model's weights out, and puts random ones in, for a GPU that has no network.

A skeleton is an ONNX file whose weights are in a side file that does not exist. Each keeps its mean
and deviation, so that the filled model's numbers stay in their usual range.
"""

import argparse
import shutil
from pathlib import Path

import numpy as np
import onnx

SIDE_FILE = "weights.bin"
LEAST_ELEMENTS = 256  # Smaller tensors may be constants of the architecture.


def strip(source: Path, skeleton: Path) -> None:
    model = onnx.load(source)
    offset = 0
    for tensor in model.graph.initializer:
        array = onnx.numpy_helper.to_array(tensor)
        if array.dtype != np.float32 or array.size < LEAST_ELEMENTS:
            continue
        tensor.CopyFrom(onnx.numpy_helper.from_array(array, tensor.name))
        onnx.external_data_helper.set_external_data(tensor, SIDE_FILE, offset, array.nbytes)
        tensor.ClearField("raw_data")
        tensor.doc_string = f"{array.mean():.2g} {array.std():.2g}"
        offset += array.nbytes
    skeleton.write_bytes(model.SerializeToString())


def fill(skeleton: Path, folder: Path) -> Path:
    """Writes a model that can run into the folder, and returns its path."""
    model = onnx.load(skeleton, load_external_data=False)
    missing = [t for t in model.graph.initializer if t.external_data and t.doc_string]
    if not missing:
        raise SystemExit(f"{skeleton} is no skeleton: make one with `skeleton.py strip`")
    folder.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(0)
    with open(folder / SIDE_FILE, "wb") as side:
        for tensor in missing:
            mean, deviation = map(float, tensor.doc_string.split())
            side.write(random.normal(mean, deviation, tuple(tensor.dims)).astype("<f4").tobytes())
    return Path(shutil.copy(skeleton, folder / "model.onnx"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["strip", "fill"])
    parser.add_argument("source", type=Path, help="the model to strip, or the skeleton to fill")
    parser.add_argument("target", type=Path, help="the skeleton, or the filled model's folder")
    given = parser.parse_args()
    if given.action == "strip":
        strip(given.source, given.target)
    else:
        print(fill(given.source, given.target))


if __name__ == "__main__":
    main()
