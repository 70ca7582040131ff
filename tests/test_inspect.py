"""tare inspect."""

import numpy as np
import pytest

from format.files import add_metadata, description, with_labels
from support.builder import Builder, options
from support.command import tare, tare_json

LONG_NAME = "model/" + "block_with_a_long_name/" * 12 + "Relu;\x1b[31m<b>"


@pytest.fixture
def model(tmp_path):
    b = Builder()
    x = b.input(
        [1, 8, 8, 3], np.int8, scale=0.5, zero_point=-28, name="in", shapeSignature=[-1, 8, 8, 3]
    )
    codes = np.arange(54, dtype=np.int8).reshape(2, 3, 3, 3) - 4
    weights = b.constant(codes, scale=[0.25, 0.125], name="conv/weights")
    bias = b.constant(np.int32([0, 0]), scale=[0.125, 0.0625], name="conv/bias")
    y = b.tensor([1, 4, 4, 2], np.int8, scale=2, name=LONG_NAME)
    b.op("CONV_2D", [x, weights, bias], y, options("Conv2D", strideW=2, strideH=2), version=3)
    z = b.op("Mystery", [y], b.tensor([1]))
    b.sign({"image": x}, {"score": z})
    add_metadata(b, "TFLITE_METADATA", description([1, 2, 3], [4]))
    path = tmp_path / "model.tflite"
    path.write_bytes(with_labels(b.build([z])))
    return path


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_the_range_of_weights_with_a_scale_for_each_slice(tmp_path, axis):
    random, shape = np.random.default_rng(axis), (40, 7, 37)
    codes = random.integers(-128, 128, shape, np.int8)
    scales = random.uniform(0.5, 1, shape[axis]).astype(np.float32)
    b = Builder()
    weights = b.constant(codes, scale=scales.tolist(), axis=axis, name="w")
    (tmp_path / "m").write_bytes(b.build([b.op("DEQUANTIZE", [weights], b.tensor(shape))]))
    (graph,) = tare_json("inspect", tmp_path / "m", "--tensor", "w")["subgraphs"]
    reals = np.moveaxis(codes, axis, -1) * scales
    assert graph["tensors"][0]["range"] == pytest.approx([reals.min(), reals.max()])


def test_json(model):
    report = tare_json("inspect", model)
    assert (report["size"], report["constant_values"]) == (model.stat().st_size, 56)
    assert (report["macs"], report["uncounted_operators"]) == (4 * 4 * 2 * 27, 1)
    assert (report["runtime"], report["appended"]) == ("1.14.0", ["labels.txt"])
    assert report["normalization"] == {"means": [1, 2, 3], "deviations": [4, 4, 4]}
    (graph,) = report["subgraphs"]
    assert [op["operator"] for op in graph["operators"]] == ["CONV_2D", "Mystery"]
    (image,) = graph["inputs"]
    assert (image["name"], image["dynamic_axes"], image["range"]) == ("image", [0], [-50, 77.5])
    weights = graph["tensors"][1]
    assert (weights["scales"], weights["axis"], weights["range"]) == ([0.25, 0.125], 0, [-1, 6.125])


def test_text_fits_a_terminal_and_cannot_control_it(model):
    text = tare("inspect", model).stdout
    assert max(map(len, text.splitlines())) <= 100
    assert "\x1b" not in text
    for expected in ("CONV_2D", "1?x8x8x3", "-50 to 77.5", "labels.txt", "(pixel - 2) / 4"):
        assert expected in text


def test_tensors_by_glob_and_by_signature_name(model):
    (graph,) = tare_json("inspect", model, "--tensor", "conv/*", "--tensor", "image")["subgraphs"]
    assert [tensor["name"] for tensor in graph["tensors"]] == ["in", "conv/weights", "conv/bias"]
    text = tare("inspect", model, "--tensor", "*weights").stdout
    assert "CONV_2D #0" in text and "0.125" in text and "bias" not in text
    assert "nothing*" in tare("inspect", model, "--tensor", "nothing*", status=2).stderr


def test_unreadable_files_are_named(model, tmp_path):
    model.write_bytes(model.read_bytes()[:100])
    for path in (model, tmp_path, tmp_path / "absent.tflite"):
        assert str(path) in tare("inspect", path, status=2).stderr


def test_work_is_counted_on_the_shapes_that_the_input_gives(tmp_path):
    b = Builder()
    y = b.input([1, 8, 8, 2])
    for _ in range(2):
        constants = [b.constant(np.ones(shape, np.float32)) for shape in ([2, 3, 3, 2], [2])]
        stale = b.tensor([1, 1, 1, 2], shapeSignature=[-1, -1, -1, 2])
        y = b.op("CONV_2D", [y, *constants], stale, options("Conv2D", strideW=1, strideH=1))
    (tmp_path / "model.tflite").write_bytes(b.build([y]))
    assert tare_json("inspect", tmp_path / "model.tflite")["macs"] == 2 * 8 * 8 * 2 * 18
