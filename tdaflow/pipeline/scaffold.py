"""A first catalog and pipeline, for a simulated signal or for the user's own file."""

import os
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from tdaflow.core.errors import InputError, SpecError, choices
from tdaflow.core.urls import public
from tdaflow.pipeline.catalog import SERIES, entry_type
from tdaflow.pipeline.context import log
from tdaflow.pipeline.document import scalar
from tdaflow.readers.files import ENDINGS

_CATALOG = """\
# Where data lives. Paths are relative to this file, or fsspec URLs.
# ${{NAME}} and ${{NAME:-default}} come from the environment.
datasets:
  signal: {signal}
  diagrams: {{format: zarr, path: out/diagrams.zarr}}
  health: {{format: zarr, path: out/health.zarr}}
"""
_PIPELINE = """\
# What to compute. `tdaflow list` names the methods, and `tdaflow explain NAME` their parameters.
steps:
  - persistence:
      input: signal
      windows: {{size: {size}, step: 1}}
      filtration: {{rips: {{homology: [0, 1], embedding: {{dimension: 2, delay: {delay}}}}}}}
      output: diagrams
  - describe:
      input: diagrams
      descriptors:
        total: {{total_persistence: {{p: 1}}}}
      output: health
"""
_SCORES = "  scores: {format: zarr, path: out/scores.zarr}\n"
_MONITOR = """\
  - monitor:
      input: health
      baseline: {end: 2026-01-02}
      false_alarm_rate: 0.0001
      output: scores
"""


def init(folder: Path, source: str | None, options: dict[str, Any]) -> Path:
    """Write ``catalog.yaml`` and ``pipelines/demo.yaml``, and return the pipeline's path.

    ``options`` go into the catalog entry of ``source``. No file is ever replaced.
    """
    if source is None:
        entry = {"format": "csv", "path": "data/signal.csv", "time": "time"}
        files = {"data/signal.csv": _simulated().to_csv(float_format="%.4f")}
        size, extras = 72, (_SCORES, _MONITOR)
    else:
        entry, length = _entry_for(source, folder, options)
        files, size, extras = {}, min(100, max(4, length // 4)), ("", "")
    signal = yaml.dump(
        entry, default_flow_style=True, sort_keys=False, width=10**6, Dumper=_Quoting
    )
    files["catalog.yaml"] = _CATALOG.format(signal=signal.strip().replace("${", "$${")) + extras[0]
    files["pipelines/demo.yaml"] = _PIPELINE.format(size=size, delay=max(1, size // 12)) + extras[1]
    for name, text in files.items():
        if (path := folder / name).exists() and path.read_bytes() != text.encode():
            raise InputError(f"{path} exists already, with other contents. Choose another folder.")
    for name, text in files.items():
        if not (path := folder / name).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode())
    return folder / "pipelines/demo.yaml"


class _Quoting(yaml.SafeDumper):
    """Quotes text that this catalog's reader would take for a number, as PyYAML's would not."""

    def represent_str(self, data: str) -> yaml.ScalarNode:
        style = None if scalar(data) == data else "'"
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)


_Quoting.add_representer(str, _Quoting.represent_str)


def _entry_for(source: str, folder: Path, options: dict[str, Any]) -> tuple[dict[str, Any], int]:
    """The catalog entry that reads this file, and the number of its rows."""
    if public(source) != source:
        raise InputError("The URL holds credentials. Put them in the environment, not the catalog.")
    endings = {**ENDINGS, "zarr": (".zarr", ".zarr/")}
    names = [source] + (
        [] if "://" in source else [p.name for p in islice(Path(source).rglob("*"), 100)]
    )
    guess = next((f for name in names for f in endings if name.lower().endswith(endings[f])), "csv")
    entry = {"format": options.pop("format", guess), "path": source, **options}
    if entry["format"] not in SERIES:
        raise InputError(f"init starts from a series. {choices(entry['format'], SERIES)}")
    try:
        series = entry_type(entry["format"]).from_params(entry).read()
    except (InputError, SpecError) as error:
        raise type(error)(f"{error} Here, a reader's option is --option KEY=VALUE.") from error
    if (length := series.sizes.get("time", 0)) < 4:
        raise InputError(f"{source} has {length} times, too few for a window. Bring more data.")
    if entry["format"] in ("csv", "parquet") and series.sizes["channel"] > 1:
        taken = ", ".join(map(str, series["channel"].values))
        log.info("It takes the columns %.500s. To choose, set `columns` in the catalog.", taken)
    if "://" not in source:
        path, home = Path(source).expanduser().resolve(), folder.resolve()
        entry["path"] = os.path.relpath(path, home) if path.is_relative_to(home) else str(path)
    return entry, length


def _simulated() -> pd.Series:
    """Four days of an oscillation that, on the last, gains a second frequency at equal power."""
    minutes = np.arange(4 * 1440)
    main, second = np.sin(2 * np.pi * minutes / 24), np.sin(2 * np.pi * minutes / 8.9)
    values = np.where(minutes < 3 * 1440, main, 0.8 * main + 0.6 * second)
    values += np.random.default_rng(0).normal(0, 0.05, len(minutes))
    times = pd.date_range("2026-01-01", periods=len(minutes), freq="min", name="time")
    return pd.Series(values, times, name="vibration")
