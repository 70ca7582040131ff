"""Resource variables, and loops over sequences as Keras writes them."""

import numpy as np
import pytest

from support import engines, runtimes
from support.builder import options
from support.calls import step
from support.trials import Network, Trial, predict


def handle(net, name):
    return step(net, "VAR_HANDLE", [], [], "RESOURCE", options("VarHandle", sharedName=name))


def initialize(net, **values):
    start = Network(model=net.model)
    for name, value in values.items():
        start.op("ASSIGN_VARIABLE", [handle(start, name), start.constant(value, np.float32)], [])
    net.op("CALL_ONCE", [], [], options("CallOnce", initSubgraphIndex=start.finish([])))


def leaky_sum():
    """Its state grows to several times what one call leaves. Its weights are a variable too."""
    net = Network()
    initialize(net, state=np.zeros([1, 8]), weights=net.random.normal(size=[4, 8]))
    variable = handle(net, "state")
    past = net.binary("MUL", step(net, "READ_VARIABLE", [variable], [1, 8]), 0.9)
    total = net.binary("ADD", past, net.input([1, 8]))
    net.op("ASSIGN_VARIABLE", [variable, total], [])
    weights = step(net, "READ_VARIABLE", [handle(net, "weights")], [4, 8])
    return net, net.build([net.dense(total, 4, weights=weights)])


@pytest.mark.parametrize(
    ("arguments", "runtime", "stored"),
    [
        ("", runtimes.xnnpack, "int8"),
        ("--target micro", runtimes.micro, "int8"),
        ("--target micro --output-type uint8", runtimes.micro, "int8"),
        ("--scheme 16x8", runtimes.xnnpack, "int16"),
    ],
)
def test_a_variable_is_calibrated_as_a_stream(tmp_path, arguments, runtime, stored):
    net, model = leaky_sum()
    result = Trial(tmp_path, model, [net.samples(200)[0] + 1]).quantize(*arguments.split())
    assert (len(result.graph.inputs), len(result.graph.outputs)) == (1, 1)
    ((_, _, (state,)),) = result.operators("READ_VARIABLE")
    assert state.type == {"int8": 9, "int16": 7}[stored]
    assert result.sqnr([net.samples(60)[0] + 1], runtime) > 28


def test_a_ring_buffer_and_a_scalar(tmp_path):
    net = Network()
    initialize(net, ring=np.zeros([1, 12]), level=0.0)
    ring, level, x = handle(net, "ring"), handle(net, "level"), net.input([1, 4])
    window = net.concatenate([step(net, "READ_VARIABLE", [ring], [1, 12]), x])
    kept = step(net, "SLICE", [window, net.constant([0, 4]), net.constant([1, 12])], [1, 12])
    net.op("ASSIGN_VARIABLE", [ring, kept], [])
    y = net.dense(net.binary("SUB", window, step(net, "READ_VARIABLE", [level], [])), 4)
    mean = step(net, "MEAN", [x, net.constant([0, 1])], [], table=options("Reducer"))
    net.op("ASSIGN_VARIABLE", [level, mean], [])
    result = Trial(tmp_path, net.build([y]), net.samples(200)).quantize("--target", "micro")
    assert "QUANTIZE" not in [kind for kind, _, _ in result.operators()]
    assert result.sqnr(net.samples(40), runtimes.micro) > 30


def recurrent(turns, gain=1.0):
    """state = tanh(W * state + x[i]), and list = list[:i] + state + list[i + 1:]."""
    net, width = Network(), 32
    sequence = [turns, 1, width]
    shapes = [([], np.int32), ([1, width], "f4"), (sequence, "f4"), (sequence, "f4")]
    shapes = [(shape, np.dtype(dtype)) for shape, dtype in shapes]
    condition, body = Network(model=net.model), Network(model=net.model)
    counter, *_ = [condition.input(*shape) for shape in shapes]
    condition.finish([step(condition, "LESS", [counter, condition.constant(turns)], [], bool)])

    def vector(first, rest):
        parts = [step(body, "RESHAPE", [first, body.constant([1])], [1], np.int32)]
        parts.append(body.constant([rest] * 2))
        return step(body, "CONCATENATION", parts, [3], np.int32, options("Concatenation"))

    counter, state, x, whole = [body.input(*shape) for shape in shapes]
    row = step(body, "GATHER", [x, counter], [1, width], table=options("Gather"))
    state = body.binary("ADD", body.dense(state, width, gains=0.5), row)
    state = body.unary("TANH", body.binary("SUB", body.binary("ADD", state, gain), gain))
    following = step(body, "ADD", [counter, body.constant(1)], [], np.int32)
    head, tail = (
        body.op("SLICE", [whole, *bounds], body.tensor([1] * 3, shapeSignature=[-1] * 3))
        for bounds in (
            [body.constant([0] * 3), vector(counter, -1)],
            [vector(following, 0), body.constant([-1] * 3)],
        )
    )
    parts = [head, body.reshape(state, [1, 1, width]), tail]
    whole = step(body, "CONCATENATION", parts, sequence, table=options("Concatenation"))
    body.finish([following, state, x, whole])

    x = net.reshape(net.input([1, turns, width]), sequence)
    zeros = [net.constant(np.zeros(shape, np.float32)) for shape in ([1, width], sequence)]
    outputs = [net.tensor(*shape) for shape in shapes]
    table = options("While", condSubgraphIndex=condition.index, bodySubgraphIndex=body.index)
    net.op("WHILE", [net.constant(0), zeros[0], x, zeros[1]], outputs, table)
    return net, net.build([net.reshape(outputs[3], [1, turns, width])])


@pytest.mark.parametrize(
    ("turns", "arguments", "stays"),
    [(4, "", False), (150, "", True), (4, "--scheme dynamic", True), (4, "--scheme float16", True)],
)
def test_a_loop_stays_where_its_turns_would_swell_the_file(tmp_path, turns, arguments, stays):
    net, model = recurrent(turns)
    result = Trial(tmp_path, model, net.samples(16)).quantize(*arguments.split())
    assert bool(result.operators("WHILE")) == stays
    assert result.sqnr(net.samples(4)) > 28
    if stays:
        assert len(result.model) < len(model)
        sample = net.samples(1)
        want = predict(result.model, sample, runtimes.optimized)[0]
        np.testing.assert_allclose(engines.run(result.model, [sample])[0][0], want[0], atol=0.1)


@pytest.mark.parametrize(("gain", "said"), [(1000.0, "int16"), (1e6, "float")])
def test_a_body_that_fails_the_gate_is_widened(tmp_path, gain, said):
    net, model = recurrent(150, gain)
    result = Trial(tmp_path, model, net.samples(8)).quantize()
    assert f"loops and branches are in {said}" in result.stderr
    assert result.sqnr(net.samples(2)) > 20
