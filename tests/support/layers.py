"""Models of integer layers with seeded random weights and scales."""

import numpy as np

from support.builder import options, tensor_type
from support.graphs import Seeded

# Releases of the runtimes differ on whether a product of two scales is rounded to float32.
EXACT_SCALE = 2**-7


class LayerModel(Seeded):
    """Outputs are scaled to fill their range and sometimes pass it."""

    def __init__(self, seed, dtype=np.int8, bias_type=np.int32, int4=False, constants=True):
        super().__init__(seed)
        self.dtype, self.bias_type, self.int4, self.constants = dtype, bias_type, int4, constants
        self.feeds = []

    def codes(self, shape, dtype, extreme=False):
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        if extreme:
            return self.random.choice(np.array([low, high], dtype), shape, p=[0.8, 0.2])
        return self.random.integers(low, high, shape, dtype, endpoint=True)

    def scale(self, tensor):
        return float(self.b.graph.tensors[tensor].quantization.scale[0])

    def affine(self, scale):
        limits = np.iinfo(self.dtype)
        middle = (limits.min + limits.max + 1) // 2
        zero_point = self.pick([limits.min, middle, middle - 9, middle + 40, limits.max])
        return {"scale": scale, "zero_point": 0 if self.dtype == np.int16 else zero_point}

    def tensor(self, shape, scale):
        return self.b.tensor(shape, self.dtype, **self.affine(scale))

    def input(self, shape, scale=None):
        self.feeds.append([self.codes(shape, self.dtype, extreme) for extreme in (False, True)])
        scale = scale or self.random.uniform(0.01, 0.1)
        return self.b.input(shape, self.dtype, **self.affine(scale))

    def output(self, tensor):
        self.outputs.append(tensor)

    def build(self):
        """The model and two samples: one of any codes, one of the two extremes."""
        return super().build(), [list(feed) for feed in zip(*self.feeds, strict=True)]

    def operand(self, values, **fields):
        if self.constants:
            return self.b.constant(values, **fields)
        self.feeds.append([values, values[::-1].copy()])
        return self.b.input(values.shape, values.dtype, **fields)

    def weights(self, shape, scales, axis):
        if self.dtype == np.uint8:
            zero_point = self.pick([0, 100, 128, 255])
            return self.operand(self.codes(shape, np.uint8), scale=scales, zero_point=zero_point)
        values = self.codes(shape, np.int8, extreme=self.pick([False, False, False, True]))
        values = np.maximum(values, self.pick([-127, -128]))
        if not self.int4:
            return self.operand(values, scale=scales, axis=axis)
        nibbles = np.append(values.view(np.uint8) >> 4, np.zeros(values.size % 2, np.uint8))
        tensor = self.b.constant(nibbles[::2] | nibbles[1::2] << 4, scale=scales, axis=axis)
        stored = self.b.graph.tensors[tensor]
        stored.shape, stored.type = shape, tensor_type("INT4")
        return tensor

    def layer(self, x, filter_shape, shape, axis=0, per_channel=True):
        """Returns the weights, the bias and the output."""
        channels = filter_shape[axis]
        count = channels if per_channel and self.dtype != np.uint8 else 1
        scales = (self.random.uniform(0.4, 1.6, count) / 100).astype(np.float32)
        if count == 1:
            scales[0] = EXACT_SCALE
        spread = np.sqrt(np.prod(filter_shape) / channels) * (6 if self.int4 else 100)
        limit = int(spread * np.iinfo(self.dtype).max / 2)
        values = self.random.integers(-limit, limit, channels).astype(self.bias_type)
        bias = self.operand(values, scale=scales * np.float32(self.scale(x)))
        output = self.tensor(shape, self.scale(x) * spread / 100 * self.pick([0.3, 1, 2, 4]))
        return self.weights(filter_shape, scales, axis), bias, output

    def slide(self, x, channels, taps, stride=(1, 1), dilation=(1, 1), same=True):
        """Returns the output's shape and the options' fields."""
        batches, *size, _ = self.b.shape(x)
        for axis in 0, 1:
            reach = 0 if same else (taps[axis] - 1) * dilation[axis]
            size[axis] = -(-(size[axis] - reach) // stride[axis])
        fields = {
            "padding": int(not same),
            "strideH": stride[0],
            "strideW": stride[1],
            "dilationHFactor": dilation[0],
            "dilationWFactor": dilation[1],
            "fusedActivationFunction": self.pick([0, 0, 1, 1, 2, 3]),
        }
        return [batches, *size, channels], fields

    def convolution(self, x, channels, taps=(1, 1), *window, groups=1, **more):
        shape, fields = self.slide(x, channels, taps, *window, **more)
        weights, bias, y = self.layer(x, [channels, *taps, self.b.shape(x)[3] // groups], shape)
        return self.b.op("CONV_2D", [x, weights, bias], y, options("Conv2D", **fields))

    def depthwise(self, x, taps, *window, multiplier=1, **more):
        channels = self.b.shape(x)[3] * multiplier
        shape, fields = self.slide(x, channels, taps, *window, **more)
        weights, bias, y = self.layer(x, [1, *taps, channels], shape, axis=3)
        table = options("DepthwiseConv2D", depthMultiplier=multiplier, **fields)
        return self.b.op("DEPTHWISE_CONV_2D", [x, weights, bias], y, table)

    def dense(self, x, channels, per_channel=True):
        rows, depth = self.b.shape(x)
        weights, bias, y = self.layer(x, [channels, depth], [rows, channels], 0, per_channel)
        table = options("FullyConnected", fusedActivationFunction=self.pick([0, 1, 3]))
        inputs = [x, weights, self.pick([bias, bias, None]) if self.constants else bias]
        return self.b.op("FULLY_CONNECTED", inputs, y, table)

    def transposed(self, x, channels, taps, stride, same):
        batches, *size, depth = self.b.shape(x)
        for axis in 0, 1:
            last = self.pick([1, stride[axis]]) if same else taps[axis]
            size[axis] = (size[axis] - 1) * stride[axis] + last
        shape = [batches, *size, channels]
        weights, bias, y = self.layer(x, [channels, *taps, depth], shape)
        table = options(
            "TransposeConv", padding=int(not same), strideH=stride[0], strideW=stride[1]
        )
        table.fusedActivationFunction = self.pick([0, 1])
        return self.b.op("TRANSPOSE_CONV", [self.b.constant(shape), weights, x, bias], y, table)

    def batch_product(self, left_batches, right_batches, rows, depth, columns, constant, **flags):
        left = self.input([*left_batches, *([depth, rows] if flags["adjX"] else [rows, depth])])
        shape = [*right_batches, *([columns, depth] if flags["adjY"] else [depth, columns])]
        if constant:
            right = self.b.constant(self.codes(shape, self.dtype), **self.affine(EXACT_SCALE))
        else:
            right = self.input(shape, EXACT_SCALE)
        scale = self.scale(left) * self.scale(right) * np.sqrt(depth) * np.iinfo(self.dtype).max
        y = self.tensor([*np.broadcast_shapes(left_batches, right_batches), rows, columns], scale)
        return self.b.op("BATCH_MATMUL", [left, right], y, options("BatchMatMul", **flags))
