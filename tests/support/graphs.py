"""Models of many independent operators on seeded random data, whose output shapes are unstated."""

import numpy as np

from support.builder import Builder


class Seeded:
    """What the generators of random models share."""

    def __init__(self, seed):
        self.b, self.random = Builder(), np.random.default_rng(seed)
        self.sample, self.outputs = [], []

    def integer(self, least, most):
        return int(self.random.integers(least, most + 1))

    def pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def feed(self, values, dtype=None, **fields):
        self.sample.append(np.asarray(values, dtype))
        return self.b.input(self.sample[-1].shape, self.sample[-1].dtype, **fields)

    def build(self):
        return self.b.build(self.outputs)


class RandomGraph(Seeded):
    def __init__(self, seed, dtype=np.float32, largest=6):
        super().__init__(seed)
        self.dtype, self.largest = dtype, largest
        zero_points = {np.int8: -7, np.uint8: 100, np.int16: 0}
        quantized = dtype in zero_points
        self.affine = {"scale": 0.5, "zero_point": zero_points[dtype]} if quantized else {}

    def shape(self, least_rank=1, most_rank=4):
        """One axis may be long, to reach past every vector's width."""
        shape = [self.integer(1, self.largest) for _ in range(self.integer(least_rank, most_rank))]
        if shape and self.integer(0, 1):
            shape[self.pick([-1, self.axis(shape)])] = self.integer(1, 12 * self.largest)
        return shape

    def axis(self, shape):
        return self.integer(-len(shape), len(shape) - 1)

    def values(self, shape):
        if self.dtype == np.float32:
            return self.random.standard_normal(shape).astype(np.float32)
        limits = np.iinfo(self.dtype)
        return self.random.integers(limits.min, limits.max, shape, self.dtype, endpoint=True)

    def input(self, shape, **fields):
        return self.feed(self.values(shape), **self.affine, **fields)

    def constant(self, shape):
        return self.b.constant(self.values(shape), **self.affine)

    def integers(self, values, dtype=np.int32):
        return self.b.constant(values, dtype)

    def tensor(self, shape=()):
        return self.b.tensor(shape, self.dtype, **self.affine)

    def add(self, name, inputs, table=None, outputs=None, **more):
        """Adds an operator whose outputs are the model's."""
        outputs = outputs or [self.tensor()]
        self.outputs += self.b.op(name, inputs, outputs, table, **more)
        return outputs[0]
