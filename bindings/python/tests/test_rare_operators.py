"""Operators that are compositions or one plain kernel, past the sizes of ONNX's own cases."""

import numpy as np
import onnx
import onnxruntime
import pytest
from devices import device

import wgk

random = np.random.default_rng(0)
helper = onnx.helper
f32 = np.float32


def noise(*shape, dtype=f32):
    return random.standard_normal(shape).astype(dtype)


def whole(limit, *shape, dtype=np.int64):
    return random.integers(0, limit, shape).astype(dtype)


def model_of(nodes, inputs, outputs, opset=22, weights=()):
    ports = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in inputs.items()
    ]
    graph = helper.make_graph(
        nodes, "rare", ports, [helper.make_empty_tensor_value_info(y) for y in outputs], weights
    )
    opsets = [helper.make_opsetid("", opset)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString()


def one_node(op, *inputs, outputs=1, opset=22, **attributes):
    """A list or a Python number is a constant, and None is left out."""
    named = {f"x{index}": x for index, x in enumerate(inputs) if x is not None}
    given = {name: x for name, x in named.items() if isinstance(x, np.ndarray)}
    weights = [
        onnx.numpy_helper.from_array(np.array(x, f32 if isinstance(x, float) else None), name)
        for name, x in named.items()
        if name not in given
    ]
    names = [f"x{index}" * (x is not None) for index, x in enumerate(inputs)]
    results = [f"y{index}" for index in range(outputs)]
    node = helper.make_node(op, names, results, **attributes)
    return model_of([node], given, results, opset, weights), given


def results(model, inputs):
    return [tensor.numpy() for tensor in model.run(inputs).values()]


def run(*node, **attributes):
    model, inputs = one_node(*node, **attributes)
    return results(wgk.Model(model, device("weakest")), inputs)


def check(got, wanted, share=1e-5):
    assert got.shape == wanted.shape
    scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=0) if got.dtype.kind == "f" else 0
    share = 2e-3 if got.dtype == np.float16 else share
    np.testing.assert_allclose(got, wanted, rtol=0, atol=share * float(scale))


def boxes(batch, count):
    corners = random.random((batch, count, 2), f32)
    return np.concatenate([corners, corners + 0.04 * noise(batch, count, 2)], 2)


def case(op, *inputs, **attributes):
    return pytest.param((op, *inputs), attributes, id=op)


IMAGE = noise(2, 4, 7, 9)
REGIONS = (random.random((5, 2, 2), f32) * 8 - 1).cumsum(1).reshape(5, 4)
LIKE_ONNX_RUNTIME = [
    # Attributes that later opsets take as inputs.
    case("Clip", IMAGE, min=-0.5, opset=7),
    case("Dropout", IMAGE, ratio=0.3, opset=7),
    case("Pad", IMAGE, pads=[0, 0, 1, 2, 0, 0, 0, -1], value=2.0, opset=7),
    case("ReduceL2", IMAGE, axes=[-1, 1], opset=13),
    case("ReduceSum", IMAGE, axes=[1], keepdims=0, opset=7),
    case("Slice", IMAGE, starts=[1], ends=[-1], axes=[2], opset=7),
    case("Split", IMAGE, split=[3, 1], axis=1, outputs=2, opset=7),
    case("Squeeze", noise(1, 2, 1), axes=[2], opset=7),
    case("TopK", IMAGE, k=2, outputs=2, opset=7),
    case("Unsqueeze", IMAGE, axes=[1], opset=7),
    # Shapes that depend on data.
    case("NonZero", whole(2, 3, 1, 200, 170, dtype=bool)),
    case("NonZero", np.array([0, np.nan, -0.0, 2], f32)),
    case("NonZero", np.zeros((2, 600), f32)),
    case("NonZero", noise(2, 0)),
    case("NonZero", [[0, 3], [1, 0]]),
    case("Compress", noise(3, 900, dtype=np.float16), whole(2, 800, dtype=bool), axis=-1),
    case("Compress", noise(3, 2), np.zeros(5, bool)),
    case("Unique", whole(900, 3000) << 33, outputs=4, sorted=0),
    case("Unique", whole(2, 5, 70, 1, dtype=f32), outputs=4, axis=1),
    case("NonMaxSuppression", boxes(2, 900), whole(50, 2, 3, 900, dtype=f32), [300], 0.1, 9.0),
    case("NonMaxSuppression", boxes(1, 6000), noise(1, 1, 6000), [2**63 - 1], 0.2),
    case("NonMaxSuppression", boxes(1, 300), noise(1, 2, 300), [9], 0.6, center_point_box=1),
    case("NonMaxSuppression", boxes(1, 3), noise(1, 1, 3)),
    case("NonMaxSuppression", boxes(1, 0), noise(1, 1, 0), [4]),
    # The rest.
    case("DepthToSpace", IMAGE, blocksize=2, opset=7),
    case("MelWeightMatrix", 80, 400, 16000, 20.0, 7600.0),
    case("HannWindow", 1024),
    case("HammingWindow", 600, periodic=0),
    case("BlackmanWindow", 777),
    case("Hardmax", whole(3, 4, 5, 6, dtype=f32), axis=1),
    case("Hardmax", noise(4, 5, 6), opset=11),
    case("EyeLike", noise(3, 600), k=-1, dtype=onnx.TensorProto.INT64),
    case("ReverseSequence", noise(9, 3, 2, 2), np.array([0, 9, 4])),
    case("CenterCropPad", IMAGE, [12, 3], axes=[-1, 1]),
    case("SoftmaxCrossEntropyLoss", IMAGE, whole(4, 2, 7, 9), noise(4), ignore_index=2, outputs=2),
    *(
        case(
            "GridSample",
            IMAGE,
            noise(2, 5, 6, 2) * 2,
            mode=mode,
            padding_mode=outside,
            align_corners=aligns,
        )
        for mode in ["nearest", "linear", "cubic"]
        for outside, aligns in [("zeros", 0), ("border", 1), ("reflection", 0), ("reflection", 1)]
    ),
    case("GridSample", noise(1, 2, 3, 1, 5), noise(1, 2, 3, 4, 3), padding_mode="border"),
    case("GridSample", IMAGE, noise(2, 1, 3, 2), mode="bicubic", opset=16),
    case("AffineGrid", noise(2, 3, 4), [2, 1, 3, 600, 2], align_corners=1),
    case("RoiAlign", IMAGE, REGIONS, whole(2, 5), output_height=2, output_width=3, opset=16),
    case("RoiAlign", IMAGE, REGIONS, whole(2, 5), mode="max", spatial_scale=0.7, opset=10),
    case("RoiAlign", IMAGE, REGIONS[:0], whole(2, 0), opset=16),
    case("Col2Im", noise(2, 18, 420), [40, 21], [3, 2], strides=[2, 1], pads=[1, 0, 0, 1]),
    case(
        "MaxUnpool",
        noise(1, 2, 3),
        np.array([[[1, 2, 5], [6, 9, 10]]]),
        kernel_shape=[2],
        strides=[2],
    ),
    case(
        "DeformConv",
        *(IMAGE, noise(6, 2, 2, 3), noise(2, 24, 4, 7), noise(6), noise(2, 12, 4, 7)),
        **{"group": 2, "offset_group": 2, "strides": [2, 1], "dilations": [1, 2], "pads": [1] * 4},
    ),
]


@pytest.mark.parametrize(("node", "attributes"), LIKE_ONNX_RUNTIME)
def test_agrees_with_onnx_runtime(node, attributes):
    model, inputs = one_node(*node, **attributes)
    wanted = onnxruntime.InferenceSession(model).run(None, inputs)
    for ours, theirs in zip(run(*node, **attributes), wanted, strict=True):
        assert ours.dtype == theirs.dtype
        check(ours, theirs)


def test_unique_joins_the_zeros_and_the_nans():
    x = np.array([np.nan, 0, np.inf, -np.nan, -0.0, 1], np.float16)
    for ours, theirs in zip(
        run("Unique", x, outputs=4), np.unique(x, True, True, True), strict=True
    ):
        np.testing.assert_array_equal(ours, theirs)
    assert [y.shape for y in run("Unique", noise(0, 2), outputs=4, axis=0)] == [(0, 2)] + [(0,)] * 3


@pytest.mark.parametrize("taken", [False, True])
def test_a_mask_is_counted_again_after_a_branch(taken):
    def branch(op):
        port = helper.make_empty_tensor_value_info(op)
        return helper.make_graph([helper.make_node(op, ["x"], [op])], op, [], [port])

    nodes = [
        helper.make_node(
            "If", ["c"], ["a"], then_branch=branch("Shape"), else_branch=branch("NonZero")
        ),
        helper.make_node("NonZero", ["x"], ["b"]),
        helper.make_node("NonZero", ["x"], ["d"]),
    ]
    inputs = {"c": np.array(taken), "x": f32([1, 0, 2])}
    got = results(wgk.Model(model_of(nodes, inputs, "abd"), device()), inputs)
    assert [y.tolist() for y in got] == [[3] if taken else [[0, 2]], [[0, 2]], [[0, 2]]]


def parts(z):
    return np.stack([z.real, z.imag], -1)


@pytest.mark.parametrize("n", [1, 2, 20, 400, 2 * 1021, 16384])
def test_fourier_transforms(n):
    x = noise(2, n // 2 + 3, 3, 2)
    z = x.astype(np.float64) @ [1, 1j]
    for inputs, attributes, wanted in [
        ((x, n), {"opset": 17}, parts(np.fft.fft(z, n, 1))),
        ((x, n, -3), {"inverse": 1}, parts(np.fft.ifft(z, n, 1))),
        ((x[..., :1].copy(), n, 1), {"onesided": 1}, parts(np.fft.rfft(z.real, n, 1))),
        ((x, n, 1), {"onesided": 1, "inverse": 1}, np.fft.irfft(z, n, 1)[..., None]),
    ]:
        check(*run("DFT", *inputs, **attributes), wanted, 2e-6)


@pytest.mark.parametrize(("shape", "dtype"), [((2, 999), f32), ((2, 999, 1), np.float16)])
def test_short_time_transform(shape, dtype):
    x, window = noise(*shape, dtype=dtype), noise(60, dtype=dtype)
    frames = np.lib.stride_tricks.sliding_window_view(x.reshape(2, -1).astype(float), 60, 1)[:, ::7]
    check(*run("STFT", x, 7, window), parts(np.fft.rfft(frames * window)), 2e-6)


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("bhqd,bkhd->bhqk", [(2, 3, 4, 5), (2, 6, 3, 5)]),
        ("...ij, ...jk", [(2, 1, 3, 4), (5, 4, 2)]),
        ("i...i->...i", [(3, 2, 3)]),
        ("bA,aac", [(2, 3), (4, 4, 5)]),
        ("ab,cd,bc,e->da", [(2, 3), (4, 5), (3, 4), (6,)]),
        ("ij,ij->", [(3, 1), (3, 4)]),
        ("ij,jk->ik", [(3, 0), (0, 4)]),
        (",i->i", [(), (3,)]),
    ],
)
def test_einsum(equation, shapes):
    operands = [noise(*shape) for shape in shapes]
    wanted = np.einsum(equation, *(x.astype(float) for x in operands))
    check(*run("Einsum", *operands, equation=equation), np.asarray(wanted))


@pytest.mark.parametrize("shape", [(0, 0), (0, 2, 2), (70, 3, 3), (2, 1, 150, 150)])
def test_determinant(shape):
    x = np.linalg.qr(noise(*shape))[0] + noise(*shape) / 100
    check(*run("Det", x), np.asarray(np.linalg.det(x.astype(float))), 1e-4)


def test_log_cum_sum_exp():
    x = noise(1000, 3) * 100
    x[:2, 0], x[500:502, 1], x[900, 1] = -np.inf, np.inf, np.nan
    with np.errstate(invalid="ignore"):
        check(*run("LogCumSumExp", x, opset=29), np.logaddexp.accumulate(x.astype(float)))


def test_sums_of_uint32_saturate():
    (y,) = run("ReduceSum", np.array([[2**31, 5], [2**31, 2**31]], np.uint32), [1], keepdims=0)
    assert y.tolist() == [2**31 + 5, 2**32 - 1]


@pytest.mark.parametrize(("radix", "size", "word"), [(3, 39, 8), (2, 1, 32), (100, 3, 32)])
def test_packing(radix, size, word):
    x = whole(radix, 700, 2, dtype=np.uint8)
    options = {"radix": radix, "group_size": size, "axis": 0, "opset": 29}
    (packed,) = run("Pack", x, output_type={8: 2, 32: 12}[word], **options)
    width = (radix**size - 1).bit_length()
    wanted = sum(int(c) * radix ** (i % size) << i // size * width for i, c in enumerate(x[:, 1]))
    assert int.from_bytes(packed[:, 1].tobytes(), "little") == wanted
    np.testing.assert_array_equal(*run("Unpack", packed, 700, **options), x)


DRAWS = 40000


def test_distributions():
    (y,) = run("RandomNormal", shape=[DRAWS], mean=3.0, scale=2.0, seed=1.0)
    check(np.quantile(y, [0.02275, 0.15866, 0.5, 0.84134]), np.array([-1, 1, 3, 5]), 0.02)
    (y,) = run("RandomUniformLike", noise(DRAWS, dtype=np.float16), low=-1.0, seed=2.0)
    check(np.quantile(y.astype(f32), [0, 0.25, 0.5, 1]), np.array([-1, -0.5, 0, 1]), 0.02)
    assert y.max() < 1
    (y,) = run("Bernoulli", np.tile(f32([0, 0.2, 1]), (DRAWS, 1)), seed=3.0)
    np.testing.assert_allclose(y.mean(0), [0, 0.2, 1], atol=0, rtol=0.04)
    logits = f32([[-np.inf, 0, np.log(3), -np.inf], [50, 50, -np.inf, 50]])
    (y,) = run("Multinomial", logits, sample_size=DRAWS, seed=4.0)
    shares = [np.bincount(row, minlength=4) / DRAWS for row in y]
    np.testing.assert_allclose(shares, [[0, 0.25, 0.75, 0], [1 / 3, 1 / 3, 0, 1 / 3]], rtol=0.04)


@pytest.mark.parametrize("seed", [{}, {"seed": 7.0}])
def test_draws_differ_by_node_and_run_and_repeat_only_by_seed(seed):
    inputs = {"x": noise(DRAWS)}
    nodes = [
        helper.make_node("RandomNormalLike", ["x"], ["a"], **seed),
        helper.make_node("NonZero", ["x"], ["read_back"]),
        helper.make_node("RandomNormal", [], ["b"], shape=[DRAWS], **seed),
    ]

    def draws():
        model = wgk.Model(model_of(nodes, inputs, "ab"), device())
        return np.concatenate([results(model, inputs) for _ in range(3)])

    first, second = draws(), draws()
    assert np.array_equal(first, second) == bool(seed)
    assert np.abs(np.corrcoef(first) - np.eye(6)).max() < 0.04


@pytest.mark.parametrize(
    ("node", "attributes"),
    [
        case("Einsum", noise(2, 3), equation="ijk"),
        case("Einsum", noise(2, 3), equation="...ijk"),
        case("Einsum", noise(2, 3), equation="ij->ii"),
        case("Einsum", noise(2, 3), equation="ii"),
        case("Einsum", noise(2, 3), equation="\u00e9"),
        case("DFT", noise(1, 65537, 1)),
        case("DFT", noise(1, 4, 3)),
        case("STFT", noise(1, 9, 1), 0),
        case("HannWindow", -1),
        case("MelWeightMatrix", 8, 16, 0, 0.0, 1.0),
        case("Multinomial", noise(2, 0)),
        case("Det", noise(2, 3)),
        case("ReverseSequence", noise(3, 2), np.array([-1, 2])),
        case("GroupedMatMul", noise(1, 4), noise(2, 4, 3), np.array([[2]]), opset=29),
        case("GroupedMatMul", noise(1, 4), noise(2, 4, 3), np.array([[-1]]), noise(2, 3), opset=29),
        case("Pack", whole(2, 3, dtype=np.uint8), radix=2, group_size=63, opset=29),
        case("NegativeLogLikelihoodLoss", noise(1, 3), np.array([-1])),
        case("RoiAlign", IMAGE, REGIONS, np.full(5, 2**32)),
        case("RoiAlign", IMAGE, f32([[0, 0, 1e9, 1e9]]), np.array([0])),
        case("DeformConv", IMAGE, noise(1, 4, 1, 1), noise(2, 2, 7, 9), offset_group=0),
        case("Col2Im", noise(1, 4, 5), [3, 3], [2, 2]),
    ],
)
def test_refusals(node, attributes):
    with pytest.raises(wgk.Error):
        run(*node, **attributes)
