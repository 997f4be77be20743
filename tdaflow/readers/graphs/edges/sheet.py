"""What the columns of one edge table mean, and its rows as ids, times and numbers."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BeforeValidator, model_validator

from tdaflow.core.errors import InputError
from tdaflow.core.jit import Floats
from tdaflow.core.model import Finite, listed
from tdaflow.readers.conventions import Conventions
from tdaflow.readers.delimited import Delimited, open_delimited
from tdaflow.readers.errors import AmbiguousError
from tdaflow.readers.files import ENDINGS
from tdaflow.readers.graphs.edges.ids import ids_of
from tdaflow.readers.numerals import numbers
from tdaflow.readers.parquet import open_parquet
from tdaflow.readers.streams import File
from tdaflow.readers.tables import Part, Rows, Table, Types, texts
from tdaflow.readers.times import dates, plain_times
from tdaflow.readers.zones import to_utc

_ENDS = [("source", "target"), ("src", "dst"), ("from", "to"), ("u", "v")]
_GRAPH_IDS = ("graph", "graph_id")

Column = str | int
Columns = Annotated[tuple[Column, ...], BeforeValidator(listed)]


class Options(Conventions):
    """The options of `read_edges`, which documents them."""

    source: Column | None = None
    target: Column | None = None
    graph: Column | None = None
    values: Columns | None = None
    labels: Columns | None = None
    combine: Literal["min", "max", "sum"]
    count: bool
    time: Column | None = None
    duration: str | int | Finite | None = None
    step: str | int | Finite | None = None
    origin: str | int | Finite | None = None
    closed_only: bool
    delimiter: str | None = None
    header: bool | None = None
    encoding: str

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.source is None) != (self.target is None):
            raise ValueError("give both source and target, or neither")
        timed = ("duration", "step", "origin", "closed_only", "time_format", "dayfirst", "timezone")
        if self.time is None and (given := [name for name in timed if getattr(self, name)]):
            raise ValueError(f"{given[0]} is for graphs over time. Name a column as time")
        if self.time is not None and self.duration is None:
            raise ValueError("graphs over time need a duration, such as '7D'")
        if self.time is not None and (self.graph is not None or self.labels):
            raise ValueError("rows are grouped by graph or by time. Drop time, or graph and labels")
        return self

    def open(self, file: File) -> Table:
        """The table in a file: Parquet if its name says so, else delimited text."""
        if repr(file).lower().endswith(ENDINGS["parquet"]):
            return open_parquet(file)
        asked = (self.source, self.target, self.graph, self.time, *(self.values or ()))
        expect = [name for name in (*asked, *_ENDS[0]) if isinstance(name, str)]
        layout: Any = {"delimiter": self.delimiter, "header": self.header}
        return open_delimited(file, **layout, encoding=self.encoding, expect=expect)


class EdgeRows(NamedTuple):
    sources: pa.Array
    targets: pa.Array
    keys: Any
    """Each row's graph id as Arrow text, or its time as a number or as nanoseconds."""
    values: dict[str, Floats]


@dataclass(frozen=True, eq=False)
class Sheet:
    """The positions of one file's columns, and options that include what its own cells show."""

    options: Options
    name: str
    """The id of the graph, if no column has one."""
    ends: tuple[int, int]
    key: int | None
    values: dict[str, int]
    labels: dict[str, int]
    likely: Types

    @classmethod
    def of(cls, table: Table, name: str, options: Options) -> Self:
        """The columns that were asked for, and the obvious ones where none were."""

        def chosen(asked: tuple[Column, ...] | None, *usual: str) -> dict[str, int]:
            if asked is None:
                asked = tuple(each for each in usual if table.has(each))[:1]
            found = [(column, table.find(column)) for column in asked]
            return {c if isinstance(c, str) else table.names[j]: j for c, j in found}

        by = options.graph if options.time is None else options.time
        key = next(iter(chosen(None if by is None else (by,), *_GRAPH_IDS).values()), None)
        values = chosen(options.values, "weight")
        own = chosen(options.labels, *["label"] * (key is not None and options.time is None))
        ends = _ends(table, options, {key, *values.values(), *own.values()})
        numeric = [*values.values(), *(j for j in own.values() if table.kind(j) == "number")]
        time = None if options.time is None else key
        if time is not None:
            _require_fitting_times(table, time, options)
        shown = options.shown_by(table, numeric, time)
        ids = [*ends, *([key] if key is not None and time is None else [])]
        likely = {j: pa.float64() for j in values.values() if j not in (*ids, key)}
        if isinstance(table, Delimited):
            likely |= {j: pa.int64() for j in ids if "".join(table.sample(j)).isdecimal()}
        likely = {j: kind for j, kind in likely.items() if j not in own.values()}
        return cls(options.model_copy(update=shown), name, ends, key, values, own, likely)

    def read(self, part: Part, with_labels: bool = False) -> Rows:
        """The part's rows, less those that are blank."""
        used = [*self.ends, *self.values.values(), *([] if self.key is None else [self.key])]
        labels = list(self.labels.values()) if with_labels else []
        rows = part.read([*used, *labels], self.likely, self.options.decimal)
        blank = rows.blank(used[0])
        return rows.only(~np.all([rows.blank(j) for j in used], axis=0)) if blank.any() else rows

    def parsed(self, rows: Rows) -> EdgeRows:
        """These rows' meaning. An error names the cell at fault."""
        values = {name: numbers(rows, j, self.options.decimal) for name, j in self.values.items()}
        if self.options.count:
            values["count"] = np.ones(len(rows))
        return EdgeRows(
            ids_of(rows, self.ends[0]), ids_of(rows, self.ends[1]), self._keys(rows), values
        )

    def label_texts(self, rows: Rows, name: str) -> pa.Array:
        """A column of labels as text, in which numbers have a decimal point."""
        cells = texts(rows, self.labels[name]).fill_null("")
        if self.options.decimal != ",":
            return cells
        return pc.replace_substring_regex(cells, r"^([-+]?\d*),(\d+([eE][-+]?\d+)?)$", r"\1.\2")

    def _keys(self, rows: Rows) -> Any:
        options, key = self.options, self.key
        if key is None:
            return pa.repeat(self.name, len(rows))
        if options.time is None:
            return ids_of(rows, key)
        rows.require_filled(key, "a time")
        if not isinstance(options.duration, str):
            return plain_times(rows, key, options.decimal)
        times, zoned = dates(rows, key, options.time_format, options.dayfirst, options.decimal)
        utc = to_utc(
            times, zoned, options.timezone, None, partial(rows.cite, column=key), ties=True
        )
        return utc.view(np.int64)


def _ends(table: Table, options: Options, taken: set[int | None]) -> tuple[int, int]:
    asked: tuple[Any, Any] = options.source, options.target
    if asked[0] is None:
        asked = next((p for p in _ENDS if all(map(table.has, p))), asked)
    has_header = table.names != tuple(map(str, range(len(table.names))))
    is_guessed = has_header and options.header is None and not isinstance(asked[0], str)
    kinds = map(table.kind, range(len(table.names)))
    if is_guessed and isinstance(table, Delimited) and all(kind == "text" for kind in kinds):
        raise AmbiguousError(
            f"{table.file} begins with {', '.join(table.names):.80}, which could be a header or "
            "an edge. Set header to true or false.",
            "header",
        )
    if asked[0] is not None:
        return table.find(asked[0]), table.find(asked[1])
    free = [j for j, name in enumerate(table.names) if j not in taken and name]
    if len(free) < 2 or (has_header and len(free) > 2):
        raise InputError(
            f"{table.file} has the columns {', '.join(table.names):.200}, and no two are obviously "
            "the ends of an edge. Name them as source and target."
        )
    return free[0], free[1]


def _require_fitting_times(table: Table, column: int, options: Options) -> None:
    is_dated = options.time_format is not None or table.kind(column) != "number"
    name = f"{table.file}: {table.names[column]!r}"
    if is_dated and not isinstance(options.duration, str):
        raise InputError(f"{name} holds dates, so duration needs a unit, such as '7D' or '12h'.")
    if not is_dated and isinstance(options.duration, str):
        raise InputError(
            f"{name} holds plain numbers. Give a number as duration or, if they count seconds "
            "since 1970, set time_format='s'."
        )
