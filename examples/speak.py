"""Speaks phonemes, as `espeak-ng -q --ipa TEXT` prints them, into a .wav file with Piper."""

import argparse
import json
import unicodedata
import wave

import numpy as np

import wgk

VOICE = "rhasspy/piper-voices:en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
SENTENCE = "ɡˈʊd mˈɔːnɪŋ, hˈaʊ ɑː juː tədˈeɪ?"  # noqa: RUF001

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("output", help="the .wav file to write")
parser.add_argument("phonemes", nargs="?", default=SENTENCE)
arguments = parser.parse_args()

voice = json.loads(wgk.fetch(f"{VOICE}.json").read_bytes())
table = voice["phoneme_id_map"]
# The voice takes a letter and its accent apart.
phonemes = unicodedata.normalize("NFD", " ".join(arguments.phonemes.split()))
if unknown := sorted(set(phonemes) - set(table)):
    parser.error(f"the voice has no phoneme {', '.join(map(repr, unknown))}; it takes IPA")
if not phonemes:
    parser.error("there is nothing to say")

# Piper marks the start with ^ and the end with $, and puts _ between any two.
ids = [number for phoneme in "_".join(f"^{phonemes}$") for number in table[phoneme]]
scales = [voice["inference"][name] for name in ("noise_scale", "length_scale", "noise_w")]
outputs = wgk.Model(VOICE).run({"input": [ids], "input_lengths": [len(ids)], "scales": scales})
samples = outputs["output"].numpy().ravel()

rate = voice["audio"]["sample_rate"]
with open(arguments.output, "wb") as file, wave.open(file, "wb") as sound:
    sound.setnchannels(1)
    sound.setsampwidth(2)
    sound.setframerate(rate)
    sound.writeframes(np.round(samples.clip(-1, 1) * 32767).astype(np.int16).tobytes())
print(f"{arguments.output}: {len(samples) / rate:.1f} s")
