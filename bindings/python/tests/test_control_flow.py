"""If, Loop, Scan and sequences, against ONNX Runtime's CPU provider."""

import signal
import threading

import numpy as np
import onnx
import onnxruntime
import pytest
from devices import device

import wgk

X = np.sin(np.arange(1200 * 3, dtype=np.float32)).reshape(1200, 3)
CONSTANTS = """
    zero = Constant <value_int = 0> ()
    one = Constant <value_int = 1> ()
    first = Constant <value_ints = [0]> ()
    yes = Constant <value = bool {1}> ()
    half = Constant <value_float = 0.5> ()
    row = Gather(x, zero)
"""


def model_of(nodes, outputs="y", opset=18):
    text = f"""<ir_version: 10, opset_import: ["": {opset}]>
        main (float[rows, 3] x, int64 n) => ({outputs}) {{ {CONSTANTS} {nodes} }}"""
    return onnx.parser.parse_model(text).SerializeToString()


def run(model, n, x=X):
    return [tensor.numpy() for tensor in model.run({"x": x, "n": np.array(n)}).values()]


def assert_agree(got, wanted):
    assert [(x.dtype, x.shape) for x in got] == [(x.dtype, x.shape) for x in wanted]
    for one, other in zip(got, wanted, strict=True):
        np.testing.assert_allclose(one, other, rtol=1e-5, atol=1e-5)


COUNTED = """
    y, z = Loop(n, yes, row) <body = b (int64 i, bool c, float[3] v) => (d, w, float[3] r) {
        d = Identity(c)  e = Gather(x, i)  h = Mul(v, half)  w = Add(h, e)  r = Neg(w) }>"""
UNTIL = """
    limit = Cast <to = 1> (n)
    go = Greater(n, zero)
    y, z = Loop("", go, half) <body = b (int64 i, bool c, float v) => (d, w, float16 r) {
        w = Add(v, half)  s = Gather(row, zero)  t = Add(w, s)  d = Less(t, limit)
        r = Cast <to = 10> (w) }>"""
SLICED = """
    y, z = Loop(n, "", row) <body = b (int64 i, bool c, float[3] v) => (d, w, float[1, 3] r) {
        d = Identity(c)  a = Unsqueeze(i, first)  e = Add(a, one)  r = Slice(x, a, e)
        s = Squeeze(r, first)  w = Max(v, s) }>"""
LOOPS = {
    "counted": (COUNTED, [0, 1, 5, 700]),
    "until": (UNTIL, [0, 1, 2, 20]),
    "sliced_by_its_turn": (SLICED, [3, 150]),
    "swapping_and_giving_its_turn": (
        """other = Neg(row)
        y, u, z = Loop(n, yes, row, other) <body = b (int64 i, bool c, float[3] y, float[3] u)
            => (d, p, q, int64 r) { d = Identity(c) p = Identity(u) q = Identity(y) r = Identity(i)
        }>""",
        [2, 301],
    ),
    "growing": (
        """y, z = Loop(n, yes, row) <body = b (int64 i, bool c, float[?] v) => (d, w, r) {
            w = Concat <axis = 0> (v, row)  r = Size(w)  top = ReduceMax <keepdims = 0> (w)
            d = Greater(top, half) }>""",
        [1, 6],
    ),
    "nested_with_a_branch": (
        """y, z = Loop(n, yes, row) <body = b (int64 i, bool c, float[3] v) => (d, w, float r) {
            d = Identity(c)  e = Gather(x, i)  s = ReduceSum <keepdims = 0> (e)  up = Less(half, s)
            w = If(up) <then_branch = t () => (p) { p = Sub(v, e) }, else_branch = f () => (q) {
                q, all = Loop(i, yes, v) <body = k (int64 j, bool g, float[3] a)
                    => (h, m, float[3] o) {
                    m = Mul(a, half)  o = Add(m, e)  top = ReduceMax <keepdims = 0> (a)
                    h = Greater(top, half) }> }>
            r = ReduceSum <keepdims = 0> (w) }>""",
        [12],
    ),
    "appending": (
        """empty = SequenceEmpty()  parts = SplitToSequence <keepdims = 0> (x, one)
        list = Loop(n, yes, empty) <body = b (int64 i, bool c, seq(float) s) => (d, t) {
            e = SequenceAt(parts, i)  t = SequenceInsert(s, e)
            top = ReduceMax <keepdims = 0> (e)  low = Neg(half)  less = Add(low, low)
            d = Greater(top, less) }>
        y = ConcatFromSequence <axis = 1, new_axis = 1> (list)  z = SequenceLength(list)""",
        [1, 11],
    ),
    "selecting": (
        """mask = Greater(row, half)  before = NonZero(mask)
        y, z = Loop(n, yes, mask) <body = b (int64 i, bool c, bool[3] v) => (d, w, int64 r) {
            d = Identity(c)  at = NonZero(v)  r = Size(at)  w = Not(v) }>""",
        [4],
    ),
    "edited_across_a_read_back": (
        """size = Constant <value_int = 500> ()  parts = SplitToSequence(x, size)
        top = Unsqueeze(row, first)  more = SequenceInsert(parts, top, one)
        fewer = SequenceErase(more, n)  maybe = Optional(fewer)  list = OptionalGetElement(maybe)
        y = ConcatFromSequence <axis = 0> (list)  z = SequenceAt(more, n)""",
        [0, -1, 1],
    ),
    "scanned_backwards": (
        """end = Unsqueeze(n, first)  some = Slice(x, first, end)  across = Transpose(some)
        y, z = Scan(row, some, across) <num_scan_inputs = 2, scan_input_axes = [0, -1],
            scan_input_directions = [1, 0], scan_output_axes = [1], scan_output_directions = [1],
            body = b (float[3] v, float[3] a, float[3] e) => (w, r) {
                h = Mul(v, half)  w = Add(h, a)  r = Mul(w, e) }>""",
        [4, 300],
    ),
}


@pytest.mark.parametrize("name", LOOPS)
def test_it_agrees_with_onnx_runtime(name):
    nodes, counts = LOOPS[name]
    data = model_of(nodes, "y, z")
    model, session = wgk.Model(data, device()), onnxruntime.InferenceSession(data)
    for n in counts:
        assert_agree(run(model, n), session.run(None, {"x": X, "n": np.array(n)}))


def test_the_scan_of_opset_8_pads_short_sequences():
    text = """<ir_version: 10, opset_import: ["": 8]>
        main (int64[3] n, float[3, 2] s, float[3, 4, 2] x) => (y, z) {
            y, z = Scan(n, s, x) <num_scan_inputs = 1, directions = [1],
                body = b (float[2] v, float[2] e) => (float[2] w, float[2] r) {
                    w = Add(v, e)  r = Neg(w) }> }"""
    data = onnx.parser.parse_model(text).SerializeToString()
    inputs = {"n": np.array([2, 4, 1]), "s": X[:3, :2].copy(), "x": X[:8].reshape(3, 4, 2)}
    got = [tensor.numpy() for tensor in wgk.Model(data, device()).run(inputs).values()]
    assert_agree(got, onnxruntime.InferenceSession(data).run(None, inputs))


def test_a_model_that_loops_for_ever_loads_and_can_be_interrupted():
    nodes = 'y = Loop("", "", row) <body = b (int64 i, bool c, float[3] v) => (c, v) {}>'
    model = wgk.Model(model_of(nodes), device())
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        run(model, 0)
    signal.signal(signal.SIGINT, before)


def test_each_turn_draws_new_numbers():
    nodes = """y = Loop(n, yes) <body = b (int64 i, bool c) => (c, r) {
        r = RandomUniform <shape = [4]> () }>"""
    model = wgk.Model(model_of(nodes), device())
    for n in 3, 600:
        assert len(np.unique(run(model, n)[0], axis=0)) == n


def test_no_turns_give_the_shapes_that_a_turn_would():
    nodes = "y = Loop(n, yes) <body = b (int64 i, bool c) => (c, r) { r = Gather(x, i) }>"
    assert run(wgk.Model(model_of(nodes), device()), 0)[0].shape == (0, 3)


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        (COUNTED, "out of range"),
        (
            SLICED.replace("(x, a, e)", "(x, first, e)").replace("Squeeze(r, first)", "Neg(v)"),
            "join",
        ),
        (
            """y, z = Loop(n, yes, row) <body = b (int64 i, bool c, float[?] v) => (d, w, w) {
                w = Concat <axis = 0> (v, row)  top = ReduceMax(w)  d = Greater(top, half) }>""",
            "changes its type or shape",
        ),
        ("s = SequenceConstruct(x)  y = Neg(s)  z = Neg(x)", "must be a tensor"),
        ("y = SequenceConstruct(x)  z = Neg(x)", "cannot be a sequence"),
        ("s = SequenceConstruct(x, row)  y = SequenceAt(s, n)  z = Neg(x)", "out of range"),
        ("y, z = Loop(n, yes, x) <body = b (int64 i, bool c) => (c) {}>", "a body that suits"),
    ],
)
def test_an_illegal_model_is_refused(nodes, message):
    with pytest.raises(wgk.Error, match=message):
        run(wgk.Model(model_of(nodes, "y, z"), device()), 5, X[:3] if nodes == COUNTED else X)
