"""The step from stored diagrams to a stored kernel or distance matrix."""

import math
from typing import Annotated, Any, Literal

import xarray as xr

from tdaflow.core.spec import ByName
from tdaflow.distances import Measure
from tdaflow.lazy import Diagrams, estimate_matrix, pairwise
from tdaflow.pipeline.report import StepReport
from tdaflow.pipeline.standing import mark, resume
from tdaflow.pipeline.steps.base import Estimate
from tdaflow.pipeline.steps.describe import FittingStep, Job
from tdaflow.store.commit import Writer
from tdaflow.store.matrix import staged_matrix


class PairwiseStep(FittingStep):
    """The matrix of a measure between all diagrams. It resumes after a kill, and grows."""

    measure: Annotated[Measure, ByName]
    """One distance or kernel with its parameters."""
    dtype: Literal["float64", "float32"] = "float64"
    """The type of the stored entries."""

    verb = "pairwise"
    follows = ("persistence",)

    def update(self, job: Job, writer: Writer, report: StepReport) -> None:
        diagrams = self.loaded(job.source, "diagrams")
        measure = Measure.from_dict(job.fitted or self.learned(self.measure, diagrams))
        start = resume(writer, job.standing)
        commit, new = self.begin(writer, report, start > 0), len(diagrams) - start
        job.run.observer.computing(report, 0, new, new)
        draft = staged_matrix(writer, self._matrix(diagrams, measure), start > 0)
        commit(draft, mark(job.source), fitted=measure.to_dict(), lineage=job.lineage)
        report.new, report.details["tiles"] = new, draft.computed

    def estimate(self, source: Any) -> Estimate:
        diagrams = self.selected(source)
        dim, *others = diagrams.dims
        leading = {
            d: diagrams.sizes[d] for d in others if d != "homology" or not self.measure.terms()
        }
        nbytes, tasks, seconds = estimate_matrix(
            self.measure,
            len(diagrams),
            diagrams.mean_bars,
            matrices=math.prod(leading.values()),
            dtype=self.dtype,
        )
        sizes = {dim: len(diagrams), f"{dim}_other": len(diagrams), **leading}
        return Estimate(None, sizes, tasks, 6 * nbytes / tasks, nbytes, seconds)

    def _matrix(self, diagrams: Diagrams, measure: Measure) -> xr.DataArray:
        return pairwise(diagrams, measure, dim=diagrams.dims[0], dtype=self.dtype)
