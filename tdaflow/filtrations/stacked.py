"""Filtrations whose loops take a stack of items of the same shape."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from tdaflow.core.bars import Bars
from tdaflow.core.jit import Bools, Floats
from tdaflow.filtrations.base import Filtration, diagram_numbers

_STACK_VALUES = 2**19
"""How many values of equal items are copied together: so few that they stay in the cache."""


class StackedFiltration(Filtration):
    """Sorts items into stacks, and their diagrams back."""

    def of_items(self, items: Sequence[Any]) -> Bars:
        by_shape = defaultdict(list)
        for index, item in enumerate(items):
            by_shape[item.shape].append(index)
        blocks = []
        for indices in by_shape.values():
            batch = _STACK_VALUES // max(1, items[indices[0]].size) + 1
            for start in range(0, len(indices), batch):
                stack = np.array([items[i] for i in indices[start : start + batch]], np.float64)
                blocks.append(self._of_any(stack))
        if len(by_shape) < 2:
            return Bars.concat(blocks)
        places = np.argsort([index for indices in by_shape.values() for index in indices])
        return Bars.concat(blocks).take(diagram_numbers(places, len(self.homology)).ravel())

    def _of_any(self, stack: Floats) -> Bars:
        if not stack.size:
            return Bars.from_counts([], np.zeros(len(stack) * len(self.homology)))
        usable = self._usable(stack)
        if np.count_nonzero(usable) == usable.size:
            return self._of_stack(stack)
        present = np.flatnonzero(usable.reshape(len(stack), -1).all(axis=1))
        bars = self._of_stack(stack[present]) if len(present) else Bars.concat([])
        return self._scatter(bars, present, len(stack))

    def _usable(self, stack: Floats) -> Bools:
        """Which values an item may hold. One with any other has missing diagrams."""
        return np.isfinite(stack)

    @abstractmethod
    def _of_stack(self, stack: Floats) -> Bars:
        """The diagrams of one or more usable items of the same shape, which is not empty."""
