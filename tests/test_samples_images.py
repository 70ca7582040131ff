"""Image files give what Pillow gives."""

import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps
from PIL.PngImagePlugin import putchunk

from format.files import add_metadata, description
from support import runtimes
from support.builder import Builder, options
from support.samples import Feeder, copier

NOISE = np.random.default_rng(0).integers(0, 256, (37, 50, 4), np.uint8)
PHOTO = Image.fromarray(NOISE[..., :3])
AS_IS = ("--normalize", "0:255")


@pytest.fixture
def f(tmp_path):
    return Feeder(tmp_path)


def model(height=37, width=50, colors=3):
    return copier({"x": [1, height, width, colors]})


def assert_close(got, want):
    """To rounding: a value at a tie may be one level off."""
    difference = np.abs(got - np.asarray(want, float).reshape(got.shape))
    assert difference.max() <= 1
    assert difference.mean() < 0.05


def test_every_kind_of_file(f):
    saves = {
        "alpha.png": (Image.fromarray(NOISE), {}),
        "cmyk.jpg": (Image.fromarray(NOISE).convert("RGB").convert("CMYK"), {}),
        "grey.jpeg": (PHOTO.convert("L"), {}),
        "grey_alpha.png": (Image.fromarray(NOISE).convert("LA"), {}),
        "one_bit.png": (PHOTO.convert("1"), {}),
        "palette.PNG": (PHOTO.convert("P"), {}),
        "progressive.JPG": (PHOTO, {"progressive": True}),
        "really_a_png.jpg": (PHOTO, {"format": "PNG"}),
        "фото.jpg": (PHOTO, {}),
    }
    for name, (image, how) in saves.items():
        image.save(f.data / name, **how)
    for stray in ("._alpha.png", "Thumbs.db", "index.csv", "old.bmp"):
        (f.data / stray).write_text("x")
    for colors, mode in [(3, "RGB"), (1, "L"), (4, "RGBA")]:
        for name, got in zip(saves, f.fed(model(colors=colors), "", *AS_IS), strict=True):
            assert_close(got, Image.open(f.data / name).convert("RGBA").convert(mode))
    assert "old.bmp" in f.warnings


def test_sixteen_bits_keep_their_high_byte(f):
    Image.fromarray(NOISE[..., 0].astype(np.uint16) * 257).save(f.data / "deep.png")
    assert_close(f.fed(model(colors=1), "", *AS_IS), NOISE[..., 0])


@pytest.mark.parametrize(
    ("extension", "method", "size"),
    [("jpg", "bilinear", (20, 13)), ("png", "lanczos", (61, 44)), ("png", "nearest", (25, 10))],
)
def test_exif_orientation(f, extension, method, size):
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x112] = orientation
        PHOTO.save(f.data / f"{orientation}.{extension}", exif=exif)
    fed = f.fed(model(*size[::-1]), "", *AS_IS, "--resize", method)
    cropped = f.fed(model(*size[::-1]), "", *AS_IS, "--crop", 1)
    for file, got, got_cropped in zip(sorted(f.data.iterdir()), fed, cropped, strict=True):
        upright = ImageOps.exif_transpose(Image.open(file))
        assert_close(got, upright.resize(size, Image.Resampling[method.upper()]))
        assert_close(got_cropped, ImageOps.fit(upright, size, Image.BILINEAR))


def test_an_interlaced_png_with_exif_after_its_pixels(f):
    passes = [
        (0, 0, 8, 8),
        (0, 4, 8, 8),
        (4, 0, 8, 4),
        (0, 2, 4, 4),
        (2, 0, 4, 2),
        (0, 1, 2, 2),
        (1, 0, 2, 1),
    ]
    rows = [
        b"\0" + row.tobytes() for y, x, down, across in passes for row in NOISE[y::down, x::across]
    ]
    exif = Image.Exif()
    exif[0x112] = 6
    with (f.data / "x.png").open("wb") as file:
        file.write(b"\x89PNG\r\n\x1a\n")
        putchunk(file, b"IHDR", struct.pack(">II5B", 50, 37, 8, 6, 0, 0, 1))
        putchunk(file, b"IDAT", zlib.compress(b"".join(rows)))
        putchunk(file, b"eXIf", exif.tobytes()[6:])
        putchunk(file, b"IEND")
    any_size = copier({"x": [1, 1, 1, 4]}, shapeSignature=[1, -1, -1, 4])
    np.testing.assert_array_equal(f.fed(any_size, "", *AS_IS)[0], np.rot90(NOISE, -1))


@pytest.mark.parametrize("method", ["bilinear", "bicubic", "lanczos", "box", "nearest"])
@pytest.mark.parametrize("size", [(11, 17), (83, 61), (1, 1), (50, 13), (45, 6)])
def test_resizing_agrees_with_pillow(f, method, size):
    PHOTO.save(f.data / "x.png")
    got = f.fed(model(*size[::-1]), "", *AS_IS, "--resize", method)
    assert_close(got, PHOTO.resize(size, Image.Resampling[method.upper()]))


@pytest.mark.parametrize("size", [(11, 17), (83, 61)])
def test_resizing_agrees_with_tensorflows_kernel(f, size):
    b = Builder()
    operands = [b.input([1, 37, 50, 3]), b.constant(list(size))]
    table = options("ResizeBilinear", halfPixelCenters=True)
    resizer = b.build([b.op("RESIZE_BILINEAR", operands, b.tensor([1, *size, 3]), table)])
    ((want,),) = runtimes.reference(resizer, [[NOISE[None, ..., :3].astype(np.float32)]])
    PHOTO.save(f.data / "x.png")
    got = f.fed(model(*size), "", *AS_IS, "--resize", "tensorflow")
    np.testing.assert_allclose(got, want, atol=0.01)


def test_crop_colors_and_channels_first(f):
    PHOTO.save(f.data / "x.png")
    want = np.asarray(ImageOps.fit(PHOTO, (16, 16), Image.BILINEAR))
    got = f.fed(copier({"x": [1, 3, 16, 16]}), "", *AS_IS, "--crop", 1, "--colors", "bgr")
    assert_close(got, want.transpose(2, 0, 1)[::-1])
    want = PHOTO.resize((16, 16), Image.BILINEAR, (15.75, 9.25, 34.25, 27.75))
    assert_close(f.fed(model(16, 16), "", *AS_IS, "--crop", 0.5), want)


def test_a_quantized_input(f):
    PHOTO.save(f.data / "x.png")
    quantized = copier({"x": [1, 37, 50, 3]}, np.int8, scale=1 / 255, zero_point=-128)
    np.testing.assert_array_equal(f.fed(quantized, "", "--normalize", "0:1")[0] + 128.0, PHOTO)


def test_a_dynamic_size_comes_from_the_first_image(f):
    PHOTO.save(f.data / "x.png")
    assert_close(
        f.fed(copier({"x": [1, 1, 1, 3]}, shapeSignature=[1, -1, -1, 3]), "", *AS_IS), PHOTO
    )


def test_normalization_is_never_guessed(f):
    PHOTO.save(f.data / "x.png")
    assert "give --normalize" in f.refusal(model(), "")
    assert "by 255" in f.refusal(model(), "", "--normalize", "0.485,0.456,0.406/0.229")
    assert "are images" in f.refusal(model(), "", *AS_IS, "--array", "x")
    assert "not one image" in f.refusal(copier({"x": [1, 9]}), "", *AS_IS)


def test_the_models_metadata_normalizes(f):
    b = Builder()
    y = b.op("NEG", [b.input([1, 37, 50, 3])], b.tensor([1, 37, 50, 3]))
    add_metadata(b, "TFLITE_METADATA", description([1, 2, 3], [4]))
    stating, want = b.build([y]), (NOISE[None, ..., :3] - [1, 2, 3]) / -4
    PHOTO.save(f.data / "x.png")
    np.testing.assert_array_equal(f.fed(stating, "x.png"), want)
    np.save(f.data / "x.npy", PHOTO)
    np.testing.assert_array_equal(f.fed(stating, "x.npy"), want)
    assert_close(-f.fed(stating, "x.npy", *AS_IS), PHOTO)
    np.save(f.data / "z.npy", np.float32(PHOTO))
    assert_close(-f.fed(stating, "z.npy"), PHOTO)
    np.testing.assert_array_equal(f.fed(stating, "z.npy", "--normalize", "model"), want)
    (f.data / "x.png").unlink()
    assert "in one type" in f.refusal(stating, "")


def test_labels_go_by_file_name(f):
    for name, color in [("a", "blue"), ("b", "red"), ("c", "lime")]:
        Image.new("RGB", (1, 1), color).save(f.data / f"{name}.png")
    b = Builder()
    flat = b.op("RESHAPE", [b.input([1, 1, 1, 3]), b.constant([1, 3])], b.tensor([1, 3]))
    (f.data / "labels.csv").write_text("file,class\nc.png,1\nunused.png,0\na.png,2\nb.png,0\n")
    assert f.top1(b.build([flat]), "", *AS_IS) == 1
    (f.data / "labels.csv").write_text("c.png,1\na.png,2\n")
    assert "no row from 1 on is for 'b.png'" in f.refusal(b.build([flat]), "", *AS_IS)


@pytest.mark.parametrize("extension", ["jpg", "png"])
def test_a_damaged_file_is_named(f, extension):
    PHOTO.save(file := f.data / f"cut.{extension}")
    file.write_bytes(file.read_bytes()[:-300])
    assert f"(cut.{extension}): the " in f.refusal(model(), "", *AS_IS)


def test_a_huge_image_is_refused_from_its_header(f):
    PHOTO.save(file := f.data / "bomb.jpg")
    size, huge = b"\x08\x00\x25\x00\x32", b"\x08\xf0\x00\xf0\x00"
    file.write_bytes(file.read_bytes().replace(size, huge, 1))
    assert "61440x61440, past the limit" in f.refusal(model(), "", *AS_IS)
