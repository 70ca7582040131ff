"""The proof, the gate, and promotion by the gate and by name."""

import json

import numpy as np
import pytest

from support import runtimes
from support.builder import options
from support.trials import DTYPES, Network, Trial


@pytest.fixture
def healthy(tmp_path):
    net = Network()
    x = net.dense(net.input([1, 16]), 32, "RELU", name="first")
    x = net.unary("HARD_SWISH", net.dense(x, 32, name="second"), name="swish")
    y = net.softmax(net.dense(x, 5, gains=4, name="third"))
    return net, Trial(tmp_path, net.build([y]), net.samples(256))


@pytest.fixture
def cancelling(tmp_path):
    """Takes a large value out of a sum again, so that 8 bits keep nothing of the rest."""
    net = Network()
    x = net.dense(net.dense(net.input([1, 16]), 32, "RELU"), 32, "RELU")
    large = net.binary("MUL", net.unary("TANH", net.dense(x, 16)), 600.0)
    total = net.binary("ADD", net.unary("TANH", net.dense(x, 16)), large, name="sum")
    y = net.dense(net.unary("TANH", net.binary("SUB", total, large)), 4)
    return net, Trial(tmp_path, net.build([y]), net.samples(128))


def test_the_proof_is_what_the_microcontroller_computes(tmp_path, healthy):
    net, trial = healthy
    few = net.samples(8)  # too few to hold any out, so the proof takes them all
    result = Trial(tmp_path, trial.source, few).quantize("--io", "int8", "--json")
    (output,) = json.loads(result.stdout)["outputs"]
    assert output["sqnr_db"] == pytest.approx(result.sqnr(few, runtimes.micro), abs=0.01)
    assert output["decisions"] == 8


@pytest.mark.parametrize("effort", ["fast", "default"])
def test_a_healthy_model_passes_untouched_and_in_silence(healthy, effort):
    result = healthy[1].quantize("--io", "int8", "--effort", effort)
    assert result.stderr == ""
    assert result.kinds("int8") == result.kinds()
    for words in ["smaller", "SQNR", "decisions changed", "worst layers"]:
        assert words in result.stdout


def test_sorting_after_the_scores_does_not_fail_a_healthy_model(tmp_path):
    net = Network()
    scores = net.dense(net.input([1, 16]), 200)
    outputs = [net.tensor([1, 50]), net.tensor([1, 50], np.int32)]
    net.op("TOPK_V2", [scores, net.constant(50)], outputs, options("TopKV2"))
    result = Trial(tmp_path, net.build(outputs), net.samples(64)).quantize("--json")
    assert all(other["reason"] != "promoted" for other in json.loads(result.stdout)["other_types"])


@pytest.mark.parametrize("effort", ["fast", "default"])
def test_a_collapse_is_mended_with_the_fewest_operators(cancelling, effort):
    net, trial = cancelling
    held_out = net.samples(64)
    assert trial.quantize("--io", "int8", "--min-sqnr", "none").sqnr(held_out) < 5
    result = trial.quantize("--target", "micro", "--effort", effort, "--json")
    report = json.loads(result.stdout)
    promoted = {
        other["operator"] for other in report["other_types"] if other["reason"] == "promoted"
    }
    assert {"ADD", "SUB"} <= promoted <= {"ADD", "SUB", "MUL"}
    assert report["effort"] == "default"
    assert not result.kinds("float32")
    assert result.sqnr(held_out, runtimes.micro) > 15


def test_a_collapse_that_the_target_cannot_mend_writes_nothing(cancelling):
    error = cancelling[1].refusal("--target", "edgetpu", status=1)
    assert "under the 10 dB" in error and '"sum"' in error and "--min-sqnr" in error


def test_a_bar_out_of_reach_is_refused_rather_than_met_in_float(healthy):
    assert "under the 120 dB" in healthy[1].refusal("--min-sqnr", "120", status=1)


@pytest.mark.parametrize("precision", ["int16", "float16", "float32"])
def test_keeping_operators_by_name(healthy, precision):
    net, trial = healthy
    result = trial.quantize("--keep", f"s*={precision}")
    _, (data, weights, _), _ = result.operators("FULLY_CONNECTED")[1]
    assert DTYPES[data.type] == precision.replace("float16", "float32")
    assert DTYPES[weights.type] == ("int8" if precision == "int16" else "float32")
    halves = [
        inputs
        for _, inputs, _ in result.operators("DEQUANTIZE")
        if DTYPES[inputs[0].type] == "float16"
    ]
    assert bool(halves) == (precision == "float16")
    assert result.kinds("int8").count("FULLY_CONNECTED") == 2
    assert result.sqnr(net.samples(64)) > 25


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--keep", "nothing*=int16"], "matches no operator"),
        (["--keep", "first=float32", "--io", "int8"], "an integer --io"),
        (["--keep", "first=float16", "--target", "micro", "--io", "float"], "no float16"),
        (["--keep", "first"], "GLOB=TYPE"),
        (["--range", "nothing=0:1"], 'no tensor "nothing"'),
        (["--range", "first=1:0"], "below"),
        (["--calibration", "percentile:7"], "above 50"),
        (["--min-sqnr", "high"], "not a number"),
        (["--scheme", "float16", "--target", "micro"], "cannot run"),
        (["--split-outputs"], "no output"),
        (["--augment"], "no input"),
    ],
)
def test_a_bad_call_names_its_cause(healthy, arguments, words):
    assert words in healthy[1].refusal(*arguments)


def test_inputs_are_never_overwritten(healthy):
    trial = healthy[1]
    for name in ["float.tflite", "samples.npz"]:
        before = (trial.folder / name).read_bytes()
        trial.arguments[3] = trial.folder / name
        assert name in trial.refusal()
        assert (trial.folder / name).read_bytes() == before


def test_missing_samples_and_quantized_models_are_explained(tmp_path, healthy):
    trial = healthy[1]
    quantized = trial.quantize().model
    assert "--data" in Trial(tmp_path, trial.source).refusal()
    assert "already quantized" in Trial(tmp_path, quantized, trial.arrays).refusal()


def test_fast_effort_proves_on_more_samples_near_the_bar(tmp_path):
    net = Network()
    trial = Trial(tmp_path, net.build([net.dense(net.input([1, 16]), 8)]), net.samples(200))

    def proof(bar):
        return json.loads(trial.quantize("--effort", "fast", "--min-sqnr", bar, "--json").stdout)

    far = proof(10)
    near = proof(far["outputs"][0]["sqnr_db"] - 5)
    assert (far["proof_samples"], near["proof_samples"], near["effort"]) == (6, 64, "fast")


def test_log_probabilities_below_the_fixed_range_are_promoted(tmp_path):
    net = Network()
    x = net.dense(net.dense(net.input([1, 16]), 32, "RELU"), 8, gains=40)
    trial = Trial(tmp_path, net.build([net.unary("LOG_SOFTMAX", x)]), net.samples(64))
    result = trial.quantize()
    assert result.sqnr(net.samples(32)) > 20
    assert result.kinds("int8").count("FULLY_CONNECTED") == 2


@pytest.mark.parametrize("target", ["litert", "micro", "edgetpu"])
def test_the_way_out_names_only_schemes_that_the_target_takes(tmp_path, target):
    net = Network()
    trial = Trial(tmp_path, net.build([net.dense(net.input([1, 16]), 4)]), net.samples(32))
    message = trial.refusal("--target", target, "--io", "int8", "--min-sqnr", "150", status=1)
    assert ("--scheme 16x8" in message) == (target != "edgetpu")
    assert "--scheme float16" not in message


@pytest.mark.parametrize("effort", ["fast", "default"])
def test_a_pinned_range_that_clips_is_named(tmp_path, effort):
    net = Network()
    y = net.dense(net.input([1, 16], name="x"), 4)
    trial = Trial(tmp_path, net.build([y]), net.samples(32))
    assert 'pins "x" to -2:2' in trial.quantize("--effort", effort, "--range", "x=-2:2").stderr
    assert not trial.quantize("--effort", effort, "--range", "x=-5:5").stderr
