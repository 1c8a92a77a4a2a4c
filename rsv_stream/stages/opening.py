"""Starts a job: whatever can be refused before any work is refused here."""

import os
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from rsv_stream.corpus.sources import Source
from rsv_stream.errors import RsvError
from rsv_stream.settings import Settings
from rsv_stream.stages import memory
from rsv_stream.stages.executor import executor
from rsv_stream.stages.job import Job
from rsv_stream.stages.threads import ThreadTasks
from rsv_stream.stages.visibility import seen_by_workers
from rsv_stream.store.locks import writing
from rsv_stream.store.run import Run


@contextmanager
def open_job(
    location: str | os.PathLike[str], settings: Settings, sources: Sequence[Source] = ()
) -> Iterator[Job]:
    if settings.dim > settings.contexts:
        raise RsvError(
            f"--dim {settings.dim} is more than --contexts {settings.contexts}: lower it, or raise that"
        )
    run = Run(location)
    run.exists()
    with executor(settings) as tasks:
        tasks.check(memory.largest_step(settings), memory.TASKS_AT_START)
        with (
            writing(run, settings.force) as check_lock,
            _importing_dask_ml() if isinstance(tasks, ThreadTasks) else seen_by_workers(tasks, run, sources),
        ):
            yield Job(run, settings, tasks, check_lock, sources)


@contextmanager
def _importing_dask_ml() -> Iterator[None]:
    """The import takes seconds of one core, which the first stages can spare: their kernels need no GIL."""
    if "dask_ml.decomposition" in sys.modules:
        yield
        return
    interval = sys.getswitchinterval()

    def load() -> None:
        with suppress(Exception):  # the last step imports it again, and reports what is wrong
            import dask_ml.decomposition  # noqa: F401
        sys.setswitchinterval(interval)

    sys.setswitchinterval(2e-4)  # or a task would wait 5 ms for the GIL after each kernel and each read
    threading.Thread(target=load).start()  # no daemon: an import that is cut short at exit can crash
    yield
