"""Integer convolutions, dense layers and matrix products equal the reference kernels."""

import numpy as np
import pytest

from support import engines, runtimes
from support.builder import Builder, options
from support.layers import LayerModel

CHANNELS = [1, 2, 3, 4, 7, 8, 9, 16, 17, 24, 31, 32, 42, 59, 64, 70, 130]
SCHEMES = {
    "int8": (np.int8, np.int32, runtimes.micro),
    "uint8": (np.uint8, np.int32, runtimes.reference),
    "16x8": (np.int16, np.int64, runtimes.micro),
    "16x8-int32": (np.int16, np.int32, runtimes.micro),
}


def start(scheme, seed):
    dtype, bias_type, runtime = SCHEMES[scheme]
    return LayerModel(seed, dtype, bias_type), runtime


def random_window(m):
    taps = m.pick([(1, 1), (3, 3), (3, 3), (5, 5), (2, 3), (7, 1), (1, 4), (6, 7)])
    dilation = m.pick([(1, 1), (1, 1), (1, 1), (2, 2), (3, 1), (1, 9)])
    same = m.pick([True, False])
    least = [1 if same else (t - 1) * d + 1 for t, d in zip(taps, dilation, strict=True)]
    size = [m.pick([1, 1, 2]), *(n + m.pick([0, 1, 2, 5, 8, 19]) for n in least)]
    stride = m.pick([(1, 1), (1, 1), (2, 2), (1, 3), (4, 2)])
    return size, {"taps": taps, "stride": stride, "dilation": dilation, "same": same}


@pytest.mark.parametrize("scheme", SCHEMES)
def test_convolutions(scheme):
    m, runtime = start(scheme, 1)
    for _ in range(40):
        size, window = random_window(m)
        groups = m.pick([1, 1, 1, 2, 3])
        x = m.input([*size, groups * m.pick(CHANNELS[:13])])
        m.output(m.convolution(x, groups * m.pick(CHANNELS), groups=groups, **window))
    engines.assert_matches(runtime, *m.build())


@pytest.mark.parametrize("scheme", ["int8", "uint8"])
def test_three_by_three_convolutions(scheme):
    m, runtime = start(scheme, 2)
    shapes = [1, 4, 4, 8], [2, 7, 5, 9], [1, 9, 41, 16], [1, 30, 6, 33], [1, 5, 5, 260]
    for shape in *shapes, [1, 14, 19, 70], [2, 3, 30, 24], [1, 7, 8, 227]:
        for same in True, False:
            m.output(m.convolution(m.input(shape), m.pick(CHANNELS), (3, 3), same=same))
    engines.assert_matches(runtime, *m.build())


@pytest.mark.parametrize("scheme", SCHEMES)
def test_convolutions_with_few_outputs(scheme):
    """Their pixels are joined in twos, threes and so on, as the width allows."""
    m, runtime = start(scheme, 10)
    for _ in range(30):
        x = m.input([m.pick([1, 2]), m.pick([1, 5]), m.pick([16, 24, 30, 35]), m.pick([1, 3, 8])])
        taps, stride = m.pick([(1, 1), (3, 3), (2, 9)]), m.pick([(1, 1), (2, 2)])
        m.output(m.convolution(x, m.pick([1, 2, 3, 4, 5, 8]), taps, stride, same=True))
    engines.assert_matches(runtime, *m.build())


def test_three_by_three_convolutions_with_the_largest_sums():
    """Winograd's tiles of 4 keep 26 bits, which 227 channels just fit."""
    random = np.random.default_rng(0)
    b, outputs, inputs = Builder(), [], []
    table = options("Conv2D", strideW=1, strideH=1, padding=1)
    for channels in 227, 228:
        signs = random.integers(0, 2, (20, 3, 3, 1))
        signs[0], signs[1] = 0, 1
        weights = b.constant((signs * 255 - 128).repeat(channels, 3), np.int8, scale=1)
        bias = b.constant(np.zeros(20), np.int32, scale=1)
        x = b.input([1, 10, 14, channels], np.int8, scale=1)
        y = b.tensor([1, 8, 12, 20], np.int8, scale=300_000)
        outputs.append(b.op("CONV_2D", [x, weights, bias], y, table))
        image = random.integers(0, 2, (1, 10, 14, 1))
        image[:, :6, :6] = 0
        inputs.append((image * 255 - 128).repeat(channels, 3).astype(np.int8))
    engines.assert_matches(runtimes.micro, b.build(outputs), [inputs])


def test_layers_that_share_weights_keep_their_own_bias_and_scales():
    random = np.random.default_rng(0)
    b, outputs, inputs = Builder(), [], []
    weights = b.constant(random.integers(-127, 128, (70, 40)), np.int8, scale=0.01)
    for rows, scale in (1, 0.5), (1, 0.7), (9, 0.4), (1, 0.6), (1, 1000), (9, 0.3), (9, 0.8):
        x = b.input([rows, 40], np.int8, scale=0.1, zero_point=int(random.integers(-99, 99)))
        bias = b.constant(random.integers(-9999, 9999, 70), np.int32, scale=0.001)
        y = b.tensor([rows, 70], np.int8, scale=scale)
        outputs.append(b.op("FULLY_CONNECTED", [x, weights, bias], y, options("FullyConnected")))
        inputs.append(random.integers(-128, 128, (rows, 40), np.int8))
    engines.assert_matches(runtimes.micro, b.build(outputs), [inputs])


@pytest.mark.parametrize("scheme", ["int8", "uint8", "16x8"])
def test_depthwise_convolutions(scheme):
    m, runtime = start(scheme, 3)
    for _ in range(60):
        size, window = random_window(m)
        x = m.input([*size, m.pick(CHANNELS)])
        m.output(m.depthwise(x, multiplier=m.pick([1, 1, 1, 1, 2, 9]), **window))
    for channels in 4, 8, 24, 72:
        for stride in 1, 2:
            for size in (26, 36), (7, 7), (3, 131), (2, 2):
                x = m.input([m.pick([1, 2]), *size, channels])
                m.output(m.depthwise(x, (3, 3), (stride, stride)))
    engines.assert_matches(runtime, *m.build())


@pytest.mark.parametrize("scheme", ["int8", "16x8", "16x8-int32"])
def test_dense_layers(scheme):
    m, runtime = start(scheme, 4)
    for _ in range(40):
        x = m.input([m.pick([1, 1, 2, 3, 5, 13, 50]), m.pick([*CHANNELS, 700])])
        m.output(m.dense(x, m.pick(CHANNELS), per_channel=m.pick([True, False])))
    m.output(m.dense(m.input([1000, 5]), 20))
    m.output(m.dense(m.input([7, 1100]), 300))
    engines.assert_matches(runtime, *m.build())


def test_uint8_dense_layer_rounds_like_a_convolution():
    """As it does up to TensorFlow 2.19; later reference kernels scale its sums in double."""
    models = []
    for name, ones, table in [
        ("FULLY_CONNECTED", [], options("FullyConnected")),
        ("CONV_2D", [1, 1], options("Conv2D", strideW=1, strideH=1)),
    ]:
        m = LayerModel(9, np.uint8)
        x = m.input([50, *ones, 33])
        weights, bias, y = m.layer(x, [70, *ones, 33], [50, *ones, 70])
        m.output(m.b.op(name, [x, weights, bias], y, table))
        models.append(m.build())
    want = [[y.reshape(50, 70)] for (y,) in runtimes.reference(*models[1])]
    engines.assert_matches(lambda *_: want, *models[0])


@pytest.mark.parametrize("scheme", ["int8", "uint8", "16x8"])
def test_transposed_convolutions(scheme):
    m, runtime = start(scheme, 5)
    for _ in range(30):
        x = m.input([m.pick([1, 2]), m.pick([1, 2, 5]), m.pick([1, 3, 8]), m.pick(CHANNELS[:11])])
        taps = m.pick([(1, 1), (2, 2), (3, 3), (4, 4), (5, 2), (6, 6)])
        stride = m.pick([(1, 1), (2, 2), (2, 2), (3, 2), (4, 5)])
        m.output(m.transposed(x, m.pick(CHANNELS[:13]), taps, stride, m.pick([True, False])))
    engines.assert_matches(runtime, *m.build())


@pytest.mark.parametrize("scheme", ["int8", "16x8"])
def test_batch_products(scheme):
    m, runtime = start(scheme, 6)
    for _ in range(30):
        batches = m.pick([([], []), ([3], [3]), ([2, 1], [3]), ([4], []), ([], [2])])
        sizes = m.pick([1, 2, 9, 20]), m.pick([1, 5, 16, 300]), m.pick(CHANNELS)
        flags = {flag: m.pick([True, False]) for flag in ("adjX", "adjY", "constant")}
        m.output(m.batch_product(*batches, *sizes, **flags))
    engines.assert_matches(runtime, *m.build())


def test_int4_weights():
    m = LayerModel(7, int4=True)
    m.output(m.convolution(m.input([1, 6, 5, 3]), 7, (3, 3)))
    m.output(m.depthwise(m.input([1, 6, 5, 9]), (3, 3)))
    m.output(m.dense(m.input([2, 33]), 5, per_channel=False))
    engines.assert_matches(runtimes.micro, *m.build())


def test_weights_and_bias_that_are_inputs():
    m = LayerModel(8, constants=False)
    m.output(m.convolution(m.input([1, 6, 5, 8]), 20, (3, 3)))
    m.output(m.depthwise(m.input([1, 6, 5, 9]), (3, 3)))
    m.output(m.dense(m.input([1, 33]), 70))
    engines.assert_matches(runtimes.micro, *m.build())


def requantizing_model(ratios, bias, activation=0, zero_point=0):
    """A dense layer for each row of ratios, whose sums are each int8 plus a bias."""
    b = Builder()
    x = b.input([256, 1], np.int8, scale=1)
    outputs, table = [], options("FullyConnected", fusedActivationFunction=activation)
    for scales, values in zip(ratios, bias, strict=True):
        weights = b.constant(np.ones((len(scales), 1), np.int8), scale=scales)
        inputs = [x, weights, b.constant(values, np.int32, scale=scales)]
        y = b.tensor([256, len(scales)], np.int8, scale=1, zero_point=zero_point)
        outputs.append(b.op("FULLY_CONNECTED", inputs, y, table))
    return b.build(outputs), [[np.arange(-128, 128, dtype=np.int8).reshape(256, 1)]]


def rounding_cases():
    """Every shift, with the sums either side of a tie."""
    ratios = np.outer(2.0 ** -np.arange(-3, 34), [1, 0.75, 1 - 2**-24, -0.625]).reshape(-1, 1)
    ratios, ties = ratios.repeat(4, 1), np.array([-0.5, 0.5, -100.5, 100.5])
    return ratios, np.clip(ties / ratios, -(2**31) + 200, 2**31 - 200).astype(np.int64)


@pytest.mark.parametrize(("activation", "zero_point"), [(0, 3), (1, -128), (1, 20), (3, -5)])
def test_double_rounding_at_ties(activation, zero_point):
    model = requantizing_model(*rounding_cases(), activation, zero_point)
    engines.assert_matches(runtimes.micro, *model)


def test_multipliers_that_bring_a_sum_nearest_to_a_step():
    """These leave the least room for an inexact product."""
    random = np.random.default_rng(0)
    halves = random.integers(-127, 127, 500_000) * 2 + 1
    shifts = random.integers(2, 12, len(halves))
    steps = (halves << (30 + shifts)) - np.sign(halves) * 2**30
    sums = np.round(steps / 2 ** random.uniform(30, 31, len(steps))).astype(np.int64)
    inputs = random.uniform(1, 2, len(steps)).astype(np.float32)
    scales = (steps / sums / 2.0 ** (31 + shifts) / inputs).astype(np.float32)
    mantissas = np.round(scales.astype(float) * inputs * 2.0 ** (31 + shifts)).astype(np.int64)
    gaps = np.abs(sums * mantissas - steps)
    b, outputs, table = Builder(), [], options("Conv2D", strideW=1, strideH=1)
    for case in np.argsort(np.where(gaps > 0, gaps, 2**40))[:150]:
        x = b.input([1, 1, 3, 1], np.int8, scale=inputs[case])
        weights = b.constant(np.ones((1, 1, 1, 1), np.int8), scale=scales[case])
        bias = b.constant([sums[case]], np.int32, scale=scales[case] * inputs[case])
        y = b.tensor([1, 1, 3, 1], np.int8, scale=1)
        outputs.append(b.op("CONV_2D", [x, weights, bias], y, table))
    sample = [np.int8([-1, 0, 1])] * len(outputs)
    engines.assert_matches(runtimes.micro, b.build(outputs), [sample])


@pytest.mark.parametrize(
    ("dtype", "bias_type", "code", "scale"),
    [(np.int8, np.int32, 100.5, 2.0**22), (np.int16, np.int64, 30000.5, 2.0**8)],
)
def test_per_tensor_scales_are_multiplied_in_double(dtype, bias_type, code, scale):
    """For these scales, a product in float32 would change even a multiplier's first 16 bits."""
    inputs, weights = np.random.default_rng(0).uniform(1, 2, (2, 400_000)).astype(np.float32)
    exact = inputs.astype(float) * weights
    single, double = (np.round(np.frexp(v)[0] * 2.0**15) for v in (inputs * weights, exact))
    b, outputs, table = Builder(), [], options("FullyConnected")
    for case in np.nonzero(single != double)[0][:20]:
        x = b.input([256, 1], dtype, scale=inputs[case])
        one = b.constant(np.ones((1, 1)), np.int8, scale=weights[case])
        bias = b.constant([int(code * scale / exact[case])], bias_type, scale=exact[case])
        y = b.tensor([256, 1], dtype, scale=scale)
        outputs.append(b.op("FULLY_CONNECTED", [x, one, bias], y, table))
    sample = [np.arange(-128, 128, dtype=dtype).reshape(256, 1)] * len(outputs)
    engines.assert_matches(runtimes.micro, b.build(outputs), [sample])


def test_single_rounding_at_ties():
    ratios, bias = rounding_cases()
    model, samples = requantizing_model(ratios, bias)
    fractions, exponents = np.frexp(ratios)
    mantissas, shifts = (fractions * 2**31).astype(np.int64) * (exponents >= -31), 31 - exponents
    shifts = np.minimum(shifts, 62).astype(np.int64)
    want = ((samples[0][0][..., None] + bias) * mantissas + (1 << (shifts - 1))) >> shifts
    for backend in engines.backends():
        got = engines.run(model, samples, backend, single_rounding=True)
        engines.assert_same(
            got, [want.clip(-128, 127).astype(np.int8).swapaxes(0, 1)], label=backend.name
        )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"weights": {"scale": None}}, "need one scale"),
        ({"weights": {"scale": [1, 1, 1], "axis": 1}}, "one for each output channel"),
        ({"weights": {"dtype": np.float32}}, "float32"),
        ({"weights": {"scale": [1e12, 1]}}, "the runtimes need less than 2\\^30"),
        ({"bias": {"dtype": np.int64}}, "int64"),
        ({"bias": {"scale": 3}}, "has scale 3"),
        ({"output": {"dtype": np.uint8}}, "uint8"),
        ({"input": {"dtype": np.int16, "zero_point": 1}}, "zero point"),
    ],
)
def test_parameters_that_no_runtime_takes(changes, message):
    def fields(name, dtype):
        return {"dtype": dtype, "scale": 1, **changes.get(name, {})}

    b = Builder()
    x = b.input([1, 3], **fields("input", np.int8))
    weights = b.constant(np.ones((2, 3)), **fields("weights", np.int8))
    bias = b.constant(np.ones(2), **fields("bias", np.int32))
    y = b.op("FULLY_CONNECTED", [x, weights, bias], b.tensor([1, 2], **fields("output", np.int8)))
    with pytest.raises(engines.Rejected, match=message):
        engines.run(b.build([y]), [])
