"""Loops, branches, composites and resource variables, added to a RandomGraph."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from support.builder import options

WIDTH = 5


def step(b, name, inputs, shape=(1, WIDTH), dtype=np.float32, table=None):
    return b.op(name, inputs, b.tensor(shape, dtype), table)


def add_loop(g, limit, rows=4, increment=1, collects=False):
    """state = tanh(W * state + x[i]) while i < limit. With `collects`, a list gains each state."""
    shapes = [
        ([], np.int32),
        ([], np.int32),
        ([1, WIDTH], np.float32),
        ([rows, 1, WIDTH], np.float32),
    ]
    shapes += [([1, WIDTH], np.float32)] * collects
    condition, body = g.b.subgraph(), g.b.subgraph()
    counter, end, *_ = [condition.input(*shape) for shape in shapes]
    condition.finish([step(condition, "LESS", [counter, end], [], np.bool_)])

    counter, end, state, x, *collected = [body.input(*shape) for shape in shapes]
    weights = step(
        body, "DEQUANTIZE", [body.constant(g.values([WIDTH, WIDTH]), np.float16)], [WIDTH] * 2
    )
    echo = step(body, "FULLY_CONNECTED", [state, weights, None], table=options("FullyConnected"))
    row = step(body, "GATHER", [x, counter], table=options("Gather"))
    state = step(body, "TANH", [step(body, "ADD", [echo, row])])
    counter = step(body, "ADD", [counter, body.constant(increment)], [], np.int32)
    table = options("Concatenation")
    collected = [step(body, "CONCATENATION", [old, state], table=table) for old in collected]
    body.finish([counter, end, state, x, *collected])

    first = g.constant([1, WIDTH])
    inputs = [g.integers(0), limit, first, g.input([rows, 1, WIDTH]), *[first] * collects]
    outputs = [g.b.tensor(*shape) for shape in shapes]
    table = options("While", condSubgraphIndex=condition.index, bodySubgraphIndex=body.index)
    g.b.op("WHILE", inputs, outputs, table)
    g.outputs += outputs[2:]


def _unary_graph(g, name):
    callee = g.b.subgraph()
    x = callee.input([1, WIDTH])
    result = step(callee, name, [x])
    return callee.finish([result, step(callee, "MUL", [result, callee.constant(3.0)])])


def add_branch(g, condition, x=None):
    x = g.input([1, WIDTH]) if x is None else x
    then, otherwise = _unary_graph(g, "TANH"), _unary_graph(g, "LOGISTIC")
    table = options("If", thenSubgraphIndex=then, elseSubgraphIndex=otherwise)
    g.add("IF", [condition, x], table, [g.tensor([1, WIDTH]) for _ in "ab"])


def add_composite(g, callee=None):
    callee = _unary_graph(g, "RELU") if callee is None else callee
    table = schema.StableHLOCompositeOptionsT("test.layer", callee, [0], 0, 1)
    g.add("STABLEHLO_COMPOSITE", [g.input([1, WIDTH])], table, [g.tensor([1, WIDTH]) for _ in "ab"])
    return callee


def add_running_sum(g, initializes=True):
    def handle(b):
        return step(
            b,
            "VAR_HANDLE",
            [],
            [],
            "RESOURCE",
            options("VarHandle", container="", sharedName="sum"),
        )

    if initializes:
        start = g.b.subgraph()
        start.op("ASSIGN_VARIABLE", [handle(start), start.constant(g.values([1, WIDTH]))], [])
        g.b.op("CALL_ONCE", [], [], options("CallOnce", initSubgraphIndex=start.finish([])))
    variable = handle(g.b)
    total = g.add(
        "ADD",
        [step(g.b, "READ_VARIABLE", [variable]), g.input([1, WIDTH])],
        None,
        [g.tensor([1, WIDTH])],
    )
    g.b.op("ASSIGN_VARIABLE", [variable, total], [])
