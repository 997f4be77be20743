"""The verb that makes a lazy matrix of distances or kernel values."""

from collections.abc import Hashable
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr
from dask.task_spec import Task, TaskRef
from numpy.typing import DTypeLike, NDArray

from tdaflow.lazy.labels import labelled
from tdaflow.lazy.pairs.comparison import Comparison
from tdaflow.lazy.pairs.sizing import Workload, block_sizes
from tdaflow.lazy.pairs.tiles import Grid, mirror_of
from tdaflow.lazy.tasks import from_layer, indices, new_name

_ORIGIN = "_tdaflow_origin"


def pairwise(
    diagrams: Any,
    measure: Any,
    against: Any = None,
    dim: Hashable = None,
    *,
    dtype: DTypeLike = np.float64,
    tile: int | None = None,
) -> xr.DataArray:
    """The lazy matrix of a distance or kernel, with NaN for a missing diagram.

    A symmetric matrix computes only its upper tiles, and a slice only the tiles that it touches.
    Given the result as it is, `tdaflow.save` can resume after a kill and grow with the diagrams.

    Parameters
    ----------
    diagrams
        `Diagrams`, or a list of ``(n, 2)`` arrays.
    against
        The diagrams of the columns, if they are not those of the rows.
    dim
        The dimension to compare along: by default time, graph or sample.
    dtype
        float64 or float32. The arithmetic is in float64 either way.
    tile
        The side of a tile. By default it follows the measure's cost, the threads and the memory.

    Returns
    -------
    DataArray
        One matrix ``(dim, dim_other)`` for each entry of the other dimensions. Each coordinate
        along ``dim`` labels the rows and, with ``_other`` after its name, the columns.

    Examples
    --------
    >>> import tdaflow as tda
    >>> matrix = tda.pairwise([[(0, 2)], [(0, 5)], None], tda.BettiDistance())
    >>> matrix.dims
    ('sample', 'sample_other')
    >>> matrix.values
    array([[ 0.,  3., nan],
           [ 3.,  0., nan],
           [nan, nan, nan]])
    """
    return lazy_matrix(Comparison.of(diagrams, measure, against, dim, dtype, tile))


def lazy_matrix(comparison: Comparison) -> xr.DataArray:
    """The labelled matrix of a comparison."""
    coords, label = comparison.coords(), comparison.measure.yaml_name
    if all(comparison.shape):
        values = _tiled(label, lazy_grid(comparison))
        vars(values)[_ORIGIN] = values.name, comparison
    else:
        values = da.empty(comparison.shape, dtype=comparison.dtype)
    return labelled(values, comparison.dims, coords, comparison.attrs, label)


def comparison_of(result: Any) -> Comparison | None:
    """What a result of `pairwise` compares, or None if anything has been done to its values."""
    if not isinstance(result, xr.DataArray) or result.chunks is None:
        return None
    # Every operation makes a new Dask array, but for assignment, which changes its name.
    name, comparison = getattr(result.data, _ORIGIN, (None, None))
    return comparison if name == result.data.name else None


def lazy_grid(comparison: Comparison) -> Grid:
    """Tiles of the size that suits the active scheduler."""
    side = comparison.tile
    tile = (side, side) if side else Workload.of(comparison).lazy_tile()
    return Grid(comparison, *map(block_sizes, comparison.shape[-2:], tile))


def _tiled(label: str, grid: Grid) -> da.Array:
    shape, dtype = grid.comparison.shape, grid.comparison.dtype
    name, layer = new_name(label), {}
    for index in indices(grid.chunks):
        key = (name, *index)
        if grid.is_mirrored(index):
            layer[key] = Task(key, _transposed, TaskRef((name, *mirror_of(index))))
        else:
            layer[key] = Task(key, _chunk, len(shape), *grid.call(index))
    return from_layer(name, layer, grid.chunks, grid.inputs, dtype)


def _chunk(ndim: int, compute: Any, *arguments: Any) -> NDArray[Any]:
    return np.array(compute(*arguments), copy=None, ndmin=ndim)


def _transposed(tile: NDArray[Any]) -> NDArray[Any]:
    return tile.swapaxes(-1, -2)
