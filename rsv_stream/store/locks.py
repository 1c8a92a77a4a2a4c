"""One writer at a time: a file lock locally, which dies with its process, and a lease elsewhere."""

import json
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

import filelock

from rsv_stream.errors import RsvError
from rsv_stream.io import remote
from rsv_stream.store.folders import LocalFolder, RemoteFolder
from rsv_stream.store.run import LOCK, Run


@contextmanager
def writing(run: Run, force: bool = False, kind: str = "run") -> Iterator[Callable[[], None]]:
    """Be the store's only writer, making it if need be. Yields a check to call before publishing."""
    run.exists(kind)
    with locked(run, force) as check:
        if not run.exists(kind):
            run.publish(kind)
        yield check


def locked(run: Run, force: bool) -> AbstractContextManager[Callable[[], None]]:
    """The lock alone, whatever state the store is in."""
    folder = run.folder
    return (
        _file_lock(folder)
        if isinstance(folder, LocalFolder)
        else _lease(folder, force, run.limits.lease_seconds)
    )


@contextmanager
def _file_lock(folder: LocalFolder) -> Iterator[Callable[[], None]]:
    lock = filelock.FileLock(folder.path / LOCK, timeout=0)
    try:
        folder.path.mkdir(parents=True, exist_ok=True)
        if (folder.path / LOCK).is_symlink():  # locking empties the file
            folder.remove_file(LOCK)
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
    def __init__(self, folder: RemoteFolder, seconds: float) -> None:
        self.folder, self.seconds, self.owner = folder, seconds, uuid.uuid4().hex

    def _content(self) -> bytes:
        return json.dumps({"owner": self.owner, "expires": time.time() + self.seconds}).encode()

    def _holder(self) -> tuple[str | None, float]:
        """Who holds the lease, and for how many more seconds."""
        content = self.folder.read(LOCK)
        if content is None:
            return None, 0
        try:
            lease = json.loads(content)
            return lease["owner"], lease["expires"] - time.time()
        except (ValueError, KeyError, TypeError):
            return "nobody", 0

    def take(self, force: bool) -> None:
        owner, seconds = self._holder()
        if owner is not None and (force or seconds <= 0):
            self.folder.remove_file(LOCK)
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
        while not done.wait(self.seconds / 4):
            # After an outage or a takeover, the job's own next check decides.
            with suppress(RsvError), remote.retrying_until(done):
                self.check()
                self.folder.write(LOCK, self._content())

    def release(self) -> None:
        with suppress(RsvError):
            self.check()
            self.folder.remove_file(LOCK)


@contextmanager
def _lease(folder: RemoteFolder, force: bool, seconds: float) -> Iterator[Callable[[], None]]:
    lease, done = _Lease(folder, seconds), threading.Event()
    lease.take(force)
    renewer = threading.Thread(target=lease.renew_until, args=(done,), daemon=True)
    renewer.start()
    try:
        yield lease.check
    finally:
        done.set()
        renewer.join()
        with remote.retrying_until(done):  # a job that an outage has ended need not wait it out again
            lease.release()
