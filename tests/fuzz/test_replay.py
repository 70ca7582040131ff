"""A quick, seeded pass of each fuzz target, under the sanitizers if that build exists."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

from fuzz.seeds import network, write_seeds
from support import calls
from support.engines import BUILD, ROOT
from support.graphs import RandomGraph

MUTATIONS = {"model": 2000, "run": 6000, "quantize": 1500, "samples": 6000}
STARVED_REQUESTS = 50


def call(name, *arguments):
    programs = [build / "tests/fuzz" / name for build in (ROOT / "build/sanitized", BUILD)]
    command = [next(filter(Path.exists, programs)), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    assert done.returncode == 0, done.stderr[-10_000:]


@pytest.mark.parametrize("target", MUTATIONS)
def test_replay(target, tmp_path):
    seeds = write_seeds(target, tmp_path)
    call(f"fuzz_{target}", MUTATIONS[target] // len(seeds), *seeds)


def loop():
    calls.add_loop(graph := RandomGraph(0), graph.integers(3))
    return graph.build()


@pytest.mark.parametrize(("make", "shape"), [(network, [12, 4, 4, 3]), (loop, [3, 4, 1, 5])])
def test_failed_allocations(make, shape, tmp_path):
    model, samples = tmp_path / "model.tflite", tmp_path / "samples.npz"
    model.write_bytes(make())
    np.savez_compressed(samples, np.random.default_rng(0).random(shape, np.float32))
    call("starve", model, samples, tmp_path / "out", STARVED_REQUESTS)
