"""The feature map of the scale-space kernel, where p' is the mirror image of the bar p:

    Φ(x) = 1/(4πσ) Σ_p [exp(-|x - p|²/4σ) - exp(-|x - p'|²/4σ)]

Source: Reininghaus, Huber, Bauer and Kwitt 2015, "A stable multi-scale kernel for topological
machine learning".
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tdaflow.core.bars import Bars
from tdaflow.core.jit import Floats, jit
from tdaflow.core.model import Model, Positive
from tdaflow.core.spec import given
from tdaflow.core.training import Training
from tdaflow.vectors.gaussians import bells
from tdaflow.vectors.ranges import GridSize, OnGrid
from tdaflow.vectors.template import outer_sums


class _Smoothed(Model):
    """As the last base class, this puts ``sigma`` first among the parameters."""

    sigma: Positive | None = None
    """The time of diffusion, half a Gaussian's variance. `fit` makes that one grid step wide."""


class ScaleSpaceMap(OnGrid, _Smoothed):
    """The heat that spreads from the bars while the diagonal is held at zero.

    The same grid runs along birth and death. Below the diagonal is the negative mirror image.

    Examples
    --------
    >>> import tdaflow as tda
    >>> tda.ScaleSpaceMap(sigma=0.25, resolution=2, span=(0, 2))([[(0, 2)]]).round(3)
    array([[[ 0.   ,  0.318],
            [-0.318,  0.   ]]])
    """

    resolution: GridSize = 20
    """The number of grid points along each axis."""

    learns = ("sigma", "span")

    def axes(self) -> dict[str, NDArray[Any]]:
        return {"birth": self.grid(), "death": self.grid()}

    def learn(self, training: Training) -> dict[str, Any]:
        low, high = span = self.span or super().learn(training)["span"]
        return {"span": span, "sigma": ((high - low) / (self.resolution - 1)) ** 2 / 2}

    def evaluate(self, bars: Bars) -> Floats:
        grid, sigma = self.grid(), given(self.sigma)

        def factors(births: Floats, deaths: Floats) -> tuple[Floats, Floats]:
            return bells(births, grid, 2 * sigma**0.5), bells(deaths, grid, 2 * sigma**0.5)

        return _less_mirror(outer_sums(bars, self.result_shape(), factors), 4 * np.pi * sigma)


@jit
def _less_mirror(maps: Floats, divisor: float) -> Floats:
    for heat in maps:
        for i in range(len(heat)):
            for j in range(i + 1):
                odd = (heat[i, j] - heat[j, i]) / divisor
                heat[j, i], heat[i, j] = 0.0 - odd, odd
    return maps
