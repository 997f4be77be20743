"""Kernels that decay exponentially with a distance."""

from typing import Annotated, Any

from pydantic import PositiveInt

from tdaflow.core.diagram_spec import derived
from tdaflow.core.jit import Floats
from tdaflow.core.model import Positive
from tdaflow.core.spec import ByName, given
from tdaflow.core.training import Training
from tdaflow.distances.bandwidths import typical_distance
from tdaflow.distances.base import Definiteness, Distance
from tdaflow.distances.fisher import FisherDistance
from tdaflow.distances.sliced import SlicedWasserstein
from tdaflow.kernels.base import DistanceKernel, decay
from tdaflow.kernels.nested import Nested


class ExponentialKernel(Nested, DistanceKernel):
    """exp(-(distance/σ)^power), for any distance.

    Examples
    --------
    >>> import tdaflow as tda
    >>> kernel = tda.fit(tda.ExponentialKernel(tda.BettiDistance()), [[(0, 2)], [(0, 5)]])
    >>> kernel.sigma, kernel.definiteness
    (3.0, 'positive')
    >>> kernel([[(0, 2)]], [[(0, 5)]]).round(4)
    array([[0.3679]])
    """

    distance: Annotated[Distance, ByName]
    """Any distance."""
    sigma: Positive | None = None
    """The distance at which the kernel is 1/e. `fit` takes the median distance."""
    power: Positive = 1.0
    """1 gives a Laplacian kernel, and 2 a Gaussian one."""

    holds = "distance"
    learns = ("sigma",)

    @property
    def definiteness(self) -> Definiteness:
        return "positive" if self.power <= self.distance.negative_type else "indefinite"

    def learn(self, training: Training) -> dict[str, Any]:
        return {"sigma": typical_distance(self.metric(), training)}

    def metric(self) -> Distance:
        return self.inner()

    def profile(self, distances: Floats) -> Floats:
        return decay(distances, given(self.sigma), self.power)


class SlicedWassersteinKernel(DistanceKernel):
    """exp(-SW/2σ²), of the sliced Wasserstein distance (Carrière, Cuturi and Oudot 2017).

    Examples
    --------
    >>> import tdaflow as tda
    >>> tda.SlicedWassersteinKernel(directions=2, sigma=1)([[(0, 2)]], [[]]).round(4)
    array([[0.6065]])
    """

    directions: PositiveInt = 10
    """The number of lines, evenly spread over half a turn."""
    sigma: Positive | None = None
    """The bandwidth. `fit` makes 2σ² the median distance."""

    learns = ("sigma",)

    def learn(self, training: Training) -> dict[str, Any]:
        return {"sigma": (typical_distance(self.metric(), training) / 2) ** 0.5}

    @derived
    def metric(self) -> SlicedWasserstein:
        return SlicedWasserstein(directions=self.directions)

    def profile(self, distances: Floats) -> Floats:
        return decay(distances, 2 * given(self.sigma) ** 2)


class FisherKernel(DistanceKernel):
    """exp(-t distance), of the Fisher distance (Le and Yamada 2018).

    Its matrices can have negative eigenvalues, because the points at which two diagrams are
    compared depend on the pair.

    Examples
    --------
    >>> import tdaflow as tda
    >>> tda.FisherKernel(sigma=1, t=1)([[(0, 2)]], [[(2, 3)]]).round(4)
    array([[0.7579]])
    """

    sigma: Positive | None = None
    """The standard deviation of each Gaussian. `fit` takes the median distance between bars."""
    t: Positive | None = None
    """The rate of decay. `fit` takes one over the median distance."""

    learns = ("sigma", "t")

    @property
    def definiteness(self) -> Definiteness:
        return "indefinite"

    def learn(self, training: Training) -> dict[str, Any]:
        distance = self.metric().fitted(training)
        return {"sigma": distance.sigma, "t": self.t or 1 / typical_distance(distance, training)}

    @derived
    def metric(self) -> FisherDistance:
        return FisherDistance(sigma=self.sigma)

    def profile(self, distances: Floats) -> Floats:
        return decay(distances, 1 / given(self.t))
