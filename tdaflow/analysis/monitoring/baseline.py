"""Learning a baseline, and fitting a learned one to other features."""

import json
import math
from collections.abc import Hashable, Sequence
from numbers import Real
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr

from tdaflow.analysis.labels import coords_along
from tdaflow.analysis.monitoring.layout import Layout
from tdaflow.analysis.monitoring.period import MOST_WINDOWS, baseline_period, overlap
from tdaflow.analysis.monitoring.scores import Shapes, Usual
from tdaflow.analysis.monitoring.usual import learn, windows_needed
from tdaflow.core.errors import InputError, SpecError
from tdaflow.core.jit import Floats, real
from tdaflow.core.memory import require_memory
from tdaflow.core.model import listed
from tdaflow.lazy.chunking import BLOCK_BYTES, block_shape
from tdaflow.lazy.features import as_dataset
from tdaflow.lazy.resources import warn_client

Pool = str | Sequence[str] | None

DEFAULT_RATE = 0.001
_SETTINGS = "baseline"


def learn_baseline(
    features: xr.DataArray | xr.Dataset,
    baseline: Any = slice(None),
    false_alarm_rate: float | None = None,
    *,
    pool: Pool = None,
    dim: Hashable = None,
) -> xr.Dataset:
    """Learn now what is usual, as a small Dataset that `save` stores and `monitor` takes.

    The parameters are those of `monitor`. By default, all the windows are the baseline.

    Examples
    --------
    >>> import numpy as np, tdaflow as tda, xarray as xr
    >>> history = xr.DataArray(np.random.default_rng(0).normal(size=500), dims="time")
    >>> usual = tda.learn_baseline(history, false_alarm_rate=0.01)
    >>> tda.monitor(xr.DataArray([0.5, 8.0, np.nan], dims="time"), usual)["alert"].values
    array([False,  True,  True])
    """
    return lazy_baseline(as_dataset(features), baseline, false_alarm_rate, pool, dim).compute()


def lazy_baseline(
    features: xr.Dataset, baseline: Any, rate: Any, pool: Pool, dim: Hashable
) -> xr.Dataset:
    """What `learn_baseline` computes."""
    rate = DEFAULT_RATE if rate is None else rate
    if not isinstance(rate, Real) or not 0 < float(rate) <= 0.5:
        raise SpecError(
            f"false_alarm_rate={rate!r} is no share of windows above 0 and up to 0.5. "
            "Give one such as 0.001."
        )
    layout = Layout.of(features, dim, _pooled(pool))
    period = baseline_period(features, baseline, layout.dim)
    apart, stride = overlap(period, layout.dim), math.ceil(period.sizes[layout.dim] / MOST_WINDOWS)
    vectors = layout.vectors(period.isel({layout.dim: slice(None, None, stride)}))
    count, *extent, width = vectors.shape
    require_memory(
        6 * 8 * count * width,
        f"Learning from {count} windows of {width} features",
        "Choose a shorter baseline, a lower resolution, or fewer pooled dimensions.",
    )
    # Learning passes over a block many times, so it should stay in the processor's cache.
    across = block_shape(extent, max(1, BLOCK_BYTES // 8 // (8 * count * width)))
    vectors = vectors.rechunk((-1, *across, -1))
    parts = sum(shape.parts for shape in layout.shapes)
    meta = np.empty((0,) * (vectors.ndim - 1))
    packed = vectors.map_blocks(
        _learn_block,
        layout.shapes,
        math.ceil(apart / stride),
        float(rate),
        drop_axis=0,
        chunks=(*vectors.chunks[1:-1], width + 2 * parts + 1),
        meta=meta,
    )
    packed = packed.map_blocks(_if_any, da.isfinite(packed[..., -1]).any(), meta=meta)
    usual = unpacked(packed, width)
    settings = {
        "false_alarm_rate": float(rate),
        "period": [str(label) for label in period[layout.dim].to_index()[[0, -1]]],
        "overlap": apart,
        "pool": _pooled(pool),
        "origin": layout.origin(features),
    }
    variables = {
        "centre": ((*layout.series, "baseline_feature"), usual.centre),
        "typical": ((*layout.series, "baseline_part"), usual.typical),
        "spread": ((*layout.series, "baseline_part"), usual.spread),
        "threshold": (layout.series, usual.threshold),
    }
    labels = coords_along(features, layout.series)
    return xr.Dataset(variables, labels, {_SETTINGS: json.dumps(settings)})


def _learn_block(block: Floats, shapes: Shapes, apart: int, rate: float) -> Floats:
    features = real(block).reshape(len(block), -1, block.shape[-1])
    usual = learn(features, shapes, apart, rate)
    unwatched = np.isnan(usual.centre) | np.isnan(usual.threshold)[:, None]
    if (unwatched & np.isfinite(features).any(axis=0)).any():
        warn_client(
            f"Some series have fewer than {windows_needed(apart)} windows in the baseline "
            "that are not missing, so they will not alert. Choose a period that covers them."
        )
    return np.column_stack(usual).reshape(*block.shape[1:-1], -1)


def _if_any(packed: Floats, learned: bool) -> Floats:
    if not learned:
        raise InputError(
            "Every series is missing for nearly all of the baseline, so nothing could ever "
            "alert. Choose a period that has data."
        )
    return packed


def unpacked(packed: Any, width: int) -> Usual:
    """The fields of a baseline, which travel between tasks side by side in one array."""
    middle = (width + packed.shape[-1] - 1) // 2
    fields = (slice(width), slice(width, middle), slice(middle, -1), -1)
    return Usual(*(packed[..., field] for field in fields))


def aligned(baseline: xr.Dataset, features: xr.Dataset, layout: Layout) -> da.Array:
    """The baseline of the features' series, in their order, as ``(*series, packed fields)``."""
    origin = json.loads(baseline.attrs[_SETTINGS])["origin"]
    for what, value in layout.origin(features).items():
        if value != origin[what]:
            raise InputError(
                f"The baseline was learned with other {what} than these features have. "
                "Describe the data as it was described then, or learn the baseline again."
            )
    names = Usual._fields
    try:
        for dim in {*baseline["threshold"].dims, *layout.series}:
            if not baseline[dim].variable.equals(features[dim].variable):
                baseline = baseline.sel({dim: features[dim].values})
        fields = [baseline[name].variable.transpose(*layout.series, ...) for name in names]
    except (KeyError, ValueError) as error:
        raise InputError(
            f"The baseline does not cover the series of these features along {dim!r}. "
            "Select those that it has, or learn the baseline again."
        ) from error
    *wide, threshold = (field.data for field in fields)
    return da.asarray(np.concatenate([*wide, threshold[..., None]], axis=-1))


def settings_of(baseline: xr.Dataset, rate: Any, pool: Pool) -> dict[str, Any]:
    """What a learned baseline was learned with, which must be what is asked for now."""
    if _SETTINGS not in baseline.attrs:
        raise InputError("This Dataset is no baseline. Make one with tdaflow.learn_baseline.")
    settings = json.loads(baseline.attrs[_SETTINGS])
    for name, asked in (("false_alarm_rate", rate), ("pool", _pooled(pool))):
        if asked and asked != settings[name]:
            raise SpecError(
                f"The baseline was learned with {name}={settings[name]}, not {asked}. "
                f"Leave {name} out, or learn the baseline again."
            )
    return settings


def _pooled(pool: Pool) -> list[str]:
    return sorted(listed(pool or []))
