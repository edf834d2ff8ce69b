"""ONNX's own backend test runner, on every node case that wgk says it can run."""

import unittest
from pathlib import Path

import onnx
import onnx.backend.test
import pytest
from onnx.backend.test.loader import load_model_tests

import wgk
import wgk.onnx

LEAST_ACCEPTED = 1000


def model_of(case):
    return case.model or onnx.load(Path(case.model_dir, "model.onnx"))


MODELS = {case.name: model_of(case) for case in load_model_tests(kind="node")}
ACCEPTED = sorted(name for name, model in MODELS.items() if wgk.onnx.is_compatible(model))


@pytest.fixture(scope="module")
def runner_tests():
    return onnx.backend.test.BackendTest(wgk.onnx, __name__).tests


@pytest.mark.parametrize("name", ACCEPTED)
def test_case(runner_tests, name):
    try:
        runner_tests(f"{name}_cpu").debug()
    except unittest.SkipTest as skip:
        pytest.fail(f"the runner skipped the case: {skip}")


def test_enough_cases_are_accepted():
    assert len(ACCEPTED) >= LEAST_ACCEPTED


def test_every_other_case_is_refused_at_load_in_a_few_lines():
    for name in MODELS.keys() - ACCEPTED:
        with pytest.raises(wgk.Error) as caught:
            wgk.onnx.prepare(MODELS[name])
        assert len(str(caught.value)) < 2000, name
