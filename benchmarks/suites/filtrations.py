"""Sublevel, Cubical and DtmRips against gudhi, and our overhead on what gudhi computes."""

from collections.abc import Callable, Iterator
from functools import partial

import dask
import numpy as np
from gudhi.sklearn.rips_persistence import RipsPersistence
from gudhi.subsampling import choose_n_farthest_points
from numpy.lib.stride_tricks import sliding_window_view

import tdaflow as tda
from benchmarks.harness import Row, compare, duration, seconds
from benchmarks.peers import peer

OVERHEAD = 0.9
"""What gudhi computes for us may cost a tenth more than calling it directly."""


def rows(wanted: Callable[[str], bool]) -> Iterator[Row]:
    rng = np.random.default_rng(9)
    noise = rng.normal(size=4_000_000)
    jobs = {}
    for label, series in (("noise", noise), ("random walk", noise.cumsum())):
        for size in (100, 1000):
            for step in (1, size):
                name = f"Sublevel, {label}, {size} samples, step {step}"
                jobs[name] = partial(_sublevel, series, size, step)

    def clouds(count: int, *shape: int) -> list[np.ndarray]:
        return list(rng.random((count, *shape)))

    rips = partial(RipsPersistence, homology_coeff_field=2)
    handed_over = {
        "Alpha, 1,000 points in 2-d": (tda.Alpha(), clouds(24, 1000, 2), peer(tda.Alpha())),
        "Rips to H2, 100 points": (
            tda.Rips((0, 1, 2)),
            clouds(48, 100, 3),
            rips([0, 1, 2]).fit_transform,
        ),
        "Rips over Z/3, 100 points": (
            tda.Rips(coefficients=3),
            clouds(200, 100, 3),
            rips([0, 1], homology_coeff_field=3).fit_transform,
        ),
    }
    for label, (filtration, items, theirs) in handed_over.items():
        jobs[label] = partial(_against_gudhi, filtration, items, theirs, len(items), OVERHEAD)
        jobs[f"{label}, two threads"] = partial(_two_threads, filtration, items)
    frames, cubical = clouds(200, 128, 128), tda.Cubical()
    jobs["Cubical, 128 by 128"] = partial(_against_gudhi, cubical, frames, peer(cubical), 200, 2)
    jobs["Cubical, 128 by 128, two threads"] = partial(_two_threads, cubical, frames)
    jobs["Rips H0 alone, 500 points"] = partial(
        _against_gudhi, tda.Rips(0), clouds(400, 500, 3), rips([0]).fit_transform, 8, 2
    )
    jobs["DtmRips, 100 points"] = partial(
        _against_gudhi, tda.DtmRips(), clouds(200, 100, 3), peer(tda.DtmRips()), 4, 2
    )
    jobs["Rips on 100 landmarks of 5,000 points"] = partial(
        _against_gudhi, tda.Rips(landmarks=100), clouds(100, 5000, 3), _landmarks, 8, 2
    )
    yield from (job(name) for name, job in jobs.items() if wanted(name))


def _sublevel(series: np.ndarray, size: int, step: int, name: str) -> Row:
    series = series[: 20_000 * step + size - step]
    windows = tda.windows(series, size, step)
    views = sliding_window_view(series, size)[::step]
    ours = (lambda: tda.persistence(windows, tda.Sublevel()).compute(), len(windows))
    theirs = partial(peer(tda.Sublevel()), views), len(views)
    return compare(name, ours, {"gudhi": theirs}, 3 if step == 1 else 2, "window")


def _against_gudhi(
    filtration: tda.Filtration, items: list, theirs: Callable, share: int, target: float, name: str
) -> Row:
    ours = (lambda: tda.persistence(items, filtration).compute(), len(items))
    return compare(name, ours, {"gudhi": (lambda: theirs(items[:share]), share)}, target)


def _two_threads(filtration: tda.Filtration, items: list, name: str) -> Row:
    def job(threads: int) -> None:
        with dask.config.set(scheduler="threads", num_workers=threads):
            tda.persistence(items, filtration).compute()

    one, two = (seconds(partial(job, threads)) / len(items) for threads in (1, 2))
    return Row(name, f"{duration(two)} / item", f"one thread {duration(one)}", one / two, 1.5)


def _landmarks(clouds: list[np.ndarray]) -> list:
    kept = [choose_n_farthest_points(points=c, nb_points=100, starting_point=0) for c in clouds]
    return RipsPersistence([0, 1], homology_coeff_field=2).fit_transform(map(np.array, kept))
