"""What the filtrations of graphs share: their input, their costs and their named values."""

from abc import abstractmethod
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from tdaflow.core.errors import InputError, TooLargeError, choices
from tdaflow.core.jit import Ints
from tdaflow.core.memory import require_memory
from tdaflow.filtrations.base import Cost, Filtration
from tdaflow.filtrations.graphs.objects import as_block

_MOST_HOURS = 12


class GraphSpec(Filtration):
    """A filtration whose items are graphs. `of_items` takes a `GraphBlock`."""

    @property
    def ends_connected(self) -> bool:
        return False

    @property
    def item_ndim(self) -> int:
        return 2

    @abstractmethod
    def estimate(self, vertices: Any, edges: Any) -> Cost:
        """The costs of graphs of these sizes, with an array in each field."""

    @abstractmethod
    def require_values(self, on_vertices: Collection[str], on_edges: Collection[str]) -> None:
        """Raise `InputError` unless values of these names are all that the filtration needs."""

    def costs(self, shapes: Ints) -> Cost:
        """`estimate` for rows of (vertices, edges). Raises `TooLargeError` if one cannot fit."""
        cost: Any = self.estimate(*shapes.T.astype(np.float64))
        if len(shapes):
            vertices, edges = shapes[largest := cost.memory.argmax()].tolist()
            what = (
                f"{type(self).__name__} of a graph with {vertices:,} vertices and {edges:,} edges"
            )
            cure = "Leave the largest graphs out with isel, or"
            require_memory(cost.memory[largest], what, f"{cure} give each thread more memory.")
            if (hours := cost.seconds.max() / 3600) > _MOST_HOURS:
                raise TooLargeError(
                    f"{self!r} would take about {hours:,.0f} hours for one graph, and the limit is "
                    f"{_MOST_HOURS}. {cure} filter by something cheaper, such as the degree."
                )
        return cost

    def cost(self, shape: tuple[int, ...], step: int | None = None) -> Cost:
        if step is not None or len(shape) != 2 or shape[0] != shape[1]:
            raise InputError(
                f"{type(self).__name__} takes graphs, not {'windows' if step else 'arrays'} of "
                f"shape {shape}. For a network of a series' channels, use CorrelationNetwork."
            )
        seconds, memory, bars = self.costs(np.array([[shape[0], 4 * shape[0]]]))  # Edges: a guess.
        return Cost(np.max(seconds) + 5e-9 * shape[0] ** 2, np.max(memory), np.max(bars))

    def gather(self, items: Sequence[Any]) -> Any:
        block = as_block(items)
        self.costs(block.shapes)
        return block


def no_such_values(name: str, known: Collection[str]) -> InputError:
    """The error for values that no graph has."""
    return InputError(f"The graphs have no numbers named {name!r}. {choices(name, known)}")
