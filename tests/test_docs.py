"""Runs the commands and examples of the manual and of --help, on the demo model.

- In an `sh` block, each line that starts with `tare ` must succeed.
- A `console` block is one such command after "$ ", and all that it prints.
- A `c` block with a `main` is compiled and run.
- A page's `python` blocks are run as one program.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from support.command import TARE, tare, tare_json
from support.engines import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    demo = shutil.copytree(ROOT / "demo", folder / "demo")
    shutil.copy(demo / "fashion.tflite", folder / "model.tflite")
    for name, file in [("samples", "calibration.npz"), ("held_out", "held_out.npz")]:
        (folder / name).mkdir()
        shutil.copy(demo / file, folder / name)
    tare("quantize", "model.tflite", "--data", "samples", "-o", "model_int8.tflite", cwd=folder)
    return folder


@pytest.fixture
def folder(template, tmp_path):
    return shutil.copytree(template, tmp_path / "work")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


def shell(line, folder):
    path = f"{TARE.parent}:{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, "PYTHONPATH": str(ROOT / "build/python")}
    done = subprocess.run(
        line, shell=True, cwd=folder, env=environment, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, f"{line}\n{done.stderr}"
    return done.stdout


@pages
def test_commands(page, folder):
    for block in blocks(page, "sh"):
        for line in block.replace("\\\n", "").splitlines():
            if line.removeprefix("build/").startswith("tare "):
                shell(line.removeprefix("build/"), folder)
    for block in blocks(page, "console"):
        line, _, printed = block.partition("\n")
        assert shell(line.removeprefix("$ "), folder) == printed


@pages
def test_c_examples(page, folder):
    for source in blocks(page, "c"):
        if "int main(" not in source or "<tare/" not in source:
            continue
        (folder / "example.c").write_text(source)
        flags = ["-std=c11", "-Wall", "-Wextra", "-Werror", f"-I{ROOT}/include"]
        flags += [f"-L{ROOT}/build", f"-Wl,-rpath,{ROOT}/build", "-ltare"]
        shell(shlex.join(["cc", "example.c", *flags]) + " && ./a.out", folder)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if "```python" in p.read_text()], ids=lambda page: page.name
)
def test_python_examples(page, folder):
    (folder / "example.py").write_text("".join(blocks(page, "python")))
    shell(shlex.join([sys.executable, "-Werror", "example.py"]), folder)


@pages
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\(docs/([\w-]+\.md)", PAGES[0].read_text()))
    assert listed == {page.name for page in PAGES[1:]}


def test_worked_examples():
    page = (ROOT / "docs/quantization.md").read_text()
    rows = re.findall(r"^\| `(--(?:range|values) .*?)` \| (.*?) \| (.*?) \| (.*?) \|", page, re.M)
    assert len(rows) == 11
    for options, scale, zero_point, codes in rows:
        result = tare_json("params", *options.split())
        assert (f"{result['scale']:g}", str(result["zero_point"])) == (scale, zero_point)
        assert ", ".join(map(str, result["codes"])) == codes


def test_help_examples_use_real_options():
    """With --help at the end, a line is parsed but not run."""
    for command in re.findall(r"^  (\w+)  +[A-Z]", tare("--help").stdout, re.MULTILINE):
        examples = tare(command, "--help").stdout.partition("Examples:\n")[2]
        for line in examples.replace("\\\n", "").splitlines():
            assert tare(*shlex.split(line)[1:], "--help").stderr == ""
