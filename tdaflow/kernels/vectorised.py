"""The linear and Gaussian kernels of any descriptor's numbers."""

import math
from typing import Annotated, Any

import numpy as np

from tdaflow.core.bars import Bars
from tdaflow.core.diagram_spec import derived
from tdaflow.core.jit import Floats, Ints, jit_sum, plain
from tdaflow.core.model import Positive
from tdaflow.core.spec import ByName, given
from tdaflow.core.training import Training
from tdaflow.distances.bandwidths import typical_distance
from tdaflow.distances.base import Cost
from tdaflow.kernels.base import DistanceKernel, decay
from tdaflow.kernels.features import FeatureKernel, KernelDistance
from tdaflow.kernels.nested import Nested
from tdaflow.vectors.base import Descriptor


class LinearKernel(Nested, FeatureKernel):
    """The dot product of two diagrams' vectors.

    Examples
    --------
    >>> import tdaflow as tda
    >>> tda.LinearKernel(tda.TotalPersistence())([[(0, 2)], [(0, 1), (1, 3)]])
    array([[4., 6.],
           [6., 9.]])
    """

    vectoriser: Annotated[Descriptor, ByName]
    """Any descriptor. Its result is flattened."""

    holds = "vectoriser"

    def cost(self, bars: float) -> Cost:
        return vector_cost(self.vectoriser, bars, 4e-11)

    def summarise(self, bars: Bars) -> Floats:
        return flattened(self.inner(), bars)

    def size(self, a: Floats) -> int:
        return len(a)

    def compare(self, a: Floats, b: Floats, upper: bool) -> Floats:
        return a @ b.T

    def compare_paired(self, a: Floats, b: Floats) -> Floats:
        return np.einsum("ij,ij->i", a, b)

    def gaps(self, a: Floats, b: Floats, rows: Ints, cols: Ints) -> Floats:
        return _gaps(a, b, rows, cols)


class GaussianKernel(Nested, DistanceKernel):
    """exp(-|x - y|²/2σ²), of two diagrams' vectors.

    Examples
    --------
    >>> import tdaflow as tda
    >>> tda.GaussianKernel(tda.TotalPersistence(), sigma=1)([[(0, 2)]], [[(0, 3)]]).round(4)
    array([[0.6065]])
    """

    vectoriser: Annotated[Descriptor, ByName]
    """Any descriptor. Its result is flattened."""
    sigma: Positive | None = None
    """The bandwidth. `fit` takes the median distance between vectors."""

    holds = "vectoriser"
    learns = ("sigma",)

    def learn(self, training: Training) -> dict[str, Any]:
        return {"sigma": typical_distance(self.metric(), training)}

    @derived
    def metric(self) -> KernelDistance:
        return KernelDistance(kernel=LinearKernel(vectoriser=self.inner()))

    def profile(self, distances: Floats) -> Floats:
        return decay(distances, math.sqrt(2) * given(self.sigma), 2)


def flattened(descriptor: Descriptor, bars: Bars) -> Floats:
    """A row of numbers for each diagram, with NaN for a missing one. `prepare` has warned."""
    values = descriptor.of_bars(bars, warn=lambda _: None)
    return plain(values.reshape(len(bars), math.prod(values.shape[1:])))


def vector_cost(descriptor: Descriptor, bars: float, entry: float) -> Cost:
    """For a kernel that spends ``entry`` seconds on each number of a pair's vectors."""
    length = 400 if descriptor.unset() else math.prod(descriptor.result_shape())
    return Cost(5e-9 + entry * length, 1e-6 + 1e-9 * length * (1 + bars), 8 * length)


@jit_sum
def _gaps(a: Floats, b: Floats, rows: Ints, cols: Ints) -> Floats:
    squares = np.empty(len(rows))
    for pair in range(len(rows)):
        x, y, total = a[rows[pair]], b[cols[pair]], 0.0
        for k in range(len(x)):
            total += (x[k] - y[k]) ** 2
        squares[pair] = total
    return squares
