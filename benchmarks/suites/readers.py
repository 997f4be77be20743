"""Reading tables into a series in memory, beside pandas with its date parsing."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from pyarrow import Table, csv

import tdaflow as tda
from benchmarks import harness


def table(rows, channels):
    values = np.random.default_rng(0).normal(20, 5, (rows, channels)).round(6)
    times = pd.date_range("2024-01-13", periods=rows, freq="s", unit="s", name="time")
    return pd.DataFrame(values, times).add_prefix("x").reset_index()


def plain(folder, rows, channels, files=1):
    whole = Table.from_pandas(table(rows, channels))
    for i in range(files):
        csv.write_csv(whole.slice(i * rows // files, rows // files), folder / f"{i:04}.csv")
    return {}


def german(folder, rows):
    spelling = {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y %H:%M:%S"}
    table(rows, 3).to_csv(folder / "0.csv", index=False, **spelling)
    return spelling


def with_pandas(paths, **spelling):
    frames = [pd.read_csv(path, index_col=0, parse_dates=True, **spelling) for path in paths]
    return pd.concat(frames).sort_index()


def compare(job, source, paths, **spelling):
    expected = with_pandas(paths, **spelling)

    def ours():
        return tda.read_csv(source).values

    np.testing.assert_allclose(ours(), expected, rtol=1e-14)
    peers = {"pandas": (partial(with_pandas, paths, **spelling), len(expected))}
    return harness.compare(job, (ours, len(expected)), peers, unit="row")


JOBS = {
    "CSV, 500,000 rows of 1 channel": partial(plain, rows=500_000, channels=1),
    "CSV, 500,000 rows of 8 channels": partial(plain, rows=500_000, channels=8),
    "CSV, 1,100,000 rows of 8 channels, lazily": partial(plain, rows=1_100_000, channels=8),
    "CSV, 100,000 rows with decimal commas, day first": partial(german, rows=100_000),
    "CSV, 500 files of 100 rows": partial(plain, rows=50_000, channels=3, files=500),
}


def rows(wanted):
    job = "CSV, NAB's nyc_taxi"
    if wanted(job) and (path := harness.public_data("nab/nyc_taxi.csv")):
        yield compare(job, path, [path])
    for job, write in JOBS.items():
        if wanted(job):
            with tempfile.TemporaryDirectory() as name:
                folder = Path(name)
                spelling = write(folder)
                yield compare(job, folder / "*.csv", sorted(folder.iterdir()), **spelling)
