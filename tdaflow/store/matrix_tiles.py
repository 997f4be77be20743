"""The tasks that each compute one chunk of a matrix, and write it with its mirror image."""

from collections.abc import Iterator
from hashlib import sha256
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from dask.task_spec import Task
from numpy.typing import NDArray

from tdaflow.lazy.pairs.comparison import Comparison
from tdaflow.lazy.pairs.fingerprints import Fingerprints
from tdaflow.lazy.pairs.sizing import block_sizes
from tdaflow.lazy.pairs.tiles import Grid, mirror_of
from tdaflow.lazy.tasks import Index, Region, from_tasks, spans
from tdaflow.store.chunks import Target
from tdaflow.store.commit import Draft
from tdaflow.store.layout import chunk_region, chunk_shape
from tdaflow.store.matrix_receipts import Tiling, receipt_key
from tdaflow.store.regions import Piece, shape_of


class Tile(NamedTuple):
    """One chunk: its place among the chunks, and its receipt's name."""

    at: Index
    receipt: str

    def chunks(self, symmetric: bool) -> set[Index]:
        """Its own place, and that of its mirror image if it has one."""
        return {self.at, mirror_of(self.at)} if symmetric else {self.at}


def digest(*parts: Any) -> str:
    """Of arrays, by their bytes, and of other values, by their text."""
    each = (p.tobytes() if isinstance(p, np.ndarray) else repr(p).encode() for p in parts)
    return sha256(b"".join(sha256(part).digest() for part in each)).hexdigest()[:32]


def new_tiles(
    job: str, comparison: Comparison, prints: Fingerprints, tiling: Tiling, old: tuple[int, int]
) -> Iterator[Tile]:
    """The tiles that reach beyond the ``old`` shape. Of a symmetric matrix, the upper ones."""
    *leading, height, width = comparison.shape
    down, across = spans(block_sizes(height, tiling[0])), spans(block_sizes(width, tiling[1]))
    for outer in np.ndindex(*leading):
        rows = [digest(job, tiling, prints.rows[outer][..., part]) for part in down]
        columns = [digest(prints.columns[outer][..., part]) for part in across]
        for i, j in product(range(len(down)), range(len(across))):
            is_new = down[i].stop > old[0] or across[j].stop > old[1]
            if is_new and (i <= j or not comparison.symmetric):
                index = (*outer, i, j)
                yield Tile(index, digest(index, rows[i], columns[j]))


def write_tiles(
    draft: Draft, name: str, comparison: Comparison, tiles: list[Tile], old: tuple[int, int]
) -> None:
    """Compute and write these tiles. Entries within the ``old`` shape come from the last commit."""
    target = draft.array(name)
    sides = chunk_shape(target.metadata)[-2:]
    grid = Grid(comparison, *map(block_sizes, comparison.shape[-2:], sides, old))
    blocks = spans(grid.heights), spans(grid.widths)
    down, across = map(_by_chunk, blocks, sides)

    def call(at: Index) -> tuple[Any, ...]:
        tile = tiles[at[0]]
        *outer, i, j = tile.at
        leading = [slice(position, position + 1) for position in outer]
        regions, parts = [], []
        for row, column in product(down[i], across[j]):
            if grid.is_mirrored((row, column)):
                continue
            regions.append(region := (*leading, blocks[0][row], blocks[1][column]))
            if target.base and region[-2].stop <= old[0] and region[-1].stop <= old[1]:
                parts.append(Task(None, target.base.read, region))
            else:
                parts.append(Task(None, *grid.call((*outer, row, column))))
        return _write_tile, target, comparison.symmetric, tile, regions, *parts

    from_tasks("save-tile", call, [(1,) * len(tiles)], grid.inputs, bool).compute()


def _by_chunk(blocks: list[slice], side: int) -> dict[int, list[int]]:
    """The blocks in each chunk: one, or two where old diagrams end and new ones begin."""
    members: dict[int, list[int]] = {}
    for position, block in enumerate(blocks):
        members.setdefault(block.start // side, []).append(position)
    return members


def _write_tile(
    target: Target, symmetric: bool, tile: Tile, regions: list[Region], *parts: NDArray[Any]
) -> NDArray[np.bool_]:
    pieces = [
        Piece(region, part.reshape(shape_of(region)))
        for region, part in zip(regions, parts, strict=True)
    ]
    if symmetric:
        pieces += [
            Piece((*region[:-2], region[-1], region[-2]), values.mT)
            for region, values in pieces
            if region[-2] != region[-1]
        ]
    for at in tile.chunks(symmetric):
        target.write(chunk_region(target.metadata, at), pieces)
    (target.fence.place / target.name).settle()  # Or a power cut might leave the receipt alone.
    target.fence.put(receipt_key(tile.receipt), b"")
    return np.ones(1, bool)
