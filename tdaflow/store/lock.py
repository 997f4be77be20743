"""One writer for each store. The lock of a killed process frees itself."""

import json
import os
import socket
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol
from uuid import uuid4

import filelock
import psutil

from tdaflow.core.errors import StoreError
from tdaflow.store import disk
from tdaflow.store.place import Place

LEASE_SECONDS = 30.0


class Lock(Protocol):
    was_abandoned: bool
    """Whether its last holder, who never released it, may have a write under way."""

    def take(self) -> bool:
        """Try once to take the lock."""

    def release(self) -> None: ...


def lock_in(folder: Place) -> Lock:
    """The kind of lock that this filesystem can keep."""
    return _SystemLock(folder) if folder.is_local else _Lease(folder)


class _SystemLock:
    """The operating system's lock on a file, which ends with its process."""

    was_abandoned = False

    def __init__(self, folder: Place) -> None:
        self._folder = folder
        self._lock = filelock.FileLock(f"{folder.path}/lock", thread_local=False)

    def take(self) -> bool:
        with self._folder.doing("locked"), suppress(filelock.Timeout):
            disk.make_folder(Path(self._folder.path))
            self._lock.acquire(blocking=False)
        return self._lock.is_locked

    def release(self) -> None:
        self._lock.release()


class _Lease:
    """Numbered objects, of which the highest counts until it is emptied or no longer renewed.

    Taking over is a create-only put of the next number, so of two rivals only one succeeds.
    Only the server's clock is asked, since those of two machines may differ by any amount.
    """

    was_abandoned = False

    def __init__(self, folder: Place) -> None:
        self._folder, self._clock, self._key = folder / "leases", folder / "clock", ""
        holder = {"machine": _machine(), "pid": os.getpid(), "token": uuid4().hex}
        self._holder = json.dumps(holder).encode()
        self._released = threading.Event()
        self._renewal = threading.Thread(target=self._renew, daemon=True)

    def take(self) -> bool:
        last = max(self._numbers(), default=0)
        terms = self._folder.get(str(last)) if last else b""
        # One that is gone was cleaned away just now, by a newer holder.
        if terms is None or (terms and self._is_live(self._folder / str(last), terms)):
            return False
        self._key, self.was_abandoned = str(last + 1), bool(terms)
        if not self._folder.claim(self._key, self._holder):
            return False
        # A slow rival may claim a number that was cleaned away, and then it is not the highest.
        if max(numbers := self._numbers()) != last + 1:
            return False
        self._folder.remove(str(number) for number in numbers if number < last)
        self._renewal.start()
        return True

    def release(self) -> None:
        self._released.set()
        self._renewal.join()
        self._put(b"")

    def _numbers(self) -> list[int]:
        return [int(name) for name in self._folder.names() if name.isdecimal()]

    def _is_live(self, lease: Place, terms: bytes) -> bool:
        holder = json.loads(terms)
        if holder["machine"] == _machine() and not psutil.pid_exists(holder["pid"]):
            return False
        self._clock.write(b"")
        with lease.doing("read"), suppress(FileNotFoundError):
            now, renewed = (each.fs.modified(each.path) for each in (self._clock, lease))
            return (now - renewed).total_seconds() < LEASE_SECONDS
        return True

    def _renew(self) -> None:
        while not self._released.wait(LEASE_SECONDS / 6):
            self._put(self._holder)

    def _put(self, terms: bytes) -> None:
        # If this keeps failing the lease expires, and the next writer fences this one out.
        with suppress(StoreError):
            self._folder.put(self._key, terms)


def _machine() -> list[Any]:
    """Equal for processes that see the same process ids, which two containers do not."""
    return [socket.gethostname(), psutil.Process(psutil.pids()[0]).create_time()]
