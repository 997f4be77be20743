"""The persistence Fisher distance (Le and Yamada 2018).

U is one diagram with the other's projections on the diagonal, and V is the reverse. On the points
of both, duplicates kept, ρ_U(z) ∝ Σ_u exp(-|z - u|²/2σ²) sums to 1. The distance is
arccos Σ √(ρ_U ρ_V).

The Gaussian is a bell along the diagonal times a bell across it. So two bells for each pair of
bars give all four terms between those bars and their projections.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from tdaflow.core.bars import Bars
from tdaflow.core.elementary import fall
from tdaflow.core.jit import Floats, Ints, jit, jit_sum
from tdaflow.core.model import Positive
from tdaflow.core.training import Training
from tdaflow.distances.bandwidths import SAMPLE, typical_spacing
from tdaflow.distances.base import Cost, Distance
from tdaflow.distances.pairs import PairByPair
from tdaflow.distances.points import Masses, difference, masses_of

# The rows of an array of densities, which has a column for each bar.
_BARS_AT_BAR, _BARS_AT_FOOT, _FEET_AT_FOOT = range(3)


class Smoothed(NamedTuple):
    """A block's bars, with the densities that each diagram has at its own points."""

    masses: Masses
    drops: Floats
    """The Gaussian between each bar and its foot, which is its projection on the diagonal."""
    densities: Floats

    @property
    def offsets(self) -> Ints:
        return self.masses.offsets


class FisherDistance(PairByPair, Distance):
    """The angle between two diagrams that are smoothed into probability distributions.

    The points at which the distributions are compared depend on the pair, so the triangle
    inequality can fail.

    Examples
    --------
    >>> import tdaflow as tda
    >>> tda.FisherDistance(sigma=1)([[(0, 2)]], [[(0, 2)], [(2, 3)]]).round(4)
    array([[0.    , 0.2772]])
    """

    sigma: Positive | None = None
    """The standard deviation of each Gaussian. `fit` takes the median distance between bars."""

    learns = ("sigma",)

    @property
    def is_metric(self) -> bool:
        return False

    def learn(self, training: Training) -> dict[str, Any]:
        return {"sigma": typical_spacing(training.sample(SAMPLE)[0])}

    def cost(self, bars: float) -> Cost:
        seconds = 5e-7 + 6e-8 * bars + 1.5e-9 * bars**2
        return Cost(seconds, 1e-6 + seconds, 8 + 56 * bars)

    def summarise(self, bars: Bars) -> Smoothed:
        return _smooth(masses_of(bars), self.sigma)

    def compare_pairs(self, a: Smoothed, b: Smoothed, rows: Ints, cols: Ints) -> Floats:
        return _distances(a, b, rows, cols, self.sigma)


@jit
def _smooth(masses: Masses, sigma: float) -> Smoothed:
    drops = np.empty(len(masses.births))
    for bar in range(len(drops)):
        drops[bar] = fall(((masses.deaths[bar] - masses.births[bar]) * (0.5 / sigma)) ** 2)
    block = Smoothed(masses, drops, np.empty((3, len(drops))))
    for diagram in range(len(masses.offsets) - 1):
        own, _ = _exchange(block, diagram, block, diagram, sigma)
        for kind, bar in np.ndindex(own.shape):
            block.densities[kind, masses.offsets[diagram] + bar] = own[kind, bar]
    return block


@jit
def _distances(a: Smoothed, b: Smoothed, rows: Ints, cols: Ints, sigma: float) -> Floats:
    distances = np.zeros(len(rows))
    for pair in range(len(rows)):
        row, col = rows[pair], cols[pair]
        if len(difference(a.masses, row, b.masses, col).weights):
            at_ours, at_theirs = _exchange(a, row, b, col, sigma)
            u_ours, v_ours = _densities(a, row, at_ours)
            v_theirs, u_theirs = _densities(b, col, at_theirs)
            u, v = 1 / (u_ours.sum() + u_theirs.sum()), 1 / (v_ours.sum() + v_theirs.sum())
            # Near 1 the arc cosine would lose half its digits, so go by the chord.
            chord = _chord(u_ours, u, v_ours, v) + _chord(u_theirs, u, v_theirs, v)
            distances[pair] = 2 * math.asin(math.sqrt(chord) / 2)
    return distances


@jit
def _exchange(a: Smoothed, row: int, b: Smoothed, col: int, sigma: float) -> tuple[Floats, Floats]:
    """The densities of the second diagram at the points of the first, and the reverse."""
    start, stop = a.masses.offsets[row], a.masses.offsets[row + 1]
    span = slice(b.masses.offsets[col], b.masses.offsets[col + 1])
    births, deaths = b.masses.births[span], b.masses.deaths[span]
    weights, drops = b.masses.weights[span], b.drops[span]
    ours, theirs = np.empty((3, stop - start)), np.zeros((3, len(births)))
    along, both = np.empty(len(births)), np.empty(len(births))
    for i in range(stop - start):
        bar = start + i
        _bells(a.masses.births[bar], a.masses.deaths[bar], births, deaths, sigma, along, both)
        ours[0, i], ours[1, i], ours[2, i] = _gather(along, both, weights, drops)
        weight, drop = a.masses.weights[bar], a.drops[bar]
        for j in range(len(births)):
            theirs[_BARS_AT_BAR, j] += weight * both[j]
            theirs[_BARS_AT_FOOT, j] += weight * drop * along[j]
            theirs[_FEET_AT_FOOT, j] += weight * along[j]
    return ours, theirs


# Sums must keep their order here: only differences taken first survive a large offset.
@jit
def _bells(
    birth: float,
    death: float,
    births: Floats,
    deaths: Floats,
    sigma: float,
    along: Floats,
    both: Floats,
) -> None:
    scale = 0.5 / sigma
    for j in range(len(births)):
        x, y = births[j] - birth, deaths[j] - death
        along[j] = value = fall(((y + x) * scale) ** 2)
        both[j] = value * fall(((y - x) * scale) ** 2)


@jit_sum
def _gather(along: Floats, both: Floats, weights: Floats, drops: Floats) -> tuple[float, ...]:
    bars_at_bar = bars_at_foot = feet_at_foot = 0.0
    for j in range(len(along)):
        bars_at_bar += weights[j] * both[j]
        bars_at_foot += weights[j] * along[j] * drops[j]
        feet_at_foot += weights[j] * along[j]
    return bars_at_bar, bars_at_foot, feet_at_foot


@jit
def _densities(a: Smoothed, row: int, other: Floats) -> tuple[Floats, Floats]:
    """At each bar and foot of a diagram: its bars with the other's feet, and the reverse."""
    own, size = a.densities, other.shape[1]
    ours, theirs = np.empty(2 * size), np.empty(2 * size)
    for i in range(size):
        bar = a.masses.offsets[row] + i
        weight, drop = a.masses.weights[bar], a.drops[bar]
        ours[i] = weight * (own[_BARS_AT_BAR, bar] + drop * other[_FEET_AT_FOOT, i])
        theirs[i] = weight * (other[_BARS_AT_BAR, i] + drop * own[_FEET_AT_FOOT, bar])
        ours[size + i] = weight * (own[_BARS_AT_FOOT, bar] + other[_FEET_AT_FOOT, i])
        theirs[size + i] = weight * (other[_BARS_AT_FOOT, i] + own[_FEET_AT_FOOT, bar])
    return ours, theirs


@jit_sum
def _chord(u: Floats, u_scale: float, v: Floats, v_scale: float) -> float:
    total = 0.0
    for point in range(len(u)):
        total += (math.sqrt(u[point] * u_scale) - math.sqrt(v[point] * v_scale)) ** 2
    return total
