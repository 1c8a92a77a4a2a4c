"""A stage's work as a Dask bag of calls. The graph is the same on threads, processes and clusters."""

import functools
import threading
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any, TypeVar

import dask.bag

from rsv_stream.runtime.memory import MemoryLimit, Planned, Step, as_budget
from rsv_stream.runtime.progress import metered
from rsv_stream.settings import Settings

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
    """A function that runs inside the executor's context, which reports its progress and can stop it."""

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
        """Raise if `objection` gives a message in any process that runs tasks, now or when one joins."""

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
            results = mapped(function, items, step, host, self._batch(items))
            total = folded(results, _Hosted(partial(_total, combine), host), step.fan_in)
            return total.map_partitions(_Hosted(partial(_each, then), host)) if then else total

        return self._finish(step, len(items), graph)[0]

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


def _each(function: Callable[..., Any], items: Sequence[Any], *partitions: Any) -> list[Any]:
    return [function(item, *partitions) for item in items]


def _call(calls: list[_Hosted], *partitions: Any) -> Any:
    return calls[0](*partitions)


def mapped(
    function: Callable[..., Any], items: Sequence[Any], step: Step, host: Host, batch: int, *bags: Any
) -> Any:
    """The bag of the function's result for each item, with `batch` items in each partition."""
    sizes, spans = step.sizes or (), (slice(at, at + batch) for at in range(0, len(items), batch))
    calls = [_Hosted(partial(_each, function, items[span]), host, sum(sizes[span])) for span in spans]
    if bags:
        return dask.bag.from_sequence(calls, partition_size=1).map_partitions(_call, *bags)
    name = f"rsv-{uuid.uuid4().hex}"  # `from_sequence` would give the scheduler twice the tasks
    return dask.bag.Bag({(name, number): (call,) for number, call in enumerate(calls)}, name, len(calls))


def folded(bag: Any, add: Callable[..., Any], fan_in: int) -> Any:
    """A tree of calls that leaves one partition. `Bag.reduction` would make another task for each."""
    graph, name = dict(bag.dask), f"total-{uuid.uuid4().hex}"
    keys = [(bag.name, number) for number in range(bag.npartitions)]
    while len(keys) > fan_in:
        firsts = range(0, len(keys), fan_in)
        level = {(f"part-{name}", len(graph) + at // fan_in): (add, *keys[at : at + fan_in]) for at in firsts}
        graph, keys = graph | level, list(level)
    return dask.bag.Bag(graph | {(name, 0): (add, *keys)}, name, 1)


def _total(combine: Callable[[Any, Any], Any], *partitions: Any) -> list[Any]:
    """In pairs, so that the order is the same for any fan-in that is a power of two."""
    sums = [functools.reduce(combine, partition) for partition in partitions]
    while len(sums) > 1:
        sums = [functools.reduce(combine, sums[at : at + 2]) for at in range(0, len(sums), 2)]
    return sums
