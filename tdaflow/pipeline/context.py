"""What the steps of one run share."""

import json
import logging
import shlex
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

from tdaflow.core.errors import StaleError, TdaflowError
from tdaflow.pipeline.catalog import Catalog
from tdaflow.pipeline.report import RunReport, StepReport
from tdaflow.store.snapshot import Snapshot

log = logging.getLogger("tdaflow")


class WaitingError(Exception):
    """A step cannot start until more data has come. It names what is awaited."""


class Observer:
    """Hears of a run's progress. This one logs it."""

    def began(self, step: StepReport) -> None:
        log.info("%s: %s started", step.output, step.step)

    def computing(self, step: StepReport, done: int, batch: int, total: int) -> None:
        """The next ``batch`` of ``total`` new entries is being computed, after ``done``."""
        log.info("%s: computing %s to %s of %s", step.output, done + 1, done + batch, total)

    def ended(self, step: StepReport) -> None:
        log.info("%s", step)

    def event(self, event: dict[str, Any]) -> None:
        log.warning("event: %s", json.dumps(event))


@dataclass
class Context:
    """One run.

    Attributes
    ----------
    command
        The command line that runs its pipeline.
    diagrams_of
        For each source of the pipeline, the dataset of its diagrams.
    held
        Locks that last until the run ends.
    failures
        What fails the run, but only after its other steps.
    on_success
        What to do once the run has succeeded and its report is written.
    """

    catalog: Catalog
    report: RunReport
    command: list[str]
    diagrams_of: dict[str, str]
    observer: Observer = field(default_factory=Observer)
    rebuild: bool = False
    until: Any = None
    wait: float = 0
    held: ExitStack = field(default_factory=ExitStack)
    failures: list[TdaflowError] = field(default_factory=list)
    on_success: list[Callable[[], None]] = field(default_factory=list)

    def snapshot(self, name: str) -> Snapshot:
        if any(step.output == name and step.status == "waiting" for step in self.report.steps):
            raise WaitingError(name)
        return Snapshot.open(self.catalog[name].place())

    def warn(self, message: str) -> None:
        """Tell the log and the report, once."""
        if message not in self.report.warnings:
            self.report.warnings.append(message)
            log.warning("%s", message)

    def stale(self, output: str, change: str, advice: str = "") -> StaleError:
        """The error for an output that can no longer be extended."""
        limit = [] if self.until is None else ["--until", str(self.until)]
        command = [*self.command, *limit, "--rebuild"]
        if output != self.report.steps[0].output:
            advice += (
                f" To spare the steps before it, run `{shlex.join([*command, '--step', output])}` "
                "and then the pipeline as usual."
            )
        return StaleError(
            f"{output} is out of date: {change}. Nothing was changed. To compute it afresh, run "
            f"`{shlex.join(command)}`.{advice}"
        )
