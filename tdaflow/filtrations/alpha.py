"""The alpha filtration (Edelsbrunner and Mücke 1994), through gudhi.

It has the homology of the union of balls of a growing radius around the points, and only the
simplices of their Delaunay triangulation.
"""

import math
from bisect import bisect
from functools import lru_cache, partial

import numpy as np

from tdaflow.core.bars import Bars
from tdaflow.core.jit import Floats
from tdaflow.core.memory import memory_budget, require_memory
from tdaflow.filtrations.base import Cost
from tdaflow.filtrations.geometric import CloudFiltration
from tdaflow.filtrations.outside import collected, gudhi

_SIMPLEX_BYTES = 400
"""gudhi peaks at 250 bytes a simplex on random points in a plane, and at 420 on a curve in 6-d."""
_FEW = 2**24 // _SIMPLEX_BYTES
"""So many simplices fit any budget."""


class Alpha(CloudFiltration):
    """The union of balls around the points of a cloud, by radius: for many points in 2-d or 3-d.

    Examples
    --------
    >>> import tdaflow as tda
    >>> rectangle = [(0, 0), (3, 0), (3, 4), (0, 4)]
    >>> tda.Alpha(homology=1)([rectangle])
    [[array([[2. , 2.5]])]]
    """

    def cost(self, shape: tuple[int, ...], step: int | None = None) -> Cost:
        n, coordinates = self.cloud_shape(shape)
        # About what random points have. `_require_room` looks at the points themselves.
        typical = n * math.factorial(min(coordinates, 20) + 1)
        simplices = min(typical, _most_simplices(n, coordinates))
        _require_simplices(simplices, n, coordinates)
        return Cost(5e-5 + 2e-6 * simplices, _SIMPLEX_BYTES * simplices, n * len(self.homology))

    def _of_stack(self, stack: Floats) -> Bars:
        return collected(self._diagrams(self.cloud(item)) for item in stack)

    def _diagrams(self, cloud: Floats) -> list[Floats]:
        # gudhi squares radii. A power of two keeps those in range, and changes no digit.
        exponent = math.frexp(np.abs(cloud).max())[1]
        cloud = np.ldexp(cloud, -exponent)
        _require_room(cloud)
        tree = gudhi("Alpha").AlphaComplex(cloud).create_simplex_tree(output_squared_values=False)
        tree.compute_persistence(2, persistence_dim_max=max(self.homology) >= tree.dimension())
        return [
            np.ldexp(tree.persistence_intervals_in_dimension(k), exponent) for k in self.homology
        ]


def _require_room(cloud: Floats) -> None:
    """Raise `TooLargeError` if the triangulation of these points would not fit.

    Random points have a few simplices each, but along a smooth curve in d coordinates the total
    grows as n to the power ⌈d / 2⌉. A cloud has no greater share of the most possible simplices
    than a random sample of it has. So ever larger samples are triangulated, until one is too large
    or shows that the cloud is not.
    """
    n, coordinates = cloud.shape
    most = partial(_most_simplices, coordinates=coordinates)
    if most(n) <= _FEW or most(n) <= (room := max(_FEW, memory_budget() / _SIMPLEX_BYTES)):
        return
    points, limit = np.random.default_rng(0).permutation(np.unique(cloud, axis=0)), _FEW
    while True:
        size = bisect(range(len(points) + 1), limit, key=most) - 1
        count = gudhi("Alpha").DelaunayComplex(points[:size]).create_simplex_tree().num_simplices()
        if count > room:
            _require_simplices(count * len(points) / size, n, coordinates)
        if count * most(len(points)) <= room * most(size):
            return
        limit *= 4  # Without radii a simplex takes a quarter of the memory, so this too will fit.


@lru_cache
def _most_simplices(n: int, coordinates: int) -> int:
    """The faces of a cyclic polytope, which no triangulation exceeds (McMullen 1970)."""
    top = coordinates + 1
    if n <= top + 1 or top > 64:
        return 2 ** min(n, 80)
    halves = (min(i, top - i) for i in range(top + 1))
    return sum(math.comb(n - top + k - 1, k) << i for i, k in enumerate(halves))


def _require_simplices(simplices: float, n: int, coordinates: int) -> None:
    require_memory(
        _SIMPLEX_BYTES * simplices,
        f"Alpha on {n:,} points with {coordinates} coordinates",
        "A triangulation grows steeply with the coordinates, above all along a smooth curve. "
        "Use fewer points or coordinates, or use Rips.",
    )
