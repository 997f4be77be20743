"""H1 of the clique complex of small, sparse graphs, over Z/2.

Each edge carries the class of the cycle that it closes, as a bit vector over the classes born so
far. An edge that completes no triangle gives birth to a class. Otherwise its first triangle gives
it the sum of the other two sides, and each further triangle whose sides do not add up to zero
kills the youngest class in their sum.
"""

from typing import NamedTuple

import numpy as np

from tdaflow.core.bars import offsets_of
from tdaflow.core.bits import Words, add, highest
from tdaflow.core.jit import Floats, Ints, jit, stage
from tdaflow.filtrations.graphs.block import GraphBlock, Skeleton
from tdaflow.filtrations.graphs.sweep import Candidates, Levels, Sweep, swept

MOST_EDGES = 2**14
"""A graph's bit vectors take up to a quarter of this squared, in bytes."""


class Classes(NamedTuple):
    """The classes of one graph, numbered as they are born."""

    carried: Words
    """A row for each edge."""
    relations: Words
    """For each dead class, a sum of it and older ones that is zero."""
    dead: Words
    """One row."""
    founders: Ints
    """The edge that gave birth to each."""


def filled_cycles(graphs: GraphBlock, levels: Levels) -> Candidates:
    """The H1 bars, each at the edge that gives birth to it."""
    skeleton, slots = graphs.skeleton, offsets_of(graphs.degrees())
    deaths = _deaths(skeleton, levels.edges, swept(skeleton, levels), slots)
    return Candidates(skeleton.edge_offsets, levels.edges, deaths, deaths > levels.edges)


@jit
def _deaths(graphs: Skeleton, levels: Floats, sweep: Sweep, slots: Ints) -> Floats:
    edges, deaths = graphs.edges, levels.copy()
    # The edges so far at vertex v are in incident[slots[v]:filled[v]].
    incident, filled = np.empty(2 * len(edges), np.int64), slots.copy()
    toward, marked = np.empty(len(slots), np.int64), np.zeros(len(slots), np.int64)
    for graph in range(len(graphs.edge_offsets) - 1):
        first, last = graphs.edge_offsets[graph], graphs.edge_offsets[graph + 1]
        classes, born = _no_classes(last - first, sweep.closes[first:last].sum()), 0
        for edge in sweep.order[first:last]:
            u, v = edges[edge, 0], edges[edge, 1]
            if sweep.closes[edge]:
                for at in range(slots[u], filled[u]):
                    apex = edges[incident[at], 0] + edges[incident[at], 1] - u
                    toward[apex], marked[apex] = incident[at], edge + 1
                is_first = True
                for at in range(slots[v], filled[v]):
                    apex = edges[incident[at], 0] + edges[incident[at], 1] - v
                    if marked[apex] == edge + 1:
                        sides = edge - first, toward[apex] - first, incident[at] - first
                        victim = _fill(classes, sides, (born + 63) // 64, is_first)
                        if victim >= 0:
                            deaths[classes.founders[victim]] = levels[edge]
                        is_first = False
                if is_first:
                    add(classes.carried, edge - first, born)
                    classes.founders[born], deaths[edge] = edge, np.inf
                    born += 1
            for end in (u, v):
                incident[filled[end]] = edge
                filled[end] += 1
    return deaths


@jit
def _no_classes(edges: int, most: int) -> Classes:
    table = np.zeros((edges + most + 2, most // 64 + 1), np.uint64)
    return Classes(table[:edges], table[edges:-1], table[-1:], np.empty(most, np.int64))


@stage
def _fill(classes: Classes, sides: tuple[int, int, int], words: int, is_first: bool) -> int:
    """Add the triangle whose last edge is ``sides[0]``. Gives the class that it kills, or -1."""
    carried, relations, dead, _ = classes
    for side in sides:
        for word in range(words - 1, -1, -1):
            # Rewritten in live classes, for good, so that no death is undone twice.
            while carried[side, word] & dead[0, word]:
                victim = highest(carried[side, word] & dead[0, word], word)
                for lower in range(word + 1):
                    carried[side, lower] ^= relations[victim, lower]
    victim = -1
    for word in range(words - 1, -1, -1):
        total = carried[sides[0], word] ^ carried[sides[1], word] ^ carried[sides[2], word]
        if is_first:
            carried[sides[0], word] = total
        elif total:
            if victim < 0:
                victim = highest(total, word)
                add(dead, 0, victim)
            relations[victim, word] = total
    return victim
