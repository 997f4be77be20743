"""The Rips filtration of a graph's vertices, at the distances of their shortest paths.

Vertices in different components are infinitely far apart, so each component has an infinite
H0 bar.
"""

from collections.abc import Collection
from typing import Any

import numpy as np

from tdaflow.core.bars import Bars
from tdaflow.core.errors import InputError
from tdaflow.core.jit import Floats, jit
from tdaflow.core.model import Threshold
from tdaflow.filtrations.base import Cost, all_within
from tdaflow.filtrations.graphs.base import GraphSpec, no_such_values
from tdaflow.filtrations.graphs.block import Ends, GraphBlock
from tdaflow.filtrations.graphs.cliques import edge_matrix, rips_bars
from tdaflow.filtrations.rips.spec import matrix_rips

_FLOYD_WARSHALL = 400
"""Up to this many vertices, a vectorised n³ beats Dijkstra's method from every vertex."""


class GraphRips(GraphSpec):
    """The Vietoris-Rips filtration of a graph's shortest-path distances.

    A graph with a length that is absent, NaN or infinite has missing diagrams.

    Examples
    --------
    >>> import networkx as nx, tdaflow as tda
    >>> tda.GraphRips(homology=1)([nx.cycle_graph(9)])
    [[array([[1., 3.]])]]
    """

    weight: str | None = None
    """The name of the edges' lengths. Without one, every edge has length 1."""
    threshold: Threshold = None
    """The longest distance. Classes that outlive it are infinite."""

    def estimate(self, vertices: Any, edges: Any) -> Cost:
        seconds = 2e-5 + 1e-7 * vertices**2 * (1 + vertices / 50) ** (max(self.homology[-1], 1) - 1)
        return Cost(seconds, 40 * vertices**2, 1 + np.maximum(vertices, edges))

    def require_values(self, on_vertices: Collection[str], on_edges: Collection[str]) -> None:
        if self.weight is not None and self.weight not in on_edges:
            raise no_such_values(self.weight, on_edges)

    def of_items(self, items: Any) -> Bars:
        lengths = self._lengths(items)
        present = np.flatnonzero(all_within(np.isfinite(lengths), items.skeleton.edge_offsets))
        graphs = map(items.local_edges, present.tolist())
        matrices = (_distances(size, ends, lengths[rows]) for size, ends, rows in graphs)
        rips = matrix_rips(self.homology, self.threshold)
        return self._scatter(rips_bars(rips, matrices), present, len(items))

    def _lengths(self, graphs: GraphBlock) -> Floats:
        if self.weight is None or not len(graphs.skeleton.edges):
            return np.ones(len(graphs.skeleton.edges))
        self.require_values(graphs.vertex_values, graphs.edge_values)
        lengths = graphs.edge_values[self.weight]
        if (lengths < 0).any():
            raise InputError(
                f"An edge has {self.weight} {np.nanmin(lengths):g}, and a length cannot be "
                f"negative. Use GraphFiltration(by={self.weight!r}, clique=True) for signed values."
            )
        return lengths


def _distances(size: int, ends: Ends, lengths: Floats) -> Floats:
    if size <= _FLOYD_WARSHALL:
        return _floyd_warshall(edge_matrix(size, ends, lengths))
    from scipy.sparse import csgraph, csr_array

    paths = csgraph.dijkstra(csr_array((lengths, tuple(ends.T)), (size, size)), directed=False)
    return np.minimum(paths, paths.T)  # A sum may round differently from its other end.


@jit
def _floyd_warshall(distances: Floats) -> Floats:
    onward = np.empty(len(distances))
    for via in range(len(distances)):
        for end in range(len(distances)):
            onward[end] = distances[via, end]
        for start in range(len(distances)):
            row, leg = distances[start], onward[start]
            if leg < np.inf:
                for end in range(len(row)):
                    row[end] = min(row[end], leg + onward[end])
    return distances
