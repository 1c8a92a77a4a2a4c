"""One writer at a time: a file lock locally, which dies with its process, and a lease elsewhere."""

import json
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import filelock

from rsv_stream.errors import RsvError
from rsv_stream.store.folders import LocalFolder, RemoteFolder
from rsv_stream.store.run import LOCK, Run

LEASE_SECONDS = 120.0


@contextmanager
def writing(run: Run, force: bool = False, kind: str = "run") -> Iterator[Callable[[], None]]:
    """Be the store's only writer, making it if need be. Yields a check to call before publishing."""
    run.exists(kind)
    folder = run.folder
    with _file_lock(folder) if isinstance(folder, LocalFolder) else _lease(folder, force) as check:
        if not run.exists(kind):
            run.publish(kind)
        yield check


@contextmanager
def _file_lock(folder: LocalFolder) -> Iterator[Callable[[], None]]:
    lock = filelock.FileLock(folder.path / LOCK, timeout=0)
    try:
        folder.path.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise RsvError(f"another process is writing to {folder.name}: wait for it, or end it") from None
    except OSError as error:
        raise folder.unwritable(error) from None
    try:
        yield lambda: None
    finally:
        lock.release()


class _Lease:
    def __init__(self, folder: RemoteFolder) -> None:
        self.folder, self.owner = folder, uuid.uuid4().hex

    def _content(self) -> bytes:
        return json.dumps({"owner": self.owner, "expires": time.time() + LEASE_SECONDS}).encode()

    def _holder(self) -> tuple[str | None, float]:
        """Who holds the lease, and for how many more seconds."""
        try:
            lease = json.loads(self.folder.read(LOCK) or b"")
            return lease["owner"], lease["expires"] - time.time()
        except (ValueError, KeyError, TypeError):
            return None, 0

    def take(self, force: bool) -> None:
        if force or (self.folder.read(LOCK) is not None and self._holder()[1] <= 0):
            self.folder.remove(LOCK)
        self.folder.write_new(LOCK, self._content())
        owner, seconds = self._holder()
        if owner != self.owner:
            raise RsvError(
                f"another job is writing to {self.folder.name}. If that job has died, its lease ends in "
                f"{seconds:.0f} seconds, or --force breaks it now"
            )

    def check(self) -> None:
        if self._holder()[0] != self.owner:
            raise RsvError(f"another job has taken over {self.folder.name}, so this one stops")

    def renew_until(self, done: threading.Event) -> None:
        while not done.wait(LEASE_SECONDS / 4):
            with suppress(RsvError):  # after an outage or a takeover, the check before publishing decides
                self.check()
                self.folder.write(LOCK, self._content())

    def release(self) -> None:
        with suppress(RsvError):
            self.check()
            self.folder.remove(LOCK)


@contextmanager
def _lease(folder: RemoteFolder, force: bool) -> Iterator[Callable[[], None]]:
    lease, done = _Lease(folder), threading.Event()
    lease.take(force)
    renewer = threading.Thread(target=lease.renew_until, args=(done,), daemon=True)
    renewer.start()
    try:
        yield lease.check
    finally:
        done.set()
        renewer.join()
        lease.release()
