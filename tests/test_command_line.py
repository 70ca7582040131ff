"""What every command shares: help, mistakes, exit statuses, streams and signals; and `params`."""

import os
import pty
import re
import signal
import subprocess

import pytest

from support.command import TARE, tare, tare_json
from support.engines import ROOT

MODEL = ROOT / "demo/fashion.tflite"


def test_every_command_has_help_that_fits():
    commands = re.findall(r"^  (\w+)  +[A-Z]", tare("--help").stdout, re.MULTILINE)
    assert {"params", "bench"} <= set(commands)
    for command in commands:
        text = tare(command, "--help").stdout
        assert text == tare("help", command).stdout
        assert f"Examples:\n  tare {command} " in text
        assert max(map(len, text.splitlines())) <= 100
    assert re.fullmatch(r"tare \d+\.\d+\.\d+\n", tare("--version").stdout)
    assert tare(status=2).stderr.startswith("Usage:")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("parmas", "did you mean params?"),
        ("xyzzy", "'tare --help' lists them"),
        ("params --symetric", "did you mean --symmetric?"),
        ("params --rang=0:1", "did you mean --range?"),
        ("params --range 0:1 --type INT8", "did you mean int8?"),
        ("params --range", "--range: missing argument"),
        ("params --range --json", "--range needs a value"),
        ("params --range 0:1 --range 0:2", "given twice"),
        ("params --range 0:1 extra", "'extra' is one argument too many"),
        ("params --range 6", "LO:HI"),
        ("params --range 6:0", "lower end first"),
        ("params --range 0:inf", "'inf' is not a finite"),
        ("params --values 1,,2", "'' is not a finite"),
        ("params --scale 0", "must be positive"),
        ("params --scale 1 --zero-point 128", "from -128 to 127"),
        ("params --zero-point 1", "needs --scale"),
        ("params", "needs --range, --values or --scale"),
        ("bench", "needs MODEL"),
        ("bench model --threads 0", "at least 1"),
        ("bench model --threads two", "whole number"),
        ("bench \033[2J.tflite", "\\x1b[2J.tflite"),
    ],
)
def test_a_mistake_gets_one_clear_line(call, message):
    done = tare(*call.split(), status=2)
    assert done.stdout == ""
    assert re.fullmatch("error: .*\n", done.stderr)
    assert message in done.stderr


def test_params_shows_its_working():
    call = ["params", "--range", "-1.8:2.4", "--values", "-9,0,1"]
    result = tare_json(*call)
    assert result["scale"] == pytest.approx(4.2 / 255)
    assert (result["zero_point"], result["codes"]) == (-19, [-128, -19, 42])
    assert result["covered"] == pytest.approx([-109 * 4.2 / 255, 146 * 4.2 / 255])
    assert result["clipped"] == [True, False, False]
    assert result["errors"][1:] == pytest.approx([0, 61 * 4.2 / 255 - 1], abs=1e-6)
    assert "S = (2.4 + 1.8) / 255 = 0.0164706" in tare(*call).stdout
    assert "widened to [0, 6]" in tare("params", "--range", "2:6").stdout
    assert "the least that tare uses" in tare("params", "--range", "0:0").stdout


@pytest.mark.parametrize(
    ("options", "codes"),
    [
        ("--symmetric", [27, -11, 77, -48, 0, 127]),
        ("--type uint8", [110, 53, 183, 0, 70, 255]),
        ("--scale 1 --zero-point -3", [-2, -4, 0, -5, -3, 3]),
        ("--scale 1 --rounding even", [1, 0, 3, -2, 0, 6]),
        ("--scale 1 --rounding zero", [1, 0, 3, -2, 0, 5]),
    ],
)
def test_params_options(options, codes):
    result = tare_json("params", "--values", "1.2,-0.5,3.4,-2.1,0,5.6", *options.split())
    assert result["codes"] == codes


def params_into(stream):
    call = [TARE, "params", "--range", "0:1"]
    return subprocess.run(call, stdout=stream, stderr=subprocess.PIPE, text=True, check=False)


def test_a_full_disk_is_an_error():
    with open("/dev/full", "w") as full:
        done = params_into(full)
    assert done.returncode == 2
    assert "cannot write to standard output" in done.stderr


def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    done = params_into(writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, "")


def test_a_terminal_shows_progress_until_ctrl_c():
    terminal, its_end = pty.openpty()
    with subprocess.Popen(
        [TARE, "bench", MODEL, "--seconds", "60", "--threads", "1"],
        stdout=subprocess.PIPE,
        stderr=its_end,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # noqa: PLW1509
    ) as process:
        os.close(its_end)
        assert os.read(terminal, 1000).startswith(b"\rtiming [")
        process.send_signal(signal.SIGINT)
        assert process.stdout.read() == b""
    os.close(terminal)
    assert process.returncode == -signal.SIGINT
    assert tare("bench", MODEL, "--seconds", 0.15).stderr == ""
