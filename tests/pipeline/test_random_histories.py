"""However a folder grows, the outputs end as if its final files had been there from the start.

``TDAFLOW_HISTORIES`` sets how many histories are tried.
"""

import json
import os
from itertools import pairwise
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import tdaflow as tda
from tdaflow.store.place import Place
from tdaflow.store.snapshot import Snapshot
from tests.projects import STEPS, Project, assert_equal_output, small_batches

ROWS = 150
SOURCES = {
    "wide": {"format": "csv"},
    "long": {"format": "csv", "id": "sensor"},
    "by_file": {"format": "csv", "by_file": True},
    "field": {"format": "netcdf"},
}
PREPARATIONS = [
    [],
    [],
    ["standardise", {"difference": {"lag": 2}}],
    [{"resample": {"every": "2h", "fill": "forward"}}],
    ["difference", {"resample": {"every": "90min", "fill": 0.0}}, "standardise"],
]


class Logger:
    """Writes what three sensors have reported so far, and touches only files that change."""

    def __init__(self, folder, layout, rng):
        self.folder, self.layout, self.rng, self.written = folder, layout, rng, {}
        values = rng.normal(size=(ROWS, 3)) * np.where(rng.random((ROWS, 3)) < 0.02, 90, 1)
        hours = np.cumsum(np.where(rng.random(ROWS) < 0.02, 5, 1))
        times = pd.DatetimeIndex(pd.Timestamp("2026") + pd.to_timedelta(hours, "h"), name="time")
        self.truth = pd.DataFrame(values.round(4), times, pd.Index(list("abc"), name="sensor"))
        self.edges = [0, *sorted(rng.choice(range(30, ROWS), rng.integers(4), False)), ROWS]

    def write(self, counts, provisional=False, cut=0):
        rows = self.truth[: max(counts)].where(np.arange(max(counts))[:, None] < counts)
        if provisional:
            rows.iloc[-1] += 1
        parts = {f"{a:03}": rows[a:b] for a, b in pairwise(self.edges) if a < len(rows)}
        if self.layout == "by_file":
            parts = {name: rows[name].dropna().rename("value") for name in rows}
        open_file = self.rng.choice(list(parts)) if self.layout == "by_file" else max(parts)
        for name, part in parts.items():
            content = self._content(part)
            content = content[: len(content) - cut * (name == open_file)]
            if self.written.get(name) != content:
                self.written[name] = content
                ending = "nc" if self.layout == "field" else "csv"
                (self.folder / f"{name}.{ending}").write_bytes(content)

    def _content(self, part):
        if self.layout == "field":
            frames = part.to_numpy()[:, [[0, 1, 2], [2, 0, 1]]] * [[1], [-1]]
            field = xr.DataArray(frames, {"time": part.index}, ("time", "y", "x"), "heat")
            return bytes(field.to_netcdf(engine="scipy"))
        if self.layout == "long":
            part = part.stack().dropna().rename("value")
        return part.to_csv().encode()


def planned(folder, layout, rng):
    project = Project(folder, STEPS, source={**SOURCES[layout], "path": "data"})
    windows = {"size": int(rng.integers(3, 9)), "step": int(rng.integers(1, 4))}
    windows["max_gap"] = [None, "3h"][rng.integers(2)]
    project.steps["persistence"] |= {
        "prepare": PREPARATIONS[rng.integers(len(PREPARATIONS))],
        "windows": windows,
        "hold_back": int(rng.choice([0, 0, 2])),
    }
    one = {"wide": {"channel": "a"}, "long": {"sensor": "b"}, "by_file": {"file": "c"}}.get(layout)
    if layout == "field":
        project.steps["persistence"] |= {"windows": None, "filtration": "cubical"}
    project.steps["describe"]["descriptors"]["betti"] = {"betti_curve": {"resolution": 3}}
    project.steps["monitor"]["baseline"] = 20
    project.steps["pairwise"]["select"] = {"homology": 0, **(one or {})}
    return project


def expected(project):
    """Each output from the Python verbs in memory, with the specs that the runs have fitted."""
    fitted = {
        name: Snapshot.open(Place.at(project.url(name))).record["fitted"]
        for name in ("diagrams", "health", "gram")
    }
    step = project.steps["persistence"]
    series = tda.Catalog(project.folder / "catalog.yaml")["source"].read()
    series = series[: ROWS - step["hold_back"]]
    series = tda.prepare(series, *fitted["diagrams"]["prepare"]).compute()
    items = tda.windows(series, **step["windows"]) if step["windows"] else series
    diagrams = tda.persistence(items, fitted["diagrams"]["filtration"]).compute()
    health = tda.describe(diagrams, fitted["health"]).compute()
    chosen = diagrams.sel(**project.steps["pairwise"]["select"])
    return {
        "diagrams": diagrams,
        "health": health,
        "scores": tda.monitor(health, 20).compute(),
        "gram": tda.pairwise(chosen, fitted["gram"]).compute(),
    }


def live_through(project, logger, rng, run):
    """Let the folder grow, with a run after each change."""
    counts = np.full(3, 45)
    for stop in sorted(rng.integers(45, ROWS + 1, 5)):
        stop = max(counts) + rng.integers(2) if rng.random() < 0.25 else stop
        lags = rng.integers(15, size=3) * (rng.random(3) < 0.3)
        counts = np.clip(stop - lags, counts, ROWS)
        cut = rng.choice([0, 0, 0, 1, 2, 4]) * (logger.layout != "field")
        logger.write(counts, provisional=rng.random() < 0.2, cut=cut)
        until = str(logger.truth.index[rng.integers(40, ROWS)]) if rng.random() < 0.2 else None
        steps = list(("diagrams", "health")[: rng.choice([0, 0, 0, 0, 1, 2])])
        try:
            run(until=until, steps=steps)
        except tda.InputError as error:  # In a file that was rewritten, no line waits.
            if not cut or "field(s)" not in str(error):
                raise
    logger.write(np.full(3, ROWS))


def assert_as_if_fresh(project):
    results = expected(project)
    for name, result in results.items():
        assert_equal_output(project.load(name), result)
        assert tda.verify(project.url(name)) == {}
    lines = (project.folder / "out/events.jsonl").read_text().splitlines()
    told = [json.loads(line) for line in lines]
    for event in tda.events(results["scores"]).to_dict("records"):
        names = event.keys() & {"kind", "channel", "sensor", "file"}
        assert any(
            pd.Timestamp(each["start"]) <= event["end"]
            and event["start"] <= pd.Timestamp(each["end"])
            for each in told
            if all(each[name] == event[name] for name in names)
        ), event


@pytest.mark.filterwarnings("ignore::tdaflow.DataWarning")
@pytest.mark.parametrize("seed", range(int(os.environ.get("TDAFLOW_HISTORIES", "4"))))
def test_any_history_ends_in_the_results_of_its_final_files(tmp_path, seed):
    rng, layout = np.random.default_rng(seed), list(SOURCES)[seed % len(SOURCES)]
    project = planned(tmp_path, layout, rng)
    with small_batches(10), patch("tdaflow.store.diagrams._SMALL_BLOCK", 0):
        live_through(project, Logger(tmp_path / "data", layout, rng), rng, project.run)
        project.run()
    assert {step.status for step in project.run().steps} == {"up to date"}
    assert_as_if_fresh(project)
