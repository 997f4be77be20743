"""Kernel principal components (Schölkopf, Smola and Müller 1998), and Nyström features.

If u is a unit eigenvector of the centred kernel with eigenvalue λ, the diagrams lie at √λ·u along
that component. Nyström features (Williams and Seeger 2001) are all the components of a sample.
"""

from collections.abc import Hashable
from typing import Any

import numpy as np
import xarray as xr

from tdaflow.analysis.models.gram import Gram
from tdaflow.analysis.models.krylov import require_positive, subspaces
from tdaflow.analysis.models.projection import dataset, fitted_model, project
from tdaflow.core.errors import InputError
from tdaflow.core.jit import Floats
from tdaflow.core.memory import require_memory
from tdaflow.lazy.pairs import pairwise
from tdaflow.lazy.pairs.comparison import Comparison, require_count

_SPARE_VECTORS = 64
"""They save passes, which is worth their arithmetic only if the matrix is not in memory."""


def kernel_pca(
    matrix: Any, components: int = 2, *, tolerance: float = 1e-8, seed: int = 0
) -> xr.Dataset:
    """The leading principal components of a kernel matrix of any size, in a few passes over it.

    Parameters
    ----------
    matrix
        A kernel from `pairwise`. Save one that is beyond memory, or each pass computes it anew.
    tolerance
        The error that an eigenvector may leave, as a share of the largest eigenvalue.

    Returns
    -------
    Dataset
        ``embedding``, with NaN for a missing diagram; ``eigenvalue``; and what `project` needs.
        A component whose eigenvalue is not positive is 0 throughout.

    Examples
    --------
    >>> import tdaflow as tda
    >>> matrix = tda.pairwise([[(0, 1)], [(0, 1)], None, [(0, 5.5)]], tda.BettiKernel())
    >>> tda.kernel_pca(matrix, components=1)["embedding"].values.ravel()
    array([-1., -1., nan,  2.])
    """
    from scipy.linalg import eigh

    require_count("components", components)
    require_count("seed", seed, least=0)
    require_positive("tolerance", tolerance)
    gram = Gram.of(matrix)
    if components >= gram.size:
        raise InputError(f"{gram.size} diagrams have {gram.size - 1} components. Ask for fewer.")
    width = min(components if gram.is_small else 2 * components + _SPARE_VECTORS, gram.size - 1)
    start = np.random.default_rng(seed).standard_normal((gram.size, width))
    for space in subspaces(gram, start, "Raise the tolerance, or ask for fewer components."):
        order = len(space.small)
        values, vectors = eigh(space.small, subset_by_index=(order - components, order - 1))
        if space.errors(vectors).max() <= max(tolerance * values[-1], gram.noise):
            break
    values, vectors = np.where(values > gram.noise, values, 0)[::-1], vectors[:, ::-1]
    axes = space.basis @ vectors
    scales = _scales(axes, values)
    results = {
        "embedding": ((gram.dim, "component"), gram.spread(axes * scales * values)),
        "eigenvalue": ("component", values),
    }
    model = fitted_model(gram, axes * scales, -space.means @ vectors * scales, "component", results)
    return model.assign_attrs(passes=space.passes)


def nystrom(
    diagrams: Any, kernel: Any, landmarks: int = 256, dim: Hashable = None, *, seed: int = 0
) -> xr.Dataset:
    """Features on which a linear SVM or SVR acts nearly as the kernel's own would.

    Each diagram meets only a random sample of ``landmarks``, so no full matrix is computed.

    Returns
    -------
    Dataset
        Lazy ``features``, with NaN for a missing diagram; the ``position`` of each landmark; and
        what `project` needs for a matrix against the landmarks. Inner products of features
        approach the kernel, centred on the mean of the landmarks.

    Examples
    --------
    >>> import tdaflow as tda
    >>> diagrams = [[(0, n)] for n in range(1, 100)]
    >>> tda.nystrom(diagrams, tda.BettiKernel(), landmarks=10)["features"].shape
    (99, 9)
    """
    from scipy.linalg import eigh

    require_count("landmarks", landmarks, least=2)
    require_count("seed", seed, least=0)
    comparison = Comparison.of(diagrams, kernel, dim=dim)
    rows, dim, length = comparison.rows, comparison.dim, comparison.shape[-1]
    count = min(landmarks, length)
    require_memory(48 * count**2, f"A matrix of {count:,} landmarks", "Use fewer.")
    positions = np.sort(np.random.default_rng(seed).choice(length, count, replace=False))
    sample = rows.isel({dim: positions}).compute()
    gram = Gram.of(pairwise(sample, kernel, dim=dim).compute())

    inner, means = gram.centred()
    values, axes = eigh(inner)
    kept = np.flatnonzero(values > gram.noise)[::-1]
    if not len(kept):
        raise InputError("The kernel sees no difference between the landmarks. Use more, or refit.")
    axes = axes[:, kept] - axes[:, kept].mean(axis=0)
    weights = axes * _scales(axes, values[kept])
    results = {"position": (gram.matrix.dims[1], positions)}
    model = fitted_model(gram, weights, -means @ weights, "feature", results)
    model = model.drop_dims([dim], errors="ignore")
    features = project(model, pairwise(rows, kernel, sample, dim))
    variables = {str(name): array.variable for name, array in model.data_vars.items()}
    coords = model.coords.assign(features.coords)
    return dataset({"features": features.variable, **variables}, coords, features.attrs)


def _scales(axes: Floats, values: Floats) -> Floats:
    """±1/√λ for each axis, with the sign that makes its largest entry positive; 0 if λ is."""
    signs = np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(values))])
    return np.divide(signs, np.sqrt(values), out=np.zeros(len(values)), where=values > 0)
