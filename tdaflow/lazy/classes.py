"""The classes or groups that a user puts diagrams, or the entries of a result, in."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from tdaflow.core.errors import InputError, choices


def given_labels(data: Any, labels: Any, dim: Hashable = None) -> xr.DataArray:
    """Labels along dimensions of the data, with None for blank text.

    They are a coordinate's name, a DataArray, which is matched by its indexes, or one value for
    each entry of ``dim``, by default the first dimension.
    """
    if isinstance(labels, str):
        try:
            labels = data[labels]
        except (KeyError, AttributeError):
            hint = choices(labels, data.coords)
            raise InputError(f"There is no coordinate {labels!r}. {hint}") from None
    if isinstance(labels, xr.DataArray) and set(labels.dims) <= set(data.dims):
        for along in labels.dims:
            labels = _in_order_of(data, labels, along)
    else:
        is_text = np.asarray(labels).dtype.kind == "U"  # NumPy would make "nan" of a NaN among it.
        values = np.ravel(np.asarray(labels, object if is_text else None))
        labels = xr.DataArray(values, dims=[dim or (*data.dims, "label")[0]])
    if any(data.sizes.get(along) != length for along, length in labels.sizes.items()):
        raise InputError(
            f"There are labels for {dict(labels.sizes)}, but the data has {dict(data.sizes)}. "
            "Give one label for each entry."
        )
    if labels.dtype.kind in "OUT" and (blank := pd.Index(labels.values.ravel()).isin([""])).any():
        texts = labels.values.astype(object)
        texts[blank.reshape(labels.shape)] = None
        labels = labels.copy(data=texts)
    return labels


def _in_order_of(data: Any, labels: xr.DataArray, dim: Hashable) -> xr.DataArray:
    ours, theirs = data.coords.indexes.get(dim), labels.indexes.get(dim)
    if ours is None or theirs is None or ours.equals(theirs):
        return labels
    if not theirs.is_unique or ((positions := theirs.get_indexer(ours)) < 0).any():
        raise InputError(
            f"The labels are of other entries along {dim!r} than the data. Select the same ones, "
            "or pass their .values to match them by position."
        )
    return labels.isel({dim: positions})
