"""The catalog: names for where data lives, and how each file is read."""

import inspect
import os
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, get_type_hints

from pydantic import Field, create_model

from tdaflow import readers
from tdaflow.core.errors import InputError, SpecError, choices
from tdaflow.core.model import Model, Names
from tdaflow.core.urls import public
from tdaflow.pipeline.document import Document, with_environment
from tdaflow.readers.files import ENDINGS, expand
from tdaflow.readers.streams import File
from tdaflow.store.place import Place

READERS: dict[str, Callable[..., Any]] = {
    "csv": readers.read_csv,
    "parquet": readers.read_parquet,
    "netcdf": readers.read_netcdf,
    "zarr": readers.read_zarr,
    "ucr": readers.read_ucr,
    "tu": readers.read_tu,
    "edges": readers.read_edges,
    "graphml": readers.read_graphml,
    "gml": readers.read_gml,
}
SERIES = ("csv", "parquet", "netcdf", "zarr")
FORMATS = (*READERS, "jsonl", "png", "svg")
"""The last three are only written."""


class Entry(Model):
    """One dataset. Its other keys are the options of its format's reader."""

    format: str
    """How the data is stored."""
    path: Names = Field(min_length=1, repr=False)
    """A path relative to the catalog, an fsspec URL, a glob, or a list of them."""
    description: str = ""
    """What the data is, and where to get it."""
    storage_options: dict[str, Any] | None = Field(default=None, repr=False)
    """Passed to fsspec. They are never logged or stored."""

    common: ClassVar[set[str]] = {"format", "path", "description", "storage_options"}

    @property
    def options(self) -> dict[str, Any]:
        """The reader's options that are not at their default."""
        return self.model_dump(mode="json", exclude=self.common, exclude_defaults=True)

    @property
    def location(self) -> str:
        """The path, without credentials."""
        return ", ".join(map(public, self.path))

    @property
    def id_dim(self) -> str | None:
        """The dimension along which a long table's series have rows of their own."""
        if getattr(self, "by_file", False):
            return "file"
        column = getattr(self, "id", None)
        return "id" if isinstance(column, int) else column

    def files(self) -> list[File]:
        try:
            return expand(self.path, self.storage_options, ENDINGS.get(self.format, ()))
        except InputError as error:
            about = f" The catalog says: {self.description}" if self.description else ""
            raise InputError(f"{error}{about}") from None

    def read(self, files: Sequence[File] | None = None) -> Any:
        """The lazy series or collection in all of the entry's files, or in some."""
        options = {name: value for name, value in self if name not in self.common}
        source = files or (self.path[0] if len(self.path) == 1 else self.path)
        data = READERS[self.format](source, storage_options=self.storage_options, **options)
        data.attrs["source"] = self.location
        return data

    def place(self) -> Place:
        return Place.at(self.path[0], self.storage_options)


@cache
def entry_type(format: str) -> type[Entry]:
    """The entries of one format, with a field for each option in its reader's signature."""
    fields: dict[str, Any] = {}
    if reader := READERS.get(format):
        hints = get_type_hints(reader)
        for name, option in inspect.signature(reader).parameters.items():
            if name not in Entry.common:
                default = ... if option.default is option.empty else option.default
                fields[name] = (hints[name], default)
    return create_model(f"A {format} dataset", __base__=Entry, **fields)


class Catalog:
    """The datasets of a ``catalog.yaml``.

    An entry is checked, and takes its values from the environment, when it is asked for.

    Examples
    --------
    >>> import tdaflow as tda
    >>> folder = getfixture("tmp_path")
    >>> _ = (folder / "catalog.yaml").write_text("datasets: {flow: {format: csv, path: a.csv}}")
    >>> _ = (folder / "a.csv").write_text("time,flow\\n1,5\\n2,7\\n")
    >>> tda.Catalog(folder / "catalog.yaml")["flow"].read().values.tolist()
    [[5.0], [7.0]]
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._document = document = Document(path)
        data = document.data if isinstance(document.data, dict) else {}
        for key in data.keys() - {"datasets"}:
            raise document.error((key,), f"a catalog has no {key!r}. {choices(key, ['datasets'])}")
        if not isinstance(data.get("datasets"), dict):
            raise document.error(("datasets",), "a catalog maps names to entries under `datasets`.")
        self._datasets: dict[str, Any] = data["datasets"]

    @property
    def names(self) -> list[str]:
        return list(self._datasets)

    def __getitem__(self, name: str) -> Entry:
        if name not in self._datasets:
            raise SpecError(f"{self.path} has no dataset {name!r}. {choices(name, self._datasets)}")
        with self._document.at("datasets", name):
            params = with_environment(self._datasets[name])
            format = params.get("format") if isinstance(params, dict) else None
            if format not in FORMATS:
                raise SpecError(f"{name!r} needs a format. {choices(format, FORMATS)}", ("format",))
            if format == "edges" and "duration" in params:
                params.setdefault("closed_only", True)  # An open window would change later.
            entry = entry_type(format).from_params(params)
            if not all(entry.path):
                raise SpecError(f"the path of {name!r} is empty. Give one.", ("path",))
            return entry.replace(path=[self.resolve(path) for path in entry.path])

    def resolve(self, path: str) -> str:
        """A URL as it is, and a path as seen from the catalog's folder."""
        if "://" in path:
            return path
        return os.path.normpath(self.path.absolute().parent / Path(path).expanduser())
