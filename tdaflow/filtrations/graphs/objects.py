"""NetworkX graphs and adjacency matrices, as blocks."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import chain, compress, count
from operator import methodcaller
from typing import Any

import numpy as np

from tdaflow.core.bars import offsets_of
from tdaflow.core.errors import InputError
from tdaflow.core.jit import Floats
from tdaflow.filtrations.graphs.block import Edges, GraphBlock, packed


def as_block(graphs: Any) -> GraphBlock:
    """The block of a list of NetworkX graphs, SciPy sparse matrices or square arrays."""
    if isinstance(graphs, GraphBlock):
        return graphs
    if is_networkx(graphs) or _is_sparse(graphs):
        raise InputError(
            "This is a single graph. Pass a list of graphs, even if there is only one."
        )
    graphs = list(graphs)
    if graphs and all(isinstance(graph, np.ndarray) for graph in graphs):
        union = _of_arrays(graphs, 0)
        block = GraphBlock.from_edges(list(map(len, graphs)), *union[1:])
    else:
        block = packed(list(map(_of_graph, graphs, count())))
    # Graphs without edges cannot show that they are weighted, as they would beside others.
    is_unknown = not len(block.skeleton.edges) and "weight" not in block.vertex_values
    return block.padded((), ["weight"]) if is_unknown else block


def is_networkx(item: Any) -> bool:
    """Whether this is a NetworkX graph. Whoever holds one has imported NetworkX."""
    return "networkx" in sys.modules and isinstance(item, sys.modules["networkx"].Graph)


def numeric_columns(records: Sequence[Mapping[Any, Any]]) -> dict[str, Floats]:
    """The values under each name that holds only numbers, with NaN where a record has none."""
    columns = {}
    for name in dict.fromkeys(chain.from_iterable(filter(None, records))):
        with suppress(TypeError, ValueError, OverflowError):
            column = np.array([record.get(name) for record in records], np.float64)
            if column.ndim == 1:
                columns[str(name)] = column
    return columns


def _is_sparse(item: Any) -> bool:
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(item)


def _of_networkx(graph: Any) -> Edges:
    # Iterators over the adjacency run in C, which the edge view does not.
    around = dict(graph.adjacency())
    number = dict(zip(around, count()))
    sources = np.repeat(np.arange(len(around)), list(map(len, around.values())))
    targets = map(number.__getitem__, chain.from_iterable(around.values()))
    ends = np.column_stack((sources, np.fromiter(targets, np.int64, len(sources))))
    records = list(chain.from_iterable(map(methodcaller("values"), around.values())))
    if graph.is_multigraph():
        ends = np.repeat(ends, list(map(len, records)), axis=0)
        records = [record for parallel in records for record in parallel.values()]
    if not graph.is_directed():
        once = ends[:, 0] <= ends[:, 1]
        ends = ends.compress(once, axis=0)
        records = list(compress(records, once.tolist())) if any(records) else []
    nodes = dict(iter(graph.nodes(data=True)))
    vertex_values = numeric_columns(list(map(nodes.__getitem__, around)))
    return Edges(len(number), ends, vertex_values, numeric_columns(records))


def _of_graph(item: Any, index: int) -> Edges:
    if is_networkx(item):
        return _of_networkx(item)
    return _of_sparse(item, index) if _is_sparse(item) else _of_arrays([item], index)


def _require_matrix(matrix: Any, index: int) -> None:
    if not (
        (isinstance(matrix, np.ndarray) or _is_sparse(matrix))
        and matrix.ndim == 2
        and matrix.shape[0] == matrix.shape[1]
        and matrix.dtype.kind in "biuf"
    ):
        raise InputError(
            f"Item {index} is not a graph. Pass a list of NetworkX graphs, or of square adjacency "
            "matrices of real numbers, as SciPy sparse matrices or NumPy arrays."
        )


def _of_arrays(matrices: Sequence[Any], first: int) -> Edges:
    """These graphs side by side, as one. They are the items from number ``first`` on."""
    places, weights = [], []
    for index, matrix in enumerate(matrices, first):
        _require_matrix(matrix, index)
        places.append(matrix.ravel().nonzero()[-1])
        weights.append(np.asarray(matrix).take(places[-1]))
    sizes, entries = np.array(list(map(len, matrices))), list(map(len, places))
    offsets = offsets_of(sizes)
    ends = np.array(np.divmod(np.concatenate(places), sizes.repeat(entries)))
    ends += offsets[:-1].repeat(entries)
    return Edges(int(offsets[-1]), ends.T, {}, {"weight": np.concatenate(weights, dtype=float)})


def _of_sparse(matrix: Any, index: int) -> Edges:
    _require_matrix(matrix, index)
    rows = matrix.tocsr(copy=not getattr(matrix, "has_canonical_format", False))
    rows.sum_duplicates()
    sources = np.repeat(np.arange(rows.shape[0]), np.diff(rows.indptr))
    ends, weights = np.column_stack((sources, rows.indices)), rows.data
    if matrix.format == "bsr":  # Its zeros only fill up its blocks.
        ends, weights = ends[weights != 0], weights[weights != 0]
    return Edges(rows.shape[0], ends, {}, {"weight": weights})
