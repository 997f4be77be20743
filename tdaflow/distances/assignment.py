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

from tdaflow.core.jit import Floats, Ints, inline, part, stage
from tdaflow.distances.alignment import align, in_line
from tdaflow.distances.costs import CAP, Norms, edge_costs, exit_costs
from tdaflow.distances.matching import Side

_NEVER = 2**63 - 1
_SAMPLE = 16
"""The fewest bars of a side that are worth matching ahead of the rest."""
_TIE = 4
"""Paths whose lengths differ by so few units in the last place differ only by rounding."""
_KEPT_COSTS = 2**21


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
    if in_line(ours, theirs):
        exit_costs(ours, norms, unit, exits[0, :n])
        exit_costs(theirs, norms, unit, exits[1, :m])
        align(ours, theirs, norms, unit, exits[0, :n], exits[1, :m], mate)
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
    exit_costs(ours, norms, unit, room.exits[0, : len(ours.halves)])
    exit_costs(theirs, norms, unit, room.exits[1, : len(theirs.halves)])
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
        edge_costs(ours.births[i], ours.deaths[i], theirs, norms, unit, costs)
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
    i, j, count, length, leaver, leaving = root, -1, 0, CAP + 1, root, np.inf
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
