"""What is done to a series before it is cut into windows.

Every preparation is prefix-stable: samples added at the end leave the earlier output unchanged,
to the bit. That is what lets a scheduled run append to what it has stored.
"""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, Self

import dask
import dask.array as da
import numpy as np
import xarray as xr
from pydantic import PositiveInt

from tdaflow.core.jit import Floats
from tdaflow.core.model import Finite
from tdaflow.core.spec import Spec
from tdaflow.lazy.chunking import BLOCK_BYTES
from tdaflow.lazy.source import as_lazy
from tdaflow.lazy.spacing import ascending_times, gaps
from tdaflow.lazy.windows import require_real


class Preparation(Spec):
    """A lazy step from a series to a series, called as ``step(series)``."""

    def __call__(self, series: xr.DataArray) -> xr.DataArray:
        self.require_fitted()
        values = lazy_series(series)
        prepared = self._apply(values).transpose(*series.dims).rename(series.name)
        # Units and valid ranges no longer hold.
        prepared.attrs = {k: v for k, v in series.attrs.items() if k in ("source", "gaps")}
        if "gaps" in prepared.attrs and prepared.sizes["time"] != series.sizes["time"]:
            prepared.attrs["gaps"] = len(gaps(prepared))
        return prepared

    def fitted(self, series: xr.DataArray) -> Self:
        """The step with its unset fields learned from this series."""
        return self

    @abstractmethod
    def _apply(self, series: xr.DataArray) -> xr.DataArray:
        """The step on a lazy float64 series whose first dimension is time."""


def prepare(series: xr.DataArray, *steps: Preparation | Mapping[str, Any] | str) -> xr.DataArray:
    """The series after each step in turn, lazily. A step is a spec, or its name as in YAML.

    Examples
    --------
    >>> import xarray as xr, tdaflow as tda
    >>> prices = xr.DataArray([100.0, 110.0, 99.0], dims="time")
    >>> tda.prepare(prices, tda.Log(), tda.Difference()).values.round(3)
    array([ 0.095, -0.105])
    """
    for step in steps:
        series = Preparation.from_dict(step)(series)
    return series


def lazy_series(series: xr.DataArray) -> xr.DataArray:
    """The series as a step takes it: lazy, in float64, and with time first."""
    times = ascending_times(series)
    require_real(series)
    if series.chunks is None:
        with dask.config.set({"array.chunk-size": BLOCK_BYTES}):
            values = as_lazy(series.variable, dict.fromkeys(series.dims, "auto"))
        series = series.copy(deep=False, data=values)
    if "time" not in series.coords:  # Samples keep their numbers when a step drops some.
        series = series.assign_coords(time=times)
    return series.transpose("time", ...).astype(np.float64)


class Log(Preparation):
    """The natural logarithm, log(x + offset).

    Where that is undefined the value is NaN, so the windows that hold it are missing.
    """

    offset: Finite = 0.0
    """Added first. Use 1 for counts that can be zero."""

    def _apply(self, series: xr.DataArray) -> xr.DataArray:
        return series.copy(deep=False, data=series.data.map_blocks(_log, self.offset, dtype=float))


def _log(values: Floats, offset: float) -> Floats:
    # NumPy's loops for strided and for contiguous arrays may round differently.
    shifted = np.add(values, offset, order="C")
    shifted[shifted <= 0] = np.nan
    return np.log(shifted, out=shifted)


class Difference(Preparation):
    """Each sample less an earlier one, x[i] − x[i − lag], at the time of the later.

    The first ``lag`` samples are dropped. After `Log`, it gives log returns.
    """

    lag: PositiveInt = 1
    """How many samples back the other one is."""

    def _apply(self, series: xr.DataArray) -> xr.DataArray:
        later = series[self.lag :]
        earlier = series.data[: len(later)].rechunk(later.chunks)
        return later.copy(deep=False, data=da.map_blocks(_less, later.data, earlier, dtype=float))


def _less(later: Floats, earlier: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return later - earlier
