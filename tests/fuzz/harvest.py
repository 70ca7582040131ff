"""A pytest plug-in that saves small pieces of the models that tests build, as seeds.

TARE_SEEDS=FOLDER pytest -p fuzz.harvest tests/operators
"""

import copy
import os
from collections import Counter
from pathlib import Path

from support import builder, engines, gradients

LARGEST_SEED, MOST_OPERATORS, SEEDS_OF_A_KIND = 8192, 8, 3
serialize, seen = builder.serialize, Counter()


def weight(model):
    return sum(len(buffer.data) for buffer in model.buffers if buffer.data is not None)


def kind_of(model, graph, ops):
    codes = [vars(model.operatorCodes[op.opcodeIndex]) for op in ops]
    return repr([codes, [graph.tensors[i].type for op in ops for i in op.inputs if i >= 0]])


def only(model, ops):
    """The model with those operators of its one graph, and what they use."""
    piece, source = builder.Builder(), model.subgraphs[0]
    piece.model.operatorCodes, numbers = model.operatorCodes, {-1: -1}

    def renumber(indices):
        for index in set(indices) - numbers.keys():
            numbers[index], tensor = len(piece.graph.tensors), copy.copy(source.tensors[index])
            piece.model.buffers.append(model.buffers[tensor.buffer])
            tensor.buffer = len(piece.model.buffers) - 1
            piece.graph.tensors.append(tensor)
        return [numbers[index] for index in indices]

    for op in map(copy.copy, ops):
        op.inputs, op.outputs = renumber(op.inputs), renumber(op.outputs)
        op.intermediates = op.intermediates and renumber(op.intermediates)
        piece.graph.operators.append(op)
    piece.graph.inputs = [numbers[index] for index in source.inputs if index in numbers]
    piece.finish(piece.graph.operators[-1].outputs)
    return piece.model


def pieces(model):
    """Each operator with those that it depends on; the whole model if it has several graphs."""
    graph, makers = model.subgraphs[0], {}
    if len(model.subgraphs) > 1:
        yield kind_of(model, graph, graph.operators), model
        return
    for place, op in enumerate(graph.operators):
        places = {place}.union(*(makers.get(index, ()) for index in op.inputs))
        makers.update(dict.fromkeys(op.outputs, places))
        ops = [graph.operators[earlier] for earlier in sorted(places)]
        kind = kind_of(model, graph, ops[-2:])
        if len(ops) <= MOST_OPERATORS and seen[kind] < SEEDS_OF_A_KIND:
            yield kind, only(model, ops)


def save_and_serialize(model):
    for kind, piece in pieces(model):
        if weight(piece) < LARGEST_SEED and len(seed := serialize(piece)) <= LARGEST_SEED:
            seen[kind] += 1
            (Path(os.environ["TARE_SEEDS"]) / f"test{seen.total()}").write_bytes(seed)
    return serialize(model)


def pytest_configure():
    builder.serialize = save_and_serialize
    # Only the models matter, so the slow comparisons are left out.
    engines.assert_matches = gradients.assert_gradients = lambda *_, **__: None
