"""Tensors over one binding, on a device that binds 64 KiB, against one that binds them whole."""

import numpy as np
import pytest
from devices import device
from test_quantised import F32, I8, U8, codes, compare, model_of, noise, random, run, scales

import wgk

F16, I32, I64 = np.float16, np.int32, np.int64
LONG = 40_001


def call(on, operator, *inputs, wanted=(), **settings):
    kernel = device(on).load(operator)
    values = dict(zip(kernel.inputs, inputs, strict=False)) | settings
    return [y.numpy() for y in kernel.run(values, wanted=wanted).values()]


def agree(split, whole, exactly=False):
    for got, wanted in zip(split, whole, strict=True):
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
        if exactly or got.dtype.kind != "f":
            np.testing.assert_array_equal(got, wanted)
        else:
            share = 3e-3 if got.dtype == F16 else 2e-5
            largest = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
            np.testing.assert_allclose(got, wanted, share, share * largest / 10)


def check(operator, *inputs, exactly=False, **settings):
    split = call("narrow", operator, *inputs, **settings)
    agree(split, call("whole", operator, *inputs, **settings), exactly)
    return split[0]


def random_shape(dice):
    """Of 35,000 to 60,000 elements, with one long axis or none."""
    shape = [int(dice.choice([1, 2, 3, 7, 33, 64])) for _ in range(dice.integers(3))]
    shape.insert(dice.integers(len(shape) + 1), int(dice.integers(35e3, 60e3) // np.prod(shape)))
    return shape


ALONG_AXES = {
    "ReduceSum": np.sum,
    "ReduceMean": np.mean,
    "ReduceMax": np.max,
    "ReduceL1": lambda x, **how: np.abs(x).sum(**how),
    "ReduceL2": lambda x, **how: np.sqrt((x * x).sum(**how)),
    "ReduceLogSumExp": lambda x, **how: np.log(np.exp(x).sum(**how)),
}


@pytest.mark.parametrize("seed", range(12))
def test_random_reductions(seed):
    dice = np.random.default_rng(seed)
    operator, meaning = list(ALONG_AXES.items())[seed % 6]
    x = (dice.standard_normal(random_shape(dice)) + 0.3).astype([F32, F16][seed // 6 % 2])
    axes = dice.permutation(x.ndim)[: dice.integers(x.ndim) + 1].tolist()
    keeps = bool(dice.integers(2))
    wanted = meaning(x.astype(float), axis=tuple(axes), keepdims=keeps).astype(x.dtype)
    agree(call("narrow", operator, x, axes=axes, keepdims=keeps), [np.asarray(wanted)])


@pytest.mark.parametrize("seed", range(12))
def test_random_lines(seed):
    dice = np.random.default_rng(seed)
    operator = ["Softmax", "LogSoftmax", "ArgMin", "TopK", "ArgMax", "LayerNormalization"][seed % 6]
    x = dice.integers(-40, 40, random_shape(dice)).astype([F32, F16][seed // 6 % 2]) / 8
    axis = int(dice.integers(x.ndim))
    more = {"k": min(5, x.shape[axis])} if operator == "TopK" else {}
    check(operator, x, *[x[-1:] + 1][: operator[1] == "a"], axis=axis, **more)


@pytest.mark.parametrize("seed", range(6))
def test_random_broadcasts_and_transposes(seed):
    dice = np.random.default_rng(seed)
    shape = random_shape(dice)
    dtype = [F32, F16, I64][seed % 3]
    ones = dice.integers(2, size=len(shape))
    a = dice.integers(99, size=np.where(ones, 1, shape)).astype(dtype)
    b = dice.integers(99, size=np.where(ones | seed % 2, shape, 1)).astype(dtype)
    order = dice.permutation(len(shape)).tolist()
    y = (device("narrow").upload(a) - b).transpose(order)
    np.testing.assert_array_equal(y.numpy(), (a - b).transpose(order))
    np.testing.assert_array_equal(y[::-2].numpy(), (a - b).transpose(order)[::-2])


@pytest.mark.parametrize(
    ("a", "b", "dtype"),
    [
        ((1001, 37), (37,), F32),
        ((37,), (37, 1001), F16),
        ((301, 3), (3, 203), F16),
        ((2, LONG), (LONG, 2), F32),
        ((3, 1, 70, 99), (2, 99, 101), I32),
        ((2, 3), (3, LONG), F32),
    ],
)
def test_products(a, b, dtype):
    a, b = (random.integers(-3, 4, shape).astype(dtype) for shape in (a, b))
    np.testing.assert_array_equal(call("narrow", "MatMul", a, b)[0], a @ b)


@pytest.mark.parametrize(
    ("operator", "shapes", "settings"),
    [
        ("Gemm", [(3, 37), (1001, 37), (1001,)], {"transB": 1, "alpha": 2}),
        ("Gemm", [(1001, 37), (1001, 21)], {"transA": 1}),
        ("Softmax", [(2, LONG)], {}),
        ("LogSoftmax", [(LONG, 1)], {"axis": 0}),
        ("RMSNormalization", [(LONG,), (LONG,)], {}),
        ("LayerNormalization", [(2, LONG), (LONG,), (1,)], {"wanted": ["mean", "invStdDev"]}),
        ("TopK", [(90, 500)], {"k": 500}),
        ("CumSum", [(300, 101)], {"axis": 0}),
        ("Concat", [(3, 9001), (3, 77)], {"axis": 1}),
        ("Tile", [(3, 101)], {"repeats": [7, 11]}),
        ("Attention", [(3, 2, 130, 32), (3, 1, 70, 32), (3, 1, 70, 32)], {"is_causal": 1}),
    ],
)
def test_calls(operator, shapes, settings):
    # A mean near 0 would be mostly rounding.
    check(operator, *(noise(*shape) + 0.3 for shape in shapes), **settings)


@pytest.mark.parametrize("first", [0, np.nan])
def test_ties_and_nan_along_one_line(first):
    x = np.where(random.random(LONG) < 0.9, np.nan, random.integers(3, size=LONG)).astype(F32)
    x[0], x[-9000:] = first, np.nan
    for last in (0, 1):
        check("ArgMin", x, select_last_index=last)
    check("TopK", x, k=20, largest=0, exactly=True)


@pytest.mark.parametrize("dtype", [I32, I64])
def test_only_the_exact_sum_saturates(dtype):
    top = np.iinfo(dtype).max
    x = np.array([top] * 20_000 + [-top] * 20_000 + [-7], dtype)
    for terms, total in ((x, -7), (x[1:], -top - 1), (x[:-2], top)):
        assert call("narrow", "ReduceSum", terms)[0] == total
    check("ReduceL1", x)


def test_nothing_overflows_on_the_way():
    x = np.repeat(F32([2**126, -(2**126)]), 2 * 8064)
    assert call("narrow", "ReduceSum", x)[0] == 0
    check("ReduceLogSum", np.abs(x))
    check("ReduceMean", np.abs(x))
    check("LayerNormalization", x * 3, F32([1]))
    constant = np.full(LONG, 1234.567, F32)
    assert (call("narrow", "LayerNormalization", constant, F32([2]), F32([3]))[0] == 3).all()
    for spoiler in (np.inf, np.nan):
        assert np.isnan(call("narrow", "Softmax", np.append(constant, F32(spoiler)))[0]).all()


TABLE = {"w": noise(1500, 37)}
IMAGES = {"x": noise(9, 3, 31, 29)}


@pytest.mark.parametrize("fuse", [True, False])
@pytest.mark.parametrize(
    ("nodes", "inputs", "weights"),
    [
        (
            "t = Transpose(w) s = MatMul(q, t) v, y = TopK(s, k)",
            {"q": noise(2, 37)},
            TABLE | {"k": I64([5])},
        ),
        ("n = LpNormalization(w) y = Gemm <transB = 1> (q, n)", {"q": noise(30, 37)}, TABLE),
        ('y = Resize <mode = "linear"> (x, "", s)', IMAGES, {"s": F32([1, 1, 1.5, 2])}),
        ('y = Resize <mode = "linear"> (w, "", s)', {}, TABLE | {"s": F32([2, 1])}),
        ('y = Resize <mode = "cubic"> (x, "", s)', {"x": noise(81, 80)}, {"s": F32([2, 2])}),
        ("y = Conv (x, w)", {"x": noise(1, 8, 1, 5001)}, {"w": noise(6, 8, 1, 3)}),
        (
            "y = Conv <pads = [2, 1, 2, 1]> (x, w)",
            {"x": noise(1, 64, 9, 65)},
            {"w": noise(4, 64, 1, 1)},
        ),
        ("y = Hardmax(x)", {"x": noise(LONG)}, {}),
        ("y = Gather(w, i)", {"i": random.integers(-1500, 1500, (9, 99))}, TABLE),
        ("y = Gather <axis = 1> (w, i)", {"i": I32([36, -1, 2])}, TABLE),
        ("d = Sub(q, w) e = Abs(d) y = ReduceMin(e)", {"q": noise(3, 1, 37)}, TABLE),
        (
            "c = Conv <pads = [1, 1, 1, 1]> (x, w) r = Relu(c) n = InstanceNormalization(r, g, g) "
            "y = MaxPool <kernel_shape = [2, 2]> (n)",
            IMAGES,
            {"w": noise(5, 3, 3, 3), "g": noise(5)},
        ),
        (
            "c = Conv <pads = [2, 1, 1, 1], strides = [2, 1], dilations = [2, 1]> (x, w) "
            "y = AveragePool <kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1], "
            "ceil_mode = 1, count_include_pad = 1> (c)",
            {"x": noise(2, 3, 201, 45)},
            {"w": noise(5, 3, 3, 3)},
        ),
        (
            "t = Transpose <perm = [0, 1, 3, 2]> (x) s = MatMul(x, t) m = Add(s, b) p = Softmax(m) "
            "y = MatMul(p, x)",
            IMAGES | {"b": noise(9, 3, 31, 31)},
            {},
        ),
        (
            "y = com.microsoft.MatMulNBits <K = 32, N = 48, block_size = 32> (x, w, s)",
            {"x": noise(3, 201, 32)},
            {"w": codes(np.uint8, 48, 1, 16), "s": noise(48)},
        ),
    ],
)
def test_models(nodes, inputs, weights, fuse):
    compare(nodes, inputs, weights, on="narrow", fuse=fuse)


@pytest.mark.parametrize("is_weight", [True, False])
@pytest.mark.parametrize(
    ("a", "b"),
    [
        ((3, 301, 37), (37, 41)),
        ((2, 99), (99, 1501)),
        ((301, 3), (3, 203)),
        ((2, LONG), (LONG, 2)),
        ((3, 1, 70, 99), (2, 99, 101)),
        ((5001, 1), (1, 2)),
        ((1, 2), (2, LONG)),
    ],
    ids=str,
)
def test_integer_products(a, b, is_weight):
    a, b, p, q = codes(U8, *a), codes(I8, *b), codes(U8, *a[:-1], 1), codes(I8, b[-1])
    given = {"a": a, "p": p}, {"q": q}
    given[is_weight]["t"] = np.ascontiguousarray(b.swapaxes(-1, -2))
    given[is_weight]["b"] = b
    order = [*range(b.ndim - 2), b.ndim - 1, b.ndim - 2]
    nodes = f"""y = MatMulInteger(a, b, p, q)
        c = Transpose <perm = {order}> (t) z = MatMulInteger(a, c, p, q)"""
    got = run(model_of(nodes, *given, "y, z"), given[0], "narrow")
    agree(got, [(a.astype(I32) - p) @ (b.astype(I32) - q)] * 2)


QUANTISED_CONV = """c = QuantizeLinear(x, s, z) d = DequantizeLinear(c, s, z)
    v = DequantizeLinear(w, s) y = Conv(d, v)"""


@pytest.mark.parametrize(
    ("nodes", "x", "w"),
    [
        ("y = com.microsoft.DynamicQuantizeMatMul(x, w, s)", (3, 201, 70), (70, 99)),
        ("c, t, p = DynamicQuantizeLinear(x) y = ConvInteger(c, w, p)", (7, 16, 19, 17), None),
        (QUANTISED_CONV, (7, 16, 19, 17), None),
        (QUANTISED_CONV, (1, 16, 59, 37), None),
    ],
)
def test_quantised_models(nodes, x, w):
    weights = {"w": codes(I8, *w or (20, 16, 3, 3)), "s": scales(), "z": U8(120)}
    compare(nodes, {"x": noise(*x)}, weights, on="narrow")


def test_codes_of_one_image_that_lie_far_apart():
    nodes = """t = Transpose <perm = [0, 3, 1, 2]> (x)
        c, rest = Split <axis = 1, num_outputs = 2> (t) y = ConvInteger(c, w)"""
    compare(nodes, {"x": codes(U8, 1, 25, 25, 32)}, {"w": codes(U8, 4, 16, 3, 3)}, on="narrow")


@pytest.mark.parametrize("odd", [0, np.nan, 90])
def test_dynamic_quantisation(odd):
    check("DynamicQuantizeLinear", np.append(noise(LONG), F32(odd)), exactly=True)


@pytest.mark.parametrize("index", [1500, -1501])
def test_an_index_outside_a_split_table_fails(index):
    inputs = {"i": I64([3, index])}
    with pytest.raises(wgk.Error, match="out of range"):
        run(model_of("y = Gather(w, i)", inputs, TABLE), inputs, "narrow")


def test_outputs_are_written_in_place_but_not_over_inputs():
    gpu, x = device("narrow"), noise(301, 101)
    held, y = gpu.upload(x), gpu.zeros(x.shape)
    gpu.load("Neg").run({"x": held}, outputs={"y": y})
    np.testing.assert_array_equal(y.numpy(), -x)
    with pytest.raises(wgk.Error, match="overlap"):
        gpu.load("Softmax").run({"x": held, "axis": 0}, outputs={"y": held})


@pytest.mark.parametrize(
    ("operator", "settings"), [("ReduceProd", {}), ("TopK", {"k": LONG}), ("CumSum", {"axis": 0})]
)
def test_what_cannot_be_split_names_the_limit(operator, settings):
    with pytest.raises(wgk.Error, match=r"160004 bytes.*maxStorageBufferBindingSize of 65536"):
        call("narrow", operator, noise(LONG), **settings)


def test_what_no_buffer_holds_names_the_limit():
    inputs = {"a": noise(10**6, 1), "b": noise(10**6)}
    with pytest.raises(wgk.Error, match="maxBufferSize"):
        call("narrow", "Add", *inputs.values())
    with pytest.raises(wgk.Error, match="maxStorageBufferBindingSize"):
        run(model_of("y = Add(a, b)", inputs, {}), inputs, "narrow")
