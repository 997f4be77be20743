"""Block Lanczos: a small matrix that stands in for a centred kernel, grown by one pass at a time.

A pass costs far more in reading or computing tiles than in arithmetic. SciPy's iterative solvers
would spend one on each vector. Here a pass takes a wide block, and SciPy's dense solvers do the
rest on the small matrix (Musco and Musco 2015).
"""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from tdaflow.analysis.models.gram import Gram
from tdaflow.core.errors import InputError, SpecError
from tdaflow.core.jit import Floats
from tdaflow.core.memory import require_memory

_MOST_PASSES = 100


class Subspace(NamedTuple):
    """With K the kernel and H the centring matrix, HK·basis = basis·small + [0, remainder]."""

    basis: Floats
    """Orthonormal columns that each sum to 0."""
    small: Floats
    means: Floats
    """The column means of K·basis, which centring took away."""
    remainder: Floats
    passes: int

    def errors(self, coefficients: Floats) -> Floats:
        """For each column of coefficients, how far ``small`` is from acting as the kernel does."""
        return np.linalg.norm(self.remainder @ coefficients[-self.remainder.shape[1] :], axis=0)


def subspaces(gram: Gram, start: Floats, cure: str) -> Iterator[Subspace]:
    """Ever larger Krylov spaces of the start vectors. If there is a last one, it is exact."""
    multiply = gram.multiplier()
    basis, small, means = np.empty((gram.size, 0)), np.empty((0, 0)), np.empty(0)
    remainder = start
    for passes in count(1):
        if passes > _MOST_PASSES and not gram.is_small:
            raise InputError(f"The solver has not converged in {_MOST_PASSES} passes. {cure}")
        require_memory(
            8 * gram.size * (2 * basis.shape[1] + 6 * start.shape[1]),
            f"Pass {passes} over a matrix of {gram.size:,} diagrams",
            cure,
        )
        block = _new_directions(remainder, basis)
        if not (width := block.shape[1]):
            return
        image = multiply(block)
        basis, means = np.hstack([basis, block]), np.concatenate([means, image.mean(axis=0)])
        image -= means[-width:]
        overlaps = basis.T @ image
        small = np.pad(small, (0, width))
        small[:, -width:], small[-width:] = overlaps, overlaps.T
        remainder = image - basis @ overlaps
        yield Subspace(basis, small, means, remainder, passes)


def require_positive(name: str, value: float) -> None:
    if not isinstance(value, int | float | np.number) or not 0 < value < np.inf:
        raise SpecError(f"{name}={value!r} does not fit. Give a number above 0.")


def _new_directions(vectors: Floats, basis: Floats) -> Floats:
    """Orthonormal columns for what the vectors add to the basis and to the constants."""
    from scipy.linalg import svd

    # The first round magnifies rounding errors along with the rest, and the second removes them.
    for least in (0.0, 0.5):
        vectors = vectors - vectors.mean(axis=0)
        vectors -= basis @ (basis.T @ vectors)
        directions, lengths, _ = svd(vectors, full_matrices=False, overwrite_a=True)
        vectors = directions[:, lengths > least]
    return vectors
