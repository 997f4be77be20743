"""The topological vector: the largest of min(|x - y|∞, l_x/2, l_y/2) over the pairs of bars.

Source: Carrière, Oudot and Ovsjanikov 2015, "Stable topological signatures for points on 3D
shapes".
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tdaflow.core.bars import Bars
from tdaflow.core.jit import Floats, Ints, jit
from tdaflow.core.sorting import longest_first
from tdaflow.vectors.base import Descriptor, Size


class TopologicalVector(Descriptor):
    """The largest distances between bars, each cut at the pair's distance from the diagonal.

    Examples
    --------
    >>> import tdaflow as tda
    >>> tda.TopologicalVector(size=4)([[(0, 2), (1, 4), (3, 3.5)]])
    array([[1.  , 0.25, 0.25, 0.  ]])
    """

    size: Size = 10
    """How many values to keep, in descending order and padded with zeros."""

    def axes(self) -> dict[str, NDArray[Any]]:
        return {"rank": np.arange(1, self.size + 1)}

    def evaluate(self, bars: Bars) -> Floats:
        points = bars.points.take(longest_first(bars), axis=0)
        return -np.sort(-_largest(points, bars.offsets, self.size))


@jit
def _largest(points: Floats, offsets: Ints, size: int) -> Floats:
    """The bars farthest from any other are among the ``size`` outermost on one of four sides.

    So each bar, from the longest, meets only the pool of longer bars that are that far out.
    """
    best, outermost = np.zeros((len(offsets) - 1, size)), np.empty((4, size))
    # A bar holds a side if it entered that side's heap and is still as far out as the least there.
    # A tie with the least never enters, so fewer than 2 × size bars hold one side.
    pool, holds = np.empty((8 * size + 1, 2)), np.empty((8 * size + 1, 4), np.bool_)
    for diagram in range(len(best)):
        heap, pooled = best[diagram], 0
        outermost[:] = -np.inf
        for bar in range(offsets[diagram], offsets[diagram + 1]):
            birth, death = points[bar, 0], points[bar, 1]
            half, kept = abs(death - birth) / 2, 0
            if half <= heap[0]:
                break
            for other in range(pooled):
                b, d, stays = pool[other, 0], pool[other, 1], False
                _offer(heap, min(half, max(abs(birth - b), abs(death - d))))
                for side, value in enumerate((b, -b, d, -d)):
                    holds[kept, side] = holds[other, side] and value >= outermost[side, 0]
                    stays |= holds[kept, side]
                pool[kept, 0], pool[kept, 1], kept = b, d, kept + stays
            for side, value in enumerate((birth, -birth, death, -death)):
                holds[kept, side] = _offer(outermost[side], value)
            pool[kept, 0], pool[kept, 1], pooled = birth, death, kept + 1
    return best


@jit
def _offer(heap: Floats, value: float) -> bool:
    """Put a value in the place of a min-heap's least entry, if it is greater."""
    if value <= heap[0]:
        return False
    place, child = 0, 1
    while child < len(heap):
        child += child + 1 < len(heap) and heap[child + 1] < heap[child]
        if heap[child] >= value:
            break
        heap[place], place, child = heap[child], child, 2 * child + 1
    heap[place] = value
    return True
