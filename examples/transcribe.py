"""Transcribes up to 30 s of speech with Whisper. Needs `pip install ".[chat]" soundfile soxr`."""

import argparse
import json
import sys
from collections.abc import Iterator

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray
from tokenizers import Tokenizer

import wgk

REPOSITORY = "Xenova/whisper-tiny"
RATE, SECONDS, WINDOW, HOP, BANDS = 16000, 30, 400, 160, 80


def read(path: str) -> NDArray[np.float64]:
    """One channel, at Whisper's rate."""
    with open(path, "rb") as file, soundfile.SoundFile(file) as sound:
        if not 0 < (seconds := sound.frames / sound.samplerate) <= SECONDS:
            raise ValueError(f"it lasts {seconds:g} s, and Whisper hears up to {SECONDS} s")
        mono = sound.read(always_2d=True).mean(axis=1)
        return np.asarray(soxr.resample(mono, sound.samplerate, RATE))


def log_mel_spectrogram(samples: NDArray[np.float64]) -> NDArray[np.float32]:
    padded = np.pad(np.pad(samples, (0, SECONDS * RATE - len(samples))), WINDOW // 2, "reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, WINDOW)[:-1:HOP]
    power = np.abs(np.fft.rfft(frames * np.hanning(WINDOW + 1)[:-1])) ** 2
    # Slaney's mel scale is linear up to 1 kHz, which is 15 mels, and then gains 27 for each 6.4x.
    mels = np.linspace(0, 15 + 27 * np.log(RATE / 2000) / np.log(6.4), BANDS + 2)
    edges = np.where(mels < 15, 1000 * mels / 15, 1000 * 6.4 ** ((mels - 15) / 27))
    hertz = np.fft.rfftfreq(WINDOW, 1 / RATE)
    triangles = np.lib.stride_tricks.sliding_window_view(edges, 3)
    filters = np.array([np.interp(hertz, at, [0, 2 / (at[2] - at[0]), 0]) for at in triangles])
    levels = np.log10(np.maximum(filters @ power.T, 1e-10))
    return np.asarray((np.maximum(levels, levels.max() - 8) + 4) / 4, np.float32)


def tokens_of(features: NDArray[np.float32]) -> Iterator[int]:
    """The likeliest token at each step. Nothing else leaves the GPU."""
    config = json.loads(wgk.fetch(f"{REPOSITORY}:generation_config.json").read_bytes())
    encoder = wgk.Model(f"{REPOSITORY}:onnx/encoder_model.onnx")
    decoder = wgk.Model(f"{REPOSITORY}:onnx/decoder_model_merged.onnx")
    heard = encoder.run({"input_features": features[None]})["last_hidden_state"]
    empty = decoder.device.zeros((1, heard.shape[2] // 64, 0, 64))  # A head is 64 wide.
    cache = {port.name: empty for port in decoder.inputs if port.name.startswith("past")}

    def step(token: int, is_first: bool = False) -> wgk.Tensor:
        inputs = {"encoder_hidden_states": heard, **cache}
        outputs = decoder.run(
            {"input_ids": [[token]], "use_cache_branch": [not is_first], **inputs}
        )
        for name in cache:
            if is_first or "decoder" in name:  # The audio's keys and values are made only once.
                cache[name] = outputs[name.replace("past_key_values", "present")]
        return outputs["logits"][0, -1]

    def best(logits: wgk.Tensor, allowed: wgk.Tensor) -> int:
        return int(allowed[wgk.arg_max(logits[allowed], keepdims=False)])

    end = config["eos_token_id"]
    words = wgk.upload(np.setdiff1d(np.arange(end + 1), config["suppress_tokens"]))
    languages = wgk.upload(list(config["lang_to_id"].values()))
    # The prompt: a start, the language that Whisper hears, the task, and a wish for plain text.
    step(best(step(config["decoder_start_token_id"], is_first=True), languages))
    step(config["task_to_id"]["transcribe"])
    token = config["no_timestamps_token_id"]
    for _ in range(config["max_length"] - 3):
        if (token := best(step(token), words)) == end:
            return
        yield token
    print("Whisper ran out of room before the end of the speech", file=sys.stderr)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sound", help="a .wav file, or any other that libsndfile reads")
    path = parser.parse_args().sound
    try:
        samples = read(path)
    except (OSError, ValueError, soundfile.SoundFileError) as error:
        parser.error(f"cannot transcribe {path}: {getattr(error, 'error_string', error)}")
    tokenizer = Tokenizer.from_file(str(wgk.fetch(f"{REPOSITORY}:tokenizer.json")))
    print(tokenizer.decode(list(tokens_of(log_mel_spectrogram(samples)))).strip())
