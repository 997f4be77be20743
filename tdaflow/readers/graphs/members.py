"""The files of a folder or an archive, read in place: from the top, or any range of bytes."""

import struct
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import IO, Any

from tdaflow.readers.files import files_below
from tdaflow.readers.streams import File

_STRIDE = 2**16
_MARK_EVERY = 32 * _STRIDE


@dataclass(frozen=True, repr=False)
class Member(File):
    """The ``entry`` of an archive, whose path is that of the archive."""

    entry: zipfile.ZipInfo | tarfile.TarInfo

    @property
    def name(self) -> str:
        return self.entry.filename if isinstance(self.entry, zipfile.ZipInfo) else self.entry.name

    @contextmanager
    def _content(self, raw: IO[bytes]) -> Iterator[IO[bytes]]:
        if isinstance(self.entry, zipfile.ZipInfo):
            with zipfile.ZipFile(raw) as archive, archive.open(self.entry) as stream:
                yield stream
        else:
            with tarfile.open(fileobj=raw) as tape:
                yield tape.extractfile(self.entry) or raw

    def _range(self, start: int, stop: int) -> bytes:
        entry = self.entry
        if isinstance(entry, zipfile.ZipInfo) and entry.compress_type == zipfile.ZIP_DEFLATED:
            with self.intact(), self.raw() as raw:
                return _inflated(raw, entry, start, stop)
        return super()._range(start, stop)

    def __repr__(self) -> str:
        return f"{self.name} in {super().__repr__()}"


def members(file: File) -> list[File]:
    """Every file under a folder, or in a zip or tar archive."""
    if file.is_folder:
        return files_below(file)
    entries: list[tuple[Any, int]]
    with file.intact(), file.raw() as raw:
        if repr(file).lower().endswith((".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")):
            with tarfile.open(fileobj=raw) as tape:
                entries = [(entry, entry.size) for entry in tape if entry.isfile()]
        else:
            with zipfile.ZipFile(raw) as archive:
                entries = [(entry, entry.file_size) for entry in archive.infolist()]
    member = partial(Member, file.fs, file.path, visit=file.visit)
    return [member(entry, listed={"type": "file", "size": size}) for entry, size in entries]


def _inflated(raw: IO[bytes], entry: zipfile.ZipInfo, start: int, stop: int) -> bytes:
    """A range of a deflated entry, which can only be read forwards from a known state.

    Each process keeps the inflater's state at intervals. So it inflates the entry about once,
    in whatever order its tasks ask for ranges.
    """
    raw.seek(entry.header_offset + 26)
    data = entry.header_offset + 30 + sum(struct.unpack("<HH", raw.read(4)))
    marks = _marks(entry.filename, entry.CRC, entry.compress_size, entry.file_size)
    at = max(position for position in list(marks) if position <= start)
    consumed, inflater = marks[at][0], marks[at][1].copy()
    raw.seek(data + consumed)
    parts = []
    while at < stop and (deflated := raw.read(_STRIDE)) and not inflater.eof:
        text = inflater.decompress(deflated)
        parts.append(text[max(0, start - at) : stop - at])
        at, consumed = at + len(text), consumed + len(deflated)
        if consumed % _MARK_EVERY == 0:
            marks[at] = consumed, inflater.copy()
    return b"".join(parts)


@lru_cache(16)
def _marks(*identity: object) -> dict[int, tuple[int, Any]]:
    """For positions in an entry's text: the deflated bytes before it, and the inflater there."""
    return {0: (0, zlib.decompressobj(-zlib.MAX_WBITS))}
