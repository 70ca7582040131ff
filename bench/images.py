"""Times decoding, resizing and normalizing images on one thread, beside Pillow and TensorFlow.

    images.py PHOTO [--tensorflow PYTHON]

PHOTO gives the content. A large image is tiled from it, so that it has as much detail to decode.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import version
from pathlib import Path

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from PIL import Image, ImageOps

import tare
from common import best_times, call, machine, print_header, print_row

SIDE = 224
ORIENTATION, TURNED = 274, 6
FILES = [
    ("small.jpg", (500, 375), 100),
    ("small.png", (500, 375), 30),
    ("large.jpg", (4000, 3000), 2),
    ("turned.jpg", (4000, 3000), 2),
    ("large.png", (4000, 3000), 1),
]
TENSORFLOW = f"""
import pathlib, sys, timeit, tensorflow as tf
tf.config.threading.set_intra_op_parallelism_threads(1)
def read(path):
    image = tf.io.decode_image(tf.io.read_file(str(path)), 3)
    return tf.image.resize(image, ({SIDE}, {SIDE})) / 127.5 - 1
for folder in sys.argv[1:]:
    paths = list(pathlib.Path(folder).iterdir())
    print(min(timeit.repeat(lambda: [read(path) for path in paths], number=1, repeat=5)))
"""


def model_without_work() -> bytes:
    """Its output is its input."""
    tensor = schema.TensorT(shape=[1, SIDE, SIDE, 3], name="image")
    graph = schema.SubGraphT(tensors=[tensor], inputs=[0], outputs=[0])
    builder = flatbuffers.Builder()
    model = schema.ModelT(version=3, subgraphs=[graph], buffers=[schema.BufferT()])
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def write_folders(photo: Path, root: Path) -> Iterator[Path]:
    pixels = np.asarray(Image.open(photo).convert("RGB"))
    for name, (width, height), copies in FILES:
        tiled = np.pad(pixels, [(0, height), (0, width), (0, 0)], "symmetric")[:height, :width]
        exif = Image.Exif()
        exif[ORIENTATION] = TURNED if name == "turned.jpg" else 1
        Image.fromarray(tiled).save(root / name, quality=90, compress_level=3, exif=exif)
        folder = root / name.replace(".", "_")
        folder.mkdir()
        for copy in range(copies):
            (folder / f"{copy}{name}").hardlink_to(root / name)
        yield folder


def read_with_pillow(folder: Path) -> None:
    for path in folder.iterdir():
        image = Image.open(path)
        ImageOps.exif_transpose(image, in_place=True)
        np.asarray(image.resize((SIDE, SIDE), Image.Resampling.BILINEAR), np.float32) / 127.5 - 1


def compare(folders: list[Path], tensorflow: Path | None) -> None:
    theirs = call(tensorflow, "-c", TENSORFLOW, *folders).split() if tensorflow else []
    titles = ["File", "Pixels", "Pillow", "tare", "Speed-up"]
    print_header(
        titles + (["TensorFlow", "tare, resizing as it does", "Speed-up"] if theirs else []), 2
    )
    for index, (name, (width, height), copies) in enumerate(FILES):
        run = partial(tare.run, model_without_work(), folders[index], normalize=(-1, 1), threads=1)
        runs: list[Callable[[], object]] = [
            partial(read_with_pillow, folders[index]),
            run,
            partial(run, resize="tensorflow"),
        ]
        pillow, ours, ours_as_tensorflow = best_times(runs)
        pairs = [(pillow, ours), *([(float(theirs[index]), ours_as_tensorflow)] if theirs else [])]
        cells = [name, f"{width}x{height}"]
        for peer, own in pairs:
            cells += [
                f"{peer / copies * 1e3:.2f}",
                f"{own / copies * 1e3:.2f}",
                f"{peer / own:.2f}x",
            ]
        print_row(cells)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("photo", type=Path)
    parser.add_argument("--tensorflow", type=Path)
    arguments = parser.parse_args()
    print(f"{machine()}; Pillow {version('pillow')}; milliseconds an image")
    with tempfile.TemporaryDirectory() as root:
        compare(list(write_folders(arguments.photo, Path(root))), arguments.tensorflow)


if __name__ == "__main__":
    main()
