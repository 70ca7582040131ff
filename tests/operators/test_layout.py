"""The operators that move elements, against LiteRT on seeded random shapes."""

import numpy as np
import pytest

from support import engines, gradients, runtimes
from support.builder import options, tensor_type
from support.graphs import RandomGraph


def reshape(g):
    shape = g.shape()
    sizes = [-1 if i == 0 else size for i, size in enumerate(g.random.permutation(shape))]
    g.add("RESHAPE", [g.input(shape), g.integers(sizes)])
    g.add("RESHAPE", [g.input(shape)], options("Reshape", newShape=sizes[::-1]))
    g.add("EXPAND_DIMS", [g.input(shape), g.integers(g.axis([*shape, 1]))])
    g.add("SQUEEZE", [g.input([1, *shape, 1])], options("Squeeze", squeezeDims=g.pick([[], [-1]])))


def pad(g):
    shape = g.shape(1, 5)
    borders = g.random.integers(0, 3, (len(shape), 2))
    g.add("PAD", [g.input(shape), g.integers(borders, g.pick([np.int32, np.int64]))])
    g.add("PADV2", [g.input(shape), g.integers(borders), g.pick([g.input, g.constant])([1])])


def mirror_pad(g):
    shape, symmetric = g.shape(), g.integer(0, 1)
    borders = [[g.integer(0, min(size - 1 + symmetric, 4)) for _ in "ab"] for size in shape]
    g.add("MIRROR_PAD", [g.input(shape), g.integers(borders)], options("MirrorPad", mode=symmetric))


def join(g):
    shape, count = g.shape(), g.integer(1, 4)
    axis = g.axis([*shape, 1])
    g.add(
        "PACK",
        [g.input(shape) for _ in range(count)],
        options("Pack", valuesCount=count, axis=axis),
    )
    axis, pieces = g.axis(shape), []
    for i in range(count):
        shape[axis] = g.integer(1, 9)
        pieces.append((g.constant if i == 1 else g.input)(shape))
    g.add("CONCATENATION", pieces, options("Concatenation", axis=axis))


def cut(g):
    shape, count = g.shape(), g.integer(1, 4)
    axis = g.axis(shape)

    def outputs():
        return [g.tensor() for _ in range(count)]

    shape[axis] = count
    g.add("UNPACK", [g.input(shape)], options("Unpack", num=count, axis=axis), outputs())
    shape[axis] = count * g.integer(1, 5)
    table = options("Split", numSplits=count)
    g.add("SPLIT", [g.integers(axis), g.input(shape)], table, outputs())
    sizes = [g.integer(1, 5) for _ in range(count)]
    shape[axis] = sum(sizes)
    sizes[g.axis(sizes)] = -1
    inputs = [g.input(shape), g.integers(sizes), g.integers(axis)]
    g.add("SPLIT_V", inputs, options("SplitV", numSplits=count), outputs())


def slices(g):
    shape = g.shape(1, 5)
    begin = [g.integer(0, size - 1) for size in shape]
    sizes = [g.integer(1, size - first) for size, first in zip(shape, begin, strict=True)]
    g.add("SLICE", [g.input(shape), g.feed(begin, np.int32), g.integers(sizes)])
    sizes[g.axis(sizes)] = -1
    g.add("SLICE", [g.input(shape), g.integers(begin, np.int64), g.integers(sizes, np.int64)])


def strided_slice(g):
    shape = [size + 2 for size in g.shape(2, 4)]
    kinds = [g.pick(["range", "range", "begin", "end", "shrinkAxis"]) for _ in shape]
    sizes = list(shape)
    special = g.pick([None, "ellipsis", "newAxis"])
    if special:
        place = g.integer(0, len(shape) - 1)
        replaced = slice(place, place + 2 * (special == "ellipsis"))
        kinds[replaced], sizes[replaced] = [special], [3]
    masks, bounds = {}, []
    for entry, (kind, size) in enumerate(zip(kinds, sizes, strict=True)):
        step = 1 if kind == "shrinkAxis" else g.pick([1, 1, 2, -1, -3])
        ends = [g.pick([0, 1, -size]), g.pick([-1, size - 1, size + 5])]
        bounds.append([*(ends if step > 0 else ends[::-1]), step])
        if kind != "range":
            masks[f"{kind}Mask"] = masks.get(f"{kind}Mask", 0) | 1 << entry
    operands = [g.integers(column) for column in np.transpose(bounds)]
    g.add("STRIDED_SLICE", [g.input(shape), *operands], options("StridedSlice", **masks))
    row = [g.feed([0, g.axis(range(shape[1]))], np.int32), g.integers([0, 0]), g.integers([1, 1])]
    table = options("StridedSlice", beginMask=1, endMask=1, shrinkAxisMask=2)
    g.add("STRIDED_SLICE", [g.input(shape), *row], table)


def transpose(g):
    shape = g.shape(1, 5)
    g.add("TRANSPOSE", [g.input(shape), g.integers(g.random.permutation(len(shape)))])
    planes = [2, g.integer(3, 12 * g.largest), g.integer(3, 12 * g.largest)]
    g.add("TRANSPOSE", [g.input(planes), g.integers(g.pick([[0, 2, 1], [2, 0, 1], [2, 1, 0]]))])


def reverse(g):
    shape = g.shape(2)
    g.add("REVERSE_V2", [g.input(shape), g.integers([g.axis(shape)])])


def reverse_sequence(g):
    shape = g.shape(2)
    time, batch = map(int, g.random.permutation(len(shape))[:2])
    lengths = g.feed(g.random.integers(1, shape[time] + 1, shape[batch]), np.int32)
    table = options("ReverseSequence", seqDim=time, batchDim=batch)
    g.add("REVERSE_SEQUENCE", [g.input(shape), lengths], table)


def tile(g):
    shape = g.shape()
    g.add("TILE", [g.input(shape), g.integers(g.random.integers(1, 4, len(shape)))])


def broadcast(g):
    shape = g.shape()
    narrow = [g.pick([1, size]) for size in shape[g.integer(0, 1) :]]
    g.add("BROADCAST_TO", [g.input(narrow), g.integers(shape)], version=2)


def fill(g):
    g.add("FILL", [g.integers(g.shape()), g.input([])])


def depth_blocks(g):
    (batch, rows, columns, channels), side = g.shape(4), g.integer(1, 3)
    wide = g.input([batch, rows * side, columns * side, channels])
    g.add("SPACE_TO_DEPTH", [wide], options("SpaceToDepth", blockSize=side))
    deep = g.input([batch, rows, columns, channels * side * side])
    g.add("DEPTH_TO_SPACE", [deep], options("DepthToSpace", blockSize=side))


def batch_blocks(g):
    shape = g.shape(3, 4)
    blocks = [g.integer(1, 3) for _ in shape[1:-1]]
    before = [g.integer(0, 4) for _ in blocks]
    borders = [[b, -(b + n) % k] for b, n, k in zip(before, shape[1:], blocks, strict=False)]
    operands = [g.integers(blocks), g.integers(borders)]
    g.add("SPACE_TO_BATCH_ND", [g.input(shape), *operands])
    sizes = [(sum(b) + n) // k for b, n, k in zip(borders, shape[1:], blocks, strict=False)]
    g.add(
        "BATCH_TO_SPACE_ND", [g.input([shape[0] * np.prod(blocks), *sizes, shape[-1]]), *operands]
    )


def gather(g):
    shape = g.shape()
    axis = g.integer(0, len(shape) - 1)
    batch = g.integer(0, axis)
    picks = g.random.integers(0, shape[axis], shape[:batch] + [3, 2][: g.integer(0, 2)])
    indices = g.pick([g.feed, g.integers])(picks, g.pick([np.int32, np.int64]))
    g.add("GATHER", [g.input(shape), indices], options("Gather", axis=axis, batchDims=batch))
    g.add("GATHER", [g.constant([9, *shape[:1]]), g.feed([8, 0, 8], np.int32)], options("Gather"))
    named = shape[: g.integer(1, len(shape))]
    tuples = g.feed(g.random.integers(0, named, (2, 3, len(named))), np.int32)
    g.add("GATHER_ND", [g.input(shape), tuples])


def embed(g):
    g.add("EMBEDDING_LOOKUP", [g.feed([3, 0, 3], np.int32), g.input([4, *g.shape(1, 2)])])


def update(g):
    shape = g.shape()
    start = g.feed([g.integer(-1, size) for size in shape], np.int32)
    patch = g.input([g.integer(1, size) for size in shape])
    g.add("DYNAMIC_UPDATE_SLICE", [g.input(shape), patch, start])


def scatter(g):
    shape = g.shape()
    named = shape[: g.integer(1, len(shape))]
    tuples = g.feed(g.random.integers(0, named, (5, len(named))), np.int32)
    g.add("SCATTER_ND", [tuples, g.input([5, *shape[len(named) :]]), g.integers(shape)])
    g.add("SEGMENT_SUM", [g.input([6, *shape[1:]]), g.integers([0, 0, 1, 2, 2, 2])])


def one_hot(g):
    shape = g.shape(1, 3)
    indices = g.feed(g.random.integers(-1, 6, shape), np.int32)
    table = options("OneHot", axis=g.integer(-1, len(shape)))
    g.add("ONE_HOT", [indices, g.integers(5), g.constant([]), g.constant([])], table)


WIDTHS = [np.float32, np.int8, np.int16]
TYPES = {
    reshape: WIDTHS,
    pad: [*WIDTHS, np.uint8, np.int64],
    mirror_pad: WIDTHS,
    join: [*WIDTHS, np.int64],
    cut: WIDTHS,
    slices: WIDTHS,
    strided_slice: WIDTHS,
    transpose: [*WIDTHS, np.int64],
    reverse: WIDTHS,
    reverse_sequence: [np.float32, np.int16],
    tile: [np.float32, np.int8],
    broadcast: WIDTHS,
    fill: WIDTHS,
    depth_blocks: [np.float32, np.int8],
    batch_blocks: WIDTHS,
    gather: WIDTHS,
    embed: [np.float32, np.int8],
    update: WIDTHS,
    scatter: [np.float32, np.int32],
    one_hot: [np.float32, np.int32],
}


def name_of(function):
    return function.__name__


def assert_as_litert(g, threads=1):
    """One back end will do, since they share these kernels."""
    model = g.build()
    want = runtimes.optimized(model, [g.sample])
    engines.assert_same(engines.run(model, [g.sample], threads=threads), want)


@pytest.mark.parametrize("add_case", TYPES, ids=name_of)
def test_moves_as_litert_does(add_case):
    for seed, dtype in enumerate(TYPES[add_case]):
        g = RandomGraph(seed, dtype)
        for _ in range(20):
            add_case(g)
        assert_as_litert(g)


@pytest.mark.parametrize("dtype", WIDTHS)
def test_threads_and_processors_agree_on_large_tensors(dtype):
    g = RandomGraph(0, dtype)
    image = [1, 131, 67, 33]
    borders = g.integers([[0, 0], [1, 2], [3, 0], [0, 5]])
    g.add("PAD", [g.input(image), borders])
    g.add("MIRROR_PAD", [g.input(image), borders], options("MirrorPad"))
    g.add("TRANSPOSE", [g.input(image), g.integers([0, 3, 1, 2])])
    g.add(
        "CONCATENATION",
        [g.input(image), g.input([*image[:3], 2])],
        options("Concatenation", axis=3),
    )
    engines.assert_matches(runtimes.optimized, g.build(), [g.sample], 0)


@pytest.mark.parametrize("add_case", [case for case in TYPES if case is not one_hot], ids=name_of)
def test_gradient_is_the_transpose(add_case):
    """These operators are affine in their reals, so one step of any length measures the slope."""
    g = RandomGraph(1, largest=4)
    for _ in range(6):
        add_case(g)
    model = g.build()
    nudged = [g.sample]
    for index in (reals := [i for i, value in enumerate(g.sample) if value.dtype == np.float32]):
        nudged.append([*g.sample[:index], g.values(g.sample[index].shape), *g.sample[index + 1 :]])
    base, *moved = runtimes.optimized(model, nudged)
    seeds = gradients.random_seeds(base, g.random)
    got = gradients.input_gradients(model, g.sample, seeds)
    for index, sample, outputs in zip(reals, nudged[1:], moved, strict=True):
        want = sum(np.sum((outputs[i] - base[i]) * seed, dtype=float) for i, seed in seeds.items())
        slope = np.sum(got[index] * (sample[index] - g.sample[index]), dtype=float)
        assert slope == pytest.approx(want, rel=1e-4, abs=1e-3)


def test_shape_arithmetic():
    g = RandomGraph(0)
    x = g.input([2, 1, 5])

    def result(dtype=np.int32):
        return [g.b.tensor([], dtype)]

    sizes = g.add("SHAPE", [x], options("Shape", outType=tensor_type(np.int32)), result())
    g.add("SHAPE", [x], options("Shape", outType=tensor_type(np.int64)), result(np.int64))
    g.add("RANK", [x], None, result())
    g.add("BROADCAST_ARGS", [sizes, g.integers([3, 1, 4, 1])], None, result())
    g.add("ZEROS_LIKE", [x])
    for bounds, dtype in [
        ((7, -3, -4), np.int32),
        ((2, 3, 5), np.int64),
        ((0, 1, 0.1), np.float32),
    ]:
        g.add("RANGE", [g.b.constant(bound, dtype) for bound in bounds], None, result(dtype))
    g.add("BITCAST", [x], None, result(np.uint8))
    g.add("BITCAST", [g.feed([[1, 2], [3, -4]], np.int16)], None, result())
    assert_as_litert(g)


def test_uint8_concatenation_rescales():
    g = RandomGraph(0, np.uint8)
    codes = np.arange(256, dtype=np.uint8).reshape(4, 64)
    pieces = [g.feed(codes, scale=s, zero_point=z) for s, z in [(0.3, 9), (0.5, 100), (0.77, 200)]]
    g.add("CONCATENATION", pieces, options("Concatenation", axis=1))
    model = g.build()
    engines.assert_same(engines.run(model, [g.sample]), runtimes.reference(model, [g.sample]))


@pytest.mark.parametrize(
    ("name", "operands", "table", "says"),
    [
        ("RESHAPE", [[5, -1]], None, "cannot reshape"),
        ("RESHAPE", [[-1, -1]], None, "negative size"),
        ("RESHAPE", [[1] * 8 + [12]], None, "only 8"),
        ("SQUEEZE", [], options("Squeeze", squeezeDims=[1]), "cannot squeeze axis 1"),
        ("EXPAND_DIMS", [3], None, "out of range"),
        ("PAD", [[[0, -1], [0, 0]]], None, "negative padding"),
        ("PAD", [[[0, 2**31 - 1], [0, 0]]], None, "would have the size"),
        ("PAD", [[[0, 1]]], None, "needs 4"),
        ("PADV2", [[[0, 1], [0, 0]], 7], None, "must be float32"),
        ("MIRROR_PAD", [[[3, 0], [0, 0]]], options("MirrorPad"), "too short to mirror"),
        ("CONCATENATION", [np.zeros((3, 5), np.float32)], options("Concatenation"), "must have"),
        ("UNPACK", [], options("Unpack", num=1), "cannot unpack"),
        ("SPLIT_V", [[2], 0], options("SplitV", numSplits=1), "do not add up"),
        ("SLICE", [[2, 0], [2, 4]], None, "outside axis 0"),
        ("STRIDED_SLICE", [[0], [1], [0]], options("StridedSlice"), "stride of 0"),
        ("STRIDED_SLICE", [[3], [4], [1]], options("StridedSlice", shrinkAxisMask=1), "outside"),
        ("STRIDED_SLICE", [[0] * 3, [1] * 3, [1] * 3], options("StridedSlice"), "more axes"),
        ("TRANSPOSE", [[1, -1]], None, "twice"),
        ("TILE", [[2**20, 2**20]], None, "more than"),
        ("BROADCAST_TO", [[3, 1]], None, "cannot broadcast"),
        ("GATHER", [[3]], options("Gather"), "index 3, but there are only 0 to 2"),
        ("GATHER", [[-1]], options("Gather"), "index -1"),
        ("GATHER_ND", [[0, 0, 0]], None, "more axes"),
        ("REVERSE_SEQUENCE", [[1, 5, 1]], options("ReverseSequence", seqDim=1), "5 of 4 steps"),
        ("SPACE_TO_DEPTH", [], options("SpaceToDepth", blockSize=2), "rank 4"),
    ],
)
def test_bad_operands_are_refused(name, operands, table, says):
    g = RandomGraph(0)
    g.add(name, [g.input([3, 4]), *map(g.b.constant, operands)], table)
    with pytest.raises(engines.Rejected, match=f"{name}.*{says}"):
        engines.run(g.build(), [g.sample])


def test_a_shape_that_follows_the_data_is_held_to_the_files():
    g = RandomGraph(0)
    g.add("SLICE", [g.input([4]), g.integers([0]), g.feed([2], np.int32)], None, [g.tensor([2])])
    assert_as_litert(g)
    with pytest.raises(engines.Rejected, match=r"changes with the data to \[3\]"):
        engines.run(g.build(), [[g.sample[0], np.array([3], np.int32)]])
