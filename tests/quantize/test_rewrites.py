"""Rewrites and equalization must leave the float result as it was."""

import numpy as np
import pytest

from support import engines
from support.builder import options
from support.trials import BETWEEN_LAYERS, SPREAD, Network, Result, Trial, uneven


def redraft(tmp_path, net, outputs, samples=None):
    trial = Trial(tmp_path, net.build(outputs), samples or net.samples(32))
    files = [tmp_path / name for name in ("float.tflite", "samples.npz", "drafted.tflite")]
    engines.backends()[0].call("equalize_model", *files)
    result = Result(trial.source, files[2].read_bytes(), "", "")
    assert result.sqnr(trial.arrays) > 90
    return result


def filters(result):
    """The bytes of the first layer's weights."""
    parsed, weights = result.parsed, result.operators("CONV_2D")[0][1][1]
    return parsed.buffers[weights.buffer].data.tobytes()


@pytest.mark.parametrize("between", BETWEEN_LAYERS)
def test_equalizing(tmp_path, between):
    net = Network()
    y = net.conv(BETWEEN_LAYERS[between](net, uneven(net)), 4, 1, input_gains=1 / SPREAD)
    result = redraft(tmp_path, net, [y])
    assert filters(result) != filters(Result(result.source, result.source, "", ""))


def test_equalizing_through_cuts_pads_and_shared_weights(tmp_path):
    net = Network()
    halves = [net.tensor([1, 8, 8, 8]) for _ in range(2)]
    net.op("SPLIT", [net.constant(3), uneven(net, "RELU")], halves, options("Split", numSplits=2))
    amounts = net.constant([[0, 0], [0, 0], [0, 0], [3, 5]])
    x = net.concatenate([net.op("PAD", [halves[1], amounts], net.tensor([1, 8, 8, 16])), halves[0]])
    shared = net.weights([24, 24], 24)
    x = net.dense(net.dense(x, 24, "RELU", weights=shared), 24, weights=shared)
    redraft(tmp_path, net, [net.dense(net.reshape(x, [1, 8 * 8 * 24]), 4)])


def test_levelling_input_features(tmp_path):
    net = Network()
    units = np.geomspace(1e-2, 1e2, 6)
    y = net.dense(net.input([1, 6]), 4, input_gains=1 / units)
    result = redraft(tmp_path, net, [y], [((net.samples(64)[0] + 9) * units).astype(np.float32)])
    assert result.kinds() == ["SUB", "MUL", "FULLY_CONNECTED"]


def test_constants_fold_into_the_layer_before(tmp_path):
    net = Network()
    x = net.conv(net.input([1, 8, 8, 3]), 8)
    x = net.binary(
        "ADD", net.binary("MUL", x, net.random.normal(size=8)), net.random.normal(size=8)
    )
    x = net.unary("RELU", net.binary("SUB", 0.5, x))
    assert redraft(tmp_path, net, [x]).kinds() == ["CONV_2D"]


@pytest.mark.parametrize(("size", "left"), [(1, ["CONV_2D"]), (3, ["SUB", "CONV_2D"])])
def test_constants_fold_into_the_layer_after_unless_it_pads(tmp_path, size, left):
    net = Network()
    x = net.binary("MUL", net.binary("SUB", net.input([1, 8, 8, 3]), [0.4, 0.5, 0.6]), [2.0, -3, 4])
    assert redraft(tmp_path, net, [net.conv(x, 8, size)]).kinds() == left


def test_a_bias_after_a_sum_folds_into_one_of_its_terms(tmp_path):
    net = Network()
    total = net.binary("ADD", *(net.dense(net.input([1, 8]), 8) for _ in range(2)))
    y = net.binary("ADD", total, net.random.normal(size=8), "RELU")
    assert redraft(tmp_path, net, [y]).kinds().count("ADD") == 1


@pytest.mark.parametrize(
    ("before", "after", "stride", "folds"),
    [(0, 1, 2, True), (1, 1, 1, True), (1, 1, 2, False), (2, 2, 1, False), (0, 2, 1, False)],
)
def test_padding_folds_only_where_it_equals_same(tmp_path, before, after, stride, folds):
    net = Network()
    side = 8 + before + after
    amounts = net.constant([[0, 0], [before, after], [before, after], [0, 0]])
    x = net.op("PAD", [net.input([1, 8, 8, 3]), amounts], net.tensor([1, side, side, 3]))
    table = options("Conv2D", padding=1, strideW=stride, strideH=stride)
    y = net.tensor([1, *[(side - 3) // stride + 1] * 2, 4])
    net.op("CONV_2D", [x, net.weights([4, 3, 3, 3], 27), net.bias(4)], y, table)
    assert ("PAD" not in redraft(tmp_path, net, [y]).kinds()) == folds


def test_pools(tmp_path):
    net = Network()
    x = net.pool("MAX_POOL_2D", BETWEEN_LAYERS["leaky"](net, uneven(net)), 2)
    y = net.pool("AVERAGE_POOL_2D", net.pool("AVERAGE_POOL_2D", x, 4), 1)
    assert redraft(tmp_path, net, [y]).kinds() == ["CONV_2D", "MAX_POOL_2D", "LEAKY_RELU", "MEAN"]
