"""The HTML page of a pipeline's results."""

from typing import Any

from tdaflow.analysis import html_report
from tdaflow.core.errors import StoreError
from tdaflow.pipeline.definition import Pipeline
from tdaflow.pipeline.report import last_report
from tdaflow.pipeline.rows import kept_rows
from tdaflow.store.snapshot import Snapshot
from tdaflow.store.verbs import read

_SHOWN = {"monitor": "monitored", "describe": "features", "persistence": "diagrams"}
_OTHERS = ("pairwise", "embed", "score")


def page(pipeline: Pipeline) -> str:
    """Shows the furthest step towards alerts, what led up to it, and every matrix and model."""
    stored = {
        step.output: (step, snapshot)
        for step in pipeline.steps
        if step.verb in (*_SHOWN, *_OTHERS)
        and (snapshot := Snapshot.find(pipeline.catalog[step.output].place()))
    }
    if not stored:
        raise StoreError(f"{pipeline.path} has no results to show yet. Run it first.")
    others = {name: read(each) for name, (step, each) in stored.items() if step.verb in _OTHERS}
    parts: dict[str, Any] = {"others": others, "run": last_report(pipeline.reports)}
    furthest = (
        name for verb in _SHOWN for name in reversed(stored) if stored[name][0].verb == verb
    )
    name = next(furthest, None)
    while name in stored:
        step, snapshot = stored[name]
        parts[_SHOWN[step.verb]], parts["signal"] = read(snapshot), kept_rows(snapshot.place)
        name = step.input
    return html_report(pipeline.path.stem, **parts)
