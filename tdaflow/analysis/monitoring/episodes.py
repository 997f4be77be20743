"""Alerts merged into events."""

import json
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from tdaflow.analysis.labels import require_dims, window_dim
from tdaflow.analysis.monitoring.layout import named_part
from tdaflow.core.errors import InputError
from tdaflow.core.jit import Bools, Floats, Ints
from tdaflow.lazy.pairs.comparison import require_count
from tdaflow.lazy.source import as_lazy
from tdaflow.lazy.tasks import visit_chunks

KINDS = ("anomaly", "missing")

_FLAGS = np.dtype([*((kind, bool) for kind in KINDS), ("driver", np.int32), ("score", np.float64)])
_RUN = np.dtype(
    [(name, np.int64) for name in ("stream", "first", "last", "count", "peak_at", "driver")]
    + [("peak", np.float64)]
)
"""Alerts of one stream, which is one kind in one series, between two positions in time."""


def events(monitored: xr.Dataset, gap: int | None = None, *, since: int = 0) -> pd.DataFrame:
    """A table of events: runs of alerts of one kind in one series, in order of their start.

    An event's ``start``, ``kind`` and series never change when more windows arrive.

    Parameters
    ----------
    monitored
        The result of `monitor`. It is read block by block.
    gap
        The most quiet windows inside one event. By default, alerts belong together if they are
        neighbours or their windows share a sample.
    since
        Leave out events that start before this position, and read only what the rest need.

    Returns
    -------
    pandas.DataFrame
        ``start`` and ``end``, the labels of the first and last window that alerts; ``kind``,
        "anomaly" or "missing"; a column for each dimension of the series; ``peak`` and
        ``peak_time``; the ``descriptor`` that gave the peak, and in ``detail`` which part of it;
        the number of ``alerts``; and ``open``, whether the next window could extend the event.

    Examples
    --------
    >>> import numpy as np, tdaflow as tda, xarray as xr
    >>> level = xr.DataArray(np.sin(np.arange(100.0) ** 2), dims="time", name="level")
    >>> level[70:73], level[98:] = 9, np.nan
    >>> tda.events(tda.monitor(level, baseline=60))[["start", "end", "kind", "open"]]
       start  end     kind   open
    0     70   72  anomaly  False
    1     98   99  missing   True
    """
    if not isinstance(monitored, xr.Dataset) or "monitor" not in monitored.attrs:
        raise InputError("Events are made of alerts. Pass the result of tdaflow.monitor.")
    settings = json.loads(monitored.attrs["monitor"])
    gap = max(0, settings["overlap"] - 2) if gap is None else gap
    require_count("gap", gap, least=0)
    require_count("since", since, least=0)
    dim = window_dim(monitored)
    require_dims(monitored, [dim])
    recent = monitored.isel({dim: slice(skipped := max(0, since - gap - 1), None)})
    score = recent["score"].transpose(dim, ...)
    runs = _runs(recent, score.dims, gap) if score.size else np.empty(0, _RUN)
    runs = runs[runs["first"] + skipped >= since]
    runs = runs[np.lexsort((runs["stream"], runs["first"]))]

    series, kind = np.divmod(runs["stream"], len(KINDS))
    times = score[dim].to_index()
    parts = json.loads(recent["driver"].attrs["parts"])
    names = {driver: named_part(parts, driver) for driver in np.unique(runs["driver"])}
    details = {
        driver: ", ".join(map("=".join, labels.items())) for driver, (_, labels) in names.items()
    }
    head: dict[str, Any] = {
        "start": times[runs["first"]],
        "end": times[runs["last"]],
        "kind": np.take(KINDS, kind),
    }
    tail: dict[str, Any] = {
        "peak": runs["peak"],
        "peak_time": times[runs["peak_at"]],
        "descriptor": pd.array([names[driver][0] for driver in runs["driver"]], str),
        "detail": pd.array([details[driver] for driver in runs["driver"]], str),
        "alerts": runs["count"],
        "open": len(times) - runs["last"] <= gap + 1,
    }
    places = np.unravel_index(series, score.shape[1:] or (1,))
    labels: dict[Any, Any] = {
        f"series_{name}" if name in head | tail else name: score[name].values[place]
        for name, place in zip(score.dims[1:], places, strict=False)
    }
    return pd.DataFrame({**head, **labels, **tail})


def _runs(monitored: xr.Dataset, dims: tuple[Any, ...], gap: int) -> NDArray[Any]:
    names = ("alert", "missing", "score", "threshold", "driver")
    fields = [monitored[name].variable.transpose(*dims, missing_dims="ignore") for name in names]
    axes = [each for field in fields for each in (as_lazy(field, {}), field.dims)]
    flagged = da.blockwise(_flagged, dims, *axes, meta=np.empty((0,) * len(dims), _FLAGS))
    pieces = visit_chunks("events", _block_runs, flagged, flagged.shape, gap)
    return _merged(np.concatenate(pieces), gap)


def _flagged(alert: Bools, missing: Bools, score: Floats, threshold: Floats, driver: Ints) -> Any:
    anomaly = alert & (~missing | (score > threshold))
    return np.rec.fromarrays([anomaly, alert & missing, driver, score], _FLAGS).view(np.ndarray)


def _block_runs(
    block: NDArray[Any], region: tuple[slice, ...], shape: tuple[int, ...], gap: int
) -> NDArray[Any]:
    kind, *at = np.nonzero([block[each] for each in KINDS])
    time, *series = (index + part.start for index, part in zip(at, region, strict=True))
    alerts = np.ones(len(kind), _RUN)
    alerts["stream"] = np.ravel_multi_index((*series, kind), (*shape[1:], len(KINDS)))
    alerts["first"] = alerts["last"] = alerts["peak_at"] = time
    alerts["peak"] = np.where(kind == 0, block["score"][*at], np.nan)
    alerts["driver"] = np.where(kind == 0, block["driver"][*at], -1)
    return _merged(alerts, gap)


def _merged(runs: NDArray[Any], gap: int) -> NDArray[Any]:
    """Join the runs of a stream that lie at most ``gap`` apart. Of equal peaks, the first wins."""
    if not len(runs):
        return runs
    runs = runs[np.lexsort((runs["first"], runs["stream"]))]
    apart = (np.diff(runs["stream"]) != 0) | (runs["first"][1:] - runs["last"][:-1] > gap + 1)
    begins = np.concatenate(([True], apart))
    heads = np.flatnonzero(begins)
    merged = runs[np.lexsort((-runs["peak"], np.cumsum(begins)))[heads]]
    merged["first"] = runs["first"][heads]
    merged["last"] = np.maximum.reduceat(runs["last"], heads)
    merged["count"] = np.add.reduceat(runs["count"], heads)
    return merged
