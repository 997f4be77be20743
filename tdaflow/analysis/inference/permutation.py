"""The two-sample permutation test on the difference of mean curves.

The p-value is the share of labellings, the true one among them, whose groups lie at least as far
apart as the true ones. It is never zero, and holds its level for any number of permutations.
"""

from collections.abc import Hashable
from functools import partial
from typing import Any, Literal

import numpy as np
import xarray as xr

from tdaflow.analysis.inference.sample import Over, Sample, moments
from tdaflow.analysis.overlaps import separate
from tdaflow.core.errors import InputError, SpecError, choices
from tdaflow.core.jit import Bools, Floats, Ints

_NORMS = {
    "rms": lambda gaps: np.sqrt(np.mean(gaps**2, axis=-1)),
    "max": lambda gaps: np.abs(gaps).max(axis=-1),
}


def permutation_test(
    curves: xr.DataArray,
    by: Any,
    dim: Hashable = None,
    *,
    norm: Literal["rms", "max"] = "rms",
    permutations: int = 999,
    seed: int = 0,
    over: Over = None,
) -> xr.Dataset:
    """A lazy test of whether two groups of curves come from one distribution.

    Of windows that overlap, only some that share no sample are used.

    Parameters
    ----------
    curves, by, dim
        As for `group_means`. The labels must make two groups.
    norm
        How the difference of the means becomes one number. "rms" suits a broad difference, and
        "max" a narrow one.
    over
        The dimensions of one curve, by default the descriptor's axes. Each entry of any other,
        such as homology, has a test of its own.

    Returns
    -------
    xarray.Dataset
        ``p_value``; ``difference``, the mean of the second label in sorted order less that of the
        first; and ``distance``, its norm.

    Examples
    --------
    >>> import tdaflow as tda
    >>> diagrams = [[(0, 1 + i / 20)] for i in range(40)]
    >>> curves = tda.describe(diagrams, tda.BettiCurve(span=(0, 3)))
    >>> float(tda.permutation_test(curves, by=["short"] * 20 + ["long"] * 20)["p_value"])
    0.001
    """
    sample = Sample.of(curves, by, dim, over)
    sample.require_draws("permutations", permutations, seed)
    if norm not in _NORMS:
        raise SpecError(f"There is no norm {norm!r}. {choices(norm, _NORMS)}")
    rows = separate(curves, sample.dim)
    rows = rows[sample.codes[rows] >= 0]
    if (found := len(np.unique(sample.codes[rows]))) != 2 or len(sample.groups) != 2:
        raise InputError(
            f"The test compares two groups, but the labels make {len(sample.groups)}, of which "
            f"{found} have curves that overlap no other. Select the curves of two labels."
        )
    second, tiles = sample.codes[rows] == 1, sample.tiles(len(rows))
    # Each labelling first shares the second label among the tiles, which then shuffle alone.
    shares = np.random.default_rng(seed).multivariate_hypergeometric(
        tiles, second.sum(), permutations
    )
    truths = np.split(second, np.cumsum(tiles)[:-1])
    weights = [
        partial(_members, true, shares[:, i], (seed, i + 1)) for i, true in enumerate(truths)
    ]
    _, sums = sample.sums(rows, 2 + permutations, weights)
    chunks = (*sums.chunks[:-2], (1,), (2 + sample.width,))
    meta = np.empty((0,) * sums.ndim)
    result = sums.map_blocks(_compare, norm, chunks=chunks, meta=meta)[..., 0, :]
    fields = {"p_value": result[..., 0], "distance": result[..., 1], "difference": result[..., 2:]}
    attrs = curves.attrs | {"groups": [str(label) for label in sample.groups]}
    return xr.Dataset({name: sample.labelled(each) for name, each in fields.items()}, attrs=attrs)


def _members(truth: Bools, shares: Ints, seed: tuple[int, int]) -> Floats:
    """Of a tile: all its rows, those of the true second group, then those of each shuffled one."""
    shuffled = np.random.default_rng(seed).permuted(np.arange(len(truth)) < shares[:, None], axis=1)
    return np.vstack([np.ones(len(truth)), truth, shuffled])


def _compare(sums: Floats, norm: str) -> Floats:
    counts, totals, squares = moments(sums)
    (count, second), (total, part) = (np.split(each, [1], axis=-2) for each in (counts, totals))
    with np.errstate(all="ignore"):
        gaps = part / second - (total - part) / (count - second)
        gaps = np.where((second > 0) & (second < count), gaps, np.nan)
        distances = _NORMS[norm](gaps)
        # Missing curves make the groups' sizes vary between labellings, so scale for size.
        scaled = distances * np.sqrt(second * (count - second) / count)[..., 0]
    # Labellings that tie with the true one must count, whatever the rounding.
    rounding = 1e-10 * np.sqrt(squares[..., 0, :].max(axis=-1, keepdims=True))
    as_far = np.sum(scaled >= scaled[..., :1] - rounding, axis=-1, keepdims=True)
    possible = np.sum(~np.isnan(scaled), axis=-1, keepdims=True)
    p_value = np.where(np.isnan(scaled[..., :1]), np.nan, as_far / possible.clip(1))
    return np.concatenate([p_value, distances[..., :1], gaps[..., 0, :]], axis=-1)[..., None, :]
