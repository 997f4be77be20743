"""The Zarr v3 metadata of one array, and the keys and bytes of its chunks.

Chunks are coded here and not by the zarr package, which fills in for a chunk that is lost, and
takes two milliseconds and three threads over each.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import Any, Literal

import google_crc32c
import numpy as np
from numcodecs import Blosc, VLenUTF8, Zstd
from numpy.typing import NDArray

from tdaflow.lazy.tasks import Index, Region
from tdaflow.store.regions import whole

Metadata = dict[str, Any]
METADATA = "zarr.json"
OURS = "_tdaflow"
"""The folder of locks and stamps. It also marks an unfinished store as ours to finish."""

KEY_STYLES = ("default", "v2")
"""Zarr's two ways to name a chunk, ``c.0.0`` and ``0.0``. Successive generations alternate, so a
store's old and new contents lie side by side until one write of the root switches between them."""

_FILLS: dict[str, Any] = {"f": "NaN", "i": -1, "u": 0, "b": False, "c": ["NaN", "NaN"], "O": ""}
_LEVEL = -1
"""Repeats compress as well as at level 1. Numbers without any, which gain 6% there, are copied."""
Compressor = Literal["zstd", "blosc"]
"""Blosc shuffles bytes: it is quicker on a field's full floats, and worse on rounded decimals."""
_BLOSC: Metadata = {"cname": "lz4", "clevel": 5, "blocksize": 0}
_RESIDUE = 0x48674BC7
"""The CRC-32C of any bytes that end in their own."""


def array_metadata(
    sizes: Mapping[Any, int],
    chunks: Sequence[int],
    dtype: np.dtype[Any],
    key_style: str,
    attrs: Mapping[Hashable, Any],
    compressor: Compressor | None,
) -> Metadata:
    """An array of numbers or text, whose every chunk ends in a checksum."""
    text = dtype.kind == "O"
    codecs: list[Metadata] = [
        {"name": "vlen-utf8", "configuration": {}}
        if text
        else {"name": "bytes", "configuration": {"endian": "little"}}
    ]
    if compressor == "blosc" and not text:
        shuffled = _BLOSC | {"shuffle": "shuffle", "typesize": dtype.itemsize}
        codecs.append({"name": "blosc", "configuration": shuffled})
    elif compressor:
        codecs.append({"name": "zstd", "configuration": {"level": _LEVEL, "checksum": False}})
    metadata = {
        "zarr_format": 3,
        "node_type": "array",
        "shape": [int(length) for length in sizes.values()],
        "dimension_names": [str(dim) for dim in sizes],
        "data_type": "string" if text else dtype.name,
        "fill_value": _FILLS[dtype.kind],
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": list(map(int, chunks))}},
        "codecs": [*codecs, {"name": "crc32c"}],
        "attributes": dict(attrs),
    }
    return restyled(metadata, key_style)


def restyled(metadata: Metadata, key_style: str) -> Metadata:
    """The same array, with its chunks named in this style."""
    encoding = {"name": key_style, "configuration": {"separator": "."}}
    return metadata | {"chunk_key_encoding": encoding}


def dtype_of(metadata: Metadata) -> np.dtype[Any]:
    name = metadata["data_type"]
    return np.dtype(object if name == "string" else name)


def chunk_shape(metadata: Metadata) -> list[int]:
    return metadata["chunk_grid"]["configuration"]["chunk_shape"]


def chunk_key(metadata: Metadata, index: Iterable[int]) -> str:
    """The name of a chunk within its array's folder."""
    prefix = ["c"] if metadata["chunk_key_encoding"]["name"] == "default" else []
    return ".".join([*prefix, *map(str, index)]) or "0"


def chunk_ranges(metadata: Metadata, region: Region) -> list[range]:
    """Along each axis, the positions of the chunks that a region touches."""
    return [
        range(part.start // side, -(-part.stop // side)) if part.start < part.stop else range(0)
        for part, side in zip(region, chunk_shape(metadata), strict=True)
    ]


def chunk_indices(metadata: Metadata, region: Region | None = None) -> Iterator[Index]:
    """Every chunk that a region touches. By default, those within the array's shape."""
    return product(*chunk_ranges(metadata, whole(metadata["shape"]) if region is None else region))


def chunk_region(metadata: Metadata, index: Index) -> Region:
    """What a chunk covers, which may reach beyond the array's shape."""
    sides = zip(index, chunk_shape(metadata), strict=True)
    return tuple(slice(i * side, (i + 1) * side) for i, side in sides)


def blank_chunk(metadata: Metadata) -> NDArray[Any]:
    """A chunk of fill values."""
    dtype = dtype_of(metadata)
    fill = {"f": np.nan, "c": complex(np.nan, np.nan)}.get(dtype.kind, metadata["fill_value"])
    return np.full(chunk_shape(metadata), fill, dtype.newbyteorder("<"))


def encode_chunk(metadata: Metadata, chunk: NDArray[Any]) -> bytes:
    """The bytes of a chunk that began as a `blank_chunk`."""
    flat = chunk.ravel()
    data = VLenUTF8().encode(flat) if flat.dtype == object else flat
    data = bytes(codec.encode(data)) if (codec := _compressor(metadata)) else flat.tobytes()
    return data + google_crc32c.value(data).to_bytes(4, "little")


def decode_chunk(metadata: Metadata, stored: bytes) -> NDArray[Any]:
    """The values in stored bytes that have no `flaw`."""
    data, dtype = memoryview(stored)[:-4], dtype_of(metadata).newbyteorder("<")
    if codec := _compressor(metadata):
        data = codec.decode(data)
    flat = VLenUTF8().decode(data) if dtype.kind == "O" else np.frombuffer(data, dtype)
    return flat.reshape(chunk_shape(metadata))


def flaw(stored: bytes | None) -> str | None:
    """What is wrong with the stored bytes of a chunk, which should end in their checksum."""
    if stored is None:
        return "missing"
    return None if len(stored) > 4 and google_crc32c.value(stored) == _RESIDUE else "damaged"


def _compressor(metadata: Metadata) -> Zstd | Blosc | None:
    name = metadata["codecs"][1]["name"]
    return {"zstd": Zstd(_LEVEL), "blosc": Blosc(**_BLOSC, shuffle=Blosc.SHUFFLE)}.get(name)
