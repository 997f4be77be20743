"""A row for each method: its ratio to its peer through each interface, at each size.

``--only`` matches ``METHOD: PART``, where a part is one, thousand, inputs, largest or CLI.
Every time is also printed to standard error.
"""

import gc
import json
import math
import pickle
import sys
import tempfile
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from pathlib import Path
from types import SimpleNamespace

import tdaflow as tda
from benchmarks.harness import duration, measured, one_thread, process, public_data, seconds
from benchmarks.peers import peer_of
from benchmarks.sweep import estimates, inputs
from benchmarks.sweep import methods as calls
from tdaflow.core.memory import format_bytes
from tdaflow.core.model import Model

COLUMNS = (
    "method",
    "peer",
    "one",
    "a thousand",
    "ties, heavy tails, few huge",
    "most",
    "that many",
    "command: a thousand, most",
    "tasks",
    "peak memory",
    "growth: time, memory",
)
INTERFACES = {
    "NumPy": calls.through_numpy,
    "xarray": calls.through_xarray,
    "scikit-learn": calls.through_sklearn,
}
LONGEST, LARGEST = 15, 4e9
"""The seconds and bytes that a million items may take. Beyond, there are a tenth or a hundredth."""


@cache
def _items(source, kind, count=None):
    items = source(kind) if count is None else _items(source, kind).resized(count)
    gc.freeze()  # Else whoever starts a collection pays for every input so far.
    return items


@cache
def _written(source, count, folder):
    return _items(source, "real", count).written(Path(tempfile.mkdtemp(dir=folder)))


@dataclass
class Trial:
    """The measurements of one method, which become the cells of its row."""

    name: str
    method: calls.Method
    folder: Path
    cells: dict = field(default_factory=dict)

    def __post_init__(self):
        self.spec, self.peer = self.contenders("real")
        self.is_measure = isinstance(self.spec, tda.Measure)
        self.cells |= {"method": f"`{self.name}`", "peer": peer_of(self.name).name}
        self.peer(self.items(2).arrays)

    def markdown(self):
        return f"| {' | '.join(self.cells.get(column, '') for column in COLUMNS)} |"

    def contenders(self, kind):
        spec = self.method.fitted(_items(self.method.source, kind))
        return spec, peer_of(self.name).like(spec)

    def items(self, count, kind="real"):
        return _items(self.method.source, kind, count)

    def ratio(self, label, ours, theirs, interface=None):
        theirs += _lazy_overhead() if interface == "xarray" else 0
        ratio = theirs / ours
        print(f"{self.name}, {label}: {duration(ours)}; peer {duration(theirs)}", file=sys.stderr)
        shown = f"{ratio:,.0f}" if ratio >= 9.95 else f"{ratio:.{1 if ratio >= 2.05 else 2}f}"
        return shown if ratio >= self.method.target else f"**{shown}**"

    def across(self, size, theirs, ours):
        """The ratio through each interface, where ``ours(interface)`` is our seconds."""
        return ", ".join(self.ratio(f"{size}, {i}", ours(i), theirs, i) for i in INTERFACES)

    def peer_seconds(self, peer, items):
        return (estimates.square if self.is_measure else estimates.each)(peer, items.arrays)

    def other(self):
        """The one diagram that a measure compares one, or very many, with."""
        first = self.items(2)
        return [type(first)(first.arrays[1:])] if self.is_measure else []

    def one(self):
        given = self.items(1), *self.other()
        time = partial(seconds, patience=0.03, most=200)
        theirs = time(partial(self.peer, *(items.arrays for items in given)))
        self.cells["one"] = self.across(
            "one", theirs, lambda interface: time(INTERFACES[interface](self.spec, *given))
        )

    def thousand(self):
        items = self.items(1000)
        self.cells["a thousand"] = self.across(
            "thousand",
            self.peer_seconds(self.peer, items),
            lambda interface: _brief(INTERFACES[interface](self.spec, items)),
        )

    def inputs(self):
        ratios = []
        for kind in inputs.KINDS[1:]:
            (spec, peer), items = self.contenders(kind), self.items(1000, kind)
            ours = _brief(calls.through_xarray(spec, items))
            ratios.append(self.ratio(kind, ours, self.peer_seconds(peer, items), "xarray"))
        self.cells["ties, heavy tails, few huge"] = ", ".join(ratios)

    @cached_property
    def most(self):
        items = self.items(1000)
        time = seconds(calls.through_numpy(self.spec, items, *self.other()), 0)
        thousands = min(LONGEST / time, LARGEST / sum(map(inputs.nbytes, items.arrays)))
        return 1000 * 10 ** max(1, min(3, math.floor(math.log10(thousands))))

    def largest(self):
        count, other = self.most, self.other()
        items = self.items(count)
        if other:
            theirs = estimates.against(self.peer, items.arrays, other[0].arrays)
        else:
            theirs = estimates.each(self.peer, items.arrays)
        for through in INTERFACES.values():
            through(self.spec, self.items(1000), *other)()
        tenth = measured(calls.through_xarray(self.spec, self.items(count // 10), *other))
        whole = {
            i: measured(through(self.spec, items, *other)) for i, through in INTERFACES.items()
        }
        time, peak = whole["xarray"]
        self.cells |= {
            "most": f"{count:,}",
            "that many": self.across(f"{count:,}", theirs, lambda i: whole[i][0]),
            "tasks": f"{len(calls.lazily(self.spec, items, *other)().__dask_graph__()):,}",
            "growth: time, memory": f"{time / tenth[0]:.1f}, {peak / max(tenth[1], 2**20):.1f}",
        }

    def command(self):
        job = self.folder / "job.pickle"
        job.write_bytes(pickle.dumps((self.name, _plain(self.spec), self.items(1).arrays)))
        start, least = process("-m", "benchmarks.sweep.script", job, self.folder / "script.zarr")
        ratios = []
        for count in (1000,) if self.is_measure else (1000, self.most):
            time, peak = self.run(count)
            theirs = start + self.peer_seconds(self.peer, self.items(count))
            ratios.append(self.ratio(f"{count:,}, command", time, theirs))
        self.cells["command: a thousand, most"] = ", ".join(ratios)
        self.cells["peak memory"] = f"{format_bytes(peak)}, {peak / least:.1f}×"

    def run(self, count):
        entry, settings = _written(self.method.source, count, self.folder)
        verb, parameters = calls.step(self.spec)
        with tempfile.TemporaryDirectory(dir=self.folder) as project:
            datasets = {"source": entry, "result": {"format": "zarr", "path": "result.zarr"}}
            step = {verb: {"input": "source", "output": "result", **settings, **parameters}}
            Path(project, "catalog.yaml").write_text(json.dumps({"datasets": datasets}))
            Path(project, "job.yaml").write_text(json.dumps({"steps": [step]}))
            return process(
                "-m", "tdaflow", "run", "-q", f"{project}/job.yaml", DASK_NUM_WORKERS="1"
            )


def rows(wanted):
    if not public_data("nab"):
        return
    parts = {"one": Trial.one, "thousand": Trial.thousand, "inputs": Trial.inputs}
    parts |= {"largest": Trial.largest, "CLI": Trial.command}
    with tempfile.TemporaryDirectory() as folder, one_thread():
        for name, method in calls.methods().items():
            if chosen := [part for title, part in parts.items() if wanted(f"{name}: {title}")]:
                trial = Trial(name, method, Path(folder))
                for part in chosen:
                    part(trial)
                yield trial


_brief = partial(seconds, patience=0.05)
_lazy_overhead = cache(estimates.lazy_overhead)


def _plain(value):
    """A spec's fields, in a form that is read without importing tdaflow."""
    if isinstance(value, Model):
        return SimpleNamespace(**{name: _plain(inner) for name, inner in dict(value).items()})
    if isinstance(value, dict):
        return {key: _plain(inner) for key, inner in value.items()}
    return tuple(map(_plain, value)) if isinstance(value, tuple) else value
