"""Seeded random networks that mix all the operators which exporters commonly emit."""

import numpy as np

from support.builder import options
from support.trials import Network, fused

PLAIN = "ABS COS GELU HARD_SWISH LOGISTIC NEG RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1 SIN SQUARE TANH"


class Tangle(Network):
    """Each `add_` method takes a tensor and returns another, or None if the shape does not suit."""

    def __init__(self, seed, length=6):
        super().__init__(seed)
        sizes = self.pick([[8, 8, 4], [6, 10, 3], [5, 5, 8], [12, 8], [4, 16], [16], [2, 4, 4, 4]])
        self.made = [self.input([1, *sizes])]
        moves = [getattr(self, name) for name in dir(self) if name.startswith("add_")]
        while len(self.made) <= length:
            x = self.made[-1] if self.random.random() < 0.8 else self.pick(self.made)
            if (y := self.pick(moves)(x, self.shape(x))) is not None:
                self.made.append(y)
        read = {tensor for op in self.graph.operators for tensor in op.inputs}
        self.bytes = self.build([tensor for tensor in self.made if tensor not in read])

    def pick(self, choices):
        choices = choices.split() if isinstance(choices, str) else list(choices)
        return choices[self.random.integers(len(choices))]

    def activation(self):
        return self.pick("NONE NONE RELU RELU6 RELU_N1_TO_1")

    def make(self, kind, inputs, shape, table=None, dtype=np.float32, **fields):
        """An input that is a list becomes a constant."""
        inputs = [self.constant(x) if isinstance(x, list) else x for x in inputs]
        version = 2 if kind == "BROADCAST_TO" else 1
        table = table and options(table, **fields)
        return self.op(kind, inputs, self.tensor(shape, dtype), table, version)

    def partner(self, x, shape):
        """Something that broadcasts to the shape."""
        fitting = [y for y in self.made if self.shape(y) == shape]
        if self.random.random() < 0.5:
            return self.pick(fitting)
        if self.random.random() < 0.3:
            return self.mean(x, [self.axis(shape)])
        return self.constant(self.random.normal(size=self.pick([[], shape[-1:], shape])), "f4")

    def axis(self, shape):
        return self.pick(range(1, len(shape)))

    def positive(self, x):
        return self.binary("ADD", self.unary("ABS", x), 0.5)

    def window(self, shape, size, stride, padding):
        reach = size - 1 if padding else 0
        return [(length - reach - 1) // stride + 1 for length in shape[1:3]]

    def add_function(self, x, shape):
        return self.unary(self.pick(PLAIN), x)

    def add_leak(self, x, shape):
        if self.pick([0, 1]) and len(shape) < 5:
            return self.binary("PRELU", x, self.random.uniform(-0.5, 0.5, shape[-1:]))
        return self.make("LEAKY_RELU", [x], shape, "LeakyRelu", alpha=self.pick([0.01, 0.2, 1.5]))

    def add_positive_function(self, x, shape):
        kind = self.pick("LOG SQRT RSQRT POW DIV EXP")
        if kind == "POW":
            return self.binary(kind, self.positive(x), self.pick([2.0, 0.5, 1.5, -1.0]))
        if kind == "DIV":
            return self.binary(kind, self.partner(x, shape), self.positive(x), self.activation())
        return self.unary(kind, self.unary("TANH", x) if kind == "EXP" else self.positive(x))

    def add_arithmetic(self, x, shape):
        kind = self.pick("ADD ADD SUB MUL MUL MAXIMUM MINIMUM SQUARED_DIFFERENCE")
        operands = [x, self.partner(x, shape)][:: self.pick([1, -1])]
        return self.binary(kind, *operands, self.activation())

    add_more_arithmetic = add_arithmetic

    def add_selection(self, x, shape):
        """Both sides meet where the condition turns, so rounding it costs little."""
        other = self.partner(x, shape)
        kind = self.pick("GREATER GREATER_EQUAL LESS LESS_EQUAL")
        holds = self.make(kind, [x, other][:: self.pick([1, -1])], shape, dtype=bool)
        if self.pick([0, 1]):
            return self.make("SELECT_V2", [holds, x, other], shape)
        mask = self.make("CAST", [holds], shape)
        return self.binary("MUL", mask, self.binary("SUB", x, other))

    def add_normalization(self, x, shape):
        kind = self.pick("SOFTMAX LOG_SOFTMAX L2_NORMALIZATION layer")
        if not 4 <= shape[-1] <= 32 or len(shape) > 4:
            return None
        if kind == "layer":
            mean = self.mean(x, [len(shape) - 1])
            variance = self.mean(self.binary("SQUARED_DIFFERENCE", x, mean), [len(shape) - 1])
            factor = self.unary("RSQRT", self.binary("ADD", variance, 0.5))
            return self.binary("MUL", self.binary("SUB", x, mean), factor)
        if kind == "L2_NORMALIZATION":
            return self.make(kind, [self.positive(x)], shape, "L2Norm")
        return self.softmax(x) if kind == "SOFTMAX" else self.unary(kind, x)

    def add_reduction(self, x, shape):
        axis, keeps = self.axis(shape), len(shape) < 3 or self.pick([True, False])
        reduced = shape[:axis] + [1] * keeps + shape[axis + 1 :]
        kind = self.pick("MEAN SUM REDUCE_MAX REDUCE_MIN")
        return self.make(kind, [x, [axis]], reduced, "Reducer", keepDims=keeps)

    def add_dense(self, x, shape):
        return self.dense(x, self.pick([1, 4, 9, 16]), self.activation())

    def add_product(self, x, shape):
        if len(shape) < 3:
            return None
        if self.pick([0, 1]):
            square = [*shape[:-1], shape[-2]]
            return self.make("BATCH_MATMUL", [x, x], square, "BatchMatMul", adjY=True)
        turned = self.pick([False, True])
        sizes = [1] * self.pick([0, 1]) + [shape[-1], 6][:: -1 if turned else 1]
        inputs = [x, self.weights(sizes, shape[-1])]
        return self.make("BATCH_MATMUL", inputs, [*shape[:-1], 6], "BatchMatMul", adjY=turned)

    def add_convolution(self, x, shape):
        if len(shape) != 4 or min(shape[1:3]) < 3:
            return None
        size, stride, padding = self.pick([1, 2, 3]), self.pick([1, 1, 2]), self.pick([0, 1])
        fields = {"strideW": stride, "strideH": stride, "padding": padding}
        fields["fusedActivationFunction"] = fused(self.activation())
        if stride == 1 and not padding and self.pick([0, 1]):
            fields |= {"dilationWFactor": 2, "dilationHFactor": 2}
        pixels, depth = self.window(shape, size, stride, padding), shape[3]
        if self.pick([0, 1]):
            inputs = [x, self.weights([8, size, size, depth], size * size * depth), self.bias(8)]
            return self.make("CONV_2D", inputs, [1, *pixels, 8], "Conv2D", **fields)
        fields["depthMultiplier"] = self.pick([1, 1, 2])
        depth *= fields["depthMultiplier"]
        inputs = [x, self.weights([1, size, size, depth], size * size), self.bias(depth)]
        table = "DepthwiseConv2D"
        return self.make("DEPTHWISE_CONV_2D", inputs, [1, *pixels, depth], table, **fields)

    add_another_convolution = add_convolution

    def add_pool(self, x, shape):
        if len(shape) != 4 or min(shape[1:3]) < 3:
            return None
        size, stride, padding = self.pick([2, 3]), self.pick([1, 2]), self.pick([0, 1])
        pooled = [1, *self.window(shape, size, stride, padding), shape[3]]
        fields = {"strideW": stride, "strideH": stride, "filterWidth": size, "filterHeight": size}
        fields["fusedActivationFunction"] = fused(self.activation())
        kind = self.pick("AVERAGE_POOL_2D MAX_POOL_2D")
        return self.make(kind, [x], pooled, "Pool2D", padding=padding, **fields)

    def add_enlargement(self, x, shape):
        if len(shape) != 4 or max(shape[1:3]) > 10:
            return None
        doubled = [1, 2 * shape[1], 2 * shape[2], shape[3]]
        kind = self.pick("TRANSPOSE_CONV RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR")
        table = kind.title().replace("_", "")
        if kind != "TRANSPOSE_CONV":
            centres = self.pick([False, True])
            return self.make(kind, [x, doubled[1:3]], doubled, table, halfPixelCenters=centres)
        inputs = [doubled, self.weights([shape[3], 3, 3, shape[3]], 2 * shape[3]), x]
        inputs += [self.bias(shape[3])] * self.pick([0, 1])
        return self.make(kind, inputs, doubled, table, strideW=2, strideH=2)

    def add_blocks(self, x, shape):
        if len(shape) == 4 and shape[3] % 4 == 0:
            spread = [1, 2 * shape[1], 2 * shape[2], shape[3] // 4]
            return self.make("DEPTH_TO_SPACE", [x], spread, "DepthToSpace", blockSize=2)
        if len(shape) == 4 and shape[1] % 2 == shape[2] % 2 == 0:
            packed = [1, shape[1] // 2, shape[2] // 2, shape[3] * 4]
            return self.make("SPACE_TO_DEPTH", [x], packed, "SpaceToDepth", blockSize=2)
        return None

    def add_padding(self, x, shape):
        axis, kind = self.axis(shape), self.pick("PAD PADV2 MIRROR_PAD")
        if shape[axis] < 3:
            return None
        borders = [[1, 2] if i == axis else [0, 0] for i in range(len(shape))]
        padded = [size + sum(border) for size, border in zip(shape, borders, strict=True)]
        if kind == "MIRROR_PAD":
            return self.make(kind, [x, borders], padded, "MirrorPad", mode=self.pick([0, 1]))
        return self.make(kind, [x, borders] + [self.constant(-1.5)] * (kind == "PADV2"), padded)

    def add_rearrangement(self, x, shape):
        order = [0, *map(int, 1 + self.random.permutation(len(shape) - 1))]
        if self.pick([0, 1]):
            return self.make("TRANSPOSE", [x, order], [shape[i] for i in order])
        if len(shape) > 2:
            return self.reshape(x, [1, shape[1] * shape[2], *shape[3:]])
        return self.make("EXPAND_DIMS", [x, self.constant(1)], [1, *shape])

    def add_cut(self, x, shape):
        axis, kind = self.axis(shape), self.pick("SLICE STRIDED_SLICE GATHER SPLIT REVERSE_V2")
        if shape[axis] % 2:
            return None
        half, start = shape.copy(), [0] * len(shape)
        half[axis] //= 2
        if kind == "SLICE":
            return self.make(kind, [x, start, half], half)
        if kind == "STRIDED_SLICE":
            strides = [1 + (i == axis) for i in range(len(shape))]
            return self.make(kind, [x, start, shape, strides], half, "StridedSlice")
        if kind == "GATHER":
            places = self.random.integers(shape[axis], size=half[axis]).tolist()
            return self.make(kind, [x, places], half, "Gather", axis=axis)
        if kind == "REVERSE_V2":
            return self.make(kind, [x, [axis]], shape)
        halves = [self.tensor(half), self.tensor(half)]
        self.op(kind, [self.constant(axis), x], halves, options("Split", numSplits=2))
        return self.binary("MUL", halves[0], self.unary("LOGISTIC", halves[1]))

    def add_join(self, x, shape):
        axis, kind = self.axis(shape), self.pick("CONCATENATION CONCATENATION PACK TILE ADD_N")
        other = self.pick([y for y in self.made if self.shape(y) == shape])
        if self.pick([0, 0, 1]):
            other = self.constant(self.random.normal(size=shape), "f4")
        repeats = [1 + (i == axis) for i in range(len(shape))]
        doubled = np.multiply(shape, repeats)
        if kind == "PACK" and len(shape) < 5:
            packed = [*shape[:axis], 2, *shape[axis:]]
            return self.make(kind, [x, other], packed, "Pack", valuesCount=2, axis=axis)
        if kind == "TILE":
            return self.make(kind, [x, repeats], doubled)
        if kind == "ADD_N":
            return self.make(kind, [x, other, x], shape)
        return self.make("CONCATENATION", [other, x], doubled, "Concatenation", axis=axis)
