"""The format of TUDataset (Morris et al. 2020): all graphs as one, in a few text files.

Row i of NAME_graph_indicator.txt has the graph of vertex i, both counted from 1, and NAME_A.txt
has the two ends of an edge in each row. Other files have a row for each graph, vertex or edge.
"""

import warnings
from collections.abc import Mapping
from functools import partial
from pathlib import PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tdaflow.core.bars import offsets_of
from tdaflow.core.errors import DataWarning, InputError, choices
from tdaflow.core.jit import Ints, jit
from tdaflow.core.memory import require_memory
from tdaflow.core.urls import keeping_secrets
from tdaflow.filtrations.graphs.block import GraphBlock
from tdaflow.lazy.graphs.collection import GraphCollection, Loader, held
from tdaflow.readers import passes
from tdaflow.readers.files import Source, described, expand
from tdaflow.readers.graphs import revisits
from tdaflow.readers.graphs.matrix import Matrix
from tdaflow.readers.graphs.members import members
from tdaflow.readers.numerals import narrowed
from tdaflow.readers.streams import File, is_hidden

_OPTIONAL = [
    f"{of}_{kind}" for of in ("graph", "node", "edge") for kind in ("labels", "attributes")
]


@keeping_secrets()
def read_tu(
    path: Source, *, name: str | None = None, storage_options: Mapping[str, Any] | None = None
) -> GraphCollection:
    """The graphs of a data set in TU format, along ``graph``, which counts from 0.

    Graph labels become the coordinate ``label``, and graph attributes ``attribute``. Values on
    vertices and edges are named ``node_label``, ``node_attribute``, ``edge_label`` and
    ``edge_attribute``. Where a file has several columns, its names end in ``_0``, ``_1``, ...

    Parameters
    ----------
    path
        A folder, or a zip or tar archive, which is read in place.
    name
        Which data set, if there are several.
    storage_options
        Passed to fsspec.

    Examples
    --------
    >>> import fsspec, tdaflow as tda
    >>> files = fsspec.filesystem("memory")
    >>> files.pipe("toy/TOY_A.txt", b"1, 2\\n2, 1\\n3, 4\\n4, 3\\n")
    >>> files.pipe("toy/TOY_graph_indicator.txt", b"1\\n1\\n2\\n2\\n")
    >>> tda.read_tu("memory://toy").sizes
    {'graph': 2}
    """
    files = _data_set(path, name, storage_options)
    keep = sum(file.info["size"] for file in files.values()) <= passes.KEPT_BYTES
    offsets = offsets_of(_vertex_counts(files["graph_indicator"]))
    edges = Matrix(files["A"], keep, whole=True, width=2)
    edge_counts, reaches = _surveyed(edges, offsets)

    expected = {"graph": len(offsets) - 1, "node": offsets[-1], "edge": len(edges)}
    extras: dict[str, dict[str, Matrix]] = {of: {} for of in expected}
    for part in (part for part in _OPTIONAL if part in files):
        of = part.split("_")[0]
        matrix = extras[of][part[:-1]] = Matrix(files[part], keep or of == "graph").scanned()
        if len(matrix) != expected[of]:
            raise InputError(
                f"{matrix.file} has {len(matrix):,} rows, but "
                f"{files['A' if of == 'edge' else 'graph_indicator']!r} has {expected[of]:,} {of}s."
                " One of the two is cut short, or from another data set. Fetch them again."
            )
    _suspect_truncation(files["A"], np.diff(offsets), edge_counts)

    def loader(graphs: slice) -> Loader:
        bounds = offsets[graphs.start : graphs.stop + 1]
        pieces = [edges.pieces[i] for i in revisits.overlapping(reaches, graphs)]
        runs = [(piece.first, piece.last) for piece in pieces]
        rows = (runs[0][0], runs[-1][1]) if runs else (0, 0)
        on_vertices = {k: m.within(bounds[0], bounds[-1]) for k, m in extras["node"].items()}
        on_edges = {k: m.within(*rows) for k, m in extras["edge"].items()}
        load = partial(_load, bounds, runs, edges.within(*rows), on_vertices, on_edges)
        return held(load()) if keep else load

    labels = _columns(extras["graph"], 0, expected["graph"])
    return GraphCollection.from_spans(
        loader,
        np.column_stack((np.diff(offsets), edge_counts)),
        {key.removeprefix("graph_"): narrowed(values) for key, values in labels.items()},
        _columns(extras["node"], 0, 0),
        _columns(extras["edge"], 0, 0),
        source=described(path),
        coarseness=revisits.coarseness(reaches, expected["graph"]),
    )


def _data_set(
    path: Source, name: str | None, storage_options: Mapping[str, Any] | None
) -> dict[str, File]:
    """The files of one data set, by what follows its name."""
    texts = {}
    for file in expand(path, storage_options):
        for member in [file] if _is_text(file.name) else members(file):
            if _is_text(member.name):
                texts[str(PurePosixPath(member.name).with_suffix(""))] = member
    stems = [text.removesuffix("_A") for text in texts if text.endswith("_A")]
    names = [PurePosixPath(stem).name for stem in stems]
    chosen = [stem for stem, known in zip(stems, names, strict=True) if name in (None, known)]
    if not stems:
        raise InputError(
            f"{described(path)} has no file named NAME_A.txt. "
            "Give the folder or archive of a data set in TU format."
        )
    if len(chosen) != 1:
        raise InputError(
            f"{described(path)} holds {len(chosen)} data sets{f' named {name!r}' * bool(name)}. "
            f"Give the folder of one, or its name. {choices(name or '', names)}"
        )
    prefix = f"{chosen[0]}_"
    files = {part: texts.get(prefix + part) for part in ("A", "graph_indicator", *_OPTIONAL)}
    if files["graph_indicator"] is None:
        raise InputError(
            f"{described(path)} lacks {PurePosixPath(prefix).name}graph_indicator.txt, which says "
            "what graph each vertex is in. Give the whole folder or archive."
        )
    return {part: member for part, member in files.items() if member is not None}


def _is_text(path: str) -> bool:
    return path.endswith(".txt") and not is_hidden(path)


def _vertex_counts(indicator: File) -> Ints:
    """The number of vertices in each graph. An id that is skipped is an empty graph."""
    runs, previous = [], 1
    for first, numbers in Matrix(indicator, keep=False, whole=True, width=1).scan():
        ids = numbers[:, 0]
        if (falls := np.diff(ids, prepend=previous) < 0).any():
            row = int(falls.argmax())
            raise InputError(
                f"{indicator!r} has graph {ids[row]} in row {first + row + 1:,}. Graphs count from "
                "1 and never go back. If that is the last row, the file is cut short."
            )
        previous = ids[-1]
        require_memory(64.0 * previous, f"Graph {previous} of {indicator!r}", "Count from 1.")
        runs.append((ids[0] - 1, np.bincount(ids - ids[0])))
    if not runs:
        raise InputError(f"{indicator!r} is empty. It needs a row for each vertex.")
    counts = np.zeros(previous, np.int64)
    for first, run in runs:
        counts[first : first + len(run)] += run
    return counts


def _surveyed(edges: Matrix, offsets: Ints) -> tuple[Ints, Ints]:
    """Check every edge. Gives the rows of each graph, and each piece's first and last graph."""
    counts, drifts = np.zeros((2, len(offsets) - 1), np.int64)
    reaches = []
    for first, ends in edges.scan():
        row, low, high = _tally(ends, offsets, counts, drifts)
        if row < len(ends):
            u, v = ends[row]
            cause = f"vertices run from 1 to {offsets[-1]:,}"
            if 1 <= min(u, v) <= max(u, v) <= offsets[-1]:
                cause = "they are in different graphs"
            raise InputError(
                f"{edges.file} joins vertices {u} and {v} in row {first + row + 1:,}, but "
                f"{cause}. It or the graph indicator is cut short, or from another data set."
            )
        reaches.append((low, high))
    # Edges that are listed both ways cancel. Where only the last graph's do not, it was cut,
    # unless there are too few graphs to show a habit.
    filled = np.flatnonzero(counts)
    if len(filled) > 1 and np.array_equal(np.flatnonzero(drifts), filled[-1:]):
        sign = f"it lists every edge both ways until graph {filled[-1] + 1:,}, where it ends."
        if len(filled) > 5:
            raise InputError(f"{edges.file} is cut short: {sign} Fetch it again.")
        warnings.warn(f"{edges.file} may be cut short: {sign}", DataWarning, stacklevel=3)
    return counts, np.array(reaches, np.int64).reshape(-1, 2)


@jit
def _tally(ends: Ints, offsets: Ints, counts: Ints, drifts: Ints) -> tuple[int, int, int]:
    """Add up rows until one is in no graph. Gives its place, and the range of graphs met."""
    graph, low, high = 0, len(counts), 0
    for row in range(len(ends)):
        u, v = ends[row, 0] - 1, ends[row, 1] - 1
        if not 0 <= u < offsets[-1]:
            return row, low, high
        if not offsets[graph] <= u < offsets[graph + 1]:
            graph, beyond = 0, len(counts)
            while beyond - graph > 1:
                middle = (graph + beyond) // 2
                graph, beyond = (middle, beyond) if offsets[middle] <= u else (graph, middle)
        if not offsets[graph] <= v < offsets[graph + 1]:
            return row, low, high
        counts[graph] += 1
        drifts[graph] += (u - v) * (u * v + 1) ** 3  # Not linear, or a one-way cycle would cancel.
        low, high = min(low, graph), max(high, graph)
    return len(ends), low, high


def _suspect_truncation(member: File, vertices: Ints, edges: Ints) -> None:
    """A cut between two edges leaves valid files, whose last graphs alone have no edges."""
    bare = edges[vertices > 1] == 0
    if bare.any() and bare[bare.argmax() :].all():
        warnings.warn(
            f"{member!r} has no edges for the last {bare.sum():,} graph(s), though it has for all "
            "the others. It may be cut short.",
            DataWarning,
            stacklevel=3,
        )


def _load(
    bounds: Ints,
    runs: list[tuple[int, int]],
    edges: Matrix,
    on_vertices: dict[str, Matrix],
    on_edges: dict[str, Matrix],
) -> GraphBlock:
    """The graphs between these vertex offsets, whose edges are in these runs of rows."""
    first, last = bounds[0], bounds[-1]
    ends, values = [np.empty((0, 2), np.int32)], [_columns(on_edges, 0, 0)]
    for run in runs:
        rows = edges.rows(*run)
        inside = (rows[:, 0] > first) & (rows[:, 0] <= last)
        rows = rows if inside.all() else rows.compress(inside, axis=0)
        ends.append((rows - (first + 1)).astype(np.int32))
        values.append({k: v[inside] for k, v in _columns(on_edges, *run).items()})
    joined = np.concatenate(ends)
    del ends  # One graph may be most of a worker's memory.
    edge_values = {name: np.concatenate([part[name] for part in values]) for name in values[0]}
    vertex_values = _columns(on_vertices, first, last)
    return GraphBlock.from_edges(np.diff(bounds), joined, vertex_values, edge_values)


def _columns(matrices: dict[str, Matrix], first: int, last: int) -> dict[str, NDArray[Any]]:
    """Some rows of every column, by its name."""
    return {
        name if (matrix.width or 1) == 1 else f"{name}_{index}": column
        for name, matrix in matrices.items()
        for index, column in enumerate(matrix.rows(first, last).T)
    }
