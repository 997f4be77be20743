"""Sums of a function over the bars, taken piece by piece so that memory stays flat.

Source: Perea, Munch and Khasawneh, "Approximating continuous functions on persistence diagrams
using template functions".
"""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np

from tdaflow.core.bars import Bars
from tdaflow.core.errors import SpecError
from tdaflow.core.jit import Floats, Ints, jit_sum, plain
from tdaflow.vectors.base import Descriptor

_PIECE = 2**15
"""How many terms to hold at once: enough to hide Python's overhead, and few enough for a cache."""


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
    """The same for terms that are the outer product of two columns, as one matrix product each."""
    out = np.zeros((len(bars), *shape))
    for first, cuts, births, deaths in _pieces(bars, max(shape)):
        left, right = factors(births, deaths)
        begun = out[first].copy()
        for total, (start, stop) in zip(out[first:], pairwise(cuts.tolist()), strict=False):
            np.matmul(left[:, start:stop], right[:, start:stop].T, total)
        out[first] += begun
    return out


def _pieces(bars: Bars, width: int) -> Iterator[tuple[int, Ints, Floats, Floats]]:
    """Runs of bars: their first diagram, which may have begun earlier, and where each starts."""
    step = max(16, _PIECE // max(1, width))
    for start in range(0, len(bars.points), step):
        births, deaths = bars.points[start : start + step].T.copy()
        second, last = bars.offsets.searchsorted((start + 1, start + len(births)))
        cuts = bars.offsets[second - 1 : last + 1] - start
        cuts[0], cuts[-1] = 0, len(births)
        yield second - 1, cuts, births, deaths


@jit_sum
def _add_columns(terms: Floats, cuts: Ints, out: Floats) -> None:
    for diagram in range(len(cuts) - 1):
        for row in range(len(terms)):
            total = 0.0
            for bar in range(np.uint64(cuts[diagram]), np.uint64(cuts[diagram + 1])):
                total += terms[row, bar]
            out[diagram, row] += total
