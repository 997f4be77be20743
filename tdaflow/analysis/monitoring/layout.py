"""Which dimensions of the features are time, series, parts, and the axes of one part."""

import json
import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr

from tdaflow.analysis.labels import descriptor_axes, require_dims, window_dim
from tdaflow.analysis.monitoring.scores import Shape
from tdaflow.core.errors import InputError
from tdaflow.lazy.chunking import BLOCK_BYTES
from tdaflow.lazy.source import as_lazy
from tdaflow.lazy.windows import require_real

Labels = dict[str, list[str]]


@dataclass(frozen=True)
class Layout:
    """How the descriptors of a Dataset line up as one vector for each window of each series."""

    dim: Hashable
    series: tuple[Hashable, ...]
    parts: dict[str, Labels]
    """For each descriptor, the dimensions whose entries each have a unit of their own."""
    axes: dict[str, Labels]
    """For each descriptor, the dimensions whose entries share a unit."""
    shapes: list[Shape]

    @classmethod
    def of(cls, features: xr.Dataset, dim: Hashable, pool: Sequence[Hashable]) -> "Layout":
        """A dimension is carried if every descriptor has it, and it is no axis and not pooled."""
        dim = dim or window_dim(features)
        require_dims(features, [dim, *pool])
        if dim in pool:
            raise InputError(f"Scores run along {dim!r}, so it cannot be pooled. Name another.")
        arrays = {str(name): features[name] for name in sorted(features.data_vars, key=str)}
        own = {name: descriptor_axes(array) for name, array in arrays.items()}
        for name, array in arrays.items():
            require_real(array)
            if dim not in array.dims:
                raise InputError(f"{name!r} does not run along {dim!r}. Drop it from the features.")
            if empty := [each for each, size in array.sizes.items() if each != dim and not size]:
                raise InputError(f"{name!r} has no entry along {empty[0]!r}. Select at least one.")
        folded = {dim, "homology", *pool, *(axis for axes in own.values() for axis in axes)}
        series = tuple(
            d
            for d in next(iter(arrays.values())).dims
            if d not in folded and all(d in array.dims for array in arrays.values())
        )
        parts: dict[str, Labels] = {name: {} for name in arrays}
        axes: dict[str, Labels] = {name: {} for name in arrays}
        shapes = []
        for name, array in arrays.items():
            inner = [each for each in ("homology", *own[name]) if each in array.dims]
            outer = sorted(set(array.dims) - {dim, *series, *inner}, key=str)
            for each in (*outer, *inner):
                # Named entries, such as a count and a mean, differ in unit. A grid's do not.
                shared = each in own[name] and array[each].dtype.kind in "iuf"
                (axes if shared else parts)[name][str(each)] = list(map(str, array[each].values))
            pure, jumpy = _traits(array, [each for each in inner if str(each) in parts[name]])
            shapes.append(Shape(_size(parts[name]), _size(axes[name]), pure, jumpy))
        return cls(dim, series, parts, axes, shapes)

    def vectors(self, features: xr.Dataset) -> da.Array:
        """The features as ``(time, *series, feature)``, whole along the last axis."""
        columns, leading = [], (self.dim, *self.series)
        for name in self.parts:
            array = features[name].variable.transpose(*leading, *self.parts[name], *self.axes[name])
            data = as_lazy(array, dict.fromkeys(array.dims[len(leading) :], -1))
            columns.append(data.reshape(*data.shape[: len(leading)], -1).astype(np.float64))
        vectors = da.concatenate(columns, axis=-1).rechunk({-1: -1})
        if 8 * math.prod(vectors.chunksize) <= 2 * BLOCK_BYTES:
            return vectors
        return vectors.rechunk((*["auto"] * len(leading), -1), block_size_limit=BLOCK_BYTES)

    def origin(self, features: xr.Dataset) -> dict[str, Any]:
        """All that must be the same for a baseline to hold for other features."""
        return {
            "descriptors": {name: features[name].attrs.get("descriptor") for name in self.parts},
            "dimensions": [self.parts, self.axes],
            "filtration": features.attrs.get("filtration"),
            "window size": json.loads(features.attrs.get("windows", "{}")).get("size"),
        }


def named_part(parts: dict[str, Labels], number: int) -> tuple[str, dict[str, str]]:
    """The descriptor that a numbered part belongs to, and its labels there.

    >>> named_part({"a": {}, "b": {"sensor": ["x", "y"], "homology": ["0", "1"]}}, 3)
    ('b', {'sensor': 'y', 'homology': '0'})
    """
    for name, labels in parts.items():
        if 0 <= number < _size(labels):
            index = np.unravel_index(number, [len(each) for each in labels.values()])
            return name, {dim: labels[dim][i] for dim, i in zip(labels, index, strict=True)}
        number -= _size(labels)
    return "", {}


def _traits(array: xr.DataArray, inner: list[Hashable]) -> list[tuple[bool, ...]]:
    """Which of one signal's parts are pure numbers, and which are jumpy. Only `Statistics` are."""
    names = next((array[dim] for dim in inner if str(dim).endswith("statistic")), None)
    sizes = {dim: array.sizes[dim] for dim in inner}
    if names is None:
        return [(False,) * math.prod(sizes.values())] * 2
    # A vanishing component lies between the ends of the others. A vanishing loop need not.
    components = array["homology"] == 0 if "homology" in inner else True
    ends = names.isin(["birth_min", "death_max"]) & components
    traits = names.str.contains("count|skewness|kurtosis"), ~ends & (names != "lifetime_max")
    return [tuple(each.variable.set_dims(sizes).values.ravel().tolist()) for each in traits]


def _size(labels: Labels) -> int:
    return math.prod(map(len, labels.values()))
