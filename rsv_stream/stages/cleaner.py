"""Removes scratch parts while the job goes on: the workers would wait for a disk or a store to delete."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor, wait

from rsv_stream.remote import retrying_until
from rsv_stream.store.run import Run

_PARTING_SECONDS = 2


class Cleaner:
    def __init__(self) -> None:
        self._removal: Future[None] | None = None
        self._abandoned = threading.Event()

    def remove(self, run: Run, part: str) -> None:
        """One part at a time, so that scratch does not pile up where deleting is slow."""

        def remove_files() -> None:
            with retrying_until(self._abandoned):
                run.folder.remove(part)

        self.wait()
        run.unfinish(part)
        pool = ThreadPoolExecutor(1)
        self._removal = pool.submit(remove_files)
        pool.shutdown(wait=False)

    def wait(self) -> None:
        """Before a removed part may be made again, and before the job gives up its lock."""
        if self._removal:
            self._removal.result()

    def abandon(self) -> None:
        """For a job that has failed or is stopped. What is left goes with the next job's sweep."""
        self._abandoned.set()
        if self._removal:
            wait([self._removal], _PARTING_SECONDS)
