"""A pipeline file, read and checked against its catalog."""

import os
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath
from typing import Any

from tdaflow.core.errors import SpecError, choices
from tdaflow.pipeline.catalog import Catalog
from tdaflow.pipeline.context import Context
from tdaflow.pipeline.document import Document, with_environment
from tdaflow.pipeline.report import RunReport, StepReport
from tdaflow.pipeline.steps import STEPS, Step
from tdaflow.store.commit import versions
from tdaflow.store.place import Place

Location = str | os.PathLike[str]
_KEYS = ("steps", "description", "reports")


class Pipeline:
    """Steps that are known to be well formed, in the order that they run.

    Parameters
    ----------
    path
        The pipeline file.
    catalog
        The catalog file. By default, the ``catalog.yaml`` beside the pipeline or above it.
    """

    def __init__(self, path: Location, catalog: Location | None = None) -> None:
        self.path = Path(path)
        self._command = ["tdaflow", "run", str(path)]
        self._command += ["--catalog", str(catalog)] if catalog else []
        self._document = document = Document(path)
        data = document.data if isinstance(document.data, dict) else {}
        for key in sorted(data.keys() - set(_KEYS)):
            raise document.error((key,), f"a pipeline has no {key!r}. {choices(key, _KEYS)}")
        if not isinstance(data.get("steps"), list) or not data["steps"]:
            raise document.error(("steps",), "a pipeline lists at least one step under `steps`.")
        self.steps = [self._step(number, step) for number, step in enumerate(data["steps"])]
        self.catalog = Catalog(catalog or self._nearest_catalog())
        self._check_datasets()
        with document.at("reports"):
            folder = with_environment(str(data.get("reports") or f"runs/{self.path.stem}"))
        self.reports = Place.at(self.catalog.resolve(folder))

    @property
    def sources(self) -> list[str]:
        """The inputs that no step writes."""
        outputs = {step.output for step in self.steps}
        return [step.input for step in self.steps if step.input not in outputs]

    def check_environment(self) -> None:
        """Raise `SpecError` if a step needs a variable that is not set."""
        for number, step in enumerate(self.steps):
            with self._document.at("steps", number, step.verb):
                step.check()

    def chosen(self, outputs: Sequence[str]) -> list[Step]:
        """The steps that write these outputs, or all of them."""
        known = [step.output for step in self.steps]
        for name in outputs:
            if name not in known:
                raise SpecError(f"No step of {self.path} writes {name!r}. {choices(name, known)}")
        return [step for step in self.steps if step.output in (outputs or known)]

    def context(self, steps: Sequence[Step], **options: Any) -> Context:
        """A run of these steps that starts now."""
        now = datetime.now(UTC).isoformat(timespec="microseconds")
        entries = [StepReport(s.verb, s.output, self.catalog[s.output].location) for s in steps]
        report = RunReport(str(self.path), now, versions(), steps=entries)
        diagrams_of = {s.input: s.output for s in self.steps if s.verb == "persistence"}
        return Context(self.catalog, report, self._command, diagrams_of, **options)

    def _step(self, number: int, data: Any) -> Step:
        with self._document.at("steps", number):
            if not isinstance(data, dict) or len(data) != 1:
                raise SpecError(
                    "a step is one verb with its parameters indented under it. "
                    f"The verbs are {', '.join(STEPS)}."
                )
            ((verb, params),) = data.items()
            if verb not in STEPS:
                raise SpecError(f"there is no step {verb!r}. {choices(verb, STEPS)}")
        with self._document.at("steps", number, verb):
            return STEPS[verb].from_params(params)

    def _nearest_catalog(self) -> Path:
        folder = self.path.parent
        for candidate in (
            folder / "catalog.yaml",
            Path(os.path.normpath(folder / "../catalog.yaml")),
        ):
            if candidate.is_file():
                return candidate
        raise SpecError(
            f"There is no catalog.yaml beside {self.path} or in the folder above. "
            "Name one with --catalog, or make one with `tdaflow init`."
        )

    def _check_datasets(self) -> None:
        """Each dataset exists and suits its use, and none is written over another."""
        used: dict[str, str] = {}
        makers = {step.output: step.verb for step in self.steps}
        for number, step in enumerate(self.steps):
            if step.follows and makers.get(step.input, step.follows[0]) not in step.follows:
                raise self._document.error(
                    ("steps", number, step.verb, "input"),
                    f"{step.input!r} comes from a {makers[step.input]} step, and the {step.verb} "
                    f"step reads the output of {' or '.join(step.follows)}.",
                )
            for field, name, formats, written in step.datasets():
                keys = ("steps", number, step.verb, field)
                if name not in self.catalog.names:
                    hint = choices(name, self.catalog.names)
                    raise self._document.error(keys, f"{self.catalog.path} has no {name!r}. {hint}")
                entry = self.catalog[name]
                with self._document.at(*keys):
                    if entry.format not in formats:
                        raise SpecError(
                            f"{name!r} has the format {entry.format}, and the {field} of the "
                            f"{step.verb} step needs {' or '.join(formats)}."
                        )
                    if written:
                        _check_output(name, entry.path, used)
                used |= {path.rstrip("/"): name for path in entry.path}


def _check_output(name: str, paths: Sequence[str], used: dict[str, str]) -> None:
    if len(paths) > 1 or "*" in paths[0]:
        raise SpecError(f"{name!r} is written, so it needs one path, not a list or a glob.")
    mine = paths[0].rstrip("/") + "/"
    for path, other in used.items():
        nested = mine.startswith(f"{path}/") or f"{path}/".startswith(mine)
        if nested or PurePosixPath(mine).match(path):
            raise SpecError(
                f"{name!r} would be written over or among {other!r}, which this step or an "
                "earlier one uses. Give it a path of its own, and put each step after those "
                "that feed it."
            )
