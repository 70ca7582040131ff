"""The backward pass itself: how gradients are routed and summed. Operators test their own steps."""

import numpy as np

from support import gradients
from support.builder import Builder, options

RNG = np.random.default_rng(1)


def test_branches_are_summed():
    b = Builder()
    x = b.input([2, 3])
    twice = b.op(
        "CONCATENATION", [x, x], b.tensor([4, 3]), options("Concatenation", axis=0)
    )
    turned = b.op("TRANSPOSE", [twice, b.constant([1, 0])], b.tensor([3, 4]))
    flat = b.op("RESHAPE", [x, b.constant([6])], b.tensor([6]))
    model = b.build([turned, flat, twice])
    gradients.assert_gradients(model, [RNG.standard_normal((2, 3), np.float32)])


def test_an_unused_output_adds_nothing():
    b = Builder()
    x = b.input([4, 3])
    halves = [b.tensor([2, 3]), b.tensor([2, 3])]
    b.op("SPLIT", [b.constant(0), x], halves, options("Split", numSplits=2))
    gradients.assert_gradients(
        b.build(halves[1:]), [RNG.standard_normal((4, 3), np.float32)]
    )
