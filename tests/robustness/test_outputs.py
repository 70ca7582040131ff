"""Whatever goes wrong, each command leaves no partial output, and every old file as it was."""

import ctypes
import os
import resource
import shutil
import signal
import subprocess

import numpy as np
import pytest

from support.command import TARE, tare
from support.networks import Network

# Each is followed by the path to write.
WRITERS = {
    "quantize": "quantize float.tflite --min-sqnr none -o",
    "run": "run float.tflite -o",
    "html": "compare float.tflite int8.tflite --html",
    "csv": "compare float.tflite int8.tflite --csv",
    "export": "export int8.tflite -o",
}
SHAPE = [8, 8, 3]
PR_CAPBSET_DROP, CAP_DAC_OVERRIDE = 24, 1
each_writer = pytest.mark.parametrize("writer", WRITERS)


def words(writer, output, data="x.npy"):
    return [*WRITERS[writer].split(), output, "--data", data]


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder, n = tmp_path_factory.mktemp("originals"), Network()
    x = n.conv(n.conv(n.input([1, *SHAPE]), 32, "first"), 32, "second")
    (folder / "float.tflite").write_bytes(n.build([n.dense(x, 4, "logits")]))
    samples = n.rng.random([4, *SHAPE], np.float32)
    (folder / "many").mkdir()
    for path, array in {"x": samples, "many/x": samples, "y": np.arange(4)}.items():
        np.save(folder / path, array)
    (folder / "old").write_text("old")
    tare(*words("quantize", "int8.tflite"), "--target", "micro", cwd=folder)
    return folder


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def folder(originals, tmp_path, monkeypatch):
    """The working folder, which must end as it began."""
    folder = shutil.copytree(originals, tmp_path / "work")
    monkeypatch.chdir(folder)
    (folder / "soft").symlink_to("x.npy")
    (folder / "hard").hardlink_to(folder / "x.npy")
    before = contents(folder)
    yield folder
    assert contents(folder) == before


@each_writer
def test_a_disk_that_fills(writer, folder):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    for output in ("old", "new"):
        done = tare(*words(writer, output), status=2, preexec_fn=limit)
        assert f"cannot write {output}" in done.stderr
    assert "No space left" in tare(*words(writer, "/dev/full"), status=2).stderr


def obey_permissions():
    """Root may write anywhere, unless it gives that up."""
    if os.getuid() == 0:
        ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE, 0, 0, 0)


@each_writer
def test_an_unwritable_path_is_reported_before_a_sample_is_read(writer, folder):
    (folder / "many").chmod(0o555)
    (folder / "old").chmod(0o444)
    for output in ("many/new", "many", "old", "absent/new"):
        done = tare(*words(writer, output, data="y.npy"), status=2, preexec_fn=obey_permissions)
        assert f"cannot write {output}:" in done.stderr
    assert "y.npy" in tare(*words(writer, "new", data="y.npy"), status=2).stderr


@each_writer
def test_no_input_is_overwritten(writer, folder, tmp_path):
    models = [word for word in WRITERS[writer].split() if word.endswith(".tflite")]
    (tmp_path / "link").symlink_to(folder / models[-1])
    for output in [*models, "../link", "x.npy", "./many/../x.npy", "soft", "hard"]:
        assert "choose another path" in tare(*words(writer, output), status=2).stderr
    assert "among the samples" in tare(*words(writer, "many/x.npy", "many"), status=2).stderr
    assert "the labels" in tare(*words(writer, "y.npy"), "--labels", "y.npy", status=2).stderr


@each_writer
def test_a_closed_pipe_as_the_output(writer, folder):
    reader, pipe = os.pipe()
    os.close(reader)
    done = tare(*words(writer, f"/dev/fd/{pipe}"), status=2, pass_fds=[pipe])
    os.close(pipe)
    assert "cannot write" in done.stderr


def has_output_open(process, folder):
    """The output has no name yet, so it shows as a deleted file of its folder."""
    listing = subprocess.run(
        ["ls", "-l", f"/proc/{process.pid}/fd"], capture_output=True, check=False
    )
    return os.fsencode(folder / "#") in listing.stdout


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("writer", ["quantize", "run", "html"])
def test_a_signal_during_the_work(writer, stop, folder, tmp_path):
    np.lib.format.open_memmap(tmp_path / "long.npy", "w+", np.float32, (1_000_000, *SHAPE))
    command = ["env", "--default-signal=INT", TARE, *words(writer, "old", "../long.npy")]
    with subprocess.Popen(command) as job:
        while not has_output_open(job, folder):
            assert job.poll() is None
        job.send_signal(stop)
        assert job.wait() == -stop


def test_a_signal_where_no_stage_reports_progress(folder, tmp_path):
    os.mkfifo(tmp_path / "model")
    command = [TARE, "quantize", "../model", "--scheme", "float16", "-o", "old"]
    with subprocess.Popen(command) as job:
        with (tmp_path / "model").open("wb") as pipe:
            job.terminate()
            pipe.write((folder / "float.tflite").read_bytes())
        assert job.wait() == -signal.SIGTERM
