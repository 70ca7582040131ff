"""Times the Python binding: its calls beside the command, and its arrays beside NumPy.

binding.py calls MODEL SAMPLES [SAMPLE_OPTION=VALUE...]
binding.py arrays
"""

import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import tare
from common import TARE, best_times, call, machine, print_header, print_row

SCALE, ZERO_POINT = np.float32(0.03), 5


def time_calls(model: str, samples: str, *settings: str) -> None:
    options: dict[str, Any] = dict(setting.split("=") for setting in settings)
    data = ["--data", samples, *(f"--{setting}" for setting in settings)]
    print_header([Path(model).stem, "Command, ms", "Python, ms", "Python / command"])
    with tempfile.TemporaryDirectory() as folder:
        int8, arrays = Path(folder, "int8.tflite"), Path(folder, "out.npz")
        quantize = partial(tare.quantize, model, samples, output=int8, **options)
        jobs: dict[str, Any] = {
            "quantize, fast": (
                ["quantize", model, *data, "-o", int8, "--effort=fast", "--min-sqnr=none"],
                lambda: str(quantize(effort="fast", min_sqnr="none")),
            ),
            "quantize": (["quantize", model, *data, "-o", int8], lambda: str(quantize())),
            "compare": (
                ["compare", model, int8, *data],
                lambda: str(tare.compare(model, int8, samples, **options)),
            ),
            "run": (
                ["run", int8, *data, "-o", arrays],
                lambda: tare.run(int8, samples, **options),
            ),
            "check": (["check", int8], lambda: str(tare.check(int8))),
            "inspect": (["inspect", int8], lambda: str(tare.inspect(int8))),
        }
        for name, (words, function) in jobs.items():
            theirs, ours = best_times([partial(call, TARE, *words), function])
            print_row([name, f"{theirs * 1e3:.1f}", f"{ours * 1e3:.1f}", f"{ours / theirs:.2f}"])


def numpy_quantize(reals: NDArray[Any], scale: Any) -> NDArray[Any]:
    return np.asarray(np.clip(np.round(reals / scale) + ZERO_POINT, -128, 127).astype(np.int8))


def numpy_dequantize(codes: NDArray[Any], scale: Any) -> NDArray[Any]:
    return np.asarray((codes.astype(np.float32) - ZERO_POINT) * scale)


def time_arrays() -> None:
    titles = [
        "Job",
        "Scales",
        "Values",
        "NumPy, ms",
        "tare, ms",
        "Speed-up",
        "One thread",
        "`out=`",
    ]
    print_header(titles, 2)
    for count in 1 << 20, 1 << 24, 1 << 26:
        reals = np.random.default_rng(0).standard_normal((count // 64, 64), np.float32)
        codes = tare.quantize_array(reals, SCALE)
        jobs: list[Any] = [
            ("quantize", reals, numpy_quantize, tare.quantize_array),
            ("dequantize", codes, numpy_dequantize, tare.dequantize_array),
        ]
        for name, values, peer, function in jobs:
            for scales, scale, axis in ("one", SCALE, None), ("last axis", np.full(64, SCALE), 1):
                own = partial(function, values, scale, ZERO_POINT, axis=axis)
                into = partial(own, out=own())
                runs = [partial(peer, values, scale), own, partial(own, threads=1), into]
                theirs, *ours = best_times(runs)
                times = f"{theirs * 1e3:.2f}", f"{ours[0] * 1e3:.2f}"
                ratios = (f"{theirs / seconds:.1f}x" for seconds in ours)
                print_row([name, scales, f"{count:,}", *times, *ratios])


if __name__ == "__main__":
    print(f"{machine()}; NumPy {np.__version__}")
    if sys.argv[1:] == ["arrays"]:
        time_arrays()
    elif len(sys.argv) > 3 and sys.argv[1] == "calls":
        time_calls(*sys.argv[2:])
    else:
        sys.exit(__doc__)
