"""Seeded random graphs, with and without rewrites, against ONNX Runtime's CPU provider."""

import os

import numpy as np
import onnxruntime
import pytest
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun
from random_graphs import LENGTHS, UNSUITED, Graph

import wgk

# As Python's range takes them: "30", or "3,20000,16".
SEEDS = range(*map(int, os.environ.get("WGK_RANDOM_GRAPHS", "30").split(",")))
OPTIONS = onnxruntime.SessionOptions()
OPTIONS.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
OPTIONS.intra_op_num_threads = 1
OPTIONS.log_severity_level = 4


class Gather(OpRun):
    """The reference's own lets any index pass where the result is empty."""

    def _run(self, data, indices, axis=None):
        np.take(np.arange(data.shape[axis]), indices)
        return (np.take(data, indices, axis),)


def from_reference(model, feeds):
    try:
        return ReferenceEvaluator(model, new_ops=[Gather]).run(None, feeds)
    except UNSUITED:
        return None


def from_onnx_runtime(model, feeds):
    try:
        return onnxruntime.InferenceSession(model.SerializeToString(), OPTIONS).run(None, feeds)
    except Exception as error:
        assert "ONNXRuntimeError" in str(error)
        return None


def is_close(actual, expected):
    if (actual.shape, actual.dtype) != (expected.shape, expected.dtype):
        return False
    if expected.dtype == np.int64:
        return np.array_equal(actual, expected)
    largest = np.abs(expected).max(initial=1, where=np.isfinite(expected))
    return np.allclose(actual, expected, rtol=0, atol=1e-4 * largest, equal_nan=True)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_graph_agrees(seed):
    """ONNX's reference settles what ONNX Runtime refuses or has wrong, as with empty tensors."""
    graph = Graph(seed)
    proto = graph.model()
    models = [wgk.Model(proto.SerializeToString(), fuse=fuse) for fuse in (True, False)]
    for length in LENGTHS:
        feeds = graph.feeds(length)
        theirs, reference = from_onnx_runtime(proto, feeds), from_reference(proto, feeds)
        if length != LENGTHS[0] and (theirs is None or reference is None):
            continue
        for model in models:
            outputs = model.run(feeds)
            for index, name in enumerate(graph.outputs):
                got = outputs[name].numpy()
                answers = [np.asarray(side[index]) for side in (theirs, reference) if side]
                assert any(is_close(got, it) for it in answers), (length, name, got, answers)
