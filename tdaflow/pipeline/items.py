"""Which graphs or series of a collection are new, told by their labels and digests."""

from typing import Any

import numpy as np

from tdaflow.core.errors import InputError
from tdaflow.lazy import Collection
from tdaflow.pipeline.labels import count_until
from tdaflow.pipeline.ledger import Change, Ledger
from tdaflow.store.snapshot import Snapshot
from tdaflow.store.variables import read_coords

DIGEST = "digest"
"""The coordinate of stored diagrams that tells which content each was computed from."""


def collection_change(
    items: Collection, ledger: Ledger, kept: Snapshot | None, until: Any
) -> Change | None:
    """Compare a collection with the diagrams kept so far, which may have items that it dropped."""
    dim, labels = items.dim, items.coords.indexes[items.dim]
    if not labels.is_unique:
        twice = labels[labels.duplicated()][0]
        raise InputError(f"Two items of the source have the label {twice!r}. Rename one.")
    wanted = count_until(labels, until) if dim == "time" else len(items)
    note = ledger.note(wanted == len(items)) | {"since": items.attrs.get("since")}
    items = items.assign_coords({DIGEST: items.digests().values})
    if kept is None:
        if not wanted:
            raise InputError("The source has no complete graph or series yet. Run again later.")
        return Change(items[:wanted], False, note)
    stored = read_coords(kept)
    whole, before = items, kept.record["source"]
    moved_on = dim == "time" and (note["since"] or 0) > (before["since"] or 0)
    note["trimmed"] = moved_on or before.get("trimmed", False)
    if note["trimmed"]:
        # Windows that the source has dropped some rows of were stored when they were whole.
        starts = items["start"].values
        whole = items[starts >= np.array(note["since"]).astype(starts.dtype)]
    if conflict := _conflict(stored, whole):
        return Change(items[:wanted], False, note, conflict)
    new = np.flatnonzero(~labels[:wanted].isin(stored.indexes[dim]))
    return Change(items[new], True, note) if len(new) else None


def _conflict(stored: Any, items: Collection) -> str | None:
    dim = items.dim
    names = {name for name in stored if stored[name].dims == (dim,)}
    if names != set(items.coords):
        before, now = (sorted(map(str, each - {DIGEST})) for each in (names, set(items.coords)))
        return f"the source had the labels {before}, and now has {now}"
    had, has = stored.indexes[dim], items.coords.indexes[dim]
    at = had.get_indexer(has)
    known = at >= 0
    for name in sorted(names, key=lambda name: (name != "file", name)):
        old, new = stored[name].variable[at[known]], items.coords[name].variable[known]
        changed = ((old != new) & (old.notnull() | new.notnull())).values
        if changed.any() and name == "file":
            return (
                f"{dim} {has[known][changed][0]} is now in {new.values[changed][0]}. Items are "
                "numbered in the order of their files, so a new file's name must sort last"
            )
        if changed.any():
            what = "content" if name == DIGEST else name
            return f"the {what} of {dim} {has[known][changed][0]} has changed"
    # Only the oldest items may go. One from the middle would stay behind as a stale result.
    if known.any() and len(gone := had[at[known].min() :].difference(has)):
        return f"the source has lost {dim} {gone[0]}"
    if dim == "time" and len(late := has[~known & (has <= had[-1])]):
        return f"the source has a late window, at {late[0]}"
    return None
