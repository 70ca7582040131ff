"""Whatever operators a network mixes, what tare writes runs rightly on the target."""

import numpy as np
import pytest

from breadth.tangles import Tangle
from check.vela import ethos_u
from support import engines, runtimes
from support.trials import DTYPES, Network, Trial, predict

# The arguments, the runtime, and the error that is allowed, in dB below the signal.
WAYS = [
    ("", runtimes.xnnpack, 18),
    ("--io uint8", runtimes.optimized, 18),
    ("--scheme 16x8", runtimes.xnnpack, 25),
    ("--scheme dynamic", runtimes.xnnpack, 30),
    ("--scheme float16", runtimes.xnnpack, 45),
    ("--target micro", runtimes.micro, 18),
    ("--target micro --scheme 16x8", runtimes.micro, 18),
    ("--target edgetpu", runtimes.optimized, 18),
    ("--target hexagon", runtimes.optimized, 18),
    ("--target ethos-u", runtimes.optimized, 18),
]


@pytest.mark.parametrize("seed", range(40))
def test_a_random_network(tmp_path, seed):
    net = Tangle(seed)
    arguments, runtime, floor = WAYS[seed % len(WAYS)]
    samples = net.samples(64)
    result = Trial(tmp_path, net.bytes, samples).quantize("--min-sqnr", "none", *arguments.split())
    few = [samples[0][:16]]
    wanted = predict(net.bytes, few, runtimes.optimized)
    for want, got in zip(wanted, predict(result.model, few, runtime), strict=True):
        assert np.mean((want - got) ** 2) < (np.mean(want**2) + 1e-4) * 10 ** (-floor / 10)
    if runtime is runtimes.micro:
        port = result.graph.tensors[result.graph.inputs[0]]
        codes = [[net.random.integers(-128, 128, port.shape).astype(DTYPES[port.type])]]
        engines.assert_same(engines.run(result.model, codes), runtimes.micro(result.model, codes))
    if "ethos-u" in arguments and "will leave" not in result.stderr:
        ethos_u(result.model)


def test_a_product_far_past_its_range_does_not_wrap(tmp_path):
    net = Network()
    x = net.input([1, 64])
    y = net.binary("MUL", net.unary("RELU", x), np.linspace(0.001, -50, 64), "RELU")
    samples = net.samples(64)
    result = Trial(tmp_path, net.build([y]), samples).quantize("--min-sqnr", "none")
    assert not predict(result.model, samples, runtimes.optimized)[0][..., 1:].any()


def test_a_dead_relu6_keeps_a_scale_that_loads(tmp_path):
    net = Network()
    y = net.binary("MUL", net.unary("LOGISTIC", net.input([1, 8])), -0.1, "RELU6")
    samples = net.samples(16)
    result = Trial(tmp_path, net.build([y]), samples).quantize("--scheme", "16x8")
    assert not predict(result.model, samples)[0].any()
