"""H0 and H1 of the sublevel sets of an image, from its saddles alone.

Cells are ordered by value, and then by position. Each leads down to a lower neighbour, and so on
to a minimum. Basins meet only at a *saddle*, a cell whose lower neighbours form several arcs around
it, and there the one with the higher minimum dies (the elder rule). By Alexander duality, H1 is the
same from above: a hole is born where a hill is cut off from a higher one, or from the outside.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tdaflow.core.bars import Bars
from tdaflow.core.jit import Floats, Ints, loop, part, stage
from tdaflow.core.sorting import order_within

Rings = NDArray[np.uint8]
"""Sets of a cell's eight neighbours: bit 0 is the top left one, and the others follow clockwise."""
Cells = NDArray[np.uint64]
"""Unsigned, which spares each look-up the check for a negative index."""

_TOP_LEFT, _TOP, _SIDES = 0b1, 0b10, 0b10101010


def _turned(rings: NDArray[Any], places: int) -> Rings:
    return (rings << places | rings >> (8 - places)).astype(np.uint8)


def _arc_leaders() -> Rings:
    """For each set of lower neighbours: one from each lower arc, and one from each higher arc."""
    lower = np.arange(256, dtype=np.uint8)
    # Cells are closed, so one that is lower and shares a side also covers the corners of that side.
    covered = lower | _turned(lower & _SIDES, 1) | _turned(lower & _SIDES, 7)
    starts = covered & ~_turned(covered, 1)  # These are corners, and higher arcs start at sides.
    down = (starts & lower) | _turned(starts & ~lower, 1)
    leaders = np.stack([down, ~covered & _turned(covered, 1)])
    leaders[0, covered == 255] = leaders[1, 0] = _TOP  # A whole ring has no start.
    return leaders


_LEADERS = _arc_leaders()
_FIRST = np.array([8] + [(ring & -ring).bit_length() - 1 for ring in range(1, 256)], np.uint8)
"""The first neighbour in each set, or 8 for the cell itself."""
_IS_SADDLE = np.array([arcs.bit_count() > 1 for arcs in _LEADERS[0].tolist()])


class _Frame(NamedTuple):
    """One image at a time, row after row, with a border of cells that stand for the outside."""

    values: Floats
    """The border is NaN, which is lower than nothing."""
    moves: Ints
    """For each set of neighbours, the way from a cell to the first of them, or 0."""
    links: Cells
    """The cell that each leads to."""


class _Saddles(NamedTuple):
    """Those of image k run from ``offsets[k]`` to ``offsets[k + 1]``."""

    cells: Ints
    heights: Floats
    offsets: Ints


def of_frames(stack: Floats, homology: tuple[int, ...]) -> Bars:
    """The diagrams of a stack of images, in which a NaN never enters."""
    count, row = len(stack), stack.shape[2] + 2
    size = (stack.shape[1] + 2) * row
    moves = np.array([-row - 1, -row, 1 - row, 1, row + 1, row, row - 1, -1, 0])[_FIRST]
    frame = _Frame(np.full(size, np.nan), moves, np.empty(size, np.uint64))
    lower, offsets = np.zeros((count, size), np.uint8), np.zeros(count + 1, np.int64)
    saddles = _Saddles(np.empty(stack.size + 1, np.int64), np.empty(stack.size), offsets)
    _survey(stack, frame, lower, saddles)
    heights = saddles.heights[: offsets[-1]]
    saddles = saddles._replace(cells=saddles.cells[order_within(heights, heights, offsets)])
    # A saddle has at most four arcs. It ends or starts a bar for each but the first.
    points = np.empty((3 * len(heights) + count + 1, 2))
    counts = np.zeros((count, len(homology)), np.int64)
    used = _pair(stack, frame, lower, saddles, np.array(homology), points, counts)
    return Bars.from_counts(points[:used].copy(), counts)


@part
def _load(image: Floats, values: Floats) -> None:
    for y in range(len(image)):
        row = values[(y + 1) * (image.shape[1] + 2) + 1 :]
        for x in range(image.shape[1]):
            row[x] = np.inf if np.isnan(image[y, x]) else image[y, x]


@loop
def _survey(stack: Floats, frame: _Frame, lower: Rings, saddles: _Saddles) -> None:
    """Note the lower neighbours of each cell, and list the saddles."""
    values, row, count = frame.values, stack.shape[2] + 2, np.uint64(0)
    around = -row - 1, -row, 1 - row, 1, row + 1, row, row - 1, -1
    cells = range(row + 1, len(values) - row - 1)
    for image in range(len(stack)):
        _load(stack[image], values)
        rings = lower[image]
        for cell in cells:
            value, ring = values[np.uint64(cell)], 0
            for k in range(8):  # Of equal cells, the earlier is lower. 3 to 6 come later.
                other = values[np.uint64(cell + around[k])]
                ring |= (other < value if 3 <= k < 7 else other <= value) << k
            rings[np.uint64(cell)] = ring
        for cell in cells:
            saddles.cells[count] = cell
            count += np.uint64(_IS_SADDLE[rings[np.uint64(cell)]])
        saddles.offsets[image + 1] = count
        for k in range(saddles.offsets[image], saddles.offsets[image + 1]):
            saddles.heights[k] = values[saddles.cells[k]]


@loop
def _pair(
    stack: Floats,
    frame: _Frame,
    lower: Rings,
    saddles: _Saddles,
    homology: Ints,
    points: Floats,
    counts: Ints,
) -> int:
    """Write the diagrams one after another, and return the number of their bars."""
    used = 0
    for image in range(len(stack)):
        _load(stack[image], frame.values)
        frame.values[0] = np.inf  # From now on, this corner of the border is the oldest hill.
        cells = saddles.cells[saddles.offsets[image] : saddles.offsets[image + 1]]
        for k, dimension in enumerate(homology):
            if dimension < 2:
                counts[image, k] = _join(frame, lower[image], cells, dimension, points[used:])
                used += counts[image, k]
    return used


@stage
def _join(frame: _Frame, lower: Rings, saddles: Ints, dimension: int, bars: Floats) -> int:
    """Join basins from the lowest saddle up, or for ``dimension`` 1 hills from the highest down."""
    (values, moves, links), leaders, count = frame, _LEADERS[dimension], 0
    _link(moves, leaders, lower, links)
    for k in range(len(saddles)):
        saddle = saddles[~k if dimension else k]
        arcs = np.uint64(leaders[lower[saddle]])
        elder = _root(links, saddle + moves[arcs])
        while arcs := arcs & (arcs - np.uint64(1)):  # Drop the arc that is done.
            other = _root(links, saddle + moves[arcs])
            stays, distinct = (values[elder] < values[other]) != dimension, other != elder
            elder, younger = (elder, other) if stays else (other, elder)
            links[younger] = elder
            # Writing a bar that may not count is quicker than a branch that cannot be predicted.
            bars[count, dimension], bars[count, 1 - dimension] = values[younger], values[saddle]
            count += distinct & (values[younger] != values[saddle])
    if dimension == 0:
        bars[count, 0], bars[count, 1] = values[_root(links, -moves[_TOP_LEFT])], np.inf
        count += 1
    return count


@part
def _link(moves: Ints, leaders: Rings, lower: Rings, links: Cells) -> None:
    """Let each cell lead to its first leader. Uphill, the border leads to its top left corner."""
    for cell in range(len(links)):
        links[cell] = cell + moves[leaders[lower[cell]]]
    for cell in range(-moves[_TOP]):  # Its sides have no lower neighbours, so they lead to the top.
        links[cell] = links[~cell] = 0


@part
def _root(links: Cells, start: int) -> Any:
    """The oldest minimum, or maximum, to which a cell is joined. Its path is halved."""
    cell = np.uint64(start)
    while links[cell] != cell:
        links[cell] = links[links[cell]]
        cell = links[cell]
    return cell
