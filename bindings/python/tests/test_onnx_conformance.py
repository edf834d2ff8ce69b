"""ONNX's own backend test runner, on every node case that wgk says it can run."""

import re
import runpy
import unittest
from pathlib import Path

import numpy as np
import onnx.backend.test
import pytest
from onnx.backend.test.loader import load_model_tests

import wgk
import wgk.onnx

LEAST_PASSING = 1800
# Its graph loses the answer in log(1 + tiny), so ONNX's own reference fails it too.
IMPOSSIBLE = re.compile("test_logsoftmax_small_log_probability_.*_expanded.*")
# Their stated answers are NumPy's random numbers, which ONNX does not ask for.
RANDOM = re.compile("test_bernoulli.*")
# An input's value asks for training, so only the run can refuse it.
TRAINING = re.compile("test_training_dropout(_default)?(_mask)?")
# Their stated answers have float32's noise, at twice the tolerance, where the truth is 0.
NOISY = ["test_dft_inverse", "test_dft_inverse_opset19"]
# Its stated answer was rounded to float16 inside Softmax, so two elements differ from ours.
ROUNDED = "test_attention_4d_causal_fp16_expanded"

MODELS = {case.name: case.model for case in load_model_tests(kind="node")}
ACCEPTED = sorted(name for name, model in MODELS.items() if wgk.onnx.is_compatible(model))
PASSING = [n for n in ACCEPTED if not IMPOSSIBLE.fullmatch(n) and not RANDOM.fullmatch(n)]
PASSING = [
    name for name in PASSING if name not in [ROUNDED, *NOISY] and not TRAINING.fullmatch(name)
]


@pytest.fixture(scope="module")
def runner_tests():
    return onnx.backend.test.BackendTest(wgk.onnx, __name__).tests


@pytest.mark.parametrize("name", PASSING)
def test_case(runner_tests, name):
    try:
        runner_tests(f"{name}_cpu").debug()
    except unittest.SkipTest as skip:
        pytest.fail(f"the runner skipped the case: {skip}")


def test_the_rounded_case_comes_nearer_the_truth_than_its_stated_answer():
    (case,) = (case for case in load_model_tests(kind="node") if case.name == ROUNDED)
    ((inputs, (stated,)),) = case.data_sets
    q, k, v = (x.astype(np.float64) for x in inputs)
    weights = np.tril(np.exp(q @ k.swapaxes(-1, -2) / np.sqrt(q.shape[-1])))
    truth = weights @ v / weights.sum(-1, keepdims=True)
    (got,) = wgk.onnx.prepare(case.model).run(inputs)
    assert np.abs(got / truth - 1).max() < np.abs(stated / truth - 1).max() < case.rtol


def test_enough_cases_pass():
    assert len(PASSING) >= LEAST_PASSING


@pytest.mark.parametrize("name", NOISY)
def test_the_noisy_cases_agree_with_float64(name):
    (case,) = (case for case in load_model_tests(kind="node") if case.name == name)
    ((inputs, _),) = case.data_sets
    truth = np.fft.ifft(inputs[0].astype(np.float64) @ [1, 1j], axis=1)
    (got,) = wgk.onnx.prepare(case.model).run(inputs)
    np.testing.assert_allclose(got, np.stack([truth.real, truth.imag], -1), case.rtol, case.atol)


@pytest.mark.parametrize("name", list(filter(TRAINING.fullmatch, ACCEPTED)))
def test_training_is_refused(runner_tests, name):
    with pytest.raises(wgk.Error, match="training mode"):
        runner_tests(f"{name}_cpu").debug()


def test_every_other_case_is_refused_at_load_in_a_few_lines():
    for name in MODELS.keys() - ACCEPTED:
        with pytest.raises(wgk.Error) as caught:
            wgk.onnx.prepare(MODELS[name])
        assert len(str(caught.value)) < 2000, name


def test_the_page_of_operators_is_current():
    root = Path(__file__).parents[3]
    page = runpy.run_path(str(root / "scripts/list_operators.py"))["page"]()
    assert page + "\n" == (root / "docs/onnx-operators.md").read_text()
