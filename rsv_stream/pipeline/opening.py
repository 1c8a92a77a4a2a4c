"""Starts a job, refusing what can be refused before any work, and takes it back if it fails."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress

from rsv_stream import remote
from rsv_stream.corpus.sources import Source
from rsv_stream.errors import RsvError
from rsv_stream.notebook import with_notebook_bar
from rsv_stream.pipeline import run_state
from rsv_stream.pipeline.memory_plan import check_min_memory, least_worker_limit
from rsv_stream.runtime.executor import executor
from rsv_stream.runtime.job import Job
from rsv_stream.runtime.threads import ThreadTasks
from rsv_stream.runtime.visibility import seen_by_workers
from rsv_stream.settings import Settings
from rsv_stream.stages.view.text import check_view
from rsv_stream.store.locks import writing
from rsv_stream.store.run import Run


@contextmanager
def open_job(
    location: str | os.PathLike[str], settings: Settings, sources: Sequence[Source] = ()
) -> Iterator[Job]:
    if isinstance(settings.contexts, int) and settings.dim > settings.contexts:
        raise RsvError(
            f"--dim {settings.dim} is more than --contexts {settings.contexts}: lower it, or raise that"
        )
    check_view(settings)
    run = Run(location, settings.limits)
    run.exists()
    with with_notebook_bar(settings) as settings, executor(settings, least_worker_limit(settings)) as tasks:
        check_min_memory(tasks, settings)
        local = isinstance(tasks, ThreadTasks)
        with (
            writing(run, settings.force) as check_lock,
            nullcontext() if local else seen_by_workers(tasks, run, sources),
        ):
            job, before = Job(run, settings, tasks, check_lock, sources), run.root()
            try:
                yield job
            except Exception:  # not Ctrl-C or SIGTERM, after which a later job goes on
                (at_once := threading.Event()).set()  # a store that has failed is not waited for again
                with suppress(RsvError), remote.retrying_until(at_once):
                    run_state.take_back(job, before)
                raise
