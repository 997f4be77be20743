"""Which files of a source have changed, told without reading them."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple, Self

import pandas as pd

from tdaflow.core.errors import SpecError
from tdaflow.core.urls import public
from tdaflow.pipeline.catalog import Entry
from tdaflow.readers.streams import File

_CHANGE_MARKS = ("mtime", "created", "ETag", "etag", "LastModified", "last_modified")


_HEAD_BYTES = 4096
_LIKELY_TO_GROW = 8
"""The last files by name, whose heads are noted so that their growth can be read alone."""


class Change(NamedTuple):
    """What a source holds that the store does not."""

    data: Any
    """The entries to append, or all of them. None if there are none."""
    append: bool
    note: dict[str, Any]
    conflict: str | None = None
    """Why the stored entries cannot stand."""
    routine: bool = False
    """Whether they are replaced without asking."""


@dataclass(frozen=True)
class Ledger:
    """The state of a source's files, taken before they are read.

    Attributes
    ----------
    reading
        The entry's format and options, and its path as seen from the catalog.
    stamps
        For each file, its size, and a token that changes with its content, if there is one.
    """

    reading: dict[str, Any]
    stamps: dict[str, list[Any]]
    files: list[File]

    @classmethod
    def of(cls, entry: Entry, home: Path) -> Self:
        files = entry.files()
        paths = [public(p) if "://" in p else os.path.relpath(p, home) for p in entry.path]
        reading = {"format": entry.format, "path": paths, **entry.options}
        return cls(reading, {repr(file): _stamp(file) for file in files}, files)

    def note(self, complete: bool) -> dict[str, Any]:
        """What a store keeps. Unless it took every row, it must read the files again."""
        if not complete:
            return {"reading": self.reading, "stamps": {}, "heads": {}}
        last = self.files[-_LIKELY_TO_GROW:] if len(self.files) > 1 else []
        heads = {repr(file): _head(file, self.stamps[repr(file)][0]) for file in last}
        return {"reading": self.reading, "stamps": self.stamps, "heads": heads}

    def additions(self, note: dict[str, Any]) -> list[File] | None:
        """The files that are new, or have grown at their end. None if anything else happened."""
        before = note["stamps"]
        if note["reading"] != self.reading or not before or before.keys() - self.stamps.keys():
            return None
        added = []
        for file in self.files:
            (size, token), old = self.stamps[name := repr(file)], before.get(name)
            if token is not None and [size, token] == old:
                continue
            head = note["heads"].get(name)
            if old is not None and not (size > old[0] and head and head == _head(file, old[0])):
                return None
            added.append(file)
        return added


def count_until(times: pd.Index, until: Any, before: bool = False) -> int:
    """How many of these ascending times are not after ``until``, or else are ``before`` it.

    A date stands for all of that day.
    """
    if until is None:
        return len(times)
    try:
        if times.dtype.kind in "iuf":
            return int(times.searchsorted(float(until), side="left" if before else "right"))
        if times.dtype.kind == "M" and (moment := pd.Timestamp(str(until))).tz is not None:
            until = moment.tz_convert(None).isoformat()
        return int(times.slice_locs(str(until), str(until))[0 if before else 1])
    except (TypeError, ValueError, KeyError) as error:
        raise SpecError(
            f"{until!r} is not a time like those of the data. Give one such as {times[0]}."
        ) from error


def _head(file: File, size: int) -> str | None:
    """A digest of how the file began when it had this size, if its start can be read alone."""
    with file.failures():
        if not file.is_seekable or file.fs.isdir(file.path):
            return None
        head = file.fs.cat_file(file.path, 0, min(size, _HEAD_BYTES)) if size else b""
    return blake2b(head, digest_size=8).hexdigest()


def _stamp(file: File) -> list[Any]:
    with file.failures():
        info = file.fs.info(file.path)
        folder = info["type"] == "directory"
        infos: Iterable[Any] = file.fs.find(file.path, detail=True).values() if folder else [info]
        # A link's own marks say nothing of its target.
        infos = [file.fs.info(each["name"]) if each.get("islink") else each for each in infos]
    marks = sorted([i["name"], *(str(i[key]) for key in _CHANGE_MARKS if key in i)] for i in infos)
    known = all(len(mark) > 1 for mark in marks)
    token = blake2b(repr(marks).encode(), digest_size=8).hexdigest() if known else None
    return [sum(each["size"] or 0 for each in infos), token]


def plain(label: Any) -> Any:
    """A time or other label as JSON data."""
    if pd.isna(label):
        return None
    if hasattr(label, "isoformat"):
        return label.isoformat()
    return label.item() if hasattr(label, "item") else label
