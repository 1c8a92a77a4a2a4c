"""A stage's work as a Dask bag of calls. The graph is the same on threads, processes and clusters."""

import functools
import re
import sys
import threading
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import dask.bag

from rsv_stream.markup import text
from rsv_stream.messages import Progress, inform
from rsv_stream.runtime.memory import MemoryLimit, Planned, Step, as_budget
from rsv_stream.settings import Settings

# Adds up the progress of a step's tasks, and reports it to the job's callback and to the log.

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


__all__ = ["Advance", "Host", "Planned", "Step", "Tasks", "advance", "folded", "mapped", "reporting"]

Item = TypeVar("Item")
Result = TypeVar("Result")
Advance = Callable[[float], None]
# Entered around each call, where it runs. It gives the function that reports progress.
Host = Callable[[], AbstractContextManager[Advance]]

_running = threading.local()


def advance(step: float) -> None:
    """Report progress from within a long task. It may raise, to stop a task that is no longer wanted."""
    _running.done += step
    _running.advance(step)


@contextmanager
def reporting(report: Advance, size: float) -> Iterator[None]:
    """Pass on what a task reports, and at its end the rest of its size."""
    _running.advance, _running.done = report, 0
    yield
    report(max(0, size - _running.done))


class _Hosted:
    """A function that runs in a host's surroundings."""

    def __init__(self, function: Callable[..., Any], host: Host, size: float = 0) -> None:
        self.function, self.host, self.size = function, host, size

    def __call__(self, *args: Any) -> Any:
        with self.host() as report, reporting(report, self.size):
            return self.function(*args)

    def __dask_tokenize__(self) -> str:
        return uuid.uuid4().hex  # a task writes to the store, so no result of an equal one will do


class Tasks(ABC):
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.most_needed = 0  # by the steps that are expected

    @abstractmethod
    def limit(self) -> MemoryLimit | None: ...

    @abstractmethod
    def needed(self, step: Step, count: int) -> int:
        """The least limit under which a step of `count` tasks can run."""

    def expect(self, steps: Sequence[Planned]) -> None:
        """So that a refusal can name a limit that does for all of them."""
        self.most_needed = max(self.needed(*planned) for planned in steps)

    def check(self, step: Step, count: int) -> None:
        """Refuse a step that the memory cannot hold."""
        if limit := self.limit():
            needed = self.needed(step, count)
            enough = f"{as_budget(self.most_needed)} is enough for every step"
            limit.require(needed, step, enough if self.most_needed > needed else "")

    def admit(self, objection: Callable[[], str | None]) -> None:  # noqa: B027
        """Stop with any objection of another process that runs tasks: now, or when one joins."""

    def threads_for_total(self, step: Step, count: int) -> int:
        """How many threads a fold's `then` may use. A cluster's are not the job's to take."""
        return 1

    def everywhere(self, function: Callable[[], None]) -> None:
        """Call a function in each process that runs tasks."""
        function()

    @abstractmethod
    def _compute(self, step: Step, count: int, graph: Callable[[Host], Any], advance: Advance) -> Any: ...

    def map(self, function: Callable[[Item], Result], items: Sequence[Item], step: Step) -> list[Result]:
        if not items:
            return []
        batch = self._batch(items)
        return list(self._finish(step, len(items), lambda host: mapped(function, items, step, host, batch)))

    def map_partitions(self, function: Callable[[int, Any], Result], bag: Any, step: Step) -> list[Result]:
        """Call the function with the number and the content of each partition of a user's bag."""
        numbers = range(bag.npartitions)
        return list(
            self._finish(step, len(numbers), lambda host: mapped(function, numbers, step, host, 1, bag))
        )

    def fold(
        self,
        function: Callable[[Item], Result],
        items: Sequence[Item],
        combine: Callable[[Result, Result], Result],
        step: Step,
        then: Callable[[Result], Any] | None = None,
    ) -> Any:
        """Combine the results in pairs, in an order that depends on their number alone.

        `then` takes the total where it is, so that only its own small result comes to the client.
        """

        def graph(host: Host) -> Any:
            total = folded(mapped(function, items, step, host, self._batch(items)), combine, host)
            return total.apply(_Hosted(then, host)) if then else total

        return self._finish(step, len(items), graph)

    def compute(self, collection: Any, step: Step) -> Any:
        """Run a graph that another library has made. The step's memory is that of the whole graph."""
        return self._finish(step, 1, lambda _: collection)

    def one(self, function: Callable[[], Result], step: Step) -> Result:
        return self.map(lambda _: function(), [None], step)[0]

    def _batch(self, items: Sequence[Any]) -> int:
        return -(-len(items) // self.settings.limits.most_tasks)

    def _finish(self, step: Step, count: int, graph: Callable[[Host], Any]) -> Any:
        self.check(step, count)
        if step.sizes is None:
            return self._compute(step, count, graph, lambda _: None)
        with metered(step.label, sum(step.sizes), step.unit, self.settings) as report:
            return self._compute(step, count, graph, report)


def _call(calls: list[_Hosted], *partitions: Any) -> list[Any]:
    return [call(*partitions) for call in calls]


def mapped(
    function: Callable[..., Any], items: Sequence[Any], step: Step, host: Host, batch: int, *bags: Any
) -> Any:
    """The bag of the function's result for each item, with `batch` calls in each partition."""
    sizes = step.sizes or [0] * len(items)
    calls = [_Hosted(partial(function, item), host, size) for item, size in zip(items, sizes, strict=True)]
    return dask.bag.from_sequence(calls, partition_size=batch).map_partitions(_call, *bags)


def folded(bag: Any, combine: Callable[[Any, Any], Any], host: Host) -> Any:
    """The total of a bag's values."""
    add = _Hosted(partial(functools.reduce, combine), host)
    return bag.reduction(partial(functools.reduce, combine), add, split_every=2)


# What a job shows in Jupyter: one progress bar for all its steps. It needs no widgets.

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
