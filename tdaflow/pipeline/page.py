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


def page(pipeline: Pipeline) -> str:
    """Shows the last output of the furthest verb that has one, and what led up to it."""
    stored = {
        step.output: (step, snapshot)
        for verb in reversed(_SHOWN)
        for step in pipeline.steps
        if step.verb == verb and (snapshot := Snapshot.find(pipeline.catalog[step.output].place()))
    }
    if not stored:
        raise StoreError(f"{pipeline.path} has no results to show yet. Run it first.")
    parts: dict[str, Any] = {}
    name = list(stored)[-1]
    while name in stored:
        step, snapshot = stored[name]
        parts[_SHOWN[step.verb]], parts["signal"] = read(snapshot), kept_rows(snapshot.place)
        name = step.input
    return html_report(pipeline.path.stem, run=last_report(pipeline.reports), **parts)
