"""Saving, loading and checking results of any kind."""

from collections.abc import Hashable, Mapping
from typing import Any

import xarray as xr

from tdaflow.core.errors import InputError, StoreError
from tdaflow.lazy.diagrams import Diagrams
from tdaflow.store.arrays import read_arrays, write_arrays
from tdaflow.store.commit import Draft, Writer, writing
from tdaflow.store.diagrams import read_diagrams, write_diagrams
from tdaflow.store.matrix import is_matrix, staged_matrix
from tdaflow.store.matrix_receipts import clear_receipts
from tdaflow.store.place import Place
from tdaflow.store.snapshot import Snapshot

Result = Diagrams | xr.Dataset | xr.DataArray
_FILE_ENDINGS = (".csv", ".parquet", ".nc")
_KINDS = {Diagrams: "diagrams", xr.Dataset: "dataset", xr.DataArray: "array"}


def save(
    result: Result,
    url: Any,
    *,
    overwrite: bool = False,
    storage_options: Mapping[str, Any] | None = None,
) -> Any:
    """Compute a result into a Zarr store, and return it lazily reopened.

    The store appears whole or not at all, and old contents stay readable until then.

    A result of `pairwise`, as it came, is saved tile by tile. Saving it again computes only what
    the store lacks: the tiles that a killed run left undone, or those of appended diagrams.

    Parameters
    ----------
    result
        `Diagrams`, a Dataset or a DataArray.
    url
        A path or an fsspec URL that every worker can reach.
    overwrite
        Whether to replace a store that is there.

    Examples
    --------
    >>> import tempfile, tdaflow as tda
    >>> diagrams = tda.Diagrams.from_list([[(0, 1)], None])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     tda.save(diagrams, folder).to_list()
    [array([[0., 1.]]), None]
    """
    if type(result) not in _KINDS:
        raise InputError(
            f"save takes Diagrams, a Dataset or a DataArray, not a {type(result).__name__}."
        )
    place = Place.at(url, storage_options)
    if place.name.lower().endswith(_FILE_ENDINGS):
        raise InputError(
            f"{place} is named like a file, but save writes a Zarr folder. End the name in .zarr, "
            "or use tdaflow.to_table for CSV and Parquet, or xarray's to_netcdf."
        )
    with writing(place, overwrite=overwrite) as writer:
        if is_matrix(result):
            draft: Draft = staged_matrix(writer, result, append=not overwrite)
        elif writer.current and not overwrite:
            raise StoreError(
                f"{writer.place} holds a result already. Pass overwrite=True to replace it, "
                "or choose another path."
            )
        else:
            draft = staged(writer, result)
        stored = read(draft.state)  # First, so that nothing unreadable replaces the old contents.
        if not draft.is_committed:
            draft.commit()
        clear_receipts(writer)
        writer.sweep()
    return stored


def load(url: Any, *, storage_options: Mapping[str, Any] | None = None) -> Any:
    """The result in a store, lazily, as it was last committed.

    Reading a chunk that is missing or damaged raises `StoreError`.
    """
    return read(Snapshot.open(Place.at(url, storage_options)))


def staged(writer: Writer, result: Result, append: bool = False) -> Draft:
    """A draft, yet to be committed, that holds the result instead of or after the last commit.

    A result of `pairwise` is given whole even to ``append``: see `staged_matrix`.
    """
    if is_matrix(result):
        return staged_matrix(writer, result, append)
    draft = writer.extend() if append else writer.start(_KINDS[type(result)], growing(result))
    if isinstance(result, Diagrams):
        write_diagrams(draft, result)
    else:
        write_arrays(draft, result)
    return draft


def growing(result: Result) -> Hashable | None:
    """The dimension that appends extend: the first or, for arrays that have it, time."""
    if "time" in result.dims and not isinstance(result, Diagrams):
        return "time"
    # A Dataset lists its dimensions in no particular order.
    leading = next(iter(result.values()), result) if isinstance(result, xr.Dataset) else result
    return next(iter(leading.dims), None)


def read(snapshot: Snapshot, start: int = 0) -> Any:
    """A commit's result, from position ``start`` of the dimension that grows."""
    reader = read_diagrams if snapshot.record["kind"] == "diagrams" else read_arrays
    return reader(snapshot, start)
