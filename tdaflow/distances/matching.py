"""What the bottleneck and Wasserstein distances share: each diagram's bars in order."""

from abc import abstractmethod
from typing import Any, NamedTuple

import numpy as np

from tdaflow.core.bars import Bars
from tdaflow.core.jit import Floats, Ints, jit
from tdaflow.distances.base import Distance
from tdaflow.distances.pairs import PairByPair


class Ranked(NamedTuple):
    """Each diagram's infinite bars in order of birth, and then its finite ones."""

    births: Floats
    deaths: Floats
    halves: Floats
    """Half of each lifetime, which is the L∞ distance to the diagonal."""
    offsets: Ints
    finite: Ints
    """Where each diagram's finite bars start."""


class Side(NamedTuple):
    """The finite bars of one diagram."""

    births: Floats
    deaths: Floats
    halves: Floats


class MatchingDistance(PairByPair, Distance):
    """The cost of the best matching, in which a bar may also go to the diagonal.

    Infinite bars match each other in order of birth. If their numbers differ, the distance is
    infinite.
    """

    keeps_infinite = True

    @abstractmethod
    def _order(self, bars: Bars) -> Ints:
        """The rows of a block as `Ranked` holds them."""

    def summarise(self, bars: Bars) -> Any:
        births, deaths, halves, finite = _ranked(bars.points, bars.offsets, self._order(bars))
        return Ranked(births, deaths, halves, bars.offsets, finite)


@jit
def _ranked(points: Floats, offsets: Ints, order: Ints) -> tuple[Floats, Floats, Floats, Ints]:
    columns, finite = np.empty((3, len(order))), offsets[:-1].copy()
    for diagram in range(len(finite)):
        for row in range(offsets[diagram], offsets[diagram + 1]):
            birth, death = points[order[row], 0], points[order[row], 1]
            columns[0, row], columns[1, row] = birth, death
            columns[2, row] = abs(death / 2 - birth / 2)
            finite[diagram] += death == np.inf
    return columns[0], columns[1], columns[2], finite


@jit
def parts(block: Ranked, diagram: int) -> tuple[Floats, Side]:
    """The births of one diagram's infinite bars, and its finite bars."""
    start, middle, stop = block.offsets[diagram], block.finite[diagram], block.offsets[diagram + 1]
    side = Side(block.births[middle:stop], block.deaths[middle:stop], block.halves[middle:stop])
    return block.births[start:middle], side
