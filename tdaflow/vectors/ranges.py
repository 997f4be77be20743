"""Descriptors that look at a range of values: how it is learned, and when data has left it."""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from tdaflow.core.bars import Bars
from tdaflow.core.diagram_spec import Warn, derived
from tdaflow.core.jit import Floats, Ints, inline, jit
from tdaflow.core.model import Span
from tdaflow.core.spec import given
from tdaflow.core.training import Training
from tdaflow.vectors.base import LARGEST, Descriptor

GridSize = Annotated[int, Field(ge=2, le=LARGEST)]

STRAYS = 0.25
"""The share of a block's diagrams that must lie mostly out of range before the user is told."""


class Ranged(Descriptor):
    """A descriptor that sees little or nothing of bars outside some range."""

    warn_outside: bool | None = Field(default=None, kw_only=True)
    """Whether to warn of data largely outside the range. `fit` sets it if it learns the range."""

    ranges: ClassVar[tuple[str, ...]]
    """The fields that say where the descriptor looks."""

    @abstractmethod
    def share_outside(self, bars: Bars) -> Floats:
        """For each diagram, the share of its bars' length that is out of range. NaN for none."""

    def fitted(self, training: Training) -> Self:
        spec = super().fitted(training)
        if self.warn_outside is None and set(self.ranges) <= set(self.unset()):
            return spec.replace(warn_outside=True)
        return spec

    def review(self, bars: Bars, warn: Warn) -> None:
        if not self.warn_outside:
            return
        shares = self.share_outside(bars)
        if np.count_nonzero(shares > 0.5) > STRAYS * np.count_nonzero(shares >= 0):
            warn(
                f"Some diagrams lie largely outside the {' and '.join(self.ranges)} that "
                f"{type(self).__name__} was fitted to, so it misses most of what they hold. "
                "Fit again on data like this, or pass warn_outside=False."
            )


class Spanned(Ranged):
    """A descriptor whose field ``span`` is the stretch of filtration values that it looks at."""

    learns: ClassVar[tuple[str, ...]] = ("span",)
    ranges = ("span",)

    def learn(self, training: Training) -> dict[str, Any]:
        return {"span": widened(*training.extent.values)}

    def share_outside(self, bars: Bars) -> Floats:
        return _outside_span(bars.points, bars.offsets, *given(self).span)


class OnGrid(Spanned):
    """A descriptor taken at evenly spaced filtration values."""

    resolution: GridSize = 100
    """The number of grid points."""
    span: Span | None = None
    """The first and last grid point. `fit` takes the least and greatest finite value."""

    @derived
    def grid(self) -> Floats:
        """The filtration values, from one end of the span to the other."""
        low, high = given(self.span)
        return np.linspace(low, high, self.resolution)

    def axes(self) -> dict[str, NDArray[Any]]:
        return {"filtration": self.grid()}


def widened(low: float, high: float, width: float = 1.0) -> tuple[float, float]:
    """A range that was seen, or one of this width about it where it is a point or empty."""
    if low > high:
        return 0.0, width
    # A range that is a few roundings wide holds no grid either.
    if high - low > 1e-12 * max(abs(low), abs(high)):
        return low, high
    half = max(width / 2, 1e-9 * abs(low))
    return low - half, high + half


def learned_box(training: Training) -> dict[str, Any]:
    """``births`` and ``lifetimes`` that hold every bar. Equal births get a square box."""
    longest = training.extent.lifetimes[1]
    longest = longest if longest > 0 else 1.0
    return {"births": widened(*training.extent.births, longest), "lifetimes": (0.0, longest)}


@inline
def rank(grid: Floats, density: float, value: float) -> int:
    """How many points of an even grid lie below a value. ``density`` is one over its spacing."""
    index = int(min(max((value - grid[0]) * density + 1, 0.0), len(grid)))
    # Arithmetic can miss by a rounding, and ties with the grid are common.
    while index > 0 and grid[index - 1] >= value:
        index -= 1
    while index < len(grid) and grid[index] < value:
        index += 1
    return index


@inline
def density_of(grid: Floats) -> float:
    """One over the spacing of an even grid."""
    return min((len(grid) - 1) / (grid[-1] - grid[0]), 1e308)


@jit
def _outside_span(points: Floats, offsets: Ints, low: float, high: float) -> Floats:
    shares = np.empty(len(offsets) - 1)
    for diagram in range(len(shares)):
        outside, total = 0.0, 0.0
        for bar in range(offsets[diagram], offsets[diagram + 1]):
            start, end = min(points[bar, 0], points[bar, 1]), max(points[bar, 0], points[bar, 1])
            if end == np.inf:  # All that it says is when it was born.
                total += high - low
                outside += 0.0 if low <= start <= high else high - low
            else:
                total += end - start
                outside += end - start - max(0.0, min(end, high) - max(start, low))
        shares[diagram] = outside / total
    return shares


@jit
def outside_box(
    points: Floats, offsets: Ints, births: tuple[float, float], lifetimes: tuple[float, float]
) -> Floats:
    """For each diagram, the share of its length in bars whose (b, l) is outside a box."""
    shares = np.empty(len(offsets) - 1)
    for diagram in range(len(shares)):
        outside, total = 0.0, 0.0
        for bar in range(offsets[diagram], offsets[diagram + 1]):
            birth, length = points[bar, 0], abs(points[bar, 1] - points[bar, 0])
            inside = births[0] <= birth <= births[1] and lifetimes[0] <= length <= lifetimes[1]
            outside += 0.0 if inside else length
            total += length
        shares[diagram] = outside / total
    return shares
