"""Mean curves, and bands that hold the whole true mean curve at once.

A band is mean ± q w. The width w(t) = se(t) + max se / 4 follows the standard error, but stays
open where the sample happens to be flat. q is a quantile of max |mean* - mean| / w* over bootstrap
resamples *, each with its own width.
"""

import math
from collections.abc import Hashable
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import xarray as xr

from tdaflow.analysis.inference.sample import Over, Sample, moments
from tdaflow.analysis.overlaps import separate
from tdaflow.core.errors import SpecError
from tdaflow.core.jit import Floats, Ints


def group_means(curves: xr.DataArray, by: Any = None, dim: Hashable = None) -> xr.DataArray:
    """The lazy mean of each group, without missing curves.

    Parameters
    ----------
    curves
        One descriptor's result from `describe`: curves, images, vectors or scalars.
    by
        The name of a coordinate, such as ``"label"`` or ``"time.month"``, or one label for each
        curve. Without it, all the curves are one group.
    dim
        The dimension of the collection: by default that of ``by``, or else the first.

    Examples
    --------
    >>> import tdaflow as tda
    >>> totals = tda.describe([[(0, 1)], [(0, 3)], None, [(0, 7)]], tda.TotalPersistence())
    >>> tda.group_means(totals, by=["a", "a", "b", "b"]).values
    array([2., 7.])
    """
    sample = Sample.of(curves, by, dim, None)
    means = _by_group(sample, np.arange(len(sample.codes)), 0.5, 0, 0)["mean"]
    return means.rename(curves.name).assign_attrs(curves.attrs)


def confidence_band(
    curves: xr.DataArray,
    by: Any = None,
    dim: Hashable = None,
    *,
    level: float = 0.95,
    resamples: int = 1000,
    seed: int = 0,
    over: Over = None,
) -> xr.Dataset:
    """A lazy bootstrap band that holds each group's true mean curve everywhere at once.

    Of windows that overlap, only some that share no sample are used.

    Parameters
    ----------
    curves, by, dim
        As for `group_means`.
    level
        The probability that a band holds the whole curve.
    over
        The dimensions of one curve, by default the descriptor's axes. Each entry of any other,
        such as homology, has a band of its own.

    Returns
    -------
    xarray.Dataset
        ``mean``, ``lower``, ``upper`` and ``count``. Fewer than two curves have a band of NaN.

    Examples
    --------
    >>> import tdaflow as tda
    >>> diagrams = [[(0, 1 + i % 3)] for i in range(90)]
    >>> band = tda.confidence_band(tda.describe(diagrams, tda.BettiCurve(4, (0, 3))))
    >>> band["lower"].values.round(1), band["upper"].values.round(1)
    (array([ 1. ,  0.6,  0.2, -0. ]), array([1. , 0.8, 0.4, 0. ]))
    """
    sample = Sample.of(curves, by, dim, over)
    sample.require_draws("resamples", resamples, seed)
    if not isinstance(level, Real) or not 0 < level < 1:
        raise SpecError(
            f"level={level!r} is no probability between 0 and 1. Give one such as 0.95."
        )
    if level * (resamples + 1) > resamples:
        needed = math.ceil(level / (1 - level))
        raise SpecError(f"A band at level {level} needs {needed} resamples or more. Ask for those.")
    band = _by_group(sample, separate(curves, sample.dim), level, resamples, seed)
    return band.assign_attrs(curves.attrs, level=level)


def _by_group(sample: Sample, rows: Ints, level: float, resamples: int, seed: int) -> xr.Dataset:
    present = np.unique(sample.codes[rows][sample.codes[rows] >= 0])
    bands = [
        _of_group(sample, rows[sample.codes[rows] == code], level, resamples, (seed, code))
        for code in present.tolist()
    ]
    if sample.groups.name is None:
        return bands[0]
    joined = xr.concat(bands, sample.groups[present], coords="minimal", compat="override")
    return joined.reindex({sample.groups.name: sample.groups}, fill_value={"count": 0})


def _of_group(
    sample: Sample, rows: Ints, level: float, resamples: int, seed: tuple[int, int]
) -> xr.Dataset:
    # Each resample first shares its draws among the tiles, so tiles need not hear of each other.
    tiles = sample.tiles(len(rows))
    shares = np.random.default_rng(seed).multinomial(
        len(rows), np.divide(tiles, len(rows)), resamples
    )
    weights = [partial(_counts, n, shares[:, i], (*seed, i + 1)) for i, n in enumerate(tiles)]
    origin, sums = sample.sums(rows, 1 + resamples, weights)
    chunks = (*sums.chunks[:-2], (2,), (sample.width,))
    band = sums.map_blocks(_mean_and_margin, level, chunks=chunks, meta=np.empty((0,) * sums.ndim))
    mean, margin = origin + band[..., 0, :], band[..., 1, :]
    fields = {"mean": mean, "lower": mean - margin, "upper": mean + margin}
    fields["count"] = sums[..., 0, 0].astype(np.int64)
    return xr.Dataset({name: sample.labelled(values) for name, values in fields.items()})


def _counts(size: int, shares: Ints, seed: tuple[int, ...]) -> Floats:
    """How often the sample itself, and then each resample, holds each row of a tile."""
    drawn = np.random.default_rng(seed).integers(size, size=shares.sum())
    drawn += size * np.repeat(np.arange(len(shares)), shares)
    counts = np.bincount(drawn, minlength=size * len(shares)).reshape(-1, size)
    return np.vstack([np.ones(size), counts])


def _mean_and_margin(sums: Floats, level: float) -> Floats:
    count, total, squares = moments(sums)
    with np.errstate(all="ignore"):
        means = total / count
        errors = np.sqrt((squares / count - means**2).clip(0) / (count - 1))
        widths = errors + errors.max(axis=-1, keepdims=True) / 4
        # A resample that drew one curve again and again has no width of its own.
        own = widths[..., :1, :]
        widths = np.fmax(widths, own / 10)
        ratios = np.nan_to_num(np.abs(means - means[..., :1, :]) / widths).max(axis=-1)
    # The first ratio is the sample's own 0, so rank k counts resamples from 1.
    rank = min(math.ceil(level * ratios.shape[-1]), ratios.shape[-1] - 1)
    margin = np.sort(ratios, axis=-1)[..., rank, None] * own[..., 0, :]
    margin = np.where(count[..., 0, :] > 1, margin, np.nan)
    return np.stack([means[..., 0, :], margin], axis=-2)
