"""Quantizes .tflite models, proves the result, and explains any accuracy that was lost."""

from tare._arrays import Affine, affine, dequantize_array, quantize_array
from tare._commands import Quantized, check, compare, inspect, quantize, run
from tare._library import (
    Error,
    FileError,
    InvalidError,
    RefusedError,
    TareWarning,
    UnsupportedError,
)
from tare._library import version as __version__
from tare._report import Report

__all__ = [
    "Affine",
    "Error",
    "FileError",
    "InvalidError",
    "Quantized",
    "RefusedError",
    "Report",
    "TareWarning",
    "UnsupportedError",
    "__version__",
    "affine",
    "check",
    "compare",
    "dequantize_array",
    "inspect",
    "quantize",
    "quantize_array",
    "run",
]
