"""Persistent entropy: -Σ (l/L) ln(l/L), where L = Σ l.

Source: Chintakunta et al. 2015, "An entropy-based persistence barcode".
"""

import numpy as np

from tdaflow.core.bars import Bars
from tdaflow.core.elementary import log
from tdaflow.core.jit import Floats, Ints, jit_sum
from tdaflow.vectors.base import Descriptor


class Entropy(Descriptor):
    """The Shannon entropy, in nats, of the lifetimes as shares of their sum.

    Examples
    --------
    >>> import tdaflow as tda
    >>> tda.Entropy()([[(0, 1), (2, 3)], [(0, 5)]]).round(4)
    array([0.6931, 0.    ])
    """

    def evaluate(self, bars: Bars) -> Floats:
        return _entropies(bars.points, bars.offsets)


@jit_sum
def _entropies(points: Floats, offsets: Ints) -> Floats:
    entropies = np.zeros(len(offsets) - 1)
    for diagram in range(len(entropies)):
        bars = points[offsets[diagram] : offsets[diagram + 1]].reshape(-1)
        total = entropy = 0.0
        for bar in range(len(bars) // 2):
            total += abs(bars[2 * bar + 1] - bars[2 * bar])
        for bar in range(len(bars) // 2 if total else 0):
            share = abs(bars[2 * bar + 1] - bars[2 * bar]) / total
            entropy -= share * log(share)
        entropies[diagram] = entropy
    return entropies
