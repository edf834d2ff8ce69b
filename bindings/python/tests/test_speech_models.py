"""Piper and Kokoro from the Hub, against ONNX Runtime's CPU provider.

Kokoro magnifies rounding: its sine source sums a phase, the angle of its spectrum jumps at pi, and
in the quantised form a code flips. Run this file to see how far ONNX Runtime itself then moves.
"""

import json

import numpy as np
import onnx
import onnxruntime
import pytest
from devices import device

import wgk

PIPER = "rhasspy/piper-voices:en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
FLOAT = onnx.TensorProto.FLOAT
GENERATOR = "/decoder/decoder/generator"
KOKORO_INPUTS = {
    "input_ids": np.int64([[0, 50, 83, 54, 156, 57, 135, 0]]),
    # Most random styles give a roar. This one gives the loudness of speech.
    "style": np.random.default_rng(1).normal(0, 0.1, (1, 256)).astype(np.float32),
    "speed": np.float32([4.9]),  # No duration is then near half a frame.
}
# The durations, the pitch, and what the decoder gives the generator.
BEFORE_THE_SOURCE = [
    f"{name}_output_0" for name in ["/encoder/Div", "/encoder/Squeeze", f"{GENERATOR}/LeakyRelu"]
]
# Of those three and of the spectrum: twice the most that disturbed runs of ONNX Runtime moved.
DRIFT = {"model": [5e-6, 3e-6, 4e-6, 2], "model_quantized": [0.18, 0.07, 0.14, 7.5]}


def reference(model, inputs):
    options = onnxruntime.SessionOptions()
    # Without VNNI, x86's products of bytes would saturate.
    options.add_session_config_entry("session.x64quantprecision", "1")
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    names = [port.name for port in session.get_outputs()]
    return dict(zip(names, session.run(None, inputs), strict=True))


def distance(got, wanted):
    assert got.shape == wanted.shape
    return np.linalg.norm(got - wanted) / np.linalg.norm(wanted)


def test_piper_without_noise():
    table = json.loads(wgk.fetch(f"{PIPER}.json").read_bytes())["phoneme_id_map"]
    ids = [table[phoneme][0] for phoneme in "_".join("^həlˈoʊ$")]  # noqa: RUF001
    inputs = {
        "input": np.int64([ids]),
        "input_lengths": np.int64([len(ids)]),
        "scales": np.float32([0, 1, 0]),
    }
    got = wgk.Model(PIPER, device()).run(inputs)["output"].numpy()
    assert distance(got, reference(wgk.fetch(PIPER), inputs)["output"]) < 1e-4


def quantised_states(model):
    return [node.output[0] for node in model.graph.node if node.op_type == "DynamicQuantizeLSTM"]


def kokoro(form):
    """With more outputs: all that a node which magnifies rounding reads."""
    model = onnx.load(wgk.fetch(f"onnx-community/Kokoro-82M-v1.0-ONNX:onnx/{form}.onnx"))
    cuts = [
        node.input[0]
        for node in model.graph.node
        if node.op_type.startswith("DynamicQuantize") and node.input[0] not in KOKORO_INPUTS
    ]
    cuts += [f"{GENERATOR}/{name}_output_0" for name in ["m_source/l_sin_gen/Resize_1", "STFT"]]
    cuts = list(dict.fromkeys(BEFORE_THE_SOURCE + cuts + quantised_states(model)))
    model.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, cuts))
    return model, cuts


def with_real_edges(model):
    """The first and last bins of a real signal's spectrum are real. ONNX Runtime leaves rounding
    errors in their imaginary parts, and by the sign of those the model chooses between pi and -pi.
    """
    edges = np.ones((11, 2), np.float32)
    edges[[0, -1], 1] = 0
    model.graph.initializer.append(onnx.numpy_helper.from_array(edges, "edges"))
    at, stft = next(it for it in enumerate(model.graph.node) if it[1].op_type == "STFT")
    model.graph.node.insert(at + 1, onnx.helper.make_node("Mul", ["rough", "edges"], stft.output))
    stft.output[0] = "rough"
    return model.SerializeToString()


def drift(got, wanted):
    """The last is that of the spectrogram, in decibels, over bands of 750 Hz."""

    def levels(waveform):
        frames = np.lib.stride_tricks.sliding_window_view(waveform[0], 512)[::128]
        power = np.abs(np.fft.rfft(frames * np.hanning(512))[:, 1:]) ** 2
        return 10 * np.log10(power.reshape(len(frames), 16, 16).sum(2) + 1e-6)

    spectrum = np.abs(levels(got["waveform"]) - levels(wanted["waveform"])).mean()
    return [*(distance(got[name], wanted[name]) for name in BEFORE_THE_SOURCE), spectrum]


@pytest.mark.parametrize("form", DRIFT)
def test_kokoro(form):
    model, cuts = kokoro(form)
    outputs = wgk.Model(model.SerializeToString(), device()).run(KOKORO_INPUTS)
    got = {name: tensor.numpy() for name, tensor in outputs.items()}
    wanted = reference(with_real_edges(model), KOKORO_INPUTS)
    np.testing.assert_array_less(drift(got, wanted), DRIFT[form])

    # Given our value at each cut, ONNX Runtime must reach ours at the next, with no drift.
    given = {f"our {name}": got[name] for name in cuts}
    for node in model.graph.node:
        node.input[:] = [f"our {name}" if name in cuts else name for name in node.input]
    for name, x in given.items():
        model.graph.input.append(onnx.helper.make_tensor_value_info(name, FLOAT, x.shape))
    wanted = reference(model.SerializeToString(), KOKORO_INPUTS | given)
    for name, x in got.items():
        # No cut can be made between an LSTM's steps, where a code may still flip.
        assert distance(x, wanted[name]) < (2**-7 if name in quantised_states(model) else 1e-4), (
            name
        )


def disturbed_drifts(form, runs=8):
    """Each run moves every float32 weight by about one unit in its last place."""
    model, _ = kokoro(form)
    wanted = reference(with_real_edges(model), KOKORO_INPUTS)
    weights = [(it, onnx.numpy_helper.to_array(it)) for it in model.graph.initializer]
    random = np.random.default_rng(0)
    for _ in range(runs):
        for tensor, x in weights:
            # Other small ones may be settings.
            if x.dtype == np.float32 and (x.size >= 64 or tensor.name.endswith("_scale")):
                moved = x.view(np.int32) + random.integers(-1, 2, x.shape, np.int32) * (x != 0)
                tensor.CopyFrom(onnx.numpy_helper.from_array(moved.view(np.float32), tensor.name))
        yield drift(reference(model.SerializeToString(), KOKORO_INPUTS), wanted)


if __name__ == "__main__":
    for form in DRIFT:
        print(form, np.max(list(disturbed_drifts(form)), axis=0))
