"""Operators that combine many elements: reductions, pools, resizes and normalizations."""

import numpy as np
import pytest

from support import engines, runtimes
from support.builder import options
from support.math_cases import ACTIVATIONS, CODES, NONE, Cases, judge

F32 = np.float32
# Long enough for several bands, blocks and threads.
LARGE_REDUCTIONS = [([1, 40, 40, 45], [1, 2]), ([1, 7, 7, 1400], [1, 2]), ([700, 100], [-1])]


def add_reduction(cases, name, dtype, shape, axes):
    values, affine = cases.values(shape, dtype), cases.affine(dtype)
    if name == "REDUCE_PROD":
        values = 1 + values / 50 if dtype == F32 else values % 2 * 2 - 1
    keep = cases.pick([False, True])
    result = values.sum(tuple({axis % len(shape) for axis in axes}), keepdims=keep)
    growth = values.size / result.size if name == "SUM" else 0.5
    target = cases.affine(dtype, 8 * growth) if name in ("SUM", "MEAN") else affine
    inputs = [cases.feed(values, **affine), cases.b.constant(axes, np.int32)]
    cases.add(name, inputs, result.shape, dtype, options("Reducer", keepDims=keep), **target)


def reduction_cases(names, dtype, count=20, large=LARGE_REDUCTIONS, largest=6):
    cases = Cases()
    for name in names:
        for _ in range(count):
            rank = cases.random.integers(1, 5)
            axes = cases.random.integers(-rank, rank, cases.random.integers(1, rank + 1))
            add_reduction(cases, name, dtype, cases.shape(rank, largest), axes.tolist())
        for shape, axes in large:
            add_reduction(cases, name, dtype, shape, axes)
    return cases


EXTREMES = ["REDUCE_MAX", "REDUCE_MIN"]


@pytest.mark.parametrize(
    ("dtype", "runtime", "names"),
    [
        (F32, "reference", ["MEAN", "SUM", "REDUCE_PROD", *EXTREMES]),
        (np.int8, "micro", ["MEAN", "SUM", *EXTREMES]),
        (np.int16, "micro", ["MEAN", "SUM"]),
        (np.int16, "reference", EXTREMES),
        (np.uint8, "reference", ["MEAN", "SUM", *EXTREMES]),
        (np.int32, "reference", ["MEAN", "SUM", "REDUCE_PROD", *EXTREMES]),
        (np.int64, "reference", ["MEAN", "SUM", "REDUCE_PROD", *EXTREMES]),
        (np.bool_, "reference", ["REDUCE_ANY", "REDUCE_ALL"]),
    ],
)
def test_reductions(dtype, runtime, names):
    reduction_cases(names, dtype).assert_match(getattr(runtimes, runtime), tolerance=2e-5)


def test_sums_of_nothing_and_of_extreme_codes():
    cases = Cases()
    axis, table = cases.b.constant([0]), options("Reducer")
    cases.add("SUM", [cases.feed(np.zeros([0, 3], F32)), axis], [3], F32, table)
    for code in (-128, 127):
        inputs = [cases.feed(np.full([1000, 70], code, np.int8), scale=1.0), axis]
        cases.add("MEAN", inputs, [70], np.int8, table, scale=1.0)
    cases.assert_equal([np.zeros(3, F32), np.full(70, -128, np.int8), np.full(70, 127, np.int8)])


def cumsum_cases(dtype, shapes):
    cases = Cases()
    for shape in shapes:
        for axis in range(-1, len(shape)):
            inputs = [cases.feed(cases.values(shape, dtype), **cases.affine(dtype))]
            inputs.append(cases.b.constant(axis))
            flags = {flag: cases.pick([False, True]) for flag in ("exclusive", "reverse")}
            table = options("Cumsum", **flags)
            cases.add("CUMSUM", inputs, shape, dtype, table, **cases.affine(dtype, 60))
    return cases


@pytest.mark.parametrize("dtype", [F32, np.int32, np.int64, np.int8])
def test_cumsum(dtype):
    cases = cumsum_cases(dtype, [[40], [3, 5, 2], [4, 3, 21], [3, 1100]])
    cases.assert_match(runtimes.micro if dtype == np.int8 else runtimes.reference, tolerance=2e-5)


def add_pool(cases, name, dtype, shape, window, strides, is_same):
    sizes = zip(shape[1:3], window, strides, strict=True)
    pooled = [-(-(size if is_same else size - taps + 1) // step) for size, taps, step in sizes]
    table = options("Pool2D", padding=int(not is_same), strideH=strides[0], strideW=strides[1])
    table.filterHeight, table.filterWidth = window
    table.fusedActivationFunction = cases.pick([NONE, cases.pick(ACTIVATIONS)])
    affine = cases.affine(dtype)
    inputs = [cases.feed(cases.values(shape, dtype), **affine)]
    cases.add(name, inputs, [shape[0], *pooled, shape[3]], dtype, table, **affine)


def pool_cases(dtype, count=40, largest=12):
    cases = Cases()
    for name in ["MAX_POOL_2D", "AVERAGE_POOL_2D", *["L2_POOL_2D"] * (dtype == F32)]:
        for _ in range(count):
            shape, is_same = [cases.pick([1, 2]), *cases.shape(3, largest)], cases.pick([0, 1])
            window = cases.pick([[2, 2], [3, 3], shape[1:3], cases.random.integers(1, 8, 2)])
            window = np.asarray(window if is_same else np.minimum(window, shape[1:3])).tolist()
            strides = cases.random.integers(1, 4, 2).tolist()
            add_pool(cases, name, dtype, shape, window, strides, is_same)
        if largest > 10:
            add_pool(cases, name, dtype, [1, 57, 57, 28], [3, 3], [2, 2], True)
            add_pool(cases, name, dtype, [1, 33, 33, 70], [33, 33], [1, 1], False)
    return cases


def add_resize(cases, name, dtype, shape, size):
    table = options("ResizeBilinear" if "BILINEAR" in name else "ResizeNearestNeighbor")
    table.alignCorners, table.halfPixelCenters = cases.pick([(0, 0), (0, 1), (1, 0)])
    affine = cases.affine(dtype)
    inputs = [cases.feed(cases.values(shape, dtype), **affine), cases.b.constant(size)]
    cases.add(name, inputs, [shape[0], *size, shape[3]], dtype, table, **affine)


def resize_cases(dtype, count=40, largest=12):
    cases = Cases()
    for name in ("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"):
        for _ in range(count):
            shape = [cases.pick([1, 2]), *cases.shape(3, largest)]
            doubled = [2 * shape[1], 2 * shape[2]]
            size = cases.pick([doubled, cases.random.integers(1, 2 * largest, 2).tolist()])
            add_resize(cases, name, dtype, shape, size)
        if largest > 10:
            add_resize(cases, name, dtype, [1, 9, 9, 21], [65, 65])
    return cases


@pytest.mark.parametrize("dtype", [F32, *CODES])
def test_pools(dtype):
    pool_cases(dtype).assert_match(judge(dtype), tolerance=1e-5)


@pytest.mark.parametrize("dtype", [F32, *CODES])
def test_resizes(dtype):
    resize_cases(dtype).assert_match(runtimes.micro if dtype == np.int8 else runtimes.reference)


def row_output(name, dtype):
    """The parameters that the runtimes fix."""
    if dtype in (F32, np.int16):
        return {} if dtype == F32 else {"scale": 2**-15}
    scale, above_lowest = {"SOFTMAX": (2**-8, 0), "LOG_SOFTMAX": (2**-4, 255)}.get(
        name, (2**-7, 128)
    )
    return {"scale": scale, "zero_point": np.iinfo(dtype).min + above_lowest}


def row_table(cases, name):
    if name == "SOFTMAX":
        return options("Softmax", beta=cases.pick([1.0, 1.0, 0.3, 2.5]))
    if name == "LOCAL_RESPONSE_NORMALIZATION":
        radius, beta = cases.pick([0, 2, 5, 200]), cases.pick([0.5, 0.75])
        return options("LocalResponseNormalization", radius=radius, bias=1.0, alpha=0.1, beta=beta)
    return options("L2Norm") if name == "L2_NORMALIZATION" else None


def row_cases(names, dtype, count=40, largest=6):
    cases = Cases()
    for name in names:
        for index in range(count):
            shape = [1, 1, 50, 500] if index == 9 else cases.shape(4, largest)
            affine = cases.affine(dtype, cases.between(0.1, 1000))
            inputs = [cases.feed(cases.values(shape, dtype), **affine)]
            cases.add(name, inputs, shape, dtype, row_table(cases, name), **row_output(name, dtype))
    return cases


ROWS = ["SOFTMAX", "LOG_SOFTMAX", "L2_NORMALIZATION", "LOCAL_RESPONSE_NORMALIZATION"]


@pytest.mark.parametrize(
    ("dtype", "names"),
    [(F32, ROWS), (np.int8, ROWS[:3]), (np.uint8, ROWS[:3]), (np.int16, ROWS[:1])],
)
def test_rows(dtype, names):
    row_cases(names, dtype).assert_match(runtimes.optimized if dtype == F32 else judge(dtype), 5e-6)


def test_softmax_from_int8_to_int16():
    cases = Cases()
    for _ in range(20):
        shape, table = cases.shape(2), options("Softmax", beta=1.0)
        inputs = [cases.feed(cases.values(shape, np.int8), **cases.affine(np.int8))]
        cases.add("SOFTMAX", inputs, shape, np.int16, table, scale=2**-16, zero_point=-32768)
    cases.assert_match(runtimes.micro)


def test_softmax_sums_that_abort_the_reference_kernels():
    cases = Cases()
    for depth in (600, 1000, 5000, 70000):
        inputs = [cases.feed(cases.values([2, depth], np.int8), scale=1e-4)]
        table = options("Softmax", beta=1.0)
        cases.add("SOFTMAX", inputs, [2, depth], np.int8, table, **row_output("SOFTMAX", np.int8))
    with pytest.raises(runtimes.Refused, match="aborted"):
        runtimes.micro(cases.build(), [cases.sample])
    cases.assert_match(runtimes.optimized)


def test_softmax_of_masked_logits():
    cases = Cases()
    logits = np.array([[-1e9, 3, -np.inf, 2], [-3e38, -3e38, 3e38, 0], [-1e9] * 4], F32)
    cases.add("SOFTMAX", [cases.feed(logits)], [3, 4], F32, options("Softmax", beta=1.0))
    cases.assert_match(runtimes.reference)


@pytest.mark.parametrize(
    "cases",
    [
        lambda: reduction_cases(["MEAN", "SUM", *EXTREMES], F32, count=5, large=[], largest=3),
        lambda: cumsum_cases(F32, [[9], [3, 4, 9]]),
        lambda: pool_cases(F32, count=6, largest=5),
        lambda: resize_cases(F32, count=6, largest=4),
        lambda: row_cases(ROWS, F32, count=4, largest=2),
    ],
    ids=["reductions", "cumsum", "pools", "resizes", "rows"],
)
def test_gradients(cases, monkeypatch):
    # The reference LOCAL_RESPONSE_NORMALIZATION drops the last neighbour.
    monkeypatch.setattr(runtimes, "reference", runtimes.optimized)
    cases().assert_gradients()


@pytest.mark.parametrize(
    ("name", "operand", "table", "message"),
    [
        ("MEAN", [4], options("Reducer"), "axis 4 is out of range"),
        ("RESIZE_BILINEAR", [0, 2], options("ResizeBilinear"), "positive height"),
        ("RESIZE_NEAREST_NEIGHBOR", [1 << 30, 1 << 30], None, "more than"),
        ("CUMSUM", -5, options("Cumsum"), "axis -5 is out of range"),
    ],
)
def test_refusals(name, operand, table, message):
    cases = Cases()
    inputs = [cases.feed(np.ones([1, 2, 2, 3], F32)), cases.b.constant(operand)]
    cases.add(name, inputs, [1], F32, table)
    with pytest.raises(engines.Rejected, match=f"{name}.*{message}"):
        cases.run()
