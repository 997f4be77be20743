"""The correlation network of a window's channels.

Two channels with Pearson correlation r are joined at the distance √(2(1 - r)) (Mantegna 1999),
which is the Euclidean distance between them once each is centred and scaled to length 1.
"""

from typing import Self

import numpy as np
from pydantic import model_validator

from tdaflow.core.bars import Bars
from tdaflow.core.errors import InputError
from tdaflow.core.jit import Floats, jit, jit_sum, plain
from tdaflow.core.model import Threshold
from tdaflow.filtrations.base import Cost
from tdaflow.filtrations.graphs import sweep
from tdaflow.filtrations.graphs.block import Skeleton
from tdaflow.filtrations.rips.metrics import matrices_at_a_time
from tdaflow.filtrations.rips.spec import matrix_rips
from tdaflow.filtrations.stacked import StackedFiltration

_LEAST = np.finfo(np.float64).smallest_subnormal


class CorrelationNetwork(StackedFiltration):
    """The network of a ``(time, channel)`` window, in which correlated channels join first.

    A channel that is constant in a window is uncorrelated with every other.

    Examples
    --------
    >>> import numpy as np, tdaflow as tda
    >>> wave = np.sin(np.arange(40.0))
    >>> series = np.column_stack([wave, 2 * wave, -wave])
    >>> windows = tda.windows(series, size=20, step=20, channels="channel")
    >>> tda.persistence(windows, tda.CorrelationNetwork()).sel(homology=0).to_list()[0].round(9)
    array([[ 0.,  2.],
           [ 0., inf]])
    """

    absolute: bool = False
    """Use |r|, so that channels that move in opposite ways are close too."""
    threshold: Threshold = None
    """The longest edge, up to 2. Classes that outlive it are infinite."""
    clique: bool = True
    """Fill each clique as its last edge enters. Without this, every cycle is infinite."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        sweep.require_low(self.homology, self.clique)
        return self

    @property
    def ends_connected(self) -> bool:
        return self.threshold is None

    @property
    def item_ndim(self) -> int:
        return 2

    def cost(self, shape: tuple[int, ...], step: int | None = None) -> Cost:
        if len(shape) != 2 or shape[0] < 2 or not shape[1]:
            raise InputError(
                f"CorrelationNetwork takes two or more samples of several channels, not an array "
                f"of shape {shape}. Name the dimension of the channels: windows(..., channels=...)."
            )
        samples, channels = shape
        rips = matrix_rips(self.homology, self.threshold).cost((channels, channels))
        return Cost(
            rips.seconds + 2e-6 + 2e-10 * samples * channels * (channels + 20),
            rips.memory + 8 * channels * (samples + 4 * channels),
            rips.bars if self.clique else 1 + channels**2 / 2,
        )

    def _of_stack(self, stack: Floats) -> Bars:
        return self._slide(stack.reshape(-1, stack.shape[2]), stack.shape[1], stack.shape[1])

    def _slide(self, series: Floats, size: int, step: int) -> Bars:
        blocks, batch = [], matrices_at_a_time(series.shape[1])
        for start in range(0, len(series) - size + 1, batch * step):
            stretch = series[start : start + (batch - 1) * step + size]
            matrices = _matrices(stretch, size, min(step, len(stretch)), self.absolute)
            if self.clique:
                blocks.append(matrix_rips(self.homology, self.threshold).of_distances(matrices))
            else:
                blocks += map(self._of_graph, matrices)
        return Bars.concat(blocks)

    def _of_graph(self, matrix: Floats) -> Bars:
        ends = plain(np.argwhere(np.triu(matrix <= (self.threshold or np.inf), 1)), np.int32)
        graph = Skeleton(np.array([0, len(matrix)]), np.array([0, len(ends)]), ends)
        kinds = sweep.ordinary(graph, sweep.Levels(np.zeros(len(matrix)), matrix[*ends.T]))
        return sweep.assembled(1, [[kinds[dimension]] for dimension in self.homology])


@jit
def _matrices(series: Floats, size: int, step: int, absolute: bool) -> Floats:
    """The distances between the channels, in each window."""
    matrices = np.zeros(((len(series) - size) // step + 1, series.shape[1], series.shape[1]))
    for index in range(len(matrices)):
        _fill(series[index * step : index * step + size], absolute, matrices[index])
    return matrices


@jit_sum
def _fill(window: Floats, absolute: bool, distances: Floats) -> None:
    units, varies = _unit_rows(window)
    for one in range(len(units)):
        for other in range(one):
            # Differences, since 1 - r has lost half its digits where channels nearly agree.
            square = opposed = 0.0
            for time in range(len(window)):
                square += (units[one, time] - units[other, time]) ** 2
            if absolute and square > 2:
                for time in range(len(window)):
                    opposed += (units[one, time] + units[other, time]) ** 2
                square = opposed
            square = square if varies[one] and varies[other] else 2.0
            distances[one, other] = distances[other, one] = np.sqrt(square)


@jit
def _unit_rows(window: Floats) -> tuple[Floats, Floats]:
    """Each channel centred and of length 1, and its greatest step from its first sample."""
    samples, channels = window.shape
    steps, units = np.empty((samples, channels)), np.zeros((channels, samples))
    reach, total, squares = np.zeros(channels), np.zeros(channels), np.zeros(channels)
    for time in range(samples):
        for channel in range(channels):
            # Measured from the first sample, a constant channel is exactly zero.
            steps[time, channel] = window[time, channel] / 2 - window[0, channel] / 2
            reach[channel] = max(reach[channel], abs(steps[time, channel]))
    for time in range(samples):
        for channel in range(channels):
            steps[time, channel] /= max(reach[channel], _LEAST)  # No square overflows after this.
            total[channel] += steps[time, channel]
    for time in range(samples):
        for channel in range(channels):
            steps[time, channel] -= total[channel] * (1 / samples)
            squares[channel] += steps[time, channel] ** 2
    for channel in range(channels):
        scale = 1 / np.sqrt(squares[channel]) if reach[channel] else 0.0
        for time in range(samples):
            units[channel, time] = scale * steps[time, channel]
    return units, reach
