"""Whole commands, on every core: fixed costs, appends, and growth with the length of a series."""

import os
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from benchmarks.harness import Row, duration, process
from tdaflow.core.memory import format_bytes

BARE = "import xarray, dask.array, zarr"
CATALOG = """
datasets:
  signal: {format: csv, path: data/*.csv}
  diagrams: {format: zarr, path: out/diagrams.zarr}
  health: {format: zarr, path: out/health.zarr}
  scores: {format: zarr, path: out/scores.zarr}
"""
PIPELINE = """
steps:
  - persistence:
      input: signal
      windows: {size: 66}
      filtration: {rips: {embedding: {dimension: 3, delay: 8}}}
      output: diagrams
  - describe: {input: diagrams, descriptors: {total: total_persistence}, output: health}
  - monitor: {input: health, baseline: 5000, output: scores}
"""


class Project:
    """A noisy sine in CSV files, to Rips diagrams of 50 points, total persistence and alerts."""

    def __init__(self, folder, windows):
        self.folder, self.rows = Path(folder), 0
        (self.folder / "data").mkdir(parents=True)
        (self.folder / "catalog.yaml").write_text(CATALOG)
        (self.folder / "pipeline.yaml").write_text(PIPELINE)
        self.add(windows + 65, "first")

    def add(self, count, name):
        at = np.arange(self.rows, self.rows + count)
        values = np.sin(at / 6.4) + 0.2 * np.random.default_rng(self.rows).normal(size=count)
        times = np.datetime64("2026-01-01", "s") + at
        with (self.folder / f"data/{name}.csv").open("ab") as file:
            options = csv.WriteOptions(include_header=not file.tell())
            csv.write_csv(pa.table({"time": times, "value": values.round(6)}), file, options)
        self.rows += count

    def run(self, **environment):
        return process("-m", "tdaflow", "run", "-q", self.folder / "pipeline.yaml", **environment)

    def append(self, name):
        self.add(100, name)
        return self.run()

    def complete(self):
        """Give the last value of the first file another digit, as a logger might."""
        with (self.folder / "data/first.csv").open("r+b") as file:
            file.seek(-1, os.SEEK_END)
            file.write(b"1\n")
        return self.run()


def best(job, times=5):
    return min(job()[0] for _ in range(times))


def rows(wanted):
    with tempfile.TemporaryDirectory() as folder:
        bare = best(lambda: process("-c", BARE))

        def against_import(name, seconds, most):
            return Row(
                name, duration(seconds), f"`{BARE}` {duration(bare)}", bare / seconds, 1 / most
            )

        small, large = Project(f"{folder}/small", 10**4), Project(f"{folder}/large", 10**6)
        if wanted(name := "`tdaflow --help`"):
            yield against_import(name, best(lambda: process("-m", "tdaflow", "--help")), 0.5)
        if wanted(name := "first run after installing, 10,000 windows"):
            cold = Project(f"{folder}/cold", 10**4)
            yield against_import(name, cold.run(NUMBA_CACHE_DIR=f"{folder}/cache")[0], 20)
        small.run()
        if wanted(name := "run with nothing new"):
            yield against_import(name, best(small.run), 2)
        million, _ = large.run()
        if wanted(name := "the last row completed, a million windows stored"):
            few, many = (best(project.complete, 3) for project in (small, large))
            yield Row(name, duration(many), f"10,000 stored {duration(few)}", few / many, 0.5)
        for how, names in (("to the one file", ["first"] * 3), ("as a new file", "abc")):
            if wanted(name := f"100 rows {how}, a million windows stored"):
                few, many = (min(p.append(n)[0] for n in names) for p in (small, large))
                yield Row(name, duration(many), f"10,000 stored {duration(few)}", few / many, 0.5)
        if wanted(name := "ten million windows of 50 points"):
            seconds, peak = Project(f"{folder}/huge", 10**7).run()
            tenfold = f"10 × a million windows, {duration(million)}"
            yield Row(f"{name}: time", duration(seconds), tenfold, 10 * million / seconds, 1)
            yield Row(f"{name}: peak memory", format_bytes(peak), "1 GB", 1e9 / peak, 1)
