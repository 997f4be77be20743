"""Summary statistics: the count, and moments and quantiles of births, deaths and lifetimes."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, Field

from tdaflow.core.bars import Bars
from tdaflow.core.jit import Floats, Ints, inline, jit
from tdaflow.core.sorting import sort_within
from tdaflow.vectors.base import Descriptor

_MOMENTS = ("mean", "std", "skewness", "kurtosis")
_NAMED_QUANTILES = {0.0: "min", 0.5: "median", 1.0: "max"}


class Statistics(Descriptor):
    """The number of bars, then moments and quantiles of the births, deaths and lifetimes.

    Moments are those of the population, kurtosis is the excess over 3, and quantiles interpolate
    linearly. What is undefined, such as the skewness of equal values, is 0.

    Examples
    --------
    >>> import tdaflow as tda
    >>> summary = tda.describe([[(0, 1), (1, 4)]], tda.Statistics())
    >>> summary.sel(statistic=["count", "lifetime_mean", "death_max"]).values
    array([[2., 2., 4.]])
    """

    quantiles: Annotated[
        tuple[Annotated[float, Field(ge=0, le=1)], ...],
        AfterValidator(lambda shares: tuple(sorted(set(shares)))),
    ] = (0.0, 0.25, 0.5, 0.75, 1.0)
    """The quantiles to take, labelled min, q25, median and so on."""

    def axes(self) -> dict[str, NDArray[Any]]:
        quantiles = [_NAMED_QUANTILES.get(q, f"q{100 * q:.12g}") for q in self.quantiles]
        names = [
            f"{quantity}_{name}"
            for quantity in ("birth", "death", "lifetime")
            for name in (*_MOMENTS, *quantiles)
        ]
        return {"statistic": np.array(["count", *names], object)}

    def evaluate(self, bars: Bars) -> Floats:
        columns = sort_within(np.array([bars.births, bars.deaths, bars.lifetimes]), bars.offsets)
        return _summarise(columns, bars.offsets, np.array(self.quantiles, np.float64))


@jit
def _summarise(columns: Floats, offsets: Ints, quantiles: Floats) -> Floats:
    each = len(_MOMENTS) + len(quantiles)
    summaries = np.zeros((len(offsets) - 1, 1 + len(columns) * each))
    for diagram in range(len(summaries)):
        start, stop = offsets[diagram], offsets[diagram + 1]
        summaries[diagram, 0] = stop - start
        for quantity in range(len(columns) if start < stop else 0):
            values, row = columns[quantity, start:stop], summaries[diagram, 1 + quantity * each :]
            row[0], row[1], row[2], row[3] = _moments(values)
            for index, share in enumerate(quantiles):
                place = share * (len(values) - 1)
                below, above = values[int(place)], values[min(int(place) + 1, len(values) - 1)]
                row[4 + index] = below + (above - below) * (place - int(place))
    return summaries


@inline
def _moments(values: Floats) -> tuple[float, float, float, float]:
    """Of ascending values. In units of their range, no power overflows or vanishes."""
    least, width = values[0], values[-1] - values[0]
    if width == 0:
        return least, 0.0, 0.0, 0.0
    mean = second = third = fourth = 0.0
    for value in values:
        mean += value - least
    mean /= len(values)
    for value in values:
        gap = (value - least - mean) / width
        second, third, fourth = second + gap**2, third + gap**3, fourth + gap**4
    variance = second / len(values)
    skewness, kurtosis = third / second / np.sqrt(variance), fourth / second / variance - 3
    return least + mean, width * np.sqrt(variance), skewness, kurtosis
