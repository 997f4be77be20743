"""Tracks: panels over time that lie under their signal and share its axis."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from tdaflow.analysis.labels import require_dims, window_dim
from tdaflow.analysis.plots.bounded import entries, envelope, require_array
from tdaflow.analysis.plots.canvas import (
    COLOURS,
    Axes,
    Figure,
    caption,
    colour,
    legend,
    panels,
    positions,
    text,
)
from tdaflow.core.errors import InputError
from tdaflow.core.jit import Floats

Track = Callable[[Axes], None]
Caption = tuple[object, ...]

SERIES = 4
"""The most series that get a track each."""
_TRACK_INCHES = 1.9


def stack(tracks: Sequence[Track], result: Any, signal: xr.DataArray | None) -> Figure:
    """The tracks of a result from top to bottom, under the part of the signal that they cover."""
    dim = leading_dim(result)
    if signal is not None:
        tracks = [*_signal_tracks(signal, result, dim), *tracks]
    figure, axes = panels(
        len(tracks), 1, (10, _TRACK_INCHES if len(tracks) > 1 else 3), sharex=True
    )
    for track, ax in zip(tracks, axes, strict=True):
        ax.margins(x=0)
        track(ax)
    # A heat map of named entries needs a line of text for each.
    heights = [max(1, len(ax.get_yticks()) / 12) for ax in axes]
    figure.set_figheight(max(figure.get_figheight(), _TRACK_INCHES * sum(heights)))
    axes[0].get_gridspec().set_height_ratios(heights)  # type: ignore[union-attr]
    axes[-1].set_xlabel(text(dim))
    figure.align_ylabels()
    return figure


def leading_dim(result: Any) -> str:
    """Time or, for a collection that has none, its first dimension."""
    dim = window_dim(result)
    return str(dim if dim in result.dims else next(iter(result.dims), dim))


def _signal_tracks(signal: xr.DataArray, result: Any, dim: str) -> list[Track]:
    require_array(signal)
    require_dims(signal, [dim])
    if _time_kind(signal[dim]) != _time_kind(result[dim]):
        raise InputError(
            f"The signal's {dim!r} holds {signal[dim].dtype} and the result's {result[dim].dtype}, "
            "so they share no axis. Pass the signal that the result came from."
        )
    for name in set(signal.indexes) & set(result.coords) - {dim}:
        if (shared := np.isin(signal[name], result[name])).any() and name in signal.dims:
            signal = signal.isel({name: shared})
    if "start" in result.coords and signal[dim].to_index().is_monotonic_increasing:
        period = slice(result["start"].to_index().min(), result[dim].to_index().max())
        covered = signal.assign_coords({dim: signal[dim]}).sel({dim: period})
        signal = covered if covered.size else signal
    parts, more = entries(signal, [dim], SERIES)
    return [
        partial(draw_lines, part.rename(signal.name or "signal"), dim, (title, more), "#444444")
        for title, part in parts
    ]


def _time_kind(labels: xr.DataArray) -> tuple[str, bool]:
    """What labels must share to be compared: numbers, dates or durations, and having a zone."""
    kind = labels.dtype.kind
    return "f" if kind in "iu" else kind, hasattr(labels.dtype, "tz")


def draw_lines(values: xr.DataArray, dim: Hashable, title: Caption, shade: Any, ax: Axes) -> None:
    lines, more = entries(values, [dim], len(COLOURS))
    handles = {}
    for number, (name, line) in enumerate(lines):
        labels, low, high = envelope(line, dim)
        handles[name] = trace(ax, positions(ax.xaxis, labels), low, high, shade or colour(number))
    caption(ax, *title, more)
    ax.set_ylabel(text(values.name))
    legend(ax, handles)


def trace(ax: Axes, x: Floats, low: Floats, high: Floats, shade: str) -> Any:
    """A line through the least and greatest value of each column, with dots where it breaks."""
    known = np.pad(~np.isnan(high), 1)
    alone = known[1:-1] & ~known[:-2] & ~known[2:]
    y = np.column_stack([low, high]).ravel()
    dots: Any = {"marker": ".", "markevery": np.repeat(alone, 2).tolist()} if alone.any() else {}
    return ax.plot(np.repeat(x, 2), y, color=shade, linewidth=0.8, **dots)[0]
