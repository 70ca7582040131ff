"""Models and samples on which plain min and max give a file that fails to load, or collapses."""

import json

import numpy as np
import pytest

from support import runtimes
from support.builder import options
from support.trials import SPREAD, Network, Trial, affine, predict, sqnr

INT8 = ["--io", "int8", "--min-sqnr", "none"]
EFFORTS = pytest.mark.parametrize("effort", ["fast", "default"])


def assert_sound(tmp_path, net, outputs, effort, floor=25, samples=None):
    draw = samples or net.samples
    result = Trial(tmp_path, net.build(outputs), draw(64)).quantize(*INT8, "--effort", effort)
    held_out = draw(32)
    for runtime in (runtimes.xnnpack, runtimes.micro):
        assert result.sqnr(held_out, runtime) > floor
    return result


@EFFORTS
def test_a_dead_branch(tmp_path, effort):
    net = Network()
    x = net.input([1, 8, 8, 3])
    dead = net.conv(x, 8, activation="RELU", bias=-100.0)
    y = net.binary("ADD", net.conv(x, 8), net.binary("MUL", dead, net.conv(dead, 8)))
    assert_sound(tmp_path, net, [net.conv(y, 4)], effort)


@EFFORTS
def test_an_output_that_never_fires(tmp_path, effort):
    net = Network()
    y = net.dense(net.input([1, 16]), 4, "RELU", bias=-100.0)
    result = Trial(tmp_path, net.build([y]), net.samples(32)).quantize("--effort", effort)
    assert not predict(result.model, net.samples(8))[0].any()


@EFFORTS
@pytest.mark.parametrize("size", [0, 1e-30, 1e-9])
def test_tiny_weights_beside_an_ordinary_bias(tmp_path, effort, size):
    net = Network()
    x = net.conv(net.input([1, 8, 8, 3]), 8, gains=np.repeat([1, size], 4), bias=2.0)
    assert_sound(tmp_path, net, [net.conv(x, 4, 1)], effort)


@EFFORTS
def test_weights_shared_between_unlike_inputs(tmp_path, effort):
    net = Network()
    weights = net.weights([8, 16], 16)
    outputs = [net.dense(net.input([1, 16]), 8, weights=weights) for _ in range(2)]

    def draw(count):
        return [values * gain for values, gain in zip(net.samples(count), (1, 300), strict=True)]

    assert_sound(tmp_path, net, outputs, effort, samples=draw)


@EFFORTS
@pytest.mark.parametrize("mask", [-1e9, -np.inf, np.finfo(np.float32).min])
def test_a_constant_mask(tmp_path, effort, mask):
    net = Network()
    scores = net.binary(
        "ADD", net.dense(net.input([1, 6, 16]), 6), np.triu(np.full([6, 6], mask), 1)
    )
    assert_sound(tmp_path, net, [net.softmax(scores)], effort)


@EFFORTS
@pytest.mark.parametrize("is_bias", [False, True])
@pytest.mark.parametrize("mask", [-1e9, -np.inf, np.finfo(np.float32).min])
def test_a_mask_on_whole_channels(tmp_path, effort, is_bias, mask):
    net = Network()
    x, terms = net.input([1, 16]), np.repeat([0.1, mask], [6, 2])
    scores = net.dense(x, 8, bias=terms) if is_bias else net.binary("ADD", net.dense(x, 8), terms)
    assert_sound(tmp_path, net, [net.softmax(scores)], effort)


@EFFORTS
@pytest.mark.parametrize("classes", [8, 1024])
@pytest.mark.parametrize("mask", [-1e9, np.finfo(np.float32).min])
def test_a_mask_in_an_output_hides_no_collapse(tmp_path, effort, classes, mask):
    net = Network()
    x = net.dense(net.dense(net.input([1, 256]), 64, "RELU"), 8)
    y = net.binary("ADD", net.dense(x, classes), np.resize([0, 0, 0, mask], classes))
    trial, held_out = Trial(tmp_path, net.build([y]), net.samples(64)), net.samples(32)
    (want,) = predict(trial.source, held_out)
    (got,) = predict(trial.quantize("--effort", effort).model, held_out)
    assert sqnr(want[want > -1e8], got[want > -1e8]) > 20
    assert (got[want < -1e8] < -1e8).all()
    assert "SQNR" in trial.refusal("--io", "int8", "--effort", effort, status=1)


@EFFORTS
def test_minus_infinity_in_a_mask_breaks_no_sample(tmp_path, effort):
    net = Network()
    x, mask = net.input([1, 6, 16]), net.input([1, 6])
    y = net.softmax(net.binary("ADD", net.dense(x, 6), net.reshape(mask, [1, 1, 6])))

    def draw(count):
        kept = np.arange(6) < net.random.integers(1, 7, [count, 1])
        return [net.samples(count)[0], np.where(kept, 0, -np.inf).astype(np.float32)]

    assert_sound(tmp_path, net, [y], effort, samples=draw)
    values = draw(32)
    values[1][3, 0], values[1][7, 0] = np.nan, np.inf
    result = Trial(tmp_path, net.build([y]), values).quantize("--effort", effort, "--json")
    assert [skipped["sample"] for skipped in json.loads(result.stdout)["skipped"]] == [3, 7]


@EFFORTS
@pytest.mark.parametrize("mask", [-1e4, -1e9, np.finfo(np.float32).min])
def test_a_mask_that_is_an_input(tmp_path, effort, mask):
    net = Network()
    x, kept = net.input([1, 6, 16]), net.input([1, 1, 6])
    penalty = net.binary("MUL", net.binary("SUB", 1.0, kept), float(mask))
    y = net.softmax(net.binary("ADD", net.dense(x, 6), penalty))

    def draw(count):
        kept = np.arange(6) < net.random.integers(1, 7, [count, 1, 1])
        return [net.samples(count)[0], kept.astype(np.float32)]

    assert_sound(tmp_path, net, [y], effort, samples=draw)


@EFFORTS
@pytest.mark.parametrize("fill", [-1e9, -np.inf, np.finfo(np.float32).min])
def test_padding_before_a_max_pool(tmp_path, effort, fill):
    net = Network()
    x = net.conv(net.input([1, 6, 6, 3]), 8)
    amounts, value = net.constant([[0, 0], [1, 1], [1, 1], [0, 0]]), net.constant(fill, np.float32)
    padded = net.op("PADV2", [x, amounts, value], net.tensor([1, 8, 8, 8]))
    assert_sound(tmp_path, net, [net.conv(net.pool("MAX_POOL_2D", padded, 2), 4, 1)], effort)


@pytest.fixture
def net():
    net = Network()
    net.output = net.dense(net.dense(net.input([1, 16], name="x"), 16, "RELU"), 4)
    return net


@EFFORTS
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_broken_samples_are_skipped_and_named(tmp_path, net, effort, value):
    (values,) = net.samples(40)
    values[::3, 5] = value
    result = Trial(tmp_path, net.build([net.output]), [values]).quantize("--effort", effort)
    for sample in range(40):
        assert (f"sample {sample} (samples.npz)" in result.stderr) == (sample % 3 == 0)
    assert result.sqnr(net.samples(32)) > 20


def test_only_broken_samples_are_an_error(tmp_path, net):
    trial = Trial(tmp_path, net.build([net.output]), [np.full([4, 16], np.nan, np.float32)])
    assert "every sample holds NaN" in trial.refusal()


def test_an_outlier_is_skipped_and_its_error_reported(tmp_path, net):
    (values,) = net.samples(64)
    values[23] *= 100
    trial = Trial(tmp_path, net.build([net.output]), [values])
    result = trial.quantize("--json")
    report = json.loads(result.stdout)
    assert "sample 23 " in result.stderr
    assert [skipped["sample"] for skipped in report["skipped"]] == [23]
    assert report["outliers"]["sqnr_db"] == pytest.approx(result.sqnr([values[23:24]]), abs=0.1)
    assert result.sqnr(net.samples(32)) > 28
    assert not trial.quantize("--keep-outliers", "--min-sqnr", "none").stderr


def test_rare_loud_events_are_kept(tmp_path, net):
    loudness = np.exp(net.random.normal(0, 1.5, [200, 1])).astype(np.float32)
    trial = Trial(tmp_path, net.build([net.output]), [net.samples(200)[0] * loudness])
    assert json.loads(trial.quantize("--json").stdout)["skipped"] == []


def test_doubtful_samples_get_a_warning(tmp_path):
    net = Network()
    model = net.build([net.conv(net.input([1, 32, 32, 3]), 4)])
    (noise,) = net.samples(24)
    smooth = noise.cumsum(1).cumsum(2)

    def warnings(values):
        return Trial(tmp_path, model, [values]).quantize("--min-sqnr", "none").stderr

    assert warnings(smooth) == ""
    assert "random noise" in warnings(noise)
    assert "too few samples (5)" in warnings(smooth[:5])
    assert "constant 0.5" in warnings(np.full_like(noise, 0.5))
    assert "copies of one" in warnings(smooth[[0] * 24])


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_detections_survive_logits_with_a_huge_negative_tail(tmp_path, is_shuffled):
    net = Network()
    x = net.conv(net.input([1, 8, 8, 3]), 8, activation="RELU")
    scores = net.conv(
        x, 4, 1, gains=np.array([3, 3, 30, 300]), bias=np.array([-2, -2, -300, -9000])
    )
    if is_shuffled:
        table = options("DepthToSpace", blockSize=2)
        scores = net.op("DEPTH_TO_SPACE", [scores], net.tensor([1, 16, 16, 1]), table)
    scores = net.op(
        "RESHAPE", [scores, net.constant([1, 256, 1])], net.tensor([1, 256, 1], name="scores")
    )
    model = net.build([net.reshape(net.conv(x, 16, 1), [1, 256, 4]), scores])
    trial, held_out = Trial(tmp_path, model, net.samples(64)), net.samples(64)
    wanted = predict(model, held_out)[1] > 0
    assert wanted.sum() > 20
    for effort in ["default", "fast"]:
        found = predict(trial.quantize("--effort", effort).model, held_out)[1] > 0
        assert (found != wanted).sum() < 0.2 * wanted.sum()


@pytest.mark.parametrize("gives_features", [False, True])
def test_negative_logits_of_a_vocabulary_are_not_cut(tmp_path, gives_features):
    net = Network()
    features = net.dense(net.input([1, 16, 8]), 96, "RELU")
    logits = net.dense(features, 50, gains=5, bias=-60.0, name="logits")
    assert_sound(tmp_path, net, [logits, features] if gives_features else [logits], "default")


@pytest.fixture
def detector(tmp_path):
    net = Network()
    x = net.dense(net.input([1, 10, 16]), 16, "RELU")
    boxes = net.binary("MUL", net.unary("LOGISTIC", net.dense(x, 4)), 640.0)
    joined = net.concatenate([boxes, net.unary("LOGISTIC", net.dense(x, 3))])
    net.sign({"x": net.graph.inputs[0]}, {"found": joined})
    return net, Trial(tmp_path, net.build([joined]), net.samples(64))


def test_boxes_and_scores_are_joined_in_float(detector):
    net, trial = detector
    assert trial.quantize().sqnr(net.samples(32), axis=(0, 1, 2)) > 30


def test_an_integer_output_that_cannot_hold_both_names_the_way_out(detector):
    net, trial = detector
    assert "--split-outputs" in trial.refusal("--io", "int8", status=1)
    held_out = net.samples(32)
    parts = predict(trial.quantize("--io", "int8", "--split-outputs").model, held_out)
    (whole,) = predict(trial.source, held_out)
    assert sqnr(whole, np.concatenate(parts, -1), (0, 1, 2)).min() > 30


def test_features_in_unlike_units(tmp_path):
    net = Network()
    units, means = np.geomspace(1e-2, 1e3, 6), np.array([0, 5, -20, 0, 300, 1e5])
    x = net.binary("SUB", net.input([1, 6]), means)
    y = net.dense(net.dense(x, 16, "RELU", input_gains=1 / units), 2)

    def draw(count):
        return [(net.samples(count)[0] * units + means).astype(np.float32)]

    assert Trial(tmp_path, net.build([y]), draw(200)).quantize().sqnr(draw(64)) > 28


def test_small_features_beside_a_large_one_are_not_taken_for_a_lattice(tmp_path):
    net = Network()
    units = np.array([1e3, 0.01, 0.02, 0.005], np.float32)
    y = net.dense(net.dense(net.input([1, 4]), 16, "RELU", input_gains=1 / units), 2)
    result = Trial(tmp_path, net.build([y]), [net.samples(30)[0] * units]).quantize()
    assert result.sqnr([net.samples(64)[0] * units]) > 20


def test_an_output_that_seldom_fires_is_proved_on_more_samples(tmp_path):
    net = Network(2)
    y = net.unary("LOGISTIC", net.dense(net.input([1, 16]), 1, gains=8, bias=-9.0))
    result = Trial(tmp_path, net.build([y]), net.samples(24)).quantize("--io", "int8")
    assert "on 24 samples" in result.stdout
    assert result.kinds("int8") == ["FULLY_CONNECTED", "LOGISTIC"]
    assert result.sqnr(net.samples(200)) > 20


def test_values_that_are_proved_inside_the_graph_take_no_gain_or_centre(tmp_path):
    net = Network()
    x = net.input([1, 16])
    best = [net.tensor([1, 4]), net.tensor([1, 4], np.int32)]
    net.op("TOPK_V2", [net.dense(x, 8), net.constant(4)], best)
    hidden = net.dense(x, 16, gains=SPREAD)
    term = net.dense(hidden, 4, bias=np.array([2, -2, 1, 1]), input_gains=1 / SPREAD)
    y = net.dense(net.binary("ADD", term, best[0]), 3)
    result = Trial(tmp_path, net.build([y]), net.samples(64)).quantize(*INT8)
    assert result.sqnr(net.samples(32)) > 25


def test_options_may_suit_one_signature_alone(tmp_path):
    net = Network()
    x, state = net.input([1, 8], name="x"), net.input([1, 8], name="h")
    update = net.binary("ADD", net.dense(x, 8), net.binary("MUL", state, 0.5), name="h_out")
    joined = net.concatenate([net.dense(update, 2), net.dense(update, 3)])
    net.finish([update, joined])
    net.sign({"x": x, "h": state}, {"h_out": update, "joined": joined}, "step")
    other = Network(1, net.model)
    y = other.dense(other.input([1, 8], name="x"), 4)
    other.sign({"x": other.graph.inputs[0]}, {"y": y}, "other")
    trial = Trial(tmp_path, other.build([y]), net.samples(32))
    result = trial.quantize("--io", "int8", "--state", "h=h_out", "--split-outputs")
    assert affine(result.tensor("h")) == affine(result.tensor("h_out"))
    assert [len(graph.outputs) for graph in result.parsed.subgraphs] == [3, 1]
    assert 'no input "g"' in trial.refusal("--state", "g=h_out")


def test_fast_effort_names_layers_though_the_first_sample_is_broken(tmp_path, net):
    (values,) = net.samples(40)
    values[0] = np.nan
    result = Trial(tmp_path, net.build([net.output]), [values]).quantize("--effort", "fast")
    assert "worst layers" in result.stdout


def test_state_is_rolled_through_the_samples_and_tied(tmp_path):
    net = Network()
    x, state = net.input([1, 8], name="x"), net.input([1, 8], name="h")
    update = net.binary("ADD", net.dense(x, 8), net.binary("MUL", state, 0.9), name="h_out")
    trial = Trial(tmp_path, net.build([net.dense(update, 4), update]), net.samples(300)[:1])
    result = trial.quantize("--io", "int8", "--state", "h=h_out")
    assert affine(result.tensor("h")) == affine(result.tensor("h_out"))
    settled = net.samples(64)
    assert result.sqnr([settled[0], 2 * settled[1]]) > 24
    assert 'no output "c"' in trial.refusal("--state", "h=c")


def test_a_division_never_meets_a_denominator_rounded_to_zero(tmp_path):
    net = Network()
    x = net.dense(net.input([1, 16]), 16, bias=0.0)
    power = net.binary("ADD", net.mean(net.binary("MUL", x, x), [1]), 1e-4)
    y = net.dense(net.binary("DIV", x, power), 4)

    def draw(count):
        return [(net.samples(count)[0] * np.geomspace(0.02, 3, count)[:, None]).astype(np.float32)]

    result = Trial(tmp_path, net.build([y]), draw(64)).quantize("--min-sqnr", "none")
    assert np.isfinite(predict(result.model, draw(64))[0]).all()


def test_float16_weights_are_folded(tmp_path):
    net = Network()
    halves = net.constant(net.random.normal(size=[4, 16]), np.float16)
    weights = net.op("DEQUANTIZE", [halves], net.tensor([4, 16]), options("Dequantize"), version=3)
    y = net.dense(net.input([1, 16]), 4, weights=weights)
    assert assert_sound(tmp_path, net, [y], "fast").kinds() == ["FULLY_CONNECTED"]
