"""Distance and kernel matrices through `tdaflow.pairwise`, against gudhi and stablebear.

Times are for each distinct pair of a symmetric matrix. Our time includes packing the list of
diagrams, building the graph and preparing the blocks.
"""

import time
import tracemalloc
from functools import partial

import numpy as np

import tdaflow as tda
from benchmarks.harness import Row, compare, duration, seconds
from benchmarks.peers import peer, peer_of
from tdaflow.core.memory import format_bytes

WIDTH = 0.1
"""The standard deviation of every Gaussian, for bars in the unit square."""


def diagrams(count, bars, shape="noisy"):
    """Mostly short bars as in Rips H1, bars that fill a triangle, or bars born at 0 as in H0.

    Or squares of long bars, each shifted its own way, in which all bars want the same partners.
    """
    rng = np.random.default_rng(bars)
    if shape == "shifted":
        return list(rng.random((count, bars, 2)) + rng.random((count, 1, 2)) + [0, 10])
    if shape == "uniform":
        return list(np.sort(rng.random((count, bars, 2))))
    births = rng.random((count, bars)) * (shape == "noisy")
    return list(np.stack([births, births + rng.exponential(0.15, (count, bars))], axis=2))


def jobs():
    """Name, measure, target, our and their diagrams at 30 and at 300 bars, and shapes."""
    one, every = ["noisy"], ["noisy", "uniform", "H0", "shifted"]
    return [
        ("scale-space", tda.ScaleSpaceKernel(WIDTH**2 / 4), 500, (2000, 20, 2000, 7), one),
        ("weighted Gaussian", tda.WeightedGaussianKernel(WIDTH, 1), 500, (2000, 20, 2000, 9), one),
        ("sliced Wasserstein", tda.SlicedWasserstein(10), 25, (2000, 90, 2000, 40), one),
        ("Betti L1", tda.BettiDistance(), 10, (2000, 400, 2000, 150), one),
        ("Fisher", tda.FisherDistance(WIDTH), 10, (250, 16, 50, 5), one),
        ("bottleneck", tda.Bottleneck(), 25, (250, 20, 50, 6), every),
        ("Wasserstein", tda.Wasserstein(), 5, (150, 24, 20, 6), every),
        ("Wasserstein, p = 2, Euclidean", tda.Wasserstein(2, 2), 5, (150, 24, 20, 6), every),
    ]


def matrix(measure, some):
    return tda.pairwise(some, measure).compute()


def large_bottleneck(name):
    """One pair of diagrams whose dense matrix of costs would take 3.2 GB."""
    import gudhi

    a, b = diagrams(2, 20_000)
    job = partial(tda.pairwise([a], tda.Bottleneck(), against=[b]).compute)
    ours = seconds(job)
    tracemalloc.start()
    distance = job().item()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    start = time.perf_counter()
    assert np.isclose(distance, gudhi.bottleneck_distance(a, b), rtol=1e-12)
    theirs = time.perf_counter() - start
    described = f"{duration(ours)} and {format_bytes(peak)} / pair"
    return Row(name, described, f"gudhi {duration(theirs)}", theirs / ours, 25)


def large_wasserstein(name, measure):
    some = diagrams(3, 1500, "shifted")
    theirs = {peer_of(measure.yaml_name).name: (partial(peer(measure), some), 3)}
    return compare(name, (partial(matrix, measure, some), 3), theirs, 5, "pair")


def rows(wanted):
    for title, measure, target, counts, shapes in jobs():
        for bars, ours, theirs in ((30, *counts[:2]), (300, *counts[2:])):
            for shape in shapes:
                if wanted(name := f"{title}, {ours:,} diagrams of {bars} {shape} bars"):
                    some = diagrams(ours, bars, shape)
                    # gudhi's kernels also compute the diagonal.
                    pairs = theirs * (theirs + (1 if isinstance(measure, tda.Kernel) else -1)) // 2
                    label = peer_of(measure.yaml_name).name
                    yield compare(
                        name,
                        (partial(matrix, measure, some), ours * (ours - 1) // 2),
                        {label: (partial(peer(measure), some[:theirs]), pairs)},
                        target,
                        "pair",
                    )
        if isinstance(measure, tda.Wasserstein) and wanted(
            name := f"{title}, 3 diagrams of 1,500 shifted bars"
        ):
            yield large_wasserstein(name, measure)
    if wanted(name := "bottleneck, 2 diagrams of 20,000 noisy bars"):
        yield large_bottleneck(name)
