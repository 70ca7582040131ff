"""Calls and resource variables against LiteRT, whether tare writes them out or runs them."""

import numpy as np
import pytest

from support import engines, runtimes
from support.builder import options
from support.calls import WIDTH, add_branch, add_composite, add_loop, add_running_sum, step
from support.graphs import RandomGraph


def assert_as_litert(g, samples):
    model = g.build()
    want = runtimes.optimized(model, samples)
    for fused in (False, True):
        engines.assert_same(engines.run(model, samples, fused=fused), want, 1e-5)


def test_calls_that_constants_decide():
    g = RandomGraph(0)
    for turns in (0, 1, 4):
        add_loop(g, g.integers(turns), collects=True)
    for holds in (False, True):
        add_branch(g, g.b.constant(np.array([holds])))
    add_composite(g, add_composite(g))
    assert_as_litert(g, [g.sample])


def test_calls_that_the_data_decides():
    g = RandomGraph(0)
    limit, condition = g.feed(0, np.int32), g.feed([False])
    add_loop(g, limit)
    add_branch(g, condition)
    choices = [(3, True), (0, False), (4, False)]
    assert_as_litert(g, [[np.int32(n), np.array([holds]), *g.sample[2:]] for n, holds in choices])


def test_a_loop_too_long_to_write_out():
    g = RandomGraph(0)
    add_loop(g, g.integers(12000), rows=12000)
    g.sample[0] *= 30  # saturates tanh, so that rounding errors die out
    assert_as_litert(g, [g.sample])


def test_variables_last_from_run_to_run():
    g = RandomGraph(0)
    add_running_sum(g)
    assert_as_litert(g, [[g.values([1, WIDTH])] for _ in range(3)])


def standing_loop(g):
    add_loop(g, g.integers(1), increment=0)
    g.sample[0] *= 1000


def counting_forever(g):
    condition, body = g.b.subgraph(), g.b.subgraph()
    condition.input([], np.int32)
    condition.finish([condition.constant(np.array(True))])
    body.finish([step(body, "ADD", [body.input([], np.int32), body.constant(1)], [], np.int32)])
    table = options("While", condSubgraphIndex=condition.index, bodySubgraphIndex=body.index)
    g.add("WHILE", [g.integers(0)], table, [g.b.tensor([], np.int32)])


def unknown_operators(g):
    callee = g.b.subgraph()
    x = callee.input([1, WIDTH])
    add_composite(g, callee.finish([step(callee, "Inner", [x]), x]))
    g.add("Outer", [g.input([1])])


@pytest.mark.parametrize(
    ("add", "says"),
    [
        (standing_loop, "endless loop: a turn changes nothing"),
        (counting_forever, "taken for an endless loop"),
        (lambda g: add_composite(g, 0), "calls itself"),
        (lambda g: add_loop(g, g.feed(2, np.int32), collects=True), r"from \[1,5\] to \[2,5\]"),
        (lambda g: add_loop(g, g.feed(5, np.int32)), "GATHER.*index 4"),
        (lambda g: add_branch(g, g.input([1])), "must be one bool"),
        (lambda g: add_running_sum(g, initializes=False), "read before it is assigned"),
        (unknown_operators, "cannot run these operators: Inner, Outer"),
    ],
)
def test_bad_calls_are_refused(add, says):
    g = RandomGraph(0)
    add(g)
    with pytest.raises(engines.Rejected, match=says):
        engines.run(g.build(), [g.sample])
