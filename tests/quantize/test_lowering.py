"""The written file: its types, parameters and versions, judged by the real runtimes."""

import json

import numpy as np
import pytest

from support import runtimes
from support.builder import operator_name, options, parse
from support.command import tare
from support.trials import DTYPES, Network, Trial, affine, predict

FAST = ["--effort", "fast", "--min-sqnr", "none"]


@pytest.fixture
def net():
    net = Network()
    x = net.conv(net.input([1, 8, 8, 3], name="image"), 8, activation="RELU", name="stem")
    y = net.binary("ADD", x, net.conv(net.depthwise(x, "RELU6"), 8, 1), name="sum")
    y = net.concatenate([net.pool("MAX_POOL_2D", y, 2), net.pool("AVERAGE_POOL_2D", x, 2)])
    net.outputs = [net.softmax(net.dense(net.reshape(y, [1, 256]), 5, name="logits"))]
    net.sign({"pixels": net.graph.inputs[0]}, {"scores": net.outputs[0]})
    return net


@pytest.fixture
def trial(tmp_path, net):
    return Trial(tmp_path, net.build(net.outputs), net.samples(64))


@pytest.mark.parametrize("effort", ["fast", "default"])
@pytest.mark.parametrize("io", ["float", "int8", "uint8", "int16"])
def test_every_io_type_runs_in_both_runtimes(net, trial, io, effort):
    result = trial.quantize("--io", io, "--effort", effort)
    graph = result.graph
    ports = [graph.tensors[graph.inputs[0]], graph.tensors[graph.outputs[0]]]
    assert [DTYPES[port.type] for port in ports] == [io.replace("float", "float32")] * 2
    assert result.kinds("float32") == (["DEQUANTIZE"] if io == "float" else [])
    held_out = net.samples(32)
    for runtime in (runtimes.xnnpack, runtimes.reference, runtimes.micro):
        assert result.sqnr(held_out, runtime) > 25


def test_names_and_signatures_survive(trial):
    result = trial.quantize("--input-type", "uint8")
    source, graph = parse(result.source).subgraphs[0], result.graph
    signature = parse(result.model).signatureDefs[0]
    assert [(p.name, p.tensorIndex) for p in signature.inputs] == [(b"pixels", graph.inputs[0])]
    assert [(p.name, p.tensorIndex) for p in signature.outputs] == [(b"scores", graph.outputs[0])]
    assert graph.tensors[graph.inputs[0]].name == b"image"
    assert graph.tensors[graph.outputs[0]].name == source.tensors[source.outputs[0]].name


def test_min_max_parameters_follow_the_converters_rules(net, trial):
    result = trial.quantize("--io", "int8", *FAST)
    names = {tensor.name: index for index, tensor in enumerate(net.graph.tensors)}
    (logits,) = predict(net.build([names["logits"]]), trial.arrays)
    for name, values in [("image", trial.arrays[0]), ("logits", logits)]:
        scale = (values.max() - values.min()) / 255
        assert affine(result.tensor(name)) == (
            pytest.approx(scale, rel=1e-5),
            round(-128 - values.min() / scale),
        )
    _, (data, weights, bias), _ = result.operators("CONV_2D")[0]
    floats = net.model.buffers[net.graph.tensors[net.graph.operators[0].inputs[1]].buffer].data
    peaks = np.abs(floats.view(np.float32).reshape(8, -1)).max(1)
    np.testing.assert_allclose(weights.quantization.scale, peaks / 127, 1e-6)
    np.testing.assert_allclose(bias.quantization.scale, affine(data)[0] * peaks / 127, 1e-6)
    assert not weights.quantization.zeroPoint.any()


def test_same_scale_and_fixed_scale_rules(trial):
    result = trial.quantize("--io", "int8")
    for kind in ["MAX_POOL_2D", "AVERAGE_POOL_2D", "CONCATENATION", "RESHAPE"]:
        ((_, inputs, outputs),) = result.operators(kind)
        assert len({affine(t) for t in inputs + outputs if DTYPES[t.type] == "int8"}) == 1
    assert affine(result.operators("SOFTMAX")[0][2][0]) == (1 / 256, -128)


def test_operator_versions(trial):
    parsed = parse(trial.quantize(*FAST).model)
    versions = {
        operator_name(parsed, op): parsed.operatorCodes[op.opcodeIndex].version
        for op in parsed.subgraphs[0].operators
    }
    assert versions == {
        **dict.fromkeys(["QUANTIZE", "RESHAPE"], 1),
        **dict.fromkeys(["ADD", "MAX_POOL_2D", "AVERAGE_POOL_2D", "CONCATENATION"], 2),
        **dict.fromkeys(["SOFTMAX", "DEQUANTIZE"], 2),
        **dict.fromkeys(["CONV_2D", "DEPTHWISE_CONV_2D"], 3),
        "FULLY_CONNECTED": 4,
    }


def test_a_fixed_scale_is_requantized_into_a_concatenation(tmp_path):
    net = Network()
    x = net.input([1, 16])
    y = net.concatenate([net.unary("LOGISTIC", net.dense(x, 8)), net.dense(x, 8)])
    result = Trial(tmp_path, net.build([y]), net.samples(64)).quantize("--io", "int8", *FAST)
    assert result.kinds().count("QUANTIZE") == 1
    assert result.sqnr(net.samples(32), runtimes.micro) > 25


@pytest.mark.parametrize("effort", ["fast", "default"])
def test_symmetric_activations_and_per_tensor_weights(net, trial, effort):
    choices = ["--activations", "symmetric", "--weights", "per-tensor", "--effort", effort]
    result = trial.quantize("--io", "int8", *choices)
    for kind, inputs, outputs in result.operators():
        assert kind == "SOFTMAX" or affine(outputs[0])[1] == 0
        if "CONV" in kind or kind == "FULLY_CONNECTED":
            assert len(inputs[1].quantization.scale) == 1
    assert result.sqnr(net.samples(32)) > 22


@pytest.mark.parametrize("target", ["micro", "edgetpu", "hexagon", "ethos-u"])
def test_a_target_gets_a_file_that_passes_its_check(trial, target):
    result = trial.quantize("--target", target)
    assert not result.kinds("float32")
    tare("check", trial.output, "--target", target)


def test_dense_weights_are_per_tensor_where_the_target_needs_it(trial):
    ((_, inputs, _),) = trial.quantize("--target", "hexagon").operators("FULLY_CONNECTED")
    assert len(inputs[1].quantization.scale) == 1


def test_a_pinned_range_makes_pixels_their_own_codes(trial):
    trial = Trial(trial.folder, trial.source, [np.abs(trial.arrays[0]) * 40])
    result = trial.quantize("--io", "uint8", "--range", "pixels=0:255", "--range", "sum=-510:765")
    assert affine(result.tensor("image")) == (1.0, 0)
    assert affine(result.tensor("sum")) == (5.0, -26)


def test_an_operator_without_an_integer_form_stays_float_where_it_may(tmp_path):
    net = Network()
    x = net.unary("COS", net.unary("SIN", net.dense(net.input([1, 16]), 16)))
    trial = Trial(tmp_path, net.build([net.dense(x, 4)]), net.samples(64))
    result = trial.quantize("--json")
    others = json.loads(result.stdout)["other_types"]
    assert [(other["operator"], other["reason"]) for other in others] == [
        ("SIN", "no integer form"),
        ("COS", "no integer form"),
    ]
    assert result.sqnr(net.samples(32)) > 25
    assert trial.quantize("--io", "int8").sqnr(net.samples(32)) > 25


def test_a_dynamic_batch_stays_dynamic(tmp_path):
    net = Network()
    y = net.dense(net.input([1, 16], shapeSignature=[-1, 16]), 4)
    net.graph.tensors[y].shapeSignature = [-1, 4]
    result = Trial(tmp_path, net.build([y]), net.samples(64)).quantize()
    batch = [net.samples(5)]
    np.testing.assert_allclose(
        runtimes.xnnpack(result.model, batch)[0][0],
        runtimes.xnnpack(result.source, batch)[0][0],
        atol=0.1,
    )


def test_each_signature_is_quantized(tmp_path):
    first = Network()
    second = Network(1, first.model)
    for key, net in [("first", first), ("second", second)]:
        x = net.input([1, 16], name="x")
        net.sign({"x": x}, {"y": (y := net.dense(x, 4))}, key)
        model = net.build([y])
    result = Trial(tmp_path, model, first.samples(32)).quantize("--io", "int8")
    assert result.kinds("int8") == ["FULLY_CONNECTED"] * 2


def test_indices_pass_through_untouched(tmp_path):
    net = Network()
    logits = net.dense(net.input([1, 16]), 4)
    table = options("ArgMax", outputType=2)
    y = net.op("ARG_MAX", [logits, net.constant(1)], net.tensor([1], np.int32), table)
    result = Trial(tmp_path, net.build([y]), net.samples(64)).quantize("--io", "int8")
    held_out = net.samples(200)
    assert np.mean(predict(result.model, held_out)[0] == predict(result.source, held_out)[0]) > 0.95


@pytest.mark.parametrize("effort", ["fast", "default"])
def test_the_bytes_do_not_depend_on_the_threads(trial, effort):
    files = {trial.quantize("--effort", effort, "--threads", n).model for n in (1, 2, 16)}
    assert len(files) == 1


def test_the_body_of_an_open_loop_is_quantized(tmp_path):
    net = Network()
    x, turns = net.input([1, 16]), net.input([1], np.int32)
    condition, body = Network(1, net.model), Network(2, net.model)
    _, left = condition.input([1, 16]), condition.input([1], np.int32)
    goes_on = condition.op("GREATER", [left, condition.constant([0])], condition.tensor([1], bool))
    state, left = body.input([1, 16]), body.input([1], np.int32)
    left = body.op("SUB", [left, body.constant([1])], body.tensor([1], np.int32), options("Sub"))
    table = options("While", condSubgraphIndex=condition.finish([goes_on]))
    table.bodySubgraphIndex = body.finish([body.unary("TANH", body.dense(state, 16)), left])
    y, _ = net.op("WHILE", [x, turns], [net.tensor([1, 16]), net.tensor([1], np.int32)], table)
    samples = [net.samples(64)[0], net.random.integers(1, 4, [64, 1], np.int32)]
    trial = Trial(tmp_path, net.build([y]), samples)
    result = trial.quantize()
    assert "FULLY_CONNECTED" in result.kinds("int8")
    assert result.sqnr(samples) > 25
    assert "WHILE" in trial.refusal("--io", "int8", status=1)
