"""What a Wasserstein matching pays for an edge between two bars, or from a bar to the diagonal."""

from typing import NamedTuple

import numpy as np

from tdaflow.core.jit import Floats, stage
from tdaflow.distances.matching import Side

CAP = 3.0
"""Costs are cut to this, in units that put every edge of the best matching at 2 or less."""


class Norms(NamedTuple):
    """The power of each cost, and the order of the norm in the plane."""

    p: float
    ground: float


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
        lengths[j] = lengths[j] if lengths[j] < CAP else CAP


@stage
def exit_costs(side: Side, norms: Norms, unit: float, out: Floats) -> None:
    """The cost of sending each bar to the diagonal."""
    slant = 2 ** (1 / norms.ground)
    for bar in range(len(out)):
        out[bar] = side.halves[bar] / unit * slant
    _powers(out, norms.p)


@stage
def edge_costs(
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
