"""How a series' samples are spaced in time."""

import re
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from tdaflow.core.errors import InputError
from tdaflow.lazy.zones import bare


@dataclass(frozen=True, eq=False, repr=False)
class Gaps:
    """Where neighbouring samples are more than one and a half times the usual spacing apart."""

    spacing: Any
    """The median distance between neighbours. None if there is only one sample."""
    before: pd.Index
    """The time of the last sample before each gap."""
    after: pd.Index
    """The time of the first sample after each gap."""

    def __len__(self) -> int:
        return len(self.before)

    def to_frame(self) -> pd.DataFrame:
        """One row for each gap."""
        return pd.DataFrame({"before": self.before, "after": self.after, "length": self._lengths()})

    def _lengths(self) -> np.ndarray:
        return bare(self.after) - bare(self.before)

    def __str__(self) -> str:
        if not self:
            return "no gaps"
        at = self._lengths().argmax()
        return (
            f"{len(self):,} gap(s) in its usual spacing of {self.spacing}, "
            f"the longest from {self.before[at]} to {self.after[at]}"
        )

    def __repr__(self) -> str:
        return f"<tdaflow.Gaps: {self}>"


def gaps(series: xr.DataArray) -> Gaps:
    """The usual spacing of a series, and its gaps. Only its times are read.

    Examples
    --------
    >>> import xarray as xr, tdaflow as tda
    >>> tda.gaps(xr.DataArray([5, 6, 7, 8], {"time": [0, 1, 2, 9]}))
    <tdaflow.Gaps: 1 gap(s) in its usual spacing of 1, the longest from 2 to 9>
    """
    times, labels = ascending_times(series), times_of(series, "time")
    if len(times) < 2:
        return Gaps(None, labels[:0], labels[:0])
    steps = _steps(times)
    middle, is_duration = (len(steps) - 1) // 2, steps.dtype.kind == "m"
    # Partitioning in place, and then taking the steps again, saves a copy of a long series' times.
    steps.view(np.int64 if is_duration else steps.dtype).partition(middle)
    usual = steps[middle]
    del steps
    at = np.flatnonzero(_steps(times) > 1.5 * usual)
    spacing = pd.Timedelta(usual) if is_duration else usual.item()
    return Gaps(spacing, labels[at], labels[at + 1])


def _steps(times: np.ndarray) -> np.ndarray:
    return np.diff(times).astype("m8[us]") if times.dtype == object else np.diff(times)


def ascending_times(series: xr.DataArray) -> np.ndarray:
    """The times of a series, or `InputError` if it has none or they go back."""
    if not isinstance(series, xr.DataArray) or "time" not in series.dims:
        raise InputError(
            "A series is a DataArray with a dimension named 'time'. Select one variable, "
            "or rename the dimension with .rename(old='time')."
        )
    return ascending(series, "time")


def ascending(series: xr.DataArray, dim: Hashable) -> np.ndarray:
    """The `bare` labels of a dimension, or `InputError` if they go back. Text has no order."""
    times = bare(times_of(series, dim))
    is_text = len(times) and isinstance(times[0], str | bytes)
    if not is_text and not (ordered := times[1:] >= times[:-1]).all():
        at = int(ordered.argmin()) + 1
        raise InputError(
            f"{dim!r} goes from {times[at - 1]} to {times[at]} at position {at}, so results would "
            f"look ahead. Drop missing labels, and sort the series with .sortby({dim!r})."
        )
    return times


def times_of(series: xr.DataArray, dim: Hashable) -> pd.Index:
    """The labels of a dimension, with their zone, or else its positions."""
    if dim not in series.coords:
        return pd.RangeIndex(series.sizes[dim])
    return series.coords.variables[dim].to_index()


def duration(text: str) -> pd.Timedelta:
    """The fixed, positive duration that text such as "5min" stands for, or `ValueError`."""
    # pandas would read "5" as nanoseconds, and its own name for months, "MS", as milliseconds.
    if not re.fullmatch(r"[\d.\s]*(M[SE]?)?", text):
        with suppress(ValueError):
            if (length := pd.Timedelta(f"1{text}" if text.isalpha() else text)) > pd.Timedelta(0):
                return length
    raise ValueError("it should be a fixed duration with its unit, such as '5min' or '7D'")
