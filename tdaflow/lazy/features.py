"""Features as a Dataset, and as the named columns of a table."""

import json
from collections.abc import Hashable, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import xarray as xr

from tdaflow.core.errors import InputError


def as_dataset(features: Any) -> xr.Dataset:
    """One array or several, as a Dataset that says where their diagrams came from."""
    if isinstance(features, xr.DataArray):
        name = "feature" if features.name in (None, *features.coords) else str(features.name)
        attrs = {key: value for key, value in features.attrs.items() if key != "descriptor"}
        return features.to_dataset(name=name).assign_attrs(attrs)
    if not isinstance(features, xr.Dataset) or not features.data_vars:
        raise InputError(
            f"Expected features, not this {type(features).__name__}. "
            "Pass the result of tdaflow.describe, or for bars use Diagrams.to_frame."
        )
    return features


def wide_arrays(dataset: xr.Dataset, rows: Sequence[Hashable]) -> dict[Hashable, xr.DataArray]:
    """Each variable with the rows first, and without the homology that it never chose."""
    return {name: _own(array).transpose(*rows, ...) for name, array in dataset.data_vars.items()}


def column_names(arrays: Mapping[Hashable, xr.DataArray], rows: int) -> list[str]:
    """A name such as ``betti_homology=1_filtration=0.5`` for each number in a row."""
    names = []
    for name, array in arrays.items():
        parts = [
            [f"{str(dim).removeprefix(f'{name}_')}={label}" for label in _short(array[dim])]
            for dim in array.dims[rows:]
        ]
        names += ["_".join((str(name), *labels)) for labels in product(*parts)]
    return names


def _own(array: xr.DataArray) -> xr.DataArray:
    (fields,) = json.loads(array.attrs.get("descriptor", '{"": {}}')).values()
    if "homology" not in array.dims or not fields.get("homology"):
        return array
    return array.isel(homology=np.isin(array["homology"], fields["homology"]))


def _short(labels: xr.DataArray) -> list[str]:
    """Labels as text, with floats cut to the fewest digits, from six, that tell them apart."""
    if labels.dtype.kind != "f":
        return list(map(str, labels.to_index()))
    tries = ([f"{label:.{digits}g}" for label in labels.values] for digits in range(6, 18))
    distinct = len(np.unique(labels))
    return next(texts for texts in tries if len(set(texts)) >= distinct)
