"""tare's engine on every back end: native where this CPU has it, else emulated or under qemu.

TARE_TEST_BUILD=sanitized takes the native back ends from that build, and TARE_TEST_BACKENDS=a,b
tests only those. A back end whose build is absent is left out, except under TARE_TEST_ALL=1.
"""

import functools
import json
import os
import platform
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build" / os.environ.get("TARE_TEST_BUILD", "")
CPU_FLAGS = {
    "x86_64": {
        "avx2": {"avx2", "fma"},
        "avxvnni": {"avx_vnni"},
        "avx512": {"avx512bw", "avx512dq", "avx512vl"},
        "avx512vnni": {"avx512_vnni"},
    },
    "aarch64": {"neon": set(), "neondot": {"asimddp"}},
}


class Rejected(Exception):
    """tare refused the model with an error, as opposed to crashing."""


@dataclass(frozen=True)
class Backend:
    name: str
    build: Path
    launcher: tuple = ()

    def call(self, driver, *arguments, stdin=b""):
        """Runs a program of tests/drivers, and returns its standard output."""
        with tempfile.TemporaryFile() as stream:
            stream.write(stdin)
            stream.seek(0)
            done = subprocess.run(
                [*self.launcher, self.build / "tests" / driver, *map(str, arguments)],
                stdin=stream,
                capture_output=True,
                env={**os.environ, "TARE_BACKEND": self.name},
                check=False,
            )
        message = done.stderr.decode(errors="replace")
        if done.returncode == 2:
            raise Rejected(message.strip())
        assert done.returncode == 0, f"{driver} on {self.name} exited {done.returncode}: {message}"
        return done.stdout


@functools.cache
def backends():
    """The native ones come first, fastest first."""
    present = set(Path("/proc/cpuinfo").read_text().split())
    own = CPU_FLAGS[platform.machine()]
    found = [Backend(name, BUILD) for name in reversed(own) if own[name] <= present]
    found.append(Backend("portable", BUILD))
    if platform.machine() == "x86_64":
        found += [Backend(name, ROOT / "build/emulated") for name in own if own[name] - present]
        qemu = ("qemu-aarch64", "-cpu", "neoverse-n1")
        found += [Backend(name, ROOT / "build/aarch64", qemu) for name in CPU_FLAGS["aarch64"]]
    if wanted := os.environ.get("TARE_TEST_BACKENDS"):
        return [backend for backend in found if backend.name in wanted.split(",")]
    everything = os.environ.get("TARE_TEST_ALL")
    return [b for b in found if everything or b.build == BUILD or b.build.exists()]


def run(model, samples, backend=None, threads=1, fused=True, single_rounding=False):
    """Like the functions of `runtimes`."""
    with tempfile.NamedTemporaryFile(suffix=".tflite") as file:
        file.write(model)
        file.flush()
        stream = (backend or backends()[0]).call(
            "run_model",
            file.name,
            threads,
            "fused" if fused else "layered",
            "single" if single_rounding else "double",
            len(samples),
            stdin=b"".join(value.tobytes() for sample in samples for value in sample),
        )
    header, data = stream.split(b"\n\n", 1)
    ports = [line.split() for line in header.decode().splitlines()]
    results, offset = [], 0
    for _ in samples:
        results.append([])
        for dtype, dims in ports:
            shape = json.loads(dims)
            values = np.frombuffer(data, dtype, int(np.prod(shape)), offset)
            results[-1].append(values.reshape(shape))
            offset += values.nbytes
    return results


def assert_same(got, want, tolerance=0.0, label=""):
    """Integers are equal. Floats agree to `tolerance` times the output's largest magnitude."""
    for got_sample, want_sample in zip(got, want, strict=True):
        for ours, theirs in zip(got_sample, want_sample, strict=True):
            assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), label
            if ours.dtype.kind == "f":
                largest = np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
                np.testing.assert_allclose(ours, theirs, 0, tolerance * largest, err_msg=label)
            else:
                np.testing.assert_array_equal(ours, theirs, err_msg=label)


def assert_matches(runtime, model, samples, tolerance=1e-5):
    """tare gives what `runtime` gives on every back end, with one thread and with several.

    Each call starts a dozen processes, so put many independent cases into one model.
    """
    want = runtime(model, samples)
    for backend in backends():
        for threads, fused in [(3, True)] if backend.launcher else [(1, False), (3, True)]:
            got = run(model, samples, backend, threads, fused)
            assert_same(got, want, tolerance, f"{backend.name}, {threads} threads, fused={fused}")
