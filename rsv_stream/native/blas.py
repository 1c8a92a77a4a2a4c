"""Holds BLAS at one thread, since the order of its sums would otherwise depend on the machine."""

import functools
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_limits: list[ExitStack] = []  # one for each hold


@functools.lru_cache(1)
def _libraries(modules: int) -> ThreadpoolController:
    """Looking for them takes 10 ms, so they are cached by the number of modules: an import may load one."""
    return ThreadpoolController()


def hold() -> None:
    """The same thread must release it: while one thread limits OpenBLAS, threadpoolctl ignores the others."""
    with _lock:
        _limits.append(ExitStack())
        _limits[-1].enter_context(_libraries(len(sys.modules)).limit(limits=1))


def release() -> None:
    """Holds of several threads end in any order, so it is always the latest limit that is undone."""
    with _lock:
        if _limits:
            _limits.pop().close()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    hold()
    try:
        yield
    finally:
        release()
