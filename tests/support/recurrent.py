"""Recurrent layers with seeded random weights, added to a RandomGraph."""

import numpy as np

from support.builder import options

RELU, TANH = 1, 4


def _weights(g, *shape):
    return g.b.constant(g.values(shape) / np.float32(np.sqrt(shape[-1])))


def _state(g, *shape):
    return g.b.tensor(shape, isVariable=True)


def add_lstm(g, batches, steps, features, cells, variations=(), **fields):
    """The variations are "coupled", "peepholes", "projection" and "norm"."""
    outputs = cells + 3 if "projection" in variations else cells

    def gates(*shape, present=True):
        absent = 4 if not present else "coupled" in variations
        return [None] * absent + [_weights(g, *shape) for _ in range(4 - absent)]

    peepholes = gates(cells, present="peepholes" in variations)[:3]
    projection = (
        [_weights(g, outputs, cells), _weights(g, outputs)] if outputs > cells else [None] * 2
    )
    leading = [steps, batches] if fields.get("timeMajor") else [batches, steps]
    inputs = [
        g.input([*leading, features]),
        *gates(cells, features),
        *gates(cells, outputs),
        *peepholes,
        *gates(cells),
        *projection,
        _state(g, batches, outputs),
        _state(g, batches, cells),
        *gates(cells, present="norm" in variations),
    ]
    table = options("UnidirectionalSequenceLSTM", **{"fusedActivationFunction": TANH, **fields})
    return g.add("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, table, [g.tensor([*leading, outputs])])


def add_rnn(g, leading, features, units, **fields):
    batches = leading[-1] if fields.get("timeMajor") else leading[0]
    inputs = [g.input([*leading, features]), _weights(g, units, features)]
    inputs += [_weights(g, units, units), _weights(g, units), _state(g, batches, units)]
    if len(leading) == 1:
        return g.add("RNN", inputs, options("RNN", **fields))
    return g.add("UNIDIRECTIONAL_SEQUENCE_RNN", inputs, options("SequenceRNN", **fields))


def add_svdf(g, batches, features, units, rank, memory):
    filters = units * rank
    inputs = [g.input([batches, features]), _weights(g, filters, features)]
    inputs += [
        _weights(g, filters, memory),
        _weights(g, units),
        _state(g, batches, filters * memory),
    ]
    table = options("SVDF", rank=rank, fusedActivationFunction=RELU)
    return g.add("SVDF", inputs, table, [g.tensor([batches, units])])
