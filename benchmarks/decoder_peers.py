"""Each way to run a decoder: from a Hugging Face folder, its tokens a second."""

import functools
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from decoder_shapes import CONTEXT, Shape, tensors
from model_peers import Unavailable, wgk_device

PROMPT = 512
REPLY = 128
DEPTH = 4096
REPEATS = 5

Figures = dict[str, float]
# Of a prompt, and how many tokens to make. The work begins at the first token.
Generate = Callable[[list[int], int], Iterator[object]]


def rates(generate: Generate, vocabulary: int) -> Figures:
    """Each prompt is new, so that no cache holds its start. The first run of each kind warms up."""
    random = np.random.default_rng(0)

    def times(length: int, count: int) -> list[float]:
        prompt = random.integers(3, vocabulary, length).tolist()
        tokens = generate(prompt, count)
        start = time.perf_counter()
        return [time.perf_counter() - start for _ in tokens]

    def reply_rate(length: int) -> float:
        moments = times(length, REPLY + 1)
        return (len(moments) - 1) / (moments[-1] - moments[0])

    kinds: dict[str, Callable[[], float]] = {
        "prompt": lambda: PROMPT / times(PROMPT, 1)[0],
        "generated": lambda: reply_rate(1),
        "deep": lambda: reply_rate(DEPTH),
    }
    return {
        name: statistics.median([run() for _ in range(REPEATS + 1)][1:])
        for name, run in kinds.items()
    }


def wgk_figures(folder: Path, shape: Shape, is_int4: bool, *, is_small: bool = False) -> Figures:
    import wgk

    def cold_start() -> float:
        command = [sys.executable, "-m", "wgk", "generate", str(folder), "--max-tokens", "1"]
        start = time.perf_counter()
        with subprocess.Popen(
            [*command, f"tokens={list(range(32))}", *["--weights", "int4"] * is_int4],
            stdout=subprocess.PIPE,
        ) as process:
            if process.stdout is None or process.stdout.read(1) != b"[":
                raise RuntimeError("wgk generate gave no token")
            seconds = time.perf_counter() - start
            process.communicate()
        return seconds

    weights = "int4" if is_int4 else None
    model = wgk.LanguageModel(folder, weights, DEPTH + 2 * REPLY, device=wgk_device(is_small))
    figures = rates(
        lambda prompt, count: model.generate(prompt, max_tokens=count), shape.vocab_size
    )
    if is_small:
        return figures
    return figures | {"coldSeconds": statistics.median(cold_start() for _ in range(3))}


def gguf_file(folder: Path, shape: Shape, is_int4: bool) -> Path:
    import gguf

    half, quantised = folder / "f16.gguf", folder / "q4_0.gguf"
    if not half.exists():
        writer = gguf.GGUFWriter(half, "llama")
        writer.add_context_length(CONTEXT)
        writer.add_block_count(shape.num_hidden_layers)
        writer.add_embedding_length(shape.hidden_size)
        writer.add_feed_forward_length(shape.intermediate_size)
        writer.add_head_count(shape.num_attention_heads)
        writer.add_head_count_kv(shape.num_key_value_heads)
        writer.add_vocab_size(shape.vocab_size)
        writer.add_layer_norm_rms_eps(1e-6)
        writer.add_tokenizer_model("none")
        names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, shape.num_hidden_layers)
        with np.errstate(all="ignore"):
            singles = (np.arange(2**16, dtype=np.uint32) << 16).view(np.float32)
            halves = singles.astype(np.float16)
        for name, bits in tensors(shape):
            values = halves[bits] if bits.ndim > 1 else singles[bits]
            writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), values)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
    if is_int4 and not quantised.exists():
        subprocess.run(["llama-quantize", half, quantised, "Q4_0"], check=True, capture_output=True)
    return quantised if is_int4 else half


def llama_cpp(folder: Path, shape: Shape, is_int4: bool, *, tensor_cores: bool) -> Figures:
    if not shutil.which("llama-bench"):
        raise Unavailable("llama-bench is not on the PATH")
    off = {} if tensor_cores else {"GGML_VK_DISABLE_COOPMAT": "1", "GGML_VK_DISABLE_COOPMAT2": "1"}

    def bench(*options: object) -> list[float]:
        command = [
            "llama-bench",
            "-m",
            gguf_file(folder, shape, is_int4),
            "-fa",
            1,
            "-o",
            "json",
            *options,
        ]
        done = subprocess.run(
            list(map(str, command)), env=os.environ | off, check=True, capture_output=True
        )
        tests = json.loads(done.stdout)
        if not all("Vulkan" in test["backends"] and test["gpu_info"] for test in tests):
            raise Unavailable("this llama.cpp has no Vulkan device")
        return [statistics.median(test["samples_ts"]) for test in tests]

    prompt, generated = bench("-p", PROMPT, "-n", REPLY, "-r", REPEATS)
    (deep,) = bench("-p", 0, "-n", REPLY, "-d", DEPTH, "-r", REPEATS)
    return {"prompt": prompt, "generated": generated, "deep": deep}


def genai_folder(folder: Path, is_int4: bool) -> Path:
    import tokenizers

    built = folder / ("genai-int4" if is_int4 else "genai-fp16")
    if not built.exists():
        # The builder wants a tokenizer to copy.
        tokenizers.Tokenizer(tokenizers.models.BPE()).save(str(folder / "tokenizer.json"))
        command = [
            sys.executable,
            "-m",
            "onnxruntime_genai.models.builder",
            "-i",
            folder,
            "-o",
            built,
        ]
        command += ["-c", folder / "cache", "-e", "webgpu", "-p", "int4" if is_int4 else "fp16"]
        command += [
            "--extra_options",
            "enable_webgpu_graph=true",
            "prune_lm_head=true",
            "hf_token=false",
        ]
        subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return built


def genai(folder: Path, shape: Shape, is_int4: bool) -> Figures:
    import onnxruntime_ep_webgpu as plugin
    import onnxruntime_genai as og

    og.disable_telemetry_events()
    og.register_execution_provider_library(plugin.get_ep_name(), plugin.get_library_path())
    model = og.Model(str(genai_folder(folder, is_int4)))

    @functools.cache
    def generator_for(length: int) -> Any:
        settings = og.GeneratorParams(model)
        settings.set_search_options(do_sample=False, min_length=length, max_length=length)
        return og.Generator(model, settings)

    def generate(prompt: list[int], count: int) -> Iterator[object]:
        generator = generator_for(len(prompt) + count + 1)
        generator.rewind_to(0)
        return steps(generator, prompt, count)

    def steps(generator: Any, prompt: list[int], count: int) -> Iterator[object]:
        generator.append_tokens(np.array(prompt, np.int32))
        for _ in range(count):
            generator.generate_next_token()
            yield generator.get_next_tokens()

    return rates(generate, shape.vocab_size)


PEERS: dict[str, Callable[[Path, Shape, bool], Figures]] = {
    "wgk": wgk_figures,
    "wgk-small": functools.partial(wgk_figures, is_small=True),
    "llama.cpp": functools.partial(llama_cpp, tensor_cores=True),
    "llama.cpp-no-tensor-cores": functools.partial(llama_cpp, tensor_cores=False),
    "genai": genai,
}
