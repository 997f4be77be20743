"""The bars of `Diagrams`, without their labels: one block in memory, or a Dask array of blocks.

Each offers ``cells``, an array that xarray can select from, with an entry for each diagram and a
last axis of length one. ``holding`` turns such a selection back into content.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import dask.array as da

from tdaflow.core.jit import Bools, Ints
from tdaflow.lazy.blocks import Block, assembled
from tdaflow.lazy.cells import packed, unpacked
from tdaflow.lazy.chunking import block_shape, cut
from tdaflow.lazy.tasks import (
    Index,
    chunk_of,
    computed_chunks,
    from_tasks,
    from_values,
    regions,
    spans,
)

_BLOCK_BARS = 2**18
_DIAGRAM_BARS = 4
"""What a diagram itself costs, in bars."""


class InMemory:
    """One block. Its cells are the positions of its diagrams."""

    chunks = None

    def __init__(self, block: Block) -> None:
        self.block, self.shape = block, block.shape

    @property
    def weight(self) -> int:
        """About how much work the block is, in bars."""
        return len(self.block.bars.points) + _DIAGRAM_BARS * len(self.block.bars)

    @cached_property
    def cells(self) -> Ints:
        return self.block.positions()[..., None]

    def holding(self, cells: Ints) -> "InMemory":
        return self if cells is self.cells else InMemory(self.block.at(cells[..., 0]))

    def usual_chunks(self) -> tuple[tuple[int, ...], ...]:
        capacity = _BLOCK_BARS * len(self.block.bars) // max(1, self.weight)
        return tuple(map(cut, self.shape, block_shape(self.shape, capacity)))

    def chunked(self, sizes: Mapping[int, Any]) -> "Deferred":
        """The block cut into these sizes along some axes, and into usual ones along the rest."""
        chunks = _changed(self.usual_chunks(), sizes)
        blocks = (self.block.at(self.cells[region][..., 0]) for region in regions(chunks))
        return Deferred(from_values("diagrams", blocks, chunks))

    def computed(self, **options: Any) -> "InMemory":
        return self


class Deferred:
    """Lazy blocks, or the lazy cells that a selection left. Either is made from the other."""

    def __init__(self, array: da.Array, are_cells: bool = False) -> None:
        self.chunks = array.chunks[:-1] if are_cells else array.chunks
        self.shape = tuple(map(sum, self.chunks))
        setattr(self, "cells" if are_cells else "blocks", array)

    @cached_property
    def blocks(self) -> da.Array:
        return unpacked(self.cells)

    @cached_property
    def cells(self) -> da.Array:
        return packed(self.blocks)

    def holding(self, cells: da.Array) -> "Deferred":
        return self if cells.name == self.cells.name else Deferred(cells, are_cells=True)

    def usual_chunks(self) -> tuple[tuple[int, ...], ...]:
        return self.chunks

    def chunked(self, sizes: Mapping[int, Any]) -> "Deferred":
        """The blocks in these sizes along some axes, and as they are along the rest."""
        chunks = _changed(self.chunks, sizes)
        return self if chunks == self.chunks else self.holding(self.cells.rechunk((*chunks, 1)))

    def computed(self, **options: Any) -> InMemory:
        return InMemory(assembled(computed_chunks(self.blocks, **options), self.chunks))

    def rooted(self, where: Bools) -> da.Array:
        """The blocks, told which of their diagrams are rooted. ``where`` is broadcast."""
        cuts = [
            spans(sizes) if length > 1 else [slice(None)] * len(sizes)
            for sizes, length in zip(self.chunks, where.shape, strict=True)
        ]

        def call(index: Index) -> tuple[Any, ...]:
            region = tuple(slices[i] for slices, i in zip(cuts, index, strict=True))
            return Block.rooted, chunk_of(self.blocks, index), where[region]

        return from_tasks("root", call, self.chunks, [self.blocks])


Content = InMemory | Deferred


def _changed(chunks: tuple[tuple[int, ...], ...], sizes: Mapping[int, Any]) -> Any:
    wanted = tuple(sizes.get(axis, kept) for axis, kept in enumerate(chunks))
    return chunks if wanted == chunks else da.core.normalize_chunks(wanted, tuple(map(sum, chunks)))
