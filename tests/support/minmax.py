"""A plain min-max int8 quantizer that owes nothing to tare, and in which faults can be planted."""

import copy

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from support.builder import Builder, operator_name, parse, serialize

CHANNEL_AXES = {"CONV_2D": 0, "DEPTHWISE_CONV_2D": 3, "FULLY_CONNECTED": 0}
KEEPS_SCALE = {"RESHAPE", "MAX_POOL_2D", "AVERAGE_POOL_2D", "PAD", "TRANSPOSE"}
FIXED = {"SOFTMAX": (0, 255 / 256), "LOGISTIC": (0, 255 / 256), "TANH": (-1, 127 / 128)}


def activations(model, samples):
    """Each activation's values in LiteRT's reference kernels, by name; samples go along axis 0."""
    interpreter = Interpreter(
        model_content=model,
        experimental_op_resolver_type=OpResolverType.BUILTIN_REF,
        experimental_preserve_all_tensors=True,
    )
    interpreter.allocate_tensors()
    graph = parse(model).subgraphs[0]
    indices = [*graph.inputs, *(index for op in graph.operators for index in op.outputs)]
    values = {index: [] for index in indices}
    for sample in samples:
        interpreter.set_tensor(graph.inputs[0], sample[None])
        interpreter.invoke()
        for index in indices:
            values[index].append(interpreter.get_tensor(index)[0])
    return {graph.tensors[i].name.decode(): np.stack(arrays) for i, arrays in values.items()}


def ranges_of(model, samples):
    return {name: (v.min(), v.max()) for name, v in activations(model, samples).items()}


def _set(tensor, dtype, scale, zero_point=0, axis=0):
    tensor.type = getattr(schema.TensorType, dtype)
    tensor.quantization = schema.QuantizationParametersT()
    tensor.quantization.scale = np.atleast_1d(scale).astype(np.float32)
    tensor.quantization.zeroPoint = np.full(np.size(scale), zero_point, np.int64)
    tensor.quantization.quantizedDimension = axis


def _set_range(tensor, low, high):
    low, high = min(float(low), 0), max(float(high), 1e-6)
    scale = (high - low) / 255
    _set(tensor, "INT8", scale, round(-128 - low / scale))


def _values(parsed, tensor):
    return parsed.buffers[tensor.buffer].data.view(np.float32).reshape(tensor.shape)


def _store(parsed, tensor, codes):
    tensor.buffer = len(parsed.buffers)
    parsed.buffers.append(schema.BufferT(np.frombuffer(codes.tobytes(), np.uint8)))


def _quantize_filter(parsed, op, axis, levels):
    data, weights, *bias = (parsed.subgraphs[0].tensors[i] for i in op.inputs if i >= 0)
    values = _values(parsed, weights)
    others = tuple(i for i in range(values.ndim) if i != axis)
    scales = np.maximum(np.abs(values).max(others, keepdims=True), 1e-4) / levels
    _store(parsed, weights, np.round(values / scales).astype(np.int8))
    _set(weights, "INT8", scales.ravel(), axis=axis)
    for tensor in bias:
        products = data.quantization.scale[0] * scales.ravel()
        _store(parsed, tensor, np.round(_values(parsed, tensor) / products).astype(np.int32))
        _set(tensor, "INT32", products)


def _quantize_constant(parsed, tensor):
    values = _values(parsed, tensor)
    _set_range(tensor, values.min(), values.max())
    codes = np.round(values / tensor.quantization.scale[0]) + tensor.quantization.zeroPoint[0]
    _store(parsed, tensor, codes.clip(-128, 127).astype(np.int8))


def _add_float_edges(parsed):
    builder = Builder.__new__(Builder)
    builder.model, builder.graph = parsed, (graph := parsed.subgraphs[0])

    def float_twin(index):
        graph.tensors.append(twin := copy.copy(graph.tensors[index]))
        twin.type, twin.quantization = schema.TensorType.FLOAT32, None
        graph.tensors[index].name += b"_int8"
        return len(graph.tensors) - 1

    graph.outputs = [builder.op("DEQUANTIZE", [i], float_twin(i), version=2) for i in graph.outputs]
    source = float_twin(graph.inputs[0])
    builder.op("QUANTIZE", [source], int(graph.inputs[0]))
    graph.operators.insert(0, graph.operators.pop())
    graph.inputs, parsed.signatureDefs = [source], None


def quantize(model, ranges, weight_levels=None, float_io=False):
    """`ranges` has every activation by name; `weight_levels` lowers some layers' largest code."""
    parsed = parse(model)
    graph = parsed.subgraphs[0]
    tensors, ranges = graph.tensors, dict(ranges)

    def name(index):
        return tensors[index].name.decode()

    for op in graph.operators:
        if operator_name(parsed, op) == "CONCATENATION":
            ranges |= dict.fromkeys(map(name, op.inputs), ranges[name(op.outputs[0])])
    _set_range(tensors[graph.inputs[0]], *ranges[name(graph.inputs[0])])
    for op in graph.operators:
        kind, output = operator_name(parsed, op), op.outputs[0]
        if kind in KEEPS_SCALE:
            ranges[name(output)] = ranges[name(op.inputs[0])]
        _set_range(tensors[output], *FIXED.get(kind, ranges[name(output)]))
        if kind in CHANNEL_AXES:
            levels = (weight_levels or {}).get(name(output), 127)
            _quantize_filter(parsed, op, CHANNEL_AXES[kind], levels)
        for index in op.inputs:
            if index >= 0 and tensors[index].type == schema.TensorType.FLOAT32:
                _quantize_constant(parsed, tensors[index])
    if float_io:
        _add_float_edges(parsed)
    return serialize(parsed)
