"""The persistence landscape: λ_k(t) is the k-th largest of max(0, min(t - b, d - t)).

Source: Bubenik 2015, "Statistical topological data analysis using persistence landscapes".
"""

from itertools import pairwise
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from tdaflow.core.bars import Bars
from tdaflow.core.jit import Floats, Ints, inline, jit
from tdaflow.core.landscapes import landscapes
from tdaflow.core.model import Model
from tdaflow.vectors.base import Descriptor, Size
from tdaflow.vectors.norms import longest_bars, power_sums
from tdaflow.vectors.ranges import OnGrid, density_of, rank


class _Layered(Model):
    """As the last base class, this puts ``layers`` first among the parameters."""

    layers: Size = 5
    """How many layers to keep, from the highest."""


class Landscape(OnGrid, _Layered):
    """The k-th highest of the tents max(0, min(t - b, d - t)), at each t of a grid.

    Examples
    --------
    >>> import tdaflow as tda
    >>> tda.Landscape(layers=2, resolution=5, span=(0, 4))([[(0, 4), (1, 3)]])
    array([[[0., 1., 2., 1., 0.],
            [0., 0., 1., 0., 0.]]])
    """

    def axes(self) -> dict[str, NDArray[Any]]:
        return {"layer": np.arange(1, self.layers + 1), **super().axes()}

    def evaluate(self, bars: Bars) -> Floats:
        values = np.empty((len(bars), self.layers, self.resolution))
        _sample(bars.upright().points, bars.offsets, self.grid(), values)
        return values

    def exact(self, diagrams: Any) -> list[list[Floats] | None]:
        """Each diagram's layers, up to ``layers`` of them, as (t, height) breakpoints.

        It needs no grid, and leaves out layers that are zero.

        Examples
        --------
        >>> import tdaflow as tda
        >>> [layer.tolist() for layer in tda.Landscape().exact([[(0, 4), (1, 3)]])[0]]
        [[[0.0, 0.0], [2.0, 2.0], [4.0, 0.0]], [[1.0, 0.0], [2.0, 1.0], [3.0, 0.0]]]
        """
        bars = self.admit(self.gather(diagrams).bars)
        points, offsets, firsts = landscapes(bars, self.layers)
        layers = [points[start:stop] for start, stop in pairwise(offsets.tolist())]
        spans = zip(pairwise(firsts.tolist()), bars.missing, strict=True)
        return [None if missing else layers[start:stop] for (start, stop), missing in spans]


class LandscapeNorm(Descriptor):
    """The exact norm (Σ_k ∫ λ_k^p)^(1/p) over all layers. For p = 1 it is Σ l²/4.

    Examples
    --------
    >>> import tdaflow as tda
    >>> tda.LandscapeNorm(p=1)([[(0, 4), (1, 3)]])
    array([5.])
    """

    p: Annotated[float, Field(ge=1)] = 1.0
    """The order of the norm. It may be infinite."""

    def evaluate(self, bars: Bars) -> Floats:
        longest = longest_bars(bars.points, bars.offsets)
        if self.p == np.inf:
            return longest / 2
        # At each t the layers are the tents in another order, so integrate tent by tent.
        sums = power_sums(bars.points, bars.offsets, self.p + 1, np.where(longest, longest, 1.0))
        return longest / 2 * (longest * sums / (self.p + 1)) ** (1 / self.p)


@jit
def _sample(points: Floats, offsets: Ints, grid: Floats, out: Floats) -> None:
    """At t, tents that have peaked rank by their deaths, and the others by their births.

    So no tent is evaluated: a layer comes from one running maximum from each side.
    """
    layers, cells, most = out.shape[1], len(grid), 0
    for diagram in range(len(out)):
        most = max(most, offsets[diagram + 1] - offsets[diagram])
    ordered, peaks = np.empty((2, most)), np.empty(most, np.int64)
    peaked, ranked = np.empty(cells + 2, np.int64), np.empty((2, most + 1))
    falling, rising = np.empty((layers, cells)), np.empty((layers, cells))
    for diagram in range(len(out)):
        count = offsets[diagram + 1] - offsets[diagram]
        _order_by_peak(
            points[offsets[diagram] : offsets[diagram + 1]], grid, peaks, peaked, ordered
        )
        ranked[:, : count + 1] = np.inf
        for layer in range(min(layers, count)):
            _next_rank(ordered, count, ranked)
            heights = out[diagram, layer]
            for cell in range(cells):
                fall = ranked[0, np.uint64(peaked[cell])] - grid[cell]
                rise = ranked[1, np.uint64(count - peaked[cell])] + grid[cell]
                falling[layer, cell], rising[layer, cell] = fall, rise
                heights[cell] = max(fall, rise, 0.0)
            _mix_sides(falling, rising, layer, heights)
        out[diagram, count:] = 0


@inline
def _order_by_peak(bars: Floats, grid: Floats, peaks: Ints, peaked: Ints, ordered: Floats) -> None:
    """A counting sort by the first grid point at or after each peak.

    It leaves in ``ordered`` the deaths from the earliest peak and the negated births from the
    latest, and in ``peaked`` how many bars have peaked by each grid point.
    """
    density = density_of(grid)
    peaked[:] = 0
    for bar in range(len(bars)):
        peaks[bar] = rank(grid, density, bars[bar, 0] / 2 + bars[bar, 1] / 2)
        peaked[peaks[bar] + 1] += 1
    total = 0
    for cell in range(len(peaked)):
        peaked[cell] = total = total + peaked[cell]
    for bar in range(len(bars)):
        place = peaked[peaks[bar]]
        ordered[0, place], ordered[1, len(bars) - 1 - place] = bars[bar, 1], -bars[bar, 0]
        peaked[peaks[bar]] += 1


@inline
def _next_rank(ordered: Floats, count: int, ranked: Floats) -> None:
    """Turn ``ranked[side, j]``, the k-th largest of a side's first j values, into the (k+1)-th."""
    death = birth = -np.inf
    for j in range(count):
        above_death, above_birth = ranked[0, j], ranked[1, j]
        ranked[0, j], ranked[1, j] = death, birth
        death = max(death, min(above_death, ordered[0, j]))
        birth = max(birth, min(above_birth, ordered[1, j]))
    ranked[0, count], ranked[1, count] = death, birth


@inline
def _mix_sides(falling: Floats, rising: Floats, k: int, heights: Floats) -> None:
    """Raise the heights to the lowest of k + 1 tents, however the two sides share them."""
    for i in range((k + 1) // 2):
        j = k - 1 - i
        for cell in range(len(heights)):
            one, other = (
                min(falling[i, cell], rising[j, cell]),
                min(falling[j, cell], rising[i, cell]),
            )
            heights[cell] = max(heights[cell], one, other)
