"""Recurrent layers against the real runtimes. Their state carries over from sample to sample."""

import numpy as np
import pytest

from support import engines, gradients, runtimes
from support.builder import options, parse, serialize
from support.graphs import RandomGraph
from support.recurrent import RELU, TANH, add_lstm, add_rnn, add_svdf

VARIATIONS = [
    ([], {"cellClip": 10.0}),
    ([], {"timeMajor": True, "cellClip": 0.3}),
    (["coupled"], {"fusedActivationFunction": RELU}),
    (["peepholes", "projection"], {"projClip": 0.4}),
    (["coupled", "peepholes", "projection", "norm"], {"timeMajor": True}),
    (["norm"], {}),
]


def samples_of(g, count=3):
    return [[g.values(value.shape) for value in g.sample] for _ in range(count)]


def test_float_layers():
    g = RandomGraph(0)
    for variations, fields in VARIATIONS:
        add_lstm(
            g,
            g.integer(1, 3),
            g.integer(1, 5),
            g.integer(1, 40),
            g.integer(3, 40),
            variations,
            **fields,
        )
    add_rnn(g, [2], 5, 19, fusedActivationFunction=RELU)
    add_rnn(g, [2, 4], 7, 8, fusedActivationFunction=TANH)
    add_rnn(g, [4, 2], 7, 33, fusedActivationFunction=TANH, timeMajor=True)
    add_svdf(g, 2, 11, 9, 2, 3)
    engines.assert_matches(runtimes.reference, g.build(), samples_of(g))


@pytest.mark.parametrize(("variations", "fields"), VARIATIONS)
def test_lstm_gradient(variations, fields):
    """Each run of LiteRT starts from a fresh state, and moves the input along one direction."""
    g = RandomGraph(1)
    add_lstm(g, 2, 4, 5, 7, variations, **fields)
    model, step = g.build(), np.float32(2e-4)
    seeds = gradients.random_seeds(runtimes.reference(model, [g.sample])[0], g.random)
    gradient = gradients.input_gradients(model, g.sample, seeds)[0]
    for (direction,) in samples_of(g):
        ahead, behind = (
            runtimes.reference(model, [[g.sample[0] + nudge * direction]])[0][0]
            for nudge in (step, -step)
        )
        want = np.sum((ahead - behind) * seeds[0]) / (2 * step)
        assert np.sum(gradient * direction) == pytest.approx(want, rel=0.01, abs=0.01)


def codes(g, shape, dtype, scale, limit=127):
    return g.b.constant(g.random.integers(-limit, limit + 1, shape).astype(dtype), scale=scale)


def add_integer_lstm(g, cell_scale, **fields):
    batches, steps, features, cells = g.integer(1, 2), 4, g.integer(1, 40), g.integer(1, 40)
    wide = g.dtype == np.int16
    unit = 1 / 256 if wide else 1
    hidden = {"scale": g.random.uniform(0.004, 0.009) * unit, "zero_point": 0 if wide else -5}
    leading = [steps, batches] if fields.get("timeMajor") else [batches, steps]
    scale = g.random.uniform(0.01, 0.03) * unit
    inputs = [g.feed(g.values([*leading, features]), scale=scale, zero_point=0 if wide else 9)]
    for depth in (features, cells):
        inputs += [
            codes(g, [cells, depth], np.int8, g.random.uniform(0.002, 0.01)) for _ in range(4)
        ]
    inputs += [None] * 3
    inputs += [codes(g, [cells], np.int64 if wide else np.int32, 1.0, 9000) for _ in range(4)]
    inputs += [None] * 2
    inputs.append(g.b.tensor([batches, cells], g.dtype, isVariable=True, **hidden))
    inputs.append(g.b.tensor([batches, cells], np.int16, cell_scale, isVariable=True))
    table = options("UnidirectionalSequenceLSTM", fusedActivationFunction=TANH, **fields)
    output = g.b.tensor([*leading, cells], g.dtype, **hidden)
    g.add("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs + [None] * 4, table, [output])


def add_integer_svdf(g, state_type, state_scale, zero_point, limit):
    batches, features, units, rank, memory = 2, 21, 9, 2, 4
    filters, time_scale = units * rank, 1 / limit
    inputs = [
        g.input([batches, features]),
        codes(g, [filters, features], np.int8, 3.1e-4),
        codes(g, [filters, memory], state_type, time_scale, limit),
        codes(g, [units], np.int32, state_scale * time_scale, 9000),
        g.b.tensor(
            [batches, filters * memory], state_type, state_scale, zero_point, isVariable=True
        ),
    ]
    table = options("SVDF", rank=rank, fusedActivationFunction=RELU)
    g.add("SVDF", inputs, table, [g.tensor([batches, units])])


@pytest.mark.parametrize("dtype", [np.int8, np.int16])
def test_integer_layers_equal_tflite_micro(dtype):
    g = RandomGraph(2, dtype)
    for power in (-15, -13, -12, -11, -9):
        add_integer_lstm(g, 2.0**power, cellClip=g.pick([0.0, 0.7, 10.0]), timeMajor=power % 3 == 0)
    if dtype == np.int8:
        add_integer_svdf(g, np.int16, 4e-4, 0, 511)
        add_integer_svdf(g, np.int8, 0.09, 3, 127)
    engines.assert_matches(runtimes.micro, g.build(), samples_of(g, 5))


@pytest.mark.parametrize(
    ("slot", "field", "value", "says"),
    [
        (6, "shape", [49], "must have \\[7,7\\]"),
        (19, "shape", [2, 6], "must hold 2 vectors of 7"),
        (18, "isVariable", False, "variable|producer|never"),
        (19, "type", 9, "must be float32"),
    ],
)
def test_bad_lstm_operands_are_refused(slot, field, value, says):
    g = RandomGraph(0)
    add_lstm(g, 2, 4, 5, 7)
    parsed = parse(g.build())
    graph = parsed.subgraphs[0]
    setattr(graph.tensors[graph.operators[0].inputs[slot]], field, value)
    with pytest.raises(engines.Rejected, match=says):
        engines.run(serialize(parsed), [g.sample])
