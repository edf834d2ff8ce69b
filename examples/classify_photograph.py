"""Says what a photograph shows. Needs `pip install . pillow`."""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

import wgk

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("photograph", type=Path)
parser.add_argument(
    "--model",
    default="Xenova/resnet-50",
    help="on the Hub, or a folder with model.onnx, config.json and preprocessor_config.json",
)
arguments = parser.parse_args()
folder = Path(arguments.model)


def settings(name: str) -> Any:
    path = folder / name if folder.is_dir() else wgk.fetch(f"{arguments.model}:{name}")
    return json.loads(path.read_bytes())


try:
    # A camera notes which way is up, and leaves the pixels as they were.
    photograph = ImageOps.exif_transpose(Image.open(arguments.photograph)).convert("RGB")
    labels = settings("config.json")["id2label"]
    colours = settings("preprocessor_config.json")
    model = wgk.Model(
        folder / "model.onnx" if folder.is_dir() else f"{arguments.model}:onnx/model.onnx"
    )
except (OSError, wgk.Error) as error:
    parser.error(str(error))

port = model.inputs[0]
height, width = (n if isinstance(n, int) else 224 for n in (port.shape or [None] * 4)[2:])
pixels = np.asarray(ImageOps.fit(photograph, (width, height))) / 255
pixels = (pixels - colours["image_mean"]) / colours["image_std"]
logits = model.run({port.name: pixels.transpose(2, 0, 1)[None].astype(port.dtype)})["logits"]
chances, classes = wgk.top_k(wgk.softmax(logits[0]), min(3, len(labels)))
for chance, index in zip(chances.numpy(), classes.numpy(), strict=True):
    print(f"{chance:4.0%}  {labels[str(index)]}")
