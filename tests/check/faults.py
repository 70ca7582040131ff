"""Small models on both sides of each rule, and the error that each target should raise."""

import numpy as np

from support.builder import Builder, options, parse, serialize

SAME, VALID = 0, 1
RELU = 1
CASES = {}


def case(name, make, **rules):
    """`rules` gives each target's error, or None if it takes the model."""
    CASES[name] = make, {target.replace("_", "-"): rule for target, rule in rules.items()}


def everywhere(rule):
    return {"litert": rule, "micro": rule}


def codes(shape, dtype=np.int8):
    return np.random.default_rng(0).integers(-127, 128, shape).astype(dtype)


def layer(
    name="CONV_2D",
    shape=(1, 6, 6, 4),
    filter_shape=(4, 1, 1, 4),
    dtype=np.int8,
    weights=None,
    scales=(0.01, 0.02, 0.03, 0.04),
    zero_point=0,
    axis=0,
    bias=300,
    bias_type=np.int32,
    bias_factor=1,
    output_scale=0.5,
    input_zero_point=0,
    stride=1,
    padding=SAME,
    version=1,
    **more,
):
    b = Builder()
    x = b.input(shape, dtype, scale=0.1, zero_point=input_zero_point)
    values = codes(filter_shape) if weights is None else np.full(filter_shape, weights, np.int8)
    inputs = [x, b.constant(values, scale=scales, zero_point=zero_point, axis=axis)]
    channels = filter_shape[3 if name == "DEPTHWISE_CONV_2D" else 0]
    if bias is not None:
        bias_scales = np.float32(0.1) * np.float32(scales) * bias_factor
        inputs.append(b.constant(np.full(channels, bias, bias_type), scale=bias_scales))
    if name == "FULLY_CONNECTED":
        table, output_shape = options("FullyConnected", **more), [*shape[:-1], channels]
    else:
        kind = "Conv2D" if name == "CONV_2D" else "DepthwiseConv2D"
        table = options(kind, strideW=stride, strideH=stride, padding=padding, **more)
        sizes = np.array(shape[1:3]) - padding * (np.array(filter_shape[1:3]) - 1)
        output_shape = [shape[0], *-(-sizes // stride), channels]
    y = b.tensor(output_shape, dtype, scale=output_scale)
    return b.build([b.op(name, inputs, y, table, version)])


def dense(depth=4, **more):
    return layer("FULLY_CONNECTED", (1, depth), (4, depth), **more)


def depthwise(shape=(1, 6, 6, 4), filter_shape=(1, 3, 3, 4), multiplier=1, **more):
    return layer(
        "DEPTHWISE_CONV_2D", shape, filter_shape, axis=3, depthMultiplier=multiplier, **more
    )


def wide(**more):
    return layer(dtype=np.int16, **{"bias_type": np.int64, "output_scale": 2, **more})


def operator(name, inputs, output, table=None, extra=(), dtype=np.int8, version=1):
    """Each input and the output is (shape, scale, zero point); `extra` are integer constants."""
    b = Builder()
    operands = [b.input(shape, dtype, scale=s, zero_point=z) for shape, s, z in inputs]
    y = b.tensor(output[0], dtype, scale=output[1], zero_point=output[2])
    return b.build([b.op(name, operands + [b.constant(v) for v in extra], y, table, version)])


def unary(name, source, result, table=None, shape=(1, 16), **more):
    return operator(name, [(shape, *source)], (shape, *result), table, **more)


def moved(name, shape, output_shape, table=None, extra=(), result=(0.1, 0), **more):
    return operator(name, [(shape, 0.1, 0)], (output_shape, *result), table, extra, **more)


def add(scale, dtype=np.int8):
    inputs = [((1, 8), 1, 0)] * 2
    return operator(
        "ADD", inputs, ((1, 8), scale, 0), options("Add", potScaleInt16=False), dtype=dtype
    )


def squared_difference(scale):
    return operator("SQUARED_DIFFERENCE", [((1, 8), 1, 0)] * 2, ((1, 8), scale, 0))


def comparison(scale):
    b = Builder()
    inputs = [b.input((1, 8), np.int8, scale=scale) for _ in range(2)]
    return b.build([b.op("LESS", inputs, b.tensor((1, 8), bool))])


def concatenation(count=2, scale=0.1, dtype=np.int8, activation=0):
    inputs = [((1, 4), scale, 0)] + [((1, 4), 0.1, 0)] * (count - 1)
    table = options("Concatenation", axis=1, fusedActivationFunction=activation)
    return operator("CONCATENATION", inputs, ((1, 4 * count), 0.1, 0), table, dtype=dtype)


def pool(name, window, stride=1, padding=SAME, size=16, result=(0.1, 0), **more):
    table = options("Pool2D", padding=padding, strideW=stride, strideH=stride, **more)
    table.filterWidth = table.filterHeight = window
    length = -(-(size - padding * (window - 1)) // stride)
    return moved(name, (1, size, size, 2), (1, length, length, 2), table, result=result)


def softmax(row=16, scale=0.1, result=(1 / 256, -128)):
    return unary("SOFTMAX", (scale, 0), result, options("Softmax", beta=1.0), (1, row))


def resize(height, width, **fields):
    table = options("ResizeBilinear", **fields)
    return moved("RESIZE_BILINEAR", (1, 4, 4, 2), (1, height, width, 2), table, [[height, width]])


def mean(shape, axes):
    kept = [1 if axis in axes else size for axis, size in enumerate(shape)]
    return moved("MEAN", shape, kept, options("Reducer", keepDims=True), [axes])


def strided_slice(strides):
    shape = [4] * len(strides)
    extra = [[0] * len(shape), shape, strides]
    return moved("STRIDED_SLICE", shape, [4 // s for s in strides], options("StridedSlice"), extra)


def transpose(rank):
    return moved("TRANSPOSE", [2] * rank, [2] * rank, extra=[list(range(rank))[::-1]])


def arg_max(depth):
    b = Builder()
    x, y = b.input((1, 1, 1, depth), np.int8, scale=0.1), b.tensor((1, 1, 1), np.int32)
    return b.build([b.op("ARG_MAX", [x, b.constant(3)], y, options("ArgMax", outputType=2))])


def transposed_convolution(down, across):
    b = Builder()
    shape = [1, 4 * down, 4 * across, 2]
    weights = b.constant(codes((2, 3, 3, 2)), scale=0.01)
    inputs = [b.constant(shape), weights, b.input((1, 4, 4, 2), np.int8, scale=0.1)]
    table = options("TransposeConv", strideH=down, strideW=across)
    return b.build([b.op("TRANSPOSE_CONV", inputs, b.tensor(shape, np.int8, scale=0.5), table)])


def stored_weights(values, via=None, **parameters):
    """A float dense layer whose weights are stored in another type."""
    b = Builder()
    weights = b.constant(values, **parameters)
    if via:
        weights = b.op(via, [weights], b.tensor(values.shape), version=3)
    inputs = [b.input((1, 4)), weights, None]
    return b.build([b.op("FULLY_CONNECTED", inputs, b.tensor((1, 4)), options("FullyConnected"))])


def quantize_from_float(dtype):
    b = Builder()
    return b.build([b.op("QUANTIZE", [b.input((1, 4))], b.tensor((1, 4), dtype, scale=0.1))])


def computed_reshape():
    b = Builder()
    x = b.input((1, 2, 4), np.int8, scale=0.1)
    sizes = b.op("SHAPE", [x], b.tensor([3], np.int32), options("Shape", outType=2))
    extra = [b.constant([value]) for value in (0, 1, 1)]
    table = options("StridedSlice", shrinkAxisMask=1)
    batch = b.op("STRIDED_SLICE", [sizes, *extra], b.tensor([], np.int32), table)
    shape = b.op(
        "PACK", [batch, b.constant(8)], b.tensor([2], np.int32), options("Pack", valuesCount=2)
    )
    return b.build([b.op("RESHAPE", [x, shape], b.tensor((1, 8), np.int8, scale=0.1))])


def edited(model, edit):
    parsed = parse(model)
    edit(parsed, parsed.subgraphs[0].tensors)
    return serialize(parsed)


def set_parameter(model, tensor, field, value):
    return edited(model, lambda _, tensors: setattr(tensors[tensor].quantization, field, value))


def list_unused_code(parsed, _):
    parsed.operatorCodes.append(type(parsed.operatorCodes[0])(0, None, 99, 0))


def drop_weights(_, tensors):
    tensors[1].buffer = 0


HEALTHY = {**everywhere(None), "ethos_u": None, "hexagon": None, "edgetpu": None}
PER_TENSOR = {"scales": [0.01]}

case("convolution", layer, **HEALTHY)
case("depthwise", depthwise, **HEALTHY)
case("dense", lambda: dense(**PER_TENSOR), **HEALTHY)
case(
    "dense per channel",
    dense,
    **{**HEALTHY, **dict.fromkeys(["hexagon", "edgetpu"], "per-channel-dense")},
)
case("16x8", wide, **everywhere(None), ethos_u=None, hexagon="operator-type")

# Tensors.
case("zero scale", lambda: layer(output_scale=0), **everywhere("scale"), ethos_u="scale")
case("negative scale", lambda: unary("RELU", (0.1, 0), (-0.1, 0)), **everywhere("scale"))
case("negative weight scale", lambda: layer(scales=(0.01, -0.02, 0.03, 0.04)), **HEALTHY)
case("no scale for zero weights", lambda: layer(weights=0, scales=(0.01, 0, 0.03, 0.04)), **HEALTHY)
case(
    "zero point",
    lambda: operator("PAD", [((4,), 0.1, 200)], ((6,), 0.1, 200), extra=[[[1, 1]]]),
    **everywhere("zero-point"),
)
case(
    "int16 zero point",
    lambda: unary("TANH", (2**-12, 5), (2**-15, 0), dtype=np.int16),
    **everywhere("zero-point"),
)
case(
    "missing scale", lambda: set_parameter(layer(), 1, "scale", None), **everywhere("missing-scale")
)
case(
    "misstated axis",
    lambda: set_parameter(depthwise(), 2, "quantizedDimension", 3),
    litert="storage",
    micro=None,
)
case("one zero point", lambda: set_parameter(layer(), 1, "zeroPoint", [0]), litert="storage")
case("unused code", lambda: edited(layer(), list_unused_code), litert="storage", micro=None)
case("unwritten tensor", lambda: edited(layer(), drop_weights), litert="operands")
case("mismatched weights", lambda: layer(filter_shape=(4, 1, 1, 3)), litert="operands")

# Layers.
case("asymmetric weights", lambda: layer(zero_point=20), **everywhere("weight-symmetry"))
case("asymmetric dense weights", lambda: dense(zero_point=20, **PER_TENSOR), **everywhere(None))
case("wrong axis", lambda: layer(axis=3), **everywhere("quantized-axis"))
case("bias scale", lambda: layer(bias=3000, bias_factor=2), **everywhere("bias-scale"))
case("bias scale, slightly", lambda: layer(bias_factor=1.01), **everywhere(None))
case(
    "bias scale, verified",
    lambda: dense(bias=0, bias_factor=20, **PER_TENSOR),
    litert=None,
    micro="bias-scale",
)
case("bias type", lambda: layer(bias=3000, bias_type=np.int64), **everywhere("bias-type"))
case("no bias", lambda: layer(bias=None), litert="target-limit")
case("no depthwise bias", lambda: depthwise(bias=None), litert="target-limit")
case("no dense bias", lambda: dense(bias=None), **everywhere(None))
case(
    "large bias",
    lambda: layer(weights=127, bias=2**31 - 70000, output_scale=1e5),
    **everywhere(None),
)
case(
    "overflowing bias",
    lambda: layer(weights=127, bias=2**31 - 60000, output_scale=1e5),
    **everywhere("accumulator"),
)
case(
    "deep sum",
    lambda: dense(66000, weights=127, input_zero_point=-128, output_scale=1e5),
    **everywhere(None),
    ethos_u="target-limit",
)
case(
    "overflowing sum",
    lambda: dense(67000, weights=127, input_zero_point=-128, output_scale=1e5),
    **everywhere("accumulator"),
)
case("39-bit bias", lambda: wide(bias=2**39 - 1, output_scale=1e5), ethos_u=None)
case(
    "41-bit bias",
    lambda: wide(bias=2**41, output_scale=1e6),
    **everywhere(None),
    ethos_u="target-limit",
)
case("multiplier 255", lambda: layer(output_scale=0.004 / 255), **everywhere(None))
case("multiplier 257", lambda: layer(output_scale=0.004 / 257), litert="multiplier", micro=None)
case("multiplier 2^18", lambda: layer(output_scale=0.004 / 2**18), **everywhere("multiplier"))
case("16x8 multiplier 127", lambda: wide(output_scale=0.004 / 127), **everywhere(None))
case("16x8 multiplier 2^12", lambda: wide(output_scale=0.004 / 2**12), **everywhere("multiplier"))
case("version", lambda: layer(version=40), litert="version", micro=None, hexagon="version")
case("hybrid", lambda: stored_weights(codes((4, 4)), scale=0.01), litert=None, micro="hybrid")
case(
    "float16",
    lambda: stored_weights(codes((4, 4), np.float16), "DEQUANTIZE"),
    litert=None,
    micro="float16",
)
case(
    "float",
    lambda: stored_weights(codes((4, 4), np.float32)),
    **everywhere(None),
    ethos_u="float-operator",
    edgetpu="float-operator",
)

# Scales that operators tie or fix.
case("sum", lambda: add(2**-18), **everywhere(None))
case(
    "clamp past 32 bits",
    lambda: operator(
        "MUL", [((1, 8), 1e-5, 0)] * 2, ((1, 8), 2e-9, 0), options("Mul", fusedActivationFunction=3)
    ),
    micro="multiplier",
)
case("sum that aborts", lambda: add(2**-19), **everywhere("multiplier"))
case("int16 sum", lambda: add(2**-13, np.int16), **everywhere(None))
case("int16 sum that aborts", lambda: add(2**-14, np.int16), **everywhere("multiplier"))
case("squared difference", lambda: squared_difference(2**-11), **everywhere(None))
case(
    "squared difference that aborts",
    lambda: squared_difference(2**-12),
    litert="multiplier",
    micro=None,
)
case("fused tanh", lambda: dense(fusedActivationFunction=4), litert="operands")
case("comparison", lambda: comparison(0.9), **everywhere(None))
case("comparison that aborts", lambda: comparison(1), **everywhere("multiplier"))
case("hard swish", lambda: unary("HARD_SWISH", (0.1, 0), (0.1 / 120, 0)), **everywhere(None))
case(
    "hard swish ratio",
    lambda: unary("HARD_SWISH", (0.1, 0), (0.1 / 130, 0)),
    **everywhere("multiplier"),
)
case(
    "reshape",
    lambda: moved("RESHAPE", (1, 8), (8,), extra=[[8]], result=(0.2, 0)),
    **everywhere("same-scale"),
)
case("pool", lambda: pool("MAX_POOL_2D", 2, result=(0.1, 9)), **everywhere("same-scale"))
case(
    "pool, slightly",
    lambda: pool("AVERAGE_POOL_2D", 2, result=(0.1001, 0)),
    litert=None,
    micro="target-limit",
)
case("concatenation", concatenation, **HEALTHY)
case(
    "unequal concatenation",
    lambda: concatenation(scale=0.2),
    **everywhere("same-scale"),
    ethos_u=None,
)
case("unequal uint8 concatenation", lambda: concatenation(scale=0.2, dtype=np.uint8), litert=None)
case(
    "rescaling RELU6",
    lambda: unary("RELU6", (0.1, 0), (6 / 255, -128)),
    litert=None,
    micro="same-scale",
    ethos_u=None,
)
case("softmax", softmax, **HEALTHY)
case("softmax scale", lambda: softmax(result=(1 / 128, -128)), **everywhere("fixed-scale"))
case(
    "logistic scale",
    lambda: unary("LOGISTIC", (0.1, 0), (1 / 128, -128)),
    litert=None,
    micro="fixed-scale",
)
case("tanh scale", lambda: unary("TANH", (0.1, 0), (1 / 64, 0)), litert=None, micro="fixed-scale")
case("flat softmax of 500", lambda: softmax(500, 1e-5), **everywhere(None))
case("flat softmax of 600", lambda: softmax(600, 1e-5), litert=None, micro="softmax-row")
case("softmax of nothing", lambda: softmax(scale=1e-8), litert=None, micro="multiplier")

# The targets' own limits.
LIMIT = "target-limit"
case("10 inputs", lambda: concatenation(10), micro=None)
case("11 inputs", lambda: concatenation(11), litert=None, micro=LIMIT, ethos_u=None)
case(
    "fused concatenation",
    lambda: concatenation(activation=RELU),
    **everywhere(LIMIT),
    edgetpu=LIMIT,
)
case("transpose of 5", lambda: transpose(5), micro=None, hexagon=LIMIT, edgetpu="shape")
case("transpose of 6", lambda: transpose(6), litert=None, micro=LIMIT)
case("slice of 5", lambda: strided_slice([1] * 5), litert=None, micro=LIMIT)
case("float to int8", lambda: quantize_from_float(np.int8), **everywhere(None), edgetpu=None)
case("float to uint8", lambda: quantize_from_float(np.uint8), litert=None, micro=LIMIT)
case("computed reshape", computed_reshape, ethos_u=None, hexagon="operator")
case(
    "reshape, slightly",
    lambda: moved("RESHAPE", (1, 8), (8,), extra=[[8]], result=(0.1001, 0)),
    **everywhere(None),
    ethos_u=LIMIT,
)
case("stride 3", lambda: layer(stride=3), **HEALTHY)
case(
    "stride 4",
    lambda: layer(shape=(1, 9, 9, 4), filter_shape=(4, 3, 3, 4), stride=4),
    ethos_u=LIMIT,
    hexagon=LIMIT,
)
case("stride 4 unpadded", lambda: layer(stride=4, padding=VALID), ethos_u=None)
case("depthwise stride 4", lambda: depthwise((1, 9, 9, 4), stride=4), ethos_u=LIMIT, hexagon=LIMIT)
case("depth multiplier", lambda: depthwise((1, 6, 6, 2), multiplier=2), ethos_u=None, hexagon=LIMIT)
case(
    "dilation",
    lambda: layer(filter_shape=(4, 3, 3, 4), dilationWFactor=2),
    ethos_u=None,
    hexagon=LIMIT,
    edgetpu=LIMIT,
)
case("kept dimensions", lambda: dense(keepNumDims=True, **PER_TENSOR), ethos_u=None, hexagon=LIMIT)
case("average of 8", lambda: pool("AVERAGE_POOL_2D", 8), ethos_u=None)
case("average of 9", lambda: pool("AVERAGE_POOL_2D", 9), ethos_u=LIMIT)
case("global average", lambda: pool("AVERAGE_POOL_2D", 16, 16), ethos_u=None)
case("padded pool stride", lambda: pool("MAX_POOL_2D", 5, 4), ethos_u=LIMIT)
case("maximum of 13", lambda: pool("MAX_POOL_2D", 13), ethos_u=None, hexagon=LIMIT)
case(
    "fused pool",
    lambda: pool("MAX_POOL_2D", 2, fusedActivationFunction=RELU),
    ethos_u=None,
    hexagon=LIMIT,
    edgetpu=LIMIT,
)
case("resize by 4", lambda: resize(16, 16), ethos_u=None)
case("resize by 3", lambda: resize(12, 12), ethos_u=LIMIT)
case("uneven resize", lambda: resize(8, 16), ethos_u=LIMIT)
case("aligned resize", lambda: resize(7, 7, alignCorners=True), ethos_u=None)
case("centred resize by 2", lambda: resize(8, 8, halfPixelCenters=True), ethos_u=None)
case("centred resize by 4", lambda: resize(16, 16, halfPixelCenters=True), ethos_u=LIMIT)
case("mean of a row", lambda: mean((1, 1, 4, 4), [3]), ethos_u=None)
case("mean of depth", lambda: mean((1, 4, 4, 4), [3]), ethos_u=LIMIT)
case("mean of a batch", lambda: mean((2, 4, 4, 4), [1, 2]), ethos_u=LIMIT)
case("long mean", lambda: mean((1, 1, 5000, 2), [2]), ethos_u=LIMIT)
case("arg max of 127", lambda: arg_max(127), ethos_u=None)
case("arg max of 128", lambda: arg_max(128), ethos_u=LIMIT)
case("spatial strides", lambda: strided_slice([2, 2, 1]), ethos_u=None, edgetpu=LIMIT)
case("channel strides", lambda: strided_slice([1, 1, 2]), ethos_u=LIMIT)
case("transposed by 2", lambda: transposed_convolution(2, 2), ethos_u=None)
case("transposed by 3", lambda: transposed_convolution(3, 3), ethos_u=LIMIT, hexagon=None)
case("transposed unevenly", lambda: transposed_convolution(2, 1), ethos_u=LIMIT)
