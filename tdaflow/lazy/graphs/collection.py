"""Graphs along one dimension, whose sizes and value names are known before they are loaded."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from operator import attrgetter
from typing import Any, Self

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from tdaflow.core.errors import InputError
from tdaflow.core.jit import Ints
from tdaflow.filtrations.base import Cost, Filtration
from tdaflow.filtrations.graphs.base import GraphSpec
from tdaflow.filtrations.graphs.block import GraphBlock
from tdaflow.filtrations.graphs.objects import as_block, is_networkx
from tdaflow.lazy import chunking
from tdaflow.lazy.collection import Collection
from tdaflow.lazy.tasks import spans

Loader = Callable[[], GraphBlock]

_RESERVED = ("homology", "graph")


@dataclass(frozen=True, eq=False, repr=False)
class GraphCollection(Collection):
    """Lazy, labelled graphs. The graph readers and `from_list` make them.

    Attributes
    ----------
    shapes
        About how many vertices and edges each graph in ``blocks`` has. `graph_sizes` is exact.
    vertex_names, edge_names
        The values that the graphs carry, which a filtration can go by.
    """

    shapes: Ints = field(kw_only=True)
    vertex_names: tuple[str, ...] = ()
    edge_names: tuple[str, ...] = ()

    @classmethod
    def from_list(
        cls, graphs: Sequence[Any], coords: Mapping[str, ArrayLike] | None = None
    ) -> Self:
        """Graphs in memory, along ``graph``.

        Parameters
        ----------
        graphs
            NetworkX graphs, or adjacency matrices. The edges of a SciPy sparse matrix are its
            stored entries, and those of a NumPy array its nonzero ones, as values named "weight".
        coords
            Labels, each with one value for each graph. The numbers and strings in a NetworkX
            graph's own ``graph`` dictionary become labels too.

        Examples
        --------
        >>> import networkx as nx, tdaflow as tda
        >>> shapes = [nx.cycle_graph(4), nx.path_graph(4)]
        >>> graphs = tda.GraphCollection.from_list(shapes, {"label": ["ring", "line"]})
        >>> tda.persistence(graphs, tda.GraphFiltration()).sel(homology=1).to_frame()
           graph label  homology  birth  death
        0      0  ring         1    2.0    inf
        """
        return cls.from_block(as_block(graphs), own_labels(graphs) | dict(coords or {}))

    @classmethod
    def from_block(cls, block: GraphBlock, coords: Mapping[str, Any], **options: Any) -> Self:
        """The graphs of one block in memory, with the options of `from_spans`."""

        def loader(span: slice) -> Loader:
            return held(block.take(np.arange(span.start, span.stop)))

        names = block.vertex_values, block.edge_values
        return cls.from_spans(loader, block.shapes, coords, *names, **options)

    @classmethod
    def from_spans(
        cls,
        loader: Callable[[slice], Loader],
        shapes: Ints,
        coords: Mapping[str, Any],
        vertex_names: Iterable[str] = (),
        edge_names: Iterable[str] = (),
        *,
        dim: str = "graph",
        coarseness: float = 1,
        **attrs: Any,
    ) -> Self:
        """Graphs of these shapes, in blocks of about equal size, each got by ``loader(span)()``.

        ``coarseness`` makes blocks that many times larger, for a source that is slow to revisit.
        """
        vertex_names, edge_names = tuple(vertex_names), tuple(edge_names)
        nbytes = 128 + shapes @ (32 + 8 * np.array([len(vertex_names), len(edge_names)]))
        sizes = chunking.balanced(np.zeros(len(shapes)), nbytes / coarseness, 1)
        return cls.from_loaders(
            [loader(span) for span in spans(sizes)],
            sizes,
            dim,
            coords,
            attrs=attrs,
            shapes=shapes,
            vertex_names=vertex_names,
            edge_names=edge_names,
        )

    def graph_sizes(self) -> xr.Dataset:
        """The exact numbers of ``vertices`` and ``edges``, lazily, without loops and repeats.

        Examples
        --------
        >>> import networkx as nx, tdaflow as tda
        >>> tda.GraphCollection.from_list([nx.complete_graph(4)]).graph_sizes().to_pandas()
               vertices  edges
        graph
        0             4      6
        """
        shapes, order = self.map_stored("count", attrgetter("shapes"), None, [(2,)], np.int64)
        vertices, edges = (shapes if order is None else shapes[order]).T
        return xr.Dataset(
            {"vertices": (self.dim, vertices), "edges": (self.dim, edges)}, self.coords
        )

    def costs(self, filtration: Filtration) -> Cost:
        if not isinstance(filtration, GraphSpec):
            raise InputError(
                f"{type(filtration).__name__} does not take graphs. Use GraphFiltration, "
                "or GraphRips for the Rips complex of their shortest paths."
            )
        if self.shapes.any():
            filtration.require_values(self.vertex_names, self.edge_names)
        return filtration.costs(self.shapes[self.positions])

    def __repr__(self) -> str:
        names = (("Vertex", self.vertex_names), ("Edge", self.edge_names))
        notes = [f"{kind} values: {', '.join(known)}" for kind, known in names if known]
        return "\n".join([super().__repr__(), *notes])


def held(block: GraphBlock) -> Loader:
    """The loader of a block that is in memory."""
    return partial(_itself, block)


def own_labels(graphs: Sequence[Any]) -> dict[str, Any]:
    """The labels that NetworkX graphs carry."""
    return labels_of([graph.graph if is_networkx(graph) else {} for graph in graphs])


def labels_of(records: Sequence[Mapping[Any, Any]]) -> dict[str, Any]:
    """A coordinate for each name that holds numbers or text. A gap is NaN, or empty text."""
    labels = {}
    for name in dict.fromkeys(name for record in records for name in record):
        values = [record.get(name) for record in records]
        given = [value for value in values if value is not None]
        if isinstance(name, str) and name not in _RESERVED and all(map(np.isscalar, given)):
            gap = "" if any(isinstance(value, str) for value in given) else np.nan
            labels[name] = np.array([gap if value is None else value for value in values])
    return labels


def _itself(block: GraphBlock) -> GraphBlock:
    return block
