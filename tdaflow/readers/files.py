"""From a path, URL, glob or list of them to the files that it names."""

import glob
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import fsspec
from fsspec.implementations.local import LocalFileSystem

from tdaflow.core.errors import InputError
from tdaflow.core.urls import keeping_secrets, public
from tdaflow.readers.streams import File, reaching

Location = str | os.PathLike[str]
Source = Location | File | Sequence[Location | File]

ENDINGS = {
    "csv": (".csv", ".tsv", ".csv.gz", ".tsv.gz"),
    "parquet": (".parquet", ".pq"),
    "netcdf": (".nc", ".nc4"),
}
"""The files in a folder that each format of series reads."""

_NOT_IN_FOLDERS = re.compile(r"/([._]|~\$)")
"""Spark, editors and Excel keep unfinished files and locks under names that begin so."""
_NOT_IN_GLOBS = re.compile(
    r"/(\.|~\$|_(temporary|SUCCESS|(common_|spark_)?metadata|(started|committed)_\d+)(?=/|$))"
)
"""A wildcard matches no hidden file, as in a shell, and none of Spark's own."""


@keeping_secrets()
def expand(
    source: Source, storage_options: Mapping[str, Any] | None = None, inside: tuple[str, ...] = ()
) -> list[File]:
    """The files that ``source`` names, those of a glob in order of name. There is at least one.

    If ``inside`` lists endings, a folder stands for the files below it that have one of them.
    """
    files = _named(source, storage_options)
    return [each for file in files for each in _below(file, inside)] if inside else files


def _below(file: File, endings: tuple[str, ...]) -> list[File]:
    if not file.is_folder:
        return [file]
    found = files_below(file)
    if any("/_delta_log/" in each.path for each in found):
        raise InputError(
            f"{file} holds a Delta Lake table, whose files include rows that were deleted or "
            "replaced. List its current files instead, as DeltaTable(path).file_uris() does."
        )
    found = [each for each in found if not _NOT_IN_FOLDERS.search(each.path, len(file.path))]
    if not (found := [each for each in found if each.path.lower().endswith(endings)]):
        raise InputError(f"The folder {file} holds no {endings[0]} file. Name files with a glob.")
    return found


def files_below(folder: File) -> list[File]:
    """Every file in a folder and in those below it, in order of name."""
    with folder.failures():
        listing = folder.fs.find(folder.path, detail=True)
    return [File(folder.fs, path, listed=listing[path]) for path in sorted(listing)]


def _named(source: Source, storage_options: Mapping[str, Any] | None) -> list[File]:
    if isinstance(source, File):
        return [source]
    if not isinstance(source, str | os.PathLike):
        if not source:
            raise InputError("The list of files is empty. Name at least one.")
        return [file for each in source for file in _named(each, storage_options)]
    try:
        fs, path = fsspec.url_to_fs(os.fspath(source), **(storage_options or {}))
    except (ImportError, ValueError, OSError) as error:
        raise InputError(f"{public(source)} cannot be opened: {error}") from error
    fs.invalidate_cache()
    # A name that holds brackets or a question mark stands for itself if such a file exists.
    files: list[File] = []
    with reaching(public(source)), suppress(FileNotFoundError):
        files = [File(fs, path)] if fs.exists(path) else _matches(fs, path)
    if not files:
        raise InputError(f"There is no file at {public(source)}. Check the path.")
    return files


def _matches(fs: fsspec.AbstractFileSystem, pattern: str) -> list[File]:
    root = literal_root(fs, pattern)
    wild = pattern[len(root) :]
    # fsspec's glob passes over links to folders. Under **, they could lead round in a circle.
    if isinstance(fs, LocalFileSystem) and "**" not in wild:
        listing = dict.fromkeys(glob.glob(glob.escape(root) + wild))  # noqa: PTH207
    else:
        listing = fs.glob(glob.escape(root) + wild, detail=True)
    spelt = len(_NOT_IN_GLOBS.findall(wild))
    paths = (path for path in listing if len(_NOT_IN_GLOBS.findall(path, len(root))) <= spelt)
    return [File(fs, path, listed=listing[path]) for path in sorted(paths)]


def literal_root(fs: fsspec.AbstractFileSystem, pattern: str) -> str:
    """The folder where a glob begins. One that exists, such as "run [2]", stands for itself."""
    root = pattern.rpartition("/")[0]
    while glob.has_magic(root) and not fs.isdir(root):
        root = root.rpartition("/")[0]
    return root


def described(source: Source) -> str:
    """What provenance and messages call this source."""
    if isinstance(source, File):
        return repr(source)
    if isinstance(source, str | os.PathLike):
        return public(source)
    return described(source[0]) + (f" and {len(source) - 1} more" if len(source) > 1 else "")
