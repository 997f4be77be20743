"""What tiling, storing and streaming a matrix cost, on threads and on a real cluster."""

import math
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import dask
import dask.array as da
import numpy as np
import psutil
from distributed import Client

import tdaflow as tda
from benchmarks.harness import Row, compare, duration
from tdaflow.analysis.models.products import symmetric_times

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def rows(wanted):
    jobs = {
        "2,000 by 2,000 Betti matrix, lazy": overhead,
        "graph for a million diagrams": million,
        "save after appending 1% to 4,000 diagrams": append,
        "a pass of kernel PCA over a stored 8,000 by 8,000": streamed,
        "save of 10,000 by 10,000, two workers": scaling,
    }
    return (job(name) for name, job in jobs.items() if wanted(name))


def diagrams(count, bars=30):
    """Diagrams whose bars lengthen with a hidden ``scale``."""
    rng = np.random.default_rng(0)
    scale = rng.uniform(0.1, 0.3, count)
    births = rng.uniform(size=(count, bars))
    deaths = births + scale[:, None] * rng.exponential(size=births.shape)
    return tda.Diagrams.from_list(np.stack([births, deaths], axis=2), coords={"scale": scale})


def overhead(name):
    some, measure = diagrams(2000), tda.BettiDistance()
    eager = {"one eager call": (lambda: measure(some), 1)}
    return compare(name, (lambda: tda.pairwise(some, measure).compute(), 1), eager, None, "matrix")


def million(name):
    many = diagrams(1000)[np.arange(10**6) % 1000]

    def build():
        return tda.pairwise(many, tda.BettiKernel(), dtype="float32")

    def by_delayed(side=30):
        def tile(i, j):
            return da.from_delayed(dask.delayed(max)(i, j), (4096, 4096), np.float32)

        return da.block([[tile(i, j) for j in range(side)] for i in range(side)])

    graph = build().data
    tiles = math.prod(graph.numblocks)
    row = compare(
        name, (build, 1), {"the same by dask.delayed": (by_delayed, 900 / tiles)}, None, "graph"
    )
    return Row(name, f"{row.ours} of {len(graph.dask):,} tasks", row.peer, row.ratio)


def append(name):
    some, measure = diagrams(4040), tda.SlicedWasserstein()
    with TemporaryDirectory() as folder, dask.config.set(scheduler="synchronous"):
        measure(some[:2])
        whole, grown = (
            elapsed(tda.pairwise(part, measure), folder) for part in (some[:4000], some)
        )
    return Row(name, duration(grown), f"the first save {duration(whole)}", whole / grown)


def streamed(name):
    with TemporaryDirectory() as folder:
        lazy = tda.pairwise(diagrams(8000), tda.BettiKernel(), dtype="float32")
        matrix, vectors = tda.save(lazy, folder), np.random.default_rng(0).normal(size=(8000, 68))
        ours = (lambda: symmetric_times(matrix.data, vectors).compute(), 1)
        theirs = (lambda: (matrix.data @ da.from_array(vectors)).compute(), 1)
        return compare(name, ours, {"Dask's product": theirs}, None, "pass")


def scaling(name):
    measure = tda.SlicedWasserstein()
    with TemporaryDirectory() as folder, cluster(folder) as client:
        stored = tda.save(diagrams(10_000), f"{folder}/diagrams")
        client.run(measure, [[(0, 1)]])  # Loads the compiled code.
        tda.save(tda.pairwise(stored[:1024], measure, tile=256), f"{folder}/warm")
        two = elapsed(tda.pairwise(stored, measure, dtype="float32"), f"{folder}/two")
        client.retire_workers(list(client.nthreads())[:1], close_workers=True)
        one = elapsed(tda.pairwise(stored, measure, dtype="float32"), f"{folder}/one")
    return Row(name, duration(two), f"one worker {duration(one)}", one / two, 1.7)


def elapsed(matrix, url):
    start = time.perf_counter()
    tda.save(matrix, url)
    return time.perf_counter() - start


@contextmanager
def cluster(folder):
    """A client of ``dask scheduler`` and two ``dask worker`` of one thread and 1 GB each."""
    meeting = str(Path(folder, "scheduler.json"))
    worker = ["worker", "--nthreads", "1", "--memory-limit", "1GB", "--local-directory", folder]
    with ExitStack() as stack:
        for command in (["scheduler", "--port", "0"], worker, worker):
            line = [sys.executable, "-m", "dask", *command, "--scheduler-file", meeting, *LOOPBACK]
            stack.callback(end, psutil.Popen(line, stderr=subprocess.DEVNULL))
        client = stack.enter_context(Client(scheduler_file=meeting, timeout=120))
        client.wait_for_workers(2, timeout=120)
        yield client


def end(process):
    """Kill a process and those that it started."""
    with suppress(psutil.NoSuchProcess):
        for each in [process, *process.children(recursive=True)]:
            each.kill()
    process.wait()
