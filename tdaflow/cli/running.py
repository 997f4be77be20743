"""Commands that take a pipeline: init, validate, plan and run."""

import logging
import shlex
import sys
from pathlib import Path

import click

import tdaflow
from tdaflow.cli.app import ALERTS, catalog_option, main, printable, say

scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="A Dask scheduler. Default: this machine's threads."
)


@main.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--from", "source", metavar="FILE", help="Your own series, not a simulated one.")
@click.option(
    "--option", "options", metavar="KEY=VALUE", multiple=True, help="How to read it: dayfirst=true."
)
def init(folder: Path, source: str | None, options: tuple[str, ...]) -> None:
    """Write a catalog and a pipeline that are ready to run."""
    from tdaflow.cli.progress import logging_warnings
    from tdaflow.pipeline import scaffold
    from tdaflow.pipeline.document import typed

    if options and (source is None or not all("=" in option for option in options)):
        raise click.UsageError("--option takes KEY=VALUE, and goes with --from.")
    pairs = (option.split("=", 1) for option in options)
    with logging_warnings(logging.INFO):
        pipeline = scaffold.init(folder, source, {key: typed(value) for key, value in pairs})
    say(f"Wrote {folder / 'catalog.yaml'} and {pipeline}. Next:")
    say(f"  {shlex.join(['tdaflow', 'run', str(pipeline)])}")
    say(f"  {shlex.join(['tdaflow', 'report', str(pipeline)])}")


@main.command()
@click.argument("pipeline")
@catalog_option
def validate(pipeline: str, catalog: str | None) -> None:
    """Check a pipeline and its catalog, and that its sources exist."""
    loaded = tdaflow.Pipeline(pipeline, catalog)
    loaded.check_environment()
    for name in loaded.sources:
        loaded.catalog[name].files()
    say(f"{pipeline} is valid: {', '.join(f'{s.verb} -> {s.output}' for s in loaded.steps)}")


@main.command()
@click.argument("pipeline")
@catalog_option
@scheduler_option
def plan(pipeline: str, catalog: str | None, scheduler: str | None) -> None:
    """Estimate windows, tasks, memory and output size, without computing."""
    from tdaflow.cli.progress import logging_warnings
    from tdaflow.pipeline.cluster import connected

    with logging_warnings(), connected(scheduler):
        say("\n".join(map(str, tdaflow.plan(pipeline, catalog))))


@main.command(epilog=main.epilog)
@click.argument("pipeline")
@catalog_option
@scheduler_option
@click.option(
    "--rebuild", is_flag=True, help="Compute afresh. Old outputs stay readable meanwhile."
)
@click.option("--until", metavar="TIME", help="Take no row after this time.")
@click.option("--step", "steps", metavar="OUTPUT", multiple=True, help="Run only this one's step.")
@click.option("--wait", metavar="SECONDS", default=0.0, help="How long to wait for another run.")
@click.option("--fail-on-alert", is_flag=True, help=f"Exit with {ALERTS} if there are new events.")
@click.option("--quiet", "-q", is_flag=True, help="Print only events, warnings and errors.")
def run(
    pipeline: str,
    catalog: str | None,
    scheduler: str | None,
    rebuild: bool,
    until: str | None,
    steps: tuple[str, ...],
    wait: float,
    fail_on_alert: bool,
    quiet: bool,
) -> None:
    """Bring every output up to date with its input. It is always safe to run again.

    New events go to standard output as JSON lines, and everything else to standard error.
    """
    from tdaflow.cli.progress import watching
    from tdaflow.core.memory import share_heaps

    share_heaps()
    with watching(quiet) as observer:
        report = tdaflow.run(
            pipeline,
            catalog,
            rebuild=rebuild,
            until=until,
            steps=steps,
            wait=wait,
            scheduler=scheduler,
            observer=observer,
        )
    if not quiet:
        click.echo(printable(f"{report}\nReport: {report.path}"), err=True)
    if fail_on_alert and report.events:
        sys.exit(ALERTS)
