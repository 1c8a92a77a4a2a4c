"""Runs tasks on a dask.distributed cluster, within each worker's own memory limit."""

import asyncio
import dataclasses
import functools
import platform
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import distributed
from distributed.comm.core import CommClosedError

from rsv_stream.errors import RsvError
from rsv_stream.messages import TASK_WARNINGS, inform, warn
from rsv_stream.native import blas
from rsv_stream.native.blas import one_blas_thread
from rsv_stream.runtime import allocator, memory
from rsv_stream.runtime.memory import MemoryLimit
from rsv_stream.runtime.tasks import Advance, Host, Step, Tasks
from rsv_stream.settings import Settings
from rsv_stream.version import VERSION

# What surrounds each task on a cluster's worker: admission, a share of its memory, and progress.

_UNSPILLED = 0.6  # from this share of its limit on, a Dask worker moves results to disk
_REPORT_EVERY_SECONDS = 0.5
_REPORTS_A_SECOND = 400  # of all tasks together, since each passes through the scheduler
_IDLE_SECONDS = 2  # after which a worker gives back the memory that it kept


def refuse_other_version(place: str, theirs: str | None, ours: str) -> None:
    if theirs != ours:
        has = f"rsv-stream version {theirs}" if theirs else "no rsv-stream"
        raise RsvError(f"{place} has {has}, and this job has version {ours}: install the same everywhere")


def refuse_other_python(place: str, theirs: str, ours: str) -> None:
    """Functions travel as bytecode, which crashes any other minor version of Python."""
    if theirs.split(".")[:2] != ours.split(".")[:2]:
        theirs, ours = (".".join(version.split(".")[:2]) for version in (theirs, ours))
        raise RsvError(f"{place} has Python {theirs}, and this job has {ours}: install the same everywhere")


@dataclass(frozen=True)
class Admission:
    """What a worker must pass before its first task of a job. It may have joined long after the start."""

    job: str
    version: str
    objection: Callable[[], str | None] | None = None
    python: str = field(default_factory=platform.python_version)

    def check(self, address: str) -> None:
        if (self.job, address) not in _admitted:
            refuse_other_python(f"the worker {address}", platform.python_version(), self.python)
            refuse_other_version(f"the worker {address}", VERSION, self.version)
            if self.objection and (problem := self.objection()):
                raise RsvError(f"the worker {address} {problem}")
            _admitted.add((self.job, address))


_admitted: set[tuple[str, str]] = set()


class _Room:
    """The memory that a process's running tasks have reserved."""

    def __init__(self) -> None:
        self.reserved, self.tasks, self.changed = 0, 0, threading.Condition()
        self.idle = threading.Timer(_IDLE_SECONDS, allocator.release_freed)

    @contextmanager
    def reserve(self, needed: int, room: float) -> Iterator[None]:
        with self.changed:
            self.changed.wait_for(lambda: not self.tasks or self.reserved + needed <= room)
            if not self.tasks:
                self.idle.cancel()
            self.reserved, self.tasks = self.reserved + needed, self.tasks + 1
        try:
            yield
        finally:
            with self.changed:
                self.reserved, self.tasks = self.reserved - needed, self.tasks - 1
                if not self.tasks:
                    self.idle = threading.Timer(_IDLE_SECONDS, allocator.release_freed)
                    self.idle.daemon = True
                    self.idle.start()
                self.changed.notify_all()


_room = _Room()


@contextmanager
def hosted(admission: Admission, topic: str, step: Step, count: int) -> Iterator[Advance]:
    worker = distributed.get_worker()
    admission.check(worker.address)
    if worker.nanny:
        allocator.nannied_worker()
    key, unsent, sent_at = worker.get_current_task(), 0.0, time.monotonic()

    def report(amount: float) -> None:
        nonlocal unsent, sent_at
        task = worker.state.tasks.get(key)
        if task is None or task.state == "cancelled":
            raise distributed.Reschedule  # not an error, in case the scheduler wants the task after all
        unsent += amount
        if time.monotonic() - sent_at > min(max(_REPORT_EVERY_SECONDS, count / _REPORTS_A_SECOND), 10):
            worker.log_event(topic, unsent)
            unsent, sent_at = 0.0, time.monotonic()

    limit = worker.memory_manager.memory_limit or float("inf")
    # One BLAS thread fixes the order of its sums. The worker may be shared, so only while a task runs.
    with _room.reserve(step.memory, limit * memory.USABLE - memory.BASELINE), one_blas_thread():
        # No threads are named: a worker's live on, so no other can take over their heaps.
        kept = memory.with_slack(memory.peak(step, count, worker.state.nthreads))
        allocator.configure_malloc(kept <= limit * _UNSPILLED, threads=0)
        token = TASK_WARNINGS.set(functools.partial(worker.log_event, topic))
        try:
            yield report
        finally:
            TASK_WARNINGS.reset(token)
    if unsent:
        worker.log_event(topic, unsent)


_LOOK_EVERY_SECONDS = 5


class ClusterTasks(Tasks):
    def __init__(self, client: distributed.Client, settings: Settings) -> None:
        super().__init__(settings)
        self.client, self._admission = client, Admission(uuid.uuid4().hex, VERSION)
        if client.asynchronous:
            raise RsvError(
                'the current Dask client is asynchronous: give its address, or scheduler="threads"'
            )
        with self._connected():
            self._check_pythons()
            if not client.nthreads():  # an adaptive cluster starts workers only once it has a task
                inform("waiting for the first worker to join the cluster")
                client.submit(int, pure=False).result()
                self._check_pythons()
            self._check_versions()

    def _check_pythons(self) -> None:
        """Dask answers this without running any code of ours."""
        found: Any = self.client.get_versions()
        workers = {f"the worker {address}": versions for address, versions in found["workers"].items()}
        for place, versions in {"the scheduler": found["scheduler"], **workers}.items():
            refuse_other_python(place, versions["host"]["python"], platform.python_version())

    def _check_versions(self) -> None:
        def version() -> str | None:  # nested, so that it travels whole to a process that lacks the package
            try:
                from rsv_stream.version import VERSION
            except ImportError:
                return None
            return VERSION

        refuse_other_version("the scheduler", self.client.run_on_scheduler(version), VERSION)
        for address, theirs in self._answers(version).items():
            refuse_other_version(f"the worker {address}", theirs, VERSION)

    def _answers(self, function: Callable[..., Any], *args: Any) -> dict[str, Any]:
        """Each worker's result. One that has just died does not count."""
        results = self.client.run(function, *args, on_error="return")
        for address, result in results.items():
            if isinstance(result, RsvError):
                raise result
            if isinstance(result, Exception) and not isinstance(result, OSError):
                raise _unfit(f"the worker {address}", result)
        return {address: result for address, result in results.items() if not isinstance(result, OSError)}

    def admit(self, objection: Callable[[], str | None]) -> None:
        self._admission = Admission(uuid.uuid4().hex, VERSION, objection)
        with self._connected():
            self._answers(_admit, self._admission)

    def everywhere(self, function: Callable[[], None]) -> None:
        with self._connected():
            self._answers(function)

    def compute(self, collection: Any, step: Step) -> Any:
        self.everywhere(blas.hold)  # which `hosted` does for the job's own tasks
        try:
            return super().compute(collection, step)
        finally:
            self.everywhere(blas.release)

    def limit(self) -> MemoryLimit | None:
        with self._connected():
            workers = self.client.scheduler_info(n_workers=-1).get("workers", {}).values()
        limits = [worker["memory_limit"] for worker in workers if worker["memory_limit"]]
        return MemoryLimit("a worker's memory limit", min(limits)) if limits else None

    def needed(self, step: Step, count: int) -> int:
        return memory.worker_limit(step, count)

    def _compute(self, step: Step, count: int, graph: Callable[[Host], Any], advance: Advance) -> Any:
        topic = f"rsv-{uuid.uuid4().hex}"
        needs = dataclasses.replace(step, sizes=None)  # it travels with every task
        work = graph(functools.partial(hosted, self._admission, topic, needs, count))
        with self._connected():
            self.client.subscribe_topic(topic, lambda event: _heard(event[1], advance))
            future = self.client.compute(work)
            try:
                return self._awaited(future)
            except distributed.KilledWorker:
                raise RsvError(
                    f"workers keep dying in the step '{step.label}': see their logs, or give them more "
                    "memory. Finished work is kept"
                ) from None
            except ImportError as error:  # it joined late, and could not even load the task
                raise _unfit("a worker", error) from None
            finally:
                future.release()  # which cancels what still runs
                if self.client.status == "running":
                    with suppress(CommClosedError):
                        self.client.unsubscribe_topic(topic)

    def _awaited(self, future: "distributed.Future[Any]") -> Any:
        had_workers = True
        while True:
            try:
                future.exception(_LOOK_EVERY_SECONDS)
            except TimeoutError:
                has_workers = bool(self.client.nthreads())
                if had_workers and not has_workers:
                    inform("the cluster has no workers left; waiting for one to join")
                had_workers = has_workers
            else:
                return future.result()

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if self.client.status == "running" and not isinstance(error, CancelledError | CommClosedError):
                raise
            raise RsvError(
                "the Dask scheduler has gone or dropped the job. Finished work is kept: "
                "give the same command again once it is back"
            ) from None


def _heard(event: Any, advance: Advance) -> None:
    (warn if isinstance(event, str) else advance)(event)


async def _admit(admission: Admission, dask_worker: distributed.Worker) -> None:
    await asyncio.to_thread(admission.check, dask_worker.address)  # a slow store must not stop the heartbeat


def _unfit(place: str, error: Exception) -> RsvError:
    return RsvError(
        f"{place} cannot run this job ({type(error).__name__}: {error}): "
        "install the same Python and packages everywhere"
    )
