"""The sliced Wasserstein distance (Carrière, Cuturi and Oudot 2017).

Each diagram is joined by the other's projections on the diagonal. Both are projected on a line and
sorted, and their L1 distance is averaged over the angles -π/2 + iπ/M, for i = 0..M-1.

Along one line this is the L1 distance between two step functions, each of which rises at the
projection of a bar and falls at the projection of that bar's foot on the diagonal.
"""

import math
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import PositiveInt

from tdaflow.core.bars import Bars
from tdaflow.core.diagram_spec import derived
from tdaflow.core.jit import Bools, Floats, Ints, jit
from tdaflow.core.memory import require_memory
from tdaflow.core.sorting import sort_within
from tdaflow.core.steps import steps_of_views
from tdaflow.distances.base import Cost, Distance
from tdaflow.distances.pairs import fill
from tdaflow.distances.points import anchored, two_sum
from tdaflow.distances.steps import Curves, curve_distances, curve_tile, interleaved

Precise = NDArray[np.complex128]
"""Numbers with their rounding errors as imaginary parts, which NumPy sorts in the right order."""


class Slices(NamedTuple):
    """A block's step functions along each direction, with each diagram moved back by its anchor."""

    bars: Bars
    curves: Curves
    anchors: Floats
    noise: Floats
    """About how far rounding moves each diagram's projections, all told."""


class SlicedWasserstein(Distance):
    """The mean, over directions, of the Wasserstein distance between projections on a line.

    Examples
    --------
    >>> import tdaflow as tda
    >>> tda.SlicedWasserstein(directions=2)([[(0, 2)]], [[(0, 2)], []])
    array([[0., 1.]])
    """

    directions: PositiveInt = 10
    """The number of lines, evenly spread over half a turn."""

    @property
    def negative_type(self) -> float:
        return 1.0

    def cost(self, bars: float) -> Cost:
        spans = bars * self.directions
        return Cost(
            2e-9 * self.directions + 7e-10 * spans,
            7e-8 * spans,
            40 + 16 * (bars + self.directions) + 66 * spans,
        )

    def summarise(self, bars: Bars) -> Slices:
        require_memory(
            self.directions * (66 * len(bars.points) + 16 * len(bars) + 1000),
            f"Slicing {len(bars.points):,} bars in {self.directions:,} directions",
            "Use fewer directions, or tdaflow.pairwise, which slices block by block.",
        )
        bars = bars.without((bars.births == bars.deaths).nonzero()[0])
        moved, anchors = anchored(bars)
        ends, noise = _project(moved.points, bars.offsets, self._lines())
        return Slices(bars, Curves(steps_of_views(ends, bars.offsets), len(ends)), anchors, noise)

    def arrange(self, summary: Slices, partners: float) -> Slices:
        return summary._replace(curves=interleaved(summary.curves, 1.0, partners))

    def compare(self, a: Slices, b: Slices, upper: bool) -> Floats:
        tile = curve_tile(a.curves, b.curves, 1.0, upper)
        tile /= self.directions
        doubtful = _doubtful(tile, a, b, np.s_[:, None])
        if upper:
            np.fill_diagonal(doubtful, False)
        fill(tile, doubtful, upper, partial(self._precisely, a.bars, b.bars))
        return tile

    def compare_paired(self, a: Slices, b: Slices) -> Floats:
        each = np.arange(len(a.bars))
        values = curve_distances(a.curves, b.curves, 1.0, each, each) / self.directions
        if len(pairs := np.flatnonzero(_doubtful(values, a, b, np.s_[:]))):
            values[pairs] = self._precisely(a.bars, b.bars, pairs, pairs)
        return values

    @derived
    def _lines(self) -> Floats:
        angles = (-math.pi / 2 + i * math.pi / self.directions for i in range(self.directions))
        return np.array([(math.cos(angle), math.sin(angle)) for angle in angles])

    def _precisely(self, a: Bars, b: Bars, rows: Ints, cols: Ints) -> Floats:
        """The distances of some pairs, from projections with twice the digits of a float."""
        (ours, rows), (theirs, cols) = (np.unique(at, return_inverse=True) for at in (rows, cols))
        bars, total = Bars.concat([a.take(ours), b.take(theirs)]), np.zeros(len(rows))
        for x, y in self._lines():
            ends = sort_within(_projections(bars.points, x, y), bars.offsets)
            total += _sorted_gaps(ends, bars.offsets, rows, cols + len(ours))
        return total / self.directions


@jit
def _project(points: Floats, offsets: Ints, lines: Floats) -> tuple[Floats, Floats]:
    """For each line, a row for the bars and a row for their feet. And each diagram's noise."""
    ends, noise = np.empty((len(lines), 2, len(points))), np.empty(len(offsets) - 1)
    for line in range(len(lines)):
        x, y = lines[line, 0], lines[line, 1]
        for bar in range(len(points)):
            ends[line, 0, bar] = points[bar, 0] * x + points[bar, 1] * y
            ends[line, 1, bar] = (points[bar, 0] / 2 + points[bar, 1] / 2) * (x + y)
    for diagram in range(len(noise)):
        reach = 0.0
        for bar in range(offsets[diagram], offsets[diagram + 1]):
            reach = max(reach, abs(points[bar, 0]), abs(points[bar, 1]))
        noise[diagram] = 2.0**-52 * reach * math.sqrt(offsets[diagram + 1] - offsets[diagram])
    return ends, noise


def _doubtful(values: Floats, a: Slices, b: Slices, rows: Any) -> Bools:
    """Where the step functions have different origins, or differ by little more than rounding."""
    return (a.anchors[rows] != b.anchors) | (values * 1e-10 < a.noise[rows] + b.noise)


def _projections(points: Floats, x: float, y: float) -> Precise:
    """A row for the bars and a row for their feet."""
    births, deaths = points.T
    bars = _dot([(births, x), (deaths, y)])
    return np.stack([bars, _dot([(births, x), (deaths, y), (births, y), (deaths, x)]) / 2])


def _dot(pairs: list[tuple[Floats, float]]) -> Precise:
    """A sum of products. Those of half-length factors are exact."""
    total = error = np.zeros(len(pairs[0][0]))
    for values, factor in pairs:
        for ours, theirs in product(_halves(values), _halves(np.array(factor))):
            total, lost = two_sum(total, ours * theirs)
            error = error + lost
    total, error = two_sum(total, error)
    return total + 1j * error


def _halves(values: Floats) -> tuple[Floats, Floats]:
    leading = (values.view(np.int64) & -(2**27)).view(np.float64)
    return leading, values - leading


@jit
def _sorted_gaps(ends: Precise, offsets: Ints, rows: Ints, cols: Ints) -> Floats:
    """Σ |U_k - V_k|, where each of U and V merges one diagram's bars with the other's feet."""
    sums = np.empty(len(rows))
    for pair in range(len(rows)):
        bar = foot = offsets[rows[pair]]
        their_bar = their_foot = offsets[cols[pair]]
        stop, their_stop, total = offsets[rows[pair] + 1], offsets[cols[pair] + 1], 0.0
        while bar < stop or their_foot < their_stop:
            u, bar, their_foot = _next(ends, bar, stop, their_foot, their_stop)
            v, their_bar, foot = _next(ends, their_bar, their_stop, foot, stop)
            total += abs((u - v).real + (u - v).imag)
        sums[pair] = total
    return sums


@jit
def _next(ends: Precise, bar: int, bars: int, foot: int, feet: int) -> tuple[complex, int, int]:
    if bar < bars and foot < feet:
        lead = ends[0, bar] - ends[1, foot]
        is_bar = lead.real + lead.imag < 0
    else:
        is_bar = bar < bars
    return (ends[0, bar], bar + 1, foot) if is_bar else (ends[1, foot], bar, foot + 1)
