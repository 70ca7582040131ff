"""Shows what a model is fed, by running one that only copies its inputs."""

import numpy as np

from support.builder import Builder
from support.command import tare, tare_json


def copier(shapes, dtype=np.float32, **fields):
    """`shapes` maps the inputs' names to their shapes. Each output is "NAME_out"."""
    b = Builder()
    outputs = []
    for name, shape in shapes.items():
        x = b.input(shape, dtype, name=name, **fields)
        y = b.tensor(shape, dtype, name=f"{name}_out", **fields)
        order = b.constant(list(range(len(shape))))
        outputs.append(b.op("TRANSPOSE", [x, order], y))
    return b.build(outputs)


class Feeder:
    """A folder to save samples in, and a model to give them to."""

    def __init__(self, folder):
        self.folder, self.data = folder, folder / "data"
        self.data.mkdir()

    def _call(self, model, path, options, status):
        (self.folder / "model.tflite").write_bytes(model)
        command = ["run", "model.tflite", "--data", self.data / path, "-o", "out.npz", "--raw"]
        return tare(*command, *options, status=status, cwd=self.folder)

    def fed(self, model, path, *options):
        """The one input's samples, or a dict of each one's."""
        self.warnings = self._call(model, path, options, 0).stderr
        arrays = {k.removesuffix("_out"): v for k, v in np.load(self.folder / "out.npz").items()}
        return arrays if len(arrays) > 1 else arrays.popitem()[1]

    def refusal(self, model, path, *options):
        return self._call(model, path, options, 2).stderr

    def top1(self, model, path, *options):
        """The share of samples whose largest value is at their label; None without labels."""
        file = self.folder / "model.tflite"
        file.write_bytes(model)
        result = tare_json("compare", file, file, "--data", self.data / path, *options)
        return result["accuracy"] and result["accuracy"]["top1"]["float"]["value"]
