"""How much we ask of one host: the connections that are open at once, and the pauses after a failure."""

import functools
import hashlib
import os
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar

from filelock import FileLock, Timeout

from rsv_stream import remote
from rsv_stream.limits import Limits
from rsv_stream.messages import warn_from_task
from rsv_stream.settings import Settings

Result = TypeVar("Result")

_CONNECTIONS = 3  # Wikimedia's limit for one address
_HUB_CONNECTIONS = 16  # the Hub limits requests, not connections
_THROTTLES_WITH_403 = ("data.commoncrawl.org",)
_POLL_SECONDS, _WARN_EVERY_SECONDS = 0.02, 5


@dataclass(frozen=True)
class Access:
    """The settings that a download needs. They travel with each remote source."""

    connections: int | None = None
    contact: str | None = None
    limits: Limits = Limits()

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(settings.connections, settings.contact, settings.limits)


class Host:
    """One host, as this process knows it.

    Hosts limit each client machine, so a user's processes share connections and pauses through files.
    """

    def __init__(self, scheme: str, name: str, access: Access) -> None:
        self.name, self.access = name, access
        self._is_web = scheme in ("http", "https")
        self._is_distant = self._is_web or scheme in ("hf", "s3", "s3a")  # others may be a local disk
        self._connections = access.connections or (_HUB_CONNECTIONS if scheme == "hf" else _CONNECTIONS)
        self._queue = threading.Semaphore(self._connections)  # so that only a few threads poll the files
        self._key = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:16]
        self._has_served, self._warned_until = False, 0.0

    def retry(self, action: Callable[[], Result], signed: bool = False) -> Result:
        """`signed` says that the address holds credentials, so that a 403 means they are refused."""
        limits = self.access.limits

        def may_throttle(error: Exception) -> bool:
            """Some web hosts throttle with 403. The Hub does not, and names its reason for a refusal."""
            is_unexplained = not signed and "X-Error-Code" not in remote.http_headers(error)
            return remote.http_status(error) == 403 and self._is_web and is_unexplained

        def is_busy(error: Exception) -> bool:
            status = remote.http_status(error)
            if status == 403 and remote.asked_pause(error) is not None:
                return True
            is_open_to_us = self._has_served or self.name in _THROTTLES_WITH_403
            return status in (429, 503) or (may_throttle(error) and is_open_to_us)

        def patience(error: Exception) -> float | None:
            if is_busy(error) or (remote.may_pass(error) and self._has_served and self._is_distant):
                return limits.host_patience_seconds
            if remote.may_pass(error):
                return min(limits.patience_seconds, limits.host_patience_seconds)
            return 0 if may_throttle(error) else None

        def on_pause(error: Exception, seconds: float) -> None:
            status = remote.http_status(error)
            cause = f"HTTP status {status}" if status else type(error).__name__
            self._warn(f"{self.name} {'asks for a pause' if is_busy(error) else 'fails'} ({cause})", seconds)
            if is_busy(error):
                self._hold_others(time.time() + seconds)

        result = remote.retry(action, patience, limits.host_pause_seconds, on_pause)
        self._has_served = True
        return result

    @contextmanager
    def connection(self) -> Iterator[None]:
        """Wait for a free connection, and for the end of any pause that the host has asked for."""
        with ExitStack() as held:
            while not self._queue.acquire(timeout=0.2):
                _sleep(0)
            held.callback(self._queue.release)
            with suppress(OSError):  # without a temporary folder, each process keeps the limit by itself
                while not any(self._take(number, held) for number in range(self._connections)):
                    _sleep(_POLL_SECONDS)
                while (left := self._shared("pause").stat().st_mtime - time.time()) > 0:
                    self._warn(f"{self.name} has asked for a pause", left)
                    _sleep(left)
            yield

    def _shared(self, name: str) -> Path:
        folder = Path(tempfile.gettempdir(), f"rsv-hosts-{os.getuid() if hasattr(os, 'getuid') else ''}")
        folder.mkdir(0o700, exist_ok=True)
        return folder / f"{self._key}.{name}"

    def _take(self, number: int, held: ExitStack) -> bool:
        try:
            held.enter_context(FileLock(self._shared(str(number)), blocking=False, thread_local=False))
        except Timeout:
            return False
        return True

    def _hold_others(self, until: float) -> None:
        with suppress(OSError):
            mark = self._shared("pause")
            if not mark.exists():
                mark.touch()
            os.utime(mark, (until, max(until, mark.stat().st_mtime)))

    def _warn(self, message: str, pause: float) -> None:
        """Warn once for each wait, however many tasks share it, and at most every few seconds."""
        now = time.monotonic()
        if now + pause > self._warned_until:
            self._warned_until = now + pause + _WARN_EVERY_SECONDS
            warn_from_task(f"{message}: waiting {max(pause, 1):,.0f} s, then trying again")


_host = functools.cache(Host)
_finding = threading.Lock()


def host_of(url: str, access: Access) -> Host:
    """Of a chain such as zip://a.txt::https://host/a.zip, the last URL counts."""
    scheme, _, rest = remote.chain(remote.split_query(url)[0])[-1].partition("://")
    with _finding:
        return _host(
            scheme, "the Hugging Face Hub" if scheme == "hf" else rest.partition("/")[0].lower(), access
        )


def _sleep(seconds: float) -> None:
    if not remote.wait(seconds):
        raise CancelledError
