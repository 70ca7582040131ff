"""Times compare, check, inspect and start-up beside TensorFlow's tools for the same jobs.

Run it with an interpreter that has TensorFlow. SAMPLES is an .npz with an array for each input, in
the model's order.
"""

import argparse
import contextlib
import ctypes
import io
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.lite.python.convert import mlir_quantize
from tensorflow.lite.python.optimize.calibrator import Calibrator, add_intermediate_tensors

from common import ROOT, TARE, Failed, call, machine, print_header, print_row

MOST_RUNS, ENOUGH_SECONDS = 9, 1
LIBRARY = ctypes.CDLL(str(ROOT / "build/libtare.so"))


def fastest(job: Callable[[], object]) -> float:
    times: list[float] = []
    while len(times) < MOST_RUNS and sum(times) < ENOUGH_SECONDS:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def race(title: str, own: Callable[[], object], peer: Callable[[], object]) -> None:
    ours, theirs = fastest(own), fastest(peer)
    print_row([title, f"{1000 * ours:.2f}", f"{1000 * theirs:.2f}", f"{theirs / ours:.1f}x"])


def report_on(path: Path, command: Any) -> None:
    """Loads, runs a command with its default options and renders the text, in this process."""
    model, report, text = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_char_p()
    if (
        LIBRARY.tare_model_load(bytes(path), ctypes.byref(model))
        or command(model, None, ctypes.byref(report))
        or LIBRARY.tare_report_render(report, 0, ctypes.byref(text))
    ):
        raise Failed(f"tare cannot read {path}")
    LIBRARY.tare_report_free(report)
    LIBRARY.tare_model_free(model)


def debug(original: bytes, instrumented: bytes, samples: list[tuple[Any, ...]]) -> None:
    """The debugger takes no ordinary int8 file, only one with its own probes in it."""
    metrics = {"mse": lambda want, got: np.mean((want[0] - got[0]) ** 2)}
    tf.lite.experimental.QuantizationDebugger(
        quant_debug_model_content=instrumented,
        float_model_content=original,
        debug_dataset=lambda: map(list, samples),
        debug_options=tf.lite.experimental.QuantizationDebugOptions(model_debug_metrics=metrics),
    ).run()


def analyze(model: Path) -> None:
    with contextlib.redirect_stdout(io.StringIO()):
        tf.lite.experimental.Analyzer.analyze(str(model))


def race_on(model: Path, data: Path, int8: Path) -> None:
    samples = list(zip(*(array[:, None] for array in np.load(data).values()), strict=True))
    original = model.read_bytes()
    calibrator = Calibrator(add_intermediate_tensors(original))
    measured = calibrator.calibrate(lambda: map(list, samples[:4]))
    int8.write_bytes(mlir_quantize(measured))
    instrumented = mlir_quantize(measured, enable_numeric_verify=True)
    race(
        f"compare, {len(samples)} samples",
        lambda: call(TARE, "compare", model, int8, "--data", data, "--threads", 1),
        lambda: debug(original, instrumented, samples),
    )
    race("inspect", lambda: report_on(int8, LIBRARY.tare_inspect), lambda: analyze(int8))
    race(
        "check",
        lambda: report_on(int8, LIBRARY.tare_check),
        lambda: tf.lite.Interpreter(str(int8)).allocate_tensors(),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a float .tflite file")
    parser.add_argument("samples", type=Path)
    options = parser.parse_args()
    print(f"{options.model.stem}, on {machine()}, beside TensorFlow {tf.__version__}.")
    print_header(["Job", "tare, ms", "TensorFlow, ms", "Ratio"])
    with tempfile.TemporaryDirectory() as scratch:
        race_on(options.model, options.samples, Path(scratch) / "int8.tflite")
    race(
        "start-up",
        lambda: call(TARE, "--version"),
        lambda: call(sys.executable, "-c", "import tensorflow"),
    )


if __name__ == "__main__":
    main()
