"""Worker processes that end with the script, however it ends."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed

from rsv_stream.errors import RsvError


def run_all(function, tasks, workers, on_done):
    """Calls `function` on each task in a worker, and then `on_done(task, done, total)` here."""
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(workers, context, _follow_parent)
    try:
        # Ctrl-C goes to every process of the terminal. Those started here inherit that they ignore it.
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            futures = {pool.submit(function, task): task for task in tasks}
        finally:
            signal.signal(signal.SIGINT, handler)
        for done, future in enumerate(as_completed(futures), 1):
            future.result()
            on_done(futures[future], done, len(futures))
    except BrokenExecutor:
        raise RsvError("a worker process was killed: if memory ran out, give fewer --workers") from None
    finally:
        for worker in multiprocessing.active_children():
            worker.terminate()
        pool.shutdown()


def _follow_parent():
    def wait():
        multiprocessing.parent_process().join()
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
