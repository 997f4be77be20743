"""A file on any filesystem, and its bytes: from the top, or a range that was seen before."""

import io
import lzma
import tarfile
import threading
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import PurePosixPath
from typing import IO, Any, NamedTuple, Self
from uuid import UUID, uuid4

import fsspec
import google_crc32c
import pyarrow as pa
from fsspec.archive import AbstractArchiveFileSystem
from fsspec.compression import compr
from fsspec.implementations.local import LocalFileSystem
from fsspec.utils import infer_compression

from tdaflow.core.errors import InputError
from tdaflow.core.memory import require_memory
from tdaflow.core.urls import keeping_secrets, public, scrubbed

_DAMAGE = (
    *(OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError),
    RuntimeError,  # Of zipfile for an encrypted entry, and of the NetCDF library for a bad chunk.
)
_ONE_STREAM = ("memory", "tar", "ftp")
"""Filesystems whose open files share a position or a connection, which threads would garble."""
_one_at_a_time = threading.Lock()


class Span(NamedTuple):
    """A range of a file's bytes, with a checksum by which a later change is noticed."""

    start: int
    stop: int
    checksum: int

    @classmethod
    def of(cls, start: int, data: bytes) -> Self:
        return cls(start, start + len(data), google_crc32c.value(data))


@dataclass(frozen=True, repr=False)
class File:
    """A file or folder on any filesystem. It prints as its URL, without credentials."""

    fs: fsspec.AbstractFileSystem
    path: str
    visit: UUID = field(default_factory=uuid4, compare=False, kw_only=True)
    """Tells this listing of the file from later ones, which may not share its download."""
    listed: Mapping[str, Any] | None = field(default=None, compare=False, kw_only=True)
    """What that listing said of it, if anything."""
    end: int | None = field(default=None, kw_only=True)
    """Where to stop reading uncompressed text, before a line that is still being written."""

    @property
    def info(self) -> Mapping[str, Any]:
        """Its size, type and so on. Asking a remote filesystem again would cost a request."""
        with self.failures():
            return self.listed or self.fs.info(self.path)

    @property
    def name(self) -> str:
        """Its path or, for an entry of an archive, its path in there."""
        return self.path

    @property
    def is_folder(self) -> bool:
        if self.listed and not self.listed.get("islink"):
            return self.listed["type"] == "directory"
        return not self.is_on_web and self.fs.isdir(self.path)

    @property
    def is_local(self) -> bool:
        return isinstance(self.fs, LocalFileSystem)

    @property
    def is_on_web(self) -> bool:
        return self.path.startswith(("http://", "https://"))

    @property
    def is_seekable(self) -> bool:
        """Whether its middle can be read without all that comes before."""
        is_packed = self._compression or isinstance(self.fs, AbstractArchiveFileSystem)
        return not (is_packed or self._is_fetched_whole)

    @property
    def _is_fetched_whole(self) -> bool:
        # Many web servers cannot send part of a file.
        return self.is_on_web or self.fs.protocol in _ONE_STREAM

    @cached_property
    def _compression(self) -> str | None:
        return infer_compression(public(self.path) if self.is_on_web else self.path)

    def raw(self) -> IO[bytes]:
        """The bytes as they are stored."""
        if self._is_fetched_whole:
            return io.BytesIO(_fetched(File(self.fs, self.path), self.visit))
        # s3fs would fetch 50 MB beyond whatever is asked for.
        return self.fs.open(self.path, "rb", block_size=2**20 if self.is_seekable else None)

    @contextmanager
    def reading(self) -> Iterator[IO[bytes]]:
        """The content, decompressed if the name ends in .gz or the like."""
        with self.intact(), self.raw() as raw, self._content(raw) as stream:
            yield stream

    def reread(self, *spans: Span) -> list[bytes]:
        """These ascending spans of the content, which must be as they were."""
        self.fs.invalidate_cache(self.path)  # It may have grown since it was listed.
        start = spans[0].start
        data = self._range(start, spans[-1].stop)
        found = [data[span.start - start : span.stop - start] for span in spans]
        if any(Span.of(span.start, each) != span for span, each in zip(spans, found, strict=True)):
            raise self.changed()
        return found

    def _range(self, start: int, stop: int) -> bytes:
        with replace(self, end=None).reading() as stream:
            stream.seek(start)
            return stream.read(stop - start)

    def _content(self, raw: IO[bytes]) -> AbstractContextManager[IO[bytes]]:
        if self.end is not None:
            return pa.PythonFile(raw, "r").get_stream(0, self.end)
        if self._compression != "zip":
            return compr[self._compression](raw, mode="r")
        # fsspec would take the first entry, and say nothing of the others.
        archive = zipfile.ZipFile(raw)
        names = [name for name in archive.namelist() if name[-1] != "/" and not is_hidden(name)]
        if len(names) != 1:
            raise InputError(
                f"{self} holds {len(names)} files. Name those to read, "
                f"as in 'zip://**/*.csv::{self}'."
            )
        return archive.open(names[0])

    @contextmanager
    def intact(self) -> Iterator[None]:
        """A context in which a failure to read or decompress is an `InputError`."""
        with keeping_secrets():
            try:
                yield
            except _DAMAGE as error:
                cause = getattr(error, "strerror", None) or scrubbed(str(error))
                raise InputError(
                    f"{self} cannot be read: {cause}. Check that it is whole, and yours to read."
                ) from error

    def failures(self) -> AbstractContextManager[None]:
        """A context in which the filesystem's failures are `InputError`s that name this file."""
        return reaching(repr(self))

    def changed(self) -> InputError:
        """The error for a file that no longer holds what an earlier pass saw."""
        return InputError(
            f"{self} changed while it was being read. Read it again once it is whole."
        )

    def __repr__(self) -> str:
        return self.path if self.is_local else public(self.fs.unstrip_protocol(self.path))


def is_hidden(path: str) -> bool:
    """Whether it is a tool's file, such as the twin that macOS adds, or the lock of Excel."""
    return PurePosixPath(path).name.startswith((".", "~$"))


@contextmanager
def reaching(name: str) -> Iterator[None]:
    """A context in which the filesystem's failures are `InputError`s that give this name."""
    with keeping_secrets():
        try:
            yield
        except Exception as error:  # Each fsspec backend has exceptions of its own.
            raise InputError(
                f"{name} cannot be reached ({type(error).__name__}: {scrubbed(str(error))}). "
                "Check the path, the credentials and storage_options."
            ) from error


@lru_cache(1)
def _fetched(file: File, visit: UUID) -> bytes:
    """All of a file, once for the passes and tasks that follow one another in a process."""
    with nullcontext() if file.is_on_web else _one_at_a_time:
        require_memory(file.info["size"] or 0, repr(file), "Download it to a disk first.")
        with file.failures():
            return file.fs.cat_file(file.path)
