"""The dynamic scheme, on weights that belong to no plain convolution or dense layer."""

import numpy as np
import pytest

from support import engines, runtimes
from support.builder import options
from support.graphs import RandomGraph
from support.recurrent import add_lstm
from support.trials import Trial, sqnr


def gathered(g):
    g.add("GATHER", [g.constant([300, 32]), g.feed([[3, 299, 0]], np.int32)], options("Gather"))


def looked_up(g):
    g.add("EMBEDDING_LOOKUP", [g.feed([3, 299, 0], np.int32), g.constant([300, 32])])


def transposed(g):
    inputs = [g.integers([1, 8, 8, 16]), g.constant([16, 3, 3, 32]), g.input([1, 4, 4, 32])]
    g.add("TRANSPOSE_CONV", inputs, options("TransposeConv", strideW=2, strideH=2))


def grouped(g):
    inputs = [g.input([1, 4, 4, 32]), g.constant([32, 3, 3, 16]), g.constant([32])]
    g.add("CONV_2D", inputs, options("Conv2D", strideW=1, strideH=1))


def product(g):
    g.add("BATCH_MATMUL", [g.input([1, 4, 128]), g.constant([128, 64])], options("BatchMatMul"))


def lstm(g):
    add_lstm(g, 1, 6, 32, 48)


@pytest.mark.parametrize("add", [gathered, looked_up, transposed, grouped, product, lstm])
def test_the_weights_take_a_byte_each(tmp_path, add):
    g = RandomGraph(0)
    add(g)
    result = Trial(tmp_path, g.build()).quantize("--scheme", "dynamic")
    assert len(result.model) < 0.35 * len(result.source)
    want = runtimes.optimized(result.source, [g.sample])[0][0]
    for run in (runtimes.xnnpack, runtimes.optimized, engines.run):
        assert sqnr(want, run(result.model, [g.sample])[0][0].reshape(want.shape)) > 30


def test_float16_refuses_weights_that_are_int8_already(tmp_path):
    g = RandomGraph(0)
    product(g)
    hybrid = Trial(tmp_path, g.build()).quantize("--scheme", "dynamic").model
    for scheme in ["float16", "dynamic"]:
        assert "already quantized" in Trial(tmp_path, hybrid).refusal("--scheme", scheme)
