"""Small files that ask for vast memory or time get a clear error, under a cap on both."""

import io
import re
import resource
import struct
import zipfile
import zlib

import numpy as np
import pytest
from PIL import Image

from support.builder import Builder, options, schema
from support.command import tare
from support.samples import copier

MOST_BYTES, MOST_CPU_SECONDS = 2 << 30, 20
SIDE = 40_000


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (MOST_CPU_SECONDS, MOST_CPU_SECONDS))


def capped(folder, *arguments, status):
    return tare(*arguments, status=status, cwd=folder, preexec_fn=cap)


def filled(b, shape, value=None):
    value = b.constant(1.0) if value is None else value
    return b.op("FILL", [b.constant(shape), value], b.tensor(shape))


def first_plus(b, x, large):
    table = options("Reducer")
    total = b.op("REDUCE_MAX", [large, b.constant([0, 1, 2, 3])], b.tensor([]), table)
    return b.op("ADD", [x, total], b.tensor([1]))


def vast_activation(b, x):
    return b.op("BROADCAST_TO", [x, b.constant([SIDE, SIDE])], b.tensor([SIDE, SIDE]), version=2)


def overflowing_shape(b, x):
    return b.op("BROADCAST_TO", [x, b.constant([1 << 16] * 4)], b.tensor([1]), version=2)


def vast_constant(b, x):
    return first_plus(b, x, filled(b, [1, SIDE, SIDE, 1]))


def vast_sparse_constant(b, x):
    listed = schema.DimensionMetadataT(schema.DimensionType.SPARSE_CSR)
    listed.arraySegmentsType = listed.arrayIndicesType = schema.SparseIndexVector.Int32Vector
    listed.arraySegments, listed.arrayIndices = (
        schema.Int32VectorT([0, 1]),
        schema.Int32VectorT([0]),
    )
    layout = schema.SparsityParametersT([0, 1], [], [schema.DimensionMetadataT(0, 1), listed])
    stored = b.constant([1.0], sparsity=layout)
    b.graph.tensors[stored].shape = shape = [1, SIDE * SIDE]
    return b.op("ADD", [x, b.op("DENSIFY", [stored], b.tensor(shape))], b.tensor(shape))


def slow_constant_convolution(b, x):
    image, table = filled(b, [1, 3000, 3000, 1]), options("Conv2D", strideW=1, strideH=1)
    inputs = [image, filled(b, [1, 1000, 1000, 1]), b.constant([0.0])]
    return first_plus(b, x, b.op("CONV_2D", inputs, b.tensor([1, 3000, 3000, 1]), table))


def slow_pool(b, x, value=None):
    shape = [1, 3000, 3000, 1]
    table = options("Pool2D", strideW=1, strideH=1, filterWidth=3000, filterHeight=3000)
    return first_plus(b, x, b.op("MAX_POOL_2D", [filled(b, shape, value)], b.tensor(shape), table))


def doubling(b, x, call):
    """Each of 30 graphs calls the next one twice."""
    graphs = [b.subgraph() for _ in range(30)]
    for graph in graphs[:-1]:
        graph.finish([call(graph, call(graph, graph.input([1]), graph.index + 1), graph.index + 1)])
    last = graphs[-1]
    last.finish([last.op("TANH", [last.input([1])], last.tensor([1]))])
    return call(b, x, 1)


def doubling_composites(b, x):
    def call(graph, x, callee):
        table = schema.StableHLOCompositeOptionsT("layer", callee, [0], 0, 1)
        return graph.op("STABLEHLO_COMPOSITE", [x], graph.tensor([1]), table)

    return doubling(b, x, call)


def doubling_branches(b, x):
    def call(graph, x, callee):
        condition = graph.op("EQUAL", [x, x], graph.tensor([1], bool))
        table = options("If", thenSubgraphIndex=callee, elseSubgraphIndex=callee)
        return graph.op("IF", [condition, x], graph.tensor([1]), table)

    return doubling(b, x, call)


def loop(b, x, turn):
    condition, body = b.subgraph(), b.subgraph()
    value = condition.input([1])
    condition.finish([condition.op("EQUAL", [value, value], condition.tensor([1], bool))])
    body.finish([turn(body, body.input([1]))])
    table = options("While", condSubgraphIndex=1, bodySubgraphIndex=2)
    return b.op("WHILE", [x], b.tensor([1]), table)


def stuck_loop(b, x):
    return loop(b, x, lambda body, x: body.op("ABS", [x], body.tensor([1])))


def alternating_loop(b, x):
    return loop(b, x, lambda body, x: body.op("NEG", [x], body.tensor([1])))


def heavy_loop(b, x):
    def turn(body, x):
        scalar = body.op("SQUEEZE", [x], body.tensor([]), options("Squeeze"))
        return body.op("NEG", [slow_pool(body, x, scalar)], body.tensor([1]))

    return loop(b, x, turn)


MODELS = {
    vast_activation: "out of memory",
    overflowing_shape: "more than 2147483647 elements",
    vast_constant: "constants that the model computes",
    vast_sparse_constant: "constants that the model computes",
    slow_constant_convolution: "constants that the model computes",
    slow_pool: "constants that the model computes",
    doubling_composites: "expand to more than",
    doubling_branches: "endless loop",
    stuck_loop: "endless loop",
    alternating_loop: "endless loop",
    heavy_loop: "endless loop",
}


@pytest.mark.parametrize("bomb", MODELS)
def test_models(bomb, tmp_path):
    b = Builder()
    (tmp_path / "model.tflite").write_bytes(b.build([bomb(b, b.input([1]))]))
    np.save(tmp_path / "x.npy", np.float32([[1]]))
    capped(tmp_path, "inspect", "model.tflite", status=0)
    for command in ("run", "quantize"):
        done = capped(tmp_path, command, "model.tflite", "--data", "x.npy", "-o", "out", status=2)
        assert MODELS[bomb] in done.stderr
    assert not (tmp_path / "out").exists()


def npy_header(shape):
    stream = io.BytesIO()
    fields = {"descr": "<f4", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(stream, fields)
    return stream.getvalue()


def archive(shape, padding=b"", repeats=1):
    """Its entries claim the size that `shape` needs, and all lie at one place."""
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as zipped:
        zipped.writestr("x.npy", npy_header(shape) + padding)
        zipped.filelist[0].file_size = len(npy_header(shape)) + 4 * int(np.prod(shape))
        zipped.filelist *= repeats
    return stream.getvalue()


def png(side):
    def chunk(content):
        return (
            struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))
        )

    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 1, 0, 0, 0, 0)
    pixels = b"IDAT" + zlib.compress(bytes(1 << 20))
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, [header, pixels, b"IEND"]))


def jpeg(side=None, repeats=1):
    Image.new("L", (64, 64)).save(stream := io.BytesIO(), "JPEG", progressive=True)
    file = bytearray(stream.getvalue())
    if side:
        struct.pack_into(">HH", file, file.index(b"\xff\xc2") + 5, side, side)
    last_scan = file.rindex(b"\xff\xda")
    return file[:last_scan] + file[last_scan:-2] * repeats + file[-2:]


NOISE = np.random.default_rng(0).bytes
SAMPLES = [
    ("claim.npy", lambda: npy_header((1 << 40, 2, 2, 3)), "cut short"),
    ("overflow.npy", lambda: npy_header((1 << 62, 1 << 62, 2, 3)), "large"),
    ("claim.npz", lambda: archive((1 << 36, 2, 2, 3)), "impossible size"),
    ("overlap.npz", lambda: archive((1000, 2, 2, 3), NOISE(48000), repeats=1000), "overlap"),
    ("vast.npz", lambda: archive((400_000_000, 2, 2, 3), NOISE(20 << 20)), "limit of 16 GB"),
    ("vast.png", lambda: png(60_000), "pixels"),
    ("vast.jpg", lambda: jpeg(side=60_000), "pixels"),
    ("scans.jpg", lambda: jpeg(repeats=100_000), "scans|damaged"),
    ("wide.csv", lambda: b"1," * 1_000_000, "1000000 columns"),
    ("quote.csv", lambda: b'"' + b"1,2\n" * 1_000_000, "row 1"),
]


@pytest.mark.parametrize(("name", "make", "cause"), SAMPLES, ids=[row[0] for row in SAMPLES])
def test_samples(name, make, cause, tmp_path):
    (tmp_path / "model.tflite").write_bytes(copier({"x": [1, 2, 2, 3]}))
    (tmp_path / name).write_bytes(make())
    words = ["run", "model.tflite", "--data", name, "--normalize", "0:1", "-o", "out"]
    assert re.search(f"{name}.*({cause})", capped(tmp_path, *words, status=2).stderr)


def test_a_folder_that_holds_itself(tmp_path):
    (tmp_path / "model.tflite").write_bytes(copier({"x": [1, 3]}))
    (tmp_path / "data").mkdir()
    np.save(tmp_path / "data/x.npy", np.ones((1, 3), np.float32))
    for name in "ab":
        (tmp_path / "data" / name).symlink_to(".")
    capped(tmp_path, "run", "model.tflite", "--data", "data", "-o", "out.npz", status=0)
    assert np.load(tmp_path / "out.npz")["x_out"].shape == (1, 3)
