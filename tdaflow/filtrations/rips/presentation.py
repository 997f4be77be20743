"""Generators and relations that give H0 and H1 in each of a group of overlapping windows.

The *zone* of an edge is the range of points that lie in every window that holds the edge. If its
lune has a vertex w in the zone, the edge (u, v) is homologous to the path u, w, v wherever it
occurs, and is replaced by it. Any other edge is a *generator*. Of the triangles that an edge
brings, one for each further component of its lune is enough, and those are the *relations*.
A group has only a few generators and relations for each point, whatever its number of edges.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tdaflow.core.bits import ZERO, Word, Words, highest, lowest, words_for
from tdaflow.core.jit import Floats, Ints, part, stage
from tdaflow.filtrations.rips.edges import Graph, enter, list_tier
from tdaflow.filtrations.rips.sorting import ends, sort_edges

FIRST, LAST, HIGH, LOW, APEX = range(5)


class Simplices(NamedTuple):
    """Edges or triangles, by ascending length."""

    table: NDArray[np.int32]
    """The FIRST and LAST window of each, the HIGH and LOW end of its edge, and its APEX."""
    lengths: Floats
    size: Ints
    """One number, which goes on counting when the table is full."""

    @classmethod
    def empty(cls, room: int) -> Self:
        return cls(np.empty((5, room), np.int32), np.empty(room), np.zeros(1, np.int64))


class Presentation(NamedTuple):
    """Window k of the group holds the ``points`` points from ``k * step`` on."""

    points: int
    step: int
    first: Ints
    last: Ints
    """The first and the last window that hold each point."""
    paths: NDArray[np.int32]
    """For each edge (u, v) with u > v: the row of its chain of generators, or else ~w."""
    inside: Words
    """The part of the lune at hand that lies in the zone."""
    generators: Simplices
    relations: Simplices

    @classmethod
    def empty(cls, points: int, step: int, span: int, generators: int, relations: int) -> Self:
        first, last = np.empty((2, span), np.int64)
        paths = np.empty((span, span), np.int32)
        simplices = Simplices.empty(generators), Simplices.empty(relations)
        return cls(points, step, first, last, paths, np.empty(words_for(span), Word), *simplices)


@stage
def present(group: Presentation, graph: Graph, span: int, bound: int, relate: bool) -> bool:
    """Let the edges below ``bound`` enter. False if there is no room for what they bring."""
    count = list_tier(graph, span, bound)
    sort_edges(graph.keys, graph.edges, count, graph.spare, graph.tallies)
    words = graph.adjacent.shape[1]
    if words == 1:  # As a constant, it removes every loop over words.
        _present(group, graph, count, np.int64(1), relate)
    else:
        _present(group, graph, count, words, relate)
    return _fits(group.generators) and _fits(group.relations)


@part
def _fits(simplices: Simplices) -> bool:
    return simplices.size[0] <= len(simplices.lengths)


@part
def _present(group: Presentation, graph: Graph, count: int, words: int, relate: bool) -> None:
    """Cover the lune of each edge: first the part in its zone, then the rest.

    A vertex is *covered*, and no longer pending, once every window that holds it links it inside
    the lune to the apex of the edge or of a relation. A picked vertex covers its neighbours.
    """
    adjacent, before, pending, inside = graph.adjacent, graph.before, graph.pending, group.inside
    for i in range(count):
        u, v = ends(graph.edges[i])
        low = Word(group.last[v] * group.step)
        high = Word(group.first[u] * group.step + group.points)
        top, rest = -1, ZERO
        for word in range(words):
            lune = pending[word] = adjacent[u, word] & adjacent[v, word]
            inside[word] = lune & before[high, word] & ~before[low, word]
            top = max(top, word if inside[word] else -1)
            rest |= lune
        x = -1
        if top < 0:
            group.paths[u, v] = group.generators.size[0]
            _record(group, group.generators, u, v, v, graph.lengths[u, v])
        else:
            x = lowest(inside[Word(top)], top)
            group.paths[u, v] = ~x
            _, top, rest = _pick(adjacent, x, inside, pending, words)
        # In one word, picking a vertex again costs less than a branch that cannot be predicted.
        eager = words == 1 and x >= 0
        while relate and (eager or top >= 0):
            ahead = pending[max(top, 0)] & inside[max(top, 0)]
            x, eager = lowest(ahead, top) if ahead else x, False
            linked, top, rest = _pick(adjacent, x, inside, pending, words)
            if not linked:
                _record(group, group.relations, u, v, x, graph.lengths[u, v])
        if relate and rest:
            _cover_sides(group, graph, u, v, low, high, words)
        enter(graph, graph.edges[i])


@part
def _pick(
    adjacent: Words, x: int, inside: Words, pending: Words, words: int
) -> tuple[Word, int, Word]:
    """Cover the neighbours of x, which lies in the zone.

    Returns whether x has a covered neighbour in the zone, the last word with a pending vertex in
    the zone or else -1, and whether any vertex is pending.
    """
    linked, top, rest = ZERO, -1, ZERO
    for word in range(words):
        near, was = adjacent[Word(x), word], pending[word]
        linked |= near & inside[word] & ~was
        top = max(top, word if was & ~near & inside[word] else -1)
        rest |= was & ~near
        pending[word] = was & ~near
    return linked, top, rest


@part
def _cover_sides(
    group: Presentation, graph: Graph, u: int, v: int, low: Word, high: Word, words: int
) -> None:
    """Work outwards from the zone: a window that holds a point holds all between the two."""
    adjacent, before, pending = graph.adjacent, graph.before, graph.pending
    while True:
        right, left = words, -1
        for word in range(words):
            right = min(right, word if pending[word] & ~before[low, word] else words)
            left = max(left, word if pending[word] else -1)
        if left < 0:
            return
        if right < words:
            x = lowest(pending[Word(right)] & ~before[low, Word(right)], right)
            start, end, spared = low, Word(x), low
        else:
            x = highest(pending[Word(left)], left)
            start, end, spared = Word(x + 1), high, ZERO
        linked = ZERO
        for word in range(words):
            near = adjacent[Word(x), word]
            between = before[end, word] & ~before[start, word]
            linked |= near & between & adjacent[u, word] & adjacent[v, word]
            pending[word] &= ~near | before[spared, word]
        if not linked:
            _record(group, group.relations, u, v, x, graph.lengths[u, v])


@part
def _record(
    group: Presentation, simplices: Simplices, u: int, v: int, apex: int, square: float
) -> None:
    at, table = simplices.size[0], simplices.table
    simplices.size[0] += 1
    if at < len(simplices.lengths):
        table[FIRST, at], table[LAST, at] = group.first[max(u, apex)], group.last[min(v, apex)]
        table[HIGH, at], table[LOW, at], table[APEX, at] = u, v, apex
        simplices.lengths[at] = np.sqrt(square)
