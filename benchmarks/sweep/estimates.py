"""How long a peer takes over items that are too many for it to be waited for."""

from functools import partial
from itertools import compress

import dask
import dask.array as da
import numpy as np
import xarray as xr

from benchmarks.harness import clock, seconds
from benchmarks.sweep.inputs import nbytes

PATIENCE = 0.05


def each(peer, items):
    """The seconds of ``peer(items)``, which does one item after another."""
    small, huge = _by_size(items)
    return _scaled(lambda k: peer(small[:k]), len(small)) + _scaled(
        lambda k: peer(huge[:k]), len(huge)
    )


def square(peer, items):
    """The seconds of the symmetric matrix ``peer(items)``."""
    small, huge = _by_size(items)

    def among(some):
        return _scaled(lambda k: peer(some[:k]), len(some), lambda k: k * (k + 1))

    plain = among(small)
    if not huge:
        return plain
    if plain < 4 * PATIENCE:  # Most of such a peer's work is done once for a diagram, not a pair.
        return clock(partial(peer, items))
    return plain + among(huge) + len(huge) * against(peer, small, huge[:1])


def against(peer, items, others):
    """The seconds of ``peer(items, others)``."""
    return _scaled(lambda k: peer(items[:k], others), len(items))


def lazy_overhead():
    """What it adds to call a function in one Dask task, and get a DataArray."""
    task = dask.delayed(np.zeros)
    return seconds(lambda: xr.DataArray(da.from_delayed(task(1), (1,), float)).compute(), most=50)


def _scaled(job, total, work=lambda count: count):
    """Time ``job(count)`` for more and more items, and scale the last time to ``total``."""
    if not total:
        return 0
    count = 1
    while (taken := clock(partial(job, count))) < PATIENCE and count < total:
        count = min(4 * count if taken < PATIENCE / 16 else 2 * count, total)
    if taken < 4 * PATIENCE:
        taken = min(taken, clock(partial(job, count)))
    return taken * work(total) / work(count)


def _by_size(items):
    """The small items and the huge ones. Only a set of a thousand has both."""
    if len(items) > 1000:
        return items, []
    sizes = np.array([nbytes(item) for item in items])
    is_huge = sizes > 10 * np.median(sizes)
    return list(compress(items, ~is_huge)), list(compress(items, is_huge))
