"""Items of unequal size along one dimension, loaded block by block."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from typing import Any, Self

import dask.array as da
import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, DTypeLike, NDArray

from tdaflow.core.jit import Ints
from tdaflow.filtrations.base import Cost, Filtration
from tdaflow.filtrations.graphs.block import GraphBlock
from tdaflow.lazy import chunking
from tdaflow.lazy.labels import explained, merged, one_each
from tdaflow.lazy.resources import resources
from tdaflow.lazy.tasks import Chunks, Index, chunk_of, from_tasks, spans


@dataclass(frozen=True, eq=False, repr=False)
class Collection:
    """Graphs, series or clouds, with labels that follow them through to diagrams and features.

    Attributes
    ----------
    blocks
        A one-dimensional Dask array, each of whose chunks is a sequence of items that
        `Filtration.gather` accepts. Selecting leaves it as it is, so reach the items by `map`.
    positions
        Where each item of the collection is in ``blocks``.
    dim, coords
        The name of the dimension, and labels along it.
    attrs
        Where the items came from.
    mean_bars
        About how many bars one of an item's diagrams will have.
    """

    blocks: da.Array
    positions: Ints
    dim: str
    coords: xr.Coordinates
    attrs: dict[str, Any] = field(default_factory=dict)
    mean_bars: float = 30.0

    @classmethod
    def from_loaders(
        cls,
        loaders: Sequence[Callable[[], Any]],
        sizes: Sequence[int],
        dim: str,
        coords: Mapping[str, Any] | None = None,
        **fields: Any,
    ) -> Self:
        """A collection whose block ``i`` is ``loaders[i]()``, which gives ``sizes[i]`` items."""
        blocks = from_tasks("load", lambda index: (loaders[index[0]],), [sizes])
        positions = np.arange(sum(sizes))
        bare = cls(blocks, positions, dim, xr.Coordinates(), **fields)
        return bare.assign_coords({dim: positions, **(coords or {})})

    @property
    def dims(self) -> tuple[str]:
        return (self.dim,)

    @property
    def shape(self) -> tuple[int]:
        """With this, scikit-learn splits a collection as it would an array."""
        return (len(self),)

    @property
    def sizes(self) -> dict[str, int]:
        return {self.dim: len(self)}

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, key: Any) -> Any:
        """A coordinate by its name, or items by position."""
        if isinstance(key, str):
            return self.coords[key]
        return self.isel({self.dim: key[0] if isinstance(key, tuple) else key})

    def __getattr__(self, name: str) -> xr.DataArray:
        if name in self.__dict__.get("coords", ()):
            return self.coords[name]
        raise AttributeError(f"The collection has no attribute or coordinate {name!r}")

    def isel(self, *args: Any, **kwargs: Any) -> Self:
        """Select by position, as `xarray.DataArray.isel` does. One item is a collection of one."""
        with explained("isel", self.sizes):
            return self._keeping(self._numbered().isel(*args, **kwargs))

    def sel(self, *args: Any, **kwargs: Any) -> Self:
        """Select by label, as `xarray.DataArray.sel` does. One item is a collection of one."""
        with explained("sel", self.sizes):
            return self._keeping(self._numbered().sel(*args, **kwargs))

    def assign_coords(self, coords: Mapping[str, ArrayLike] | None = None, **named: Any) -> Self:
        """Add or replace labels, each with one value for each item."""
        along = one_each({**(coords or {}), **named}, self.dim, len(self))
        return replace(self, coords=merged(self.coords, xr.Coordinates(along)))

    def digests(self) -> xr.DataArray:
        """A lazy 64-bit hash of each item's content, whatever its block and its labels."""
        return xr.DataArray(
            self.map("digest", _digests, dtype=np.uint64), self.coords, self.dims, "digest"
        )

    def costs(self, filtration: Filtration) -> Cost | None:
        """What each item will cost, with an array in each field, if that is known unread."""
        return None

    def map(
        self, label: str, function: Callable[[Any], NDArray[Any]], dtype: DTypeLike = object
    ) -> da.Array:
        """The lazy array with an entry of ``function(items)`` for each item."""
        values, order = self.map_stored(label, function, dtype=dtype)
        return values if order is None else values[order]

    def map_stored(
        self,
        label: str,
        function: Callable[[Any], Any],
        costs: Cost | None = None,
        tail: Chunks = (),
        dtype: DTypeLike = object,
    ) -> tuple[da.Array, Ints | None]:
        """An array of chunks ``function(items)``, and where in it each item is, unless in order.

        Items are visited as they are stored, so each block that is needed is loaded once.
        With ``costs``, a block that would take long is shared among tasks. ``tail`` is the chunks
        of any further axes.
        """
        stored, first, order = np.unique(self.positions, return_index=True, return_inverse=True)
        if costs is not None:
            seconds = np.asarray(costs.seconds)[first]
            shares = seconds / chunking.task_seconds(seconds.sum(), resources().threads)
            nbytes = np.asarray(chunking.output_bytes(costs))[first]
        parts: list[tuple[int, Ints]] = []
        for block, held in enumerate(spans(self.blocks.chunks[0])):
            run = slice(*np.searchsorted(stored, (held.start, held.stop)))
            sizes: Sequence[int] = [run.stop - run.start]
            if costs is not None:
                sizes = chunking.balanced(shares[run] * chunking.TASK_SECONDS, nbytes[run], 1)
            parts += [(block, stored[run][s] - held.start) for s in spans(sizes) if s.stop]
        parts = parts or [(0, stored)]

        def call(index: Index) -> tuple[Any, ...]:
            block, chosen = parts[index[0]]
            return _apply, function, chunk_of(self.blocks, (block,)), _compact(chosen)

        chunks = ([len(chosen) for _, chosen in parts], *tail)
        rows = from_tasks(label, call, chunks, [self.blocks], dtype)
        return rows, None if np.array_equal(stored, self.positions) else order

    def __repr__(self) -> str:
        head = f"<tdaflow.{type(self).__name__} ({self.dim}: {len(self)})>"
        return f"{head} lazy, in {self.blocks.npartitions} block(s)\n{self.coords!r}"

    def _numbered(self) -> xr.DataArray:
        return xr.DataArray(np.arange(len(self)), self.coords, self.dims)

    def _keeping(self, numbers: xr.DataArray) -> Self:
        kept = numbers.values.ravel()
        return replace(self, positions=self.positions[kept], coords=self._numbered()[kept].coords)


def _compact(chosen: Ints) -> Ints | range:
    """Ascending positions, as a range if they are one, which keeps the task small."""
    whole = len(chosen) and chosen[-1] - chosen[0] + 1 == len(chosen)
    return range(chosen[0], chosen[-1] + 1) if whole else chosen


def _apply(function: Callable[[Any], NDArray[Any]], items: Any, chosen: Ints | range) -> Any:
    if len(chosen) == len(items):
        return function(items)
    if isinstance(items, GraphBlock):
        return function(items.take(np.asarray(chosen)))
    return function([items[position] for position in chosen])


def _digests(items: Any) -> NDArray[np.uint64]:
    if isinstance(items, GraphBlock):
        return items.digests()
    return np.frombuffer(b"".join(map(_array_digest, items)), "<u8").astype(np.uint64)


def _array_digest(item: ArrayLike) -> bytes:
    values = np.asarray(item, "<f8")
    digest = blake2b(repr(values.shape).encode(), digest_size=8)
    # Zeros and NaNs have several bit patterns each.
    digest.update(np.where(np.isnan(values), np.nan, values + 0.0).tobytes())
    return digest.digest()
