"""The operators of ONNX decoders, against ONNX Runtime's CPU provider."""

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
import pytest
from devices import device

import wgk

random = np.random.default_rng(0)


def noise(*shape, dtype=np.float32):
    return random.standard_normal(shape).astype(dtype)


def codes(*shape):
    return random.integers(0, 256, shape, np.uint8)


def one_node(op, inputs, outputs=("y",), constant=(), **attributes):
    """`inputs` go by position, with None for one that is left out."""
    given = {f"x{index}": x for index, x in enumerate(inputs) if x is not None}
    weights = {name: given.pop(name) for name in [f"x{i}" for i in constant] if name in given}
    names = [f"x{index}" * (x is not None) for index, x in enumerate(inputs)]
    domain = "" if op == "SimplifiedLayerNormalization" else "com.microsoft"
    helper = onnx.helper
    graph = helper.make_graph(
        [helper.make_node(op, names, outputs, domain=domain, **attributes)],
        op,
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in given.items()
        ],
        [helper.make_empty_tensor_value_info(name) for name in outputs if name],
        [onnx.numpy_helper.from_array(x, name) for name, x in weights.items()],
    )
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString(), given


def compare(*node, on="whole", keep=lambda outputs: outputs, **attributes):
    model, inputs = one_node(*node, **attributes)
    wanted = onnxruntime.InferenceSession(model).run(None, inputs)
    got = [tensor.numpy() for tensor in wgk.Model(model, device(on)).run(inputs).values()]
    assert [(x.dtype, x.shape) for x in got] == [(x.dtype, x.shape) for x in wanted]
    for ours, theirs in zip(keep(got), keep(wanted), strict=True):
        share = 2e-3 if ours.dtype == np.float16 else 1e-5
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=share * np.abs(theirs).max())


def n_bits(rows, k, n, bits, block, zeros, dtype=np.float32):
    blocks = -(-k // block)
    zero_points = {
        None: None,
        "packed": codes(n, -(-blocks * bits // 8)),
        "float": (random.random((n, blocks)) * 2**bits).astype(dtype),
    }[zeros]
    a, scales = noise(*rows, k, dtype=dtype), noise(n, blocks, dtype=dtype) / 2**bits
    inputs = [
        a,
        codes(n, blocks, block * bits // 8),
        scales,
        zero_points,
        None,
        noise(n, dtype=dtype),
    ]
    return inputs, {"K": k, "N": n, "bits": bits, "block_size": block}


@pytest.mark.parametrize(
    "case",
    [
        ((1,), 64, 8, 4, 32, None),
        ((2, 3), 93, 7, 4, 16, "packed"),
        ((1,), 300, 33, 4, 128, "float"),
        ((5,), 40, 5, 2, 16, "packed"),
        ((1,), 600, 12, 2, 256, None),
        ((3,), 100, 9, 8, 32, "packed"),
        ((3,), 96, 9, 4, 32, "packed", np.float16),
        ((130,), 77, 515, 4, 32, "packed"),
        ((130,), 64, 512, 8, 16, None, np.float16),
    ],
    ids=str,
)
@pytest.mark.parametrize(("on", "constant"), [("whole", range(1, 6)), ("weakest", ())])
def test_matmul_n_bits(case, on, constant):
    inputs, attributes = n_bits(*case)
    compare("MatMulNBits", inputs, constant=constant, on=on, **attributes)


def test_matmul_n_bits_rounds_its_input_only_if_allowed():
    inputs, attributes = n_bits((64,), 512, 512, 4, 32, None)
    compare("MatMulNBits", inputs, constant=range(1, 6), **attributes)
    exact, rounded = (
        wgk.Model(model, device()).run(given)["y"].numpy()
        for model, given in (
            one_node(
                "MatMulNBits", inputs, constant=range(1, 6), accuracy_level=level, **attributes
            )
            for level in (0, 4)
        )
    )
    assert 1e-4 < np.abs(rounded - exact).max() / np.abs(exact).max() < 1e-2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"N": 9}, "do not suit 9 rows"),
        ({"bits": 3}, "not 3 in 32"),
        ({"weight_prepacked": 1}, "weight_prepacked"),
    ],
)
def test_matmul_n_bits_refuses(change, message):
    inputs, attributes = n_bits((1,), 64, 8, 4, 32, None)
    with pytest.raises(wgk.Error, match=message):
        wgk.Model(one_node("MatMulNBits", inputs, **attributes | change)[0], device())


@pytest.mark.parametrize("has_zeros", [False, True])
@pytest.mark.parametrize(
    ("dtype", "bits", "width"),
    [
        (np.uint8, 4, 96),
        (np.uint8, 8, 40),
        (np.uint8, 2, 128),
        (ml_dtypes.int4, 4, 96),
        (ml_dtypes.uint4, 4, 44),
    ],
)
def test_gather_block_quantized(dtype, bits, width, has_zeros):
    blocks = -(-width // 32)
    per_element = 8 // bits if dtype == np.uint8 else 1
    data, zeros = (codes(11, -(-n // per_element)).astype(dtype) for n in (width, blocks))
    inputs = [data, np.array([[3, -1], [0, 10]]), noise(11, blocks), zeros][: 3 + has_zeros]
    compare("GatherBlockQuantized", inputs, constant=(0, 2, 3), bits=bits, block_size=32)


def attention_inputs(tokens, pasts, held, *, packed=False, turned=0, depth=16, dtype=np.float32):
    batch, total = len(pasts), max(pasts) + tokens
    qkv = [noise(batch, tokens, heads * depth, dtype=dtype) for heads in (6, 2, 2)]
    angles = noise(40, turned // 2)
    return [
        *([np.concatenate(qkv, 2), None, None] if packed else qkv),
        *(noise(batch, 2, held, depth, dtype=dtype) for _ in "kv"),
        np.int32(pasts) + tokens - 1,
        np.array(total, np.int32),
        *(turn(angles).astype(dtype) if turned else None for turn in (np.cos, np.sin)),
    ]


def compare_attention(inputs, **attributes):
    def valid(outputs):
        caches = [x[row, :, : last + 1] for x in outputs[1:] for row, last in enumerate(inputs[5])]
        return [outputs[0], *caches]

    attributes |= {"num_heads": 6, "kv_num_heads": 2, "do_rotary": inputs[7] is not None}
    compare("GroupQueryAttention", inputs, ["y", "k", "v"], keep=valid, **attributes)


@pytest.mark.parametrize("on", ["whole", "weakest"])
@pytest.mark.parametrize(
    ("size", "form", "attributes"),
    [
        ((5, [0, 0], 0), {}, {}),
        ((1, [7, 3], 7), {"packed": True, "turned": 16}, {"scale": 0.5}),
        ((1, [9], 30), {"turned": 16, "depth": 32}, {"rotary_interleaved": 1}),
        ((9, [20], 20), {"turned": 16}, {"local_window_size": 4, "softcap": 1.5}),
        ((1, [33], 33), {"depth": 24}, {"local_window_size": 7}),
        ((3, [2], 2), {"turned": 16, "dtype": np.float16}, {}),
    ],
    ids=str,
)
def test_group_query_attention(size, form, attributes, on):
    compare_attention(attention_inputs(*size, **form), on=on, **attributes)


@pytest.mark.parametrize("past", [0, 5])
def test_group_query_attention_with_ids_and_a_bias(past):
    ids, bias = np.array([[7, 2, 30]]), noise(1, 6, 3, past + 3)
    compare_attention([*attention_inputs(3, [past], past, turned=16), ids, bias], softcap=2.0)


def test_group_query_attention_leaves_its_past_alone_and_checks_lengths():
    attributes = {"num_heads": 6, "kv_num_heads": 2}
    bytes_, inputs = one_node("GroupQueryAttention", attention_inputs(1, [3], 8), **attributes)
    model, past = wgk.Model(bytes_, device()), device().upload(inputs["x3"])
    model.run(inputs | {"x3": past})["y"].numpy()
    np.testing.assert_array_equal(past.numpy(), inputs["x3"])
    for last in (-1, 4):
        with pytest.raises(wgk.Error, match="out of range"):
            model.run(inputs | {"x5": np.int32([last])})["y"].numpy()
    with pytest.raises(wgk.Error, match="smooth_softmax"):
        node = one_node(
            "GroupQueryAttention", attention_inputs(1, [3], 8), smooth_softmax=1, **attributes
        )
        wgk.Model(node[0], device()).run(node[1])


@pytest.mark.parametrize(
    ("more", "attributes"),
    [
        ([noise(40)], {}),
        ([None, np.int32([5, 2])], {"scale": 0.1}),
        (
            [None, np.int32([[0, 1, 1, 0, 1], [1] * 5]), noise(1, 2, 5, 5)],
            {"mask_filter_value": -3.0},
        ),
        ([None, random.integers(0, 2, (2, 5, 5), np.int32) | np.eye(5, dtype=np.int32)], {}),
        ([None, None, None, noise(2, 2, 3, 8), noise(2, 2, 3, 8)], {"unidirectional": 1}),
    ],
)
def test_multi_head_attention(more, attributes):
    inputs = [noise(2, 5, 16), noise(2, 5, 16), noise(2, 5, 16 if len(more) > 3 else 8), *more]
    outputs = ["y", "k", "v"] if len(more) > 3 else ["y"]
    compare("MultiHeadAttention", inputs, outputs, num_heads=2, **attributes)


def test_multi_head_attention_takes_packed_inputs():
    def run(*inputs):
        model, given = one_node("MultiHeadAttention", inputs, num_heads=2)
        return wgk.Model(model, device()).run(given)["y"].numpy()

    packed = noise(2, 5, 2, 3, 8)
    q, k, v = (packed[:, :, :, part].reshape(2, 5, 16) for part in range(3))
    np.testing.assert_allclose(run(packed), run(q, k, v), atol=1e-6)
    np.testing.assert_allclose(run(q, packed[:, :, :, 1:].copy()), run(q, k, v), atol=1e-6)


@pytest.mark.parametrize(
    ("shape", "ids", "attributes"),
    [
        ((2, 3, 16), [4], {}),
        ((2, 2, 3, 8), [[0, 5, 2], [9, 9, 1]], {"interleaved": 1}),
        ((1, 3, 24), [[1, 2, 3]], {"num_heads": 2, "rotary_embedding_dim": 8}),
    ],
)
def test_rotary_embedding(shape, ids, attributes):
    compare(
        "RotaryEmbedding", [noise(*shape), np.array(ids), noise(10, 4), noise(10, 4)], **attributes
    )


@pytest.mark.parametrize(
    ("op", "shapes", "outputs", "attributes"),
    [
        ("SimplifiedLayerNormalization", [(8,)], ["y"], {"epsilon": 0.5}),
        ("SkipLayerNormalization", [(3, 8), (8,), (8,), (8,)], ["y", "", "", "sum"], {}),
        (
            "SkipSimplifiedLayerNormalization",
            [(2, 3, 8), (8,), (8,)],
            ["y", "", "", "sum"],
            {"epsilon": 0.5},
        ),
        ("Gelu", [], ["y"], {}),
        ("BiasGelu", [(8,)], ["y"], {}),
        ("FastGelu", [(8,)], ["y"], {}),
        ("QuickGelu", [], ["y"], {}),
        ("QuickGelu", [], ["y"], {"alpha": 1.0}),
    ],
)
def test_normalisations_and_activations(op, shapes, outputs, attributes):
    compare(op, [noise(2, 3, 8), *(noise(*shape) for shape in shapes)], outputs, **attributes)


def test_bias_split_gelu():
    x, bias = noise(2, 3, 8), noise(8)
    model, inputs = one_node("BiasSplitGelu", [x, bias])
    gate, given = one_node("Gelu", [(x + bias)[..., 4:].copy()])
    wanted = (x + bias)[..., :4] * onnxruntime.InferenceSession(gate).run(None, given)[0]
    np.testing.assert_allclose(
        wgk.Model(model, device()).run(inputs)["y"].numpy(), wanted, atol=1e-5
    )
