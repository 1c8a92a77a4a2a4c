"""Removes scratch parts while the job goes on: the workers would wait for a disk or a store to delete."""

from concurrent.futures import Future, ThreadPoolExecutor

from rsv_stream.store.run import Run


class Cleaner:
    def __init__(self) -> None:
        self._removal: Future[None] | None = None

    def remove(self, run: Run, part: str) -> None:
        """One part at a time, so that scratch does not pile up where deleting is slow."""
        self.wait()
        run.unfinish(part)
        pool = ThreadPoolExecutor(1)
        self._removal = pool.submit(run.folder.remove, part)
        pool.shutdown(wait=False)

    def wait(self) -> None:
        """Before a removed part may be made again, and before the job gives up its lock."""
        removal, self._removal = self._removal, None
        if removal:
            removal.result()
