"""The Wasserstein distance: the least (Σ cost^p)^(1/p) over matchings that may use the diagonal."""

from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BeforeValidator, Field

from tdaflow.core.bars import Bars
from tdaflow.core.errors import InputError
from tdaflow.core.jit import Floats, Ints, jit
from tdaflow.distances.assignment import assign
from tdaflow.distances.base import Cost, Order
from tdaflow.distances.costs import Norms, norm
from tdaflow.distances.matching import MatchingDistance, Ranked, Side, parts
from tdaflow.distances.pairs import add_power
from tdaflow.distances.zorder import z_order


def _order_named(name: object) -> object:
    orders = {"l1": 1, "l2": 2, "euclidean": 2, "linf": np.inf}
    return orders.get(name.lower(), name) if isinstance(name, str) else name


class Wasserstein(MatchingDistance):
    """The p-norm of the costs in the best matching, exactly, in bounded memory.

    Examples
    --------
    >>> import tdaflow as tda
    >>> tda.Wasserstein()([[(0, 4), (1, 2)]], [[(0, 5)], []])
    array([[1.5, 2.5]])
    """

    p: Annotated[float, Field(ge=1, allow_inf_nan=False)] = 1.0
    """The power of each cost. The limit for large p is `Bottleneck`."""
    ground: Annotated[Order, BeforeValidator(_order_named)] = np.inf
    """The norm that gives the cost between two bars: its order, or l1, l2, euclidean or linf."""

    def cost(self, bars: float) -> Cost:
        entry = 5e-9 if self.p in (1, 2) and self.ground in (1, 2, np.inf) else 3e-8
        seconds = 1e-6 + 2e-7 * bars + entry * bars**2 + 3e-12 * bars**3
        return Cost(seconds, 2e-7 * bars, 16 + 24 * bars)

    def _order(self, bars: Bars) -> Ints:
        return z_order(bars)

    def compare_pairs(self, a: Ranked, b: Ranked, rows: Ints, cols: Ints) -> Floats:
        return _distances(a, b, rows, cols, Norms(self.p, self.ground))

    def matching(self, a: ArrayLike, b: ArrayLike) -> Ints:
        """The best matching of two diagrams, as rows of (bar of ``a``, bar of ``b``).

        -1 stands for the diagonal, and for the partner that a surplus infinite bar lacks.
        Bars that ``essential`` drops do not appear.

        Examples
        --------
        >>> import tdaflow as tda
        >>> tda.Wasserstein().matching([(1, 2), (0, 4)], [(0, 5)]).tolist()
        [[0, -1], [1, 0]]
        """
        given = Bars.from_list([a, b])
        if given.missing.any():
            raise InputError("A missing diagram has no matching. Pass two (n, 2) arrays.")
        bars = self.admit(given)
        block = self.summarise(bars)
        mates = _match(block, Norms(self.p, self.ground))
        names = np.arange(len(given.points)) - given.offsets[given.owners]
        if len(bars.points) < len(given.points):
            names = names[given.deaths < np.inf]
        ours, theirs = np.split(names[self._order(bars)], [len(mates)])
        matched = np.stack([ours, np.append(theirs, -1)[mates]], axis=1)[ours.argsort()]
        left = np.setdiff1d(theirs, matched[:, 1])
        return np.concatenate([matched, np.stack([np.full_like(left, -1), left], axis=1)])


@jit
def _distances(a: Ranked, b: Ranked, rows: Ints, cols: Ints, norms: Norms) -> Floats:
    distances = np.full(len(rows), np.inf)
    for pair in range(len(rows)):
        (our_births, ours), (their_births, theirs) = parts(a, rows[pair]), parts(b, cols[pair])
        if len(our_births) == len(their_births):
            total, unit = 1.0, _solve(ours, theirs, norms)[0]
            if norms.p == 1:
                total, unit = unit, 1.0
            for bar in range(len(our_births)):
                gap = abs(our_births[bar] - their_births[bar])
                total, unit = add_power(total, unit, 1.0, gap, norms.p)
            distances[pair] = unit * total ** (1 / norms.p)
    return distances


def _match(block: Ranked, norms: Norms) -> Ints:
    """For each bar of a block's first diagram, its place in the second, or -1."""
    (our_births, ours), (their_births, theirs) = parts(block, 0), parts(block, 1)
    infinite, finite = np.arange(len(our_births)), _solve(ours, theirs, norms)[1]
    infinite[len(their_births) :] = -1
    return np.concatenate([infinite, np.where(finite < 0, -1, finite + len(their_births))])


@jit
def _solve(ours: Side, theirs: Side, norms: Norms) -> tuple[float, Ints]:
    """The distance between two sets of finite bars, and the mate of each of ours."""
    mate = np.full(len(ours.halves), -1)
    distance = _value(ours, theirs, mate, norms)
    if len(ours.halves) and len(theirs.halves):
        unit, slant = 0.0, 2 ** (1 / norms.ground)
        for side in (ours, theirs):
            for half in side.halves:
                unit = max(unit, slant * half)
        # Rounding is relative to the unit. If the distance proves far smaller, as when two huge
        # bars match, then it is a better unit, and the costs far above it no longer matter.
        while distance > 0:
            mate = assign(ours, theirs, norms, unit)
            distance = _value(ours, theirs, mate, norms)
            if not (distance / unit) ** norms.p < 1e-3:
                break
            unit = distance
    return distance, mate


@jit
def _value(ours: Side, theirs: Side, mate: Ints, norms: Norms) -> float:
    """The cost of a matching, from its own edges alone."""
    slant, taken = 2 ** (1 / norms.ground), np.zeros(len(theirs.halves), np.bool_)
    total = unit = 0.0
    for i, j in enumerate(mate):
        cost = slant * ours.halves[i]
        if j >= 0:
            x, y = ours.births[i] - theirs.births[j], ours.deaths[i] - theirs.deaths[j]
            cost, taken[j] = norm(x, y, norms.ground), True
        total, unit = add_power(total, unit, 1.0, cost, norms.p)
    for j in range(len(taken)):
        if not taken[j]:
            total, unit = add_power(total, unit, 1.0, slant * theirs.halves[j], norms.p)
    return unit * total ** (1 / norms.p)
