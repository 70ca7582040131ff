"""Memory planning and constant folding, on graphs whose branches overlap in time."""

import numpy as np
import pytest

from support import engines, runtimes
from support.builder import Builder, options


@pytest.mark.parametrize("seed", range(3))
def test_tangled_graph_agrees_with_litert(seed):
    random = np.random.default_rng(seed)
    b = Builder()
    shapes = [[1, 4, 24], [1, 1, 24], [3, 4, 24]]
    tensors = [b.input(shape) for shape in shapes]
    tensors.append(b.constant(random.normal(size=24), np.float32))
    for _ in range(60):
        left, right = (int(tensor) for tensor in random.choice(tensors, 2))
        shape = np.broadcast_shapes(b.shape(left), b.shape(right))
        kind = str(random.choice(["Add", "Sub"]))
        result = b.op(kind.upper(), [left, right], b.tensor(shape), options(kind))
        tensors.append(b.op("RESHAPE", [result, b.constant(list(shape))], b.tensor(shape)))
    sample = [random.normal(size=shape).astype(np.float32) for shape in shapes]
    engines.assert_matches(runtimes.reference, b.build(tensors[10::7]), [sample, sample])


def test_every_unknown_operator_is_named_at_once():
    b = Builder()
    x = b.input([4])
    for name in ["Frobnicate", "Twiddle", "Frobnicate"]:
        x = b.op(name, [x], b.tensor([4]))
    with pytest.raises(engines.Rejected, match=r"operators: Frobnicate, Twiddle$"):
        engines.run(b.build([x]), [])
