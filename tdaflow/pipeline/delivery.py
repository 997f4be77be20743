"""Getting events to people, each at least once.

Every channel has a cursor in the monitored store, which moves only after the channel has had the
events before it. A run that dies in between repeats them, under the same ``id``.
"""

import json
import time
import urllib.error
import urllib.request
from base64 import b64encode
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from hashlib import blake2b
from typing import Any
from urllib.parse import unquote_to_bytes, urlsplit

import xarray as xr

from tdaflow.analysis import events
from tdaflow.core.errors import StoreError, TdaflowError
from tdaflow.pipeline.labels import plain
from tdaflow.pipeline.standing import mark, shared
from tdaflow.store.commit import locked
from tdaflow.store.layout import OURS
from tdaflow.store.place import Place
from tdaflow.store.snapshot import Snapshot

Event = dict[str, Any]

EVENTS_IN_POST = 500
_REMEMBERED = 10_000
_PAUSES = (0, 1, 4)
_RENAMED: dict[Any, str] = {"id": "series_id", "output": "series_output"}
"""Dimensions whose names an event needs for itself."""
_FILE_WAIT = 60


class Cursor:
    """How far one channel has got through a store of scores, and its latest events."""

    def __init__(self, scores: Snapshot, channel: str) -> None:
        self._scores, self._key = scores, f"{OURS}/delivered-{channel}"
        try:
            cursor = json.loads(scores.place.get(self._key) or "{}")
        except ValueError:
            raise StoreError(
                f"{scores.place / self._key} is damaged. Delete it, and every event is sent again."
            ) from None
        self._heard: list[list[Any]] = cursor.get("heard", [])
        self._is_replaced = cursor.get("generation") != scores.record["generation"]
        self._position = min(cursor.get("length", 0), shared(scores, cursor.get("generation")))

    @property
    def is_current(self) -> bool:
        return self._position == self._scores.length

    def unheard(self, since: Callable[[int], list[Event]]) -> list[Event]:
        """The events to send. After a rebuild, those that overlap none that was sent before."""
        if not self._is_replaced:
            return since(self._position)
        spans = defaultdict(list)
        for series, start, end in self._heard:
            spans[series].append((start, end))
        forgotten = self._heard[0][1] if len(self._heard) == _REMEMBERED else None

        def is_known(event: Event) -> bool:
            first, last = event["start"], event["end"]
            with suppress(TypeError):  # The times are of another kind now, so it is all new.
                too_old = forgotten is not None and first < forgotten
                return too_old or any(a <= last and first <= b for a, b in spans[_series(event)])
            return False

        return [event for event in since(self._position) if not is_known(event)]

    def advance(self, sent: list[Event]) -> None:
        heard = self._heard + [[_series(event), event["start"], event["end"]] for event in sent]
        cursor = mark(self._scores) | {"heard": heard[-_REMEMBERED:]}
        self._scores.place.put(self._key, json.dumps(cursor).encode())


def events_since(monitored: xr.Dataset, output: str, gap: int | None, since: int) -> list[Event]:
    """The events that start at position ``since`` or later, as JSON data."""
    found = []
    for row in events(monitored, gap, since=since).to_dict("records"):
        fields = {_RENAMED.get(key, str(key)): plain(value) for key, value in row.items()}
        event = {"output": output, **fields}
        name = json.dumps([output, event["start"], _series(event)])
        found.append({"id": blake2b(name.encode(), digest_size=8).hexdigest(), **event})
    return found


def _series(event: Event) -> str:
    """The event's kind and the labels of its series, which follow it."""
    names = list(event)
    return json.dumps([event[name] for name in names[names.index("kind") : names.index("peak")]])


def append_lines(file: Place, batch: list[Event]) -> None:
    """Add the events that a JSON lines file does not have yet, in one atomic write."""
    with locked(file.parent / f".{file.name}.lock", _FILE_WAIT):  # Pipelines may share the file.
        before = file.read()
        lines = (before or b"").splitlines()
        try:
            known = {json.loads(line)["id"] for line in lines if line.strip()}
        except (ValueError, KeyError, TypeError) as error:
            raise TdaflowError(
                f"{file} holds something other than events. Name another file."
            ) from error
        new = [json.dumps(event).encode() for event in batch if event["id"] not in known]
        if new or before is None:
            file.write(b"".join(line + b"\n" for line in lines + new))


def post(url: str, batch: list[Event]) -> None:
    """POST ``{"events": [...]}``. The URL is a secret, so no error repeats it."""
    # Without the handler for redirects, which would repeat the request as a GET with no body.
    opener = urllib.request.OpenerDirector()
    for handler in ("Proxy", "HTTP", "HTTPS", "HTTPDefaultError"):
        opener.add_handler(getattr(urllib.request, f"{handler}Handler")())
    opener.add_handler(urllib.request.HTTPErrorProcessor())
    for first in range(0, len(batch), EVENTS_IN_POST):
        body = json.dumps({"events": batch[first : first + EVENTS_IN_POST]}).encode()
        for seconds in _PAUSES:
            time.sleep(seconds)
            if not (failure := _attempt(opener, url, body)):
                break
        else:
            raise TdaflowError(
                f"The webhook did not take the events: {failure}. The next run sends them again."
            )


def _attempt(opener: urllib.request.OpenerDirector, url: str, body: bytes) -> str | None:
    try:
        opener.open(_request(url, body), timeout=20).close()
    except urllib.error.HTTPError as error:
        error.close()
        return f"it answered with status {error.code}"
    except Exception as error:
        reason = getattr(error, "reason", error)
        return getattr(reason, "strerror", None) or type(reason).__name__
    return None


def _request(url: str, body: bytes) -> urllib.request.Request:
    """urllib would take a user and password for part of the host's name, and look that up."""
    parts, headers = urlsplit(url), {"Content-Type": "application/json"}
    login, _, host = parts.netloc.rpartition("@")
    if login:
        headers["Authorization"] = f"Basic {b64encode(unquote_to_bytes(login)).decode()}"
    return urllib.request.Request(parts._replace(netloc=host).geturl(), body, headers)
