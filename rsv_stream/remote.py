"""What all remote access shares: opening a file system, trying again, and keeping secrets out of messages."""

import logging
import random
import re
import time
from collections.abc import Callable
from typing import Any, TypeVar

from rsv_stream.errors import RsvError, require

Result = TypeVar("Result")

PATIENCE_SECONDS = 60.0

_USER_INFO = re.compile(r"(?<=://)(?:[^/\s@:]*:\S*|[^/\s]*)@(?=[^/\s@]+(?:[/\s]|$))")
_QUERY = re.compile(r"(://[^\s?]*)\?[^\s=/]+=[^\s'\"]*")
_LASTING = (FileNotFoundError, FileExistsError, PermissionError, IsADirectoryError, NotADirectoryError)
_NETWORK_PACKAGES = ("aiobotocore", "aiohttp", "botocore", "fsspec", "urllib3")


def is_url(location: str) -> bool:
    return re.match(r"([a-z][a-z0-9+]+::)*[a-z][a-z0-9+]+://", location) is not None


def redact(text: str) -> str:
    """The text without the user names, passwords and query strings of its URLs."""
    return _QUERY.sub(r"\1", _USER_INFO.sub("", text))


def filesystem(url: str) -> tuple[Any, str]:
    """The fsspec file system of a URL, and the path in it. Listings are not cached: others write there."""
    import fsspec

    if url.startswith(("s3://", "s3a://")):
        require("s3fs", "remote")
    try:
        found: tuple[Any, str] = fsspec.core.url_to_fs(url, use_listings_cache=False)
    except (ImportError, ValueError) as error:
        raise RsvError(redact(f"cannot open {url} ({error})")) from None
    return found


def from_network(error: BaseException) -> bool:
    return isinstance(error, OSError) or type(error).__module__.startswith(_NETWORK_PACKAGES)


def _may_pass(error: Exception) -> bool:
    status = getattr(error, "status", None)
    if isinstance(status, int) and status < 500 and status not in (408, 429):
        return False
    misconfigured = re.search("Credential|Validation|Profile|InvalidURL|Certificate", type(error).__name__)
    return from_network(error) and not isinstance(error, _LASTING) and not misconfigured


def retry(action: Callable[[], Result]) -> Result:
    """Do a repeatable action, and try again with growing pauses while it fails in a way that may pass."""
    deadline, pause = time.monotonic() + PATIENCE_SECONDS, 0.1
    while True:
        try:
            return action()
        except Exception as error:
            if not _may_pass(error) or time.monotonic() + pause > deadline:
                raise
            logging.getLogger("rsv_stream").info("trying again after: %s", redact(str(error)))
        time.sleep(pause * random.uniform(0.5, 1))
        pause = min(2 * pause, 8)
