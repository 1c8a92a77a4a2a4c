"""`--scheduler processes`: a cluster of the job's own, whose workers share --memory."""

import copy
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from multiprocessing import resource_tracker
from typing import Any

import dask.config
from distributed import Client, LocalCluster

from rsv_stream.errors import RsvError
from rsv_stream.messages import inform
from rsv_stream.runtime import allocator, memory
from rsv_stream.runtime.cluster import ClusterTasks
from rsv_stream.runtime.memory import MemoryLimit, check_room_for_worker
from rsv_stream.runtime.tasks import Advance, Host, Step
from rsv_stream.settings import Settings

# Dask always listens for HTTP, and this leaves it nothing to serve there.
_NO_PAGES: dict[str, Any] = {"distributed.scheduler.http.routes": [], "distributed.worker.http.routes": []}
_starting = threading.Lock()  # or one job would save another's variables as the user's


class ProcessTasks(ClusterTasks):
    def __init__(self, opened: ExitStack, workers: int, budget: int, each: int, settings: Settings) -> None:
        """`each` is the least memory limit of a worker."""
        check_room_for_worker(each, budget)
        self._running, self._budget = ExitStack(), budget
        opened.callback(self._stop)
        super().__init__(self._start(memory.processes_fitting(each, workers, budget)), settings)

    def limit(self) -> MemoryLimit:
        return MemoryLimit("--memory", self._budget)

    def needed(self, step: Step, count: int) -> int:
        return memory.CLIENT + memory.worker_limit(step, count)

    def _compute(self, step: Step, count: int, graph: Callable[[Host], Any], advance: Advance) -> Any:
        fitting = memory.processes_fitting(memory.worker_limit(step, count), self._workers, self._budget)
        if fitting < self._workers:
            if not self.settings.quiet:
                inform(
                    f"{step.label}: --memory holds {fitting} of the {self._workers} processes from here on"
                )
            self._stop()  # a worker's limit is set when it starts
            self.client = self._start(fitting)
        return super()._compute(step, count, graph, advance)

    def _stop(self) -> None:
        """On a thread, out of reach of Ctrl-C: a half-closed cluster would hold up the exit."""
        with ThreadPoolExecutor(1) as aside:
            aside.submit(self._running.close).result()

    def _start(self, workers: int) -> Client:
        self._workers = workers
        try:
            with _deaf_to_interrupts(), _environment_kept(self._running), dask.config.set(_NO_PAGES):
                cluster = LocalCluster(
                    n_workers=workers,
                    threads_per_worker=1,
                    memory_limit=(self._budget - memory.CLIENT) // workers,
                    host="127.0.0.1",
                    security=True,  # a Dask port runs any code it is sent, so only this job gets a key to it
                    config=copy.deepcopy(dask.config.config),  # for workers that are restarted too
                    dashboard_address="127.0.0.1:0",
                    worker_dashboard_address=None,
                    scheduler_kwargs={"dashboard": False},
                    silence_logs=logging.CRITICAL,  # a task's error comes to the job, which reports it once
                )
                self._running.enter_context(cluster)
        except (RuntimeError, OSError) as error:
            raise RsvError(
                f"the worker processes did not start ({error}). "
                'In a script, call rsv-stream under `if __name__ == "__main__":`'
            ) from None
        client: Client = self._running.enter_context(Client(cluster, set_as_default=False))
        client.run(allocator.own_process)
        return client


@contextmanager
def _environment_kept(running: ExitStack) -> Iterator[None]:
    """Dask sets its workers' variables in this process, now and whenever it restarts one."""
    names = {*dask.config.get("distributed.nanny.pre-spawn-environ"), "PYTHONHASHSEED"}

    def restore() -> None:
        for name, value in before.items():
            os.environ.pop(name, None)
            if value is not None:
                os.environ[name] = value

    def restore_at_the_end() -> None:
        with _starting:
            restore()

    with _starting:
        before = {name: os.environ.get(name) for name in names}
        running.callback(restore_at_the_end)
        try:
            yield
        finally:
            restore()


@contextmanager
def _deaf_to_interrupts() -> Iterator[None]:
    """Processes started within this ignore Ctrl-C, which the terminal sends to all, and the job ends them."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # now, since starting it unblocks the signal
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
