"""Trained models from the Hub, through both of PyTorch's exporters."""

import numpy as np
import pytest
import transformers as hf
from exports import EXPORTERS, assert_agrees, export

pytestmark = pytest.mark.parametrize("exporter", EXPORTERS)


def noise(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def images(*shape):
    return {"pixel_values": noise(*shape)}


def test_resnet_50(exporter, tmp_path):
    model = hf.AutoModelForImageClassification.from_pretrained("microsoft/resnet-50")
    free = {"pixel_values": {0: "batch", 2: "height", 3: "width"}}
    path = export(model, images(2, 3, 224, 224), ["logits"], tmp_path / "m.onnx", exporter, free)
    assert_agrees(path, images(1, 3, 224, 224), images(2, 3, 65, 97))


def test_vit(exporter, tmp_path):
    model = hf.AutoModelForImageClassification.from_pretrained("google/vit-base-patch16-224")
    inputs = images(1, 3, 224, 224)
    assert_agrees(export(model, inputs, ["logits"], tmp_path / "m.onnx", exporter), inputs)


def test_detr(exporter, tmp_path):
    model = hf.AutoModelForObjectDetection.from_pretrained("facebook/detr-resnet-50")
    inputs = images(1, 3, 160, 200) | {"pixel_mask": np.ones((1, 160, 200), np.int64)}
    inputs["pixel_mask"][..., 150:] = 0
    outputs = ["logits", "pred_boxes"]
    assert_agrees(export(model, inputs, outputs, tmp_path / "m.onnx", exporter), inputs)


def test_whisper_encoder(exporter, tmp_path):
    model = hf.WhisperModel.from_pretrained("openai/whisper-tiny").encoder
    inputs = {"input_features": noise(1, 80, 3000) / 2}
    outputs = ["last_hidden_state"]
    assert_agrees(export(model, inputs, outputs, tmp_path / "m.onnx", exporter), inputs)


def test_whisper_decoder(exporter, tmp_path):
    def inputs(tokens, frames):
        ids = np.int64([[50258, 50259, 50359, 50363, 440, 1702, 6292][:tokens]])
        return {"input_ids": ids, "encoder_hidden_states": noise(1, frames, 384)}

    model = hf.WhisperModel.from_pretrained("openai/whisper-tiny").decoder
    free = {"input_ids": {1: "tokens"}, "encoder_hidden_states": {1: "frames"}}
    outputs = ["last_hidden_state"]
    path = export(model, inputs(5, 50), outputs, tmp_path / "m.onnx", exporter, free)
    assert_agrees(path, inputs(7, 1500), inputs(2, 33))
