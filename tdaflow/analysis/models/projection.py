"""The form that every fitted model has here: kernel values, times weights, plus an offset."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from tdaflow.analysis.labels import coords_along
from tdaflow.analysis.models.gram import Gram, one_matrix, origin
from tdaflow.analysis.models.products import tiles_of, times
from tdaflow.core.errors import InputError
from tdaflow.core.jit import Floats


def project(model: xr.Dataset, matrix: Any) -> xr.DataArray:
    """Apply a model to new diagrams, lazily. A missing diagram gets NaN.

    Parameters
    ----------
    model
        From `kernel_pca`, `kernel_ridge` or `nystrom`, or loaded from where it was saved.
    matrix
        ``pairwise(new, kernel, against=the diagrams that the model was fitted on)``.

    Examples
    --------
    >>> import tdaflow as tda
    >>> known, kernel = [[(0, 1)], [(0, 5)]], tda.BettiKernel()
    >>> model = tda.kernel_ridge(tda.pairwise(known, kernel), [10, 50], alpha=1e-9)
    >>> tda.project(model, tda.pairwise([[(0, 2)]], kernel, against=known)).values
    array([20.])
    """
    if not isinstance(model, xr.Dataset) or not {"weights", "offset"} <= set(model.data_vars):
        raise InputError("project takes a result of kernel_pca, kernel_ridge or nystrom first.")
    matrix, weights, offset = one_matrix(matrix), model["weights"], model["offset"]
    _require_same_columns(matrix, weights)
    _require_same_origin(matrix, model)
    values = times(tiles_of(matrix), weights.values.reshape(len(weights), -1)) + offset.values
    return xr.DataArray(
        values if offset.dims else values[:, 0],
        coords_along(matrix, matrix.dims[:1]).assign({d: offset[d].values for d in offset.dims}),
        (matrix.dims[0], *offset.dims),
        "projection" if offset.dims else "prediction",
        origin(matrix),
    )


def fitted_model(
    gram: Gram, weights: Floats, offset: Any, axis: str | None, results: Mapping[str, Any]
) -> xr.Dataset:
    """A model's results with all that `project` needs. ``axis`` names its several outputs."""
    outputs = [axis] if axis else []
    if axis in (*gram.matrix.dims, *gram.matrix.coords):
        raise InputError(f"The model adds the axis {axis!r}, which the matrix has. Rename that.")
    variables = {
        **results,
        "weights": ((gram.matrix.dims[1], *outputs), gram.spread(weights)),
        "offset": (outputs, offset),
    }
    coords = gram.matrix.coords.assign({name: np.arange(weights.shape[1]) for name in outputs})
    return dataset(variables, coords, gram.attrs)


def dataset(
    variables: Mapping[str, Any], coords: xr.Coordinates, attrs: Mapping[str, Any]
) -> xr.Dataset:
    """A result, unless its names are taken by the user's labels."""
    if taken := variables.keys() & coords.keys():
        raise InputError(f"The result needs the name {min(taken)!r}. Rename that coordinate.")
    return xr.Dataset(variables, coords, attrs)


def _require_same_columns(matrix: xr.DataArray, weights: xr.DataArray) -> None:
    ours, theirs = weights.indexes.get(weights.dims[0]), matrix.indexes.get(matrix.dims[1])
    relabelled = ours is not None and theirs is not None and not ours.equals(theirs)
    if matrix.shape[1] != len(weights) or relabelled:
        raise InputError(
            f"The {matrix.shape[1]} columns are not, by number and labels, the {len(weights)} "
            "diagrams of the model. Use pairwise(new, kernel, against=those diagrams)."
        )


def _require_same_origin(matrix: xr.DataArray, model: xr.Dataset) -> None:
    """As far as both say, the new diagrams must be made and compared as the model's were."""

    def told(result: xr.DataArray | xr.Dataset) -> dict[str, str]:
        facts = {key: result.attrs[key] for key in ("measure", "filtration") if key in result.attrs}
        if "homology" in result.coords and not result["homology"].ndim:
            facts["homology"] = str(result["homology"].values)
        return facts

    ours, theirs = told(model), told(matrix)
    for what in ours:
        if theirs.get(what, ours[what]) != ours[what]:
            raise InputError(
                f"The model was fitted with the {what} {ours[what]:.200}, and this matrix has "
                f"{theirs[what]:.200}. Make the new diagrams alike, and use the same kernel."
            )
