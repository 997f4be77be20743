"""The arrays of a NetCDF file or a Zarr group, read chunk by chunk.

Each task opens the file and closes it again. A handle left open would lock out the file's writer,
and could not travel to a worker.
"""

import threading
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import dask.array as da
import numpy as np
import xarray as xr

from tdaflow.core.errors import InputError, TdaflowError
from tdaflow.core.memory import require_memory
from tdaflow.core.urls import scrubbed
from tdaflow.lazy.chunking import BLOCK_BYTES, block_shape
from tdaflow.lazy.tasks import Index, from_tasks, spans
from tdaflow.readers.streams import File

_AS_STORED: dict[str, Any] = {"decode_cf": False, "create_default_indexes": False}
_FLOAT_FILLS = dict.fromkeys(("f4", "f8"), 9.969209968386869e36)
_SIGNED_FILLS = {"i2": 1 - 2**15, "i4": 1 - 2**31, "i8": 2 - 2**63}
_UNSIGNED_FILLS = {"u2": 2**16 - 1, "u4": 2**32 - 1, "u8": 2**64 - 2}
_one_at_a_time = threading.Lock()
"""The NetCDF library is not safe in threads, and xarray does not lock while it reads metadata."""


class _Mark(NamedTuple):
    """A chunk's last time, as stored. A file that rolls on keeps its shape, but not this."""

    name: Hashable
    place: tuple[int, ...]
    value: Any
    units: str | None

    @classmethod
    def of(cls, stored: xr.Dataset, name: Hashable, place: tuple[int, ...]) -> "_Mark":
        time = stored.variables[name]
        return cls(name, place, time[place].values.item(), time.attrs.get("units"))


@dataclass(frozen=True)
class Container(ABC):
    file: File
    room: int = 0
    """An array of up to this many values is read at once, which saves opening the file again."""
    default_fills: ClassVar[dict[str, Any]]
    """For each type, what a cell holds until it is written, unless ``_FillValue`` says."""

    @abstractmethod
    def opened(self) -> AbstractContextManager[xr.Dataset]:
        """Its variables as they are stored. A failure inside names the file."""

    def _is_read_whole(self, array: xr.DataArray) -> bool:
        return False

    def unwritten(self, stored: xr.Variable) -> Any:
        """Which cells hold the default fill. xarray would take it for a value."""
        fill = self.default_fills.get(stored.dtype.str[1:])
        if fill is None or {"_FillValue", "_Unsigned"} & stored.attrs.keys():
            return np.False_
        return stored.values == fill

    def values(self, array: xr.DataArray, stored: xr.Dataset, time: Hashable | None) -> Any:
        """The values of a decoded array. ``time`` is the stored variable that labels its time."""
        dtype = array.dtype if array.dtype.kind == "f" else np.dtype(np.float64)
        if array.size <= self.room:
            return self._decoded(stored.variables[array.name].compute(), dtype)
        chunks = self._chunks(array, dtype)
        regions = [spans(sizes) for sizes in chunks]

        def call(index: Index) -> tuple[Any, ...]:
            region = tuple(slices[i] for slices, i in zip(regions, index, strict=True))
            ends = dict(zip(stored.variables[array.name].dims, region, strict=True))
            mark = None
            if time is not None and {*(dims := stored.variables[time].dims)} <= ends.keys():
                mark = _Mark.of(stored, time, tuple(ends[dim].stop - 1 for dim in dims))
            return self._chunk, array.name, region, mark, dtype

        return from_tasks("read", call, chunks, dtype=dtype)

    def _chunks(self, array: xr.DataArray, dtype: np.dtype) -> Any:
        """Chunks of a task's size that split no stored one."""
        if self._is_read_whole(array):
            cure = "Copy it to a local disk, uncompressed."
            require_memory(2 * array.size * dtype.itemsize, "can only be read whole, which", cure)
            return [(length,) for length in array.shape]
        stored = array.encoding.get("chunks") or array.encoding.get("chunksizes")
        slabs = block_shape(array.shape, BLOCK_BYTES // dtype.itemsize)
        limits = BLOCK_BYTES, dtype, stored
        return da.core.normalize_chunks("auto" if stored else slabs, array.shape, *limits)

    def _chunk(
        self, name: str, region: tuple[slice, ...], mark: _Mark | None, dtype: np.dtype
    ) -> np.ndarray:
        with self.opened() as stored:
            cells = stored.variables[name][region].load()
            is_whole = cells.shape == tuple(part.stop - part.start for part in region)
            if not is_whole or (mark and mark != _Mark.of(stored, mark.name, mark.place)):
                raise self.file.changed()
        return self._decoded(cells, dtype)

    def _decoded(self, cells: xr.Variable, dtype: np.dtype) -> np.ndarray:
        if cells.dtype.kind == "f" and "missing_value" in cells.attrs:
            # It is often written in double precision, or as text, and then equals no cell.
            cells.attrs["missing_value"] = np.array(cells.attrs["missing_value"], cells.dtype)
        decoded = xr.decode_cf(xr.Dataset({"": cells}), decode_times=False, decode_timedelta=False)
        values = decoded[""].values.astype(dtype, copy=False)
        unwritten = self.unwritten(cells)
        return np.where(unwritten, np.nan, values) if unwritten.any() else values


class Netcdf(Container):
    default_fills = _FLOAT_FILLS | _SIGNED_FILLS | _UNSIGNED_FILLS

    @contextmanager
    def opened(self) -> Iterator[xr.Dataset]:
        is_path = self.file.is_local and self.file.is_seekable
        with self.file.reading() as stream, _one_at_a_time, _explained(self.file):
            # The NetCDF library opens only paths, and reads a classic file's lost end as zeros.
            is_classic = stream.read(4) in (b"CDF\x01", b"CDF\x02")
            engine = "scipy" if is_classic else "netcdf4" if is_path else "h5netcdf"
            stream.seek(0)
            source = self.file.path if is_path else stream
            with xr.open_dataset(source, engine=engine, **_AS_STORED) as stored:
                yield stored

    def _is_read_whole(self, array: xr.DataArray) -> bool:
        is_classic = "chunksizes" not in array.encoding
        return not self.file.is_seekable or (is_classic and not self.file.is_local)


class Zarr(Container):
    default_fills = _FLOAT_FILLS  # Zarr has none, but a copy of a NetCDF file keeps these.

    @contextmanager
    def opened(self) -> Iterator[xr.Dataset]:
        from zarr import open_group

        file = self.file
        store = file.path if file.is_local else file.fs.get_mapper(file.path)
        with file.intact(), _explained(file):
            # Left to find this out, xarray warns where there is no consolidated metadata.
            known = open_group(store, mode="r").metadata.consolidated_metadata is not None
            with xr.open_zarr(store, chunks=None, consolidated=known, **_AS_STORED) as stored:
                yield stored


@contextmanager
def _explained(file: File) -> Iterator[None]:
    try:
        yield
    except TdaflowError:
        raise
    except (OSError, ValueError, LookupError, TypeError, EOFError, OverflowError) as error:
        if "unable to decode time" in str(error) or isinstance(error, OverflowError):
            cause = str(error).split(". Try")[0]
            raise InputError(f"{file}: {cause}. Set decode_times to false.") from error
        raise InputError(
            f"{file} cannot be opened: {scrubbed(str(error)):.200}. "
            "Check that it is whole, and in this format."
        ) from error
