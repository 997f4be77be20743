"""A run's connection to a Dask scheduler, and what its failures come to."""

import logging
import threading
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TYPE_CHECKING

import dask
from dask.utils import parse_timedelta

from tdaflow.core.errors import TdaflowError
from tdaflow.core.urls import public

if TYPE_CHECKING:
    from distributed import Client

PATIENCE_KEY = "distributed.scheduler.no-workers-timeout"


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """Make the scheduler at this address, if there is one, the active one."""
    if address is None:
        yield
        return
    from distributed import Client, KilledWorker

    patience = parse_timedelta(dask.config.get(PATIENCE_KEY, None) or "10 minutes")
    try:
        client = Client(address)
    except (OSError, ValueError) as error:
        raise TdaflowError(
            f"No Dask scheduler answers at {public(address)}. Check the address, "
            "or give none to compute on this machine."
        ) from error
    # It stays, because asyncio complains only when the abandoned tasks are collected.
    logging.getLogger("asyncio").addFilter(_is_news)
    try:
        with client, _needing_workers(client, patience):
            yield
    except (KilledWorker, CancelledError) as error:
        raise TdaflowError(
            f"The cluster lost part of the work ({type(error).__name__}). What was committed is "
            "intact. See the scheduler's and workers' logs, and run again."
        ) from error


def _is_news(record: logging.LogRecord) -> bool:
    """Whether it is more than distributed's own signal to stop waiting for results."""
    return not record.exc_info or type(record.exc_info[1]).__name__ != "AllExit"


@contextmanager
def _needing_workers(client: "Client", patience: float) -> Iterator[None]:
    """Fail once tasks have been without any worker for so many seconds.

    Waiting for a worker first would not do: an adaptive cluster starts one only for tasks.
    """
    ended, starved = threading.Event(), threading.Event()

    def watch() -> None:
        served = time.monotonic()
        while not ended.wait(min(5, patience / 4)):
            if not client.futures or client.scheduler_info().get("workers"):
                served = time.monotonic()
            elif time.monotonic() - served > patience:
                starved.set()
                client.close()
                return

    with ThreadPoolExecutor(1) as pool:
        pool.submit(watch)
        try:
            yield
        except Exception as error:
            if not starved.is_set():
                raise
            raise TdaflowError(
                f"The scheduler has had no worker for {patience:g} s. What was committed is "
                "intact. Start some and run again, or allow more time with "
                "DASK_DISTRIBUTED__SCHEDULER__NO_WORKERS_TIMEOUT=1h."
            ) from error
        finally:
            ended.set()
