"""Small float networks with random weights, written a layer at a time."""

import numpy as np

from support.builder import Builder, options

NONE, RELU = 0, 1


class Network(Builder):
    """`gains` multiplies a layer's output channels, and `undo` divides its input channels."""

    def __init__(self, seed=0):
        super().__init__()
        self.rng = np.random.default_rng(seed)

    def _weights(self, shape, fan_in):
        return self.rng.standard_normal(shape) * np.sqrt(2 / fan_in)

    def _layer(self, kind, x, weights, bias, shape, name, table):
        constants = [self.constant(values, np.float32) for values in (weights, bias)]
        return self.op(kind, [x, *constants], self.tensor(shape, name=name), table)

    def conv(self, x, channels, name, activation=RELU, size=3, gains=1, undo=1, shift=0):
        *outer, depth = self.shape(x)
        weights = self._weights((channels, size, size, depth), size * size * depth) / undo
        weights *= np.reshape(gains, (-1, 1, 1, 1))
        bias = 0.1 * self.rng.standard_normal(channels) * gains + shift
        table = options("Conv2D", strideW=1, strideH=1, fusedActivationFunction=activation)
        return self._layer("CONV_2D", x, weights, bias, [*outer, channels], name, table)

    def depthwise(self, x, name, activation=RELU, gains=1, undo=1):
        depth = self.shape(x)[-1]
        weights = self._weights((1, 3, 3, depth), 9) * gains / undo
        bias = 0.1 * self.rng.standard_normal(depth) * gains
        table = options("DepthwiseConv2D", strideW=1, strideH=1, depthMultiplier=1)
        table.fusedActivationFunction = activation
        return self._layer("DEPTHWISE_CONV_2D", x, weights, bias, self.shape(x), name, table)

    def dense(self, x, units, name, activation=NONE, gains=1, undo=1, shift=0):
        depth = int(np.prod(self.shape(x)))
        weights = self._weights((units, depth), depth) * np.reshape(gains, (-1, 1)) / undo
        table = options("FullyConnected", fusedActivationFunction=activation)
        bias = np.zeros(units) + shift
        return self._layer("FULLY_CONNECTED", x, weights, bias, [1, units], name, table)

    def each(self, kind, inputs, name, table=None):
        """An element-wise operator."""
        return self.op(kind, inputs, self.tensor(self.shape(inputs[0]), name=name), table)

    def softmax(self, x, name):
        return self.each("SOFTMAX", [x], name, options("Softmax", beta=1.0))

    def reshape(self, x, shape, name):
        return self.op("RESHAPE", [x, self.constant(shape)], self.tensor(shape, name=name))

    def join(self, parts, name):
        shape = [*self.shape(parts[0])[:-1], sum(self.shape(part)[-1] for part in parts)]
        table = options("Concatenation", axis=-1)
        return self.op("CONCATENATION", parts, self.tensor(shape, name=name), table)
