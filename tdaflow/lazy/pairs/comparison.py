"""What is to be compared with what: two checked collections, a measure, and the result's labels."""

import json
from collections.abc import Hashable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
import xarray as xr
from numpy.typing import DTypeLike

from tdaflow.core.errors import InputError, SpecError, choices
from tdaflow.distances.base import Distance, Measure
from tdaflow.lazy.diagrams import Diagrams, as_diagrams, concat
from tdaflow.lazy.labels import merged
from tdaflow.vectors.base import chosen

OTHER = "_other"
_USUAL_DIMS: tuple[Hashable, ...] = ("time", "graph", "sample")


@dataclass(frozen=True, eq=False)
class Comparison:
    """One matrix for each entry of the ``leading`` dimensions.

    Attributes
    ----------
    rows, columns
        Diagrams along ``(*leading, dim)``, or along ``(*leading, "homology", dim)`` for a sum over
        homology. Either may lack some leading dimensions. They are one object if `symmetric`.
    tile
        The side of a tile, if the user chose one.
    """

    rows: Diagrams
    columns: Diagrams
    measure: Measure
    leading: dict[Hashable, int]
    dtype: np.dtype[Any]
    tile: int | None

    @classmethod
    def of(
        cls,
        diagrams: Any,
        measure: Any,
        against: Any = None,
        dim: Hashable = None,
        dtype: DTypeLike = np.float64,
        tile: int | None = None,
    ) -> Self:
        """Check and arrange the arguments of a verb."""
        measure = Measure.from_dict(measure)
        measure.require_fitted()
        if dtype not in (np.float32, np.float64, "float32", "float64", float):
            raise SpecError(f"dtype={dtype!r} does not suit a matrix. Use float64 or float32.")
        if tile is not None:
            require_count("tile", tile)
        rows = columns = _summed_over(as_diagrams(diagrams), measure)
        dim = other = _compared_dim(rows, measure, dim)
        if against is not None:
            columns = _summed_over(as_diagrams(against), measure)
            if dim not in columns.dims:
                columns, other = _along_own_dim(columns, rows, measure, dim)
        inner = ["homology"] if measure.terms() else []
        leading = {d: n for d, n in rows.sizes.items() if d not in (dim, *inner)}
        leading |= {d: n for d, n in columns.sizes.items() if d not in (other, *inner)}
        _require_same_labels(rows, columns, [d for d in leading if d in rows.dims])
        rows = _ordered(rows, [*leading, *inner, dim])
        columns = rows if against is None else _ordered(columns, [*leading, *inner, other])
        return cls(rows, columns, measure, leading, np.dtype(dtype), tile and int(tile))

    @property
    def symmetric(self) -> bool:
        return self.rows is self.columns

    @property
    def dim(self) -> Hashable:
        return self.rows.dims[-1]

    @property
    def dims(self) -> tuple[Hashable, ...]:
        return (*self.leading, self.dim, f"{self.dim}{OTHER}")

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.leading.values(), self.rows.shape[-1], self.columns.shape[-1])

    @property
    def mean_bars(self) -> float:
        return (self.rows.mean_bars + self.columns.mean_bars) / 2

    @property
    def attrs(self) -> dict[str, Any]:
        return {
            **self.rows.attrs,
            "measure": json.dumps(self.measure.to_dict()),
            "kind": "distance" if isinstance(self.measure, Distance) else "kernel",
            "definiteness": self.measure.definiteness,
        }

    def coords(self, both_sides: bool = True) -> xr.Coordinates:
        """The labels of the rows and the leading dimensions, and those of the columns."""
        ours, theirs = self._labels(self.rows), self._labels(self.columns)
        along = self.columns.dims[-1]
        renamed = {
            name: f"{name}{OTHER}"
            for name, labels in theirs.variables.items()
            if along in labels.dims
            or (name in ours and name not in theirs.dims and not labels.equals(ours[name].variable))
        }
        if not both_sides:
            return merged(ours.coords, theirs.drop_vars(renamed).coords)
        renamed[along] = f"{self.dim}{OTHER}"
        if taken := set(renamed.values()) & {*ours.variables, *ours.dims, *self.leading}:
            raise InputError(
                f"The columns need the name {min(taken)!r}, which the diagrams use already. "
                "Rename that label."
            )
        theirs = theirs.rename(
            {a: b for a, b in renamed.items() if a in (*theirs.coords, *theirs.dims)}
        )
        return merged(ours.coords, theirs.coords)

    def _labels(self, diagrams: Diagrams) -> xr.Dataset:
        labels = diagrams.coords.to_dataset()
        return labels.drop_dims("homology") if self.measure.terms() else labels


def require_count(name: str, value: Any, least: int = 1) -> None:
    """Raise `SpecError` unless the argument is a whole number, of ``least`` or more."""
    if not isinstance(value, Integral) or value < least:
        raise SpecError(f"{name}={value!r} does not fit. Give a whole number, {least} or more.")


def _summed_over(diagrams: Diagrams, measure: Measure) -> Diagrams:
    """For a sum over homology, the diagrams that it needs, in ascending order of it."""
    if not measure.terms():
        return diagrams
    diagrams = chosen(diagrams, measure.homology)
    if "homology" in diagrams.dims:
        return diagrams.sel(homology=list(measure.homology or ()))
    if diagrams["homology"].dims:
        raise InputError("A sum over homology needs it as a dimension. Do not stack it.")
    return concat([diagrams], "homology")


def _compared_dim(diagrams: Diagrams, measure: Measure, dim: Hashable) -> Hashable:
    free = [d for d in diagrams.dims if d != "homology" or not measure.terms()]
    if dim is not None:
        if dim not in free:
            raise InputError(
                f"dim={dim!r} is not a dimension to compare along. {choices(dim, free)}"
            )
        return dim
    found = [d for d in _USUAL_DIMS if d in free][:1] or [d for d in free if d != "homology"]
    if not found:
        raise InputError(
            "A single diagram has no dimension to compare along. Keep one by selecting with a "
            "list, as in .isel(sample=[0])."
        )
    if len(found) > 1:
        raise InputError(
            f"The diagrams have the dimensions {diagrams.dims}, so it is unclear which to compare "
            "along. Name it with dim=."
        )
    return found[0]


def _along_own_dim(
    against: Diagrams, rows: Diagrams, measure: Measure, dim: Hashable
) -> tuple[Diagrams, Hashable]:
    """A collection that lacks ``dim`` has a dimension of its own, or else makes one column."""
    own = [d for d in against.dims if d not in (*rows.dims, "homology")]
    if not own:
        return concat([against], dim), dim
    return against, _compared_dim(against, measure, own[0] if len(own) == 1 else None)


def _require_same_labels(rows: Diagrams, columns: Diagrams, dims: list[Hashable]) -> None:
    for dim in map(str, dims):
        if (
            rows is not columns
            and dim in columns.dims
            and not np.array_equal(rows[dim], columns[dim])
        ):
            raise InputError(
                f"The two collections differ along {dim!r}, so their matrices do not pair up. "
                f"Select the same {dim} from both."
            )


def _ordered(diagrams: Diagrams, order: list[Hashable]) -> Diagrams:
    dims = tuple(dim for dim in order if dim in diagrams.dims)
    return diagrams if dims == diagrams.dims else diagrams.transpose(*dims)
