"""A decoder in the forms that exporters publish, through `LanguageModel`."""

import json

import numpy as np
import onnx
import onnx.parser
import pytest
from decoders import assert_close, config_of, frequencies_of, reference_logits, weights_of
from devices import device

import wgk

CONFIG = config_of(
    "mistral",
    num_hidden_layers=1,
    num_key_value_heads=4,
    sliding_window=99,
    tie_word_embeddings=True,
)
WEIGHTS = weights_of(CONFIG, np.float32)
TOKENS = np.random.default_rng(0).integers(0, 67, 19).tolist()

GRAPH = """
<ir_version: 10, opset_import: ["": 21, "com.microsoft": 1]>
g (int64[b, s] input_ids, int64[b, t] attention_mask, int64[b, s] position_ids,
   float[b, 4, p, d] pastkey, float[b, 4, p, d] pastvalue)
=> (float[b, s, 67] logits, presentkey, presentvalue)
<int64 one = {1}, int64[1] second = {1}, int64[2] middle = {1, 2}, float low = {-1000}> {
  x = Gather(embed_tokens, input_ids)
  h = SimplifiedLayerNormalization <epsilon = 0.001> (x, input_layernorm)
  q0 = MatMul(h, q_proj)  k0 = MatMul(h, k_proj)  v = MatMul(h, v_proj)
  q = com.microsoft.RotaryEmbedding(q0, position_ids, cosines, sines)
  k = com.microsoft.RotaryEmbedding(k0, position_ids, cosines, sines)
  sums = ReduceSum <keepdims = 0> (attention_mask, second)
  lasts = Sub(sums, one)  lengths = Cast <to = 6> (lasts)
  shape = Shape(attention_mask)  width = Gather(shape, one)  total = Cast <to = 6> (width)
  wide = Unsqueeze(attention_mask, middle)  absent = Sub(one, wide)
  holes = Cast <to = 1> (absent)  bias = Mul(holes, low)
  a, presentkey, presentvalue = ATTENTION
  o = MatMul(a, o_proj)
  n, "", "", y = com.microsoft.SkipSimplifiedLayerNormalization <epsilon = 0.001>
    (x, o, post_attention_layernorm)
  gate = MatMul(n, gate_proj)  up = MatMul(n, up_proj)
  odds = Sigmoid(gate)  opened = Mul(gate, odds)  inner = Mul(opened, up)
  down = MatMul(inner, down_proj)
  final = com.microsoft.SkipSimplifiedLayerNormalization <epsilon = 0.001> (y, down, norm)
  head = Transpose(embed_tokens)
  logits = MatMul(final, head)
}"""
GROUPED = """com.microsoft.GroupQueryAttention <num_heads = 4, kv_num_heads = 4,
    sliding_window_cache = 1, local_window_size = 99>
    (q, k, v, pastkey, pastvalue, lengths, total"""
ATTENTIONS = {
    "grouped": GROUPED + ")",
    "biased": GROUPED + ', "", "", "", bias)',
    "multi-head": "com.microsoft.MultiHeadAttention <num_heads = 4, unidirectional = 1> "
    '(q, k, v, "", "", bias, pastkey, pastvalue)',
}


def write_decoder(folder, form, names=None, edits=None):
    text = GRAPH.replace("ATTENTION", ATTENTIONS[form])
    for old, new in (edits or {}).items():
        text = text.replace(old, new)
    model = onnx.parser.parse_model(text)
    angles = np.arange(32)[:, None] * frequencies_of(CONFIG, False)
    arrays = {name.split(".")[-2]: w.T if "proj" in name else w for name, w in WEIGHTS.items()}
    for name, array in (arrays | {"cosines": np.cos(angles), "sines": np.sin(angles)}).items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(array), name))
    names = {
        f"{time}{part}": f"{prefix}.0.{part}"
        for part in ("key", "value")
        for time, prefix in (("past", "past_key_values"), ("present", "present"))
    } | (names or {})
    for port in [*model.graph.input, *model.graph.output]:
        port.name = names.get(port.name, port.name)
    for node in model.graph.node:
        for values in (node.input, node.output):
            values[:] = [names.get(name, name) for name in values]
    (folder / "onnx").mkdir(parents=True)
    (folder / "config.json").write_text(json.dumps(CONFIG))
    onnx.save(model, folder / "onnx/model.onnx", save_as_external_data=True, size_threshold=64)
    return folder / "onnx/model.onnx"


def greedy(prompt, count):
    tokens = list(prompt)
    for _ in range(count):
        tokens.append(int(reference_logits(CONFIG, WEIGHTS, tokens)[-1].argmax()))
    return tokens[len(prompt) :]


@pytest.mark.parametrize("form", ATTENTIONS)
def test_a_decoder_gives_its_logits_and_replies(form, tmp_path):
    model = wgk.LanguageModel(write_decoder(tmp_path, form), device=device(), chunk=9)
    assert (model.context, model.vocabulary) == (32, 67)
    assert_close(model.logits(TOKENS), reference_logits(CONFIG, WEIGHTS, TOKENS))
    # Each shares a different start with what the cache holds. The last fills the context.
    for prompt, count in [(TOKENS[:7], 4), ([*TOKENS[:3], 1, 2], 3), (TOKENS + TOKENS[:12], 1)]:
        assert list(model.generate(prompt, max_tokens=count)) == greedy(prompt, count)
    pairs = sorted(model.generate_batch([TOKENS[:5], [3]], max_tokens=3), key=lambda pair: pair[0])
    assert [token for _, token in pairs] == greedy(TOKENS[:5], 3) + greedy([3], 3)


@pytest.mark.parametrize("form", ["grouped", "multi-head"])
def test_its_floats_can_be_quantised(form, tmp_path):
    write_decoder(tmp_path, form)
    wanted = reference_logits(CONFIG, WEIGHTS, TOKENS)
    got = wgk.LanguageModel(tmp_path, "int8", device=device()).logits(TOKENS)
    assert 1e-3 < np.abs(got - wanted).max() / np.abs(wanted).max() < 3e-2


@pytest.mark.parametrize(
    ("names", "context", "message"),
    [
        ({}, 33, "positions for 32 tokens"),
        ({"position_ids": "speaker"}, None, 'what to give it as "speaker"'),
        ({"logits": "hidden"}, None, 'no output "logits"'),
    ],
)
def test_a_graph_that_does_not_suit_is_refused(names, context, message, tmp_path):
    with pytest.raises(wgk.Error, match=message):
        wgk.LanguageModel(
            write_decoder(tmp_path, "grouped", names), context=context, device=device()
        )


@pytest.mark.parametrize("form", ["grouped", "multi-head"])
def test_logits_that_are_cut_to_the_last_token_are_not_those_of_padding(form, tmp_path):
    pick = "back = Neg(second)  last = Gather <axis = 1> (final, back)  logits = MatMul(last"
    edits = {"[b, s, 67]": "[b, 1, 67]", "logits = MatMul(final": pick}
    model = wgk.LanguageModel(write_decoder(tmp_path, form, edits=edits), device=device())
    assert list(model.generate(TOKENS, max_tokens=3)) == greedy(TOKENS, 3)
    assert_close(model.logits(TOKENS[:3]), reference_logits(CONFIG, WEIGHTS, TOKENS[:3]))


def test_a_length_at_which_the_graph_changes_its_ways_bounds_the_context(tmp_path):
    test = "bound = Constant <value_int = 20> ()  long = Greater(width, bound)"
    edits = {"o = MatMul(a,": f"{test}  chosen = Where(long, low, a)  o = MatMul(chosen,"}
    model = wgk.LanguageModel(write_decoder(tmp_path, "grouped", edits=edits), device=device())
    assert model.context == 20
    assert_close(model.logits(TOKENS), reference_logits(CONFIG, WEIGHTS, TOKENS))
