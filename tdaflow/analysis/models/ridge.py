"""Kernel ridge regression, with an intercept that is not penalised.

The weights w solve (HKH + αI)w = Hy, where H centres. They sum to 0, so a conditionally definite
kernel serves as well as a positive one.
"""

from typing import Any

import numpy as np
import xarray as xr

from tdaflow.analysis.models.gram import Gram
from tdaflow.analysis.models.krylov import require_positive, subspaces
from tdaflow.analysis.models.projection import fitted_model
from tdaflow.core.errors import InputError
from tdaflow.core.jit import Floats
from tdaflow.lazy.pairs.comparison import require_count

_WIDTH = 128
"""Random vectors beside the targets. They find the large eigenvalues, as a preconditioner would."""
_FEW = 1000
_PASSES_PER_ROW = 1 / 40
"""In memory, so many passes cost half as much as to factorise the matrix."""


def kernel_ridge(
    matrix: Any, targets: Any, alpha: float = 1.0, *, tolerance: float = 1e-6, seed: int = 0
) -> xr.Dataset:
    """Regress on a kernel matrix of any size, in passes over it.

    Parameters
    ----------
    matrix
        A kernel from `pairwise`. Save one that is beyond memory, or each pass computes it anew.
    targets
        A number for each diagram, or the name of a coordinate. Those with NaN are left out.
    alpha
        The penalty, in the units of the kernel. The smaller it is, the more passes are needed.
    tolerance
        The residual that the weights may leave, as a share of the centred targets.

    Returns
    -------
    Dataset
        ``fitted`` values, with NaN for a diagram that was left out, and what `project` needs.

    Examples
    --------
    >>> import tdaflow as tda
    >>> matrix = tda.pairwise([[(0, 1)], [(0, 5)]], tda.BettiKernel())
    >>> tda.kernel_ridge(matrix, [10, 50], alpha=4)["fitted"].values
    array([20., 40.])
    """
    require_positive("alpha", alpha)
    require_positive("tolerance", tolerance)
    require_count("seed", seed, least=0)
    gram, targets = Gram.of(matrix).labelled(targets)
    targets = as_numbers(targets)
    centred = targets - targets.mean()
    solution = _in_passes(gram, centred, alpha, tolerance, seed)
    weights, level, passes = solution or _at_once(gram, centred, alpha)
    results = {"fitted": (gram.dim, gram.spread(targets - alpha * weights))}
    model = fitted_model(gram, weights, targets.mean() - level, None, results)
    return model.assign_attrs(alpha=alpha, passes=passes)


def as_numbers(targets: Any) -> Floats:
    """The targets of a regression."""
    numbers = np.array(targets.tolist())
    if numbers.dtype.kind not in "biuf" or not np.isfinite(numbers).all():
        raise InputError("Regression needs finite numbers as targets. Give NaN for unknown ones.")
    return numbers.astype(np.float64)


def _at_once(gram: Gram, targets: Floats, alpha: float) -> tuple[Floats, float, int]:
    """The weights w, the mean of Kw, and the number of passes."""
    from scipy.linalg import solve

    system, means = gram.centred()
    system += gram.scale / gram.size  # No weight lies along the constants. Keep them well posed.
    system[np.diag_indices(gram.size)] += alpha
    weights = solve(system.T, targets, assume_a="symmetric", overwrite_a=True)
    weights -= weights.mean()
    return weights, float(means @ weights), 1


def _in_passes(
    gram: Gram, targets: Floats, alpha: float, tolerance: float, seed: int
) -> tuple[Floats, float, int] | None:
    """The same as `_at_once`, or None where that turns out to be quicker."""
    from scipy.linalg import solve

    if gram.is_small and (gram.size < _FEW or not targets.any()):
        return None
    length, width = np.linalg.norm(targets), 1 if gram.is_small else min(_WIDTH, gram.size)
    spare = np.random.default_rng(seed).standard_normal((gram.size, width - 1))
    start = np.column_stack([targets / (length or 1), spare])
    for space in subspaces(gram, start, "Raise alpha or the tolerance, or use nystrom."):
        system = space.small + alpha * np.eye(len(space.small))
        coefficients = solve(system, targets @ space.basis, assume_a="symmetric")
        if space.errors(coefficients) <= tolerance * length:
            break
        if gram.is_small and space.passes > _PASSES_PER_ROW * gram.size:
            return None
    return space.basis @ coefficients, float(space.means @ coefficients), space.passes
