"""Scalars and curves over time."""

from functools import partial

import dask
import xarray as xr

from tdaflow.analysis.labels import descriptor_axes, require_dims
from tdaflow.analysis.plots.bounded import axes_of, entries, require_array, thinned
from tdaflow.analysis.plots.canvas import Axes, Figure, caption, colour_bar, paint, positions, text
from tdaflow.analysis.plots.tracks import Caption, Track, draw_lines, leading_dim, stack
from tdaflow.core.errors import InputError
from tdaflow.lazy.describe import describe
from tdaflow.lazy.diagrams import Diagrams
from tdaflow.lazy.fit import fit
from tdaflow.vectors.betti import BettiCurve

_MAPS, _MAP_ROWS, _MAP_COLUMNS = 4, 200, 600


def plot_series(values: xr.DataArray, signal: xr.DataArray | None = None) -> Figure:
    """A scalar over time, in a panel for each homology, under the signal that it came from.

    A long series is drawn as its least and greatest values, so no spike is lost.

    Examples
    --------
    >>> import numpy as np, tdaflow as tda, xarray as xr
    >>> signal = xr.DataArray(np.sin(np.arange(200.0)), dims="time")
    >>> diagrams = tda.persistence(tda.windows(signal, 20), tda.Sublevel())
    >>> len(tda.plot_series(tda.describe(diagrams, tda.TotalPersistence()), signal).axes)
    2
    """
    return stack(series_tracks(values), values, signal)


def plot_heatmap(curves: xr.DataArray | Diagrams, signal: xr.DataArray | None = None) -> Figure:
    """Curves over time, one in each column. For diagrams, Betti curves are fitted and drawn.

    Up to 600 evenly spaced windows are shown.

    Examples
    --------
    >>> import numpy as np, tdaflow as tda
    >>> diagrams = tda.persistence(tda.windows(np.sin(np.arange(200.0)), 20), tda.Sublevel())
    >>> tda.plot_heatmap(diagrams).axes[0].get_ylabel()
    'filtration'
    """
    return stack(heatmap_tracks(curves), curves, signal)


def series_tracks(values: xr.DataArray) -> list[Track]:
    require_array(values)
    dim = leading_dim(values)
    parts = entries(values, set(values.dims) - {"homology"} | {dim}).named
    return [partial(draw_lines, part, dim, (title,), None) for title, part in parts]


def heatmap_tracks(curves: xr.DataArray | Diagrams) -> list[Track]:
    if isinstance(curves, Diagrams):
        return _betti_tracks(curves)
    (axis,), dim = axes_of(curves, 1, "A heat map"), leading_dim(curves)
    if axis == dim:
        raise InputError("A heat map needs many curves, and this is one. Plot it as curves.")
    # Of a landscape, the first layer says most.
    first = {each: slice(1) for each in descriptor_axes(curves)[:-1]}
    few = thinned(curves.isel(first), **{dim: _MAP_COLUMNS, str(axis): _MAP_ROWS})
    parts, more = entries(few.transpose(..., dim, axis), (dim, axis), _MAPS)
    return [partial(_heat, part, (curves.name, title, more)) for title, part in parts]


def _betti_tracks(diagrams: Diagrams) -> list[Track]:
    """Each panel has a grid of its own, since sensors differ in unit."""
    dim = leading_dim(diagrams)
    require_dims(diagrams, [dim])
    if not diagrams.size:
        raise InputError("There is no diagram to plot. Select at least one.")
    parts, more = entries(thinned(diagrams, **{dim: _MAP_COLUMNS}), [dim], _MAPS)
    tracks: list[Track] = []
    for title, part in dask.compute(*parts):
        some = part if not part.to_bars().missing.all() else [[]]
        spec = fit(BettiCurve(resolution=80, warn_outside=False), some)
        tracks.append(partial(_heat, describe(part, spec), ("Betti curves", title, more)))
    return tracks


def _heat(curves: xr.DataArray, title: Caption, ax: Axes) -> None:
    dim, axis = curves.dims
    curves, scale = curves.compute(), ""
    if curves[axis].dtype.kind not in "iuf":  # Named entries differ in unit.
        least = curves.min([dim])
        curves, scale = (curves - least) / (curves.max([dim]) - least + 1e-300), "share of range"
    x, y = positions(ax.xaxis, curves[dim]), positions(ax.yaxis, curves[axis])
    colour_bar(ax, paint(ax, x, y, curves.values), scale, width=0.012)
    caption(ax, *title)
    ax.set_ylabel(text(axis))
