"""A folder with a source, a catalog and a pipeline, and what its outputs should hold."""

from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import xarray as xr
import yaml

import tdaflow as tda
from tdaflow.lazy import chunking, sliding
from tdaflow.pipeline.steps import base
from tests.samples import assert_same

OUTPUTS = ("diagrams", "health", "scores", "gram")
STEPS = {
    "persistence": {
        "input": "source",
        "windows": {"size": 12, "step": 3},
        "filtration": "sublevel",
        "output": "diagrams",
    },
    "describe": {
        "input": "diagrams",
        "descriptors": {"total": "total_persistence"},
        "output": "health",
    },
    "monitor": {"input": "health", "baseline": 30, "events": "events", "output": "scores"},
    "pairwise": {
        "input": "diagrams",
        "select": {"channel": "a", "homology": 0},
        "measure": {"sliced_wasserstein": {"directions": 3}},
        "output": "gram",
    },
}


def table(rows=400):
    """Two noisy channels. Channel a has bursts at rows 150 and 300."""
    values = np.random.default_rng(0).normal(size=(400, 2)).round(3)
    values[150:160, 0] = values[300:310, 0] = [-50, 50] * 5
    times = pd.date_range("2026-01-01", periods=400, freq="h", name="time")
    return pd.DataFrame(values, times, ["a", "b"])[:rows]


class Project:
    def __init__(self, folder, verbs=("persistence", "describe"), out=None, source=None):
        self.folder, self.out = Path(folder), out or str(Path(folder, "out"))
        self.pipeline = self.folder / "pipeline.yaml"
        self.steps = {verb: deepcopy(STEPS[verb]) for verb in verbs}
        self.datasets = {n: {"format": "zarr", "path": self.url(n)} for n in OUTPUTS}
        self.datasets["source"] = source or {"format": "csv", "path": "data/*.csv"}
        self.datasets["events"] = {"format": "jsonl", "path": f"{self.out}/events.jsonl"}
        (self.folder / "data").mkdir(parents=True)
        self.write()

    def write(self):
        steps = [{verb: params} for verb, params in self.steps.items()]
        self.pipeline.write_text(yaml.safe_dump({"steps": steps}, sort_keys=False))
        (self.folder / "catalog.yaml").write_text(yaml.safe_dump({"datasets": self.datasets}))

    def feed(self, rows, name="rows"):
        rows.to_csv(self.folder / "data" / f"{name}.csv")

    def run(self, **options):
        self.write()
        return tda.run(self.pipeline, **options)

    def url(self, name):
        return f"{self.out}/{name}.zarr"

    def load(self, name):
        return tda.load(self.url(name))

    def expected(self, rows):
        """Each output, from the Python verbs in memory, with no store or pipeline."""
        series = xr.DataArray(rows.to_numpy(), {"time": rows.index, "channel": list(rows)})
        diagrams = tda.persistence(
            tda.windows(series, **self.steps["persistence"]["windows"]), tda.Sublevel()
        ).compute()
        health = tda.describe(diagrams, {"total": tda.TotalPersistence()}).compute()
        results = {"diagrams": diagrams, "health": health}
        if "monitor" in self.steps:
            results["scores"] = tda.monitor(health, 30).compute()
        if "pairwise" in self.steps:
            chosen = diagrams.sel(channel="a", homology=0)
            results["gram"] = tda.pairwise(chosen, tda.SlicedWasserstein(3)).compute()
        return {step["output"]: results[step["output"]] for step in self.steps.values()}

    def assert_holds(self, rows):
        for name, result in self.expected(rows).items():
            assert_equal_output(self.load(name), result)

    def files(self):
        """The time of the last change to everything under the output folder."""
        return {path: path.stat().st_mtime_ns for path in Path(self.out).rglob("*")}


def assert_equal_output(actual, expected):
    if "time_other" in expected.dims:  # An entry depends on its tile, up to rounding.
        return xr.testing.assert_allclose(actual, expected, rtol=1e-10)
    return assert_same(actual, expected)


@contextmanager
def small_batches(windows=20):
    """Makes even a short series take several commits."""
    with (
        patch.object(chunking, "items_per_task", return_value=2 * windows),
        patch.object(sliding, "_SLAB_BYTES", 16 * 3 * windows),
        patch.object(base, "TASKS_IN_BATCH", 1),
    ):
        yield
