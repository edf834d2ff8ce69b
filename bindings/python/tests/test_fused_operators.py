"""What ONNX Runtime's optimiser writes, and mixtures of experts."""

import numpy as np
import pytest
from devices import device
from test_quantised import F32, I8, U8, codes, compare, model_of, noise, peer, random, scales

import wgk


def ms(node, outputs="y"):
    return f"{outputs} = com.microsoft.{node}"


@pytest.mark.parametrize(
    ("node", "a", "b"),
    [
        ("FusedMatMul <alpha = 0.5, transB = 1> (a, b)", (2, 3, 4), (5, 4)),
        ("FusedMatMul <transBatchA = 1, transBatchB = 1, transA = 1> (a, b)", (4, 2, 3), (4, 2, 5)),
        ("TransposeMatMul <transA = 1> (a, b)", (4,), (4, 5)),
        ('FusedGemm <activation = "LeakyRelu", activation_alpha = 0.2> (a, b, c)', (3, 4), (4, 5)),
        ('FusedGemm <activation = "Tanh", transA = 1, beta = 2.0> (a, b, c)', (4, 3), (4, 5)),
    ],
)
def test_fused_products(node, a, b):
    compare(ms(node), {"a": noise(*a), "b": noise(*b)}, {"c": noise(5)})


@pytest.mark.parametrize(
    ("node", "meaning", "b"),
    [
        ("GemmFastGelu(a, b, c)", "p = MatMul(a, b) " + ms("FastGelu(p, c)"), (4, 4)),
        ("BiasAdd(a, c, b)", "y = Sum(a, c, b)", (2, 3, 4)),
        ("BiasDropout(a, c, b)", "y = Sum(a, c, b)", (2, 3, 4)),
        ("BiasSoftmax <axis = 2, is_inner_broadcast = 1> (a, b)", "", (2, 1, 4)),
        ("BiasSoftmax <axis = 2, is_inner_broadcast = 0> (a, b)", "", (3, 4)),
    ],
)
def test_those_that_the_cpu_provider_lacks(node, meaning, b):
    plain = model_of(meaning or "s = Add(a, b) y = Softmax(s)", *(given := operands(b)))
    compare(ms(node), *given, by=lambda _, inputs: peer(plain, inputs))


def operands(b):
    return {"a": noise(2, 3, 4), "b": noise(*b)}, {"c": noise(4)}


@pytest.mark.parametrize(
    ("node", "outputs"),
    [
        ("EmbedLayerNormalization(i, j, w, p, s, g, b, m)", "y, lengths, sum"),
        ('EmbedLayerNormalization <epsilon = 0.1> (i, "", w, p, "", g, b, "", j)', "y, lengths"),
        ("QEmbedLayerNormalization(i, j, w, p, s, g, b, m, u, v, u, v, u, z, z, z, z, z)", "y, n"),
    ],
)
def test_embeddings(node, outputs):
    make = (lambda *shape: codes(U8, *shape)) if node[0] == "Q" else noise
    weights = {"w": make(600, 8), "p": make(5, 8), "s": make(2, 8), "g": make(8), "b": make(8)}
    weights |= {"u": scales(), "v": scales(), "z": U8(120)}
    marks = np.int32([[1, 1, 1], [1, 0, 0]])
    inputs = {"i": np.int32([[599, 0, 7], [3, 3, 1]]), "j": 1 - marks, "m": marks}
    compare(ms(node, outputs), inputs, weights, outputs)


def test_a_mask_of_embeddings_needs_two_axes():
    weights = {"w": noise(5, 8), "g": noise(8)}
    inputs = {"i": np.int32([[4, 0, 1]]), "m": np.int32([1, 1, 0])}
    model = model_of(ms('EmbedLayerNormalization(i, "", w, w, "", g, g, m)'), inputs, weights)
    with pytest.raises(wgk.Error, match="axis 1"):
        wgk.Model(model, device())


@pytest.mark.parametrize(
    ("mask", "rest", "attributes"),
    [
        ([3, 2], "", ", qkv_hidden_sizes = [8, 8, 32]"),
        ([3, 2, 1, 0], ', "", bias', ", scale = 0.3"),
        ([[1, 0, 1], [0, 1, 1]], "", ", mask_filter_value = -2.0"),
        ([np.tri(3), np.eye(3)], "", ""),
        ([[1, 0, 1, 1, 1], [1, 1, 0, 1, 1]], ", past", ", unidirectional = 1"),
    ],
)
def test_attention(mask, rest, attributes):
    inputs = {"x": noise(2, 3, 6), "mask": np.int32(mask), "past": noise(2, 2, 2, 2, 8)}
    weights = {"w": noise(6, 48) / 3, "b": noise(48), "bias": noise(1, 2, 3, 3)}
    outputs = "y, present" if "past" in rest else "y"
    node = f"Attention <num_heads = 2{attributes}> (x, w, b, mask{rest})"
    compare(ms(node, outputs), inputs, weights, outputs)


def test_quantised_attention():
    inputs = {"x": codes(U8, 2, 3, 6), "mask": np.int32([5, 4]), "past": noise(2, 2, 2, 2, 8)}
    weights = {"w": codes(I8, 6, 48), "b": noise(48), "s": scales(), "t": scales(48) / 4}
    weights |= {"p": U8(130), "q": codes(I8, 48) // 8}
    node = "QAttention <num_heads = 2, unidirectional = 1> (x, w, b, s, t, mask, p, q, past)"
    compare(ms(node, "y, present"), inputs, weights, "y, present")


SWIGLU = """activation_type = "swiglu", swiglu_fusion = 1, activation_alpha = 1.7,
    activation_beta = 1.0, swiglu_limit = 2.0, normalize_routing_weights = 1"""


def experts(tokens, fused=1):
    weights = {"w1": noise(5, fused * 24, 70) / 8, "b1": noise(5, fused * 24)}
    weights |= {"w2": noise(5, 70, 24), "b2": noise(5, 70)}
    return {"x": noise(1, tokens, 70), "r": noise(tokens, 5)}, weights


@pytest.mark.parametrize(
    ("tokens", "attributes", "on"),
    [
        (1, 'activation_type = "gelu"', "weakest"),
        (90, 'activation_type = "relu"', "weakest"),
        (3, SWIGLU, "whole"),
    ],
)
def test_experts(tokens, attributes, on):
    given = experts(tokens, 2 if attributes == SWIGLU else 1)
    compare(ms(f"MoE <k = 2, {attributes}> (x, r, w1, b1, w2, b2)"), *given, on=on)


def test_gates_in_every_layout_and_weights_that_pass_a_binding():
    inputs, weights = experts(3, 2)
    (wanted,) = peer(
        model_of(ms(f'MoE <k = 2, {SWIGLU}> (x, r, w1, "", w2)'), inputs, weights), inputs
    )
    gate, linear = weights["w1"][:, ::2], weights["w1"][:, 1::2]
    weights |= {"gate": gate, "linear": linear, "halves": np.concatenate([gate, linear], 1)}
    small = wgk.Device(quiet=True, limits={"maxStorageBufferBindingSize": 16384})
    for fusion, rest in ((2, 'halves, "", w2'), (0, 'gate, "", w2, "", linear')):
        attributes = SWIGLU.replace("fusion = 1", f"fusion = {fusion}")
        model = model_of(ms(f"MoE <k = 2, {attributes}> (x, r, {rest})"), inputs, weights)
        np.testing.assert_allclose(
            wgk.Model(model, small).run(inputs)["y"].numpy(), wanted, atol=2e-5
        )


@pytest.mark.parametrize(
    ("tokens", "bits", "block", "zeros", "router"),
    [
        (2, 4, 0, True, ""),
        (40, 4, 16, True, ""),
        (3, 8, 0, False, ", shares"),
        (1, 4, 32, False, ""),
    ],
)
def test_quantised_experts(tokens, bits, block, zeros, router):
    weights = {}
    for layer, (n, k) in enumerate([(64, 96), (96, 32)], 1):
        grain = (4, n, k // block) if block else (4, n)
        weights[f"w{layer}"] = codes(U8, 4, n, k * bits // 8)
        weights[f"s{layer}"] = scales(*grain) * 16 / 2**bits
        weights[f"z{layer}"] = codes(U8, *grain[:-1], grain[-1] * bits // 8)
    inputs = {
        "x": noise(tokens, 96),
        "r": noise(tokens, 4),
        "shares": random.random((tokens, 4), F32),
    }
    attributes = f"k = 2, expert_weight_bits = {bits}, {SWIGLU}" + f", block_size = {block}" * bool(
        block
    )
    rest = ('z1, z2, ""' if zeros else '"", "", ""') + router
    node = f'QMoE <{attributes}> (x, r, w1, s1, b, w2, s2, "", "", "", "", {rest})'
    compare(ms(node), inputs, weights | {"b": noise(4, 64)})


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ("MoE <k = 6> (x, r, w1, b1, w2)", "cannot route"),
        ("MoE <k = 1> (x, r, w2, b1, w1)", "do not suit rows"),
        ("MoE <k = 2, use_sparse_mixer = 1> (x, r, w1, b1, w2)", "use_sparse_mixer"),
        ("Attention <num_heads = 2, do_rotary = 1> (b1, w3)", "do_rotary"),
    ],
)
def test_refusals(node, message):
    inputs, weights = experts(1)
    with pytest.raises(wgk.Error, match=message):
        wgk.Model(model_of(ms(node), inputs, weights | {"w3": noise(24, 6)}), device())
