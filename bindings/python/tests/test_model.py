"""wgk.Model: its sources, its inputs and its options."""

import shutil
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx.parser
import pytest

import wgk


def model_bytes(signature, body):
    text = f'<ir_version: 10, opset_import: ["": 21]> graph {signature} {{ {body} }}'
    return onnx.parser.parse_model(text).SerializeToString()


LOOKUP = model_bytes(
    "(float[3,2] table, int64[n,?] ids) => (float[n,?,2] rows, float[3,2] negated)",
    "rows = Gather(table, ids) negated = Neg(table)",
)
TABLE = np.float32([[1, 2], [3, 4], [5, 6]])


def test_a_model_comes_from_a_path_or_from_bytes(tmp_path):
    path = tmp_path / "lookup.onnx"
    path.write_bytes(LOOKUP)
    for source in (path, str(path), LOOKUP, bytearray(LOOKUP)):
        outputs = wgk.Model(source).run({"table": TABLE, "ids": [[2, 0]]})
        assert list(outputs) == ["rows", "negated"]
        assert outputs["rows"].numpy().tolist() == [[[5, 6], [1, 2]]]


def test_ports_are_as_declared():
    model = wgk.Model(LOOKUP)
    assert model.inputs == [
        wgk.ModelPort("table", np.dtype("float32"), (3, 2), False),
        wgk.ModelPort("ids", np.dtype("int64"), ("n", None), False),
    ]
    assert [port.name for port in model.outputs] == ["rows", "negated"]


def test_tensors_go_from_run_to_run_and_indices_are_inputs():
    model = wgk.Model(LOOKUP, fuse=False)
    first = model.run({"table": TABLE[::-1], "ids": np.int64([[0]])})
    second = model.run({"table": first["negated"], "ids": wgk.arg_max(TABLE)})
    assert second["rows"].numpy().tolist() == [[[-1, -2], [-1, -2]]]
    assert first["rows"].numpy().tolist() == [[[5, 6]]]


@pytest.mark.parametrize(
    ("declared", "dtype"),
    [("float16", "f2"), ("bfloat16", ml_dtypes.bfloat16), ("uint16", "u2"), ("bool", "?")],
)
def test_a_list_takes_the_declared_type(declared, dtype):
    model = wgk.Model(model_bytes(f"({declared}[n] x) => ({declared}[n] y)", "y = Identity(x)"))
    for values in ([1, 0], []):
        got = model.run({"x": values})["y"].numpy()
        np.testing.assert_array_equal(got, np.array(values, dtype), strict=True)
    with pytest.raises(wgk.Error, match='input "x"'):
        model.run({"x": [1e39 if "float" in declared else 70000]})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"ids": np.int32([[0]])}, 'input "ids".*int64, not int32'),
        ({"ids": [[0.5]]}, 'input "ids": int64 cannot hold 0.5'),
        ({"ids": [[0], [1, 2]]}, 'input "ids": cannot make a tensor'),
        ({"table": TABLE.astype(float)}, 'input "table".*float32, not float64'),
        ({"table": TABLE.T}, r'"table".*\[2, 3\]'),
        ({"tabel": TABLE}, '"tabel".*"table"'),
        ({"ids": [[3]]}, "out of range"),
    ],
)
def test_a_bad_input_is_named(change, message):
    with pytest.raises(wgk.Error, match=message):
        wgk.Model(LOOKUP).run({"table": TABLE, "ids": [[0]]} | change)["rows"].numpy()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: wgk.Model(3), "a path, a Hub name or bytes, not int"),
        (lambda: wgk.Model(LOOKUP, "cuda"), "device must be a wgk.Device"),
        (lambda: wgk.Model(LOOKUP, packages=[1]), "each path in packages"),
        (lambda: wgk.Model(LOOKUP).run([TABLE]), "inputs must be a dictionary"),
        (lambda: wgk.Model("absent.onnx"), "absent.onnx"),
        (lambda: wgk.Model(LOOKUP[:40]), "cut|ONNX"),
    ],
)
def test_a_bad_argument_is_named(call, message):
    with pytest.raises(wgk.Error, match=message):
        call()


def test_a_model_runs_on_its_own_device():
    gpu = wgk.Device(default_limits=True, quiet=True)
    model = wgk.Model(LOOKUP, device=gpu)
    assert model.run({"table": TABLE, "ids": [[0]]})["rows"].device is gpu
    with pytest.raises(wgk.Error, match=r'input "table".*another device'):
        model.run({"table": wgk.upload(TABLE), "ids": [[0]]})


def test_a_package_stands_in_for_the_built_in_one(tmp_path):
    package = shutil.copytree(Path(__file__).parents[3] / "examples/leaky_relu", tmp_path / "op")
    manifest = package / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"attrs.alpha"', '"attrs.alpha * 3"'))
    source = model_bytes("(float[2] x) => (float[2] y)", "y = LeakyRelu<alpha = 0.25>(x)")
    for packages, slope in (([], 0.25), ([package], 0.75)):
        y = wgk.Model(source, packages=packages).run({"x": [-1, 1]})["y"]
        assert y.numpy().tolist() == [-slope, 1]
