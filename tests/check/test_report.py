"""Warnings, compiled models, and what `check` prints."""

import re

import numpy as np
import pytest

from check import faults
from check.single_operators import sample, single_operator
from format.files import rewrite
from support import runtimes
from support.builder import Builder
from support.command import tare, tare_json
from support.engines import ROOT


@pytest.fixture
def saved(tmp_path):
    def save(model):
        (tmp_path / "model.tflite").write_bytes(model)
        return tmp_path / "model.tflite"

    return save


def chain(*steps, name=None):
    """Each step is an operator and its output's scale, or None for float32."""
    b = Builder()
    y = b.input([1, 4], np.int8, scale=0.1)
    for operator, scale in steps:
        output = b.tensor([1, 4], np.float32 if scale is None else np.int8, scale, name=name)
        y = b.op(operator, [y], output, version=2 if operator == "RELU" else 1)
    return b.build([y])


RELU, TO_FLOAT, TO_INT8 = ("RELU", 0.1), ("DEQUANTIZE", None), ("QUANTIZE", 0.1)
ISLAND = chain(RELU, TO_FLOAT, ("SIN", None), TO_INT8, RELU)


def rules(report):
    return {finding["rule"] for finding in report["findings"]} - {"low-version"}


@pytest.mark.parametrize(
    ("model", "target", "expected"),
    [
        (ISLAND, "litert", {"float-operator"}),
        (chain(RELU, TO_FLOAT, ("SIN", None)), "litert", set()),
        (chain(RELU, TO_FLOAT, TO_INT8), "litert", {"requantization"}),
        (chain(TO_INT8), "litert", {"requantization"}),
        (chain(("QUANTIZE", 0.2)), "litert", set()),
        (chain(RELU, TO_FLOAT), "edgetpu", {"cpu-boundary"}),
        (single_operator("DIV", "int8"), "micro", {"integer-division"}),
        (faults.softmax(1000), "micro", {"softmax-row"}),
        (faults.add(2**-9), "litert", {"delegate-fallback"}),
        (faults.layer(bias_factor=1.01), "litert", {"bias-scale"}),
        (faults.layer(scales=(0.01, -0.02, 0.03, 0.04)), "micro", {"scale"}),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else str(value),
)
def test_warnings_leave_the_status_zero(saved, model, target, expected):
    assert rules(tare_json("check", saved(model), "--target", target)) == expected


def test_a_low_version_is_a_warning(saved):
    assert tare_json("check", saved(faults.layer(version=3)))["findings"] == []
    assert tare_json("check", saved(faults.layer()))["findings"][0]["rule"] == "low-version"


def test_an_island_is_an_error_on_an_accelerator(saved):
    report = tare_json("check", saved(ISLAND), "--target", "edgetpu", status=1)
    assert [finding["operator"] for finding in report["findings"]] == [
        "DEQUANTIZE",
        "SIN",
        "QUANTIZE",
    ]
    assert {finding["effect"] for finding in report["findings"]} == {"leaves_accelerator"}


def test_a_finding_has_its_place_and_values(saved):
    report = tare_json("check", saved(faults.layer(zero_point=20, version=3)), status=1)
    (finding,) = report["findings"]
    assert (report["passed"], report["errors"], report["warnings"]) == (False, 1, 0)
    assert (finding["operator"], finding["operator_index"], finding["tensor"]) == (
        "CONV_2D",
        0,
        "t1",
    )
    assert "20" in finding["message"] and "tare quantize" in finding["remedy"]


def test_text_is_short_and_stays_text(saved):
    model = chain(*[("SIN", 0.1)] * 50, name="scope/" * 40 + "\x1b[2J")
    lines = tare("check", saved(model), status=1).stdout.splitlines()
    assert len(lines) < 25 and max(map(len, lines)) <= 100
    assert not any("\x1b" in line for line in lines)
    assert lines[0] == "error [operator-type] will not load or run"
    assert lines[-1] == "failed for litert: 50 errors, 0 warnings"


@pytest.mark.parametrize(
    ("name", "target"), [("edgetpu-custom-op", "edgetpu"), ("ethos-u", "ethos-u")]
)
def test_a_compiled_model_suits_only_its_accelerator(saved, name, target):
    b = Builder()
    path = saved(
        b.build(
            [b.op(name, [b.input([1], np.int8), b.tensor([9], np.uint8)], b.tensor([1], np.int8))]
        )
    )
    assert rules(tare_json("check", path, "--target", target)) == {"compiled"}
    assert f"--target {target}" in " ".join(tare("check", path, status=1).stdout.split())
    assert tare_json("inspect", path)["compiled_for"] == target


def test_micro_misses_constants_after_the_flatbuffer(saved):
    inside = faults.layer()
    outside, samples = rewrite(inside, "outside"), [sample(inside)]
    assert not np.array_equal(runtimes.micro(outside, samples), runtimes.micro(inside, samples))
    assert rules(tare_json("check", saved(outside), "--target", "micro", status=1)) == {"storage"}
    tare("check", saved(outside))


def test_the_manual_lists_every_rule():
    names = re.findall(r'\] =\s+\{"([\w-]+)"', (ROOT / "src/check/rules.c").read_text())
    documented = re.findall(
        r"^\| `([\w-]+)` \|", (ROOT / "docs/targets.md").read_text().split("## Rules")[1], re.M
    )
    assert names and sorted(documented) == sorted(names)
