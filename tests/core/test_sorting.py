"""Short stretches are sorted in one way, and long ones in another."""

import numpy as np
import pytest

from tdaflow.core.bars import offsets_of
from tdaflow.core.sorting import order_within


@pytest.mark.parametrize("values", [4, 10**9], ids=["tied", "distinct"])
def test_each_stretch_is_ordered_by_key_and_then_by_tie(values):
    counts = [0, 1, 7, 128, 0, 129, 500, 2]
    keys, ties = np.random.default_rng(0).integers(values, size=(2, sum(counts))).astype(float)
    keys[keys == 0], ties[ties == 1] = -np.inf, np.inf
    owners = np.repeat(np.arange(len(counts)), counts)
    order = order_within(keys, ties, offsets_of(counts))
    np.testing.assert_array_equal(order, np.lexsort((ties, keys, owners)))
