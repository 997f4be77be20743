"""Curves with their bands, landscapes and images."""

from collections.abc import Hashable, Sequence
from typing import Any

import dask
import numpy as np
import xarray as xr

from tdaflow.analysis.inference.bands import confidence_band
from tdaflow.analysis.labels import descriptor_axes, labels_of
from tdaflow.analysis.overlaps import separate
from tdaflow.analysis.plots import bounded
from tdaflow.analysis.plots.bounded import axes_of, collection_dim, entries, sampled, thinned
from tdaflow.analysis.plots.canvas import (
    COLOURS,
    Axes,
    Figure,
    caption,
    colour,
    colour_bar,
    legend,
    paint,
    positions,
    side_by_side,
    text,
)
from tdaflow.core.errors import InputError

BAND = ("mean", "lower", "upper")
_PIXELS = 300


def plot_curves(
    curves: xr.DataArray | xr.Dataset, by: Any = None, ax: Axes | None = None
) -> Figure:
    """Curves, or their means with simultaneous bands, in a panel for each homology.

    Parameters
    ----------
    curves
        The result of `confidence_band`, or curves from `describe`. More than six of those are
        drawn as a mean and its 95% band.
    by
        Labels, as for `group_means`, to draw a band for each group.

    Examples
    --------
    >>> import tdaflow as tda
    >>> betti = tda.describe([[(0, 1 + i / 9)] for i in range(20)], tda.BettiCurve(span=(0, 4)))
    >>> len(tda.plot_curves(betti, by=["a", "b"] * 10).axes[0].lines)
    2
    """
    band, name, note = _band(curves, by)
    (axis,) = axes_of(band["mean"].assign_attrs(band.attrs), 1, "A plot of curves")
    band = thinned(band, **{str(axis): bounded.COLUMNS})
    parts, more = entries(band, set(band.dims) - {"homology"})
    figure, axes = side_by_side(len(parts), (5.4, 3.6), ax)
    for ax, (title, part) in zip(axes, parts, strict=True):
        lines, cut = entries(part, [axis], len(COLOURS))
        x, handles = positions(ax.xaxis, part[axis]), {}
        for number, (label, line) in enumerate(dask.compute(*lines)):
            (handles[label],) = ax.plot(x, line["mean"], color=colour(number))
            if "lower" in line:
                ax.fill_between(x, line["lower"], line["upper"], fc=colour(number), alpha=0.25)
        caption(ax, title, note, cut or more)
        ax.set(xlabel=text(axis), ylabel=text(name))
        legend(ax, handles, "best")
    return figure


def plot_landscape(landscapes: xr.DataArray, ax: Axes | None = None) -> Figure:
    """The layers of a landscape, or of the mean of a collection of more than six.

    Examples
    --------
    >>> import tdaflow as tda
    >>> landscape = tda.describe([[(0, 2), (1, 3)]], tda.Landscape(layers=2, span=(0, 3)))
    >>> len(tda.plot_landscape(landscape).axes[0].lines)
    2
    """
    layer, axis = axes_of(landscapes, 2, "A landscape")
    few = thinned(landscapes.isel({layer: slice(len(COLOURS))}), **{str(axis): bounded.COLUMNS})
    figure, parts = _mean_panels(few, (layer, axis), (5.4, 3.6), ax)
    for ax, part in parts:
        x, handles = positions(ax.xaxis, part[axis]), {}
        for number, (label, line) in enumerate(entries(part, [axis], len(COLOURS)).named):
            (handles[label],) = ax.plot(x, line, color=colour(number))
            ax.fill_between(x, line, fc=colour(number), alpha=0.12)
        ax.set(xlabel=text(axis), ylabel=text(landscapes.name))
        legend(ax, handles, "best")
    return figure


def plot_image(images: xr.DataArray, ax: Axes | None = None) -> Figure:
    """A persistence image or other surface, or the mean of a collection of more than six.

    Examples
    --------
    >>> import tdaflow as tda
    >>> image = tda.describe([[(1, 3)]], tda.PersistenceImage(0.3, 20, (0, 3), (0, 3)))
    >>> tda.plot_image(image).axes[0].get_ylabel()
    'lifetime'
    """
    across, up = axes_of(images, 2, "An image")
    few = thinned(images, **{str(across): _PIXELS, str(up): _PIXELS})
    figure, parts = _mean_panels(few, (across, up), (4.6, 3.7), ax)
    for ax, part in parts:
        x, y = positions(ax.xaxis, part[across]), positions(ax.yaxis, part[up])
        colour_bar(ax, paint(ax, x, y, part.values, cmap="magma"), images.name)
        ax.set(xlabel=text(across), ylabel=text(up))
    return figure


def plot_histogram(values: xr.DataArray, by: Any = None, ax: Axes | None = None) -> Figure:
    """How a scalar is distributed over a collection, or over each group of it."""
    bounded.require_array(values)
    labels = None if by is None else labels_of(values, by)
    dim = values.dims[0] if labels is None else labels.dims[0]
    few, count = sampled(values if labels is None else values.assign_coords(_group=labels), dim)
    parts, more = entries(few, [dim])
    figure, axes = side_by_side(len(parts), (5.4, 3.6), ax)
    for ax, (title, part) in zip(axes, parts, strict=True):
        part = part.compute().astype(np.float64)
        part = part[np.isfinite(part.values)]
        edges, handles = np.histogram_bin_edges(part, 30), {}
        groups = [("", part)] if labels is None or not part.size else list(part.groupby("_group"))
        for number, (group, members) in enumerate(groups[: len(COLOURS)]):
            name = "" if labels is None else bounded.label(labels.name, group)
            counts = np.histogram(members, edges)[0]
            handles[name] = ax.stairs(counts, edges, fill=True, color=colour(number), alpha=0.6)
        caption(ax, title, f"{count} values", more)
        ax.set(xlabel=text(values.name), ylabel="count")
        legend(ax, handles, "best")
    return figure


def _band(curves: Any, by: Any) -> tuple[xr.Dataset, Hashable, str]:
    """What to draw as ``mean``, with any band; its name; and a note."""
    if isinstance(curves, xr.Dataset):
        if not set(BAND) <= set(curves.data_vars):
            raise InputError("This Dataset is no confidence band. Pass one of its variables.")
        level = curves.attrs.get("level")
        return curves[list(BAND)], "mean", f"{100 * level:g}% band" if level else ""
    axes = axes_of(curves, 1, "A plot of curves")
    if by is not None:
        labels = labels_of(curves, by)
        curves, by, dim = curves.assign_coords({labels.name: labels}), labels.name, labels.dims[0]
    elif (dim := collection_dim(curves, [*axes, *descriptor_axes(curves)])) is None:
        return curves.to_dataset(name="mean").assign_attrs(curves.attrs), curves.name, ""
    few, count = sampled(curves.isel({dim: separate(curves, dim)}), dim)
    band = confidence_band(few, by, dim, over=[str(axis) for axis in axes])
    return band[list(BAND)], curves.name, f"mean of {count}, 95% band"


def _mean_panels(
    array: xr.DataArray, axes: Sequence[Hashable], size: tuple[float, float], ax: Axes | None
) -> tuple[Figure, list[tuple[Axes, xr.DataArray]]]:
    """A captioned panel, and its values, for each entry of what the mean leaves."""
    note = ""
    if (dim := collection_dim(array, axes)) is not None:
        few, count = sampled(array, dim)
        array, note = few.mean([dim]), f"mean of {count}"
    parts, more = entries(array.transpose(..., *axes), axes)
    figure, places = side_by_side(len(parts), size, ax)
    for place, (title, _) in zip(places, parts, strict=True):
        caption(place, title, note, more)
    return figure, list(zip(places, dask.compute(*(part for _, part in parts)), strict=True))
