"""How each command's time and memory grow when one dimension of the job grows tenfold."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from common import ROOT, TARE, machine, print_header, print_row

sys.path.append(str(ROOT / "tests"))
from support.builder import options
from support.networks import RELU, Network

# A model, the shape of its input, and the number of samples.
Job = tuple[bytes, list[int], int]
SAMPLES = 20
COMMANDS = {
    "inspect": "inspect {model} --json",
    "check": "check {model} --target micro",
    "run": "run {model} --data {data} -o {scratch}",
    "quantize, fast": "quantize {model} --data {data} -o {int8} --effort fast --min-sqnr none",
    "quantize": "quantize {model} --data {data} -o {scratch} --min-sqnr none",
    "compare": "compare {model} {int8} --data {data} --html {scratch}",
}


def convolutions(side: int, samples: int) -> Job:
    n, shape = Network(), [1, side, side, 3]
    x = n.conv(n.input(shape), 8, "first")
    x = n.conv(n.depthwise(x, "depthwise"), 8, "pointwise", size=1)
    return n.build([n.conv(x, 2, "last", activation=0)]), shape, samples


def many_samples(times: int) -> Job:
    return convolutions(64, 1000 * times)


def many_pixels(times: int) -> Job:
    return convolutions(round((400_000 * times) ** 0.5), SAMPLES)


def many_weights(times: int) -> Job:
    n, width = Network(), round((6_250_000 * times) ** 0.5)
    x = n.input([1, width])
    for layer in range(4):
        x = n.dense(x, width, f"dense{layer}", RELU)
    return n.build([x]), [1, width], SAMPLES


def deep_chain(times: int) -> Job:
    n = Network()
    x = n.input([1, 32])
    for block in range(200 * times):
        y = n.dense(n.each("TANH", [x], f"tanh{block}"), 32, f"dense{block}", gains=0.02)
        y = n.reshape(n.each("RELU", [y], f"relu{block}"), [1, 32], f"same{block}")
        x = n.each("SUB" if block % 2 else "ADD", [x, y], f"sum{block}")
    return n.build([x]), [1, 32], SAMPLES


def unrolled_loop(times: int) -> Job:
    """The steps share their weights, and each one's state lives until the end."""
    n, steps, table = Network(), 250 * times, options("FullyConnected")
    x, weights = n.input([1, steps, 16]), n.constant(n.rng.normal(0, 0.1, (16, 16)), np.float32)
    states: list[Any] = []
    for step in range(steps):
        row = n.op("GATHER", [x, n.constant(step)], n.tensor([1, 16]), options("Gather", axis=1))
        both = n.each("ADD", [row, states[-1] if states else row], f"sum{step}")
        mixed = n.op("FULLY_CONNECTED", [both, weights, None], n.tensor([1, 16]), table)
        states.append(n.each("TANH", [mixed], f"state{step}"))
    return n.build([n.join(states, "states")]), [1, steps, 16], SAMPLES


def many_branches(times: int) -> Job:
    """Each is an output, with operators that simplifying takes out."""
    n = Network()
    x, outputs = n.input([1, 8]), []
    for branch in range(200 * times):
        y = n.reshape(n.dense(x, 8, f"dense{branch}"), [1, 2, 4], f"split{branch}")
        y = n.each(
            "MUL", [n.reshape(y, [1, 8], f"flat{branch}"), n.constant(2.0)], f"twice{branch}"
        )
        outputs.append(n.each("RELU", [y], f"output{branch}"))
    return n.build(outputs), [1, 8], SAMPLES


JOBS: dict[str, Callable[[int], Job]] = {
    "samples": many_samples,
    "weights": many_weights,
    "pixels": many_pixels,
    "chain": deep_chain,
    "unrolled": unrolled_loop,
    "branches": many_branches,
}


def files_for(job: str, times: int, folder: Path) -> dict[str, Path]:
    endings = {"model": "tflite", "int8": "int8.tflite", "data": "npy", "scratch": "out"}
    files = {role: folder / f"{job}{times}.{ending}" for role, ending in endings.items()}
    if not files["data"].exists():
        model, shape, samples = JOBS[job](times)
        files["model"].write_bytes(model)
        np.save(files["data"], np.random.default_rng(0).random([samples, *shape[1:]], np.float32))
    return files


def measure(command: str, files: dict[str, Path]) -> tuple[float, float]:
    """Seconds, and peak megabytes. GNU time keeps this process's memory out of the figure."""
    words = [word.format(**files) for word in command.split()]
    start = time.perf_counter()
    done = subprocess.run(
        ["time", "-qf%M", TARE, *words],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        check=False,
    )
    if done.returncode > 1:
        sys.exit(os.fsdecode(done.stderr))
    return time.perf_counter() - start, int(done.stderr.split()[-1]) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--job", action="append", choices=JOBS)
    parser.add_argument("--command", action="append", choices=COMMANDS)
    parser.add_argument("--keep", type=Path, help="a folder to keep the models and samples in")
    arguments = parser.parse_args()
    print(machine())
    print_header(["Job", "Command", "s", "s, tenfold", "MB", "MB, tenfold"], text_columns=2)
    for job in arguments.job or JOBS:
        with tempfile.TemporaryDirectory() as folder:
            sizes = [files_for(job, times, arguments.keep or Path(folder)) for times in (1, 10)]
            for name in arguments.command or COMMANDS:
                seconds, peaks = zip(
                    *(measure(COMMANDS[name], files) for files in sizes), strict=True
                )
                print_row([job, name, *(f"{s:.2f}" for s in seconds), *map(round, peaks)])


if __name__ == "__main__":
    main()
