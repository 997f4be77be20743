"""A source's fresh rows against the stored ones. Both have time as their first dimension.

``ids`` names the dimension of a long table, if there is one. Along it, each series has rows of its
own, so it may lose its oldest ones, fall behind the others, or vanish.
"""

from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from tdaflow.readers.spelling import folded


class Conflict(NamedTuple):
    """How a source contradicts what is stored."""

    reason: str
    routine: bool = False
    """Whether it only completes the newest rows, as a logger that was read mid-write does."""
    standing: int = 0
    """If so, how many stored rows come before the first that changes."""


def conflict(stored: xr.DataArray, fresh: xr.DataArray, ids: str | None) -> Conflict | None:
    """The first way in which the source contradicts the stored rows, from its own first row on."""
    if other := other_kind(stored, fresh):
        return Conflict(other)
    if lost := along_time(stored) - along_time(fresh):
        return Conflict(f"the source no longer has the label {min(lost)!r} for each time")
    for dim in _labelled(stored):
        had, has = stored.indexes[dim], fresh.indexes[dim]
        if len(new := has.difference(had)):
            return Conflict(f"the source has a new {dim}, {new.tolist()[0]!r}")
        if dim != ids and len(gone := had.difference(has)):
            return Conflict(f"the source no longer has the {dim} {gone.tolist()[0]!r}")
    had, has = stored.indexes["time"], fresh.indexes["time"]
    if had.dtype.kind in "iu" and has.dtype.kind == "f":
        return Conflict("the source's times were whole numbers, and no longer are")
    first, stop = had.searchsorted(has[0]), has.searchsorted(had[-1], side="right")
    had, has = had[first:], has[:stop]
    if len(had) != len(has) or (had != has).any():
        if len(late := has.difference(had)):
            return Conflict(f"the source has {len(late):,} late row(s), the first at {late[0]}")
        gone = had.difference(has)
        return Conflict(f"the source has lost {len(gone):,} row(s), the first at {gone[0]}")
    if not stop:
        return None
    old, new = stored.variable[first:], like(stored, fresh[:stop]).variable
    new = _with_heads(old, new, ids)
    differs = (old != new) & (old.notnull() | new.notnull())
    changed = differs.any(old.dims[1:]).values
    if not changed.any():
        return None
    # A change is routine unless its series has a later stored value.
    start = int(changed.argmax())
    known = old[start:].notnull()
    settled = differs[start:] & (known[::-1].cumsum("time")[::-1] > known)
    if routine := not settled.any().values:
        row, cells = start, differs[start]
    else:
        changed = settled.any(old.dims[1:]).values
        row, cells = start + changed.argmax(), settled[changed.argmax()]
    at = dict(zip(old.dims[1:], np.argwhere(cells.values)[0], strict=True))
    where = [f"{dim} {stored[dim].values[i]}, " for dim, i in at.items()]
    was, now = (rows[row].isel(at).values for rows in (old, new))
    return Conflict(
        f"the source has {changed.sum():,} corrected row(s), the first at {has[row]} "
        f"({''.join(where)}from {was} to {now})",
        routine,
        int(first + start) * routine,
    )


def other_kind(stored: xr.DataArray, fresh: xr.DataArray) -> str | None:
    """How the two differ in their dimensions or their clock, if they do."""

    def kind(series: xr.DataArray) -> tuple[Any, ...]:
        times = series.indexes["time"]
        clock = "numbers" if times.dtype.kind in "iuf" else getattr(times, "calendar", "dates")
        return clock, {d: None if d in series.indexes else n for d, n in series.sizes.items()}

    if kind(stored) == kind(fresh):
        return None
    return (
        f"the source had {dict(stored.sizes)} with {kind(stored)[0]} for times, "
        f"and now has {dict(fresh.sizes)} with {kind(fresh)[0]}"
    )


def mostly_agree(stored: xr.DataArray, fresh: xr.DataArray) -> bool:
    """Whether they have values in common, and more than half of those are equal."""
    old, new = xr.align(stored, fresh, join="inner", copy=False)
    return bool(2 * (old.variable == new.variable).sum() > (old.variable + new.variable).count())


def respelt(stored: xr.DataArray, fresh: xr.DataArray) -> xr.DataArray:
    """Labels keep their stored spelling: a header's case, and whether an id reads as a number."""
    for dim in _labelled(stored) & fresh.indexes.keys():
        spell = folded if dim == "channel" else str
        had = stored.indexes[dim]
        spelt = {spell(str(label)): label for label in had}
        if len(spelt) == len(had) and not fresh.indexes[dim].isin(had).all():
            labels = [spelt.get(spell(str(label)), label) for label in fresh.indexes[dim]]
            fresh = fresh.assign_coords({dim: labels})
    return fresh


def spread(stored: xr.DataArray, fresh: xr.DataArray) -> xr.DataArray:
    """Labels that are stored for each time, and that the files at hand give once for all."""
    once = (along_time(stored) - along_time(fresh)) & set(fresh.coords)
    times = {"time": len(fresh)}
    return fresh.assign_coords(
        {name: fresh[name].variable.set_dims(times | dict(fresh[name].sizes)) for name in once}
    )


def along_time(series: xr.DataArray) -> set[Any]:
    """The names of the labels that each time has."""
    return {name for name, label in series.coords.items() if "time" in label.dims}


def like(model: xr.DataArray, rows: xr.DataArray) -> xr.DataArray:
    """The rows with the model's series in its order, NaN for those that they lack."""
    return rows.reindex({dim: model.indexes[dim] for dim in _labelled(model)}).transpose(
        *model.dims
    )


def conformed(stored: xr.DataArray, rows: xr.DataArray) -> xr.DataArray:
    """The rows, fit to follow stored ones: `like` them, and with no other labels for a time."""
    return like(stored, rows).drop_vars(along_time(rows) - along_time(stored))


def with_history(stored: xr.DataArray, fresh: xr.DataArray, ids: str | None) -> xr.DataArray:
    """The source, after whatever it has dropped of the stored rows."""
    if ids in fresh.indexes:
        fresh = fresh.reindex({ids: fresh.indexes[ids].union(stored.indexes[ids], sort=False)})
    stored = like(fresh, stored)
    older = stored[: stored.indexes["time"].searchsorted(fresh.indexes["time"][0])]
    if ids in fresh.indexes:
        same_times = stored.reindex(time=fresh["time"]).variable
        fresh = fresh.copy(data=_with_heads(same_times, fresh.variable, ids).data)
    if not len(older):
        return fresh
    lone = along_time(older) ^ along_time(fresh)
    older, fresh = (part.drop_vars(lone, errors="ignore") for part in (older, fresh))
    joined = xr.concat([fresh[:0], older, fresh], "time", coords="minimal", compat="override")
    return joined.assign_attrs(fresh.attrs)


def _with_heads(stored: xr.Variable, fresh: xr.Variable, ids: str | None) -> xr.Variable:
    """Each id's fresh values, with the stored ones before its first row."""
    if ids not in fresh.dims:
        return fresh
    begun = fresh.notnull().any([d for d in fresh.dims[1:] if d != ids]).cumsum("time") > 0
    return fresh.where(begun, stored).transpose(*fresh.dims)


def _labelled(series: xr.DataArray) -> set[Any]:
    return set(series.dims[1:]) & series.indexes.keys()
