"""Bars as points of the plane, in the forms that several measures share."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tdaflow.core.bars import Bars
from tdaflow.core.jit import Bools, Floats, Ints, jit
from tdaflow.core.sorting import order_within

_REMOTE = 2.0**14


class Masses(NamedTuple):
    """Each diagram's distinct bars with their weights, ordered by death and then by birth."""

    births: Floats
    deaths: Floats
    weights: Floats
    offsets: Ints

    def only(self, kept: Bools) -> "Masses":
        """The same diagrams, with just these bars."""
        (rows,) = kept.nonzero()
        offsets = rows.searchsorted(self.offsets)
        return Masses(self.births[rows], self.deaths[rows], self.weights[rows], offsets)


def masses_of(bars: Bars) -> Masses:
    """Weigh each distinct bar by its number of copies, of which a graph can have thousands."""
    order = order_within(bars.deaths, bars.births, bars.offsets)
    return Masses(*_distinct(bars.points, bars.offsets, order))


@jit
def _distinct(points: Floats, offsets: Ints, order: Ints) -> tuple[Floats, Floats, Floats, Ints]:
    out, starts, size = np.zeros((3, len(order))), np.zeros(len(offsets), np.int64), 0
    for diagram in range(len(offsets) - 1):
        birth = death = np.nan
        for bar in order[offsets[diagram] : offsets[diagram + 1]]:
            size += points[bar, 0] != birth or points[bar, 1] != death
            birth, death = points[bar, 0], points[bar, 1]
            out[0, size - 1], out[1, size - 1] = birth, death
            out[2, size - 1] += 1
        starts[diagram + 1] = size
    return out[0, :size].copy(), out[1, :size].copy(), out[2, :size].copy(), starts


@jit
def difference(a: Masses, row: int, b: Masses, col: int) -> Masses:
    """One diagram minus another, as a block of one. Bars that they share cancel exactly."""
    i, i_stop, j, j_stop = a.offsets[row], a.offsets[row + 1], b.offsets[col], b.offsets[col + 1]
    out, size = np.empty((3, i_stop - i + j_stop - j)), 0
    while i < i_stop or j < j_stop:
        ours = (a.deaths[i], a.births[i]) if i < i_stop else (np.inf, np.inf)
        theirs = (b.deaths[j], b.births[j]) if j < j_stop else (np.inf, np.inf)
        weight = 0.0
        if ours <= theirs:
            weight, i = a.weights[i], i + 1
        if theirs <= ours:
            weight, j = weight - b.weights[j], j + 1
        out[1, size], out[0, size] = ours if ours <= theirs else theirs
        out[2, size] = weight
        size += weight != 0
    return Masses(out[0, :size], out[1, :size], out[2, :size], np.arange(2) * size)


def anchored(bars: Bars) -> tuple[Bars, Floats]:
    """Each diagram moved along the diagonal towards 0, and how far.

    Arithmetic on short bars far from 0, such as timestamps, would lose their digits. Only such
    diagrams move, by a round number that their neighbours tend to share.
    """
    anchors = _anchors(bars.points, bars.offsets)
    if np.count_nonzero(anchors):
        bars = replace(bars, points=bars.points - anchors[bars.owners, None])
    return bars, anchors


@jit
def _anchors(points: Floats, offsets: Ints) -> Floats:
    anchors = np.zeros(len(offsets) - 1)
    for diagram in range(len(anchors)):
        low, longest = np.inf, 0.0
        for bar in range(offsets[diagram], offsets[diagram + 1]):
            low = min(low, points[bar, 0])
            longest = max(longest, abs(points[bar, 1] - points[bar, 0]))
        if low < np.inf:
            anchors[diagram] = low - np.fmod(low, math.ldexp(_REMOTE, math.frexp(longest)[1]))
    return anchors


def two_sum(x: Any, y: Any) -> tuple[Any, Any]:
    """x + y as it is rounded, and exactly what the rounding lost (Knuth)."""
    total = x + y
    part = total - x
    return total, (x - (total - part)) + (y - part)
