"""Kernel and distance matrices, and the embeddings that come from them."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from tdaflow.analysis.labels import labels_of
from tdaflow.analysis.plots.bounded import entries, label, require_array, thinned
from tdaflow.analysis.plots.canvas import (
    COLOURS,
    MUTED,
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
from tdaflow.core.jit import Floats, Ints

_ROWS, _POINTS, _LARGEST_DISC = 500, 20_000, 900


def plot_matrix(matrix: xr.DataArray, ax: Axes | None = None) -> Figure:
    """A matrix from `pairwise`: up to 500 evenly spaced rows and columns.

    Examples
    --------
    >>> import tdaflow as tda
    >>> distances = tda.pairwise([[(0, 1)], [(0, 2)], []], tda.BettiDistance())
    >>> tda.plot_matrix(distances).axes[0].get_ylabel()
    'sample'
    """
    require_array(matrix)
    if matrix.ndim < 2:
        raise InputError("A matrix needs two dimensions. Let tdaflow.plot choose the kind.")
    rows, columns = paired_dims(matrix) or map(str, matrix.dims[-2:])
    few = thinned(matrix, **{rows: _ROWS, columns: _ROWS}).transpose(..., columns, rows)
    note = "" if few.size == matrix.size else f"{few.sizes[rows]} of {matrix.sizes[rows]:,} rows"
    parts, more = entries(few, (rows, columns))
    figure, axes = side_by_side(len(parts), (5.6, 4.4), ax)
    for ax, (title, part) in zip(axes, parts, strict=True):
        x, y = positions(ax.xaxis, part[columns]), positions(ax.yaxis, part[rows])
        colour_bar(ax, paint(ax, x, y, part.values), matrix.name)
        ax.set(xlabel=text(columns), ylabel=text(rows), box_aspect=1)
        ax.invert_yaxis()
        caption(ax, title, note, more)
    return figure


def plot_embedding(embedding: xr.DataArray, by: Any = None, ax: Axes | None = None) -> Figure:
    """The first two components of ``(item, component)``, coloured by label.

    ``by`` is a coordinate's name or one label for each item. By default it is the coordinate
    ``label``, if there is one. Items at one place make a larger disc, with a ring for each label.

    Examples
    --------
    >>> import tdaflow as tda, xarray as xr
    >>> points = xr.DataArray([[0, 1], [1, 0], [2, 2]], dims=("graph", "component"))
    >>> tda.plot_embedding(points, by=["a", "b", "a"]).axes[0].get_xlabel()
    'component 0'
    """
    require_array(embedding)
    component = "component" if "component" in embedding.dims else embedding.dims[-1]
    others = [dim for dim in embedding.dims if dim != component]
    if not others or embedding.sizes[component] < 2:
        raise InputError(
            f"An embedding has items and two or more components, not {dict(embedding.sizes)}. "
            "Compute more components, or let tdaflow.plot choose the kind."
        )
    dim = next((each for each in others if each != "homology"), others[0])
    if by is None and "label" in embedding.coords and embedding["label"].dims == (dim,):
        by = "label"
    count = embedding.sizes[dim]
    labels = labels_of(embedding, np.zeros(count) if by is None else by, dim)
    few = embedding.isel({component: slice(2)}).assign_coords(_group=labels)
    few = thinned(few, **{str(dim): _POINTS}).transpose(..., dim, component)
    parts, more = entries(few, (dim, component))
    figure, axes = side_by_side(len(parts), (6.2, 4.6), ax)
    for ax, (title, part) in zip(axes, parts, strict=True):
        _scatter(ax, part.values, part["_group"].values, None if by is None else labels.name)
        across, up = (text(label(component, value)) for value in part[component].values)
        ax.set(xlabel=across, ylabel=up)
        caption(ax, title, "" if len(part) == count else f"{len(part):,} of {count:,}", more)
    return figure


def _scatter(ax: Axes, points: Floats, labels: Any, name: Hashable) -> None:
    """A few labels get a colour each, and many get a scale."""
    codes, groups = pd.factorize(labels, sort=True)
    rows, depths = _discs(points, codes)
    x, y = points[rows].T
    size, deepest = np.clip(4000 / len(points), 3, 30), depths.max(initial=1)
    sizes = size * (1 + (depths - 1) * min(1, _LARGEST_DISC / size / deepest))
    style: Any = {"s": sizes, "alpha": 0.75 if deepest == 1 else 1, "linewidths": 0}
    if len(groups) > len(COLOURS):
        shades, scale = (labels, name) if groups.dtype.kind in "iuf" else (codes, f"{name}, ranked")
        colour_bar(ax, ax.scatter(x, y, c=shades[rows], **style), scale)
        return
    shades = {code: MUTED if code < 0 else colour(code) for code in np.unique(codes).tolist()}
    ax.scatter(x, y, c=[shades[code] for code in codes[rows].tolist()], **style)
    handles = {
        "no label" if code < 0 else label(name, groups[code]): ax.scatter([], [], 20, shade)
        for code, shade in shades.items()
    }
    legend(ax, handles if name else {})


def _discs(points: Floats, codes: Ints) -> tuple[Ints, Ints]:
    """A row for each label at each place, in the order of drawing, and the points it stands for.

    Those include the points of the discs on top of it, so each label shows as a ring.
    """
    table = pd.DataFrame(points, columns=["x", "y"]).dropna()
    table = ((table - table.min()) / (table.max() - table.min()).max()).fillna(0).round(3)
    table = table.assign(code=codes[table.index], row=table.index)
    discs = table.groupby(["x", "y", "code"])["row"].agg(["first", "size"]).sort_values("size")
    discs["depth"] = discs.groupby(["x", "y"])["size"].cumsum()
    # Shuffled, because items often come sorted by label, and the last would cover the others.
    discs = discs.sample(frac=1, random_state=0).sort_values("depth", ascending=False)
    return discs["first"].to_numpy(np.int64), discs["depth"].to_numpy(np.int64)


def paired_dims(array: xr.DataArray) -> tuple[str, str] | None:
    """The rows and columns, if this is a result of `pairwise`."""
    pairs = ((str(dim), f"{dim}_other") for dim in array.dims)
    return next((pair for pair in pairs if pair[1] in array.dims), None)
