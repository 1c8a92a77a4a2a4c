"""Reports the progress of a step: to the job's callback, to the log, or as one bar in a notebook."""

import re
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from rsv_stream.markup import text
from rsv_stream.messages import Progress, inform
from rsv_stream.settings import Settings

_CALLBACK_SECONDS, _LOG_SECONDS = 0.1, 10
_LATER_ROUND = re.compile(r"round (?!1\b)\d")  # of a stage that repeats a step; it is logged only if slow


class _Meter:
    def __init__(self, label: str, total: float, unit: str) -> None:
        self._label, self._total, self._unit, self._done = label, total, unit, 0.0
        self._started, self._lock = time.monotonic(), threading.Lock()
        self._logged = self.now()

    def advance(self, step: float) -> None:
        with self._lock:
            self._done += step

    def log(self) -> None:
        """A line for each quarter of the work, and one whenever the time taken has grown fivefold."""
        now, last = self.now(), self._logged
        new_quarter = now.total and 4 * now.done // now.total > 4 * last.done // now.total
        if (new_quarter and now.done < now.total) or now.seconds >= 5 * last.seconds:
            self._logged = now
            inform(str(now))

    def now(self, finished: bool = False) -> Progress:
        whole = self._total or self._done
        done = whole if finished else min(self._done, whole)
        return Progress(
            self._label, done, self._total, self._unit, time.monotonic() - self._started, finished
        )


@contextmanager
def metered(label: str, total: float, unit: str, settings: Settings) -> Iterator[Callable[[float], None]]:
    """Report a step's progress. Yields the function that advances it, from any thread."""
    meter, callback = _Meter(label, total, unit), settings.progress
    silent = settings.quiet or bool(_LATER_ROUND.search(label))
    if callback:
        callback(meter.now())
        with _repeating(lambda: callback(meter.now()), _CALLBACK_SECONDS):
            yield meter.advance
        callback(meter.now(finished=True))
    else:
        with _repeating(lambda: None if silent else meter.log(), _LOG_SECONDS):
            yield meter.advance
    end = meter.now(finished=True)
    if not silent or (end.seconds >= _LOG_SECONDS and not settings.quiet):
        inform(str(end))


@contextmanager
def _repeating(action: Callable[[], object], seconds: float) -> Iterator[None]:
    ended = threading.Event()

    def repeat() -> None:
        while not ended.wait(seconds):
            action()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


_REDRAW_SECONDS = 0.25


def in_notebook() -> bool:
    """Whether this process is the kernel of a notebook, which has imported IPython already."""
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


@contextmanager
def with_notebook_bar(settings: Settings) -> Iterator[Settings]:
    """The settings with the bar as their callback, unless they are quiet or have their own."""
    if settings.quiet or settings.progress or not in_notebook():
        yield settings
        return
    bar, started, outcome = _Bar(), time.monotonic(), "Stopped after"
    try:
        yield replace(settings, progress=bar)
        outcome = "Finished in"
    finally:
        bar.show(f"{outcome} {time.monotonic() - started:.1f} s.")


class _Bar:
    def __init__(self) -> None:
        display = sys.modules["IPython"].display.display
        self._output = display({"text/plain": "Starting."}, raw=True, display_id=True)
        self._drawn = 0.0

    def __call__(self, progress: Progress) -> None:
        if time.monotonic() - self._drawn >= _REDRAW_SECONDS:
            value = f' value="{progress.done / progress.total:.3f}"' if progress.total else ""
            self.show(str(progress), f"<progress{value}></progress> ")

    def show(self, line: str, bar: str = "") -> None:
        self._drawn = time.monotonic()
        self._output.update({"text/plain": line, "text/html": f"<div>{bar}{text(line)}</div>"}, raw=True)
