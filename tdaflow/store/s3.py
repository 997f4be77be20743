"""Conditional puts, which are S3's only way to settle a race."""

import time
from collections.abc import Callable
from typing import Any

_ATTEMPTS = 6


def put_checked(fs: Any, path: str, value: bytes, check: Callable[[], None]) -> None:
    """Put an object if ``check`` passes, and nobody has written that object since it did."""
    bucket, key, _ = fs.split_path(path)
    for attempt in range(_ATTEMPTS):
        try:
            # Not through info, which follows a miss with a listing.
            unchanged = {"IfMatch": fs.call_s3("head_object", Bucket=bucket, Key=key)["ETag"]}
        except FileNotFoundError:
            unchanged = {"IfNoneMatch": "*"}
        check()
        try:
            # In one request: a multipart upload would lose the condition, and litter if killed.
            fs.pipe_file(path, value, chunksize=len(value) + 1, **unchanged)
            return
        except OSError as error:
            # The rival may be a twin of this task, or this very put, whose answer was lost.
            if not is_conflict(error) or attempt == _ATTEMPTS - 1:
                raise
        time.sleep(0.05 * 2**attempt)


def is_conflict(error: OSError) -> bool:
    """Whether a conditional put lost: to a write that is done (412), or still under way (409)."""
    response = getattr(error.__cause__, "response", None)
    status = isinstance(response, dict) and response["ResponseMetadata"]["HTTPStatusCode"]
    return status in (409, 412)
