"""The persistence weighted Gaussian kernel (Kusano, Fukumizu and Hiraoka 2018).

With w = arctan(c l^p) for a bar of lifetime l, L(D, E) = Σ_{x, y} w_x w_y exp(-|x - y|²/2σ²).
With τ, the kernel is exp(-(L(D, D) + L(E, E) - 2 L(D, E))/2τ²) instead.
"""

from typing import Any, Literal, Self

import numpy as np

from tdaflow.core.bars import Bars
from tdaflow.core.diagram_spec import derived
from tdaflow.core.jit import Floats, Ints
from tdaflow.core.model import Positive
from tdaflow.core.spec import given
from tdaflow.core.training import Training
from tdaflow.distances.bandwidths import SAMPLE, typical_distance, typical_lifetime, typical_spacing
from tdaflow.distances.points import Masses, masses_of
from tdaflow.kernels.base import decay
from tdaflow.kernels.features import KernelDistance
from tdaflow.kernels.gaussian_sums import GaussianSum, Smeared
from tdaflow.kernels.lattice import Gaussian


class WeightedGaussianKernel(GaussianSum):
    """The inner product of two sums of Gaussians, in which short bars weigh little.

    Examples
    --------
    >>> import tdaflow as tda
    >>> tda.WeightedGaussianKernel(sigma=1, c=1)([[(0, 1)], [(0, 2)]]).round(4)
    array([[0.6169, 0.5274],
           [0.5274, 1.2258]])
    """

    sigma: Positive | None = None
    """The standard deviation of each Gaussian. `fit` takes the median distance between bars."""
    c: Positive | None = None
    """The steepness of the weight. `fit` makes c l^p equal 1 at the median lifetime."""
    p: Positive = 1.0
    """The power of the lifetime in the weight."""
    tau: Positive | Literal["median"] | None = None
    """The outer bandwidth, if any. With "median", `fit` finds the median distance."""

    learns = ("sigma", "c")

    def unset(self) -> list[str]:
        return super().unset() + ["tau"] * (self.tau == "median")

    def learn(self, training: Training) -> dict[str, Any]:
        bars, _ = training.sample(SAMPLE)
        sigma, c = self.sigma or typical_spacing(bars), self.c or typical_lifetime(bars) ** -self.p
        if self.tau != "median":
            return {"sigma": sigma, "c": c}
        distance = KernelDistance(kernel=WeightedGaussianKernel(sigma=sigma, c=c, p=self.p))
        return {"sigma": sigma, "c": c, "tau": typical_distance(distance, Training.of(bars))}

    def gaussian(self) -> Gaussian:
        return Gaussian(given(self.sigma), odd=False)

    def masses(self, bars: Bars) -> Masses:
        masses = masses_of(bars)
        with np.errstate(over="ignore"):
            weights = np.arctan(given(self.c) * abs(masses.deaths - masses.births) ** self.p)
        return masses._replace(weights=masses.weights * weights)

    def compare(self, a: Smeared, b: Smeared, upper: bool) -> Floats:
        if self.tau is None:
            return super().compare(a, b, upper)
        return decay(self._linear().squared_distances(a, b, upper), self._scale())

    def compare_paired(self, a: Smeared, b: Smeared) -> Floats:
        if self.tau is None:
            return super().compare_paired(a, b)
        return decay(self._linear().paired_gaps(a, b), self._scale())

    def gaps(self, a: Smeared, b: Smeared, rows: Ints, cols: Ints) -> Floats:
        gaps = super().gaps(a, b, rows, cols)
        return gaps if self.tau is None else -2 * np.expm1(-gaps / self._scale())

    @derived
    def _linear(self) -> Self:
        return self.replace(tau=None)

    def _scale(self) -> float:
        return 2 * float(given(self.tau)) ** 2
