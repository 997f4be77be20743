"""Values on a grid, such as one of latitude and longitude."""

from collections.abc import Hashable

import numpy as np
import xarray as xr

from tdaflow.analysis.labels import descriptor_axes, window_dim
from tdaflow.analysis.plots.bounded import entries, require_array, thinned
from tdaflow.analysis.plots.canvas import (
    ALERT,
    Axes,
    Figure,
    caption,
    colour_bar,
    paint,
    positions,
    side_by_side,
    text,
)
from tdaflow.core.errors import InputError

_CELLS = 400


def plot_map(values: xr.DataArray | xr.Dataset, ax: Axes | None = None) -> Figure:
    """A scalar on a grid. Of several times, or of cells too small to draw, the greatest is shown.

    For the result of `monitor` that is the score over its threshold, with a dot where it is above.

    Examples
    --------
    >>> import numpy as np, tdaflow as tda, xarray as xr
    >>> tda.plot_map(xr.DataArray(np.eye(3), dims=("lat", "lon"))).axes[0].get_xlabel()
    'lon'
    """
    monitored = isinstance(values, xr.Dataset) and "monitor" in values.attrs
    if monitored:
        ratio = values["score"] / values["threshold"]
        values = ratio.rename("score over threshold").assign_attrs(values.attrs)
    values = require_array(values)
    if len(grid := grid_dims(values)) < 2:
        raise InputError(
            f"A map needs two dimensions beside time and homology, and there are {len(grid)}. "
            "Let tdaflow.plot choose the kind."
        )
    *_, up, across = grid
    note = f"the highest over {dim}" if (dim := window_dim(values)) in values.dims else ""
    parts, more = entries(values, (dim, up, across))
    figure, axes = side_by_side(len(parts), (7, 4.2), ax)
    for ax, (title, part) in zip(axes, parts, strict=True):
        cells = _highest(part, across, up)
        x, y = positions(ax.xaxis, cells[across]), positions(ax.yaxis, cells[up])
        colour_bar(ax, paint(ax, x, y, cells.values), values.name)
        if monitored:
            i, j = np.nonzero(cells.values > 1)
            ax.scatter(x[i], y[j], 9, ALERT, edgecolors="white", linewidths=0.3)
        ax.set(xlabel=text(across), ylabel=text(up))
        caption(ax, title, note, more)
    return figure


def grid_dims(values: xr.DataArray) -> list[Hashable]:
    """The dimensions that are not time, homology or a descriptor's."""
    others = (window_dim(values), "homology", *descriptor_axes(values))
    return [dim for dim in values.dims if dim not in others]


def is_field(values: xr.DataArray) -> bool:
    """Whether it lies on a grid of two numeric dimensions."""
    grid = grid_dims(values)
    return len(grid) == 2 and all(values[dim].dtype.kind in "iuf" for dim in grid)


def _highest(values: xr.DataArray, across: Hashable, up: Hashable) -> xr.DataArray:
    """The greatest value in each of up to `_CELLS` by `_CELLS` patches, block by block."""
    labels = thinned(values, **{str(across): _CELLS, str(up): _CELLS})
    patch = {dim: -(-values.sizes[dim] // _CELLS) for dim in (across, up)}
    known = values.variable.fillna(-np.inf)
    known = known.max([dim for dim in values.dims if dim not in patch]).transpose(across, up)
    cells = known.compute().coarsen(patch, "max", boundary="pad")
    return xr.DataArray(cells, {dim: labels[dim].variable for dim in patch})
