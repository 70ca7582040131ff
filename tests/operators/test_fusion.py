"""A fused plan merges operators, and changes no byte."""

import numpy as np

from support import engines, runtimes
from support.builder import options
from support.command import tare_json
from support.layers import LayerModel


def pad(m, x, *sides):
    shape = [size + sum(side) for size, side in zip(m.b.shape(x), sides, strict=True)]
    zero_point = m.b.graph.tensors[x].quantization.zeroPoint[0]
    y = m.b.tensor(shape, np.int8, m.scale(x), zero_point)
    return m.b.op("PAD", [x, m.b.constant(sides)], y)


def add(m, a, b):
    table = options("Add", fusedActivationFunction=m.pick([0, 1]))
    return m.b.op("ADD", [a, b], m.tensor(m.b.shape(a), m.scale(a) + m.scale(b)), table)


def logistic(m, x):
    return m.b.op("LOGISTIC", [x], m.b.tensor(m.b.shape(x), np.int8, 1 / 256, -128))


def swish(m, x):
    y = m.tensor(m.b.shape(x), m.scale(x) * 0.7)
    return m.b.op(
        "MUL", m.pick([list, lambda pair: pair[::-1]])([x, logistic(m, x)]), y, options("Mul")
    )


def relu(m, x):
    return m.b.op("RELU", [x], m.tensor(m.b.shape(x), m.scale(x) * 0.5))


def block(m, shape):
    x = m.input(shape)
    wide = swish(m, m.convolution(x, 3 * shape[3]))
    padded = pad(m, wide, (0, 0), (2, 0), (1, 1), (0, 0))
    y = m.convolution(swish(m, m.depthwise(padded, (3, 3), same=False)), shape[3])
    return relu(m, add(m, x, y))


def stages(model, folder):
    (path := folder / "model.tflite").write_bytes(model)
    report = tare_json("bench", path, "--profile", "--seconds", 0.001)
    return [sorted(step["operators"].split("+")) for step in report["steps"]]


def test_an_inverted_residual_block_is_three_stages(tmp_path):
    m = LayerModel(1)
    m.output(block(m, [1, 8, 8, 8]))
    assert stages(m.build()[0], tmp_path) == [
        ["CONV_2D", "LOGISTIC", "MUL"],
        ["DEPTHWISE_CONV_2D", "LOGISTIC", "MUL", "PAD"],
        ["ADD", "CONV_2D", "RELU"],
    ]


def test_blocks_however_threads_split_them():
    m = LayerModel(2)
    for shape in [1, 40, 37, 7], [2, 9, 9, 24], [1, 1, 700, 8], [1, 3, 3, 330], [1, 1, 1, 600]:
        m.output(block(m, shape))
    engines.assert_matches(runtimes.micro, *m.build())


def test_borders_with_strides_and_more_padding():
    m = LayerModel(3)
    for sides in [(0, 0), (0, 0)], [(0, 1), (0, 1)], [(3, 3), (3, 3)], [(9, 0), (0, 7)]:
        for taps, stride in [(1, 1), (1, 1)], [(3, 3), (1, 1)], [(5, 3), (2, 3)]:
            x = pad(m, m.input([1, 6, 5, 10]), (0, 0), *sides, (0, 0))
            m.output(m.convolution(x, 9, taps, stride, same=m.pick([True, False])))
            m.output(m.depthwise(x, taps, stride, same=m.pick([True, False])))
    m.output(m.convolution(pad(m, m.input([1, 6, 5, 10]), (0, 0), (1, 1), (1, 1), (0, 3)), 9))
    engines.assert_matches(runtimes.micro, *m.build())


def test_random_graphs_whose_inner_tensors_are_shared_or_wanted():
    m = LayerModel(4)
    makers = [
        lambda a, b: m.convolution(a, 5, m.pick([(1, 1), (3, 3)])),
        lambda a, b: m.depthwise(pad(m, a, (0, 0), (1, 1), (1, 1), (0, 0)), (3, 3), same=False),
        lambda a, b: add(m, a, b),
        lambda a, b: add(m, a, b),
        lambda a, b: swish(m, a),
        lambda a, b: relu(m, a),
    ]
    for _ in range(40):
        tensors, unread = [m.input([1, 4, 6, 5])], set()
        for _ in range(10):
            a, b = m.pick(tensors[-2:]), m.pick(tensors)
            tensors.append(m.pick(makers)(a, b))
            unread = (
                unread - {a} | {tensors[-1]} if m.pick([0, 1, 1, 1]) else unread | {tensors[-1]}
            )
        m.outputs += sorted(unread)
    engines.assert_matches(runtimes.micro, *m.build())
