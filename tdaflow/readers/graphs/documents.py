"""What GraphML and GML share: files that each list the nodes and edges of one or more graphs."""

from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby, islice
from typing import IO, Any, NamedTuple

import google_crc32c
import numpy as np

from tdaflow.core.errors import InputError
from tdaflow.filtrations.graphs.block import Edges, GraphBlock, packed
from tdaflow.filtrations.graphs.objects import numeric_columns
from tdaflow.lazy.graphs.collection import GraphCollection, Loader, held, labels_of
from tdaflow.readers import passes
from tdaflow.readers.files import Source, described
from tdaflow.readers.graphs.names import named_files
from tdaflow.readers.streams import File

_GRAPH_BYTES = 1000
"""What Python needs to hold one small graph, beside its arrays."""


class MalformedError(Exception):
    """A parser's account of what is wrong, which lacks the name of the file."""


@dataclass
class Listing:
    """One graph as its file lists it."""

    name: str | None = None
    labels: dict[str, Any] = field(default_factory=dict)
    nodes: dict[Any, dict[str, Any]] = field(default_factory=dict)
    ends: list[Any] = field(default_factory=list)
    """The source and the target of one edge after another."""
    edges: list[dict[str, Any]] = field(default_factory=list)

    def add_node(self, name: Any, values: dict[str, Any]) -> None:
        if name is None or name in self.nodes:
            cause = "a node has no id" if name is None else f"two nodes have the id {name!r:.60}"
            raise MalformedError(cause)
        self.nodes[name] = values

    def add_edge(self, source: Any, target: Any, values: dict[str, Any]) -> None:
        if source is None or target is None:
            raise MalformedError("an edge lacks its source or its target")
        self.ends += source, target
        self.edges.append(values)

    def numbered(self) -> Edges:
        """The graph with numbers for its nodes' ids."""
        number = {name: index for index, name in enumerate(self.nodes)}
        try:
            ends = np.array([number[name] for name in self.ends], np.int64).reshape(-1, 2)
        except KeyError as error:
            raise MalformedError(f"an edge ends at {error!s:.60}, which is not a node") from None
        vertex_values = numeric_columns(list(self.nodes.values()))
        return Edges(len(number), ends, vertex_values, numeric_columns(self.edges))


class Format(NamedTuple):
    name: str
    parse: Callable[[IO[bytes]], Iterator[Listing]]


def read_documents(
    path: Source, kind: Format, storage_options: Mapping[str, Any] | None
) -> GraphCollection:
    """Check every file now. If their graphs are too many to keep, tasks read them again."""
    names, labels, shapes, places = [], [], [], []
    vertex_names: dict[str, None] = {}
    edge_names: dict[str, None] = {}
    kept: list[Edges] = []
    nbytes = 0
    for stem, file in named_files(path, [f".{kind.name.lower()}"], storage_options).items():
        ids = []
        for place, (listing, graph) in enumerate(_graphs_in(file, kind)):
            ids.append(str(place) if listing.name is None else listing.name)
            labels.append(listing.labels)
            shapes.append((graph.vertices, len(graph.ends)))
            places.append((file, place, _checksum(graph)))
            vertex_names |= dict.fromkeys(graph.vertex_values)
            edge_names |= dict.fromkeys(graph.edge_values)
            nbytes += _GRAPH_BYTES + sum(array.nbytes for array in _arrays(graph))
            kept.append(graph)
            if nbytes > passes.KEPT_BYTES:
                kept.clear()
        if not ids:
            raise InputError(f"{file!r} holds no graph. Check that it is a {kind.name} file.")
        if len(set(ids)) < len(ids):
            ids = [str(place) for place in range(len(ids))]
        names += [stem] if len(ids) == 1 else [f"{stem}/{name}" for name in ids]

    def loader(span: slice) -> Loader:
        if kept:
            return held(packed(kept[span]).padded(vertex_names, edge_names))
        return partial(_load, kind, places[span], vertex_names, edge_names)

    return GraphCollection.from_spans(
        loader,
        np.array(shapes, np.int64),
        {"graph": names, **labels_of(labels)},
        vertex_names,
        edge_names,
        source=described(path),
    )


def _graphs_in(file: File, kind: Format) -> Generator[tuple[Listing, Edges]]:
    """Each graph of the file, as listed and as numbered."""
    try:
        with file.reading() as stream:
            for listing in kind.parse(stream):
                yield listing, listing.numbered()
    except MalformedError as error:
        raise InputError(
            f"{file!r} cannot be read as {kind.name}: {error}. Correct it, or export it again."
        ) from None


def _load(
    kind: Format,
    places: list[tuple[File, int, int]],
    vertex_names: Mapping[str, None],
    edge_names: Mapping[str, None],
) -> GraphBlock:
    graphs: list[Edges] = []
    for file, group in groupby(places, lambda place: place[0]):
        _, wanted, checksums = zip(*group, strict=True)
        with closing(_graphs_in(file, kind)) as found:
            again = [graph for _, graph in islice(found, wanted[0], wanted[-1] + 1)]
        if tuple(map(_checksum, again)) != checksums:
            raise file.changed()
        graphs += again
    return packed(graphs).padded(vertex_names, edge_names)


def _arrays(graph: Edges) -> tuple[np.ndarray, ...]:
    return graph.ends, *graph.vertex_values.values(), *graph.edge_values.values()


def _checksum(graph: Edges) -> int:
    """By which a graph that was rewritten is noticed."""
    return google_crc32c.extend(graph.vertices, b"".join(map(np.ndarray.tobytes, _arrays(graph))))
