"""Exact L^p distances between step functions that start and end at height 0.

Merging two functions step by step is bound by latency. So where each meets many, a whole group is
swept at once: when function i steps at time t, the stretch since the later of its last step and
j's is added to cell (i, j) for every j, which vectorises. No term is negative, so nothing cancels,
and equal functions are at distance exactly 0.
"""

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tdaflow.core.jit import Floats, Ints, jit, loop, part
from tdaflow.core.steps import Steps
from tdaflow.distances.pairs import add_power, tabulate

GROUP = 256
"""Functions that are swept together. The cells of two groups fit a core's own cache."""
_MANY = 24
"""From this many partners on, sweeping repays the sorting that it needs."""

# A stretch belongs to the step that ends it. Of two steps at one time, that is the one of the
# first group, or within one group the one that is listed first.
_FIRST, _SECOND, _SAME = range(3)


class Stream(NamedTuple):
    """The steps of many functions: group after group, and in order of time within a group."""

    points: Floats
    """Rows of (time, the height of the function from then on)."""
    members: NDArray[np.uint8]
    """The function that steps, counted from the first of its group."""
    offsets: Ints
    """How many steps the functions before each one have."""


class Curves(NamedTuple):
    """Some views of a block, in each of which a diagram is a step function."""

    functions: Steps
    """All those of one view, then of the next."""
    views: int
    streams: tuple[Stream, ...] = ()
    """One for each view, if the block is to be swept."""

    @property
    def size(self) -> int:
        return (len(self.functions.offsets) - 1) // self.views


def interleaved(curves: Curves, p: float, partners: float) -> Curves:
    """The curves with their streams, if sweeping suits this norm and so many partners."""
    if p not in (1, 2) or partners < _MANY:
        return curves
    (points, offsets), size = curves.functions, curves.size
    views = (offsets[view * size : (view + 1) * size + 1] for view in range(curves.views))
    return curves._replace(streams=tuple(_stream(points[v[0] : v[-1]], v - v[0]) for v in views))


def curve_tile(a: Curves, b: Curves, p: float, upper: bool) -> Floats:
    """`curve_distances` for every pair, or at least for the ``upper`` ones."""
    if not (a.streams and b.streams):
        return tabulate(a.size, b.size, upper, partial(curve_distances, a, b, p), diagonal=False)
    tile = np.zeros((a.size, b.size))
    for ours, theirs in zip(a.streams, b.streams, strict=True):
        _add_powers(ours, theirs, p, upper, tile)
    return tile if p == 1 else np.sqrt(tile, out=tile)


def curve_distances(a: Curves, b: Curves, p: float, rows: Ints, cols: Ints) -> Floats:
    """The L^p distance of some pairs, over all the views together."""
    return _merged(*a.functions, *b.functions, a.views, p, rows, cols)


@jit
def _merged(
    a: Floats,
    a_offsets: Ints,
    b: Floats,
    b_offsets: Ints,
    views: int,
    p: float,
    rows: Ints,
    cols: Ints,
) -> Floats:
    distances = np.empty(len(rows))
    height, width = (len(a_offsets) - 1) // views, (len(b_offsets) - 1) // views
    for pair in range(len(rows)):
        total = unit = 0.0
        for view in range(views):
            row, col = view * height + rows[pair], view * width + cols[pair]
            f, g = a[a_offsets[row] : a_offsets[row + 1]], b[b_offsets[col] : b_offsets[col + 1]]
            total, unit = _add_gap(total, unit, f, g, p)
        distances[pair] = unit * total ** (1 / p)
    return distances


@part
def _add_gap(total: float, unit: float, f: Floats, g: Floats, p: float) -> tuple[float, float]:
    """Add ∫|f - g|^p, without a branch on which steps next: that could not be predicted."""
    i = j = np.uint64(0)
    one, gap, last = np.uint64(1), 0.0, 0.0
    while i + j < len(f) + len(g):
        s, t = f[i, 0] if i < len(f) else np.inf, g[j, 0] if j < len(g) else np.inf
        total, unit = add_power(total, unit, min(s, t) - last, gap, p)
        last, i, j = min(s, t), i + np.uint64(s <= t), j + np.uint64(t <= s)
        gap = abs((f[i - one, 1] if i else 0.0) - (g[j - one, 1] if j else 0.0))
    return total, unit


def _stream(points: Floats, offsets: Ints) -> Stream:
    times, order = points[:, 0].copy(), np.empty(len(points), np.int64)
    for start, stop in pairwise([*offsets[:-1:GROUP].tolist(), len(points)]):
        np.add(times[start:stop].argsort(), start, out=order[start:stop])
    members = (np.arange(len(offsets) - 1) % GROUP).astype(np.uint8).repeat(np.diff(offsets))
    return Stream(points.take(order, axis=0), members.take(order), offsets)


def _add_powers(a: Stream, b: Stream, p: float, upper: bool, tile: Floats) -> None:
    """Add ∫|f - g|^p, for p = 1 or 2, to each cell or at least to the ``upper`` ones."""
    for top in range(0, tile.shape[0], GROUP):
        for left in range(top if upper else 0, tile.shape[1], GROUP):
            cells = tile[top : top + GROUP, left : left + GROUP]
            if upper and top == left:
                ours = _swept(a, top, a, top, p, _SAME, cells.shape)
                cells += ours + ours.T
            else:
                cells += _swept(a, top, b, left, p, _FIRST, cells.shape)
                cells += _swept(b, left, a, top, p, _SECOND, cells.shape[::-1]).T


def _swept(
    a: Stream, top: int, b: Stream, left: int, p: float, turn: int, shape: tuple[int, ...]
) -> Floats:
    """For the groups from two functions on, the integrals over stretches that ``a`` ends."""
    # Vector loads are far slower when they straddle cache lines, so each row starts on one.
    room = np.zeros((shape[0] + 5) * GROUP)
    start = -room.ctypes.data % 64 // 8
    rows = room[start : start - GROUP].reshape(-1, GROUP)
    _sweep(a, top, b, left, *shape, p == 2, turn, rows[:4], rows[4:])
    return rows[4:, : shape[1]]


@partial(loop, fastmath={"contract"})
def _sweep(
    a: Stream,
    top: int,
    b: Stream,
    left: int,
    height: int,
    width: int,
    square: bool,
    turn: int,
    state: Floats,
    cells: Floats,
) -> None:
    start, stop = a.offsets[top], a.offsets[top + height]
    other, other_stop = b.offsets[left], b.offsets[left + width]
    if start == stop:
        return
    # Before its first step a function has height 0, since any time that is early enough.
    our_last, f, their_last, g = state[0], state[1], state[2], state[3]
    dawn = min(a.points[start, 0], b.points[other, 0] if other < other_stop else np.inf)
    for member in range(GROUP):
        our_last[member] = their_last[member] = dawn
    padded = -(-width // 32) * 32  # Spare cells cost less than the scalar end of a vector loop.
    for step in range(start, stop):
        now, i = a.points[step, 0], a.members[step]
        while other < (step if turn == _SAME else other_stop) and (
            b.points[other, 0] < now if turn == _FIRST else b.points[other, 0] <= now
        ):
            their_last[b.members[other]], g[b.members[other]] = (
                b.points[other, 0],
                b.points[other, 1],
            )
            other += 1
        row, since, level = cells[i], our_last[i], f[i]
        for j in range(padded):
            gap = abs(level - g[j])
            stretch = now - (their_last[j] if their_last[j] > since else since)
            row[j] += stretch * (gap * gap if square else gap)
        our_last[i], f[i] = now, a.points[step, 1]
