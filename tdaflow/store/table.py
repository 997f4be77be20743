"""Features as a Parquet or CSV table, for tools that know nothing of xarray."""

import json
import os
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import IO, Any, Literal

import pyarrow as pa
import xarray as xr

from tdaflow.core.errors import InputError, choices
from tdaflow.lazy.features import as_dataset
from tdaflow.store.place import Place
from tdaflow.store.table_layouts import tidy, wide


def to_table(
    features: xr.DataArray | xr.Dataset,
    path: str | os.PathLike[str],
    layout: Literal["tidy", "wide"] = "tidy",
    *,
    rows: str | Sequence[str] | None = None,
    storage_options: Mapping[str, Any] | None = None,
) -> None:
    """Compute features block by block, and write them as one table.

    The file appears under its name, replacing any that was there, only once it is whole.

    Parameters
    ----------
    features
        The result of `describe`, or any other labelled arrays of numbers.
    path
        A path or fsspec URL that ends in ``.parquet`` or ``.csv``. In a CSV file, text that a
        spreadsheet would run as a formula gets an apostrophe in front.
    layout
        "tidy" has a row for each number: its coordinates, ``feature`` and ``value``. "wide" has
        a row for each item, and a column for each number that describes it.
    rows
        The dimensions that tell items apart. By default, those of the diagrams but ``homology``.

    Examples
    --------
    >>> import pandas as pd, tdaflow as tda
    >>> betti = tda.describe([[(0, 1)], [(0, 2)]], {"b": tda.BettiCurve(2, (0, 1))})
    >>> tda.to_table(betti, "memory://betti.csv", "wide")
    >>> pd.read_csv("memory://betti.csv")
       sample  b_filtration=0  b_filtration=1
    0       0               1               0
    1       1               1               1
    """
    if layout not in ("tidy", "wide"):
        raise InputError(f"There is no layout {layout!r}. {choices(layout, ['tidy', 'wide'])}")
    dataset = as_dataset(features)
    if layout == "wide" and "time" in dataset.dims:  # Each row repeats what holds at all times.
        steady = {name: array for name, array in dataset.items() if "time" not in array.dims}
        dataset = dataset.assign({n: a.broadcast_like(dataset["time"]) for n, a in steady.items()})
    dims = _row_dims(dataset, rows)
    place = Place.at(path, storage_options)
    suffix = repr(place).rpartition(".")[2].lower()
    if suffix not in ("parquet", "csv"):
        raise InputError(f"{place} names no format. End it in .parquet or .csv.")
    with place.replacing() as file:
        _write((tidy if layout == "tidy" else wide)(dataset, dims), file, suffix)


def _row_dims(dataset: xr.Dataset, rows: str | Sequence[str] | None) -> list[Hashable]:
    first, *others = dataset.data_vars.values()
    shared = [dim for dim in first.dims if all(dim in array.dims for array in others)]
    if rows is None:
        if "axes" not in first.attrs:
            return shared[:1]
        return [dim for dim in shared if dim not in ("homology", *json.loads(first.attrs["axes"]))]
    dims: list[Hashable] = [rows] if isinstance(rows, str) else list(dict.fromkeys(rows))
    if wrong := [dim for dim in dims if dim not in shared]:
        hint = choices(wrong[0], shared)
        raise InputError(f"{wrong[0]!r} is not a dimension of every feature. {hint}")
    return dims


def _write(tables: Iterator[pa.Table], file: IO[bytes], suffix: str) -> None:
    from pyarrow import csv, parquet

    if suffix == "csv":
        tables = map(_inert, tables)
    first = next(tables)
    with (csv.CSVWriter if suffix == "csv" else parquet.ParquetWriter)(
        file, first.schema
    ) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


def _inert(table: pa.Table) -> pa.Table:
    """The table with an apostrophe before any text that a spreadsheet would take for a formula."""
    from pyarrow import compute

    def quoted(texts: Any) -> Any:
        return compute.replace_substring_regex(texts, r"^(\s*[=+\-@]|[\t\r])", r"'\1")

    columns = [quoted(c) if c.type == pa.string() else c for c in table.columns]
    return pa.table(columns, quoted(pa.array(table.column_names)).to_pylist())
