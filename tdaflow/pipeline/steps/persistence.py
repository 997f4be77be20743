"""The step from a source's files to stored diagrams."""

import math
from functools import partial
from typing import Annotated, Any, ClassVar, Literal
from uuid import uuid4

import xarray as xr
from pydantic import NonNegativeInt, PositiveInt

from tdaflow.core.errors import InputError
from tdaflow.core.model import Model
from tdaflow.core.spec import ByName
from tdaflow.filtrations import Filtration
from tdaflow.lazy import Collection, Windows, fit, persistence, windows
from tdaflow.lazy.cells import BAR_BYTES, CELL_BYTES
from tdaflow.lazy.prepare import Preparation, prepare
from tdaflow.pipeline.catalog import READERS, SERIES
from tdaflow.pipeline.context import Context, log
from tdaflow.pipeline.items import collection_change
from tdaflow.pipeline.labels import count_until, plain
from tdaflow.pipeline.ledger import Change, Ledger
from tdaflow.pipeline.report import StepReport
from tdaflow.pipeline.rows import Intake
from tdaflow.pipeline.standing import fork, mark, resume, seen, shared
from tdaflow.pipeline.steps.base import Estimate, StoreStep, Update
from tdaflow.store.commit import Writer, writing
from tdaflow.store.snapshot import INPUT, Snapshot
from tdaflow.store.verbs import read, staged

_BINARY = ("netcdf", "zarr")


class WindowSettings(Model):
    """The arguments of `tdaflow.windows`."""

    size: PositiveInt
    """The samples in a window."""
    step: PositiveInt = 1
    """The samples between the starts of two windows."""
    dim: Literal["time"] = "time"
    """Readers give the dimension to slide along this name."""
    channels: str | None = None
    """The dimension whose entries are the coordinates of one point, usually `channel`."""
    max_gap: float | str | None = None
    """A window across a longer gap, such as 90min, gets missing diagrams."""


class PersistenceStep(StoreStep):
    """Diagrams of the windows or frames of a series, or of the items of a collection."""

    prepare: tuple[Annotated[Preparation, ByName], ...] = ()
    """What is done to a series first, in order."""
    windows: WindowSettings | None = None
    """Without windows, each time of a field is one image."""
    filtration: Annotated[Filtration, ByName]
    """One name with its parameters."""
    hold_back: NonNegativeInt = 0
    """How many of a series' newest times wait for a later run, for sensors that report late."""
    on_change: Literal["stop", "rebuild"] = "stop"
    """What to do when the source contradicts what is stored."""

    verb = "persistence"
    reads = tuple(READERS)
    not_in_recipe: ClassVar[set[str]] = {"input", "output", "hold_back", "on_change"}

    def pending(self, run: Context, current: Snapshot | None) -> Update | None:
        entry, place = run.catalog[self.input], run.catalog[self.output].place()
        ledger = Ledger.of(entry, run.catalog.path.parent, [str(run.until), self.hold_back])
        if entry.format not in SERIES:
            note = current and current.record.get("source")
            if note and ledger.additions(note) == []:
                return None
            change = collection_change(entry.read(), ledger, current, run.until)
            if change and change.conflict and len(change.data) < (current.length if current else 0):
                raise run.stale(self.output, f"{change.conflict}, and it has fewer items now")
            return change and partial(self._filter, run, self._basis(run, current, change), change)
        rows, change = Snapshot.find(place / INPUT), None
        note = rows.record["source"] if rows else None
        if entry.format == "csv":
            ledger = ledger.finished(note, apart=entry.id_dim == "file")
        for name in ledger.waiting:
            log.info("The last line of %s looks unfinished, and waits for a later run.", name)
        if note is None or run.rebuild or ledger.additions(note) != []:
            change = Intake(entry, ledger, run.until, self.hold_back).change(place, run.rebuild)
        if change and change.data is not None:
            return partial(self._slide, run, self._basis(run, current, change), change)
        if rows and current and seen(current)["generation"] == rows.record["generation"]:
            done = seen(current)["length"] or 0
            if done == rows.length or done >= count_until(read(rows).indexes["time"], run.until):
                return None
        return partial(self._slide, run, current, None)

    def estimate(self, source: Any) -> Estimate:
        if not isinstance(source, Collection):
            source = source.transpose("time", ...)
            for step in self.prepare:
                source = source if step.unset() else step(source)
        items = self._items(source)
        if self.filtration.unset():
            return Estimate(sizes=items.sizes)
        diagrams = persistence(items, self.filtration)
        tasks = math.prod(map(len, diagrams.chunks or ()))
        nbytes = diagrams.size * BAR_BYTES * diagrams.mean_bars
        memory, seconds = 3 * (nbytes + CELL_BYTES * diagrams.size) / tasks, None
        if isinstance(items, Windows):
            cost = self.filtration.cost(items.item_shape, items.step)
            memory, seconds = memory + cost.memory, cost.seconds * math.prod(items.sizes.values())
        return Estimate(diagrams, diagrams.sizes, tasks, memory, nbytes, seconds)

    def _basis(self, run: Context, current: Snapshot | None, change: Change) -> Snapshot | None:
        """The output whose fitted specs still hold after this change, if it may go ahead."""
        if current is None or not change.conflict:
            return current
        if self.on_change == "stop" and not change.routine:
            advice = " With `on_change: rebuild` in its step, a run does so by itself."
            raise run.stale(self.output, change.conflict, advice)
        what = "The end of " * change.routine + self.output
        run.warn(f"{what} is rebuilt, because {change.conflict}.")
        return current if change.routine else None

    def _filter(
        self,
        run: Context,
        current: Snapshot | None,
        change: Change,
        writer: Writer,
        report: StepReport,
    ) -> None:
        """Store the diagrams of a collection's new items."""
        filtration = _fitted(current)[1] if current else fit(self.filtration, change.data)
        diagrams = persistence(self._items(change.data), filtration)
        # Until the last batch the files count as unread, so that a killed run is taken up again.
        notes = {"source": {**change.note, "stamps": {}}, **_noted(current, [], filtration)}
        self.commit(run, writer, report, diagrams, change.append, {}, **notes)
        writer.extend().commit(source=change.note)

    def _slide(
        self,
        run: Context,
        current: Snapshot | None,
        change: Change | None,
        writer: Writer,
        report: StepReport,
    ) -> None:
        """Keep a series' new rows, then store the diagrams that they complete."""
        if change:
            if not change.append:
                self.estimate(change.data)  # Raises for a job that cannot be done.
            with writing(writer.place / INPUT) as keeper:
                old = keeper.current
                origin = fork(old, change.standing) if old and change.standing else {}
                # Measured floats pack sooner, and smaller, byte by byte. Typed decimals do not.
                change.data.encoding["shuffle"] = run.catalog[self.input].format in _BINARY
                staged(keeper, change.data, change.append).commit(source=change.note, **origin)
                if not change.append:
                    keeper.sweep()
        rows = Snapshot.open(writer.place / INPUT)
        given = read(rows)
        covered = {**mark(rows), "length": count_until(given.indexes["time"], run.until)}
        series = given = given[: covered["length"]]
        steps, filtration = _fitted(current) if current else (list(self.prepare), self.filtration)
        for position, step in enumerate(steps):
            steps[position] = step = step.fitted(series)
            series = step(series)
        filtration = fit(filtration, self._items(series))
        start, total = 0, self._count(series)
        # Unless diagrams run along time, the whole series is one item, which every row changes.
        if current and current.record["along"] == "time":
            start = current.length
            if (same := shared(rows, seen(current)["generation"])) < rows.length:
                start = min(start, self._count(prepare(given[:same], *steps)) if same else 0)
            if start == current.length >= total:
                writer.extend().commit(step={**current.record["step"], "input": covered})
                return
            start = resume(writer, min(start, total - 1))
        rest = series[start * (self.windows.step if self.windows else 1) :]
        diagrams = persistence(self._items(rest), filtration)
        notes = {"since": plain(given.indexes["time"][0]), **_noted(current, steps, filtration)}
        self.commit(run, writer, report, diagrams, start > 0, covered, **notes)

    def _count(self, series: xr.DataArray) -> int:
        """How many windows or frames a prepared series has."""
        size, step = (self.windows.size, self.windows.step) if self.windows else (1, 1)
        return len(range(size - 1, len(series), step))

    def _items(self, data: xr.DataArray | Collection) -> Any:
        if isinstance(data, Collection) and (self.windows or self.prepare):
            raise InputError(
                f"{self.input} is a collection, and only a series takes `windows` or `prepare`. "
                "Remove them from the step."
            )
        return windows(data, **dict(self.windows)) if self.windows else data


def _noted(
    current: Snapshot | None, steps: list[Preparation], filtration: Filtration
) -> dict[str, Any]:
    """The fitted specs, and a lineage that lasts as long as they do, until the user rebuilds."""
    fitted = {"prepare": [step.to_dict() for step in steps], "filtration": filtration.to_dict()}
    return {"fitted": fitted, "lineage": current.record["lineage"] if current else uuid4().hex}


def _fitted(store: Snapshot) -> tuple[list[Preparation], Filtration]:
    fitted = store.record["fitted"]
    steps = [Preparation.from_dict(step) for step in fitted["prepare"]]
    return steps, Filtration.from_dict(fitted["filtration"])
