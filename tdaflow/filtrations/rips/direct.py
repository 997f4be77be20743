"""H0 and H1 of one cloud at a time: the route for any window, cloud or distance matrix.

Edges enter by rising length. One with an empty lune merges two components or gives birth to a
class of H1; any other is shown to the live classes, and may kill some. The sweep ends as soon as
no class lives and none can be born. Clouds of up to 64 points take the shorter way of small.py.
"""

from functools import lru_cache, partial

import numpy as np

from tdaflow.core.bars import Bars
from tdaflow.core.bits import ZERO
from tdaflow.core.errors import TooLargeError
from tdaflow.core.jit import Floats, Ints, loop, part
from tdaflow.core.memory import require_memory
from tdaflow.filtrations.rips.barcodes import Barcodes, Draft, in_growing_room, publish
from tdaflow.filtrations.rips.clouds import Clouds, fill_lengths
from tdaflow.filtrations.rips.cocycles import (
    CROWDED,
    LIVE,
    Cocycles,
    extend,
    give_birth,
    release_all,
)
from tdaflow.filtrations.rips.edges import (
    MOST_POINTS,
    Graph,
    enter,
    join,
    list_bare,
    list_tier,
    next_bound,
    reset,
)
from tdaflow.filtrations.rips.small import WIDTH, small
from tdaflow.filtrations.rips.sorting import ends, sort_edges

SMALLER = "Use fewer points: shorter windows, a threshold, or Rips(landmarks=...)."
_UNKNOWN = 2**63 - 1


def direct(clouds: Clouds, homology: tuple[int, ...], threshold: float | None) -> Bars:
    """The diagrams of each cloud."""
    if clouds.points > MOST_POINTS:
        raise TooLargeError(f"Rips takes {MOST_POINTS:,} points, not {clouds.points:,}. {SMALLER}")
    return in_growing_room(clouds, partial(_attempt, homology, clouds.longest(threshold)))


@lru_cache
def direct_bytes(n: int, room: int = 1) -> float:
    """The working memory for clouds of n points."""
    return Graph.nbytes(n) + Cocycles.nbytes(n, room * (n + 64))


def _attempt(
    homology: tuple[int, ...], longest: float, clouds: Clouds, room: int
) -> tuple[int, Bars]:
    n, classes = clouds.points, room * (clouds.points + 64)
    if n <= WIDTH and room == 1:
        return small(clouds, homology, longest)
    require_memory(
        direct_bytes(n, room), f"Rips on {n:,} points, with room for {classes:,} cycles,", SMALLER
    )
    graph, forests, live = Graph.empty(n), np.empty((2, n), np.int64), Cocycles.empty(n, classes)
    draft = Draft(np.empty(n), np.empty((4 * classes, 2)))
    out = Barcodes.empty(clouds, homology, len(draft.cycles), squared=len(clouds.lags) > 0)
    axes, seen = clouds.axes(graph.lengths.shape[1]), np.zeros(8 * n, np.int64)
    done = _run(clouds, longest, axes, seen, graph, forests, live, draft, out)
    return done, out.bars(done)


@loop
def _run(
    clouds: Clouds,
    longest: float,
    axes: Floats,
    seen: Ints,
    graph: Graph,
    forests: Ints,
    live: Cocycles,
    draft: Draft,
    out: Barcodes,
) -> int:
    """Returns the number of clouds that were finished before room ran out."""
    for index in range(clouds.total):
        n = fill_lengths(clouds, index, axes, seen, graph.lengths)
        stop, end = reset(graph, n, np.int64(0), n, longest)
        for u in range(n):
            forests[0, u] = u

        # Every edge below `bound` has entered, and no class is born from `horizon` on.
        bound = merged = foreseen = born = np.int64(0)
        horizon = _UNKNOWN
        while bound < stop and (live.state[LIVE] or bound < horizon):
            bound = min(next_bound(graph, n, bound), stop)
            count = list_tier(graph, n, bound)
            sort_edges(graph.keys, graph.edges, count, graph.spare, graph.tallies)
            merged, born = _sweep(graph, count, forests[0], live, draft, merged, born, end)
            if live.state[CROWDED]:
                return index
            if horizon == _UNKNOWN and bound < stop and not live.state[LIVE]:
                foreseen, horizon = _look_ahead(graph, n, bound, stop, forests, draft, merged)
        release_all(live)
        if not publish(out, index, draft, n, max(merged, foreseen), born, end):
            return index
    return clouds.total


@part
def _sweep(
    graph: Graph,
    count: int,
    forest: Ints,
    live: Cocycles,
    draft: Draft,
    merged: int,
    born: int,
    end: float,
) -> tuple[int, int]:
    """Let a sorted tier enter. Returns the merges and the births so far."""
    adjacent, words = graph.adjacent, graph.adjacent.shape[1]
    for i in range(count):
        u, v = ends(graph.edges[i])
        lune = ZERO
        for word in range(words):
            lune |= adjacent[u, word] & adjacent[v, word]
        if lune:
            extend(live, adjacent, u, v, words, graph.lengths[u, v], draft.cycles)
        elif join(forest, u, v):
            draft.merges[merged] = graph.lengths[u, v]
            merged += 1
        elif born < len(draft.cycles):
            draft.cycles[born, 0], draft.cycles[born, 1] = graph.lengths[u, v], end
            give_birth(live, u, v, born)
            born += 1
        else:
            live.state[CROWDED] = 1
        if live.state[CROWDED]:
            break
        enter(graph, graph.edges[i])
    return merged, born


@part
def _look_ahead(
    graph: Graph, n: int, bound: int, stop: int, forests: Ints, draft: Draft, merged: int
) -> tuple[int, int]:
    """Finish H0 on a copy of the forest. Returns all merges, and a key beyond the last birth."""
    count = list_bare(graph, n, np.int64(0), n, bound, stop, np.bool_(False))
    sort_edges(graph.keys, graph.edges, count, graph.spare, graph.tallies)
    for u in range(n):
        forests[1, u] = forests[0, u]
    horizon = 0
    for i in range(count):
        u, v = ends(graph.edges[i])
        if join(forests[1], u, v):
            draft.merges[merged] = graph.lengths[u, v]
            merged += 1
        else:
            horizon = graph.keys[u, v] + 1
    return merged, horizon
