"""Distance matrices: users' own, SciPy's, and Euclidean ones whose squares no float can hold."""

from typing import Literal

import numpy as np

from tdaflow.core.errors import InputError
from tdaflow.core.jit import Floats, jit, loop, part, plain
from tdaflow.filtrations.rips.clouds import STRIP

Metric = Literal[
    "euclidean",
    "precomputed",
    "braycurtis",
    "canberra",
    "chebyshev",
    "cityblock",
    "correlation",
    "cosine",
    "dice",
    "hamming",
    "jaccard",
    "jensenshannon",
    "mahalanobis",
    "minkowski",
    "rogerstanimoto",
    "russellrao",
    "seuclidean",
    "sokalsneath",
    "sqeuclidean",
    "yule",
]

_ROUNDING = 1e-6
"""How far two spellings of one distance may differ. It allows for single precision."""
_SAFE = 2.0**400


def matrices_at_a_time(n: int) -> int:
    """How many matrices of n points to make together, so that they stay in the cache."""
    return 2**18 // n**2 + 1


@loop
def is_tame(values: Floats) -> bool:
    """Whether the square of each difference in a flat array is safe from over- and underflow."""
    wild = False
    for i in range(len(values)):
        size = abs(values[i])
        wild |= (size > _SAFE) | (size < 1 / _SAFE) & (size > 0)
    return not wild


def euclidean(cloud: Floats) -> Floats:
    """The Euclidean distance matrix of a finite cloud, at any scale."""
    from scipy.spatial.distance import pdist, squareform

    if is_tame(plain(cloud).ravel()):
        return squareform(pdist(cloud), checks=False)
    if np.isinf(matrix := _scaled_distances(plain(cloud))).any():
        raise InputError("Two points are further apart than a float can say. Rescale the data.")
    return matrix


def distances(cloud: Floats, metric: str) -> Floats | None:
    """The distance matrix of a finite cloud, or None where the metric is not defined on it."""
    from scipy.spatial.distance import pdist, squareform

    if metric == "euclidean" or len(cloud) < 2:
        return euclidean(cloud)
    try:
        with np.errstate(all="ignore"):
            condensed = pdist(cloud, metric)
    except np.linalg.LinAlgError:  # Mahalanobis, where the covariance is singular.
        return None
    if not np.isfinite(condensed).all():
        return None
    if condensed.min() < 0:
        raise InputError(
            f"The metric {metric!r} gives the negative distance {condensed.min()} on this data. "
            "Choose a metric that suits it."
        )
    return squareform(condensed, checks=False)


def require_distances(matrices: Floats) -> None:
    """Raise `InputError`, naming an entry, unless these squares without NaN hold distances."""
    index, u, v = _first_flaw(matrices)
    if index < 0:
        return
    matrix = matrices[index]
    entry = f"Entry ({u}, {v}) of a distance matrix is {matrix[u, v]}"
    if u == v:
        raise InputError(f"{entry}, but a point is at distance 0 from itself. Zero the diagonal.")
    if matrix[u, v] < 0:
        raise InputError(
            f"{entry}, but a distance cannot be negative. Clip or shift the entries, "
            "and use inf where there is no edge."
        )
    raise InputError(
        f"{entry}, but ({v}, {u}) is {matrix[v, u]}, so it is asymmetric. "
        "Make it symmetric, for example with np.minimum(d, d.T)."
    )


@loop
def _first_flaw(matrices: Floats) -> tuple[int, int, int]:
    for index in range(len(matrices)):
        u, v = _flaw(matrices[index])
        if u >= 0:
            return index, u, v
    return -1, -1, -1


@part
def _flaw(matrix: Floats) -> tuple[int, int]:
    n, largest = len(matrix), 0.0
    for u in range(n):
        for v in range(n):
            if matrix[u, v] < 0 and u != v:
                return u, v
            largest = max(largest, matrix[u, v] if matrix[u, v] < np.inf else 0.0)
    for u in range(n):
        if abs(matrix[u, u]) > _ROUNDING * largest:
            return u, u
    for strip in range(0, n, STRIP):
        for v in range(strip, n):
            for u in range(strip, min(v, strip + STRIP)):
                a, b = matrix[u, v], matrix[v, u]
                if a != b and not abs(a - b) <= _ROUNDING * min(a, b) + _ROUNDING**2 * largest:
                    return u, v
    return -1, -1


@jit
def _scaled_distances(cloud: Floats) -> Floats:
    """Each pair is scaled by a power of two, which changes no digit of its distance."""
    n, coordinates = cloud.shape
    matrix = np.zeros((n, n))
    for u in range(n):
        for v in range(u):
            widest = square = 0.0
            for k in range(coordinates):
                widest = max(widest, abs(cloud[u, k] - cloud[v, k]))
            scale = 2.0**-600 if widest > _SAFE else 2.0**600 if widest < 1 / _SAFE else 1.0
            for k in range(coordinates):
                square += ((cloud[u, k] - cloud[v, k]) * scale) ** 2
            matrix[u, v] = matrix[v, u] = np.sqrt(square) / scale
    return matrix
