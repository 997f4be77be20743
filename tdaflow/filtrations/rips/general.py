"""Rips through gudhi: higher dimensions, other fields, and large clouds with a threshold."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from tdaflow.core.bars import Bars
from tdaflow.core.jit import Floats
from tdaflow.core.memory import require_memory
from tdaflow.filtrations.outside import as_coo, collapsed, collected, gudhi, subsets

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
    matrix = _symmetric(matrix)
    u, v = np.tril(matrix <= min(limit, matrix.max(axis=1).min()), -1).nonzero()
    require_memory(_EDGE_BYTES * len(u), f"Rips on {len(u):,} edges", _CURE)
    return as_coo(len(matrix), u, v, matrix[u, v])


def _graph_of_cloud(cloud: Floats, threshold: float) -> Any:
    from scipy.spatial import KDTree

    # The tree rounds in its own way, so it finds a few more edges, and exact lengths decide.
    tree, reach = KDTree(cloud), threshold * (1 + 1e-9)
    sample = cloud[:: len(cloud) // 1000 + 1]
    edges = int(tree.query_ball_point(sample, reach, return_length=True).mean() * len(cloud) / 2)
    require_memory(_EDGE_BYTES * edges, f"Rips on some {edges:,} edges", _CURE)
    u, v = tree.query_pairs(reach, output_type="ndarray").T
    lengths = np.sqrt(sum((axis[u] - axis[v]) ** 2 for axis in cloud.T))
    near = lengths <= threshold
    return as_coo(len(cloud), u[near], v[near], lengths[near])


def _of_graphs(graphs: Iterable[Any], homology: tuple[int, ...], field: int) -> Bars:
    if homology[-1] > 1:
        graphs = (_if_it_fits(collapsed(graph), homology[-1]) for graph in graphs)
    return _reduce(graphs, "distance coo_matrix", homology, np.inf, field)


def _if_it_fits(graph: Any, top: int) -> Any:
    """The graph, unless its cliques of up to ``top + 1`` vertices may be too many to list."""
    degrees = np.bincount(np.concatenate([graph.row, graph.col]), minlength=1)
    cliques = max(subsets(degrees, k) / (k + 1) for k in range(min(top, degrees.max()) + 1))
    require_memory(_SIMPLEX_BYTES * cliques, f"Rips up to H{top} on {len(degrees):,} points", _CURE)
    return graph


def _reduce(
    items: Iterable[Any], kind: str, homology: tuple[int, ...], limit: float, field: int
) -> Bars:
    rips = gudhi(_USER, "gudhi.sklearn.rips_persistence").RipsPersistence(
        list(homology), limit, kind, num_collapses=0, homology_coeff_field=field, n_jobs=1
    )
    return collected(rips.fit(None).transform(items))
