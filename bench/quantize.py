"""Quantizes models to all-int8 with tare, TensorFlow's converter and litert-quantizer, and gives
each one's time, peak memory, output error and top-1 accuracy.

A model's samples lie beside it, in calibration.npz and held_out.npz, or in STEM.calibration.npz
and STEM.held_out.npz. An array named "labels" gives the classes, and one named "logits" the places
of the outputs that are scored after a sigmoid. A model without samples gets random ones, which are
good for timing only.
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from common import ROOT, TARE, Failed, call, find_models, machine, print_header, print_row, summary
from judge import infer, read_samples, sqnr_db, top1, with_signature

PEERS = ROOT / "bench/peers.py"
MOST_RUNS, ENOUGH_SECONDS = 5, 3


@dataclass
class Tool:
    name: str
    command: list[object]
    is_tare: bool = False

    def run_once(self, model: Path, samples: Path, output: Path) -> tuple[float, float]:
        """Seconds, and peak megabytes."""
        files = (
            [model, "--data", samples, "-o", output] if self.is_tare else [model, samples, output]
        )
        usage = output.with_suffix(".usage")
        # A child of this process would inherit its peak, so GNU time starts the tool.
        start = time.perf_counter()
        printed = call("time", "-f", "%M", "-o", usage, *self.command, *files)
        seconds = time.perf_counter() - start if self.is_tare else float(printed.split()[-1])
        return seconds, int(usage.read_text()) * 1024 / 1e6

    def run(self, model: Path, samples: Path, output: Path) -> tuple[float, float]:
        """The medians of as many runs as a few seconds allow."""
        runs, end = [], time.perf_counter() + ENOUGH_SECONDS
        for _ in range(MOST_RUNS):
            runs.append(self.run_once(model, samples, output))
            if time.perf_counter() > end:
                break
        seconds, megabytes = map(statistics.median, zip(*runs, strict=True))
        return seconds, megabytes


def find_tools(pythons: dict[str, str]) -> list[Tool]:
    quantize: list[object] = [TARE, "quantize", "--io", "int8", "--min-sqnr", "none"]
    tools = [Tool("tare fast", [*quantize, "--effort", "fast"], True), Tool("tare", quantize, True)]
    for peer, python in pythons.items():
        try:
            about = json.loads(call(python, PEERS, peer).splitlines()[-1])
        except Failed as error:
            print(f"Left out {peer}: {error}.")
            continue
        print(f"{peer} is from {about['version']}.")
        tools += [Tool(f"{peer} ({mode})", [python, PEERS, peer, mode]) for mode in about["modes"]]
    return tools


def compare_tools(model: Path, tools: list[Tool], scratch: Path) -> dict[str, tuple[float, float]]:
    """Prints the model's rows, and returns each tool's seconds and SQNR."""
    calibration, held_out = read_samples(model, "calibration"), read_samples(model, "held_out")
    np.savez(samples := scratch / "samples.npz", allow_pickle=False, **calibration.inputs)
    want, output, results = infer(model, held_out), scratch / "int8.tflite", {}
    name = model.stem + " (random samples)" * (calibration.are_random or held_out.are_random)
    print_row([name, "float", "", "", "", top1(want, held_out)])
    source = with_signature(model, scratch / "float.tflite")
    for tool in tools:
        try:
            seconds, megabytes = tool.run(source, samples, output)
            got = infer(output, held_out)
        except (Failed, RuntimeError, ValueError) as error:
            print_row(["", tool.name, "failed: " + " ".join(str(error).split())[:160]])
            continue
        results[tool.name] = seconds, (db := sqnr_db(want, got))
        figures = [f"{seconds:.3f}", f"{megabytes:.0f}", f"{db:.1f}", top1(got, held_out)]
        print_row(["", tool.name, *figures])
    return results


def print_summary(tools: list[Tool], by_model: list[dict[str, tuple[float, float]]]) -> None:
    pairs = defaultdict(list)
    for ours in (tool.name for tool in tools if tool.is_tare):
        for theirs in (tool.name for tool in tools if not tool.is_tare):
            for results in by_model:
                if ours in results and theirs in results:
                    pairs[ours, theirs].append((results[ours], results[theirs]))
    print()
    for (ours, theirs), rows in pairs.items():
        speed = summary([peer[0] / own[0] for own, peer in rows])
        gain = statistics.mean(own[1] - peer[1] for own, peer in rows)
        print(f"- {ours} against {theirs}: speed {speed}; SQNR {gain:+.1f} dB on average.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path, help="float .tflite files, or folders")
    for peer in ("converter", "litert-quantizer"):
        parser.add_argument(
            f"--{peer}", metavar="PYTHON", default=sys.executable, help="an interpreter that has it"
        )
    options = parser.parse_args()
    print(f"{machine()}.")
    tools = find_tools(
        {"converter": options.converter, "litert-quantizer": options.litert_quantizer}
    )
    print_header(["Model", "Tool", "Seconds", "Peak MB", "SQNR, dB", "Top-1"], 2)
    by_model = []
    with tempfile.TemporaryDirectory() as scratch:
        for model in find_models(options.models):
            try:
                by_model.append(compare_tools(model, tools, Path(scratch)))
            except (KeyError, RuntimeError, ValueError) as error:
                print_row(
                    [model.stem, "float", f"LiteRT cannot run it on these samples: {error!r}"]
                )
    print_summary(tools, by_model)


if __name__ == "__main__":
    main()
