"""Windows that share samples, which are not independent and give one another away."""

from collections.abc import Hashable
from typing import NamedTuple, Self

import numpy as np
import xarray as xr

from tdaflow.analysis.labels import instants, window_dim
from tdaflow.core.jit import Bools, Ints


class Spans(NamedTuple):
    """The first and last sample of each window, as ranks among all of these."""

    starts: Ints
    ends: Ints

    @classmethod
    def of(cls, result: xr.DataArray, dim: Hashable) -> Self | None:
        """None unless the entries along ``dim`` are windows."""
        start, end = (result.coords.get(name) for name in ("start", window_dim(result)))
        if start is None or end is None or not start.dims == end.dims == (dim,):
            return None
        ranks, _ = instants(start).append(instants(end)).factorize(sort=True)
        return cls(*np.split(ranks, 2))

    def clear_of(self, these: Ints, those: Ints) -> Bools:
        """Which of these windows share no sample with any of those."""
        begun = np.searchsorted(np.sort(self.starts[those]), self.ends[these], side="right")
        return begun == np.searchsorted(np.sort(self.ends[those]), self.starts[these])


def separate(result: xr.DataArray, dim: Hashable) -> Ints:
    """The positions of windows that share no sample, which resampling needs. Or all positions."""
    if (spans := Spans.of(result, dim)) is None:
        return np.arange(result.sizes[dim])
    ends, first, owners = np.unique(spans.ends, return_index=True, return_inverse=True)
    following = np.searchsorted(spans.starts[first], ends, side="right").tolist()
    chosen, at = np.zeros(len(ends), bool), 0
    while at < len(ends):
        chosen[at], at = True, max(following[at], at + 1)
    return np.flatnonzero(chosen[owners])
