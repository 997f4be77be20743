"""Peers of the graph filtrations. A graph is its number of vertices and ``(2, m)`` edges."""

import zipfile

import numpy as np

from benchmarks.peers import Peer
from benchmarks.peers.filtrations import by_redzed, intervals


def edge_lists(path):
    """Each graph of a TU archive as (vertices, distinct edges), by Arrow and NumPy."""
    from pyarrow import csv

    options = csv.ReadOptions(use_threads=False, autogenerate_column_names=True)
    with zipfile.ZipFile(path) as archive:
        (sources, targets), (owners,) = (
            [column.to_numpy() - 1 for column in csv.read_csv(archive.open(name), options).columns]
            for part in ("_A.txt", "_indicator.txt")
            for name in archive.namelist()
            if name.endswith(part)
        )
    keys = np.sort((sources << 32 | targets)[sources < targets])
    keys = keys[np.diff(keys, prepend=-1) > 0]
    edges = np.stack([keys >> 32, keys & 0xFFFFFFFF])
    starts = np.searchsorted(owners, np.arange(owners[-1] + 2))
    cuts = np.searchsorted(edges[0], starts)
    return [
        (starts[i + 1] - starts[i], edges[:, cuts[i] : cuts[i + 1]] - starts[i])
        for i in range(len(starts) - 1)
    ]


def adjacency(size, edges):
    matrix = np.zeros((size, size))
    matrix[*edges] = matrix[*edges[::-1]] = 1
    return matrix


def heat(size, edges):
    from scipy.sparse import csgraph

    spectrum, vectors = np.linalg.eigh(csgraph.laplacian(adjacency(size, edges), normed=True))
    return vectors**2 @ np.exp(-spectrum)


def jaccard(size, edges):
    matrix = adjacency(size, edges)
    common = (matrix @ matrix)[*edges]
    return common / (matrix.sum(axis=0)[edges].sum(axis=0) - common)


def ricci(size, edges):
    import ot
    from scipy.sparse import csgraph

    matrix = adjacency(size, edges)
    hops = csgraph.shortest_path(matrix, unweighted=True)
    masses = (matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1) + np.eye(size)) / 2
    near = [np.flatnonzero(row) for row in masses]
    return np.array(
        [
            1 - ot.emd2(masses[u, near[u]], masses[v, near[v]], hops[np.ix_(near[u], near[v])])
            for u, v in edges.T
        ]
    )


def degree(size, edges):
    return np.bincount(edges.ravel(), minlength=size).astype(float)


def filtered(size, edges, on_vertices=degree, on_edges=None, extended=False, clique=False):
    """The diagrams of one graph, by a function of it."""
    import gudhi

    tree = gudhi.SimplexTree()
    if on_edges:
        tree.insert_batch(edges, on_edges(size, edges))
    else:
        values = on_vertices(size, edges)
        tree.insert_batch(np.arange(size)[None], values)
        tree.insert_batch(edges, np.maximum(values[edges[0]], values[edges[1]]))
    if extended:
        tree.extend_filtration()
        return tree.extended_persistence(2)
    if clique:
        tree.expansion(2)
    return intervals(tree)


def path_rips(size, edges):
    from scipy.sparse import csgraph, csr_array
    from scipy.spatial.distance import squareform

    matrix = csr_array((np.ones(edges.shape[1]), tuple(edges)), (size, size))
    hops = np.minimum(csgraph.shortest_path(matrix, directed=False), size)
    return by_redzed(squareform(hops, checks=False))


def on_matrices(of_one):
    def edges(matrix):
        ends = np.array(matrix.nonzero())
        return ends[:, ends[0] < ends[1]]

    return lambda _: lambda matrices: [of_one(len(matrix), edges(matrix)) for matrix in matrices]


PEERS = {
    "graph_filtration": Peer("gudhi", on_matrices(filtered)),
    "graph_rips": Peer("SciPy and redzed-tda", on_matrices(path_rips)),
}
