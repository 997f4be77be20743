"""The right to write to a store, which every write checks.

A lock alone cannot stop a stalled holder, or a task that outlives its run or was started twice.
So a new token shuts them out whenever the store gets a new writer, and before every commit.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self
from uuid import uuid4

from tdaflow.core.errors import LockedError, StoreError
from tdaflow.store import disk
from tdaflow.store.layout import OURS
from tdaflow.store.place import Place

_KEY = f"{OURS}/writer"


@dataclass(frozen=True)
class Fence:
    """Writes get through for as long as the store holds one of the ``tokens``."""

    place: Place
    tokens: tuple[bytes, ...]

    @classmethod
    def around(cls, place: Place) -> Self:
        """Take the right from whoever has it."""
        place.put(_KEY, token := uuid4().hex.encode())
        return cls(place, (token,))._cleared()

    def renewed(self) -> Self:
        """Keep the right, but take it from the tasks that have this fence."""
        token = uuid4().hex.encode()
        # A put that is retried may find its own token.
        replace(self, tokens=(*self.tokens, token)).put(_KEY, token)
        return replace(self, tokens=(token,))._cleared()

    @property
    def staging(self) -> Place:
        return self.place / OURS / "staging"

    def check(self) -> None:
        holder = self.place.get(_KEY)
        if holder is None:
            raise StoreError(
                f"{self.place} is not visible from here. Every worker must reach the store: "
                "put it on a shared disk or in object storage."
            )
        if holder not in self.tokens:
            raise LockedError(f"Another run has taken over {self.place}. Let that one finish.")

    def put(self, key: str, value: bytes) -> None:
        self.place.put(key, value, self)

    def put_for_good(self, key: str, value: bytes) -> None:
        """Set a key, so that no later write can outlast it in a power cut."""
        self.put(key, value)
        (self.place / key).parent.settle()

    def remove(self, folder: Place, names: Iterable[str]) -> None:
        folder.remove(names, self)

    def _cleared(self) -> Self:
        if self.place.is_local:
            with self.place.doing("written"):
                disk.make_folder(Path(self.staging.path))
            self.staging.remove(self.staging.names())
        return self
