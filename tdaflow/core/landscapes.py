"""Exact persistence landscapes, as the breakpoints of every layer.

Layer k is the k-th largest of the tents max(0, min(t - b, d - t)) (Bubenik 2015). Go through the
births in order, and keep the deaths of the living bars in descending order. Whenever a birth b
raises the k-th of them to d, layer k gains the peak of the tent (b, d).
"""

from typing import NamedTuple

import numpy as np

from tdaflow.core.bars import Bars, offsets_of
from tdaflow.core.jit import Floats, Ints, inline, jit
from tdaflow.core.memory import memory_budget, require_memory
from tdaflow.core.sorting import sorted_points


class Landscapes(NamedTuple):
    """Diagram ``i`` has the layers ``layers[i]`` to ``layers[i + 1]``, the highest first.

    Layer ``j`` joins the (t, height) rows ``points[offsets[j]:offsets[j + 1]]`` by straight lines.
    It starts and ends at height zero, and t ascends (strictly, but for rounding).
    """

    points: Floats
    offsets: Ints
    layers: Ints


def landscapes(bars: Bars, most: int | None = None) -> Landscapes:
    """The layers of each diagram that are not zero, or only the ``most`` highest. Bars are finite.

    There are about two breakpoints for each bar, and two for each pair of tents that cross.

    >>> landscapes(Bars.from_list([[(0, 2), (1, 4)]]), most=1).points.tolist()
    [[0.0, 0.0], [1.0, 1.0], [1.5, 0.5], [2.5, 1.5], [4.0, 0.0]]
    """
    bars = bars.upright()
    bars = bars.without((bars.births == bars.deaths).nonzero()[0])
    points = sorted_points(bars)
    room = offsets_of(np.minimum(bars.counts, most or len(points)))
    sizes = np.zeros(room[-1], np.int64)
    _trace(points, bars.offsets, room, sizes, np.empty((0, 2)), max(2.0**20, memory_budget() / 16))
    starts = offsets_of(sizes)
    require_memory(
        16 * starts[-1],
        f"Even part of the exact landscapes of {len(points):,} bars",
        "Use fewer layers, or a landscape on a grid.",
    )
    breakpoints = np.empty((starts[-1], 2))
    _trace(points, bars.offsets, room, starts[:-1].copy(), breakpoints, np.inf)
    (used,) = sizes.nonzero()
    return Landscapes(breakpoints, offsets_of(sizes[used]), used.searchsorted(room))


@jit
def _trace(
    points: Floats, offsets: Ints, room: Ints, cursors: Ints, out: Floats, limit: float
) -> None:
    """Advance each layer's cursor over its breakpoints, and write them unless ``out`` is empty.

    It gives up past ``limit`` breakpoints, so that a job too large is refused quickly.
    """
    peaks = 0
    for diagram in range(len(offsets) - 1):
        layers = room[diagram + 1] - room[diagram]
        # ends[k] is where layer k last reaches zero so far. The first `alive` of them descend.
        ends, alive = np.full(layers, -np.inf), 0
        first, stop = offsets[diagram], offsets[diagram + 1]
        while first < stop:
            birth, after = points[first, 0], first + 1
            while after < stop and points[after, 0] == birth:
                after += 1
            while alive and ends[alive - 1] <= birth:
                alive -= 1
            # Merge from the back, so that layers above every new bar are never visited.
            old, new = alive - 1, first
            while new < after:
                layer = old + after - new
                if old >= 0 and ends[old] < points[new, 1]:
                    death, old = ends[old], old - 1
                else:
                    death, new = points[new, 1], new + 1
                if layer < layers and death > ends[layer]:
                    slot = room[diagram] + layer
                    cursors[slot] = _add_peak(out, cursors[slot], ends[layer], birth, death)
                    ends[layer], peaks = death, peaks + 1
            if 2 * peaks > limit:
                return
            alive, first = min(layers, alive + after - first), after


@inline
def _add_peak(out: Floats, row: int, end: float, birth: float, death: float) -> int:
    """Extend a layer, whose last row is (end, 0), by a tent. Returns the next free row."""
    row += end < birth
    if len(out):
        overlap = max(end - birth, 0.0) / 2
        out[row - 1, 0], out[row - 1, 1] = birth + overlap, overlap
        out[row, 0], out[row, 1] = birth + (death - birth) / 2, (death - birth) / 2
        out[row + 1, 0], out[row + 1, 1] = death, 0.0
    return row + 2
