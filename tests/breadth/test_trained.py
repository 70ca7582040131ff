"""Real exports of quantization-aware training, which trained/export.py wrote."""

from pathlib import Path

import numpy as np
import pytest

from support import runtimes
from support.builder import parse
from support.trials import Result, Trial, affine


def export(name):
    model = (Path(__file__).parent / "trained" / f"{name}.tflite").read_bytes()
    source = Result(model, model, "", "")
    shape = source.graph.tensors[source.graph.inputs[0]].shape[1:]
    return source, [np.random.default_rng(1).normal(size=[64, *shape]).astype(np.float32)]


def learned(source, of_weights):
    """The tensors in the middle of the pairs."""
    buffers = parse(source.model).buffers
    pairs = source.operators("QUANTIZE")
    return [y for _, (x,), (y,) in pairs if (buffers[x.buffer].data is not None) == of_weights]


def is_among(scales, others):
    return any(
        len(other) == len(scales) and np.allclose(other, scales, 1e-5, 0) for other in others
    )


@pytest.mark.parametrize("name", ["convolutional", "decoder"])
def test_what_was_learned_stays_and_needs_no_samples(tmp_path, name):
    source, samples = export(name)
    result = Trial(tmp_path, source.model).quantize("--target", "micro")
    assert result.kinds("int8") == result.kinds()
    activations = [(affine(t)[0], affine(t)[1] - 128) for t in learned(source, False)]
    weights = [tensor.quantization.scale for tensor in learned(source, True)]
    layers = [op for op in result.operators() if "CONV" in op[0] or op[0] == "FULLY_CONNECTED"]
    assert len(layers) == len(weights)
    for kind, inputs, _ in layers:
        data = inputs[2 if kind == "TRANSPOSE_CONV" else 0]
        assert is_among(affine(data), activations) or affine(data) == (1 / 128, 0)
        scales = inputs[1].quantization.scale
        assert is_among(scales, weights) or is_among(np.unique(scales), weights)
    for runtime in (runtimes.xnnpack, runtimes.micro):
        assert result.sqnr(samples, runtime) > 33


def test_samples_fill_the_layers_that_were_not_annotated(tmp_path):
    source, samples = export("partial")
    assert "--data" in Trial(tmp_path, source.model).refusal()
    result = Trial(tmp_path, source.model, samples).quantize("--io", "int8")
    assert result.kinds() == ["FULLY_CONNECTED"] * 4
    scale, zero_point = affine(learned(source, False)[-1])
    assert affine(result.operators()[2][2][0]) == (pytest.approx(scale), zero_point - 128)
    assert result.sqnr(samples) > 33
