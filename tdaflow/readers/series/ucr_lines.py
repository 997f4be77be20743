"""The lines of a file of the UCR or UEA archive, each of which is one labelled series."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tdaflow.core.errors import InputError
from tdaflow.core.jit import Floats
from tdaflow.readers import passes
from tdaflow.readers.numerals import first_fault, without_markers
from tdaflow.readers.spelling import PADDING
from tdaflow.readers.streams import File, Span
from tdaflow.readers.tables import cast

_ASIDE = re.compile(rb"(\xef\xbb\xbf)?( *[#%]|[\s,;]*$)")
"""A blank line, or a comment. Those of the archive are in several encodings."""


class Line(NamedTuple):
    number: int
    span: Span
    label: str | None
    channels: list[str]
    """The cells of each, with tabs between them."""


@dataclass(frozen=True)
class Form:
    """How a file's lines are written. ``header`` holds the @ lines of a .ts file, in lower case."""

    file: File
    channel: int | list[int] | None
    header: dict[str, str] = field(default_factory=dict)

    def batches(self) -> Iterator[list[Line]]:
        """The series in the file, a few megabytes at a time. It fills ``header`` on the way."""
        batch: list[Line] = []
        start = 0
        with self.file.reading() as stream:
            lines = (line for run in stream for line in _split(run))
            for number, data in enumerate(lines, 1):
                if line := self.line(number, Span.of(start, data), data):
                    batch.append(line)
                start += len(data)
                if batch and start - batch[0].span.start >= passes.PART_BYTES:
                    yield batch
                    batch = []
        if batch:
            yield batch

    def line(self, number: int, span: Span, data: bytes) -> Line | None:
        """The series in this line, if it has one."""
        if _ASIDE.match(data):
            return None
        try:
            text = data.decode("utf-8-sig").strip("\r\n ")
            if text.startswith("@"):
                key, *words = text[1:].lower().split() or [""]
                self.header[key] = " ".join(words)
                return None
            label, channels = self._cut(text)
            self._check(label, channels)
        except ValueError as error:
            raise self._fault(number, error) from None
        return Line(number, span, label, channels)

    def values(self, lines: Sequence[Line]) -> list[Floats]:
        """The series of these lines, without the NaN that pads their ends."""
        wanted = [self._wanted(line.channels) for line in lines]
        cells = pc.split_pattern(pa.array([text for texts in wanted for text in texts]), "\t")
        if (parsed := cast(cells.values, "float64")) is None:
            marked = without_markers(cells.values)
            if (parsed := cast(marked, "float64")) is None:
                at = first_fault(marked)
                owners = np.repeat([line.number for line in lines], [*map(len, wanted)])
                number = owners[pc.list_parent_indices(cells)[at].as_py()]
                raise self._fault(number, f"{marked[at].as_py()!r:.40} is not a number")
        numbers = parsed.to_numpy(zero_copy_only=False, writable=True)
        channels = (numbers[start:stop] for start, stop in pairwise(cells.offsets.to_pylist()))
        return [_joined(list(islice(channels, len(texts)))) for texts in wanted]

    def _says(self, key: str) -> bool:
        return self.header.get(key, "").startswith("true")

    def _cut(self, text: str) -> tuple[str | None, list[str]]:
        if not self.header:
            mark = next((mark for mark in "\t;," if mark in text), None)
            text = text.replace(mark, "\t") if mark else "\t".join(text.split())
            label, tab, cells = text.partition("\t")
            return label.strip(PADDING), [cells] if tab else []
        if self._says("timestamps"):
            text = re.sub(r"\([^()]*,([^,()]*)\)", r"\1", text)
        channels = text.split(":")
        is_labelled = self._says("classlabel") or self._says("targetlabel")
        given = channels.pop().strip() if is_labelled else None
        return given, [cells.replace("\t", "").replace(",", "\t") for cells in channels]

    def _check(self, label: str | None, channels: list[str]) -> None:
        """Raise `ValueError` if a line is not what the header promises, as when it is cut short."""
        if not channels or not channels[0].strip("\t") or label == "":
            raise ValueError("it lacks its label or its values")
        count = self.header.get("dimensions", "1" if self._says("univariate") else "")
        length = self.header.get("serieslength", "") if self._says("equallength") else ""
        classes = self.header.get("classlabel", "").split()[1:]
        if count.isdigit() and len(channels) != int(count):
            raise ValueError(f"it has {len(channels)} channel(s), but the header says {count}")
        if length.isdigit() and (wrong := {*map(length_of, channels)} - {int(length)}):
            raise ValueError(f"it has {wrong.pop()} value(s), but the header says {length}")
        if classes and str(label).lower() not in classes:
            raise ValueError(f"its label {label!r:.40} is not among those of the header")

    def _wanted(self, channels: list[str]) -> list[str]:
        if self.channel is None:
            return channels
        wanted: Any = np.atleast_1d(self.channel).tolist()
        if not wanted or any(j not in range(len(channels)) for j in wanted):
            raise InputError(
                f"channel={self.channel!r} does not fit series with {len(channels)} channel(s). "
                f"Choose from 0 to {len(channels) - 1}."
            )
        return [channels[j] for j in wanted]

    def _fault(self, number: int, cause: object) -> InputError:
        return InputError(f"{self.file}, line {number}: {cause}. Correct or remove it.")


def length_of(channel: str) -> int:
    return channel.count("\t") + 1


def _split(run: bytes) -> list[bytes]:
    """The lines up to a line feed, of which old Macs wrote none."""
    return run.splitlines(keepends=True) if b"\r" in run else [run]


def _joined(channels: list[Floats]) -> Floats:
    if len(channels) == 1:
        values = channels[0]
    else:
        values = np.full((max(map(len, channels)), len(channels)), np.nan)
        for column, channel in enumerate(channels):
            values[: len(channel), column] = channel
    if math.isnan(values.flat[-1]):
        # A series of only NaN keeps one, so that its diagram is missing rather than empty.
        given = ~np.isnan(values).reshape(len(values), -1).all(axis=1)
        return values[: np.flatnonzero(given).max(initial=0) + 1].copy()
    return values
