"""The lines of a file of the UCR or UEA archive, each of which is one labelled series."""

import codecs
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tdaflow.core.errors import InputError
from tdaflow.core.jit import Floats, Ints
from tdaflow.readers.lines import line_at, runs
from tdaflow.readers.numerals import without_markers
from tdaflow.readers.streams import File, Span
from tdaflow.readers.tables import cast, first_fault, trimmed

_ASIDE = r"^( *[#%@]|[\s,;]*$)"
"""A blank line, the header, or a comment. Those of the archive are in several encodings."""


class Places(NamedTuple):
    """Where some lines begin in a file."""

    file: File
    offsets: Ints

    def fault(self, line: Any, cause: str, cure: str = "Correct or remove it.") -> InputError:
        number = line_at(self.file, int(self.offsets[line]))
        return InputError(f"{self.file}, line {number}: {cause}. {cure}")


class Samples(NamedTuple):
    """The series of one run of lines."""

    offsets: Ints
    """Where each one's line begins in the file."""
    labels: pa.Array
    shapes: Ints
    """How many channels each line has or, in a file without a header, how many values."""
    series: list[Floats]


@dataclass(frozen=True)
class Run:
    """Some lines of a file. ``header`` holds the @ lines of a .ts file, in lower case."""

    file: File
    span: Span
    header: dict[str, str]
    channel: int | list[int] | None

    def read(self, data: bytes | None = None) -> Samples:
        """Its series, without the NaN that pads their ends. An error names the line."""
        data = self.file.reread(self.span)[0] if data is None else data
        binary, offsets = _lines(data)
        places = Places(self.file, self.span.start + offsets)
        if not len(binary):
            return Samples(places.offsets, pa.array([], pa.string()), offsets, [])
        if (lines := cast(binary, "string")) is None:
            raise places.fault(first_fault(binary, "string"), "it is not utf-8 text")
        labels, cells, counts = self._cut(pc.ascii_trim(lines, "\r\n "))
        firsts, lengths = np.cumsum(counts) - counts, np.diff(cells.offsets)
        self._check(labels, counts, lengths, places)
        if self.channel is not None:
            wanted = self._wanted(counts.min())
            cells = cells.take(np.add.outer(firsts, wanted).ravel())
            firsts = np.arange(len(counts)) * len(wanted)
        shapes = counts if self.header else lengths
        return Samples(places.offsets, labels, shapes, _series(cells, firsts, places))

    def _check(self, labels: pa.Array, counts: Ints, lengths: Ints, places: Places) -> None:
        """Refuse a line that is not what the header promises, as when it is cut short."""
        if (bare := (counts == 0) | np.asarray(pc.equal(labels, "").fill_null(False))).any():
            raise places.fault(bare.argmax(), "it lacks its label or its values")
        count = self.header.get("dimensions", "1" if self._says("univariate") else "")
        if count.isdigit() and (odd := counts != int(count)).any():
            cause = f"it has {counts[odd][0]} channel(s), but the header says {count}"
            raise places.fault(odd.argmax(), cause)
        length = self.header.get("serieslength", "") if self._says("equallength") else ""
        if length.isdigit() and (odd := lengths != int(length)).any():
            cause = f"it has {lengths[odd][0]} value(s), but the header says {length}"
            raise places.fault(np.cumsum(counts).searchsorted(odd.argmax(), "right"), cause)
        if classes := self.header.get("classlabel", "").split()[1:]:
            known = pc.is_in(pc.utf8_lower(labels), pa.array(classes))
            if (line := pc.index(known, False).as_py()) >= 0:
                cause = f"its label {labels[line].as_py()!r:.40} is not among those of the header"
                raise places.fault(line, cause)

    def _says(self, key: str) -> bool:
        return self.header.get(key, "").startswith("true")

    def _cut(self, lines: pa.Array) -> tuple[pa.Array, pa.ListArray, Ints]:
        """Each line's label, the cells of every channel, and how many channels each line has."""
        if not self.header:
            mark = next((mark for mark in "\t;," if mark in lines[0].as_py()), None)
            lines = pc.ascii_trim_whitespace(lines) if mark is None else lines

            def split(texts: pa.Array, **options: Any) -> pa.ListArray:
                if mark is None:
                    return pc.ascii_split_whitespace(texts, **options)
                return pc.split_pattern(texts, mark, **options)

            halves = split(lines, max_splits=1)
            labels, channels = pc.list_element(halves, 0), pc.list_slice(halves, 1)
            return trimmed(labels), split(channels.values), _filled(channels)
        if self._says("timestamps"):
            lines = pc.replace_substring_regex(lines, r"\([^()]*,([^,()]*)\)", r"\1")
        channels, labels = pc.split_pattern(lines, ":"), pa.nulls(len(lines), pa.string())
        if self._says("classlabel") or self._says("targetlabel"):
            ends = channels.offsets.to_numpy()
            labels = pc.utf8_trim_whitespace(channels.values.take(ends[1:] - 1))
            others = channels.values.take(np.delete(np.arange(ends[-1]), ends[1:] - 1))
            channels = pa.ListArray.from_arrays(ends - np.arange(len(ends)), others)
        return labels, pc.split_pattern(channels.values, ","), _filled(channels)

    def _wanted(self, count: int) -> list[int]:
        wanted = np.atleast_1d(np.array(self.channel)).tolist()
        if not wanted or any(j not in range(count) for j in wanted):
            raise InputError(
                f"channel={self.channel!r} does not fit series with {count} channel(s). "
                f"Choose from 0 to {count - 1}."
            )
        return [*map(int, wanted)]


def runs_of(file: File, channel: int | list[int] | None) -> Iterator[tuple[Run, bytes]]:
    """The file's runs with their text, each under the header that has come by its end."""
    header: dict[str, str] = {}
    for start, data in runs(file):
        for line in data.removeprefix(codecs.BOM_UTF8).splitlines() if b"@" in data else ():
            if line.lstrip().startswith(b"@"):
                key, *words = line.decode(errors="replace").strip()[1:].lower().split() or [""]
                header = header | {key: " ".join(words)}
        yield Run(file, Span.of(start, data), header, channel), data


def _lines(data: bytes) -> tuple[pa.Array, Ints]:
    """The lines that hold series, with their ends, and where they begin."""
    codes = np.frombuffer(data, np.uint8)
    ends = (codes == 10) | (codes == 13) if b"\r" in data else codes == 10
    first = len(codecs.BOM_UTF8) * data.startswith(codecs.BOM_UTF8)
    edges = np.r_[first, np.flatnonzero(ends) + 1, len(data)].astype(np.int32)
    buffers = [None, pa.py_buffer(edges), pa.py_buffer(data)]
    lines = pa.Array.from_buffers(pa.binary(), len(edges) - 1, buffers)
    kept = np.flatnonzero(pc.invert(pc.match_substring_regex(lines, _ASIDE)))
    return lines.take(kept), edges[kept].astype(np.int64)


def _filled(channels: pa.ListArray) -> Ints:
    """How many channels each line has: none if it has only delimiters."""
    is_filled = np.asarray(pc.match_substring_regex(channels.values, r"^[\t;,]*[^\t;,]"))
    edges = channels.offsets.to_numpy()
    return np.diff(edges) * np.append(is_filled, False)[edges[:-1]]


def _series(cells: pa.ListArray, firsts: Ints, places: Places) -> list[Floats]:
    """The series that begin with these ``firsts`` among the channels."""
    if (parsed := cast(cells.values, "float64")) is None:
        marked = without_markers(cells.values)
        if (parsed := cast(marked, "float64")) is None:
            at = first_fault(marked, "float64")
            line = np.searchsorted(cells.offsets.take(firsts), at, "right") - 1
            raise places.fault(line, f"{marked[at].as_py()!r:.40} is not a number")
    numbers = parsed.to_numpy(zero_copy_only=False, writable=True)
    series = [numbers[a:b] for a, b in pairwise(cells.offsets.to_numpy().tolist())]
    if len(series) > len(firsts):
        series = [_joined(series[a:b]) for a, b in pairwise([*firsts.tolist(), None])]
    return [*map(_unpadded, series)] if np.isnan(numbers).any() else series


def _joined(channels: list[Floats]) -> Floats:
    if len(channels) == 1:
        return channels[0]
    values = np.full((max(map(len, channels)), len(channels)), np.nan)
    for column, channel in enumerate(channels):
        values[: len(channel), column] = channel
    return values


def _unpadded(values: Floats) -> Floats:
    """A series of only NaN keeps one, so that its diagram is missing rather than empty."""
    if not math.isnan(values.flat[-1]):
        return values
    given = ~np.isnan(values).reshape(len(values), -1).all(axis=1)
    return values[: np.flatnonzero(given).max(initial=0) + 1].copy()
