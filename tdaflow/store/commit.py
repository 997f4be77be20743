"""The commit protocol: lock, write chunks that no reader can see yet, then write the root."""

import json
import re
import time
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from typing import Any
from uuid import uuid4

import numpy as np

from tdaflow.core.errors import LockedError, StoreError
from tdaflow.store.chunks import Target
from tdaflow.store.fence import Fence
from tdaflow.store.layout import (
    KEY_STYLES,
    METADATA,
    OURS,
    Compressor,
    Metadata,
    array_metadata,
    flaw,
    restyled,
)
from tdaflow.store.lock import Lock, lock_in
from tdaflow.store.place import Place
from tdaflow.store.snapshot import ATTACHED, FORMAT, RECORD, Snapshot
from tdaflow.version import __version__

_ZARR_ROOTS = {METADATA, ".zgroup", ".zarray"}
_CHUNK_KEY = re.compile(r"c|(c\.)?\d+(\.\d+)*")
_GROUP = json.dumps({"zarr_format": 3, "node_type": "group"}).encode()


@contextmanager
def writing(place: Place, wait: float = 0, overwrite: bool = False) -> Iterator["Writer"]:
    """Be the store's only writer, waiting up to ``wait`` seconds for another to finish."""
    if not (place.is_local or place.is_object_store):
        raise StoreError(
            f"{place} is on a filesystem that has no lock, or whose writes can be seen half done. "
            "Save to a disk, S3, Google Cloud or Azure, and copy the store from there."
        )
    refuse_other_data(place, overwrite)
    with locked(place, wait) as lock:
        yield Writer(place, lock.was_abandoned)


def refuse_other_data(place: Place, overwrite: bool = False) -> None:
    """Raise if the place holds files that are no store or, unless ``overwrite``, another's Zarr."""
    names = set(place.names())
    if names and not names & {OURS, *_ZARR_ROOTS}:
        raise StoreError(f"{place} holds files that are not a store. Choose another path.")
    if names & _ZARR_ROOTS and not overwrite and Snapshot.find(place) is None:
        raise StoreError(
            f"{place} holds Zarr data that tdaflow did not write. Choose another path, "
            "delete it, or pass overwrite=True to save."
        )


@contextmanager
def locked(place: Place, wait: float = 0) -> Iterator[Lock]:
    """Hold the store's lock."""
    lock, deadline = lock_in(place / OURS), time.monotonic() + wait
    while not lock.take():
        if time.monotonic() >= deadline:
            raise LockedError(f"Another run is writing to {place}. Try again when it has finished.")
        time.sleep(0.25)
    try:
        yield lock
    finally:
        lock.release()


class Writer:
    """The holder of a store's lock.

    Attributes
    ----------
    current
        The last commit, if there is one.
    rewound
        What `rewind` has kept of it, until the next commit.
    """

    def __init__(self, place: Place, takes_over: bool) -> None:
        self.place, self.fence = place, Fence.around(place)
        if takes_over and (root := place.get(METADATA)):
            # The last writer's commit may be under way. On S3 it fails if the root has changed.
            self.fence.put(METADATA, root + b" ")
        self.current = Snapshot.find(place)
        self.rewound: Snapshot | None = None
        self._theirs = set() if self.current else _other_zarr(place)

    def start(self, kind: str, along: Hashable | None) -> "Draft":
        """A draft of new contents, which will replace whatever the store holds."""
        record = {"format": FORMAT, "kind": kind, "along": None if along is None else str(along)}
        return Draft(self, self.new_generation({}, {}, record), None)

    def new_generation(
        self, arrays: dict[str, Metadata], attrs: dict[str, Any], record: dict[str, Any]
    ) -> Snapshot:
        """A state that owns the chunk keys which the last commit leaves free."""
        taken = self.current.record["key_style"] if self.current else None
        if self.current is None and METADATA in self._theirs:
            taken = "default"  # Another program's data, which stays whole until the commit.
        style = next(style for style in KEY_STYLES if style != taken)
        record = record | {"generation": uuid4().hex, "key_style": style}
        arrays = {name: restyled(metadata, style) for name, metadata in arrays.items()}
        state, self.rewound = Snapshot(self.place, arrays, attrs, record), None
        self.fence.put(f"{OURS}/{METADATA}", _GROUP)  # Zarr warns of a folder that is no node.
        self.fence.put_for_good(*state.generation)
        return state

    def extend(self) -> "Draft":
        """A draft that adds to the last commit, and leaves every committed value as it is."""
        base = self.rewound or self.current or Snapshot.open(self.place)
        copies = deepcopy((base.arrays, base.attrs, base.record))
        return Draft(self, Snapshot(self.place, *copies), base)

    def publish(self, state: Snapshot) -> None:
        """Make a state, whose chunks are written, the last commit."""
        fence = self.fence = self.fence.renewed()

        def finish(name: str) -> None:
            self._declare(state, name)
            (self.place / name).settle()

        self.place.each(finish, state.arrays)
        self.place.settle()
        fence.put_for_good(METADATA, state.root())
        self.current, self.rewound = state, None

    def sweep(self) -> None:
        """Delete replaced contents and killed runs' chunks. What users put beside them stays."""
        if self.rewound:
            return
        place, fence, state = self.place, self.fence, self.current or Snapshot.open(self.place)
        (other,) = set(KEY_STYLES) - {state.record["key_style"]}
        if place.get(stamp := f"{OURS}/generation-{other}"):
            fence.put(stamp, b"")

        def sweep_array(name: str) -> None:
            self._declare(state, name)
            unused = set((place / name).names()) - {METADATA, *state.chunk_keys(name)}
            if name not in self._theirs:
                unused = set(filter(_CHUNK_KEY.fullmatch, unused))
            fence.remove(place / name, unused)

        place.each(sweep_array, state.arrays)
        # Some disks ignore case, and list an array's folder under the name of an earlier one.
        used = {name.casefold() for name in (OURS, METADATA, *state.arrays)}
        others = [name for name in place.names() if name.casefold() not in used]
        fence.remove(place, [n for n in others if n in self._theirs or _is_array(place / n)])
        if "step" not in state.record:
            attached = {(place / folder).name for folder in ATTACHED}
            fence.remove(place / OURS, attached.intersection((place / OURS).names()))

    def _declare(self, state: Snapshot, name: str) -> None:
        """Make an array's own metadata that of the state. A killed commit may have left others."""
        key, document = f"{name}/{METADATA}", json.dumps(state.arrays[name]).encode()
        if self.place.get(key) != document:
            self.fence.put(key, document)


def _other_zarr(place: Place) -> set[str]:
    """The names in a place without a commit, if they are another program's Zarr data."""
    names = set(place.names())
    return names if names & _ZARR_ROOTS else set()


def _is_array(folder: Place) -> bool:
    """Whether tdaflow wrote a folder. Names alone may be a user's, such as years: see the bytes."""
    names = set(folder.names())
    if chunks := names - {METADATA}:
        return all(map(_CHUNK_KEY.fullmatch, chunks)) and not flaw(folder.get(min(chunks)))
    return bool(names) and b'{"name": "crc32c"}' in (folder.get(METADATA) or b"")


class Draft:
    """The next commit. ``state`` is what it will publish, and ``base`` what it extends."""

    def __init__(self, writer: Writer, state: Snapshot, base: Snapshot | None) -> None:
        self.writer, self.state, self.base = writer, state, base

    @property
    def is_committed(self) -> bool:
        """Whether the store holds all of it already."""
        return self.base is not None and self.base.sizes == self.state.sizes

    def create(
        self,
        name: str,
        sizes: Mapping[Any, int],
        chunks: Sequence[int],
        dtype: np.dtype[Any],
        attrs: Mapping[Hashable, Any] | None = None,
        compressor: Compressor | None = "zstd",
    ) -> None:
        """Declare an array. Every chunk within its shape must be written before the commit."""
        taken = {key.casefold() for key in (*self.state.arrays, OURS, METADATA)}
        if name.casefold() in taken or re.search(r"^(\.|__|$)|[/\\*?\[\]\x00-\x1f]", name):
            raise StoreError(
                f"{name!r} cannot name an array in a store: it is taken, or is no plain file "
                "name. Rename that variable or coordinate."
            )
        style = self.state.record["key_style"]
        attrs = plain_json(attrs or {})
        self.state.arrays[name] = array_metadata(sizes, chunks, dtype, style, attrs, compressor)

    def resize(self, name: str, shape: Sequence[int]) -> None:
        self.state.arrays[name]["shape"] = [int(length) for length in shape]

    def array(self, name: str) -> Target:
        """A handle for writing, here or on a worker, until the commit."""
        base = self.base.array(name) if self.base else None
        return Target(self.writer.fence, name, self.state.arrays[name], base)

    def commit(self, **notes: Any) -> Snapshot:
        """Publish the draft, with ``notes`` added to its record."""
        state = self.state
        written = datetime.now(UTC).isoformat(timespec="seconds")
        state.record.update(notes, written=written, versions=versions())
        self.writer.publish(state)
        return state


def plain_json(attrs: Mapping[Any, Any]) -> dict[Any, Any]:
    """Attributes as strict JSON data: NumPy values become lists, and NaN becomes text."""

    def convert(value: Any) -> Any:
        return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)

    kept = {str(key): value for key, value in attrs.items() if key != RECORD}
    return json.loads(json.dumps(kept, default=convert), parse_constant=str)


@cache
def versions() -> dict[str, str]:
    """Of tdaflow and of the libraries that its results pass through."""
    libraries = ("numpy", "numba", "dask", "xarray", "zarr")
    return {"tdaflow": __version__, **{name: version(name) for name in libraries}}
