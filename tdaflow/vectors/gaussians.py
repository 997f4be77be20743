"""Gaussians and their integrals at many bars, accurate to rounding.

Each result has a column for each bar, so that its loops are long enough to vectorise.
"""

import math
from functools import partial

import numpy as np

from tdaflow.core.elementary import fall
from tdaflow.core.jit import Floats, inline, jit

_REACH, _NODES = 8.5, 24
"""Beyond this many standard deviations lies less than a rounding. Table rows for each."""


@jit
def falls(values: Floats) -> Floats:
    """Replace each x ≥ 0 of a matrix by exp(-x)."""
    flat = values.reshape(-1)
    for index in range(len(flat)):
        flat[index] = fall(flat[index])
    return values


@jit
def scaled_squares(xs: Floats, ys: Floats, centres: Floats, scales: Floats) -> Floats:
    """|(point - centre) × scale|², a row for each centre. Centres and scales are ``(k, 2)``."""
    squares = np.empty((len(centres), len(xs)))
    for k in range(len(centres)):
        x, y, across, up = centres[k, 0], centres[k, 1], scales[k, 0], scales[k, 1]
        for point in range(len(xs)):
            squares[k, point] = ((xs[point] - x) * across) ** 2 + ((ys[point] - y) * up) ** 2
    return squares


@jit
def bells(centres: Floats, grid: Floats, width: float) -> Floats:
    """exp(-((x - centre) / width)²), a row for each x of a grid."""
    values, scale = np.empty((len(grid), len(centres))), 1 / width
    for cell, x in enumerate(grid):
        for bar in range(len(centres)):
            values[cell, bar] = fall(((x - centres[bar]) * scale) ** 2)
    return values


def pixel_masses(centres: Floats, edges: Floats, sigma: float) -> Floats:
    """The mass of N(centre, σ²) between each two neighbouring edges, a row for each pixel."""
    return _masses(centres, edges, sigma, _TAYLOR)


@partial(jit, fastmath={"contract"})
def _masses(centres: Floats, edges: Floats, sigma: float, taylor: Floats) -> Floats:
    masses, scale = np.empty((len(edges) - 1, len(centres))), min(1 / sigma, 1e308)
    for bar in range(len(centres)):
        below = _normal_cdf((edges[0] - centres[bar]) * scale, taylor)
        for pixel in range(len(edges) - 1):
            above = _normal_cdf((edges[pixel + 1] - centres[bar]) * scale, taylor)
            masses[pixel, bar], below = max(above - below, 0.0), above
    return masses


@inline
def _normal_cdf(z: float, taylor: Floats) -> float:
    if not -_REACH < z < _REACH:
        return 1.0 if z > 0 else 0.0
    node = int(z * _NODES + (_REACH * _NODES + 0.5))
    step, value = z - (node - _REACH * _NODES) * (1 / _NODES), 0.0
    for order in range(8):
        value = value * step + taylor[np.uint64(node), order]
    return value


def _taylor_table() -> Floats:
    """About each node, the series of the normal distribution function, highest order first."""
    nodes = np.arange(-_REACH * _NODES, _REACH * _NODES + 1) / _NODES
    # The k-th derivative of the density is the density times (-1)^k He_k, a Hermite polynomial.
    before, derivative = np.zeros_like(nodes), np.exp(-(nodes**2) / 2) / math.sqrt(2 * math.pi)
    columns = [np.array([math.erfc(-node / math.sqrt(2)) / 2 for node in nodes])]
    for k in range(7):
        columns.append(derivative / math.factorial(k + 1))
        before, derivative = derivative, -nodes * derivative - k * before
    return np.column_stack(columns[::-1])


_TAYLOR = _taylor_table()
