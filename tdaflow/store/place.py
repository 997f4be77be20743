"""Where a store lives: a local folder or an fsspec URL, with writes that are whole or absent."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, Protocol, Self, TypeVar
from uuid import uuid4

import fsspec
from fsspec.implementations.local import LocalFileSystem

from tdaflow.core.errors import LockedError, StoreError, TdaflowError
from tdaflow.core.urls import keeping_secrets, public, scrubbed
from tdaflow.store import disk, s3
from tdaflow.store.filesystems import filesystem_of, is_object_store, is_s3

T = TypeVar("T")

_THREADS = 8


class Guard(Protocol):
    """A right to write that can be taken away: see `Fence`."""

    @property
    def staging(self) -> "Place":
        """Where files on a disk wait for their rename. Whoever takes the right empties it."""

    def check(self) -> None:
        """Raise if the right is gone."""


@dataclass(frozen=True, repr=False)
class Place:
    """A folder of keys, or one file. It travels to workers, and prints without credentials."""

    fs: fsspec.AbstractFileSystem
    path: str

    @classmethod
    def at(cls, url: Any, storage_options: Mapping[str, Any] | None = None) -> Self:
        if isinstance(url, cls):
            return url
        if not isinstance(url, str | os.PathLike) or not (text := os.fspath(url)):
            raise StoreError(f"A store is named by a path or URL, not by {type(url).__name__}.")
        with keeping_secrets():
            try:
                fs, path = filesystem_of(text, storage_options or {})
            except Exception as error:  # Some filesystems connect at once.
                raise StoreError(f"{public(text)} cannot be opened: {error}") from error
        return cls(fs, path.rstrip("/"))

    @property
    def is_local(self) -> bool:
        return isinstance(self.fs, LocalFileSystem)

    @property
    def is_object_store(self) -> bool:
        return is_object_store(self.fs)

    @property
    def parent(self) -> Self:
        return replace(self, path=self.path.rpartition("/")[0])

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    def __truediv__(self, key: str) -> Self:
        return replace(self, path=self._full(key))

    def __repr__(self) -> str:
        return self.path if self.is_local else public(self.fs.unstrip_protocol(self.path))

    def read(self) -> bytes | None:
        """The bytes of this file, or None."""
        return self.parent.get(self.name)

    def write(self, value: bytes) -> None:
        """Set the bytes of this file, as `put` does."""
        self.parent.put(self.name, value)

    def get(self, key: str) -> bytes | None:
        """The bytes under a key, or None."""
        path = self._full(key)
        with self.doing("read"), suppress(FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return Path(path).read_bytes() if self.is_local else self.fs.cat_file(path)
        return None

    def put(self, key: str, value: bytes, guard: Guard | None = None) -> None:
        """Set a key. Readers see the old bytes or the new, even after a power cut.

        A guarded write is one of many, so it is sure to last only after `settle` on its folder.
        """
        path = self._full(key)
        with self.doing("written"):
            if guard is None and not self.is_object_store:
                with (self / key).replacing() as file:
                    file.write(value)
            elif guard and self.is_local:
                with _staged(Path(path), guard) as partial, disk.synced_file(partial) as file:
                    file.write(value)
            elif guard and is_s3(self.fs):
                s3.put_checked(self.fs, path, value, guard.check)
            elif guard:
                self._put_between_checks(key, value, guard)
            else:
                self.fs.pipe_file(path, value)

    def copy(self, source: str, key: str, guard: Guard) -> None:
        """Give a key the bytes of another: by a link on a disk, and else by `put`."""
        if self.is_local:
            with suppress(OSError), _staged(Path(self._full(key)), guard) as partial:
                partial.hardlink_to(self._full(source))
                return
        if (value := self.get(source)) is None:
            raise StoreError(f"{self / source} is missing. Restore it, or rebuild the store.")
        self.put(key, value, guard)

    def settle(self) -> None:
        """Make what has happened directly in this folder outlast a power cut."""
        if self.is_local:
            with self.doing("written"), suppress(FileNotFoundError):
                disk.sync_folder(Path(f"{self.path}/"))

    @contextmanager
    def replacing(self) -> Iterator[IO[bytes]]:
        """A file that takes this place if, and only if, the code inside succeeds."""
        fs, partial = self.fs, (self.parent / f".{uuid4().hex}.partial").path
        with self.doing("written"):
            if fs.isdir(self.path):
                raise StoreError(f"{self} is a folder. Remove it, or choose another name.")
            try:
                if self.is_local:
                    disk.make_folder(Path(partial).parent)
                    with disk.synced_file(Path(partial)) as file:
                        yield file
                    Path(partial).replace(self.path)
                    self.parent.settle()
                else:
                    with fs.open(partial, "wb") as file:
                        yield file
                    # An object store's mv is a copy too, and takes its paths for patterns.
                    (fs.cp_file if self.is_object_store else fs.mv)(partial, self.path)
            finally:
                with suppress(OSError):
                    fs.rm_file(partial)

    def claim(self, key: str, value: bytes) -> bool:
        """Set a key of an object store, only if it is absent, to a value that no rival has."""
        with self.doing("written"):
            try:
                self.fs.pipe_file(self._full(key), value, mode="create")
            except OSError as error:  # Servers differ in how they say that the key exists.
                if (found := self.get(key)) is None and not s3.is_conflict(error):
                    raise
                return found == value  # A put whose answer was lost is retried, and meets itself.
        return True

    def names(self) -> list[str]:
        """What lies directly in this folder. A plain file lists as itself."""
        return list(self._entries())

    def remove(self, names: Iterable[str], guard: Guard | None = None) -> None:
        """Delete these files and folders, which lie directly in this one."""
        if not (names := list(names)):
            return
        with self.doing("cleaned"):
            paths = list(map(self._full, names))
            if not self.is_local:  # Where rm takes paths for patterns, and keeps failures quiet.
                kinds, paths = self._entries(), []
                for name in kinds.keys() & names:
                    path = self._full(name)
                    paths += self.fs.find(path) if kinds[name] == "directory" else [path]

            def delete(path: str) -> None:
                if guard:
                    guard.check()
                with suppress(FileNotFoundError):
                    if self.is_local:
                        self.fs.rm(path, recursive=True)
                    else:
                        self.fs.rm_file(path)

            self.each(delete, paths)

    def each(self, function: Callable[[T], Any], items: Iterable[T]) -> list[Any]:
        """``function`` of each item, in threads where waiting for this place would add up."""
        items = list(items)
        few = _THREADS if self.is_local else 1 if self.is_object_store else len(items)
        if len(items) <= few:
            return list(map(function, items))
        with ThreadPoolExecutor(_THREADS) as pool:
            return list(pool.map(function, items))

    @contextmanager
    def doing(self, done: str) -> Iterator[None]:
        """Turn a filesystem's failure into an error that names this store."""
        with keeping_secrets():
            try:
                yield
            except TdaflowError:
                raise
            except Exception as error:  # Each fsspec backend has exceptions of its own.
                cause = getattr(error, "strerror", None) or scrubbed(str(error))
                raise StoreError(
                    f"{self} could not be {done}: {cause or type(error).__name__}. "
                    "What was committed before is intact. Mend the cause, and run again."
                ) from error

    def _put_between_checks(self, key: str, value: bytes, guard: Guard) -> None:
        """Without conditional puts a late write cannot be stopped, but it need not be silent."""
        guard.check()
        self.fs.pipe_file(self._full(key), value)
        try:
            guard.check()
        except LockedError as error:
            raise StoreError(
                f"Another run took over {self} while this one was writing {key}, and may have "
                "lost values to that write. Compute the store again, with overwrite or --rebuild."
            ) from error

    def _entries(self) -> dict[str, str]:
        self.fs.invalidate_cache()
        with self.doing("listed"), suppress(FileNotFoundError):
            # An object store's folder marker lists as "folder/".
            entries = self.fs.ls(self.path or "/", detail=True)
            return {n: e["type"] for e in entries if (n := e["name"].rpartition("/")[2])}
        return {}

    def _full(self, key: str) -> str:
        return f"{self.path}/{key}"


@contextmanager
def _staged(path: Path, guard: Guard) -> Iterator[Path]:
    """Where to make a file that then moves to ``path``.

    However long this stalls after the check, a later writer has deleted what it would move.
    """
    partial = Path(guard.staging.path, uuid4().hex)
    try:
        yield partial
        guard.check()
        path.parent.mkdir(exist_ok=True)
        partial.replace(path)
    except FileNotFoundError:
        guard.check()
        raise
    finally:
        partial.unlink(missing_ok=True)
