"""What is usual in a baseline: each part's centre and scale, without its outliers.

Every sum runs along the last axis of a C-ordered array. Each row is then added in the same order
whatever rows lie beside it, so no bit of a result depends on chunking.
"""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from tdaflow.analysis.monitoring.scores import Shape, Shapes, Usual, judge
from tdaflow.analysis.monitoring.threshold import quantiles, threshold
from tdaflow.core.jit import Bools, Floats, Ints, jit_sum

_FEWEST_WINDOWS = 10
_FOLDS = 10
_NORMAL_TAIL = 1.4
"""For a normal scalar, the 4-norm of the excess over the typical distance, in deviations."""
_ROUNDING = 1e-6
"""Relative changes below this are rounding, as of float32 data."""
_LEAST_SPREAD = 1e-100


def windows_needed(overlap: int) -> int:
    """The shortest baseline: it holds three windows that share no sample."""
    return max(_FEWEST_WINDOWS, 2 * overlap + 1)


def learn(features: Floats, shapes: Shapes, overlap: int, rate: float) -> Usual:
    """What is usual in ``(time, series, feature)``, where ``overlap`` windows share a sample."""
    count, series, _ = features.shape
    pieces = np.split(features, np.cumsum([shape.parts * shape.width for shape in shapes[:-1]]), 2)

    def usual(training: Bools, level: Floats) -> Usual:
        fields = zip(*(each.scale(training) for each in descriptors), strict=True)
        centre, typical, spread = (np.hstack(field).reshape(series, -1) for field in fields)
        return Usual(centre, typical, spread, level)

    with np.errstate(all="ignore"):
        descriptors = [_Parts.of(*each, overlap) for each in zip(pieces, shapes, strict=True)]
        inliers = np.concatenate([each.inliers() for each in descriptors], axis=2)
        unseen, unknown = np.empty((series, count)), np.full(series, np.nan)
        for held, training in _folds(count, overlap):
            unseen[:, held] = judge(inliers[held], usual(training, unknown), shapes)["score"].T
        return usual(np.ones(count, bool), threshold(unseen, overlap, rate))


class _Parts(NamedTuple):
    """One descriptor's baseline. What each part has one of is shaped ``(series, part, 1)``."""

    values: Floats
    """``(series, part, feature, time)``, less the median, so that a constant is exactly 0."""
    median: Floats
    kept: Bools
    """``(series, part, time)``: where it is neither missing nor an outlier. Other values are 0."""
    spread: Floats
    floor: Floats
    drift: Floats

    @classmethod
    def of(cls, features: Floats, shape: Shape, overlap: int) -> Self:
        by_part = features.reshape(*features.shape[:2], shape.parts, shape.width)
        values = np.array(by_part.transpose(1, 2, 3, 0), np.float64, order="C")
        known = np.isfinite(values)
        absent = ~known.any(axis=-1, keepdims=True)
        present = np.all(known | absent, axis=2) & ~np.all(absent, axis=2)
        present &= present.sum(axis=-1, keepdims=True) >= windows_needed(overlap)
        values[~known] = np.nan
        (median,) = quantiles(values, 0.5)
        values -= median
        values[~known] = 0

        size = np.fmax.reduce(np.abs(median), axis=2)
        rounding = _ROUNDING * size + _LEAST_SPREAD
        distances = np.where(present, np.sqrt(_squares(values)), np.nan)
        middle, high = quantiles(distances, 0.5, 0.8)
        kept = distances <= _fence(distances, middle, high, rounding, overlap)
        # A statistic such as the least lifetime jumps between modes, within its siblings' size.
        jumps = ~kept & (distances <= 2 * _among(size, shape, 1))
        kept |= jumps & (_per_part(shape.jumpy, shape) | (_excursions(jumps, overlap) >= 3))
        values *= kept[:, :, None]

        centre, typical, spread = _fit(values, kept)
        resting = _resting_floor(high, rounding, shape)
        jumping = _jumping_floor(np.hypot(typical, spread), kept, shape, overlap)
        drift = _drift(values - centre, kept, overlap)
        return cls(values, median, kept, spread, np.fmax(resting, jumping), drift)

    def inliers(self) -> Floats:
        """The features as ``(time, series, feature)``, with NaN for what is not kept."""
        features = np.where(self.kept[:, :, None], self.values + self.median, np.nan)
        return features.reshape(len(features), -1, features.shape[-1]).transpose(2, 0, 1)

    def scale(self, training: Bools) -> tuple[Floats, Floats, Floats]:
        """The centre, typical distance and spread, by these windows."""
        centre, typical, spread = _fit(self.values, self.kept & training)
        # In a fold, this bounds the score of a part that moves in the held windows alone.
        floor = self.floor if training.all() else np.maximum(self.floor, self.spread / 2)
        typical, spread = (self.drift * np.maximum(each, floor) for each in (typical, spread))
        return (self.median + centre).reshape(len(centre), -1), typical, spread


def _folds(count: int, overlap: int) -> Iterator[tuple[slice, Bools]]:
    """Runs of windows, each with the windows that share no sample with it."""
    positions = np.arange(count)
    for start, stop in pairwise(np.arange(_FOLDS + 1) * count // _FOLDS):
        yield slice(start, stop), (positions <= start - overlap) | (positions >= stop - 1 + overlap)


def _fit(values: Floats, kept: Bools) -> tuple[Floats, Floats, Floats]:
    """The centre of the kept windows, and the mean and spread of their distances from it."""
    series, parts, width, count = values.shape
    centre, moments = np.empty((series * parts, width)), np.empty((series * parts, 3))
    rows = values.reshape(-1, width, count), kept.reshape(-1, count)
    _moments(*rows, np.empty(count), centre, moments)
    typical, deviation, tail = moments.T.reshape(3, series, parts, 1)
    # A heavy tail widens its own part, or it would raise the threshold of all the others.
    spread = np.fmax(deviation, tail / _NORMAL_TAIL)
    # Normal features spread at least this much. Two values in turn would not spread at all.
    spread = np.maximum(spread, typical / np.sqrt(2 * width))
    return centre.reshape(series, parts, width, 1), typical, spread


@jit_sum
def _moments(
    values: Floats, kept: Bools, distances: Floats, centre: Floats, moments: Floats
) -> None:
    """For each row: the centre; the distances' mean, deviation, and 4-norm above their mean."""
    rows, width, windows = values.shape
    for row in range(rows):
        count = total = second = fourth = 0.0
        for time in range(windows):
            count, distances[time] = count + kept[row, time], 0.0
        for feature in range(width):
            mean = 0.0
            for time in range(windows):
                mean += values[row, feature, time] * kept[row, time]
            centre[row, feature] = mean = mean / count
            for time in range(windows):
                distances[time] += (values[row, feature, time] - mean) ** 2
        for time in range(windows):
            distances[time] = math.sqrt(distances[time])
            total += distances[time] * kept[row, time]
        # In units of the mean, no fourth power overflows or vanishes.
        typical, per_typical = total / count, count / total if total > 0 else 0.0
        for time in range(windows):
            gap = (distances[time] * per_typical - 1) * kept[row, time]
            second, fourth = second + gap**2, fourth + max(gap, 0.0) ** 4
        moments[row, 0] = typical
        moments[row, 1] = typical * math.sqrt(second / count)
        moments[row, 2] = typical * math.sqrt(math.sqrt(fourth / count))


def _fence(
    distances: Floats, middle: Floats, high: Floats, rounding: Floats, overlap: int
) -> Floats:
    """Where outliers begin, by the median and the 80% quantile, which a fifth cannot move far."""
    # The second fence is the wider for heavy tails, which are usual and must raise the threshold.
    fence = np.fmax(high + np.maximum(8 * (high - middle), high / 2), high * (high / middle) ** 3)
    # Quantiles of few windows may lie low by chance.
    fence *= 1 + 10 * overlap / (~np.isnan(distances)).sum(axis=-1, keepdims=True)
    # Of a part that mostly rests, one excursion is an outlier, and several are its habit.
    moves = (distances > rounding).sum(axis=-1, keepdims=True)
    return np.where(high > rounding, fence, np.where(moves > overlap, np.inf, rounding))


def _excursions(away: Bools, overlap: int) -> Ints:
    """How many runs of these windows each part has that share no sample with one another."""
    rows, times = np.divmod(np.flatnonzero(away), away.shape[-1])
    onsets = (np.diff(rows, prepend=-1) > 0) | (np.diff(times, prepend=0) > overlap)
    return np.bincount(rows[onsets], minlength=away[..., 0].size).reshape(*away.shape[:-1], 1)


def _resting_floor(high: Floats, rounding: Floats, shape: Shape) -> Floats:
    """The least spread of a part that mostly rests, which it borrows from siblings that move.

    Else the first step of a quantile of a digitised signal, or the first small loop, would
    outscore any real fault. The step of a pure number is 1.
    """
    moving = high > rounding
    borrowed = _among(np.where(moving, high, np.nan), shape, 0.5)
    borrowed = np.fmax(borrowed, _per_part(shape.pure, shape))
    return np.where(moving, rounding, np.fmax(rounding, borrowed))


def _jumping_floor(ranges: Floats, kept: Bools, shape: Shape, overlap: int) -> Floats:
    """The spread that a jumpy part would have if one more separate window had shown a jump.

    A short baseline may well miss a jump that is usual. It is taken to reach as far as the widest
    sibling ranges.
    """
    separate = kept.sum(axis=-1, keepdims=True) / overlap
    jump = np.fmax(_among(ranges, shape, 1), _per_part(shape.pure, shape))
    return np.where(_per_part(shape.jumpy, shape), jump / np.sqrt(separate + 1), 0)


def _drift(gaps: Floats, kept: Bools, overlap: int) -> Floats:
    """How much wider to take a part that wanders, since the baseline saw little of its range.

    This is the long-run deviation √((1 + ρ)/(1 - ρ)) of an autoregression, where ρ is the
    correlation of neighbouring windows that share no sample.
    """
    steps = _squares(gaps[..., overlap:] - gaps[..., :-overlap])
    variogram = _mean(steps, kept[..., overlap:] & kept[..., :-overlap]) / 2
    correlation = np.nan_to_num(1 - variogram / _mean(_squares(gaps), kept)).clip(0, 0.98)
    return np.sqrt((1 + correlation) / (1 - correlation))


def _among(values: Floats, shape: Shape, share: float) -> Floats:
    """For each part, a quantile over it and the siblings that are in its unit."""
    pure = np.array(shape.pure)
    by_signal = values.reshape(-1, len(pure)).copy()
    for members in filter(np.any, (pure, ~pure)):
        (by_signal[:, members],) = quantiles(by_signal[:, members], share)
    return by_signal.reshape(values.shape)


def _per_part(of_siblings: tuple[bool, ...], shape: Shape) -> Bools:
    return np.tile(of_siblings, shape.parts // len(of_siblings))[:, None]


def _squares(gaps: Floats) -> Floats:
    """The squared lengths of ``(series, part, feature, time)``, over the features."""
    return np.square(gaps).sum(axis=2)


def _mean(values: Floats, kept: Bools) -> Floats:
    return (values * kept).sum(axis=-1, keepdims=True) / kept.sum(axis=-1, keepdims=True)
