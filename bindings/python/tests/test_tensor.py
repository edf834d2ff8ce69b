"""A tensor's operators and indexing, against NumPy's."""

import itertools
import operator

import ml_dtypes
import numpy as np
import pytest

import wgk

GRID = np.arange(60, dtype=np.float32).reshape(3, 4, 5)
ARITHMETIC = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul"]
BITS = ["and_", "or_", "xor", "lshift", "rshift"]
COMPARISONS = ["eq", "ne", "lt", "le", "gt", "ge"]
TYPES = [np.dtype(it) for it in ("?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4")]


@pytest.fixture(autouse=True)
def read(monkeypatch):
    """The one way to read a tensor in these tests, so that no operator can do so unseen."""
    numpy = wgk.Tensor.numpy
    monkeypatch.setattr(wgk.Tensor, "numpy", lambda _: pytest.fail("a tensor was read back"))
    return numpy


@pytest.fixture
def same(read):
    def check(tensor, wanted):
        got, wanted = read(tensor), np.asarray(wanted)
        assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
        if got.dtype.kind in "biu":
            np.testing.assert_array_equal(got, wanted)
        else:
            rtol = 1e-5 if got.dtype == np.float32 else 1e-2
            np.testing.assert_allclose(got.astype(float), wanted.astype(float), rtol)

    return check


def operands(name, dtype):
    """A column and a row, with both signs, zero, and the ends of an integer type."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        values = [False, True]
    elif dtype.kind in "iu":
        info = np.iinfo(dtype)
        values = [v for v in (info.min, -7, -1, 0, 2, 3, 7, 70, info.max) if v >= info.min]
    else:
        values = [-7.5, -2, 0, 0.1, 1, 3, 6]
    column = row = np.array(values, dtype)
    if name == "pow":
        row = row[(row >= 0) & (row < 8)]
    return column[:, None], row[None]


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        (name, dtype)
        for name in ARITHMETIC + BITS + COMPARISONS
        for dtype in ("bool", "int8", "uint32", "int64", "float32")
        if (name, dtype) != ("sub", "bool") and not (name in BITS and dtype == "float32")
    ],
)
def test_a_binary_operator(same, name, dtype):
    function = getattr(operator, name)
    a, b = operands(name, dtype)
    with np.errstate(all="ignore"):
        wanted = function(a, b)
    same(
        function(wgk.upload(a), wgk.upload(b)), wanted.astype("f4") if name == "truediv" else wanted
    )


@pytest.mark.parametrize("dtype", ["int16", "uint8", "float16", ml_dtypes.bfloat16])
def test_unary_operators_and_narrow_types(same, dtype):
    a = np.array([0, 1, 7, -100]).astype(dtype)
    x = wgk.upload(a)
    for function in (operator.neg, operator.pos, abs):
        same(function(x), function(a))
    three = np.array(3, dtype)
    same(x // 3 + x % 3 * 3, a // three + a % three * three)
    if a.dtype.kind in "iu":
        same(~x, ~a)


def test_types_promote_as_numpy_s_or_are_refused():
    for left, right in itertools.product(TYPES, TYPES):
        pair = [np.zeros(1, left), np.zeros(1, right)]
        if (wanted := np.promote_types(left, right)) == np.float64:
            with pytest.raises(wgk.Error, match=f"{left} with {right} would need float64"):
                wgk.upload(pair[0]) + pair[1]
        else:
            assert wgk._promotion.common_type(pair) == wanted


def test_python_s_numbers_are_weak_and_numpy_s_are_not(same):
    half, small = np.float16([1, 2]), np.uint8([1, 200])
    same(2.5 * wgk.upload(half), np.float16([2.5, 5]))
    same(np.float32(2) * wgk.upload(half), np.float32([2, 4]))
    same(np.int8([1, 1]) - wgk.upload(small), np.int16([0, -199]))
    same(100 + wgk.upload(small), np.uint8([101, 44]))
    same(wgk.upload(small) / 400, np.float32([0.0025, 0.5]))
    same(wgk.upload(small) > -1, [True, True])
    same((wgk.upload(small) > 1) + 1, np.int64([1, 2]))
    same(wgk.upload(half) + wgk.upload(half.astype(ml_dtypes.bfloat16)), np.float32([2, 4]))
    same(operator.add([1, 2], wgk.upload(np.float32([1, 1]))), np.float32([2, 3]))
    same(np.maximum(np.sqrt(wgk.upload(GRID)), 2), np.maximum(np.sqrt(GRID), 2))


def test_indices_are_operands(same):
    scores = np.float32([[1, 9, 3], [7, 2, 8]])
    best = wgk.top_k(scores, 2).indices
    wanted = np.int64([[1, 2], [2, 0]])
    same(best - 2, wanted - 2)
    same(best.T[0] == 2, wanted.T[0] == 2)
    same(best.astype("float16"), wanted.astype("float16"))
    same(wgk.upload(GRID)[best], GRID[wanted])
    same(wgk.ops.GatherElements(scores, best, axis=1), np.float32([[9, 3], [8, 7]]))


S = np.s_
KEYS = [1, -1, (), ..., None, S[1, 2, 3], S[:, 1], S[..., -2], S[1:, None, ::2], S[::-1, 3:0:-2]]
KEYS += [S[-9:9, 2:2], S[0, ..., None], S[:: 2**40], S[..., -9::-1], np.int64(2), [2, 0, -1], []]
KEYS += [S[:, np.uint8([[1], [3]])], S[1, :, [4, 0]], S[:, 1, [4, 0]], S[:, 0, None, [1]]]
KEYS += [S[:, 0, ..., [1, 2]], S[[2], ::-2, 1], S[:, np.array(2)], S[:0, [1]]]


@pytest.mark.parametrize("key", KEYS, ids=str)
def test_indexing(same, key):
    same(wgk.upload(GRID)[key], GRID[key])


def test_shapes(same):
    x = wgk.upload(GRID)
    assert (len(x), x.ndim, x.size) == (3, 3, 60)
    same(x.reshape(-1), GRID.reshape(-1))
    same(x.reshape(5, -1, 2), GRID.reshape(5, -1, 2))
    same(x.T, GRID.T)
    same(x.transpose(0, -1, 1), GRID.transpose(0, -1, 1))
    same(x[0] @ x[1, 0], GRID[0] @ GRID[1, 0])
    for row, wanted in zip(x, GRID, strict=True):
        same(row, wanted)


def test_one_element_is_read_on_request(monkeypatch):
    monkeypatch.undo()
    x = wgk.upload(GRID)
    assert (x[1, 2, 3].item(), float(x[0, 0, 1:2] / 2), int(x[0, 0, 4])) == (33.0, 0.5, 4)
    assert x[0, 0, 1] == 1
    assert {x: "kept"}[x] == "kept"
    with pytest.raises(wgk.Error, match="list of tensors"):
        wgk.upload([x, x])


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda x: x[3], IndexError, "index 3 is out of range for axis 0, of length 3"),
        (lambda x: x[:, [0, -5]], IndexError, "index -5 is out of range for axis 1"),
        (lambda x: x[0, 0, 0, 0], IndexError, "too many"),
        (lambda x: x[[0], [0]], IndexError, "one array at most"),
        (lambda x: x[x > 0], IndexError, "not bool"),
        (lambda x: x[1.0], IndexError, "not float"),
        (lambda x: x[::0], IndexError, "zero"),
        (lambda x: x & 1, TypeError, "not defined for float32"),
        (lambda x: np.mean(x), TypeError, r"np\.mean would copy the tensor from the GPU"),
        (lambda x: np.arctan2(x, x), TypeError, "would copy"),
        (lambda x: operator.iadd(GRID.copy(), x), TypeError, "would copy"),
        (lambda x: len(x[0, 0, 0]), TypeError, "no length"),
        (lambda x: x * np.float64(2), wgk.Error, "float64"),
        (lambda x: x.astype(float), wgk.Error, "no float64"),
        (lambda x: x.astype("int32") * 0.5, wgk.Error, "int32 with a Python float"),
        (lambda x: x.astype("int8") + 200, wgk.Error, "int8 cannot hold 200"),
        (lambda x: x.astype("int8") ** -1, wgk.Error, "negative powers"),
        (lambda x: x + x.T, wgk.Error, "Add"),
        (lambda x: x.reshape(7, -1), wgk.Error, "cannot reshape"),
        (lambda x: x.transpose(0, 0, 1), wgk.Error, "no order of the axes"),
        (lambda x: x.item(), wgk.Error, "not one number"),
    ],
)
def test_refusals(call, kind, message):
    with pytest.raises(wgk.Error, match=message) as caught:
        call(wgk.upload(GRID))
    assert isinstance(caught.value, kind)


def test_a_uint64_exponent_may_pass_int64(same):
    bases = np.array([3, 7, 2, 1], np.uint64)
    exponents = np.array([2**63 + 1, 2**64 - 1, 2**63, 5], np.uint64)
    same(wgk.upload(bases) ** wgk.upload(exponents), bases**exponents)
