"""A checked kernel matrix."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any, Self

import dask
import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from tdaflow.analysis.labels import labels_of
from tdaflow.analysis.models.products import held_times, symmetric_times, tiles_of
from tdaflow.core.errors import InputError
from tdaflow.core.jit import Bools, Floats
from tdaflow.lazy.resources import resources


@dataclass(frozen=True, eq=False)
class Gram:
    """A symmetric kernel matrix, of which a model uses the ``present`` rows and columns.

    Models centre it, which is all that a conditionally definite kernel needs.
    """

    matrix: xr.DataArray
    diagonal: Floats
    present: Bools
    scale: float
    """The size of a large entry."""

    @classmethod
    def of(cls, matrix: Any) -> Self:
        """Judge the matrix by its diagonal and one row and column.

        Its attributes cannot be relied on: ``exp(-distances)`` keeps those of the distances.
        """
        matrix = one_matrix(matrix)
        if matrix.shape[0] != matrix.shape[1]:
            raise _not_symmetric()
        diagonal = np.asarray(np.diagonal(matrix.data), np.float64)
        gram = cls(matrix, diagonal, np.ones(len(diagonal), bool), 0.0).among(~np.isnan(diagonal))
        first, present = gram.present.argmax(), gram.present
        row, column = (x[present] for x in dask.compute(matrix.data[first], matrix.data[:, first]))
        if not diagonal[present].any() and (row > 0).any():
            raise InputError(
                "This is a matrix of distances, and the model needs a kernel. Give pairwise a "
                "kernel, such as ExponentialKernel(distance), or pass exp(-distances / width)."
            )
        scale = float(np.abs(require_finite(np.concatenate([row, diagonal[present]]))).max())
        if not np.allclose(row, column, rtol=0, atol=1e-6 * scale):
            raise _not_symmetric()
        return replace(gram, scale=scale)

    def among(self, kept: Bools) -> Self:
        """The same matrix, with only these diagrams present."""
        if (count := np.sum(self.present & kept)) < 2:
            raise InputError(
                f"{count} of the {len(kept)} diagrams can be used, since missing diagrams and "
                "missing labels are left out. A model needs two or more."
            )
        return replace(self, present=self.present & kept)

    @property
    def dim(self) -> Hashable:
        return self.matrix.dims[0]

    @property
    def size(self) -> int:
        return int(self.present.sum())

    @property
    def is_small(self) -> bool:
        """Whether it is best held in memory."""
        return 8 * self.matrix.size <= resources().task_memory(tasks=1) / 8

    @property
    def noise(self) -> float:
        """Below this, an eigenvalue may be no more than the rounding of the entries."""
        rounding = float(np.finfo(np.result_type(self.matrix.dtype, np.float32)).eps)
        return self.scale * max(1e-13 * self.size, 2 * rounding * math.sqrt(self.size))

    @property
    def attrs(self) -> dict[str, Any]:
        """Where the matrix came from, and how many diagrams were left out."""
        return {**origin(self.matrix), "left_out": len(self.present) - self.size}

    def labelled(self, labels: Any) -> tuple[Self, NDArray[Any]]:
        """The diagrams that have a label, and their labels. It may be the name of a coordinate."""
        labels = labels_of(self.matrix, labels, self.dim).values
        gram = self.among(~pd.isna(labels))
        return gram, labels[gram.present]

    def spread(self, values: Floats) -> Floats:
        """Rows for the present diagrams, with rows of NaN put in for the others."""
        full = np.full((len(self.present), *values.shape[1:]), np.nan)
        full[self.present] = values
        return full

    def values(self) -> Floats:
        """The present rows and columns, in memory. They may be the user's own array."""
        return require_finite(self._values())

    def centred(self) -> tuple[Floats, Floats]:
        """HKH in memory, where H takes away means, and the column means of K."""
        values = self.values()
        means = values.mean(axis=0)
        values = values - means
        values -= (means - means.mean())[:, None]
        return values, means

    def multiplier(self) -> Callable[[Floats], Floats]:
        """The product with a block of vectors. Each is one pass, unless the matrix `is_small`."""
        if self.is_small:
            values = self._values()
            return lambda block: require_finite(held_times(values, block))
        tiles = tiles_of(self.matrix)

        def one_pass(block: Floats) -> Floats:
            # The vectors travel in the graph on purpose: scattered data is lost with its worker.
            with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
                image = symmetric_times(tiles, self.spread(block)).compute()
            return require_finite(image[self.present])

        return one_pass

    def _values(self) -> Floats:
        values = self.matrix.values
        if not self.present.all():
            values = values[np.ix_(self.present, self.present)]
        return values.astype(np.float64, copy=False)


def one_matrix(matrix: Any) -> xr.DataArray:
    """A labelled matrix with just its two dimensions."""
    if isinstance(matrix, np.ndarray | da.Array) and matrix.ndim == 2:
        matrix = xr.DataArray(matrix, dims=("sample", "sample_other"))
    if not isinstance(matrix, xr.DataArray) or matrix.ndim < 2 or matrix.dtype.kind not in "fiu":
        raise InputError(f"Expected a matrix, not this {type(matrix).__name__}. Use pairwise.")
    if several := [dim for dim in matrix.dims[:-2] if matrix.sizes[dim] != 1]:
        raise InputError(
            f"There is one matrix for each {several[0]!r}, and the model takes one. Choose it with "
            f".sel({several[0]}=...), or `select` in a pipeline. Or add them up with "
            f".sum({several[0]!r}, skipna=False)."
        )
    return matrix.squeeze(matrix.dims[:-2])


def origin(matrix: xr.DataArray) -> dict[str, Any]:
    """The attributes that say where a matrix came from, without those that say what it is."""
    return {k: v for k, v in matrix.attrs.items() if k not in ("kind", "definiteness")}


def require_finite(values: Floats) -> Floats:
    if not np.isfinite(values).all():
        raise InputError(
            "The matrix has NaN or infinite entries beyond the rows and columns of missing "
            "diagrams. If they come from infinite bars, set the measure's essential."
        )
    return values


def _not_symmetric() -> InputError:
    return InputError(
        "The matrix is not symmetric, so it does not compare one collection with itself. Fit on "
        "pairwise(diagrams, kernel), and give a matrix against those diagrams to project."
    )
