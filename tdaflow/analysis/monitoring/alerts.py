"""Scoring windows against a baseline."""

import json
from collections.abc import Hashable
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr
from numpy.typing import NDArray

from tdaflow.analysis.labels import coords_along
from tdaflow.analysis.monitoring.baseline import Pool, aligned, lazy_baseline, settings_of, unpacked
from tdaflow.analysis.monitoring.layout import Layout
from tdaflow.analysis.monitoring.scores import VERDICT, Shapes, judge
from tdaflow.core.jit import Floats
from tdaflow.lazy.features import as_dataset


def monitor(
    features: xr.DataArray | xr.Dataset,
    baseline: Any,
    false_alarm_rate: float | None = None,
    *,
    pool: Pool = None,
    dim: Hashable = None,
) -> xr.Dataset:
    """Lazy scores and alerts. A window's depend only on that window and the baseline.

    Parameters
    ----------
    features
        The result of `describe`, over time.
    baseline
        The period of usual behaviour: a slice or ``(start, end)`` of time labels, or a count of
        first windows. Or the result of `learn_baseline`, which brings its own rate and pooling.
    false_alarm_rate
        The share of each series' usual windows that may alert, by default 0.001.
    pool
        Dimensions, such as ``"sensor"``, whose entries share one score. Homology and a
        descriptor's own axes always do. Along any other, each entry is a series of its own.
    dim
        The dimension of time, by default the one that the windows slid along.

    Returns
    -------
    xarray.Dataset
        ``score``; ``threshold``, for each series; ``missing``, where a feature that the baseline
        had is NaN; ``alert``, where the score is above the threshold or something is missing; and
        ``driver``, the number of the part that gave the score, which `events` turns into a name.

    Examples
    --------
    >>> import numpy as np, tdaflow as tda
    >>> signal = np.random.default_rng(0).normal(size=3000)
    >>> signal[2500:] *= 3
    >>> diagrams = tda.persistence(tda.windows(signal, size=50, step=50), tda.Sublevel())
    >>> health = tda.monitor(tda.describe(diagrams, tda.TotalPersistence()), baseline=40)
    >>> np.flatnonzero(health["alert"])
    array([50, 51, 52, 53, 54, 55, 56, 57, 58, 59])
    """
    features = as_dataset(features)
    if not isinstance(baseline, xr.Dataset):
        baseline = lazy_baseline(features, baseline, false_alarm_rate, pool, dim)
    settings = settings_of(baseline, false_alarm_rate, pool)
    layout = Layout.of(features, dim, settings["pool"])
    usual, vectors = aligned(baseline, features, layout), layout.vectors(features)
    *leading, last = range(vectors.ndim)
    verdicts = da.blockwise(
        _judge_block,
        leading,
        *(vectors, (*leading, last)),
        *(usual.rechunk((*vectors.chunks[1:-1], -1)), (*leading[1:], last + 1)),
        concatenate=True,
        meta=np.empty((0,) * len(leading), VERDICT),
        token="score",
        shapes=layout.shapes,
    )
    dims = (layout.dim, *layout.series)
    variables = {
        "score": (dims, verdicts["score"]),
        "threshold": (layout.series, usual[..., -1]),
        "missing": (dims, verdicts["missing"]),
        "alert": (dims, verdicts["alert"]),
        "driver": (dims, verdicts["driver"], {"parts": json.dumps(layout.parts)}),
    }
    told = {key: settings[key] for key in ("false_alarm_rate", "period", "overlap")}
    attrs = features.attrs | {"monitor": json.dumps(told | {"dim": str(layout.dim)})}
    return xr.Dataset(variables, coords_along(features, dims), attrs)


def _judge_block(block: Floats, packed: Floats, shapes: Shapes) -> NDArray[Any]:
    packed = packed.reshape(-1, packed.shape[-1])
    features = block.reshape(len(block), len(packed), block.shape[-1])
    return judge(features, unpacked(packed, block.shape[-1]), shapes).reshape(block.shape[:-1])
