"""The preparation that puts a series on an even grid of times."""

from datetime import timedelta
from typing import Any, Literal

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from pydantic import PositiveInt, field_validator

from tdaflow.core.errors import SpecError
from tdaflow.core.jit import Floats, Ints
from tdaflow.core.memory import require_memory
from tdaflow.core.model import Finite, Positive
from tdaflow.lazy.chunking import BLOCK_BYTES
from tdaflow.lazy.prepare import Preparation
from tdaflow.lazy.spacing import duration, times_of
from tdaflow.lazy.tasks import Index, chunk_of, from_tasks, shape_at, spans
from tdaflow.lazy.zones import bare, zone_of, zoned

_MICROSECONDS = "microseconds since 1970-01-01"


class Resample(Preparation):
    """One sample for each bin (t − every, t], where t is a multiple of ``every`` since 1970.

    A bin is labelled with its end, so it never looks ahead. The last is held back until the
    series reaches its end. NaN values are skipped, and a bin without values is NaN.

    Examples
    --------
    >>> import xarray as xr, tdaflow as tda
    >>> series = xr.DataArray([1.0, 3.0, 5.0, 7.0], {"time": [1, 10, 25, 31]})
    >>> tda.Resample(10)(series).to_series().to_dict()
    {10: 2.0, 20: nan, 30: 5.0}
    """

    every: PositiveInt | Positive | str
    """A fixed duration such as "5min" or "1D", or a number if time is numbers."""
    how: Literal["mean", "median", "sum", "min", "max", "first", "last"] = "mean"
    """What to make of a bin's values."""
    fill: Literal["forward"] | Finite | None = None
    """What a bin without values gets: this number, or with "forward" the latest bin's value."""

    @field_validator("every", mode="before")
    @classmethod
    def _is_duration(cls, every: Any) -> Any:
        every = str(pd.Timedelta(every)) if isinstance(every, timedelta) else every
        if isinstance(every, str):
            duration(every)
        return every

    def _apply(self, series: xr.DataArray) -> xr.DataArray:
        times = times_of(series, "time")
        bins, ends = _binned(bare(times), self.every)
        ends = zoned(ends, zone_of(times))
        values = _reduced(series.data, bins, len(ends), self.how)
        if self.fill == "forward" and len(ends):
            values = da.reductions.cumreduction(_forward, _carry, np.nan, values, 0, values.dtype)
        elif isinstance(self.fill, float):
            values = da.where(da.isnan(values), self.fill, values)
        labels = series.coords.to_dataset().drop_dims("time").assign_coords(time=ends)
        return xr.DataArray(values, labels.coords, series.dims)


def _reduced(values: da.Array, bins: Ints, count: int, how: str) -> da.Array:
    """Each of the first ``count`` bins reduced. None is split, so chunks do not alter rounding."""
    if not count:
        return values[:0]
    bins = bins[: np.searchsorted(bins, count)]
    rows = max(1, BLOCK_BYTES // (8 * int(np.prod(values.chunksize[1:]))))
    edges = np.unique([*bins[::rows], *range(0, count, rows), count])
    sizes = np.diff(np.searchsorted(bins, edges)).tolist()
    # A long gap gives blocks of bins without samples, and those have no chunk to read.
    blocks = values[: len(bins)].rechunk({0: tuple(size for size in sizes if size)})
    source, taken = np.cumsum(np.greater(sizes, 0)) - 1, spans(sizes)
    chunks = (np.diff(edges).tolist(), *blocks.chunks[1:])

    def call(index: Index) -> tuple[Any, ...]:
        i, shape = index[0], shape_at(chunks, index)
        if not sizes[i]:
            return np.full, shape, np.nan
        chunk = chunk_of(blocks, (int(source[i]), *index[1:]))
        return _reduce, chunk, (bins[taken[i]] - edges[i]).astype(np.int32), shape, how

    return from_tasks("resample", call, chunks, [blocks], np.float64)


def _reduce(values: Floats, bins: Ints, shape: tuple[int, ...], how: str) -> Floats:
    groups = pd.DataFrame(values.reshape(len(values), -1)).groupby(bins)
    reduced = groups.sum(min_count=1) if how == "sum" else groups.agg(how)
    return reduced.reindex(range(shape[0])).to_numpy().reshape(shape)


def _forward(values: Floats, axis: int = 0) -> Floats:
    return pd.DataFrame(values.reshape(len(values), -1)).ffill().to_numpy().reshape(values.shape)


def _carry(earlier: Floats, later: Floats) -> Floats:
    return np.where(np.isnan(later), earlier, later)


def _binned(times: np.ndarray, every: str | float) -> tuple[Ints, np.ndarray]:
    """The number of each time's bin (t − every, t], and the ends t of those that are closed.

    The ends are multiples of ``every``, counted from 1970 or from 0.
    """
    if not len(times):
        return np.empty(0, np.int64), times
    if (times.dtype.kind in "iuf") == isinstance(every, str):
        fits = "a number, as time is" if isinstance(every, str) else "a duration such as '5min'"
        raise SpecError(f"Resample cannot take every={every!r} for this series. Give {fits}.")
    if times.dtype.kind == "f" or isinstance(every, float):
        # 0.1 * 3 is a little more than 0.3, yet it ends the third bin and does not open the fourth.
        exact = times.astype(np.float64) / float(every)
        exact = np.where(np.isclose(exact, exact.round(), 1e-15, 0), exact.round(), exact)
        bins, last, step = np.ceil(exact).astype(np.int64), int(np.floor(exact[-1])), every
    else:
        ticks, step = (
            (times.astype(np.int64), every) if isinstance(every, int) else _ticks(times, every)
        )
        bins, last = -(-ticks // step), int(ticks[-1] // step)
    count = last + 1 - int(bins[0])
    require_memory(
        count * (200 if times.dtype == object else 24),
        f"Resampling to {count:,} bins of {every}",
        "Choose a larger every, or check the first and last time.",
    )
    ends = (bins[0] + np.arange(count)) * step
    if times.dtype == object:
        import cftime

        ends = cftime.num2date(ends, _MICROSECONDS, times[0].calendar)
    elif isinstance(every, str):
        ends = ends.view(_fine(times.dtype, every))
    bins -= bins[0]
    return bins, ends


def _ticks(times: np.ndarray, every: Any) -> tuple[Ints, Any]:
    """Times since 1970, and a duration, as integers in one unit."""
    if times.dtype == object:
        import cftime

        ticks = cftime.date2num(times, _MICROSECONDS, times[0].calendar)
        return np.asarray(ticks, np.int64), max(1, duration(every) // pd.Timedelta(1, "us"))
    dtype = _fine(times.dtype, every)
    tick = np.timedelta64(1, np.datetime_data(dtype)[0])  # type: ignore[call-overload]
    return times.astype(dtype, copy=False).view(np.int64), int(duration(every) // tick)


def _fine(dtype: np.dtype, every: str) -> np.dtype:
    """The times' own type, unless its unit is too coarse for this duration."""
    tick = np.timedelta64(1, np.datetime_data(dtype)[0])  # type: ignore[call-overload]
    return np.dtype(f"{dtype.char}8[ns]") if duration(every) % tick else dtype
