"""Rips through gudhi: higher dimensions, other fields, and large clouds with a threshold."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from tdaflow.core.bars import Bars
from tdaflow.core.jit import Floats
from tdaflow.core.memory import require_memory
from tdaflow.filtrations.outside import collected, gudhi

_USER = "Rips above H1, over another field than Z/2, or on a large cloud with a threshold,"
_CURE = "Lower the threshold or the highest homology, or use fewer points."
_SIMPLEX_BYTES, _EDGE_BYTES = 48, 160
_WORTH_COLLAPSING = math.comb(24, 3)


def of_matrices(
    matrices: Iterable[Floats], n: int, homology: tuple[int, ...], limit: float, field: int
) -> Bars:
    """The diagrams of n by n matrices, from their lower triangles."""
    top = min(max(homology), n // 2)
    if top > 1 and math.comb(n, top + 1) >= _WORTH_COLLAPSING:
        return _of_graphs((_graph_of_matrix(m, limit) for m in matrices), homology, field)
    require_memory(_SIMPLEX_BYTES * math.comb(n, top + 1), f"Rips on {n:,} points", _CURE)
    return _reduce(map(_symmetric, matrices), "full distance matrix", homology, limit, field)


def of_sparse_clouds(
    clouds: Iterable[Floats], homology: tuple[int, ...], threshold: float, field: int
) -> Bars:
    """The diagrams of Euclidean clouds, in memory that follows their edges."""
    bars = _of_graphs((_graph_of_cloud(cloud, threshold) for cloud in clouds), homology, field)
    # With more memory, the direct route would have been taken, so its order is kept.
    return replace(bars, points=bars.points[np.lexsort((bars.deaths, bars.births, bars.owners))])


def _symmetric(matrix: Floats) -> Floats:
    if (matrix == matrix.T).all() and not matrix.diagonal().any():
        return matrix
    return np.tril(matrix, -1) + np.tril(matrix, -1).T


def _graph_of_matrix(matrix: Floats, limit: float) -> Any:
    from scipy.sparse import coo_matrix

    matrix = _symmetric(matrix)
    edges = np.tril(matrix <= min(limit, matrix.max(axis=1).min()), -1)
    require_memory(_EDGE_BYTES * edges.sum(), f"Rips on {edges.sum():,} edges", _CURE)
    return coo_matrix((matrix[edges], np.nonzero(edges)), matrix.shape)


def _graph_of_cloud(cloud: Floats, threshold: float) -> Any:
    from scipy.sparse import coo_matrix
    from scipy.spatial import KDTree

    # The tree rounds in its own way, so it finds a few more edges, and exact lengths decide.
    tree, reach = KDTree(cloud), threshold * (1 + 1e-9)
    sample = cloud[:: len(cloud) // 1000 + 1]
    edges = int(tree.query_ball_point(sample, reach, return_length=True).mean() * len(cloud) / 2)
    require_memory(_EDGE_BYTES * edges, f"Rips on some {edges:,} edges", _CURE)
    u, v = tree.query_pairs(reach, output_type="ndarray").T
    lengths = np.sqrt(sum((axis[u] - axis[v]) ** 2 for axis in cloud.T))
    near = lengths <= threshold
    return coo_matrix((lengths[near], (u[near], v[near])), (len(cloud), len(cloud)))


def _of_graphs(graphs: Iterable[Any], homology: tuple[int, ...], field: int) -> Bars:
    simplified = (_collapsed(graph, max(homology)) for graph in graphs)
    return _reduce(simplified, "distance coo_matrix", homology, np.inf, field)


def _collapsed(graph: Any, top: int) -> Any:
    """A graph with the same diagrams and far fewer cliques, if those fit in memory."""
    from scipy.special import comb

    if top < 2 or not graph.nnz:
        return graph
    graph = gudhi(_USER, "gudhi.flag_filtration.edge_collapse").reduce_graph(graph)
    degrees = np.bincount(np.concatenate([graph.row, graph.col]), minlength=1)
    cliques = max(comb(degrees, k).sum() / (k + 1) for k in range(min(top, degrees.max()) + 1))
    require_memory(_SIMPLEX_BYTES * cliques, f"Rips up to H{top} on {len(degrees):,} points", _CURE)
    return graph


def _reduce(
    items: Iterable[Any], kind: str, homology: tuple[int, ...], limit: float, field: int
) -> Bars:
    rips = gudhi(_USER, "gudhi.sklearn.rips_persistence").RipsPersistence(
        list(homology), limit, kind, num_collapses=0, homology_coeff_field=field, n_jobs=1
    )
    return collected(rips.fit(None).transform(items))
