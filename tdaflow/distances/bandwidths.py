"""The medians from which `fit` takes bandwidths."""

import numpy as np
from numpy.typing import ArrayLike

from tdaflow.core.bars import Bars
from tdaflow.core.training import Training
from tdaflow.distances.base import Distance
from tdaflow.distances.points import masses_of

SAMPLE = 200
"""Diagrams that a median is taken over."""


def typical(values: ArrayLike, otherwise: float = 1.0) -> float:
    """The median of the values that could serve as a scale: the positive, finite ones."""
    values = np.asarray(values, np.float64)
    values = values[(values > 0) & (values < np.inf)]
    return float(np.median(values)) if len(values) else otherwise


def typical_lifetime(bars: Bars) -> float:
    """The median, over diagrams, of the median lifetime."""
    return typical([typical(each, 0) for each in np.split(bars.lifetimes, bars.offsets[1:-1])])


def typical_spacing(bars: Bars) -> float:
    """The median, over diagrams, of the median distance between two of its distinct bars."""
    masses = masses_of(bars)
    diagrams = np.split(masses.births + 1j * masses.deaths, masses.offsets[1:-1])
    thinned = (points[:: len(points) // 100 + 1] for points in diagrams)
    medians = [typical(abs(points[:, None] - points), 0) for points in thinned]
    return typical(medians, typical_lifetime(bars))


def typical_distance(distance: Distance, training: Training) -> float:
    """The median distance between unequal diagrams, of as many as a few seconds allow."""
    bars, _ = training.sample(SAMPLE)
    seconds = distance.cost(len(bars.points) / max(1, len(bars))).pair
    if (affordable := max(8, int((10 / seconds) ** 0.5))) < len(bars):
        bars, _ = Training.of(bars).sample(affordable)
    return typical(distance.of_bars(bars))
