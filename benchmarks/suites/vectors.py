"""Descriptors, through `describe`, against gudhi and persim.

Where neither has a descriptor, the peer is what a user would write: NumPy on each diagram.
"""

from functools import partial

import numpy as np
from persim import PersistenceImager

import tdaflow as tda
from benchmarks.harness import Row, compare, duration, seconds
from benchmarks.peers import peer, peer_of

BARS = 400_000
"""How many bars we describe. A peer gets as many of the diagrams as it does in about 0.03 s."""
UNIT = (0, 1)


def drawn(count, bars, seed=0):
    """Births spread over the range, with many short bars and a few long ones."""
    rng = np.random.default_rng(seed)
    births = rng.uniform(0, 0.7, (count, bars))
    return list(np.stack([births, births + rng.exponential(0.1, births.shape)], axis=-1))


def jobs(training):
    """(name, spec, target)."""
    return [
        ("Betti curve", tda.BettiCurve(100, UNIT), 50),
        ("landscape", tda.Landscape(5, 100, UNIT), 10),
        ("image", tda.PersistenceImage(0.05, 20, UNIT, UNIT), 5),
        ("silhouette", tda.Silhouette(100, UNIT), 2),
        ("entropy", tda.Entropy(), 2),
        ("topological vector", tda.TopologicalVector(10), 2),
        ("complex polynomial", tda.ComplexPolynomial(10), 2),
        ("Atol", tda.fit(tda.Atol(16), training), 2),
        ("bag of words", tda.fit(tda.BagOfWords(16), training), 2),
        ("statistics", tda.Statistics(), 2),
        ("scale-space map", tda.ScaleSpaceMap(0.01, 20, UNIT), 2),
        ("tent functions", tda.TentFunctions(10, 0.1, 0), 2),
        ("tropical coordinates", tda.TropicalCoordinates(), 2),
    ]


def peers(spec):
    fastest = {peer_of(spec.yaml_name).name: peer(spec)}
    if isinstance(spec, tda.PersistenceImage):
        imager = PersistenceImager(UNIT, UNIT, 0.05, kernel_params={"sigma": spec.sigma**2})
        return fastest | {"persim": imager.transform}
    return fastest


def described(diagrams, spec):
    return lambda: tda.describe(diagrams, spec).compute()


def sized(run, arrays):
    """The peer's job, on as many diagrams as suits its speed."""
    count = int(np.clip(0.03 / seconds(partial(run, arrays[:2]), 0) * 2, 5, len(arrays)))
    return partial(run, arrays[:count]), count


def rows(wanted):
    every = jobs(drawn(30, 30, seed=1))
    for bars in (30, 300):
        arrays = drawn(BARS // bars * (1 if bars == 30 else 3), bars)
        diagrams = tda.Diagrams.from_list(arrays)
        for name, spec, target in every:
            if wanted(job := f"{name}, {bars} bars"):
                theirs = {label: sized(run, arrays) for label, run in peers(spec).items()}
                ours = described(diagrams, spec), len(arrays)
                yield compare(job, ours, theirs, target, "diagram")

    if wanted(job := "all descriptors, one diagram of 100,000 bars"):
        specs = {f"{name} values": spec for name, spec, _ in every}
        specs |= {"signature": tda.PathSignature(span=UNIT), "norm": tda.LandscapeNorm()}
        one, many = (
            seconds(described(tda.Diagrams.from_list(drawn(count, 100_000 // count)), specs))
            for count in (1, 100)
        )
        yield Row(job, duration(one), f"100 diagrams of 1,000 bars {duration(many)}", many / one)
