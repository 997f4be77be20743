"""Finding the chunks of a store that are missing or damaged."""

from collections.abc import Mapping
from typing import Any

from tdaflow.core.errors import StoreError
from tdaflow.store.layout import METADATA, flaw
from tdaflow.store.place import Place
from tdaflow.store.snapshot import ATTACHED, Snapshot


def verify(url: Any, *, storage_options: Mapping[str, Any] | None = None) -> dict[str, str]:
    """Check every chunk against its checksum.

    Returns
    -------
    dict
        "missing" or "damaged" for each bad chunk, by its key. It is empty for a sound store.
    """
    place = Place.at(url, storage_options)
    snapshot = Snapshot.open(place)
    problems = _problems(snapshot)
    for folder, note in zip(ATTACHED, ("since", "baseline"), strict=True):
        if inner := Snapshot.find(place / folder):
            problems |= {f"{folder}/{key}": found for key, found in _problems(inner).items()}
        elif note in snapshot.record:
            problems[f"{folder}/{METADATA}"] = "missing"
    return problems


def _problems(snapshot: Snapshot) -> dict[str, str]:
    keys, problems = [], {}
    for name in snapshot.arrays:
        try:
            keys += [f"{name}/{key}" for key in snapshot.chunk_keys(name)]
        except StoreError:
            problems[name] = "unchecked, because the list of its chunks is damaged"
    flaws = snapshot.place.each(lambda key: flaw(snapshot.place.get(key)), keys)
    return problems | {key: found for key, found in zip(keys, flaws, strict=True) if found}
