"""Times tare's engine beside LiteRT's XNNPACK delegate and its reference kernels."""

import argparse
import functools
import json
import math
import multiprocessing
import statistics
import tempfile
import time
from collections import defaultdict
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from common import ROOT, TARE, Failed, call, find_models, machine, print_header, print_row, summary

AVX512 = "-mavx512f -mavx512bw -mavx512vl"
PEAK_FLAGS = {
    "avx2": "-mavx2 -mfma",
    "avxvnni": "-mavx2 -mfma -mavxvnni",
    "avx512": AVX512,
    "avx512vnni": f"{AVX512} -mavx512vnni",
    "neon": "",
    "neondot": "-march=armv8.2-a+dotprod",
}


@functools.cache
def peak_rates(backend: str) -> dict[str, float]:
    """One core's GMAC/s for each kind of model."""
    with tempfile.TemporaryDirectory() as folder:
        program, flags = Path(folder) / "peak", PEAK_FLAGS[backend].split()
        call("cc", "-O2", *flags, "-I", ROOT / "src", ROOT / "bench/peak.c", "-o", program)
        return dict(zip(["float", "int8"], map(float, call(program).split()), strict=True))


def kind_of(model: Path) -> str:
    """By the type of most of what its operators give."""
    graph = schema.Model.GetRootAs(model.read_bytes()).Subgraphs(0)
    operators = map(graph.Operators, range(graph.OperatorsLength()))
    types = [graph.Tensors(op.Outputs(0)).Type() for op in operators if op.OutputsLength()]
    names = schema.TensorType
    kinds = {names.INT8: "int8", names.UINT8: "int8", names.INT16: "16x8", names.FLOAT32: "float"}
    return statistics.mode([kinds[each] for each in types if each in kinds] or ["float"])


def litert_us(model: Path, kernels: Any, threads: int, seconds: float) -> float:
    """The median time of Invoke, called without the Python wrapper's checks."""
    interpreter = Interpreter(
        str(model), num_threads=threads, experimental_op_resolver_type=kernels
    )
    interpreter.allocate_tensors()
    random = np.random.default_rng(0)
    for port in interpreter.get_input_details():
        is_index = port["dtype"] in (np.int32, np.int64)
        values = random.uniform(0, 2 if is_index else 100, port["shape"])
        interpreter.set_tensor(port["index"], values.astype(port["dtype"]))
    invoke = interpreter._interpreter.Invoke
    times: list[float] = []
    end = time.perf_counter() + seconds
    while (start := time.perf_counter()) < end or not times:
        invoke(0)
        times.append(time.perf_counter() - start)
    return 1e6 * statistics.median(times)


def reference_us(model: Path, seconds: float) -> float:
    """NaN if the kernels abort their process, as on a softmax sum of 512 or more."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
        try:
            return child.submit(litert_us, model, OpResolverType.BUILTIN_REF, 1, seconds).result()
        except BrokenProcessPool:
            return math.nan


def tare_bench(model: Path, backend: str, threads: int, seconds: float) -> Any:
    arguments = ["bench", model, "--threads", threads, "--seconds", seconds, "--json"]
    return json.loads(call(TARE, *arguments, environment={"TARE_BACKEND": backend}))


def usable_backends() -> list[str]:
    """Those that this CPU runs, fastest first."""
    found = []
    for backend in reversed(PEAK_FLAGS):
        try:
            tare_bench(ROOT / "demo/fashion.tflite", backend, 1, 1e-3)
        except Failed:
            continue
        found.append(backend)
    return found


def measure(model: Path, options: argparse.Namespace) -> tuple[dict[str, float], int]:
    """Microseconds by engine, and the model's MACs. The engines take turns, so drift hits all."""
    rounds = defaultdict(list)
    for _ in range(options.rounds):
        for backend in options.backends:
            result = tare_bench(model, backend, options.threads, options.seconds)
            rounds[backend].append(result["median_us"])
        counts = {1, options.threads}  # XNNPACK's threads slow a small model down
        rounds["XNNPACK"].append(
            min(litert_us(model, OpResolverType.AUTO, count, options.seconds) for count in counts)
        )
    if options.reference:
        rounds["reference"] = [reference_us(model, options.seconds)]
    return {name: statistics.median(times) for name, times in rounds.items()}, result["macs"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path, help=".tflite files, or folders of them")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=0.25, help="for each engine and round")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--backends", nargs="+", help="default: all the vector ones of this CPU")
    parser.add_argument("--no-reference", dest="reference", action="store_false")
    options = parser.parse_args()
    options.backends = options.backends or usable_backends() or ["portable"]
    return options


def main() -> None:
    options = parse_arguments()
    best = options.backends[0]
    peaks = peak_rates(best) if best in PEAK_FLAGS else {}
    print(f"{machine()}; --threads {options.threads}; ai-edge-litert {version('ai-edge-litert')}.")
    for kind, peak in peaks.items():
        print(f"One core peaks at {peak:.0f} GMAC/s in {kind} on {best}.")
    engines = ["reference"] * options.reference + ["XNNPACK", *options.backends]
    titles = [f"{'tare ' * (name in options.backends)}{name}, us" for name in engines]
    print_header(["Model", "Kind", *titles, "Over XNNPACK", "GMAC/s", "Share of peak"], 2)

    speedups = defaultdict(list)
    for model in find_models(options.models):
        try:
            times, macs = measure(model, options)
        except (Failed, RuntimeError, ValueError) as error:
            print_row([model.stem, "failed: " + " ".join(str(error).split())[:160]])
            continue
        kind, speedup, rate = (
            kind_of(model),
            times["XNNPACK"] / times[best],
            macs / times[best] / 1e3,
        )
        share = f"{rate / peaks[kind] / options.threads:.0%}" if kind in peaks else ""
        cells = ["aborts" if math.isnan(times[name]) else f"{times[name]:,.1f}" for name in engines]
        print_row([model.stem, kind, *cells, f"{speedup:.2f}x", f"{rate:.1f}", share])
        speedups[kind].append(speedup)
    print()
    for kind, ratios in speedups.items():
        print(f"{kind}, tare's speed over XNNPACK's: {summary(ratios)}.")


if __name__ == "__main__":
    main()
