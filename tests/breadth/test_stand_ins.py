"""Operators without an integer kernel, in models that may have no float."""

import numpy as np
import pytest

from support import runtimes
from support.builder import options
from support.trials import Network, Trial, affine, predict

CODES = np.arange(-128, 128, dtype=np.int8)[None]
RUNTIMES = pytest.mark.parametrize("runtime", [runtimes.xnnpack, runtimes.micro])


def on_every_code(tmp_path, net, output, runtime, low, high):
    """The reals that the input's codes stand for, the outputs, and the output's tensor."""
    samples = [np.linspace([low] * 256, [high] * 256, 9, dtype=np.float32)]
    arguments = ["--target", "micro", "--min-sqnr", "none", "--effort", "fast"]
    result = Trial(tmp_path, net.build([output]), samples).quantize(*arguments)
    x, y = (result.graph.tensors[side[0]] for side in (result.graph.inputs, result.graph.outputs))
    scale, zero_point = affine(x)
    reals = (CODES.astype(np.float32) - zero_point) * np.float32(scale)
    return reals, runtime(result.model, [[CODES]])[0][0], y


@RUNTIMES
@pytest.mark.parametrize(
    ("kind", "constant", "function"),
    [
        ("SIN", None, np.sin),
        ("SQRT", None, np.sqrt),
        ("EXP", None, np.exp),
        ("FLOOR", None, np.floor),
        ("POW", 1.5, lambda x: x**1.5),
    ],
)
def test_a_table_rounds_the_function_of_each_code(tmp_path, runtime, kind, constant, function):
    net = Network()
    x = net.input([1, 256])
    y = net.binary(kind, x, constant) if constant else net.unary(kind, x)
    reals, codes, output = on_every_code(tmp_path, net, y, runtime, 0, 4)
    scale, zero_point = affine(output)
    want = np.clip(function(reals) / scale + zero_point, -128, 127)
    assert np.abs(codes - want).max() <= 0.501


@RUNTIMES
@pytest.mark.parametrize("swapped", [False, True])
@pytest.mark.parametrize("kind", ["LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL", "NOT_EQUAL"])
def test_a_comparison_is_exact_at_any_scale(tmp_path, runtime, kind, swapped):
    net = Network()
    limits = np.float32(0 if kind == "NOT_EQUAL" else [[[0], [3.3e-4], [-7.7e-4], [-np.inf]]])
    order = slice(None, None, -1 if swapped else 1)
    shape = np.broadcast_shapes(limits.shape, CODES.shape)
    y = net.op(kind, [net.input([1, 256]), net.constant(limits)][order], net.tensor(shape, bool))
    reals, holds, _ = on_every_code(tmp_path, net, y, runtime, -1e-3, 1e-3)
    np.testing.assert_array_equal(holds, getattr(np, kind.lower())(*[reals, limits][order]))


def masked_mean(net):
    tokens = net.input([1, 12], np.int32)
    table = net.constant(net.random.normal(size=[50, 8]), np.float32)
    rows = net.op("GATHER", [table, tokens], net.tensor([1, 12, 8]), options("Gather"))
    is_token = net.op("NOT_EQUAL", [tokens, net.constant(0)], net.tensor([1, 12], bool))
    mask = net.reshape(net.op("CAST", [is_token], net.tensor([1, 12])), [1, 12, 1])
    return net.binary("DIV", net.mean(net.binary("MUL", rows, mask), [1]), net.mean(mask, [1]))


def scaled_integers(net):
    return net.dense(net.op("CAST", [net.input([1, 12], np.int32)], net.tensor([1, 12])), 8)


@pytest.mark.parametrize("add", [masked_mean, scaled_integers])
def test_integers_become_codes(tmp_path, add):
    net = Network()
    model = net.build([add(net)])
    tokens = [np.maximum(net.random.integers(-15, 50, [64, 12], np.int32), 0)]
    result = Trial(tmp_path, model, tokens).quantize("--target", "micro")
    assert not result.kinds("float32")
    assert min(result.sqnr(tokens, runtime) for runtime in (runtimes.xnnpack, runtimes.micro)) > 30


def test_integers_that_would_wrap_are_refused(tmp_path):
    net = Network()
    model = net.build([scaled_integers(net)])
    trial = Trial(tmp_path, model, [net.random.integers(0, 70000, [64, 12], np.int32)])
    assert "--io float" in trial.refusal("--io", "int8")


def test_a_radicand_that_rounds_below_0_stops_no_runtime(tmp_path):
    net = Network()
    y = net.unary("RSQRT", net.input([1, 8]))
    samples = [net.random.uniform(0.1, 4, [64, 8]).astype(np.float32)]
    result = Trial(tmp_path, net.build([y]), samples).quantize("--scheme", "16x8")
    assert (predict(result.model, [np.full([1, 8], -0.01)])[0] > 3).all()


def test_all_that_have_no_integer_form_are_named_at_once(tmp_path):
    net = Network()
    x = net.input([1, 8])
    x = net.op("CUMSUM", [x, net.constant(1)], net.tensor([1, 8]), options("Cumsum"))
    y = net.binary("FLOOR_MOD", x, net.dense(x, 8))
    trial = Trial(tmp_path, net.build([net.binary("ATAN2", x, y)]), net.samples(16))
    assert "CUMSUM, FLOOR_MOD, ATAN2" in trial.refusal("--io", "int8", status=1)
    assert "Micro lacks these operators: ATAN2" in trial.refusal("--target", "micro", status=1)


def test_what_an_accelerator_lacks_goes_to_its_cpu(tmp_path):
    net = Network()
    y = net.unary("LOG_SOFTMAX", net.dense(net.input([1, 8]), 8))
    result = Trial(tmp_path, net.build([y]), net.samples(64)).quantize("--target", "edgetpu")
    assert result.kinds("int8") == ["FULLY_CONNECTED", "LOG_SOFTMAX"]
    assert "LOG_SOFTMAX will leave the Edge TPU" in result.stderr
