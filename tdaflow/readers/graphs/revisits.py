"""How a source that is too large to keep is read again, block by block."""

import numpy as np

from tdaflow.core.jit import Ints
from tdaflow.core.memory import memory_budget
from tdaflow.lazy.chunking import BLOCK_BYTES


def overlapping(reaches: Ints, graphs: slice) -> list[int]:
    """The pieces that may hold some of these graphs, given each one's first and last graph."""
    return np.flatnonzero((reaches[:, 0] < graphs.stop) & (reaches[:, 1] >= graphs.start)).tolist()


def coarseness(reaches: Ints, graphs: int) -> float:
    """How much larger blocks should be, if rows are so mixed that each reads many pieces."""
    visits = (reaches[:, 1] - reaches[:, 0]).sum() / max(1, graphs)
    return float(np.clip(visits / 4, 1, max(1, memory_budget() / (64 * BLOCK_BYTES))))
