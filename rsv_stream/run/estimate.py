"""`--dry-run`: what a job would take, from its plan and a sample of its text. Nothing is written."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import cycle, islice
from typing import Any, TypeVar

from dask.system import CPU_COUNT

from rsv_stream.corpus.batches import BOUNDARY, Batch
from rsv_stream.corpus.inputs import gather, names_corpus
from rsv_stream.corpus.reading import Shard, read_segments
from rsv_stream.errors import RsvError
from rsv_stream.io.faults import ReadReport
from rsv_stream.io.sources import Source, find_sources
from rsv_stream.io.urls import is_by_address
from rsv_stream.messages import amount
from rsv_stream.run import state
from rsv_stream.run.build import STAGES, all_steps, check_min_memory, least_worker_limit
from rsv_stream.run.inherited import inherited_settings
from rsv_stream.runtime import memory
from rsv_stream.runtime.executor import ThreadTasks
from rsv_stream.runtime.memory import Sizes, as_budget
from rsv_stream.runtime.stage import Keep
from rsv_stream.runtime.tasks import Planned
from rsv_stream.settings import Settings
from rsv_stream.stages.read import bundles, plan
from rsv_stream.stages.views import check_view
from rsv_stream.stages.vocabulary import default_min_count
from rsv_stream.store.run import Run

Item = TypeVar("Item")

_SAMPLED_SHARDS = 3
_SAMPLED_BYTES = 4_000_000  # stored bytes of each

# Fitted to English Wikipedia on the machine of docs/benchmarks.md. Times are of one core.
_WORDS, _WORDS_GROWTH = 3.73, 0.65  # words = factor · (tokens / minimum count) ^ growth
_BYTES_PER_TOKEN = 2.6
_START_SECONDS = 3


@dataclass(frozen=True)
class _Memory:
    """The workers that fit the memory budget, and their peak."""

    workers: int
    budget: int
    least: int  # the smallest budget that is enough for every step
    peak: int

    def __str__(self) -> str:
        allowed = amount(self.budget, "B")
        if self.least > self.budget:
            return f"may be refused: up to {as_budget(self.least)} is needed, and {allowed} allowed"
        return f"at most {amount(self.peak, 'B')}, of {allowed} allowed"


@dataclass(frozen=True)
class Estimate:
    files: int
    shards: int
    tokens: int
    min_count: int
    words: int
    memory: _Memory
    peak_disk: int
    kept_disk: int
    seconds: float

    def rows(self) -> list[tuple[str, str]]:
        workers = "one local worker" if self.memory.workers == 1 else f"{self.memory.workers} local workers"
        return [
            ("files", f"{self.files:,}"),
            ("shards", f"{self.shards:,}"),
            ("tokens", f"about {amount(self.tokens, 'tokens')}"),
            ("vocabulary", f"about {amount(self.words, 'words')} at minimum count {self.min_count}"),
            ("memory", str(self.memory)),
            ("disk", f"about {amount(self.peak_disk, 'B')} at the peak, {amount(self.kept_disk, 'B')} kept"),
            ("time", f"about {timedelta(seconds=round(self.seconds))} on {workers}"),
        ]


def estimate(corpus: Sequence[str] | None, run: str | os.PathLike[str], given: Mapping[str, Any]) -> Estimate:
    """Assumes that no finished work is reused, except the run's text where no corpus is given."""
    remembered = inherited_settings(Run(run), given).settings.group("input", "tokens", "method")
    settings = Settings.of({**given, **remembered})
    check_view(settings)
    tasks = ThreadTasks(settings.workers or CPU_COUNT, settings.memory or memory.default_budget(), settings)
    if settings.scheduler == "processes":
        memory.check_room_for_worker(least_worker_limit(settings), tasks.budget)
    check_min_memory(tasks, settings)
    if not names_corpus(corpus, settings):
        held = state.stored_text(Run.open(run))
        return _scaled(settings, tasks, len(held.sources), len(held.segments), held.tokens, [0])
    sources = gather(corpus, settings, run).sources
    files, sources = len(sources), _sized_sample(sources, settings)
    if unsized := [source.name for source in sources if source.size is None]:
        raise RsvError(f"--dry-run needs the size of the corpus, and that of {unsized[0]} is not known")
    works = [shards for part in plan(tasks, bundles(sources, settings), settings) for _, shards in part]
    sizes = [sum(shard.size for shard in shards) for shards in works]
    samples = [_sample(shards, settings) for shards in _spread(works)]
    read, tokens, seconds = (sum(column) for column in zip(*samples, strict=True))
    sizes = list(islice(cycle(sizes), len(sizes) * files // len(sources)))
    reading = [seconds / max(1, read) * size for size in sizes]
    return _scaled(settings, tasks, files, len(sizes), int(tokens / max(1, read) * sum(sizes)), reading)


def _sized_sample(sources: list[Source], settings: Settings) -> list[Source]:
    """All the sources; or, where each size would cost a request, a few that stand for the rest."""
    if not any(is_by_address(source.stamp) for source in sources):
        return sources
    sample, _ = find_sources([source.url for source in _spread(sources)], settings)
    return sample


def _spread(items: list[Item]) -> list[Item]:
    return items[:: -(-len(items) // _SAMPLED_SHARDS)]


def _sample(shards: Sequence[Shard], settings: Settings) -> tuple[int, int, float]:
    """The stored bytes, tokens and seconds of the start of one task's text."""
    settings = replace(settings, workers=1)  # so that all the work is on this thread's clock

    def read(limit: int) -> tuple[int, int, float]:
        steps: list[int] = []

        def up_to_limit(batches: Iterator[Batch]) -> Iterator[Batch]:
            for batch in batches:
                yield batch
                if sum(steps) >= limit:
                    return

        started = time.thread_time()
        segments = read_segments(shards, settings, ReadReport(), steps.append, watch=up_to_limit)
        tokens = sum(len(segment.tokens) - int(segment.counts[BOUNDARY]) for _, segment in segments)
        return sum(steps), tokens, time.thread_time() - started

    read(0)  # loads the kernels
    return read(_SAMPLED_BYTES)


def _scaled(
    settings: Settings, tasks: ThreadTasks, files: int, shards: int, tokens: int, reading: Sequence[float]
) -> Estimate:
    """`reading` has the seconds of each shard. A file that cannot be split is one, and may take longest."""
    min_count = settings.min_count or default_min_count(tokens)
    words = int(min(_WORDS * (tokens / min_count) ** _WORDS_GROWTH, settings.max_words or tokens))
    sizes = Sizes.guessed(settings, tokens, words)
    costs = [(stage.keep, stage.cost(settings, sizes)) for stage in STAGES if stage.applies(settings)]
    kept = _BYTES_PER_TOKEN * tokens + sum(cost.stored for keep, cost in costs if keep is not Keep.SCRATCH)
    scratch = sum(cost.stored for keep, cost in costs if keep is Keep.SCRATCH)
    work, steps = sum(cost.seconds for _, cost in costs), all_steps(settings, sizes, shards)
    room = (
        _on_processes(tasks, steps, settings)
        if settings.scheduler == "processes"
        else _on_threads(tasks, steps)
    )
    seconds = _START_SECONDS + max(sum(reading) / room.workers, *reading) + work / room.workers
    disk = int(kept + max(scratch, *(cost.transient for _, cost in costs))), int(kept)
    return Estimate(files, shards, tokens, min_count, words, room, *disk, seconds)


def _on_threads(tasks: ThreadTasks, steps: Sequence[Planned]) -> _Memory:
    peaks = [memory.peak(*planned, tasks.at_once(*planned)) for planned in steps]
    peaks += [kept_too for kept_too in map(memory.with_slack, peaks) if kept_too <= tasks.budget]
    return _Memory(tasks.workers, tasks.budget, max(tasks.needed(*planned) for planned in steps), max(peaks))


def _on_processes(tasks: ThreadTasks, steps: Sequence[Planned], settings: Settings) -> _Memory:
    each = max(least_worker_limit(settings), *(memory.worker_limit(*planned) for planned in steps))
    workers = memory.processes_fitting(each, tasks.workers, tasks.budget)
    peak = min(tasks.budget, memory.CLIENT + workers * memory.with_slack(each))
    return _Memory(workers, tasks.budget, memory.CLIENT + each, peak)
