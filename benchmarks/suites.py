"""The cases that compare.py and sweep.py time, in the form of a package's bench.json."""

import math
import random
from collections.abc import Callable, Iterator

from program import CORE_OPERATORS, Json, Program

Shape = list[int]
Cases = Iterator[tuple[str, Json]]  # Each with its operator.

FLOAT_BYTES = {"float32": 4, "float16": 2}
TOP_K = 8
# Few enough that memory bounds a product with this many columns.
SKINNY_COLUMNS = 4
RANDOM_CASES = 76

# Calls that models make and that no threshold was chosen on: the shape, the axis, and TopK's k.
OTHER_CALLS: dict[str, dict[str, tuple[Shape, int] | tuple[Shape, int, int]]] = {
    "Softmax": {
        "imagenet_logits": ([1, 1000], 1),
        "gpt2_vocabulary": ([1, 50257], 1),
        "whisper_beams": ([5, 51865], 1),
        "minilm_attention": ([1, 12, 37, 37], 3),
        "clip_attention": ([8, 8, 77, 77], 3),
        "swin_windows": ([64, 3, 49, 49], 3),
        "decode_attention": ([1, 32, 1, 1023], 3),
        "mixtral_router": ([512, 8], 1),
        "yolo_box_bins": ([1, 16, 4, 8400], 1),
        "detr_classes": ([1, 100, 92], 2),
    },
    "LayerNormalization": {
        "minilm_sentence": ([1, 37, 384], 2),
        "gpt2_decode": ([1, 1, 768], 2),
        "vit_image": ([1, 197, 768], 2),
        "whisper_encoder": ([1, 1500, 384], 2),
        "convnext_stem": ([1, 56, 56, 96], 3),
        "falcon_prompt": ([1, 300, 4544], 2),
        "spectrogram_bins": ([8, 626, 513], 2),
    },
    "ReduceSumSquare": {
        "sentence_embeddings": ([32, 384], 1),
        "face_embedding": ([1, 512], 1),
        "convnext_response": ([1, 3136, 384], 1),
        "ssd_features": ([1, 512, 38, 38], 1),
        "complex_pairs": ([626, 513, 2], 2),
        "glove_vectors": ([40000, 300], 1),
    },
    "ArgMin": {
        "yolo_anchors": ([8400, 80], 0),
        "yolo_classes": ([1, 80, 8400], 1),
        "llama_vocabulary": ([1, 32000], 1),
        "wav2vec_letters": ([1, 499, 32], 2),
        "encodec_codebook": ([750, 1024], 1),
        "ade20k_classes": ([1, 150, 128, 128], 1),
    },
    "TopK": {
        "imagenet_best": ([1, 1000], 1, 5),
        "nucleus_sort": ([1, 50257], 1, 50257),
        "beam_search": ([1, 4 * 32128], 1, 8),
        "mixtral_experts": ([512, 8], 1, 2),
        "deepseek_experts": ([128, 256], 1, 8),
        "yolo_boxes": ([1, 8400], 1, 300),
        "point_neighbours": ([8, 1024, 1024], 2, 20),
        "region_proposals": ([2, 182400], 1, 1000),
        "short_columns": ([16, 100, 4096], 1, 40),
    },
}

STREAMING_CALLS: dict[str, dict[str, tuple[list[Shape], Json]]] = {
    "Gelu": {"rows": ([[8192, 3072]], {}), "odd": ([[4999, 4999]], {})},
    "Sigmoid": {"image": ([[16, 64, 160, 160]], {})},
    "Add": {
        "residual": ([[32, 1024, 768], [32, 1024, 768]], {}),
        "bias": ([[32768, 768], [768]], {}),
        "odd_bias": ([[32768, 769], [769]], {}),
        "mask": ([[16, 12, 384, 384], [16, 1, 1, 384]], {}),
        "outer": ([[5000, 1], [1, 5001]], {}),
    },
    "Mul": {
        "channels": ([[32, 256, 56, 56], [32, 256, 1, 1]], {}),
        "odd_channels": ([[256, 2048, 7, 7], [2048, 1, 1]], {}),
    },
    "Transpose": {
        "matrix": ([[4096, 8192]], {"perm": [1, 0]}),
        "odd_matrix": ([[4999, 5001]], {"perm": [1, 0]}),
        "heads": ([[64, 512, 12, 64]], {"perm": [0, 2, 1, 3]}),
        "planes": ([[32, 512, 512, 3]], {"perm": [0, 3, 1, 2]}),
    },
    "Concat": {
        "cache": ([[8, 32, 1023, 128], [8, 32, 1, 128]], {"axis": 2}),
        "odd_rows": ([[65536, 255], [65536, 258]], {"axis": 1}),
    },
    "Pad": {
        "zeros": ([[16, 64, 160, 160]], {"pads": [0, 0, 1, 1] * 2, "mode": "constant"}),
        "reflected": ([[16, 64, 160, 160]], {"pads": [0, 0, 3, 3] * 2, "mode": "reflect"}),
    },
}

PRODUCTS: dict[str, list[Shape]] = {
    "cube": [[4096, 4096], [4096, 4096]],
    "small_cube": [[256, 256], [256, 256]],
    "vit_mlp": [[32, 197, 768], [768, 3072]],
    "sentence": [[37, 384], [384, 1536]],
    "scores": [[16, 12, 512, 64], [16, 12, 64, 512]],
    "one_row": [[1, 2048], [2048, 8192]],
    "eight_rows": [[8, 4096], [4096, 4096]],
    "one_column": [[100000, 384], [384, 1]],
    "few_columns": [[65536, 256], [256, 10]],
    "long_sums": [[64, 100000], [100000, 64]],
    "short_sums": [[4096, 3], [3, 4096]],
    "odd": [[1001, 1001], [1001, 1001]],
    "odd_vocabulary": [[5, 384], [384, 51865]],
}

PORTS = {"LayerNormalization": ["x", "scale", "b"], "Pad": ["data"]} | {
    operator: ["a", "b"] for operator in ("Add", "Mul", "Concat", "MatMul")
}


def case_of(operator: str, name: str, shapes: list[Shape], dtype: str, attributes: Json) -> Json:
    ports = zip(PORTS.get(operator, ["x"]), shapes, strict=True)
    return {
        "name": name,
        "inputs": {port: {"shape": shape, "dtype": dtype} for port, shape in ports},
        "attrs": attributes,
    }


def along(operator: str, name: str, dtype: str, shape: Shape, axis: int, k: int = TOP_K) -> Json:
    """The operator at work along one axis of a tensor."""
    length = shape[axis]

    def with_length(count: int, lengths: Shape = shape) -> Shape:
        return [*lengths[:axis], count, *lengths[axis + 1 :]]

    rest = [other for other in range(len(shape)) if other != axis]
    calls: dict[str, tuple[list[Shape], Json]] = {
        "LayerNormalization": ([shape, shape[axis:], shape[axis:]], {"axis": axis}),
        "ReduceSumSquare": ([shape], {"axes": [axis]}),
        "Add": ([shape, with_length(length, [1] * len(shape))], {}),
        "Transpose": ([shape], {"perm": [axis, *rest] if axis == len(rest) else [*rest, axis]}),
        "Concat": ([with_length(length // 2), with_length((length + 1) // 2)], {"axis": axis}),
        "MatMul": ([shape, [length, SKINNY_COLUMNS]], {}),
    }
    shapes, attributes = calls.get(operator, ([shape], {"axis": axis}))
    arguments = {"k": min(k, length)} if operator == "TopK" else {}
    return case_of(operator, name, shapes, dtype, attributes) | {"args": arguments}


def random_cases() -> Cases:
    """From 256 elements to 32 Mi, evenly by their logarithm, and so mostly small."""
    dice = random.Random(0)
    for index in range(RANDOM_CASES):
        operator = CORE_OPERATORS[index % len(CORE_OPERATORS)]
        shares = [dice.uniform(0.1, 1) for _ in range(dice.choice([2, 2, 3]))]
        bits, step = dice.uniform(8, 25) / sum(shares), dice.choice([1, 4])
        shape = [step * math.ceil(2 ** (bits * share) / step) for share in shares]
        is_last = operator == "LayerNormalization" or dice.random() < 0.5
        axis = len(shape) - 1 if is_last else dice.randrange(len(shape) - 1)
        dtype, k = dice.choice(list(FLOAT_BYTES)), round(2 ** dice.uniform(0, 8))
        yield operator, along(operator, f"random_{index}-{dtype}", dtype, shape, axis, k)


def core(wgk: Program) -> Cases:
    for operator in CORE_OPERATORS:
        yield from ((operator, case) for case in wgk.model_cases(operator))


def others(wgk: Program) -> Cases:
    for operator, calls in OTHER_CALLS.items():
        for name, call in calls.items():
            for dtype in FLOAT_BYTES:
                yield operator, along(operator, f"{name}-{dtype}", dtype, *call)
    yield from random_cases()


def streaming(wgk: Program) -> Cases:
    for operator, calls in STREAMING_CALLS.items():
        for name, (shapes, attributes) in calls.items():
            for dtype in FLOAT_BYTES:
                yield operator, case_of(operator, f"{name}-{dtype}", shapes, dtype, attributes)


def products(wgk: Program) -> Cases:
    for name, shapes in PRODUCTS.items():
        for dtype in FLOAT_BYTES:
            yield "MatMul", case_of("MatMul", f"{name}-{dtype}", shapes, dtype, {})


SUITES: dict[str, Callable[[Program], Cases]] = {
    suite.__name__: suite for suite in (core, others, streaming, products)
}
