"""Figures, text and axes, the same for every plot."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from tdaflow.analysis.labels import instants
from tdaflow.core.errors import InputError
from tdaflow.core.jit import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
else:  # Importing matplotlib takes a third of a second, which only a plot should pay.
    Axes = Figure = Any

__all__ = ["Axes", "Figure"]

COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#8c564b", "#6f42c1", "#555555")
"""Told apart with any colour vision, and none is the red of an alert."""
ALERT, MUTED = "#d62728", "#777777"
_LONGEST = 80
_DAYS = "days since 1970-01-01"


def panels(
    rows: int, columns: int, size: tuple[float, float], ax: Axes | None = None, **sharing: bool
) -> tuple[Figure, list[Axes]]:
    """A figure with a grid of axes, each of ``size`` inches. Or the user's own axes."""
    if ax is not None:
        if rows * columns > 1:
            raise InputError(
                f"This plot has {rows * columns} panels, so it cannot go on one Axes. "
                "Select one entry, such as .sel(homology=1), or leave ax out."
            )
        return ax.get_figure().figure, [ax]  # type: ignore[union-attr]
    from matplotlib.figure import Figure

    figure = Figure((size[0] * columns, size[1] * rows + 0.4), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **sharing).flat)  # type: ignore[call-overload]
    for each in axes:
        each.spines[["top", "right"]].set_visible(False)
    return figure, axes


def side_by_side(
    count: int, size: tuple[float, float], ax: Axes | None
) -> tuple[Figure, list[Axes]]:
    """``count`` panels, in rows of up to three."""
    rows = -(-count // 3)
    figure, axes = panels(rows, -(-count // rows), size, ax)
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def text(*pieces: object) -> str:
    """The pieces that are not empty, as a short label that matplotlib draws as it is written."""
    joined = " ".join(", ".join(str(piece) for piece in pieces if piece not in ("", None)).split())
    short = joined if len(joined) <= _LONGEST else joined[: _LONGEST - 1] + "…"
    return short.replace("$", r"\$")


def caption(ax: Axes, *pieces: object) -> None:
    ax.set_title(text(*pieces), loc="left", fontsize="medium")


def legend(ax: Axes, handles: Mapping[str, Any], inside: str | None = None) -> None:
    """Name the handles, at a place inside the axes or else to their right."""
    if named := {text(name): handle for name, handle in handles.items() if name}:
        place: Any = {"loc": inside} if inside else {"loc": "upper left", "bbox_to_anchor": (1, 1)}
        # The space keeps matplotlib from hiding a name that starts with an underscore.
        names = [f" {name}" for name in named]
        ax.legend(named.values(), names, frameon=False, fontsize="small", **place)


def colour(number: int) -> str:
    return COLOURS[number % len(COLOURS)]


def colour_bar(ax: Axes, painted: Any, label: object, width: float = 0.03) -> None:
    """A scale beside the axes, which takes none of their width."""
    ax.figure.colorbar(painted, cax=ax.inset_axes((1 + width, 0, width, 1)), label=text(label))


def paint(ax: Axes, x: Floats, y: Floats, values: Floats, **style: Any) -> Any:
    """Cells of shape ``(x, y)``, grey where they are missing."""
    ax.set_facecolor("#dddddd")
    across, up = np.argsort(x, kind="stable"), np.argsort(y, kind="stable")
    cells = np.ma.masked_invalid(np.asarray(values, np.float64)[np.ix_(across, up)].T)
    if cells.count() and not cells.any():  # matplotlib would centre the scale on 0.
        style = {"vmin": 0, "vmax": 1} | style
    return ax.pcolormesh(_edges(x[across]), _edges(y[up]), cells, rasterized=True, **style)


def positions(axis: Any, labels: xr.DataArray) -> Floats:
    """Where labels of any kind lie on a matplotlib axis, whose ticks are set to show them."""
    from matplotlib import dates, ticker

    index = labels.to_index()
    if isinstance(index, pd.DatetimeIndex):
        locator = dates.AutoDateLocator(index.tz, minticks=4, maxticks=9)
        axis.set_major_locator(locator)
        axis.set_major_formatter(dates.ConciseDateFormatter(locator, index.tz))
        return dates.date2num(instants(labels).to_numpy())
    if isinstance(index, xr.CFTimeIndex):
        import cftime

        def date(day: float, _: int) -> str:
            return str(cftime.num2date(day, _DAYS, index.calendar))[:16].removesuffix(" 00:00")

        axis.set_major_locator(ticker.MaxNLocator(6))
        axis.set_major_formatter(date)
        return np.asarray(cftime.date2num(index.values, _DAYS, index.calendar), np.float64)
    if index.dtype.kind == "m":
        axis.set_major_locator(ticker.MaxNLocator(5))
        axis.set_major_formatter(lambda seconds, _: str(pd.Timedelta(seconds=seconds)))
        return np.asarray(index / pd.Timedelta(seconds=1))
    if index.dtype.kind in "iuf":
        if index.dtype.kind != "f":
            axis.set_major_locator(ticker.MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
        return np.asarray(index, np.float64)
    shown = np.arange(0, len(index), -(-len(index) // (32 if axis.axis_name == "y" else 8)))
    axis.set_ticks(shown, [text(str(label)[:24]) for label in index[shown]], fontsize="x-small")
    return np.arange(len(index), dtype=np.float64)


def _edges(centres: Floats) -> Floats:
    half = (centres[-1] - centres[0]) / max(1, len(centres) - 1) / 2 or 0.5
    return np.concatenate(
        ([centres[0] - half], centres[:-1] + np.diff(centres) / 2, [centres[-1] + half])
    )
