"""Kernels that are inner products of features, and the distance between those features."""

from abc import abstractmethod
from functools import partial
from typing import Annotated, Any, Self

import numpy as np
from pydantic import model_validator

from tdaflow.core.bars import Bars
from tdaflow.core.jit import Floats, Ints
from tdaflow.core.spec import ByName
from tdaflow.distances.base import Cost, Distance
from tdaflow.distances.pairs import fill
from tdaflow.kernels.base import Kernel
from tdaflow.kernels.nested import Nested

DOUBTFUL = 1e-4
"""A difference below this share of its terms has lost too many digits to be trusted."""


class FeatureKernel(Kernel):
    """A kernel that can subtract the features of two diagrams."""

    @abstractmethod
    def gaps(self, a: Any, b: Any, rows: Ints, cols: Ints) -> Floats:
        """The squared distance between the features of each pair, without cancellation."""

    @abstractmethod
    def size(self, a: Any) -> int:
        """The number of diagrams in a summary."""

    def squared_distances(self, a: Any, b: Any, upper: bool) -> Floats:
        """A tile of k(D, D) + k(E, E) - 2 k(D, E), with near-equal pairs from `gaps`."""
        tile = self.compare(a, b, upper)
        norms = self.compare_paired(a, a)[:, None] + self.compare_paired(b, b)
        tile *= -2
        tile += norms
        norms *= DOUBTFUL
        fill(tile, tile < norms, upper, partial(self.gaps, a, b))
        return np.maximum(tile, 0, out=tile)

    def paired_gaps(self, a: Any, b: Any) -> Floats:
        """`gaps` for the pairs at equal positions."""
        each = np.arange(self.size(a))
        return self.gaps(a, b, each, each)


class KernelDistance(Nested, Distance):
    """The distance that a kernel induces: √(k(D, D) + k(E, E) - 2 k(D, E)).

    Examples
    --------
    >>> import tdaflow as tda
    >>> distance = tda.KernelDistance(tda.ScaleSpaceKernel(sigma=0.5))
    >>> distance([[(0, 2), (1, 4)]], [[(1, 4), (0, 2)], [(0, 2)]]).round(4)
    array([[0.    , 0.2805]])
    """

    kernel: Annotated[Kernel, ByName]
    """A scale-space, weighted Gaussian or linear kernel."""

    holds = "kernel"

    @model_validator(mode="after")
    def _has_features(self) -> Self:
        if not isinstance(self.kernel, FeatureKernel) or self.kernel.cosine:
            raise ValueError(
                "it takes a ScaleSpaceKernel, WeightedGaussianKernel or LinearKernel, without "
                "cosine. For most other kernels, there is a distance of the same name"
            )
        return self

    @property
    def negative_type(self) -> float:
        return 2.0

    def cost(self, bars: float) -> Cost:
        return self.kernel.cost(bars)

    def summarise(self, bars: Bars) -> Any:
        return self.inner().summarise(bars)

    def arrange(self, summary: Any, partners: float) -> Any:
        return self.inner().arrange(summary, partners)

    def compare(self, a: Any, b: Any, upper: bool) -> Floats:
        tile = self.inner().squared_distances(a, b, upper)
        return np.sqrt(tile, out=tile)

    def compare_paired(self, a: Any, b: Any) -> Floats:
        return np.sqrt(self.inner().paired_gaps(a, b))
