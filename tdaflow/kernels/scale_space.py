"""The persistence scale-space kernel (Reininghaus, Huber, Bauer and Kwitt 2015).

k(D, E) = 1/(8πσ) Σ_{p, q} [exp(-|p - q|²/8σ) - exp(-|p - q'|²/8σ)], where q' mirrors q in the
diagonal.
"""

import math
from typing import Any

import numpy as np

from tdaflow.core.bars import Bars
from tdaflow.core.model import Positive
from tdaflow.core.sorting import order_within
from tdaflow.core.spec import given
from tdaflow.core.training import Training
from tdaflow.distances.bandwidths import SAMPLE, typical_spacing
from tdaflow.distances.points import Masses, masses_of
from tdaflow.kernels.gaussian_sums import GaussianSum
from tdaflow.kernels.lattice import Gaussian


class ScaleSpaceKernel(GaussianSum):
    """The inner product of two diagrams after heat has spread from their bars.

    Examples
    --------
    >>> import tdaflow as tda
    >>> tda.ScaleSpaceKernel(sigma=0.5)([[(0, 2)], [(1, 4)]]).round(4)
    array([[0.0688, 0.0217],
           [0.0217, 0.0787]])
    """

    sigma: Positive | None = None
    """The time for which heat spreads. `fit` makes 2√σ the median distance between bars."""

    learns = ("sigma",)

    def learn(self, training: Training) -> dict[str, Any]:
        return {"sigma": typical_spacing(training.sample(SAMPLE)[0]) ** 2 / 4}

    def gaussian(self) -> Gaussian:
        return Gaussian(2 * math.sqrt(given(self.sigma)), odd=True)

    def masses(self, bars: Bars) -> Masses:
        births, deaths, copies, offsets = masses_of(bars)
        weights = copies / math.sqrt(8 * math.pi * given(self.sigma))
        if not np.count_nonzero(deaths < births):
            return Masses(births, deaths, weights, offsets)
        # A bar that runs downwards counts as minus its mirror image.
        low, high = np.minimum(births, deaths), np.maximum(births, deaths)
        order = order_within(high, low, offsets)
        return Masses(
            low[order], high[order], np.copysign(weights, deaths - births)[order], offsets
        )
