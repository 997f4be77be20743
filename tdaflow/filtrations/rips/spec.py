"""The Vietoris-Rips filtration: an edge enters at its length, and a clique with its last edge.

This file checks the input and chooses a route. All routes give the same bars.

    greedy    H0 alone
    direct    H0 and H1 over Z/2
    shared    the same, for windows that overlap heavily
    general   anything else, through gudhi
"""

import math
import sys
from functools import lru_cache
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field, PositiveInt, model_validator

from tdaflow.core.bars import Bars
from tdaflow.core.errors import InputError
from tdaflow.core.jit import Bools, Floats
from tdaflow.core.memory import memory_budget, require_memory
from tdaflow.core.model import Threshold
from tdaflow.filtrations.base import Cost
from tdaflow.filtrations.geometric import CloudFiltration
from tdaflow.filtrations.rips import general
from tdaflow.filtrations.rips.clouds import Clouds
from tdaflow.filtrations.rips.direct import SMALLER, direct, direct_bytes
from tdaflow.filtrations.rips.greedy import components, greedy
from tdaflow.filtrations.rips.metrics import (
    Metric,
    distances,
    euclidean,
    is_tame,
    matrices_at_a_time,
    require_distances,
)
from tdaflow.filtrations.rips.shared import shared, worth_sharing

_LARGE, _HUGE = 4096, 16384
"""Points from which a threshold may, and must, be trusted to leave few of all possible edges."""


def _prime(value: int) -> int:
    if any(value % divisor == 0 for divisor in range(2, math.isqrt(value) + 1)):
        raise ValueError("it must be a prime")
    return value


class Rips(CloudFiltration):
    """The Vietoris-Rips filtration of a cloud, a window or a distance matrix.

    An edge enters at its length, and a clique with its last edge.

    Examples
    --------
    >>> import tdaflow as tda
    >>> rectangle = [(0, 0), (3, 0), (3, 4), (0, 4)]
    >>> tda.Rips(homology=1)([rectangle])
    [[array([[4., 5.]])]]
    >>> tda.Rips(homology=1, metric="cityblock", threshold=6)([rectangle])
    [[array([[ 4., inf]])]]
    """

    metric: Metric = "euclidean"
    """One of SciPy's names, or ``precomputed`` for distance matrices, with inf for no edge."""
    threshold: Threshold = None
    """The longest edge. Classes that outlive it are infinite."""
    landmarks: PositiveInt | None = Field(default=None, kw_only=True)
    """Keep only this many points of a larger cloud, each the farthest from those before it."""
    coefficients: Annotated[int, AfterValidator(_prime)] = Field(
        default=2, ge=2, lt=2**15, kw_only=True
    )
    """The prime p of the field Z/p."""

    @model_validator(mode="after")
    def _embeds_points(self) -> "Rips":
        if self.embedding and self.metric == "precomputed":
            raise ValueError("a distance matrix cannot be embedded. Drop embedding or metric")
        return self

    @property
    def ends_connected(self) -> bool:
        return self.threshold is None

    def cost(self, shape: tuple[int, ...], step: int | None = None) -> Cost:
        given, coordinates = self.cloud_shape(shape)
        if self.metric == "precomputed" and (step or (given and shape != (given, given))):
            raise InputError(
                "Rips(metric='precomputed') takes square distance matrices, not "
                f"{'windows' if step else 'an array'} of shape {shape}. For points, name a metric."
            )
        if self.metric == "mahalanobis" and 1 < given <= coordinates:
            raise InputError(
                f"The Mahalanobis metric needs more points than coordinates, not {given} and "
                f"{coordinates}. Use longer windows, or another metric."
            )
        n, top = min(given, self.landmarks or given), max(self.homology)
        seconds = 2e-6 + n * given * (3 + coordinates / 8) * 1e-10
        memory = 16.0 * given * (coordinates + 4)
        if self.metric != "euclidean":
            seconds, memory = 1e-5 + 3e-9 * given**2, 16.0 * given**2
        if self._is_sparse(n):
            seconds, memory = 5e-5 * n, memory + 2000 * n
        elif not self._is_ours:
            seconds, memory = seconds + 1e-4 + 1e-7 * n**2 * top**3, memory + 40 * n**2
        elif top:
            seconds, memory = seconds + 5e-9 * n**2, memory + direct_bytes(n)
        if step and self._shares(given, step):
            seconds = 1e-6 + step * n * (3e-8 + 1.5e-10 * n)
        require_memory(memory, f"Rips on {given:,} points", SMALLER)
        return Cost(seconds, memory, n * (0 in self.homology) + n / 2 * (top > 0))

    def _is_sparse(self, n: int) -> bool:
        if not self.threshold or self.metric != "euclidean" or n < _LARGE:
            return False
        if self.homology == (0,):
            return n >= 4 * _HUGE
        return not self._is_ours or n >= _HUGE or direct_bytes(n) > memory_budget() / 2

    @property
    def _is_ours(self) -> bool:
        """Whether our own loops can do it."""
        return self.homology[-1] <= (1 if self.coefficients == 2 else 0)

    def _shares(self, n: int, step: int) -> bool:
        whole = self.metric == "euclidean" and n <= (self.landmarks or n)
        return self._is_ours and whole and n < _LARGE and worth_sharing(n, step, max(self.homology))

    def _usable(self, stack: Floats) -> Bools:
        return ~np.isnan(stack) if self.metric == "precomputed" else np.isfinite(stack)

    def _of_stack(self, stack: Floats) -> Bars:
        if self.metric != "precomputed":
            end_to_end = stack.reshape(-1, *stack.shape[2:])
            return self._of_series(end_to_end, stack.shape[1], stack.shape[1])
        require_distances(stack)
        return self.of_distances(stack)

    def of_distances(self, matrices: Floats) -> Bars:
        """The diagrams of a stack of matrices that are known to be valid, and to fit in memory."""
        return self._reduce(Clouds.of_matrices(matrices))

    def _slide(self, series: Floats, size: int, step: int) -> Bars:
        return self._of_series(series, size, step)

    def _of_series(self, series: Floats, size: int, step: int) -> Bars:
        series = series.reshape(len(series), -1)
        shape = self.cloud_shape((size, series.shape[1]))
        delay = (self.embedding and self.embedding.delay) or 1
        clouds = Clouds.of_series(series, shape, delay, min(step, len(series)))
        if self.metric != "euclidean":
            return self._through_matrices(clouds)
        if is_tame(clouds.values):
            return self._reduce(clouds)
        if clouds.total == 1:
            return self._through_matrices(clouds)
        starts = range(0, len(series) - size + 1, step)
        return Bars.concat([self._of_series(series[i : i + size], size, size) for i in starts])

    def _through_matrices(self, clouds: Clouds) -> Bars:
        require_memory(32 * clouds.points**2, f"A matrix of {clouds.points:,} points", SMALLER)
        blocks, batch = [], matrices_at_a_time(clouds.points)
        for start in range(0, clouds.total, batch):
            indices = range(start, min(start + batch, clouds.total))
            matrices = [distances(clouds.cloud(i), self.metric) for i in indices]
            defined = [matrix for matrix in matrices if matrix is not None]
            stack = np.reshape(defined, (-1, clouds.points, clouds.points))
            present = np.flatnonzero([matrix is not None for matrix in matrices])
            blocks.append(self._scatter(self.of_distances(stack), present, len(matrices)))
        return Bars.concat(blocks)

    def _reduce(self, clouds: Clouds) -> Bars:
        """The diagrams of distance matrices, or of Euclidean clouds whose squares are safe."""
        if not clouds.total:
            return Bars.concat([])
        if self.landmarks and clouds.points > self.landmarks:
            clouds = clouds.subsets(np.sort(greedy(clouds, self.landmarks, farthest=True)[0]))
        n, homology, threshold = clouds.points, self.homology, self.threshold
        each = map(clouds.cloud, range(clouds.total))
        if clouds.total > 3 and self._shares(n, clouds.step):
            return shared(clouds, homology, threshold)
        if threshold and len(clouds.lags) and self._is_sparse(n):
            return general.of_sparse_clouds(each, homology, threshold, self.coefficients)
        if homology == (0,):
            return components(clouds, threshold)
        if self._is_ours:
            return direct(clouds, homology, threshold)
        matrices = map(euclidean, each) if len(clouds.lags) else each
        limit = threshold or sys.float_info.max
        return general.of_matrices(matrices, n, homology, limit, self.coefficients)


@lru_cache
def matrix_rips(homology: tuple[int, ...], threshold: float | None = None) -> Rips:
    """The Rips filtration of distance matrices, for other filtrations to build on."""
    return Rips(homology=homology, metric="precomputed", threshold=threshold)
