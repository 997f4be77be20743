"""The memory that one task may use, so that a job too large is refused before it kills a worker."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path

import psutil

from tdaflow.core.errors import TooLargeError

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_ARENA_MAX = -8
_CGROUP = Path("/sys/fs/cgroup")
_CGROUP_LIMITS = ("memory.max", "memory.high", "memory/memory.limit_in_bytes")

_budget: ContextVar[float | None] = ContextVar("budget", default=None)


@cache
def machine_memory() -> int:
    """The bytes of this machine or, if it has fewer, of this container."""
    limits = [psutil.virtual_memory().total]
    for name in _CGROUP_LIMITS:
        with suppress(OSError, ValueError):  # A file is absent, or says "max".
            limits.append(int((_CGROUP / name).read_text()))
    return min(limits)


def memory_budget() -> float:
    """Bytes that the current task may use. Outside a task, half of the machine's memory."""
    return _budget.get() or machine_memory() / 2


@contextmanager
def budgeted(nbytes: float) -> Iterator[None]:
    """Set the budget for the code inside."""
    token = _budget.set(nbytes)
    try:
        yield
    finally:
        _budget.reset(token)


def require_memory(nbytes: float, what: str, cure: str) -> None:
    """Raise `TooLargeError` unless ``nbytes`` fit the budget."""
    if nbytes > 2**24 and nbytes > (budget := memory_budget()):
        raise TooLargeError(
            f"{what} needs about {format_bytes(nbytes)} of memory, "
            f"and a task may use {format_bytes(budget)}. {cure}"
        )


def share_heaps() -> None:
    """Give glibc one heap for two cores. With its one for each thread, a long run keeps growing.

    It holds for the whole process, so only the command line asks for it.
    """
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, max(1, (os.cpu_count() or 1) // 2))


def release_freed_memory() -> None:
    """Hand back to the system what glibc keeps of freed blocks."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)


def format_bytes(nbytes: float) -> str:
    """A size for people to read.

    >>> format_bytes(1_530_000)
    '1.53 MB'
    """
    for unit in ("B", "kB", "MB", "GB", "TB"):
        if nbytes < 999.5:
            return f"{nbytes:.3g} {unit}"
        nbytes /= 1000
    return f"{nbytes:.3g} PB"
