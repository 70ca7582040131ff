"""`tare compare` on models that another quantizer made, against LiteRT's own figures."""

import csv
import io
import shlex

import numpy as np
import pytest

from support import minmax
from support.builder import options, parse, serialize
from support.command import follow_advice, tare, tare_json
from support.networks import NONE, RELU, Network
from support.trials import sqnr

RNG = np.random.default_rng(0)
IMAGES = RNG.standard_normal((96, 8, 8, 3), np.float32)


def residual_net(gains=1, fused=True):
    n = Network()
    x = n.conv(n.input([1, 8, 8, 3], name="x"), 8, "stem")
    y = n.conv(x, 16, "expand" if fused else "linear", RELU if fused else NONE, 1, gains)
    y = y if fused else n.each("RELU", [y], "expand")
    y = n.depthwise(y, "filter", gains=gains, undo=gains)
    y = n.conv(y, 8, "project", NONE, 1, undo=gains)
    y = n.conv(n.each("ADD", [x, y], "sum", options("Add")), 8, "mix", NONE)
    return n.build([n.conv(n.each("HARD_SWISH", [y], "swish"), 4, "y", NONE)])


def classifier():
    n = Network()
    x = n.conv(n.input([1, 8, 8, 3], name="x"), 8, "stem")
    return n.build([n.softmax(n.dense(x, 10, "logits"), "y")])


def quantized(model, samples=IMAGES, changes=None, **more):
    return minmax.quantize(model, minmax.ranges_of(model, samples) | (changes or {}), **more)


def renamed(model, rename):
    parsed = parse(model)
    for index, tensor in enumerate(parsed.subgraphs[0].tensors):
        tensor.name = rename(index, tensor.name)
    return serialize(parsed)


@pytest.fixture
def pair(tmp_path):
    """Saves two models and samples, and gives the arguments that compare them."""

    def save(model, other, samples=IMAGES):
        (tmp_path / "float.tflite").write_bytes(model)
        (tmp_path / "int8.tflite").write_bytes(other)
        np.save(tmp_path / "x.npy", samples)
        files = [tmp_path / "float.tflite", tmp_path / "int8.tflite"]
        return ["compare", *files, "--data", tmp_path / "x.npy"]

    return save


def by_name(report):
    return {layer["tensor"]: layer for layer in report["layers"]}


def real_activations(model, samples):
    """Of a quantized model with float inputs and outputs, in LiteRT."""
    values = minmax.activations(model, samples)
    for tensor in parse(model).subgraphs[0].tensors:
        name, parameters = tensor.name.decode(), tensor.quantization
        if name in values and parameters is not None and parameters.scale is not None:
            values[name] = (values[name] - parameters.zeroPoint[0]) * parameters.scale[0]
    return values


def test_figures_are_those_of_the_reference_kernels(pair):
    model = residual_net()
    other = quantized(model, IMAGES[:4], float_io=True)
    report = tare_json(*pair(model, other))
    want, got = minmax.activations(model, IMAGES), real_activations(other, IMAGES)
    assert set(by_name(report)) == set(want)
    for figures in report["layers"] + report["outputs"]:
        a = want[figures.get("tensor", "y")]
        b = got[figures.get("quantized_tensor", "y")]
        assert figures["sqnr_db"] == pytest.approx(sqnr(a, b), abs=0.02)
        assert figures["max_error"] == pytest.approx(np.abs(a - b).max(), rel=1e-3)
        cosine = np.vdot(a, b) / np.linalg.norm(a.astype(float)) / np.linalg.norm(b)
        assert figures["cosine"] == pytest.approx(cosine, abs=1e-5)
        assert figures.get("levels_used", len(np.unique(b))) == len(np.unique(b))
    first = by_name(report)["x"]
    low, high, step = first["range_low"], first["range_high"], first["scale"]
    beyond = np.mean((low - step > IMAGES) | (high + step < IMAGES))
    assert first["saturated"] == pytest.approx(beyond, rel=0.02)
    assert first["clipping_sqnr_db"] == pytest.approx(
        sqnr(IMAGES, IMAGES.clip(low, high)), abs=0.01
    )


def test_a_healthy_pair_has_no_findings(pair):
    model = residual_net()
    report = tare_json(*pair(model, quantized(model)))
    assert report["findings"] == []
    assert sum(layer["share"] for layer in report["layers"]) == pytest.approx(1)
    assert report["predicted_sqnr_db"] == pytest.approx(report["sqnr_db"], abs=2)


def test_a_model_equals_itself(pair):
    report = tare_json(*pair(residual_net(), residual_net()))
    assert (report["sqnr_db"], report["findings"]) == (200, [])
    assert {layer["share"] for layer in report["layers"]} == {0}


def plant(model, samples, layer, cause):
    ranges = minmax.ranges_of(model, samples)
    if cause == "weight_rounding":
        return minmax.quantize(model, ranges, {layer: 2})
    factor = {"clipping": 0.15, "unused_range": 30}[cause]
    return minmax.quantize(model, ranges | {layer: factor * np.array(ranges[layer])})


@pytest.mark.parametrize("cause", ["clipping", "unused_range", "weight_rounding"])
@pytest.mark.parametrize("layer", ["stem", "filter", "project", "y"])
def test_a_planted_fault_comes_first_and_mending_recovers_the_prediction(pair, layer, cause):
    model = residual_net()
    report = tare_json(*pair(model, plant(model, IMAGES, layer, cause)))
    assert [(f["tensor"], f["cause"]) for f in report["findings"]] == [(layer, cause)]
    assert report["layers"][0]["tensor"] == layer
    mended = tare_json(*pair(model, quantized(model)))["sqnr_db"]
    assert mended > report["sqnr_db"] + 6
    assert report["findings"][0]["mended_sqnr_db"] == pytest.approx(mended, abs=3)


def test_an_error_that_the_output_cannot_see_has_no_share(pair):
    model = residual_net()
    high = minmax.ranges_of(model, IMAGES)["mix"][1]
    layer = by_name(tare_json(*pair(model, quantized(model, changes={"mix": (-3, high)}))))["mix"]
    assert layer["alone_sqnr_db"] < 20
    assert layer["clipping_share"] < 0.01


def test_weight_error_is_that_of_the_stored_codes(pair):
    model = residual_net()
    other = plant(model, IMAGES, "stem", "weight_rounding")
    weights = []
    for parsed, dtype in (parse(model), np.float32), (parse(other), np.int8):
        tensor = parsed.subgraphs[0].tensors[parsed.subgraphs[0].operators[0].inputs[1]]
        weights.append(parsed.buffers[tensor.buffer].data.view(dtype).reshape(8, -1))
    want = sqnr(weights[0], weights[1] * tensor.quantization.scale[:, None])
    got = by_name(tare_json(*pair(model, other)))["stem"]["weight_sqnr_db"]
    assert got == pytest.approx(want, abs=0.01)


def test_uneven_channels(pair):
    model = residual_net(gains=np.geomspace(1, 100, 16))
    finding = tare_json(*pair(model, quantized(model)))["findings"][0]
    assert finding["cause"] == "uneven_channels"
    assert finding["tensor"] in {"expand", "filter"}
    assert follow_advice(finding)["findings"] == []


def test_weights_that_meet_uneven_channels_have_that_cause(pair):
    n, gains = Network(), np.geomspace(1, 300, 16)
    x = n.conv(n.input([1, 8, 8, 3], name="x"), 16, "wide", gains=gains)
    model = n.build([n.conv(x, 8, "y", NONE, 1, undo=gains)])
    findings = tare_json(*pair(model, quantized(model)))["findings"]
    assert {f["tensor"]: f["cause"] for f in findings} == dict.fromkeys(
        ["wide", "y"], "uneven_channels"
    )


def test_an_outlier_is_named(pair):
    model, samples = residual_net(), IMAGES.copy()
    samples[23] *= 40
    finding = tare_json(*pair(model, quantized(model, samples), samples))["findings"][0]
    assert finding["cause"] == "outlier"
    assert "sample 23" in finding["explanation"]
    assert all(f["cause"] != "outlier" for f in follow_advice(finding)["findings"])


def test_loud_samples_that_tare_left_out_are_covered_on_advice(pair):
    samples = IMAGES.copy()
    samples[23] *= 60
    arguments = pair(residual_net(), b"", samples)
    tare("quantize", arguments[1], *arguments[3:], "-o", arguments[2], "--min-sqnr", "none")
    report = tare_json(*arguments)
    assert report["findings"][0]["cause"] == "clipping"
    assert follow_advice(report["findings"][0])["sqnr_db"] > report["sqnr_db"] + 6


def test_a_joined_output_is_judged_by_its_parts(pair):
    n = Network()
    x = n.conv(n.input([1, 8, 8, 3], name="x"), 8, "stem")
    parts = [n.conv(x, 4, "boxes", gains=200), n.conv(x, 3, "scores")]
    model = n.build([n.reshape(n.join(parts, "joined"), [1, 64, 7], "y")])
    other = quantized(model, float_io=True)
    report = tare_json(*pair(model, other))
    want, got = minmax.activations(model, IMAGES)["y"], minmax.activations(other, IMAGES)["y"]
    (output,) = report["outputs"]
    assert output["worst_part"] == "y[...,4:7]"
    assert [part["sqnr_db"] for part in output["parts"]] == pytest.approx(
        [sqnr(want[..., :4], got[..., :4]), sqnr(want[..., 4:], got[..., 4:])], abs=0.02
    )
    assert (report["findings"][0]["tensor"], report["findings"][0]["cause"]) == (
        "scores",
        "shared_scale",
    )
    assert output["sqnr_db"] > 25
    tare(*pair(model, other), "--min-sqnr", 20, status=1)
    assert follow_advice(report["findings"][0])["sqnr_db"] > 30
    (finding, *_) = tare_json(*pair(model, quantized(model)))["findings"]
    assert "--split-outputs" in finding["command"]
    assert follow_advice(finding)["sqnr_db"] > 30


@pytest.mark.parametrize("names", ["new", "shuffled"])
@pytest.mark.parametrize("gains", [1, np.geomspace(0.2, 5, 16)], ids=["plain", "rescaled"])
def test_tensors_are_matched_through_renaming_fusing_and_rescaling(pair, names, gains):
    """The float model has uneven channels and a RELU of its own; the quantized one has neither."""
    model, levelled = residual_net(gains, fused=False), residual_net()
    other = plant(levelled, IMAGES, "project", "unused_range")
    want = by_name(tare_json(*pair(levelled, other)))
    swaps = {b"stem": b"mix", b"mix": b"sum", b"sum": b"stem"}
    other = renamed(other, lambda i, old: f"n{i}" if names == "new" else swaps.get(old, old))
    report = tare_json(*pair(model, other))
    assert (set(by_name(report)), report["unmatched_tensors"]) == (set(want), 1)
    assert report["findings"][0]["tensor"] == "project"
    for name, layer in by_name(report).items():
        assert layer["rescaled"] == (np.size(gains) > 1 and name in {"expand", "filter"})
        assert layer["alone_sqnr_db"] == pytest.approx(want[name]["alone_sqnr_db"], abs=1)


def test_a_gain_that_nothing_undoes_is_a_fault(pair):
    model = residual_net()
    parsed = parse(quantized(model))
    graph = parsed.subgraphs[0]
    for index in graph.operators[1].inputs[1:]:
        parameters = graph.tensors[index].quantization
        parameters.scale = parameters.scale * np.linspace(0.3, 1, 16, dtype=np.float32)
    report = tare_json(*pair(model, serialize(parsed)))
    assert report["layers"][0]["tensor"] == "expand"
    assert report["layers"][0]["share"] > 0.9


def test_an_error_in_an_operator_that_the_float_model_lacks_is_counted(pair):
    """The runtimes' RESHAPE copies bytes, so a new zero point shifts every value."""
    models = []
    for reshapes in False, True:
        n = Network()
        y = n.dense(n.input([1, 8, 8, 3], name="x"), 10, "inner" if reshapes else "y")
        models.append(n.build([n.reshape(y, [1, 10], "y") if reshapes else y]))
    parsed = parse(quantized(models[1]))
    parameters = parsed.subgraphs[0].tensors[parsed.subgraphs[0].outputs[0]].quantization
    parameters.zeroPoint = parameters.zeroPoint - 40
    report = tare_json(*pair(models[0], serialize(parsed)))
    assert report["predicted_sqnr_db"] == pytest.approx(report["sqnr_db"], abs=2)
    assert report["findings"][0]["tensor"] == "y"


def test_what_tare_could_not_level_is_given_more_bits(pair, tmp_path):
    """A sum of a loud and a quiet term loses the quiet one, which alone is wanted later."""
    n = Network()
    x = n.input([1, 8, 8, 3], name="x")
    loud, quiet = n.conv(x, 8, "loud", NONE, gains=40), n.conv(x, 8, "quiet", NONE)
    total = n.each("ADD", [loud, quiet], "sum", options("Add"))
    model = n.build([n.each("SUB", [total, loud], "y", options("Sub"))])
    arguments = pair(model, b"")
    tare("quantize", arguments[1], *arguments[3:], "-o", arguments[2], "--min-sqnr", "none")
    finding = tare_json(*arguments)["findings"][0]
    assert (finding["tensor"], finding["cause"]) == ("sum", "rounding")
    assert follow_advice(finding)["findings"] == []


def test_scores_are_judged_before_they_are_ranked(pair):
    n = Network()
    logits = n.dense(n.input([1, 8, 8, 3], name="x"), 10, "logits")
    best = n.tensor([1], np.int32, name="best")
    n.op("ARG_MAX", [logits, n.constant(1)], best, options("ArgMax", outputType=2))
    model = n.build([best])
    other = parse(quantized(model))
    other.subgraphs[0].tensors[best] = parse(model).subgraphs[0].tensors[best]
    (output,) = tare_json(*pair(model, serialize(other)))["outputs"]
    assert output["name"] == "logits"
    assert 30 < output["sqnr_db"] < 50


def test_a_detectors_logits_are_judged_after_a_sigmoid(pair):
    n = Network()
    x = n.input([1, 8, 8, 3], name="x")
    boxes = n.conv(x, 4, "boxes", NONE)
    model = n.build([boxes, n.conv(x, 1, "head", NONE, gains=3, shift=-7)])
    other = quantized(model, changes={"head": (-3000, 10)}, float_io=True)
    report = tare_json(*pair(model, other))
    want, got = (minmax.activations(m, IMAGES)["head"].astype(float) for m in (model, other))
    plain, logits = report["outputs"]
    assert (plain["kind"], logits["kind"]) == ("values", "logits")
    assert logits["sqnr_db"] == pytest.approx(
        sqnr(1 / (1 + np.exp(-want)), 1 / (1 + np.exp(-got))), abs=0.02
    )
    assert logits["decisions"]["changed"] == np.sum((want > 0) != (got > 0)) > 0
    assert report["findings"][0]["tensor"] == "head"


def test_negative_values_alone_are_not_logits(pair):
    n = Network()
    model = n.build([n.conv(n.input([1, 8, 8, 3], name="x"), 1, "level", NONE, gains=8, shift=-30)])
    assert tare_json(*pair(model, quantized(model)))["outputs"][0]["kind"] == "values"


def test_accuracy_and_changed_decisions(pair, tmp_path):
    model = classifier()
    other = quantized(model, weight_levels={"logits": 2}, float_io=True)
    want, got = (minmax.activations(m, IMAGES)["y"] for m in (model, other))
    labels = np.where(np.arange(96) % 4, want.argmax(1), RNG.integers(0, 10, 96))
    np.save(tmp_path / "labels.npy", labels)
    report = tare_json(*pair(model, other), "--labels", tmp_path / "labels.npy")
    assert report["outputs"][0]["decisions"]["changed"] == np.sum(want.argmax(1) != got.argmax(1))
    for key, depth in ("top1", 1), ("top5", 5):
        for side, scores in ("float", want), ("quantized", got):
            best = np.argsort(-scores, kind="stable")[:, :depth]
            share = np.mean((best == labels[:, None]).any(1))
            estimate = report["accuracy"][key][side]
            assert estimate["value"] == pytest.approx(share)
            for end in estimate["low"], estimate["high"]:  # where the score test gives z = 1.96
                assert (share - end) ** 2 * 96 == pytest.approx(3.8415 * end * (1 - end), abs=1e-4)
    change = report["accuracy"]["top1"]["change"]
    assert change["low"] < change["value"] < change["high"] < 0

    np.save(tmp_path / "labels.npy", labels + 5)
    done = tare(*pair(model, other), "--labels", tmp_path / "labels.npy", status=2)
    assert "only the classes 0 to 9" in done.stderr


def test_min_sqnr_is_a_gate(pair):
    model = residual_net()
    arguments = pair(model, quantized(model))
    measured = tare_json(*arguments)["outputs"][0]["sqnr_db"]
    assert "Passed" in tare(*arguments, "--min-sqnr", measured - 0.01).stdout
    assert "Failed" in tare(*arguments, "--min-sqnr", measured + 0.01, status=1).stdout


def test_the_report_is_the_same_on_any_number_of_threads(pair):
    model = residual_net()
    arguments = pair(model, plant(model, IMAGES, "sum", "clipping"))
    assert len({tare(*arguments, "--json", "--threads", n).stdout for n in (1, 2, 5)}) == 1


def test_outputs_are_judged_on_more_samples_than_layers(pair):
    model = residual_net()
    arguments = pair(model, quantized(model))
    few = tare_json(*arguments, "--layer-samples", 7)
    assert (few["samples"], few["layer_samples"]) == (96, 7)
    assert few["outputs"] == tare_json(*arguments)["outputs"]


def test_a_sample_with_nan_is_skipped_and_named(pair):
    model, samples = residual_net(), IMAGES.copy()
    other = quantized(model)
    want = tare_json(*pair(model, other, samples[1:]))["sqnr_db"]
    samples[0, 3, 3, 1] = np.nan
    assert "sample 0" in tare(*pair(model, other, samples)).stderr
    assert tare_json(*pair(model, other, samples))["sqnr_db"] == want
    assert "NaN" in tare(*pair(model, other, samples[:1]), status=2).stderr


def test_models_that_are_no_pair_are_refused(pair):
    model = residual_net()
    assert "float model first" in tare(*pair(quantized(model), model), status=2).stderr
    assert "no output like 'y'" in tare(*pair(model, quantized(classifier())), status=2).stderr


@pytest.mark.parametrize("victim", ["float.tflite", "int8.tflite", "x.npy"])
def test_no_input_is_overwritten(pair, tmp_path, victim):
    model = residual_net()
    arguments = pair(model, quantized(model))
    before = (tmp_path / victim).read_bytes()
    tare(*arguments, "--html", tmp_path / "page.html", "--csv", tmp_path / victim, status=2)
    assert (tmp_path / victim).read_bytes() == before
    assert not (tmp_path / "page.html").exists()


def test_names_stay_text(pair, tmp_path):
    name = b"=1+1,\"<img src=x>'$(id)\x1b[2J\xff" + b"long/" * 60
    model = residual_net()
    models = model, plant(model, IMAGES, "stem", "weight_rounding")
    arguments = pair(*(renamed(m, lambda _, old: name + old) for m in models))
    text = tare(*arguments, "--csv", tmp_path / "layers.csv").stdout
    assert "\x1b" not in text
    assert max(len(line) for line in text.splitlines() if "$ tare" not in line) <= 100

    report = tare_json(*arguments)
    assert shlex.split(report["findings"][0]["command"])[:3] == [
        "tare",
        "quantize",
        str(arguments[1]),
    ]
    rows = list(csv.DictReader(io.StringIO((tmp_path / "layers.csv").read_text())))
    assert [float(row["share"]) for row in rows] == pytest.approx(
        [layer["share"] for layer in report["layers"]]
    )
    assert rows[0]["cause"] == "weight_rounding"
    assert all(row["tensor"].startswith("'=1+1,\"<img") for row in rows)
