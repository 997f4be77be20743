"""Exact L^p distances between step functions that start and end at height 0.

Merging two functions step by step is bound by latency. So where each meets many, a whole group is
swept at once: when function i steps at time t, the stretch since the later of its last step and
j's is added to cell (i, j) for every j, which vectorises. No term is negative, so nothing cancels,
and equal functions are at distance exactly 0.
"""

from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tdaflow.core.jit import Floats, Ints, jit, loop, part
from tdaflow.core.steps import Steps
from tdaflow.distances.pairs import add_power, tabulate

GROUP = 256
"""Functions that are swept together. The cells of two groups take 1 MB, a core's own cache."""
_MANY = 24
"""From this many partners on, sweeping repays the sorting that it needs."""
_TIMES, _HEIGHTS, _CELLS = range(3)
"""The rows of a side's room: each member's latest time, its height, and then a row for each member
with its integrals against the functions that it meets."""

Members = NDArray[np.uint8]


class Stream(NamedTuple):
    """The steps of many functions: group after group, and in order of time within a group."""

    points: Floats
    """Rows of (time, the height of the function from then on)."""
    members: Members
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
    cuts = (offsets[view * size : (view + 1) * size + 1] for view in range(curves.views))
    streams = tuple(_stream(points[cut[0] : cut[-1]], cut - cut[0]) for cut in cuts)
    return curves._replace(streams=streams)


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
    n, m, one, gap, last = np.uint64(len(f)), np.uint64(len(g)), np.uint64(1), 0.0, 0.0
    while i + j < n + m:
        s, t = f[i, 0] if i < n else np.inf, g[j, 0] if j < m else np.inf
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
    # Vector loads are far slower when they straddle cache lines, so each row starts on one.
    memory = np.empty(2 * (_CELLS + GROUP) * GROUP + 8)
    room = memory[-memory.ctypes.data % 64 // 8 :][: len(memory) - 8].reshape(2, -1, GROUP)
    for top in range(0, tile.shape[0], GROUP):
        for left in range(top if upper else 0, tile.shape[1], GROUP):
            cells = tile[top : top + GROUP, left : left + GROUP]
            (height, width), alone = cells.shape, upper and top == left
            room[0, : _CELLS + height] = room[1, : _CELLS + width] = 0
            ours, theirs = _group(a, top, height), _group(b, left, 0 if alone else width)
            _sweep(*ours, *theirs, (width, height), alone, p == 2, room)
            cells += room[0, _CELLS:][:height, :width]
            cells += room[0 if alone else 1, _CELLS:][:width, :height].T


def _group(stream: Stream, first: int, size: int) -> tuple[Floats, Members]:
    steps = slice(stream.offsets[first], stream.offsets[first + size])
    return stream.points[steps], stream.members[steps]


@partial(loop, fastmath={"contract"})
def _sweep(
    a: Floats,
    a_members: Members,
    b: Floats,
    b_members: Members,
    opposite: tuple[int, int],
    alone: bool,
    square: bool,
    room: Floats,
) -> None:
    """Go through the steps of two groups in order of time, or of one that is ``alone``.

    Each side has its ``room``, and its members meet ``opposite[side]`` functions.
    """
    i = j = np.uint64(0)
    # Before its first step a function has height 0, since any time that is early enough.
    dawn = min(_step(a, a_members, i)[0], _step(b, b_members, j)[0])
    for member in range(GROUP):
        room[0, _TIMES, member] = room[1, _TIMES, member] = dawn
    for _ in range(len(a) + len(b)):
        # Which side steps could not be predicted, so it is an index and never a branch.
        s, f, ours = _step(a, a_members, i)
        t, g, theirs = _step(b, b_members, j)
        side = np.int64(t < s)
        i, j = i + np.uint64(1 - side), j + np.uint64(side)
        now, member = min(s, t), ours + side * (theirs - ours)
        own, other = room[side], room[side if alone else 1 - side]
        since, level, row = own[_TIMES, member], own[_HEIGHTS, member], own[_CELLS + member]
        lasts, levels = other[_TIMES], other[_HEIGHTS]
        # Spare cells cost less than the scalar end of a vector loop.
        width = opposite[0] + side * (opposite[1] - opposite[0])
        for k in range(-(-width // 32) * 32):
            gap = abs(level - levels[k])
            stretch = now - (lasts[k] if lasts[k] > since else since)
            row[k] += stretch * (gap * gap if square else gap)
        own[_TIMES, member], own[_HEIGHTS, member] = now, f * (1 - side) + g * side


@part
def _step(points: Floats, members: Members, row: int) -> tuple[float, float, Any]:
    """A step's time, height and function. Past the last, the time is infinite."""
    if row < np.uint64(len(points)):
        return points[row, 0], points[row, 1], np.int64(members[row])
    return np.inf, 0.0, 0
