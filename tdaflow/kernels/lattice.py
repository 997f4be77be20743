"""Features whose inner product is a sum of Gaussians, Σ w w' exp(-|x - y|²/2s²).

A Gaussian is the integral of a product of two narrower ones, and on such an integral the
trapezoid rule converges exponentially. So a diagram's features are its narrow Gaussians, summed at
the nodes of a lattice.

The lattice runs along the diagonal (u = b + d) and across it (v = d - b). It depends on s alone,
and a block keeps only the nodes that its bars reach.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tdaflow.core.jit import Floats, Ints, inline, jit, plain
from tdaflow.distances.pairs import count
from tdaflow.distances.points import Masses, two_sum

_SPACING = 0.4 * math.sqrt(2)
"""Between nodes, in units of s. The trapezoid rule is then off by 1e-13."""
_REACH = 14
"""Nodes that a bar reaches on each side. Beyond them, it is below 1e-13."""
_GRAIN = 4
_WIDTH = 2 * _REACH + _GRAIN
"""A bar covers a square of nodes. Its corner is a multiple of the grain, so that bars share it."""


class Gaussian(NamedTuple):
    """With ``odd``, each bar has a mirror image of the opposite weight, and must run upwards."""

    s: float
    odd: bool


class Lattice(NamedTuple):
    """The nodes that a block's bars reach. Node i + jι is at (u, v) = (i + ½, j + ½) spacings."""

    nodes: NDArray[np.complex128]
    """In ascending order, so row after row of equal u."""
    spacing: float
    corners: NDArray[np.complex128]
    corner_of: Ints
    """Which of those corners each bar has."""
    starts: Ints
    """For each corner, where each row of its square starts among the nodes."""


def partners_of(a: Lattice, b: Lattice) -> Ints:
    """For each node of ``a``, its place in ``b``, or -1."""
    places = b.nodes.searchsorted(a.nodes)
    return np.where(np.append(b.nodes, np.inf)[places] == a.nodes, places, -1)


def lattice_of(masses: Masses, gaussian: Gaussian, most: float) -> Lattice | None:
    """The nodes that these bars reach, unless they are more than ``most``."""
    # With few digits in the spacing and in the index of a node, its position is exact.
    fraction, exponent = math.frexp(_SPACING * gaussian.s)
    spacing = math.ldexp(math.floor(64 * fraction) / 64, exponent)
    births, deaths = masses.births, masses.deaths
    if max(abs(births).max(initial=0), abs(deaths).max(initial=0)) > 2**44 * spacing:
        return None
    along, across = (
        (np.round(axis / spacing) - _REACH) // _GRAIN * _GRAIN
        for axis in (deaths + births, deaths - births)
    )
    if gaussian.odd:
        across = np.maximum(across, 0)
    corners, corner_of = np.unique(along + 1j * across, return_inverse=True)
    if _GRAIN**2 * len(corners) > most:
        return None
    # From its corner, a bar covers _WIDTH runs of _WIDTH nodes. Runs in one row overlap.
    runs, run_of = np.unique(corners[:, None] + np.arange(_WIDTH), return_inverse=True)
    ahead = np.diff(runs, prepend=-(2.0**50))
    fresh = np.where(ahead.real == 0, np.minimum(ahead.imag, _WIDTH), _WIDTH).astype(np.int64)
    starts, total = fresh.cumsum() - _WIDTH, fresh.sum()
    if total > most:
        return None
    nodes = runs.repeat(fresh) + 1j * (np.arange(total) - starts.repeat(fresh))
    starts = starts[run_of].reshape(-1, _WIDTH)
    return Lattice(nodes, spacing, corners, plain(corner_of, np.int64), starts)


def features_of(
    masses: Masses, gaussian: Gaussian, lattice: Lattice, places: Ints | None = None
) -> Floats:
    """A row for each diagram, with its features at all the nodes, or at these ascending places."""
    places = np.arange(len(lattice.nodes)) if places is None else places
    if not len(places):
        return np.zeros((count(masses), 0))
    # A margin takes the ends of the runs that lie partly outside.
    first = places[0] - _WIDTH
    features = np.zeros((count(masses), places[-1] + _WIDTH - first))
    _spread(masses, gaussian, lattice, first, features)
    return features.take(places - first, axis=1)


@jit
def _spread(
    masses: Masses, gaussian: Gaussian, lattice: Lattice, first: int, features: Floats
) -> None:
    """Add each bar's narrow Gaussian, which is a profile along times a profile across."""
    _, spacing, corners, corner_of, starts = lattice
    unit, last = math.sqrt(2) * gaussian.s, first + features.shape[1] - _WIDTH
    step = spacing / unit
    squares, along, across = np.empty(_WIDTH), np.empty(_WIDTH), np.empty(_WIDTH)
    for k in range(_WIDTH):
        squares[k] = math.exp(-((k * step) ** 2))
    for diagram in range(len(features)):
        row = features[diagram]
        for bar in range(masses.offsets[diagram], masses.offsets[diagram + 1]):
            birth, death, corner = masses.births[bar], masses.deaths[bar], corner_of[bar]
            if starts[corner, -1] < first or starts[corner, 0] > last:
                continue
            u, v = (corners[corner].real + 0.5) * spacing, (corners[corner].imag + 0.5) * spacing
            _profile(_beyond(death, birth, u) / unit, step, squares, along)
            _profile(_beyond(death, -birth, v) / unit, step, squares, across)
            if gaussian.odd:
                _subtract_mirror((death - birth) / unit, v / unit, step, across)
            weight = masses.weights[bar] * step / math.sqrt(math.pi / 2)
            for i in range(_WIDTH):
                if first <= starts[corner, i] <= last:
                    start, height = np.uint64(starts[corner, i] - first), weight * along[i]
                    for j in range(_WIDTH):
                        row[start + np.uint64(j)] += height * across[j]


_two_sum = jit(two_sum)


@inline
def _beyond(x: float, y: float, node: float) -> float:
    """x + y - node, to full precision however far from 0 the node is."""
    total, lost = _two_sum(x, y)
    return (total - node) + lost


@inline
def _profile(x: float, step: float, squares: Floats, out: Floats) -> None:
    """exp(-(x - k step)²) for each k, from two exponentials."""
    value, ratio = math.exp(-x * x), math.exp(2 * x * step)
    for k in range(_WIDTH):
        out[k] = value * squares[k]
        value *= ratio


@inline
def _subtract_mirror(v: float, first: float, step: float, out: Floats) -> None:
    """Multiply by 1 - exp(-4 v y) at each node y, which keeps the digits of a very short bar."""
    share, gain = -math.expm1(-4 * v * first), -math.expm1(-4 * v * step)
    for k in range(_WIDTH):
        out[k] *= share
        share += gain * (1 - share)
