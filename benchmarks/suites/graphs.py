"""Graph filtrations against gudhi, readers against their usual peers, and peak memory."""

import subprocess
import sys
import tempfile
from functools import cache, partial
from itertools import islice
from pathlib import Path

import networkx as nx
import numpy as np
import pyarrow as pa
from pyarrow import csv

import tdaflow as tda
from benchmarks.harness import Row, compare, public_data
from benchmarks.peers.filtrations import correlation
from benchmarks.peers.graphs import edge_lists, filtered, heat, jaccard, path_rips, ricci
from tdaflow.core.memory import format_bytes

PEERS = {
    "heat kernel signature": "NumPy and gudhi",
    "Jaccard index": "NumPy and gudhi",
    "Ricci curvature": "POT and gudhi",
    "shortest-path Rips": "SciPy and redzed-tda",
}


def by_gudhi(graphs, **options):
    return [filtered(*graph, **options) for graph in graphs]


def paths_by_redzed(graphs):
    return [path_rips(*graph) for graph in graphs]


def ours(data, spec):
    return lambda: tda.persistence(data, spec).compute()


def filtration_rows(wanted):
    by, reddit = tda.GraphFiltration, "REDDIT-BINARY"
    extended, filled = (partial(by_gudhi, **{flag: True}) for flag in ("extended", "clique"))
    # The peer takes every n-th graph, where it is slow.
    jobs = [
        ("degree", reddit, by(), by_gudhi, 4, 10),
        ("degree", "NCI1", by(), by_gudhi, 2, 10),
        ("extended degree", reddit, by(extended=True), extended, 8, 5),
        ("extended degree", "PROTEINS", by(extended=True), extended, 1, 5),
        ("heat kernel signature", "PROTEINS", by("hks"), partial(by_gudhi, on_vertices=heat), 1, 2),
        ("Jaccard index", "IMDB-BINARY", by("jaccard"), partial(by_gudhi, on_edges=jaccard), 1, 2),
        ("Ricci curvature", "NCI1", by("ricci"), partial(by_gudhi, on_edges=ricci), 40, 2),
        ("Ricci curvature", "PROTEINS", by("ricci"), partial(by_gudhi, on_edges=ricci), 20, 2),
        ("clique complex", "PROTEINS", by(clique=True), filled, 1, 2),
        ("clique complex", reddit, by(clique=True), filled, 4, 2),
        ("shortest-path Rips", "NCI1", tda.GraphRips(), paths_by_redzed, 4, 2),
    ]
    loaded = cache(lambda path: (tda.read_tu(path), edge_lists(path)))
    for title, name, spec, peer, every, target in jobs:
        if wanted(job := f"{title}, {name}") and (path := public_data(f"tu/{name}.zip")):
            graphs, lists = loaded(path)
            # By size, so that the peer's share has the mix of the whole.
            share = sorted(lists, key=lambda graph: graph[1].size)[every // 2 :: every]
            theirs = {PEERS.get(title, "gudhi"): (partial(peer, share), len(share))}
            yield compare(job, (ours(graphs, spec), len(graphs)), theirs, target, "graph")
    if wanted(job := "clique complex through gudhi, 40,000 edges"):
        large = [nx.powerlaw_cluster_graph(20_000, 2, 0.5, seed) for seed in range(4)]
        lists = [(len(graph), np.array(graph.edges).T) for graph in large]
        mine = ours(tda.GraphCollection.from_list(large), by(clique=True))
        yield compare(job, (mine, 4), {"gudhi": (partial(filled, lists), 4)}, 0.9, "graph")


def reading_rows(wanted, folder):
    spec = tda.GraphFiltration()
    job = "archive to diagrams, REDDIT-BINARY"
    if wanted(job) and (path := public_data("tu/REDDIT-BINARY.zip")):
        peers = {"Arrow and gudhi": (lambda: by_gudhi(edge_lists(path)), 1)}
        yield compare(job, (lambda: ours(tda.read_tu(path), spec)(), 1), peers, unit="run")

    def arrays(graph):
        number = {vertex: index for index, vertex in enumerate(graph)}
        return len(graph), np.array([(number[u], number[v]) for u, v in graph.edges]).T

    graphs = [nx.barabasi_albert_graph(200, 2, seed) for seed in range(60)]
    for name, write, theirs, mine in (
        ("GraphML", nx.write_graphml, nx.read_graphml, tda.read_graphml),
        ("GML", nx.write_gml, nx.read_gml, tda.read_gml),
    ):
        if wanted(job := f"{name} files to diagrams, 200 vertices"):
            paths = [folder / f"{index}.{name.lower()}" for index in range(len(graphs))]
            for graph, path in zip(graphs, paths, strict=True):
                write(graph, path)

            def peer(paths=paths, read=theirs):
                by_gudhi(arrays(read(path)) for path in islice(paths, 20))

            def own(read=mine):
                ours(read(folder), spec)()

            yield compare(job, (own, len(paths)), {"NetworkX and gudhi": (peer, 20)}, unit="graph")
    if wanted(job := "NetworkX graphs to diagrams, 200 vertices"):
        peers = {"gudhi": (lambda: by_gudhi(map(arrays, graphs * 5)), 300)}
        yield compare(job, (ours(graphs * 5, spec), 300), peers, unit="graph")


def correlation_rows(wanted):
    if wanted(job := "correlation networks, 100 samples of 30 channels"):
        series = np.random.default_rng(0).normal(size=(5000, 30))
        windows = tda.windows(series, 100, 2, channels="channel")

        spec = tda.CorrelationNetwork()
        peer = partial(correlation(spec), [series[i : i + 100] for i in range(0, 2000, 2)])
        mine = ours(windows, spec), len(windows)
        yield compare(job, mine, {"SciPy and redzed-tda": (peer, 1000)}, unit="window")


TO_STORE = """
import resource, sys, time, dask, tdaflow as tda
dask.config.set(scheduler="synchronous")
start = time.perf_counter()
graphs = getattr(tda, sys.argv[1])(sys.argv[2])
tda.save(tda.persistence(graphs, tda.GraphFiltration()), sys.argv[3])
status = open("/proc/self/status").read() if sys.platform == "linux" else None
# On Linux, ru_maxrss starts from the parent's size.
peak = status and 1024 * int(status.split("VmHWM:")[1].split()[0])
print(peak or resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter() - start)
"""


def to_store(reader, graphs, vertices, edges):
    """The peak resident bytes and the seconds of a process that stores random graphs' diagrams."""
    owners = np.repeat(np.arange(graphs), edges)
    u, v = np.random.default_rng(0).integers(1, vertices + 1, (2, len(owners))) + owners * vertices
    with tempfile.TemporaryDirectory() as folder:
        if reader == "read_tu":
            bare = csv.WriteOptions(include_header=False)
            indicator = np.repeat(np.arange(1, graphs + 1), vertices)
            csv.write_csv(pa.table({"u": u, "v": v}), f"{folder}/G_A.txt", bare)
            csv.write_csv(pa.table({"id": indicator}), f"{folder}/G_graph_indicator.txt", bare)
        else:
            csv.write_csv(pa.table({"graph": owners, "u": u, "v": v}), f"{folder}/edges.csv")
        command = [sys.executable, "-c", TO_STORE, reader, folder, f"{folder}/out.zarr"]
        peak, seconds = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.split()
    return int(peak), float(seconds)


def memory_rows(wanted):
    many, one = ((10**6, 10, 12), (250_000, 10, 12)), ((1, 10**6, 10**7), (1, 250_000, 2_500_000))
    for title, reader, (whole, quarter) in (
        ("a million graphs of 12 edges, TU", "read_tu", many),
        ("a million graphs of 12 edges, CSV", "read_edges", many),
        ("one graph of ten million edges, CSV", "read_edges", one),
    ):
        if wanted(job := f"peak memory, {title} to a store"):
            (peak, seconds), (less, _) = to_store(reader, *whole), to_store(reader, *quarter)
            peer = f"4 × {format_bytes(less)}, the peak for a quarter of the input"
            yield Row(job, f"{format_bytes(peak)}, {seconds:.1f} s", peer, 4 * less / peak)


def rows(wanted):
    yield from filtration_rows(wanted)
    with tempfile.TemporaryDirectory() as folder:
        yield from reading_rows(wanted, Path(folder))
    yield from correlation_rows(wanted)
    yield from memory_rows(wanted)
