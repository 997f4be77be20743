"""The fsspec filesystem behind a path or URL, and what kind it is."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import fsspec
from fsspec.implementations.cached import CachingFileSystem
from fsspec.implementations.local import LocalFileSystem

from tdaflow.core.urls import public


def filesystem_of(url: str, options: Mapping[str, Any]) -> tuple[fsspec.AbstractFileSystem, str]:
    """The filesystem, without the caches that would hide what other processes commit."""
    if "://" not in url and not url.startswith("file:"):  # fsspec would cut a path at "::".
        return LocalFileSystem(), Path(url).expanduser().absolute().as_posix()
    fs, path = fsspec.url_to_fs(url, **options)
    while isinstance(fs, CachingFileSystem):
        fs = fs.fs
    fresh: dict[str, Any] = {"use_listings_cache": False}
    if is_s3(fs):
        if public(url).count("@") < url.count("@"):
            raise ValueError("its keys belong in the AWS_* variables or in storage_options.")
        fresh["max_concurrency"] = 1  # Or a read asks for the size first, and may come in parts.
    if is_object_store(fs):
        fs = type(fs)(*fs.storage_args, **fs.storage_options | fresh)
    return fs, path


def is_object_store(fs: fsspec.AbstractFileSystem) -> bool:
    """Whether its puts are whole or absent, need no folders, and can be create-only."""
    return bool(_protocols(fs) & {"s3", "gcs", "abfs", "memory"})


def is_s3(fs: fsspec.AbstractFileSystem) -> bool:
    return "s3" in _protocols(fs)


def _protocols(fs: fsspec.AbstractFileSystem) -> set[str]:
    return {fs.protocol} if isinstance(fs.protocol, str) else set(fs.protocol)
