"""`python -m fuzz.seeds TARGET FOLDER` writes the inputs that a fuzz target starts from."""

import io
import sys
from pathlib import Path

import numpy as np
from PIL import Image

from check.faults import CASES
from check.single_operators import OPERATORS, Typed, single_operator
from format.files import add_metadata, dense_layers, description, sparse_model, with_labels
from support import calls, recurrent
from support.builder import options, schema
from support.graphs import RandomGraph
from support.networks import Network

LARGEST_SEED = 8192
FOUND = Path(__file__).parent / "found"


def described():
    b, y = dense_layers()
    add_metadata(b, "TFLITE_METADATA", description([1, 2, 3], [4], outputs=2))
    add_metadata(b, "OfflineMemoryAllocation", np.int32([0, 1, 5, 64, -1, 0, -1, -1]).tobytes())
    return with_labels(b.build([y]))


def sparse():
    b, y = sparse_model(np.eye(4, dtype=np.float32), 2)
    return b.build([y])


def blockwise():
    b, y = dense_layers()
    details = schema.BlockwiseQuantizationT(3, -1, 4)
    b.graph.tensors[1].quantization = schema.QuantizationParametersT(detailsType=2, details=details)
    return b.build([y])


def network():
    n = Network()
    x = n.conv(n.input([1, 4, 4, 3]), 4, "conv", gains=[1, 30, 1, 0.1])
    y = n.each("ADD", [x, n.conv(n.depthwise(x, "depthwise"), 4, "pointwise", size=1)], "sum")
    scores = n.softmax(n.dense(y, 3, "logits"), "scores")
    return n.build([n.join([scores, n.dense(x, 2, "box", gains=100)], "joined")])


def winograd(dtype, taps, channels=24):
    """Those kernels take only layers whose weights, unless tiled, would not fit a seed."""
    b, shape = Typed(dtype), [channels, taps, taps, channels]
    copies = [b.weights([1, *shape[1:]]), b.constant([channels, 1, 1, 1])]
    image, table = [1, 12, 12, channels], options("Conv2D", strideW=1, strideH=1)
    inputs = [b.x(image), b.op("TILE", copies, b.y(shape)), b.bias(channels)]
    return b.build([b.op("CONV_2D", inputs, b.y(image), table)])


def add_lstm_step(g):
    recurrent.add_lstm(g, 1, 1, 3, 4)
    inputs = g.b.graph.operators.pop().inputs
    g.b.graph.tensors[inputs[0]].shape, g.outputs = [1, 3], []
    g.add("LSTM", inputs, options("LSTM", fusedActivationFunction=recurrent.TANH))


def stateful():
    for add in [
        lambda g: calls.add_loop(g, g.integers(3)),
        lambda g: calls.add_loop(g, g.feed(3, np.int32)),
        lambda g: calls.add_branch(g, g.feed([True])),
        calls.add_composite,
        calls.add_running_sum,
        lambda g: recurrent.add_lstm(g, 1, 2, 3, 4),
        add_lstm_step,
        lambda g: recurrent.add_rnn(g, [1], 3, 4),
        lambda g: recurrent.add_rnn(g, [1, 2], 3, 4),
        lambda g: recurrent.add_svdf(g, 1, 3, 2, 2, 3),
    ]:
        add(graph := RandomGraph(0))
        yield graph.build()


def float_models():
    yield from (described(), sparse(), network(), *stateful())
    yield from (single_operator(name, "float32") for name in OPERATORS)


def models():
    yield from (blockwise(), *float_models())
    yield from (winograd(dtype, taps) for dtype in ("float32", "int8") for taps in (3, 5))
    yield from (single_operator(name, dtype) for name in OPERATORS for dtype in ("int8", "int16"))
    yield from (make() for make, _ in CASES.values())


def saved(save, *arguments, **more):
    save(stream := io.BytesIO(), *arguments, **more)
    return stream.getvalue()


def sample_files():
    """In the order of the kinds in fuzz_samples.c."""
    rows, labels = np.arange(12, dtype=np.float32).reshape(4, 3), np.arange(4)
    pixels = np.arange(120, dtype=np.uint8).reshape(2, 4, 5, 3)
    arrays = [rows, rows.astype(">f8"), rows.astype(np.float16), np.asfortranarray(pixels), pixels]
    photo, exif = Image.fromarray(np.tile(pixels[0], (3, 2, 1))), Image.Exif()
    exif[0x0112] = 6  # turned on its side
    yield [
        *(saved(np.save, array) for array in arrays),
        saved(np.savez, a=rows, b=rows, labels=labels),
        saved(np.savez_compressed, a=np.asfortranarray(rows), y=np.eye(4)),
    ]
    yield [
        b"1.5,-2,3\n4,5000.25,6",
        "\ufeffTitle;;\r\n\r\na;b;c\r\n1,5;\u22122;3\r\n4;5.000,25;6e1\r\n".encode(),
        b'id\ta\tLabel\tb\tc\n"one\n1"\t1.5\t0\t-2\t3\n',
        b",0,1,2\n0,1.5,nan,3\n1,4,inf,6\n",
    ]
    yield [
        *(saved(photo.convert(mode).save, "PNG", exif=exif) for mode in ("RGBA", "P", "L", "1")),
        *(saved(photo.convert(mode).save, "JPEG", exif=exif) for mode in ("RGB", "L", "CMYK")),
        saved(photo.save, "JPEG", progressive=True),
    ]
    yield [rows.tobytes()]
    yield [saved(np.save, labels), saved(np.save, np.eye(4)), saved(np.savez, labels=labels)]
    yield [b"0\n1\n2\n3\n", b"file,label\na.png,0\nb.png,1\nc.png,2\nd.png,1\n"]
    yield [b"percentile:99.9", b"x=-1:1e3", b"*=int16", b"104,117,123/1", b"-1:1", b"\xe2\x88\x1b"]


def samples():
    return [bytes([kind]) + file for kind, files in enumerate(sample_files()) for file in files]


SEEDS = {"model": models, "run": models, "quantize": float_models, "samples": samples}


def write_seeds(target, folder):
    """Returns their paths, and those of the inputs that once made the target fail."""
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[target]()):
        if len(seed) <= LARGEST_SEED:
            (folder / f"seed{number}").write_bytes(seed)
    return sorted([*folder.iterdir(), *FOUND.glob(f"{target}-*")])


if __name__ == "__main__":
    write_seeds(sys.argv[1], Path(sys.argv[2]))
