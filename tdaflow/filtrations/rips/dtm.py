"""The distance-to-measure Rips filtration (Anai et al. 2019, with p = 1).

A point's weight w is the root mean square of the distances to its k nearest points, itself
included. The point enters at 2 w, and an edge at max(2 w, 2 w', length + w + w'), so that an
outlier comes too late to fill a hole.
"""

import numpy as np
from pydantic import PositiveInt

from tdaflow.core.bars import Bars
from tdaflow.core.errors import InputError
from tdaflow.core.jit import Floats
from tdaflow.core.memory import require_memory
from tdaflow.filtrations.base import Cost, interleaved
from tdaflow.filtrations.geometric import CloudFiltration
from tdaflow.filtrations.rips.clouds import Clouds
from tdaflow.filtrations.rips.greedy import greedy
from tdaflow.filtrations.rips.metrics import euclidean, matrices_at_a_time
from tdaflow.filtrations.rips.spec import matrix_rips
from tdaflow.filtrations.sublevel import Sublevel


class DtmRips(CloudFiltration):
    """A Rips filtration in which isolated points enter late, for data with outliers.

    Examples
    --------
    A stray point in the middle of a ring shortens the ring's bar, but not here.

    >>> import numpy as np, tdaflow as tda
    >>> angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    >>> ring = np.vstack([np.column_stack([np.cos(angles), np.sin(angles)]), (0, 0)])
    >>> tda.Rips(homology=1)([ring])[0][0][0].round(1)
    array([0.2, 1. ])
    >>> tda.DtmRips(homology=1, neighbors=3)([ring])[0][0][0].round(1)
    array([0.4, 1.9])
    """

    neighbors: PositiveInt = 5
    """How many nearest points, itself included, set a point's weight. With 1, this is Rips."""

    def cost(self, shape: tuple[int, ...], step: int | None = None) -> Cost:
        n, _ = self.cloud_shape(shape)
        if 0 < n < self.neighbors:
            raise InputError(
                f"DtmRips needs at least neighbors={self.neighbors} points, and has {n}. "
                "Use fewer neighbors, or more points."
            )
        require_memory(48 * n**2, f"DtmRips on {n:,} points", "Use fewer points.")
        rips = matrix_rips(self.homology).cost((n, n))
        return Cost(5e-5 + 2 * rips.seconds, 24 * n**2 + rips.memory, rips.bars)

    def _of_stack(self, stack: Floats) -> Bars:
        batch = matrices_at_a_time(self.cloud_shape(stack.shape[1:])[0])
        return Bars.concat(
            [self._of_batch(stack[i : i + batch]) for i in range(0, len(stack), batch)]
        )

    def _of_batch(self, stack: Floats) -> Bars:
        lengths = np.array([euclidean(self.cloud(item)) for item in stack])
        nearest = np.partition(lengths, self.neighbors - 1)[..., : self.neighbors]
        weights = np.hypot.reduce(np.sort(nearest), axis=-1) / np.sqrt(self.neighbors)
        lengths += weights[:, :, None] + weights[:, None, :]
        np.maximum(lengths, 2 * weights[:, :, None], out=lengths)
        np.maximum(lengths, 2 * weights[:, None, :], out=lengths)
        higher = tuple(k for k in self.homology if k)
        # Above H0, only the edges matter.
        cycles = matrix_rips(higher).of_distances(lengths) if higher else Bars.concat([])
        if self.homology[0]:
            return cycles
        return interleaved(len(stack), _components(lengths, 2 * weights), cycles)


def _components(lengths: Floats, births: Floats) -> Bars:
    """In Prim's order every component is a run of points, so H0 is that of a path through them."""
    order, links = greedy(Clouds.of_matrices(lengths), lengths.shape[1])
    path = np.stack([links, np.take_along_axis(births, order, axis=1)], axis=-1)
    return Sublevel().of_items(list(path.reshape(len(path), -1)[:, 1:]))
