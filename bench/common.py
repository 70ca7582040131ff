"""What the benchmarks share: where things are, the machine's name, and Markdown tables."""

import os
import platform
import re
import statistics
import subprocess
import timeit
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TARE = ROOT / "build/tare"
CPUS = len(os.sched_getaffinity(0))


class Failed(Exception):
    """One tool could not do one model; the benchmark goes on."""


def call(*command: object, environment: Mapping[str, str] | None = None) -> str:
    """Returns the command's standard output."""
    done = subprocess.run(
        [str(word) for word in command],
        capture_output=True,
        text=True,
        env={**os.environ, **(environment or {})},
        check=False,
    )
    if done.returncode:
        last_line = done.stderr.strip().rpartition("\n")[2]
        raise Failed(last_line[:160] or f"exit status {done.returncode}")
    return done.stdout


def best_times(functions: Sequence[Callable[[], object]], rounds: int = 5) -> list[float]:
    """The functions take turns; each one's least time counts, in seconds."""
    times = [[timeit.timeit(function, number=1) for function in functions] for _ in range(rounds)]
    return [min(own) for own in zip(*times, strict=True)]


def find_models(paths: Iterable[Path]) -> list[Path]:
    return [
        model
        for path in paths
        for model in (sorted(path.rglob("*.tflite")) if path.is_dir() else [path])
    ]


def machine() -> str:
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{named[1] if named else platform.machine()}, {CPUS} CPUs"


def print_row(cells: Iterable[object]) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(titles: Sequence[str], text_columns: int = 1) -> None:
    print()
    print_row(titles)
    print_row(["---"] * text_columns + ["--:"] * (len(titles) - text_columns))


def summary(ratios: Sequence[float]) -> str:
    mean = statistics.geometric_mean(ratios)
    return f"{mean:.2f}x in geometric mean, and at least {min(ratios):.2f}x ({len(ratios)} models)"
