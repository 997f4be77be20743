"""The step function that counts the bars of a diagram."""

from typing import NamedTuple

import numpy as np

from tdaflow.core.bars import Bars
from tdaflow.core.jit import Floats, Ints, jit
from tdaflow.core.sorting import sort_within


class Steps(NamedTuple):
    """Function ``i`` takes each height of ``points[offsets[i]:offsets[i + 1]]`` from its time on.

    Rows are (time, height). Times ascend strictly, and before the first the height is zero.
    """

    points: Floats
    offsets: Ints


def steps(bars: Bars) -> Steps:
    """For each diagram, the function that rises by one at each birth and falls at each death."""
    return steps_of_views(bars.points.T.copy()[None], bars.offsets)


def steps_of_views(ends: Floats, offsets: Ints) -> Steps:
    """The same for several views of a block: all the functions of one view, then of the next.

    ``ends[view]`` has a row of births and a row of deaths. They are sorted in place.
    """
    return Steps(*_merge(sort_within(ends, offsets), offsets))


@jit
def _merge(ends: Floats, offsets: Ints) -> tuple[Floats, Ints]:
    size, rows = len(offsets) - 1, 0
    points, starts = np.empty((ends.size, 2)), np.zeros(len(ends) * size + 1, np.int64)
    for function in range(len(starts) - 1):
        view, diagram = divmod(function, size)
        born = dead = np.uint64(offsets[diagram])
        stop, time, height = np.uint64(offsets[diagram + 1]), -np.inf, 0.0
        # One end at a time, without a branch on which comes next: that could not be predicted.
        while time < np.inf:
            birth = ends[view, 0, born] if born < stop else np.inf
            death = ends[view, 1, dead] if dead < stop else np.inf
            following, living = min(birth, death), float(np.int64(born - dead))
            if following > time and living != height:
                points[rows, 0], points[rows, 1], height = time, living, living
                rows += 1
            time, rises = following, birth <= death
            born, dead = born + np.uint64(rises), dead + np.uint64(not rises)
        starts[function + 1] = rows
    return points[:rows], starts
