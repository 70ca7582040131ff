"""The Fourier transform and the parts of its result, against LiteRT."""

import numpy as np
import pytest

from support import engines, runtimes
from support.graphs import RandomGraph


def add_spectrum(g, shape, lengths):
    spectrum = g.b.op("RFFT2D", [g.input(shape), g.integers(lengths)], g.b.tensor([], np.complex64))
    for part in ("REAL", "IMAG", "COMPLEX_ABS"):
        g.add(part, [spectrum])


def test_inputs_are_cut_or_padded_to_the_lengths():
    g = RandomGraph(0)
    add_spectrum(g, [2, 5, 1, 400], [1, 512])
    add_spectrum(g, [3, 5, 20], [8, 16])
    add_spectrum(g, [40, 4], [32, 4])
    model = g.build()
    want = runtimes.optimized(model, [g.sample])
    engines.assert_same(engines.run(model, [g.sample], threads=3), want, 1e-6)


def test_other_lengths_are_refused():
    g = RandomGraph(0)
    add_spectrum(g, [1, 400], [1, 400])
    with pytest.raises(engines.Rejected, match="400 is not a power of two"):
        engines.run(g.build(), [g.sample])
