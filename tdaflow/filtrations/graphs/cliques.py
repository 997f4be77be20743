"""The clique complex of a filtered graph, which is the Rips complex of its edges' levels."""

import math
from collections.abc import Iterable

import numpy as np

from tdaflow.core.bars import Bars
from tdaflow.core.jit import Floats
from tdaflow.core.memory import require_memory
from tdaflow.filtrations.base import diagram_numbers
from tdaflow.filtrations.graphs.block import Ends, GraphBlock
from tdaflow.filtrations.graphs.jaccard import common_neighbours
from tdaflow.filtrations.graphs.sweep import Levels, assembled
from tdaflow.filtrations.graphs.triangles import MOST_EDGES, filled_cycles
from tdaflow.filtrations.outside import as_coo, collapsed, gudhi, subsets
from tdaflow.filtrations.rips.spec import Rips, matrix_rips

_BATCH_BYTES = 2**23
_SIMPLEX_BYTES = 100


def clique_bars(graphs: GraphBlock, levels: Levels, homology: tuple[int, ...]) -> Bars:
    """The diagrams in dimensions from 1 up, each graph's by the route that suits it."""
    vertices, edges = graphs.shapes.T
    is_light = (edges <= np.minimum(MOST_EDGES, 1000 + 10 * vertices)) & (homology == (1,))
    is_dense = ~is_light & (vertices**2 <= 256**2 + 50 * edges)
    routes = (is_light, _of_light), (is_dense, _of_dense), (~is_light & ~is_dense, _of_sparse)
    parts = []
    for chosen, route in routes:
        if chosen.any():
            own = (
                levels.vertices[np.repeat(chosen, vertices)],
                levels.edges[np.repeat(chosen, edges)],
            )
            parts.append(route(graphs.take(np.flatnonzero(chosen)), Levels(*own), homology))
    places = np.argsort(np.concatenate([np.flatnonzero(chosen) for chosen, _ in routes]))
    return Bars.concat(parts).take(diagram_numbers(places, len(homology)).ravel())


def edge_matrix(size: int, ends: Ends, lengths: Floats) -> Floats:
    """The lengths as a symmetric matrix, with infinity where there is no edge."""
    matrix = np.full((size, size), np.inf)
    matrix[ends[:, 0], ends[:, 1]] = matrix[ends[:, 1], ends[:, 0]] = lengths
    matrix.flat[:: size + 1] = 0
    return matrix


def rips_bars(rips: Rips, matrices: Iterable[Floats]) -> Bars:
    """The diagrams of distance matrices, of which only a batch is held at a time."""
    parts, batch, nbytes = [], [], 0
    for matrix in matrices:
        batch.append(matrix)
        nbytes += matrix.nbytes
        if nbytes > _BATCH_BYTES:
            parts.append(rips.of_items(rips.gather(batch)))
            batch, nbytes = [], 0
    return Bars.concat([*parts, rips.of_items(rips.gather(batch))])


def _of_light(graphs: GraphBlock, levels: Levels, homology: tuple[int, ...]) -> Bars:
    return assembled(len(graphs), [[filled_cycles(graphs, levels)]])


def _of_dense(graphs: GraphBlock, levels: Levels, homology: tuple[int, ...]) -> Bars:
    # Lengths must be positive, and ranks, unlike a shift, can be undone without rounding.
    distinct, ranks = np.unique(levels.edges, return_inverse=True)
    lengths, each = ranks.astype(np.float64) + 1, map(graphs.local_edges, range(len(graphs)))
    matrices = (edge_matrix(size, ends, lengths[rows]) for size, ends, rows in each)
    bars = rips_bars(matrix_rips(homology), matrices)
    values = np.concatenate(([0], distinct, [np.inf]))
    points = values[np.minimum(bars.points, len(values) - 1).astype(np.int64)]
    return Bars.from_counts(points, bars.counts)


def _of_sparse(graphs: GraphBlock, levels: Levels, homology: tuple[int, ...]) -> Bars:
    """For large graphs with few edges, whose matrices would be nearly all infinite."""
    simplex_tree, diagrams = gudhi("This clique complex").SimplexTree, []
    for size, ends, rows in map(graphs.local_edges, range(len(graphs))):
        values = levels.edges[rows]
        if homology[-1] > 1:
            graph = collapsed(as_coo(size, ends[:, 0], ends[:, 1], values))
            ends, values = np.column_stack((graph.row, graph.col)), graph.data
        _require_cliques(GraphBlock.from_edges([size], ends), homology[-1] + 2)
        tree = simplex_tree()
        tree.insert_batch(ends.T, values)
        tree.expansion(homology[-1] + 1)
        tree.compute_persistence(2, persistence_dim_max=tree.dimension() <= homology[-1])
        diagrams += [tree.persistence_intervals_in_dimension(d) for d in homology]
    return Bars.from_list(diagrams)


def _require_cliques(graph: GraphBlock, largest: int) -> None:
    """Raise `TooLargeError` unless the cliques of up to ``largest`` vertices fit in memory."""
    common = common_neighbours(graph)
    # A clique is any of its edges with some of that edge's common neighbours.
    cliques = sum(subsets(common, k - 2) / math.comb(k, 2) for k in range(2, largest + 1))
    require_memory(
        _SIMPLEX_BYTES * cliques,
        f"The clique complex of a graph with {graph.vertex_count:,} vertices",
        "Leave the graph out with isel, lower the highest homology, or drop clique=True.",
    )
