"""Operators that carry a state along a sequence, against ONNX Runtime's CPU provider or NumPy."""

import numpy as np
import onnx
import onnxruntime
import pytest
from devices import device

import wgk

random = np.random.default_rng(0)
GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


def noise(*shape, scale=1.0):
    return (scale * random.standard_normal(shape)).astype(np.float32)


def one_node(op, inputs, outputs, weights=(1, 2, 3), domain="", opset=22, **attributes):
    """`inputs` go by position, with None for one that is left out."""
    helper = onnx.helper
    given = {f"x{index}": x for index, x in enumerate(inputs) if x is not None}
    names = [f"x{index}" * (x is not None) for index, x in enumerate(inputs)]
    held = {name: given.pop(name) for name in [f"x{i}" for i in weights] if name in given}
    results = [f"y{index}" for index in range(outputs)]
    graph = helper.make_graph(
        [helper.make_node(op, names, results, domain=domain, **attributes)],
        op,
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in given.items()
        ],
        [helper.make_empty_tensor_value_info(name) for name in results],
        [onnx.numpy_helper.from_array(x, name) for name, x in held.items()],
    )
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString(), given


def ours(model, inputs, on="whole"):
    return [tensor.numpy() for tensor in wgk.Model(model, device(on)).run(inputs).values()]


def theirs(model, inputs):
    return onnxruntime.InferenceSession(model).run(None, inputs)


def assert_agree(got, wanted, tolerance=2e-5):
    assert [(x.dtype, x.shape) for x in got] == [(x.dtype, x.shape) for x in wanted]
    for one, other in zip(got, wanted, strict=True):
        np.testing.assert_allclose(one, other, rtol=tolerance, atol=tolerance)


def layer(op, steps=5, batch=3, hidden=7, lengths=None, direction="bidirectional", **attributes):
    ways, columns = 1 + (direction == "bidirectional"), GATES[op] * hidden
    inputs = [
        noise(steps, batch, 6),
        noise(ways, columns, 6, scale=0.4),
        noise(ways, columns, hidden, scale=hidden**-0.5),
        noise(ways, 2 * columns, scale=0.3),
        lengths and np.array(lengths, np.int32),
        noise(ways, batch, hidden),
    ]
    if op == "LSTM":
        inputs += [noise(ways, batch, hidden), noise(ways, 3 * hidden)]
    return inputs, 2 + (op == "LSTM"), attributes | {"hidden_size": hidden, "direction": direction}


@pytest.mark.parametrize(
    ("op", "options"),
    [
        *[(op, {"lengths": [5, 0, 2, 3, 1], "batch": 5}) for op in GATES],
        *[(op, {"direction": "reverse", "clip": 0.7, "steps": 4}) for op in GATES],
        ("GRU", {"linear_before_reset": 1, "lengths": [2, 5, 4]}),
        ("LSTM", {"input_forget": 1, "direction": "forward"}),
        ("LSTM", {"batch": 1, "hidden": 270, "steps": 30}),
        ("RNN", {"activations": ["Relu", "Softsign"]}),
        (
            "LSTM",
            {
                "activations": ["HardSigmoid", "Elu", "ScaledTanh", "Affine", "LeakyRelu", "Tanh"],
                "activation_alpha": [0.3, 0.9, 1.2, 0.1, 0.05],
                "activation_beta": [0.4, 0.8, 0.5],
            },
        ),
    ],
)
def test_a_layer_agrees_with_onnx_runtime(op, options):
    inputs, outputs, attributes = layer(op, **options)
    case = one_node(op, inputs, outputs, **attributes)
    assert_agree(ours(*case), theirs(*case))


@pytest.mark.parametrize(
    ("dtype", "by_column", "lengths"), [(np.int8, False, None), (np.uint8, True, [4])]
)
def test_a_quantised_lstm_rounds_as_onnx_runtime_does(dtype, by_column, lengths):
    inputs, outputs, attributes = layer("LSTM", 6, 1, 40, lengths)
    inputs[0][-1] *= 3
    zero, shape = (0 if dtype == np.int8 else 70), (2, 160)[: 1 + by_column]
    for index in 1, 2:
        # Seven bits, as without VNNI ONNX Runtime's sums of pairs saturate.
        inputs[index] = (random.integers(-63, 64, inputs[index].mT.shape) + zero).astype(dtype)
        inputs += [np.abs(noise(*shape, scale=0.001)) + 0.004, np.full(shape, zero, dtype)]
    weights = [1, 2, 3, 8, 9, 10, 11]
    case = one_node("DynamicQuantizeLSTM", inputs, outputs, weights, "com.microsoft", **attributes)
    assert_agree(ours(*case), theirs(*case))


def test_the_batch_may_come_first_in_float16_on_the_weakest_device():
    inputs, outputs, attributes = layer("LSTM", lengths=[5, 2, 4])
    halves = [x.astype(np.float16) if x.dtype == np.float32 else x for x in inputs]
    widened = [half.astype(x.dtype) for half, x in zip(halves, inputs, strict=True)]
    y, *states = theirs(*one_node("LSTM", widened, outputs, **attributes))
    wanted = [y.transpose(2, 0, 1, 3), *(state.swapaxes(0, 1) for state in states)]
    swapped = [x.swapaxes(0, 1) if index in (0, 5, 6) else x for index, x in enumerate(halves)]
    got = ours(*one_node("LSTM", swapped, outputs, layout=1, **attributes), "weakest")
    assert_agree(got, [x.astype(np.float16) for x in wanted], 1e-3)


@pytest.mark.parametrize(("steps", "batch"), [(0, 2), (3, 0)])
def test_nothing_to_do_leaves_zeros(steps, batch):
    inputs, outputs, attributes = layer("LSTM", steps, batch)
    shapes = [(steps, 2, batch, 7), (2, batch, 7), (2, batch, 7)]
    got = ours(*one_node("LSTM", inputs, outputs, **attributes))
    assert_agree(got, [np.zeros(shape, np.float32) for shape in shapes], 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lengths": [1, 6, 2]}, "out of range"),
        ({"lengths": [1, -1, 2]}, "out of range"),
        ({"lengths": [1, 2]}, "sequence_lens"),
        ({"activations": ["Tanh", "Tanh"]}, "activations must name 2"),
        ({"direction": "upward"}, "direction"),
    ],
)
def test_an_illegal_layer_is_refused(options, message):
    inputs, outputs, attributes = layer("GRU", **options)
    with pytest.raises(wgk.Error, match=message):
        ours(*one_node("GRU", inputs, outputs, **attributes))


def test_linear_attention_carries_its_state_from_pass_to_pass():
    tokens, depth = 150, 64
    q, k, v = (noise(1, tokens, n, scale=depth**-0.5) for n in (depth, depth, 3))
    decay, beta = -np.abs(noise(1, tokens, depth, scale=0.02)), np.abs(noise(1, tokens, 1)) / 3
    state, rows = np.zeros((depth, 3)), []
    for t in range(tokens):
        state *= np.exp(decay[0, t, :, None])
        state += np.outer(k[0, t], beta[0, t] * (v[0, t] - k[0, t] @ state))
        rows.append(q[0, t] @ state)
    heads = {"q_num_heads": 1, "kv_num_heads": 1, "scale": 1.0}
    case = one_node("LinearAttention", [q, k, v, None, decay, beta], 2, (), opset=27, **heads)
    assert_agree(ours(*case), [np.float32([rows]), np.float32([[state]])], 1e-6)
