"""Samples in the forms that Python programs have them."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tare._fields import Struct
from tare._library import InvalidError, PathLike, create, encode, ffi, lib, succeed

Samples = (
    PathLike | ArrayLike | Mapping[str, ArrayLike] | Iterable[Any] | Callable[[], Iterable[Any]]
)

_TYPES = ffi.typeof("TareType").relements


def _numbers(value: Any) -> NDArray[Any]:
    array = np.asarray(value)
    if array.dtype.name == "bfloat16" or array.dtype.type is np.longdouble:
        return array.astype(np.float32)
    if array.dtype.kind not in "biuf":
        raise InvalidError(f"samples must be real numbers, but an array has dtype {array.dtype}")
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def _inputs(item: Any) -> list[tuple[str | None, Any]]:
    """A mapping names its arrays; a list has one for each input, unless it is a row of numbers."""
    if isinstance(item, Mapping):
        return list(item.items())
    if isinstance(item, list | tuple) and not all(type(value) in (int, float) for value in item):
        return [(None, value) for value in item]
    return [(None, item)]


class _Arrays:
    """TareArrays that borrow their values, so this must outlive their use."""

    def __init__(self, named: list[tuple[str | None, Any]]) -> None:
        self._arrays = [_numbers(value) for _, value in named]
        self._fields = [
            {
                "name": ffi.NULL if name is None else ffi.new("char[]", encode(name)),
                "type": _TYPES[f"TARE_{array.dtype.name.upper()}"],
                "rank": array.ndim,
                "shape": ffi.new("size_t[]", array.shape),
                "strides": ffi.new("ptrdiff_t[]", array.strides),
                "data": ffi.cast("void *", array.ctypes.data),
            }
            for (name, _), array in zip(named, self._arrays, strict=True)
        ]
        self.pointer, self.count = ffi.new("TareArray[]", self._fields), len(named)


def _append(handle: Any, item: Any) -> None:
    """TensorFlow's generators may yield (signature, inputs)."""
    signature = ffi.NULL
    if isinstance(item, tuple) and len(item) == 2 and isinstance(item[0], str):
        signature, item = encode(item[0]), item[1]
    arrays = _Arrays(_inputs(item))
    succeed(lib.tare_samples_append(handle, signature, arrays.pointer, arrays.count))


def _spool(handle: Any, source: Any) -> None:
    source = getattr(source, "input_gen", source)  # of a tf.lite.RepresentativeDataset
    hint = "; give several inputs, or labels, as a dict" if isinstance(source, tuple) else ""
    for number, item in enumerate(source() if callable(source) else source):
        try:
            _append(handle, item)
        except ValueError as error:
            raise InvalidError(f"item {number} of the samples: {error}{hint}") from None


@contextmanager
def open_samples(data: Any, options: Mapping[str, Any]) -> Iterator[Any]:
    """Gives a TareSamples, or NULL for None."""
    given = {name: value for name, value in options.items() if value is not None}
    if data is None:
        if given:
            raise InvalidError(f"{next(iter(given))} needs samples")
        yield ffi.NULL
        return
    labels = None
    if not isinstance(given.get("labels", ""), str | os.PathLike):
        labels = _Arrays([(None, given.pop("labels"))])
    struct = Struct("TareSampleOptions", given)
    if isinstance(data, str | os.PathLike):
        handle = create("TareSamples", lib.tare_samples_from_path, encode(data), struct.pointer)
    elif isinstance(data, Mapping) or hasattr(data, "__array__"):
        arrays = _Arrays(_inputs(data))
        arguments = arrays.pointer, arrays.count, struct.pointer
        handle = create("TareSamples", lib.tare_samples_from_arrays, *arguments)
    else:
        handle = create("TareSamples", lib.tare_samples_create, struct.pointer)
        _spool(handle, data)
    with handle:
        if labels:
            succeed(lib.tare_samples_set_labels(handle, labels.pointer))
        yield handle
