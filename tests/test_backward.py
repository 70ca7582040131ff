"""The backward pass itself: how gradients are routed and summed. Operators test their own steps."""

import numpy as np

from support import gradients
from support.builder import Builder, options

RNG = np.random.default_rng(1)


def test_branches_are_summed():
    b = Builder()
    x = b.input([2, 3])
    twice = b.op("CONCATENATION", [x, x], b.tensor([4, 3]), options("Concatenation", axis=0))
    turned = b.op("TRANSPOSE", [twice, b.constant([1, 0])], b.tensor([3, 4]))
    flat = b.op("RESHAPE", [x, b.constant([6])], b.tensor([6]))
    model = b.build([turned, flat, twice])
    gradients.assert_gradients(model, [RNG.standard_normal((2, 3), np.float32)])


def test_an_unused_output_adds_nothing():
    b = Builder()
    x = b.input([4, 3])
    halves = [b.tensor([2, 3]), b.tensor([2, 3])]
    b.op("SPLIT", [b.constant(0), x], halves, options("Split", numSplits=2))
    gradients.assert_gradients(b.build(halves[1:]), [RNG.standard_normal((4, 3), np.float32)])


def branching(shape):
    """tanh(x) * x behind an IF, which has no gradient step, between two steps."""
    b = Builder()
    x, condition = b.input(shape), b.input([1], np.bool_)
    branch = b.subgraph()
    inner = branch.input(shape)
    bent = branch.op("TANH", [inner], branch.tensor(shape))
    index = branch.finish([branch.op("MUL", [bent, inner], branch.tensor(shape), options("Mul"))])
    table = options("If", thenSubgraphIndex=index, elseSubgraphIndex=index)
    y = b.op("IF", [condition, b.op("LOGISTIC", [x], b.tensor(shape))], b.tensor(shape), table)
    return b.build([b.op("EXP", [y], b.tensor(shape))])


def test_perturbation_is_exact_for_few_elements():
    sample = [RNG.standard_normal((4, 8), np.float32), np.array([True])]
    gradients.assert_gradients(branching([4, 8]), sample, tolerance=1e-2)


def test_perturbation_keeps_the_length_for_many():
    x = RNG.standard_normal((50, 40), np.float32)
    s = 1 / (1 + np.exp(-x))
    slopes = np.exp(np.tanh(s) * s) * (np.tanh(s) + s / np.cosh(s) ** 2) * s * (1 - s)
    model, ratios = branching([50, 40]), []
    for _ in range(16):
        seed = RNG.standard_normal(x.shape, np.float32)
        got = gradients.input_gradients(model, [x, np.array([True])], {0: seed})[0]
        ratios.append(np.sum(got**2) / np.sum((slopes * seed) ** 2))
    assert 0.75 < np.mean(ratios) < 1.25


def test_gradients_pass_straight_through_a_rounding():
    b = Builder()
    codes = b.op("QUANTIZE", [b.input([40])], b.tensor([40], np.int8, scale=0.5))
    model = b.build([b.op("DEQUANTIZE", [codes], b.tensor([40]))])
    x, seed = RNG.standard_normal((2, 40), np.float32)
    np.testing.assert_array_equal(gradients.input_gradients(model, [x], {0: seed})[0], seed)
