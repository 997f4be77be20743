"""Which of a table's columns are the time, the id and the values."""

import re
from collections import Counter
from functools import cache, partial
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, model_validator

from tdaflow.core.errors import InputError
from tdaflow.core.model import listed
from tdaflow.readers.conventions import Conventions
from tdaflow.readers.spelling import folded, names_time
from tdaflow.readers.tables import Table

Names = Annotated[tuple[str | int, ...], BeforeValidator(listed)]


class Request(Conventions):
    """The options that `read_csv` and `read_parquet` share."""

    time: Names | None = None
    columns: Annotated[Names, Field(min_length=1)] | None = None
    id: str | int | None = None
    by_file: bool = False
    duplicates: Literal["first", "last", "mean"] | None = None
    missing: Annotated[tuple[str | float, ...], BeforeValidator(listed)] = ()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.by_file and self.id is not None:
            raise ValueError("ids come from a column or from file names. Drop id or by_file")
        return self

    @property
    def names(self) -> list[str]:
        """Every column that is asked for by name."""
        asked = (*(self.time or ()), *(self.columns or ()), self.id)
        return [name for name in asked if isinstance(name, str)]


class Columns(NamedTuple):
    """Positions in one table."""

    time: list[int]
    """Empty if rows are counted, and several if their text is to be joined."""
    id: int | None
    values: list[int | None]
    """None for one that was asked for, and that this table lacks."""
    channels: list[str]
    """The labels of the values."""
    is_dated: bool
    wordy: list[str]
    """The columns that were left out for holding text."""

    @property
    def keys(self) -> list[int]:
        return [*self.time, *([] if self.id is None else [self.id])]

    @property
    def present(self) -> list[int]:
        return [j for j in self.values if j is not None]


def choose_columns(table: Table, request: Request) -> Columns:
    """The columns that were asked for, and the obvious ones where none were."""
    kind = cache(partial(table.kind, missing=request.missing))
    id = None if request.id is None else table.find(request.id)
    asked = request.columns or ()
    # A sensor may be added or retired, but a file with none of them is another kind of file.
    lacking = [name for name in asked if isinstance(name, str) and not table.has(name)]
    lacking = lacking if len(lacking) < len(asked) else []
    values = [None if name in lacking else table.find(name) for name in asked]
    free = sorted({*range(len(table.names))} - {id, *values})
    if request.time is not None:
        time = [table.find(name) for name in request.time]
    else:
        time = _obvious_time(table, {j: kind(j) for j in free})
    wordy = []
    if request.columns is None:
        named = [j for j in free if j not in time and table.names[j] and not table.is_implied(j)]
        numeric = [j for j in named if kind(j) in ("number", "empty")]
        wordy = [folded(table.names[j]) for j in {*named} - {*numeric}]
        values, channels = [*numeric], [table.names[j] for j in numeric]
    else:
        channels = [a if isinstance(a, str) else table.names[table.find(a)] for a in asked]
    if not values:
        raise InputError(
            f"{table.file} has no column of numbers among: {', '.join(table.names):.200}. "
            "Name one under columns to see which cell is at fault, or set delimiter."
        )
    if twice := [name for name, count in Counter(channels).items() if count > 1]:
        raise InputError(f"{table.file} gives the column {twice[0]!r} twice. Rename or omit one.")
    is_dated = bool(time) and (
        len(time) > 1 or request.time_format is not None or kind(time[0]) != "number"
    )
    return Columns(time, id, values, channels, is_dated, wordy)


def _obvious_time(table: Table, kinds: dict[int, str]) -> list[int]:
    dated, clocks = ([j for j in kinds if kinds[j] == kind] for kind in ("date", "clock"))
    if len(dated) == len(clocks) == 1 and not any(":" in cell for cell in table.sample(dated[0])):
        return dated + clocks
    named = [j for j in dated or kinds if names_time(table.names[j])]
    # Beside other columns, a capital T is a temperature.
    found = [j for j in named if table.names[j] != "T"] or dated or clocks
    # Dates in an unknown spelling deserve an error: counted rows might run newest first.
    found = found or [j for j in kinds if kinds[j] == "text" and _has_years(table.sample(j))]
    if len(found) > 1:
        raise InputError(
            f"{table.file} has several columns that could be the time: "
            f"{', '.join(table.names[j] for j in found)}. Name one as time."
        )
    return found


def _has_years(cells: list[str]) -> bool:
    return len({*cells}) > 1 and all(re.search(r"(?<![\w-])(19|20)\d\d(?!\d)", c) for c in cells)
