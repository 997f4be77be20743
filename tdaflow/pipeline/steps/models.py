"""Steps from a stored kernel matrix to what a model makes of it. New input means a new model."""

from abc import abstractmethod
from typing import Annotated, Any, Literal

import xarray as xr
from pydantic import Field, NonNegativeInt, PositiveInt

from tdaflow.analysis import cross_validate, kernel_pca
from tdaflow.core.model import Positive
from tdaflow.pipeline.context import Context
from tdaflow.pipeline.report import StepReport
from tdaflow.pipeline.standing import is_current, mark
from tdaflow.pipeline.steps.base import Selecting, StoreStep, Update
from tdaflow.store.commit import Writer
from tdaflow.store.snapshot import Snapshot
from tdaflow.store.verbs import staged


class ModelStep(Selecting, StoreStep):
    follows = ("pairwise",)

    @abstractmethod
    def model(self, matrix: xr.DataArray) -> xr.Dataset:
        """The result, in memory."""

    def headline(self, result: xr.Dataset) -> dict[str, Any]:
        """What the run's summary says of the result."""
        return {}

    def pending(self, run: Context, current: Snapshot | None) -> Update | None:
        source = run.snapshot(self.input)
        if is_current(current, source):
            return None

        def update(writer: Writer, report: StepReport) -> None:
            result = self.model(self.loaded(source, "array"))
            commit = self.begin(writer, report, append=False)
            report.new = commit(staged(writer, result), mark(source)).length
            report.details.update(self.headline(result))

        return update


class EmbedStep(ModelStep):
    """The leading principal components of a kernel matrix of any size."""

    components: PositiveInt = 2
    """How many."""

    verb = "embed"

    def model(self, matrix: xr.DataArray) -> xr.Dataset:
        return kernel_pca(matrix, self.components)


class ScoreStep(ModelStep):
    """The cross-validated accuracy of an SVM, or R² of an SVR, with C tuned inside each fold."""

    labels: str = "label"
    """The coordinate to predict."""
    method: Literal["svm", "svr"] = "svm"
    """To classify, or to regress."""
    folds: Annotated[int, Field(ge=2)] = 10
    """The parts that are held out in turn."""
    repeats: PositiveInt = 1
    """How often the folds are drawn anew."""
    c: tuple[Positive, ...] = (0.1, 1.0, 10.0, 100.0, 1000.0)
    """The values of C to choose from."""
    seed: NonNegativeInt = 0
    """Of the folds."""

    verb = "score"

    def model(self, matrix: xr.DataArray) -> xr.Dataset:
        options: dict[str, Any] = self.model_dump(include={"folds", "repeats", "c", "seed"})
        return cross_validate(matrix, self.labels, self.method, **options)

    def headline(self, result: xr.Dataset) -> dict[str, Any]:
        return {"score": round(float(result["score"]), 4)}
