"""Sliding windows over a labelled series. They are a description: no window is ever copied out."""

from collections.abc import Hashable
from dataclasses import dataclass
from datetime import timedelta
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from tdaflow.core.errors import InputError, SpecError, choices
from tdaflow.core.jit import Bools
from tdaflow.lazy.labels import Label, Labels
from tdaflow.lazy.spacing import ascending, times_of
from tdaflow.lazy.zones import bare, zone_of


@dataclass(frozen=True, eq=False, repr=False)
class Windows:
    """Windows of ``size`` samples, ``step`` apart. `tdaflow.windows` makes them."""

    data: xr.DataArray
    size: int
    step: int
    dim: Hashable
    channels: Hashable | None
    max_gap: Any

    def __len__(self) -> int:
        return (self.data.sizes[self.dim] - self.size) // self.step + 1

    @property
    def dims(self) -> tuple[Hashable, ...]:
        return tuple(dim for dim in self.data.dims if dim != self.channels)

    @property
    def sizes(self) -> dict[Hashable, int]:
        return {d: len(self) if d == self.dim else self.data.sizes[d] for d in self.dims}

    @property
    def item_shape(self) -> tuple[int, ...]:
        """The shape of one window."""
        return (
            (self.size,) if self.channels is None else (self.size, self.data.sizes[self.channels])
        )

    @property
    def coords(self) -> xr.Coordinates:
        """Each window has the labels of its last sample, and the time of its first as ``start``."""
        return self.labels().coords

    def labels(self) -> Labels:
        """`coords`, without the indexes that a series with no labels of its own would need."""
        dim, along, kept = self.dim, (self.dim,), None
        if self.data.coords:
            last = {dim: slice(self.size - 1, None, self.step)}
            labels = self.data.coords.to_dataset().drop_dims([self.channels], errors="ignore")
            kept = labels.isel(last, missing_dims="ignore").coords
        if dim in self.data.coords:
            starts = times_of(self.data, dim)[: len(self) * self.step : self.step]
            return Labels(kept, {"start": (along, starts if zone_of(starts) else bare(starts))})
        first = np.arange(len(self)) * self.step
        counted: dict[Any, Label] = {dim: (along, first + self.size - 1), "start": (along, first)}
        return Labels(kept, counted)

    def gapped(self) -> Bools:
        """Which windows hold two neighbouring samples further apart than ``max_gap``."""
        if self.max_gap is None:
            return np.zeros(len(self), bool)
        gaps = np.flatnonzero(np.diff(bare(times_of(self.data, self.dim))) > self.max_gap)
        starts = np.arange(len(self)) * self.step
        return np.searchsorted(gaps, starts) != np.searchsorted(gaps, starts + self.size - 1)

    def settings(self) -> dict[str, Any]:
        """The arguments that made these windows, as JSON data."""
        gap = None if self.max_gap is None else str(self.max_gap)
        given = {"dim": self.dim, "channels": self.channels, "max_gap": gap}
        return {"size": self.size, "step": self.step} | {k: str(v) for k, v in given.items() if v}

    def __repr__(self) -> str:
        sizes = ", ".join(f"{dim}: {length}" for dim, length in self.sizes.items())
        return f"<tdaflow.Windows ({sizes})> of shape {self.item_shape}, step {self.step}"


def windows(
    data: Any,
    size: int,
    step: int = 1,
    dim: Hashable = "time",
    channels: Hashable | None = None,
    *,
    max_gap: str | float | timedelta | np.timedelta64 | None = None,
) -> Windows:
    """Lazy sliding windows, counted from the first sample and labelled with their last.

    Parameters
    ----------
    data
        A DataArray, backed by NumPy or Dask. A plain array or pandas object is read as
        ``(time,)`` or ``(time, channel)``.
    size, step
        The samples in a window, and between the starts of two.
    dim
        The dimension to slide along.
    channels
        The dimension whose entries are the coordinates of one point. Along every other
        dimension, each entry is a series of its own.
    max_gap
        A window in which two neighbouring samples are further apart than this, such as
        ``"90min"``, gets missing diagrams.

    Examples
    --------
    >>> import numpy as np, tdaflow as tda
    >>> tda.windows(np.arange(10.0), size=4, step=3).coords["time"].values
    array([3, 6, 9])
    """
    data = _labelled(data, dim)
    for name, value in (("size", size), ("step", step)):
        if not isinstance(value, Integral) or value < 1:
            raise SpecError(f"A window's {name} is a count of samples, 1 or more, not {value!r}.")
    for name, wanted in (("dim", dim), ("channels", channels)):
        if wanted is not None and wanted not in data.dims:
            raise InputError(
                f"{name}={wanted!r} is not a dimension of the series. {choices(wanted, data.dims)}"
            )
    if channels == dim:
        raise InputError(f"{dim!r} cannot be both dim and channels. Name another as channels.")
    if "start" in data.dims and channels != "start":
        raise InputError("The series has a dimension named 'start', which windows need. Rename it.")
    if size > data.sizes[dim]:
        raise InputError(
            f"A window of {size} samples is longer than the series, which has {data.sizes[dim]}. "
            "Use a smaller size, or more data."
        )
    require_real(data)
    times = ascending(data, dim) if dim in data.coords else np.arange(2)
    return Windows(data, int(size), int(step), dim, channels, _gap(max_gap, times))


def require_real(data: xr.DataArray) -> None:
    """Raise `InputError` unless the array holds real numbers."""
    if data.dtype.kind not in "biuf":
        raise InputError(
            f"The data holds {data.dtype} values, not real numbers. "
            "Select the numeric part, or convert it with .astype(float)."
        )


def _labelled(data: Any, dim: Hashable) -> xr.DataArray:
    if isinstance(data, xr.DataArray):
        return data
    if isinstance(data, xr.Dataset):
        raise InputError(
            "Windows are cut from a DataArray, not a Dataset. Select one variable, "
            "or join several with .to_dataarray('channel')."
        )
    try:
        ndim = np.ndim(data)
    except ValueError:  # Its rows differ in length.
        ndim = 0
    if ndim not in (1, 2):
        raise InputError("A plain array must be (time,) or (time, channel). Else use a DataArray.")
    return xr.DataArray(data, dims=(dim, "channel")[:ndim])


def _gap(max_gap: Any, times: np.ndarray) -> Any:
    """``max_gap`` in a type that compares with differences of ``times``."""
    if max_gap is None:
        return None
    if isinstance(times[0], str | bytes):
        raise SpecError("max_gap needs times or numbers, and the labels are text. Convert them.")
    numeric = times.dtype.kind in "iuf"
    try:
        if not numeric and isinstance(max_gap, int | float):
            raise ValueError("it has no unit")
        gap = float(max_gap) if numeric else pd.Timedelta(max_gap)
        if not gap > 0 * gap:
            raise ValueError("it is not positive")
    except (TypeError, ValueError) as error:
        kind = "a number, as time is" if numeric else "a duration such as '90min'"
        raise SpecError(f"max_gap={max_gap!r} does not fit: {error}. Give {kind}.") from error
    return gap
