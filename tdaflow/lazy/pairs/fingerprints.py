"""Telling diagrams apart by what they hold, since the names of tasks differ from run to run."""

from dataclasses import replace
from typing import NamedTuple

import dask
import numpy as np
import xarray as xr
from numpy.typing import NDArray
from pandas.util import hash_array

from tdaflow.lazy.blocks import Block
from tdaflow.lazy.cells import BAR_BYTES, CELL_BYTES
from tdaflow.lazy.diagrams import Diagrams
from tdaflow.lazy.pairs.comparison import Comparison
from tdaflow.lazy.resources import resources


class Fingerprints(NamedTuple):
    """A number for each diagram of a comparison. Both sides have every leading dimension."""

    rows: NDArray[np.uint64]
    columns: NDArray[np.uint64]


def fingerprints(comparison: Comparison) -> Fingerprints:
    """One pass over the diagrams. Neither their blocks nor the order of their bars matters."""
    sides = [comparison.rows] if comparison.symmetric else [comparison.rows, comparison.columns]
    lazy = (d.blocks().map_blocks(_hashes, meta=np.empty((0,) * d.ndim, np.uint64)) for d in sides)
    spread = [
        xr.Variable(diagrams.dims, hashes).set_dims(comparison.leading | diagrams.sizes).values
        for diagrams, hashes in zip(sides, dask.compute(*lazy), strict=True)
    ]
    return Fingerprints(spread[0], spread[-1])


def pinned(comparison: Comparison) -> Comparison:
    """The comparison with its diagrams computed once for several passes, if they fit in memory."""

    def pin(diagrams: Diagrams) -> Diagrams:
        nbytes = diagrams.size * (BAR_BYTES * diagrams.mean_bars + CELL_BYTES)
        fits = nbytes <= resources().task_memory(tasks=1) / 4
        return diagrams.persist() if diagrams.chunks and fits else diagrams

    rows = pin(comparison.rows)
    columns = rows if comparison.symmetric else pin(comparison.columns)
    return replace(comparison, rows=rows, columns=columns)


def _hashes(block: Block) -> NDArray[np.uint64]:
    bars = block.bars
    births, deaths = (bars.points + 0.0).view(np.uint64).T  # Adding 0 turns -0 into 0.
    running = np.zeros(len(births) + 1, np.uint64)
    np.cumsum(hash_array(hash_array(births) + deaths), out=running[1:])
    traits = hash_array(4 * bars.counts + 2 * bars.missing + bars.rooted)
    return (np.diff(running[bars.offsets]) + traits).reshape(block.shape)
