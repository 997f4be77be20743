"""The preparation that puts series on one scale."""

import math
import warnings
from typing import Annotated, Any, ClassVar, Self

import dask
import dask.array as da
import numpy as np
import xarray as xr
from pydantic import BeforeValidator, Field, field_validator

from tdaflow.core.errors import InputError, SpecError
from tdaflow.core.jit import Floats
from tdaflow.core.model import Finite
from tdaflow.lazy.prepare import Preparation, lazy_series


def _each(value: Any) -> Any:
    return [value] if isinstance(value, int | float) else value


PerSeries = Annotated[tuple[Finite | None, ...], Field(min_length=1), BeforeValidator(_each)]


class Standardise(Preparation):
    """(x − mean) / deviation, with a fixed mean and deviation for each series.

    Examples
    --------
    >>> import xarray as xr, tdaflow as tda
    >>> series = xr.DataArray([1.0, 5.0, 9.0], dims="time")
    >>> tda.Standardise().fitted(series[:2])(series).values
    array([-1.,  1.,  3.])
    """

    learns: ClassVar[tuple[str, ...]] = ("mean", "deviation")

    mean: PerSeries | None = None
    """One number for all series, or one for each in C order. A series with null is missing."""
    deviation: PerSeries | None = None
    """Likewise. The standard deviation is learned with divisor n, and as 1 for a constant."""
    labels: tuple[tuple[str, tuple[str, ...]], ...] | None = None
    """Each dimension but time with its labels, which ties the numbers to their series."""

    @field_validator("deviation")
    @classmethod
    def _positive(cls, values: tuple[float | None, ...] | None) -> Any:
        if any(value is not None and value <= 0 for value in values or ()):
            raise ValueError("it should be greater than 0")
        return values

    def require_fitted(self) -> None:
        if unset := self.unset():
            raise SpecError(
                f"Standardise has no {' or '.join(unset)}. Pass mean=... and deviation=..., "
                "or learn them with Standardise().fitted(series)."
            )

    def fitted(self, series: xr.DataArray) -> Self:
        """The step with the mean and deviation of each series' finite values, where unset."""
        if not self.unset():
            return self
        series = lazy_series(series)
        if not series.size:
            raise InputError("Standardise cannot learn from an empty series. Give it more data.")
        finite = da.where(da.isfinite(series.data), series.data, np.nan)
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # All NaN.
            mean, deviation, low, high = dask.compute(
                *(f(finite, axis=0) for f in (da.nanmean, da.nanstd, da.nanmin, da.nanmax))
            )
        learned = {
            "mean": np.where(low == high, low, mean),
            "deviation": np.where((low == high) | (deviation == 0), 1.0, deviation),
        }
        fields = {
            name: [x if math.isfinite(x) else None for x in learned[name].ravel().tolist()]
            for name in self.unset()
        }
        return self.replace(**fields, labels=tuple(_labels(series).items()))

    def _apply(self, series: xr.DataArray) -> xr.DataArray:
        mean, deviation = (self._matched(name, series) for name in self.learns)
        return series.copy(deep=False, data=(series.data - mean) / deviation)

    def _matched(self, field: str, series: xr.DataArray) -> Floats:
        """A field's numbers in the shape and order of one sample of this series."""
        values, present = np.array(getattr(self, field), np.float64), _labels(series)
        if self.labels is None and len(values) == 1:
            return values
        known = present if self.labels is None else dict(self.labels)
        shape = [len(labels) for labels in known.values()]
        if known.keys() != present.keys() or len(values) not in (1, np.prod(shape)):
            raise InputError(
                f"Standardise has {len(values)} value(s) of {field} along {list(known)}, but the "
                f"series has the sizes {dict(series.sizes)}. Fit it again, to this series."
            )
        values = np.resize(values, shape)
        for axis, (dim, labels) in enumerate(known.items()):
            position = {label: i for i, label in enumerate(labels)}
            if new := [label for label in present[dim] if label not in position]:
                raise InputError(
                    f"Standardise was fitted without {dim} {new[0]!r}. Fit it again, "
                    "or leave that series out."
                )
            if labels != present[dim]:
                values = values.take([position[label] for label in present[dim]], axis)
        return values.transpose([list(known).index(dim) for dim in present])


class Standardize(Standardise):
    """`Standardise`, by its other spelling."""


def _labels(series: xr.DataArray) -> dict[str, tuple[str, ...]]:
    return {str(dim): tuple(map(str, series[dim].values)) for dim in series.dims[1:]}
