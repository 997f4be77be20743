"""Tiles for formulas that take one pair of diagrams at a time."""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tdaflow.core.jit import Bools, Floats, Ints, jit, part
from tdaflow.distances.base import Distance, Measure

Formula = Callable[[Ints, Ints], Floats]
"""Gives the value for each (row, column) of two lists."""

_BATCH = 2**16


class PairByPair(Measure):
    """A measure with a loop over a list of pairs. Its summary has ``offsets``, as `Bars` does."""

    @abstractmethod
    def compare_pairs(self, a: Any, b: Any, rows: Ints, cols: Ints) -> Floats:
        """The formula, for diagram ``rows[k]`` of ``a`` against ``cols[k]`` of ``b``."""

    def compare(self, a: Any, b: Any, upper: bool) -> Floats:
        formula = partial(self.compare_pairs, a, b)
        return tabulate(count(a), count(b), upper, formula, not isinstance(self, Distance))

    def compare_paired(self, a: Any, b: Any) -> Floats:
        each = np.arange(count(a))
        return self.compare_pairs(a, b, each, each)


def count(summary: Any) -> int:
    """The number of diagrams in a ragged summary."""
    return len(summary.offsets) - 1


def tabulate(
    height: int, width: int, upper: bool, formula: Formula, diagonal: bool = True
) -> Floats:
    """A tile of the formula's values. If ``upper``, those above the diagonal, or on it too."""
    tile, wanted = np.zeros((height, width)), np.ones((height, width), bool)
    if upper and not diagonal:
        np.fill_diagonal(wanted, False)
    fill(tile, wanted, upper, formula)
    return tile


def fill(tile: Floats, wanted: Bools, upper: bool, formula: Formula) -> None:
    """Set the wanted entries of a tile, a few rows at a time so that the lists stay short."""
    height = max(1, _BATCH // max(1, tile.shape[1]))
    for top in range(0, len(tile), height):
        rows, cols = _listed(wanted, top, min(top + height, len(tile)), upper)
        if len(rows):
            tile[rows, cols] = formula(rows, cols)


@jit
def _listed(wanted: Bools, top: int, bottom: int, upper: bool) -> tuple[Ints, Ints]:
    pairs, size = np.empty((2, (bottom - top) * wanted.shape[1]), np.int64), 0
    for row in range(top, bottom):
        for col in range(row if upper else 0, wanted.shape[1]):
            if wanted[row, col]:
                pairs[0, size], pairs[1, size], size = row, col, size + 1
    return pairs[0, :size], pairs[1, :size]


@part
def add_power(
    total: float, unit: float, weight: float, value: float, p: float
) -> tuple[float, float]:
    """Add weight × value^p to a sum held as total × unit^p. Both start at 0.

    The unit follows the largest value, so that no power overflows or vanishes, and
    unit × total^(1/p) is the norm even for infinite p.
    """
    if p == 1:
        return total + weight * value, 1.0
    if weight <= 0 or value == 0:
        return total, unit
    if value > unit:
        return total * (unit / value) ** p + weight, value
    ratio = value / unit
    return total + weight * (ratio * ratio if p == 2 else ratio**p), unit
