"""What a spec sees while it is fitted: training diagrams that it may only visit block by block."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from tdaflow.core.bars import Bars
from tdaflow.core.jit import Floats, Ints
from tdaflow.core.sorting import sorted_points

T = TypeVar("T")
Visitor = Callable[[Bars, Ints], T]

_WHOLE = 2**20


class Extent(NamedTuple):
    """The (least, greatest) finite values seen. With none, the pair is (inf, -inf)."""

    births: tuple[float, float]
    deaths: tuple[float, float]
    lifetimes: tuple[float, float]
    infinite: int
    """The number of infinite bars."""

    @property
    def values(self) -> tuple[float, float]:
        """The range of births and finite deaths together."""
        return min(self.births[0], self.deaths[0]), max(self.births[1], self.deaths[1])


@dataclass(frozen=True)
class Training:
    """Diagrams to learn from, which need not fit in memory.

    Attributes
    ----------
    map
        ``map(visit)`` calls ``visit(bars, positions)`` on every block, on the cluster if there
        is one, and returns the results. ``positions`` number the diagrams from 0 to ``size``,
        whatever the chunking.
    size
        The number of diagrams, missing ones included.
    labels
        The class of the diagram at each position, if the user gave any.
    finite
        Whether the roots of rooted diagrams are known to be the only infinite bars.
    """

    map: Callable[[Visitor[Any]], list[Any]]
    size: int
    labels: NDArray[Any] | None = None
    finite: bool = False

    @classmethod
    def of(cls, bars: Bars, labels: NDArray[Any] | None = None) -> Self:
        """Training on one block in memory."""
        return cls(lambda visit: [visit(bars, np.arange(len(bars)))], len(bars), labels)

    def through(self, change: Callable[[Bars], Bars]) -> Self:
        """The same training, with every block changed before it is visited."""
        blocks = self.map
        return replace(self, map=lambda visit: blocks(lambda bars, at: visit(change(bars), at)))

    @cached_property
    def extent(self) -> Extent:
        """The ranges of all the bars, from one pass."""
        parts = self.map(_extent)
        ranges = np.array([part[:3] for part in parts]).reshape(-1, 3, 2)
        lows = ranges[..., 0].min(axis=0, initial=np.inf).tolist()
        highs = ranges[..., 1].max(axis=0, initial=-np.inf).tolist()
        births, deaths, lifetimes = zip(lows, highs, strict=True)
        return Extent(births, deaths, lifetimes, sum(part.infinite for part in parts))

    def sample(self, size: int, seed: int = 0) -> tuple[Bars, Ints]:
        """Up to ``size`` diagrams, none of them missing, with their ascending positions."""

        def draw(bars: Bars, positions: Ints) -> tuple[Bars, Ints]:
            present = np.flatnonzero(~bars.missing)
            chosen = present[np.argsort(lots(positions[present], seed))[:size]]
            return bars.take(chosen), positions[chosen]

        # Each block need only offer the diagrams whose lots could be among the lowest overall.
        present = max(1, sum(self.map(lambda bars, _: int((~bars.missing).sum()))))
        cut = (2 * size + 50) / present

        def offer(bars: Bars, positions: Ints) -> tuple[Bars, Ints]:
            low = np.flatnonzero(lots(positions, seed) < cut)
            return draw(bars.take(low), positions[low])

        blocks, places = zip(*self.map(offer), strict=True)
        bars, positions = draw(Bars.concat(blocks), np.concatenate(places))
        order = np.argsort(positions)
        return bars.take(order), positions[order]

    def sample_bars(
        self, size: int, seed: int = 0, weigh: Callable[[Bars], Floats] | None = None
    ) -> Floats:
        """About ``size`` bars in ascending order, whatever the chunking and the order of bars.

        They are drawn alike, each at most once. Or, if ``weigh`` gives each a weight from 0 to 1,
        in proportion to it and as often as that takes.
        """

        def weights(bars: Bars) -> Ints:
            # Whole numbers have the same sum in any order.
            shares = np.ones(len(bars.points)) if weigh is None else weigh(bars)
            return np.rint(shares * _WHOLE).astype(np.int64)

        rate = size / max(1, sum(self.map(lambda bars, _: int(weights(bars).sum()))))
        rate = min(rate, 1 / _WHOLE) if weigh is None else rate

        def draw(bars: Bars, positions: Ints) -> Floats:
            # A bar's lot is decided by its diagram's position, and its rank in that diagram.
            bars = replace(bars, points=sorted_points(bars))
            firsts = (lots(positions, seed) * 2**53).astype(np.int64) - bars.offsets[:-1]
            keys = np.repeat(firsts, bars.counts) + np.arange(len(bars.points))
            copies = weights(bars) * rate + lots(keys, seed)
            return np.repeat(bars.points, copies.astype(np.int64), axis=0)

        points = np.concatenate(self.map(draw))
        return points[np.lexsort(points.T[::-1])]


def lots(keys: NDArray[np.integer], seed: int) -> NDArray[np.float64]:
    """A number in [0, 1) for each key, that looks random and depends only on the key and seed."""
    state = keys.astype(np.uint64) + np.random.SeedSequence(seed).generate_state(1, np.uint64)
    for shift, odd in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):  # SplitMix64
        state = (state ^ (state >> np.uint64(shift))) * np.uint64(odd)
    return ((state ^ (state >> np.uint64(31))) >> np.uint64(11)) / 2.0**53


def _extent(bars: Bars, _: Ints) -> Extent:
    def ends(values: NDArray[np.float64]) -> tuple[float, float]:
        return float(values.min(initial=np.inf)), float(values.max(initial=-np.inf))

    finite = np.isfinite(bars.deaths)
    deaths, lifetimes = bars.deaths[finite], bars.lifetimes[finite]
    return Extent(ends(bars.births), ends(deaths), ends(lifetimes), len(finite) - len(deaths))
