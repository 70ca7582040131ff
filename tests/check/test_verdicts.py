"""`check` and the real runtimes agree, both ways."""

import json
import subprocess

import numpy as np
import pytest

from check.faults import CASES
from check.single_operators import OPERATORS, TYPES, dtype_of, sample, single_operator
from check.vela import ethos_u
from support import runtimes
from support.builder import parse, schema, serialize
from support.command import TARE

RUNTIMES = {"litert": runtimes.xnnpack, "micro": runtimes.micro, "ethos-u": ethos_u}
TOLERATED_STEPS = 3


def errors(model, target):
    command = [TARE, "check", "/dev/stdin", "--target", target, "--json"]
    done = subprocess.run(command, input=model, capture_output=True, check=False)
    findings = json.loads(done.stdout)["findings"]
    rules = {finding["rule"] for finding in findings if finding["severity"] == "error"}
    assert done.returncode == bool(rules)
    return rules


def runs(model, target):
    try:
        RUNTIMES[target](model, [sample(model)])
    except runtimes.Refused:
        return False
    return True


def has_scale(tensor):
    return tensor.quantization is not None and tensor.quantization.scale is not None


def reals(tensor, values):
    if not has_scale(tensor):
        return values
    parameters = tensor.quantization
    shape = [1] * values.ndim
    if len(parameters.scale) > 1:
        shape[min(parameters.quantizedDimension, values.ndim - 1)] = -1
    centred = values.astype(np.float64) - parameters.zeroPoint.reshape(shape)
    return (centred * parameters.scale.reshape(shape)).astype(np.float32)


def float_twin(model):
    """What the model means: the same operators on real numbers."""
    parsed = parse(model)
    for tensor in filter(has_scale, parsed.subgraphs[0].tensors):
        if tensor.buffer:
            buffer = parsed.buffers[tensor.buffer]
            values = buffer.data.view(dtype_of(tensor)).reshape(tensor.shape)
            buffer.data = reals(tensor, values).ravel().view(np.uint8)
        tensor.type, tensor.quantization = schema.TensorType.FLOAT32, None
    parsed.operatorCodes = parsed.operatorCodes[:1]
    parsed.operatorCodes[0].version = 1
    return serialize(parsed)


def computes_rightly(model, target):
    graph = parse(model).subgraphs[0]
    inputs, output = [graph.tensors[i] for i in graph.inputs], graph.tensors[graph.outputs[0]]
    if target == "ethos-u" or not has_scale(inputs[0]) or not has_scale(output):
        return runs(model, target)
    limits, random = np.iinfo(dtype_of(output)), np.random.default_rng(0)
    samples = [
        [random.integers(low, limits.max, t.shape, limits.dtype, endpoint=True) for t in inputs]
        for low in (limits.min, limits.max)
    ]
    real_samples = [list(map(reals, inputs, values)) for values in samples]
    try:
        got = RUNTIMES[target](model, samples)
        want = runtimes.optimized(float_twin(model), real_samples)
    except runtimes.Refused:
        return False
    low, high = np.sort(reals(output, np.array([limits.min, limits.max])))
    step = abs(output.quantization.scale[0])
    error = np.abs(reals(output, np.array(got)) - np.clip(want, low, high)).max()
    return step > 0 and error <= TOLERATED_STEPS * step * (2 if limits.bits > 8 else 1)


@pytest.mark.parametrize("name", CASES)
def test_fault(name):
    make, rules = CASES[name]
    model = make()
    for target, rule in rules.items():
        if target in RUNTIMES:
            assert computes_rightly(model, target) == (rule is None), f"{target} itself disagrees"
        found = errors(model, target)
        assert rule in found if rule else not found, target


@pytest.mark.parametrize("name", OPERATORS)
def test_types_of_operator(name):
    for dtype in TYPES:
        model = single_operator(name, dtype)
        for target in RUNTIMES:
            # Vela is slow to start, and conversions at the boundary are meant for the CPU.
            if target == "ethos-u" and (dtype not in ("int8", "int16") or name == "DEQUANTIZE"):
                continue
            assert runs(model, target) == (not errors(model, target)), (dtype, target)


@pytest.mark.parametrize("name", ["ADD", "CONV_2D", "FULLY_CONNECTED", "SOFTMAX", "BROADCAST_TO"])
def test_versions_in_litert(name):
    for version in range(1, 17):
        model = single_operator(name, "int8", version)
        assert runs(model, "litert") == (not errors(model, "litert")), version
