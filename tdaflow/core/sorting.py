"""Sorting each diagram of a block by itself."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tdaflow.core.bars import Bars
from tdaflow.core.jit import Floats, Ints, jit, plain

_SHORT = 128
"""Up to this many keys, comparing all pairs with vector instructions beats a call of NumPy."""


def sort_within(values: NDArray[Any], offsets: Ints) -> NDArray[Any]:
    """Sort each diagram's stretch of the last axis in place, and return the array."""
    # NumPy's sort uses vector instructions. Even with this loop it beats a compiled one.
    for start, stop in pairwise(offsets.tolist()):
        values[..., start:stop].sort()
    return values


def order_within(keys: Floats, ties: Floats, offsets: Ints) -> Ints:
    """The rows that sort each diagram's stretch by ``keys``, and equal keys by ``ties``."""
    order = np.empty(len(keys), np.int64)
    if _order_short(plain(keys), plain(ties), offsets, order):
        for diagram in np.flatnonzero(offsets[1:] - offsets[:-1] > _SHORT).tolist():
            span = slice(offsets[diagram], offsets[diagram + 1])
            rows = keys[span].argsort()
            ascending = keys[span][rows]
            if np.count_nonzero(ascending[1:] == ascending[:-1]):
                rows = np.lexsort((ties[span], keys[span]))
            order[span] = rows + span.start
    return order


def longest_first(bars: Bars) -> Ints:
    """The rows that put each diagram in order of falling lifetime, and then of rising birth."""
    births, deaths = bars.points.T / 2  # So that only an infinite bar has an infinite length.
    return order_within(-abs(deaths - births), births, bars.offsets)


def sorted_points(bars: Bars) -> Floats:
    """The points, with each diagram's in order of birth and then of death."""
    return bars.points.take(order_within(bars.births, bars.deaths, bars.offsets), axis=0)


@jit
def _order_short(keys: Floats, ties: Floats, offsets: Ints, order: Ints) -> bool:
    """Place each row of a short stretch by counting those before it. Is any stretch long?"""
    equals, any_long = np.empty(_SHORT, np.int64), False
    for diagram in range(len(offsets) - 1):
        start, stop = offsets[diagram], offsets[diagram + 1]
        if stop - start > _SHORT:
            any_long = True
            continue
        for rank in range(stop - start):
            equals[rank] = 0
        for row in range(start, stop):
            key, tie, rank = keys[row], ties[row], 0
            for other in range(np.uint64(start), np.uint64(stop)):
                rank += (keys[other] < key) | ((keys[other] == key) & (ties[other] < tie))
            order[start + rank + equals[rank]] = row
            equals[rank] += 1
    return any_long
