"""One committed state of a store, which is all in its root metadata."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

from tdaflow.core.errors import StoreError
from tdaflow.core.jit import Ints
from tdaflow.lazy.tasks import Index
from tdaflow.store.chunks import Source, Stamp
from tdaflow.store.layout import METADATA, OURS, Metadata, chunk_indices, chunk_key, chunk_shape
from tdaflow.store.place import Place

FORMAT = 1
INPUT, BASELINE = ATTACHED = f"{OURS}/input", f"{OURS}/baseline"
"""Stores within a pipeline's store: the rows behind its diagrams, the baseline of its scores."""
RECORD = "tdaflow"
POINTS, BLOCK_SIZE = "points", "block_size"


@dataclass(frozen=True, eq=False)
class Snapshot:
    """What a reader sees. Later appends do not change it.

    Attributes
    ----------
    record
        Format, kind, generation and provenance.
    """

    place: Place
    arrays: dict[str, Metadata]
    attrs: dict[str, Any]
    record: dict[str, Any]

    @classmethod
    def find(cls, place: Place) -> Self | None:
        """The last commit, or None where tdaflow has made none."""
        if (document := place.get(METADATA)) is None:
            return None
        try:
            root = json.loads(document)
            attrs = dict(root.get("attributes", {}))
            if RECORD not in attrs:
                return None
            record = json.loads(attrs.pop(RECORD))
            if record["format"] > FORMAT:
                raise StoreError(
                    f"{place} has format {record['format']}, and this tdaflow reads up to "
                    f"{FORMAT}. Upgrade tdaflow."
                )
            return cls(place, dict(root["consolidated_metadata"]["metadata"]), attrs, record)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise StoreError(
                f"The {METADATA} of {place} is damaged, or another program has changed it. "
                "Restore it from a backup, or delete the store and compute it again."
            ) from error

    @classmethod
    def open(cls, place: Place) -> Self:
        """The last commit, or an error that says what is there instead."""
        if snapshot := cls.find(place):
            return snapshot
        names = place.names()
        if OURS in names:
            raise StoreError(f"{place} is unfinished. Run what was writing it again.")
        if names:
            raise StoreError(f"{place} is not a tdaflow store. For other Zarr data use read_zarr.")
        raise StoreError(f"There is no store at {place}. Check the path, or run what writes it.")

    @property
    def sizes(self) -> dict[str, int]:
        """The length of every dimension."""
        return {
            dim: length
            for array in self.arrays.values()
            for dim, length in zip(array["dimension_names"], array["shape"], strict=True)
        }

    @property
    def length(self) -> int:
        """The entries along the dimension that grows."""
        return self.sizes.get(self.record["along"], 0)

    @property
    def variables(self) -> list[str]:
        """The arrays that are no labels."""
        return [name for name in self.arrays if name not in self.record["coords"]]

    @property
    def result_attrs(self) -> dict[str, Any]:
        """The attributes that were saved, without the one that tells xarray which are labels."""
        return {key: value for key, value in self.attrs.items() if key != "coordinates"}

    @property
    def generation(self) -> Stamp:
        """Appends keep the generation. Replacing the contents starts a new one."""
        key = f"{OURS}/generation-{self.record['key_style']}"
        return Stamp(key, self.record["generation"].encode())

    def shorten(self, dim: str, length: int) -> None:
        """Set the length of a dimension in every array, of a state that is not published."""
        for array in self.arrays.values():
            if dim in (dims := array["dimension_names"]):
                array["shape"][dims.index(dim)] = length

    def root(self) -> bytes:
        """The root's ``zarr.json``."""
        consolidated = {"kind": "inline", "must_understand": False, "metadata": self.arrays}
        attrs = {**self.attrs, RECORD: json.dumps(self.record)}
        group = {"zarr_format": 3, "node_type": "group", "attributes": attrs}
        return json.dumps({**group, "consolidated_metadata": consolidated}).encode()

    def array(self, name: str) -> Source:
        return Source(self.place, self.generation, name, self.arrays[name])

    def block_sizes(self) -> Ints:
        """For diagrams, how many bars each block holds."""
        return self.array(BLOCK_SIZE).read()

    def chunks(self, name: str) -> Iterator[Index]:
        """The chunks that an array must have. A block of points has only those that it fills."""
        metadata = self.arrays[name]
        if (self.record["kind"], name) != ("diagrams", POINTS):
            return chunk_indices(metadata)
        rows, sizes = chunk_shape(metadata)[1], enumerate(self.block_sizes().tolist())
        return ((block, part, 0) for block, size in sizes for part in range(math.ceil(size / rows)))

    def chunk_keys(self, name: str) -> list[str]:
        """The names of those chunks in the array's folder."""
        return [chunk_key(self.arrays[name], index) for index in self.chunks(name)]
