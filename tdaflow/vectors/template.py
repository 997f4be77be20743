"""Sums of a function over the bars, taken piece by piece so that memory stays flat.

Source: Perea, Munch and Khasawneh, "Approximating continuous functions on persistence diagrams
using template functions".
"""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator

import numpy as np

from tdaflow.core.bars import Bars
from tdaflow.core.errors import SpecError
from tdaflow.core.jit import Floats, Ints, inline, jit_sum, part, plain
from tdaflow.vectors.base import Descriptor

_PIECE = 2**15
"""How many terms to hold at once: enough to hide Python's overhead, and few enough for a cache."""
_Four = tuple[float, float, float, float]


class Template(Descriptor):
    """The sum over the bars of a function of birth and lifetime, which a subclass defines."""

    @abstractmethod
    def template(self, births: Floats, lifetimes: Floats) -> Floats:
        """The function at each of these bars: one row for each, followed by the axes."""

    def evaluate(self, bars: Bars) -> Floats:
        shape = self.result_shape()

        def terms(births: Floats, deaths: Floats) -> Floats:
            values = plain(self.template(births, np.abs(deaths - births)))
            if values.shape != (len(births), *shape):
                raise SpecError(
                    f"{type(self).__name__}.template returned shape {values.shape}, not "
                    f"{(len(births), *shape)}. Return one row for each bar, followed by the axes."
                )
            return plain(values.reshape(len(births), -1).T)

        return sums(bars, math.prod(shape), terms).reshape(len(bars), *shape)


def sums(bars: Bars, width: int, terms: Callable[[Floats, Floats], Floats]) -> Floats:
    """For each diagram, the sum of the columns that ``terms(births, deaths)`` gives its bars."""
    out = np.zeros((len(bars), width))
    for first, cuts, births, deaths in _pieces(bars, width):
        _add_columns(terms(births, deaths), cuts, out[first:])
    return out


def outer_sums(
    bars: Bars, shape: tuple[int, ...], factors: Callable[[Floats, Floats], tuple[Floats, Floats]]
) -> Floats:
    """The same for terms that are the outer product of two columns."""
    out = np.zeros((len(bars), *shape))
    for first, cuts, births, deaths in _pieces(bars, max(shape)):
        _add_products(*factors(births, deaths), cuts, out[first:])
    return out


def _pieces(bars: Bars, width: int) -> Iterator[tuple[int, Ints, Floats, Floats]]:
    """Runs of bars: their first diagram, which may have begun earlier, and where each starts."""
    step = max(16, _PIECE // max(1, width))
    for start in range(0, len(bars.points), step):
        ends = bars.points[start : start + step].T.copy()
        if len(bars.points) <= step:
            yield 0, bars.offsets, ends[0], ends[1]
            return
        second, last = bars.offsets.searchsorted((start + 1, start + ends.shape[1]))
        cuts = bars.offsets[second - 1 : last + 1] - start
        cuts[0], cuts[-1] = 0, ends.shape[1]
        yield second - 1, cuts, ends[0], ends[1]


@jit_sum
def _add_columns(terms: Floats, cuts: Ints, out: Floats) -> None:
    for diagram in range(len(cuts) - 1):
        for row in range(len(terms)):
            total = 0.0
            for bar in range(np.uint64(cuts[diagram]), np.uint64(cuts[diagram + 1])):
                total += terms[row, bar]
            out[diagram, row] += total


@jit_sum
def _add_products(left: Floats, right: Floats, cuts: Ints, out: Floats) -> None:
    """Four rows by four at a time, whose sums stay in registers. At usual sizes, BLAS is slower."""
    height, width = len(left), len(right)
    for diagram in range(len(cuts) - 1):
        start, stop = np.uint64(cuts[diagram]), np.uint64(cuts[diagram + 1])
        for top in range(0, height if start < stop else 0, 4):
            for side in range(0, width, 4):
                a = b = c = d = (0.0, 0.0, 0.0, 0.0)
                for bar in range(start, stop):
                    xs, ys = _four(left, top, bar), _four(right, side, bar)
                    a, b = _plus(a, xs[0], ys), _plus(b, xs[1], ys)
                    c, d = _plus(c, xs[2], ys), _plus(d, xs[3], ys)
                for i, sums in enumerate((a, b, c, d)):
                    for j in range(4):
                        if top + i < height and side + j < width:
                            out[diagram, top + i, side + j] += sums[j]


@part
def _four(rows: Floats, first: int, bar: int) -> _Four:
    """A bar's entries in four rows. Past the last row, that one repeats."""
    last = len(rows) - 1
    second, third, fourth = min(first + 1, last), min(first + 2, last), min(first + 3, last)
    return rows[first, bar], rows[second, bar], rows[third, bar], rows[fourth, bar]


@inline
def _plus(sums: _Four, x: float, ys: _Four) -> _Four:
    return sums[0] + x * ys[0], sums[1] + x * ys[1], sums[2] + x * ys[2], sums[3] + x * ys[3]
