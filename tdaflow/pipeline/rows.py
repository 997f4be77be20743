"""The rows that a series has had so far, kept beside its diagrams.

The copy tells new rows from corrected ones exactly, gives new windows their overlap, and keeps
history that the source drops.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from tdaflow.core.errors import DataWarning, InputError, StoreError
from tdaflow.lazy import gaps
from tdaflow.pipeline import comparison
from tdaflow.pipeline.catalog import Entry
from tdaflow.pipeline.labels import count_until
from tdaflow.pipeline.ledger import Change, Ledger
from tdaflow.readers import NoRowsError
from tdaflow.readers.streams import File
from tdaflow.store import verify
from tdaflow.store.place import Place
from tdaflow.store.snapshot import INPUT, Snapshot
from tdaflow.store.verbs import read


def kept_rows(diagrams: Place) -> xr.DataArray | None:
    """The series behind a pipeline's diagrams, if they came from one."""
    rows = Snapshot.find(diagrams / INPUT)
    return None if rows is None else read(rows)


@contextmanager
def known_gaps() -> Iterator[None]:
    """Read a source without being told again of its gaps."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r".* gap\(s\) in ", DataWarning)
        yield


@dataclass(frozen=True)
class Intake:
    """One run's look at a series. It takes no row after ``until``, nor the ``newest`` few."""

    entry: Entry
    ledger: Ledger
    until: Any
    newest: int

    def change(self, output: Place, rebuild: bool) -> Change | None:
        """What the source has that the rows kept in this output do not."""
        kept = Snapshot.find(output / INPUT)
        if kept is None or (rebuild and verify(kept.place)):
            return self._afresh(output)
        stored, note = read(kept), kept.record["source"]
        try:
            if rebuild:
                return self._replacement(stored, note, self._source(stored), None)
            with known_gaps():
                return self._quick(stored, note) or self._thorough(stored, note)
        except NoRowsError:  # As just after a log was rotated.
            if rebuild:
                return Change(stored, False, note)
            return None

    def _afresh(self, output: Place) -> Change:
        fresh, diagrams = self._read(None, self.ledger.files), Snapshot.find(output)
        since = diagrams and diagrams.record.get("since")
        if since is not None and not count_until(fresh.indexes["time"], since):
            raise StoreError(
                f"The rows kept in {output / INPUT} are lost or damaged, and the source no longer "
                f"reaches back to {since}. Restore them from a backup or, to give up that "
                f"history, delete {output}."
            )
        return self._alone(fresh)

    def _alone(self, fresh: xr.DataArray) -> Change:
        """The source's rows, in place of whatever is stored."""
        if not (count := self._taken(fresh)):
            raise InputError("The source has no row to take yet. Check `until` and `hold_back`.")
        return Change(fresh[:count], False, self.ledger.note(count == len(fresh)))

    def _quick(self, stored: xr.DataArray, note: dict[str, Any]) -> Change | None:
        """The append that the new and grown files show on their own, if they do."""
        added = self.ledger.additions(note)
        if not added or len(added) == len(self.ledger.files):
            return None
        try:
            fresh = self._read(stored, added)
        except NoRowsError:
            raise
        except InputError:
            return None  # The other files may settle it.
        if comparison.conflict(stored, fresh, self.entry.id_dim):
            return None
        return self._append(stored, fresh) or Change(None, True, note)

    def _thorough(self, stored: xr.DataArray, note: dict[str, Any]) -> Change | None:
        fresh = self._source(stored)
        conflict = comparison.conflict(stored, fresh, self.entry.id_dim)
        if not conflict and self._is_another(stored, note, fresh):
            conflict = comparison.Conflict("the source has another path, and no row in common")
        return (
            self._replacement(stored, note, fresh, conflict)
            if conflict
            else self._append(stored, fresh)
        )

    def _source(self, stored: xr.DataArray) -> xr.DataArray:
        """Every file's rows. A line that looks unfinished counts if an earlier run took it."""
        fresh = self._read(stored, self.ledger.files)
        if self.ledger.waiting and fresh.indexes["time"][-1] < stored.indexes["time"][-1]:
            return self._read(stored, [replace(file, end=None) for file in self.ledger.files])
        return fresh

    def _append(self, stored: xr.DataArray, fresh: xr.DataArray) -> Change | None:
        last = stored.indexes["time"][-1]
        first, count = fresh.indexes["time"].searchsorted(last, side="right"), self._taken(fresh)
        if count <= first:
            return None
        rows = comparison.conformed(stored, fresh[first:count])
        times = stored.indexes["time"][-1000:].append(rows.indexes["time"])
        found = gaps(xr.DataArray(np.zeros(len(times)), {"time": times}))
        if len(new := found.to_frame()[lambda each: each["after"] > last]):
            warnings.warn(
                f"{self.entry.location} has {len(new):,} new gap(s), the first from "
                f"{new['before'].iloc[0]} to {new['after'].iloc[0]}. Windows reach across gaps, "
                "unless you resample or set max_gap.",
                DataWarning,
                stacklevel=1,
            )
        return Change(rows, True, self.ledger.note(count == len(fresh)))

    def _replacement(
        self,
        stored: xr.DataArray,
        note: dict[str, Any],
        fresh: xr.DataArray,
        conflict: comparison.Conflict | None,
    ) -> Change:
        """The source's rows, after those of its past that only the store still has."""
        if comparison.other_kind(stored, fresh) or self._is_another(stored, note, fresh):
            outcome = "It counts as other data, so a rebuild keeps no stored row"
            reason = f"{conflict.reason}. {outcome}" if conflict else None
            return self._alone(fresh)._replace(conflict=reason)
        last = stored.indexes["time"][-1]  # What was taken once is never given back.
        count = max(self._taken(fresh), int(fresh.indexes["time"].searchsorted(last, side="right")))
        rows = comparison.with_history(stored, fresh[: max(1, count)], self.entry.id_dim)
        rows = comparison.conformed(stored, rows) if conflict and conflict.routine else rows
        return Change(rows, False, self.ledger.note(count == len(fresh)), *(conflict or ()))

    def _is_another(self, stored: xr.DataArray, note: dict[str, Any], fresh: xr.DataArray) -> bool:
        moved = note["reading"]["path"] != self.ledger.reading["path"]
        return moved and not comparison.mostly_agree(stored, fresh)

    def _taken(self, fresh: xr.DataArray) -> int:
        # Without the line that waits, one series of a long table would seem to be missing.
        newest = max(self.newest, bool(self.ledger.waiting and self.entry.id_dim))
        return max(0, min(count_until(fresh.indexes["time"], self.until), len(fresh) - newest))

    def _read(self, stored: xr.DataArray | None, files: list[File]) -> xr.DataArray:
        series = self.entry.read(files)
        if "time" not in series.dims:
            raise InputError(f"{self.entry.location} has no time dimension. Name it with `time`.")
        series = series.transpose("time", ...).assign_coords(time=series["time"])
        series = series if series.dtype.kind == "f" else series.astype(np.float64)
        if stored is None:
            return series
        return comparison.respelt(stored, comparison.spread(stored, series))
