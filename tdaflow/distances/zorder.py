"""An order of bars in which every second, fourth, ... bar is an even sample of its diagram."""

import numpy as np

from tdaflow.core.bars import Bars
from tdaflow.core.jit import Floats, Ints, loop
from tdaflow.core.sorting import order_within

_DIGITS = 26
"""Binary digits of each coordinate. Those of both fit in a float."""


def z_order(bars: Bars) -> Ints:
    """The rows of each diagram's infinite bars by birth, then of its others along a Z-curve.

    Bars with one birth, or with one death, come longest first.
    """
    keys, ties = np.empty((2, len(bars.points)))
    _fill_keys(bars.points, bars.offsets, keys, ties)
    return order_within(keys, ties, bars.offsets)


@loop
def _fill_keys(points: Floats, offsets: Ints, keys: Floats, ties: Floats) -> None:
    """A key interleaves the digits of birth and of minus death, within the diagram's square."""
    for diagram in range(len(offsets) - 1):
        left = bottom = np.inf
        right = top = -np.inf
        for bar in range(offsets[diagram], offsets[diagram + 1]):
            x, y = points[bar, 0] / 2, points[bar, 1] / 2  # Halves, so that no gap overflows.
            if y < np.inf:
                left, right, bottom, top = min(left, x), max(right, x), min(bottom, y), max(top, y)
        side, cells = max(right - left, top - bottom, 5e-324), 2**_DIGITS - 1
        for bar in range(offsets[diagram], offsets[diagram + 1]):
            x, y = points[bar, 0] / 2, points[bar, 1] / 2
            keys[bar], ties[bar] = -1, points[bar, 0]
            if y < np.inf:
                across, down, key = int((x - left) / side * cells), int((top - y) / side * cells), 0
                for digit in range(_DIGITS):
                    key |= ((across & 1 << digit) + 2 * (down & 1 << digit)) << digit
                keys[bar], ties[bar] = key, x - y
