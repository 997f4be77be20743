"""Atol: Σ exp(-|x - c|/r) over the bars x = (b, d), for each k-means centre c.

The radius r is half the distance from c to the nearest other centre.

Source: Royer, Chazal, Levrard, Umeda and Ike 2021, "ATOL: measure vectorization for automatic
topologically-oriented learning".
"""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from tdaflow.core.bars import Bars
from tdaflow.core.diagram_spec import derived
from tdaflow.core.jit import Floats
from tdaflow.core.training import Training
from tdaflow.vectors.codebook import Codebook
from tdaflow.vectors.gaussians import falls, scaled_squares
from tdaflow.vectors.template import sums


class Atol(Codebook):
    """How much of a diagram lies near each of some centres in (birth, death).

    Examples
    --------
    >>> import tdaflow as tda
    >>> atol = tda.fit(tda.Atol(size=2), [[(0, 1), (0, 5)]])
    >>> atol.centres
    ((0.0, 1.0), (0.0, 5.0))
    >>> atol([[(0, 1)]]).round(3)
    array([[1.   , 0.135]])
    """

    contrast: Literal["laplacian", "gaussian", "indicator"] = "laplacian"
    """What a bar counts at u radii from a centre: exp(-u), exp(-u²), or 2 - u cut to [0, 1]."""
    normalize: bool = False
    """Whether to take the mean over the bars instead of the sum."""

    def axes(self) -> dict[str, NDArray[Any]]:
        return {"centre": np.arange(self.size)}

    def learn(self, training: Training) -> dict[str, Any]:
        return {"centres": self.cluster(training.sample_bars(self.sample, self.seed))}

    def radii(self) -> Floats:
        """Half the way to the nearest other centre or, for a lone one, its half-lifetime or 1."""
        centres = self.positions()
        gaps = (np.hypot(*(centres - centre).T) for centre in centres)
        nearest = np.array([gap.min(where=gap > 0, initial=np.inf) for gap in gaps])
        return np.where(nearest < np.inf, nearest, np.ptp(centres[0]) or 2.0) / 2

    @derived
    def _scales(self) -> Floats:
        return np.repeat(1 / self.radii()[:, None], 2, axis=1)

    def evaluate(self, bars: Bars) -> Floats:
        def contrasts(births: Floats, deaths: Floats) -> Floats:
            squares = scaled_squares(births, deaths, self.positions(), self._scales())
            if self.contrast == "gaussian":
                return falls(squares)
            gaps = np.sqrt(squares, out=squares)
            return falls(gaps) if self.contrast == "laplacian" else np.clip(2 - gaps, 0, 1)

        totals = sums(bars, self.size, contrasts)
        return totals / np.maximum(bars.counts, 1)[:, None] if self.normalize else totals
