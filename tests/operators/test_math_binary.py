"""Operators whose inputs broadcast."""

import math
import platform

import numpy as np
import pytest

from support import engines, runtimes
from support.builder import options
from support.math_cases import ACTIVATIONS, CODES, NONE, Cases, every_code, judge

F32 = np.float32
CLAMPED = ["ADD", "SUB", "MUL", "DIV"]
SMOOTH = [*CLAMPED, "MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE", "PRELU", "POW"]
COMPARISONS = ["EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"]
# Long enough for several tiles and threads.
LARGE = [
    ([1, 120, 200, 3], [3]),
    ([1, 60, 50, 1], [1, 60, 50, 24]),
    ([2, 30, 40, 32], [2, 1, 1, 32]),
    ([14, 5001], [5001]),
    ([14, 5001], [14, 1]),
    ([300, 1], [1, 300]),
    ([70001], []),
    ([70001], [70001]),
]


def table_of(name, activation=NONE):
    if name not in CLAMPED:
        return None
    table = options(name.title(), fusedActivationFunction=activation)
    if name in ("ADD", "SUB"):
        table.potScaleInt16 = False
    return table


def add_case(cases, name, dtype, shapes):
    left, right = shapes[:2]
    shape = np.broadcast_shapes(left, right)
    if name in ("PRELU", "ATAN2"):
        left = shape
    a, b = cases.values(left, dtype), cases.values(shape if name == "ATAN2" else right, dtype)
    scales = [cases.affine(dtype), cases.affine(dtype), cases.affine(dtype, 20)]
    if name in ("MAXIMUM", "MINIMUM"):
        scales = [scales[0]] * 3
    if name == "PRELU" and dtype == np.int16:
        b, scales[1] = cases.values(right, np.int8), cases.affine(np.int8)
    if name == "POW":
        a, b = np.abs(a) % 5 + dtype(0.5), (b if dtype == F32 else np.abs(b) % 9)
    if name in ("DIV", "FLOOR_DIV", "FLOOR_MOD"):
        zero = scales[1].get("zero_point", 0)
        b = np.where(np.abs(b.astype(float) - zero) < 0.5, zero ^ 1, b)
    b = np.asarray(b, b.dtype)
    inputs = [cases.feed(np.asarray(a, dtype), **scales[0]), cases.operand(b, **scales[1])]
    if name not in ("PRELU", "POW", "DIV", "FLOOR_DIV", "FLOOR_MOD"):
        inputs = inputs[:: cases.pick([1, -1])]
    activation = cases.pick([NONE, cases.pick(ACTIVATIONS)])
    cases.add(name, inputs, shape, dtype, table_of(name, activation), **scales[2])


def binary_cases(names, dtype, count=16, large=LARGE, largest=6):
    cases = Cases()
    for name in names:
        for _ in range(count):
            add_case(cases, name, dtype, cases.broadcasting_shapes(largest=largest))
    for shapes in large:
        add_case(cases, cases.pick(names), dtype, shapes)
    return cases


def test_floats_match_litert():
    cases = binary_cases([*SMOOTH, "FLOOR_DIV", "FLOOR_MOD", "ATAN2"], F32)
    for _ in range(10):
        add_case(cases, "ADD", F32, cases.broadcasting_shapes(most_rank=6, largest=3))
    for exponent in (2.0, 3.0, 0.5, -1.0):
        inputs = [cases.feed(cases.values([99], F32)), cases.b.constant(exponent)]
        cases.add("POW", inputs, [99], F32)
    cases.assert_match(runtimes.optimized)


def test_gradients():
    binary_cases(SMOOTH, F32, count=4, large=[], largest=2).assert_gradients()


@pytest.mark.parametrize("dtype", CODES)
def test_codes_are_exact(dtype):
    names = ["ADD", "SUB", "MUL", "MAXIMUM", "MINIMUM", "PRELU"]
    names += [] if dtype == np.uint8 else ["SQUARED_DIFFERENCE"]
    binary_cases(names, dtype).assert_match(judge(dtype))


def every_pair(name, count, width=20, ratios=None):
    cases = Cases()
    a, b = (np.ascontiguousarray(grid) for grid in np.meshgrid(*[every_code(np.int8)] * 2))
    affines = []
    for index in range(count):
        spread = 8 * cases.between(0.01, 100) if index % 4 == 3 else 8
        scales = [cases.affine(np.int8, size) for size in (8, spread, width)]
        if ratios and index < len(ratios):
            for affine, ratio in zip(scales, ratios[index], strict=True):
                affine["scale"] = 0.03 * ratio
        inputs = [cases.feed(a, **scales[0]), cases.feed(b, **scales[1])]
        cases.add(name, inputs, a.shape, np.int8, table_of(name), **scales[2])
        affines.append(scales)
    return cases, affines


@pytest.mark.parametrize("name", ["ADD", "SUB", "MUL", "PRELU"])
def test_every_pair_of_int8(name):
    """Simple ratios put many results exactly between two codes."""
    ratios = [(1, 1, 1), (1, 1, 2), (1, 2, 4), (3, 1, 2), (1, 1, 0.001), (1, 1, 1000)]
    every_pair(name, 40, ratios=ratios)[0].assert_match(runtimes.micro)


def multiply_once(values, ratio):
    fraction, exponent = math.frexp(ratio)
    shift = 31 - exponent
    return (values * math.floor(fraction * 2**31 + 0.5) + (1 << shift - 1)) >> shift


@pytest.mark.parametrize("name", ["ADD", "MUL"])
def test_single_rounding(name):
    """No packaged runtime is built this way, so the definition decides."""
    cases, affines = every_pair(name, 12, ratios=[(1, 1, 2)])
    expected = []
    for index, scales in enumerate(affines):
        (s1, z1), (s2, z2), (s3, z3) = ((float(F32(a["scale"])), a["zero_point"]) for a in scales)
        a, b = (values.astype(np.int64) for values in cases.sample[2 * index : 2 * index + 2])
        if name == "MUL":
            result = multiply_once((a - z1) * (b - z2), s1 * s2 / s3)
        else:
            shared = 2 * max(s1, s2)
            total = multiply_once((a - z1) << 20, s1 / shared)
            total += multiply_once((b - z2) << 20, s2 / shared)
            result = multiply_once(total, shared / (2**20 * s3))
        expected.append(np.clip(result + z3, -128, 127).astype(np.int8))
    cases.assert_equal(expected, single_rounding=True)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="small quotients depend on the CPU")
@pytest.mark.parametrize("dtype", CODES)
def test_division_of_codes(dtype):
    binary_cases(["DIV"], dtype, count=40, large=[]).assert_match(
        runtimes.micro if dtype == np.int8 else runtimes.reference
    )


def test_plain_integers():
    names = [*CLAMPED, "MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE", "POW", "FLOOR_DIV", "FLOOR_MOD"]
    binary_cases(names, np.int32, count=6).assert_match(runtimes.reference)
    names = ["ADD", "SUB", "MUL", "MAXIMUM", "MINIMUM", "FLOOR_MOD"]
    binary_cases(names, np.int64, count=6).assert_match(runtimes.reference)


def test_comparisons_and_logic():
    cases = Cases()
    for dtype in [F32, np.int32, np.int64, *CODES]:
        for name in COMPARISONS * 3:
            *shapes, shape = cases.broadcasting_shapes()
            sides = [np.asarray(cases.values(own, dtype) // 2 % 5, dtype) for own in shapes]
            if dtype == F32:
                sides[0].flat[0] = np.nan
            affine = cases.affine(dtype)
            affines = [affine, cases.pick([affine, cases.affine(dtype)])]
            inputs = [cases.feed(side, **own) for side, own in zip(sides, affines, strict=True)]
            cases.add(name, inputs, shape, np.bool_)
    for name in ["LOGICAL_AND", "LOGICAL_OR", "EQUAL", "LOGICAL_NOT"] * 4:
        *shapes, shape = cases.broadcasting_shapes()
        shapes = [shape] if name == "LOGICAL_NOT" else shapes
        cases.add(name, [cases.feed(cases.values(s, np.bool_)) for s in shapes], shape, np.bool_)
    cases.assert_match(runtimes.reference)


def selection_cases(types):
    cases = Cases()
    for dtype in types:
        full, affine = [3, 2, 19], cases.affine(dtype)
        forms = [("SELECT", condition, full, full) for condition in (full, [3], [])]
        forms += [("SELECT_V2", [19], full, []), ("SELECT_V2", [3, 1, 1], [2, 19], [2, 1])]
        for name, condition, *shapes in forms:
            inputs = [cases.feed(cases.values(shape, dtype), **affine) for shape in shapes]
            inputs.insert(0, cases.feed(cases.values(condition, np.bool_)))
            cases.add(name, inputs, full, dtype, **affine)
    return cases


def test_select():
    selection_cases([F32, np.int32, np.int64, np.bool_, *CODES]).assert_match(runtimes.reference)
    selection_cases([F32]).assert_gradients()


def add_n_cases(dtype, shapes):
    cases = Cases()
    for count, shape in enumerate(shapes, 2):
        affine = cases.affine(dtype)
        inputs = [cases.feed(cases.values(shape, dtype), **affine) for _ in range(count)]
        cases.add("ADD_N", inputs, shape, dtype, **cases.affine(dtype, 60))
    return cases


def test_add_n():
    shapes = [[5], [3, 17], [2500]]
    add_n_cases(F32, shapes).assert_match(runtimes.reference)
    add_n_cases(np.int32, shapes).assert_match(runtimes.reference)
    add_n_cases(np.int8, shapes).assert_match(runtimes.micro)
    add_n_cases(F32, shapes[:2]).assert_gradients()


def test_empty_tensors():
    cases = Cases()
    inputs = [cases.feed(cases.values(shape, F32)) for shape in ([0, 3], [3])]
    cases.add("ADD", inputs, [0, 3], F32, table_of("ADD"))
    cases.assert_equal([np.zeros([0, 3], F32)])


@pytest.mark.parametrize(
    ("name", "a", "b", "message"),
    [
        ("ADD", np.ones([2, 3], F32), np.ones([2], F32), r"\[2,3\] and \[2\] do not broadcast"),
        ("MUL", np.ones([2], F32), np.ones([2], np.int32), "is int32, but must be float32"),
        ("DIV", np.ones([2], np.int32), np.arange(2, dtype=np.int32), "by 0"),
        ("FLOOR_MOD", np.ones([2], np.int64), np.arange(2), "by 0"),
        ("POW", np.ones([2], np.int32), -np.ones([2], np.int32), "negative power -1"),
    ],
)
def test_refusals(name, a, b, message):
    cases = Cases()
    cases.add(name, [cases.feed(a), cases.feed(b)], a.shape, a.dtype, table_of(name))
    with pytest.raises(engines.Rejected, match=f"{name}.*{message}"):
        cases.run()


def test_addition_that_aborts_the_runtimes_is_an_error():
    cases = Cases()
    inputs = [cases.feed(every_code(np.int8), scale=1.0)] * 2
    cases.add("ADD", inputs, [256], np.int8, table_of("ADD"), scale=1e-6)
    with pytest.raises(runtimes.Refused, match="aborted"):
        runtimes.micro(cases.build(), [cases.sample])
    with pytest.raises(engines.Rejected, match="too fine"):
        cases.run()
