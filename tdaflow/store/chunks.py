"""One array of a store, read and written in whole chunks, here or on a worker."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.task_spec import Task
from numpy.typing import NDArray

from tdaflow.core.errors import StoreError
from tdaflow.lazy.tasks import Index, Region, chunk_of, from_tasks, spans
from tdaflow.store import layout
from tdaflow.store.fence import Fence
from tdaflow.store.layout import Metadata
from tdaflow.store.place import Place
from tdaflow.store.regions import Piece, overlap, shape_of, whole

Pick = Callable[[Any], NDArray[Any]]
"""Gives the values that a block of a Dask array holds."""


class Stamp(NamedTuple):
    """A small file that holds ``value`` for as long as a reader may go on."""

    key: str
    value: bytes


@dataclass(frozen=True, eq=False)
class Source:
    """An array as one commit has it. A missing or damaged chunk is an error, never a fill value."""

    place: Place
    generation: Stamp
    name: str
    metadata: Metadata

    @property
    def region(self) -> Region:
        return whole(self.metadata["shape"])

    def read(self, region: Region | None = None) -> NDArray[Any]:
        """The values in a region, or all."""
        metadata, region = self.metadata, self.region if region is None else region
        found = Piece(region, np.empty(shape_of(region), layout.dtype_of(metadata)))

        def copy(index: Index) -> None:
            chunk = layout.decode_chunk(metadata, self._stored(index))
            found.fill_from(Piece(layout.chunk_region(metadata, index), chunk))

        self.place.each(copy, layout.chunk_indices(metadata, region))
        return found.values

    def lazy(self, region: Region) -> da.Array:
        """The values in a region, with a task for each chunk."""
        cuts = _cuts(self.metadata, region)

        def call(at: Index) -> tuple[Any, ...]:
            return self.read, tuple(parts[i] for parts, i in zip(cuts, at, strict=True))

        chunks = [shape_of(tuple(parts)) for parts in cuts]
        return from_tasks("load", call, chunks, dtype=layout.dtype_of(self.metadata))

    def key(self, index: Index) -> str:
        return f"{self.name}/{layout.chunk_key(self.metadata, index)}"

    def _stored(self, index: Index) -> bytes:
        chunk = self.place.get(key := self.key(index))
        # Asked afterwards: a writer changes the stamp before it reuses or deletes these keys.
        if self.place.get(self.generation.key) not in (None, self.generation.value):
            raise StoreError(f"{self.place} was replaced after it was opened. Load it again.")
        if chunk is None or layout.flaw(chunk):
            raise StoreError(
                f"The chunk {key} of {self.place} is {layout.flaw(chunk)}. `tdaflow verify` lists "
                "all such chunks. Restore them from a backup, or rebuild the store."
            )
        return chunk


@dataclass(frozen=True, eq=False)
class Target:
    """An array of a draft, and its ``base`` if the draft extends one.

    Chunks are made afresh, so nothing that a killed run left behind mixes into them.
    """

    fence: Fence
    name: str
    metadata: Metadata
    base: Source | None

    def write(self, region: Region, pieces: Sequence[Piece]) -> None:
        """Write the chunks that a region touches, from pieces that cover it.

        What lies before the region in those chunks stays as the base has it.
        """
        metadata = self.metadata
        sides = zip(region, layout.chunk_shape(metadata), strict=True)
        grown = tuple(slice(part.start - part.start % side, part.stop) for part, side in sides)
        if self.base and grown != region:
            head = overlap(grown, self.base.region)
            pieces = [Piece(head, self.base.read(head)), *pieces]

        def put(index: Index) -> None:
            chunk = Piece(layout.chunk_region(metadata, index), layout.blank_chunk(metadata))
            for piece in pieces:
                chunk.fill_from(piece)
            key = f"{self.name}/{layout.chunk_key(metadata, index)}"
            self.fence.put(key, layout.encode_chunk(metadata, chunk.values))

        self.fence.place.each(put, layout.chunk_indices(metadata, region))

    def lazy_write(self, region: Region, data: da.Array, pick: Pick = np.asarray) -> da.Array:
        """Tasks that each write one chunk of a region, from the blocks of ``data`` that fill it."""
        cuts = _cuts(self.metadata, region)
        blocks = [spans(sizes, part.start) for sizes, part in zip(data.chunks, region, strict=True)]
        members = list(map(_members, blocks, cuts))

        def call(at: Index) -> tuple[Any, ...]:
            cut = tuple(parts[i] for parts, i in zip(cuts, at, strict=True))
            inside = list(product(*(each[i] for each, i in zip(members, at, strict=True))))
            regions = [tuple(b[i] for b, i in zip(blocks, index, strict=True)) for index in inside]
            values = (Task(None, pick, chunk_of(data, index)) for index in inside)
            return self._write_cut, cut, regions, *values

        return from_tasks("save", call, [(1,) * len(parts) for parts in cuts], [data], bool)

    def _write_cut(self, cut: Region, regions: list[Region], *values: Any) -> NDArray[np.bool_]:
        self.write(cut, list(map(Piece, regions, values)))
        return np.ones((1,) * len(cut), bool)


def _cuts(metadata: Metadata, region: Region) -> list[list[slice]]:
    """Along each axis, the region cut at the edges of chunks. An empty axis has one cut."""
    ranges, sides = layout.chunk_ranges(metadata, region), layout.chunk_shape(metadata)
    return [
        [slice(max(i * side, part.start), min((i + 1) * side, part.stop)) for i in positions]
        or [part]
        for positions, side, part in zip(ranges, sides, region, strict=True)
    ]


def _members(blocks: list[slice], cuts: list[slice]) -> list[range]:
    """For each cut along an axis, the positions of the blocks that reach into it."""
    starts, stops = [block.start for block in blocks], [block.stop for block in blocks]
    return [range(bisect_right(stops, cut.start), bisect_left(starts, cut.stop)) for cut in cuts]
