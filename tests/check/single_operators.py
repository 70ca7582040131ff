"""A healthy one-operator model for each operator and element type."""

import numpy as np

from support.builder import Builder, options, parse, schema, tensor_type

IMAGE = [1, 4, 4, 4]
TYPES = ["float32", "int8", "uint8", "int16", "int32"]
FIXED_INT8 = {
    "SOFTMAX": (1 / 256, -128),
    "LOGISTIC": (1 / 256, -128),
    "TANH": (1 / 128, 0),
    "L2_NORMALIZATION": (1 / 128, 0),
    "LOG_SOFTMAX": (1 / 16, 127),
}
STRIDES = {"strideW": 1, "strideH": 1}


class Typed(Builder):
    """Every real tensor has one type, and the same scale unless it is given another."""

    def __init__(self, dtype):
        super().__init__()
        self.dtype = np.dtype(dtype)
        self.quantized = dtype in ("int8", "uint8", "int16")

    def parameters(self, scale=1 / 64, zero_point=0):
        if not self.quantized:
            return {}
        return {"scale": scale, "zero_point": zero_point + 128 * (self.dtype == np.uint8)}

    def x(self, shape=IMAGE, *parameters):
        return self.input(shape, self.dtype, **self.parameters(*parameters))

    def y(self, shape=IMAGE, *parameters):
        return self.tensor(shape, self.dtype, **self.parameters(*parameters))

    def value(self, shape):
        return self.constant(np.ones(shape, self.dtype), **self.parameters())

    def weights(self, shape):
        dtype = np.int8 if self.dtype == np.int16 else self.dtype
        return self.constant(np.ones(shape, dtype), **self.parameters())

    def bias(self, count):
        if not self.quantized:
            return self.constant(np.ones(count, self.dtype))
        return self.constant(np.ones(count, "i8" if self.dtype == "i2" else "i4"), scale=1 / 4096)

    def fixed(self, name):
        if self.dtype == np.int16:
            return self.y(IMAGE, 1 / 32768)
        return self.y(IMAGE, *FIXED_INT8[name])


def each(names, make):
    return dict.fromkeys(names.split(), make)


def table(name, **fields):
    title = name.title().replace("_", "")
    return options(title, **fields)


# Each gives the operator's inputs, outputs and options.
OPERATORS = {
    **each(
        "ABS CEIL COS ELU EXP FLOOR GELU HARD_SWISH LOG NEG RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1 "
        "ROUND RSQRT SIGN SIN SQRT SQUARE ZEROS_LIKE",
        lambda b, _: ([b.x()], b.y(), None),
    ),
    **each("LOGISTIC TANH LOG_SOFTMAX", lambda b, name: ([b.x()], b.fixed(name), None)),
    "SOFTMAX": lambda b, name: ([b.x()], b.fixed(name), options("Softmax", beta=1.0)),
    "L2_NORMALIZATION": lambda b, name: ([b.x()], b.fixed(name), options("L2Norm")),
    "LEAKY_RELU": lambda b, name: ([b.x()], b.y(), table(name, alpha=0.1)),
    "PRELU": lambda b, _: ([b.x(), b.value([1, 1, 4])], b.y(), None),
    **each("ADD SUB", lambda b, name: ([b.x(), b.x()], b.y(), table(name, potScaleInt16=False))),
    **each("MUL DIV", lambda b, name: ([b.x(), b.x()], b.y(), table(name))),
    **each(
        "ADD_N ATAN2 FLOOR_DIV FLOOR_MOD MAXIMUM MINIMUM POW SQUARED_DIFFERENCE",
        lambda b, _: ([b.x(), b.x()], b.y(), None),
    ),
    **each(
        "EQUAL NOT_EQUAL GREATER GREATER_EQUAL LESS LESS_EQUAL",
        lambda b, _: ([b.x(), b.x()], b.tensor(IMAGE, bool), None),
    ),
    **each("SELECT SELECT_V2", lambda b, _: ([b.input(IMAGE, bool), b.x(), b.x()], b.y(), None)),
    **each(
        "AVERAGE_POOL_2D MAX_POOL_2D L2_POOL_2D",
        lambda b, _: ([b.x()], b.y(), options("Pool2D", filterWidth=2, filterHeight=2, **STRIDES)),
    ),
    **each(
        "MEAN SUM REDUCE_MAX REDUCE_MIN REDUCE_PROD",
        lambda b, _: (
            [b.x(), b.constant([1, 2])],
            b.y([1, 1, 1, 4]),
            options("Reducer", keepDims=True),
        ),
    ),
    **each(
        "ARG_MAX ARG_MIN",
        lambda b, name: (
            [b.x(), b.constant(3)],
            b.tensor([1, 4, 4], np.int32),
            table(name, outputType=tensor_type(np.int32)),
        ),
    ),
    "CONV_2D": lambda b, _: (
        [b.x(), b.weights([4, 3, 3, 4]), b.bias(4)],
        b.y(),
        options("Conv2D", **STRIDES),
    ),
    "DEPTHWISE_CONV_2D": lambda b, _: (
        [b.x(), b.weights([1, 3, 3, 4]), b.bias(4)],
        b.y(),
        options("DepthwiseConv2D", depthMultiplier=1, **STRIDES),
    ),
    "TRANSPOSE_CONV": lambda b, name: (
        [b.constant(IMAGE), b.weights([4, 3, 3, 4]), b.x(), b.bias(4)],
        b.y(),
        table(name, **STRIDES),
    ),
    "FULLY_CONNECTED": lambda b, name: (
        [b.x([1, 8]), b.weights([4, 8]), b.bias(4)],
        b.y([1, 4]),
        table(name),
    ),
    "BATCH_MATMUL": lambda b, _: ([b.x(), b.x()], b.y(), options("BatchMatMul")),
    "CUMSUM": lambda b, name: ([b.x(), b.constant(1)], b.y(), table(name)),
    "LOCAL_RESPONSE_NORMALIZATION": lambda b, name: ([b.x()], b.y(), table(name, bias=1.0)),
    "TOPK_V2": lambda b, _: ([b.x(), b.constant(4)], [b.y(), b.tensor(IMAGE, np.int32)], None),
    "CONCATENATION": lambda b, name: ([b.x(), b.x()], b.y([1, 4, 4, 8]), table(name, axis=3)),
    "PACK": lambda b, name: ([b.x([4]), b.x([4])], b.y([2, 4]), table(name, valuesCount=2)),
    "UNPACK": lambda b, name: ([b.x([2, 4])], [b.y([4]), b.y([4])], table(name, num=2)),
    "SPLIT": lambda b, name: (
        [b.constant(1), b.x([1, 4])],
        [b.y([1, 2]), b.y([1, 2])],
        table(name, numSplits=2),
    ),
    "SPLIT_V": lambda b, name: (
        [b.x([1, 4]), b.constant([1, 3]), b.constant(1)],
        [b.y([1, 1]), b.y([1, 3])],
        table(name, numSplits=2),
    ),
    "RESHAPE": lambda b, _: ([b.x(), b.constant([1, 64])], b.y([1, 64]), None),
    "EXPAND_DIMS": lambda b, _: ([b.x([4, 4]), b.constant(0)], b.y([1, 4, 4]), None),
    "SQUEEZE": lambda b, name: ([b.x()], b.y([4, 4, 4]), table(name, squeezeDims=[0])),
    "TRANSPOSE": lambda b, _: ([b.x(), b.constant([0, 2, 1, 3])], b.y(), None),
    "REVERSE_V2": lambda b, _: ([b.x(), b.constant([1])], b.y(), None),
    "SLICE": lambda b, _: (
        [b.x(), b.constant([0] * 4), b.constant([1, 2, 2, 4])],
        b.y([1, 2, 2, 4]),
        None,
    ),
    "STRIDED_SLICE": lambda b, name: (
        [b.x(), b.constant([0] * 4), b.constant([1, 2, 2, 4]), b.constant([1] * 4)],
        b.y([1, 2, 2, 4]),
        table(name),
    ),
    **each(
        "PAD PADV2 MIRROR_PAD",
        lambda b, name: (
            [b.x(), b.constant([[0, 0], [1, 1], [1, 1], [0, 0]])]
            + ([b.value([1])] if name == "PADV2" else []),
            b.y([1, 6, 6, 4]),
            table(name) if name == "MIRROR_PAD" else None,
        ),
    ),
    "GATHER": lambda b, name: ([b.x([4, 4]), b.constant([1, 0])], b.y([2, 4]), table(name)),
    "GATHER_ND": lambda b, _: ([b.x([4, 4]), b.constant([[1], [0]])], b.y([2, 4]), None),
    "TILE": lambda b, _: ([b.x(), b.constant([1, 2, 1, 1])], b.y([1, 8, 4, 4]), None),
    "BROADCAST_TO": lambda b, _: ([b.x([1, 4]), b.constant([2, 4])], b.y([2, 4]), None),
    "FILL": lambda b, _: ([b.constant([2, 4]), b.x([])], b.y([2, 4]), None),
    "DYNAMIC_UPDATE_SLICE": lambda b, _: (
        [b.x([4, 4]), b.x([2, 2]), b.constant([1, 1])],
        b.y([4, 4]),
        None,
    ),
    **each(
        "RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR",
        lambda b, name: ([b.x(), b.constant([8, 8])], b.y([1, 8, 8, 4]), table(name)),
    ),
    "SPACE_TO_DEPTH": lambda b, name: ([b.x()], b.y([1, 2, 2, 16]), table(name, blockSize=2)),
    "DEPTH_TO_SPACE": lambda b, name: ([b.x()], b.y([1, 8, 8, 1]), table(name, blockSize=2)),
    "SPACE_TO_BATCH_ND": lambda b, _: (
        [b.x(), b.constant([2, 2]), b.constant([[0, 0]] * 2)],
        b.y([4, 2, 2, 4]),
        None,
    ),
    "BATCH_TO_SPACE_ND": lambda b, _: (
        [b.x([4, 2, 2, 4]), b.constant([2, 2]), b.constant([[0, 0]] * 2)],
        b.y(),
        None,
    ),
    "QUANTIZE": lambda b, _: ([b.x()], b.tensor(IMAGE, np.int8, scale=0.1), None),
    "DEQUANTIZE": lambda b, _: ([b.x()], b.tensor(IMAGE), None),
}


def single_operator(name, dtype, version=None):
    b = Typed(dtype)
    inputs, outputs, settings = OPERATORS[name](b, name)
    b.op(name, inputs, outputs, settings, version or (2 if name == "BROADCAST_TO" else 1))
    return b.build(outputs if isinstance(outputs, list) else [outputs])


def dtype_of(tensor):
    names = {code: name for name, code in vars(schema.TensorType).items() if name.isupper()}
    return np.dtype(names[tensor.type].lower())


def sample(model):
    """Inputs that every operator accepts: positive, and not zero."""
    graph = parse(model).subgraphs[0]
    tensors = [graph.tensors[index] for index in graph.inputs]
    return [np.full(t.shape, 200 if dtype_of(t) == np.uint8 else 50, dtype_of(t)) for t in tensors]
