"""A collection of curves as rows, and weighted sums of them in one pass."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr

from tdaflow.analysis.labels import coords_along, descriptor_axes, labels_of, require_dims
from tdaflow.core.errors import InputError
from tdaflow.core.jit import Floats, Ints
from tdaflow.core.memory import require_memory
from tdaflow.core.model import listed
from tdaflow.lazy.chunking import BLOCK_BYTES, block_shape
from tdaflow.lazy.pairs.comparison import require_count
from tdaflow.lazy.resources import task_limits
from tdaflow.lazy.source import as_lazy
from tdaflow.lazy.tasks import Index, chunk_of, from_tasks
from tdaflow.lazy.windows import require_real

Over = str | Sequence[str] | None
Weights = Callable[[], Floats]
"""Makes a ``(draw, row)`` matrix inside a task."""

_TILE_ROWS = 1024


@dataclass(frozen=True)
class Sample:
    """Curves along ``dim``, over the axes ``over``, for each entry of the other dimensions."""

    curves: xr.DataArray
    dim: Hashable
    carried: tuple[Hashable, ...]
    over: tuple[Hashable, ...]
    codes: Ints
    """Each row's place in ``groups``, or -1 where it has no label."""
    groups: pd.Index

    @classmethod
    def of(cls, curves: Any, by: Any, dim: Hashable, over: Over) -> "Sample":
        if not isinstance(curves, xr.DataArray) or not curves.ndim or not curves.size:
            raise InputError(
                "Expected a DataArray with one or more curves. Pass the result of "
                "tdaflow.describe, or one variable of it."
            )
        require_real(curves)
        labels = None if by is None else labels_of(curves, by, dim)
        dim = labels.dims[0] if labels is not None else dim or curves.dims[0]
        if over is not None:
            axes = listed(over)
        elif "descriptor" in curves.attrs:
            axes = descriptor_axes(curves)
        else:
            axes = [each for each in curves.dims if each != dim]
        require_dims(curves, [dim, *axes])
        if dim in axes:
            raise InputError(f"{dim!r} is an axis of one curve. Name the collection's as dim.")
        carried = tuple(each for each in curves.dims if each not in (dim, *axes))
        if labels is None:
            codes, groups = np.zeros(curves.sizes[dim], np.int64), pd.Index([0])
        else:
            codes, found = pd.factorize(labels.values, sort=True)
            groups = pd.Index(found, name=labels.name)
        if not len(groups):
            raise InputError("Every label is missing. Group by another coordinate.")
        return cls(curves, dim, carried, tuple(axes), codes, groups)

    @property
    def width(self) -> int:
        return math.prod(self.curves.sizes[each] for each in self.over)

    def require_draws(self, name: str, draws: Any, seed: Any) -> None:
        """Raise unless these are a seed and a number of random draws that fits in memory."""
        require_count(name, draws)
        require_count("seed", seed, least=0)
        require_memory(
            8 * draws * (8 * self.width + 3 * self.tiles(len(self.codes))[0]),
            f"Drawing {draws:,} {name} of curves of {self.width:,} values",
            f"Ask for fewer {name}, or lower the resolution.",
        )

    def tiles(self, count: int) -> tuple[int, ...]:
        """How rows are cut for tasks. It ignores their chunks, so that results do too."""
        most = max(1, min(_TILE_ROWS, BLOCK_BYTES // (8 * self.width)))
        return da.core.normalize_chunks(most, (count,))[0]

    def sums(self, rows: Ints, draws: int, weights: Sequence[Weights]) -> tuple[da.Array, da.Array]:
        """An origin, and the weighted sums of 1, x and x² about it, without missing rows.

        There is one entry of ``weights`` for each tile of the rows. The origin has the shape
        ``(*carried, width)``, and the sums ``(*carried, draw, 1 + 2 * width)``.
        """
        columns = 1 + 2 * self.width
        array = self.curves.variable.transpose(*self.carried, self.dim, *self.over)
        lead, tiles = len(self.carried), self.tiles(len(rows))
        capacity = max(1, BLOCK_BYTES // (8 * columns * max(draws, tiles[0])))
        across = block_shape(array.shape[:lead], capacity)
        data = as_lazy(array, {} if array.chunks else {self.dim: "auto"})
        data = data[(*[slice(None)] * lead, rows)].rechunk((*across, tiles, *[-1] * len(self.over)))
        data = data.reshape(*data.shape[: lead + 1], -1).astype(np.float64)
        # Sums about a value from the data lose no digits to a large offset.
        origin = da.where(da.isfinite(data[..., 0, :]), data[..., 0, :], 0)

        def call(index: Index) -> tuple[Any, ...]:
            at, tile = index[:lead], index[lead]
            return _sums, chunk_of(data, (*at, tile, 0)), chunk_of(origin, (*at, 0)), weights[tile]

        chunks = (*data.chunks[:lead], (1,) * len(tiles), (draws,), (columns,))
        each = from_tasks("weighted-sums", call, chunks, [data, origin], np.float64)
        return origin, each.sum(axis=lead, split_every=4)

    def labelled(self, values: da.Array) -> xr.DataArray:
        """One number, or one flat curve, for each entry of the carried dimensions."""
        dims = (*self.carried, *self.over) if values.ndim > len(self.carried) else self.carried
        shape = [self.curves.sizes[each] for each in dims]
        return xr.DataArray(values.reshape(shape), coords_along(self.curves, dims), dims)


def moments(sums: Floats) -> tuple[Floats, Floats, Floats]:
    """The counts, sums and sums of squares that `Sample.sums` lays side by side."""
    middle = (sums.shape[-1] + 1) // 2
    return sums[..., :1], sums[..., 1:middle], sums[..., middle:]


def _sums(tile: Floats, origin: Floats, weights: Weights) -> Floats:
    present = np.isfinite(tile).all(axis=-1, keepdims=True)
    gaps = np.where(present, tile - origin[..., None, :], 0)
    terms = np.ascontiguousarray(np.concatenate([present, gaps, gaps**2], axis=-1))
    with task_limits():
        return (weights() @ terms)[..., None, :, :]
