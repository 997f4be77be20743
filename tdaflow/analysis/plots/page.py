"""One self-contained HTML page on the state of a pipeline."""

import base64
import io
import json
from collections.abc import Iterator, Mapping
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from tdaflow.analysis.labels import descriptor_axes, instants, window_dim
from tdaflow.analysis.monitoring.episodes import events
from tdaflow.analysis.plots.bounded import COLUMNS, entries, thinned
from tdaflow.analysis.plots.canvas import Figure, panels
from tdaflow.analysis.plots.choose import plot, variable_of
from tdaflow.analysis.plots.diagrams import draw_diagram, extent, gather, plot_diagram
from tdaflow.analysis.plots.focus import Focus
from tdaflow.analysis.plots.maps import is_field, plot_map
from tdaflow.analysis.plots.timelines import plot_heatmap, plot_series, series_tracks
from tdaflow.analysis.plots.tracks import SERIES, leading_dim, stack
from tdaflow.lazy.describe import describe
from tdaflow.lazy.diagrams import Diagrams
from tdaflow.lazy.fit import fit
from tdaflow.vectors.norms import TotalPersistence

_EVENTS, _VARIABLES, _ITEMS = 50, 3, 100


class Picture(NamedTuple):
    heading: str
    figure: Figure
    note: str = ""


def html_report(
    title: str = "tdaflow report",
    signal: xr.DataArray | None = None,
    diagrams: Diagrams | None = None,
    features: xr.Dataset | xr.DataArray | None = None,
    monitored: xr.Dataset | None = None,
    run: Mapping[str, Any] | None = None,
    others: Mapping[str, xr.DataArray | xr.Dataset] | None = None,
) -> str:
    """A page that shows whichever of these are given. It has no script and requests nothing.

    Parameters
    ----------
    signal, diagrams, features, monitored
        A series, and the results of `persistence`, `describe` and `monitor` on it.
    run
        The report of the last run, as JSON data.
    others
        More results by name, such as a matrix and its models. Each gets its usual plot, except
        that of `cross_validate`, which gives its score.

    Examples
    --------
    >>> import tdaflow as tda
    >>> "<h1>Pumps &amp; valves</h1>" in tda.html_report("Pumps & valves", run={"new": 3})
    True
    """
    from jinja2 import Environment, StrictUndefined

    table, focus = None, Focus({}, {})
    if monitored is not None:
        table = events(monitored)
        focus = Focus.on_highest(monitored, table)
    pictures = list(_pictures(signal, diagrams, _arrays(features), monitored, focus))
    facts = _facts(diagrams, features, monitored)
    for name, result in (others or {}).items():
        if isinstance(result, xr.DataArray) and "measure" in result.attrs:
            facts[name] = json.loads(result.attrs["measure"])
        if "fold_score" in getattr(result, "data_vars", ()):
            folds = result["fold_score"].size
            facts[name] = f"{result.attrs['metric']} {float(result['score']):.3f} in {folds} folds"
        else:
            pictures.append(Picture(name, plot(result)))
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(png=_png, cell=_cell)
    template = files(__package__).joinpath("page.html").read_text("utf-8")
    return environment.from_string(template).render(
        title=title,
        facts=facts,
        pictures=pictures,
        events=table,
        latest=None if table is None else table[::-1].head(_EVENTS).round({"peak": 2}),
        run=run,
        most=_ITEMS,
    )


def _pictures(
    signal: xr.DataArray | None,
    diagrams: Diagrams | None,
    arrays: list[xr.DataArray],
    monitored: xr.Dataset | None,
    focus: Focus,
) -> Iterator[Picture]:
    """Where there are many series, the pictures follow the one with the highest alert."""
    diagrams, *arrays = map(focus.select, (diagrams, *arrays))
    if signal is not None and entries(signal, [leading_dim(signal)], SERIES).note:
        signal = focus.select(signal)
    if monitored is not None:
        heading = "Alerts" if signal is None else "Signal and alerts"
        note = focus.note(signal, "The signal of")
        yield Picture(heading, plot(monitored, signal=signal), note)
        if is_field(variable_of(monitored, "score")):
            yield Picture("Where", plot_map(monitored))
    elif signal is not None:
        yield Picture("Signal", plot_series(signal))

    windows = diagrams if diagrams is not None and _is_timed(diagrams) else None
    yield from _over_time(windows, list(filter(_is_timed, arrays)), focus)
    if windows is not None and (figure := _side_by_side(windows, focus)):
        yield Picture("The highest alert, beside a usual window", figure, focus.note(windows))
    elif windows is not None:
        yield Picture("The latest window", plot_diagram(windows.isel({window_dim(windows): -1})))
    elif diagrams is not None:
        yield Picture("Diagrams", plot_diagram(diagrams))
    timeless = [array for array in arrays if array.ndim and not _is_timed(array)]
    for array in timeless[:_VARIABLES]:
        yield Picture(str(array.name or "Features"), plot(array))


def _over_time(
    windows: Diagrams | None, arrays: list[xr.DataArray], focus: Focus
) -> Iterator[Picture]:
    """Persistence and Betti curves: the features' own, or else made from the diagrams."""
    scalars = [array for array in arrays if not descriptor_axes(array)][:_VARIABLES]
    if not scalars and windows is not None:
        dim = window_dim(windows)
        first = {each: slice(SERIES) for each in windows.dims if each != dim}
        few = thinned(windows.isel(first), **{dim: COLUMNS}).compute()
        scalars = [describe(few, fit(TotalPersistence(), few))]
    if scalars:
        figure = stack([each for a in scalars for each in series_tracks(a)], scalars[0], None)
        yield Picture("Persistence over time", figure, focus.note(scalars[0]))
    bettis = (a for a in arrays if "betti_curve" in json.loads(a.attrs.get("descriptor", "{}")))
    if (curves := next(bettis, windows)) is not None:
        yield Picture("Betti curves over time", plot_heatmap(curves), focus.note(curves))


def _side_by_side(diagrams: Diagrams, focus: Focus) -> Figure | None:
    """The focus's windows on one scale, if the diagrams have them."""
    dim, drawn = window_dim(diagrams), {}
    for name, score in focus.scores.items():
        at = instants(diagrams[dim]).get_indexer_for(instants(score[dim]))[-1]
        if at >= 0:
            title = f"{name}: {diagrams[dim].to_index()[at]}, score {float(score):.3g}"
            drawn[title], _ = gather(diagrams.isel({dim: at}))
    if len(drawn) < 2:
        return None
    figure, axes = panels(1, 2, (5, 4.4))
    span = extent([layer for layers in drawn.values() for layer in layers])
    for ax, (title, layers) in zip(axes, drawn.items(), strict=True):
        draw_diagram(ax, layers, span, title)
    return figure


def _is_timed(result: Any) -> bool:
    return window_dim(result) in result.dims


def _arrays(features: xr.Dataset | xr.DataArray | None) -> list[xr.DataArray]:
    if isinstance(features, xr.Dataset):
        return [variable_of(features, name) for name in features.data_vars]
    return [] if features is None else [features]


def _facts(*results: Any) -> dict[str, Any]:
    """What the results say of their origin."""
    given = [result for result in results if result is not None]
    attrs = {key: value for result in given for key, value in result.attrs.items()}
    facts = {"input": attrs["input"]} if "input" in attrs else {}
    facts |= {key: json.loads(attrs[key]) for key in ("windows", "filtration") if key in attrs}
    if given and (dim := window_dim(given[-1])) in given[-1].coords and given[-1].sizes.get(dim):
        times = given[-1][dim].to_index()
        facts = {"period": f"{times[0]} to {times[-1]}, {len(times):,} windows", **facts}
    if "monitor" in attrs:
        settings = json.loads(attrs["monitor"])
        facts["baseline"] = " to ".join(settings["period"])
        facts["false-alarm rate"] = f"{settings['false_alarm_rate']:g}"
    return facts


def _png(figure: Figure) -> str:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=130, metadata={"Software": None})
    return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()


def _cell(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, float):
        return "" if np.isnan(value) else f"{value:,.10g}"
    return "" if value is None else str(value)
