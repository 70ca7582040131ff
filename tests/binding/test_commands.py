"""The binding gives what the command gives."""

import html
import json
import os
import signal
import threading
import typing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tare
from support import runtimes
from support.command import tare as command
from support.command import tare_json
from support.engines import ROOT
from tare import _fields, _library, _options

MODEL, SAMPLES, HELD_OUT = (
    ROOT / "demo" / name for name in ("fashion.tflite", "calibration.npz", "held_out.npz")
)
IMAGES = np.load(SAMPLES)["image"][:32]
ENDLESS = np.broadcast_to(IMAGES[0], (10**6, 28, 28, 1))  # far more than a moment of work


@pytest.fixture(scope="module")
def int8(tmp_path_factory):
    path = tmp_path_factory.mktemp("python") / "int8.tflite"
    tare.quantize(MODEL, IMAGES, io="int8", effort="fast", output=path)
    return path


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, ""),
        ({"target": "ethos-u", "min_sqnr": "none"}, "--target ethos-u --min-sqnr none"),
        ({"augment": True, "keep_outliers": False, "io": None}, "--augment"),
        ({"keep": {"*stem*": "int16"}}, "--keep *stem*=int16"),
        ({"range": {"image": (-1, 2.5)}}, "--range image=-1:2.5"),
        ({"without": ["refit", "trim"]}, "--without refit --without trim"),
        ({"effort": "fast"}, "--effort fast"),
    ],
)
def test_quantize(tmp_path, options, words):
    np.save(tmp_path / "images.npy", IMAGES)
    files = ["--data", tmp_path / "images.npy", "-o", tmp_path / "out"]
    report = tare_json("quantize", MODEL, *files, *words.split())
    result = tare.quantize(MODEL.read_bytes(), IMAGES, **options)
    assert result.model == (tmp_path / "out").read_bytes()
    assert result.report.data == report


def test_a_scheme_without_samples():
    assert tare.quantize(MODEL, scheme="float16").report["scheme"] == "float16"


def test_compare(int8, tmp_path):
    report = tare.compare(MODEL, int8, HELD_OUT, layer_samples=20)
    words = ["compare", MODEL, int8, "--data", HELD_OUT, "--layer-samples", 20]
    assert f"{report}\n" == command(*words, "--html", tmp_path / "expected").stdout
    report.save(tmp_path / "page.HTML")
    report.save(tmp_path / "all.json")
    page = (tmp_path / "expected").read_text()
    assert (tmp_path / "page.HTML").read_text() == page
    assert json.loads((tmp_path / "all.json").read_text()) == dict(report)
    assert html.unescape(report._repr_html_().split('srcdoc="')[1].split('"')[0]) == page
    assert report and not tare.compare(MODEL, int8, IMAGES, min_sqnr=90)


def test_check_and_inspect(int8):
    assert tare.check(int8, "micro").data == tare_json("check", int8, "--target", "micro")
    assert not tare.check(MODEL, "edgetpu").passed
    assert tare.inspect(int8).data == tare_json("inspect", int8)
    assert tare.inspect(int8, "*stem*").data == tare_json("inspect", int8, "--tensor", "*stem*")
    assert tare.inspect(int8)._repr_html_() is None


def test_run_equals_micro(int8):
    codes = np.random.default_rng(0).integers(-128, 128, (5, 28, 28, 1), np.int8)
    expected = [row[0][0] for row in runtimes.micro(int8.read_bytes(), [[x] for x in codes])]
    outputs = tare.run(int8, codes, raw=True, tensors="*pool*Mean")
    np.testing.assert_array_equal(outputs["probabilities"], expected, strict=True)
    assert len(outputs) == 2
    reals = tare.run(int8, codes)["probabilities"]
    np.testing.assert_array_equal(reals, (np.float32(expected) + 128) / 256, strict=True)


@pytest.mark.parametrize(
    ("arguments", "kind", "message"),
    [
        ({"model": "absent.tflite"}, OSError, "absent.tflite"),
        ({"model": b"not a model"}, tare.InvalidError, "tflite"),
        ({"model": 3}, TypeError, "path or bytes"),
        ({"model": "a\0b"}, ValueError, "null character"),
        ({"data": None}, ValueError, "samples"),
        ({"data": None, "crop": 1}, ValueError, "crop needs samples"),
        ({"data": IMAGES[:, :9]}, ValueError, r"\[32,9,28,1\] does not fit"),
        ({"efort": "fast"}, TypeError, "did you mean 'effort'"),
        ({"io": "int7"}, ValueError, "float|int8"),
        ({"resize": "cubic"}, ValueError, "bilinear, bicubic"),
        ({"crop": "all"}, ValueError, "crop cannot be 'all'"),
        ({"augment": "no"}, ValueError, "True or False"),
        ({"target": "hexagon", "min_sqnr": 200}, tare.RefusedError, "dB"),
        ({"output": MODEL}, ValueError, "another path"),
    ],
)
def test_errors(arguments, kind, message):
    with pytest.raises(kind, match=message):
        tare.quantize(**{"model": MODEL, "data": IMAGES, **arguments})


def test_a_warning_points_at_the_caller():
    with pytest.warns(tare.TareWarning, match="not used as labels") as caught:
        tare.run(MODEL, {"image": IMAGES, "labels": np.full(32, 0.5)})
    assert caught[0].filename == __file__


def test_ctrl_c_stops_the_work(tmp_path):
    started = threading.Event()

    def interrupt():
        started.wait()
        os.kill(os.getpid(), signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        options = {"effort": "fast", "progress": lambda *_: started.set()}
        tare.quantize(MODEL, ENDLESS, output=tmp_path / "out", **options)
    signal.signal(signal.SIGINT, previous)
    assert not list(tmp_path.iterdir())


def test_an_exception_from_progress_stops_the_work():
    def stop(stage, done, total):
        raise LookupError(stage, done, total)

    with pytest.raises(LookupError) as caught:
        tare.run(MODEL, ENDLESS, progress=stop)
    assert caught.value.args[2] == len(ENDLESS)


def test_threads_call_at_once(int8):
    with ThreadPoolExecutor(4) as pool:
        calls = [
            pool.submit(tare.quantize, MODEL, IMAGES, io="int8", effort="fast") for _ in "1234"
        ]
    assert {call.result().model for call in calls} == {int8.read_bytes()}


def test_the_types_list_the_librarys_options():
    sample_options = dict(_library.ffi.typeof("TareSampleOptions").fields)
    hints = typing.get_type_hints(_options.QuantizeOptions)
    assert set(hints) == {*_fields.RECIPE_OPTIONS, *sample_options}
    for name, option in _fields.RECIPE_OPTIONS.items():
        if option.is_choice:
            assert "|".join(typing.get_args(hints[name])) == _library.decode(option.value)
    assert command("--version").stdout == f"tare {tare.__version__}\n"
