"""H0 and H1 of windows that overlap heavily.

Neighbouring windows share nearly all their edges. So the edges of a group of windows are sorted
and swept once, into a small presentation, which is reduced once for all of them.
"""

import math
from functools import partial

import numpy as np

from tdaflow.core.bars import Bars
from tdaflow.core.jit import Floats, loop, part
from tdaflow.core.memory import memory_budget
from tdaflow.filtrations.rips.barcodes import Barcodes, Draft, in_growing_room, publish
from tdaflow.filtrations.rips.chains import REDUCED, USED, Chains, read, reduce
from tdaflow.filtrations.rips.clouds import Clouds, fill_squares, load_points
from tdaflow.filtrations.rips.direct import direct
from tdaflow.filtrations.rips.edges import NO_EDGE, Graph, list_bare, next_bound, reset
from tdaflow.filtrations.rips.greedy import components
from tdaflow.filtrations.rips.presentation import Presentation, present
from tdaflow.filtrations.rips.sorting import ends

_GENERATORS, _RELATIONS, _ROWS = 8, 24, 64
"""The room that each point of a group gets at first."""
_MOST_ROOM = 9


def worth_sharing(points: int, step: int, top: int) -> bool:
    """Whether this route is the quickest to homology up to dimension ``top``."""
    return step <= (min(points // 7, points // 28 + 6) if top else points // 150)


def shared(clouds: Clouds, homology: tuple[int, ...], threshold: float | None) -> Bars:
    """The diagrams of each window."""
    return in_growing_room(clouds, partial(_attempt, homology, threshold))


def _attempt(
    homology: tuple[int, ...], threshold: float | None, clouds: Clouds, room: int
) -> tuple[int, Bars]:
    most = (_best_span(clouds.points) - clouds.points) // clouds.step + 1
    windows = math.ceil(clouds.total / math.ceil(clouds.total / most))
    span = clouds.points + (windows - 1) * clouds.step
    generators, relations, rows = (room * span * n for n in (_GENERATORS, _RELATIONS, _ROWS))
    nbytes = Graph.nbytes(span) + 4 * span**2 + Chains.nbytes(windows, generators, rows)
    if room > _MOST_ROOM or nbytes > max(2**24, memory_budget()):
        if homology == (0,):
            return clouds.total, components(clouds, threshold)
        return clouds.total, direct(clouds, homology, threshold)
    graph = Graph.empty(span)
    group = Presentation.empty(clouds.points, clouds.step, span, generators, relations)
    chains = Chains.empty(span, windows, generators, rows)
    draft = Draft(np.empty(generators + 1), np.empty((generators + 1, 2)))
    out = Barcodes.empty(clouds, homology, generators, squared=False)
    axes = clouds.axes(graph.lengths.shape[1])
    done = _run(clouds, windows, clouds.longest(threshold), axes, graph, group, chains, draft, out)
    return done, out.bars(done)


def _best_span(n: int) -> int:
    """A wider group shares more edges, but has more relations. Its sets should fill whole words."""
    span = n + 3 * n // 10 + 4
    return span - span % 64 if span - span % 64 >= n + n // 7 else span


@loop
def _run(
    clouds: Clouds,
    most: int,
    longest: float,
    axes: Floats,
    graph: Graph,
    group: Presentation,
    chains: Chains,
    draft: Draft,
    out: Barcodes,
) -> int:
    """Returns the number of windows that were finished before room ran out."""
    n = clouds.points
    for start in range(0, clouds.total, most):
        windows = min(most, clouds.total - start)
        core, span = (windows - 1) * clouds.step, (windows - 1) * clouds.step + n
        load_points(clouds, start, span, axes)
        fill_squares(axes, span, graph.lengths)
        _lay_out(group, graph, windows, span)
        chains.state[USED] = chains.state[REDUCED] = 0
        stop, end = reset(graph, span, core, n, longest)
        # With the edges that complete the cone, every window ends connected and without a cycle.
        is_cone = end < np.inf
        stop += is_cone

        # All generators come first, so that the length of a chain is known. In a small group,
        # sweeping every edge is quicker than finding the last generator.
        bound = stop if span <= 64 else min(next_bound(graph, span, np.int64(0)), stop)
        fits = present(group, graph, span, bound, out.h1)
        bare = list_bare(graph, span, core, n, bound, stop, np.bool_(True)) if bound < stop else 0
        if bare:  # These edges may still be generators, so all up to the last of them must enter.
            bound = graph.keys[ends(graph.edges[bare - 1])] + 1
            fits = present(group, graph, span, bound, out.h1)
        fits = fits and reduce(chains, group, graph.spare)

        window = int(np.int64(0))  # A plain 0 would compile each callee for it alone.
        while fits and window < windows:
            merged, born, settled = read(chains, group, window, draft, is_cone and out.h1)
            if out.h1 and not settled and bound < stop:
                # Longer edges matter only now that a window is left with a live class.
                bound = min(next_bound(graph, span, bound), stop)
                fits = present(group, graph, span, bound, out.h1)
                fits = fits and reduce(chains, group, graph.spare)
            else:
                fits = publish(out, start + window, draft, n, merged, born, np.inf)
                window += fits
        if not fits:
            return start + window
    return clouds.total


@part
def _lay_out(group: Presentation, graph: Graph, windows: int, span: int) -> None:
    """Start a group: note the windows of each point, and bar the edges that lie in none."""
    group.generators.size[0] = group.relations.size[0] = 0
    for u in range(span):
        group.first[u] = max(0, (u - group.points) // group.step + 1)
        group.last[u] = min(windows - 1, u // group.step)
        for v in range(group.first[u] * group.step):
            graph.keys[u, v] = NO_EDGE
