"""How lazy diagrams pass through a selection: as an object array, with the bytes of one in a cell.

Dask and xarray can slice, stack and join such arrays without knowing what they hold. The arrays
end in an extra axis of length one, because NumPy turns a lone ``bytes`` into a string type that
loses trailing zeros.
"""

import sys
from itertools import pairwise
from typing import Any

import dask.array as da
import numpy as np
from dask.sizeof import sizeof
from numpy.typing import NDArray

from tdaflow.core.bars import Bars
from tdaflow.lazy.blocks import Block
from tdaflow.lazy.tasks import chunk_of, from_tasks

BAR_BYTES = 16
CELL_BYTES = sys.getsizeof(b"") + 8


class Cells(np.ndarray):
    """An array of cells. It is a type of its own so that Dask can weigh what the cells hold."""


@sizeof.register(Cells)
def _weigh(cells: Cells) -> int:
    return CELL_BYTES * cells.size + sum(map(len, filter(None, cells.ravel().tolist())))


def pack(block: Block) -> Cells:
    """The cells of a block."""
    bars = block.bars
    raw = bars.points.ravel().view(np.uint8).data
    runs = pairwise((bars.offsets * BAR_BYTES).tolist())
    cells = np.fromiter((raw[a:b].tobytes() for a, b in runs), object, len(bars))
    cells[bars.missing] = None
    return cells.reshape(*block.shape, 1).view(Cells)


def unpack(cells: NDArray[Any]) -> Block:
    """The block in these cells."""
    flat = cells.ravel().tolist()
    sizes = np.array([-BAR_BYTES if cell is None else len(cell) for cell in flat], np.int64)
    points = np.frombuffer(bytearray().join(filter(None, flat)), np.float64)
    return Block(Bars.from_counts(points, sizes // BAR_BYTES), cells.shape[:-1])


def packed(blocks: da.Array) -> da.Array:
    """The lazy cells of an array whose chunks are blocks."""
    chunks = (*blocks.chunks, (1,))
    return from_tasks("pack", lambda at: (pack, chunk_of(blocks, at[:-1])), chunks, [blocks])


def unpacked(cells: da.Array) -> da.Array:
    """The array whose chunks are the blocks in these lazy cells."""
    chunks = cells.chunks[:-1]
    return from_tasks("unpack", lambda at: (unpack, chunk_of(cells, (*at, 0))), chunks, [cells])
