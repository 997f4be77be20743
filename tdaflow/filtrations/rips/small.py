"""The direct route for clouds of up to 64 points, whose sets of vertices are single words.

The method is that of cocycles.py. But every class keeps all its rows, side by side with those of
the others, so that an edge is shown to eight classes at once and without a branch.
"""

import threading
from typing import NamedTuple

import numpy as np

from tdaflow.core.bars import Bars
from tdaflow.core.bits import ONE, ZERO, Word, Words, highest, lowest
from tdaflow.core.jit import Floats, Ints, loop, part
from tdaflow.filtrations.rips.barcodes import Barcodes, Draft, publish
from tdaflow.filtrations.rips.clouds import Clouds, fill_lengths
from tdaflow.filtrations.rips.edges import Graph, enter, join, list_tier, reset
from tdaflow.filtrations.rips.sorting import ends, sort_edges

WIDTH = 64
"""The most points, and the most live classes."""


class Room(NamedTuple):
    """The working memory for any small cloud."""

    graph: Graph
    draft: Draft
    seen: Ints
    forest: Ints
    rows: Words
    """``rows[u, c]`` is the row of class c at vertex u, and zero unless c is live."""
    bar_of: Ints


class _Own(threading.local):
    """Each thread keeps its room, because making it takes longer than a cloud does."""

    def __init__(self) -> None:
        draft = Draft(np.empty(WIDTH), np.empty((8 * WIDTH, 2)))
        seen, (forest, bar_of) = np.zeros(8 * WIDTH, np.int64), np.empty((2, WIDTH), np.int64)
        rows = np.zeros((WIDTH, WIDTH), Word)
        self.room = Room(Graph.empty(WIDTH), draft, seen, forest, rows, bar_of)


_own = _Own()


def small(clouds: Clouds, homology: tuple[int, ...], longest: float) -> tuple[int, Bars]:
    """How many clouds were finished before room ran out, and their diagrams."""
    out = Barcodes.empty(clouds, homology, clouds.points, squared=len(clouds.lags) > 0)
    done = _run(clouds, longest, clouds.axes(WIDTH), _own.room, out)
    return done, out.bars(done)


@loop
def _run(clouds: Clouds, longest: float, axes: Floats, room: Room, out: Barcodes) -> int:
    graph, draft, seen, forest, rows, bar_of = room
    for index in range(clouds.total):
        n = fill_lengths(clouds, index, axes, seen, graph.lengths)
        stop, end = reset(graph, n, np.int64(0), n, longest)
        for u in range(n):
            forest[u] = u
        # With so few edges, sweeping all is quicker than finding out where to stop.
        count = list_tier(graph, n, stop)
        sort_edges(graph.keys, graph.edges, count, graph.spare, graph.tallies)
        live, merged, born = ZERO, np.int64(0), np.int64(0)
        for i in range(count):
            u, v = ends(graph.edges[i])
            lune = graph.adjacent[u, 0] & graph.adjacent[v, 0]
            enter(graph, graph.edges[i])
            while lune:
                torn = _extend(rows, live, u, v, lune)
                if not torn:
                    break
                c = _resolve(rows, n, torn, u, v, lune, bar_of)
                draft.cycles[bar_of[c], 1] = graph.lengths[u, v]
                live ^= ONE << Word(c)
            if lune:
                continue
            if join(forest, u, v):
                draft.merges[merged] = graph.lengths[u, v]
                merged += 1
            elif not ~live or born == len(draft.cycles):
                _clear(rows, n, live)
                return index
            else:
                c = lowest(~live)
                live |= ONE << Word(c)
                rows[u, c], rows[v, c], bar_of[c] = ONE << Word(v), ONE << Word(u), born
                draft.cycles[born, 0], draft.cycles[born, 1] = graph.lengths[u, v], end
                born += 1
        _clear(rows, n, live)
        if not publish(out, index, draft, n, merged, born, end):
            return index
    return clouds.total


@part
def _clear(rows: Words, n: int, live: Word) -> None:
    for c in range(highest(live) + 1):
        for u in range(n):
            rows[u, c] = ZERO


@part
def _extend(rows: Words, live: Word, u: int, v: int, lune: Word) -> Word:
    """Add the edge to each class that is odd on all paths through its lune.

    Returns the classes that are odd on some of those paths only.
    """
    torn = ZERO
    for block in range((highest(live) + 8) >> 3):
        some = every = ZERO
        for lane in range(8):
            odd = (rows[u, Word(8 * block + lane)] ^ rows[v, Word(8 * block + lane)]) & lune
            some |= Word(odd != ZERO) << Word(lane)
            every |= Word(odd == lune) << Word(lane)
        for lane in range(8):
            rows[u, Word(8 * block + lane)] |= (every >> Word(lane) & ONE) << Word(v)
        for lane in range(8):
            rows[v, Word(8 * block + lane)] |= (every >> Word(lane) & ONE) << Word(u)
        torn |= (some ^ every) << Word(8 * block)
    return torn


@part
def _resolve(rows: Words, n: int, torn: Word, u: int, v: int, lune: Word, bar_of: Ints) -> int:
    """Fill a square on which a torn class is odd, and return the class that dies."""
    youngest = lowest(torn)
    parity = rows[u, youngest] ^ rows[v, youngest]
    x, y = Word(lowest(lune & parity)), Word(lowest(lune & ~parity))
    odd = ZERO
    while torn:
        c = lowest(torn)
        torn &= torn - ONE
        parity = rows[u, c] ^ rows[v, c]
        if (parity >> x ^ parity >> y) & ONE:
            odd |= ONE << Word(c)
            youngest = c if bar_of[c] > bar_of[youngest] else youngest
    odd ^= ONE << Word(youngest)
    while odd:
        c = lowest(odd)
        odd &= odd - ONE
        for w in range(n):
            rows[w, Word(c)] ^= rows[w, Word(youngest)]
    for w in range(n):
        rows[w, Word(youngest)] = ZERO
    return youngest
