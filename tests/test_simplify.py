"""The float model that the quantizer starts from computes what its source does, in LiteRT."""

import struct
from collections import Counter

import numpy as np
import pytest

from support import engines, runtimes
from support.builder import operator_name, options, parse, tensor_type
from support.calls import add_branch, add_composite, add_loop, step
from support.graphs import RandomGraph

SHAPE = [2, 3, 4]


@pytest.fixture
def simplify(tmp_path):
    """Returns the simplified model, having compared its results with the source's."""

    def run(g, target="litert", samples=None, tolerance=1e-6, runtime=runtimes.optimized):
        source, result = tmp_path / "source.tflite", tmp_path / "result.tflite"
        source.write_bytes(g.build())
        engines.backends()[0].call("simplify_model", source, result, target)
        samples = samples or [g.sample]
        want = runtime(source.read_bytes(), samples)
        engines.assert_same(runtimes.optimized(result.read_bytes(), samples), want, tolerance)
        return parse(result.read_bytes())

    return run


def operators(model, graph=0):
    return Counter(operator_name(model, op) for op in model.subgraphs[graph].operators)


def unary(name, table=None):
    return lambda g: g.add(name, [g.input(SHAPE)], table)


def with_constant(name, values, table=None, shape=SHAPE, **more):
    return lambda g: g.add(name, [g.input(shape), g.b.constant(values)], table, **more)


def power(exponent):
    return lambda g: g.add("POW", [g.feed(np.abs(g.values(SHAPE))), g.b.constant(exponent)])


def over_root(g):
    root = step(g.b, "SQRT", [g.feed(np.abs(g.values([4])))], [4])
    g.add("DIV", [g.input(SHAPE), root], options("Div", fusedActivationFunction=1))
    g.add("DIV", [g.b.constant(1.0), root])


def root(g):
    g.add("SQRT", [g.feed([0, 1e-6, 0.5, 900], np.float32)])


def selection(dtype):
    def add(g):
        choices = [g.feed(g.values(SHAPE) * 100, dtype) for _ in "ab"]
        g.add("SELECT", [g.feed(g.values(SHAPE) > 0), *choices], None, [g.b.tensor([], dtype)])

    return add


def softplus(threshold):
    def add(g):
        x = g.feed(g.values(SHAPE) * 15)
        soft = step(g.b, "LOG", [step(g.b, "ADD", [step(g.b, "EXP", [x]), g.b.constant(1.0)])])
        large = step(g.b, "GREATER", [x, g.b.constant(threshold)], dtype=np.bool_)
        g.add("SELECT", [large, x, soft])

    return add


def log_softmax(axis):
    def add(g):
        x, axes, table = g.input(SHAPE), g.integers([axis]), options("Reducer", keepDims=True)
        y = step(g.b, "SUB", [x, step(g.b, "REDUCE_MAX", [x, axes], table=table)])
        total = step(g.b, "SUM", [step(g.b, "EXP", [y]), axes], table=table)
        g.add("SUB", [y, step(g.b, "LOG", [total])])

    return add


def spelt_prelu(sign):
    def add(g):
        x, table = g.input(SHAPE), options("Mul", fusedActivationFunction=1)
        negative = step(g.b, "MUL", [x, g.b.constant(sign)], table=table)
        g.add("SUB", [step(g.b, "RELU", [x]), step(g.b, "MUL", [negative, g.constant([4])])])

    return add


def selected(bend):
    def add(g):
        x = g.input(SHAPE)
        if bend == "EXP":
            other = step(g.b, "SUB", [step(g.b, "EXP", [x]), g.b.constant(1.0)])
        else:
            other = step(g.b, "MUL", [x, g.b.constant(0.1)])
        positive = step(g.b, "GREATER", [x, g.b.constant(0.0)], dtype=np.bool_)
        g.add("SELECT", [positive, x, other])

    return add


def division(g):
    g.add("DIV", [g.input(SHAPE), g.feed([0.5, 2, -3, 4], np.float32)])


def division_by_norm(g):
    x, table = g.input(SHAPE), options("Reducer", keepDims=True)
    total = step(g.b, "SUM", [step(g.b, "MUL", [x, x]), g.integers([2])], table=table)
    g.add("DIV", [x, step(g.b, "ADD", [total, g.b.constant(0.5)])])


def one_hot(g):
    inputs = [g.feed([[2, -1, 0, 5]], np.int32), g.integers(4), *map(g.b.constant, (2.0, -1.0))]
    g.add("ONE_HOT", inputs, options("OneHot", axis=-1))


def any_true(g):
    inputs = [g.feed(g.values(SHAPE) > 1), g.integers([2])]
    g.add("REDUCE_ANY", inputs, options("Reducer"), [g.b.tensor([], np.bool_)])


def with_zeros(g):
    x, zeros = g.input(SHAPE), g.b.constant(np.zeros(SHAPE, np.float32))
    g.add("TANH", [step(g.b, "ADD", [step(g.b, "MUL", [zeros, x]), x])])


def product(shape, **fields):
    table = options("BatchMatMul", **fields)
    return lambda g: g.add("BATCH_MATMUL", [g.input(SHAPE), g.constant(shape)], table)


def blocks(name):
    table = options(name.title().replace("_", ""), blockSize=2)
    return lambda g: g.add(name, [g.input([2, 4, 6, 8])], table)


def activated_pool(g):
    table = options("Pool2D", strideW=1, strideH=1, filterWidth=2, filterHeight=2)
    table.fusedActivationFunction = 3
    g.add("MAX_POOL_2D", [g.input([1, *SHAPE])], table)


def spreading(g):
    g.add("SPACE_TO_BATCH_ND", [g.input([1, 5, 3]), g.integers([2]), g.integers([[2, 1]])])


def volume(**fields):
    table = options("Conv3D", **{"strideD": 1, "strideH": 1, "strideW": 2} | fields)
    return lambda g: g.add(
        "CONV_3D", [g.input([2, 7, 4, 5, 3]), g.constant([3, 2, 3, 3, 4]), g.constant([4])], table
    )


def cuts(g):
    g.add(
        "UNPACK", [g.input(SHAPE)], options("Unpack", num=3, axis=-2), [g.tensor() for _ in "abc"]
    )
    inputs = [g.input(SHAPE), g.integers([1, -1]), g.integers(2)]
    g.add("SPLIT_V", inputs, options("SplitV", numSplits=2), [g.tensor(), g.tensor()])


@pytest.mark.parametrize(
    ("add", "target", "left"),
    [
        (unary("NEG"), "litert", "MUL"),
        (unary("SQUARE"), "litert", "MUL"),
        (with_constant("DIV", [1.0, -3.0, 0.1, 7.0]), "litert", "MUL"),
        (with_constant("DIV", [1.0, 1e-39, 0.1, 7.0]), "litert", "DIV"),
        (over_root, "litert", "MUL RSQRT"),
        *[(power(exponent), "litert", "MUL") for exponent in (1.0, 2.0, 3.0, [4.0] * 4)],
        (power(-0.5), "litert", "RSQRT"),
        (power(2.5), "litert", "POW"),
        (power([2.0, 2.0, 2.0, 3.0]), "litert", "POW"),
        (lambda g: g.add("ADD_N", [g.input(SHAPE) for _ in range(5)]), "litert", "ADD"),
        (with_constant("SUM", [0, -1], options("Reducer", keepDims=True)), "hexagon", "MEAN MUL"),
        (unary("ABS"), "edgetpu", "MAXIMUM MUL"),
        (unary("RELU_N1_TO_1"), "litert", "RELU_N1_TO_1"),
        (unary("RELU_N1_TO_1"), "micro", "ADD"),
        (unary("RELU_0_TO_1"), "micro", "MUL"),
        (unary("LEAKY_RELU", options("LeakyRelu", alpha=2.0)), "hexagon", "ADD MUL RELU SUB"),
        (with_constant("PRELU", [0.1, -0.2, 3.0, 0.0]), "hexagon", "ADD MUL RELU SUB"),
        (unary("HARD_SWISH"), "edgetpu", "ADD MUL"),
        (unary("GELU", options("Gelu", approximate=True)), "hexagon", "ADD LOGISTIC MUL"),
        (unary("GELU", options("Gelu")), "micro", "GELU"),
        (with_constant("EXPAND_DIMS", 1), "hexagon", "RESHAPE"),
        (with_constant("GATHER", 2, options("Gather", axis=1)), "litert", "STRIDED_SLICE"),
        (with_constant("GATHER", [1, 2], options("Gather", axis=-1)), "litert", "STRIDED_SLICE"),
        (with_constant("GATHER", [2, 1], options("Gather", axis=-1)), "litert", "GATHER"),
        (with_constant("REVERSE_V2", [1]), "ethos-u", "CONCATENATION STRIDED_SLICE"),
        (selected("EXP"), "litert", "ELU"),
        (selected("MUL"), "litert", "LEAKY_RELU"),
        (division, "litert", "DIV"),
        (division, "micro", "DIV MUL"),
        (division_by_norm, "ethos-u", "ADD MUL RSQRT SUM"),
        (division, "ethos-u", "DIV MUL"),
        (blocks("DEPTH_TO_SPACE"), "edgetpu", "TRANSPOSE_CONV"),
        (one_hot, "micro", "EQUAL EXPAND_DIMS SELECT_V2"),
        (any_true, "micro", "LOGICAL_NOT REDUCE_ALL"),
        (with_zeros, "litert", "TANH"),
        (product([4, 5]), "litert", "FULLY_CONNECTED"),
        (product([1, 5, 4], adjY=True), "litert", "FULLY_CONNECTED"),
        (product([2, 4, 5]), "litert", "BATCH_MATMUL"),
        (product([4, 5]), "edgetpu", "CONV_2D RESHAPE"),
        (blocks("DEPTH_TO_SPACE"), "ethos-u", "RESHAPE TRANSPOSE"),
        (blocks("SPACE_TO_DEPTH"), "ethos-u", "RESHAPE TRANSPOSE"),
        *[
            (
                with_constant("MIRROR_PAD", [[0, 0], [1, 2], [3, 0]], options("MirrorPad", mode=m)),
                "edgetpu",
                "CONCATENATION STRIDED_SLICE",
            )
            for m in (0, 1)
        ],
        (unary("LEAKY_RELU", options("LeakyRelu", alpha=0.2)), "edgetpu", "PRELU"),
        (unary("L2_NORMALIZATION", options("L2Norm")), "ethos-u", "ADD MUL RSQRT SUM"),
        (with_constant("MEAN", [-1], options("Reducer")), "ethos-u", "MEAN RESHAPE"),
        (activated_pool, "edgetpu", "MAX_POOL_2D RELU6"),
        (spreading, "micro", "PAD SPACE_TO_BATCH_ND"),
        (volume(strideD=2), "litert", "CONCATENATION CONV_2D PAD RESHAPE STRIDED_SLICE"),
        (
            volume(padding=1, dilationDFactor=2),
            "micro",
            "CONCATENATION CONV_2D RESHAPE STRIDED_SLICE",
        ),
        (root, "litert", "SQRT"),
        (root, "ethos-u", "ADD MUL RSQRT"),
        (selection(np.float32), "micro", "SELECT_V2"),
        (selection(np.int32), "micro", "ADD CAST MUL SUB"),
        (softplus(20.0), "litert", "ABS LOG LOGISTIC RELU SUB"),
        (softplus(1.0), "litert", "ABS GREATER LOG LOGISTIC RELU SELECT SUB"),
        (log_softmax(-1), "micro", "LOG_SOFTMAX"),
        (log_softmax(-1), "litert", "EXP LOG REDUCE_MAX SUB SUM"),
        (log_softmax(1), "micro", "EXP LOG REDUCE_MAX SUB SUM"),
        (spelt_prelu(-1.0), "micro", "PRELU"),
        (spelt_prelu(-2.0), "micro", "MUL RELU SUB"),
        (cuts, "hexagon", "STRIDED_SLICE"),
        (with_constant("TILE", [2, 1, 23]), "micro", "CONCATENATION"),
        (
            with_constant("BROADCAST_TO", SHAPE, shape=[2, 1, 4], version=2),
            "edgetpu",
            "CONCATENATION",
        ),
        (
            lambda g: g.add("PADV2", [g.input([2]), g.integers([[1, 2]]), g.b.constant(0.0)]),
            "litert",
            "PAD",
        ),
        (
            lambda g: g.add("EMBEDDING_LOOKUP", [g.feed([1, 0], np.int32), g.constant(SHAPE)]),
            "litert",
            "GATHER",
        ),
    ],
)
def test_rewrites(simplify, add, target, left):
    g = RandomGraph(0)
    add(g)
    assert sorted(operators(simplify(g, target))) == left.split()


def test_gelu_takes_its_tanh_form_where_it_could_not_run(simplify):
    g = RandomGraph(0)
    g.add("GELU", [g.feed(np.linspace(-5, 5, 999), np.float32)], options("Gelu"))
    assert "GELU" not in operators(simplify(g, "edgetpu", tolerance=0.0005 / 5))


@pytest.mark.parametrize("seed", range(8))
def test_moves_of_many_axes_get_fewer(simplify, seed):
    g = RandomGraph(seed)
    shape = [1, 2, 3, 1, 4, 2]
    g.add("TRANSPOSE", [g.input(shape), g.integers(g.random.permutation(6))])
    sizes = g.integers([1 + seed % 2, 2, 3, 1 + seed // 2 % 2, 4, 2])
    g.add("BROADCAST_TO", [g.input(shape), sizes], version=2)
    bounds = [[0, 0, seed % 3, 0, 0], [1, 2, 3, 4, 2], [1, 1, 1, 1 + seed % 2, 1]]
    bounds[0][1] = seed % 3 == 0
    inputs = [g.input([1, 2, 3, 4, 2]), *map(g.integers, bounds)]
    g.add("STRIDED_SLICE", inputs, options("StridedSlice"))
    model = simplify(g, "micro")
    graph = model.subgraphs[0]
    moves = [op for op in graph.operators if operator_name(model, op) != "RESHAPE"]
    assert max(len(graph.tensors[op.inputs[0]].shape) for op in moves) <= 4


@pytest.mark.parametrize(("padding", "left"), [([4, 4], set()), ([8, 0], {"PAD"}), ([0, 0], set())])
def test_dilation_of_a_row_with_a_dynamic_batch(simplify, padding, left):
    g = RandomGraph(0)
    x, blocks = g.input([1, 12, 3], shapeSignature=[-1, 12, 3]), g.integers([4])
    length = (12 + sum(padding)) // 4 - 2
    spread = step(g.b, "SPACE_TO_BATCH_ND", [x, blocks, g.integers([padding])])
    inputs = [step(g.b, "EXPAND_DIMS", [spread, g.integers(-3)]), g.constant([2, 1, 3, 3])]
    table = options("Conv2D", padding=1, strideH=1, strideW=1)
    filtered = step(g.b, "CONV_2D", [*inputs, g.constant([2])], table=table)
    inputs = [step(g.b, "RESHAPE", [filtered, g.integers([-1, length, 2])]), blocks]
    output = g.b.tensor([1, 4 * length, 2], shapeSignature=[-1, 4 * length, 2])
    g.add("BATCH_TO_SPACE_ND", [*inputs, g.integers([[0, 0]])], None, [output])
    model = simplify(g, samples=[g.sample, [g.values([3, 12, 3])]])
    assert set(operators(model)) == {"CONV_2D", "RESHAPE"} | left


def test_concatenations_fit_tflite_micro(simplify):
    g = RandomGraph(0)
    g.add("CONCATENATION", [g.input([2, 1]) for _ in range(121)], options("Concatenation", axis=1))
    assert max(len(op.inputs) for op in simplify(g, "micro").subgraphs[0].operators) == 10


@pytest.mark.parametrize(("padding", "size"), [(1, 8), (2, 9)])
def test_mediapipes_transposed_convolution(simplify, padding, size):
    g = RandomGraph(0)
    inputs = [g.input([1, 4, 4, 2]), g.constant([5, 3, 3, 2]), g.constant([5])]
    custom, output = struct.pack("3i", padding, 2, 2), g.tensor([1, size, size, 5])
    g.add("Convolution2DTransposeBias", inputs, None, [output], custom_options=custom)
    assert operators(simplify(g, runtime=runtimes.xnnpack)) == {"TRANSPOSE_CONV": 1}


def test_hybrid_weights_become_float(simplify):
    g = RandomGraph(0)
    weights = g.b.constant(g.random.integers(-127, 128, (6, 4), np.int8), scale=0.01)
    x = g.feed([[127, -3, 8, 50]], np.float32)  # which the hybrid kernel quantizes exactly
    g.add("FULLY_CONNECTED", [x, weights, g.constant([6])], options("FullyConnected"))
    assert {t.type for t in simplify(g).subgraphs[0].tensors} == {tensor_type(np.float32)}


def test_fixed_calls_are_written_out_and_share_their_weights(simplify):
    g = RandomGraph(0)
    add_loop(g, g.integers(4), collects=True)
    add_branch(g, g.b.constant(np.array([True])))
    add_composite(g)
    model = simplify(g)
    assert len(model.subgraphs) == 1
    assert not operators(model).keys() & {"WHILE", "IF", "STABLEHLO_COMPOSITE", "DEQUANTIZE"}
    dense = [
        op for op in model.subgraphs[0].operators if operator_name(model, op) == "FULLY_CONNECTED"
    ]
    assert len(dense) == 3  # the first turn's is a constant
    assert len({op.inputs[1] for op in dense}) == 1


def test_other_calls_stay_and_are_renumbered(simplify):
    g = RandomGraph(0)
    limit = g.feed(3, np.int32)
    add_composite(g)
    add_loop(g, limit)
    model = simplify(g)
    assert len(model.subgraphs) == 3
    assert "DEQUANTIZE" not in operators(model, 2)


def dynamic_sizes(g, signature):
    x = g.input(SHAPE, shapeSignature=signature)
    sizes = step(g.b, "SHAPE", [x], [3], np.int32, options("Shape", outType=tensor_type(np.int32)))
    parts = g.b.op(
        "UNPACK", [sizes], [g.b.tensor([], np.int32) for _ in SHAPE], options("Unpack", num=3)
    )
    return x, [
        *parts[:2],
        step(g.b, "GATHER", [sizes, g.integers(2)], [], np.int32, options("Gather")),
    ]


def packed(g, *parts):
    return step(g.b, "PACK", parts, [len(parts)], np.int32, options("Pack", valuesCount=len(parts)))


def test_a_reshape_keeps_one_open_size(simplify):
    g = RandomGraph(0)
    x, (batch, rows, columns) = dynamic_sizes(g, [-1, 3, 4])
    g.add("RESHAPE", [x, packed(g, step(g.b, "MUL", [rows, columns], [], np.int32), batch)])
    model = simplify(g, samples=[g.sample, [g.values([5, 3, 4])]])
    assert operators(model) == {"RESHAPE": 1}


def test_other_arithmetic_on_dynamic_sizes_stays(simplify):
    g = RandomGraph(0)
    x, (batch, rows, columns) = dynamic_sizes(g, [-1, -1, 4])
    g.add("RESHAPE", [x, packed(g, rows, columns, batch)])
    g.add("FILL", [packed(g, batch, columns), g.b.constant(2.0)])
    g.add("MUL", [x, step(g.b, "CAST", [columns], [])])
    model = simplify(g, samples=[g.sample, [g.values([5, 7, 4])]])
    assert set(operators(model)) == {"SHAPE", "UNPACK", "PACK", "RESHAPE", "FILL", "MUL"}


def test_a_product_of_sizes_is_one_open_size(simplify):
    g = RandomGraph(0)
    x, (batch, rows, columns) = dynamic_sizes(g, [-1, 3, 4])
    g.add("RESHAPE", [x, packed(g, step(g.b, "MUL", [batch, rows], [], np.int32), columns)])
    model = simplify(g, samples=[g.sample, [g.values([5, 3, 4])]])
    assert operators(model) == {"RESHAPE": 1}


def test_targets_that_cannot_resize_get_no_arithmetic_on_sizes(simplify):
    g = RandomGraph(0)
    x, (batch, rows, columns) = dynamic_sizes(g, [-1, -1, 4])
    g.add("RESHAPE", [x, packed(g, rows, columns, batch)])
    model = simplify(g, "micro")
    assert operators(model) == {"RESHAPE": 1}
    assert all(tensor.shapeSignature is None for tensor in model.subgraphs[0].tensors)


@pytest.mark.parametrize(("target", "joins"), [("litert", 1), ("micro", 2)])
def test_a_list_that_is_cut_at_every_turn_is_joined_once(simplify, target, joins):
    g, turns = RandomGraph(0), 12
    whole = g.b.constant(np.zeros((turns, 3), np.float32))
    for turn in range(turns):
        rest = turns - turn - 1
        head = step(g.b, "SLICE", [whole, g.integers([0, 0]), g.integers([turn, -1])], [turn, 3])
        tail = step(
            g.b, "SLICE", [whole, g.integers([turn + 1, 0]), g.integers([-1, -1])], [rest, 3]
        )
        row = step(g.b, "RESHAPE", [g.input([1, 3]), g.integers([3])], [3])
        row = step(g.b, "RESHAPE", [row, g.integers([1, 3])], [1, 3])
        whole = step(
            g.b, "CONCATENATION", [head, row, tail], [turns, 3], table=options("Concatenation")
        )
    g.add("TANH", [whole])
    g.add("GATHER", [whole, g.integers(turns - 1)], options("Gather"))
    assert operators(simplify(g, target)) == {"CONCATENATION": joins, "TANH": 1, "RESHAPE": 1}


@pytest.mark.parametrize(
    ("padding", "crops", "left"),
    [
        ([[2, 3], [3, 5]], [[0, 1], [0, 2]], {"CONV_2D"}),
        ([[0, 1], [0, 2]], [[0, 1], [0, 0]], {"PAD", "CONV_2D"}),
        ([[0, 1], [0, 2]], [[1, 0], [0, 0]], {"SPACE_TO_BATCH_ND", "CONV_2D", "BATCH_TO_SPACE_ND"}),
    ],
)
def test_dilation_through_the_batch(simplify, padding, crops, left):
    g = RandomGraph(0)
    blocks = g.integers([2, 3])
    spread = step(g.b, "SPACE_TO_BATCH_ND", [g.input([2, 9, 10, 3]), blocks, g.integers(padding)])
    table = options("Conv2D", padding=1, strideH=1, strideW=1, fusedActivationFunction=1)
    filtered = step(
        g.b, "CONV_2D", [spread, g.constant([4, 3, 3, 3]), g.constant([4])], table=table
    )
    g.add("BATCH_TO_SPACE_ND", [filtered, blocks, g.integers(crops)])
    assert set(operators(simplify(g))) == left
