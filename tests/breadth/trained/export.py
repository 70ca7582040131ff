"""Writes the .tflite files beside it: small networks trained by tensorflow-model-optimization.

pip install tensorflow-cpu==2.19.1 tf_keras==2.19.0 tensorflow-model-optimization==0.8.1
"""

import os
from pathlib import Path

os.environ["TF_USE_LEGACY_KERAS"] = "1"
import numpy as np
import tensorflow as tf
import tensorflow_model_optimization as tfmot
import tf_keras as keras
from tf_keras import layers

quantization = tfmot.quantization.keras


def convolutional():
    image = keras.Input((8, 8, 3), name="x")
    x = layers.ReLU()(layers.BatchNormalization()(layers.Conv2D(8, 3, use_bias=False)(image)))
    y = layers.ReLU(6.0)(layers.BatchNormalization()(layers.DepthwiseConv2D(3, padding="same")(x)))
    x = layers.Add()([x, layers.Conv2D(8, 1)(y)])
    x = layers.Concatenate()([layers.MaxPool2D()(x), layers.AveragePooling2D()(y)])
    x = layers.GlobalAveragePooling2D()(layers.SeparableConv2D(8, 3, padding="same")(x))
    return quantization.quantize_model(keras.Model(image, layers.Dense(4, "softmax")(x)))


def decoder():
    code = keras.Input((6,), name="x")
    x = layers.Reshape((2, 2, 4))(layers.Dense(16, "tanh")(code))
    x = layers.LeakyReLU()(layers.Conv2DTranspose(4, 3, 2, "same")(x))
    x = layers.Conv2D(2, 3, activation="sigmoid")(layers.UpSampling2D()(layers.ZeroPadding2D()(x)))
    return quantization.quantize_model(keras.Model(code, layers.Flatten()(x)))


def partial():
    features = keras.Input((12,), name="x")
    x = layers.Dense(16, "relu")(layers.Dense(16, "relu")(features))
    x = quantization.quantize_annotate_layer(layers.Dense(16, "relu"))(x)
    return quantization.quantize_apply(keras.Model(features, layers.Dense(4)(x)))


def train(model):
    random = np.random.default_rng(0)
    inputs = random.normal(size=(512, *model.input_shape[1:])).astype(np.float32)
    flat = inputs.reshape(len(inputs), -1)
    mixed = flat @ random.normal(size=(flat.shape[1], model.output_shape[1]))
    model.compile("adam", "mse")
    # The ranges are moving averages, which take a few thousand steps to forget their start.
    model.fit(inputs, 1 / (1 + np.exp(-mixed)), batch_size=8, epochs=40, verbose=0)
    return model


for make in (convolutional, decoder, partial):
    keras.utils.set_random_seed(0)
    converted = tf.lite.TFLiteConverter.from_keras_model(train(make())).convert()
    Path(__file__).with_name(f"{make.__name__}.tflite").write_bytes(converted)
