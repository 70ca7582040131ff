"""Float convolutions, dense layers and matrix products against LiteRT, on seeded random shapes."""

import itertools
import struct

import numpy as np
import pytest

from support import engines, gradients, runtimes
from support.builder import Builder, options

SAME, VALID = 0, 1
ACTIVATIONS = NONE, RELU, RELU_N1_TO_1, RELU6 = 0, 1, 2, 3
# Around every vector and panel width of every back end.
CHANNELS = [1, 2, 3, 4, 7, 8, 9, 12, 16, 17, 24, 25, 32, 40, 48, 63, 64, 80, 81, 100]


class Cases:
    """Many independent operators in one model."""

    def __init__(self, seed, largest=20, channels=CHANNELS, activations=ACTIVATIONS):
        self.random, self.builder = np.random.default_rng(seed), Builder()
        self.largest, self.channels, self.activations = largest, channels, activations
        self.sample, self.outputs = [], []

    def pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def length(self, least=1):
        return int(self.random.integers(least, least + self.largest))

    def operand(self, shape, constant=False, terms=1):
        values = (self.random.standard_normal(shape) / np.sqrt(terms)).astype(np.float32)
        if constant:
            return self.builder.constant(values)
        self.sample.append(values)
        return self.builder.input(shape)

    def parameter(self, shape, terms=1):
        return self.operand(shape, self.random.random() < 0.8, terms)

    def add(self, name, inputs, table, shape=(), **more):
        output = self.builder.tensor(shape)
        self.outputs.append(self.builder.op(name, inputs, output, table, **more))

    def model(self):
        return self.builder.build(self.outputs)

    def window(self, table, taps, strides, dilations, size=None, padding=None):
        padding = self.pick([SAME, VALID]) if padding is None else padding
        least = np.subtract(taps, 1) * dilations + 1 if padding == VALID else np.ones(len(taps))
        image = [self.pick([1, 1, 2]), *(size or map(self.length, least))]
        return image, options(
            table,
            padding=padding,
            strideH=strides[0],
            strideW=strides[1],
            dilationHFactor=dilations[0],
            dilationWFactor=dilations[1],
            fusedActivationFunction=self.pick(self.activations),
        )

    def convolution(self, taps, strides=(1, 1), dilations=(1, 1), groups=1, sides=None, **more):
        inputs, outputs = sides or (self.pick(self.channels), self.pick(self.channels))
        image, table = self.window("Conv2D", taps, strides, dilations, **more)
        data = self.operand([*image, inputs * groups])
        weights = self.parameter([outputs * groups, *taps, inputs], np.prod(taps) * inputs)
        self.add("CONV_2D", [data, weights, self.parameter([outputs * groups])], table)

    def depthwise(self, taps, strides=(1, 1), dilations=(1, 1), multiplier=1, **more):
        channels = self.pick(self.channels)
        image, table = self.window("DepthwiseConv2D", taps, strides, dilations, **more)
        table.depthMultiplier = multiplier
        data = self.operand([*image, channels])
        weights = self.parameter([1, *taps, channels * multiplier], np.prod(taps))
        bias = self.parameter([channels * multiplier])
        self.add("DEPTHWISE_CONV_2D", [data, weights, bias], table)

    def pair(self, *choices):
        return self.pick(choices), self.pick(choices)


def pointwise(cases):
    cases.convolution((1, 1), cases.pick([(1, 1), (1, 1), (2, 2), (3, 1)]))


def square_filter(cases):
    cases.convolution(cases.pick([(3, 3), (3, 3), (5, 5)]))


def any_convolution(cases):
    sides = cases.pick([1, 2, 3, 9]), cases.pick(cases.channels[:11])
    window = (
        cases.pair(1, 2, 3, 5),
        cases.pair(1, 1, 2, 3, 9),
        cases.pair(1, 1, 2, 3, 12),
    )
    cases.convolution(*window, groups=cases.pick([1, 1, 2, 3]), sides=sides)


def few_outputs(cases):
    sides = cases.pick([4, 16, 36]), int(cases.random.integers(1, 14))
    cases.convolution(cases.pair(2, 5), cases.pair(1, 2), groups=cases.pick([1, 2]), sides=sides)


def common_depthwise(cases):
    taps, stride, dilation = (
        cases.pick([3, 3, 5, 7]),
        cases.pick([1, 2]),
        cases.pick([1, 1, 2]),
    )
    cases.depthwise((taps, taps), (stride, stride), (dilation, dilation))


def any_depthwise(cases):
    window = cases.pair(1, 2, 3, 4, 9), cases.pair(1, 1, 2, 3), cases.pair(1, 1, 2, 3)
    cases.depthwise(*window, multiplier=cases.pick([1, 1, 2, 3]))


def sequence_depthwise(cases):
    taps, stride, dilation = cases.pick([2, 3, 5, 9]), cases.pick([1, 2, 3]), cases.pick([1, 2])
    size = cases.length(taps * dilation), 1
    cases.depthwise((taps, 1), (stride, stride), (dilation, 1), cases.pick([1, 2]), size=size)


def dense(cases):
    inputs, outputs = cases.pick(cases.channels), cases.pick(cases.channels)
    rows = cases.pick([[1], [cases.length()], [2, cases.length()]])
    table = options(
        "FullyConnected",
        keepNumDims=cases.pick([False, True]),
        fusedActivationFunction=cases.pick(cases.activations),
    )
    data, weights = (
        cases.operand([*rows, inputs]),
        cases.parameter([outputs, inputs], inputs),
    )
    bias = cases.parameter([outputs]) if cases.pick([False, True, True]) else None
    cases.add("FULLY_CONNECTED", [data, weights, bias], table)


def transposed(cases):
    taps, strides = cases.pair(1, 2, 3, 4, 6), cases.pair(1, 2, 2, 3)
    padding, batches = cases.pick([SAME, VALID]), cases.pick([1, 2])
    inputs, outputs = cases.pick(cases.channels[:11]), cases.pick(cases.channels[:13])
    least = taps if padding == VALID else (1, 1)
    size = [cases.length(length) for length in least]
    image = np.subtract(size, least) // strides + 1
    operands = [
        cases.builder.constant([batches, *size, outputs]),
        cases.parameter([outputs, *taps, inputs], np.prod(taps) * inputs),
        cases.operand([batches, *image, inputs]),
    ]
    if cases.pick([False, True]):
        operands.append(cases.parameter([outputs]))
    table = options("TransposeConv", padding=padding, strideH=strides[0], strideW=strides[1])
    table.fusedActivationFunction = cases.pick(cases.activations)
    cases.add("TRANSPOSE_CONV", operands, table)


def batch_product(cases):
    rows, depth, columns = (
        cases.length(),
        cases.pick(cases.channels),
        cases.pick(cases.channels),
    )
    turn_left, turn_right = cases.pair(False, True)
    left_batches, right_batches = cases.pair([], [], [3], [2, 1], [1, 3], [2, 3])
    left = [*left_batches, *([depth, rows] if turn_left else [rows, depth])]
    right = [*right_batches, *([columns, depth] if turn_right else [depth, columns])]
    constant = cases.pick([None, "left", "right"])
    operands = [
        cases.operand(left, constant == "left"),
        cases.operand(right, constant == "right", depth),
    ]
    cases.add(
        "BATCH_MATMUL",
        operands,
        options("BatchMatMul", adjX=turn_left, adjY=turn_right),
    )


KINDS = [
    pointwise,
    square_filter,
    any_convolution,
    few_outputs,
    common_depthwise,
    any_depthwise,
    sequence_depthwise,
    dense,
    transposed,
    batch_product,
]


@pytest.mark.parametrize("kind", KINDS)
def test_random_shapes(kind):
    cases = Cases(KINDS.index(kind))
    for _ in range(15 if kind is square_filter else 40):
        kind(cases)
    engines.assert_matches(runtimes.reference, cases.model(), [cases.sample], 5e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_gradients(kind):
    """Without an activation a layer is linear in each operand, so a long step is exact."""
    cases = Cases(100 + KINDS.index(kind), 9, [1, 2, 3, 8, 17, 20], activations=[NONE])
    for _ in range(3 if kind in (pointwise, square_filter, dense) else 8):
        kind(cases)
    gradients.assert_gradients(cases.model(), cases.sample, probes=5, step=1, tolerance=1e-3)


@pytest.mark.parametrize("activation", [RELU, RELU_N1_TO_1, RELU6])
def test_gradients_stop_at_an_activation(activation):
    cases = Cases(activation, 3, [3, 9], activations=[activation])
    for kind in (pointwise, common_depthwise, dense):
        kind(cases)
    gradients.assert_gradients(cases.model(), cases.sample, probes=12, step=1e-3, tolerance=1e-2)


def test_padding_before_and_operators_after():
    """A fused plan hands all of these to the layer."""
    cases = Cases(0, channels=[3, 16, 70, 200])
    b = cases.builder
    for taps, stride, depthwise in itertools.product([1, 3, 5], [1, 2], [False, False, True]):
        inputs, outputs = cases.pick([4, 24]), cases.pick(cases.channels)
        borders = cases.random.integers(0, 5, [2, 2])
        size = [cases.length(taps), cases.length(taps)]
        sizes = b.constant(np.int32([[0, 0], *borders, [0, 0]]))
        padded = b.op("PAD", [cases.operand([2, *size, inputs]), sizes], b.tensor([]))
        if depthwise:
            name, table, shape = "DEPTHWISE_CONV_2D", "DepthwiseConv2D", [1, taps, taps, inputs]
            outputs = inputs
        else:
            name, table, shape = "CONV_2D", "Conv2D", [outputs, taps, taps, inputs]
        operands = [padded, cases.operand(shape, True), cases.operand([outputs], True)]
        settings = options(table, padding=VALID, strideH=stride, strideW=stride)
        sums = b.op(name, operands, b.tensor([]), settings)
        image = (size + borders.sum(axis=1) - taps) // stride + 1
        residual = cases.operand([2, *image, outputs])
        total = b.op("ADD", [residual, sums], b.tensor([]), options("Add"))
        cases.add("RELU", [total], None)
    engines.assert_matches(runtimes.reference, cases.model(), [cases.sample], 5e-5)


def test_three_dimensional_convolution():
    cases = Cases(0, 7)
    for _ in range(12):
        taps = cases.pick([1, 2, 3]), *cases.pick([(3, 3), (1, 2)])
        image, table = cases.window("Conv3D", taps[1:], cases.pair(1, 1, 2), cases.pair(1, 1, 2))
        table.strideD, table.dilationDFactor = cases.pair(1, 2)
        inputs, outputs = cases.pair(1, 3, 8, 20)
        operands = [
            cases.operand([image[0], cases.length(5), *image[1:], inputs]),
            cases.operand([*taps, inputs, outputs], True, np.prod(taps) * inputs),
            cases.operand([outputs], True),
        ]
        cases.add("CONV_3D", operands, table)
    engines.assert_matches(runtimes.reference, cases.model(), [cases.sample], 5e-5)


@pytest.mark.parametrize("padding", [SAME, VALID])
def test_transposed_3d_convolution(padding):
    cases = Cases(0)
    for taps, strides, dilation, has_bias in [
        ((2, 2, 2), (2, 2, 2), 1, True),
        ((3, 1, 4), (1, 2, 3), 1, False),
        ((3, 3, 2), (1, 1, 1), 2, True),
    ]:
        sizes = [7, 6, 9]
        reaches = [(count - 1) * dilation * (padding == VALID) for count in taps]
        steps = [-((r - n) // s) for n, r, s in zip(sizes, reaches, strides, strict=True)]
        operands = [
            cases.builder.constant([2, *sizes, 3]),
            cases.operand([*taps, 3, 5], constant=True),
            cases.operand([2, *steps, 5]),
            *[cases.operand([3], constant=True)] * has_bias,
        ]
        table = options("Conv3D", padding=padding, fusedActivationFunction=int(has_bias))
        table.strideD, table.strideH, table.strideW = strides
        table.dilationDFactor = table.dilationHFactor = table.dilationWFactor = dilation
        cases.add("CONV_3D_TRANSPOSE", operands, table)
    engines.assert_matches(runtimes.optimized, cases.model(), [cases.sample], 5e-5)


def test_mediapipe_transposed_convolution():
    cases = Cases(0)
    for padding, taps, strides in [
        (SAME, (2, 2), (2, 2)),
        (SAME, (4, 3), (3, 2)),
        (VALID, (3, 4), (2, 1)),
    ]:
        last = strides if padding == SAME else taps
        operands = [
            cases.operand([1, 5, 7, 6]),
            cases.operand([3, *taps, 6], constant=True),
            cases.operand([3], constant=True),
        ]
        shape = [1, 4 * strides[0] + last[0], 6 * strides[1] + last[1], 3]
        stored = struct.pack("<3i", padding + 1, strides[1], strides[0])
        cases.add("Convolution2DTransposeBias", operands, None, shape, custom_options=stored)
    engines.assert_matches(runtimes.xnnpack, cases.model(), [cases.sample])


@pytest.mark.parametrize(
    ("name", "table", "shape", "axis"),
    [
        ("CONV_2D", "Conv2D", [5, 3, 3, 4], 0),
        ("DEPTHWISE_CONV_2D", "DepthwiseConv2D", [1, 3, 3, 4], 3),
        ("FULLY_CONNECTED", None, [5, 4], 0),
    ],
)
def test_hybrid_weights_stand_for_their_real_values(name, table, shape, axis):
    random = np.random.default_rng(0)
    codes = random.integers(-127, 128, shape, np.int8)
    scales = random.uniform(0.01, 0.1, shape[axis]).astype(np.float32)
    reals = np.moveaxis(np.moveaxis(codes, axis, -1) * scales, -1, axis)

    def model(values, **quantization):
        b = Builder()
        operands = [
            b.input([1, 6, 6, 4]),
            b.constant(values, **quantization),
            b.constant(scales),
        ]
        settings = options(table, strideH=1, strideW=1) if table else options("FullyConnected")
        return b.build([b.op(name, operands, b.tensor([]), settings)])

    samples = [[random.standard_normal([1, 6, 6, 4], np.float32)]]
    got = engines.run(model(codes, scale=scales, axis=axis), samples)
    engines.assert_same(got, runtimes.reference(model(reals), samples), 1e-5)


def lone_convolution(image, weights, bias, **settings):
    cases = Cases(0)
    operands = [
        cases.operand(image),
        cases.operand(weights, True),
        cases.operand(bias, True),
    ]
    cases.add(
        "CONV_2D",
        operands,
        options("Conv2D", **{"strideH": 1, "strideW": 1, **settings}),
    )
    return cases.model(), [cases.sample]


def test_denormal_products_are_zero():
    b = Builder()
    operands = [b.input([1, 1]), b.constant([[1e-20], [1e-10]]), None]
    model = b.build([b.op("FULLY_CONNECTED", operands, b.tensor([]), options("FullyConnected"))])
    for backend in engines.backends():
        [[output]] = engines.run(model, [[np.float32([1e-20])]], backend)
        assert output.tolist() == [[0, np.float32(1e-20) * np.float32(1e-10)]]


def test_vast_dilation_takes_no_vast_memory():
    shapes = [1, 9, 9, 4], [5, 3, 3, 4], [5]
    got = engines.run(*lone_convolution(*shapes, dilationHFactor=1 << 29, dilationWFactor=1 << 29))
    beyond_the_image = lone_convolution(*shapes, dilationHFactor=9, dilationWFactor=9)
    engines.assert_same(got, runtimes.reference(*beyond_the_image), 1e-5)


def test_a_window_larger_than_the_image_leaves_no_output():
    [[output]] = engines.run(*lone_convolution([1, 2, 9, 4], [5, 3, 3, 4], [5], padding=VALID))
    assert output.shape == (1, 0, 7, 5)


@pytest.mark.parametrize(
    ("shapes", "settings", "message"),
    [
        (([1, 4, 4, 3], [2, 1, 1, 2], [2]), {}, "do not fit its input"),
        (([1, 4, 4, 4], [3, 1, 1, 2], [3]), {}, "do not fit its input"),
        (([4, 4, 3], [2, 1, 1, 3], [2]), {}, "image of rank 4"),
        (([1, 4, 4, 3], [2, 3], [2]), {}, "weights of rank 4"),
        (([1, 4, 4, 3], [2, 1, 1, 3], [3]), {}, "for 2 output channels"),
        (([1, 4, 4, 3], [2, 1, 1, 3], [2]), {"strideH": 0}, "stride 0"),
        (([1, 4, 4, 3], [2, 1, 1, 3], [2]), {"dilationWFactor": -1}, "dilation -1"),
        (([1, 4, 4, 3], [2, 3, 3, 3], [2]), {"dilationWFactor": 1 << 30}, "too large"),
        (([1, 4, 4, 3], [2, 1, 1, 3], [2]), {"padding": 2}, "unknown padding"),
    ],
)
def test_malformed_convolutions_are_named(shapes, settings, message):
    with pytest.raises(engines.Rejected, match=f"CONV_2D.*{message}"):
        engines.run(*lone_convolution(*shapes, **settings))


def test_layers_of_many_blocks():
    cases = Cases(0)
    cases.convolution((3, 3), sides=(16, 16), size=(5, 300))
    cases.convolution((3, 3), sides=(130, 140), size=(7, 7))
    cases.convolution((3, 3), (2, 2), sides=(3, 8), size=(70, 70))
    cases.convolution((5, 5), sides=(33, 40), size=(11, 12))
    cases.convolution((1, 5), sides=(4, 20), size=(1, 700))
    cases.convolution((1, 1), sides=(300, 170), size=(18, 18))
    product = [cases.operand([250, 260]), cases.operand([260, 515], terms=260)]
    cases.add("BATCH_MATMUL", product, options("BatchMatMul"))
    cases.depthwise((3, 3), multiplier=2, size=(60, 60))
    model, samples = cases.model(), [cases.sample]
    engines.assert_matches(runtimes.reference, model, samples, 5e-5)
    for threads in (2, 7):
        engines.assert_same(
            engines.run(model, samples, threads=threads), engines.run(model, samples)
        )
