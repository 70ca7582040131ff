"""Kinds of file that `quantize` takes, or recognises and refuses."""

import numpy as np
import pytest
from flatbuffers import flexbuffers

from format.files import rewrite
from support import runtimes
from support.trials import DTYPES, Network, Trial, predict


def test_weights_after_the_flatbuffer_reach_tflite_micro(tmp_path):
    net = Network()
    model = rewrite(net.build([net.dense(net.input([1, 16]), 8)]), "outside")
    result = Trial(tmp_path, model, net.samples(64)).quantize("--target", "micro")
    assert result.sqnr(net.samples(16), runtimes.micro) > 30


@pytest.mark.parametrize(
    ("names", "said"),
    [
        (["edgetpu-custom-op"], "already compiled for the Edge TPU"),
        (["ethos-u"], "already compiled for the Ethos-U"),
        (["FlexErf", "UNIQUE", "FlexErf", "Mine"], "these operators: FlexErf, UNIQUE, Mine"),
    ],
)
def test_what_tare_cannot_run_is_named(tmp_path, names, said):
    net = Network()
    x = net.input([1, 4])
    for name in names:
        x = net.unary(name, x)
    assert said in Trial(tmp_path, net.build([x]), net.samples(4)).refusal()


@pytest.mark.parametrize("target", ["edgetpu", "hexagon"])
def test_16x8_is_refused_where_there_is_no_int16(tmp_path, target):
    net = Network()
    trial = Trial(tmp_path, net.build([net.dense(net.input([1, 16]), 8)]), net.samples(4))
    assert "no int16" in trial.refusal("--scheme", "16x8", "--target", target)


@pytest.mark.parametrize(
    ("target", "runtime"), [("micro", runtimes.micro), ("edgetpu", runtimes.xnnpack)]
)
def test_a_detector_keeps_float_outputs_on_an_integer_target(tmp_path, target, runtime):
    net = Network()
    x = net.input([1, 20, 8])
    anchors = net.constant(net.random.uniform(0.2, 0.6, [20, 4]), np.float32)
    inputs = [net.dense(x, 4), net.unary("LOGISTIC", net.dense(x, 3)), anchors]
    outputs = [net.tensor(shape) for shape in ([1, 5, 4], [1, 5], [1, 5], [1])]
    settings = {"num_classes": 2, "max_detections": 5, "max_classes_per_detection": 1}
    settings |= {"nms_score_threshold": 0.1, "nms_iou_threshold": 0.99}
    settings |= {f"{axis}_scale": 5.0 for axis in "xyhw"}
    custom = bytes(flexbuffers.Dumps(settings))
    net.op("TFLite_Detection_PostProcess", inputs, outputs, custom_options=custom)
    trial, samples = Trial(tmp_path, net.build(outputs), net.samples(64)), net.samples(8)
    result = trial.quantize("--target", target)
    ports = [*result.graph.inputs, *result.graph.outputs]
    assert [DTYPES[result.graph.tensors[i].type] for i in ports] == ["int8"] + ["float32"] * 4
    scores = predict(result.model, samples, runtime)[2]
    np.testing.assert_allclose(scores, predict(result.source, samples)[2], atol=0.03)
    assert "TFLite_Detection_PostProcess" in trial.refusal("--io", "int8", status=1)
