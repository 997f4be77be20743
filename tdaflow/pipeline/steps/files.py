"""Steps from a store to one file: a table or a picture."""

import io
import json
from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, Literal

import xarray as xr

from tdaflow.analysis import plot
from tdaflow.core.errors import InputError, SpecError, choices
from tdaflow.core.model import Names
from tdaflow.pipeline.catalog import SERIES, Entry
from tdaflow.pipeline.context import Context
from tdaflow.pipeline.netcdf import write_netcdf
from tdaflow.pipeline.report import StepReport
from tdaflow.pipeline.rows import kept_rows, known_gaps
from tdaflow.pipeline.standing import mark
from tdaflow.pipeline.steps.base import Selecting
from tdaflow.store import to_table
from tdaflow.store.snapshot import Snapshot

_ENDINGS = {"csv": ".csv", "parquet": ".parquet", "netcdf": ".nc"}
_RESULTS = {"embed": ("embedding",), "score": ("fold_score", "c")}


class FileStep(Selecting):
    """A step that writes its file anew whenever its input or its parameters change.

    A hidden file beside it says what it was made from, and so also that it is ours to replace.
    """

    @abstractmethod
    def write(self, run: Context, source: Snapshot, entry: Entry) -> None:
        """Put the whole file in place, or nothing."""

    def perform(self, run: Context, report: StepReport) -> None:
        entry, source = run.catalog[self.output], run.snapshot(self.input)
        folder, name = entry.place().parent, entry.place().name
        note = json.dumps([self.verb, self.model_dump(mode="json"), mark(source)]).encode()
        exists, noted = name in folder.names(), folder.get(key := f".{name}.tdaflow")
        if exists and not run.rebuild:
            if noted is None:
                raise run.stale(self.output, f"{entry.location} was not written by a pipeline")
            if noted == note:
                report.status = "up to date"
                return
        folder.put(key, b"unfinished")
        self.write(run, source, entry)
        folder.put(key, note)
        report.status = "rebuilt" if exists else "created"


class ExportStep(FileStep):
    """Descriptors, scores or a matrix as a CSV or Parquet table, or as a NetCDF file."""

    layout: Literal["tidy", "wide"] = "tidy"
    """Of a table. `tidy` has a row for each number, `wide` for each window and series, or graph."""
    variable: Names = ()
    """One or several. By default all, but of an embedding or a score only its results."""

    verb = "export"
    follows = ("describe", "pairwise", "monitor", "score", "embed")
    writes = tuple(_ENDINGS)

    def write(self, run: Context, source: Snapshot, entry: Entry) -> None:
        if not entry.path[0].lower().endswith(ending := _ENDINGS[entry.format]):
            raise SpecError(f"{entry.location} is to hold {entry.format}. End it in {ending}.")
        whole = data = self.loaded(source, "dataset", "array")
        (maker,) = source.record.get("step", {}).get("recipe", [None])
        if (names := self.variable or _RESULTS.get(maker)) and isinstance(data, xr.Dataset):
            for name in set(names) - set(data):
                raise InputError(f"{self.input} has no variable {name!r}. {choices(name, data)}")
            data = data[list(names)]
        if entry.format == "netcdf":
            return write_netcdf(data, entry.place())
        rows = None
        if maker == "monitor" and self.layout == "wide":  # Each row repeats its series' threshold.
            rows = whole["score"].dims
            data = data.broadcast_like(whole["score"])
        options = entry.storage_options
        return to_table(data, entry.path[0], self.layout, rows=rows, storage_options=options)


class PlotStep(FileStep):
    """A picture of a store, as `tdaflow.plot` draws it."""

    kind: str | None = None
    """Such as diagram, barcode, heatmap or matrix. By default it follows from the store."""
    variable: str | None = None
    """The one variable to draw."""
    signal: str | None = None
    """A series to draw above a plot over time, or the diagrams that were made from one."""

    verb = "plot"
    writes = ("png", "svg")

    def datasets(self) -> Iterator[tuple[str, str, tuple[str, ...], bool]]:
        if self.signal:
            yield "signal", self.signal, SERIES, False
        yield from super().datasets()

    def write(self, run: Context, source: Snapshot, entry: Entry) -> None:
        signal: Any = None
        if self.signal:
            # The kept rows are what was judged. The source may be ahead, or half written.
            keeper = run.catalog[run.diagrams_of.get(self.signal, self.signal)]
            signal = kept_rows(keeper.place()) if keeper.format == "zarr" else None
            with known_gaps():
                signal = run.catalog[self.signal].read() if signal is None else signal
        data = self.loaded(source, "diagrams", "dataset", "array")
        picture = io.BytesIO()
        plot(data, self.kind, self.variable, signal).savefig(picture, format=entry.format)
        entry.place().write(picture.getvalue())
