"""Small Hugging Face folders with random weights, and their logits by plain NumPy."""

import json
import struct

import ml_dtypes
import numpy as np

SIZES = {
    "vocab_size": 67,
    "hidden_size": 40,
    "intermediate_size": 52,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 12,
    "rms_norm_eps": 1e-3,
}
LLAMA3 = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 32,
}
WINDOWS = {"sliding_window": 5, "use_sliding_window": True, "max_window_layers": 1}
CONFIGS = {
    "llama": {
        "rope_theta": 500.0,
        "rope_scaling": LLAMA3,
        "attention_bias": True,
        "mlp_bias": True,
    },
    "mistral": {
        "rope_parameters": {"rope_theta": 300.0, "rope_type": "default"},
        "sliding_window": 6,
    },
    "qwen2": {"rope_theta": 100.0, "tie_word_embeddings": True, **WINDOWS},
    "qwen3": {
        "rope_parameters": {"rope_theta": 500.0, **LLAMA3},
        **WINDOWS,
        "use_sliding_window": False,
    },
    "gemma3_text": {
        "rope_theta": 900.0,
        "rope_local_base_freq": 50.0,
        "rope_scaling": {"rope_type": "linear", "factor": 2.0},
        "sliding_window": 4,
        "sliding_window_pattern": 2,
        "query_pre_attn_scalar": 9,
        "final_logit_softcapping": 3.0,
        "tie_word_embeddings": True,
    },
}
TYPE_NAMES = {"float32": "F32", "float16": "F16", "bfloat16": "BF16", "int8": "I8"}


def config_of(model_type, **changes):
    return {"model_type": model_type, **SIZES, **CONFIGS[model_type], **changes}


def shapes_of(config):
    kind, width, inner = config["model_type"], config["hidden_size"], config["intermediate_size"]
    q, kv = (config["head_dim"] * config[f"num_{n}_heads"] for n in ("attention", "key_value"))
    shapes = {
        "model.embed_tokens.weight": (config["vocab_size"], width),
        "model.norm.weight": (width,),
    }
    if not config.get("tie_word_embeddings"):
        shapes["lm_head.weight"] = (config["vocab_size"], width)
    norms = ["input", "post_attention"] + ["pre_feedforward", "post_feedforward"] * (
        "gemma" in kind
    )
    layer = {f"{name}_layernorm.weight": (width,) for name in norms}
    if kind in ("qwen3", "gemma3_text"):
        layer |= {f"self_attn.{name}_norm.weight": (config["head_dim"],) for name in "qk"}
    for name, shape in {
        "q": (q, width),
        "k": (kv, width),
        "v": (kv, width),
        "o": (width, q),
    }.items():
        layer[f"self_attn.{name}_proj.weight"] = shape
        if config.get("attention_bias") or (kind == "qwen2" and name != "o"):
            layer[f"self_attn.{name}_proj.bias"] = shape[:1]
    for name, shape in {
        "gate": (inner, width),
        "up": (inner, width),
        "down": (width, inner),
    }.items():
        layer[f"mlp.{name}_proj.weight"] = shape
        if config.get("mlp_bias"):
            layer[f"mlp.{name}_proj.bias"] = shape[:1]
    for index in range(config["num_hidden_layers"]):
        shapes |= {f"model.layers.{index}.{name}": shape for name, shape in layer.items()}
    return shapes


def weights_of(config, dtype=ml_dtypes.bfloat16):
    random = np.random.default_rng(1)
    return {
        name: (random.standard_normal(shape) / shape[-1] ** 0.5 + ("norm" in name)).astype(dtype)
        for name, shape in shapes_of(config).items()
    }


def write_safetensors(path, weights):
    header, end = {}, 0
    for name, array in weights.items():
        span = [end, end := end + array.nbytes]
        header[name] = {
            "dtype": TYPE_NAMES[array.dtype.name],
            "shape": array.shape,
            "data_offsets": span,
        }
    text = json.dumps(header).encode()
    path.write_bytes(
        b"".join([struct.pack("<Q", len(text)), text, *(x.tobytes() for x in weights.values())])
    )


def write_folder(folder, config, weights, shards=1, **generation):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config))
    if generation:
        (folder / "generation_config.json").write_text(json.dumps(generation))
    if shards == 1:
        write_safetensors(folder / "model.safetensors", weights)
        return folder
    places = {name: f"part-{index % shards}.safetensors" for index, name in enumerate(weights)}
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": places}))
    for file in set(places.values()):
        write_safetensors(folder / file, {n: x for n, x in weights.items() if places[n] == file})
    return folder


def frequencies_of(config, is_local):
    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    theta = rope.get("rope_theta", config.get("rope_theta"))
    if is_local:
        rope, theta = {}, config["rope_local_base_freq"]
    plain = theta ** -np.linspace(0, 1, config["head_dim"] // 2, endpoint=False)
    kept = np.clip((plain * 32 / (2 * np.pi) - 1) / 3, 0, 1) * (rope.get("rope_type") == "llama3")
    return plain * (kept + (1 - kept) / rope.get("factor", 1))


def reference_logits(config, weights, tokens):
    w = {name: array.astype(np.float64) for name, array in weights.items()}
    kind, depth, count = config["model_type"], config["head_dim"], len(tokens)
    is_gemma = kind == "gemma3_text"
    distances = np.arange(count)[:, None] - np.arange(count)

    def norm(x, name):
        gain = w[f"{name}.weight"] + is_gemma
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + config["rms_norm_eps"]) * gain

    def project(x, name):
        return x @ w[f"{name}_proj.weight"].T + w.get(f"{name}_proj.bias", 0)

    def heads(x, name, angles):
        x = project(x, name).reshape(count, -1, depth).transpose(1, 0, 2)
        x = norm(x, f"{name}_norm") if f"{name}_norm.weight" in w else x
        x = (x[..., : depth // 2] + 1j * x[..., depth // 2 :]) * np.exp(1j * angles)
        return np.concatenate([x.real, x.imag], -1).repeat(
            config["num_attention_heads"] // len(x), 0
        )

    x = w["model.embed_tokens.weight"][tokens] * (config["hidden_size"] ** 0.5 if is_gemma else 1)
    for layer in range(config["num_hidden_layers"]):
        at = f"model.layers.{layer}"
        slides = {"mistral": True, "qwen2": layer >= 1, "gemma3_text": layer % 2 == 0}.get(kind)
        angles = np.arange(count)[:, None] * frequencies_of(config, is_gemma and slides)
        h = norm(x, f"{at}.input_layernorm")
        q, k, v = (heads(h, f"{at}.self_attn.{name}", angles * (name != "v")) for name in "qkv")
        scores = q @ k.transpose(0, 2, 1) / config.get("query_pre_attn_scalar", depth) ** 0.5
        window = config["sliding_window"] if slides else count
        shares = np.exp(scores - scores.max()) * (distances >= 0) * (distances < window)
        h = (shares / shares.sum(-1, keepdims=True) @ v).transpose(1, 0, 2).reshape(count, -1)
        h = project(h, f"{at}.self_attn.o")
        x = x + (norm(h, f"{at}.post_attention_layernorm") if is_gemma else h)
        h = norm(x, f"{at}.{'pre_feedforward' if is_gemma else 'post_attention'}_layernorm")
        gate = project(h, f"{at}.mlp.gate")
        odds = (8 / np.pi) ** 0.5 * (gate + 0.044715 * gate**3) if is_gemma else gate
        h = gate * (1 + np.tanh(odds / 2)) / 2 * project(h, f"{at}.mlp.up")
        h = project(h, f"{at}.mlp.down")
        x = x + (norm(h, f"{at}.post_feedforward_layernorm") if is_gemma else h)
    logits = norm(x, "model.norm") @ w.get("lm_head.weight", w["model.embed_tokens.weight"]).T
    cap = config.get("final_logit_softcapping")
    return cap * np.tanh(logits / cap) if cap else logits


def assert_close(got, wanted, share=1e-4):
    assert got.shape == wanted.shape
    np.testing.assert_allclose(got, wanted, rtol=0, atol=share * np.abs(wanted).max())
