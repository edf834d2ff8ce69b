"""The commands on the checkout's own program, at sizes that a software adapter gets through."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

FOLDER = Path(__file__).parent.parent


def records_of(script, results, *options):
    subprocess.run([sys.executable, FOLDER / script, "-o", results, *options], check=True)
    return [case["wgk"] for case in json.loads(results.read_text())["cases"]]


@pytest.mark.parametrize(
    ("suite", "name", "check"),
    [
        ("core", "decode-float32", "right"),
        ("others", "mixtral", "right"),
        ("products", "small_cube", "unchecked"),
    ],
)
def test_a_comparison_times_its_cases(tmp_path, suite, name, check):
    options = ["--suite", suite, "--filter", name, "--peers", "pytorch"]
    records = records_of("compare.py", tmp_path / "results.json", *options)
    assert {(record["status"], record["check"]) for record in records} == {("timed", check)}


def test_a_sweep_times_and_checks_its_cases(tmp_path):
    options = ["--mebibytes", "1", "--check", "--operators", "LayerNormalization"]
    records = records_of("sweep.py", tmp_path / "results.json", *options)
    assert {(record["status"], record["check"]) for record in records} == {("timed", "right")}
