"""Reading files into memory, beside the libraries that people would otherwise use."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from pyarrow import Table, csv, parquet

import tdaflow as tda
from benchmarks import harness
from tdaflow.lazy.tasks import computed_chunks


def noise(*shape):
    return np.random.default_rng(0).normal(20, 5, shape).round(6)


def table(rows, channels):
    times = pd.date_range("2024-01-13", periods=rows, freq="s", unit="s", name="time")
    return pd.DataFrame(noise(rows, channels), times).add_prefix("x").reset_index()


def with_pandas(paths, **spelling):
    frames = [pd.read_csv(path, index_col=0, parse_dates=True, **spelling) for path in paths]
    return pd.concat(frames).sort_index().to_numpy()


def items(collection):
    return [item for block in computed_chunks(collection.blocks) for item in block]


# Each job writes its files, and gives our way to read them and those of the peers.


def plain(folder, rows, channels, files=1):
    whole = Table.from_pandas(table(rows, channels))
    paths = [folder / f"{i:04}.csv" for i in range(files)]
    for i, path in enumerate(paths):
        csv.write_csv(whole.slice(i * rows // files, rows // files), path)
    return lambda: tda.read_csv(folder / "*.csv").values, {"pandas": partial(with_pandas, paths)}


def german(folder, rows):
    spelling = {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y %H:%M:%S"}
    table(rows, 3).to_csv(path := folder / "0.csv", index=False, **spelling)
    return lambda: tda.read_csv(path).values, {"pandas": partial(with_pandas, [path], **spelling)}


def taxi(folder):
    if path := harness.public_data("nab/nyc_taxi.csv"):
        return lambda: tda.read_csv(path).values, {"pandas": partial(with_pandas, [path])}
    return None


def columnar(folder, rows, channels, files=1):
    whole = Table.from_pandas(table(rows, channels))
    for i in range(files):
        part = whole.slice(i * rows // files, rows // files)
        parquet.write_table(part, folder / f"{i:04}.parquet")

    def peer():
        return pd.read_parquet(folder, use_threads=False).set_index("time").sort_index().to_numpy()

    return lambda: tda.read_parquet(folder).values, {"pandas": peer}


def netcdf(folder, files, steps):
    times = pd.date_range("2000", periods=files * steps)
    coords = {"time": times, "lat": np.arange(10.0), "lon": np.arange(20.0)}
    sea = xr.DataArray(noise(len(times), 10, 20), coords, name="sst")
    for i in range(files):
        sea[i * steps : (i + 1) * steps].to_netcdf(folder / f"{i:04}.nc")

    def peer():
        with xr.open_mfdataset(f"{folder}/*.nc") as dataset:
            return dataset["sst"].values

    return lambda: tda.read_netcdf(folder).values, {"xarray": peer}


def ucr(folder, rows, length):
    labelled = np.column_stack((np.arange(rows) % 3, noise(rows, length)))
    np.savetxt(path := folder / "set.tsv", labelled, "%.8g", "\t")
    return lambda: items(tda.read_ucr(path)), {
        "NumPy": lambda: np.loadtxt(path, delimiter="\t")[:, 1:],
        "pandas": lambda: pd.read_csv(path, sep="\t", header=None).to_numpy()[:, 1:],
    }


def uea(folder, rows, length, channels):
    form = ":".join([",".join(["%.8g"] * length)] * channels) + ":1"
    header = f"@dimensions {channels}\n@classLabel true 1\n@data"
    values = noise(rows, length * channels)
    np.savetxt(path := folder / "set.ts", values, form, header=header, comments="")

    def peer():
        lines = path.read_text().replace(":", ",").splitlines()[3:]
        flat = np.loadtxt(lines, delimiter=",")[:, :-1]
        return flat.reshape(rows, channels, length).swapaxes(1, 2)

    return lambda: items(tda.read_ucr(path)), {"NumPy": peer}


def edges(folder, graphs):
    ring = np.tile(np.arange(12), graphs)
    rows = {"graph": np.arange(graphs).repeat(12), "u": ring, "v": (ring + 1) % 12}
    csv.write_csv(Table.from_pydict(rows), path := folder / "edges.csv")

    def peer():
        rows = pd.read_csv(path)
        ends = np.sort(rows[["u", "v"]].to_numpy(), axis=1)
        simple = rows.assign(u=ends[:, 0], v=ends[:, 1]).query("u != v").drop_duplicates()
        return simple.groupby("graph", sort=False).size().to_numpy()

    return lambda: tda.read_edges(path).graph_sizes()["edges"].values, {"pandas": peer}


JOBS = {
    "CSV, NAB's nyc_taxi": taxi,
    "CSV, 500,000 rows of 1 channel": partial(plain, rows=500_000, channels=1),
    "CSV, 500,000 rows of 8 channels": partial(plain, rows=500_000, channels=8),
    "CSV, 1,100,000 rows of 8 channels, lazily": partial(plain, rows=1_100_000, channels=8),
    "CSV, 1,000 rows of 3,000 channels": partial(plain, rows=1000, channels=3000),
    "CSV, 100,000 rows with decimal commas, day first": partial(german, rows=100_000),
    "CSV, 500 files of 100 rows": partial(plain, rows=50_000, channels=3, files=500),
    "Parquet, 500,000 rows of 8 channels": partial(columnar, rows=500_000, channels=8),
    "Parquet, 200 files of 100 rows": partial(columnar, rows=20_000, channels=3, files=200),
    "NetCDF, 50 files of 30 days": partial(netcdf, files=50, steps=30),
    "UCR .tsv, 5,000 series of 300 values": partial(ucr, rows=5000, length=300),
    "UCR .tsv, 20,000 series of 24 values": partial(ucr, rows=20_000, length=24),
    "UEA .ts, 1,000 series of 200 values in 6 channels": partial(
        uea, rows=1000, length=200, channels=6
    ),
    "CSV of edges, 200,000 graphs of 12, without repeats": partial(edges, graphs=200_000),
}


def rows(wanted):
    for job, write in JOBS.items():
        with tempfile.TemporaryDirectory() as folder:
            if wanted(job) and (ways := write(Path(folder))):
                ours, peers = ways
                found = ours()
                for peer in peers.values():
                    np.testing.assert_allclose(found, peer(), rtol=1e-14)
                timed = {name: (peer, len(found)) for name, peer in peers.items()}
                yield harness.compare(job, (ours, len(found)), timed, unit="row")
