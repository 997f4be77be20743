"""A table in a file, read part by part, whose errors can name the row at fault.

`tdaflow.readers.delimited.open_delimited` and `tdaflow.readers.parquet.open_parquet` give a
`Table`. Columns are addressed by position, which `Table.find` looks up::

    table = open_delimited(file, expect=["source", "weight"])
    source, weight = table.find("source"), table.find("weight")
    decimal = decimal_mark(table, [weight])
    for rows in table.rows([source, weight]):
        labels(rows, source), numbers(rows, weight, decimal)

A `Part` holds a few megabytes. `Part.detached` makes one that a task can read again, anywhere.
"""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tdaflow.core.errors import InputError, choices
from tdaflow.core.jit import Bools, Ints
from tdaflow.readers.passes import Result
from tdaflow.readers.spelling import PADDING, Kind, folded, kind_of_column, matching
from tdaflow.readers.streams import File

Types = Mapping[int, pa.DataType]


@dataclass(frozen=True, eq=False)
class Part(ABC):
    """Consecutive rows of one file."""

    file: File
    names: tuple[str, ...]

    @abstractmethod
    def read(
        self, columns: Sequence[int], likely: Types | None = None, decimal: str | None = None
    ) -> "Rows":
        """These columns. A delimited file gives text, unless all the ``likely`` types fit."""

    @abstractmethod
    def place(self, row: int) -> str:
        """Where a person finds this row in the file, such as "line 12"."""

    @abstractmethod
    def detached(self) -> Self:
        """The same part without its data, which `read` then fetches from the file."""

    @property
    def is_plain(self) -> bool:
        """True if it is known that no number in it can be read in two ways."""
        return False


@dataclass(frozen=True, eq=False)
class Rows:
    """Some columns of a part, as Arrow arrays by position."""

    part: Part
    columns: dict[int, pa.Array]
    kept: Ints | None = None
    """Which of the part's rows these are, if not all."""

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def __getitem__(self, column: int) -> pa.Array:
        return self.columns[column]

    def blank(self, column: int) -> Bools:
        """Which cells hold nothing."""
        cells = self[column]
        if not (cells.null_count or is_text(cells) or pa.types.is_floating(cells.type)):
            return np.zeros(len(cells), bool)
        blank = pc.utf8_is_space(cells) if is_text(cells) else cells.is_null(nan_is_null=True)
        return (blank.fill_null(True) if blank.null_count else blank).to_numpy(False)

    def require_filled(self, column: int, what: str) -> None:
        if (blank := self.blank(column)).any():
            raise InputError(f"{self.cite(int(blank.argmax()), column)}. Give every row {what}.")

    def only(self, keep: Bools) -> Self:
        """The rows where ``keep`` is true."""
        if keep.all():
            return self
        kept = np.flatnonzero(keep)
        columns = {column: cells.take(kept) for column, cells in self.columns.items()}
        return replace(self, columns=columns, kept=kept if self.kept is None else self.kept[kept])

    def cite(self, row: int, column: int) -> str:
        """The words that open an error about one cell."""
        cell = self[column][row : row + 1]
        # Python has no dates beyond the year 9999, and Arrow no text for a list.
        value = (cast(cell, "string") or cell)[0].as_py()
        place = self.part.place(row if self.kept is None else int(self.kept[row]))
        shown = "empty" if value is None else f"{str(value)!r:.60}"
        return f"{self.part.file}, {place}: {self.part.names[column] or column!r} is {shown}"


@dataclass(frozen=True, eq=False)
class Table(ABC):
    """The columns of one file. An empty file has none."""

    file: File
    names: tuple[str, ...]

    @abstractmethod
    def parts(self) -> Iterator[Part]:
        """The parts, in the file's order."""

    @abstractmethod
    def sample(self, column: int) -> list[str]:
        """A column's first few cells, if they are text."""

    @property
    def delimiter(self) -> str:
        """What separates fields, which hints at the conventions of whoever wrote the file."""
        return ","

    @property
    @abstractmethod
    def is_empty(self) -> bool:
        """Whether it has no rows."""

    def is_implied(self, column: int) -> bool:
        """Whether a column is not stored, and so labels the rows rather than holds values."""
        return False

    def holds_text(self, column: int) -> bool:
        """Whether a column is stored as text, whatever that text stands for."""
        return True

    def rows(self, columns: Sequence[int]) -> Iterator[Rows]:
        """These columns, part by part. No part is without rows."""
        return (rows for part in self.parts() if len(rows := part.read(columns)))

    def mapped(self, function: Callable[[Part], Result]) -> Iterator[Result]:
        """The function's result for each part, in order. It may be called in other threads."""
        return map(function, self.parts())

    def kind(self, column: int, missing: Collection[str | float] = ()) -> Kind:
        """What a column holds, judged by its first cells that hold anything."""
        kind = kind_of_column(self.sample(column), missing)
        later = self.rows([column])
        while kind == "empty" and (rows := next(later, None)) is not None:
            kind = kind_of_column(rows[column].drop_null().unique()[:100].to_pylist(), missing)
        return kind

    def has(self, name: str | int) -> bool:
        """Whether some column has this name, in any letter case."""
        return folded(name) in map(folded, self.names)

    def find(self, name: str | int) -> int:
        """The position of the column with this name, in any letter case, or at this position."""
        found = matching(name, self.names)
        if len(found) == 1:
            return found[0]
        if found:
            raise InputError(
                f"{self.file} has {len(found)} columns named {name!r}. Give the position of one, "
                f"from: {', '.join(map(str, found))}."
            )
        if isinstance(name, int) and 0 <= name < len(self.names):
            return name
        raise InputError(f"{self.file} has no column {name!r}. {choices(name, self.names)}")


def is_text(cells: pa.Array) -> bool:
    return pa.types.is_string(cells.type)


def whole(column: pa.ChunkedArray) -> pa.Array:
    """The column in one piece. `combine_chunks` would copy even a single one."""
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def trimmed(cells: pa.Array) -> pa.Array:
    return pc.utf8_trim(cells, PADDING)


def labels(rows: Rows, column: int) -> pa.Array:
    """A column of ids, as text without padding. An empty one is an error."""
    rows.require_filled(column, "an id")
    return texts(rows, column)


def texts(rows: Rows, column: int) -> pa.Array:
    """A column of any plain type, as text without padding."""
    if (cells := cast(rows[column], "string")) is None:
        raise InputError(f"{rows.cite(0, column)}, which has no text. Name another column.")
    return trimmed(cells)


def cast(cells: pa.Array, to: Any) -> pa.Array | None:
    """The cells in another Arrow type, or None if any of them does not convert."""
    try:
        return cells.cast(to)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None


def first_fault(cells: pa.Array, to: Any) -> int:
    """The position of the first cell that does not convert, which Arrow's error leaves out."""
    return bisect_left(range(len(cells)), True, key=lambda n: cast(cells[: n + 1], to) is None)
