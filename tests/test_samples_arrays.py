"""NumPy files and raw tensors, however they were saved, give what a clean file gives."""

import pickle
import resource

import numpy as np
import pytest

from support.command import tare
from support.samples import Feeder, copier

X = np.random.default_rng(0).integers(0, 100, (20, 4, 5, 3)).astype(np.float32)
IMAGE, PAIR = copier({"x": [1, 4, 5, 3]}), copier({"b": [1, 3], "a": [1, 3]})
SCORES, CLASSIFIER = X[:, 0, :, 0] + np.arange(5) / 8, copier({"x": [1, 5]})
same = np.testing.assert_array_equal


@pytest.fixture
def f(tmp_path):
    return Feeder(tmp_path)


@pytest.mark.parametrize(
    "dtype", ["u1", "i1", "u2", ">i2", "u4", "i4", "u8", ">i8", "f2", ">f2", ">f4", "f8", ">f8"]
)
def test_every_real_dtype(f, dtype):
    np.save(f.data / "x.npy", X.astype(dtype))
    same(f.fed(IMAGE, "x.npy"), X)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("order", "CF")
def test_archives_in_either_order(f, save, order):
    save(f.data / "x.npz", anything=np.asarray(X, order=order), notes=np.array(["a", "b"]))
    same(f.fed(IMAGE, "x.npz", "--threads", 3), X)


def test_with_and_without_batch_axes(f):
    for array, want in [(X[0], X[:1]), (X[:, None], X), (np.asfortranarray(X[0]), X[:1])]:
        np.save(f.data / "x.npy", array)
        same(f.fed(IMAGE, "x.npy"), want)


def test_a_folder_of_more_files_than_may_be_open(f):
    for i in range(100):
        np.save(f.data / f"{i:03}.npy", X[i % 20] if i % 2 else X[i % 20][None])
    (f.data / ".DS_Store").write_text("x")
    (f.data / "notes.txt").write_text("x")
    (f.data / "loop").symlink_to(f.data)
    (f.folder / "model.tflite").write_bytes(IMAGE)
    tare(
        *["run", "model.tflite", "--data", "data/", "-o", "out.npz"],
        cwd=f.folder,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40)),
    )
    same(np.load(f.folder / "out.npz")["x_out"], np.tile(X, (5, 1, 1, 1)))


def test_channels_first_is_never_silently_reshaped(f):
    np.save(f.data / "x.npy", X.transpose(0, 3, 1, 2))
    assert "--layout channels-first" in f.refusal(IMAGE, "x.npy")
    same(f.fed(IMAGE, "x.npy", "--layout", "channels-first"), X)


def test_inputs_go_by_name(f):
    a, b = X[:, 0, 0], X[:, 1, 0]
    np.savez(f.folder / "named.npz", a=a, b=b)
    np.save(f.data / "a.npy", a)
    np.save(f.data / "b.npy", b)
    for path in ("../named.npz", ""):
        got = f.fed(PAIR, path)
        same([got["a"], got["b"]], [a, b])
    np.savez(f.folder / "unnamed.npz", a, b)
    assert "no array for input 'b'" in f.refusal(PAIR, "../unnamed.npz")
    np.save(f.data / "a.npy", a[:7])
    assert "has 7 samples" in f.refusal(PAIR, "")


def test_two_arrays_that_fit_are_ambiguous(f):
    np.savez(f.data / "x.npz", train=X, test=X[:3])
    assert "--array" in f.refusal(IMAGE, "x.npz")
    same(f.fed(IMAGE, "x.npz", "--array", "test"), X[:3])


def test_integer_inputs(f):
    quantized = copier({"x": [1, 3]}, np.int8, scale=0.5, zero_point=-3)
    indices = copier({"x": [1, 3]}, np.int32)
    np.save(f.data / "codes.npy", np.int8([[1, 2, 3]]))
    np.save(f.data / "reals.npy", [[0.25, -0.25, 900]])
    same(f.fed(quantized, "codes.npy"), [[1, 2, 3]])
    same(f.fed(quantized, "reals.npy"), [[-2, -4, 127]])
    same(f.fed(indices, "codes.npy"), [[1, 2, 3]])
    assert "cannot hold 0.25" in f.refusal(indices, "reals.npy")


@pytest.mark.parametrize(
    ("how", "want"),
    [
        ("-1:1", X / 127.5 - 1),
        ("imagenet", (X / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]),
        ("1,2,3/4", (X - [1, 2, 3]) / 4),
    ],
)
def test_normalizing(f, how, want):
    np.save(f.data / "x.npy", X.astype(np.uint8))
    np.testing.assert_allclose(f.fed(IMAGE, "x.npy", "--normalize", how), want, atol=1e-6)


def test_bytes_without_a_normalization_get_a_warning(f):
    np.save(f.data / "x.npy", X.astype(np.uint8))
    same(f.fed(IMAGE, "x.npy"), X)
    assert "--normalize" in f.warnings
    same(f.fed(IMAGE, "x.npy", "--normalize", "0:255"), X)
    assert f.warnings == ""


def test_nothing_is_normalized_twice(f):
    reals = np.float32(X / 255)
    np.save(f.data / "x.npy", reals)
    assert "normalized already" in f.refusal(IMAGE, "x.npy", "--normalize", "0:1")
    same(f.fed(IMAGE, "x.npy", "--normalize", "0:255"), reals)
    reals[-1] = 200  # so the others are only dark
    np.save(f.data / "x.npy", reals)
    np.testing.assert_allclose(f.fed(IMAGE, "x.npy", "--normalize", "0:1"), reals / 255, 1e-6)


def test_arrays_keep_their_order_of_colours(f):
    np.save(f.data / "x.npy", X)
    assert "for image files" in f.refusal(IMAGE, "x.npy", "--colors", "bgr")


def test_raw_tensors(f):
    X.astype(np.int16).tofile(f.data / "x.bin")
    same(f.fed(IMAGE, "", "--bin-type", "int16"), X)
    assert "--bin-type" in f.refusal(IMAGE, "")
    X.ravel()[:-1].tofile(f.data / "x.bin")
    assert "4796 bytes" in f.refusal(IMAGE, "", "--bin-type", "float32")


def test_labels(f):
    labels = SCORES.argmax(1)
    labels[:5] = (labels[:5] + 1) % 5
    np.savez(f.folder / "both.npz", x=SCORES, y=np.eye(5)[labels])
    assert f.top1(CLASSIFIER, "../both.npz") == 0.75
    np.save(f.data / "x.npy", SCORES)
    assert f.top1(CLASSIFIER, "") is None
    np.save(f.data / "labels.npy", labels)
    assert f.top1(CLASSIFIER, "") == 0.75
    np.save(f.data / "labels.npy", labels[1:])
    assert "there are 20 samples" in f.refusal(CLASSIFIER, "")


@pytest.mark.parametrize(
    ("folders", "top1"), [("abcde", 1), ("01234", 1), ("0123e", 1), ("34", 1), ("ab", None)]
)
def test_class_folders(f, folders, top1):
    for place, name in enumerate(folders):
        (f.data / name).mkdir()
        np.save(f.data / name / "x.npy", np.eye(5)[int(name) if name.isdigit() else place])
    assert f.top1(CLASSIFIER, "") == top1


def test_damage_is_named(f):
    assert "holds no samples" in f.refusal(IMAGE, "")
    assert "No such file" in f.refusal(IMAGE, "missing.npy")
    np.save(f.data / "empty.npy", X[:0])
    np.save(f.data / "objects.npy", np.array([X[0], X[:2]], object))
    np.save(f.data / "complex.npy", X * 1j)
    (f.data / "pickle.npy").write_bytes(pickle.dumps(X))
    np.save(f.data / "short.npy", X)
    (f.data / "short.npy").write_bytes((f.data / "short.npy").read_bytes()[:-1])
    np.savez(f.data / "flipped.npz", x=X)
    flipped = bytearray((f.data / "flipped.npz").read_bytes())
    flipped[1000] ^= 1
    (f.data / "flipped.npz").write_bytes(flipped)
    for name, cause in [
        ("empty.npy", "no samples"),
        ("objects.npy", "pickled"),
        ("complex.npy", "complex"),
        ("pickle.npy", "a pickle"),
        ("short.npy", "cut short"),
        ("flipped.npz", "checksum"),
    ]:
        message = f.refusal(IMAGE, name)
        assert name in message
        assert cause in message
