"""What goes up to the GPU comes back the same, however it lay in memory."""

import ctypes
import gc
import subprocess
import sys
import tracemalloc
from array import array as packed_array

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


class Relabelled(Foreign):
    """Sets a byte of the DLTensor to what NumPy cannot export. It predates DLPack 1.0, too."""

    DEVICE_TYPE, TYPE_CODE = 8, 20

    def __init__(self, array, offset, value, device_type=1):
        super().__init__(array, device_type)
        self.offset = offset
        self.value = value

    def __dlpack__(self):
        capsule = self.array.__dlpack__()
        pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
            ("PyCapsule_GetPointer", ctypes.pythonapi)
        )
        ctypes.c_uint8.from_address(pointer(capsule, b"dltensor") + self.offset).value = self.value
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
        "uint16",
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
    tensor = wgk.upload(Relabelled(array.view(np.uint16), Relabelled.TYPE_CODE, 4))
    np.testing.assert_array_equal(tensor.numpy(), array, strict=True)


@pytest.mark.parametrize(("announced", "in_capsule"), [(3, 1), (3, 3), (11, 11)])
def test_pinned_memory_is_the_host_s(announced, in_capsule):
    pinned = Relabelled(GRID.T, Relabelled.DEVICE_TYPE, in_capsule, announced)
    np.testing.assert_array_equal(wgk.upload(pinned).numpy(), GRID.T, strict=True)


def test_ml_dtypes_is_loaded_only_for_bfloat16():
    script = """import sys, wgk
assert wgk.upload([1.0]).dtype == "float32" and "ml_dtypes" not in sys.modules
assert wgk.default_device().zeros([1], "bfloat16").numpy().dtype.name == "bfloat16"
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_python_numbers():
    assert wgk.upload([[0.5, 1]]).dtype == np.float32
    assert wgk.upload([2**53 + 1]).numpy().tolist() == [2**53 + 1]


def test_a_list_of_arrays_keeps_their_type():
    np.testing.assert_array_equal(wgk.upload(list(GRID)).numpy(), GRID, strict=True)
    assert wgk.upload([GRID[0, :2], [0.1, 2]]).dtype == np.float32


def test_integers_become_floats_only_where_nothing_else_is_taken():
    for numbers in ([1, 2, 3], range(3), [(1, 2, 3)]):
        np.testing.assert_allclose(
            wgk.softmax(numbers).reshape(-1), [0.09, 0.2447, 0.6652], atol=1e-4
        )
    np.testing.assert_allclose(wgk.layer_normalization([1, 3], 2, [0, 1]), [-2, 3], atol=1e-4)
    assert wgk.softmax([2**40, 0]).numpy().tolist() == [1, 0]
    assert wgk.top_k([1, 2], 1).values.dtype == np.int64
    with pytest.raises(wgk.Error, match="cannot hold the integer 16777217"):
        wgk.softmax([2**24, 2**24 + 1])
    with pytest.raises(wgk.Error, match="is int64"):
        wgk.softmax(np.arange(3))


@pytest.mark.parametrize("wrap", [np.asarray, Foreign])
def test_an_array_past_the_buffer_limit_is_refused_before_it_is_copied(wrap):
    gpu = wgk.Device(limits={"maxBufferSize": 2**24}, quiet=True)
    fitting, large = (wrap(np.broadcast_to(np.float32(1), n)) for n in (2**22, 2**22 + 1))
    normalize = gpu.load("LayerNormalization")
    tracemalloc.start()
    for call in (lambda: gpu.upload(large), lambda: normalize(x=fitting, scale=large)):
        with pytest.raises(wgk.Error, match=r"16777220 bytes.*maxBufferSize") as caught:
            call()
        assert caught.value.code == wgk.ErrorCode.LIMIT_EXCEEDED
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**22
    assert gpu.upload(fitting).shape == (2**22,)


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
        ([np.zeros(2), np.ones(2)], "float64"),
        ([([1.0], np.zeros(1))], "float64"),
        (list(np.zeros(2)), "float64"),
        (packed_array("d", [0.1]), "float64"),
        (memoryview(np.zeros((2, 2))), "float64"),
        ([np.int32([2**24 + 1]), np.float32([1])], "float64"),
        ([1.0, -1e39], r"-1e\+39 is past the range of float32"),
        (1e39, "past the range of float32"),
        ([[1.0], [1.0, 2.0]], "cannot make a tensor of a list"),
        ([np.ma.array(GRID, mask=GRID > 3)], "mask"),
        (Relabelled(GRID, Relabelled.DEVICE_TYPE, 2), "copy it to the CPU"),
        (Relabelled(np.zeros(2, np.uint8), Relabelled.TYPE_CODE, 10), "DLPack type 10 of 8 bits"),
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


@pytest.mark.parametrize("count", [2**20 + 1, 9 * 2**20 + 3])
def test_a_large_upload_of_an_odd_length_is_whole(count):
    data = np.random.default_rng(0).standard_normal(count, np.float32).astype(np.float16)
    first, second = wgk.upload(data), wgk.upload(-data)
    np.testing.assert_array_equal(first.numpy(), data)
    np.testing.assert_array_equal(second.numpy(), -data)
