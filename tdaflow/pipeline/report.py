"""What a run did, for the terminal and for the JSON file that it leaves."""

import json
from dataclasses import asdict, dataclass, field, replace
from hashlib import blake2b
from typing import Any, Literal, Self

from tdaflow.store.commit import locked
from tdaflow.store.place import Place

KEPT_REPORTS = 1000
_ENDING = ".run.json"
_WAIT = 60

Status = Literal[
    "created", "appended", "rebuilt", "up to date", "waiting", "failed", "interrupted", "skipped"
]


@dataclass
class StepReport:
    """One step. ``new`` and ``total`` count entries along the dimension that grows."""

    step: str
    output: str
    location: str
    status: Status = "skipped"
    new: int = 0
    total: int = 0
    missing: int = 0
    """New diagrams that could not be computed."""
    seconds: float = 0.0
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def is_broken(self) -> bool:
        return self.status in ("failed", "interrupted")

    def __str__(self) -> str:
        parts = [f"{self.new:,} new of {self.total:,}"] if self.total else []
        parts += [f"{self.missing:,} diagrams missing (NaN or gaps)"] if self.missing else []
        parts += [f"{name} {value}" for name, value in self.details.items()]
        return f"{self.output}: " + ", ".join([self.status, *parts, f"{self.seconds:.1f} s"])


@dataclass
class RunReport:
    """What `tdaflow.run` returns. ``events`` are those that no earlier run reported."""

    pipeline: str
    started: str
    versions: dict[str, str]
    status: Literal["succeeded", "failed"] = "failed"
    error: str | None = None
    seconds: float = 0.0
    steps: list[StepReport] = field(default_factory=list)
    events: list[dict[str, Any]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    path: str | None = None
    """Where this report was written."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        notes = [f"{len(self.events):,} new event(s)"] if self.events else []
        head = ", ".join([f"{self.pipeline} {self.status} in {self.seconds:.1f} s", *notes])
        return "\n".join([head, *(f"  {step}" for step in self.steps)])

    def joined(self, later: Self) -> Self:
        """One report of two parts of a job. A step that was tried again counts as it last went."""
        steps = {step.output: step for step in self.steps + later.steps}
        is_retry = len(steps) < len(self.steps) + len(later.steps)
        mended = is_retry and all(not step.is_broken for step in steps.values())
        error = later.error or (None if mended else self.error)
        return replace(
            self,
            status="failed" if error else "succeeded",
            error=error,
            seconds=round(self.seconds + later.seconds, 3),
            steps=list(steps.values()),
            events=list({event["id"]: event for event in self.events + later.events}.values()),
            warnings=list(dict.fromkeys(self.warnings + later.warnings)),
        )

    def write(self, folder: Place, job: str | None = None) -> None:
        """Add this report to a folder, which keeps the newest. The parts of a job share one."""
        start = self.started.replace(":", "").removesuffix("+0000")
        if job is None:
            self._put(folder, start + _ENDING, self)
            return
        ending = f".{blake2b(job.encode(), digest_size=8).hexdigest()}{_ENDING}"
        with locked(folder, _WAIT):  # An orchestrator may run steps side by side.
            name = next((n for n in _reports(folder) if n.endswith(ending)), start + ending)
            earlier = _parsed(folder.get(name))
            self._put(folder, name, earlier.joined(self) if earlier else self)

    def _put(self, folder: Place, name: str, whole: "RunReport") -> None:
        self.path = whole.path = f"{folder}/{name}"
        folder.put(name, json.dumps(whole.to_dict(), indent=2).encode())
        folder.remove(_reports(folder)[:-KEPT_REPORTS])


def last_report(folder: Place) -> dict[str, Any] | None:
    """The newest report in a folder, if there is one."""
    names = _reports(folder)
    return json.loads(folder.get(names[-1]) or "null") if names else None


def _reports(folder: Place) -> list[str]:
    return sorted(name for name in folder.names() if name.endswith(_ENDING))


def _parsed(text: bytes | None) -> RunReport | None:
    if text is None:
        return None
    data = json.loads(text)
    return RunReport(**data | {"steps": [StepReport(**step) for step in data["steps"]]})
