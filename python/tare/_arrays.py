"""Quantizing and dequantizing NumPy arrays."""

import math
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from tare._fields import Struct, enumerator
from tare._library import InvalidError, ffi, lib, succeed

_HUGE_PAGE = 2 << 20
_ALWAYS_FRESH = 32 << 20  # bytes from which glibc maps new pages, and reuses none


class Affine(NamedTuple):
    """real = scale * (code - zero_point)"""

    scale: float
    zero_point: int


def affine(
    low: float, high: float, dtype: DTypeLike = np.int8, *, symmetric: bool = False
) -> Affine:
    """The parameters that cover a range, widened to hold 0."""
    if not -math.inf < low <= high < math.inf:
        raise InvalidError(f"the range {low}:{high} must be finite, with its lower end first")
    codes = enumerator(ffi.typeof("TareCodes"), "dtype", np.dtype(dtype).name)
    choose = lib.tare_affine_symmetric if symmetric else lib.tare_affine_asymmetric
    chosen = choose(low, high, codes)
    return Affine(chosen.scale, chosen.zero_point)


def _empty(shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    """A large array starts on a huge page, or its two ends would be faulted in as small ones."""
    size = math.prod(shape) * dtype.itemsize
    if size < _ALWAYS_FRESH:
        return np.empty(shape, dtype)
    memory = np.empty(size + 2 * _HUGE_PAGE, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % _HUGE_PAGE)


def _destination(source: NDArray[Any], dtype: DTypeLike, out: NDArray[Any] | None) -> NDArray[Any]:
    native = np.dtype(np.dtype(dtype).name)
    if out is None:
        return _empty(source.shape, native)
    fits = (out.shape, out.dtype) == (source.shape, native) and out.flags.carray
    if not fits or np.may_share_memory(source, out):
        raise InvalidError(
            f"out must be a writable {native} array of shape {source.shape}, in C order and apart "
            "from the input"
        )
    return out


def _convert(
    function: Callable[..., int],
    source: NDArray[Any],
    result: NDArray[Any],
    scale: ArrayLike,
    zero_point: ArrayLike,
    axis: int | None,
    **more: Any,
) -> NDArray[Any]:
    if axis is not None and not -source.ndim <= axis < source.ndim:
        raise InvalidError(f"an array of shape {source.shape} has no axis {axis}")
    channels = 1 if axis is None else source.shape[axis]
    run = 1 if axis is None else math.prod(source.shape[axis:][1:])
    if any(np.size(given) not in (1, channels) for given in (scale, zero_point)):
        raise InvalidError("give one scale and zero point, or an axis and one for each slice of it")
    if channels == 0:
        return result
    scales = np.full(channels, np.ravel(scale), np.float32)
    zero_points = np.full(channels, np.ravel(zero_point)).astype(np.int32)
    if (zero_points != np.ravel(zero_point)).any():
        raise InvalidError("a zero point must be a code")
    options = Struct("TareArrayOptions", {"channels": channels, "run": run, **more})
    options.pointer.scales = _address(scales)
    options.pointer.zero_points = _address(zero_points)
    succeed(function(_address(source), source.size, options.pointer, _address(result)))
    return result


def _address(array: NDArray[Any]) -> Any:
    return ffi.cast("void *", array.ctypes.data)


def quantize_array(
    values: ArrayLike,
    scale: ArrayLike,
    zero_point: ArrayLike = 0,
    dtype: DTypeLike = np.int8,
    *,
    axis: int | None = None,
    rounding: Literal["away", "even", "zero"] = "away",
    out: NDArray[Any] | None = None,
    threads: int = 0,
) -> NDArray[Any]:
    """clip(round(values / scale) + zero_point) in float32, as int8, uint8 or int16.

    NaN gives the zero point. With `axis`, each slice along it may have its own parameters.
    """
    reals = np.require(values, np.float32, ["C", "A"])
    more = {"codes": np.dtype(dtype).name, "rounding": rounding, "threads": threads}
    result = _destination(reals, dtype, out)
    return _convert(lib.tare_array_quantize, reals, result, scale, zero_point, axis, **more)


def dequantize_array(
    codes: ArrayLike,
    scale: ArrayLike,
    zero_point: ArrayLike = 0,
    *,
    axis: int | None = None,
    out: NDArray[Any] | None = None,
    threads: int = 0,
) -> NDArray[np.float32]:
    """scale * (codes - zero_point), from int8, uint8 or int16."""
    codes = np.asarray(codes)
    plain = np.require(codes, np.dtype(codes.dtype.name), ["C", "A"])
    more = {"codes": codes.dtype.name, "threads": threads}
    result = _destination(plain, np.float32, out)
    return _convert(lib.tare_array_dequantize, plain, result, scale, zero_point, axis, **more)
