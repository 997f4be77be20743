"""The kernel two-sample test (Gretton et al. 2012).

The squared maximum mean discrepancy is the mean kernel within each group, leaving out the diagonal,
less twice the mean between them. For a group's indicator z, all three follow from zᵀKz and zᵀK1.
So one product with a column for each permutation gives the whole null distribution.
"""

import math
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from tdaflow.analysis.models.gram import Gram, require_finite
from tdaflow.analysis.models.products import square, tiles_of
from tdaflow.analysis.overlaps import separate
from tdaflow.core.errors import InputError
from tdaflow.core.jit import Bools, Floats
from tdaflow.core.memory import require_memory
from tdaflow.lazy.pairs.comparison import require_count
from tdaflow.lazy.resources import task_limits
from tdaflow.lazy.tasks import Index, chunk_of, from_tasks

Bits = NDArray[np.uint8]

_PLACES = np.arange(8, dtype=np.uint8)[::-1, None]
_LEAST_SIDE = 512
_BATCH = 1024
"""Permutations that a task multiplies by its tile at once."""


def mmd_test(matrix: Any, groups: Any, permutations: int = 999, *, seed: int = 0) -> xr.Dataset:
    """Test whether two groups of diagrams come from one distribution, in one pass over a kernel.

    Of windows that overlap, only some that share no sample are used.

    Parameters
    ----------
    groups
        One of two labels for each diagram, or the name of a coordinate. Missing diagrams and
        missing labels are left out.

    Returns
    -------
    Dataset
        The unbiased ``statistic``, its ``pvalue``, and the ``null`` value of each permutation.

    Examples
    --------
    >>> import tdaflow as tda
    >>> matrix = tda.pairwise([[(0, n)] for n in range(1, 41)], tda.BettiKernel())
    >>> float(tda.mmd_test(matrix, ["short"] * 20 + ["long"] * 20)["pvalue"])
    0.001
    """
    require_count("permutations", permutations)
    require_count("seed", seed, least=0)
    gram = Gram.of(matrix)
    apart = np.isin(np.arange(len(gram.present)), separate(gram.matrix, gram.dim))
    gram, groups = gram.among(apart).labelled(groups)
    codes, _ = pd.factorize(groups)
    sizes = np.bincount(codes)
    if len(sizes) != 2 or sizes.min() < 2:
        raise InputError(
            f"The test needs two groups of two or more diagrams, and there are {len(sizes)}, the "
            f"smallest with {sizes.min()}. Select two, or give the others None as their label."
        )
    require_memory(
        3 * len(gram.present) * permutations / 8, f"{permutations:,} permutations", "Use fewer."
    )
    indicators = _indicators(codes == 0, gram.present, permutations, seed)
    inside, to_all, own = _sums(gram, indicators)[:, : permutations + 2]

    m, n = sizes
    between, outside = to_all - inside, inside[0] - 2 * to_all + inside
    statistics = (
        (inside - own) / (m * (m - 1))
        + (outside - (own[0] - own)) / (n * (n - 1))
        - 2 * between / (m * n)
    )
    observed, null = statistics[1], statistics[2:]
    # A permutation that ties must count, however its sums were rounded.
    rounding = 1e-13 * gram.scale * (gram.size / min(m, n)) ** 2
    pvalue = (1 + np.sum(null >= observed - rounding)) / (1 + permutations)
    variables = {"statistic": observed, "pvalue": pvalue, "null": ("permutation", null)}
    return xr.Dataset(variables, attrs=gram.attrs)


def _indicators(member: Bools, present: Bools, permutations: int, seed: int) -> Bits:
    """Columns of packed bits: every diagram, the group as it was observed, then shuffled ones."""
    rng, columns = np.random.default_rng(seed), 2 + permutations
    packed = np.zeros((len(present), math.ceil(columns / 8)), np.uint8)
    for at in range(packed.shape[1]):
        # Keys of 64 bits practically never tie, and selecting among them beats shuffling.
        keys = rng.bit_generator.random_raw((8, len(member)))
        chosen = keys < np.partition(keys, size := member.sum(), axis=1)[:, size, None]
        if not at:
            chosen[0], chosen[1] = True, member
        packed[present, at] = (chosen.view(np.uint8) << _PLACES).sum(axis=0, dtype=np.uint8)
    return packed


def _sums(gram: Gram, packed: Bits) -> Floats:
    """zᵀKz, zᵀK1 and zᵀdiag(K), for each column z of these packed bits, from the upper tiles."""
    tiles = square(tiles_of(gram.matrix, max(_LEAST_SIDE, len(packed) // 32)))
    bits = da.from_array(packed, (tiles.chunks[0], -1), name=False)
    upper = np.transpose(np.triu_indices(tiles.numblocks[0])).tolist()

    def call(index: Index) -> tuple[Any, ...]:
        i, j = upper[index[0]]
        sides = chunk_of(bits, (i, 0)), chunk_of(bits, (j, 0))
        return _tile_sums, chunk_of(tiles, (i, j)), *sides, i == j

    chunks = ((1,) * len(upper), (3,), (8 * packed.shape[1],))
    each = from_tasks("discrepancy", call, chunks, [tiles, bits], np.float64)
    return require_finite(each.sum(axis=0).compute())


def _tile_sums(tile: NDArray[Any], rows: Bits, columns: Bits, on_diagonal: bool) -> Floats:
    """What a tile and its mirror image add to each sum."""
    down, across = (bits[:, 0] >= 0x80 for bits in (rows, columns))  # The first z is of everyone.
    if not (down.all() and across.all()):
        tile, rows, columns = tile[np.ix_(down, across)], rows[down], columns[across]
    tile, sums = np.asarray(tile, np.float64), []
    for start in range(0, rows.shape[1], _BATCH // 8):
        batch = np.s_[:, start : start + _BATCH // 8]
        y, z = (np.unpackbits(bits[batch], axis=1).astype(np.float64) for bits in (rows, columns))
        with task_limits():
            inside, to_all = np.einsum("ip,ip->p", y, tile @ z), tile.sum(axis=1) @ y
            if on_diagonal:
                sums.append([inside, to_all, tile.diagonal() @ y])
            else:
                sums.append([2 * inside, to_all + tile.sum(axis=0) @ z, np.zeros_like(inside)])
    return np.hstack(sums)[None]
