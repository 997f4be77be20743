"""What `Diagrams` borrow from a DataArray: labels, selections, and being a Dask collection."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from copy import copy
from typing import Any, Self

import dask
import dask.array as da
import numpy as np
import xarray as xr
from dask.core import flatten
from dask.tokenize import normalize_token

from tdaflow.core.errors import SelectionError, choices
from tdaflow.lazy.blocks import assembled
from tdaflow.lazy.contents import Content, Deferred, InMemory
from tdaflow.lazy.labels import Labels, explained, labelled
from tdaflow.lazy.zones import keeping_zones

CELL = "_cell"


class Selectable:
    """Content with named dimensions and labels.

    Attributes
    ----------
    attrs
        Where the diagrams came from: filtration, windows and input.
    """

    def __init__(
        self, content: Content, dims: Sequence[Hashable], labels: Labels, attrs: Mapping[str, Any]
    ) -> None:
        self._content, self._labels = content, labels
        self.dims, self.attrs = tuple(dims), dict(attrs)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._content.shape

    @property
    def ndim(self) -> int:
        return len(self.dims)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def sizes(self) -> dict[Hashable, int]:
        return dict(zip(self.dims, self.shape, strict=True))

    @property
    def chunks(self) -> tuple[tuple[int, ...], ...] | None:
        """The block sizes along each dimension, or None for diagrams in memory."""
        return self._content.chunks

    @property
    def coords(self) -> xr.Coordinates:
        return self._labels.coords

    def __len__(self) -> int:
        if not self.dims:
            raise TypeError("A single diagram has no length. Use to_list()[0] for its bars.")
        return self.shape[0]

    def __getitem__(self, key: Any) -> Any:
        """A coordinate by its name, or diagrams by position."""
        if isinstance(key, str):
            return self._coordinate(key)
        key = key if isinstance(key, tuple) else (key,)
        rest = () if any(part is Ellipsis for part in key) else (Ellipsis,)
        with explained("Indexing", self.sizes):
            return self._holding(self._cells()[(*key, *rest, slice(None))])

    def __getattr__(self, name: str) -> xr.DataArray:
        if not name.startswith("_") and name in self._labels:
            return self[name]
        raise AttributeError(f"Diagrams have no attribute or coordinate {name!r}")

    def sel(self, *args: Any, **kwargs: Any) -> Self:
        """Select by label, as `xarray.DataArray.sel` does."""
        return self._through("sel", *args, **kwargs)

    def isel(self, *args: Any, **kwargs: Any) -> Self:
        """Select by position, as `xarray.DataArray.isel` does."""
        return self._through("isel", *args, **kwargs)

    def stack(self, *args: Any, **kwargs: Any) -> Self:
        """Merge dimensions into one, as `xarray.DataArray.stack` does."""
        with explained("stack", self.sizes):
            stacked = keeping_zones(lambda cells: cells.stack(*args, **kwargs), self._cells())
            return self._holding(stacked)

    def transpose(self, *dims: Any) -> Self:
        """Reorder the dimensions, as `xarray.DataArray.transpose` does."""
        dims = dims or self.dims[::-1]
        return self._with() if dims == self.dims else self._through("transpose", *dims, CELL)

    def squeeze(self, dim: Any = None, drop: bool = False) -> Self:
        """Remove dimensions of length one, as `xarray.DataArray.squeeze` does."""
        single = [name for name, length in self.sizes.items() if length == 1]
        return self._through("squeeze", single if dim is None else dim, drop)

    def rename(self, *args: Any, **kwargs: Any) -> Self:
        """Rename dimensions and coordinates, as `xarray.DataArray.rename` does."""
        return self._through("rename", *args, **kwargs)

    def assign_coords(self, *args: Any, **kwargs: Any) -> Self:
        """Add or replace coordinates, as `xarray.DataArray.assign_coords` does."""
        return self._through("assign_coords", *args, **kwargs)

    def drop_vars(self, *args: Any, **kwargs: Any) -> Self:
        """Remove coordinates, as `xarray.DataArray.drop_vars` does."""
        return self._through("drop_vars", *args, **kwargs)

    def chunk(self, chunks: Mapping[Any, Any] | None = None, **sizes: Any) -> Self:
        """Set the block sizes of some dimensions. Diagrams in memory become lazy."""
        wanted = {**(chunks or {}), **sizes}
        for dim in wanted.keys() - set(self.dims):
            hint = choices(dim, self.dims)
            raise SelectionError(f"The diagrams have no dimension {dim!r}. {hint}")
        by_axis = {self.dims.index(dim): size for dim, size in wanted.items() if size is not None}
        with explained("chunk", self.sizes):
            return self._with(self._content.chunked(by_axis))

    def compute(self, **kwargs: Any) -> Self:
        """The same diagrams, in memory."""
        return self._with(self._content.computed(**kwargs), self._labels.computed(**kwargs))

    def persist(self, **kwargs: Any) -> Self:
        """The same diagrams, computed and kept where the scheduler ran them."""
        return dask.persist(self, traverse=False, **kwargs)[0]

    def _coordinate(self, name: Hashable) -> xr.DataArray:
        """As in a DataArray, a dimension without labels counts from 0."""
        with explained("Indexing", self.sizes):
            return labelled(np.broadcast_to(False, self.shape), self.dims, self.coords).coords[name]

    def _with(self, content: Content | None = None, labels: Labels | None = None) -> Self:
        other = copy(self)
        other._content, other._labels = content or self._content, labels or self._labels.plus({})
        other.attrs = dict(self.attrs)
        return other

    def _cells(self) -> xr.DataArray:
        return labelled(self._content.cells, (*self.dims, CELL), self.coords, self.attrs)

    def _through(self, method: str, /, *args: Any, **kwargs: Any) -> Self:
        with explained(method, self.sizes):
            return self._holding(getattr(self._cells(), method)(*args, **kwargs))

    def _holding(self, cells: xr.DataArray) -> Self:
        """What a selection from `_cells` stands for."""
        cells = cells if cells.dims[-1] == CELL else cells.transpose(..., CELL)
        labels = Labels(cells.coords.to_dataset().coords)
        other = self._with(self._content.holding(cells.data), labels)
        other.dims, other.attrs = cells.dims[:-1], dict(cells.attrs)
        return other

    def __dask_graph__(self) -> Any:
        return self._content.blocks.dask if isinstance(self._content, Deferred) else None

    def __dask_keys__(self) -> Any:
        return self._lazy_blocks().__dask_keys__()

    def __dask_layers__(self) -> Any:
        return self._lazy_blocks().__dask_layers__()

    def __dask_tokenize__(self) -> Any:
        content = self._content
        bars = content.block if isinstance(content, InMemory) else content.blocks.name
        rest = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        return normalize_token((bars, self.coords.to_dataset(), rest))

    def __dask_postcompute__(self) -> tuple[Callable[..., Self], tuple[Any, ...]]:
        return self._bare()._from_results, (self.chunks,)

    def __dask_postpersist__(self) -> tuple[Callable[..., Self], tuple[Any, ...]]:
        return self._from_graph, self._lazy_blocks().__dask_postpersist__()

    __dask_optimize__ = staticmethod(da.Array.__dask_optimize__)
    __dask_scheduler__ = staticmethod(da.Array.__dask_scheduler__)

    def _lazy_blocks(self) -> da.Array:
        return self._content.chunked({}).blocks

    def _bare(self) -> Self:
        """All but the content. Dask sends it to a worker, which has no use for the graph."""
        other = self._with()
        del other._content
        return other

    def _from_results(self, results: list[Any], chunks: Any) -> Self:
        return self._with(InMemory(assembled(list(flatten(results)), chunks)))

    def _from_graph(self, graph: Any, rebuild: Callable[..., Any], args: Any, **named: Any) -> Self:
        return self._with(Deferred(rebuild(graph, *args, **named)))
