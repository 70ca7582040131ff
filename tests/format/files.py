"""Models to read and write, and the driver that does it."""

import io
import subprocess
import zipfile

import flatbuffers
import numpy as np

from support.builder import Builder, options, schema
from support.engines import BUILD


def driver(model, *steps):
    command = [BUILD / "tests" / "rewrite_model", "/dev/stdin", "/dev/stdout", *steps]
    return subprocess.run(command, input=model, capture_output=True, check=False)


def rewrite(model, *steps):
    done = driver(model, *steps)
    assert done.returncode == 0, done.stderr
    return done.stdout


def refusal(model, *steps):
    done = driver(model, *steps)
    assert done.returncode == 2
    return done.stderr.decode()


def plain(value):
    """A parsed table as dictionaries and lists, which compare by value."""
    if isinstance(value, list | np.ndarray):
        return [plain(item) for item in value]
    if hasattr(value, "__dict__"):
        return {field: plain(item) for field, item in vars(value).items()}
    return value.decode() if isinstance(value, bytes) else value


def dense_layers(count=2):
    """Returns the builder and the last output. The layers' weights are equal."""
    b = Builder()
    x = b.input([1, 4], name="features", shapeSignature=[-1, 4], hasRank=True)
    y = x
    for _ in range(count):
        weights = b.constant(np.arange(16, dtype=np.float32).reshape(4, 4) / 16)
        y = b.op("FULLY_CONNECTED", [y, weights, None], b.tensor([1, 4]), options("FullyConnected"))
    b.sign({"x": x}, {"y": y})
    return b, y


def add_metadata(b, name, content):
    b.model.buffers.append(schema.BufferT(np.frombuffer(content, np.uint8)))
    entry = schema.MetadataT(name, len(b.model.buffers) - 1)
    b.model.metadata = [*(b.model.metadata or []), entry]


def metadata_of(parsed):
    return {m.name.decode(): bytes(parsed.buffers[m.buffer].data) for m in parsed.metadata or []}


def with_labels(model):
    stream = io.BytesIO(model)
    with zipfile.ZipFile(stream, "a") as archive:
        archive.writestr("labels.txt", "cat\ndog\n")
    return stream.getvalue()


def description(means, deviations, outputs=1):
    """TFLITE_METADATA with one normalized input, by the slots of its schema."""
    b = flatbuffers.Builder()

    def table(slots, union_type=None):
        b.StartObject(8)
        for slot, child in slots.items():
            b.PrependUOffsetTRelativeSlot(slot, child, 0)
        if union_type:
            b.PrependUint8Slot(0, union_type, 0)
        return b.EndObject()

    def tables(items):
        b.StartVector(4, len(items), 4)
        for item in reversed(items):
            b.PrependUOffsetTRelative(item)
        return b.EndVector()

    floats = [b.CreateNumpyVector(np.float32(values)) for values in (means, deviations)]
    unit = table({1: table(dict(enumerate(floats)))}, union_type=1)
    inputs = tables([table({4: tables([unit])})])
    graph = table({2: inputs, 3: tables([table({}) for _ in range(outputs)])})
    b.Finish(table({3: tables([graph])}), file_identifier=b"M001")
    return bytes(b.Output())


def sparse_model(dense, block):
    """DENSIFY of a matrix in compressed rows of 1 x `block` blocks."""
    blocks = dense.reshape(len(dense), -1, block)
    rows, columns = np.nonzero(blocks.any(axis=2))
    kinds = schema.SparseIndexVector
    listed = schema.DimensionMetadataT(schema.DimensionType.SPARSE_CSR)
    listed.arraySegmentsType, listed.arrayIndicesType = kinds.Int32Vector, kinds.Uint8Vector
    listed.arraySegments = schema.Int32VectorT(
        np.searchsorted(rows, range(len(dense) + 1)).tolist()
    )
    listed.arrayIndices = schema.Uint8VectorT(columns.tolist())
    levels = [schema.DimensionMetadataT(0, len(dense)), listed, schema.DimensionMetadataT(0, block)]
    b = Builder()
    sparsity = schema.SparsityParametersT([0, 1, 2], [1], levels)
    stored = b.constant(blocks[rows, columns], sparsity=sparsity)
    b.graph.tensors[stored].shape = list(dense.shape)
    expanded = b.op("DENSIFY", [stored], b.tensor(dense.shape))
    return b, b.op("ADD", [b.input(dense.shape), expanded], b.tensor(dense.shape), options("Add"))
