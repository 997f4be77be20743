"""Sublevel sets of an image, or through gudhi of a volume.

Each value belongs to a closed square or cube, so cells that touch at a corner are connected.
"""

import math

import numpy as np

from tdaflow.core.bars import Bars
from tdaflow.core.jit import Bools, Floats, plain
from tdaflow.core.memory import require_memory
from tdaflow.filtrations.base import Cost
from tdaflow.filtrations.frames import of_frames
from tdaflow.filtrations.outside import collected, gudhi
from tdaflow.filtrations.stacked import StackedFiltration


class Cubical(StackedFiltration):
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
        # Only for a volume are the faces of the cells listed.
        cells = values if len(shape) < 3 else 2 * math.prod(2 * length + 1 for length in shape)
        require_memory(64 * cells, f"Cubical on a grid of {shape}", "Coarsen or crop the grid.")
        return Cost(
            2e-6 + (1e-8 if len(shape) < 3 else 1e-7) * cells,
            64 * cells,
            1 + values / 10 * len(self.homology),
        )

    def _usable(self, stack: Floats) -> Bools:
        finite = np.isfinite(stack)
        if finite.all():
            return finite
        return ~np.isinf(stack) & finite.any(axis=tuple(range(1, stack.ndim)), keepdims=True)

    def _of_stack(self, stack: Floats) -> Bars:
        if stack.ndim > 3:
            return collected(map(self._of_volume, stack))
        return of_frames(plain(stack).reshape(len(stack), -1, stack.shape[-1]), self.homology)

    def _of_volume(self, grid: Floats) -> list[Floats]:
        cells = np.where(np.isnan(grid), np.inf, grid)
        cubes = gudhi("Cubical on a volume").CubicalComplex(top_dimensional_cells=cells)
        cubes.compute_persistence(homology_coeff_field=2)
        return list(map(cubes.persistence_intervals_in_dimension, self.homology))
