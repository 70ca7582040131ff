"""Every form of samples that Python has reaches the model unchanged."""

import types

import numpy as np
import pytest
from PIL import Image

import tare
from support.builder import Builder, parse
from support.samples import copier

RANDOM = np.random.default_rng(0)
X = RANDOM.integers(0, 200, (6, 4, 5, 3)).astype(np.float32)
MASK = RANDOM.normal(size=(6, 7)).astype(np.float32)
ONE, TWO = copier({"x": [1, 4, 5, 3]}), copier({"x": [1, 4, 5, 3], "mask": [1, 7]})


class Tensor:
    """As TensorFlow's and PyTorch's do, it only offers NumPy its values."""

    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        return self.values.copy()


def reusing_one_buffer():
    buffer = np.empty_like(X[:1])
    for buffer[0] in X:
        yield [buffer]


ONE_INPUT = {
    "array": X,
    "fortran": np.asfortranarray(X),
    "reversed": X[::-1, ::-1].copy()[::-1, ::-1],
    "big-endian": X.astype(">f8"),
    "uint8": X.astype(np.uint8),
    "longdouble": X.astype(np.longdouble),
    "tensor": Tensor(X),
    "dict": {"anything": X},
    "list": list(X),
    "pillow": [Image.fromarray(x.astype(np.uint8)) for x in X],
    "function": lambda: ([x[None]] for x in X),
    "tensors": lambda: ((Tensor(x[None]),) for x in X),
    "batches": [X[:2], X[2:4], X[4:]],
    "ragged batches": [X[:4], X[4:]],
    "one buffer": reusing_one_buffer,
    "with labels": [(x[None], np.array([1])) for x in X],
    "RepresentativeDataset": types.SimpleNamespace(input_gen=lambda: iter(X)),
}
TWO_INPUTS = {
    "dict": {"mask": MASK, "x": X},
    "lists": [[x[None], mask[None]] for x, mask in zip(X, MASK, strict=True)],
    "tuples": lambda: zip(X, MASK, strict=True),
    "dicts": [{"mask": Tensor(mask), "x": x} for x, mask in zip(X, MASK, strict=True)],
    "signed": [("serving_default", {"mask": m, "x": x}) for x, m in zip(X, MASK, strict=True)],
}


@pytest.mark.filterwarnings("ignore:.* uint8 pixels")
@pytest.mark.parametrize("form", ONE_INPUT)
def test_one_input(form):
    np.testing.assert_array_equal(tare.run(ONE, ONE_INPUT[form])["x_out"], X, strict=True)


@pytest.mark.parametrize("form", TWO_INPUTS)
def test_two_inputs(form):
    np.testing.assert_equal(tare.run(TWO, TWO_INPUTS[form]), {"x_out": X, "mask_out": MASK})


def test_a_list_says_which_order_it_took():
    with pytest.raises(tare.InvalidError, match="order of inputs, which is 'x', 'mask'"):
        tare.run(TWO, zip(MASK, X, strict=True))
    with pytest.warns(tare.TareWarning, match="which is 'b', 'a'"):
        outputs = tare.run(copier({"b": [1, 7], "a": [1, 7]}), zip(MASK, -MASK, strict=True))
    np.testing.assert_equal(outputs, {"b_out": MASK, "a_out": -MASK})


def test_a_pair_is_the_range_to_normalize_to():
    outputs = tare.run(ONE, np.uint8(X), normalize=(0, 510))
    np.testing.assert_array_equal(outputs["x_out"], 2 * X)


def test_rows_of_numbers():
    np.testing.assert_array_equal(tare.run(copier({"m": [1, 7]}), MASK.tolist())["m_out"], MASK)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([], "no samples"),
        (X[:0], "no samples"),
        ([X[0], X[1, :, :3]], r"item 1 .*\[4,3,3\], unlike"),
        ([[X[0]], [X[1], X[1]]], "item 1 .* has 2 arrays"),
        ((X, np.arange(len(X))), "item 1 .* as a dict"),
        (X.tolist(), "give each sample as one array"),
        (["cat.jpg"], "item 0 .* real numbers"),
        (X.astype(complex), "real numbers"),
        (X.transpose(0, 3, 1, 2), "channels-first"),
    ],
)
def test_refusals(data, message):
    with pytest.raises(tare.InvalidError, match=message):
        tare.run(ONE, data)


def test_a_generators_own_exception_passes_through():
    with pytest.raises(ZeroDivisionError):
        tare.run(ONE, (X[1 // count] for count in (1, 0)))


def test_labels(tmp_path):
    model, labels = copier({"m": [1, 7]}), MASK.argmax(1)
    labels[:3] = MASK.argmin(1)[:3]
    np.savez(tmp_path / "m.npz", m=MASK, labels=MASK.argmax(1))
    for data, given in [
        ({"m": MASK, "labels": labels}, None),
        (({"m": row, "label": y} for row, y in zip(MASK, labels, strict=True)), None),
        ([(MASK[:4], labels[:4]), (MASK[4:], labels[4:])], None),
        (iter(MASK), labels.tolist()),
        (tmp_path / "m.npz", np.eye(7)[labels]),
    ]:
        report = tare.compare(model, model, data, labels=given)
        assert report["accuracy"]["top1"]["float"]["value"] == 0.5
    with pytest.raises(tare.InvalidError, match=r"labels: its shape is \[5\], and there are 6"):
        tare.compare(model, model, MASK, labels=labels[:5])


@pytest.mark.filterwarnings("ignore:too few samples")
def test_each_signature_gets_its_own_samples(tmp_path):
    samples = {"encode": X, "decode": MASK}
    first = Builder()
    for b, (key, values) in zip([first, first.subgraph()], samples.items(), strict=True):
        x = b.input([1, *values.shape[1:]])
        y = b.op("RELU", [x], b.tensor(b.shape(x)))
        b.sign({"x": x}, {"y": y}, key)
        model = b.build([y])
        (tmp_path / key).mkdir()
        np.save(tmp_path / key / "x.npy", values)
    items = [(key, {"x": values[i]}) for i in range(6) for key, values in samples.items()]

    result = tare.quantize(model, items, io="int8", effort="fast")
    for graph, values in zip(parse(result.model).subgraphs, samples.values(), strict=True):
        scale = graph.tensors[graph.inputs[0]].quantization.scale
        assert scale == pytest.approx((values.max() - min(values.min(), 0)) / 255)
    assert tare.quantize(model, tmp_path, io="int8", effort="fast").model == result.model
    np.testing.assert_array_equal(tare.run(model, items, signature="decode")["y"], MASK.clip(0))
    with pytest.raises(tare.InvalidError, match="signature 'encode', but none for 'decode'"):
        tare.quantize(model, items[::2])
