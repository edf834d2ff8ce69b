"""Seeded random graphs, with and without rewrites, against ONNX Runtime's CPU provider."""

import os

import numpy as np
import onnxruntime
import pytest
from onnx.reference import ReferenceEvaluator
from random_graphs import LENGTHS, UNSUITED, Gather, Graph

import wgk

# As Python's range takes them: "30", or "3,20000,16".
SEEDS = range(*map(int, os.environ.get("WGK_RANDOM_GRAPHS", "30").split(",")))
OPTIONS = onnxruntime.SessionOptions()
OPTIONS.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
OPTIONS.intra_op_num_threads = 1
OPTIONS.log_severity_level = 4


def from_reference(model, feeds):
    """Every value, by name."""
    try:
        return ReferenceEvaluator(model, new_ops=[Gather]).run(None, feeds, intermediate=True)
    except UNSUITED:
        return None


def from_onnx_runtime(model, feeds):
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString(), OPTIONS)
        return dict(
            zip([it.name for it in model.graph.output], session.run(None, feeds), strict=True)
        )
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
    """ONNX's reference settles what ONNX Runtime has wrong, and empty tensors, which crash it."""
    graph = Graph(seed)
    proto = graph.model()
    models = [wgk.Model(proto.SerializeToString(), fuse=fuse) for fuse in (True, False)]
    for length in LENGTHS:
        feeds = graph.feeds(length)
        reference = from_reference(proto, feeds)
        assert reference is not None or length != LENGTHS[0]
        if reference is None:
            continue
        has_empty = any(np.size(it) == 0 for k, it in reference.items() if k not in graph.constants)
        theirs = None if has_empty else from_onnx_runtime(proto, feeds)
        assert theirs is not None or has_empty or length != LENGTHS[0]
        # The reference lets some illegal windows pass.
        if theirs is None and graph.has_windows:
            continue
        for model in models:
            outputs = model.run(feeds)
            for name in graph.outputs:
                got = outputs[name].numpy()
                answers = [np.asarray(side[name]) for side in (theirs, reference) if side]
                assert any(is_close(got, it) for it in answers), (length, name, got, answers)
