"""Greedy orders of a cloud's points, in memory that grows only with their number.

Start from the first point, and keep every other point's distance to those already taken. Taking
the nearest next is Prim's algorithm, whose lengths are the deaths in H0. Taking the farthest next
spreads landmarks evenly (Gonzalez 1985).
"""

import numpy as np

from tdaflow.core.bars import Bars
from tdaflow.core.bits import Word
from tdaflow.core.jit import Floats, Ints, loop
from tdaflow.filtrations.rips.clouds import Clouds, load_points, squared_distances
from tdaflow.filtrations.rips.edges import NO_EDGE


def greedy(clouds: Clouds, count: int, farthest: bool = False) -> tuple[Ints, Floats]:
    """For each cloud, the first ``count`` points taken, and how far each was from those before."""
    taken, lengths = np.empty((clouds.total, count), np.int64), np.empty((clouds.total, count))
    row, (names, gaps) = np.empty(clouds.points), np.empty((2, clouds.points), np.int64)
    keys, axes = lengths.view(np.int64), clouds.axes(clouds.points)
    _take(clouds, -1 if farthest else 0, axes, row, row.view(np.int64), names, gaps, taken, keys)
    return taken, np.sqrt(lengths) if len(clouds.lags) else lengths


def components(clouds: Clouds, threshold: float | None) -> Bars:
    """H0 alone, of each cloud."""
    deaths = np.sort(greedy(clouds, clouds.points)[1], axis=1)
    deaths[deaths > (threshold or np.inf)] = np.inf
    positive = deaths > 0
    points = np.zeros((np.count_nonzero(positive), 2))
    points[:, 1] = deaths[positive]
    return Bars.from_counts(points, positive.sum(axis=1))


@loop
def _take(
    clouds: Clouds,
    flip: int,
    axes: Floats,
    row: Floats,
    row_keys: Ints,
    names: Ints,
    gaps: Ints,
    taken: Ints,
    keys: Ints,
) -> None:
    """``flip`` is 0 for the nearest, or all ones, which reverses the order of keys."""
    n = clouds.points
    for index in range(clouds.total):
        load_points(clouds, index, n, axes)
        for i in range(n):
            names[i], gaps[i] = i, NO_EDGE
        at = 0
        for done in range(taken.shape[1]):
            # The points not yet taken stay in front, and the one just taken goes behind them.
            left, name = n - 1 - done, names[at]
            taken[index, done], keys[index, done] = name, gaps[at]
            names[at], gaps[at] = names[left], gaps[left]
            for k in range(len(axes)):
                axes[k, at], axes[k, left] = axes[k, left], axes[k, at]
            squared_distances(axes, left, left, row)
            for i in range(0 if len(axes) else left):
                high, low = max(name, names[i]), min(name, names[i])
                row[i] = clouds.values[Word((index * n + high) * n + low)] + 0.0
            best = choice = 2**63 - 1
            for i in range(left):
                gaps[i] = min(gaps[i], row_keys[i])
                best = min(best, gaps[i] ^ flip)
            for i in range(left):  # Of equals, the first in the cloud.
                choice = min(choice, names[i] << 32 | i if gaps[i] ^ flip == best else 2**63 - 1)
            at = choice & 0xFFFFFFFF
