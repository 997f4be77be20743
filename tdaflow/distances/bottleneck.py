"""The bottleneck distance (Cohen-Steiner, Edelsbrunner and Harer 2007).

It is the least, over matchings that may use the diagonal, of the largest L∞ cost.

A matching within r exists when each diagram's bars longer than 2r can be matched on their own
(Mendelsohn and Dulmage), so each side is solved separately. An attempt at r either succeeds, and
its costliest edge bounds the answer from above, or finds bars with too few neighbours, and their
next nearest neighbour bounds it from below. Both bounds are costs of edges, so they meet exactly.
No matrix of costs is stored: bars are sorted, and neighbours are sought among those close in order.
"""

from typing import NamedTuple

import numpy as np

from tdaflow.core.bars import Bars
from tdaflow.core.bits import ONE, ZERO, Word, lowest
from tdaflow.core.jit import Floats, Ints, inline, jit, stage
from tdaflow.core.sorting import longest_first, order_within
from tdaflow.distances.base import Cost
from tdaflow.distances.matching import MatchingDistance, Ranked, Side, parts

_STRETCH = 64
"""Bars that are scanned at a time, one for each bit of a word."""
_ROUNDING = 2.0**-50
_MANY = 256
"""From this many bars on, a diagram may be lined up by birth instead of by length."""


class _Orders(NamedTuple):
    ranked: Ranked
    by_birth: Ints
    """The rows of each diagram's finite bars, latest born first. Empty if none has many."""

    @property
    def offsets(self) -> Ints:
        return self.ranked.offsets


class Bottleneck(MatchingDistance):
    """The largest L∞ cost in the best matching, exactly, in memory linear in the bars.

    Examples
    --------
    >>> import tdaflow as tda
    >>> tda.Bottleneck()([[(0, 4), (1, 2)]], [[(0, 5)], []])
    array([[1., 2.]])
    """

    def cost(self, bars: float) -> Cost:
        return Cost(5e-7 + 1e-7 * bars + 1e-9 * bars**2, 2e-7 * bars, 16 + 32 * bars)

    def _order(self, bars: Bars) -> Ints:
        return longest_first(bars)

    def summarise(self, bars: Bars) -> _Orders:
        ranked = super().summarise(bars)
        if len(bars.points) < _MANY or bars.counts.max() < _MANY:
            return _Orders(ranked, np.empty(0, np.int64))
        keys = np.where(ranked.deaths < np.inf, -ranked.births, -np.inf)
        return _Orders(ranked, order_within(keys, ranked.halves, bars.offsets))

    def compare_pairs(self, a: _Orders, b: _Orders, rows: Ints, cols: Ints) -> Floats:
        return _distances(*a, *b, rows, cols)


class _Lined(NamedTuple):
    """A diagram's finite bars by descending key. Keys differ by no more than the bars' cost."""

    births: Floats
    deaths: Floats
    halves: Floats
    keys: Floats


class _Search(NamedTuple):
    """A matching of our bars i to their bars j, with -1 for none, and room to improve it."""

    mate: Ints
    owner: Ints
    first: Ints
    stop: Ints
    """Only their bars from ``first[i]`` to ``stop[i]`` are near enough to i in key."""
    reached: Ints
    """Our bars that the latest search reached."""
    parent: Ints
    """The bar from which that search reached j, or -1."""
    pending: Ints
    """A stack of those reached bars whose neighbours are still to be scanned."""


@jit
def _distances(
    a: Ranked, a_by_birth: Ints, b: Ranked, b_by_birth: Ints, rows: Ints, cols: Ints
) -> Floats:
    distances = np.full(len(rows), np.inf)
    for pair in range(len(rows)):
        our_births, our_side = parts(a, rows[pair])
        their_births, their_side = parts(b, cols[pair])
        if len(our_births) == len(their_births):
            low = 0.0
            for bar in range(len(our_births)):
                low = max(low, abs(our_births[bar] - their_births[bar]))
            if _alike_in_length(our_side) and _alike_in_length(their_side):
                ours = _by_birth(a, a_by_birth, rows[pair])
                theirs = _by_birth(b, b_by_birth, cols[pair])
            else:
                ours, theirs = _by_length(our_side), _by_length(their_side)
            room = np.full((7, max(len(ours.halves), len(theirs.halves))), -1)
            search = _Search(room[0], room[1], room[2], room[3], room[4], room[5], room[6])
            low = _floor(theirs, ours, search, _floor(ours, theirs, search, low))
            distances[pair] = _radius(theirs, ours, search, _radius(ours, theirs, search, low))
    return distances


@stage
def _alike_in_length(side: Side) -> bool:
    """Whether births tell many bars apart far better than lengths do."""
    size = len(side.halves)
    if size < _MANY:
        return False
    lengths, births = side.halves[size // 16] - side.halves[size // 2], 0.0
    for bar in range(size // 16, size // 2):
        births += abs(side.births[bar] - side.births[size // 2]) / size
    return lengths < births / 2


@inline
def _by_length(side: Side) -> _Lined:
    return _Lined(side.births, side.deaths, side.halves, side.halves)


@jit
def _by_birth(block: Ranked, order: Ints, diagram: int) -> _Lined:
    bars = order[block.finite[diagram] : block.offsets[diagram + 1]]
    rows = np.empty((3, len(bars)))
    for k, bar in enumerate(bars):
        rows[0, k], rows[1, k], rows[2, k] = block.births[bar], block.deaths[bar], block.halves[bar]
    return _Lined(rows[0], rows[1], rows[2], rows[0])


@stage
def _cost(ours: _Lined, i: int, theirs: _Lined, j: int) -> float:
    return max(abs(ours.births[i] - theirs.births[j]), abs(ours.deaths[i] - theirs.deaths[j]))


@stage
def _out_of_reach(high: float, low: float, radius: float) -> bool:
    """Whether bars with these keys must be further apart than the radius."""
    return high - low > radius + _ROUNDING * max(abs(high), abs(low))


@stage
def _floor(ours: _Lined, theirs: _Lined, search: _Search, low: float) -> float:
    """Raise a lower bound: every bar needs a neighbour, or the diagonal."""
    for i in range(len(ours.halves)):
        if ours.halves[i] > low:
            low = max(low, _nearest(ours, i, theirs, search.parent, ours.halves[i], low))
    return low


@stage
def _nearest(
    ours: _Lined, i: int, theirs: _Lined, parent: Ints, best: float, enough: float
) -> float:
    """Lower ``best`` to the cost from i to any bar without a parent, until it is low ``enough``."""
    key = ours.keys[i]
    middle, stop = 0, len(theirs.keys)
    while middle < stop:
        probe = (middle + stop) // 2
        middle, stop = (probe + 1, stop) if theirs.keys[probe] > key else (middle, probe)
    for j in range(middle, len(theirs.keys)):
        if best <= enough or _out_of_reach(key, theirs.keys[j], best):
            break
        if parent[j] < 0:
            best = min(best, _cost(ours, i, theirs, j))
    for j in range(middle - 1, -1, -1):
        if best <= enough or _out_of_reach(theirs.keys[j], key, best):
            break
        if parent[j] < 0:
            best = min(best, _cost(ours, i, theirs, j))
    return best


@stage
def _radius(ours: _Lined, theirs: _Lined, search: _Search, low: float) -> float:
    """The least r from ``low`` up, within which all our bars longer than 2r can be matched."""
    high = 0.0
    for half in ours.halves:
        high = max(high, half)
    for bar in range(len(search.mate)):
        search.mate[bar] = search.owner[bar] = -1
    # The lower bound is usually the answer, or near it. So try it, gallop upwards, and bisect.
    stride = 0.0
    while low < high:
        radius = low + min(stride, (high - low) / 2)
        radius = radius if radius < high else low
        bound = _attempt(ours, theirs, search, radius)
        low, high = (bound, high) if bound > radius else (low, bound)
        stride = max(2 * stride, low / 16)
    return low


@stage
def _attempt(ours: _Lined, theirs: _Lined, search: _Search, radius: float) -> float:
    """An upper bound on the answer that is within the radius, or else a lower bound beyond it."""
    _restrict(ours, theirs, search, radius)
    for root, half in enumerate(ours.halves):
        if half <= radius or search.mate[root] >= 0:
            continue
        stuck = _augment(ours, root, theirs, search, radius)
        if stuck:
            # These bars have one neighbour too few. One of them needs another, or the diagonal.
            bound = half
            for k in range(stuck):
                bound = min(bound, ours.halves[search.reached[k]])
            for k in range(stuck):
                bound = _nearest(ours, search.reached[k], theirs, search.parent, bound, radius)
            for k in range(1, stuck):
                search.parent[search.mate[search.reached[k]]] = -1
            return bound
    bound = 0.0
    for i, j in enumerate(search.mate[: len(ours.halves)]):
        bound = max(bound, ours.halves[i] if j < 0 else _cost(ours, i, theirs, j))
    return bound


@stage
def _restrict(ours: _Lined, theirs: _Lined, search: _Search, radius: float) -> None:
    """Keep what still serves of the last attempt's matching, and find where neighbours can be."""
    first = stop = 0
    for i, key in enumerate(ours.keys):
        j = search.mate[i]
        if j >= 0 and (ours.halves[i] <= radius or _cost(ours, i, theirs, j) > radius):
            search.mate[i] = search.owner[j] = -1
        if ours.halves[i] > radius:
            while first < len(theirs.keys) and _out_of_reach(theirs.keys[first], key, radius):
                first += 1
            while stop < len(theirs.keys) and not _out_of_reach(key, theirs.keys[stop], radius):
                stop += 1
            search.first[i], search.stop[i] = first, stop


@stage
def _augment(ours: _Lined, root: int, theirs: _Lined, search: _Search, radius: float) -> int:
    """Match one more bar. Returns 0, or the number of bars reached in vain.

    The latest bar to be reached is scanned first, which leads away from the crowd of taken ones.
    """
    mate, owner, first, stop, reached, parent, pending = search
    reached[0] = pending[0] = root
    size = depth = 1
    while depth:
        depth -= 1
        i = pending[depth]
        # Their highest keys come first, which our later bars could least use.
        for start in range(first[i], stop[i], _STRETCH):
            end = min(start + _STRETCH, stop[i])
            found = _neighbours(ours, i, theirs, start, end, parent, radius)
            while found:
                j, found = start + lowest(found), found & (found - ONE)
                if owner[j] < 0:
                    _flip(search, i, j)
                    for bar in reached[:size]:
                        parent[mate[bar]] = -1
                    return 0
                parent[j] = i
                reached[size] = pending[depth] = owner[j]
                size, depth = size + 1, depth + 1
    return size


@stage
def _neighbours(
    ours: _Lined, i: int, theirs: _Lined, start: int, stop: int, parent: Ints, radius: float
) -> Word:
    """The set of those bars of a stretch that are near i and have no parent."""
    birth, death, found = ours.births[i], ours.deaths[i], ZERO
    # With no branch, and no negative index to check for, this vectorises.
    for k in range(Word(stop - start)):
        j = Word(start) + k
        near = (abs(theirs.births[j] - birth) <= radius) & (abs(theirs.deaths[j] - death) <= radius)
        found |= Word(near & (parent[j] < 0)) << k
    return found


@stage
def _flip(search: _Search, i: int, j: int) -> None:
    """Give j to i, whose old mate goes to the bar that reached it, and so on back to the root."""
    while j >= 0:
        search.owner[j] = i
        search.mate[i], j = j, search.mate[i]
        i = search.parent[j]
