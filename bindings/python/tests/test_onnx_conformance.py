"""ONNX's own backend test runner, on every case that is made of wgk's operators."""

import collections
import unittest
from pathlib import Path

import onnx
import onnx.backend.test
import pytest
from onnx.backend.test.loader import load_model_tests

import wgk
import wgk.onnx

CORE = {"Softmax", "LayerNormalization", "ReduceSumSquare", "ArgMin", "TopK"}
REDUCTIONS = ["Sum", "Mean", "Max", "Min", "Prod", "L1", "L2", "LogSum", "LogSumExp"]
OPERATORS = CORE | {"ArgMax", "LogSoftmax", "RMSNormalization"} | {f"Reduce{r}" for r in REDUCTIONS}


def models_of(*kinds):
    cases = [case for kind in kinds for case in load_model_tests(kind=kind)]
    models = {case.name: onnx.load(Path(case.model_dir, "model.onnx")) for case in cases}
    return {n: m for n, m in models.items() if {node.op_type for node in m.graph.node} <= OPERATORS}


def is_float64(model):
    return model.graph.input[0].type.tensor_type.elem_type == onnx.TensorProto.DOUBLE


NODE_MODELS = models_of("node")
FLOAT64 = [name for name, model in NODE_MODELS.items() if is_float64(model)]
OPSET_6 = models_of("pytorch-converted", "pytorch-operator")


@pytest.fixture(scope="module")
def runner_tests():
    return onnx.backend.test.BackendTest(wgk.onnx, __name__).tests


@pytest.mark.parametrize("name", sorted({*NODE_MODELS, *OPSET_6} - {*FLOAT64}))
def test_case(runner_tests, name):
    try:
        runner_tests(f"{name}_cpu").debug()
    except unittest.SkipTest as skip:
        pytest.fail(f"the runner skipped the case: {skip}")


@pytest.mark.parametrize("name", FLOAT64)
def test_float64_is_refused_by_name(name):
    assert not wgk.onnx.is_compatible(NODE_MODELS[name])
    with pytest.raises(wgk.Error, match='"data" is float64'):
        wgk.onnx.prepare(NODE_MODELS[name])


def test_no_case_is_missed():
    counts = collections.Counter(model.graph.node[0].op_type for model in NODE_MODELS.values())
    assert counts.keys() == OPERATORS
    assert sum(counts[operator] for operator in CORE) == 58
    assert (len(NODE_MODELS), len(FLOAT64), len(OPSET_6)) == (181, 8, 10)
    assert not any(NODE_MODELS[name].graph.node[0].op_type in CORE for name in FLOAT64)
