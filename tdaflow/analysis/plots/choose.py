"""The plot that suits a result."""

from collections.abc import Callable
from typing import Any

import xarray as xr

from tdaflow.analysis.labels import descriptor_axes, window_dim
from tdaflow.analysis.plots import alerts, curves, diagrams, maps, matrices, timelines
from tdaflow.analysis.plots.bounded import require_array
from tdaflow.analysis.plots.canvas import Figure
from tdaflow.analysis.plots.tracks import Track, stack
from tdaflow.core.errors import InputError, SpecError, choices
from tdaflow.lazy.diagrams import Diagrams, as_diagrams

KINDS: dict[str, tuple[Callable[..., Figure], str | None]] = {
    "diagram": (diagrams.plot_diagram, None),
    "barcode": (diagrams.plot_barcode, None),
    "curves": (curves.plot_curves, "by"),
    "landscape": (curves.plot_landscape, None),
    "image": (curves.plot_image, None),
    "histogram": (curves.plot_histogram, "by"),
    "series": (timelines.plot_series, "signal"),
    "heatmap": (timelines.plot_heatmap, "signal"),
    "scores": (alerts.plot_scores, "signal"),
    "map": (maps.plot_map, None),
    "matrix": (matrices.plot_matrix, None),
    "embedding": (matrices.plot_embedding, "by"),
}
"""Each kind's function, and the option that it takes."""

_TRACKS = {"series": timelines.series_tracks, "heatmap": timelines.heatmap_tracks}
_MOST_TRACKS = 8


def plot(
    result: Any,
    kind: str | None = None,
    variable: str | None = None,
    signal: xr.DataArray | None = None,
    by: Any = None,
) -> Figure:
    """A sensible plot of any result.

    Parameters
    ----------
    result
        `Diagrams`, a DataArray or a Dataset, in memory or lazy.
    kind
        "diagram", "barcode", "curves", "landscape", "image", "histogram", "series", "heatmap",
        "scores", "map", "matrix" or "embedding". By default it follows from the result.
    variable
        The variable of a Dataset to draw. By default, all that run over time, or else the first
        that suits.
    signal
        The series that the result came from, to draw above a plot over time.
    by
        Labels to colour curves, a histogram or an embedding by. By default, the coordinate
        ``label`` if there is one.

    Examples
    --------
    >>> import tdaflow as tda
    >>> tda.plot(tda.Diagrams.from_list([[(0, 1), (1, 3)]])).axes[0].get_ylabel()
    'death'
    """
    if kind is not None and kind not in KINDS:
        raise SpecError(f"There is no kind of plot {kind!r}. {choices(kind, KINDS)}")
    if variable is not None:
        result = variable_of(result, variable)
    if not isinstance(result, xr.Dataset | xr.DataArray):
        result = as_diagrams(result)
    if isinstance(result, xr.Dataset) and not any(kind in (None, k) for k in _own_kinds(result)):
        arrays = [variable_of(result, name) for name in result.data_vars]
        kinds = [_kind(array, by) if array.ndim else None for array in arrays]
        if kind is None and (timed := _tracks(arrays, kinds)):
            return stack(timed, result, signal)
        result = _suited(arrays, kinds, kind)
    kind = kind or _kind(result, by)
    draw, option = KINDS[kind]
    given = {name: value for name, value in (("signal", signal), ("by", by)) if value is not None}
    if unused := given.keys() - {option}:
        name = min(unused)
        suited = ", ".join(each for each, (_, taken) in KINDS.items() if taken == name)
        raise SpecError(f"A plot of kind {kind!r} takes no {name}. These kinds do: {suited}.")
    if option == "by" and by is None and _has_classes(result):
        given["by"] = "label"
    return draw(result, **given)


def _kind(result: Any, by: Any) -> str:
    timed = by is None and result.sizes.get(window_dim(result), 0) > 1
    if isinstance(result, Diagrams):
        return "heatmap" if timed else "diagram"
    if isinstance(result, xr.Dataset):
        return _own_kinds(result)[0]
    require_array(result)
    if matrices.paired_dims(result):
        return "matrix"
    axes = descriptor_axes(result)
    if result.sizes.get("component", 0) > 1 and result.ndim > 1 and not axes:
        return "embedding"
    if not axes:
        return "series" if timed else "map" if by is None and maps.is_field(result) else "histogram"
    if len(axes) > 1 and not str(axes[0]).endswith("layer"):
        return "image"
    if timed or (result[axes[-1]].dtype.kind not in "iuf" and result.dims[0] not in axes):
        return "heatmap"
    return "landscape" if len(axes) > 1 and by is None else "curves"


def _own_kinds(result: xr.Dataset) -> list[str]:
    """The kinds that draw the Dataset as a whole, with the default first."""
    if "monitor" in result.attrs and "score" in result:
        if window_dim(result) in result.dims:
            return ["scores", "map"]
        return ["map"] if maps.is_field(result["score"]) else []
    return ["curves"] if set(curves.BAND) <= set(result.data_vars) else []


def _tracks(arrays: list[xr.DataArray], kinds: list[str | None]) -> list[Track]:
    """The tracks of the variables that run over time."""
    timed = [
        track
        for array, kind in zip(arrays, kinds, strict=True)
        if kind in _TRACKS and window_dim(array) in array.dims
        for track in _TRACKS[kind](array)
    ]
    return timed[:_MOST_TRACKS]


def _suited(arrays: list[xr.DataArray], kinds: list[str | None], kind: str | None) -> xr.DataArray:
    """The first array whose own kind is this one, or else has the axes that this kind draws."""
    if not arrays:
        raise InputError("There is nothing to plot in a Dataset without variables.")
    wanted = {"series": 0, "histogram": 0, "map": 0, "landscape": 2, "image": 2}.get(kind or "", 1)
    misfits = [
        (not array.ndim, own != kind, own == "histogram", len(descriptor_axes(array)) != wanted)
        for array, own in zip(arrays, kinds, strict=True)
    ]
    return arrays[misfits.index(min(misfits))]


def variable_of(result: Any, name: Any) -> xr.DataArray:
    """One variable, which knows what the Dataset knows of its origin."""
    if isinstance(result, xr.DataArray) and result.name == name:
        return result
    known = list(result.data_vars) if isinstance(result, xr.Dataset) else []
    if name not in known:
        raise InputError(f"The result has no variable {name!r}. {choices(name, known)}")
    return result[name].assign_attrs(result.attrs | result[name].attrs)


def _has_classes(result: Any) -> bool:
    """Whether ``label`` sorts a collection into a few groups."""
    labels = result.coords.get("label")
    if isinstance(result, xr.Dataset) or labels is None or labels.ndim != 1:
        return False
    return 1 < labels.to_index().nunique() <= min(8, labels.size // 2)
