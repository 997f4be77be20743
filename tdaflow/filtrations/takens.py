"""Delay embeddings: point i of a series x is (x[i], x[i + delay], x[i + 2 delay], ...).

A delay is learned as the first minimum of the mutual information between the series and its
shifted self (Fraser and Swinney 1986). A dimension is learned as the first in which few nearest
neighbours are false: torn apart by one more coordinate (Kennel, Brown and Abarbanel 1992).
"""

from collections.abc import Sequence
from functools import cache, partial
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, PositiveInt

from tdaflow.core.errors import InputError
from tdaflow.core.jit import Floats, real
from tdaflow.core.spec import Spec, given

_BINS, _BLUR = 48, 2.5
"""The joint histogram's bins along a side, and by how many of them it is smoothed."""
_INDEPENDENT = 0.01
"""The share of a series' information on itself below which the rest is taken for chance."""
_TORN, _FAR = 10, 2
"""A neighbour is false if its distance grows by this factor, or beyond this many deviations."""
_FEW_FALSE = 0.05
_MOST_NEIGHBOURS = 4096


class Takens(Spec):
    """A delay embedding, which turns a series into a cloud of points.

    With several channels, a point holds all of them at each delay.

    Examples
    --------
    >>> import numpy as np, tdaflow as tda
    >>> tda.Takens(dimension=2, delay=3)([0, 1, 2, 3, 4])
    array([[0., 3.],
           [1., 4.]])
    >>> tda.fit(tda.Takens(), np.sin(2 * np.pi * np.arange(2000) / 40.3))
    Takens(dimension=2, delay=10)
    """

    learns: ClassVar[tuple[str, ...]] = ("dimension", "delay")

    dimension: PositiveInt | None = None
    """The samples that make one point. `fit` learns it by false nearest neighbours."""
    delay: PositiveInt | None = None
    """The distance between those samples. `fit` learns it by mutual information."""
    max_dimension: PositiveInt = Field(default=8, kw_only=True)
    """The largest dimension that `fit` tries."""
    max_delay: PositiveInt = Field(default=100, kw_only=True)
    """The largest delay that `fit` tries."""

    def __call__(self, series: ArrayLike) -> Floats:
        """The ``(points, coordinates)`` cloud of a ``(time,)`` or ``(time, channel)`` array."""
        try:
            series = real(series)
        except (TypeError, ValueError) as error:
            raise InputError("Takens embeds real numbers. Pass a NumPy array of them.") from error
        if series.ndim not in (1, 2):
            raise InputError(
                f"Takens embeds (time,) or (time, channel) arrays, not {series.shape}."
            )
        count, _ = self.cloud_shape(series.shape)
        return np.column_stack([series[lag : lag + count] for lag in self._lags()])

    def cloud_shape(self, shape: tuple[int, ...]) -> tuple[int, int]:
        """The points, and the coordinates of each, that a series of this shape gives."""
        lags = self._lags()
        if shape[0] <= lags[-1]:
            raise InputError(
                f"{self} needs at least {lags[-1] + 1} samples for one point, and has {shape[0]}. "
                "Use longer windows, or a smaller dimension or delay."
            )
        return shape[0] - lags[-1], len(lags) * (shape[1] if shape[1:] else 1)

    def _lags(self) -> range:
        if not (self.dimension and self.delay):
            self.require_fitted()
        return range(0, given(self.dimension) * given(self.delay), given(self.delay))

    def fitted(self, stretches: Sequence[Floats], size: int) -> Self:
        """Learn what is unset from ``(time, channel)`` arrays, for windows of ``size`` samples.

        Candidates that would leave a window fewer points than half its samples are skipped.
        """
        varied = [scores for stretch in stretches if (scores := _standardised(stretch)).size]
        if not varied:
            raise InputError(
                "Takens cannot be learned from a series that is constant, empty or all NaN. "
                "Fit it on other data, or pass dimension and delay."
            )
        reach = size // 2
        # An unknown dimension is left room to be three.
        longest = min(self.max_delay, reach // max(1, (self.dimension or 3) - 1))
        delay = self.delay or _first_minimum(varied, longest)
        dimension = self.dimension or _unfolding(
            varied, delay, min(self.max_dimension, reach // delay + 1)
        )
        learned = self.replace(dimension=dimension, delay=delay)
        learned.cloud_shape((size,))
        return learned


def _standardised(stretch: Floats) -> Floats:
    """The channels that vary, with mean 0 and deviation 1, and NaN for what is not finite."""
    stretch = np.where(np.isfinite(stretch), stretch, np.nan)
    low = np.fmin.reduce(stretch, initial=np.inf)
    high = np.fmax.reduce(stretch, initial=-np.inf)
    scaled = (stretch - low)[:, low < high] / (high - low)[low < high]
    return (
        (scaled - np.nanmean(scaled, axis=0)) / np.nanstd(scaled, axis=0) if scaled.size else scaled
    )


def _first_minimum(stretches: Sequence[Floats], longest: int) -> int:
    """The first delay at which the mutual information has run out, or at which it stops falling."""
    bins = [_binned(stretch) for stretch in stretches]
    information = cache(partial(_information, bins))
    for delay in range(1, longest):
        # A dip that is undercut soon after is only a ripple.
        soon = range(delay + 1, min(delay * 3 // 2 + 2, longest) + 1)
        if information(delay) < _INDEPENDENT * information(0) or all(
            information(later) >= information(delay) for later in soon
        ):
            return delay
    return max(1, longest)


def _binned(stretch: Floats) -> Floats:
    """The bin of each value. The outermost two take the outliers."""
    low, high = np.nanquantile(stretch, [0.005, 0.995], axis=0)
    return np.floor(_BINS * (stretch - low) / np.maximum(high - low, 1e-9)).clip(0, _BINS - 1)


def _information(bins: Sequence[Floats], delay: int) -> float:
    from scipy.ndimage import gaussian_filter
    from scipy.special import rel_entr

    cells = np.concatenate([(_BINS * b[: len(b) - delay] + b[delay:]).ravel() for b in bins])
    counts = np.bincount(cells[np.isfinite(cells)].astype(np.int64), minlength=_BINS**2)
    joint = gaussian_filter(counts.reshape(_BINS, _BINS) / max(1, counts.sum()), _BLUR)
    return float(rel_entr(joint, np.outer(joint.sum(axis=1), joint.sum(axis=0))).sum())


def _unfolding(stretches: Sequence[Floats], delay: int, largest: int) -> int:
    """The first dimension with few false neighbours. With noise, the first about as good as any."""
    shares = []
    for dimension in range(2, largest + 1):
        false = np.concatenate([_false_neighbours(s, dimension, delay) for s in stretches])
        if not len(false):
            break
        shares.append(false.mean())
        if shares[-1] < _FEW_FALSE:
            return dimension
    if not shares:
        return min(2, largest)
    return 2 + int(np.argmax(np.array(shares) < min(shares) + _FEW_FALSE))


def _false_neighbours(stretch: Floats, dimension: int, delay: int) -> np.ndarray:
    """For each point, whether one more coordinate tears it from its nearest neighbour."""
    from scipy.spatial import KDTree

    if len(stretch) <= dimension * delay:
        return np.empty(0, bool)
    channels, points = stretch.shape[1], Takens(dimension=dimension + 1, delay=delay)(stretch)
    points = points[np.isfinite(points).all(axis=1)]
    # The exact repeats of a periodic series would vouch for each other.
    points = np.unique(points[:: len(points) // _MOST_NEIGHBOURS + 1].round(9), axis=0)
    if len(points) < 2:
        return np.empty(0, bool)
    known = points[:, :-channels]
    distance, found = KDTree(known).query(known, k=2)
    other = np.where(found[:, 0] == np.arange(len(points)), found[:, 1], found[:, 0])
    gap = np.linalg.norm(points[:, -channels:] - points[other, -channels:], axis=1)
    near = distance[:, 1]
    return (gap > _TORN * near) | (np.hypot(gap, near) > _FAR * np.sqrt(channels))
