"""The models that models.py times: where each comes from, and what it is given."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray

Inputs = dict[str, NDArray[Any]]
FRAMES_A_PHONEME = 3


class Architecture(NamedTuple):
    shapes: list[str]
    draw: Callable[[str, np.random.Generator], Inputs]
    hub_name: str = ""  # Without one, `module` is exported.
    module: Callable[[Path], Any] | None = None  # For PyTorch, given the ONNX file.
    speaks: bool = False


class Workload(NamedTuple):
    name: str
    path: Path
    dtype: str

    @property
    def architecture(self) -> Architecture:
        return ARCHITECTURES[self.name]

    def inputs(self, shape: str, seed: int) -> Inputs:
        drawn = self.architecture.draw(shape, np.random.default_rng(seed))
        return {k: x.astype(self.dtype) if x.dtype.kind == "f" else x for k, x in drawn.items()}


def _tokens(shape: str, random: np.random.Generator) -> Inputs:
    """Every row but the first ends in some padding."""
    batch, length = map(int, shape.split("x"))
    lengths = np.r_[length, random.integers((length + 1) // 2, length + 1, batch - 1)]
    return {
        "input_ids": random.integers(1000, 30000, (batch, length), np.int64),
        "attention_mask": (np.arange(length) < lengths[:, None]).astype(np.int64),
        "token_type_ids": np.zeros((batch, length), np.int64),
    }


def _noise(size: tuple[int, ...], batch: str, random: np.random.Generator) -> Inputs:
    return {"x": random.standard_normal((int(batch), *size))}


def _piper_phonemes(count: str, random: np.random.Generator) -> Inputs:
    ids = random.integers(1, 100, (1, int(count)), np.int64)
    lengths, scales = np.array([ids.size], np.int64), np.array([0.0, 1, 0])
    return {"input": ids, "input_lengths": lengths, "scales": scales}


def _kokoro_phonemes(count: str, random: np.random.Generator) -> Inputs:
    ids = random.integers(1, 100, (1, int(count)), np.int64)
    return {"input_ids": ids, "style": random.normal(0, 0.1, (1, 256)), "speed": np.ones(1)}


def _bert(path: Path) -> Any:
    from torch_bert import Bert

    return Bert(path, "cuda")


def _seeded(name: str, path: Path) -> Any:
    """The default sizes of `transformers` are ResNet-50 and Whisper tiny."""
    import torch

    from torch_vit import Vit

    torch.manual_seed(0)
    if name == "vit":
        return Vit().eval()
    import transformers as hf

    torch.manual_seed(0)
    if name == "whisper":
        model = hf.WhisperModel(hf.WhisperConfig()).encoder
    else:
        model = hf.ResNetForImageClassification(hf.ResNetConfig(num_labels=1000))
    holder = torch.nn.Sequential(model.eval())
    holder.forward = lambda x: model(x)[0]
    return holder.eval()


def _exported(name: str, shapes: list[str], size: tuple[int, ...]) -> Architecture:
    module = functools.partial(_seeded, name)
    return Architecture(shapes, functools.partial(_noise, size), module=module)


ARCHITECTURES = {
    "minilm": Architecture(
        ["1x16", "1x128", "32x128"], _tokens, "Xenova/all-MiniLM-L6-v2:onnx/model.onnx", _bert
    ),
    "resnet": _exported("resnet", ["1", "32"], (3, 224, 224)),
    "vit": _exported("vit", ["1", "32"], (3, 224, 224)),
    "whisper": _exported("whisper", ["1"], (80, 3000)),
    "piper": Architecture(
        ["144"],
        _piper_phonemes,
        "rhasspy/piper-voices:en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
        speaks=True,
    ),
    "kokoro": Architecture(
        ["67"], _kokoro_phonemes, "onnx-community/Kokoro-82M-v1.0-ONNX:onnx/model.onnx", speaks=True
    ),
}


def export(workload: Workload) -> None:
    import torch

    module = workload.architecture.module
    assert module is not None
    sample = torch.from_numpy(workload.inputs("2", 0)["x"])
    torch.onnx.export(
        module(workload.path).to(sample.dtype),
        (sample,),
        workload.path,
        input_names=["x"],
        output_names=["y"],
        dynamic_axes={"x": {0: "batch"}},
        opset_version=20,
        dynamo=False,
    )


def _pin(graph: onnx.GraphProto, index: int, number: float) -> None:
    """Clips the result of a node to one number. All the work remains."""
    result = graph.node[index].output[0]
    free = graph.node[index].output[0] = f"{result} free"
    bound = onnx.numpy_helper.from_array(np.array(number, np.float32), f"{result} bound")
    graph.initializer.append(bound)
    graph.node.insert(index + 1, onnx.helper.make_node("Clip", [free, *[bound.name] * 2], [result]))


def pin_speech(source: Path, target: Path) -> None:
    """Gives the audio one length. Kokoro's source also loses its phases, which rounding decides."""
    model = onnx.load(source)
    ops = [node.op_type for node in model.graph.node]
    if "Atan" in ops:
        _pin(model.graph, ops.index("Where", ops.index("Where", ops.index("Atan")) + 1), 0)
    _pin(model.graph, ops.index("Ceil" if "Ceil" in ops else "Round"), FRAMES_A_PHONEME)
    onnx.save(model, target)
