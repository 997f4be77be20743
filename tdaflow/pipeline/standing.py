"""How much of an output still follows from its input.

Within one generation a store only ever grows. A correction of its newest entries starts another,
whose ``fork`` says how many first entries it has in common with the one before.
"""

from typing import Any

from tdaflow.store.commit import Writer
from tdaflow.store.rewind import rewind
from tdaflow.store.snapshot import Snapshot


def mark(source: Snapshot) -> dict[str, Any]:
    """The state of a store, as those that follow it note it."""
    return {"generation": source.record["generation"], "length": source.length}


def fork(old: Snapshot, length: int) -> dict[str, Any]:
    """The note for a generation whose first ``length`` entries are those of ``old``."""
    return {"fork": mark(old) | {"length": length}}


def shared(source: Snapshot, generation: str | None) -> int:
    """How many of a store's first entries are unchanged since it was of this generation."""
    for state in (mark(source), source.record.get("fork")):
        if state and state["generation"] == generation:
            return state["length"]
    return 0


def seen(output: Snapshot) -> dict[str, Any]:
    """The state of its input that an output was computed from. Unless it is whole, no length."""
    return output.record["step"]["input"]


def is_current(output: Snapshot | None, source: Snapshot) -> bool:
    return output is not None and seen(output) == mark(source)


def standing(output: Snapshot | None, source: Snapshot) -> int:
    """How many entries still stand, of an output that has one for each entry of its input."""
    return min(output.length, shared(source, seen(output)["generation"])) if output else 0


def resume(writer: Writer, length: int) -> int:
    """Keep what can be kept of the first ``length`` entries, and say where to go on from."""
    is_all = writer.current and length == writer.current.length
    return length if is_all else rewind(writer, length)
