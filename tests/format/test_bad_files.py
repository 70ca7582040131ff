"""A damaged file gets a message that names the cause, and nothing else happens."""

import struct

import flatbuffers
import numpy as np
import pytest

from format.files import dense_layers, driver, refusal, sparse_model
from support.builder import Builder, options, schema


def set_field(path, value):
    def edit(b):
        *parents, last = path.split(".")
        owner = b
        for name in parents:
            owner = owner[int(name)] if name.isdigit() else getattr(owner, name)
        setattr(owner, last, value)

    return edit


DAMAGE = {
    "refers to tensor 99 of only 5": set_field("graph.operators.0.inputs", [0, 99]),
    "refers to tensor -1": set_field("graph.operators.0.outputs", [-1]),
    "refers to operator code 7": set_field("graph.operators.1.opcodeIndex", 7),
    "refers to buffer 50": set_field("graph.tensors.1.buffer", 50),
    "it has 64 bytes, but float32[4,5] needs 80": set_field("graph.tensors.1.shape", [4, 5]),
    "has a negative size": set_field("graph.tensors.2.shape", [1, -4]),
    "more than 2147483647 elements": set_field("graph.tensors.2.shape", [1 << 16] * 4),
    "it has 9 dimensions": set_field("graph.tensors.2.shape", [1] * 9),
    "newer than tare": set_field("graph.tensors.2.type", 100),
    "lies in another file": set_field("graph.tensors.1.externalBuffer", 1),
    "is written twice": set_field("graph.operators.1.outputs", [2]),
    "is read before it is written": set_field("graph.operators.0.inputs", [4, 1]),
    "reads its own output": set_field("graph.operators.0.inputs", [2, 1]),
    "writes to the constant": set_field("graph.operators.0.outputs", [3]),
    "is also a constant": set_field("graph.inputs", [1]),
    "signature 0: its subgraph does not exist": set_field("model.signatureDefs.0.subgraphIndex", 1),
    "format version 2": set_field("model.version", 2),
    "has no graph": set_field("model.subgraphs", []),
    "3 scales do not match axis 0": set_field(
        "graph.tensors.1.quantization", schema.QuantizationParametersT(None, None, [1] * 3, [0] * 3)
    ),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_wrong_field(message):
    b, y = dense_layers()
    DAMAGE[message](b)
    assert message in refusal(b.build([y]))


def test_other_files():
    assert "empty" in refusal(b"")
    assert "not a .tflite model" in refusal(b"version https://git-lfs.github.com/spec/v1\n")


def test_every_cut_is_refused():
    b, y = dense_layers(1)
    model = b.build([y])
    for size in range(8, len(model) - 4, 7):
        assert "damaged or cut short" in refusal(model[:size])


def test_a_loop_that_calls_itself():
    b = Builder()
    table = options("While", condSubgraphIndex=0, bodySubgraphIndex=0)
    assert "calls itself" in refusal(b.build([b.op("WHILE", [b.input([1])], b.tensor([1]), table)]))


def test_a_sparse_index_outside_the_shape():
    b, y = sparse_model(np.eye(4, dtype=np.float32), 1)
    b.graph.tensors[0].sparsity.dimMetadata[1].arrayIndices.values[2] = 4
    assert "sparse index lies outside" in refusal(b.build([y]))


def offsets(b, items):
    b.StartVector(4, len(items), 4)
    for item in items:
        b.PrependUOffsetTRelative(item)
    return b.EndVector()


def table(b, children):
    b.StartObject(8)
    for slot, child in children.items():
        b.PrependUOffsetTRelativeSlot(slot, child, 0)
    return b.EndObject()


def finish(b, graphs, buffers):
    graphs, buffers = offsets(b, graphs), offsets(b, buffers)
    schema.ModelStart(b)
    schema.ModelAddVersion(b, 3)
    schema.ModelAddSubgraphs(b, graphs)
    schema.ModelAddBuffers(b, buffers)
    b.Finish(schema.ModelEnd(b), file_identifier=b"TFL3")
    return bytes(b.Output())


def test_shared_offsets_cannot_stand_for_a_hundred_million_tensors():
    b = flatbuffers.Builder()
    graph = table(b, {0: offsets(b, [table(b, {})] * 10_000)})
    assert "too many times" in refusal(finish(b, [graph] * 10_000, []))


def test_buffers_may_repeat_but_not_overlap_without_end():
    b = flatbuffers.Builder()
    # Every word is the length of the rest, so a vector can start at any of them.
    words = 1000
    data = b.CreateByteVector(struct.pack(f"<{words}I", *range(4 * words - 4, -4, -4)))
    graph = table(b, {})
    repeats = [table(b, {0: data}) for _ in range(100)]
    overlaps = [table(b, {0: data - 4 * start}) for start in range(100)]
    start = b.head
    assert driver(finish(b, [graph], repeats)).returncode == 0
    b.head, b.finished, b.vtables = start, False, {}
    assert "overlaps" in refusal(finish(b, [graph], overlaps))
