"""BERT in PyTorch's own fused operators, as transformers runs it, with an ONNX file's weights."""

from pathlib import Path
from typing import Any

import onnx
import torch
from torch.nn import functional

HEADS = 12  # Of MiniLM, and of BERT-base.
EPSILON = 1e-12


class Bert:
    def __init__(self, path: Path, device: str) -> None:
        graph = onnx.load(path).graph
        arrays = {it.name: onnx.numpy_helper.to_array(it) for it in graph.initializer}
        # The exporter transposes and renames each matrix, but not the bias that is added next.
        matrices = {n.output[0]: n.input[1] for n in graph.node if n.op_type == "MatMul"}
        for node in graph.node:
            if node.op_type == "Add":
                for bias, product in (node.input, reversed(node.input)):
                    if bias in arrays and product in matrices:
                        arrays[bias.removesuffix("bias") + "weight"] = arrays[matrices[product]].T
        self.weights = {
            name: torch.from_numpy(array.copy()).to(device)
            for name, array in arrays.items()
            if name.endswith((".weight", ".bias"))
        }
        self.layers = sum(name.endswith("query.bias") for name in self.weights)

    def linear(self, name: str, x: Any) -> Any:
        return functional.linear(x, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])

    def normalise(self, name: str, x: Any) -> Any:
        scale, bias = (self.weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return functional.layer_norm(x, x.shape[-1:], scale, bias, EPSILON)

    def attend(self, name: str, x: Any, mask: Any) -> Any:
        q, k, v = (
            self.linear(f"{name}.{part}", x).unflatten(-1, (HEADS, -1)).transpose(1, 2)
            for part in ("query", "key", "value")
        )
        return functional.scaled_dot_product_attention(q, k, v, mask).transpose(1, 2).flatten(2)

    def __call__(self, input_ids: Any, attention_mask: Any, token_type_ids: Any) -> Any:
        words, types, positions = (
            self.weights[f"embeddings.{kind}_embeddings.weight"]
            for kind in ("word", "token_type", "position")
        )
        x = functional.embedding(input_ids, words) + functional.embedding(token_type_ids, types)
        x = self.normalise("embeddings", x + positions[: x.shape[1]])
        mask = (1 - attention_mask[:, None, None, :].float()) * torch.finfo(torch.float32).min
        for layer in (f"encoder.layer.{number}" for number in range(self.layers)):
            attended = self.attend(f"{layer}.attention.self", x, mask)
            x = x + self.linear(f"{layer}.attention.output.dense", attended)
            x = self.normalise(f"{layer}.attention.output", x)
            hidden = functional.gelu(self.linear(f"{layer}.intermediate.dense", x))
            x = self.normalise(f"{layer}.output", x + self.linear(f"{layer}.output.dense", hidden))
        return x
