"""Seeded random graphs, grown a node at a time with ONNX's reference evaluator."""

import random

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun

# A model runs at each of these, as the length of its free axis. It is grown at the first.
LENGTHS = (3, 1, 0, 4)
END = 2**62
UNSUITED = (ValueError, IndexError, TypeError, RuntimeError, AssertionError, ZeroDivisionError)


class Gather(OpRun):
    """The reference's own lets any index pass where the result is empty."""

    def _run(self, data, indices, axis=None):
        np.take(np.arange(data.shape[axis]), indices)
        return (np.take(data, indices, axis),)


class Graph:
    """Grows by random nodes, and drops those that do not suit their inputs at the first length."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.nodes, self.constants, self.inputs, self.values, self.pool = [], {}, {}, {}, []
        for _ in range(2):
            shape = [self.pick(1, 2, 2, 3, 4) for _ in range(self.pick(1, 2, 3))]
            shape.insert(self.random.randrange(len(shape) + 1), "n")
            self.pool.append(self.input(shape, self.pick("float32", "float32", "int64")))
        steps = [self.view] * 3 + [self.map] * 3
        steps += [self.product, self.reduce, self.move, self.move, self.normalise, self.attend]
        self.has_windows = seed % 2 == 1
        if self.has_windows:
            steps += [self.convolve] * 4 + [self.pool_windows, self.resize, self.standardise] * 2
            steps += [self.quantise, self.branch]
        for _ in range(self.random.randrange(4, 14)):
            x = self.pick(self.pool[-1], self.pick(*self.pool))
            nodes, pool = len(self.nodes), len(self.pool)
            try:
                self.pool.append(self.pick(*steps)(x))
            except UNSUITED:
                del self.nodes[nodes:], self.pool[pool:]
        self.outputs = sorted({self.pool[-1], self.pick(*self.pool), self.pick(*self.pool)})

    def pick(self, *choices):
        return self.random.choice(choices)

    def data(self, shape, dtype, length=LENGTHS[0]):
        whole = self.numbers.integers(-4, 5, [length if size == "n" else size for size in shape])
        return np.asarray(whole if dtype == "int64" else whole / 4, dtype)

    def define(self, value):
        name = f"v{len(self.values)}"
        self.values[name] = np.asarray(value)
        return name

    def input(self, shape, dtype):
        name = self.define(self.data(shape, dtype))
        self.inputs[name] = (shape, np.dtype(dtype))
        return name

    def constant(self, value):
        name = self.define(value)
        self.constants[name] = self.values[name]
        return name

    def node(self, op, *inputs, results=1, **attributes):
        names = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        if op == "MatMul" and any(self.values[name].ndim == 0 for name in names):
            raise ValueError("ONNX has no product of scalars, though its reference allows one")
        node = helper.make_node(op, names, [self.define(0) for _ in range(results)], **attributes)
        evaluator = ReferenceEvaluator(node, new_ops=[Gather])
        made = evaluator.run(None, {name: self.values[name] for name in names})
        if any(np.size(value) > 4096 or np.ndim(value) > 5 for value in made):
            raise ValueError("too large")
        self.values.update(zip(node.output, map(np.asarray, made), strict=True))
        self.nodes.append(node)
        return self.pick(*node.output)

    def axis(self, x):
        return self.random.randrange(self.values[x].ndim)

    def real(self, x):
        return self.node("Cast", x, to=onnx.TensorProto.FLOAT)

    def tensor(self, shape, dtype):
        if self.pick(True, False):
            return self.input(shape, dtype)
        return self.constant(self.data(shape, dtype))

    def partner(self, x):
        """A value that broadcasts with x: an earlier one, another view of x, or a new one."""
        shape, dtype = self.values[x].shape, self.values[x].dtype
        kind = self.pick("earlier", "reversed", "new")
        if kind == "earlier":
            # No float becomes an integer, as rounding would decide where one is nearly whole.
            alike = [y for y in self.pool if self.values[y].shape == shape]
            alike = [y for y in alike if np.can_cast(self.values[y].dtype, dtype, "same_kind")]
            return self.node("CastLike", self.pick(x, *alike), x)
        if kind == "reversed":
            return self.node("Slice", x, [-1], [-END], [self.axis(x)], [-1])
        shape = [1 if size == LENGTHS[0] else self.pick(1, size) for size in shape]
        return self.tensor(shape[self.random.randint(0, len(shape)) :], dtype)

    def view(self, x):
        axis, rank = self.axis(x), self.values[x].ndim
        size = self.node("Shape", x)
        if self.pick(*range(8)) == 0:  # The run must stop, and read the shape back.
            size = self.node("Max", size, self.node("Min", self.input([], "int64"), 0))
        backwards = self.node("Gather", size, np.arange(rank)[::-1])
        start, end, step = self.pick((1, END, 1), (0, -1, 1), (0, END, 2), (-1, -END, -1))
        return self.pick(
            lambda: self.node("Transpose", x, perm=self.random.sample(range(rank), rank)),
            lambda: self.node("Reshape", x, backwards, allowzero=1),
            lambda: self.node("Reshape", x, [-1]),
            lambda: self.node("Slice", x, [start], [end], [axis], [step]),
            lambda: self.node("Unsqueeze", x, [axis]),
            lambda: self.node("Expand", x, self.node("Concat", [2], size, axis=0)),
            lambda: self.node("Tile", x, [self.pick(1, 2) for _ in range(rank)]),
            lambda: self.node("Split", x, results=2, axis=axis, num_outputs=2),
        )()

    def map(self, x):
        y = self.partner(x)
        return self.pick(
            lambda: self.node(self.pick("Add", "Sub", "Mul", "Max", "Min"), x, y),
            lambda: self.node(self.pick("Add", "Sub", "Mul"), y, x),
            lambda: self.node(self.pick("Neg", "Abs", "Identity"), x),
            lambda: self.node("Tanh", self.real(x)),
            lambda: self.node("Where", self.less(x, y), x, self.node("Neg", y)),
            lambda: self.node("Add", x, self.node("CastLike", self.node("Size", y), x)),
        )()

    def less(self, x, y):
        """With a margin, as rounding would decide between floats that should be equal."""
        return self.node("Less", self.real(x), self.node("Add", self.real(y), np.float32(0.013)))

    def product(self, x):
        x = self.real(x)
        shape = self.values[x].shape
        if self.pick(True, False):
            return self.node("MatMul", x, self.swapped(self.partner(x)))
        if len(shape) == 2:
            return self.node("Gemm", x, x, self.tensor([1], "float32"), transA=1, alpha=0.5)
        weights = self.tensor(self.pick([shape[-1], 2], [shape[-1]]), "float32")
        return self.node("MatMul", x, self.view(weights) if self.pick(0, 0, 1) else weights)

    def swapped(self, x):
        *batch, rows, columns = range(self.values[x].ndim)
        return self.node("Transpose", x, perm=[*batch, columns, rows])

    def reduce(self, x):
        if self.pick(True, False, False):
            return self.node("Softmax", self.real(x), axis=self.axis(x))
        return self.node("ReduceSum", x, [self.axis(x)], keepdims=self.pick(0, 1))

    def move(self, x):
        axis, rank = self.axis(x), self.values[x].ndim
        indices = self.pick(0, [-1], [0, 0], [1, 0], [[0, 1], [1, 0]], [[0, 1], [0, 1]], [0, 1, 0])
        return self.pick(
            lambda: self.node("Concat", x, self.partner(x), x, axis=axis),
            lambda: self.node("Gather", x, indices, axis=axis),
            lambda: self.node("Pad", x, [self.pick(0, 0, 1) for _ in range(2 * rank)]),
        )()

    def normalise(self, x):
        x = self.real(x)
        axes = [self.pick(-1, -1, self.axis(x))]
        if self.pick(True, False):
            x = self.node("Sub", x, self.node("ReduceMean", x, axes))
        variance = self.node("ReduceMean", self.node("Pow", x, np.float32(2)), axes)
        x = self.node("Div", x, self.node("Sqrt", self.node("Add", variance, np.float32(0.1))))
        return self.node("Add", self.node("Mul", x, self.partner(x)), self.partner(x))

    def attend(self, x):
        x = self.real(x)
        square = [self.values[x].shape[-1]] * 2
        q, k, v = (
            self.pick(
                lambda: x,
                lambda: self.node("Mul", self.partner(x), np.float32(0.5)),
                lambda: self.node("MatMul", x, self.data(square, "float32")),
            )()
            for _ in range(3)
        )
        scores = self.node("MatMul", q, self.swapped(k))
        scores = self.pick(scores, self.node("Add", scores, self.partner(scores)))
        self.pool.append(scores)
        return self.node("MatMul", self.node("Softmax", scores), v)

    def image(self, x):
        x = self.real(x)
        while self.values[x].ndim < 3:
            x = self.node("Unsqueeze", x, [0])
        return x

    def each_place(self, x, *choices):
        return [self.pick(*choices) for _ in self.values[x].shape[2:]]

    def convolve(self, x):
        x = self.image(x)
        channels, taps = self.values[x].shape[1], self.each_place(x, 1, 2, 3)
        groups, outputs = self.pick(1, 1, channels), self.pick(1, 2, 4)
        window = {"strides": self.each_place(x, 1, 1, 2), "pads": [n // 2 for n in taps] * 2}
        if self.pick(0, 0, 0, 1):
            weights = self.tensor([channels, outputs, *taps], "float32")
            return self.node("ConvTranspose", x, weights, **window)
        weights = self.tensor([groups * outputs, channels // groups, *taps], "float32")
        bias = self.tensor([groups * outputs], "float32")
        y = self.node("Conv", x, weights, bias, group=groups, **window)
        return self.node(self.pick("Identity", "Relu"), y)

    def pool_windows(self, x):
        x = self.image(x)
        if self.pick(0, 0, 1):
            return self.node("GlobalAveragePool", x)
        taps, strides = self.each_place(x, 1, 2, 3), self.each_place(x, 1, 2)
        window = {"kernel_shape": taps, "strides": strides, "pads": [n // 2 for n in taps] * 2}
        return self.node(self.pick("MaxPool", "AveragePool"), x, **window)

    def resize(self, x):
        x = self.image(x)
        scales = np.float32([1, 1, *self.each_place(x, 1, 2, 2, 1.5)])
        mode = self.pick("nearest", "linear")
        return self.node("Resize", x, np.float32([]), scales, mode=mode)

    def standardise(self, x):
        x = self.image(x)
        scale, bias, mean = (self.data([self.values[x].shape[1]], "float32") for _ in range(3))
        if self.pick(True, False):
            return self.node("InstanceNormalization", x, scale, bias, epsilon=0.1)
        return self.node("BatchNormalization", x, scale, bias, mean, 1 + mean**2)

    def quantise(self, x):
        """Of a new input, as an error of rounding in x could change a code."""
        step = np.float32(0.5), np.uint8(7)
        codes = self.node("QuantizeLinear", self.input(self.values[x].shape, "float32"), *step)
        y = self.node("DequantizeLinear", codes, *step)
        if self.pick(True, False):
            weights = self.numbers.integers(0, 4, [self.values[x].shape[-1]] * 2, np.uint8)
            y = self.real(self.node("MatMulInteger", codes, weights, step[1], np.uint8(2)))
        return self.node("Add", self.real(x), y)

    def branch(self, x):
        def side(op):
            name = self.define(0)
            output = helper.make_empty_tensor_value_info(name)
            return helper.make_graph([helper.make_node(op, [x], [name])], op, [], [output])

        flag = self.node("Less", self.input([], "int64"), 0)
        y = self.define(-self.values[x] if self.values[flag] else abs(self.values[x]))
        sides = {"then_branch": side("Neg"), "else_branch": side("Abs")}
        self.nodes.append(helper.make_node("If", [flag], [y], **sides))
        return y

    def model(self):
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), shape)
            for name, (shape, dtype) in self.inputs.items()
        ]
        outputs = [helper.make_empty_tensor_value_info(name) for name in self.outputs]
        weights = [numpy_helper.from_array(value, name) for name, value in self.constants.items()]
        graph = helper.make_graph(self.nodes, "random", inputs, outputs, weights)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)

    def feeds(self, length):
        return {name: self.data(*port, length) for name, port in self.inputs.items()}
