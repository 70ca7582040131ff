"""Functions of one element, and conversions."""

import math

import numpy as np
import pytest

from support import engines, runtimes
from support.builder import options
from support.math_cases import CODES, Cases, every_code, judge

F32 = np.float32
SMOOTH = "RELU RELU6 RELU_N1_TO_1 RELU_0_TO_1 LEAKY_RELU HARD_SWISH LOGISTIC TANH GELU ABS NEG"
SMOOTH = [*SMOOTH.split(), "SQUARE", "EXP", "SIN", "COS"]
POSITIVE = ["SQRT", "RSQRT", "LOG"]


def table_of(cases, name):
    if name == "LEAKY_RELU":
        return options("LeakyRelu", alpha=cases.pick([0.01, 0.1, 0.2, 0.3, 1.5]))
    return options("Gelu", approximate=cases.pick([False, True])) if name == "GELU" else None


def float_cases(names, shapes):
    cases = Cases()
    for name in names:
        for shape in shapes(cases):
            values = cases.values(shape, F32)
            values = np.abs(values) + F32(0.2) if name in POSITIVE else values
            cases.add(name, [cases.feed(values)], shape, F32, table_of(cases, name))
    return cases


def test_floats_match_litert():
    names = [*SMOOTH, *POSITIVE, "ELU", "FLOOR", "CEIL", "ROUND", "SIGN"]
    cases = float_cases(names, lambda c: [c.shape(1), c.shape(3), c.shape(4), [70001]])
    cases.assert_match(runtimes.optimized)


def test_gradients():
    float_cases([*SMOOTH, "GELU", *POSITIVE], lambda c: [[3, 7], [2, 19]]).assert_gradients()


EXACT_FUNCTIONS = {
    "EXP": np.exp,
    "LOG": np.log,
    "LOGISTIC": lambda x: 1 / (1 + np.exp(-x)),
    "TANH": np.tanh,
    "ELU": lambda x: np.where(x < 0, np.expm1(x), x),
    "GELU": lambda x: x / 2 * np.vectorize(math.erfc)(-x / 2**0.5),
    "SIN": np.sin,
    "COS": np.cos,
    "FLOOR": np.floor,
    "CEIL": np.ceil,
    "ROUND": np.round,
}


def test_floats_are_accurate_at_every_magnitude():
    sizes = np.concatenate([np.geomspace(1e-44, 3e38, 4000), np.arange(0, 105, 1 / 32), [np.inf]])
    values = np.concatenate([sizes, -sizes, [np.nan]]).astype(F32)
    cases = Cases()
    source = cases.feed(values)
    for name in EXACT_FUNCTIONS:
        cases.add(name, [source], values.shape, F32, options("Gelu") if name == "GELU" else None)
    for backend in engines.backends():
        results = cases.run(backend=backend)
        for (name, function), got in zip(EXACT_FUNCTIONS.items(), results, strict=True):
            with np.errstate(all="ignore"):
                want = function(values.astype(np.float64)).astype(F32)
            floor = {"SIN": 1e-9, "COS": 1e-9, "GELU": 1e-8}.get(name, 2e-38)
            share = 2e-6 if name == "GELU" else 5e-7
            np.testing.assert_allclose(got, want, share, floor, err_msg=f"{name} {backend.name}")


def test_fake_quant():
    cases = Cases()
    for low, high in [(-1, 1), (0, 6), (0.5, 3), (-4, -1), (-2.3, 5.1)]:
        for bits in (2, 4, 8, 16):
            table = options("FakeQuant", min=low, max=high, numBits=bits)
            cases.add("FAKE_QUANT", [cases.feed(cases.values([500], F32))], [500], F32, table)
    cases.assert_match(runtimes.reference, tolerance=0)


def fixed_output(name, dtype):
    if dtype == np.int16:
        return {"scale": 2**-15}
    lowest = np.iinfo(dtype).min
    if name == "TANH":
        return {"scale": 2**-7, "zero_point": lowest + 128}
    return {"scale": 2**-8, "zero_point": lowest}


def add_code_cases(cases, name, dtype):
    """Every code, at scales from very fine to very coarse."""
    widths = [0.01, 4, 16, 300] if dtype == np.int16 else np.geomspace(0.01, 2000, 40)
    for index, width in enumerate(widths):
        source, codes = cases.affine(dtype, width), every_code(dtype)
        target = source if index % 4 == 3 else cases.affine(dtype, width)
        if name in ("LOGISTIC", "TANH"):
            target = fixed_output(name, dtype)
            if index % 4 == 1:
                source["scale"] = 2.0 ** round(np.log2(source["scale"]))
        if name in ("EXP", "LOG", "RSQRT", "SQRT"):
            source, target = cases.affine(dtype, min(width, 8)), cases.affine(dtype, 12)
        if name in ("RSQRT", "SQRT"):
            codes = codes[codes >= source["zero_point"]]
        inputs = [cases.feed(codes, **source)]
        cases.add(name, inputs, codes.shape, dtype, table_of(cases, name), **target)


@pytest.mark.parametrize(
    ("dtype", "runtime", "names"),
    [
        (np.int8, "micro", "RELU RELU6 LEAKY_RELU HARD_SWISH LOGISTIC TANH ELU ABS RSQRT"),
        (np.int8, "optimized", "RELU_N1_TO_1 RELU_0_TO_1 GELU EXP LOG SQRT"),
        (np.uint8, "reference", "RELU RELU6 RELU_N1_TO_1 LEAKY_RELU HARD_SWISH LOGISTIC TANH GELU"),
        (np.int16, "micro", "RELU RELU6 LEAKY_RELU LOGISTIC TANH ABS RSQRT"),
        (np.int16, "optimized", "GELU EXP LOG SQRT"),
    ],
)
def test_codes_are_exact(dtype, runtime, names):
    cases = Cases()
    for name in names.split():
        add_code_cases(cases, name, dtype)
    cases.assert_match(getattr(runtimes, runtime))


def test_int16_sigmoids_at_their_power_of_two_scales():
    cases = Cases()
    for name in ("LOGISTIC", "TANH"):
        for scale in (2**-13, 2**-12, 2**-12 * 1.0005, 2**-11):
            source = cases.feed(every_code(np.int16), scale=scale)
            cases.add(name, [source], [65536], np.int16, scale=2**-15)
    cases.assert_match(runtimes.micro)


def test_negative_leaky_slope():
    cases = Cases()
    for _ in range(10):
        source = cases.feed(every_code(np.int8), **cases.affine(np.int8))
        table = options("LeakyRelu", alpha=-cases.between(0.05, 2))
        cases.add("LEAKY_RELU", [source], [256], np.int8, table, **cases.affine(np.int8))
    cases.assert_match(runtimes.micro)


def test_plain_integers():
    cases = Cases()
    for name, dtype in [
        ("ABS", np.int32),
        ("NEG", np.int32),
        ("NEG", np.int64),
        ("SIGN", np.int32),
    ]:
        cases.add(name, [cases.feed(cases.values([3, 300], dtype))], [3, 300], dtype)
    cases.assert_match(runtimes.optimized)


@pytest.mark.parametrize("dtype", CODES)
def test_quantize_and_dequantize(dtype):
    cases = Cases()
    for index in range(12):
        shape, affine = [70001] if index == 0 else cases.shape(3), cases.affine(dtype)
        steps = np.round(cases.values(shape, F32) / affine["scale"] * 2) / 2
        near_ties = (steps * affine["scale"]).astype(F32)
        cases.add("QUANTIZE", [cases.feed(near_ties)], shape, dtype, **affine)
        cases.add("DEQUANTIZE", [cases.feed(cases.values(shape, dtype), **affine)], shape, F32)
    cases.assert_match(judge(dtype), tolerance=0)


def test_quantize_saturates_whatever_the_value():
    cases = Cases()
    values = np.array([np.nan, np.inf, -np.inf, 3e38, -3e38, 0.49999997, -0.49999997, 0.5], F32)
    cases.add("QUANTIZE", [cases.feed(values)], [8], np.int8, scale=1.0, zero_point=5)
    cases.assert_equal([np.array([5, 127, -128, 127, -128, 5, 5, 6], np.int8)])


def test_requantize():
    cases = Cases()
    pairs = [("int8", to) for to in ("int8", "uint8", "int16", "int32")]
    pairs += [("int16", to) for to in ("int8", "int16", "int32")]
    pairs += [("uint8", "int8"), ("int32", "int8"), ("int32", "int16")]
    for source, target in 6 * [(np.dtype(a).type, np.dtype(b).type) for a, b in pairs]:
        values = cases.values([777], source)
        first, second = (cases.affine(type) or {"scale": 0.01} for type in (source, target))
        cases.add("QUANTIZE", [cases.feed(values, **first)], [777], target, **second)
    source = cases.feed(every_code(np.uint8), scale=0.5, zero_point=128)
    cases.add("QUANTIZE", [source], [256], np.int8, scale=0.5)
    cases.assert_match(runtimes.micro)


def test_per_channel_and_float16():
    cases = Cases()
    for axis in range(3):
        shape = [3, 5, 11]
        slices = {"scale": cases.random.uniform(0.01, 0.1, shape[axis]), "axis": axis}
        slices["zero_point"] = cases.random.integers(-9, 9, shape[axis])
        cases.add("QUANTIZE", [cases.feed(cases.values(shape, F32))], shape, np.int8, **slices)
        cases.add("DEQUANTIZE", [cases.feed(cases.values(shape, np.int8), **slices)], shape, F32)
    halves = every_code(np.int16).view(np.float16)
    cases.add("DEQUANTIZE", [cases.feed(halves)], halves.shape, F32)
    cases.assert_match(runtimes.optimized, tolerance=0)


def test_cast():
    cases = Cases()
    types = [F32, np.int8, np.uint8, np.int16, np.int32, np.int64, np.bool_]
    for source in types:
        values = cases.values([301], source)
        tensor = cases.feed(np.abs(10 * values) if source == F32 else values)
        for target in types:
            cases.add("CAST", [tensor], [301], target)
    cases.assert_match(runtimes.optimized, tolerance=0)


@pytest.mark.parametrize(
    ("name", "dtype", "source", "target", "message"),
    [
        ("RSQRT", np.int8, {"scale": 0.1}, {"scale": 0.1}, "negative"),
        ("SQRT", np.int16, {"scale": 0.1}, {"scale": 0.1}, "negative"),
        ("HARD_SWISH", np.int8, {"scale": 1.0}, {"scale": 0.001}, "128 or more"),
        ("RELU", np.int8, {"scale": 1e20}, {"scale": 1e-20}, "multiplier"),
        ("RELU", np.int8, {"scale": 0.1}, {"scale": 0.0}, "positive"),
        ("TANH", np.int16, {"scale": 0.1}, {"scale": 0.1}, "the runtimes need"),
        ("SIN", np.int8, {"scale": 0.1}, {"scale": 0.1}, "must be float32"),
    ],
)
def test_refusals(name, dtype, source, target, message):
    cases = Cases()
    codes = every_code(dtype)
    cases.add(name, [cases.feed(codes, **source)], codes.shape, dtype, **target)
    with pytest.raises(engines.Rejected, match=f"{name}.*{message}"):
        cases.run()
