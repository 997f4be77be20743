"""What every step offers, and how a step brings its store up to date."""

import json
import math
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, ClassVar, NamedTuple

from pydantic import Field

from tdaflow.core.errors import InputError, SpecError
from tdaflow.core.memory import release_freed_memory
from tdaflow.core.model import Model
from tdaflow.lazy import Diagrams
from tdaflow.lazy.resources import resources
from tdaflow.lazy.tasks import spans
from tdaflow.pipeline.context import Context, WaitingError
from tdaflow.pipeline.items import DIGEST
from tdaflow.pipeline.report import StepReport
from tdaflow.pipeline.selection import selected
from tdaflow.pipeline.standing import fork
from tdaflow.store.commit import Draft, Writer, refuse_other_data, writing
from tdaflow.store.layout import METADATA
from tdaflow.store.snapshot import INPUT, Snapshot
from tdaflow.store.verbs import growing, read, staged

TASKS_IN_BATCH = 64
"""For each thread: some seconds of work, which is the most that a kill loses."""

Update = Callable[[Writer, StepReport], None]


class Estimate(NamedTuple):
    """What a step would do from scratch. ``result`` is lazy, or None if it cannot be known yet."""

    result: Any = None
    sizes: Mapping[Any, int] | None = None
    tasks: int | None = None
    memory: float | None = None
    """Bytes for each task."""
    nbytes: float | None = None
    """Of the output, before compression."""
    seconds: float | None = None
    """On one core."""


class Step(Model):
    """One verb of a pipeline, from one dataset of the catalog to another."""

    input: str
    """The dataset to read."""
    output: str
    """The dataset to bring up to date."""

    verb: ClassVar[str]
    follows: ClassVar[tuple[str, ...]] = ()
    """The verbs whose output it can read, if not all."""
    reads: ClassVar[tuple[str, ...]] = ("zarr",)
    writes: ClassVar[tuple[str, ...]] = ("zarr",)

    def datasets(self) -> Iterator[tuple[str, str, tuple[str, ...], bool]]:
        """Each field that names a dataset: field, dataset, formats, and whether it is written."""
        yield "input", self.input, self.reads, False
        yield "output", self.output, self.writes, True

    def check(self) -> None:
        """Raise `SpecError` for what is wrong with the step's environment."""

    @abstractmethod
    def perform(self, run: Context, report: StepReport) -> None:
        """Bring the output up to date, and say in the report what was done."""

    def foresee(self, run: Context) -> None:
        """Raise `StaleError` if the output is there and `perform` would refuse to extend it."""

    def estimate(self, source: Any) -> Estimate:
        """What to expect for this lazy input, without computing."""
        return Estimate()


class StoreStep(Step):
    """A step whose output is a store that remembers its recipe and how much input it has seen."""

    not_in_recipe: ClassVar[set[str]] = {"input", "output"}

    @abstractmethod
    def pending(self, run: Context, current: Snapshot | None) -> Update | None:
        """What is to be done, found without writing. ``current`` is None to start afresh."""

    def perform(self, run: Context, report: StepReport) -> None:
        place = run.catalog[self.output].place()

        def roots() -> list[bytes | None]:
            return [each.get(METADATA) for each in (place, place / INPUT)]

        seen, current = roots(), Snapshot.find(place)
        if current is None:
            refuse_other_data(place)
        report.status = "up to date"
        if update := self._pending(run, current):
            with writing(place, run.wait) as writer:
                if roots() != seen:  # Another run got in first.
                    update = self._pending(run, writer.current)
                if update:
                    update(writer, report)
                current = writer.current
        report.total = current.length if current else 0

    def foresee(self, run: Context) -> None:
        if current := Snapshot.find(run.catalog[self.output].place()):
            with suppress(WaitingError):
                self._pending(run, current)

    def recipe(self) -> dict[str, Any]:
        """Every parameter that the results depend on."""
        return {self.verb: json.loads(self.model_dump_json(exclude=self.not_in_recipe))}

    def commit(
        self,
        run: Context,
        writer: Writer,
        report: StepReport,
        result: Any,
        append: bool,
        covered: Any,
        **notes: Any,
    ) -> None:
        """Write a result, and note that it has ``covered`` this state of the input.

        Work is committed in batches, except a replacement: the old contents stay until it is whole.
        """
        base = writer.rewound or writer.current
        missing = base.record.get("missing", 0) if append and base else 0
        commit = self.begin(writer, report, append)
        total = _length(result)
        batches = [(result, total)] if report.status == "rebuilt" else _batches(result)
        for number, (batch, size) in enumerate(batches):
            run.observer.computing(report, report.new, size, total)
            seen = covered if report.new + size == total else {**covered, "length": None}
            state = commit(staged(writer, batch, append or number > 0), seen, **notes)
            release_freed_memory()
            report.new += size
            report.missing = state.record.get("missing", 0) - missing

    def begin(self, writer: Writer, report: StepReport, append: bool) -> Callable[..., Snapshot]:
        """Start to change the output. The result commits ``(draft, covered, **notes)``."""
        old, kept = writer.current, writer.rewound
        replacing = old is not None and (kept is not None or not append)
        report.status = "rebuilt" if replacing else "appended" if append else "created"
        origin = fork(old, kept.length) if old and kept else {}
        if old and not replacing and old.record["step"]["replaced"]:
            writer.sweep()  # Readers of what the last run replaced have had their time.

        def commit(draft: Draft, covered: Any, **notes: Any) -> Snapshot:
            step = {"recipe": self.recipe(), "input": covered, "replaced": replacing}
            return draft.commit(step=step, **origin, **notes)

        return commit

    def _pending(self, run: Context, current: Snapshot | None) -> Update | None:
        if current is None or run.rebuild:
            return self.pending(run, None)
        stored = current.record.get("step", {}).get("recipe", {})
        if self.verb not in stored:
            raise run.stale(self.output, f"{current.place} was not written by a {self.verb} step")
        # Read back through the model, so that a parameter added by a later release has its default.
        try:
            stored = self.from_params({"input": "", "output": "", **stored[self.verb]}).recipe()
        except SpecError as error:
            raise run.stale(self.output, f"its recipe is no longer valid ({error})") from error
        if changes := list(_changes(stored[self.verb], self.recipe()[self.verb])):
            raise run.stale(self.output, "; ".join(changes))
        return self.pending(run, current)


class Selecting(Step):
    """A step that reads a store, or a part of it."""

    select: dict[str, Any] = Field(default_factory=dict)
    """Labels to keep along dimensions other than the one that grows, such as {homology: 1}."""

    def selected(self, data: Any) -> Any:
        if (dim := growing(data)) in self.select:
            raise InputError(f"{self.input} grows along {dim!r}, so a step cannot select along it.")
        return selected(data, self.select)

    def loaded(self, source: Snapshot, *kinds: str, start: int = 0) -> Any:
        """The selected part of the input, from position ``start``."""
        if source.record["kind"] not in kinds:
            raise InputError(
                f"A {self.verb} step reads {' or '.join(kinds)}, but {self.input} holds "
                f"{source.record['kind']}. Give it the output of another step."
            )
        data = read(source, start)
        return self.selected(data.drop_vars(DIGEST) if DIGEST in data.coords else data)


def _length(result: Any) -> int:
    return result.sizes.get(growing(result), 1)


def _batches(result: Any) -> Iterable[tuple[Any, int]]:
    """The result in runs of whole blocks along its first dimension, each with its length."""
    dim = growing(result)
    parts = list(getattr(result, "data_vars", {None: result}).values())
    chunks = parts[0].chunks
    if not chunks or parts[0].dims[0] != dim:
        return [(result, _length(result))]
    across = math.prod(map(len, chunks[1:]))
    each = max(1, TASKS_IN_BATCH * resources().threads // across)
    firsts = range(0, len(chunks[0]), each)
    sizes = [sum(chunks[0][i : i + each]) for i in firsts]
    if isinstance(result, Diagrams):
        batches = (result.leading_blocks(i, i + each) for i in firsts)
    else:
        batches = (result.isel({dim: span}) for span in spans(sizes))
    return zip(batches, sizes, strict=True)


def _changes(old: Any, new: Any, path: str = "") -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys():
        for key in old:
            yield from _changes(old[key], new[key], f"{path}.{key}".lstrip("."))
    elif old != new:
        before, after = (list(x) if isinstance(x, dict) else x for x in (old, new))
        yield f"{path} was {json.dumps(before):.200} and is now {json.dumps(after):.200}"
