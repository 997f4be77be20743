"""Comparisons without a full matrix: with an earlier diagram, a reference, or the nearest few."""

from collections.abc import Hashable
from dataclasses import dataclass
from operator import getitem
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr
from dask.task_spec import Task, TaskRef
from numpy.typing import NDArray

from tdaflow.core.errors import InputError
from tdaflow.core.jit import Floats
from tdaflow.lazy.labels import labelled
from tdaflow.lazy.pairs.comparison import Comparison, require_count
from tdaflow.lazy.pairs.matrix import lazy_grid, lazy_matrix
from tdaflow.lazy.pairs.sizing import Workload, block_sizes
from tdaflow.lazy.pairs.tiles import Formula, Operand, Side, mirror_of
from tdaflow.lazy.tasks import Index, from_layer, from_tasks, indices, new_name, spans

Candidates = NDArray[np.complex128]
"""A distance, plus i times a position. NumPy sorts these by distance, and ties by position."""
_NOBODY = complex(np.inf, np.inf)


def distance_to_previous(
    diagrams: Any, measure: Any, lag: int = 1, dim: Hashable = None
) -> xr.DataArray:
    """Each diagram against the one ``lag`` places before it, lazily. The first ``lag`` get NaN.

    Examples
    --------
    >>> import tdaflow as tda
    >>> tda.distance_to_previous([[(0, 2)], [(0, 5)], [(0, 4)]], tda.BettiDistance()).values
    array([nan,  3.,  1.])
    """
    require_count("lag", lag)
    comparison = Comparison.of(diagrams, measure, dim=dim)
    *leading, length, _ = comparison.shape
    if length <= lag or not all(leading):
        return _along_rows(comparison, da.full((*leading, length), np.nan))
    sizes = block_sizes(length - lag, Workload.of(comparison).strip(partners=1))
    later, earlier = (Side(comparison, comparison.rows, spans(sizes, start)) for start in (lag, 0))

    def call(index: Index) -> tuple[Any, ...]:
        blocks = (side.block(index[:-1], index[-1]) for side in (later, earlier))
        return _paired, later.formula, *blocks, len(index), 0 if index[-1] else lag

    chunks = [*((1,) * n for n in leading), (lag + sizes[0], *sizes[1:])]
    values = from_tasks("previous", call, chunks, [later.blocks, earlier.blocks], np.float64)
    return _along_rows(comparison, values)


def distance_to_reference(
    diagrams: Any, measure: Any, reference: Any, dim: Hashable = None
) -> xr.DataArray:
    """Each diagram against a reference, lazily. For several references, use `pairwise`.

    Parameters
    ----------
    reference
        A list of one ``(n, 2)`` array. Or `Diagrams` without ``dim``, such as
        ``diagrams.isel(time=0)``, which give each channel and dimension of homology its own.

    Examples
    --------
    >>> import tdaflow as tda
    >>> tda.distance_to_reference([[(0, 2)], [(0, 5)]], tda.BettiDistance(), [[(0, 1)]]).values
    array([1., 4.])
    """
    comparison = Comparison.of(diagrams, measure, reference, dim)
    if comparison.shape[-1] != 1:
        raise InputError(
            f"There are {comparison.shape[-1]} reference diagrams. Select one, or use "
            "pairwise(diagrams, measure, against=references) or nearest."
        )
    return _along_rows(comparison, lazy_matrix(comparison).data[..., 0])


def nearest(
    diagrams: Any,
    measure: Any,
    k: int = 1,
    against: Any = None,
    dim: Hashable = None,
    *,
    exclude: int = 0,
    tile: int | None = None,
) -> xr.Dataset:
    """The ``k`` nearest neighbours of each diagram, exactly and lazily, keeping no tile.

    Parameters
    ----------
    against
        The diagrams to search, if not these. Otherwise no diagram is its own neighbour.
    exclude
        Without ``against``, also pass over the diagrams up to this many places away, such as the
        windows that overlap.

    Returns
    -------
    Dataset
        ``distance``, or for a kernel ``similarity``, and ``position`` along ``dim``, each with a
        ``rank`` dimension that starts at the nearest. Of equals, the earlier comes first. Where a
        diagram is missing or the neighbours run out, they are NaN and -1.

    Examples
    --------
    >>> import tdaflow as tda
    >>> found = tda.nearest([[(0, 1)], [(0, 9)], [(0, 3)]], tda.BettiDistance())
    >>> found["position"].values.ravel(), found["distance"].values.ravel()
    (array([2, 2, 0]), array([2., 6., 2.]))
    """
    require_count("k", k)
    require_count("exclude", exclude, least=0)
    comparison = Comparison.of(diagrams, measure, against, dim, tile=tile)
    if exclude and against is not None:
        raise InputError("exclude counts places within one collection. Leave it or against out.")
    if k > comparison.shape[-1] or not all(comparison.shape):
        raise InputError(
            f"k={k} neighbours cannot be found for {comparison.rows.size} diagrams among "
            f"{comparison.shape[-1]}. Ask for fewer, or give more diagrams."
        )
    name, sign = ("distance", 1) if comparison.attrs["kind"] == "distance" else ("similarity", -1)
    best = da.topk(_candidates(comparison, k, sign, exclude), -k, split_every=16)
    found, dims = np.isfinite(best.imag), (*comparison.dims[:-1], "rank")
    variables = {
        name: (dims, np.where(found, sign * best.real, np.nan)),
        "position": (dims, np.where(found, best.imag, -1).astype(np.int64)),
    }
    coords = comparison.coords(both_sides=False).assign(rank=np.arange(1, k + 1))
    return xr.Dataset(variables, coords, comparison.attrs)


def _along_rows(comparison: Comparison, values: da.Array) -> xr.DataArray:
    coords, name = comparison.coords(both_sides=False), comparison.measure.yaml_name
    return labelled(values, comparison.dims[:-1], coords, comparison.attrs, name)


def _paired(formula: Formula, later: Operand, earlier: Operand, ndim: int, blank: int) -> Floats:
    values = np.concatenate([np.full(blank, np.nan), formula.paired(later, earlier)])
    return np.array(values, ndmin=ndim)


def _candidates(comparison: Comparison, k: int, sign: int, exclude: int) -> da.Array:
    """For each diagram, its ``k`` best in every tile. A tile also serves for its mirror image."""
    grid, name, layer = lazy_grid(comparison), new_name("nearest"), {}
    down, across = spans(grid.heights), spans(grid.widths)
    for index in indices(grid.chunks):
        key, mirrored = (name, *index), grid.is_mirrored(index)
        both: Any = (f"tile-{name}", *(mirror_of(index) if mirrored else index))
        layer[key] = Task(key, getitem, TaskRef(both), int(mirrored))
        if not mirrored:
            starts = down[index[-2]].start, across[index[-1]].start
            search = _Search(k, sign, exclude if comparison.symmetric else None, len(index))
            layer[both] = Task(both, search, Task(None, *grid.call(index)), *starts)
    chunks = (*grid.chunks[:-1], [min(k, width) for width in grid.widths])
    return from_layer(name, layer, chunks, grid.inputs, np.complex128)


@dataclass(frozen=True)
class _Search:
    k: int
    sign: int
    exclude: int | None
    """None for a tile of two collections, which has no diagonal and no mirror image."""
    ndim: int

    def __call__(self, tile: Floats, top: int, left: int) -> list[Candidates]:
        """The best of each row and, for a symmetric matrix, of each column."""
        tile *= self.sign
        if self.exclude is None:
            return [self._best(tile, left)]
        if left - self.exclude < top + len(tile):
            rows, columns = np.ogrid[top : top + len(tile), left : left + tile.shape[1]]
            tile[(columns <= rows + self.exclude) & (rows <= columns + self.exclude)] = np.nan
        return [self._best(tile, left), self._best(tile.T, top)]

    def _best(self, tile: Floats, first: int) -> Candidates:
        k = min(self.k, tile.shape[1])
        # Only entries up to a row's k-th least can count. NaN sorts last, and compares false.
        bounds = np.partition(tile, k - 1, axis=1)[:, k - 1 : k]
        rows, columns = np.nonzero(tile <= np.where(np.isnan(bounds), np.inf, bounds))
        order = np.lexsort((tile[rows, columns], rows))
        rows, columns = rows[order], columns[order]
        ranks = np.arange(len(rows)) - np.searchsorted(rows, rows)
        rows, columns, ranks = (each[ranks < k] for each in (rows, columns, ranks))
        best = np.full((len(tile), k), _NOBODY)
        best[rows, ranks] = tile[rows, columns] + 1j * (first + columns)
        return np.array(best, ndmin=self.ndim)
