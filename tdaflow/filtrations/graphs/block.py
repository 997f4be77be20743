"""A ragged block of graphs, as flat arrays that one loop can run over."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from hashlib import blake2b
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tdaflow.core.bars import offsets_of
from tdaflow.core.jit import Floats, Ints, jit, plain

Ends = NDArray[np.int32]
Combine = Literal["min", "max", "sum"]

_COMBINE = {"min": np.minimum, "max": np.maximum, "sum": np.add}


class Skeleton(NamedTuple):
    """Simple, undirected graphs side by side, without their values.

    Graph ``i`` has the vertices from ``vertex_offsets[i]`` to ``vertex_offsets[i + 1]``, and
    likewise the rows of ``edges``. A row is ``(u, v)`` with ``u < v``. Rows ascend and differ.
    """

    vertex_offsets: Ints
    edge_offsets: Ints
    edges: Ends


class Adjacency(NamedTuple):
    """Vertex ``v`` has the ascending neighbours ``neighbours[offsets[v]:offsets[v + 1]]``."""

    offsets: Ints
    neighbours: Ends


@dataclass(frozen=True, slots=True, eq=False)
class GraphBlock:
    """Graphs with named values on their vertices and edges. A value that is not given is NaN."""

    skeleton: Skeleton
    vertex_values: dict[str, Floats]
    edge_values: dict[str, Floats]

    @classmethod
    def from_edges(
        cls,
        vertex_counts: ArrayLike,
        ends: NDArray[np.integer],
        vertex_values: Mapping[str, ArrayLike] | None = None,
        edge_values: Mapping[str, ArrayLike] | None = None,
        combine: Mapping[str, Combine] | None = None,
    ) -> Self:
        """Graphs from ``(rows, 2)`` vertices, numbered through the block, in any order.

        Self-loops are left out. The rows of one edge, in either direction, become one, and
        their values are combined: by taking the least, unless ``combine`` names another way.
        """
        vertex_offsets = offsets_of(vertex_counts)
        keys = _keys(plain(ends, np.int32).reshape(-1, 2))
        order = keys.argsort(kind="stable") if edge_values else None
        keys.sort()
        first = keys >= 0
        first[1:] &= keys[1:] != keys[:-1]
        combined = {}
        for name, values in (edge_values or {}).items():
            way = _COMBINE[(combine or {}).get(name, "min")]
            combined[name] = way.reduceat(plain(values)[order], first.nonzero()[0])
        keys = keys[first]
        edges = np.empty((len(keys), 2), np.int32)
        edges[:, 0], edges[:, 1] = keys >> 32, keys & 0xFFFFFFFF
        skeleton = Skeleton(vertex_offsets, keys.searchsorted(vertex_offsets << 32), edges)
        return cls(skeleton, {k: plain(v) for k, v in (vertex_values or {}).items()}, combined)

    def __len__(self) -> int:
        return len(self.skeleton.vertex_offsets) - 1

    def __sizeof__(self) -> int:
        # Dask weighs results by this when it decides what to spill.
        arrays: Any = (*self.skeleton, *self.vertex_values.values(), *self.edge_values.values())
        return sum(array.nbytes for array in arrays)

    @property
    def shapes(self) -> Ints:
        """The numbers of vertices and of edges, with a row for each graph."""
        offsets = np.array(self.skeleton[:2])
        return (offsets[:, 1:] - offsets[:, :-1]).T

    @property
    def vertex_count(self) -> int:
        return int(self.skeleton.vertex_offsets[-1])

    def degrees(self) -> Ints:
        """The number of neighbours of each vertex."""
        return _degrees(self.skeleton.edges, self.vertex_count)

    def adjacency(self) -> Adjacency:
        """The neighbours of each vertex."""
        offsets = offsets_of(self.degrees())
        return Adjacency(offsets, _neighbours(self.skeleton.edges, offsets))

    def local_edges(self, graph: int) -> tuple[int, Ends, slice]:
        """One graph's number of vertices, its edges numbered from 0, and their rows here."""
        vertex_offsets, edge_offsets, edges = self.skeleton
        first, last = vertex_offsets[graph : graph + 2].tolist()
        rows = slice(*edge_offsets[graph : graph + 2].tolist())
        return last - first, edges[rows] - first, rows

    def take(self, graphs: Ints) -> Self:
        """The graphs at these positions."""
        if np.array_equal(graphs, np.arange(len(self))):
            return self
        vertex_offsets, vertices = _runs(self.skeleton.vertex_offsets, graphs)
        edge_offsets, rows = _runs(self.skeleton.edge_offsets, graphs)
        shifts = (vertex_offsets[:-1] - self.skeleton.vertex_offsets[graphs]).astype(np.int32)
        shifted = np.repeat(shifts, 2 * np.diff(edge_offsets)).reshape(-1, 2)
        shifted += self.skeleton.edges[rows]
        return type(self)(
            Skeleton(vertex_offsets, edge_offsets, shifted),
            {name: values[vertices] for name, values in self.vertex_values.items()},
            {name: values[rows] for name, values in self.edge_values.items()},
        )

    def padded(self, vertex_names: Iterable[str], edge_names: Iterable[str]) -> Self:
        """The same graphs, with NaN under each of these names that they lack."""
        vertices = {name: np.full(self.vertex_count, np.nan) for name in vertex_names}
        edges = {name: np.full(len(self.skeleton.edges), np.nan) for name in edge_names}
        return replace(
            self, vertex_values=vertices | self.vertex_values, edge_values=edges | self.edge_values
        )

    def digests(self) -> NDArray[np.uint64]:
        """A hash of each graph's own vertices, edges and values."""
        vertex_offsets, edge_offsets, edges = self.skeleton
        local = edges - np.repeat(vertex_offsets[:-1], np.diff(edge_offsets))[:, None]
        digests = _mixed(np.diff(vertex_offsets).astype(np.uint64))
        digests += _hashed(edge_offsets, local[:, 0] << 32 | local[:, 1], True, "edges")
        for kind, offsets, columns in (
            ("vertex", vertex_offsets, self.vertex_values),
            ("edge", edge_offsets, self.edge_values),
        ):
            for name, values in columns.items():
                # A NaN adds nothing, since it may stand for a value that only other graphs have.
                digests += _hashed(offsets, values + 0.0, ~np.isnan(values), f"{kind}:{name}")
        return digests


class Edges(NamedTuple):
    """One graph as it was given: rows may repeat, run either way, or be self-loops."""

    vertices: int
    ends: Ints
    vertex_values: dict[str, Floats]
    edge_values: dict[str, Floats]


def packed(graphs: Sequence[Edges]) -> GraphBlock:
    """The block of these graphs."""
    counts, rows = [g.vertices for g in graphs], [len(g.ends) for g in graphs]
    ends = np.concatenate([np.empty((0, 2), np.int64), *(g.ends for g in graphs)])
    ends += offsets_of(counts)[:-1].repeat(rows)[:, None]
    vertex_values = _joined([g.vertex_values for g in graphs], counts)
    return GraphBlock.from_edges(
        counts, ends, vertex_values, _joined([g.edge_values for g in graphs], rows)
    )


def _mixed(state: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Unsigned 64-bit numbers with their bits stirred, as by SplitMix64."""
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


def _hashed(offsets: Ints, words: NDArray[Any], counted: Any, name: str) -> NDArray[np.uint64]:
    """For each run, the sum of a hash of every counted word with its place in the run."""
    seed = np.frombuffer(blake2b(name.encode(), digest_size=8).digest(), "<u8")
    places = np.arange(len(words)) - np.repeat(offsets[:-1], np.diff(offsets))
    terms = _mixed(_mixed(places.astype(np.uint64) + seed) ^ words.view(np.uint64)) * counted
    return np.diff(np.concatenate((np.zeros(1, np.uint64), np.cumsum(terms)))[offsets])


def _joined(columns: Sequence[dict[str, Floats]], lengths: Sequence[int]) -> dict[str, Floats]:
    return {
        name: np.concatenate(
            [
                given[name] if name in given else np.full(length, np.nan)
                for given, length in zip(columns, lengths, strict=True)
            ]
        )
        for name in dict.fromkeys(name for given in columns for name in given)
    }


def _runs(offsets: Ints, chosen: Ints) -> tuple[Ints, Ints | slice]:
    """The offsets of the chosen runs when put together, and where their entries are now."""
    counts = offsets[chosen + 1] - offsets[chosen]
    joined = offsets_of(counts)
    if len(chosen) and (np.diff(chosen) == 1).all():
        return joined, slice(offsets[chosen[0]], offsets[chosen[-1] + 1])
    return joined, np.repeat(offsets[chosen] - joined[:-1], counts) + np.arange(joined[-1])


@jit
def _keys(ends: Ends) -> Ints:
    """One number for each row, the same in both directions, and -1 for a self-loop."""
    keys = np.empty(len(ends), np.int64)
    for row in range(len(ends)):
        u, v = np.int64(ends[row, 0]), np.int64(ends[row, 1])
        keys[row] = -1 if u == v else min(u, v) << 32 | max(u, v)
    return keys


@jit
def _degrees(edges: Ends, vertices: int) -> Ints:
    degrees = np.zeros(vertices, np.int64)
    for row in range(len(edges)):
        degrees[edges[row, 0]] += 1
        degrees[edges[row, 1]] += 1
    return degrees


@jit
def _neighbours(edges: Ends, offsets: Ints) -> Ends:
    neighbours, free = np.empty(2 * len(edges), np.int32), offsets.copy()
    for row in range(len(edges)):
        for side in range(2):
            vertex = edges[row, side]
            neighbours[free[vertex]] = edges[row, 1 - side]
            free[vertex] += 1
    return neighbours
