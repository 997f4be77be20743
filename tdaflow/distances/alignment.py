"""The best matching of bars that lie on one line, in time proportional to the number of pairs."""

import math

import numpy as np

from tdaflow.core.jit import Floats, Ints, jit, stage
from tdaflow.distances.costs import Norms, edge_costs
from tdaflow.distances.matching import Side

_MOST_MOVES = 2**24
_PASS_THEIRS, _PASS_OURS, _JOIN = range(3)


@stage
def in_line(ours: Side, theirs: Side) -> bool:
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
def align(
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
        edge_costs(ours.births[i], ours.deaths[i], theirs, norms, unit, costs)
        _advance(bests[band + (row > 0)], costs, exits[i], savings, bests[band + 1], moves[row])
    i, j = n - 1, m - 1
    while i >= 0 and j >= 0:
        best, top = bests[i // height], i - i % height
        for row in range(top, i + 1):
            edge_costs(ours.births[row], ours.deaths[row], theirs, norms, unit, costs[: j + 1])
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
