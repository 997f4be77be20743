"""Which graphs each row of an edge table belongs to: that of its id, or the windows of its time.

A grouping sees every row once, in `survey`. After that it knows the graphs, and `assigner` gives
a task the little that it needs to pick out the rows of one block.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import count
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
from tdaflow.readers.tables import Rows, cast

Assigner = Callable[[Any], tuple[Ints, Ints]]
"""From the keys of rows to (row, graph of the block) pairs, as two arrays."""


class Census(NamedTuple):
    rows: Ints
    """How many each graph has."""
    coords: dict[str, NDArray[Any]]
    first: int
    """The number that `survey` gave the first graph."""


@dataclass
class ById:
    """A graph for each id, in order of first appearance, so that new rows move none."""

    dim = "graph"

    numbers: dict[str, int] = field(default_factory=lambda: defaultdict(count().__next__))
    """Looking an id up gives it the next number, if it has none."""
    rows: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    labels: dict[str, list[str]] = field(default_factory=dict)
    ids: Any = None

    def number(self, name: str) -> int:
        """The number of the graph with this id, which exists from now on."""
        return self.numbers[name]

    def survey(self, keys: Any, rows: Rows, sheet: Sheet) -> tuple[int, int]:
        """Take note of these rows. Gives the numbers of their first and last graph."""
        distinct, codes = _coded(keys)
        names = distinct.cast("string").to_numpy(False)
        numbers = np.fromiter(map(self.numbers.__getitem__, names), np.int64, len(names))
        if len(self.numbers) > len(self.rows):
            self.rows = np.pad(self.rows, (0, len(self.numbers)))
        self.rows[numbers] += np.bincount(codes)
        for name in sheet.labels:
            self._note_labels(name, numbers.tolist(), codes, rows, sheet)
        return numbers.min(), numbers.max()

    def census(self) -> Census:
        ids = pa.array(list(self.numbers), pa.string())
        self.numbers.clear()
        self.ids = whole_numbers(ids) or ids
        coords = {self.dim: self.ids.to_numpy(False)}
        for name, known in self.labels.items():
            coords[name] = _typed(pa.array(known + [""] * (len(ids) - len(known))))
        return Census(np.pad(self.rows, (0, len(ids)))[: len(ids)].copy(), coords, 0)

    def assigner(self, graphs: slice) -> Assigner:
        # A slice would take all the ids with it to a worker.
        return partial(_rows_with_ids, self.ids.take(np.arange(graphs.start, graphs.stop)))

    def _note_labels(
        self, name: str, numbers: list[int], codes: Ints, rows: Rows, sheet: Sheet
    ) -> None:
        """A graph's label may be on any of its rows, and must be the same wherever it is."""
        known = self.labels.setdefault(name, [])
        known += [""] * (len(self.numbers) - len(known))
        texts = sheet.label_texts(rows, name)
        given = pc.not_equal(texts, "").to_numpy(False)
        labelled, first = np.unique(codes[given], return_index=True)
        offered = texts.take(np.flatnonzero(given)[first]).to_pylist()
        for code, text in zip(labelled.tolist(), offered, strict=True):
            known[numbers[code]] = known[numbers[code]] or text
        expected = pa.array([known[number] for number in numbers]).take(codes)
        if (differs := given & pc.not_equal(texts, expected).to_numpy(False)).any():
            row = int(differs.argmax())
            raise InputError(
                f"{rows.cite(row, sheet.labels[name])}, but {expected[row].as_py()!r:.60} earlier "
                "in the same graph. List under labels only columns with one value for each graph."
            )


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

    def survey(self, keys: Any, rows: Rows, sheet: Sheet) -> tuple[int, int]:
        """Take note of these rows. Gives the numbers of their first and last window."""
        self.since = min(self.since, keys.min().item())
        low, high = self.calendar.windows(keys)
        self.entering.append(np.unique(low, return_counts=True))
        self.leaving.append(np.unique(high, return_counts=True))
        return int(low.min()), int(high.max()) - 1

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
        return Census(np.cumsum(changes)[:-1], coords, self.first)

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
