"""Runs one of the other quantizers, in whatever Python environment has it.

    peers.py converter|litert-quantizer                           prints its version and modes
    peers.py converter|litert-quantizer MODE MODEL SAMPLES OUT    prints the seconds that it took

SAMPLES is an .npz with an array for each input, in the model's order. The clock starts after the
imports and once the samples are in memory, which tare's own time includes.
"""

import json
import sys
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

Samples = list[tuple[Any, ...]]
Modes = dict[str, Callable[[Path, Samples], bytes]]


def converter_modes() -> Modes:
    import tensorflow as tf
    from tensorflow.lite.python.convert import mlir_quantize
    from tensorflow.lite.python.optimize.calibrator import Calibrator, add_intermediate_tensors

    def quantize(model: Path, samples: Samples) -> bytes:
        """TFLiteConverter takes no .tflite file, so these are its steps after float conversion."""
        calibrator = Calibrator(add_intermediate_tensors(model.read_bytes()))
        measured = calibrator.calibrate(lambda: map(list, samples))
        return bytes(mlir_quantize(measured, input_data_type=tf.int8, output_data_type=tf.int8))

    return {"default": quantize}


def litert_quantizer_modes() -> Modes:
    from ai_edge_litert.interpreter import Interpreter
    from litert_quantizer import quantizer, recipe
    from litert_quantizer.algorithm_manager import AlgorithmName
    from litert_quantizer.calibrator import CalibrationMode

    def mode(algorithm: Any, calibration: Any) -> Callable[[Path, Samples], bytes]:
        def quantize(model: Path, samples: Samples) -> bytes:
            interpreter = Interpreter(str(model))
            key = next(iter(interpreter.get_signature_list()))
            ports = interpreter.get_signature_runner(key).get_input_details()
            name_of = {port["index"]: name for name, port in ports.items()}
            names = [name_of[port["index"]] for port in interpreter.get_input_details()]
            named = [dict(zip(names, sample, strict=True)) for sample in samples]
            tool = quantizer.Quantizer(str(model))
            tool.load_quantization_recipe(recipe.static_wi8_ai8(algorithm))
            ranges = tool.calibrate({key: named}, mode=calibration)
            return bytes(tool.quantize(ranges).quantized_model)

        return quantize

    usual = CalibrationMode.CALIBRATION_PRESERVE_ALL_TENSORS
    profiler = CalibrationMode.CALIBRATION_PROFILER_BASED
    algorithms = {"default": AlgorithmName.MIN_MAX_UNIFORM_QUANT}
    algorithms |= {each.name.lower(): each for each in AlgorithmName if "HISTOGRAM" in each.name}
    modes = {name: mode(algorithm, usual) for name, algorithm in algorithms.items()}
    return modes | {f"{name}, profiler": mode(each, profiler) for name, each in algorithms.items()}


def main(peer: str, *job: str) -> None:
    modes = converter_modes() if peer == "converter" else litert_quantizer_modes()
    if not job:
        package = "tensorflow" if peer == "converter" else peer
        print(json.dumps({"version": f"{package} {version(package)}", "modes": list(modes)}))
        return
    mode, model, samples, output = job
    rows = list(zip(*np.load(samples).values(), strict=True))
    start = time.perf_counter()
    Path(output).write_bytes(modes[mode](Path(model), rows))
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main(*sys.argv[1:])
