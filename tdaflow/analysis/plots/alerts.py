"""Scores and alerts over time."""

import json
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from tdaflow.analysis.labels import require_dims, window_dim
from tdaflow.analysis.plots.bounded import entries, envelope, require_array
from tdaflow.analysis.plots.canvas import (
    ALERT,
    MUTED,
    Axes,
    Figure,
    caption,
    colour,
    legend,
    positions,
)
from tdaflow.analysis.plots.tracks import SERIES, Track, stack, trace
from tdaflow.core.errors import InputError


def plot_scores(monitored: xr.Dataset, signal: xr.DataArray | None = None) -> Figure:
    """The result of `monitor`: scores, threshold, baseline, alerts and what is missing.

    More than four series share one panel, with the highest ratio of score to threshold.

    Examples
    --------
    >>> import numpy as np, tdaflow as tda, xarray as xr
    >>> level = xr.DataArray(np.sin(np.arange(100.0) ** 2), dims="time")
    >>> tda.plot_scores(tda.monitor(level, baseline=50)).axes[0].get_ylabel()
    'score'
    """
    return stack(_tracks(monitored), monitored, signal)


def _tracks(monitored: xr.Dataset) -> list[Track]:
    if not isinstance(monitored, xr.Dataset) or "monitor" not in monitored.attrs:
        raise InputError("There are no scores to plot. Pass the result of tdaflow.monitor.")
    require_array(monitored["score"])
    dim = window_dim(monitored)
    require_dims(monitored, [dim])
    parts, more = entries(monitored, [dim], SERIES)
    if more:
        ratio = monitored.assign(score=monitored["score"] / monitored["threshold"], threshold=1)
        title = f"the highest of {monitored['threshold'].size:,} series"
        return [partial(_scores, ratio, dim, title, "score over threshold")]
    return [partial(_scores, part, dim, title, "score") for title, part in parts]


def _scores(monitored: xr.Dataset, dim: str, title: str, unit: str, ax: Axes) -> None:
    labels, low, high = envelope(monitored["score"], dim)
    alert, missing = (envelope(monitored[name], dim)[2] > 0 for name in ("alert", "missing"))
    x, threshold = positions(ax.xaxis, labels), float(monitored["threshold"])
    handles = {
        "score": trace(ax, x, low if monitored["score"].ndim == 1 else high, high, colour(0))
    }
    handles["threshold"] = ax.axhline(threshold, color=ALERT, linewidth=0.9, linestyle="--")
    if (raised := alert & (high > threshold)).any():
        handles["alert"] = ax.scatter(x[raised], high[raised], 9, ALERT, zorder=3, linewidths=0)
    whole: Any = {"transform": ax.get_xaxis_transform(), "zorder": 0}
    if missing.any():
        handles["missing"] = ax.vlines(x[missing], 0, 1, "#f3c98b", **whole)
    if len(usual := x[_in_baseline(labels, json.loads(monitored.attrs["monitor"])["period"])]):
        handles["baseline"] = ax.axvspan(usual.min(), usual.max(), color=MUTED, alpha=0.12, lw=0)
    if (high > 20 * threshold).any():
        ax.set_yscale("symlog", linthresh=10 ** np.ceil(np.log10(threshold)))
    ax.set_ylim(bottom=0)
    ax.set_ylabel(unit)
    caption(ax, title, "no baseline, so no alerts" if np.isnan(threshold) else "")
    legend(ax, handles)


def _in_baseline(labels: xr.DataArray, period: list[str]) -> Any:
    """Which labels lie in the period, whose ends are kept as text."""
    if labels.dtype.kind in "iuf":
        return (float(period[0]) <= labels.values) & (labels.values <= float(period[1]))
    return np.array([period[0] <= str(label) <= period[1] for label in labels.to_index()])
