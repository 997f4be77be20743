"""A user's script around a peer, on one item: ``python -m benchmarks.sweep.script JOB OUTPUT``."""

import pickle
import sys
from pathlib import Path

import numpy as np
import xarray as xr

from benchmarks.peers import peer_of


def flat(result):
    if isinstance(result, list | tuple):
        return np.concatenate([[], *map(flat, result)])
    return np.ravel(result).real


if __name__ == "__main__":
    name, parameters, items = pickle.loads(Path(sys.argv[1]).read_bytes())
    values = flat(peer_of(name).like(parameters)(items))
    xr.DataArray(values, name=name).to_zarr(sys.argv[2], mode="w", zarr_format=2)
