"""tare's backward pass against finite differences of LiteRT's reference kernels."""

import tempfile

import numpy as np

from support import engines, runtimes


def input_gradients(model, sample, seeds, backend=None):
    """The gradient of sum(seed * output) by each float32 input, as a dict by input number."""
    with tempfile.NamedTemporaryFile(suffix=".tflite") as file:
        file.write(model)
        file.flush()
        stdin = b"".join(array.tobytes() for array in [*sample, *seeds.values()])
        stream = (backend or engines.backends()[0]).call("run_backward", file.name, stdin=stdin)
    floats = {i: value for i, value in enumerate(sample) if value.dtype == np.float32}
    ends = np.cumsum([value.size for value in floats.values()])
    parts = np.split(np.frombuffer(stream, np.float32), ends[:-1])
    return {i: part.reshape(floats[i].shape) for i, part in zip(floats, parts, strict=True)}


def random_seeds(outputs, rng):
    floats = {i: value for i, value in enumerate(outputs) if value.dtype == np.float32}
    return {i: rng.standard_normal(value.shape, np.float32) for i, value in floats.items()}


def _slopes(model, sample, seeds, index, places, step):
    """One row for each place: its one-sided differences, to both sides and at two distances."""
    nudged, distances = [sample], []
    for place in places:
        for nudge in (-step, step, -step / 4, step / 4):
            value = sample[index].copy()
            value.flat[place] += nudge
            distances.append(float(value.flat[place]) - float(sample[index].flat[place]))
            nudged.append([*sample[:index], value, *sample[index + 1 :]])
    weights = np.concatenate([seed.ravel() for seed in seeds.values()]).astype(np.float64)
    base, *moved = (
        np.concatenate([outputs[i].ravel() for i in seeds])
        for outputs in runtimes.reference(model, nudged)
    )
    changes = np.array([(outputs - base) @ weights for outputs in moved])
    return (changes / distances).reshape(len(places), 4)


def assert_gradients(model, sample, probes=32, step=4e-3, tolerance=3e-3):
    """Checks `probes` elements of each float32 input, and that all back ends agree on the rest.

    At a kink, such as ReLU's, any value between the two sides' slopes is right. `tolerance` is a
    share of the input's largest gradient. The model must keep no state between samples.
    """
    rng = np.random.default_rng(0)
    seeds = random_seeds(runtimes.reference(model, [sample])[0], rng)
    first, *others = engines.backends()
    gradients = input_gradients(model, sample, seeds, first)
    for index, gradient in gradients.items():
        ends = [0, gradient.size - 1]
        places = np.union1d(ends, rng.permutation(gradient.size)[:probes])
        slopes = _slopes(model, sample, seeds, index, places, step)
        nearest = np.clip(gradient.flat[places], slopes.min(axis=1), slopes.max(axis=1))
        allowed = tolerance * max(np.abs(slopes).max(), np.abs(gradient).max())
        label = f"input {index} of shape {gradient.shape}, at {places}, on {first.name}"
        np.testing.assert_allclose(gradient.flat[places], nearest, 0, allowed, False, label)
    for backend in others:
        got = input_gradients(model, sample, seeds, backend)
        engines.assert_same([got.values()], [gradients.values()], 1e-4, backend.name)
