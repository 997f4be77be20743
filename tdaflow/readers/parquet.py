"""Tables in Parquet, with one part for each row group."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self
from urllib.parse import unquote
from uuid import UUID

import google_crc32c
import numpy as np
import pandas as pd
import pyarrow as pa

from tdaflow.core.errors import InputError
from tdaflow.readers import passes
from tdaflow.readers.spelling import Kind
from tdaflow.readers.streams import File
from tdaflow.readers.tables import Part, Rows, Table, Types, is_text, trimmed, whole

Implied = dict[str, range | str | None]
"""Columns that the file does not store: a range with one number for each row, or a constant."""


@dataclass(frozen=True, eq=False)
class RowGroup(Part):
    implied: Implied
    index: int
    rows: range
    checksum: int
    """Of its metadata, by which a rewritten file is noticed."""
    opened: Any = None

    def detached(self) -> Self:
        return replace(self, opened=None)

    def place(self, row: int) -> str:
        return f"row {self.rows[row] + 1}"

    def read(
        self, columns: Sequence[int], likely: Types | None = None, decimal: str | None = None
    ) -> Rows:
        if self.opened is None or self.opened.closed:
            self.file.fs.invalidate_cache(self.file.path)
            with _opened(self.file) as opened:
                if _checksum(opened, self.index) != self.checksum:
                    raise self.file.changed()
                return replace(self, opened=opened).read(columns)
        schema = self.opened.schema_arrow
        stored = schema.names
        with _explained(self.file):
            wanted = [stored[j] for j in dict.fromkeys(columns) if j < len(stored)]
            table = self.opened.read_row_group(self.index, wanted, use_threads=False)
        arrays = {
            j: _plain(whole(table[stored[j]]), schema.field(j))
            if j < len(stored)
            else self._implied(self.names[j])
            for j in columns
        }
        return Rows(self, arrays)

    def _implied(self, name: str) -> pa.Array:
        if isinstance(value := self.implied[name], range):
            own = value[self.rows.start : self.rows.stop]
            return pa.array(np.arange(own.start, own.stop, own.step))
        return pa.repeat(pa.scalar(value, pa.string()), len(self.rows))


@dataclass(frozen=True, eq=False)
class Parquet(Table):
    schema: pa.Schema
    """The stored columns. The implied ones come after them."""
    implied: Implied
    length: int
    opened: Any = None
    """A small file, in memory, which saves opening it again."""

    @property
    def is_empty(self) -> bool:
        return not self.length

    def parts(self) -> Iterator[RowGroup]:
        if self.is_empty:
            return
        with nullcontext(self.opened) if self.opened else _opened(self.file) as opened:
            rows = range(0)
            for index in range(opened.num_row_groups):
                rows = range(rows.stop, rows.stop + opened.metadata.row_group(index).num_rows)
                place = index, rows, _checksum(opened, index)
                yield RowGroup(self.file, self.names, self.implied, *place, opened)

    def sample(self, column: int) -> list[str]:
        if self.is_implied(column):
            value = self.implied[self.names[column]]
            return [value] if isinstance(value, str) else []
        rows = next(self.rows([column]), None) if self.holds_text(column) else None
        return trimmed(rows[column].drop_null()[:100]).to_pylist() if rows else []

    def is_implied(self, column: int) -> bool:
        return column >= len(self.schema)

    def holds_text(self, column: int) -> bool:
        return is_text(self._models[column])

    def kind(self, column: int, missing: Collection[str | float] = ()) -> Kind:
        if self.holds_text(column):
            kind = super().kind(column, missing)
            # A folder's date is no rival to the times in its files.
            return "text" if kind == "date" and self.is_implied(column) else kind
        stored, types = self._models[column].type, pa.types
        if types.is_timestamp(stored) or types.is_date(stored):
            return "date"
        if types.is_null(stored):
            return "empty"
        numeric = types.is_integer(stored) or types.is_floating(stored) or types.is_decimal(stored)
        return "number" if numeric else "text"

    @cached_property
    def _models(self) -> list[pa.Array]:
        """For each column no cells, of the type that a part gives it."""
        implied = (self.implied[name] for name in self.names[len(self.schema) :])
        return [_plain(pa.nulls(0, field.type), field) for field in self.schema] + [
            pa.nulls(0, pa.int64() if isinstance(each, range) else pa.string()) for each in implied
        ]


def open_parquet(file: File) -> Parquet:
    """The table in a Parquet file. Each folder above it named ``key=value`` adds a column."""
    if (size := file.info["size"]) == 0:
        return Parquet(file, (), pa.schema([]), {}, 0)
    is_small = size is not None and size < passes.PART_BYTES
    with _opened(file, is_small) as opened:
        schema, length = opened.schema_arrow, opened.metadata.num_rows
    implied: Implied = {
        key: None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for key, value in re.findall(r"([^/=]+)=([^/]*)/", repr(file))
    }
    # pandas keeps an index of evenly spaced integers only as a note.
    for index in (schema.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(index, dict) and index["name"] is not None:
            numbers = range(index["start"], index["stop"], index["step"])
            implied |= {str(index["name"]): numbers} if len(numbers) == length else {}
    if len({*schema.names}) < len(schema):
        raise InputError(f"{file} has two columns of one name. Write it with distinct names.")
    # pandas and Dask give an index without a name one of these.
    names = [re.sub(r"^__(index_level_\d+|null_dask_index)__$", "", name) for name in schema.names]
    names += [key for key in implied if key not in names]
    return Parquet(file, tuple(names), schema, implied, length, opened if is_small else None)


@contextmanager
def _opened(file: File, in_memory: bool = False) -> Iterator[Any]:
    from pyarrow import parquet

    with file.reading() as stream:
        source = pa.BufferReader(stream.read()) if in_memory else stream
        with _explained(file):
            # In nanoseconds, Spark's times beyond 2262 would silently wrap round.
            opened = parquet.ParquetFile(
                source,
                pre_buffer=not in_memory and not file.is_local,
                coerce_int96_timestamp_unit="us",
            )
        yield opened


@contextmanager
def _explained(file: File) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{file} is not a whole Parquet file: {error} Write it again.") from error


def _checksum(opened: Any, index: int) -> int:
    if index >= opened.num_row_groups:
        return -1
    group = opened.metadata.row_group(index)
    marks = [
        (c.path_in_schema, c.data_page_offset, c.total_compressed_size, c.num_values)
        + ((s.min_raw, s.max_raw) if (s := c.statistics) else ())
        for c in map(group.column, range(group.num_columns))
    ]
    return google_crc32c.value(repr(marks).encode())


def _plain(cells: pa.Array, field: pa.Field) -> pa.Array:
    """The array without dictionary encoding or extension, and with one type for all text."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if freq := _period_of(field):
        ordinals = getattr(cells, "storage", cells).fill_null(pd.NaT.value).to_numpy()
        return pa.array(pd.PeriodIndex.from_ordinals(ordinals, freq=freq).to_timestamp())
    if cells.type == pa.uuid():
        coded = cells.storage.dictionary_encode()
        names = [str(UUID(bytes=each)) for each in coded.dictionary.to_pylist()]
        return pa.array(names, pa.string()).take(coded.indices)
    is_other_text = pa.types.is_large_string(cells.type) or pa.types.is_string_view(cells.type)
    return cells.cast("string") if is_other_text else cells


def _period_of(field: pa.Field) -> str | None:
    """The frequency of pandas' periods. Their type is known only once pandas has used Parquet."""
    notes = field.metadata or {}
    if notes.get(b"ARROW:extension:name") == b"pandas.period":
        return json.loads(notes[b"ARROW:extension:metadata"])["freq"]
    return getattr(field.type, "freq", None)
