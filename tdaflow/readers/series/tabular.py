"""Series from tables: CSV and Parquet, wide or long."""

import re
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import PurePosixPath
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import xarray as xr

from tdaflow.core.errors import DataWarning, InputError, choices
from tdaflow.core.jit import Ints
from tdaflow.core.urls import keeping_secrets
from tdaflow.readers.delimited import open_delimited
from tdaflow.readers.errors import NoRowsError
from tdaflow.readers.files import ENDINGS, Source, described, expand
from tdaflow.readers.parquet import open_parquet
from tdaflow.readers.series import assemble
from tdaflow.readers.series.columns import Request
from tdaflow.readers.series.report import reported
from tdaflow.readers.series.scan import Piece, Scan, Scanner
from tdaflow.readers.spelling import canonical, folded, matching
from tdaflow.readers.streams import File
from tdaflow.readers.tables import Table
from tdaflow.readers.times import Times

_ENDING = re.compile(r"(?i)(\.(csv|tsv|txt|parquet|pq))?(\.(gz|bz2|xz|zip))?$")


@keeping_secrets()
def read_csv(
    path: Source,
    *,
    time: str | int | list[str | int] | None = None,
    columns: str | int | list[str | int] | None = None,
    id: str | int | None = None,
    by_file: bool = False,
    time_format: str | None = None,
    dayfirst: bool | None = None,
    timezone: str | None = None,
    duplicates: Literal["first", "last", "mean"] | None = None,
    missing: list[str | float] | None = None,
    decimal: Literal[".", ","] | None = None,
    delimiter: str | None = None,
    header: bool | None = None,
    encoding: str = "utf-8",
    storage_options: dict[str, Any] | None = None,
) -> xr.DataArray:
    """A float64 series ``(time, channel)`` from delimited text. A large one is lazy.

    Time ascends, is unique, and is datetime64 in naive UTC or plain numbers. Columns are named in
    any letter case, or by position from 0.

    Parameters
    ----------
    path
        A file, folder, glob or URL, or a list of them.
    time
        The column of times, or several to be joined by a space. By default it is the one obvious
        column. Rows are counted if there is none, or if this is an empty list.
    columns
        The columns of values. One that only some files have is NaN in the others. By default,
        all that hold numbers.
    id
        In a long table, the column that says which series a row belongs to. The result is then
        ``(time, <id>, channel)``, with NaN where an id has no row.
    by_file
        Whether a file's name, without its endings, is the id of its rows, along ``file``.
    time_format
        A strptime format; or ``s``, ``ms``, ``us`` or ``ns`` for numbers since 1970; or ``excel``
        for a spreadsheet's serial days.
    dayfirst
        Whether 01/02/2024 is in February. Needed only if no date shows it.
    timezone
        Where times without an offset were taken, such as ``Europe/Paris``. By default, UTC.
    duplicates
        What to keep of rows with one time and different values: the ``first`` or ``last`` in the
        files, or their ``mean``. By default they are an error. Identical rows always count once.
    missing
        What else stands for a missing value, such as ``[-999, "offline"]``.
    decimal, delimiter, header
        The decimal mark, the delimiter, and whether a row names the columns. Found if not given.
    encoding
        The text's encoding.
    storage_options
        Options for the fsspec filesystem.

    Examples
    --------
    >>> import pathlib, tempfile, tdaflow as tda
    >>> folder = tempfile.TemporaryDirectory()
    >>> path = pathlib.Path(folder.name, "plant.csv")
    >>> _ = path.write_text("Date;Flow\\n14.01.2024;2,5\\n13.01.2024;1,5\\n")
    >>> tda.read_csv(path, columns=["flow"]).to_pandas()
    channel     flow
    time
    2024-01-13   1.5
    2024-01-14   2.5
    >>> folder.cleanup()
    """
    request = Request.of("read_csv", locals())
    opener = partial(
        open_delimited, delimiter=delimiter, header=header, encoding=encoding, expect=request.names
    )
    files = expand(path, storage_options, ENDINGS["csv"])
    return _read(path, files, opener, request)


@keeping_secrets()
def read_parquet(
    path: Source,
    *,
    time: str | int | list[str | int] | None = None,
    columns: str | int | list[str | int] | None = None,
    id: str | int | None = None,
    by_file: bool = False,
    time_format: str | None = None,
    dayfirst: bool | None = None,
    timezone: str | None = None,
    duplicates: Literal["first", "last", "mean"] | None = None,
    missing: list[str | float] | None = None,
    decimal: Literal[".", ","] | None = None,
    storage_options: dict[str, Any] | None = None,
) -> xr.DataArray:
    """A float64 series ``(time, channel)`` from Parquet, with the options of `read_csv`.

    A folder named ``key=value`` gives the files in it a column ``key``, which can be the ``id``.

    Examples
    --------
    >>> import pandas as pd, tdaflow as tda
    >>> rows = pd.DataFrame({"t": [0, 0, 1], "pump": ["a", "b", "a"], "flow": [1.0, 2.0, 3.0]})
    >>> rows.to_parquet("memory://pumps.parquet")
    >>> tda.read_parquet("memory://pumps.parquet", id="pump").sel(channel="flow").values
    array([[ 1.,  2.],
           [ 3., nan]])
    """
    request = Request.of("read_parquet", locals())
    files = expand(path, storage_options, ENDINGS["parquet"])
    return _read(path, files, open_parquet, request)


def _read(
    path: Source, files: list[File], opener: Callable[[File], Table], request: Request
) -> xr.DataArray:
    scans = Scanner(opener, request).scan_all(files)
    if not scans:
        raise NoRowsError(
            f"{described(path)} has no rows of data. Check that it was written whole."
        )
    _mention_lacking(scans)
    channels, pieces = _channels(scans)
    times = _times(scans)
    if request.by_file:
        names = [_ENDING.sub("", PurePosixPath(repr(scan.file)).name) for scan in scans]
        ids, ranks = np.unique(names, return_inverse=True)
        codes = np.repeat(ranks, [len(scan.times) for scan in scans])
        values, times = assemble.long(pieces, times, codes, len(ids), request.duplicates)
        coords = {"time": times, "file": ids, "channel": channels}
    elif request.id is None:
        values, times = assemble.wide(pieces, times, request.duplicates)
        coords = {"time": times, "channel": channels}
    else:
        codes, ids = _ids(scans)
        values, times = assemble.long(pieces, times, codes, len(ids), request.duplicates)
        dim = request.id if isinstance(request.id, str) else "id"
        if dim == "channel" and len(channels) == 1:
            values, coords = values[:, :, 0], {"time": times, "channel": ids}
        elif dim in ("time", "channel"):
            raise InputError(f"id={dim!r} is the name of another dimension. Give its position.")
        else:
            coords = {"time": times, dim: ids, "channel": channels}
    coords["time"] = pd.Index(times, copy=False)  # xarray would copy an array twice.
    series = xr.DataArray(values, coords, tuple(coords))
    series.name = None  # It would be named after the Dask array.
    return reported(series, path, stacklevel=4)


def _mention_lacking(scans: list[Scan]) -> None:
    """Warn of a listed column that some files lack. If all do, it is misspelt."""
    lacking: dict[str, list[Scan]] = {}
    for scan in scans:
        for name, j in zip(scan.columns.channels, scan.columns.values, strict=True):
            if j is None:
                lacking.setdefault(name, []).append(scan)
    for name, (first, *others) in lacking.items():
        if len(others) + 1 == len(scans):
            known = first.pieces[0].part.names
            raise InputError(f"{first.file} has no column {name!r}. {choices(name, known)}")
        warnings.warn(
            f"{name!r} is NaN in {len(others) + 1:,} file(s) that have no such column, "
            f"such as {first.file}.",
            DataWarning,
            stacklevel=5,
        )


def _channels(scans: list[Scan]) -> tuple[list[str], list[Piece]]:
    """The channels, in the first file's order and spelling, and pieces that hold just those."""
    # A column of notes looks numeric in a file where it is empty.
    wordy = {name for scan in scans for name in scan.columns.wordy}

    def own(scan: Scan) -> list[str]:
        return [
            name
            for j, name in enumerate(scan.columns.channels)
            if folded(name) not in wordy
            or not all(np.isnan(piece.values()[:, j]).all() for piece in scan.pieces)
        ]

    channels, pieces = own(scans[0]), []
    for scan in scans:
        names = scan.columns.channels
        if names == channels:
            pieces += scan.pieces
            continue
        if sorted(map(folded, own(scan))) != sorted(map(folded, channels)):
            raise InputError(
                f"{scan.file} has numbers under {own(scan)}, but {scans[0].file} under "
                f"{channels}. List the ones to read as columns. Each is NaN where it is absent."
            )
        order = [matching(name, names)[0] for name in channels]
        pieces += [piece.picked(order) for piece in scan.pieces]
    return channels, pieces


def _times(scans: list[Scan]) -> Times:
    first = scans[0]
    for scan in scans if len(scans) > 1 else ():
        if not scan.columns.time:
            raise InputError(
                f"{scan.file} has no obvious time column, so it cannot be joined to other files. "
                "Name one as time, or read the files one by one."
            )
        if scan.columns.is_dated != first.columns.is_dated:
            raise InputError(
                f"Of {first.file} and {scan.file}, one has dates for times and the other numbers. "
                "Write them alike, or read them one by one."
            )
    times = first.times if len(scans) == 1 else np.concatenate([scan.times for scan in scans])
    if first.columns.time and not first.columns.is_dated:
        _mention_dates(first.file, first.pieces[0].part.names[first.columns.time[0]], times)
    return times


def _mention_dates(file: File, name: str, times: Times) -> None:
    """Warn of numbers under a name such as "date" that look like dates of our age."""
    for time_format, low, high in (("excel", 20_000, 60_000), ("%Y%m%d", 19e6, 21e6)):
        if re.search("date|stamp", folded(name)) and low < times.min() <= times.max() < high:
            warnings.warn(
                f"{file}: {name!r} holds numbers such as {times[0]}, and is read as plain numbers. "
                f"If they stand for dates, set time_format={time_format!r}.",
                DataWarning,
                stacklevel=6,
            )


def _ids(scans: list[Scan]) -> tuple[Ints, Any]:
    """Each row's position among the sorted ids, and those: integers if all are written so."""
    joined = pa.chunked_array([scan.ids for scan in scans]).unify_dictionaries().combine_chunks()
    ids = [canonical(each) for each in joined.dictionary.to_pylist()]
    whole = all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", each) for each in ids)
    unique, ranks = np.unique([*map(int, ids)] if whole else ids, return_inverse=True)
    return ranks.astype(np.int32)[joined.indices.to_numpy()], unique
