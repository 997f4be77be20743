"""Kernels that sum a Gaussian over all pairs of weighted bars.

Where bars crowd, a tile is the product of two matrices of lattice features, to within 1e-12,
whatever their number. A bar that is near few others would only add nodes to the lattice, so such
strays are summed directly: the outliers of a heavy tail, or all bars if the Gaussian is narrow.
"""

from abc import abstractmethod
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from tdaflow.core.bars import Bars
from tdaflow.core.jit import Floats, Ints, jit_sum
from tdaflow.core.memory import memory_budget
from tdaflow.distances.base import Cost
from tdaflow.distances.pairs import count, tabulate
from tdaflow.distances.points import Masses, difference
from tdaflow.kernels.direct import crowded, direct_gaps, direct_sums
from tdaflow.kernels.features import DOUBTFUL, FeatureKernel
from tdaflow.kernels.lattice import Gaussian, Lattice, features_of, lattice_of, partners_of

_STRIP = 2048
"""Nodes that are multiplied at a time."""
_MOST_NODES = 2**19
_MOST_KEPT = 8192
"""A block with more nodes does not keep its features. Each tile makes them, strip by strip."""
_LATTICE_TERMS, _BAR_TERMS = 200_000, 400
"""Laying out a lattice, and spreading one bar on it, take as long as so many direct terms."""


class Crowd(NamedTuple):
    """Those of a block's bars that are on a lattice, with their features if these are few."""

    masses: Masses
    lattice: Lattice
    features: Floats | None
    strays: Masses
    """All the other bars."""


class Smeared(NamedTuple):
    """A block's weighted bars, with their crowd if that pays."""

    masses: Masses
    crowd: Crowd | None = None


class GaussianSum(FeatureKernel):
    """Σ w w' exp(-|x - y|²/2s²), over the bars x of one diagram and y of the other."""

    @abstractmethod
    def gaussian(self) -> Gaussian:
        """The shape of each term."""

    @abstractmethod
    def masses(self, bars: Bars) -> Masses:
        """The bars with their weights."""

    def cost(self, bars: float) -> Cost:
        nodes = min(2048 + 200 * bars, _MOST_KEPT)
        return Cost(1e-8 + 3e-11 * nodes, 1e-9 * nodes + 5e-7 * bars, 8 * nodes + 56 * bars)

    def summarise(self, bars: Bars) -> Smeared:
        return Smeared(self.masses(bars))

    def arrange(self, summary: Smeared, partners: float) -> Smeared:
        masses, gaussian = summary.masses, self.gaussian()
        size, bars = count(masses), len(masses.weights)
        if not bars or partners * bars * (10 + bars / size) < _LATTICE_TERMS + _BAR_TERMS * bars:
            return summary
        dense = crowded(masses, gaussian)
        crowd, strays = masses.only(dense), masses.only(~dense)
        if not dense.any() or not (lattice := lattice_of(crowd, gaussian, _MOST_NODES)):
            return summary
        kept = len(lattice.nodes) <= min(_MOST_KEPT, memory_budget() / 64 / size)
        features = features_of(crowd, gaussian, lattice) if kept else None
        return Smeared(masses, Crowd(crowd, lattice, features, strays))

    def size(self, a: Smeared) -> int:
        return count(a.masses)

    def compare(self, a: Smeared, b: Smeared, upper: bool) -> Floats:
        shape, direct = (self.size(a), self.size(b)), partial(self._direct, a, b)
        if a.crowd is None or b.crowd is None:
            return tabulate(*shape, upper, direct)
        strays = len(a.crowd.strays.weights) + len(b.crowd.strays.weights)
        tile = tabulate(*shape, upper, direct) if strays else np.zeros(shape)
        for ours, theirs in self._strips(a.crowd, b.crowd):
            tile += ours @ theirs.T
        return tile

    def compare_paired(self, a: Smeared, b: Smeared) -> Floats:
        each = np.arange(self.size(a))
        values = self._direct(a, b, each, each)
        for strip in self._strips(a.crowd, b.crowd) if a.crowd and b.crowd else ():
            values += np.einsum("ij,ij->i", *strip)
        return values

    def _direct(self, a: Smeared, b: Smeared, rows: Ints, cols: Ints) -> Floats:
        """The sums of the terms that no product of features holds."""
        gaussian = self.gaussian()
        if a.crowd is None or b.crowd is None:
            return direct_sums(a.masses, b.masses, gaussian, rows, cols)
        ours = direct_sums(a.crowd.strays, b.masses, gaussian, rows, cols)
        return ours + direct_sums(b.crowd.strays, a.crowd.masses, gaussian, cols, rows)

    def _strips(self, a: Crowd, b: Crowd) -> Iterator[tuple[Floats, Floats]]:
        """The features of two blocks at the nodes that they share, a few nodes at a time."""
        if a is b and a.features is not None:
            yield a.features, a.features
            return
        partners = partners_of(a.lattice, b.lattice)
        shared = np.flatnonzero(partners >= 0)
        moved_on = np.diff(shared // _STRIP) + np.diff(partners[shared] // (2 * _STRIP))
        for places in np.split(shared, 1 + np.flatnonzero(moved_on)):
            ours = self._features(a, places)
            yield ours, ours if a is b else self._features(b, partners[places])

    def _features(self, a: Crowd, places: Ints) -> Floats:
        if a.features is None:
            return features_of(a.masses, self.gaussian(), a.lattice, places)
        return a.features.take(places, axis=1)

    def gaps(self, a: Smeared, b: Smeared, rows: Ints, cols: Ints) -> Floats:
        ours, theirs = a.crowd, b.crowd
        if not ours or not theirs or ours.features is None or theirs.features is None:
            return self._gaps_of_bars(a.masses, b.masses, rows, cols)
        partners = partners_of(ours.lattice, theirs.lattice)
        alone = np.flatnonzero(partners_of(theirs.lattice, ours.lattice) < 0)
        squares = _feature_gaps(ours.features, theirs.features, partners, alone, rows, cols)
        strays = np.diff(ours.strays.offsets)[rows] + np.diff(theirs.strays.offsets)[cols]
        pairs = np.flatnonzero(strays)
        squares[pairs] = self._gaps_of_bars(a.masses, b.masses, rows[pairs], cols[pairs])
        return squares

    def _gaps_of_bars(self, a: Masses, b: Masses, rows: Ints, cols: Ints) -> Floats:
        gaussian = self.gaussian()
        squares, terms = direct_gaps(a, b, gaussian, rows, cols)
        # Bars that nearly coincide still cancel in the direct sum, but not in its square root,
        # the features. One pair's are affordable.
        for pair in np.flatnonzero(squares < DOUBTFUL * terms):
            signed = difference(a, rows[pair], b, cols[pair])
            if lattice := lattice_of(signed, gaussian, memory_budget() / 400):
                squares[pair] = np.square(features_of(signed, gaussian, lattice)).sum()
        return np.maximum(squares, 0)


@jit_sum
def _feature_gaps(
    a: Floats, b: Floats, partners: Ints, alone: Ints, rows: Ints, cols: Ints
) -> Floats:
    squares = np.empty(len(rows))
    for pair in range(len(rows)):
        ours, theirs, total = a[rows[pair]], b[cols[pair]], 0.0
        for node, partner in enumerate(partners):
            total += (ours[node] - (theirs[partner] if partner >= 0 else 0.0)) ** 2
        for node in alone:
            total += theirs[node] ** 2
        squares[pair] = total
    return squares
