"""How a run shows itself: bars on a terminal, and plain log lines anywhere else."""

import json
import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

import click
from dask.callbacks import Callback
from numba.core import event as numba_events

from tdaflow.cli.app import printable
from tdaflow.pipeline.context import Observer, log
from tdaflow.pipeline.report import StepReport

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID


@contextmanager
def watching(quiet: bool) -> Iterator[Observer]:
    """The observer that suits standard error."""
    bars = sys.stderr.isatty() and not quiet
    with ExitStack() as stack:
        observer = stack.enter_context(_bars()) if bars else _Lines()
        stack.enter_context(logging_warnings(logging.WARNING if quiet else logging.INFO, not bars))
        stack.enter_context(numba_events.install_listener("numba:compile", _CompileNotice()))
        yield observer


@contextmanager
def logging_warnings(level: int = logging.WARNING, timed: bool = False) -> Iterator[None]:
    """Print the log, with warnings as lines of it."""
    handler = _Stderr()
    handler.setFormatter(logging.Formatter(f"{'%(asctime)s ' * timed}%(levelname)s %(message)s"))
    log.addHandler(handler)
    log.setLevel(level)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: log.warning("%s", message)  # type: ignore[assignment,misc]
            yield
    finally:
        log.removeHandler(handler)


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, because the bars put a stream of their own in its place.
        print(printable(self.format(record)), file=sys.stderr, flush=True)


class _CompileNotice(numba_events.Listener):
    said = False

    def on_start(self, event: Any) -> None:
        if not self.said:
            self.said = True
            log.info("Compiling for this machine. It takes some seconds, and is done only once.")

    def on_end(self, event: Any) -> None:
        pass


class _Lines(Observer):
    def event(self, event: dict[str, Any]) -> None:
        click.echo(json.dumps(event))


class _Bars(_Lines):
    """One bar for each step. It moves with every batch and, on threads, with every task."""

    def __init__(self, progress: "Progress") -> None:
        self._progress, self._done, self._batch = progress, 0, 0
        self._bar: TaskID

    def began(self, step: StepReport) -> None:
        self._done = self._batch = 0
        self._bar = self._progress.add_task(printable(step.output), total=None)

    def computing(self, step: StepReport, done: int, batch: int, total: int) -> None:
        self._done, self._batch = done, batch
        self._progress.update(self._bar, completed=done, total=total)

    def task_done(self, key: Any, result: Any, graph: Any, state: Any, worker: Any) -> None:
        finished = len(state["finished"])
        share = finished / (finished + sum(len(state[k]) for k in ("ready", "waiting", "running")))
        if self._batch:
            self._progress.update(self._bar, completed=self._done + 0.99 * share * self._batch)

    def ended(self, step: StepReport) -> None:
        self._batch = 0
        if not step.is_broken:
            self._progress.update(self._bar, completed=1, total=1)

    def event(self, event: dict[str, Any]) -> None:
        self._progress.stop()
        super().event(event)
        self._progress.start()


@contextmanager
def _bars() -> Iterator[Observer]:
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
    )
    console = Console(stderr=True)
    with progress.Progress(
        *columns, console=console, transient=True, redirect_stdout=False
    ) as shown:
        bars = _Bars(shown)
        with Callback(posttask=bars.task_done):
            yield bars
