"""Seeded random cases for the arithmetic operators, many to a model."""

import numpy as np

from support import engines, gradients, runtimes
from support.graphs import Seeded

# Around every vector width of every back end.
CHANNELS = [1, 2, 3, 4, 7, 8, 9, 15, 16, 17, 21, 31, 32, 33, 64, 65, 100]
CODES = [np.int8, np.uint8, np.int16]
NONE, RELU, RELU_N1_TO_1, RELU6 = ACTIVATIONS = range(4)


def judge(dtype):
    """TFLite Micro, except for the type that it dropped."""
    return runtimes.reference if dtype == np.uint8 else runtimes.micro


class Cases(Seeded):
    def __init__(self, seed=0):
        super().__init__(seed)

    def between(self, low, high):
        """Evenly on a logarithmic scale."""
        return float(np.float32(np.exp(self.random.uniform(np.log(low), np.log(high)))))

    def shape(self, rank, largest=6):
        leading = self.random.integers(1, largest + 1, rank).tolist()
        return [*leading[1:], self.pick(CHANNELS)][:rank]

    def broadcasting_shapes(self, most_rank=4, largest=6):
        """Two shapes, and the one that they broadcast to."""
        full = self.shape(self.random.integers(1, most_rank + 1), largest)
        pair = [full, full]
        for side in self.pick([[], [0], [1], [1], [0, 1]]):
            kept = [size if self.random.random() < 0.5 else 1 for size in full]
            pair[side] = kept[self.pick([0, 0, 1, len(full)]) :]
        return *pair, np.broadcast_shapes(*pair)

    def affine(self, dtype, width=None):
        """Parameters whose range is about `width` wide; nothing for a type that is no code."""
        if dtype not in CODES:
            return {}
        info = np.iinfo(dtype)
        scale = (width or 8) * self.between(1 / 4, 4) / (info.max - info.min)
        anywhere = int(self.random.integers(info.min, info.max + 1))
        zero = 0 if dtype == np.int16 else self.pick([info.min, info.max, *[anywhere] * 4])
        return {"scale": float(np.float32(scale)), "zero_point": zero}

    def values(self, shape, dtype):
        """Codes favour the ends of their range."""
        if dtype == np.float32:
            return np.asarray(2 * self.random.standard_normal(shape), dtype)
        if dtype == np.bool_:
            return np.asarray(self.random.random(shape) < 0.5)
        low, high = (np.iinfo(dtype).min, np.iinfo(dtype).max) if dtype in CODES else (-99, 99)
        margin = (high - low) // 16
        values = self.random.integers(low - margin, high + margin, shape)
        return np.asarray(np.clip(values, low, high), dtype)

    def operand(self, values, **affine):
        """An input, or sometimes a constant."""
        if self.random.random() < 0.3:
            return self.b.constant(values, **affine)
        return self.feed(values, **affine)

    def add(self, name, inputs, shape, dtype, table=None, **affine):
        output = self.b.tensor(shape, dtype, **affine)
        self.outputs.append(self.b.op(name, inputs, output, table))

    def run(self, **settings):
        return engines.run(self.build(), [self.sample], **settings)[0]

    def assert_match(self, runtime, tolerance=2e-6):
        engines.assert_matches(runtime, self.build(), [self.sample], tolerance)

    def assert_equal(self, expected, single_rounding=False):
        for backend in engines.backends():
            got = self.run(backend=backend, threads=2, single_rounding=single_rounding)
            engines.assert_same([got], [expected], label=backend.name)

    def assert_gradients(self):
        gradients.assert_gradients(self.build(), self.sample, probes=12)


def every_code(dtype):
    info = np.iinfo(dtype)
    return np.arange(info.min, info.max + 1).astype(dtype)
