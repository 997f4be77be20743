"""Which files of a source have changed, told without reading them."""

import os
from dataclasses import dataclass, replace
from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple, Self

from tdaflow.core.urls import public
from tdaflow.pipeline import unfinished
from tdaflow.pipeline.catalog import Entry
from tdaflow.readers.files import files_below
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
    standing: int = 0
    """How many of the first entries are as they are stored, if it is routine."""


@dataclass(frozen=True)
class Ledger:
    """The state of a source's files, taken before they are read.

    Attributes
    ----------
    reading
        The entry's format and options, and its path as seen from the catalog.
    stamps
        For each file, its size, and a token that changes with its content, if there is one.
    limits
        Whatever else decides which rows are taken.
    waiting
        The files whose last line is left for a later run.
    """

    reading: dict[str, Any]
    stamps: dict[str, list[Any]]
    files: list[File]
    limits: list[Any]
    waiting: list[str]

    @classmethod
    def of(cls, entry: Entry, home: Path, limits: list[Any]) -> Self:
        files = entry.files()
        paths = [public(p) if "://" in p else os.path.relpath(p, home) for p in entry.path]
        reading = {"format": entry.format, "path": paths, **entry.options}
        return cls(reading, {repr(file): _stamp(file) for file in files}, files, limits, [])

    def finished(self, note: dict[str, Any] | None, apart: bool) -> Self:
        """The same with each growing file limited to the lines that are finished now."""
        ends, waiting = {}, []
        follows = len(self.files) > 1 and not apart  # The file before it has ended its last line.
        for file in unfinished.live(self.files, apart):
            name = repr(file)
            ends[name] = self.stamps[name][0]
            # A file that is replaced, not extended, may never show a line that waited again.
            if note is None or (
                not self._was_taken(name, note) and (follows or _begins_as_noted(file, note))
            ):
                ends[name], is_cut = unfinished.finished_bytes(file, growing=note is not None)
                waiting += [name] * is_cut
        files = [replace(file, end=ends.get(repr(file))) for file in self.files]
        return replace(self, files=files, waiting=waiting)

    def note(self, complete: bool) -> dict[str, Any]:
        """What a store keeps. Unless it took every row, any change means reading all the files."""
        last = self.files[-_LIKELY_TO_GROW:] if len(self.files) > 1 else []
        growing = {repr(f): f for f in (*last, *(f for f in self.files if f.end is not None))}
        heads = {name: _head(file, self.stamps[name][0]) for name, file in growing.items()}
        note = {"reading": self.reading, "stamps": self.stamps, "heads": heads}
        return note | {"waiting": self.waiting} | ({} if complete else {"limits": self.limits})

    def additions(self, note: dict[str, Any]) -> list[File] | None:
        """The files that are new, or have grown at their end. None if anything else happened."""
        before = note["stamps"]
        if note["reading"] != self.reading or not before or before.keys() - self.stamps.keys():
            return None
        added = []
        for file in self.files:
            name = repr(file)
            if self._was_taken(name, note) or (name in self.waiting and self._is_same(name, note)):
                continue
            old = before.get(name)
            if old and not (self.stamps[name][0] > old[0] and _begins_as_noted(file, note)):
                return None
            added.append(file)
        if "limits" in note and (added or note["limits"] != self.limits):
            return None
        return added

    def _is_same(self, name: str, note: dict[str, Any]) -> bool:
        stamp = self.stamps[name]
        return stamp[1] is not None and stamp == note["stamps"].get(name)

    def _was_taken(self, name: str, note: dict[str, Any]) -> bool:
        return self._is_same(name, note) and name not in note.get("waiting", ())


def _begins_as_noted(file: File, note: dict[str, Any]) -> bool:
    head = note["heads"].get(name := repr(file))
    return head is not None and head == _head(file, note["stamps"][name][0])


def _head(file: File, size: int) -> str | None:
    """A digest of how the file began when it had this size, if its start can be read alone."""
    with file.failures():
        if not file.is_seekable or file.is_folder:
            return None
        head = file.fs.cat_file(file.path, 0, min(size, _HEAD_BYTES)) if size else b""
    return blake2b(head, digest_size=8).hexdigest()


def _stamp(file: File) -> list[Any]:
    with file.failures():
        infos = [each.info for each in (files_below(file) if file.is_folder else [file])]
        # A link's own marks say nothing of its target.
        infos = [file.fs.info(each["name"]) if each.get("islink") else each for each in infos]
    marks = sorted([i["name"], *(str(i[key]) for key in _CHANGE_MARKS if key in i)] for i in infos)
    known = all(len(mark) > 1 for mark in marks)
    token = blake2b(repr(marks).encode(), digest_size=8).hexdigest() if known else None
    return [sum(each["size"] or 0 for each in infos), token]
