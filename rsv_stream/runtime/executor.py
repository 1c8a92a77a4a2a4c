"""Chooses where tasks run (threads, local processes or a cluster), and runs them on threads."""

import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from dask.system import CPU_COUNT

from rsv_stream.errors import RsvError
from rsv_stream.io.remote import redact, retrying_until
from rsv_stream.native.blas import one_blas_thread
from rsv_stream.runtime import allocator, memory
from rsv_stream.runtime.memory import MemoryLimit
from rsv_stream.runtime.tasks import Advance, Host, Step, Tasks
from rsv_stream.settings import Settings


class ThreadTasks(Tasks):
    """Runs as many tasks at once as the memory budget holds."""

    def __init__(self, workers: int, budget: int, settings: Settings) -> None:
        super().__init__(settings)
        self.workers, self.budget = workers, budget

    def limit(self) -> MemoryLimit:
        return MemoryLimit("--memory", self.budget)

    def needed(self, step: Step, count: int) -> int:
        return memory.peak(step, count, 1)

    def at_once(self, step: Step, count: int) -> int:
        return memory.fitting(step, count, self.workers, self.budget)

    def threads_for_total(self, step: Step, count: int) -> int:
        return min(count, self.at_once(step, count))

    def _compute(self, step: Step, count: int, graph: Callable[[Host], Any], advance: Advance) -> Any:
        abandoned, at_once = threading.Event(), self.at_once(step, count)
        allocator.configure_malloc(
            memory.with_slack(memory.peak(step, count, at_once)) <= self.budget, at_once
        )

        def report(amount: float) -> None:
            if abandoned.is_set():
                raise CancelledError
            advance(amount)

        @contextmanager
        def host() -> Iterator[Advance]:
            with retrying_until(abandoned):
                yield report

        with one_blas_thread(), ThreadPoolExecutor(at_once) as pool:
            try:
                work = graph(host)
                return work.compute(scheduler=pool)
            finally:
                abandoned.set()  # leaving the pool waits for its tasks, so none writes after the lock is gone


@contextmanager
def executor(settings: Settings, worker_limit: int = 0) -> Iterator[Tasks]:
    """`settings.scheduler` decides; without it the current Dask client, and without that threads.

    `worker_limit` is the least memory that each of the job's own processes needs, if it is known.
    """
    workers, budget = settings.workers or CPU_COUNT, settings.memory or memory.default_budget()
    with ExitStack() as opened:
        if settings.scheduler == "processes":
            from rsv_stream.runtime.processes import ProcessTasks

            yield ProcessTasks(opened, workers, budget, worker_limit, settings)
            return
        if settings.scheduler in (None, "threads"):
            client = None if settings.scheduler else _current_client()
        else:
            client = opened.enter_context(_connect(settings.scheduler))
        if client is None:
            opened.callback(allocator.release_freed)
            yield ThreadTasks(workers, budget, settings)
        else:
            from rsv_stream.runtime.cluster import ClusterTasks

            yield ClusterTasks(client, settings)


def _current_client() -> Any:
    if "distributed" in sys.modules:  # without the import there is no client, and the import takes time
        from distributed import default_client

        with suppress(ValueError):
            return default_client()
    return None


def _connect(address: str) -> Any:
    from distributed import Client

    try:
        return Client(address, set_as_default=False, timeout=15)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise RsvError(
            redact(
                f"--scheduler must be threads, processes or a running Dask scheduler; {address} gave: {error}"
            )
        ) from None
