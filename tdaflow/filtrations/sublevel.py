"""Sublevel sets of a series.

Each local minimum starts a component. At a local maximum two components meet, and the one with
the higher minimum dies (the elder rule).
"""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from tdaflow.core.bars import Bars, offsets_of
from tdaflow.core.errors import InputError
from tdaflow.core.jit import Floats, Ints, inline, jit
from tdaflow.core.model import listed
from tdaflow.filtrations.base import Cost, Filtration, all_within

_NONE = np.empty(0)


class Sublevel(Filtration):
    """H0 of the sublevel sets of a series, joined by straight lines.

    Examples
    --------
    >>> import tdaflow as tda
    >>> tda.Sublevel()([[0, 3, 1, 4]])
    [[array([[ 1.,  3.],
             [ 0., inf]])]]
    """

    homology: Annotated[tuple[Literal[0]], BeforeValidator(listed)] = Field(
        default=(0,), kw_only=True
    )
    """A series has only H0."""

    def cost(self, shape: tuple[int, ...], step: int | None = None) -> Cost:
        if shape[1:] not in ((), (1,)):
            raise InputError(
                f"Sublevel takes one series at a time, not an array of shape {shape}. "
                "Leave channels unset, so that each is a series of its own, or pick one, as "
                "read_ucr(channel=0) does."
            )
        return Cost(5e-7 + 3e-9 * shape[0], 32 * shape[0], 1 + shape[0] / 3)

    def of_items(self, items: Sequence[Any]) -> Bars:
        lengths = np.fromiter(map(len, items), np.int64, len(items))
        values, offsets = np.concatenate([_NONE, *items], axis=None), offsets_of(lengths)
        finite = np.isfinite(values)
        if np.count_nonzero(finite) == len(values):
            return _diagrams(values, offsets[:-1], offsets[1:], len(values))
        present = np.flatnonzero(all_within(finite, offsets))
        bars = _diagrams(values, offsets[present], offsets[present + 1], len(values))
        return self._scatter(bars, present, len(items))

    def _slide(self, series: Floats, size: int, step: int) -> Bars:
        starts = np.arange(0, len(series) - size + 1, step)
        return _diagrams(series.ravel(), starts, starts + size, size * len(starts))


def _diagrams(values: Floats, starts: Ints, stops: Ints, samples: int) -> Bars:
    """The diagrams of stretches of a series, which hold ``samples`` in all. Both ends ascend."""
    points, counts = np.empty((samples // 2 + len(starts), 2)), np.zeros(len(starts), np.int64)
    return Bars.from_counts(points[: _sweep(values, starts, stops, points, counts)], counts)


@jit
def _sweep(values: Floats, starts: Ints, stops: Ints, points: Floats, counts: Ints) -> int:
    minima, peaks = np.empty(len(values) // 2 + 2), np.empty(len(values) // 2 + 2)
    # Components start and end only where the series turns. `turns[low:high]` are its values at
    # the turns between `behind` and `ahead`, and overlapping stretches share them.
    turns = np.empty(len(values) + 1)
    used = low = high = behind = ahead = 0
    for item in range(len(starts)):
        start, last = starts[item], stops[item] - 1
        if start > last:
            continue
        if start + 1 >= ahead:  # No turn is shared with the stretch before.
            low, high, behind, ahead = 0, 0, start, start + 1
        for at in range(behind + 1, start + 1):
            low += _turns_at(values, at)
        for at in range(ahead, last):
            turns[np.uint64(high)] = values[np.uint64(at)]  # Overwritten unless it is a turn.
            high += _turns_at(values, at)
        behind, ahead, inner = start, last, turns[low:high]
        first = values[start]
        if start < last and values[start + 1] <= first:  # It starts downhill, towards a minimum.
            first, inner = inner[0] if len(inner) else values[last], inner[1:]
        counts[item] = _pair(first, inner, values[last], minima, peaks, points[used:])
        used += counts[item]
    return used


@inline
def _turns_at(values: Floats, at: int) -> bool:
    here = values[np.uint64(at)]
    return (here > values[np.uint64(at - 1)]) != (values[np.uint64(at + 1)] > here)


@inline
def _pair(
    first: float, turns: Floats, last: float, minima: Floats, peaks: Floats, points: Floats
) -> int:
    """Write the bars of a path from the minimum ``first``, over peaks and minima, to ``last``."""
    # A stack of components from left to right, each with its minimum and the peak on its left.
    # The peaks fall towards the top, so the top two are always the next to meet.
    top = used = np.uint64(0)
    one, minimum, left = np.uint64(1), first, np.nan
    for at in range(0, len(turns) + 2, 2):
        peak = turns[np.uint64(at)] if at < len(turns) else np.inf
        while left <= peak:  # The top of the stack is held in `minimum` and `left`.
            top -= one
            younger, minimum = max(minimum, minima[top]), min(minimum, minima[top])
            points[used, 0], points[used, 1] = younger, left
            used += np.uint64(younger < left)
            left = peaks[top]
        if at < len(turns):
            minima[top], peaks[top] = minimum, left
            top += one
            minimum, left = turns[np.uint64(at + 1)] if at + 1 < len(turns) else last, peak
    points[used, 0], points[used, 1] = minimum, np.inf
    return int(np.int64(used)) + 1
