"""What every kernel offers beyond a measure, and the kernels that are functions of a distance."""

import math
from abc import abstractmethod
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from tdaflow.core.bars import Bars
from tdaflow.core.diagram_spec import Warn, warn_here
from tdaflow.core.jit import Floats
from tdaflow.distances.base import Cost, Definiteness, Distance, Measure, Prepared


class _Scaled(NamedTuple):
    block: Prepared
    scales: Floats
    """1/√k(D, D) for each diagram, or 0 where that is 0."""


class Kernel(Measure):
    """A measure of likeness, for support vector machines, kernel PCA and their kin."""

    cosine: bool = Field(default=False, kw_only=True)
    """Divide k(D, E) by √(k(D, D) k(E, E)). A diagram with k(D, D) = 0 gets 0 throughout."""

    @property
    def definiteness(self) -> Definiteness:
        return "positive"

    def prepare(self, bars: Bars, warn: Warn = warn_here, partners: float = math.inf) -> Prepared:
        block = super().prepare(bars, warn, partners)
        if not self.cosine:
            return block
        norms = np.sqrt(np.maximum(self.compare_paired(block.summary, block.summary), 0))
        scales = np.divide(1, norms, out=np.zeros(len(block)), where=norms > 0)
        return Prepared(_Scaled(block, scales), block.missing)

    def between(self, a: Prepared, b: Prepared) -> Floats:
        if not self.cosine:
            return super().between(a, b)
        tile = super().between(a.summary.block, b.summary.block)
        return _cosines(tile, np.outer(a.summary.scales, b.summary.scales))

    def within(self, a: Prepared) -> Floats:
        if not self.cosine:
            return super().within(a)
        block, scales = a.summary
        tile = _cosines(super().within(block), np.outer(scales, scales))
        np.fill_diagonal(tile, np.where(a.missing, np.nan, scales > 0))
        return tile

    def paired(self, a: Prepared, b: Prepared) -> Floats:
        if not self.cosine:
            return super().paired(a, b)
        values = super().paired(a.summary.block, b.summary.block)
        return _cosines(values, a.summary.scales * b.summary.scales)


class DistanceKernel(Kernel):
    """A kernel that is a function of a distance."""

    @abstractmethod
    def metric(self) -> Distance:
        """The distance."""

    @abstractmethod
    def profile(self, distances: Floats) -> Floats:
        """The kernel at these distances, which it may overwrite."""

    @model_validator(mode="after")
    def _can_be_normalised(self) -> Self:
        if self.cosine and self.definiteness == "conditionally positive":
            raise ValueError(
                "cosine=True would divide by the diagonal, which is 0. Leave it out, "
                "or put the distance in an ExponentialKernel"
            )
        return self

    def cost(self, bars: float) -> Cost:
        cost = self.metric().cost(bars)
        return cost._replace(pair=cost.pair + 1e-8)

    def summarise(self, bars: Bars) -> Any:
        return self.metric().summarise(bars)

    def arrange(self, summary: Any, partners: float) -> Any:
        return self.metric().arrange(summary, partners)

    def compare(self, a: Any, b: Any, upper: bool) -> Floats:
        distances = self.metric().compare(a, b, upper)
        if upper:
            np.fill_diagonal(distances, 0.0)
        return self.profile(distances)

    def compare_paired(self, a: Any, b: Any) -> Floats:
        return self.profile(self.metric().compare_paired(a, b))


def decay(distances: Floats, scale: float, power: float = 1.0) -> Floats:
    """exp(-(distances / scale)^power), in place."""
    with np.errstate(over="ignore"):
        distances /= scale
        distances **= power
    return np.exp(np.negative(distances, out=distances), out=distances)


def _cosines(values: Floats, scales: Floats) -> Floats:
    values *= scales
    return np.clip(values, -1, 1, out=values)
