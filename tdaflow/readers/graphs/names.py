"""Labels for graphs that come one to a file, which stay the same when files are added."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from fsspec.core import strip_protocol

from tdaflow.core.urls import public
from tdaflow.readers.files import Source, expand, literal_root
from tdaflow.readers.streams import File


def named_files(
    source: Source, suffixes: Sequence[str], storage_options: Mapping[str, Any] | None
) -> dict[str, File]:
    """Each file by its path, without its suffix, from the folder that the user named.

    A folder stands for the files below it with one of the suffixes, compressed or not.
    """
    endings = tuple(suffix + end for end in ("", ".gz", ".bz2", ".xz") for suffix in suffixes)
    ending = re.compile(f"(?i)({'|'.join(map(re.escape, endings))})$")
    several = not isinstance(source, str | os.PathLike | File) and len(source) > 0
    parts: Any = source if several else [source]
    named: dict[str, File] = {}
    for part in parts:
        files = expand(part, storage_options, endings)
        given = part.path if isinstance(part, File) else os.fspath(part).split("::")[0]
        given = public(given if isinstance(part, File) else strip_protocol(given))
        is_folder = public(files[0].path).startswith(f"{given}/")
        root = given if is_folder else literal_root(files[0].fs, given)
        for file in files:
            name = ending.sub("", public(file.path).removeprefix(root).lstrip("/"))
            named[repr(file) if name in named else name] = file
    return named
