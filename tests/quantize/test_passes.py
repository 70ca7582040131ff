"""Each pass, on a model with the fault that it mends: it must win clearly on unseen samples."""

import numpy as np
import pytest

from support import runtimes
from support.trials import BETWEEN_LAYERS, SPREAD, Network, Trial, predict, sqnr, uneven

INT8 = ["--io", "int8", "--min-sqnr", "none"]


def gain_of(tmp_path, net, outputs, step, *also_without, samples=None, more=()):
    """In dB; both runs leave out `also_without`."""
    draw = samples or net.samples
    trial = Trial(tmp_path, net.build(outputs), draw(128))
    common = [*INT8, *more, *(word for other in also_without for word in ("--without", other))]
    held_out = draw(64)
    result = trial.quantize(*common)
    figure = result.sqnr(held_out)
    assert result.sqnr(held_out, runtimes.micro) == pytest.approx(figure, abs=1.5)
    return figure - trial.quantize(*common, "--without", step).sqnr(held_out)


@pytest.mark.parametrize("between", BETWEEN_LAYERS)
def test_equalizing_passes_through(tmp_path, between):
    net = Network()
    y = net.conv(BETWEEN_LAYERS[between](net, uneven(net)), 4, 1, input_gains=1 / SPREAD)
    assert gain_of(tmp_path, net, [y], "equalize", "refit") > 12


def test_equalizing_passes_through_a_concatenation(tmp_path):
    net = Network()
    x = net.input([1, 8, 8, 3])
    joined = net.concatenate([net.conv(x, 8, 3, "RELU", gains) for gains in (1, 0.01)])
    y = net.conv(joined, 4, 1, input_gains=np.repeat([1, 100], 8))
    assert gain_of(tmp_path, net, [y], "equalize") > 12


def test_a_small_part_with_a_fixed_scale_is_levelled_with_the_rest(tmp_path):
    net = Network()
    x = net.input([1, 8])
    joined = net.concatenate([x, net.unary("TANH", net.dense(x, 8, gains=0.02))])
    y = net.dense(joined, 4, input_gains=np.repeat([0.02, 1], 8))
    assert gain_of(tmp_path, net, [y], "equalize", samples=lambda n: [50 * net.samples(n)[0]]) > 10


def test_relu6_still_caps_the_channels_that_reach_it(tmp_path):
    net = Network()
    x = net.conv(net.input([1, 8, 8, 3]), 16, activation="RELU6", gains=8 * SPREAD)
    y = net.conv(x, 4, 1, input_gains=1 / SPREAD)
    result = Trial(tmp_path, net.build([y]), net.samples(64)).quantize(*INT8)
    assert result.sqnr(net.samples(64)) > 30


@pytest.mark.parametrize("gate", ["hard-swish", "silu"])
def test_gates_are_split_only_where_it_pays(tmp_path, gate):
    net = Network()
    x = BETWEEN_LAYERS[gate](net, net.conv(net.input([1, 8, 8, 3]), 16))
    result = Trial(tmp_path, net.build([net.conv(x, 4, 1)]), net.samples(64)).quantize(*INT8)
    assert len(result.kinds()) == len(net.graph.operators)
    net = Network()
    y = net.conv(BETWEEN_LAYERS[gate](net, uneven(net)), 4, 1, input_gains=1 / SPREAD)
    assert gain_of(tmp_path, net, [y], "split-gates", "refit") > 12


def test_centring_channels(tmp_path):
    net = Network()
    x = net.conv(net.input([1, 8, 8, 3]), 16, bias=(offsets := net.random.normal(0, 40, 16)))
    weights = net.random.normal(size=[4, 1, 1, 16]) / 4
    y = net.conv(
        x, 4, 1, weights=net.constant(weights, np.float32), bias=-weights[:, 0, 0] @ offsets
    )
    assert gain_of(tmp_path, net, [y], "centre") > 10


@pytest.mark.parametrize("kind", ["LOGISTIC", "TANH"])
def test_trimming_to_what_a_consumer_sees(tmp_path, kind):
    net = Network()
    x = net.dense(net.input([1, 8]), 16, bias=np.repeat([0, -300], 8))
    trial = Trial(tmp_path, net.build([net.unary(kind, x)]), net.samples(64))
    held_out = net.samples(64)
    trimmed, plain = (trial.quantize(*INT8, *more) for more in ([], ["--without", "trim"]))
    assert trimmed.sqnr(held_out) > plain.sqnr(held_out) + 10


def test_ranges_ignore_a_wide_channel_that_nothing_needs(tmp_path):
    net = Network()
    gains = np.array([100] + [1] * 15)
    x = net.conv(net.input([1, 8, 8, 3]), 16, activation="RELU", gains=gains)
    y = net.conv(x, 4, 1, input_gains=1 / gains**2)
    assert gain_of(tmp_path, net, [y], "ranges", "equalize") > 10


def correlated(net, rank):
    mixing = net.random.normal(size=[rank, net.shape(net.graph.inputs[0])[-1]])
    shape = net.shape(net.graph.inputs[0])[1:-1]
    return lambda n: [(net.random.normal(size=[n, *shape, rank]) @ mixing).astype(np.float32)]


def lopsided_layer(net, x):
    """One large weight on an input that is always 0 leaves the others few levels."""
    return net.conv(x, 8, 1, input_gains=np.array([30] + [1] * 31))


def test_rounding_with_error_feedback(tmp_path):
    net = Network()
    y = lopsided_layer(net, net.input([1, 4, 4, 32]))
    draw = correlated(net, 4)
    mask = np.array([0] + [1] * 31, np.float32)
    assert gain_of(tmp_path, net, [y], "feedback", samples=lambda n: [draw(n)[0] * mask]) > 3


def test_bias_correction(tmp_path):
    net = Network()
    y = net.mean(lopsided_layer(net, net.input([1, 4, 4, 32])), [1, 2])
    mask = np.array([0] + [1] * 31, np.float32)

    def draw(count):
        return [(3 + net.samples(count)[0]) * mask]

    assert gain_of(tmp_path, net, [y], "bias", "feedback", "refit", samples=draw) > 6


def test_refitting_averages_noise_over_redundant_inputs(tmp_path):
    net = Network()
    weights = np.zeros([8, 1, 1, 32])
    weights[:, 0, 0, :2] = [1, -1]  # a small difference, which all the other pairs show too
    x = net.conv(
        net.input([1, 4, 4, 32], name="x"),
        8,
        1,
        weights=net.constant(weights, np.float32),
        bias=0.0,
    )
    mixing = np.stack([np.repeat(np.linspace(1, 0.6, 16), 2), 0.1 * np.resize([1, -1], 32)])

    def draw(count):
        return [(net.random.normal(size=[count, 4, 4, 2]) @ mixing).astype(np.float32)]

    assert gain_of(tmp_path, net, [x], "refit", samples=draw, more=["--range", "x=-40:40"]) > 3


def test_loud_samples_saturate_where_the_model_would_squash_them(tmp_path):
    net = Network()
    weights = net.random.normal(size=[8, 16]) / 4
    weights[:, 0] = np.resize([1, -1], 8)
    y = net.unary(
        "TANH", net.dense(net.input([1, 16]), 8, weights=net.constant(weights, np.float32))
    )

    def draw(count):
        (values,) = net.samples(count)
        values[::10] = 0
        values[::10, 0] = -200  # as padding gives in a logarithmic spectrum
        return [values]

    assert gain_of(tmp_path, net, [y], "saturate", samples=draw) > 3


def test_loud_samples_are_covered_where_they_matter(tmp_path):
    net = Network()
    y = net.dense(net.input([1, 16]), 8)
    loudness = np.resize([6] + [1] * 9, [100, 1]).astype(np.float32)
    result = Trial(tmp_path, net.build([y]), [net.samples(100)[0] * loudness]).quantize(*INT8)
    assert "saturate" not in result.stdout
    assert result.sqnr([5 * net.samples(32)[0]]) > 25


def test_a_global_pool_takes_its_own_scale(tmp_path):
    net = Network()
    x = net.pool("AVERAGE_POOL_2D", net.conv(net.input([1, 16, 16, 3]), 16, bias=0.0), 16)
    assert gain_of(tmp_path, net, [net.conv(x, 4, 1, bias=0.0)], "rewrite") > 10


def test_pixels_are_rounded_exactly(tmp_path):
    net = Network()
    pixels = [(net.random.integers(0, 250, [32, 8, 8, 3]) / 255).astype(np.float32)]
    model = net.build([net.conv(net.input([1, 8, 8, 3], name="x"), 4)])
    tensor = Trial(tmp_path, model, pixels).quantize(*INT8).tensor("x")
    assert tensor.quantization.scale[0] == pytest.approx(1 / 255, rel=1e-5)


@pytest.mark.parametrize("count", [20, 128])
def test_the_result_holds_on_louder_data(tmp_path, count):
    net = Network()
    x = net.depthwise(uneven(net, "RELU"), "RELU")
    y = net.softmax(
        net.reshape(net.conv(net.mean(x, [1, 2]), 6, 1, input_gains=4 / SPREAD), [1, 6])
    )
    trial = Trial(tmp_path, net.build([y]), net.samples(count))
    louder = [1.25 * net.samples(64)[0]]
    plain = trial.quantize(*INT8, "--effort", "fast")
    assert trial.quantize(*INT8).sqnr(louder) > plain.sqnr(louder) + 6


def test_a_healthy_output_is_not_ruined_for_a_little_of_a_hurt_one(tmp_path):
    """As in a recurrent cell: a huge state passes through, and a small part of it is squashed."""
    net = Network()
    state = net.binary("ADD", net.input([1, 32]), net.input([1, 32]))
    model = net.build([net.unary("TANH", state), net.unary("NEG", state)])
    spread = np.geomspace(0.3, 300, 32).astype(np.float32)
    samples, held_out = ([x * spread for x in net.samples(count)] for count in (128, 64))
    result = Trial(tmp_path, model, samples).quantize(*INT8)
    assert sqnr(predict(model, held_out)[1], predict(result.model, held_out)[1]) > 22


def test_biases_are_corrected_for_the_way_that_the_target_rounds(tmp_path):
    """A leak's small multiplier makes rounding twice err one way, and a mean keeps only that."""
    net = Network()
    x = BETWEEN_LAYERS["leaky"](net, net.conv(net.input([1, 32, 32, 3]), 8, bias=-1.0))
    trial = Trial(tmp_path, net.build([net.conv(x, 4, 1)]), net.samples(32))
    held_out = net.samples(16)
    (want,) = predict(trial.source, held_out)

    def offset(target, runtime):
        (got,) = predict(trial.quantize(*INT8, "--target", target).model, held_out, runtime)
        return np.linalg.norm((got - want).mean(axis=(0, 1, 2, 3)))

    assert offset("litert", runtimes.xnnpack) < 0.7 * offset("micro", runtimes.xnnpack)
    assert offset("micro", runtimes.micro) < 0.7 * offset("litert", runtimes.micro)
