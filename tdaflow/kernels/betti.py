"""Minus the L^p distance between Betti curves (Rieck, Sadlo and Leitte 2019)."""

from tdaflow.core.diagram_spec import derived
from tdaflow.core.jit import Floats
from tdaflow.core.model import Positive
from tdaflow.distances.base import Definiteness, Order
from tdaflow.distances.betti import BettiDistance
from tdaflow.kernels.base import DistanceKernel


class BettiKernel(DistanceKernel):
    """Minus the L^p distance between two Betti curves.

    It is only conditionally definite, which is enough for a support vector machine or kernel PCA.
    For a positive kernel, use ``ExponentialKernel(BettiDistance())``.

    Examples
    --------
    >>> import tdaflow as tda
    >>> tda.BettiKernel()([[(0, 2), (1, 4)], [(0, 2)]])
    array([[ 0., -3.],
           [-3.,  0.]])
    """

    p: Order = 1.0
    """The order of the norm. It may be infinite; 1 and 2 are by far the quickest."""
    normalize: bool = False
    """Whether each curve is divided by its maximum."""
    power: Positive = 1.0
    """The distance is raised to this. A square root tames graphs of very different sizes."""

    @property
    def definiteness(self) -> Definiteness:
        return self.metric().definiteness

    @derived
    def metric(self) -> BettiDistance:
        return BettiDistance(p=self.p, normalize=self.normalize, power=self.power)

    def profile(self, distances: Floats) -> Floats:
        return 0.0 - distances
