"""What every stage is given: the run, the settings, and a way to run tasks."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Self

from rsv_stream.corpus.sources import Source
from rsv_stream.messages import inform
from rsv_stream.runtime.tasks import Tasks
from rsv_stream.settings import Settings
from rsv_stream.store.run import Record, Run


@dataclass(frozen=True)
class Job:
    run: Run
    settings: Settings
    tasks: Tasks
    check_lock: Callable[[], None]
    sources: Sequence[Source] = ()  # the files that the user named; those a run names are never opened
    given: str | None = None  # the part that holds the vectors of --start-from
    seconds: dict[str, float] = field(default_factory=dict)  # by stage, as last computed
    spent: list[str] = field(default_factory=list)  # scratch parts, needed until their stage has its record
    phrases: Sequence[str] = ()  # those of --phrases FILE
    grown: dict[str, int] = field(default_factory=dict)  # the settings that were `auto`

    def for_corpus(self, tokens: int) -> Self:
        """The job with a number for each setting that grows with the corpus."""
        grown = self.settings.grown(tokens)
        return replace(self.with_settings(**grown), grown=grown)

    def with_settings(self, **changes: Any) -> Self:
        """Another job on the same run and workers."""
        return replace(self, settings=replace(self.settings, **changes))

    def say(self, message: str) -> None:
        if not self.settings.quiet:
            inform(message)

    def stage(self, label: str, part: str, make: Callable[[], Record]) -> Record:
        """The record of a stage's part, made only if no earlier job has finished it."""
        record = self.run.record(part)
        if record is None:
            with self.timed(label):
                made = make()
            self.check_lock()
            members = self.run.members(part)  # so that an array that is lost whole is missed
            record = self.run.write(part, {**made, "seconds": self.seconds[label], "members": members})
            while self.spent:
                self.run.remove(self.spent.pop())
        else:
            self.say(f"{label}: reused")
        self.seconds[label] = record.get("seconds", 0)  # version 0.2.0 did not time every part
        return record

    @contextmanager
    def timed(self, label: str) -> Iterator[None]:
        started = time.monotonic()
        yield
        self.seconds[label] = round(time.monotonic() - started, 3)
