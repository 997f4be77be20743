"""Which tiles of an unfinished matrix are in the store already.

A task leaves a receipt after its tile, named by a digest of all that the tile follows from. Two
rules keep a receipt from vouching for another job's chunk. A job deletes every receipt that is not
its own before it writes. And receipts lapse if any other kind of draft has started in between.
"""

import json
from collections.abc import Iterable
from typing import NamedTuple

from tdaflow.store.commit import Draft, Writer
from tdaflow.store.layout import OURS

_FOLDER, _JOB = "tiles", "job"


class Tiling(NamedTuple):
    """How a matrix lies in its chunks."""

    height: int
    width: int
    compress: bool


class Receipts:
    """What an unfinished job left behind. Look before starting a draft, which changes a stamp."""

    def __init__(self, writer: Writer) -> None:
        self._writer, self._folder = writer, writer.place / OURS / _FOLDER
        self._listed = set(self._folder.names()) - {_JOB}
        job = json.loads(self._folder.get(_JOB) or "null")
        untouched = job and writer.place.get(job["stamp"]) == job["generation"].encode()
        self._stamp = job["stamp"] if untouched else None
        self.tiling = Tiling(*job["tiling"]) if untouched else None
        self.names = self._listed if untouched else set()

    def take_over(self, draft: Draft, tiling: Tiling, ours: Iterable[str]) -> set[str]:
        """Make the receipts this draft's, and return those of ``ours`` that still hold."""
        stamp = draft.state.generation
        kept = self.names.intersection(ours) if stamp.key == self._stamp else set()
        self._writer.fence.remove(self._folder, self._listed - kept)
        job = {"stamp": stamp.key, "generation": stamp.value.decode(), "tiling": tiling}
        self._writer.fence.put_for_good(receipt_key(_JOB), json.dumps(job).encode())
        return kept


def receipt_key(name: str) -> str:
    return f"{OURS}/{_FOLDER}/{name}"


def clear_receipts(writer: Writer) -> None:
    """Delete all that is known of an unfinished matrix."""
    ours = writer.place / OURS
    writer.fence.remove(ours, {_FOLDER}.intersection(ours.names()))
