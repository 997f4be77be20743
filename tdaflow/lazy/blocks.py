"""A block is the diagrams of one chunk: what a task takes and gives."""

import math
import sys
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tdaflow.core.bars import Bars
from tdaflow.core.jit import Bools, Ints
from tdaflow.lazy.tasks import Chunks, regions


@dataclass(frozen=True, slots=True)
class Block:
    """The diagrams of one chunk, in C order, and the shape of that chunk."""

    bars: Bars
    shape: tuple[int, ...]

    def __sizeof__(self) -> int:
        return sys.getsizeof(self.bars)

    def positions(self) -> Ints:
        """Where in ``bars`` each diagram is, in the block's shape."""
        return np.arange(len(self.bars)).reshape(self.shape)

    def at(self, positions: Ints) -> "Block":
        """The diagrams at these positions, in their shape. A run of them is not copied."""
        flat = np.ravel(positions)
        if len(flat) and (flat[1:] - flat[:-1] == 1).all():
            return Block(self.bars.part(flat[0], flat[-1] + 1), positions.shape)
        return Block(self.bars.take(flat), positions.shape)

    def rooted(self, where: Bools) -> "Block":
        """The block, told which of its diagrams are rooted. ``where`` is broadcast."""
        flags = np.full(self.shape, where).ravel()
        return Block(replace(self.bars, rooted=flags), self.shape)


def assembled(blocks: list[Block], chunks: Chunks) -> Block:
    """The blocks of a grid, listed in C order, as one.

    It empties the list as it goes, so that the bars are never in memory twice.
    """
    if len(blocks) == 1:
        return blocks.pop()
    places, counts = regions(chunks), np.empty(tuple(map(sum, chunks)), np.int64)
    for place, block in zip(places, blocks, strict=True):
        counts[place] = block.bars.marked_counts.reshape(block.shape)
    whole = Bars.from_counts(np.empty((sum(len(b.bars.points) for b in blocks), 2)), counts)
    starts = whole.offsets[:-1].reshape(counts.shape)
    end_to_end = math.prod(map(len, chunks[1:])) == 1
    while blocks:
        bars, firsts = blocks.pop().bars, starts[places.pop()].ravel()
        if not len(bars.points):
            continue
        rows: Any = slice(firsts[0], firsts[0] + len(bars.points))
        if not end_to_end:
            rows = (firsts - bars.offsets[:-1]).repeat(bars.counts) + np.arange(len(bars.points))
        # As one complex number, a bar is copied by NumPy's fast one-dimensional path.
        whole.points.view(np.complex128)[:, 0][rows] = bars.points.view(np.complex128)[:, 0]
    return Block(whole, counts.shape)
