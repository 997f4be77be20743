"""Equal-sized clouds that overlap in one buffer, and their squared distances.

Differences of coordinates are squared and added in order, as SciPy does it, so that a root
equals its distance to the bit. Roots are taken only of the lengths that end up in a bar.
"""

import sys
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from tdaflow.core.bits import ZERO, Word
from tdaflow.core.jit import Floats, Ints, part, stage

STRIP = 64
"""A matrix meets its transpose in strips this wide, which stay in the cache."""
_GOLDEN = Word(0x9E3779B97F4A7C15)


class Clouds(NamedTuple):
    """Coordinate k of point i of cloud c is ``values[(c * step + i) * stride + lags[k]]``.

    Without lags, each "point" is a row of a distance matrix.
    """

    values: Floats
    lags: Ints
    stride: int
    points: int
    step: int
    total: int

    @classmethod
    def of_matrices(cls, matrices: Floats) -> Self:
        """A stack of distance matrices, of which the lower triangles are read."""
        total, n, _ = matrices.shape
        return cls(matrices.ravel(), np.empty(0, np.int64), n, n, n, total)

    @classmethod
    def of_series(cls, series: Floats, shape: tuple[int, int], delay: int, step: int) -> Self:
        """Clouds of this shape from the windows of a ``(time, channel)`` array."""
        (time, channels), (points, coordinates) = series.shape, shape
        total = (time - points - (coordinates // channels - 1) * delay) // step + 1
        lags = _lags(coordinates, channels, delay)
        return cls(series.ravel(), lags, channels, points, step, total)

    def cloud(self, index: int, points: Ints | None = None) -> Floats:
        """The coordinates of all or some of the points of one cloud, or else their matrix."""
        points = np.arange(self.points) if points is None else points
        starts = (index * self.step + points) * self.stride
        return self.values[starts[:, None] + (self.lags if len(self.lags) else points)]

    def subsets(self, chosen: Ints) -> Self:
        """The clouds that keep these points, one row of them for each."""
        stack, n = np.array([self.cloud(*each) for each in enumerate(chosen)]), chosen.shape[1]
        if not len(self.lags):
            return self.of_matrices(stack)
        return self.of_series(stack.reshape(-1, len(self.lags)), (n, len(self.lags)), 1, n)

    def after(self, done: int) -> Self:
        """All but the first ``done`` clouds."""
        rest = self.values[done * self.step * self.stride :]
        return self._replace(values=rest, total=self.total - done)

    def axes(self, points: int) -> Floats:
        """Room for points, one row for each coordinate. Rows of zeros fill up the last four."""
        return np.zeros((-(-len(self.lags) // 4) * 4, points))

    def longest(self, threshold: float | None) -> float:
        """The greatest length, squared unless these are matrices, that an edge may have."""
        largest = sys.float_info.max
        if threshold is None or not len(self.lags):
            return threshold or largest
        square = min(threshold * threshold, largest)
        while np.sqrt(square) > threshold:
            square = np.nextafter(square, 0)
        while square < largest and np.sqrt(np.nextafter(square, largest)) <= threshold:
            square = np.nextafter(square, largest)
        return float(square)


@lru_cache(maxsize=16)
def _lags(coordinates: int, channels: int, delay: int) -> Ints:
    delays = delay * np.arange(coordinates // channels)
    return (channels * delays[:, None] + np.arange(channels)).ravel()


@stage
def load_points(clouds: Clouds, index: int, count: int, axes: Floats) -> None:
    """Copy ``count`` points, from the first of a cloud onwards."""
    for k in range(len(clouds.lags)):
        start = index * clouds.step * clouds.stride + clouds.lags[k]
        for i in range(count):
            axes[k, i] = clouds.values[start + i * clouds.stride]


@part
def _drop_repeats(axes: Floats, count: int, seen: Ints) -> int:
    """Move the distinct points to the front, and count them.

    ``seen`` is a hash table that forgets on a collision. A repeat that slips through only
    costs time.
    """
    kept = 0
    for i in range(count):
        mixed = ZERO
        for k in range(len(axes)):
            axes[k, kept] = axes[k, i]
            mixed = (mixed ^ (mixed >> Word(32)) ^ np.float64(axes[k, i]).view(Word)) * _GOLDEN
        slot = (mixed >> Word(32)) * Word(len(seen)) >> Word(32)
        repeat = seen[slot] < kept
        for k in range(len(axes)):
            repeat &= axes[k, seen[slot]] == axes[k, kept]
        if not repeat:
            seen[slot] = kept
            kept += 1
    return kept


@part
def squared_distances(axes: Floats, point: int, count: int, out: Floats) -> None:
    """From one point to the first ``count``, four coordinates to a pass."""
    for k in range(0, len(axes), 4):
        xs, ys, zs, ws = axes[k], axes[k + 1], axes[k + 2], axes[k + 3]
        x, y, z, w = xs[point], ys[point], zs[point], ws[point]
        for i in range(count):
            dx, dy, dz, dw = xs[i] - x, ys[i] - y, zs[i] - z, ws[i] - w
            out[i] = (out[i] if k else 0.0) + dx * dx + dy * dy + dz * dz + dw * dw


@stage
def fill_squares(axes: Floats, count: int, lengths: Floats) -> None:
    """The squared distances between ``count`` points."""
    for u in range(count):
        # Whole vectors are quicker than a remainder. Nothing reads past the last point.
        squared_distances(axes, u, (count + 15) & -16, lengths[u])


@stage
def fill_lengths(clouds: Clouds, index: int, axes: Floats, seen: Ints, lengths: Floats) -> int:
    """The lengths within one cloud or matrix. Returns its points, without those that repeat."""
    n = clouds.points
    if len(clouds.lags):
        load_points(clouds, index, n, axes)
        n = _drop_repeats(axes, n, seen)
        fill_squares(axes, n, lengths)
        return n
    for strip in range(0, n, STRIP):
        for u in range(strip, n):
            for v in range(strip, min(u, strip + STRIP)):
                # Adding zero turns -0.0, whose bits would sort first, into 0.0.
                lengths[u, v] = lengths[v, u] = clouds.values[(index * n + u) * n + v] + 0.0
            if u < strip + STRIP:
                lengths[u, u] = 0.0
    return n
