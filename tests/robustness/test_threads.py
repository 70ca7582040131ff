"""The thread count follows the CPU affinity, and changes no byte of any output."""

import os
import resource
import subprocess
from pathlib import Path

import numpy as np
import pytest

from support.command import TARE, tare
from support.engines import ROOT
from support.networks import Network

DEMO = ROOT / "demo"
MODEL = DEMO / "fashion.tflite"


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("threads")
    arrays = dict(np.load(DEMO / "held_out.npz"))
    for name, count in {"some": 70, "one": 1}.items():
        np.savez(folder / name, **{key: array[:count] for key, array in arrays.items()})
    tare("quantize", MODEL, "--data", "some.npz", "-o", "int8.tflite", "--effort=fast", cwd=folder)
    return folder


@pytest.mark.parametrize(
    "command",
    [
        "quantize FLOAT --data some.npz -o out",
        "quantize FLOAT --data some.npz -o out --effort fast --calibration entropy",
        "quantize FLOAT --data some.npz -o out --calibration ema --min-sqnr 34",
        "quantize FLOAT --data some.npz -o out --scheme 16x8 --augment",
        "quantize FLOAT --data some.npz -o out --scheme dynamic",
        "run FLOAT --data some.npz -o out",
        "run FLOAT --data one.npz -o out --tensor *",
        "run int8.tflite --data one.npz -o out",
        "compare FLOAT int8.tflite --data some.npz --html out",
    ],
)
def test_the_same_bytes(command, inputs):
    words = [MODEL if word == "FLOAT" else word for word in command.split()]
    results = set()
    for threads in (1, 2, 16):
        done = tare(*words, "--json", "--threads", threads, cwd=inputs)
        results.add((done.stdout, done.stderr, (inputs / "out").read_bytes()))
    assert len(results) == 1


@pytest.mark.parametrize("cpus", range(1, min(len(os.sched_getaffinity(0)), 2) + 1))
def test_one_thread_for_each_allowed_cpu(cpus, tmp_path):
    shape = np.load(DEMO / "calibration.npz")["image"].shape[1:]
    np.lib.format.open_memmap(tmp_path / "long.npy", "w+", np.float32, (1_000_000, *shape))
    allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cpus]))
    command = ["taskset", "-c", allowed, TARE, "run", MODEL, "--data", "long.npy", "-o", "out"]
    with subprocess.Popen(command, cwd=tmp_path) as job:
        process = Path(f"/proc/{job.pid}")
        while "wchar: 0\n" in (process / "io").read_text():  # until the first row is written
            assert job.poll() is None
        threads = len(list((process / "task").iterdir()))
        job.kill()
    assert threads == cpus


@pytest.mark.parametrize(
    "command", ["quantize m.tflite -o out --without bias", "compare m.tflite m.tflite"]
)
def test_no_more_threads_than_the_memory_holds(command, tmp_path):
    n, shape, memory = Network(), [1, 400, 400, 1], 200 << 20
    wide = n.conv(n.input(shape), 32, "wide", size=1)  # 20 MB, for each thread that has a sample
    (tmp_path / "m.tflite").write_bytes(n.build([n.conv(wide, 1, "narrow", size=1)]))
    np.save(tmp_path / "x.npy", n.rng.random([16, *shape[1:]], np.float32))
    done = subprocess.run(
        ["time", "-f%M", TARE, *command.split(), "--data", "x.npy", "--threads", "16"],
        cwd=tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_RSS, (memory, memory)),
        capture_output=True,
        check=True,
    )
    assert int(done.stderr.split()[-1]) << 10 < 1.5 * memory
