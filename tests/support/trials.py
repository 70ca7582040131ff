"""Small float networks with seeded weights, and a way to quantize and score them as a user would.

net = Network()
y = net.dense(net.conv(net.input([1, 8, 8, 3]), 8, activation="RELU"), 4)
result = Trial(tmp_path, net.build([y]), net.samples(64)).quantize("--io", "int8")
"""

import functools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from support import runtimes
from support.builder import Builder, operator_name, options, parse
from support.command import tare

DTYPES = {code: name.lower() for name, code in vars(schema.TensorType).items() if name.isupper()}
TABLES = {"ADD": "Add", "SUB": "Sub", "MUL": "Mul", "DIV": "Div"}


def fused(activation):
    return getattr(schema.ActivationFunctionType, activation)


class Network(Builder):
    """`gains` and `bias` scale and shift a layer's output channels."""

    def __init__(self, seed=0, model=None):
        super().__init__(model)
        self.random = np.random.default_rng(seed)

    def samples(self, count):
        return [
            self.random.normal(size=[count, *self.shape(x)[1:]]).astype(np.float32)
            for x in self.graph.inputs
        ]

    def weights(self, shape, fan_in, gains=1.0, axis=0, input_gains=1.0):
        values = self.random.normal(size=shape) / np.sqrt(fan_in) * input_gains
        values = np.moveaxis(np.moveaxis(values, axis, -1) * gains, -1, axis)
        return self.constant(values, np.float32)

    def bias(self, channels, gains=1.0, bias=None):
        if bias is None:
            bias = 0.1 * self.random.normal(size=channels) * gains
        return self.constant(np.broadcast_to(bias, channels), np.float32)

    def conv(self, x, channels, size=3, activation="NONE", gains=1.0, bias=None, **more):
        """`weights` reuses a tensor; `input_gains` scales the input channels; `name` names."""
        *rest, depth = self.shape(x)
        weights = more.get("weights") or self.weights(
            [channels, size, size, depth], size * size * depth, gains, 0, more.get("input_gains", 1)
        )
        table = options("Conv2D", strideW=1, strideH=1, fusedActivationFunction=fused(activation))
        output = self.tensor([*rest, channels], name=more.get("name"))
        return self.op("CONV_2D", [x, weights, self.bias(channels, gains, bias)], output, table)

    def depthwise(self, x, activation="NONE", gains=1.0):
        channels = self.shape(x)[-1]
        weights = self.weights([1, 3, 3, channels], 9, gains, 3)
        table = options("DepthwiseConv2D", strideW=1, strideH=1, depthMultiplier=1)
        table.fusedActivationFunction = fused(activation)
        inputs = [x, weights, self.bias(channels, bias=0.0)]
        return self.op("DEPTHWISE_CONV_2D", inputs, self.tensor(self.shape(x)), table)

    def dense(self, x, channels, activation="NONE", gains=1.0, bias=None, **more):
        *rest, depth = self.shape(x)
        weights = more.get("weights") or self.weights(
            [channels, depth], depth, gains, 0, more.get("input_gains", 1)
        )
        table = options("FullyConnected", fusedActivationFunction=fused(activation))
        table.keepNumDims = len(rest) > 1
        output = self.tensor([*rest, channels], name=more.get("name"))
        inputs = [x, weights, self.bias(channels, gains, bias)]
        return self.op("FULLY_CONNECTED", inputs, output, table)

    def unary(self, kind, x, table=None, name=None):
        return self.op(kind, [x], self.tensor(self.shape(x), name=name), table)

    def softmax(self, x):
        return self.unary("SOFTMAX", x, options("Softmax", beta=1.0))

    def binary(self, kind, left, right, activation="NONE", name=None):
        """An operand that is a float or an array becomes a constant."""
        inputs = [x if isinstance(x, int) else self.constant(x, np.float32) for x in (left, right)]
        shape = np.broadcast_shapes(*map(self.shape, inputs))
        table = TABLES.get(kind)
        table = table and options(table, fusedActivationFunction=fused(activation))
        return self.op(kind, inputs, self.tensor(shape, name=name), table)

    def pool(self, kind, x, size):
        batch, height, width, channels = self.shape(x)
        table = options("Pool2D", padding=1, strideW=size, strideH=size)
        table.filterWidth = table.filterHeight = size
        output = self.tensor([batch, height // size, width // size, channels])
        return self.op(kind, [x], output, table)

    def mean(self, x, axes):
        shape = [1 if axis in axes else size for axis, size in enumerate(self.shape(x))]
        table = options("Reducer", keepDims=True)
        return self.op("MEAN", [x, self.constant(axes)], self.tensor(shape), table)

    def reshape(self, x, shape):
        return self.op("RESHAPE", [x, self.constant(shape)], self.tensor(shape))

    def concatenate(self, parts, name=None):
        shape = [*self.shape(parts[0])[:-1], sum(self.shape(part)[-1] for part in parts)]
        table = options("Concatenation", axis=len(shape) - 1)
        return self.op("CONCATENATION", parts, self.tensor(shape, name=name), table)


SPREAD = np.geomspace(1, 0.01, 16)  # gains that leave most channels few levels


def uneven(net, activation="NONE"):
    return net.conv(net.input([1, 8, 8, 3]), 16, activation=activation, gains=SPREAD)


def leaky(net, x):
    return net.unary("LEAKY_RELU", x, options("LeakyRelu", alpha=0.2))


def prelu(net, x):
    return net.binary("PRELU", x, net.random.uniform(-0.5, 0.5, [1, 1, 16]))


def residual(net, x):
    branch = net.conv(x, 16, 1, gains=SPREAD, input_gains=1 / SPREAD)
    return net.binary("ADD", x, branch, "RELU")


def squeeze_excite(net, x):
    gate = net.unary("LOGISTIC", net.conv(net.mean(x, [1, 2]), 16, 1, input_gains=1 / SPREAD))
    return net.binary("MUL", x, gate)


BETWEEN_LAYERS = {
    "relu": lambda net, x: net.unary("RELU", x),
    "relu6": lambda net, x: net.unary("RELU6", x),
    "leaky": leaky,
    "prelu": prelu,
    "max pool": lambda net, x: net.pool("MAX_POOL_2D", x, 2),
    "average pool": lambda net, x: net.pool("AVERAGE_POOL_2D", x, 2),
    "depthwise": lambda net, x: net.depthwise(x, "RELU"),
    "residual": residual,
    "squeeze-excite": squeeze_excite,
    "hard-swish": lambda net, x: net.unary("HARD_SWISH", x),
    "silu": lambda net, x: net.binary("MUL", x, net.unary("LOGISTIC", x)),
}


def sqnr(want, got, axis=None):
    want = np.asarray(want, np.float64)
    return 10 * np.log10((want**2).sum(axis) / (((want - got) ** 2).sum(axis) + 1e-30))


def affine(tensor):
    return float(tensor.quantization.scale[0]), int(tensor.quantization.zeroPoint[0])


def predict(model, arrays, runtime=runtimes.xnnpack):
    """Real numbers in and out, whatever the model's types; axis 0 counts samples."""
    graph = parse(model).subgraphs[0]

    def encode(values, tensor):
        dtype = np.dtype(DTYPES[tensor.type])
        if dtype.kind == "f" or tensor.quantization is None or tensor.quantization.scale is None:
            return values.astype(dtype)
        scale, zero_point = affine(tensor)
        limits = np.iinfo(dtype)
        return np.clip(np.round(values / scale) + zero_point, limits.min, limits.max).astype(dtype)

    def decode(values, tensor):
        if tensor.quantization is None or tensor.quantization.scale is None:
            return values
        scale, zero_point = affine(tensor)
        return (values.astype(np.float32) - zero_point) * scale

    inputs = [encode(x, graph.tensors[i]) for x, i in zip(arrays, graph.inputs, strict=True)]
    columns = zip(*runtime(model, list(zip(*inputs, strict=True))), strict=True)
    return [
        decode(np.stack(c), graph.tensors[i]) for c, i in zip(columns, graph.outputs, strict=True)
    ]


@dataclass
class Result:
    """A model that tare wrote, and what it said."""

    source: bytes
    model: bytes
    stdout: str
    stderr: str

    @functools.cached_property
    def parsed(self):
        return parse(self.model)

    @property
    def graph(self):
        return self.parsed.subgraphs[0]

    def operators(self, kind=None):
        """(kind, input tensors, output tensors) for each operator, or for those of one kind."""
        parsed = self.parsed
        return [
            (name, *([g.tensors[i] for i in side if i >= 0] for side in (op.inputs, op.outputs)))
            for g in parsed.subgraphs
            for op in g.operators
            if kind in (None, name := operator_name(parsed, op))
        ]

    def kinds(self, dtype=None):
        """Of all operators, or of those whose first output has that type."""
        return [k for k, _, outputs in self.operators() if dtype in (None, DTYPES[outputs[0].type])]

    def tensor(self, name):
        return next(tensor for tensor in self.graph.tensors if tensor.name.decode() == name)

    def sqnr(self, arrays, runtime=runtimes.xnnpack, axis=None):
        """The worst output's, in a real runtime, against the float model in LiteRT."""
        pairs = zip(predict(self.source, arrays), predict(self.model, arrays, runtime), strict=True)
        return min(np.min(sqnr(want, got, axis)) for want, got in pairs)


@dataclass
class Trial:
    """A float model and its samples, as files."""

    folder: Path
    source: bytes
    arrays: list | None = None

    def __post_init__(self):
        self.output = self.folder / "quantized.tflite"
        self.arguments = ["quantize", self.folder / "float.tflite", "-o", self.output]
        (self.folder / "float.tflite").write_bytes(self.source)
        if self.arrays is not None:
            graph = parse(self.source).subgraphs[0]
            names = [graph.tensors[i].name.decode() for i in graph.inputs]
            np.savez(self.folder / "samples.npz", **dict(zip(names, self.arrays, strict=False)))
            self.arguments += ["--data", self.folder / "samples.npz"]

    def quantize(self, *arguments):
        done = tare(*self.arguments, *arguments)
        return Result(self.source, self.output.read_bytes(), done.stdout, done.stderr)

    def refusal(self, *arguments, status=2):
        """The error, of a run that must leave no file."""
        self.output.unlink(missing_ok=True)
        done = tare(*self.arguments, *arguments, status=status)
        assert not self.output.exists()
        return done.stderr
