"""The peak memory of `--effort fast` for few samples and for many, from each kind of source.

    memory.py MODEL PHOTO

The model takes one image in colour, channels last. Every sample is made from PHOTO.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from PIL import Image

from common import TARE, call, machine, print_header, print_row

COUNTS = 100, 10_000
GENERATOR = """
import sys, numpy, tare
image = numpy.load(sys.argv[2])[None] / numpy.float32(127.5) - 1
items = ([image] for _ in range(int(sys.argv[3])))
tare.quantize(sys.argv[1], items, effort="fast", min_sqnr="none")
"""


def peak_megabytes(folder: Path, *command: object) -> int:
    call("time", "-f", "%M", "-o", folder / "peak", *command)
    return round(int((folder / "peak").read_text()) * 1024 / 1e6)


def measure(model: Path, photo: Path, count: int, folder: Path) -> list[int]:
    _, height, width, _ = Interpreter(str(model)).get_input_details()[0]["shape"]
    pixels = np.asarray(Image.open(photo).convert("RGB").resize((width, height)))
    np.save(folder / "one.npy", pixels)
    np.save(folder / "all.npy", np.broadcast_to(pixels, (count, *pixels.shape)))
    np.savez_compressed(folder / "all.npz", np.broadcast_to(pixels, (count, *pixels.shape)))
    (folder / "images").mkdir()
    for number in range(count):
        (folder / "images" / f"{number}{photo.suffix}").symlink_to(photo.resolve())
    command = [TARE, "quantize", model, "--effort=fast", "--min-sqnr=none", "--normalize=-1:1"]
    return [
        *(
            peak_megabytes(folder, *command, "--data", folder / data, "-o", folder / "out")
            for data in ("all.npy", "all.npz", "images")
        ),
        peak_megabytes(folder, sys.executable, "-c", GENERATOR, model, folder / "one.npy", count),
    ]


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    model, photo = map(Path, sys.argv[1:])
    print(f"{machine()}; peak MB for {model.name}, of {model.stat().st_size / 1e6:.1f} MB")
    print_header(["Samples", ".npy", "Compressed .npz", "Images", "Generator, with Python"])
    for count in COUNTS:
        with tempfile.TemporaryDirectory() as folder:
            print_row([f"{count:,}", *measure(model, photo, count, Path(folder))])


if __name__ == "__main__":
    main()
