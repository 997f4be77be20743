"""A graph filtered by a function on its vertices or on its edges.

With a function on vertices, a vertex enters at its value and an edge at the larger of its ends.
With one on edges, an edge enters at its value, and a vertex with its first edge, or at 0 if it
has none. There are no triangles, so every cycle is an infinite H1 bar.
"""

from collections.abc import Collection
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from tdaflow.core.bars import Bars
from tdaflow.core.errors import InputError
from tdaflow.core.jit import Floats, jit, plain
from tdaflow.core.model import listed
from tdaflow.filtrations.base import Cost, all_within, interleaved
from tdaflow.filtrations.graphs import sweep
from tdaflow.filtrations.graphs.base import GraphSpec, no_such_values
from tdaflow.filtrations.graphs.block import Ends, GraphBlock
from tdaflow.filtrations.graphs.cliques import clique_bars
from tdaflow.filtrations.graphs.heat import WALKS, heat_signatures, heat_steps
from tdaflow.filtrations.graphs.jaccard import jaccard_indices
from tdaflow.filtrations.graphs.ricci import ricci_curvatures
from tdaflow.filtrations.graphs.sweep import Levels

Kind = Literal["Ord0", "Ext0", "Rel1", "Ext1"]
Kinds = Annotated[
    tuple[Kind, ...],
    Field(min_length=1),
    BeforeValidator(listed),
    AfterValidator(lambda kinds: tuple(kind for kind in KINDS if kind in kinds)),
]
KINDS: tuple[Kind, ...] = ("Ord0", "Ext0", "Rel1", "Ext1")

_COMPUTED = {"degree": "vertex", "hks": "vertex", "jaccard": "edge", "ricci": "edge"}


class GraphFiltration(GraphSpec):
    """The sublevel sets of a function on a graph's vertices or edges.

    A graph with a value that is absent, NaN or infinite has missing diagrams.

    Examples
    --------
    >>> import networkx as nx, tdaflow as tda
    >>> [(components, cycles)] = tda.GraphFiltration(by="degree")([nx.lollipop_graph(3, 1)])
    >>> components
    array([[ 2.,  3.],
           [ 1., inf]])
    >>> cycles
    array([[ 3., inf]])
    """

    by: str = Field("degree", min_length=1)
    """The function: "degree", "hks" (heat kernel signature), "jaccard", "ricci" (Ollivier-Ricci
    curvature), or the name of values that the graphs carry, such as "weight". Write
    "vertex:NAME" or "edge:NAME" where a name alone could mean two things."""
    superlevel: bool = False
    """Go from the top down. The bars are those of the negated function."""
    extended: bool = False
    """Extended persistence, in which every bar is finite and those of H1 run downwards."""
    kinds: Kinds = Field(KINDS, kw_only=True)
    """The extended bars to keep: Ord0 and Ext0 are in H0, Rel1 and Ext1 in H1."""
    log: bool = Field(False, kw_only=True)
    """Filter by log(1 + value), or by -log(1 - value) where the value is negative."""
    clique: bool = Field(False, kw_only=True)
    """Fill each clique as its last edge enters, so that cycles can die and H2 can exist."""
    time: float = Field(1.0, gt=0, le=10_000, kw_only=True)
    """How long heat spreads, for "hks"."""
    idleness: float = Field(0.5, ge=0, lt=1, kw_only=True)
    """The share of its mass that a vertex keeps, for "ricci"."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.clique and self.extended:
            raise ValueError("extended persistence is of the graph itself. Drop clique or extended")
        sweep.require_low(self.homology, self.clique)
        if self.kinds != KINDS and not self.extended:
            raise ValueError("kinds selects among extended bars. Pass extended=True")
        if not any(int(kind[-1]) in self.homology for kind in self.kinds) and self.extended:
            raise ValueError("none of these kinds is in the homology asked for. Change either")
        for field, by in (("time", "hks"), ("idleness", "ricci")):
            if getattr(self, field) != type(self).model_fields[field].default and self.by != by:
                raise ValueError(f"{field} has no effect unless by={by!r}. Leave it out")
        return self

    def estimate(self, vertices: Any, edges: Any) -> Cost:
        size, degree = vertices + edges, 1 + 2 * edges / (vertices + 1)
        seconds, memory = 4e-7 + (6e-8 if self.extended else 2e-8) * size, 100 * size
        if self.by == "hks":
            seconds += 5e-10 * heat_steps(self.time) * (vertices + WALKS) * (size + edges)
            memory += 16 * WALKS * vertices
        elif self.by == "jaccard":
            seconds += 5e-9 * edges * degree
        elif self.by == "ricci":
            seconds += 1e-7 * edges * degree**2
        if self.clique:
            seconds += (
                2e-8 * edges * degree if self.homology[-1] < 2 else 1e-4 + 2e-7 * edges * degree
            )
        return Cost(seconds, memory, 1 + np.maximum(vertices, edges))

    def require_values(self, on_vertices: Collection[str], on_edges: Collection[str]) -> None:
        self._carrier(on_vertices, on_edges)

    def of_items(self, items: Any) -> Bars:
        carrier, values = self._function(items)
        if (finite := np.isfinite(values)).all():
            return self._bars(items, carrier, values)
        vertex_offsets, edge_offsets, _ = items.skeleton
        offsets = vertex_offsets if carrier == "vertex" else edge_offsets
        usable = all_within(finite, offsets)
        present, values = np.flatnonzero(usable), values[np.repeat(usable, np.diff(offsets))]
        return self._scatter(self._bars(items.take(present), carrier, values), present, len(items))

    def _carrier(self, on_vertices: Collection[str], on_edges: Collection[str]) -> tuple[str, str]:
        """Whether the function is on "vertex" or "edge", and its name there."""
        if self.by in _COMPUTED:
            return _COMPUTED[self.by], self.by
        places = [("vertex", name) for name in on_vertices] + [("edge", name) for name in on_edges]
        found = [place for place in places if self.by in (place[1], ":".join(place))]
        if len(found) > 1:
            raise InputError(
                f"Both vertices and edges have values named {self.by!r}. "
                f"Pass by='vertex:{self.by}' or by='edge:{self.by}'."
            )
        if not found:
            raise no_such_values(self.by, [*_COMPUTED, *on_vertices, *on_edges])
        return found[0]

    def _function(self, graphs: GraphBlock) -> tuple[str, Floats]:
        if not graphs.vertex_count:
            return "vertex", np.empty(0)
        carrier, name = self._carrier(graphs.vertex_values, graphs.edge_values)
        match self.by:
            case "degree":
                values = graphs.degrees().astype(np.float64)
            case "hks":
                values = heat_signatures(graphs, self.time)
            case "jaccard":
                values = jaccard_indices(graphs)
            case "ricci":
                values = ricci_curvatures(graphs, self.idleness)
            case _:
                values = (graphs.vertex_values if carrier == "vertex" else graphs.edge_values)[name]
        if self.log:
            values = np.copysign(np.log1p(np.abs(values)), values)
        return carrier, 0.0 - values if self.superlevel else values

    def _bars(self, graphs: GraphBlock, carrier: str, values: Floats) -> Bars:
        up = _levels(graphs, carrier, values)
        if self.extended:
            found = sweep.extended(graphs.skeleton, up, _levels(graphs, carrier, 0.0 - values))
            diagrams = [[found[k] for k in self.kinds if int(k[-1]) == d] for d in self.homology]
            return sweep.assembled(len(graphs), diagrams)
        kinds = sweep.ordinary(graphs.skeleton, up)
        filled = tuple(d for d in self.homology if d and self.clique)
        swept = [[kinds[d]] for d in self.homology if d not in filled]
        bars = sweep.assembled(len(graphs), swept)
        if not (filled and len(graphs)):
            return bars
        return interleaved(len(graphs), bars, clique_bars(graphs, up, filled))


def _levels(graphs: GraphBlock, carrier: str, values: Floats) -> Levels:
    values = plain(values)
    if carrier == "vertex":
        return Levels(values, _higher_ends(graphs.skeleton.edges, values))
    first = _first_edges(graphs.skeleton.edges, values, np.full(graphs.vertex_count, np.inf))
    return Levels(np.where(first < np.inf, first, 0.0), values)


@jit
def _higher_ends(edges: Ends, values: Floats) -> Floats:
    levels = np.empty(len(edges))
    for edge in range(len(edges)):
        levels[edge] = max(values[edges[edge, 0]], values[edges[edge, 1]])
    return levels


@jit
def _first_edges(edges: Ends, values: Floats, levels: Floats) -> Floats:
    for edge in range(len(edges)):
        for side in range(2):
            levels[edges[edge, side]] = min(levels[edges[edge, side]], values[edge])
    return levels
