"""16x8, the schemes that quantize only weights, and ranges that training has learned."""

import numpy as np
import pytest

from support import runtimes
from support.builder import options, parse
from support.trials import DTYPES, Network, Trial, affine


@pytest.fixture
def net():
    net = Network()
    x = net.unary("HARD_SWISH", net.conv(net.input([1, 8, 8, 3]), 128))
    x = net.binary("ADD", x, net.depthwise(x, "RELU"))
    x = net.unary("TANH", net.mean(net.conv(x, 32, 1), [1, 2]))
    net.output = net.dense(net.reshape(x, [1, 32]), 40)
    return net


def layer_types(result):
    layers = [op for op in result.operators() if "CONV" in op[0] or op[0] == "FULLY_CONNECTED"]
    return [tuple(DTYPES[tensor.type] for tensor in inputs) for _, inputs, _ in layers]


def test_16x8(tmp_path, net):
    trial, held_out = Trial(tmp_path, net.build([net.output]), net.samples(128)), net.samples(32)
    result = trial.quantize("--scheme", "16x8", "--target", "micro")
    assert set(layer_types(result)) == {("int16", "int8", "int64")}
    assert result.kinds("int16") == result.kinds()
    plain = trial.quantize("--effort", "fast").sqnr(held_out)
    for runtime in (runtimes.xnnpack, runtimes.micro):
        assert result.sqnr(held_out, runtime) > plain + 10


def test_dynamic(tmp_path, net):
    result = Trial(tmp_path, net.build([net.output])).quantize("--scheme", "dynamic")
    assert [weights for _, weights, _ in layer_types(result)] == ["int8", "float32", "int8", "int8"]
    assert len(result.operators("DEQUANTIZE")) == 1
    for runtime in (runtimes.xnnpack, runtimes.optimized):
        assert result.sqnr(net.samples(16), runtime) > 30


def test_float16(tmp_path, net):
    result = Trial(tmp_path, net.build([net.output]), net.samples(4)).quantize(
        "--scheme", "float16"
    )
    assert len(result.model) < 0.6 * len(result.source)
    assert result.sqnr(net.samples(16)) > 60
    assert " dB" in result.stdout


def test_float16_rounds_as_numpy_does(tmp_path):
    net = Network()
    values = net.random.normal(size=[64, 64]) * np.geomspace(1e-9, 1e4, 64)
    values[0, :4] = [1 + 2**-11, 1 + 3 * 2**-11, 65504, -(2**-25)]
    y = net.dense(net.input([1, 64]), 64, weights=net.constant(values, np.float32))
    result = Trial(tmp_path, net.build([y])).quantize("--scheme", "float16")
    stored = parse(result.model).buffers[result.operators("DEQUANTIZE")[0][1][0].buffer].data
    assert stored.tobytes() == values.astype(np.float32).astype(np.float16).tobytes()


def as_pair(net, x, scale, zero_point):
    codes = net.op("QUANTIZE", [x], net.tensor(net.shape(x), np.uint8, scale, zero_point + 128))
    return net.op("DEQUANTIZE", [codes], net.tensor(net.shape(x)))


def as_fake_quant(net, x, scale, zero_point):
    low, high = (scale * (code - zero_point) for code in (-128, 127))
    return net.unary("FAKE_QUANT", x, options("FakeQuant", min=low, max=high, numBits=8))


def trained(mark, hidden_is_marked=True):
    net = Network()
    weights = net.random.integers(-127, 127, [8, 16]) * 0.004
    weights[0, 0] = 127 * 0.004
    x = mark(net, net.input([1, 16], name="x"), 0.02, 7)
    x = net.dense(x, 8, "RELU", weights=mark(net, net.constant(weights, np.float32), 0.004, 0))
    x = mark(net, x, 0.01, -128) if hidden_is_marked else x
    return net, net.build([mark(net, net.dense(x, 4), 0.015, -3)])


@pytest.mark.parametrize("mark", [as_pair, as_fake_quant])
def test_learned_ranges_need_no_samples(tmp_path, mark):
    net, model = trained(mark)
    result = Trial(tmp_path, model).quantize("--io", "int8")
    assert result.kinds() == ["FULLY_CONNECTED"] * 2
    (_, (x, weights, _), (hidden,)), (_, _, (y,)) = result.operators()
    assert [affine(tensor) for tensor in (x, hidden, y)] == [
        (pytest.approx(scale), zero_point)
        for scale, zero_point in [(0.02, 7), (0.01, -128), (0.015, -3)]
    ]
    np.testing.assert_allclose(weights.quantization.scale, 0.004, 1e-6)
    assert result.sqnr(net.samples(32)) > 33


def test_samples_fill_the_gaps_that_training_left(tmp_path):
    net, model = trained(as_pair, hidden_is_marked=False)
    assert "without a range" in Trial(tmp_path, model).refusal()
    result = Trial(tmp_path, model, net.samples(64)).quantize("--io", "int8")
    assert affine(result.tensor("x")) == (pytest.approx(0.02), 7)
    assert result.sqnr(net.samples(32)) > 30
