"""Loading Hugging Face folders: architectures, storage, and what is refused."""

import json
import struct

import ml_dtypes
import numpy as np
import pytest
from decoders import (
    CONFIGS,
    assert_close,
    config_of,
    reference_logits,
    shapes_of,
    weights_of,
    write_folder,
)
from devices import device

import wgk

TOKENS = np.random.default_rng(0).integers(0, 67, 37)


def load(folder, config, tensors, on="whole", shards=1, **options):
    return wgk.LanguageModel(
        write_folder(folder, config, tensors, shards), device=device(on), **options
    )


@pytest.mark.parametrize("chunk", [512, 1, 10])
@pytest.mark.parametrize("model_type", CONFIGS)
def test_an_architecture_gives_the_logits_of_its_definition(model_type, chunk, tmp_path):
    config = config_of(model_type)
    weights = weights_of(config)
    model = load(tmp_path, config, weights, chunk=chunk, context=len(TOKENS))
    assert_close(model.logits(TOKENS), reference_logits(config, weights, TOKENS))


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
def test_shards_of_any_float_type_need_no_feature(dtype, tmp_path):
    config = config_of("qwen3", hidden_size=33, intermediate_size=21)
    weights = weights_of(config, dtype)
    model = load(tmp_path, config, weights, "weakest", shards=3)
    assert_close(model.logits(TOKENS[:9]), reference_logits(config, weights, TOKENS[:9]))


@pytest.mark.parametrize(
    ("kind", "least", "most"), [(None, 0, 1e-4), ("int8", 1e-3, 3e-2), ("int4", 3e-2, 0.4)]
)
def test_activations_past_float16_survive_any_weights(kind, least, most, tmp_path):
    config = config_of("mistral")
    weights = weights_of(config)
    for name in weights:
        weights[name] *= (
            2**20 if any(part in name for part in ("embed", "v_proj", "up_proj")) else 1
        )
    wanted = reference_logits(config, weights, TOKENS)
    got = load(tmp_path, config, weights, weights=kind).logits(TOKENS)
    assert least <= np.abs(got - wanted).max() / np.abs(wanted).max() < most


@pytest.mark.parametrize("kind", [None, "int8", "int4"])
def test_matrices_larger_than_a_binding_give_the_same(kind, tmp_path):
    config = config_of("qwen2", vocab_size=1100, intermediate_size=700)
    folder = write_folder(tmp_path, config, weights_of(config))
    small = wgk.Device(quiet=True, limits={"maxStorageBufferBindingSize": 32768})
    whole, cut = (
        wgk.LanguageModel(folder, kind, 64, device=on, chunk=4) for on in (device(), small)
    )
    tokens = [0, 1099, 383, 384, 511, 512]
    assert_close(cut.logits(tokens), whole.logits(tokens), 1e-3 if kind else 1e-5)
    assert list(cut.generate(tokens, max_tokens=5)) == list(whole.generate(tokens, max_tokens=5))


def test_an_output_matrix_that_differs_is_not_tied(tmp_path):
    config = config_of("mistral")
    weights = weights_of(config)
    model = load(tmp_path, config | {"tie_word_embeddings": True}, weights)
    assert_close(model.logits(TOKENS), reference_logits(config, weights, TOKENS))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model_type": "mamba"}, 'model_type is "mamba".*it has llama, mistral'),
        ({"architectures": ["LlamaForSequenceClassification"]}, "SequenceClassification"),
        ({"rope_scaling": {"type": "yarn", "factor": 4}}, 'rope_scaling.type is "yarn"'),
        ({"rope_scaling": None, "rope_parameters": {"rope_type": "dynamic"}}, "dynamic"),
        ({"rope_parameters": {"rope_theta": 500.0}}, "agree with rope_parameters"),
        ({"partial_rotary_factor": 0.5}, "partial_rotary_factor"),
        ({"hidden_act": "mish"}, "mish"),
        ({"quantization_config": {"quant_method": "gptq"}}, "gptq"),
        ({"head_dim": 6}, "head_dim is 6"),
        ({"num_key_value_heads": 3}, "a divisor"),
        ({"hidden_size": "40"}, 'hidden_size is "40"'),
        ({"num_hidden_layers": 10**9}, "lack the tensor .model.layers.2"),
        ({"intermediate_size": 64}, r"has shape \[52, 40\]"),
        ({"mlp_bias": False}, "no place for the tensor .*bias"),
        ({"num_beams": 4}, "num_beams is 4"),
    ],
)
def test_a_setting_is_refused_by_name(change, message, tmp_path):
    config = config_of("llama")
    with pytest.raises(wgk.Error, match=message):
        load(tmp_path, config | change, weights_of(config))


def test_files_that_are_no_model_are_named(tmp_path):
    def refusal(path):
        with pytest.raises(wgk.Error) as caught:
            wgk.LanguageModel(path, device=device())
        return str(caught.value)

    (tmp_path / "weights").write_bytes(b"GGUF\3\0\0\0")
    assert "does not read GGUF" in refusal(tmp_path / "weights")
    assert "does not read GGUF" in refusal("org/name:model.gguf")
    assert "no such folder" in refusal(tmp_path / "missing")
    assert "no config.json" in refusal(tmp_path)
    config = config_of("llama")
    weights = write_folder(tmp_path, config, weights_of(config)) / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-1])
    assert "cut short" in refusal(tmp_path)
    weights.write_text("version https://git-lfs.github.com/spec/v1")
    assert "Git LFS" in refusal(tmp_path)
    weights.unlink()
    (tmp_path / "model.safetensors.index.json").write_text('{"weight_map": {"a": "../other"}}')
    assert "must be a file in the model's folder" in refusal(tmp_path)


def test_settings_saved_on_windows_load(tmp_path):
    config = config_of("mistral")
    folder = write_folder(tmp_path, config, weights_of(config))
    (folder / "config.json").write_text(json.dumps(config, indent=2), "utf-8-sig", newline="\r\n")
    assert wgk.LanguageModel(folder, device=device()).vocabulary == 67


def test_a_model_that_cannot_fit_is_refused_with_its_bytes(tmp_path):
    config = config_of("qwen2")
    weights = weights_of(config)
    with pytest.raises(wgk.Error, match=r"needs 6442450944 bytes"):
        load(tmp_path, config, weights, "weakest", context=2**24)

    # A terabyte of holes, which only a refusal before the upload gets past.
    config = config_of("mistral", num_hidden_layers=1, intermediate_size=2**20, hidden_size=2**17)
    header, end = {}, 0
    for name, shape in shapes_of(config).items():
        span = [end, end := end + 2 * int(np.prod(shape))]
        header[name] = {"dtype": "BF16", "shape": shape, "data_offsets": span}
    text = json.dumps(header).encode()
    with (write_folder(tmp_path, config, {}) / "model.safetensors").open("wb") as file:
        file.write(struct.pack("<Q", len(text)) + text)
        file.truncate(8 + len(text) + end)
    with pytest.raises(
        wgk.Error, match=r"no room for the model's weights: 8\d{11} bytes"
    ) as caught:
        wgk.LanguageModel(tmp_path, device=device())
    assert caught.value.code == wgk.ErrorCode.OUT_OF_MEMORY
