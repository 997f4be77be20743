"""The exact L^p distance between Betti curves (Rieck, Sadlo and Leitte 2019).

The Betti curve of a diagram counts, at each t, the bars with birth ≤ t < death.
"""

import numpy as np

from tdaflow.core.bars import Bars
from tdaflow.core.jit import Floats
from tdaflow.core.model import Positive
from tdaflow.core.steps import steps
from tdaflow.distances.base import Cost, Distance, Order
from tdaflow.distances.steps import Curves, curve_distances, curve_tile, interleaved


class BettiDistance(Distance):
    """The L^p distance between two Betti curves, as exact step functions.

    Examples
    --------
    >>> import tdaflow as tda
    >>> tda.BettiDistance()([[(0, 2), (1, 4)]], [[(0, 2)], []])
    array([[3., 5.]])
    """

    p: Order = 1.0
    """The order of the norm. It may be infinite; 1 and 2 are by far the quickest."""
    normalize: bool = False
    """Whether each curve is divided by its maximum."""
    power: Positive = 1.0
    """The distance is raised to this. A square root tames graphs of very different sizes."""

    @property
    def is_metric(self) -> bool:
        return self.power <= 1

    @property
    def negative_type(self) -> float:
        return self.p / self.power if self.p <= 2 else 0.0

    def cost(self, bars: float) -> Cost:
        step = 2e-10 if self.p in (1, 2) else 2e-8
        return Cost(1e-8 + 4 * bars * step, 1e-7 * bars, 16 + 66 * bars)

    def summarise(self, bars: Bars) -> Curves:
        curves = steps(bars.upright())
        if self.normalize:
            heights, counts = curves.points[:, 1], np.diff(curves.offsets)
            peaks = np.maximum.reduceat(heights, curves.offsets[:-1][counts > 0])
            heights /= np.repeat(peaks, counts[counts > 0])
        return Curves(curves, 1)

    def arrange(self, summary: Curves, partners: float) -> Curves:
        return interleaved(summary, self.p, partners)

    def compare(self, a: Curves, b: Curves, upper: bool) -> Floats:
        tile = curve_tile(a, b, self.p, upper)
        tile **= self.power
        return tile

    def compare_paired(self, a: Curves, b: Curves) -> Floats:
        each = np.arange(a.size)
        return curve_distances(a, b, self.p, each, each) ** self.power
