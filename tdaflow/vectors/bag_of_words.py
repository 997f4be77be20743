"""Persistence bag of words, in (b, l).

Plain counts the bars nearest to each k-means centre. Weighted sums their weights instead, which
ramp up with l. Stable is π_i Σ N(x; μ_i, Σ_i) for a Gaussian mixture with diagonal covariances.

Source: Zieliński, Lipiński, Juda, Zeppelzauer and Dłotko 2019, "Persistence bag-of-words for
topological data analysis".
"""

from functools import partial
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from tdaflow.core.bars import Bars
from tdaflow.core.jit import Floats, Ints, jit
from tdaflow.core.model import Finite, Positive, Span
from tdaflow.core.spec import given
from tdaflow.core.training import Training
from tdaflow.vectors.codebook import Codebook, fit_model
from tdaflow.vectors.gaussians import falls, scaled_squares
from tdaflow.vectors.template import sums

_LEAST_VARIANCE = 1e-4
"""As a share of the sample's, so that no word shrinks to a line, as on H0's equal births."""


class BagOfWords(Codebook):
    """How many bars fall to each of some centres in (birth, lifetime).

    Examples
    --------
    >>> import tdaflow as tda
    >>> words = tda.BagOfWords(centres=[(0, 1), (0, 5)], normalize=False)
    >>> words([[(0, 1), (1, 2), (0, 4)]])
    array([[2., 1.]])
    """

    variant: Literal["plain", "weighted", "stable"] = "plain"
    """Counts; sums of weights; or the densities of a Gaussian mixture, which vary continuously."""
    sampling: Literal["ramp", "uniform"] = "ramp"
    """Whether `fit` draws bars by their weight, which keeps centres off the noise, or alike."""
    ramp: Span | None = None
    """The lifetimes between which a weight rises from 0 to 1. `fit` takes the 5% and 95% points."""
    normalize: bool = True
    """Whether to take square roots, and then scale the vector to length one."""
    variances: tuple[tuple[Positive, Positive], ...] | None = Field(default=None, kw_only=True)
    """For the stable variant, each Gaussian's variance along birth and along lifetime."""
    priors: tuple[Annotated[Finite, Field(ge=0)], ...] | None = Field(default=None, kw_only=True)
    """For the stable variant, each Gaussian's share of the mixture."""

    @model_validator(mode="after")
    def _whole_mixture(self) -> Self:
        lengths = {len(part or ()) for part in (self.centres, self.variances, self.priors)}
        if self.variant == "stable" and len(lengths) > 1:
            raise ValueError(
                "the stable variant needs as many variances and priors as centres. "
                "Give all three, or none and learn them with tdaflow.fit"
            )
        return self

    def unset(self) -> list[str]:
        more = {"plain": (), "weighted": ("ramp",), "stable": ("variances", "priors")}[self.variant]
        return [field for field in (*self.learns, *more) if getattr(self, field) is None]

    def axes(self) -> dict[str, NDArray[Any]]:
        return {"word": np.arange(self.size)}

    def learn(self, training: Training) -> dict[str, Any]:
        bars = training.sample_bars(self.sample, self.seed)
        ramp = self.ramp or _middle(np.ptp(bars, axis=1))
        if self.centres is not None:
            return {"ramp": ramp}
        if self.sampling == "ramp":
            weighted = training.sample_bars(self.sample, self.seed, partial(_weights, ramp=ramp))
            bars = weighted if len(weighted) else bars
        points = np.column_stack([bars[:, 0], np.ptp(bars, axis=1)])
        if self.variant == "stable":
            return self._mixture(points)
        return {"ramp": ramp, "centres": self.cluster(points)}

    def _mixture(self, points: Floats) -> dict[str, Any]:
        from sklearn.mixture import GaussianMixture

        centres = self.cluster(points)
        distinct = len(np.unique(centres, axis=0))
        variances, priors = np.ones((self.size, 2)), np.zeros(self.size)
        if len(points) < 2 or not (unit := points.std(axis=0).max()) > 1e-12 * abs(points).max():
            priors[0] = 1
            variances *= _LEAST_VARIANCE * (centres[0, 1] ** 2 or 1)
            return {"centres": centres, "variances": variances, "priors": priors}
        middle = points.mean(axis=0)
        model = GaussianMixture(
            distinct,
            covariance_type="diag",
            reg_covar=_LEAST_VARIANCE,
            means_init=(centres[:distinct] - middle) / unit,
            random_state=self.seed,
        )
        fit_model(model, (points - middle) / unit)
        centres[:distinct] = model.means_ * unit + middle
        variances[:distinct], priors[:distinct] = model.covariances_ * unit**2, model.weights_
        return {"centres": centres, "variances": variances, "priors": priors}

    def evaluate(self, bars: Bars) -> Floats:
        centres = self.positions()
        if self.variant == "stable":
            words = self._densities(bars, centres)
        elif self.variant == "weighted":
            words = _tally(bars.points, bars.offsets, centres, _weights(bars, given(self.ramp)))
        else:
            words = _tally(bars.points, bars.offsets, centres, np.ones(len(bars.points)))
        return _root_shares(words) if self.normalize else words

    def _densities(self, bars: Bars, centres: Floats) -> Floats:
        scales = 1 / np.sqrt(2 * np.array(self.variances))

        def terms(births: Floats, deaths: Floats) -> Floats:
            return falls(scaled_squares(births, np.abs(deaths - births), centres, scales))

        return sums(bars, self.size, terms) * (np.array(self.priors) * scales.prod(axis=1) / np.pi)


def _weights(bars: Bars, ramp: tuple[float, float]) -> Floats:
    return np.clip((bars.lifetimes - ramp[0]) / (ramp[1] - ramp[0]), 0, 1)


def _middle(lifetimes: Floats) -> tuple[float, float]:
    """The 5% and 95% points. Where they agree, a ramp that gives those bars full weight."""
    low, high = np.quantile(lifetimes, (0.05, 0.95)).tolist() if len(lifetimes) else (0.0, 0.0)
    return (low, high) if high - low > 1e-9 * high else (0.0, high or 1.0)


@jit
def _root_shares(words: Floats) -> Floats:
    """In place, the square roots of each row's shares, which have length one."""
    for row in words:
        total = row.sum()
        for word in range(len(row) if total else 0):
            row[word] = np.sqrt(row[word] / total)
    return words


@jit
def _tally(points: Floats, offsets: Ints, centres: Floats, weights: Floats) -> Floats:
    words = np.zeros((len(offsets) - 1, len(centres)))
    for diagram in range(len(words)):
        for bar in range(offsets[diagram], offsets[diagram + 1]):
            birth, length = points[bar, 0], abs(points[bar, 1] - points[bar, 0])
            nearest, least = 0, np.inf
            for word in range(len(centres)):
                square = (birth - centres[word, 0]) ** 2 + (length - centres[word, 1]) ** 2
                if square < least:
                    nearest, least = word, square
            words[diagram, nearest] += weights[bar]
    return words
