"""The step from stored diagrams to stored descriptors."""

import math
from abc import abstractmethod
from functools import partial
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from tdaflow.core.errors import InputError
from tdaflow.core.spec import ByName
from tdaflow.lazy import Diagrams, describe, fit
from tdaflow.pipeline.context import Context, WaitingError
from tdaflow.pipeline.labels import Time, count_until
from tdaflow.pipeline.report import StepReport
from tdaflow.pipeline.standing import is_current, mark, resume, standing
from tdaflow.pipeline.steps.base import Estimate, Selecting, StoreStep, Update
from tdaflow.store.commit import Writer
from tdaflow.store.snapshot import Snapshot
from tdaflow.vectors import Descriptor


class Job(NamedTuple):
    """What a fitting step has to do."""

    run: Context
    source: Snapshot
    standing: int
    """How many entries of its output need not be computed again."""
    fitted: Any
    """The specs that it keeps, as data."""
    lineage: str


class FittingStep(Selecting, StoreStep):
    """A step that reads diagrams, and on its first run learns what its specs leave unset."""

    fit_until: Time | None = None
    """Learn only from the windows up to this time. By default, from all of the first run's."""
    labels: str | None = None
    """The coordinate that holds the classes, for specs that learn from them."""

    def pending(self, run: Context, current: Snapshot | None) -> Update | None:
        source = run.snapshot(self.input)
        if is_current(current, source):
            return None
        # What was fitted outlasts corrected rows, but not a rebuild of the diagrams.
        lineage = source.record.get("lineage", source.record["generation"])
        kept = (
            current.record["fitted"] if current and current.record["lineage"] == lineage else None
        )
        if kept is None and self.fit_until is not None:
            diagrams = self.loaded(source, "diagrams")
            if len(self._training(diagrams)) == len(diagrams):
                raise WaitingError(f"a window after {self.fit_until}")
        return partial(self.update, Job(run, source, standing(current, source), kept, lineage))

    @abstractmethod
    def update(self, job: Job, writer: Writer, report: StepReport) -> None:
        """Write what follows the entries that stand."""

    def learned(self, spec: Any, diagrams: Diagrams) -> Any:
        return fit(spec, self._training(diagrams), self.labels)

    def _training(self, diagrams: Diagrams) -> Diagrams:
        if self.fit_until is None:
            return diagrams
        if diagrams.dims[0] != "time":
            raise InputError(f"{self.input} does not run along time. Remove fit_until.")
        return diagrams[: count_until(diagrams.coords.indexes["time"], self.fit_until)]


class DescribeStep(FittingStep):
    """Descriptors of every diagram, as the variables of one Dataset."""

    descriptors: dict[str, Annotated[Descriptor, ByName]] = Field(min_length=1)
    """For each variable, one descriptor with its parameters."""

    verb = "describe"
    follows = ("persistence",)

    def update(self, job: Job, writer: Writer, report: StepReport) -> None:
        start = resume(writer, job.standing)
        diagrams = self.loaded(job.source, "diagrams", start=start)
        specs = job.fitted or self.learned(self.descriptors, diagrams)
        fitted = {name: Descriptor.from_dict(spec).to_dict() for name, spec in specs.items()}
        notes = {"fitted": fitted, "lineage": job.lineage}
        features = describe(diagrams, specs)
        self.commit(job.run, writer, report, features, start > 0, mark(job.source), **notes)

    def estimate(self, source: Any) -> Estimate:
        diagrams = self.selected(source)
        # A fitted range changes no size, so any diagram can stand in for those not yet computed.
        bars = [[(birth, birth + 1.0 + birth % 7) for birth in range(1000)]]
        specs = {
            name: fit(spec.replace(homology=None), bars).replace(homology=spec.homology)
            if spec.unset()
            else spec
            for name, spec in self.descriptors.items()
        }
        features = describe(diagrams, specs)
        arrays = [array.data for array in features.data_vars.values()]
        memory = max(8 * math.prod(array.chunksize) for array in arrays)
        tasks, nbytes = sum(a.npartitions for a in arrays), sum(a.nbytes for a in arrays)
        return Estimate(features, {**diagrams.sizes, **features.sizes}, tasks, memory, nbytes)
