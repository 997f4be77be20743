"""Sublevel sets of an image or a volume, through gudhi.

Each value belongs to a closed square or cube, so cells that touch at a corner are connected.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tdaflow.core.bars import Bars
from tdaflow.core.jit import Floats, plain
from tdaflow.core.memory import require_memory
from tdaflow.filtrations.base import Cost, Filtration
from tdaflow.filtrations.outside import collected, gudhi


class Cubical(Filtration):
    """The sublevel sets of a grid of values, such as one frame of a field.

    A NaN masks its cell, which then never enters. So each part that the mask cuts off, and each
    hole that it leaves, is an infinite bar. A frame of nothing but NaN has missing diagrams.

    Examples
    --------
    >>> import tdaflow as tda
    >>> tda.Cubical(homology=1)([[[0, 0, 0], [0, 5, 0], [0, 0, 1]]])
    [[array([[0., 5.]])]]
    """

    @property
    def item_ndim(self) -> int:
        return 2

    def cost(self, shape: tuple[int, ...], step: int | None = None) -> Cost:
        values = math.prod(shape)
        # Up to two dimensions, gudhi never lists the faces of the cells.
        cells = values if len(shape) < 3 else 2 * math.prod(2 * length + 1 for length in shape)
        require_memory(64 * cells, f"Cubical on a grid of {shape}", "Coarsen or crop the grid.")
        return Cost(2e-5 + 1e-7 * cells, 64 * cells, 1 + values / 10 * len(self.homology))

    def of_items(self, items: Sequence[Any]) -> Bars:
        present = []

        def grids() -> Iterator[Floats]:  # One at a time, so that gudhi finds each in the cache.
            for index, item in enumerate(items):
                if (grid := _unmasked(item)) is not None:
                    present.append(index)
                    yield grid

        cubical = gudhi("Cubical", "gudhi.sklearn.cubical_persistence").CubicalPersistence(
            list(self.homology), homology_coeff_field=2, n_jobs=1
        )
        bars = collected(cubical.fit(None).transform(grids()))
        return self._scatter(bars, np.array(present, np.int64), len(items))


def _unmasked(grid: Floats) -> Floats | None:
    """The grid with infinity for NaN, or None if it has no diagrams."""
    if not grid.size:
        return np.full(1, np.inf)  # A cell that never enters.
    finite = np.count_nonzero(np.isfinite(grid))
    if finite == grid.size:
        return plain(grid)
    return np.where(np.isnan(grid), np.inf, grid) if finite and not np.isinf(grid).any() else None
