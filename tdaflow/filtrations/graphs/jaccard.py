"""The Jaccard index of an edge: the share of its ends' neighbours that they have in common.

J(u, v) = |N(u) ∩ N(v)| / |N(u) ∪ N(v)|, where no vertex is its own neighbour.
"""

import numpy as np

from tdaflow.core.jit import Floats, Ints, inline, jit
from tdaflow.filtrations.graphs.block import Adjacency, Ends, GraphBlock


def jaccard_indices(graphs: GraphBlock) -> Floats:
    """The index of every edge."""
    common, degrees, ends = common_neighbours(graphs), graphs.degrees(), graphs.skeleton.edges
    return common / (degrees[ends[:, 0]] + degrees[ends[:, 1]] - common)


def common_neighbours(graphs: GraphBlock) -> Ints:
    """How many triangles each edge lies in."""
    return _common(graphs.skeleton.edges, graphs.adjacency())


@inline
def neighbours_of(adjacency: Adjacency, vertex: int) -> Ends:
    """The ascending neighbours of a vertex."""
    return adjacency.neighbours[adjacency.offsets[vertex] : adjacency.offsets[vertex + 1]]


@jit
def common_count(few: Ends, many: Ends) -> int:
    """How many entries two ascending lists share. A long one is searched, never read through."""
    if len(few) > len(many):
        few, many = many, few
    common = low = 0
    for wanted in few:
        reach = 1
        while low + reach < len(many) and many[low + reach] <= wanted:
            low += reach
            reach *= 2
        while reach > 1:
            reach //= 2
            if low + reach < len(many) and many[low + reach] <= wanted:
                low += reach
        common += many[low] == wanted
    return common


@jit
def _common(edges: Ends, adjacency: Adjacency) -> Ints:
    offsets, neighbours = adjacency
    counts, marks = np.empty(len(edges), np.int64), np.zeros(len(offsets), np.int32)
    for edge in range(len(edges)):
        u, v = edges[edge, 0], edges[edge, 1]
        left, right = offsets[u + 1] - offsets[u], offsets[v + 1] - offsets[v]
        if edge == 0 or edges[edge - 1, 0] != u:  # The edges of u are consecutive.
            for at in range(offsets[u], offsets[u + 1]):
                marks[neighbours[at]] = u + 1
        common = 0
        if right > 8 * left:  # Reading through a hub for each of its edges would be quadratic.
            common = common_count(neighbours_of(adjacency, u), neighbours_of(adjacency, v))
        else:
            for at in range(offsets[v], offsets[v + 1]):
                common += marks[neighbours[at]] == u + 1
        counts[edge] = common
    return counts
