"""Commands that look at what was stored: show, verify, plot and report."""

import json
import sys
from pathlib import Path

import click

import tdaflow
from tdaflow.cli.app import FAILED, catalog_option, main, say


@main.command()
@click.argument("store")
def show(store: str) -> None:
    """Print what a store holds, and where it came from."""
    from tdaflow.store.place import Place
    from tdaflow.store.snapshot import Snapshot
    from tdaflow.store.verbs import read

    snapshot = Snapshot.open(Place.at(store))
    record = snapshot.record
    say(f"{read(snapshot)!r}\n")
    facts: dict[str, object] = {
        key: record[key] for key in ("bars", "missing", "fitted") if key in record
    }
    facts |= {"recipe": record["step"]["recipe"]} if "step" in record else {}
    for name, value in (facts | {k: record[k] for k in ("written", "format", "versions")}).items():
        say(f"{name}: {value if isinstance(value, str) else json.dumps(value):.600}")


@main.command()
@click.argument("store")
def verify(store: str) -> None:
    """Check every chunk of a store against its checksum."""
    problems = tdaflow.verify(store)
    for key, problem in problems.items():
        say(f"{key}: {problem}")
    if problems:
        say(f"{len(problems):,} bad chunk(s). Restore them from a backup, or run with --rebuild.")
        sys.exit(FAILED)
    say("Every chunk is present and intact.")


@main.command()
@click.argument("store")
@click.option("--output", "-o", metavar="FILE", help="A .png, .svg or .pdf. Default: STORE's name.")
@click.option("--kind", help="Such as diagram, barcode or heatmap. Default: what suits the store.")
@click.option("--variable", metavar="NAME", help="The one variable to draw.")
@click.option("--select", metavar="DIM=LABEL", multiple=True, help="Such as homology=1.")
@click.option("--signal", metavar="STORE", help="A pipeline's diagrams, to draw their series too.")
def plot(
    store: str,
    output: str | None,
    kind: str | None,
    variable: str | None,
    select: tuple[str, ...],
    signal: str | None,
) -> None:
    """Draw what a store holds."""
    from tdaflow.pipeline.document import scalar
    from tdaflow.pipeline.rows import kept_rows
    from tdaflow.pipeline.selection import selected
    from tdaflow.store.place import Place

    target = Path(output or f"{Path(Place.at(store).path).stem}.png")
    if target.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise click.UsageError("--output must end in .png, .svg or .pdf.")
    labels = {dim: scalar(label) for dim, _, label in (each.partition("=") for each in select)}
    try:
        data = selected(tdaflow.load(store), labels)
    except tdaflow.InputError as error:
        raise tdaflow.SpecError(f"--select does not fit. {error}") from error
    series = None if signal is None else kept_rows(Place.at(signal))
    if signal is not None and series is None:
        raise click.UsageError("--signal takes the diagrams that a pipeline made from a series.")
    tdaflow.plot(data, kind, variable, series).savefig(target)
    say(f"Wrote {target}")


@main.command()
@click.argument("pipeline")
@catalog_option
@click.option("--output", "-o", metavar="FILE", help="Default: report.html among the run reports.")
def report(pipeline: str, catalog: str | None, output: str | None) -> None:
    """Write one self-contained HTML page of a pipeline's results."""
    from tdaflow.pipeline.page import page
    from tdaflow.store.place import Place

    if output and not output.lower().endswith((".html", ".htm")):
        raise click.UsageError("--output must end in .html.")
    loaded = tdaflow.Pipeline(pipeline, catalog)
    target = Place.at(output) if output else loaded.reports / "report.html"
    target.write(page(loaded).encode())
    say(f"Wrote {target}")
