"""Running a pipeline: its steps in order, and a report whatever happens."""

import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from tdaflow.core.errors import DataWarning, StoreError, TdaflowError
from tdaflow.core.urls import keeping_secrets
from tdaflow.pipeline.cluster import connected
from tdaflow.pipeline.context import Context, Observer, WaitingError, log
from tdaflow.pipeline.definition import Location, Pipeline
from tdaflow.pipeline.report import RunReport, StepReport
from tdaflow.pipeline.steps import Step
from tdaflow.store.place import Place


def run(
    pipeline: Location,
    catalog: Location | None = None,
    *,
    rebuild: bool = False,
    until: Any = None,
    steps: Sequence[str] = (),
    wait: float = 0,
    scheduler: str | None = None,
    observer: Observer | None = None,
    job: str | None = None,
) -> RunReport:
    """Bring every output of a pipeline up to date with its input. It is safe to run again.

    Parameters
    ----------
    pipeline, catalog
        Paths of the two YAML files. The default catalog is beside the pipeline or above it.
    rebuild
        Compute everything afresh. Old outputs stay readable until the new ones are whole.
    until
        Take no row after this time.
    steps
        Run only the steps that write these outputs.
    wait
        Seconds to wait for another run that is writing the same output.
    scheduler
        The address of a Dask scheduler. By default, the active one computes.
    observer
        Hears of progress and events. The default logs them to the ``tdaflow`` logger.
    job
        The id of an orchestrator's run that takes the steps one by one. Calls with the same id
        share one report file.

    Raises
    ------
    StaleError
        If parameters or old rows have changed. The message gives the command that rebuilds.
    LockedError
        If another run is writing.
    """
    loaded = Pipeline(pipeline, catalog)
    loaded.check_environment()
    chosen = loaded.chosen(steps)
    context = loaded.context(
        chosen, observer=observer or Observer(), rebuild=rebuild, until=until, wait=wait
    )
    report = context.report
    with context.held:
        with (
            _reported(report, loaded.reports, job),
            keeping_secrets(),
            connected(scheduler),
            _noting_warnings(context),
        ):
            for step, entry in zip(chosen, report.steps, strict=True):
                _perform(step, context, entry)
            for failure in context.failures:
                raise failure
        for action in context.on_success:
            action()
    return report


def _perform(step: Step, context: Context, entry: StepReport) -> None:
    context.observer.began(entry)
    start = time.perf_counter()
    try:
        step.perform(context, entry)
    except WaitingError as awaited:
        entry.status, entry.details["for"] = "waiting", str(awaited)
    except BaseException as error:
        entry.status = "interrupted" if isinstance(error, KeyboardInterrupt) else "failed"
        raise
    finally:
        entry.seconds = round(time.perf_counter() - start, 3)
        context.observer.ended(entry)


@contextmanager
def _reported(report: RunReport, folder: Place, job: str | None) -> Iterator[None]:
    start = time.perf_counter()
    try:
        yield
        report.status = "succeeded"
    except BaseException as error:
        # Only our own messages are known to be free of secrets.
        report.error = str(error) if isinstance(error, TdaflowError) else type(error).__name__
        raise
    finally:
        report.seconds = round(time.perf_counter() - start, 3)
        try:
            report.write(folder, job)
        except StoreError as error:
            report.path = None
            log.warning("The run report was not kept. Set `reports` in the pipeline. %s", error)


@contextmanager
def _noting_warnings(context: Context) -> Iterator[None]:
    """Send warnings about the data to the log and the report, once each."""
    with warnings.catch_warnings(action="always", category=DataWarning):
        show = warnings.showwarning

        def note(message: Any, category: type[Warning], *where: Any) -> None:
            if issubclass(category, DataWarning):
                context.warn(str(message))
            else:
                show(message, category, *where)

        warnings.showwarning = note  # type: ignore[assignment]
        yield
