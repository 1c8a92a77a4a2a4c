"""The SVD's last step, which dask-ml does.

Importing dask-ml takes seconds and holds the GIL, which would stall a job's threads. So a helper process
of the client imports it in the moments when a core is idle, and stays for later jobs, as the import would.
"""

import atexit
import os
import pickle
import select
import subprocess
import sys
import threading
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from rsv_stream.stages.lean_import import import_svd

if TYPE_CHECKING:
    from rsv_stream.sparse import Array

_SERVE = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
_READY = b"."
_LOOK_SECONDS, _STARVED_SHARE = 0.5, 0.3


class _Helper:
    """The job's end of a helper process."""

    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-c", _SERVE, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            process_group=0,  # Ctrl-C is for the job; the helper ends when its input does
        )
        assert self.process.stdin and self.process.stdout
        self._questions, self._answers, self._ready = self.process.stdin, self.process.stdout, False

    def decompose(self, *question: Any) -> "tuple[Array, Array] | None":
        """None if the helper is starved or has failed."""
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            self._ready = self._ready or self._becomes_ready()
            if self._ready:
                pickle.dump(question, self._questions)
                self._questions.flush()
                answer: tuple[Array, Array] = pickle.load(self._answers)
                return answer
        return None

    def _becomes_ready(self) -> bool:
        """Waits for its import, unless other programs leave it no idle core."""
        import psutil

        with suppress(psutil.Error):
            process = psutil.Process(self.process.pid)
            process.cpu_percent()
            while sys.platform == "linux" and not select.select([self._answers], [], [], _LOOK_SECONDS)[0]:
                if process.cpu_percent() < 100 * _STARVED_SHARE:
                    return False
        return self._answers.read(len(_READY)) == _READY


_helpers: dict[int, _Helper] = {}  # by the process that started it: a fork has none
_asking = threading.Lock()


def start_helper() -> None:
    if os.getpid() not in _helpers and "dask_ml.decomposition" not in sys.modules:
        with suppress(OSError):  # without a helper, the step imports dask-ml itself
            _helpers[os.getpid()] = _Helper()


@atexit.register
def _end_helper() -> None:
    if helper := _helpers.pop(os.getpid(), None):
        with suppress(OSError), helper.process:
            helper.process.kill()


def serve() -> None:
    """The helper's whole life."""
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    importing = threading.Thread(target=_import_when_idle)
    importing.start()
    importing.join()
    answers.write(_READY)
    answers.flush()
    with suppress(EOFError):
        while True:
            pickle.dump(_decompose(*pickle.load(sys.stdin.buffer)), answers)
            answers.flush()


def _import_when_idle() -> None:
    if sys.platform == "linux":  # where a priority is a thread's own
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    import_svd()


def principal_axes(matrix: "Array", dim: int, seed: int) -> "tuple[Array, Array]":
    """The top right singular vectors, as columns, and the singular values of a small matrix."""
    with _asking:
        if (helper := _helpers.get(os.getpid())) and (answer := helper.decompose(matrix, dim, seed)):
            return answer
        _end_helper()  # whatever failed there will show here
    return _decompose(matrix, dim, seed)


def _decompose(matrix: "Array", dim: int, seed: int) -> tuple[Any, Any]:
    import dask.array
    import numpy as np
    from dask.base import compute
    from dask_ml.decomposition import TruncatedSVD
    from threadpoolctl import threadpool_limits

    # dask-ml wants more columns than components, and at least as many rows as columns.
    padded = np.pad(matrix, ((0, matrix.shape[1] + 1), (0, 1)))
    # No power iterations: dask-ml does not orthogonalise between them, and its own ten extra columns
    # already span this sketch.
    svd = TruncatedSVD(dim, algorithm="randomized", n_iter=0, random_state=seed % 2**32, compute=False)
    with threadpool_limits(1), np.errstate(invalid="ignore"):
        svd.fit(dask.array.from_array(padded, chunks=-1))
        axes, singular = compute(svd.components_, svd.singular_values_, scheduler="synchronous")
    return np.ascontiguousarray(axes[:, :-1].T), singular
