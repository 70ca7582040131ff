"""The commands, as functions. Keyword arguments are the command line's options."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tare._fields import Struct, enumerator, option_text, recipe_from
from tare._library import PathLike, create, decode, encode, ffi, lib, owned
from tare._monitor import Progress, monitoring
from tare._options import CompareOptions, QuantizeOptions, RunOptions, Target, split_options
from tare._report import Report
from tare._samples import Samples, open_samples

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True)
class Quantized:
    """A quantized model's file, and the account of what it cost. It also serves as a model."""

    model: bytes
    report: Report

    def __repr__(self) -> str:
        return repr(self.report)


Model = PathLike | bytes | bytearray | memoryview | Quantized


def _load(model: Model) -> Any:
    if isinstance(model, str | os.PathLike):
        return create("TareModel", lib.tare_model_load, encode(model))
    if not isinstance(model, bytes | bytearray | memoryview | Quantized):
        raise TypeError(f"a model is the path or bytes of a .tflite file, not {type(model)}")
    with ffi.from_buffer(model.model if isinstance(model, Quantized) else model) as content:
        return create("TareModel", lib.tare_model_from_bytes, content, len(content))


def quantize(
    model: Model,
    data: Samples | None = None,
    *,
    output: PathLike | None = None,
    progress: Progress | None = None,
    **options: Unpack[QuantizeOptions],
) -> Quantized:
    """Quantizes a float model, proves the result, and writes it to `output` if that is given.

    Raises RefusedError, with the culprits and the way out, if no model meets the options.
    """
    described, rest = split_options(options, QuantizeOptions)
    recipe = recipe_from(rest)
    with (
        _load(model) as source,
        open_samples(data, described) as samples,
        monitoring(progress) as monitor,
    ):
        order = source, samples, recipe, ffi.addressof(monitor)
        if output is not None:
            report = create("TareReport", lib.tare_quantize_to_file, *order, encode(output))
            return Quantized(Path(output).read_bytes(), Report(report))
        made, size = ffi.new("TareModel **"), ffi.new("size_t *")
        report = create("TareReport", lib.tare_quantize, *order, made)
        with owned(made[0]) as result:
            content = lib.tare_model_bytes(result, size)
            return Quantized(ffi.buffer(content, size[0])[:], Report(report))


def _data_words(data: Samples, described: Mapping[str, Any]) -> list[str]:
    """How the commands in a comparison's findings name the samples."""
    words = ["--data", os.fspath(data) if isinstance(data, str | os.PathLike) else "SAMPLES"]
    for name, value in described.items():
        if name != "labels" and value is not None:
            words += ["--" + name.replace("_", "-"), option_text(value)]
    return words


def compare(
    float_model: Model,
    quantized: Model,
    data: Samples,
    *,
    progress: Progress | None = None,
    **options: Unpack[CompareOptions],
) -> Report:
    """Says where a quantized model, from any quantizer, lost accuracy, why, and what to do."""
    described, rest = split_options(options, CompareOptions)
    asked = Struct("TareCompareOptions", {**rest, "data_words": _data_words(data, described)})
    with (
        _load(float_model) as first,
        _load(quantized) as second,
        open_samples(data, described) as samples,
        monitoring(progress) as asked.pointer.monitor,
    ):
        return Report(create("TareReport", lib.tare_compare, first, second, samples, asked.pointer))


def check(model: Model, target: Target = "litert") -> Report:
    """Says whether a model will load, and compute rightly, on a target."""
    number = enumerator(ffi.typeof("TareTarget"), "target", target)
    with _load(model) as source:
        return Report(create("TareReport", lib.tare_check, source, number))


def inspect(model: Model, tensors: str | Sequence[str] = ()) -> Report:
    """Lists operators and tensors; or only the tensors that match these names or globs."""
    asked = Struct("TareInspectOptions", {"tensors": tensors})
    with _load(model) as source:
        return Report(create("TareReport", lib.tare_inspect, source, asked.pointer))


def _view(array: Any, owner: Any) -> NDArray[Any]:
    dtype = np.dtype(decode(lib.tare_type_name(array.type)))
    shape = tuple(array.shape[0 : array.rank])
    data = ffi.gc(array.data, lambda _: owner)  # the closure keeps the memory alive
    return np.frombuffer(ffi.buffer(data, math.prod(shape) * dtype.itemsize), dtype).reshape(shape)


def run(
    model: Model,
    data: Samples,
    *,
    progress: Progress | None = None,
    **options: Unpack[RunOptions],
) -> dict[str, NDArray[Any]]:
    """An array for each output, with a row for each sample; dequantized unless `raw`."""
    described, rest = split_options(options, RunOptions)
    asked = Struct("TareRunOptions", rest)
    with (
        _load(model) as source,
        open_samples(data, described) as samples,
        monitoring(progress) as asked.pointer.monitor,
    ):
        outputs = create("TareOutputs", lib.tare_run, source, samples, asked.pointer)
    count = ffi.new("size_t *")
    arrays = lib.tare_outputs_arrays(outputs, count)
    return {decode(array.name): _view(array, outputs) for array in arrays[0 : count[0]]}
