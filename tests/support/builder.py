"""Builds .tflite files with LiteRT's own schema classes, so that no test trusts tare's writer.

b = Builder()
x = b.input([1, 8, 8, 3], np.int8, scale=0.1, zero_point=-3)
y = b.op("RELU", [x], b.tensor([1, 8, 8, 3], np.int8, scale=0.05, zero_point=-128))
model = b.build([y])
"""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

OP_NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}


def tensor_type(dtype):
    """`dtype` is NumPy's, or a schema name such as "RESOURCE"."""
    name = dtype if isinstance(dtype, str) else np.dtype(dtype).name.upper()
    return getattr(schema.TensorType, name)


def options(table, **fields):
    """options("Conv2D", strideW=1) is a Conv2DOptions table."""
    result = getattr(schema, f"{table}OptionsT")()
    for field, value in fields.items():
        assert hasattr(result, field), f"{table}Options has no {field}"
        setattr(result, field, value)
    return result


def parse(model):
    return schema.ModelT.InitFromPackedBuf(model, 0)


def serialize(parsed):
    builder = flatbuffers.Builder(1024)
    builder.Finish(parsed.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def operator_name(parsed, op):
    code = parsed.operatorCodes[op.opcodeIndex]
    if code.customCode:
        return code.customCode.decode()
    return OP_NAMES[max(code.builtinCode, code.deprecatedBuiltinCode)]


class Builder:
    """One graph. Tensors are indices; None is an omitted input."""

    def __init__(self, model=None):
        if model is None:
            model = schema.ModelT()
            model.version = 3
            model.buffers, model.operatorCodes, model.subgraphs = [schema.BufferT()], [], []
        self.model, self.index = model, len(model.subgraphs)
        self.graph = schema.SubGraphT()
        self.graph.tensors, self.graph.operators, self.graph.inputs = [], [], []
        model.subgraphs.append(self.graph)

    def subgraph(self):
        """Another graph of the same model; end it with `finish`."""
        return Builder(self.model)

    def tensor(self, shape, dtype=np.float32, scale=None, zero_point=0, axis=0, name=None, **more):
        """`more` sets other fields of the tensor, such as isVariable or shapeSignature."""
        tensor = schema.TensorT()
        tensor.name = name or f"t{len(self.graph.tensors)}"
        tensor.shape, tensor.type = [int(size) for size in shape], tensor_type(dtype)
        if scale is not None:
            tensor.quantization = parameters = schema.QuantizationParametersT()
            parameters.scale = np.atleast_1d(scale).astype(np.float32)
            parameters.zeroPoint = np.full(len(parameters.scale), zero_point, np.int64)
            parameters.quantizedDimension = axis
        for field, value in more.items():
            assert hasattr(tensor, field), f"a tensor has no {field}"
            setattr(tensor, field, value)
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def input(self, *args, **kwargs):
        self.graph.inputs.append(self.tensor(*args, **kwargs))
        return self.graph.inputs[-1]

    def constant(self, values, dtype=None, **kwargs):
        """Plain Python numbers become int32 or float32."""
        if dtype is None and not hasattr(values, "dtype"):
            dtype = {"i": np.int32, "f": np.float32}.get(np.asarray(values).dtype.kind)
        values = np.asarray(values, dtype)
        buffer = schema.BufferT()
        buffer.data = np.frombuffer(values.tobytes(), np.uint8)
        self.model.buffers.append(buffer)
        return self.tensor(values.shape, values.dtype, buffer=len(self.model.buffers) - 1, **kwargs)

    def shape(self, tensor):
        return list(self.graph.tensors[tensor].shape)

    def op(self, name, inputs, outputs, table=None, version=1, custom_options=None):
        """Returns `outputs`, a tensor or a list. Any name but a builtin's is a custom operator."""
        op = schema.OperatorT()
        op.opcodeIndex = self._opcode(name, version)
        op.inputs = [-1 if tensor is None else tensor for tensor in inputs]
        op.outputs = outputs if isinstance(outputs, list) else [outputs]
        if custom_options is not None:
            op.customOptions = np.frombuffer(custom_options, np.uint8)
        if table is not None:
            kind = type(table).__name__[:-1]
            if hasattr(schema.BuiltinOptions, kind):
                op.builtinOptionsType = getattr(schema.BuiltinOptions, kind)
                op.builtinOptions = table
            else:
                op.builtinOptions2Type = getattr(schema.BuiltinOptions2, kind)
                op.builtinOptions2 = table
        self.graph.operators.append(op)
        return outputs

    def _opcode(self, name, version):
        code = schema.OperatorCodeT()
        code.builtinCode = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
        code.deprecatedBuiltinCode, code.version = min(code.builtinCode, 127), version
        if code.builtinCode == schema.BuiltinOperator.CUSTOM:
            code.customCode = name
        known = [vars(other) for other in self.model.operatorCodes]
        if vars(code) in known:
            return known.index(vars(code))
        self.model.operatorCodes.append(code)
        return len(known)

    def sign(self, inputs, outputs, key="serving_default"):
        """Adds a signature; both sides map names to tensors."""

        def ports(named):
            return [schema.TensorMapT(name, tensor) for name, tensor in named.items()]

        signature = schema.SignatureDefT(ports(inputs), ports(outputs), key, self.index)
        self.model.signatureDefs = [*(self.model.signatureDefs or []), signature]

    def finish(self, outputs):
        """Returns the graph's index."""
        self.graph.outputs = list(outputs)
        return self.index

    def build(self, outputs):
        self.finish(outputs)
        return serialize(self.model)
