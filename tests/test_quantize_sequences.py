"""Quantized recurrent layers and loops follow their float models in the real runtimes, from one
call to the next."""

import numpy as np
import pytest

from support import engines, runtimes
from support.builder import operator_name, parse
from support.calls import add_branch, add_loop
from support.command import tare
from support.graphs import RandomGraph
from support.recurrent import add_lstm, add_svdf

CALLS = 24


def quantize(tmp_path, add, *arguments):
    """The float model, the quantized one, and a stream of samples."""
    g = RandomGraph(0)
    add(g)
    (first,) = g.sample
    source, data, result = (tmp_path / name for name in ("in.tflite", "data.npy", "out.tflite"))
    source.write_bytes(g.build())
    np.save(data, g.values([200, *first.shape[1:]] if len(first) == 1 else [200, *first.shape]))
    tare("quantize", source, "--data", data, "-o", result, "--io", "float", *arguments)
    return source.read_bytes(), result.read_bytes(), [[g.values(first.shape)] for _ in range(CALLS)]


def sqnr(want, got):
    want, got = (np.array([outputs[0] for outputs in side]) for side in (want, got))
    return 10 * np.log10(np.sum(want**2) / (np.sum((want - got) ** 2) + 1e-20))


def float_operators(model):
    parsed = parse(model)
    return {
        operator_name(parsed, op)
        for graph in parsed.subgraphs
        for op in graph.operators
        if any(graph.tensors[i].type == 0 for i in op.outputs)
    } - {"DEQUANTIZE"}


def loop(g):
    add_loop(g, g.integers(4))
    del g.outputs[1:]


def named(g, tensor):
    g.b.graph.tensors[tensor].name = "y"


@pytest.mark.parametrize("activations", ["asymmetric", "symmetric"])
@pytest.mark.parametrize(
    ("add", "arguments"),
    [
        (lambda g: add_lstm(g, 1, 6, 8, 16, cellClip=10.0), []),
        (lambda g: add_lstm(g, 1, 1, 8, 16), []),
        (lambda g: named(g, add_svdf(g, 1, 12, 8, 2, 6)), ["--range", "y=0:6"]),
        (loop, []),
    ],
    ids=["lstm", "streaming_lstm", "svdf", "loop"],
)
def test_integer_forms(tmp_path, add, arguments, activations):
    source, model, samples = quantize(
        tmp_path, add, "--target", "micro", "--activations", activations, *arguments
    )
    assert not float_operators(model)
    want, on_micro = runtimes.optimized(source, samples), runtimes.micro(model, samples)
    assert sqnr(want, on_micro) > 28
    assert sqnr(want, runtimes.xnnpack(model, samples)) > 28
    engines.assert_same(engines.run(model, samples), on_micro)


def data_decides(g):
    x = g.input([1, 5])
    first = g.b.op("SLICE", [x, g.integers([0, 0]), g.integers([1, 1])], g.tensor([1, 1]))
    add_branch(g, g.b.op("LESS", [first, g.b.constant(0.0)], g.b.tensor([1, 1], np.bool_)), x)


@pytest.mark.parametrize(
    "add",
    [lambda g: add_lstm(g, 1, 6, 8, 16, ["peepholes"]), data_decides],
    ids=["peepholes", "branch"],
)
def test_the_rest_still_computes_the_same(tmp_path, add):
    source, model, samples = quantize(tmp_path, add)
    assert sqnr(runtimes.optimized(source, samples), runtimes.xnnpack(model, samples)) > 28
