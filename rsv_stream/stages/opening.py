"""Starts a job: whatever can be refused before any work is refused here."""

import functools
import os
import sys
import threading
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from rsv_stream import remote
from rsv_stream.corpus.sources import Source
from rsv_stream.errors import RsvError
from rsv_stream.settings import Settings
from rsv_stream.stages import memory
from rsv_stream.stages.executor import executor
from rsv_stream.stages.job import Job
from rsv_stream.stages.tasks import Tasks
from rsv_stream.stages.threads import ThreadTasks
from rsv_stream.store.locks import writing
from rsv_stream.store.run import Run, part_name

_SOURCES_PROBED = 20
_PASSES_AT_START = 8  # tasks in a pass, before the matrix is known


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
        largest = max(memory.least_steps(settings), key=lambda step: memory.peak(step, _PASSES_AT_START, 1))
        tasks.check(largest, _PASSES_AT_START)
        with writing(run, settings.force) as check_lock:
            _check_workers_see(tasks, run, sources)
            with _importing_dask_ml() if isinstance(tasks, ThreadTasks) else nullcontext():
                yield Job(run, settings, tasks, check_lock, settings.tokenizer)


def _check_workers_see(tasks: Tasks, run: Run, sources: Sequence[Source]) -> None:
    files = [source for source in sources if not source.once]
    probed = files[:: max(1, len(files) // _SOURCES_PROBED)] + files[-1:]
    if isinstance(tasks, ThreadTasks):
        return
    mark = part_name("probe", uuid.uuid4().hex)
    run.write(mark, {})
    try:
        problems = tasks.everywhere(functools.partial(_unseen, run, mark, probed))
    finally:
        run.remove(mark)
    for worker, problem in problems.items():
        if problem:
            raise RsvError(
                f"{worker} cannot see {problem}: put it on a disk that all workers share, under the same "
                "path, or in an object store for which they have keys"
            )


def _unseen(run: Run, mark: str, sources: Sequence[Source]) -> str | None:
    try:
        if run.record(mark) is None:
            return f"the run {run.name}"
        run.write(mark, {})
    except RsvError as error:
        return f"the run {run.name} ({error})"
    for source in sources:
        with suppress(Exception):
            if remote.is_url(source.url):
                filesystem, path = remote.filesystem(source.url)
                if filesystem.exists(path):
                    continue
            elif Path(source.url).stat().st_size == source.size and os.access(source.url, os.R_OK):
                continue
        return f"the corpus file {source.name}"
    return None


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
    threading.Thread(target=load, daemon=True).start()
    yield
