"""Reading and writing keeps a model. LiteRT's schema classes and the runtimes judge it."""

import inspect
import io
import re
import struct
import zipfile

import numpy as np
import pytest

from check.single_operators import OPERATORS, single_operator
from format.files import (
    add_metadata,
    dense_layers,
    description,
    metadata_of,
    plain,
    refusal,
    rewrite,
    sparse_model,
    with_labels,
)
from support import runtimes
from support.builder import Builder, parse, schema, serialize

SAMPLES = [[np.float32([[1, -2, 3, 0.5]])]]
TABLES = [
    name
    for union in (schema.BuiltinOptions, schema.BuiltinOptions2)
    for name in vars(union)
    if name.endswith("Options") and hasattr(schema, f"{name}T")
]


def filled(name, number):
    """A table in which no field has its default, and no two numbers are equal."""
    table = getattr(schema, f"{name}T")()
    for place, (field, default) in enumerate(vars(table).items(), number):
        title = field[0].upper() + field[1:]
        kind = re.search(
            r"Prepend(\w+)Slot", inspect.getsource(getattr(schema, f"{name}Add{title}"))
        )[1]
        if hasattr(schema, f"{name}Start{title}Vector"):
            value = [1, 0, 1]
        else:
            value = {"UOffsetTRelative": field, "Bool": not default, "Int64": -(place << 40)}.get(
                kind, place
            )
        setattr(table, field, value)
    return table


def graph_of(model):
    return parse(model).subgraphs[0]


def test_every_options_table_survives_on_an_unknown_operator():
    b = Builder()
    x = b.input([1])
    outputs = [b.op("ADD", [x], b.tensor([1]), filled(name, 3)) for name in TABLES]
    b.model.operatorCodes[0] = schema.OperatorCodeT(127, None, 7, 4000)
    model = b.build(outputs)
    written = parse(rewrite(model))
    assert plain(written.operatorCodes) == plain(b.model.operatorCodes)
    for name, old, new in zip(
        TABLES, graph_of(model).operators, written.subgraphs[0].operators, strict=True
    ):
        assert plain(new) == plain(old), name


@pytest.mark.parametrize("steps", [(), ("forget",)])
def test_operators_are_rebuilt_from_their_options(steps):
    for name in OPERATORS:
        parsed = parse(single_operator(name, "int8"))
        op = parsed.subgraphs[0].operators[0]
        if op.builtinOptions:
            op.builtinOptions = filled(type(op.builtinOptions).__name__[:-1], 3)
            if name == "MIRROR_PAD":
                op.builtinOptions.mode = 1
            if name == "FULLY_CONNECTED" and steps:
                op.builtinOptions.quantSpec = None  # tare passes it on, but never makes one
        written = graph_of(rewrite(serialize(parsed), *steps))
        assert not op.builtinOptions or plain(written.operators[0]) == plain(op), name
        for old, new in zip(parsed.subgraphs[0].tensors, written.tensors, strict=True):
            assert plain([new.name, new.shape, new.type, new.quantization]) == plain(
                [old.name, old.shape, old.type, old.quantization]
            )


def test_names_signatures_and_results_are_kept():
    b, y = dense_layers()
    b.model.description, b.graph.name = "two layers", "main"
    model = b.build([y])
    written = rewrite(model)
    old, new = parse(model), parse(written)
    assert plain(new.signatureDefs) == plain(old.signatureDefs)
    assert (new.description, new.subgraphs[0].name) == (b"two layers", b"main")
    for tensor in old.subgraphs[0].tensors + new.subgraphs[0].tensors:
        tensor.buffer = 0
    assert plain(new.subgraphs[0].tensors) == plain(old.subgraphs[0].tensors)
    for runtime in (runtimes.xnnpack, runtimes.micro):
        np.testing.assert_array_equal(runtime(written, SAMPLES), runtime(model, SAMPLES))
    assert rewrite(written) == written


def test_equal_constants_share_one_aligned_buffer_and_unused_codes_go():
    b, y = dense_layers(5)
    b.model.operatorCodes.append(schema.OperatorCodeT(0, None, 99, 0))
    written = rewrite(b.build([y]))
    parsed = parse(written)
    assert len(parsed.operatorCodes) == 1
    assert [buffer.data is not None for buffer in parsed.buffers] == [False, True]
    assert written.index(bytes(parsed.buffers[1].data)) % 16 == 0


def test_custom_operators_keep_their_names_and_bytes():
    b = Builder()
    first = b.op("First", [b.input([1])], b.tensor([1]), custom_options=b"\x00\x01\x02")
    model = b.build([b.op("Second", [first], b.tensor([1]), custom_options=b"abcde")])
    old, new = parse(model), parse(rewrite(model))
    assert plain(new.operatorCodes) == plain(old.operatorCodes)
    assert plain(new.subgraphs[0].operators) == plain(old.subgraphs[0].operators)


def test_constants_after_the_flatbuffer_are_read_and_brought_back_inside():
    b, y = dense_layers()
    model = with_labels(b.build([y]))
    outside = rewrite(model, "outside")
    parsed = parse(outside)
    assert parsed.buffers[1].data is None and parsed.buffers[1].offset % 16 == 0
    assert "buffer_location" in metadata_of(parsed)
    np.testing.assert_array_equal(
        runtimes.xnnpack(outside, SAMPLES), runtimes.xnnpack(model, SAMPLES)
    )
    assert rewrite(outside) == rewrite(model)
    assert "cut short" in refusal(outside[: parsed.buffers[1].offset + 8])


def test_appended_labels_move_with_their_offsets():
    b, y = dense_layers(20)
    model = with_labels(b.build([y]))
    written = rewrite(model)
    assert len(written) < len(model)
    assert zipfile.ZipFile(io.BytesIO(written)).read("labels.txt") == b"cat\ndog\n"
    # Python's reader forgives wrong offsets, and MediaPipe's does not.
    (directory,) = struct.unpack_from("<I", written, len(written) - 6)
    (entry,) = struct.unpack_from("<I", written, directory + 42)
    assert (written[directory : directory + 4], written[entry : entry + 4]) == (
        b"PK\1\2",
        b"PK\3\4",
    )


def test_stale_metadata_goes_and_the_runtime_version_follows_the_operators():
    b = Builder()
    y = b.op("CONV_2D", [b.input([1])], b.tensor([1]), version=8)
    for name in (
        "min_runtime_version",
        "OfflineMemoryAllocation",
        "CONVERSION_METADATA",
        "licence",
    ):
        add_metadata(b, name, b"1.5.0")
    model = b.build([y])
    assert metadata_of(parse(rewrite(model))) == metadata_of(parse(model))
    assert metadata_of(parse(rewrite(model, "refresh"))) == {
        "licence": b"1.5.0",
        "min_runtime_version": b"2.15.0".ljust(16, b"\0"),
    }


def test_outputs_are_no_longer_described_once_their_number_changes():
    b, y = dense_layers()
    add_metadata(b, "TFLITE_METADATA", description([1], [2], outputs=2))
    model = b.build([y, y - 2])

    def kept(*steps):
        return metadata_of(parse(rewrite(model, *steps)))["TFLITE_METADATA"]

    assert kept("refresh") == description([1], [2], outputs=2)
    changes = [
        pair
        for pair in zip(kept("refresh"), kept("one-output", "refresh"), strict=True)
        if pair[0] != pair[1]
    ]
    assert changes == [(2, 0)]


def test_block_scales_follow_their_tensor_through_pruning():
    b = Builder()
    b.tensor([1], name="unused")
    scales = b.constant(np.float16([[0.5], [2]]), name="scales")
    weights = b.constant(np.ones((2, 32), np.int8), name="weights")
    blocks = schema.QuantizationParametersT()
    blocks.detailsType = schema.QuantizationDetails.BlockwiseQuantization
    blocks.details = schema.BlockwiseQuantizationT(scales, -1, 32)
    b.graph.tensors[weights].quantization = blocks
    model = b.build([b.op("FULLY_CONNECTED", [b.input([1, 32]), weights], b.tensor([1, 2]))])
    assert len(graph_of(rewrite(model)).tensors) == len(b.graph.tensors)
    pruned = parse(rewrite(model, "prune"))
    tensors = pruned.subgraphs[0].tensors
    details = tensors[0].quantization.details
    assert (tensors[0].name, details.zeroPoints, details.blockSize) == (b"weights", -1, 32)
    assert pruned.buffers[tensors[details.scales].buffer].data.view(np.float16).tolist() == [0.5, 2]


@pytest.mark.parametrize("block", [1, 4])
def test_sparse_weights_are_kept_or_expanded(block):
    random = np.random.default_rng(0)
    dense = (random.normal(size=(6, 16)) * (random.random((6, 16)) < 0.2)).astype(np.float32)
    b, y = sparse_model(dense, block)
    model = b.build([y])
    for steps in ((), ("fold", "prune")):
        written = rewrite(model, *steps)
        assert len(graph_of(written).operators) == (1 if steps else 2)
        np.testing.assert_array_equal(runtimes.optimized(written, [[0 * dense]])[0][0], dense)


def folded(values, **parameters):
    b = Builder()
    y = b.op("DEQUANTIZE", [b.constant(values, **parameters)], b.tensor(values.shape))
    parsed = parse(rewrite(b.build([y]), "fold", "prune"))
    return parsed.buffers[1].data.view(np.float32).reshape(values.shape)


def test_every_float16_widens_as_in_numpy():
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    got, want = folded(halves), halves.astype(np.float32)
    np.testing.assert_array_equal(got, want)
    np.testing.assert_array_equal(np.signbit(got), np.signbit(want))


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16])
def test_channels_are_dequantized_along_their_axis(dtype):
    codes, scales = np.arange(24, dtype=dtype).reshape(2, 3, 4), np.float32([0.5, 0.1, 3])
    want = (codes.astype(np.float32) - 5) * scales[:, None]
    np.testing.assert_array_equal(folded(codes, scale=scales, zero_point=5, axis=1), want)
