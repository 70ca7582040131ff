"""Installs outside the checkout, and uses the result as an application would."""

import os
import re
import subprocess
import sys
import venv
from pathlib import Path

import numpy as np
import pytest

from support import runtimes
from support.builder import parse
from support.engines import ROOT

DEMO = ROOT / "demo"


def call(*command, **more):
    done = subprocess.run(command, capture_output=True, check=False, **more)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()
    return done.stdout.decode()


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    call("cmake", "--install", ROOT / "build", "--prefix", folder)
    return folder


def test_libraries_define_only_public_names(prefix):
    for flag, name in [("-g", "libtare.a"), ("-D", "libtare.so")]:
        symbols = call("nm", flag, "--defined-only", "-j", next(prefix.rglob(name))).split()
        assert "tare_quantize" in symbols
        assert [symbol for symbol in symbols if not symbol.startswith("tare_")] == []


def test_each_header_stands_alone_in_c_and_cpp(prefix):
    headers = sorted((prefix / "include/tare").iterdir())
    strict = ["-fsyntax-only", "-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-I{prefix}/include"]
    call("cc", "-xc", "-std=c11", *strict, *headers)
    call("c++", "-xc++", "-std=c++11", *strict, *headers)
    umbrella = (prefix / "include/tare/tare.h").read_text()
    assert [h.name for h in headers if f'"tare/{h.name}"' not in umbrella] == ["tare.h"]


def test_the_examples_build_with_cmake_and_agree_with_micro(prefix, tmp_path):
    call("cmake", "-GNinja", "-S", ROOT / "examples", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    call("ninja", cwd=tmp_path)
    model = tmp_path / "int8.tflite"
    call(tmp_path / "quantize", DEMO / "fashion.tflite", DEMO / "calibration.npz", model)
    images = np.load(DEMO / "held_out.npz")["image"][:50]
    classes = call(tmp_path / "classify", model, input=images.tobytes()).split()

    graph = parse(model.read_bytes()).subgraphs[0]
    grid = graph.tensors[graph.inputs[0]].quantization
    codes = np.clip(np.floor(images / grid.scale + 0.5) + grid.zeroPoint, -128, 127).astype(np.int8)
    scores = runtimes.micro(model.read_bytes(), [[image[None]] for image in codes])
    assert classes == [str(row[0].argmax()) for row in scores]


def test_pkg_config_links_statically(prefix, tmp_path):
    environment = {**os.environ, "PKG_CONFIG_PATH": str(next(prefix.rglob("pkgconfig")))}
    flags = call("pkg-config", "--cflags", "--libs", "--static", "tare", env=environment)
    flags = flags.replace("-ltare", "-l:libtare.a").split()
    call("cc", ROOT / "examples/quantize.c", *flags, cwd=tmp_path)
    call(tmp_path / "a.out", DEMO / "fashion.tflite", DEMO / "calibration.npz", tmp_path / "out")
    assert parse((tmp_path / "out").read_bytes()).subgraphs


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("qu", "quantize"), ("params --sy", "--symmetric"), ("params --type i", "int8 int16")],
)
def test_completion(prefix, typed, offered):
    script = f"""
        source share/bash-completion/completions/tare
        COMP_WORDS=(bin/tare {typed}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _tare bin/tare "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[*]}}"
    """
    assert call("bash", "-c", script, cwd=prefix) == offered + "\n"


def test_the_man_page_has_the_commands(prefix):
    page = (prefix / "share/man/man1/tare.1").read_text()
    assert ".SS tare compare FLOAT QUANTIZED\n" in page
    assert r"\-\-\&min\-sqnr" in page


def test_the_debian_package_quantizes(tmp_path):
    call("cpack", "--config", ROOT / "build/CPackConfig.cmake", cwd=tmp_path)
    (package,) = tmp_path.glob("*.deb")
    assert "libjansson" in call("dpkg-deb", "--field", package, "Depends")
    call("dpkg-deb", "--extract", package, tmp_path / "root")
    files = [DEMO / "fashion.tflite", "--data", DEMO / "calibration.npz", "-o", tmp_path / "out"]
    call(tmp_path / "root/usr/bin/tare", "quantize", *files)
    assert parse((tmp_path / "out").read_bytes()).subgraphs


WHEEL_USER = """
import sys, tare
tare.quantize(sys.argv[1], sys.argv[2], output="from_python")
print(open("/proc/self/maps").read())
"""


@pytest.mark.skipif(not os.environ.get("TARE_TEST_ALL"), reason="it builds the library again")
def test_a_wheel_needs_nothing_but_the_c_library(tmp_path):
    pip = [sys.executable, "-m", "pip"]
    unoptimized = "--config-settings=cmake.build-type=None"  # which compiles far sooner
    call(*pip, "wheel", "--no-build-isolation", "--no-deps", unoptimized, ROOT, cwd=tmp_path)
    (wheel,) = tmp_path.glob("tare_quant-*.whl")
    home = tmp_path / "environment"
    venv.create(home, symlinks=True)
    call(*pip, "--python", home / "bin/python", "install", "--no-index", "--no-deps", wheel)
    (next(home.rglob("site-packages")) / "numpy.pth").write_text(str(Path(np.__file__).parents[1]))

    model, samples = DEMO / "fashion.tflite", DEMO / "calibration.npz"
    call(home / "bin/tare", "quantize", model, "--data", samples, "-o", tmp_path / "from_command")
    mapped = call(home / "bin/python", "-Ic", WHEEL_USER, model, samples, cwd=tmp_path)
    assert (tmp_path / "from_python").read_bytes() == (tmp_path / "from_command").read_bytes()
    assert re.search(rf"{home}/\S+/libjansson", mapped)
    for binary in home / "bin/tare", next(home.rglob("libtare.so")):
        loaded = re.findall(r"(\S+) => (\S+)", call("ldd", binary))
        outside = {name for name, path in loaded if not path.startswith(str(home))}
        assert outside <= {"libc.so.6", "libm.so.6"} < {name for name, _ in loaded}
