"""The lines of a file of the UCR or UEA archive, each of which is one labelled series."""

import codecs
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tdaflow.core.errors import InputError
from tdaflow.core.jit import Bools, Floats, Ints
from tdaflow.readers.lines import line_at, runs
from tdaflow.readers.numerals import without_markers
from tdaflow.readers.streams import File, Span
from tdaflow.readers.tables import cast, first_fault, trimmed

_ASIDE = r"^( *[#%@]|[\s,;]*$)"
"""A blank line, the header, or a comment. Those of the archive are in several encodings."""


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
        offsets += self.span.start

        def fault(line: Any, cause: str) -> InputError:
            number = line_at(self.file, int(offsets[line]))
            return InputError(f"{self.file}, line {number}: {cause}. Correct or remove it.")

        def refuse(wrong: Bools, cause: Callable[[Any], str]) -> None:
            if wrong.any():
                raise fault(wrong.argmax(), cause(wrong.argmax()))

        if not len(binary):
            return Samples(offsets, pa.array([], pa.string()), offsets, [])
        if (lines := cast(binary, "string")) is None:
            raise fault(first_fault(binary, "string"), "it is not utf-8 text")
        labels, cells, counts = self._cut(pc.ascii_trim(lines, "\r\n "))
        firsts = np.cumsum(counts) - counts
        lengths = np.diff(cells.offsets)
        is_bare = (counts == 0) | np.asarray(pc.equal(labels, "").fill_null(False))
        refuse(is_bare, lambda _: "it lacks its label or its values")
        count = self.header.get("dimensions", "1" if self._says("univariate") else "")
        if count.isdigit():
            cause = f"channel(s), but the header says {count}"
            refuse(counts != int(count), lambda i: f"it has {counts[i]} {cause}")
        if self._says("equallength") and (length := self.header.get("serieslength", "")).isdigit():
            misfits = np.maximum.reduceat(np.where(lengths == int(length), 0, lengths), firsts)
            refuse(
                misfits > 0, lambda i: f"it has {misfits[i]} value(s), but the header says {length}"
            )
        if classes := self.header.get("classlabel", "").split()[1:]:
            known = np.asarray(pc.is_in(pc.utf8_lower(labels), pa.array(classes)))
            cause = "is not among those of the header"
            refuse(~known, lambda i: f"its label {labels[i].as_py()!r:.40} {cause}")
        shapes = counts if self.header else lengths
        if self.channel is not None:
            wanted = self._wanted(counts.min())
            cells = cells.take(np.add.outer(firsts, wanted).ravel())
            firsts = np.arange(len(counts)) * len(wanted)
        if (parsed := cast(cells.values, "float64")) is None:
            marked = without_markers(cells.values)
            if (parsed := cast(marked, "float64")) is None:
                at = first_fault(marked, "float64")
                line = np.searchsorted(cells.offsets.take(firsts), at, "right") - 1
                raise fault(line, f"{marked[at].as_py()!r:.40} is not a number")
        numbers = parsed.to_numpy(zero_copy_only=False, writable=True)
        series = [numbers[a:b] for a, b in pairwise(cells.offsets.to_numpy().tolist())]
        if len(series) > len(firsts):
            series = [_joined(series[a:b]) for a, b in pairwise([*firsts.tolist(), None])]
        series = [*map(_unpadded, series)] if np.isnan(numbers).any() else series
        return Samples(offsets, labels, shapes, series)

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
    edges = np.r_[first, np.flatnonzero(ends) + 1, len(data)]
    buffers = [None, pa.py_buffer(edges), pa.py_buffer(data)]
    lines = pa.Array.from_buffers(pa.large_binary(), len(edges) - 1, buffers)
    kept = np.flatnonzero(pc.invert(pc.match_substring_regex(lines, _ASIDE)))
    return lines.take(kept), edges[kept]


def _filled(channels: pa.ListArray) -> Ints:
    """How many channels each line has: none if it has only delimiters."""
    is_filled = np.asarray(pc.match_substring_regex(channels.values, r"^[\t;,]*[^\t;,]"))
    edges = channels.offsets.to_numpy()
    return np.diff(edges) * np.append(is_filled, False)[edges[:-1]]


def _joined(channels: list[Floats]) -> Floats:
    if len(channels) == 1:
        return channels[0]
    values = np.full((max(map(len, channels)), len(channels)), np.nan)
    for column, channel in enumerate(channels):
        values[: len(channel), column] = channel
    return values


def _unpadded(values: Floats) -> Floats:
    """A series of only NaN keeps one, so that its diagram is missing rather than empty."""
    given = ~np.isnan(values).reshape(len(values), -1).all(axis=1)
    return values if given[-1] else values[: np.flatnonzero(given).max(initial=0) + 1].copy()
