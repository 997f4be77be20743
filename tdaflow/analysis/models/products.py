"""Products of a matrix with a block of vectors, in float64.

A row of NaN among the vectors leaves that column of the matrix out.
"""

from operator import getitem
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr
from dask.task_spec import Task
from numpy.typing import NDArray

from tdaflow.core.jit import Floats
from tdaflow.lazy.pairs.sizing import USUAL_SIDE
from tdaflow.lazy.resources import task_limits
from tdaflow.lazy.source import as_lazy
from tdaflow.lazy.tasks import Index, chunk_of, from_tasks

_FAN_IN = 8
_NARROW = 4
"""Up to so many vectors are quicker one by one, since BLAS first copies a matrix for a block."""


def tiles_of(matrix: xr.DataArray, side: int = USUAL_SIDE) -> da.Array:
    """The matrix in its own tiles or, if it is in memory, in tiles of this side."""
    return as_lazy(matrix.variable, {} if matrix.chunks else dict.fromkeys(matrix.dims, side))


def square(tiles: da.Array) -> da.Array:
    """The tiles of a symmetric matrix, cut alike both ways, so that each has a mirror image."""
    return tiles.rechunk({1: tiles.chunks[0]})


def times(tiles: da.Array, vectors: Floats) -> da.Array:
    """The lazy product."""
    parts = da.blockwise(
        _tile_times,
        "ijk",
        *(tiles, "ij", _beside(tiles, vectors), "jk"),
        adjust_chunks={"j": 1},
        meta=np.empty((0, 0, 0)),
    )
    return parts.sum(axis=1, split_every=_FAN_IN)


def symmetric_times(tiles: da.Array, vectors: Floats) -> da.Array:
    """The lazy product with a symmetric matrix, which reads only the upper tiles."""
    tiles = square(tiles)
    blocks, count = _beside(tiles, vectors), tiles.numblocks[0]
    # Dask fuses this with the reading of each tile, and drops the lower ones, which no sum needs.
    operands = (tiles, "ij", blocks, "jk", blocks, "ik")
    pairs = da.blockwise(_both_ways, "ijk", *operands, meta=np.empty((0, 0, 0)))

    def share(i: int, j: int) -> Task:
        return Task(None, getitem, chunk_of(pairs, (*sorted((i, j)), 0)), int(i > j))

    # Sums run over aligned runs of tiles, so a square of them is finished and freed together.
    runs = np.split(np.arange(count), range(_FAN_IN, count, _FAN_IN))

    def call(index: Index) -> tuple[Any, ...]:
        return _total, *(share(index[0], j) for j in runs[index[1]].tolist())

    chunks = (tiles.chunks[0], (1,) * len(runs), vectors.shape[1:])
    parts = from_tasks("row-sum", call, chunks, [pairs], np.float64)
    return parts.sum(axis=1, split_every=_FAN_IN)


def held_times(values: Floats, vectors: Floats) -> Floats:
    """The product with a symmetric matrix in memory."""
    from scipy.linalg.blas import dsymv

    by_columns = values.T if values.flags.c_contiguous else values
    if vectors.shape[1] > _NARROW or not by_columns.flags.f_contiguous:
        return values @ vectors
    return np.column_stack([dsymv(1.0, by_columns, vector) for vector in vectors.T])


def _beside(tiles: da.Array, vectors: Floats) -> da.Array:
    return da.from_array(vectors, (tiles.chunks[1], -1), name=False)


def _both_ways(tile: NDArray[Any], across: Floats, down: Floats) -> tuple[Floats, Floats]:
    """What a tile adds to its rows, and what its mirror image adds to its columns."""
    tile = np.asarray(tile, np.float64)
    return _tile_times(tile, across), _tile_times(tile.T, down)


def _total(*shares: Floats) -> Floats:
    return sum(shares[1:], shares[0])


def _tile_times(tile: NDArray[Any], vectors: Floats) -> Floats:
    if (unused := np.isnan(vectors[:, 0])).any():
        tile, vectors = tile[:, ~unused], vectors[~unused]
    with task_limits():
        return (np.asarray(tile, np.float64) @ vectors)[:, None]
