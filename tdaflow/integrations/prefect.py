"""A Prefect flow that runs a pipeline, with a task for each step."""

from datetime import datetime
from functools import reduce
from pathlib import Path
from typing import Any

from tdaflow.integrations.orchestration import PERMANENT, extra, run_logged
from tdaflow.pipeline import Pipeline, RunReport

with extra("prefect"):
    from prefect import flow, get_run_logger, task
    from prefect.cache_policies import NO_CACHE
    from prefect.events import emit_event
    from prefect.runtime import flow_run


@flow(name="tdaflow")
def run_pipeline(
    pipeline: Path,
    catalog: Path | None = None,
    rebuild: bool = False,
    until: str | float | datetime | None = None,
    steps: tuple[str, ...] = (),
    wait: float = 0,
    scheduler: str | None = None,
    retries: int = 2,
    retry_delay_seconds: float = 30,
) -> RunReport:
    """Bring a pipeline's outputs up to date, and return the steps' reports as one.

    Each new event is also a Prefect event named ``tdaflow.event``, for automations.

    Parameters
    ----------
    pipeline, catalog, rebuild, until, steps, wait
        As in `tdaflow.run`.
    scheduler
        The address of a Dask scheduler. By default, this machine's threads.
    retries, retry_delay_seconds
        For each step. A stale output or a mistake in the files is not retried.
    """
    options = {"rebuild": rebuild, "until": until, "wait": wait, "job": flow_run.id}
    done: dict[str, RunReport] = {}
    for step in Pipeline(pipeline, catalog).chosen(steps):
        attempt = _run_step.with_options(
            name=step.verb,
            task_run_name=step.output.replace("{", "{{").replace("}", "}}"),  # It is a template.
            retries=retries,
            retry_delay_seconds=retry_delay_seconds,
        )
        upstream = [done[name] for _, name, _, _ in step.datasets() if name in done]
        done[step.output] = attempt(
            pipeline, catalog, scheduler, step.output, options, wait_for=upstream
        )
    return reduce(RunReport.joined, done.values())


def _may_pass(task: Any, task_run: Any, state: Any) -> bool:
    return not isinstance(state.data, PERMANENT)


# The same arguments give a new result whenever the source has grown.
@task(cache_policy=NO_CACHE, retry_condition_fn=_may_pass)
def _run_step(
    pipeline: Path, catalog: Path | None, scheduler: str | None, output: str, options: dict
) -> RunReport:
    report = run_logged(get_run_logger(), pipeline, catalog, scheduler, steps=[output], **options)
    for event in report.events:
        emit_event("tdaflow.event", {"prefect.resource.id": f"tdaflow.{output}"}, payload=event)
    return report
