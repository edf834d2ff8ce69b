"""What goes up to the GPU comes back the same, however it lay in memory."""

import ctypes
import gc
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest

import wgk

GRID = np.arange(24, dtype=np.float32).reshape(4, 6)
LAYOUTS = {
    "transposed": GRID.T,
    "sliced": GRID[1:, ::2],
    "reversed": GRID[::-1, ::-1],
    "broadcast": np.broadcast_to(GRID[0], (3, 6)),
    "scalar": GRID[1, 2, ...],
    "empty": GRID[:0],
}


class Foreign:
    """Another library's tensor: DLPack and nothing else."""

    def __init__(self, array, device_type=1):
        self.array = array
        self.device_type = device_type

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.device_type, 0


class ForeignBFloat16(Foreign):
    """Relabels uint16 as bfloat16, which NumPy cannot export. It predates DLPack 1.0, too."""

    def __dlpack__(self):
        capsule = self.array.__dlpack__()
        pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
            ("PyCapsule_GetPointer", ctypes.pythonapi)
        )
        type_code_offset, bfloat = 20, 4
        ctypes.c_uint8.from_address(pointer(capsule, b"dltensor") + type_code_offset).value = bfloat
        return capsule


@pytest.mark.parametrize("wrap", [np.asarray, Foreign])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout, wrap):
    array = LAYOUTS[layout]
    np.testing.assert_array_equal(wgk.upload(wrap(array)).numpy(), array, strict=True)


@pytest.mark.parametrize(
    "name",
    [
        "float32",
        "float16",
        "bfloat16",
        "int8",
        "int16",
        "int32",
        "int64",
        "uint8",
        "uint32",
        "uint64",
        "bool",
    ],
)
def test_types(name):
    array = np.array([0, 1, 127]).astype(name)
    np.testing.assert_array_equal(wgk.upload(array).numpy(), array, strict=True)


def test_big_endian():
    np.testing.assert_array_equal(wgk.upload(GRID.astype(">f4")).numpy(), GRID, strict=True)


def test_bfloat16_through_dlpack():
    array = GRID.astype(ml_dtypes.bfloat16).T
    tensor = wgk.upload(ForeignBFloat16(array.view(np.uint16)))
    np.testing.assert_array_equal(tensor.numpy(), array, strict=True)


def test_ml_dtypes_is_loaded_only_for_bfloat16():
    script = """import sys, wgk
assert wgk.upload([1.0]).dtype == "float32" and "ml_dtypes" not in sys.modules
assert wgk.default_device().zeros([1], "bfloat16").numpy().dtype.name == "bfloat16"
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_python_numbers():
    assert wgk.upload([[0.5, 1]]).dtype == np.float32
    assert wgk.upload([2**53 + 1]).numpy().tolist() == [2**53 + 1]


def test_upload_is_a_copy():
    array = GRID.copy()
    tensor = wgk.upload(array)
    array[:] = 0
    np.testing.assert_array_equal(tensor, GRID)


def test_a_tensor_outlives_its_device():
    tensor = wgk.Device(quiet=True).upload(GRID).reshape([24])
    gc.collect()
    np.testing.assert_array_equal(tensor, GRID.ravel())


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.zeros(2), r'float64.*astype\("float32"\)'),
        (np.zeros(2, np.uint16), "uint16"),
        (np.zeros(2, np.complex64), "complex64"),
        (["a"], "cannot make a tensor"),
        (None, "cannot make a tensor"),
        (np.ma.array(GRID, mask=GRID > 3), "mask"),
        (Foreign(GRID, device_type=2), "copy it to the CPU"),
    ],
)
def test_refusals(data, message):
    with pytest.raises(wgk.Error, match=message):
        wgk.upload(data)
