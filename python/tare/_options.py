"""The keyword arguments of each function. The library gives them their meaning and checks them."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import Any, Literal, TypedDict

from numpy.typing import ArrayLike

from tare._library import PathLike

Target = Literal["litert", "micro", "edgetpu", "hexagon", "ethos-u"]
IoType = Literal["float", "int8", "uint8", "int16"]


class SampleOptions(TypedDict, total=False):
    normalize: str | tuple[float, float]
    resize: Literal["bilinear", "bicubic", "lanczos", "box", "nearest", "tensorflow"]
    crop: float
    colors: Literal["rgb", "bgr"]
    layout: Literal["model", "channels-first", "channels-last"]
    array: str
    labels: PathLike | ArrayLike
    label_name: str | int
    bin_type: str
    decimal: Literal["auto", "point", "comma"]


class QuantizeOptions(SampleOptions, total=False):
    scheme: Literal["int8", "16x8", "dynamic", "float16"]
    target: Target
    io: IoType
    input_type: IoType
    output_type: IoType
    effort: Literal["default", "fast"]
    calibration: str
    activations: Literal["asymmetric", "symmetric"]
    weights: Literal["per-channel", "per-tensor"]
    min_sqnr: float | Literal["none"]
    keep: Mapping[str, Literal["int16", "float16", "float32"]]
    range: Mapping[str, tuple[float, float]]
    state: Mapping[str, str]
    split_outputs: bool
    augment: bool
    keep_outliers: bool
    without: str | Sequence[str]
    threads: int


class _EngineOptions(SampleOptions, total=False):
    signature: str
    single_rounding: bool
    threads: int


class CompareOptions(_EngineOptions, total=False):
    min_sqnr: float
    layer_samples: int


class RunOptions(_EngineOptions, total=False):
    raw: bool
    tensors: str | Sequence[str]


def split_options(options: Mapping[str, Any], kind: type) -> tuple[dict[str, Any], dict[str, Any]]:
    """The options that describe the samples, and the rest of those that `kind` has."""
    for name in options:
        if name not in kind.__annotations__:
            near = get_close_matches(name, kind.__annotations__, 1)
            hint = f"; did you mean {near[0]!r}?" if near else ""
            raise TypeError(f"there is no option {name!r}{hint}")
    rest = dict(options)
    return {name: rest.pop(name) for name in SampleOptions.__annotations__ if name in rest}, rest
