"""Exported architectures, and graphs aimed at other runtimes' faults, from beside the checkout."""

import itertools
import runpy
from pathlib import Path

import numpy as np
import pytest
from decoders import assert_close
from devices import device

import wgk

SHARED = Path(__file__).parents[4] / "shared"
if not (SHARED / "model_cases.py").exists():
    pytest.skip("the checkout has no ../shared", allow_module_level=True)

MODULE = runpy.run_path(str(SHARED / "model_cases.py"))


@pytest.mark.parametrize("case", MODULE["CASES"], ids=lambda case: case["name"])
@pytest.mark.parametrize("on", ["whole", "weakest"])
def test_a_case_is_right(case, on, tmp_path):
    model = wgk.Model(MODULE["save"](case, tmp_path), device(on))

    def run(inputs):
        return [tensor.numpy() for tensor in model.run(inputs).values()]

    assert MODULE["check"](case, run) is None


@pytest.mark.parametrize(("on", "fuse"), [("whole", True), ("whole", False), ("weakest", True)])
@pytest.mark.parametrize("path", sorted(SHARED.glob("models/*.onnx")), ids=lambda path: path.stem)
def test_a_model_agrees_with_pytorch(path, on, fuse):
    model = wgk.Model(path, device(on), fuse=fuse)
    with np.load(path.with_suffix(".npz")) as arrays:
        for run in "01":
            outputs = model.run({port.name: arrays[f"{run}/{port.name}"] for port in model.inputs})
            got, wanted = outputs[model.outputs[0].name].numpy(), arrays[f"{run}/=0"]
            assert got.shape == wanted.shape
            np.testing.assert_allclose(got, wanted, rtol=0, atol=1e-4 * np.abs(wanted).max())


@pytest.mark.parametrize(("on", "chunk"), [("whole", 512), ("weakest", 1)])
@pytest.mark.parametrize(
    "name", ["llama", "qwen3", "gemma3", "llama-genai-fp32", "llama-genai-int4"]
)
def test_a_decoder_agrees_with_its_reference(name, on, chunk):
    folder = SHARED / "models/decoders" / name
    with np.load(folder / "expected.npz") as arrays:
        model = wgk.LanguageModel(folder, device=device(on), chunk=chunk)
        assert_close(model.logits(arrays["tokens"]), arrays["logits"], 1e-3)


@pytest.mark.parametrize("fuse", [True, False])
@pytest.mark.parametrize("name", ["llama-genai-fp32", "llama-genai-int4"])
def test_a_decoder_runs_as_a_model_on_its_own_outputs(name, fuse):
    folder = SHARED / "models/decoders" / name
    model = wgk.Model(folder / "model.onnx", device(), fuse=fuse)
    pasts = {port.name: np.zeros((1, 2, 0, 16), np.float32) for port in model.inputs[2:]}
    with np.load(folder / "expected.npz") as arrays:
        for first, end in itertools.pairwise([0, 60, 61, 62, 70]):
            inputs = {"input_ids": arrays["tokens"][None, first:end], "attention_mask": [[1] * end]}
            outputs = model.run(inputs | pasts)
            assert_close(outputs["logits"].numpy()[0], arrays["logits"][first:end], 1e-3)
            pasts = {name: outputs[name.replace("past_key_values", "present")] for name in pasts}


@pytest.mark.parametrize("weights", [None, "int8", "int4"])
def test_smollm2_has_the_perplexity_and_the_replies_of_its_reference(weights):
    model = wgk.LanguageModel("HuggingFaceTB/SmolLM2-135M-Instruct", weights, 256, device=device())
    with np.load(SHARED / "models/decoders/smollm2.npz") as arrays:
        logits, wanted = model.logits(arrays["text"][:-1]), arrays["text"][1:, None]
        losses = (
            np.logaddexp.reduce(logits, 1, np.float64) - np.take_along_axis(logits, wanted, 1)[:, 0]
        )
        ratio = np.exp(losses.mean()) / arrays[f"perplexity/{weights or 'stored'}"]
        assert ratio < 1.02 if weights else abs(ratio - 1) < 1e-3
        for run in "" if weights else "012":
            reply = model.generate(arrays[f"{run}/prompt"], max_tokens=16, temperature=0)
            assert list(reply) == arrays[f"{run}/reply"].tolist()
