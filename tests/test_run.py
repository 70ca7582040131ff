"""`tare run` and `tare bench` against the real runtimes and arithmetic."""

import zipfile

import numpy as np
import pytest

from support import runtimes
from support.builder import Builder, options
from support.command import tare, tare_json
from support.engines import ROOT

DEMO, HELD_OUT = ROOT / "demo/fashion.tflite", ROOT / "demo/held_out.npz"
CODES = np.arange(-128, 128, dtype=np.int8).reshape(32, 8)


@pytest.fixture
def run(tmp_path):
    def call(model, arrays, *more, status=0):
        (tmp_path / "model.tflite").write_bytes(model)
        np.savez(tmp_path / "in.npz", **arrays)
        arguments = ["run", "model.tflite", "--data", "in.npz", "-o", "out.npz", *more]
        call.done = tare(*arguments, status=status, cwd=tmp_path)
        assert (tmp_path / "out.npz").exists() == (status == 0)
        return dict(np.load(tmp_path / "out.npz")) if status == 0 else None

    return call


def rescaler(names=("inner", "outer")):
    """Two rescalings, by 1/4 and then by 2."""
    b = Builder()
    x = b.input([1, 8], np.int8, scale=0.25, name="x")
    inner = b.op("QUANTIZE", [x], b.tensor([1, 8], np.int8, scale=1.0, name=names[0]), version=2)
    outer = b.tensor([1, 8], np.int8, scale=0.5, zero_point=3, name=names[1])
    return b.build([b.op("QUANTIZE", [inner], outer, version=2)])


def test_the_demo_agrees_with_litert_on_any_thread_count(tmp_path):
    files = [tmp_path / f"{threads}.npz" for threads in (1, 3)]
    for file in files:
        result = tare_json("run", DEMO, "--data", HELD_OUT, "-o", file, "--threads", file.stem)
    assert result["arrays"] == [{"name": "probabilities", "type": "float32", "shape": [500, 10]}]
    assert files[0].read_bytes() == files[1].read_bytes()
    assert zipfile.ZipFile(files[0]).testzip() is None
    want = runtimes.reference(DEMO.read_bytes(), [[x[None]] for x in np.load(HELD_OUT)["image"]])
    got = np.load(files[0])["probabilities"]
    np.testing.assert_allclose(got, np.concatenate([row[0] for row in want]), atol=1e-5)


def test_raw_real_and_inner_values(run):
    want = np.concatenate([r[0] for r in runtimes.micro(rescaler(), [[x[None]] for x in CODES])])
    raw = run(rescaler(), {"x": CODES}, "--raw", "--tensor", "*er")
    assert list(raw) == ["outer", "inner"]
    np.testing.assert_array_equal(raw["outer"], want, strict=True)
    np.testing.assert_array_equal(raw["inner"] * 2 + 3, want)
    real = run(rescaler(), {"x": CODES / 4})["outer"]
    np.testing.assert_array_equal(real, (want - np.float32(3)) / 2, strict=True)
    few = run(rescaler(), {"x": CODES[:2]}, "--raw", "--threads", 4)
    np.testing.assert_array_equal(few["outer"], want[:2])


def test_single_rounding(run):
    inner = run(rescaler(), {"x": CODES}, "--raw", "--tensor", "inner", "--single-rounding")[
        "inner"
    ]
    np.testing.assert_array_equal(inner, np.floor(CODES / 4 + 0.5))
    assert (inner != run(rescaler(), {"x": CODES}, "--raw", "--tensor", "inner")["inner"]).any()


def test_tensors_of_one_name_are_all_kept(run):
    assert list(run(rescaler(["x", "x"]), {"x": CODES}, "--tensor", "x")) == ["x", "x#1", "x#2"]


def test_a_glob_must_match(run):
    run(rescaler(), {"x": CODES}, "--tensor", "conv*", status=2)
    assert '"conv*" matches no tensor' in run.done.stderr


def test_signatures_and_dynamic_sizes(run):
    main = Builder()
    for b, key, op in [(main, "relu", "RELU"), (main.subgraph(), "negate", "NEG")]:
        x = b.input([1, 1], shapeSignature=[1, -1])
        y = b.op(op, [x], b.tensor([1, 1], shapeSignature=[1, -1]))
        b.sign({"values": x}, {key: y}, key)
        b.finish([y])
    model, values = main.build(main.graph.outputs), CODES.astype(np.float32)
    np.testing.assert_array_equal(run(model, {"values": values})["relu"], np.maximum(values, 0))
    negated = run(model, {"values": values}, "--signature", "negate")["negate"]
    np.testing.assert_array_equal(negated, -values)


def test_a_softmax_that_would_stop_micro_gets_a_warning(run):
    b = Builder()
    x = b.input([1, 600], np.int8, scale=0.1)
    y = b.tensor([1, 600], np.int8, scale=1 / 256, zero_point=-128, name="scores")
    model = b.build([b.op("SOFTMAX", [x], y, options("Softmax", beta=1.0), version=2)])
    logits = np.full((2, 600), -128, np.int8)
    logits[0, 0] = 127
    run(model, {"x": logits[:1]})
    assert run.done.stderr == ""
    assert run(model, {"x": logits})["scores"][1].max() <= 1 / 256
    assert run.done.stderr.startswith("warning: TFLite Micro would stop")


def test_a_failing_sample_is_named_and_nothing_is_written(run):
    b = Builder()
    index = b.input([1], np.int32)
    gathered = b.op("GATHER", [b.constant([1.0, 2.0]), index], b.tensor([1]), options("Gather"))
    run(b.build([gathered]), {"index": np.int32([0, 1, 7, 0])}, status=2)
    assert "sample 2" in run.done.stderr


def test_no_input_is_overwritten(run, tmp_path):
    run(rescaler(), {"x": CODES})
    for name in ("model.tflite", "in.npz"):
        before = (tmp_path / name).read_bytes()
        tare("run", "model.tflite", "--data", "in.npz", "-o", name, status=2, cwd=tmp_path)
        assert (tmp_path / name).read_bytes() == before


def test_the_archive_does_not_take_another_formats_name(run, tmp_path):
    run(rescaler(), {"x": CODES})
    done = tare("run", "model.tflite", "--data", "in.npz", "-o", "y.npy", status=2, cwd=tmp_path)
    assert "name it .npz" in done.stderr and not (tmp_path / "y.npy").exists()


def test_bench_counts_the_work_of_each_step():
    result = tare_json("bench", DEMO, "--seconds", 0.01, "--profile", "--shape", "image=2,28,28,1")
    assert 0 < result["fastest_us"] <= result["median_us"] <= result["p90_us"]
    first = result["steps"][0]
    assert (first["operators"], first["macs"]) == ("CONV_2D", 2 * 14 * 14 * 16 * 3 * 3)
    assert sum(step["macs"] for step in result["steps"]) == result["macs"]
    text = tare("bench", DEMO, "--seconds", 0.01, "--profile").stdout
    assert max(map(len, text.splitlines())) <= 100
    assert "is not dynamic" in tare("bench", DEMO, "--shape", "1,32,32,1", status=2).stderr
