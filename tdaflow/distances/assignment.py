"""The matching of two sets of finite bars with the least Σ cost^p.

Our bars i are assigned to their bars j one at a time, along shortest augmenting paths, as in the
Hungarian method. The diagonal needs no rows or columns of its own: each of our bars may leave for
it at its own cost. That leaves out what their bars cost if nobody takes them. So the sides then
change places, and each of their bars that is still free is brought in the same way.

Any prices will do at the start, if none is below minus its bar's cost of leaving. Good ones keep
the paths short. So an even sample of both sides is matched first, and then doubled again and again:
each matching is kept, and its prices say what the new bars are worth.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from tdaflow.core.jit import Floats, Ints, inline, jit, part, stage
from tdaflow.distances.matching import Side

_CAP = 3.0
"""Costs are cut to this, in units that put every edge of the best matching at 2 or less."""

_NEVER = 2**63 - 1
_SAMPLE = 16
"""The fewest bars of a side that are worth matching ahead of the rest."""
_TIE = 4
"""Paths whose lengths differ by so few units in the last place differ only by rounding."""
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
    """The k-th run of ``costs`` is from our bar ``kept[k]``. Not all may fit."""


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


class _Room(NamedTuple):
    """The memory of an assignment. The first three have a row for each side."""

    mates: Ints
    exits: Floats
    prices: Floats
    costs: Floats
    kept: Ints
    paths: _Paths


@inline
def assign(ours: Side, theirs: Side, norms: Norms, unit: float) -> Ints:
    """The mate of each of our bars, or -1, to within rounding errors relative to unit^p.

    It is quickest with both sides in `z_order`.
    """
    n, m, unit = len(ours.halves), len(theirs.halves), max(unit, 1e-308)  # 1/unit must be finite.
    whole, real = np.full((8, max(n, m)), -1), np.zeros((12, max(n, m)))
    mate, mates, names, kept = whole[0, :n], whole[1:3], whole[3:5], whole[5]
    exits, prices, copies, reach = real[:2], real[2:4], real[4:10], real[10]
    if _in_line(ours, theirs):
        _exits(ours, norms, unit, exits[0, :n])
        _exits(theirs, norms, unit, exits[1, :m])
        _align(ours, theirs, norms, unit, exits[0, :n], exits[1, :m], mate)
        return mate
    our_copy = Side(copies[0, :n], copies[1, :n], copies[2, :n])
    their_copy = Side(copies[3, :m], copies[4, :m], copies[5, :m])
    _scatter(ours, our_copy, names[0])
    _scatter(theirs, their_copy, names[1])
    costs = np.empty(min(n * m, _KEPT_COSTS + max(n, m)))
    paths = _Paths(reach, reach.view(np.int64), whole[6], whole[7], real[11])
    _refine(our_copy, their_copy, norms, unit, _Room(mates, exits, prices, costs, kept, paths))
    for i in range(n):
        mate[names[0, i]] = names[1, mates[0, i]] if mates[0, i] >= 0 else -1
    return mate


@stage
def _scatter(side: Side, out: Side, names: Ints) -> None:
    """Copy bars in bit-reversed order: every second one comes first, every fourth before that.

    ``names`` gets the place that each had before.
    """
    size, count, step = len(side.halves), 1, 1
    while step < size:
        step *= 2
    names[0] = 0
    while step > 1:
        step //= 2
        for k in range(count):
            if names[k] + step < size:
                names[count], count = names[k] + step, count + 1
    for k, bar in enumerate(names[:size]):
        out.births[k], out.deaths[k] = side.births[bar], side.deaths[bar]
        out.halves[k] = side.halves[bar]


@stage
def _refine(ours: Side, theirs: Side, norms: Norms, unit: float, room: _Room) -> None:
    """Match ever larger samples, which `_scatter` put first: bring in our bars, then theirs."""
    _exits(ours, norms, unit, room.exits[0, : len(ours.halves)])
    _exits(theirs, norms, unit, room.exits[1, : len(theirs.halves)])
    stride, priced = 1, 0
    while min(len(ours.halves), len(theirs.halves)) >= 2 * stride * _SAMPLE:
        stride *= 2
    while stride:
        for us in range(2):
            n, m = math.ceil(len(ours.halves) / stride), math.ceil(len(theirs.halves) / stride)
            market = _open(room, us, n, m)
            if us == 0 and priced:  # The first prices are equal: each bar wants its nearest.
                _appraise(ours, theirs, norms, unit, market, room.prices[0, :priced], room.exits[1])
            for i in range(n):
                if market.mate[i] < 0:
                    _augment(i, ours, theirs, norms, unit, market, room.paths)
            if us == 0:
                _settle(ours, theirs, norms, unit, market, room.prices[0, :n])
                priced = n
            ours, theirs = theirs, ours
        stride //= 2


@part
def _open(room: _Room, us: int, n: int, m: int) -> _Market:
    """The market in which the first n bars of one side choose among the first m of the other."""
    kept, them = room.kept[: min(n, len(room.costs) // m)], 1 - us
    for slot in range(len(kept)):
        kept[slot] = -1
    owner, price = room.mates[them, :m], room.prices[them, :m]
    return _Market(room.mates[us], owner, room.exits[us], price, room.costs, kept)


@stage
def _appraise(
    ours: Side, theirs: Side, norms: Norms, unit: float, market: _Market, own: Floats, exits: Floats
) -> None:
    """Give their bars the lowest prices that tempt none of ours that has its ``own`` price."""
    price = market.price
    for j in range(len(price)):
        price[j] = -exits[j]
    for i, ask in enumerate(own):
        costs = market.costs[_fetch(i, ours, theirs, norms, unit, market) :]
        for j in range(len(price)):
            bid, before = -(costs[j] + ask), price[j]
            price[j] = bid if bid > before else before


@stage
def _settle(
    ours: Side, theirs: Side, norms: Norms, unit: float, market: _Market, own: Floats
) -> None:
    """Price our bars, so that each of theirs that is taken holds the one that it wants."""
    for i in range(len(own)):
        j, own[i] = market.mate[i], -market.exits[i]
        if j >= 0:
            cost = market.costs[_fetch(i, ours, theirs, norms, unit, market) + j]
            own[i] = -(cost + market.price[j])


@part
def _fetch(i: int, ours: Side, theirs: Side, norms: Norms, unit: float, market: _Market) -> int:
    """Where the costs from our bar i to all of theirs start, once they are among those kept."""
    slot, m = i if i < len(market.kept) else i % len(market.kept), len(market.price)
    if market.kept[slot] != i:
        market.kept[slot] = i
        costs = market.costs[slot * m : (slot + 1) * m]
        _edges(ours.births[i], ours.deaths[i], theirs, norms, unit, costs)
    return slot * m


@stage
def _augment(
    root: int, ours: Side, theirs: Side, norms: Norms, unit: float, market: _Market, paths: _Paths
) -> None:
    """Bring in one more bar, by the shortest path that ends at a free bar or at the diagonal."""
    mate, owner, exits, price, _, _ = market
    reach, bits, parent, settled, discounts = paths
    bits = bits[: len(price)]
    for j in range(len(price)):
        reach[j] = np.inf
    # Starting above the cap keeps every length positive.
    i, j, count, length, leaver, leaving = root, -1, 0, _CAP + 1, root, np.inf
    while True:
        costs = market.costs[_fetch(i, ours, theirs, norms, unit, market) :]
        if j >= 0:  # The path came to i by taking its j.
            settled[count], discounts[count] = j, price[j] - length
            count += 1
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
        # Free bars rank first. A minimum over ranks vectorises, where a search would not.
        rank, slack = (j, _TIE) if owner[j] < 0 else (m + j, 0)
        best = min(best, np.int32(rank if bits[j] - least <= slack else 2 * m))
    return best - m if best >= m else best


@stage
def _in_line(ours: Side, theirs: Side) -> bool:
    """Whether all bars run upwards, longest first, from one birth as in Rips H0 or to one death."""
    one_birth = one_death = True
    for births, deaths, _ in (ours, theirs):
        for bar in range(len(births)):
            last = max(bar - 1, 0)
            nested = births[last] <= births[bar] <= deaths[bar] <= deaths[last]
            one_birth &= nested and births[bar] == ours.births[0]
            one_death &= nested and deaths[bar] == ours.deaths[0]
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


@stage
def _exits(side: Side, norms: Norms, unit: float, out: Floats) -> None:
    """The cost of sending each bar to the diagonal."""
    slant = 2 ** (1 / norms.ground)
    for bar in range(len(out)):
        out[bar] = side.halves[bar] / unit * slant
    _powers(out, norms.p)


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
