"""Failures at a chosen write of a store."""

import errno
from contextlib import contextmanager
from itertools import count
from unittest.mock import patch

from tdaflow.store.place import Place


@contextmanager
def disk_fills_after(writes):
    """Every write after this many fails, as on a full disk. Gives the keys that were tried."""
    put, counter, tried = Place.put, count(), []

    def failing(place, key, *rest):
        if "leases" in place.path:  # As with a killed process, the lock frees itself.
            return put(place, key, *rest)
        tried.append(key)
        if next(counter) < writes:
            return put(place, key, *rest)
        with place.doing("written"):
            raise OSError(errno.ENOSPC, "No space left on device")

    with patch.object(Place, "put", failing):
        yield tried
