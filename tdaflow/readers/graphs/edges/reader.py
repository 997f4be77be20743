"""Graphs from tables with an edge in each row."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from tdaflow.core.errors import InputError
from tdaflow.core.urls import keeping_secrets
from tdaflow.filtrations.graphs.block import Combine
from tdaflow.lazy.graphs.collection import GraphCollection, Loader
from tdaflow.readers import passes
from tdaflow.readers.errors import NoRowsError
from tdaflow.readers.files import ENDINGS, Source, described
from tdaflow.readers.graphs import revisits
from tdaflow.readers.graphs.edges.blocks import Piece, built, loaded
from tdaflow.readers.graphs.edges.grouping import ById, ByTime, Calendar
from tdaflow.readers.graphs.edges.sheet import EdgeRows, Options, Sheet
from tdaflow.readers.graphs.names import named_files
from tdaflow.readers.tables import Part, Rows

_SUFFIXES = (".csv", ".tsv", ".txt", ".edges", ".edgelist", *ENDINGS["parquet"])
_ROW_BYTES = 64
"""About what one row takes while it is turned into an edge."""


@keeping_secrets()
def read_edges(
    path: Source,
    *,
    source: str | int | None = None,
    target: str | int | None = None,
    graph: str | int | None = None,
    values: str | int | list[str | int] | None = None,
    labels: str | int | list[str | int] | None = None,
    combine: Literal["min", "max", "sum"] = "min",
    count: bool = False,
    time: str | int | None = None,
    duration: str | int | float | None = None,
    step: str | int | float | None = None,
    origin: str | int | float | None = None,
    closed_only: bool = False,
    time_format: str | None = None,
    dayfirst: bool | None = None,
    timezone: str | None = None,
    decimal: Literal[".", ","] | None = None,
    delimiter: str | None = None,
    header: bool | None = None,
    encoding: str = "utf-8",
    storage_options: Mapping[str, Any] | None = None,
) -> GraphCollection:
    """Graphs from delimited text or Parquet: along ``graph`` by an id, or along ``time``.

    Columns are named in any letter case, or by position from 0. A graph's vertices are the ids
    in its rows, so an isolated vertex is listed as a self-loop.

    Parameters
    ----------
    path
        A file, folder, pattern or URL, or a list of them. Parquet ends in .parquet or .pq.
    source, target
        The ends of each edge. By default, columns named so, or src and dst, from and to, or
        u and v; else the only two that are left; or, without a header, the first two.
    graph
        The id of each row's graph. By default, a column named graph or graph_id. Without one,
        each file is a graph, labelled with its name.
    values
        Columns of numbers on the edges. By default, one named weight.
    labels
        Columns with one value for each graph, which become coordinates. By default, one named
        label, if graphs have ids.
    combine
        What becomes of the values of an edge that has several rows.
    count
        Give each edge the value "count": how many rows it has.
    time, duration
        The column of times, and the length of a window: such as "7D", or a number if times are
        numbers. Each window is a graph, with its end as ``time`` and its start as ``start``. It
        holds its start and not its end.
    step, origin
        The time between the starts of two windows, by default ``duration``, and the start of any
        one window, by default 0 or the start of 1970 in UTC.
    closed_only
        Leave out the window that is still open: the one that ends after the last row.
    time_format, dayfirst, timezone, decimal, delimiter, header, encoding, storage_options
        As in `read_csv`.

    Examples
    --------
    >>> import pandas as pd, tdaflow as tda
    >>> calls = {"from": ["ann", "bo"], "to": ["bo", "cy"], "day": ["2026-03-01", "2026-03-04"]}
    >>> pd.DataFrame(calls).to_csv("memory://calls.csv")
    >>> tda.read_edges("memory://calls.csv", time="day", duration="2D").time.dt.day.values
    array([2, 4, 6])
    """
    options = Options.of("read_edges", locals())
    grouping = ById() if time is None else ByTime(Calendar.of(options), options)
    pieces: list[Piece] = []
    blank = []
    kept: list[EdgeRows] = []
    names: dict[str, Combine] = {}
    total = 0
    for name, file in named_files(path, _SUFFIXES, storage_options).items():
        table = options.open(file)
        if not table.names:
            blank.append(name)
            continue
        sheet = Sheet.of(table, name, options)
        names = _value_names(sheet, file, names if pieces else None)
        if sheet.key is None and isinstance(grouping, ById):
            grouping.add(name)  # A file without rows is an empty graph.
        for place, (rows, edges) in enumerate(table.mapped(partial(_surveyed, sheet))):
            if edges is not None:
                kept.append(edges)
                grouping.survey(edges.keys, rows, sheet)
                pieces.append(Piece(sheet, rows.part.detached(), place))
                total += len(rows)
                if total * _ROW_BYTES > passes.KEPT_BYTES:
                    kept.clear()
    if not pieces:
        raise NoRowsError(f"{described(path)} has no edges. Check that it was written whole.")
    if pieces[0].sheet.key is None and isinstance(grouping, ById):
        for name in blank:
            grouping.add(name)

    counts, coords, reaches = grouping.census()
    about: Any = {"dim": grouping.dim, "source": described(path)}
    if isinstance(grouping, ByTime):
        about["since"] = grouping.since
    if kept and counts.sum() * _ROW_BYTES <= passes.KEPT_BYTES:
        block = built(kept, grouping.assigner(slice(0, len(counts))), len(counts), names)
        return GraphCollection.from_block(block, coords, **about)
    pa.default_memory_pool().release_unused()

    def loader(graphs: slice) -> Loader:
        needed = [pieces[index] for index in revisits.overlapping(reaches, graphs)]
        return partial(loaded, needed, grouping.assigner(graphs), counts[graphs], names)

    is_slow = any(piece.place and not piece.part.file.is_seekable for piece in pieces)
    # Vertices are not counted yet. This many, at least, never get a graph refused as too large.
    shapes = np.column_stack((np.sqrt(2 * counts).astype(np.int64), counts))
    about["coarseness"] = revisits.coarseness(reaches * np.array([not is_slow, 1]), len(counts))
    return GraphCollection.from_spans(loader, shapes, coords, (), names, **about)


def _surveyed(sheet: Sheet, part: Part) -> tuple[Rows, EdgeRows | None]:
    rows = sheet.read(part, with_labels=True)
    return rows, sheet.parsed(rows) if len(rows) else None


def _value_names(
    sheet: Sheet, file: object, before: dict[str, Combine] | None
) -> dict[str, Combine]:
    """The values on this file's edges, each with its way of combining, as in the files before."""
    names: dict[str, Combine] = dict.fromkeys(sheet.values, sheet.options.combine)
    if sheet.options.count:
        if "count" in names:
            raise InputError(f"{file} has a count already. Drop count, and set combine='sum'.")
        names["count"] = "sum"
    if before is not None and names != before:
        raise InputError(
            f"{file} has the values {[*names]}, but the files before it have {[*before]}. "
            "List the ones to read as values."
        )
    return names
