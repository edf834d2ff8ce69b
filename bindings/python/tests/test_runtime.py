"""Packages, devices, errors and the command."""

import ast
import os
import pickle
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import wgk

COMMAND = Path(sys.executable).with_name("wgk")
X = np.array([[4, 1, 3], [0, 9, 5]], np.float32)


def test_load_a_packed_folder(tmp_path):
    subprocess.run([COMMAND, "pack", tmp_path], check=True)
    kernel = wgk.load(tmp_path / "ai.onnx.TopK")
    assert (kernel.name, kernel.inputs, kernel.outputs) == (
        "ai.onnx.TopK",
        ["x"],
        ["values", "indices"],
    )
    assert kernel(x=X, k=1, largest=0)["indices"].numpy().tolist() == [[1], [0]]


def test_optional_and_given_outputs():
    y = wgk.default_device().zeros(X.shape)
    values = {"x": X, "scale": np.ones(3, np.float32)}
    results = wgk.load("LayerNormalization").run(values, wanted=["mean"], outputs={"y": y})
    assert results.keys() == {"y", "mean"}
    np.testing.assert_allclose(y.numpy().std(1), 1, rtol=1e-4)


def test_a_lone_name_or_length_counts_as_a_list():
    gpu = wgk.Device(without="subgroups", quiet=True)
    assert "subgroups" not in gpu.info.features
    assert gpu.zeros(3).shape == (3,)
    assert gpu.upload(X).reshape(6).shape == (6,)
    assert "mean" in gpu.load("LayerNormalization").run({"x": X, "scale": 1.0}, wanted="mean")


def test_one_element_has_its_own_truth():
    assert wgk.reduce_max(X > 8)
    assert not wgk.reduce_max(X > 9)


def test_a_profile_is_checked_against_the_device_and_the_package(tmp_path, capfd):
    package = shutil.copytree(Path(__file__).parents[3] / "examples/leaky_relu", tmp_path / "op")
    profile = tmp_path / "profile.json"
    tune = [COMMAND, "tune", package, "x=[1,2,3]", "--batch-ms", "0.1", "-o", profile]
    subprocess.run(tune, check=True)
    with pytest.raises(wgk.Error, match="stale"):
        wgk.Device(without=["timestamp-query"], quiet=True).use_profile(profile)

    gpu = wgk.Device(quiet=True)
    gpu.use_profile(profile)
    gpu.load(package)(x=X)
    assert "stale" not in capfd.readouterr().err
    shader = package / "leaky-relu.wgsl.jinja"
    shader.write_text(shader.read_text() + "// Changed.\n")
    np.testing.assert_array_equal(gpu.load(package)(x=X)["y"], X)
    assert "LeakyRelu has changed since it was tuned" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: wgk.load("Sofmax"), "Softmax"),
        (lambda: wgk.load("Softmax")(x=X, axsi=0), 'did you mean "axis"'),
        (lambda: wgk.load("Softmax")(x=X, axis=object()), "axis cannot be"),
        (lambda: wgk.load("Softmax")(x=X, axis=2**70), "axis cannot be"),
        (lambda: wgk.load("Softmax").run({"x": X}, variant="absent"), "absent"),
        (lambda: wgk.load("Softmax").run({"x": X}, tunables={"ABSENT": 1}), "ABSENT"),
        (lambda: wgk.load("Softmax").run({"x": X}, outputs={"y": X}), '"y" must be a wgk.Tensor'),
        (lambda: bool(wgk.upload(X)), "neither true nor false"),
        (lambda: wgk.softmax(X, 2), "axis"),
        (lambda: wgk.top_k(X, 4), "4.*3|3.*4"),
    ],
)
def test_errors_name_the_cause(call, message):
    with pytest.raises(wgk.Error, match=message):
        call()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: wgk.Device(0), "adapter must be a string.*not 0"),
        (lambda: wgk.Device(quiet="no"), "quiet must be True or False"),
        (lambda: wgk.Device(limits={"maxBufferSize": 1e6}), "maxBufferSize must be an integer"),
        (lambda: wgk.Device(limits=[1]), "limits must be a dictionary"),
        (lambda: wgk.Device(without=[1]), "each name in without"),
        (lambda: wgk.load(None), "name must be a string"),
        (lambda: wgk.load("\udce9"), "valid Unicode"),
        (lambda: wgk.load("Softmax", trust_remote_code="no"), "trust_remote_code must be"),
        (lambda: wgk.default_device().use_profile(1), "file must be"),
        (lambda: wgk.default_device().zeros((2, 1.5)), r"shape.*not 1\.5"),
        (lambda: wgk.upload(X).reshape(2**70), "each length in shape"),
        (lambda: wgk.load("Softmax").run([X]), "values must be a dictionary"),
        (lambda: wgk.load("Softmax").run({"x": X}, wanted=[0]), "wanted"),
        (lambda: wgk.load("Softmax").run({"x": X}, variant=None), "variant must be"),
    ],
)
def test_an_argument_of_the_wrong_type_is_named(call, message):
    with pytest.raises(wgk.Error, match=message) as caught:
        call()
    assert isinstance(caught.value, TypeError)


def test_an_error_keeps_its_code_between_processes():
    with pytest.raises(wgk.Error) as caught:
        wgk.Device("no such adapter")
    assert pickle.loads(pickle.dumps(caught.value)).code == wgk.ErrorCode.NO_ADAPTER


def test_error_codes_are_those_of_the_header():
    header = (Path(__file__).parents[3] / "include/wgk/error.hpp").read_text()
    names = re.findall(r"^  (\w+),", header, re.MULTILINE)
    assert [(code.value, code.name.lower()) for code in wgk.ErrorCode] == list(enumerate(names))


def test_the_shipped_stub_has_the_extension_s_names():
    def check(node, real):
        stated = {child.name: child for child in node.body if hasattr(child, "name")}
        if isinstance(node, ast.ClassDef):
            stated |= {it.target.id: it for it in node.body if isinstance(it, ast.AnnAssign)}
        assert stated.keys() - {"__init__"} == {name for name in dir(real) if name[0] != "_"}
        for name, child in stated.items():
            if isinstance(child, ast.ClassDef):
                check(child, getattr(real, name))

    folder = Path(wgk.__file__).parent
    assert (folder / "py.typed").exists()
    check(ast.parse((folder / "_core.pyi").read_text()), wgk._core)


def test_arrays_follow_the_tensor_to_its_device():
    weak = wgk.Device(without=["subgroups"], limits={"maxComputeWorkgroupStorageSize": 16384})
    assert "subgroups" not in weak.info.features
    assert weak.info.limits["maxComputeWorkgroupStorageSize"] == 16384
    assert wgk.layer_normalization(X, weak.upload(X[0])).device is weak
    with pytest.raises(wgk.Error, match="another device"):
        wgk.layer_normalization(wgk.upload(X), weak.upload(X[0]))


def test_no_adapter_says_what_to_install():
    result = subprocess.run(
        [sys.executable, "-c", "import wgk; wgk.softmax([1.0])"],
        env=os.environ | {"VK_DRIVER_FILES": os.devnull},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 1
    assert re.search("wgk.*Error: .*[Ii]nstall", result.stderr)


def test_none_is_not_an_axis():
    with pytest.raises(wgk.Error, match="ArgMax: axis cannot be None"):
        wgk.arg_max(X, axis=None)


def test_a_list_of_integers_is_never_rounded():
    assert wgk.arg_max([2**63 + 1, 2**63 + 2, 1]).numpy().tolist() == [1]
    assert wgk.upload([1e19, 1]).dtype == np.float32
    with pytest.raises(wgk.Error, match="neither int64 nor uint64"):
        wgk.upload([2**63, -1])


def test_the_version_is_the_command_s():
    printed = subprocess.check_output([COMMAND, "--version"], text=True)
    assert printed.split() == ["wgk", wgk.__version__]


def test_the_command_passes_on_its_exit_status():
    assert subprocess.run([COMMAND, "run", "Softmax", "x=[1]", "axis=3"]).returncode == 1
    assert subprocess.run([sys.executable, "-m", "wgk", "--no-such-option"]).returncode == 2
