"""The operators that rank and select, against LiteRT."""

import struct

import numpy as np
import pytest
from flatbuffers import flexbuffers

from support import engines, gradients, runtimes
from support.builder import options, tensor_type
from support.graphs import RandomGraph

DETECTOR = {
    "num_classes": 5,
    "max_detections": 12,
    "max_classes_per_detection": 1,
    "nms_score_threshold": 0.3,
    "nms_iou_threshold": 0.4,
    "y_scale": 10.0,
    "x_scale": 9.0,
    "h_scale": 5.0,
    "w_scale": 4,
}


@pytest.mark.parametrize("dtype", [np.float32, np.int8, np.uint8, np.int32])
def test_extremes_and_their_ties(dtype):
    g = RandomGraph(0, dtype)
    for _ in range(20):
        shape, index_type = g.shape(), g.pick([np.int32, np.int64])
        x = g.feed(g.random.integers(-4, 5, shape).astype(dtype), **g.affine)
        for name, kind in [("ARG_MAX", "ArgMax"), ("ARG_MIN", "ArgMin")]:
            table = options(kind, outputType=tensor_type(index_type))
            g.add(name, [x, g.integers([g.axis(shape)])], table, [g.b.tensor([], index_type)])
        top = [g.tensor(), g.b.tensor([], np.int32)]
        g.add("TOPK_V2", [x, g.integers(g.integer(1, shape[-1]))], None, top)
    model = g.build()
    engines.assert_same(engines.run(model, [g.sample]), runtimes.reference(model, [g.sample]))


def test_top_values_have_a_gradient():
    g = RandomGraph(0)
    x = g.feed(g.random.permutation(60).reshape(3, 20) / 10, np.float32)
    g.add("TOPK_V2", [x, g.integers(7)], None, [g.tensor(), g.b.tensor([], np.int32)])
    gradients.assert_gradients(g.build(), g.sample)


def detector(custom, dtype=np.float32, boxes=200, columns=6):
    g = RandomGraph(0)

    def operand(add, values, low, high):
        if dtype == np.float32:
            return add(values.astype(np.float32))
        scale = (high - low) / 255
        codes = np.clip((values - low) / scale, 0, 255).astype(np.uint8)
        return add(codes, scale=scale, zero_point=round(-low / scale))

    inputs = [
        operand(g.feed, g.values([1, boxes, 4]), -4, 4),
        operand(g.feed, g.random.random((1, boxes, columns)), 0, 1),
        operand(g.b.constant, g.random.uniform(0.2, 0.6, (boxes, 4)), 0, 1),
    ]
    outputs = [g.tensor() for _ in range(4)]
    g.add("TFLite_Detection_PostProcess", inputs, None, outputs, custom_options=bytes(custom))
    return g.build(), [g.sample]


@pytest.mark.parametrize(
    ("changes", "dtype"),
    [
        ({}, np.float32),
        ({}, np.uint8),
        ({"num_classes": 6, "max_classes_per_detection": 3}, np.float32),
        ({"use_regular_nms": True, "detections_per_class": 3}, np.float32),
        ({"use_regular_nms": True, "max_detections": 300, "nms_score_threshold": 0.9}, np.uint8),
    ],
)
def test_detections(changes, dtype):
    model, samples = detector(flexbuffers.Dumps(DETECTOR | changes), dtype)
    want = runtimes.reference(model, samples)
    assert want[0][3] >= 12
    engines.assert_same(engines.run(model, samples), want, 1e-6)


@pytest.mark.parametrize(
    ("custom", "says"),
    [
        (b"\0", "damaged"),
        (flexbuffers.Dumps([1, 2]), "not a map"),
        (flexbuffers.Dumps(DETECTOR)[40:], "damaged|must be"),
        (flexbuffers.Dumps(DETECTOR | {"num_classes": 9}), "6 scores a box for 9 classes"),
        (flexbuffers.Dumps(DETECTOR | {"max_detections": -1}), "max_detections must be positive"),
        (flexbuffers.Dumps(DETECTOR | {"x_scale": "wide"}), "x_scale: it is not a number"),
    ],
)
def test_bad_detector_options_are_refused(custom, says):
    with pytest.raises(engines.Rejected, match=says):
        engines.run(*detector(custom))


@pytest.mark.parametrize(("most", "sigma"), [(10, None), (90, None), (20, 0.0), (90, 0.3)])
def test_suppression(most, sigma):
    g = RandomGraph(0)
    inputs = [g.feed(g.random.random(shape), np.float32) for shape in [(100, 4), 100]]
    inputs += [g.integers(most), g.b.constant(0.4), g.feed(0.2, np.float32)]
    indices, count = g.b.tensor([], np.int32), g.b.tensor([], np.int32)
    if sigma is None:
        g.add("NON_MAX_SUPPRESSION_V4", inputs, None, [indices, count])
    else:
        g.add(
            "NON_MAX_SUPPRESSION_V5",
            [*inputs, g.b.constant(sigma)],
            None,
            [indices, g.tensor(), count],
        )
    model = g.build()
    engines.assert_same(engines.run(model, [g.sample]), runtimes.optimized(model, [g.sample]), 1e-6)


def test_unpooling_puts_maxima_back():
    g = RandomGraph(0)
    image = g.values([2, 6, 9, 5])
    window = struct.pack("10i", 2, 3, 2, 3, 2, 0, 0, 0, 0, 0)
    pooled = [g.tensor(), g.tensor()]
    g.add("MaxPoolingWithArgmax2D", [g.feed(image)], None, pooled, custom_options=window)
    g.add("MaxUnpooling2D", pooled, custom_options=window)
    ((values, places, unpooled),) = engines.run(g.build(), [g.sample])
    blocks = image.reshape(2, 3, 2, 3, 3, 5).transpose(0, 1, 3, 5, 2, 4).reshape(2, 3, 3, 5, 6)
    np.testing.assert_array_equal(values, blocks.max(axis=-1))
    np.testing.assert_array_equal(places.astype(int), blocks.argmax(axis=-1))
    is_maximum = image == values.repeat(2, axis=1).repeat(3, axis=2)
    np.testing.assert_array_equal(unpooled, np.where(is_maximum, image, 0))
