"""Each method's range, on a model whose input shows it, against arithmetic in NumPy."""

import os
import subprocess

import numpy as np
import pytest

from support.command import TARE
from support.trials import Network, Trial, affine


def covered(tmp_path, values, *arguments):
    net = Network()
    model = net.build([net.dense(net.input([1, values.shape[1]], name="x"), 2)])
    trial = Trial(tmp_path, model, [values.astype(np.float32)])
    scale, zero_point = affine(trial.quantize("--io", "int8", *arguments).tensor("x"))
    return np.array([-128 - zero_point, 127 - zero_point]) * scale


def squared_error(values, low, high):
    scale = (high - low) / 255
    return np.mean((np.clip(np.round(values / scale) * scale, low, high) - values) ** 2)


@pytest.fixture
def values():
    return np.random.default_rng(0).laplace(0.5, 1, (150, 4000))


@pytest.mark.parametrize("effort", ["fast", "default"])
def test_minmax(tmp_path, values, effort):
    got = covered(tmp_path, values, "--calibration", "minmax", "--effort", effort)
    np.testing.assert_allclose(got, [values.min(), values.max()], atol=np.ptp(values) / 500)


def test_moving_average(tmp_path, values):
    want = np.array([values[0].min(), values[0].max()])
    for sample in values[1:]:
        want = 0.95 * want + 0.05 * np.array([sample.min(), sample.max()])
    got = covered(tmp_path, values, "--calibration", "ema", "--min-sqnr", "none")
    np.testing.assert_allclose(got, want, atol=np.ptp(want) / 500)


@pytest.mark.parametrize(("method", "share"), [("percentile", 99.99), ("percentile:99", 99)])
def test_percentile(tmp_path, values, method, share):
    got = covered(tmp_path, values, "--calibration", method)
    np.testing.assert_allclose(got, np.percentile(values, [100 - share, share]), atol=0.06)


def test_squared_error_is_near_the_least(tmp_path, values):
    least = min(squared_error(values, 0.5 - reach, 0.5 + reach) for reach in np.arange(7, 14, 0.5))
    got = covered(tmp_path, values, "--calibration", "mse")
    assert (
        squared_error(values, *got)
        < 1.02 * least
        < squared_error(values, values.min(), values.max())
    )


def test_entropy_drops_stray_values_and_keeps_the_body(tmp_path):
    values = np.random.default_rng(0).normal(size=(150, 4000))
    values[:2, 0] = [14, -14]
    low, high = covered(tmp_path, values, "--calibration", "entropy")
    assert -7 < low < -3 and 3 < high < 7


def test_augmenting_widens_ranges_that_dull_images_miss(tmp_path):
    net = Network()
    y = net.conv(net.input([1, 12, 12, 3]), 8, name="y")
    dull = np.clip(0.5 + 0.05 * net.samples(24)[0], 0, 1)
    dull[:, 0, 0, 0], dull[:, -1, -1, 0] = 0, 1
    trial = Trial(tmp_path, net.build([y]), [dull])
    plain, augmented = (trial.quantize("--io", "int8", *more) for more in ([], ["--augment"]))
    vivid = [np.clip(0.5 + 0.15 * net.samples(24)[0] + 0.2, 0, 1)]
    assert augmented.sqnr(vivid) > plain.sqnr(vivid) + 3


@pytest.mark.skipif("TARE_TEST_BUILD" in os.environ, reason="a sanitizer keeps freed memory")
def test_memory_does_not_grow_with_the_samples(tmp_path):
    net = Network()
    model = net.build([net.conv(net.input([1, 16, 16, 4]), 4)])

    def peak_kilobytes(count):
        trial = Trial(tmp_path, model, net.samples(count))
        command = ["/usr/bin/time", "-f", "%M", TARE, *trial.arguments, "--effort", "fast"]
        return int(subprocess.run(command, capture_output=True, check=True).stderr.split()[-1])

    assert peak_kilobytes(10_000) < peak_kilobytes(100) + 2048  # the samples alone are 40 MB
