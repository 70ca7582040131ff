"""Gives what each step of default effort adds to the SQNR on held-out samples, in dB, and how the
whole holds up with few samples or louder data. It takes the folders that quantize.py takes."""

import argparse
import dataclasses
import functools
import statistics
import tempfile
from pathlib import Path

import numpy as np

from common import TARE, call, find_models, print_header, print_row
from judge import Samples, infer, read_samples, sqnr_db

STEPS = [
    "rewrite",
    "trim",
    "ranges",
    "saturate",
    "equalize",
    "centre",
    "split-gates",
    "refit",
    "feedback",
    "bias",
]
FEW_SAMPLES, LOUDNESS = 20, 1.2


def louder(samples: Samples) -> Samples:
    """Images stay within their pixels' range."""
    inputs = {}
    for name, values in samples.inputs.items():
        is_image = values.ndim == 5 and values.shape[-1] == 3
        bounds = (values.min(), values.max()) if is_image else (-np.inf, np.inf)
        inputs[name] = np.clip(values * np.float32(LOUDNESS), *bounds)
    return dataclasses.replace(samples, inputs=inputs)


def measure(model: Path, most_held_out: int, scratch: Path) -> list[float]:
    calibration, usual = read_samples(model, "calibration"), read_samples(model, "held_out")
    usual.inputs = {name: values[:most_held_out] for name, values in usual.inputs.items()}
    held_out = {"usual": usual, "louder": louder(usual)}
    wanted = {kind: infer(model, samples) for kind, samples in held_out.items()}
    for name, count in [("all", None), ("few", FEW_SAMPLES)]:
        arrays = {key: values[:count] for key, values in calibration.inputs.items()}
        np.savez(scratch / f"{name}.npz", allow_pickle=False, **arrays)

    def quantize(samples: str, *options: str) -> bytes:
        output = scratch / "int8.tflite"
        files = [model, "--data", scratch / f"{samples}.npz", "-o", output]
        call(TARE, "quantize", *files, "--io", "int8", "--min-sqnr", "none", *options)
        return output.read_bytes()

    @functools.cache
    def score(file: bytes, kind: str) -> float:
        """By content, since a step that does not apply leaves the same file."""
        (path := scratch / "scored.tflite").write_bytes(file)
        return sqnr_db(wanted[kind], infer(path, held_out[kind]))

    def gain(better: bytes, other: bytes, kind: str = "usual") -> float:
        return score(better, kind) - score(other, kind)

    whole, plain = quantize("all"), quantize("all", "--effort", "fast")
    return [
        *(gain(whole, quantize("all", "--without", step)) for step in STEPS),
        gain(whole, plain),
        gain(quantize("few"), quantize("few", "--effort", "fast")),
        gain(whole, plain, "louder"),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path, help="float .tflite files, or folders")
    parser.add_argument("--held-out", type=int, default=500, help="the most samples to score on")
    options = parser.parse_args()
    print_header(["Model", *STEPS, "All", f"All, {FEW_SAMPLES} samples", "All, louder"])
    rows = []
    for model in find_models(options.models):
        with tempfile.TemporaryDirectory() as scratch:
            rows.append(measure(model, options.held_out, Path(scratch)))
        print_row([model.stem, *(f"{gain:.1f}" for gain in rows[-1])])
    print_row(["Mean", *(f"{statistics.mean(column):.1f}" for column in zip(*rows, strict=True))])


if __name__ == "__main__":
    main()
