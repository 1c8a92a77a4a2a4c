"""How a stage declares itself, and how a job comes by a stage's part: reused if finished, or else made."""

import enum
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Self

from rsv_stream.io.sources import Source
from rsv_stream.messages import inform
from rsv_stream.runtime.memory import Cost, Sizes
from rsv_stream.runtime.tasks import Planned, Step, Tasks
from rsv_stream.settings import Settings
from rsv_stream.settings.recorded import ORIGINAL, fingerprinted
from rsv_stream.store.corpus import StoredCorpus
from rsv_stream.store.run import Record, Run, part_name

_FEW_MEMBERS, _REMOVED_AT_ONCE = 24, 4


@dataclass(frozen=True)
class Job:
    """What every stage is given: the run, the settings, and a way to run tasks."""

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
                self.remove(self.spent.pop())
        else:
            self.say(f"{label}: reused")
        self.seconds[label] = record.get("seconds", 0)  # version 0.2.0 did not time every part
        return record

    def remove(self, part: str) -> None:
        """The workers share the work for a large part, or they would all wait while gigabytes are freed."""
        run = self.run
        run.unfinish(part)
        keys = [f"{part}/{name}" for name in run.folder.children(part)]
        if len(keys) > _FEW_MEMBERS:
            batches = [keys[at : at + _REMOVED_AT_ONCE] for at in range(0, len(keys), _REMOVED_AT_ONCE)]
            self.tasks.map(lambda some: list(map(run.remove, some)), batches, Step("removing scratch", 0))
        run.remove(part)

    @contextmanager
    def timed(self, label: str) -> Iterator[None]:
        started = time.monotonic()
        yield
        self.seconds[label] = round(time.monotonic() - started, 3)


class Keep(enum.Enum):
    """How long a stage's part stays in the run."""

    SCRATCH = enum.auto()  # until the model is published; made only if a later stage has to run
    WITH_TEXT = enum.auto()  # until the next model, or `rsv slim`
    WITH_MODEL = enum.auto()  # as long as its model


@dataclass(frozen=True, kw_only=True)
class Stage:
    name: str  # lower-case letters: it begins the part's name, and a model's record has the part under it
    label: str  # under which its time is recorded
    reads: tuple[str, ...]  # the names of earlier stages
    settings: tuple[str, ...]  # all those that its result depends on, beyond what it reads
    keep: Keep
    make: Callable[[Job, str, "Parts"], Record]  # writes the part's arrays, and gives its record
    steps: Callable[[Settings, Sizes], list[Planned]]  # with the memory that they will need
    cost: Callable[[Settings, Sizes], Cost] = lambda *_: Cost()
    applies: Callable[[Settings], bool] = lambda _: True
    # Only for stages whose stored parts are named by other values than `reads` and `settings` would give.
    identity: Callable[[Settings, "Parts"], list[Any]] | None = None
    check: Callable[[Job, "Parts"], None] = lambda *_: None  # refuses or warns, once it is made or reused
    describe: Callable[[Record], Record] = lambda _: {}  # what a model's record repeats of its own


class Parts:
    """The parts that the stages make of one text, with one job's settings."""

    def __init__(self, job: Job, stages: Sequence[Stage], corpus: StoredCorpus, wordlist: str | None) -> None:
        self.job, self.corpus, self.wordlist = job, corpus, wordlist
        self.stages = {stage.name: stage for stage in stages if stage.applies(job.settings)}
        self._names: dict[str, str] = {}
        self._records: dict[str, Record] = {}

    def name(self, stage: str) -> str:
        """The fingerprint of all that the stage's result depends on. It takes no work to know."""
        if stage not in self._names:
            self._names[stage] = part_name(stage, *self._identity(self.stages[stage]))
        return self._names[stage]

    def record(self, stage: str) -> Record:
        """Of the finished part. What is missing of it, and of the stages it reads, is made now."""
        if stage not in self._records:
            self._records[stage] = self._finished(self.stages[stage])
            self.stages[stage].check(self.job, self)
        return self._records[stage]

    def kept(self) -> list[Stage]:
        return [stage for stage in self.stages.values() if stage.keep is not Keep.SCRATCH]

    def _read(self, stage: Stage) -> list[Stage]:
        return [self.stages[name] for name in stage.reads if name in self.stages]

    def _identity(self, stage: Stage) -> list[Any]:
        settings = self.job.settings
        values = fingerprinted({name: getattr(settings, name) for name in stage.settings})
        later = {name: value for name, value in values.items() if name not in ORIGINAL}
        if stage.identity:
            released = stage.identity(settings, self)
        else:
            released = [self.name(each.name) for each in self._read(stage)]
            released += [value for name, value in values.items() if name in ORIGINAL]
        return [*released, later] if later else released

    def _finished(self, stage: Stage) -> Record:
        part = self.name(stage.name)
        missing = self.job.run.record(part) is None
        for earlier in self._read(stage):
            if missing or earlier.keep is not Keep.SCRATCH:
                self.record(earlier.name)
        return self.job.stage(stage.label, part, lambda: stage.make(self.job, part, self))
