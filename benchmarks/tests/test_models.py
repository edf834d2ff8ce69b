"""The model benchmark's check of agreement, and its skeletons."""

import numpy as np
import onnx.parser
import pytest

import models
import skeleton

OUTPUT = np.float32([[4, -8]])


@pytest.mark.parametrize(
    ("output", "agrees"),
    [(OUTPUT + 1e-4, True), (OUTPUT + 1e-2, False), (OUTPUT * np.nan, False), (OUTPUT[0], False)],
)
def test_a_peer_must_agree(output, agrees):
    results = {
        "first": {"1x1": models.Result(1.0, OUTPUT, "")},
        "second": {"1x1": models.Result(2.0, output, "")},
    }
    assert models.report(results, ["1x1"], models.TOLERANCES["float32"]) == agrees


def test_a_filled_skeleton_has_other_weights_of_the_same_spread(tmp_path):
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 13]> graph () => (float[] y) { y = Sum(a, b, c) }'
    )
    random = np.random.default_rng(1)
    weights = {"a": random.normal(3, 2, 9999), "b": [7], "c": random.normal(0, 0.1, (9, 9999))}
    for name, values in weights.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(values), name))
    onnx.save(model, tmp_path / "real.onnx")
    skeleton.strip(tmp_path / "real.onnx", tmp_path / "bare.onnx")
    assert (tmp_path / "bare.onnx").stat().st_size < 1000

    filled = onnx.load(skeleton.fill(tmp_path / "bare.onnx", tmp_path / "filled"))
    a, b, c = map(onnx.numpy_helper.to_array, filled.graph.initializer)
    assert b.tolist() == [7]
    assert [a.mean(), a.std(), c.std()] == pytest.approx([3, 2, 0.1], rel=0.05)
    assert not np.allclose(a, weights["a"])
