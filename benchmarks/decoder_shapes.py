"""Hugging Face folders with the shapes of real decoders, and random bfloat16 weights."""

import json
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Shape(NamedTuple):
    num_hidden_layers: int
    hidden_size: int
    intermediate_size: int
    num_attention_heads: int
    num_key_value_heads: int
    vocab_size: int

    @property
    def head_dim(self) -> int:
        return self.hidden_size // self.num_attention_heads


SHAPES = {
    "135M": Shape(30, 576, 1536, 9, 3, 49152),  # SmolLM2's
    "1B": Shape(16, 2048, 8192, 32, 8, 128256),  # Llama 3.2's
    "tiny": Shape(2, 64, 128, 2, 1, 256),  # To try the scripts without a GPU.
}
CONTEXT = 8192


def tensor_shapes(shape: Shape) -> Iterator[tuple[str, tuple[int, ...]]]:
    width, inner = shape.hidden_size, shape.intermediate_size
    shared = shape.num_key_value_heads * shape.head_dim
    layer = {
        "input_layernorm": (width,),
        "self_attn.q_proj": (width, width),
        "self_attn.k_proj": (shared, width),
        "self_attn.v_proj": (shared, width),
        "self_attn.o_proj": (width, width),
        "post_attention_layernorm": (width,),
        "mlp.gate_proj": (inner, width),
        "mlp.up_proj": (inner, width),
        "mlp.down_proj": (width, inner),
    }
    yield "model.embed_tokens.weight", (shape.vocab_size, width)
    yield "model.norm.weight", (width,)
    for index in range(shape.num_hidden_layers):
        yield from ((f"model.layers.{index}.{name}.weight", size) for name, size in layer.items())


def tensors(shape: Shape) -> Iterator[tuple[str, NDArray[np.uint16]]]:
    """As bits. They repeat one stretch of noise, which is quick to make."""
    random = np.random.default_rng(0)
    noise = (0.02 * random.standard_normal(1_000_003, np.float32)).view(np.uint16)[1::2].copy()
    one = 0x3F80
    for name, size in tensor_shapes(shape):
        start = np.roll(noise, random.integers(len(noise)))
        yield name, np.resize(start, size) if len(size) > 1 else np.full(size, one, np.uint16)


def write_folder(shape: Shape, folder: Path) -> Path:
    folder.mkdir(parents=True)
    config = {
        "architectures": ["LlamaForCausalLM"],
        "model_type": "llama",
        "dtype": "bfloat16",
        "max_position_embeddings": CONTEXT,
        "tie_word_embeddings": True,
        **shape._asdict(),
    }
    (folder / "config.json").write_text(json.dumps(config))
    header, end = {}, 0
    for name, size in tensor_shapes(shape):
        span = [end, end := end + 2 * int(np.prod(size))]
        header[name] = {"dtype": "BF16", "shape": size, "data_offsets": span}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    with (folder / "model.safetensors").open("wb") as file:
        file.write(struct.pack("<Q", len(text)) + text)
        for _, bits in tensors(shape):
            file.write(bits.data)
    return folder
