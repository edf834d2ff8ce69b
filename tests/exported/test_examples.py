"""The examples that run real models, as a user starts them."""

import re
import runpy
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
import transformers as hf
from exports import export
from PIL import ExifTags, Image

EXAMPLES = Path(__file__).parents[2] / "examples"
TRANSCRIBE = runpy.run_path(str(EXAMPLES / "transcribe.py"))


def run(example, *arguments, status=0):
    command = [sys.executable, EXAMPLES / f"{example}.py", *arguments]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == status, result.stderr
    return result.stderr if status else result.stdout


def test_a_photograph_is_classified_whichever_way_up_it_is_stored(tmp_path):
    name = "microsoft/resnet-50"
    model = hf.AutoModelForImageClassification.from_pretrained(name)
    model.config.save_pretrained(tmp_path)
    hf.AutoImageProcessor.from_pretrained(name).save_pretrained(tmp_path)
    inputs = {"pixel_values": np.zeros((1, 3, 224, 224), np.float32)}
    export(model, inputs, ["logits"], tmp_path / "model.onnx", "torchscript")

    photograph = Path(find_spec("sklearn").origin).parent / "datasets/images/china.jpg"
    answer = run("classify_photograph", photograph, "--model", tmp_path)
    assert answer.splitlines()[0].endswith("palace")
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 3
    Image.open(photograph).convert("RGBA").rotate(180).save(tmp_path / "turned.png", exif=exif)
    assert run("classify_photograph", tmp_path / "turned.png", "--model", tmp_path) == answer
    assert "cannot identify" in run("classify_photograph", tmp_path / "config.json", status=2)


def test_whisper_hears_what_piper_says(tmp_path):
    run("speak", tmp_path / "said.wav")
    heard = run("transcribe", tmp_path / "said.wav")
    assert " ".join(re.findall(r"\w+", heard.lower())) == "good morning how are you today"


def test_an_unknown_phoneme_is_named(tmp_path):
    assert "no phoneme 'H'" in run("speak", tmp_path / "said.wav", "Hello", status=2)
    assert not (tmp_path / "said.wav").exists()


@pytest.mark.parametrize(
    ("rate", "subtype"), [(8000, "PCM_U8"), (16000, "PCM_16"), (44100, "PCM_24"), (48000, "FLOAT")]
)
def test_any_wav_file_is_read(rate, subtype, tmp_path):
    def tone(rate):
        return np.sin(2 * np.pi * 440 * np.arange(rate) / rate)

    soundfile.write(tmp_path / "a.wav", np.outer(tone(rate), [0.2, 0.8]), rate, subtype)
    samples = TRANSCRIBE["read"](tmp_path / "a.wav")
    np.testing.assert_allclose(samples[200:-200], tone(16000)[200:-200] / 2, atol=2**-6)


@pytest.mark.parametrize("seconds", [1.3, 30])
def test_the_features_are_those_of_transformers(seconds):
    noise = np.random.default_rng(0).normal(0, 0.1, int(seconds * 8000))
    samples = soxr.resample(noise, 8000, 16000)
    wanted = hf.WhisperFeatureExtractor()(samples, sampling_rate=16000)["input_features"][0]
    np.testing.assert_allclose(TRANSCRIBE["log_mel_spectrogram"](samples), wanted, atol=1e-3)


def test_what_cannot_be_transcribed_is_refused(tmp_path):
    soundfile.write(tmp_path / "long.wav", np.zeros(31 * 8000), 8000)
    assert "lasts 31 s" in run("transcribe", tmp_path / "long.wav", status=2)
    assert "No such file" in run("transcribe", tmp_path / "missing.wav", status=2)
    assert "not recognised" in run("transcribe", __file__, status=2)
