"""One pass over each table of a series: its columns, times and ids, and its values checked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tdaflow.core.errors import InputError
from tdaflow.core.jit import Bools, Floats, Ints
from tdaflow.core.memory import require_memory
from tdaflow.readers import passes
from tdaflow.readers.errors import AmbiguousError
from tdaflow.readers.numerals import numbers
from tdaflow.readers.series.columns import Columns, Request, choose_columns
from tdaflow.readers.streams import File
from tdaflow.readers.tables import Part, Rows, Table, Types, labels, texts
from tdaflow.readers.times import Times, dates, likely_type, plain_times
from tdaflow.readers.zones import to_utc


@dataclass(frozen=True)
class Piece:
    """The values of one part, or the way to read them again."""

    part: Part
    size: int
    kept: Ints | None
    columns: Sequence[int | None]
    """None for a channel that the file lacks."""
    request: Request
    held: Floats | None
    wordy: Sequence[str] = ()
    """The table's columns of text, one of which may be an id that was not named."""

    def values(self) -> Floats:
        if self.held is not None:
            return self.held
        present = [j for j in self.columns if j is not None]
        rows = self.part.read(present, dict.fromkeys(present, pa.float64()), self.request.decimal)
        values = _values(rows, self.columns, self.request)
        return values if self.kept is None else values[self.kept]

    def picked(self, channels: list[int]) -> "Piece":
        """The piece with these of its columns."""
        if channels == list(range(len(self.columns))):
            return self
        held = None if self.held is None else self.held[:, channels]
        return replace(self, columns=[self.columns[j] for j in channels], held=held)


class Scan(NamedTuple):
    """What one file holds. ``shown`` has the options that its own cells settled."""

    file: File
    columns: Columns
    shown: dict[str, Any]
    pieces: list[Piece]
    times: Times
    ids: pa.DictionaryArray | None


class _Labels(NamedTuple):
    """Those of one part's rows."""

    times: Times | None
    zoned: Bools | None
    ids: pa.DictionaryArray | None


def cite(pieces: Sequence[Piece], row: int) -> str:
    """The file and line of a row, counted through these pieces."""
    for piece in pieces:
        if row < piece.size:
            break
        row -= piece.size
    return f"{piece.part.file}, {piece.part.place(row if piece.kept is None else piece.kept[row])}"


class Scanner:
    """Scans the files of one series, and keeps their values if all of them fit."""

    def __init__(self, opener: Callable[[File], Table], request: Request) -> None:
        self.opener, self.request = opener, request
        self.room = passes.kept_values()
        self.nbytes = 0

    def scan_all(self, files: Sequence[File]) -> list[Scan]:
        """The scans of the files that have rows. Those that are clear settle those that are not."""
        found = list(
            passes.ahead(self._attempt, files, _threads_for(files[0]) if len(files) > 1 else 1)
        )
        shown = {
            (delimiter, *item)
            for delimiter, scan in found
            if isinstance(scan, Scan)
            for item in scan.shown.items()
        }
        scans = []
        for file, (delimiter, scan) in zip(files, found, strict=True):
            request = self.request
            while isinstance(scan, AmbiguousError):
                # A file with another delimiter has another writer, and is no guide.
                told = [item[2] for item in shown if item[:2] == (delimiter, scan.option)]
                if len(told) != 1:
                    raise scan
                request = request.replace(**{scan.option: told[0]})
                _, scan = self._attempt(file, request)
            if scan is not None:
                scans.append(scan._replace(pieces=[self._kept(piece) for piece in scan.pieces]))
        return scans

    def _attempt(
        self, file: File, request: Request | None = None
    ) -> tuple[str, Scan | AmbiguousError | None]:
        """The file's delimiter, with its scan, the doubt that stopped that, or None if empty."""
        table = self.opener(file)
        try:
            scan = None if table.is_empty else self._scan(table, request or self.request)
        except AmbiguousError as doubt:
            # Its frames would keep the file's text alive.
            return table.delimiter, doubt.with_traceback(None)
        return table.delimiter, scan

    def _scan(self, table: Table, request: Request) -> Scan | None:
        columns = choose_columns(table, request)
        shown = request.shown_by(table, columns.present, next(iter(columns.time), None))
        request = request.model_copy(update=shown)
        likely = {j: pa.float64() for j in columns.present if j not in columns.keys}
        if len(columns.time) == 1 and request.time_format is None:
            likely[columns.time[0]] = likely_type(table, columns.time[0])
        pieces, found = [], []
        for piece, its in filter(None, table.mapped(partial(_scanned, columns, likely, request))):
            pieces.append(self._counted(piece))
            found.append(its)
        if not pieces:
            return None
        ids = codes = zoned = None
        if columns.id is not None:
            ids = pa.chunked_array(its.ids for its in found).unify_dictionaries().combine_chunks()
            codes = ids.indices.to_numpy()
        if columns.is_dated:
            zoned = np.concatenate([its.zoned for its in found])
        if columns.time:
            times = np.concatenate([its.times for its in found])
        elif codes is None:
            times = np.arange(sum(piece.size for piece in pieces))
        else:
            times = pd.Series(codes).groupby(codes).cumcount().to_numpy()
        found.clear()
        if self.room < 0 and len(pieces) > 1:  # Arrow would keep what the parts have freed.
            pa.default_memory_pool().release_unused()
        if zoned is not None:
            times = to_utc(times, zoned, request.timezone, codes, partial(cite, pieces))
        return Scan(table.file, columns, shown, pieces, times, ids)

    def _counted(self, piece: Piece) -> Piece:
        size = piece.size * len(piece.columns)
        self.room -= size
        piece = self._kept(piece)
        self.nbytes += 32 * piece.size + 16 * size * (piece.held is not None)
        require_memory(
            self.nbytes,
            f"Reading as far as {piece.part.file}",
            "Read fewer files at a time. Times are held in memory, and so are the values of "
            "files that are compressed, not in UTF-8, or on a web server.",
        )
        return piece

    def _kept(self, piece: Piece) -> Piece:
        is_dropped = self.room < 0 and piece.part.file.is_seekable
        return replace(piece, held=None) if is_dropped else piece


def _threads_for(file: File) -> int | None:
    """How many files like this one to scan at once. None stands for one on each core."""
    if not file.is_local:
        return 8  # They cost mostly waiting.
    # A small file costs mostly Python, and a large one has threads for its own parts.
    return None if passes.PART_BYTES / 8 < file.info["size"] < 2 * passes.PART_BYTES else 1


def _scanned(
    columns: Columns, likely: Types, request: Request, part: Part
) -> tuple[Piece, _Labels] | None:
    """One part's values and labels, or None if it has no rows."""
    rows = part.read([*columns.keys, *columns.present], likely, request.decimal)
    values = _values(rows, columns.values, request)
    if not len(rows := rows.only(~_blank(rows, columns, values))):
        return None
    held = values if rows.kept is None else values[rows.kept]
    times = zoned = ids = None
    if columns.id is not None:
        ids = labels(rows, columns.id).dictionary_encode()
    if columns.is_dated:
        spelling = request.time_format, request.dayfirst, request.decimal
        times, zoned = dates(_joined(rows, columns.time), columns.time[0], *spelling)
    elif columns.time:
        times = plain_times(rows, columns.time[0], request.decimal)
    piece = Piece(
        part.detached(), len(rows), rows.kept, columns.values, request, held, columns.wordy
    )
    return piece, _Labels(times, zoned, ids)


def _values(rows: Rows, columns: Sequence[int | None], request: Request) -> Floats:
    values = np.empty((len(rows), len(columns)))
    for at, j in enumerate(columns):
        values[:, at] = np.nan if j is None else numbers(rows, j, request.decimal, request.missing)
    return values


def _blank(rows: Rows, columns: Columns, values: Floats) -> Any:
    """Which rows are to be skipped. A row with values but no time is an error."""
    if not columns.time:
        if columns.id is not None:
            return rows.blank(columns.id) & np.isnan(values).all(axis=1)
        return np.zeros(len(rows), bool)  # Skipping a row of missing values would shift the rest.
    blank = reduce(np.logical_or, map(rows.blank, columns.time))
    if blank.any() and len(lost := np.flatnonzero(blank & ~np.isnan(values).all(axis=1))):
        column = next(j for j in columns.time if rows.blank(j)[lost[0]])
        raise InputError(f"{rows.cite(lost[0], column)}. Give the row a time, or remove it.")
    return blank


def _joined(rows: Rows, time: Sequence[int]) -> Rows:
    """The rows with the parts of the time, such as a date and a clock, in the first one's place."""
    if len(time) == 1:
        return rows
    parts = [texts(rows, j) for j in time]
    return replace(rows, columns={time[0]: pc.binary_join_element_wise(*parts, " ")})
