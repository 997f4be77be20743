"""The ``tdaflow`` command: how its process starts and ends, and how failures become exit codes."""

import atexit
import gc
import os
import signal
import sys
from importlib import import_module
from typing import Any

import click

import tdaflow

FAILED, MISTAKE, STALE, LOCKED, ALERTS, INTERRUPTED = 1, 2, 3, 4, 5, 130

_EXIT_CODES = f"""\b
Exit codes:
    0  done, or nothing was new
    {FAILED}  bad data, a bad store, or a failure of the disk, network or cluster
    {MISTAKE}  a mistake in the command, the pipeline or the catalog
    {STALE}  parameters or old rows have changed: run again with --rebuild
    {LOCKED}  another run is writing the same output
    {ALERTS}  there are new events, with --fail-on-alert
  {INTERRUPTED}  interrupted
"""


class _Command(click.Command):
    def invoke(self, context: click.Context) -> Any:
        # Imports make no garbage, and searching them for it would add a third to their time.
        gc.disable()
        try:
            import dask.threaded

            _import_without("dask.array", "scipy.fftpack", "scipy.sparse")
            import_module("tdaflow.pipeline")
        finally:
            gc.freeze()
            gc.enable()
        # Left to choose, Dask would import all of `distributed` to look for a client.
        threads = {"scheduler": dask.threaded.get, "array.rechunk.method": "tasks"}
        is_chosen = context.params.get("scheduler") or dask.config.get("scheduler", None)
        with dask.config.set({} if is_chosen else threads):
            return super().invoke(context)


def _import_without(module: str, *extras: str) -> None:
    """Import a module as if these optional packages, which no command needs of it, were absent."""
    hidden = [name for name in extras if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        import_module(module)
    finally:
        for name in hidden:
            del sys.modules[name]


class _Commands(click.Group):
    command_class = _Command

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Run as the whole of this process."""
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # Release locks, leave a report.
        gc.set_threshold(20_000)  # Numba's start-up and Dask's graphs make many lasting objects.
        codes: list[Any] = []
        atexit.register(_leave, codes)  # Before any library's handler, so it runs after them all.
        try:
            return self.main(*args, **kwargs)
        except SystemExit as end:
            codes.append(end.code)
            raise

    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except KeyboardInterrupt:
            click.echo("Interrupted. What was committed is intact.", err=True)
            sys.exit(INTERRUPTED)
        except BrokenPipeError:
            raise
        except (tdaflow.TdaflowError, OSError, MemoryError) as error:
            click.echo(f"Error: {printable(str(error) or type(error).__name__)}", err=True)
            codes = {
                tdaflow.SpecError: MISTAKE,
                tdaflow.StaleError: STALE,
                tdaflow.LockedError: LOCKED,
            }
            sys.exit(codes.get(type(error), FAILED))


def _leave(codes: list[Any]) -> None:
    """End the process without unloading its modules, which takes as long as a small job."""
    if codes:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        os._exit(codes[0])


@click.group(
    cls=_Commands, epilog=_EXIT_CODES, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(tdaflow.__version__, prog_name="tdaflow")
def main() -> None:
    """Topological data analysis for data engineers. Start with `tdaflow init DIR`."""


def printable(text: str) -> str:
    """The text without control characters, with which a file could steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def say(text: object) -> None:
    click.echo(printable(str(text)))


catalog_option = click.option(
    "--catalog", metavar="FILE", help="Default: catalog.yaml beside the pipeline, or above it."
)
