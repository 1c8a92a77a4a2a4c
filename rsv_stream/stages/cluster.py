"""Runs tasks on a dask.distributed cluster, within each worker's own memory limit."""

import functools
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import distributed
from threadpoolctl import threadpool_limits

from rsv_stream.errors import RsvError
from rsv_stream.stages import memory
from rsv_stream.stages.progress import tell
from rsv_stream.stages.tasks import Advance, Host, Step, Tasks
from rsv_stream.version import VERSION

_USABLE = 0.8  # a Dask worker pauses at this share of its limit
_REPORT_EVERY_SECONDS = 0.5


class ClusterTasks(Tasks):
    def __init__(self, client: distributed.Client, quiet: bool) -> None:
        super().__init__(quiet)
        self.client = client
        if not client.nthreads():
            tell("waiting for the first worker to join the cluster")
            client.wait_for_workers(1)
        self._check_versions()

    def _check_versions(self) -> None:
        def version() -> str:  # nested, so that it travels whole to a process that lacks the package
            try:
                from rsv_stream.version import VERSION
            except ImportError:
                return "none"
            return VERSION

        found = {"the scheduler": self.client.run_on_scheduler(version)}
        for place, theirs in (found | self.everywhere(version)).items():
            _refuse_other_version(place, theirs, VERSION)

    def everywhere(self, function: Callable[[], Any]) -> dict[str, Any]:
        """Each worker's result. One that has just died does not count."""
        results = self.client.run(function, on_error="ignore")
        return {f"the worker {address}": result for address, result in results.items()}

    def check(self, step: Step, count: int) -> None:
        workers = self.client.scheduler_info(n_workers=-1)["workers"].values()
        if limits := [worker["memory_limit"] for worker in workers if worker["memory_limit"]]:
            needed = memory.peak(step, min(count, 2), 1)  # Dask moves other partial sums to disk
            memory.refuse_unless_within(
                min(limits), int(needed / _USABLE), step.label, "a worker's memory limit"
            )

    def _compute(self, step: Step, count: int, graph: Callable[[Host], Any], advance: Advance) -> Any:
        topic = f"rsv-{uuid.uuid4().hex}"
        self.client.subscribe_topic(topic, lambda event: advance(event[1]))
        work = graph(functools.partial(_hosted, topic, step.memory, VERSION))
        future = self.client.compute(work, optimize_graph=False)
        try:
            return future.result()
        except distributed.KilledWorker:
            raise RsvError(
                f"workers keep dying in the step '{step.label}': see their logs, or give them more memory. "
                "Finished work is kept"
            ) from None
        except distributed.client.FutureCancelledError:
            raise RsvError("the scheduler has gone or dropped the job. Finished work is kept") from None
        finally:
            if self.client.status == "running":
                future.cancel()
                self.client.unsubscribe_topic(topic)


def _refuse_other_version(place: str, theirs: str, ours: str) -> None:
    if theirs != ours:
        has = "no rsv-stream" if theirs == "none" else f"rsv-stream version {theirs}"
        raise RsvError(f"{place} has {has}, and this job has version {ours}: install the same everywhere")


class _Room:
    """The memory that a worker's running tasks have reserved."""

    def __init__(self) -> None:
        self.reserved, self.changed = 0, threading.Condition()
        threadpool_limits(1)  # or the order of BLAS's sums would depend on the machine

    @contextmanager
    def reserve(self, needed: int, room: float) -> Iterator[None]:
        with self.changed:
            self.changed.wait_for(lambda: not self.reserved or self.reserved + needed <= room)
            self.reserved += needed
        try:
            yield
        finally:
            with self.changed:
                self.reserved -= needed
                self.changed.notify_all()


_room = functools.cache(_Room)


@contextmanager
def _hosted(topic: str, needed: int, version: str) -> Iterator[Advance]:
    worker = distributed.get_worker()
    _refuse_other_version(f"the worker {worker.address}", VERSION, version)  # it may have joined late
    unsent, sent_at = 0.0, time.monotonic()

    def report(amount: float) -> None:
        nonlocal unsent, sent_at
        unsent += amount
        if time.monotonic() - sent_at > _REPORT_EVERY_SECONDS:
            worker.log_event(topic, unsent)
            unsent, sent_at = 0.0, time.monotonic()

    limit = worker.memory_manager.memory_limit or float("inf")
    with _room().reserve(needed, limit * _USABLE - memory.BASELINE):
        yield report
    worker.log_event(topic, unsent)
