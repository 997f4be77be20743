"""The tasks that run a filtration over windows. Each takes a stretch of the series."""

import math
from typing import Any

import dask.array as da
import numpy as np

from tdaflow.core.bars import Bars
from tdaflow.core.jit import Bools
from tdaflow.filtrations.base import Cost, Filtration
from tdaflow.lazy import chunking
from tdaflow.lazy.blocks import Block
from tdaflow.lazy.resources import task_limits
from tdaflow.lazy.source import Source
from tdaflow.lazy.tasks import Index, from_tasks, shape_at, spans
from tdaflow.lazy.windows import Windows

_SLAB_BYTES = 128 * 2**20
"""How much of a field, over all its cells, is read before its first windows are done."""


def window_blocks(windows: Windows, filtration: Filtration) -> tuple[da.Array, Cost]:
    """Lazy blocks along the windows, the other dimensions and homology, and a window's cost."""
    size, step, count, item = windows.size, windows.step, len(windows), windows.item_shape
    others = {dim: length for dim, length in windows.sizes.items() if dim != windows.dim}
    extent = tuple(others.values())
    step_bytes = 8 * step * math.prod(item[1:])
    plan = chunking.plan(filtration, item, step, count * math.prod(extent), step_bytes)
    slab = _SLAB_BYTES // max(1, step_bytes * math.prod(extent))
    along = chunking.evenly(count, min(plan.capacity, max(slab, 4 * math.ceil(size / step))))
    across = chunking.block_shape(extent, plan.capacity // along)
    chunks = tuple(map(chunking.cut, (count, *extent), (along, *across)))

    # A chunk of the series starts where a block does, and a block needs two at most.
    stride = along * step
    sizes = {windows.dim: stride * math.ceil(size / stride)} | dict(
        zip(others, across, strict=True)
    )
    series = Source(
        windows.data.variable, sizes, [] if windows.channels is None else [windows.channels]
    )
    gapped, blocks = windows.gapped(), spans(chunks[0])

    def call(index: Index) -> tuple[Any, ...]:
        block, shape = blocks[index[0]], shape_at(chunks, index[:-1])
        stretch = series.stretch(block.start * step, (block.stop - 1) * step + size, index[1:-1])
        skip = gapped[block] if gapped[block].any() else None
        return _slide, stretch, filtration, size, step, shape, skip, plan.memory

    homology = (len(filtration.homology),)
    return from_tasks("persistence", call, (*chunks, homology), series.inputs), plan.cost


def _slide(
    stretch: np.ndarray,
    filtration: Filtration,
    size: int,
    step: int,
    shape: tuple[int, ...],
    gapped: Bools | None,
    memory: float,
) -> Block:
    """One block of windows, from the stretch of the series that holds them."""
    with task_limits(memory):
        bars = Bars.concat(
            [filtration.of_windows(stretch[:, *at], size, step) for at in np.ndindex(shape[1:])]
        )
    count, *across, each = shape = (*shape, len(filtration.homology))
    if len(bars) > count * each:  # They came series after series, not window after window.
        order = np.arange(len(bars)).reshape(*across, count, each)
        bars = bars.take(np.moveaxis(order, -2, 0).ravel())
    if gapped is not None:
        present = np.arange(len(bars)).reshape(shape)[~gapped].ravel()
        bars = bars.take(present).scattered(present, len(bars))
    return Block(bars, shape)
