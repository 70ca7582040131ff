"""The StableHLO operators that tare writes out, against LiteRT's own kernels for them."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from support import engines, runtimes
from support.graphs import RandomGraph
from support.trials import Trial


def add_window(g, shape, kind, sizes, strides, dilations, padding):
    body = g.b.subgraph()
    body.finish([body.op(kind, [body.input([]), body.input([])], body.tensor([]))])
    flat = [size for pair in padding for size in pair]
    table = schema.StablehloReduceWindowOptionsT(
        sizes, strides, [1] * len(shape), dilations, flat, body.index
    )
    neutral = g.b.constant({"ADD": 0.0, "MAXIMUM": -np.inf, "MINIMUM": np.inf}[kind])
    g.add("STABLEHLO_REDUCE_WINDOW", [g.input(shape), neutral], table)


def sizes(g, shape, least, most):
    return [g.integer(least, most) for _ in shape]


def test_pads():
    g = RandomGraph(0)
    for _ in range(12):
        shape = g.shape()
        table = schema.StablehloPadOptionsT(*[sizes(g, shape, 0, 2) for _ in range(3)])
        g.add("STABLEHLO_PAD", [g.input(shape), g.b.constant(1.5)], table)
    engines.assert_matches(runtimes.optimized, g.build(), [g.sample])


@pytest.mark.parametrize("kind", ["ADD", "MAXIMUM", "MINIMUM"])
def test_windows(kind):
    g = RandomGraph(0)
    for rank in [1, 2, 3, 3, 4, 5]:
        shape = sizes(g, range(rank), 5, 7)
        taps = sizes(g, shape, 1, 3)
        padding = [[g.integer(0, count - 1), g.integer(0, count - 1)] for count in taps]
        add_window(g, shape, kind, taps, sizes(g, shape, 1, 2), sizes(g, shape, 1, 2), padding)
    engines.assert_matches(runtimes.optimized, g.build(), [g.sample], 1e-5)


def test_a_padded_3d_pool_becomes_integer(tmp_path):
    g = RandomGraph(0)
    shape, padding = [1, 2, 4, 6, 6], [[0, 0]] * 2 + [[1, 1]] * 3
    add_window(g, shape, "MAXIMUM", [1, 1, 3, 3, 3], [1, 1, 2, 2, 2], [1] * 5, padding)
    samples = [g.values([32, *shape[1:]])]
    result = Trial(tmp_path, g.build(), samples).quantize("--target", "micro")
    assert result.sqnr(samples, runtimes.micro) > 35
