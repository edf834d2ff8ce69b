import os
from pathlib import Path

import numpy as np
import pytest

import suites
import sweep
from program import Program
from worker import Worker
from workload import Workload


def workload_with(scratch, operator, shape, **answers):
    workload = Workload(operator, suites.along(operator, "a", "float32", shape, 1), scratch)
    for name, array in answers.items():
        np.save(workload.file(name), array)
    return workload


def verdict(workload, *outputs):
    return workload.result(1.0, [np.array(output) for output in outputs])["check"]


@pytest.mark.parametrize(
    ("y", "check"),
    [
        ([[0.25, 0.7501]], "same"),
        ([[0.25, 0.76]], "differs"),
        ([[0.25, np.nan]], "differs"),
        ([[0.25]], "differs"),
    ],
)
def test_values_must_be_near(tmp_path: Path, y, check):
    workload = workload_with(tmp_path, "Softmax", [1, 2], y=[[0.25, 0.75]])
    assert verdict(workload, y) == check


def test_indices_may_differ_only_among_ties(tmp_path: Path):
    workload = workload_with(tmp_path, "ArgMin", [1, 3], x=[[1.0, 2.0, 1.0]], y=[[0]])
    assert verdict(workload, [[2]]) == "same"
    assert verdict(workload, [[1]]) == "differs"


def test_without_an_answer_nothing_is_called_the_same(tmp_path: Path):
    assert verdict(workload_with(tmp_path, "Softmax", [1, 2]), [[0.5, 0.5]]) == "unchecked"


def test_a_sample_keeps_the_first_and_last_lines_whole(tmp_path: Path):
    x = np.arange(3 << 20).reshape(3, -1)
    assert np.array_equal(workload_with(tmp_path, "Softmax", list(x.shape)).sample(x), x[[0, 2]])


def test_an_output_without_lines_is_compared_at_both_ends(tmp_path: Path):
    y = np.ones((3 << 20, 1), np.float32)
    workload = workload_with(tmp_path, "Transpose", [1, 3 << 20])
    np.save(workload.file("y"), workload.sample(y))
    assert verdict(workload, y) == "same"
    y[-1] = 2
    assert verdict(workload, y) == "differs"


def test_the_other_shapes_are_152_that_differ_and_mostly_small():
    cases = list(suites.others(None))
    calls = {repr((operator, case | {"name": ""})) for operator, case in cases}
    sizes = [np.prod(case["inputs"]["x"]["shape"]) for _, case in cases]
    assert len(calls) == 152
    assert np.median(sizes) < 1 << 20


def test_a_worker_outlives_an_error_a_crash_and_a_hang():
    worker = Worker("builtins", timeout_seconds=2)
    assert "ValueError" in worker.call("int", "x")["reason"]
    assert worker.call("exec", "import os; os._exit(1)") == {"reason": "its process died"}
    assert worker.call("exec", "import time; time.sleep(60)") == {"reason": "no result within 2 s"}
    assert worker.call("eval", "{'pid': __import__('os').getpid()}")["pid"] != os.getpid()
    worker.close()


def test_the_sweep_spans_its_lengths_at_a_near_constant_size():
    lengths = sweep.lengths(1 << 24)
    assert lengths[:7] == [2, 3, 4, 7, 8, 13, 16]
    assert lengths[-1] == 1 << 24
    for position in ("last", "middle", "first"):
        for length in lengths:
            shape, axis = sweep.shape_of(position, length, 1 << 26)
            assert shape[axis] == length
            assert 0.7 <= np.prod(shape) / (1 << 26) <= 1


def test_a_benchmark_that_is_cut_short_keeps_its_cases(tmp_path: Path):
    wgk = tmp_path / "wgk"
    wgk.write_text("""#!/bin/sh\necho '{"cases": [{"name": "a", "status": "timed"}'; exit 3""")
    wgk.chmod(0o755)
    a, b = Program(str(wgk)).bench("Softmax", [{"name": "a"}, {"name": "b"}])["cases"]
    assert (a["status"], b["status"]) == ("timed", "failed")
    assert "status 3" in b["reason"]
