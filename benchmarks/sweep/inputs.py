"""For each kind of item: real data, integer ties, heavy tails, and a few huge among small ones."""

from dataclasses import dataclass
from functools import cache, cached_property
from itertools import cycle, islice

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import xarray as xr
from numpy.lib.stride_tricks import sliding_window_view
from pyarrow import csv

import tdaflow as tda
from benchmarks.harness import public_data
from benchmarks.peers.graphs import edge_lists

KINDS = ("real", "ties", "heavy tails", "few huge")
HUGE = 5
"""How many items of a thousand are huge. They stand evenly among the others."""


@dataclass(frozen=True, eq=False)
class Items:
    """A list of items, and the form in which the lazy verbs take it.

    Where a file can hold them, ``written(folder)`` gives its catalog entry and a step's settings.
    """

    arrays: list

    def resized(self, count):
        """The first items, repeated if there are too few."""
        return type(self)(list(islice(cycle(self.arrays), count)))

    @cached_property
    def lazy(self):
        return self.arrays


class Diagrams(Items):
    @cached_property
    def lazy(self):
        return tda.Diagrams.from_list(self.arrays)

    def written(self, folder):
        tda.save(self.lazy, folder / "diagrams.zarr")
        return {"format": "zarr", "path": str(folder / "diagrams.zarr")}, {}


class Images(Items):
    def written(self, folder):
        field = xr.DataArray(np.array(self.arrays), dims=("time", "y", "x"), name="field")
        field.assign_coords(time=np.arange(len(field))).to_netcdf(folder / "field.nc")
        return {"format": "netcdf", "path": str(folder / "field.nc")}, {}


class Graphs(Items):
    @cached_property
    def lazy(self):
        return tda.GraphCollection.from_list(self.arrays)

    def written(self, folder):
        distinct = {id(matrix): matrix for matrix in self.arrays}
        edges = {key: np.argwhere(np.triu(matrix)) for key, matrix in distinct.items()}
        lists = [edges[id(matrix)] for matrix in self.arrays]
        u, v = np.concatenate(lists).T
        owners = np.repeat(np.arange(len(lists)), list(map(len, lists)))
        csv.write_csv(pa.table({"graph": owners, "u": u, "v": v}), folder / "edges.csv")
        return {"format": "edges", "path": str(folder / "edges.csv")}, {}


@dataclass(frozen=True, eq=False)
class Windows(Items):
    """Windows at step 1: a list for NumPy and scikit-learn, and their series for the others."""

    series: np.ndarray

    @classmethod
    def of(cls, series, size):
        views = np.moveaxis(sliding_window_view(series, size, axis=0), -1, 1)
        return cls(list(views), series)

    def resized(self, count):
        size = len(self.arrays[0])
        return self.of(self.series[np.arange(count + size - 1) % len(self.series)], size)

    @property
    def settings(self):
        channels = "channel" if self.series.ndim == 2 else None
        return {"size": len(self.arrays[0]), "channels": channels}

    @cached_property
    def lazy(self):
        return tda.windows(self.series, **self.settings)

    def written(self, folder):
        columns = self.series.reshape(len(self.series), -1).T
        table = {"time": np.arange(len(self.series))} | {f"x{k}": x for k, x in enumerate(columns)}
        csv.write_csv(pa.table(table), folder / "series.csv")
        return {"format": "csv", "path": str(folder / "series.csv")}, {"windows": self.settings}


def nbytes(item):
    return sum(map(nbytes, item)) if isinstance(item, list) else item.nbytes


def noise(kind, *shape):
    rng = np.random.default_rng(shape)
    return rng.integers(0, 6, shape).astype(float) if kind == "ties" else rng.standard_cauchy(shape)


def with_huge(small, huge):
    arrays = small.resized(1000).arrays
    arrays[500 // HUGE :: 1000 // HUGE] = [huge(seed) for seed in range(HUGE)]
    return arrays


def walk(*shape):
    return lambda seed: np.random.default_rng(seed).normal(size=shape).cumsum(axis=0)


@cache
def taxi():
    return pd.read_csv(next(public_data("nab").rglob("nyc_taxi.csv")))["value"].to_numpy(float)


def series(kind):
    """Windows of 66 samples, which are 50 points once embedded. A huge one has 1,000."""
    if kind == "few huge":
        return Items(with_huge(series("real"), walk(1016)))
    return Windows.of(taxi() if kind == "real" else noise(kind, 1065), 66)


def sensors(kind):
    """Windows of 40 samples from 8 channels. A huge one has 400 of 300."""
    if kind == "few huge":
        return Items(with_huge(sensors("real"), walk(400, 300)))
    if kind != "real":
        return Windows.of(noise(kind, 1039, 8), 40)
    table = pd.read_csv(min(public_data("skab").rglob("*.csv")), sep=";")
    return Windows.of(np.ascontiguousarray(table.iloc[:, 1:9], float), 40)


def images(kind):
    """Frames of 37 by 49 cells. A huge one has 400 by 400."""
    if kind == "few huge":
        return Items(with_huge(images("real"), walk(400, 400)))
    if kind != "real":
        return Images(list(noise(kind, 1000, 37, 49)))
    with xr.open_dataset(public_data("netcdf/A1B_north_america.nc")) as field:
        return Images(list(field["air_temperature"].values.astype(float)))


def graphs(kind):
    """Adjacency matrices of about 30 vertices. A huge one has 1,000."""

    def matrix(graph):
        return nx.to_numpy_array(graph, dtype=bool)

    def hubs(size):
        return lambda seed: matrix(nx.barabasi_albert_graph(size, 2, seed))

    if kind == "few huge":
        return Graphs(with_huge(graphs("real"), hubs(1000)))
    if kind == "ties":
        return Graphs([matrix(nx.random_regular_graph(4, 30, seed)) for seed in range(100)])
    if kind == "heavy tails":
        return Graphs([hubs(30)(seed) for seed in range(100)])
    molecules = edge_lists(public_data("tu/NCI1.zip"))[::4]
    return Graphs([matrix(nx.Graph(edges.T.tolist())) for _, edges in molecules])


def diagrams(kind):
    """About 20 bars each, the real ones from H1 of 100 points. A huge one has 2,000."""

    def drawn(births, lifetimes):
        return np.stack([births, births + lifetimes], axis=-1)

    rng = np.random.default_rng(0)
    if kind == "few huge":
        small = diagrams("real")
        bars = np.concatenate(small.arrays)
        return Diagrams(with_huge(small, lambda _: rng.choice(bars, 2000, replace=False)))
    if kind == "ties":
        return Diagrams(list(drawn(*rng.integers(1, 9, (2, 1000, 20)).astype(float))))
    if kind == "heavy tails":
        return Diagrams(list(drawn(*rng.pareto(1.1, (2, 1000, 20)))))
    rips = tda.Rips(1, embedding=tda.Takens(3, 8))
    found = tda.persistence(tda.windows(taxi(), 116), rips).to_list()
    return Diagrams([found[index] for index in rng.permutation(len(found))])


def diagram_pairs(kind):
    """Two diagrams for each item, as if of H0 and H1."""
    singles = diagrams(kind).arrays
    others = singles[1000 // HUGE :] + singles[: 1000 // HUGE]
    return Diagrams([list(pair) for pair in zip(singles, others, strict=True)])
