"""The persistence image: Σ w(l) N((b, l), σ²I), integrated over each pixel.

Source: Adams et al. 2017, "Persistence images: a stable vector representation of persistent
homology".
"""

from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator

from tdaflow.core.bars import Bars
from tdaflow.core.diagram_spec import derived
from tdaflow.core.jit import Floats
from tdaflow.core.model import Positive, Span
from tdaflow.core.spec import given
from tdaflow.core.training import Training
from tdaflow.vectors.base import Size
from tdaflow.vectors.gaussians import pixel_masses
from tdaflow.vectors.ranges import Ranged, learned_box, outside_box
from tdaflow.vectors.template import outer_sums

Pixels = Annotated[
    tuple[Size, Size],
    BeforeValidator(lambda size: (size, size) if isinstance(size, int) else size),
]


class PersistenceImage(Ranged):
    """A Gaussian of weight w(l) at each (birth, lifetime), integrated over each pixel.

    Examples
    --------
    >>> import tdaflow as tda
    >>> image = tda.PersistenceImage(sigma=0.05, resolution=2, births=(0, 2), lifetimes=(0, 4))
    >>> image([[(0.5, 3.5)]]).round(6)
    array([[[0., 3.],
            [0., 0.]]])
    """

    sigma: Positive | None = None
    """The standard deviation of each Gaussian. `fit` takes the longer side of a pixel."""
    resolution: Pixels = (20, 20)
    """The number of pixels along birth and along lifetime, or one number for both."""
    births: Span | None = None
    """The outer edges along birth."""
    lifetimes: Span | None = None
    """The outer edges along lifetime."""
    weight: Literal["persistence", "ramp", "uniform"] = "persistence"
    """w(l) is l; or min(l / ramp, 1); or 1, which is not stable under small changes of the data."""
    ramp: Positive | None = None
    """The lifetime at which the ramp reaches 1. By default, the upper edge of ``lifetimes``."""

    learns = ("sigma", "births", "lifetimes")
    ranges = ("births", "lifetimes")

    @derived
    def edges(self) -> tuple[Floats, Floats]:
        """The edges of the pixels along birth and along lifetime."""
        (left, right), (bottom, top) = given(self.births), given(self.lifetimes)
        across, up = self.resolution
        return np.linspace(left, right, across + 1), np.linspace(bottom, top, up + 1)

    def axes(self) -> dict[str, NDArray[Any]]:
        births, lifetimes = ((edges[:-1] + edges[1:]) / 2 for edges in self.edges())
        return {"birth": births, "lifetime": lifetimes}

    def learn(self, training: Training) -> dict[str, Any]:
        box = {field: getattr(self, field) for field in self.ranges}
        box = {field: span or learned_box(training)[field] for field, span in box.items()}
        sides = zip(box.values(), self.resolution, strict=True)
        return {**box, "sigma": max((high - low) / pixels for (low, high), pixels in sides)}

    def share_outside(self, bars: Bars) -> Floats:
        return outside_box(bars.points, bars.offsets, self.births, self.lifetimes)

    def evaluate(self, bars: Bars) -> Floats:
        (across, up), sigma = self.edges(), given(self.sigma)

        def factors(births: Floats, deaths: Floats) -> tuple[Floats, Floats]:
            lifetimes = np.abs(deaths - births)
            weighted = pixel_masses(lifetimes, up, sigma) * self._weights(lifetimes)
            return pixel_masses(births, across, sigma), weighted

        return outer_sums(bars, self.resolution, factors)

    def _weights(self, lifetimes: Floats) -> Floats:
        if self.weight == "ramp":
            return np.minimum(lifetimes / (self.ramp or given(self.lifetimes)[1]), 1)
        return lifetimes if self.weight == "persistence" else np.ones_like(lifetimes)
