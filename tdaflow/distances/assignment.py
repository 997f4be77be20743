"""The matching of two sets of finite bars with the least Σ cost^p.

Our bars i are assigned to their bars j one at a time, along shortest augmenting paths, as in the
Hungarian method. The diagonal needs no rows or columns of its own: each of our bars may leave for
it at its own cost. That leaves out what their bars cost if nobody takes them. So the sides then
change places, and each of their bars that is still free is brought in the same way.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from tdaflow.core.jit import Floats, Ints, jit, stage
from tdaflow.distances.matching import Side

_CAP = 3.0
"""Costs are cut to this, in units that put every edge of the best matching at 2 or less."""

_NEVER = 2**63 - 1
_PRIME = 2**31 - 1
_KEPT_COSTS = 2**21
_MOST_MOVES = 2**24
_PASS_THEIRS, _PASS_OURS, _JOIN = range(3)


class Norms(NamedTuple):
    """The power of each cost, and the order of the norm in the plane."""

    p: float
    ground: float


class _Market(NamedTuple):
    """An assignment in which each of our bars holds the j whose cost plus price is least."""

    mate: Ints
    owner: Ints
    """Both are -1 for none."""
    exits: Floats
    price: Floats
    costs: Floats
    kept: Ints
    """Row k of ``costs`` is from our bar ``kept[k]``. The rows of large diagrams do not all fit."""


class _Paths(NamedTuple):
    """Room for Dijkstra's search."""

    reach: Floats
    """The shortest path to each j so far, or infinity once it is settled."""
    bits: Ints
    """The same memory. Positive floats are ordered as their bits are, whose minimum vectorises."""
    parent: Ints
    settled: Ints
    discounts: Floats
    """For each settled j, its price less the length of its path."""


@jit
def assign(ours: Side, theirs: Side, norms: Norms, unit: float) -> Ints:
    """The mate of each of our bars, or -1, to within rounding errors relative to unit^p."""
    n, m, unit = (
        len(ours.halves),
        len(theirs.halves),
        max(unit, 1e-308),
    )  # So that 1/unit is finite.
    mate, owner = np.full(n, -1), np.full(m, -1)
    our_exits, their_exits = _exits(ours, norms, unit), _exits(theirs, norms, unit)
    if _in_line(ours, theirs):
        _align(ours, theirs, norms, unit, our_exits, their_exits, mate)
        return mate
    # From equal prices each bar wants its nearest neighbour, and few compete.
    prices = _settle(ours, theirs, norms, unit, mate, owner, our_exits, np.zeros(m))
    _settle(theirs, ours, norms, unit, owner, mate, their_exits, prices)
    return mate


@jit
def _settle(
    ours: Side,
    theirs: Side,
    norms: Norms,
    unit: float,
    mate: Ints,
    owner: Ints,
    exits: Floats,
    price: Floats,
) -> Floats:
    """Bring in each of our free bars. Returns the prices at which theirs keep what they hold."""
    n, m = len(mate), len(owner)
    rows = min(n, _KEPT_COSTS // m + 1)
    market = _Market(mate, owner, exits, price, np.empty((rows, m)), np.full(rows, -1))
    whole, real = np.empty((2, m), np.int64), np.empty((2, m))
    paths = _Paths(real[0], real[0].view(np.int64), whole[0], whole[1], real[1])
    for k in range(n):  # A scattered order has shorter searches than the order of length.
        if mate[k * _PRIME % n] < 0:
            _augment(k * _PRIME % n, ours, theirs, norms, unit, market, paths)
    prices = np.empty(n)
    for i, j in enumerate(mate):
        if j < 0:
            prices[i] = -exits[i]
        else:
            edge = Side(theirs.births[j : j + 1], theirs.deaths[j : j + 1], theirs.halves)
            _edges(ours.births[i], ours.deaths[i], edge, norms, unit, prices[i : i + 1])
            prices[i] = -(prices[i] + price[j])
    return prices


@stage
def _augment(
    root: int, ours: Side, theirs: Side, norms: Norms, unit: float, market: _Market, paths: _Paths
) -> None:
    """Bring in one more bar, by the shortest path that ends at a free bar or at the diagonal."""
    mate, owner, exits, price, _, kept = market
    reach, bits, parent, settled, discounts = paths
    for j in range(len(reach)):
        reach[j] = np.inf
    # Starting above the cap keeps every length positive.
    i, j, count, length, leaver, leaving = root, -1, 0, _CAP + 1, root, np.inf
    while True:
        slot = i if i < len(kept) else i % len(kept)
        costs = market.costs[slot]
        if kept[slot] != i:
            kept[slot] = i
            _edges(ours.births[i], ours.deaths[i], theirs, norms, unit, costs)
        if j >= 0:
            settled[count], discounts[count], count = j, price[j] - length, count + 1
            length -= costs[j] + price[j]
            reach[j] = price[j] = np.inf  # So that this search never reaches it again.
        if length + exits[i] < leaving:
            leaver, leaving = i, length + exits[i]
        j = _closest(_relax(i, length, costs, price, bits, parent), bits, owner)
        length = min(reach[j], leaving)
        if length == leaving:
            j, mate[leaver] = mate[leaver], -1
            break
        if owner[j] < 0:
            break
        i = owner[j]
    for k in range(count):
        price[settled[k]] = discounts[k] + length
    while j >= 0:
        i = owner[j] = parent[j]
        mate[i], j = j, mate[i]


@stage
def _relax(i: int, length: float, costs: Floats, price: Floats, bits: Ints, parent: Ints) -> Any:
    """Shorten the paths that are shorter by way of our bar i, and return the shortest of all."""
    least = np.int64(_NEVER)
    for j in range(len(bits)):
        through = np.float64(length + (costs[j] + price[j])).view(np.int64)
        before, came = bits[j], parent[j]
        bits[j] = shortest = min(through, before)
        parent[j] = came + (i - came) * (through < before)
        least = min(least, shortest)
    return least


@stage
def _closest(least: int, bits: Ints, owner: Ints) -> Any:
    """A bar whose path has this length, and a free one if there is one."""
    m = len(bits)
    best = np.int32(2 * m)
    for j in range(m):
        rank = j + m * (owner[j] >= 0)
        best = min(best, np.int32(rank if bits[j] == least else 2 * m))
    return best - m if best >= m else best


@stage
def _in_line(ours: Side, theirs: Side) -> bool:
    """Whether all bars run upwards from one birth, as in Rips H0, or to one death, as cycles do."""
    one_birth = one_death = True
    for side in (ours, theirs):
        for bar in range(len(side.births)):
            upwards = side.births[bar] <= side.deaths[bar]
            one_birth &= upwards and side.births[bar] == ours.births[0]
            one_death &= upwards and side.deaths[bar] == ours.deaths[0]
    return one_birth or one_death


@jit
def _align(
    ours: Side, theirs: Side, norms: Norms, unit: float, exits: Floats, savings: Floats, mate: Ints
) -> None:
    """On a line, edges need never cross, so the best matching is an alignment of two sequences.

    It is traced back through a table of moves, of which only one band of rows is held at a time.
    """
    n, m = len(exits), len(savings)
    height = min(n, max(_MOST_MOVES // m, int(math.sqrt(8 * n))))
    moves, costs = np.empty((height, m), np.int8), np.empty(m)
    bests = np.zeros(((n - 1) // height + 1, m))  # Each band's row of costs, as it begins.
    for i in range((len(bests) - 1) * height):
        band, row = divmod(i, height)
        _edges(ours.births[i], ours.deaths[i], theirs, norms, unit, costs)
        _advance(bests[band + (row > 0)], costs, exits[i], savings, bests[band + 1], moves[row])
    i, j = n - 1, m - 1
    while i >= 0 and j >= 0:
        best, top = bests[i // height], i - i % height
        for row in range(top, i + 1):
            _edges(ours.births[row], ours.deaths[row], theirs, norms, unit, costs[: j + 1])
            _advance(best, costs[: j + 1], exits[row], savings, best, moves[row - top])
        while i >= top and j >= 0:
            move = moves[i - top, j]
            if move == _JOIN:
                mate[i] = j
            i, j = i - (move != _PASS_THEIRS), j - (move != _PASS_OURS)


@stage
def _advance(
    before: Floats, costs: Floats, exit_: float, savings: Floats, best: Floats, moves: Ints
) -> None:
    """Take in one more of our bars. ``best[j]`` is the least change in cost from bars up to j."""
    corner = left = 0.0
    for j in range(len(costs)):
        above, joined = before[j], corner + (costs[j] - savings[j] - exit_)
        stays = left <= min(above, joined)
        moves[j] = _PASS_THEIRS if stays else _PASS_OURS if above <= joined else _JOIN
        best[j] = left = min(left, min(above, joined))
        corner = above


@stage
def norm(x: float, y: float, ground: float) -> float:
    """The length of (x, y)."""
    high, low = max(abs(x), abs(y)), min(abs(x), abs(y))
    if ground == np.inf or low == 0:
        return high
    return high * (1 + (low / high) ** ground) ** (1 / ground)


@stage
def _powers(lengths: Floats, p: float) -> None:
    if p == 2:
        for j in range(len(lengths)):
            lengths[j] *= lengths[j]
    elif p == 0.5:
        for j in range(len(lengths)):
            lengths[j] = np.sqrt(lengths[j])
    elif p != 1:
        for j in range(len(lengths)):
            lengths[j] **= p
    for j in range(len(lengths)):
        lengths[j] = lengths[j] if lengths[j] < _CAP else _CAP


@jit
def _exits(side: Side, norms: Norms, unit: float) -> Floats:
    """The cost of sending each bar to the diagonal."""
    slant, exits = 2 ** (1 / norms.ground), np.empty(len(side.halves))
    for bar in range(len(exits)):
        exits[bar] = side.halves[bar] / unit * slant
    _powers(exits, norms.p)
    return exits


@stage
def _edges(
    birth: float, death: float, theirs: Side, norms: Norms, unit: float, out: Floats
) -> None:
    """The costs from one bar to all of theirs. The usual norms have loops that vectorise."""
    births, deaths, scale, p = theirs.births, theirs.deaths, 1 / unit, norms.p
    if norms.ground == np.inf:
        for j in range(len(out)):
            x, y = abs(births[j] - birth), abs(deaths[j] - death)
            out[j] = (x if x > y else y) * scale
    elif norms.ground == 2:
        for j in range(len(out)):
            out[j] = ((births[j] - birth) * scale) ** 2 + ((deaths[j] - death) * scale) ** 2
        p /= 2
    elif norms.ground == 1:
        for j in range(len(out)):
            out[j] = (abs(births[j] - birth) + abs(deaths[j] - death)) * scale
    else:
        for j in range(len(out)):
            out[j] = norm(births[j] - birth, deaths[j] - death, norms.ground) * scale
    _powers(out, p)
