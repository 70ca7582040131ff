"""Trains the demo model and picks its samples. See README.md beside this file."""

import gzip
import tempfile
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

DATASET = Path("/usr/share/datasets/fashion-mnist")
HERE = Path(__file__).parent
CALIBRATION_SAMPLES, HELD_OUT_SAMPLES = 200, 500


def read_split(name: str) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
    """Images with pixels from 0 to 1, and their classes."""

    def after_header(file: str, size: int) -> NDArray[np.uint8]:
        return np.frombuffer(gzip.decompress((DATASET / file).read_bytes()), np.uint8, offset=size)

    pixels = after_header(f"{name}-images-idx3-ubyte.gz", 16).reshape(-1, 28, 28, 1)
    return (pixels / 255).astype(np.float32), after_header(f"{name}-labels-idx1-ubyte.gz", 8)


def network() -> keras.Model:
    """A small MobileNet: a convolution, then three depthwise-separable blocks."""
    layers = keras.layers
    convolutions = [layers.Conv2D(16, 3, 2, "same", use_bias=False, name="stem")]
    for block, (channels, stride) in enumerate([(32, 2), (64, 1), (96, 2)], 1):
        convolutions += [
            layers.DepthwiseConv2D(3, stride, "same", use_bias=False, name=f"depthwise{block}"),
            layers.Conv2D(channels, 1, use_bias=False, name=f"pointwise{block}"),
        ]
    x = image = keras.Input((28, 28, 1), name="image")
    for convolution in convolutions:
        x = layers.BatchNormalization(momentum=0.9, name=f"{convolution.name}_norm")(convolution(x))
        x = layers.ReLU(name=f"{convolution.name}_relu")(x)
    x = layers.GlobalAveragePooling2D(name="pool")(x)
    return keras.Model(image, layers.Dense(10, "softmax", name="classify")(x), name="fashion")


def to_tflite(model: keras.Model) -> bytes:
    archive = keras.export.ExportArchive()
    archive.track(model)
    archive.add_endpoint(
        "serving_default",
        lambda image: {"probabilities": model(image, training=False)},
        [tf.TensorSpec((None, 28, 28, 1), name="image")],
    )
    with tempfile.TemporaryDirectory() as folder:
        archive.write_out(folder)
        return bytes(tf.lite.TFLiteConverter.from_saved_model(folder).convert())


def main() -> None:
    keras.utils.set_random_seed(0)
    (images, labels), (test_images, test_labels) = read_split("train"), read_split("t10k")
    epochs, batch = 6, 128
    rate = keras.optimizers.schedules.CosineDecay(0.01, epochs * len(images) // batch)
    model = network()
    model.compile(keras.optimizers.Adam(rate), "sparse_categorical_crossentropy", metrics=["acc"])
    model.fit(images, labels, batch, epochs, 2, validation_data=(test_images, test_labels))

    (HERE / "fashion.tflite").write_bytes(to_tflite(model))
    np.savez_compressed(HERE / "calibration.npz", image=images[:CALIBRATION_SAMPLES])
    np.savez_compressed(
        HERE / "held_out.npz",
        image=test_images[:HELD_OUT_SAMPLES],
        labels=test_labels[:HELD_OUT_SAMPLES],
    )


if __name__ == "__main__":
    main()
