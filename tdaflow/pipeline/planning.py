"""What a pipeline would do from scratch, worked out without computing a diagram."""

from typing import Any, NamedTuple

from tdaflow.core.errors import StaleError, StoreError
from tdaflow.core.memory import format_bytes
from tdaflow.pipeline.context import Context
from tdaflow.pipeline.definition import Location, Pipeline
from tdaflow.pipeline.steps.base import Estimate, Step
from tdaflow.store.snapshot import Snapshot
from tdaflow.store.verbs import read


class StepPlan(NamedTuple):
    """One step's estimate, how many entries its output holds, and why a run would stop at it."""

    step: str
    output: str
    estimate: Estimate
    stored: int
    stale: str | None = None

    def __str__(self) -> str:
        _, sizes, tasks, memory, nbytes, seconds = self.estimate
        counted = "windows" if self.step == "persistence" and "time" in (sizes or ()) else "entries"
        facts = {
            counted: sizes and f"{next(iter(sizes.values())):,} ({self.stored:,} stored)",
            "shape": sizes and ", ".join(f"{dim}: {length:,}" for dim, length in sizes.items()),
            "tasks": tasks and f"{tasks:,}",
            "memory": memory and f"about {format_bytes(memory)} for each task",
            "output size": nbytes and f"about {format_bytes(nbytes)} before compression",
            "time": seconds and f"about {seconds:,.1f} s on one core",
            "stops": self.stale,
        }
        lines = [f"  {name:<12} {value}" for name, value in facts.items() if value]
        return "\n".join([f"{self.step} -> {self.output}", *(lines or ["  no estimate"])])


def plan(pipeline: Location, catalog: Location | None = None) -> list[StepPlan]:
    """Sizes, tasks, memory and time of each step. Sources are scanned, and nothing is written."""
    loaded = Pipeline(pipeline, catalog)
    results: dict[str, Any] = {}
    plans, context = [], loaded.context(loaded.steps)
    for step in loaded.steps:
        entry, output = loaded.catalog[step.input], loaded.catalog[step.output]
        if step.verb == "persistence":
            source = entry.read()
        elif step.input in results:
            source = results[step.input]
        else:
            source = read(Snapshot.open(entry.place()))
        estimate = Estimate() if source is None else step.estimate(source)
        results[step.output] = estimate.result
        stored = Snapshot.find(output.place()) if output.format == "zarr" else None
        length = stored.length if stored else 0
        plans.append(StepPlan(step.verb, step.output, estimate, length, _stale(step, context)))
    return plans


def _stale(step: Step, context: Context) -> str | None:
    try:
        step.foresee(context)
    except StaleError as error:
        return str(error)
    except StoreError:  # Its input is gone, and a run would make that again.
        pass
    return None
