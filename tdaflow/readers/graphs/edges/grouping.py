"""Which graphs each row of an edge table belongs to: that of its id, or the windows of its time.

A grouping sees every row once, in `survey`. After that it knows the graphs, and `assigner` gives
a task the little that it needs to pick out the rows of one block.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tdaflow.core.bars import offsets_of
from tdaflow.core.errors import InputError, SpecError
from tdaflow.core.jit import Ints
from tdaflow.core.memory import require_memory
from tdaflow.lazy.spacing import duration as fixed_duration
from tdaflow.readers.graphs.edges.ids import whole_numbers
from tdaflow.readers.graphs.edges.sheet import Options, Sheet
from tdaflow.readers.tables import Rows, cast, is_text

Assigner = Callable[[Any], tuple[Ints, Ints]]
"""From the keys of rows to (row, graph of the block) pairs, as two arrays."""


class Census(NamedTuple):
    rows: Ints
    """How many each graph has."""
    coords: dict[str, NDArray[Any]]
    reaches: Ints
    """The first and last graph of each part that was surveyed."""


class _Labels(NamedTuple):
    """One column's label for each graph of a part, empty if it has none there."""

    texts: NDArray[Any]
    rows: Ints
    """Where each stands in the part."""
    column: int
    read: Callable[[], Rows]

    def require(self, expected: NDArray[Any]) -> None:
        differs = (self.texts != expected) & (self.texts != "") & (expected != "")
        if differs.any():
            at = differs.argmax()
            raise InputError(
                f"{self.read().cite(int(self.rows[at]), self.column)}, but {expected[at]!r:.60} "
                "earlier in the same graph. "
                "List under labels only columns with one value for each graph."
            )


class _Tally(NamedTuple):
    """The graphs of one part."""

    ids: pa.Array
    rows: Ints
    labels: dict[str, _Labels]


@dataclass
class ById:
    """A graph for each id, in order of first appearance, so that new rows move none."""

    dim = "graph"

    ids: pa.Array = field(default_factory=lambda: pa.array([], pa.int64()))
    rows: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    labels: dict[str, NDArray[Any]] = field(default_factory=dict)
    reaches: list[tuple[int, int]] = field(default_factory=list)
    waiting: list[_Tally] = field(default_factory=list)
    backlog: int = 0
    """How many ids the waiting tallies hold."""

    def add(self, name: str) -> None:
        """Let the graph with this id exist, whether or not it has rows."""
        self.waiting.append(_Tally(pa.array([name]), np.zeros(1, np.int64), {}))

    def survey(self, keys: Any, rows: Rows, sheet: Sheet) -> None:
        """Take note of these rows."""
        ids, codes = _coded(keys)
        labels = {name: _labels(name, len(ids), codes, rows, sheet) for name in sheet.labels}
        self.waiting.append(_Tally(ids, np.bincount(codes), labels))
        self.backlog += len(ids)
        # Merging goes through all known ids, so it waits until as many more have come.
        if self.backlog > len(self.ids):
            self._merge()

    def census(self) -> Census:
        self._merge()
        self.ids = whole_numbers(self.ids) or self.ids
        labels = {name: _typed(pa.array(known)) for name, known in self.labels.items()}
        coords = {self.dim: self.ids.to_numpy(False), **labels}
        return Census(self.rows, coords, np.array(self.reaches))

    def assigner(self, graphs: slice) -> Assigner:
        # A slice would take all the ids with it to a worker.
        return partial(_rows_with_ids, self.ids.take(np.arange(graphs.start, graphs.stop)))

    def _merge(self) -> None:
        ids = [self.ids, *(tally.ids for tally in self.waiting)]
        kind = pa.string() if any(map(is_text, ids)) else pa.int64()
        joined = pa.concat_arrays([each.cast(kind) for each in ids])
        # Arrow's own pool would keep the memory of each hash table.
        coded = pc.dictionary_encode(joined, memory_pool=pa.system_memory_pool())
        self.ids, size = coded.dictionary, len(coded.dictionary)
        self.rows = np.pad(self.rows, (0, size - len(self.rows)))
        for name in dict.fromkeys(chain(self.labels, *(tally.labels for tally in self.waiting))):
            known = self.labels.get(name, np.empty(0, object))
            self.labels[name] = np.append(known, np.full(size - len(known), "", object))
        places = np.split(coded.indices.to_numpy(), np.cumsum([*map(len, ids)]))
        for tally, graphs in zip(self.waiting, places[1:-1], strict=True):
            self.rows[graphs] += tally.rows
            self.reaches += [(int(graphs.min()), int(graphs.max()))] if tally.rows.any() else []
            for name, own in tally.labels.items():
                own.require(known := self.labels[name][graphs])
                self.labels[name][graphs] = np.where(known == "", own.texts, known)
        self.waiting, self.backlog = [], 0


def _labels(name: str, count: int, codes: Ints, rows: Rows, sheet: Sheet) -> _Labels:
    """A graph's label may be on any of its rows, and must be the same wherever it is."""
    distinct, places = _coded(sheet.label_texts(rows, name))
    texts = distinct.to_numpy(False)
    given = np.flatnonzero((texts != "")[places])
    first = np.empty(count, np.int64)
    first[codes] = np.arange(len(codes))
    np.put(first, codes[given[::-1]], given[::-1])  # The last write stays, which is the first row.
    odd = given[places[given] != places[first][codes[given]]]
    column, read = sheet.labels[name], partial(sheet.read, rows.part.detached(), with_labels=True)
    _Labels(texts[places[odd]], odd, column, read).require(texts[places[first[codes[odd]]]])
    return _Labels(texts[places[first]], first, column, read)


class Calendar(NamedTuple):
    """Window ``k`` holds the times from ``origin + k * step``, until ``duration`` later."""

    origin: Any
    step: Any
    duration: Any

    @classmethod
    def of(cls, options: Options) -> Self:
        is_dated = isinstance(options.duration, str)
        duration = _length("duration", options.duration, is_dated)
        step = duration if options.step is None else _length("step", options.step, is_dated)
        origin: Any = options.origin or 0
        try:
            if options.origin is not None and isinstance(origin, str) != is_dated:
                raise ValueError("it must be a date if times are dates, and else a number")
            if isinstance(origin, str):
                origin = pd.Timestamp(pd.to_datetime(origin, format="ISO8601")).as_unit("ns").value
        except ValueError as error:
            raise SpecError(f"origin={origin!r} does not fit: {error}", ("origin",)) from None
        return cls(origin % step, step, duration)

    def windows(self, times: NDArray[Any]) -> tuple[Ints, Ints]:
        """For each time, the first window that has not ended and the first that has not begun."""
        return self._begun(times, self.duration), self._begun(times, 0)

    def _begun(self, times: NDArray[Any], delay: Any) -> Ints:
        # Rounding may put a float on either side of a bound, so it is set against the label.
        nearest = ((times - delay - self.origin + self.step // 2) // self.step).astype(np.int64)
        for _ in range(2):
            nearest += self.origin + nearest * self.step + delay <= times
        return nearest


@dataclass
class ByTime:
    """A graph for each window, from the latest that starts by the first row to the last row's."""

    dim = "time"

    calendar: Calendar
    options: Options
    entering: list[tuple[Ints, Ints]] = field(default_factory=list)
    leaving: list[tuple[Ints, Ints]] = field(default_factory=list)
    first: int = 0
    since: float = np.inf
    """The time of the earliest row, in nanoseconds if it is a date."""

    def survey(self, keys: Any, rows: Rows, sheet: Sheet) -> None:
        """Take note of these rows."""
        self.since = min(self.since, keys.min().item())
        low, high = self.calendar.windows(keys)
        self.entering.append(np.unique(low, return_counts=True))
        self.leaving.append(np.unique(high, return_counts=True))

    def census(self) -> Census:
        (low, entering), (high, leaving) = np.hstack(self.entering), np.hstack(self.leaving)
        self.first = max(high.min() - 1, low.min())
        # Window low.max() is the first that the last row leaves open, if it has begun.
        stop = low.max()
        if not self.options.closed_only:
            stop = max(min(stop + 1, high.max()), min(self.first + 1, high.max()))
        size = max(0, stop - self.first)
        require_memory(
            500.0 * size,
            f"A collection of {size:,} windows",
            "Use a longer step, or remove rows whose time is far from the rest.",
        )
        changes = np.zeros(size + 1, np.int64)
        np.add.at(changes, np.clip(low - self.first, 0, size), entering)
        np.subtract.at(changes, np.clip(high - self.first, 0, size), leaving)
        origin, step, duration = self.calendar
        starts = origin + (self.first + np.arange(size)) * step
        coords = {self.dim: starts + duration, "start": starts}
        if isinstance(self.options.duration, str):
            coords = {name: times.view("M8[ns]") for name, times in coords.items()}
        parts = zip(self.entering, self.leaving, strict=True)
        reaches = np.array([(lows[0], highs[-1] - 1) for (lows, _), (highs, _) in parts])
        return Census(np.cumsum(changes)[:-1], coords, reaches - self.first)

    def assigner(self, graphs: slice) -> Assigner:
        first = self.first + graphs.start
        return partial(_rows_in_windows, self.calendar, first, graphs.stop - graphs.start)


def _coded(keys: pa.Array) -> tuple[pa.Array, Ints]:
    """The distinct keys, and each row's place among them. A graph's rows are mostly together."""
    runs = pc.run_end_encode(keys)
    coded = runs.values.dictionary_encode()
    return coded.dictionary, np.repeat(coded.indices, np.diff(runs.run_ends, prepend=0))


def _rows_with_ids(ids: Any, keys: Any) -> tuple[Ints, Ints]:
    distinct, codes = _coded(keys)
    owners = pc.index_in(distinct.cast(ids.type), ids).fill_null(-1).to_numpy()[codes]
    rows = np.flatnonzero(owners >= 0)
    return rows, owners[rows]


def _rows_in_windows(calendar: Calendar, first: int, size: int, times: Any) -> tuple[Ints, Ints]:
    low, high = (np.clip(bound - first, 0, size) for bound in calendar.windows(times))
    counts = high - low
    rows = np.repeat(np.arange(len(times)), counts)
    return rows, np.repeat(low - offsets_of(counts)[:-1], counts) + np.arange(len(rows))


def _length(name: str, given: Any, is_dated: bool) -> Any:
    """A duration or a step as a number, of nanoseconds if times are dates."""
    try:
        if isinstance(given, str) != is_dated:
            raise ValueError("both duration and step need a unit, or neither")
        length = fixed_duration(given).as_unit("ns").value if is_dated else given
        if length <= 0:
            raise ValueError("it is not positive")
    except ValueError as error:
        cure = "Give a fixed length, which is a number only if times are numbers."
        raise SpecError(f"{name}={given!r} does not fit: {error}. {cure}", (name,)) from None
    return length


def _typed(texts: Any) -> NDArray[Any]:
    """Labels as integers or floats, if all that are given are such."""
    given = pc.if_else(pc.equal(texts, ""), None, texts)
    if not pc.any(pc.match_substring_regex(texts, r"^0\w")).as_py():  # Such as a postcode.
        for kind in ("int64", "float64"):
            if (typed := cast(given, kind)) is not None:
                return typed.to_numpy(False)
    return texts.to_numpy(False)
