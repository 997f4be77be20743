"""Timing that is the same for us and for our peers."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import dask
from threadpoolctl import threadpool_limits

from tdaflow.core.memory import release_freed_memory

Job = Callable[[], object]


@dataclass(frozen=True)
class Row:
    """One line of a suite's table: ``ratio`` is how many times better we did than ``peer``."""

    job: str
    ours: str
    peer: str
    ratio: float
    target: float | None = None

    def markdown(self) -> str:
        target = "" if self.target is None else f"{self.target:g}×"
        if self.target is not None and self.ratio < self.target:
            target += " (missed)"
        ratio = f"{self.ratio:,.0f}" if self.ratio >= 10 else f"{self.ratio:.2f}"
        return f"| {self.job} | {self.ours} | {self.peer} | {ratio}× | {target} |"


@contextmanager
def one_thread() -> Iterator[None]:
    with dask.config.set(scheduler="synchronous"), threadpool_limits(1):
        yield


def clock(job: Job) -> float:
    """The seconds of one run."""
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def seconds(job: Job, patience: float = 0.5, most: int = 5) -> float:
    """The best of up to ``most`` warm runs on one thread. The first run only warms up."""
    with one_thread():
        job()
        times = [clock(job)]
        while len(times) < most and sum(times) < patience:
            times.append(clock(job))
    return min(times)


def measured(job: Job) -> tuple[float, int]:
    """The seconds of one run, and the most that it added to this process's memory, on Linux.

    A job that fills over 100 MB a second is run twice, because a virtual machine can be forty
    times slower to hand out memory that it has not used lately.
    """

    def peak() -> int:
        return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])

    release_freed_memory()
    Path("/proc/self/clear_refs").write_text("5")  # Brings the peak down to the present size.
    before = peak()
    taken, added = clock(job), peak() - before
    return min(taken, clock(job)) if added > 1e8 * taken else taken, added


def compare(
    name: str,
    ours: tuple[Job, int],
    peers: Mapping[str, tuple[Job, int]],
    target: float | None = 2,
    unit: str = "item",
) -> Row:
    """Time each ``(job, items it does)``, and set ours against the fastest peer, item for item.

    A slow peer may do fewer items than we do, if they are of the same kind.
    """
    mine = seconds(ours[0]) / ours[1]
    theirs = {peer: seconds(job) / items for peer, (job, items) in peers.items()}
    listed = "; ".join(
        f"{peer} {duration(theirs[peer])}" for peer in sorted(theirs, key=theirs.get)
    )
    return Row(name, f"{duration(mine)} / {unit}", listed, min(theirs.values()) / mine, target)


def duration(value: float) -> str:
    """Seconds in the unit that suits them."""
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if value >= 0.9995 * size:
            return f"{value / size:.3g} {unit}"
    return f"{value * 1e9:.3g} ns"


def public_data(name: str) -> Path | None:
    """A file of the public data sets, or None, with a note, where they are not at hand."""
    if folder := os.environ.get("TDAFLOW_DATA"):
        return Path(folder, name)
    print(f"Skipping {name}: TDAFLOW_DATA is not set.")
    return None


_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(seconds, peak * (1 if sys.platform == "darwin" else 1024))
"""


def process(*arguments: object, **environment: str) -> tuple[float, int]:
    """The seconds and peak resident bytes of ``python ARGUMENTS``, on every core."""
    # Through a small launcher, because a child's peak starts from its parent's size.
    command = [sys.executable, "-c", _LAUNCHER, sys.executable, *map(str, arguments)]
    output = subprocess.check_output(command, env=os.environ | environment).split()
    return float(output[0]), int(output[1])
