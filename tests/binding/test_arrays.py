"""Array quantization against the same arithmetic in NumPy."""

import numpy as np
import pytest

import tare
from support.engines import BUILD, backends

ROUNDINGS = {
    "away": lambda x: np.trunc(x + np.copysign(0.5, x)),
    "even": np.round,
    "zero": np.trunc,
}
ODD_ONES = [np.nan, np.inf, -np.inf, 1e38, -1e38, 0.125, -0.125, 0.375, 0.625, 0.12499999, -0.0]


def expected_codes(values, scale, zero_point, dtype, rounding="away"):
    with np.errstate(over="ignore"):
        steps = np.nan_to_num(values / np.float32(scale)).astype(np.float64)
    limits = np.iinfo(dtype)
    return (ROUNDINGS[rounding](steps) + zero_point).clip(limits.min, limits.max).astype(dtype)


@pytest.mark.parametrize("backend", [b.name for b in backends() if b.build == BUILD])
@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16])
@pytest.mark.parametrize("rounding", ROUNDINGS)
def test_one_scale(monkeypatch, backend, dtype, rounding):
    monkeypatch.setenv("TARE_BACKEND", backend)
    values = np.float32([*ODD_ONES, *np.random.default_rng(0).normal(0, 20, 500)])
    for count in 0, 1, 11, 64, 65, 200, len(values):
        codes = tare.quantize_array(values[:count], 0.25, 7, dtype, rounding=rounding)
        expected = expected_codes(values[:count], 0.25, 7, dtype, rounding)
        np.testing.assert_array_equal(codes, expected, strict=True)
        reals = (np.float32(codes) - 7) * np.float32(0.3)
        np.testing.assert_array_equal(tare.dequantize_array(codes, 0.3, 7), reals, strict=True)


@pytest.mark.parametrize("shape", [(5, 3, 7), (40, 33, 2), (7, 200001, 3), (4, 0, 2)])
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_a_scale_for_each_slice(shape, axis):
    random = np.random.default_rng(1)
    values = random.normal(size=shape[::-1]).astype(np.float32).T
    along = [size if i == axis % 3 else 1 for i, size in enumerate(shape)]
    scales = random.uniform(0.01, 0.1, along).astype(np.float32)
    zero_points = random.integers(-50, 50, along)
    codes = tare.quantize_array(values, scales, zero_points, axis=axis)
    np.testing.assert_array_equal(codes, expected_codes(values, scales, zero_points, np.int8))
    reals = tare.dequantize_array(codes, scales, zero_points, axis=axis)
    np.testing.assert_array_equal(reals, np.float32(codes - zero_points) * scales)


@pytest.mark.parametrize("skew", [None, 1, 2**19 - 1])
def test_arrays_of_many_huge_pages(skew):
    codes = np.resize(np.arange(-125, 126, dtype=np.int8), 2**23 + 77)
    out = None if skew is None else np.zeros(skew + codes.size, np.float32)[skew:]
    reals = tare.dequantize_array(codes, 0.5, 3, out=out)
    assert np.array_equal(reals, (np.float32(codes) - 3) / 2)
    assert np.array_equal(tare.quantize_array(reals, 0.5, 3), codes)


def test_out():
    codes, reals = np.int8([[1, 2], [3, 4]]), np.zeros((2, 2), np.float32)
    assert tare.dequantize_array(codes, 2, out=reals) is reals
    assert reals.tolist() == [[2, 4], [6, 8]]
    overlapping = reals.view(np.int8).ravel()[:4].reshape(2, 2)
    for out in codes[:1], codes.T, np.uint8(codes), np.broadcast_to(codes, (2, 2)), overlapping:
        with pytest.raises(tare.InvalidError, match="out must be"):
            tare.quantize_array(reals, 2, out=out)


def test_affine():
    assert tare.affine(0, 255, np.uint8) == (1, 0)
    assert tare.affine(-254, 1, symmetric=True) == (2, 0)
    for low, high in (np.nan, 1), (1, 0), (0, np.inf):
        with pytest.raises(tare.InvalidError, match="lower end first"):
            tare.affine(low, high)


def test_a_missing_axis():
    with pytest.raises(tare.InvalidError, match="no axis 1"):
        tare.quantize_array([1.0], 1, axis=1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((0,), "positive"),
        ((np.nan,), "finite"),
        ((1, 128), "from -128 to 127"),
        ((1, 0.5), "must be a code"),
        ((1, 2**32), "must be a code"),
        (([1, 2],), "an axis"),
        ((1, 0, np.int32), "int8, uint8, int16"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(tare.InvalidError, match=message):
        tare.quantize_array([1.0, 2.0], *arguments)
