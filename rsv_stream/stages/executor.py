"""Chooses where tasks run: threads, local processes, or a cluster."""

import logging
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing import resource_tracker
from typing import Any

from dask.system import CPU_COUNT

from rsv_stream.errors import RsvError
from rsv_stream.remote import redact
from rsv_stream.settings import Settings
from rsv_stream.stages import allocator, memory
from rsv_stream.stages.limits import Limit
from rsv_stream.stages.tasks import Tasks
from rsv_stream.stages.threads import ThreadTasks

_SHARE = "the share of --memory that each of the --workers gets"


@contextmanager
def executor(settings: Settings) -> Iterator[Tasks]:
    """`settings.scheduler` decides; without it the current Dask client, and without that threads."""
    workers, budget = settings.workers or CPU_COUNT, settings.memory or memory.default_budget()
    with ExitStack() as opened:
        if settings.scheduler == "processes":
            client = _local_cluster(opened, workers, budget, settings)
        elif settings.scheduler in (None, "threads"):
            client = None if settings.scheduler else _current_client()
        else:
            client = opened.enter_context(_connect(settings.scheduler))
        if client is None:
            opened.callback(allocator.release_freed)
            yield ThreadTasks(workers, budget, settings.quiet)
        else:
            from rsv_stream.stages.cluster import WORKER_LIMIT, ClusterTasks

            limit_name = _SHARE if settings.scheduler == "processes" else WORKER_LIMIT
            yield ClusterTasks(client, settings.quiet, limit_name)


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


def _local_cluster(opened: ExitStack, workers: int, budget: int, settings: Settings) -> Any:
    from distributed import Client, LocalCluster

    each = memory.least_worker_limit(settings)
    Limit("--memory", budget).require(memory.CLIENT + each, "a worker process")
    workers = min(workers, (budget - memory.CLIENT) // each)
    try:
        with _deaf_to_interrupts():
            cluster = LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                memory_limit=(budget - memory.CLIENT) // workers,
                host="127.0.0.1",  # a Dask port runs whatever code it is sent
                dashboard_address="127.0.0.1:0",
                worker_dashboard_address=None,
                scheduler_kwargs={"dashboard": False},
                silence_logs=logging.CRITICAL,  # a task's error comes to the job, which reports it once
            )
            opened.enter_context(cluster)
    except (RuntimeError, OSError) as error:
        raise RsvError(
            f"the worker processes did not start ({error}). "
            'In a script, call rsv-stream under `if __name__ == "__main__":`'
        ) from None
    return opened.enter_context(Client(cluster, set_as_default=False))


@contextmanager
def _deaf_to_interrupts() -> Iterator[None]:
    """Ctrl-C goes to every process of the terminal. Those started within this leave it to the job."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # now, since starting it unblocks the signal
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
