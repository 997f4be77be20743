"""The score of a window.

Features fall into parts, each in one unit: a scalar, or a whole curve or image. A part's distance
d is the Euclidean one from its centre in the baseline, and its score is

    d / typical                      up to the typical distance
    1 + (d - typical) / spread       beyond it

A window's score is the 4-norm of its parts' scores: evidence from several parts adds up, yet one
part is not drowned by a thousand quiet ones. No covariance is inverted, so collinear features, and
more features than windows, need no care.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tdaflow.core.jit import Floats, Ints, loop, plain, real

VERDICT = np.dtype(
    [("score", np.float64), ("driver", np.int32), ("missing", bool), ("alert", bool)], align=True
)
_HIGHEST = 1e6
"""The most that a part scores, as when a constant moves."""


class Shape(NamedTuple):
    """How one descriptor's features fall into parts. Consecutive *siblings* describe one signal."""

    parts: int
    width: int
    """The features in one part."""
    pure: tuple[bool, ...]
    """For each sibling, whether it is a pure number. The others share the signal's unit."""
    jumpy: tuple[bool, ...]
    """For each sibling, whether a bar of almost no length can move it far."""


Shapes = Sequence[Shape]


class Usual(NamedTuple):
    """What a baseline says of each series. Whatever it never saw is NaN."""

    centre: Floats
    typical: Floats
    spread: Floats
    threshold: Floats


def judge(features: Floats, usual: Usual, shapes: Shapes) -> NDArray[Any]:
    """The `VERDICT` on each window of ``(time, series, feature)``."""
    widths = np.repeat([shape.width for shape in shapes], [shape.parts for shape in shapes])
    verdicts = np.empty(features.shape[:2], VERDICT)
    _judge(real(features), *map(plain, usual), np.cumsum([0, *widths]), verdicts)
    return verdicts


@loop
def _judge(
    features: Floats,
    centre: Floats,
    typical: Floats,
    spread: Floats,
    threshold: Floats,
    edges: Ints,
    verdicts: NDArray[Any],
) -> None:
    for time in range(features.shape[0]):
        for series in range(features.shape[1]):
            total, highest, driver, missing = 0.0, -1.0, -1, False
            for part in range(len(edges) - 1):
                level = typical[series, part]
                if math.isnan(level):
                    continue
                squares = 0.0
                for at in range(edges[part], edges[part + 1]):
                    if not math.isnan(centre[series, at]):
                        gap = features[time, series, at] - centre[series, at]
                        squares += math.nan if math.isinf(gap) else gap * gap
                distance = math.sqrt(squares)
                if math.isnan(distance):
                    missing = True
                    continue
                # Both arms at once, because a branch would be guessed wrong half of the time.
                beyond = max(distance - level, 0.0) / spread[series, part]
                score = min(min(distance / level, 1.0) + beyond, _HIGHEST)
                total += score**4
                driver, highest = part if score > highest else driver, max(score, highest)
            verdict = verdicts[time, series]
            verdict.score = math.sqrt(math.sqrt(total)) if driver >= 0 else math.nan
            verdict.driver, verdict.missing = driver, missing
            verdict.alert = missing or verdict.score > threshold[series]
