"""Sums of Gaussians, Σ w w' exp(-|x - y|²/2s²), term by term over the bars that are near."""

from functools import partial

import numpy as np

from tdaflow.core.elementary import fall, rise
from tdaflow.core.jit import Bools, Floats, Ints, jit, stage
from tdaflow.distances.pairs import count
from tdaflow.distances.points import Masses, difference
from tdaflow.kernels.lattice import Gaussian

_REACH = 8.5
"""Bars further apart than this many s add less than 1e-15."""
_CROWD = 4
"""With this many bars of each diagram near it, a bar is cheaper on a lattice."""
_STRIDE = 1_000_003


def crowded(masses: Masses, gaussian: Gaussian) -> Bools:
    """Which bars have many others in their own square of the plane, and the eight around it."""
    # Squares are counted in a hash table. A collision can only put a stray on the lattice.
    side, slots = _REACH * gaussian.s, 2 * len(masses.weights) + 1021
    across, up = (
        np.floor(axis.clip(-(2**52) * side, 2**52 * side) / side).astype(np.int64) % slots
        for axis in (masses.births, masses.deaths)
    )
    squares = (across * _STRIDE + up) % slots
    near = np.bincount(squares, minlength=slots)
    for shift in (1, _STRIDE):
        near = near + np.roll(near, shift) + np.roll(near, -shift)
    return near[squares] >= _CROWD * count(masses)


@jit
def direct_sums(a: Masses, b: Masses, gaussian: Gaussian, rows: Ints, cols: Ints) -> Floats:
    """The sum for each of some pairs. It is quickest with the fewer bars in ``a``."""
    sums = np.empty(len(rows))
    for pair in range(len(rows)):
        sums[pair] = _sum(a, rows[pair], b, cols[pair], gaussian)[0]
    return sums


@jit
def direct_gaps(
    a: Masses, b: Masses, gaussian: Gaussian, rows: Ints, cols: Ints
) -> tuple[Floats, Floats]:
    """For each pair's difference with itself: the sum, and the sum of the sizes of its terms."""
    squares, terms = np.empty(len(rows)), np.empty(len(rows))
    for pair in range(len(rows)):
        signed, only = difference(a, rows[pair], b, cols[pair]), np.int64(0)
        squares[pair], terms[pair] = _sum(signed, only, signed, only, gaussian)
    return squares, terms


@partial(stage, fastmath={"reassoc", "contract"})
def _sum(a: Masses, row: int, b: Masses, col: int, gaussian: Gaussian) -> tuple[float, float]:
    """Deaths ascend, so those of ``b`` within reach of a bar run from ``first`` to ``last``."""
    scale, reach = 1 / gaussian.s, _REACH * gaussian.s
    first = last = np.uint64(b.offsets[col])
    stop, total, size = np.uint64(b.offsets[col + 1]), 0.0, 0.0
    for i in range(a.offsets[row], a.offsets[row + 1]):
        birth, death, weight = a.births[i], a.deaths[i], a.weights[i]
        while first < stop and _gap(death, b.deaths[first], 1.0) > reach:
            first += np.uint64(1)
        last = max(first, last)
        while last < stop and _gap(b.deaths[last], death, 1.0) <= reach:
            last += np.uint64(1)
        length = _gap(death, birth, scale)
        for j in range(first, last):
            x, y = _gap(b.births[j], birth, scale), _gap(b.deaths[j], death, scale)
            term = weight * b.weights[j] * fall((x * x + y * y) / 2)
            if gaussian.odd:
                term *= rise(length * _gap(b.deaths[j], b.births[j], scale))
            total, size = total + term, size + abs(term)
    return total, size


@partial(stage, forceinline=True, fastmath=False)
def _gap(x: float, y: float, scale: float) -> float:
    """Kept from reordering, because only a difference taken first survives a large offset."""
    return (x - y) * scale
