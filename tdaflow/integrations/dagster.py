"""A pipeline's outputs as Dagster assets."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import Field

from tdaflow.integrations.orchestration import PERMANENT, extra, run_logged
from tdaflow.pipeline import Pipeline, RunReport
from tdaflow.pipeline.definition import Location
from tdaflow.pipeline.steps import Step

with extra("dagster"):
    import dagster as dg

_CHECK = "no_new_events"


class StepConfig(dg.Config):
    """The run configuration of one asset."""

    rebuild: bool = Field(False, description="Compute this output afresh. Later ones follow.")
    until: str | None = Field(None, description="Take no row of the source after this time.")


def pipeline_assets(
    pipeline: Location,
    catalog: Location | None = None,
    *,
    key_prefix: str | Sequence[str] = (),
    wait: float = 0,
    scheduler: str | None = None,
    **options: Any,
) -> list[dg.AssetsDefinition]:
    """One asset for each step, named after its output and depending on the datasets that it reads.

    A ``monitor`` step also has the check ``no_new_events``, which warns when there are some.

    Parameters
    ----------
    pipeline, catalog, wait
        As in `tdaflow.run`.
    key_prefix
        Put before the name of every dataset, sources included.
    scheduler
        The address of a Dask scheduler. By default, the step's own threads.
    **options
        Passed to `dagster.asset`, such as ``group_name`` or ``retry_policy``.
    """
    loaded = Pipeline(pipeline, catalog)
    files = loaded.path.absolute(), loaded.catalog.path.absolute()

    def key(name: str) -> dg.AssetKey:
        return dg.AssetKey(re.sub(r"[^A-Za-z0-9_]", "_", name)).with_prefix(key_prefix)

    def asset(step: Step) -> dg.AssetsDefinition:
        entry, is_monitor = loaded.catalog[step.output], step.verb == "monitor"
        defaults = {
            "description": entry.description or f"{step.verb} of {step.input}",
            "metadata": {"dagster/uri": entry.location},
            "kinds": {entry.format},
        }

        @dg.asset(
            key=key(step.output),
            deps=[key(name) for _, name, _, written in step.datasets() if not written],
            check_specs=[dg.AssetCheckSpec(_CHECK, asset=key(step.output))] if is_monitor else [],
            output_required=False,
            **defaults | options,
        )
        def materialise(context: dg.AssetExecutionContext, config: StepConfig) -> Iterator[Any]:
            settings = {"steps": [step.output], "wait": wait, "job": context.run.run_id}
            settings |= config.model_dump()
            try:
                report = run_logged(context.log, *files, scheduler, **settings)
            except PERMANENT as error:
                raise dg.Failure(str(error), allow_retries=False) from None
            if report.steps[0].status != "waiting":  # Until then there is no output.
                yield dg.MaterializeResult(metadata=_metadata(report))
            if is_monitor:
                yield dg.AssetCheckResult(
                    passed=not report.events,
                    severity=dg.AssetCheckSeverity.WARN,
                    metadata={"events": report.events},
                )

        return materialise

    return [asset(step) for step in loaded.steps]


def _metadata(report: RunReport) -> dict[str, Any]:
    (step,) = report.steps
    counts = {"new": step.new, "dagster/row_count": step.total, "missing": step.missing}
    return {
        **step.details,
        **(counts if step.total else {}),  # A step that writes one file counts nothing.
        "status": step.status,
        "seconds": step.seconds,
        "new_events": report.events,
        "warnings": report.warnings,
        "report": report.path,
    }
