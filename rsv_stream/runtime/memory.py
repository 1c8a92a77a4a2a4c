"""How large a job is, what each kind of task needs at its peak in bytes, and the budget held against that."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

import psutil

from rsv_stream.errors import RsvError
from rsv_stream.limits import Limits
from rsv_stream.method.contexts import SYNTACTIC_KINDS, Contexts
from rsv_stream.method.reduction import sketch_width
from rsv_stream.settings import Settings


@dataclass(frozen=True)
class Step:
    """What is known of a set of tasks before they run."""

    label: str  # what the tasks do, in a user's words
    memory: int  # the peak of one task, in bytes
    sizes: Sequence[float] | None = None  # each task's share of the work, for progress; None: not shown
    unit: str = "tasks"
    result: int = 0  # the size of a partial sum, several of which wait to be added
    shared: int = 0  # what the step holds once, however many tasks run
    lower: str = ""  # the flags that make it need less memory

    @property
    def fan_in(self) -> int:
        """How many partial sums one task adds. For small ones, a task costs a cluster more than the sum."""
        return 8 if self.result < 2 * MB else 2

    def alone(self) -> "Step":
        """For one short task with the same needs."""
        return Step(self.label, self.memory, lower=self.lower)


Planned = tuple[Step, int]  # and the number of its tasks


MB = 1_000_000
AT_START = "A large vocabulary needs more"


@dataclass(frozen=True)
class MemoryLimit:
    name: str
    size: int

    def __str__(self) -> str:
        return f"{self.name} is {self.size / MB:.0f}MB"

    def require(self, needed: int, step: Step, advice: str = "") -> None:
        if needed <= self.size:
            return
        instead = f", unless you lower {step.lower}" if step.lower else ""
        more = f". {advice}" if advice else ""
        raise RsvError(
            f"{self}, which is too little for {step.label}: "
            f"it must be at least {as_budget(needed)}{instead}{more}"
        )


def as_budget(size: int) -> str:
    return f"{math.ceil(size / MB)}MB"


BASELINE = 550 * MB  # the interpreter with Numba and Dask, and dask-ml
CLIENT = 550 * MB  # a client and scheduler that run no task, and dask-ml
USABLE = 0.8  # a Dask worker pauses at this share of its limit
_BUFFERS = 12 * MB  # chunks on their way to and from the store
_SLACK = 3
WIDENING = 2  # of the fan-in, where counts are merged: a level less saves a third of the writing

# Assumed until the corpus is known.
TASKS_AT_START = 8
USUAL_WORDS = 100_000


def reading(limits: Limits) -> int:
    return 11 * limits.segment_tokens + 200 * limits.segment_types + _BUFFERS


def tallying(limits: Limits) -> int:
    return 80 * limits.partition_types + 50 * limits.segment_types + _BUFFERS


def ranking(words: int) -> int:
    return 100 * words + _BUFFERS


def counting(tokens: int, contexts: Contexts, limits: Limits) -> int:
    per_token = 28 if contexts.kind in SYNTACTIC_KINDS else 8 if contexts.thinned else 12
    entries = min(limits.piece_entries + contexts.size, tokens * contexts.per_token)
    return per_token * tokens + 16 * entries + 80 * contexts.words + 8 * contexts.size + _BUFFERS


def merging(contexts: Contexts, limits: Limits, series: int) -> int:
    """A part is summed while the earlier ones wait. Its inputs are gone by the time all are joined."""
    # One task may cover most words.
    fan_in = min(series, WIDENING * limits.fan_in)
    rows = 16 * fan_in * limits.block_words + (4 * fan_in + 40) * contexts.words
    return 8 * limits.merge_entries + 20 * contexts.size + 24 * limits.block_entries + rows + _BUFFERS


def weighing(entries: int, contexts: Contexts) -> int:
    return 32 * entries + 32 * contexts.size + _BUFFERS


def context_sums(contexts: Contexts) -> int:
    return 24 * contexts.size


def column_sums(contexts: int) -> int:
    return 8 * contexts


def verifying(read_at_once: int) -> int:
    return read_at_once + _BUFFERS


def sample(settings: Settings, words: int) -> int:
    """The distinct values of 100 dimensions, in all partial sums together, since those share no word.

    A word has a dozen of them at most on average. Most coincide, if they are whole counts or rounded.
    """
    coincide = settings.weighting in ("raw", "pwc", "tf-idf", "tf-icf") or settings.pmi_scale == "auto"
    return 200 * (min(words, USUAL_WORDS) if coincide else words)


def basis(settings: Settings, contexts: int) -> int:
    return 4 * contexts * max(32, sketch_width(settings.dim, contexts, settings.refine > 0))


def reducing(entries: int, settings: Settings, contexts: int) -> int:
    """A block, the basis, and either a sum of its size or the block's vectors."""
    size = basis(settings, contexts)
    return 8 * entries + size + max(size, 20 * settings.limits.block_words * settings.dim) + _BUFFERS


def worker_limit(step: Step, count: int) -> int:
    return int(peak(step, min(count, 2), 1) / USABLE)  # Dask moves other partial sums to disk


def check_room_for_worker(each: int, budget: int) -> None:
    MemoryLimit("--memory", budget).require(CLIENT + each, Step("a worker process", each), AT_START)


def processes_fitting(each: int, workers: int, budget: int) -> int:
    """How many workers with a limit of `each` run beside the client."""
    return max(1, min(workers, (budget - CLIENT) // each))


def peak(step: Step, count: int, at_once: int) -> int:
    """Of a process that runs `at_once` of a step's `count` tasks. Sums wait on each level of a fold."""
    levels = max(1, int(math.log2(count))) / math.log2(step.fan_in)
    paired = step.fan_in - 2  # while one task adds them
    waiting = math.ceil(levels * (step.fan_in - 1)) + paired + min(at_once, count) - 1
    return BASELINE + min(at_once, count) * step.memory + waiting * step.result + step.shared


def fitting(step: Step, count: int, workers: int, budget: int) -> int:
    """How many of a step's tasks run at once."""
    return next((many for many in range(workers, 1, -1) if peak(step, count, many) <= budget), 1)


def with_slack(projected: int) -> int:
    """What a process may come to if it keeps freed memory for reuse, since gaps arise in that."""
    return BASELINE + _SLACK * (projected - BASELINE)


def default_budget(
    membership: Path = Path("/proc/self/cgroup"), groups: Path = Path("/sys/fs/cgroup")
) -> int:
    """Half of what the machine allows, or its container or batch job."""
    allowed = [psutil.virtual_memory().total]
    for path in _cgroup_limits(membership, groups):
        with suppress(OSError, ValueError):  # absent, or "max"
            allowed.append(int(path.read_text()))
    return int(min(allowed)) // 2


def _cgroup_limits(membership: Path, root: Path) -> list[Path]:
    """The limit files of this process's control group and of those above it, in versions 2 and 1."""
    paths: list[Path] = []
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, group = line.split(":", 2)
        groups = [Path(group.lstrip("/")), *Path(group.lstrip("/")).parents]
        if not controllers:
            paths += [root / name / "memory.max" for name in groups]
        elif "memory" in controllers.split(","):
            paths += [root / "memory" / name / "memory.limit_in_bytes" for name in groups]
    return paths


# How large a job is, as far as that is known or guessed, and what a stage costs at that size.

_ENTRIES, _ENTRIES_GROWTH = 3.7, 0.8  # fitted to English Wikipedia


@dataclass(frozen=True)
class Sizes:
    tokens: int
    contexts: Contexts
    selected: int  # contexts
    count_tokens: int  # of the longest counting task
    entries: list[int]  # non-zero counts in each block

    @classmethod
    def of(cls, settings: Settings, tokens: int, words: int, count_tokens: int, entries: list[int]) -> Self:
        contexts = Contexts.of(settings.group("method"), words)
        return cls(tokens, contexts, min(int(settings.contexts), contexts.size), count_tokens, entries)

    @classmethod
    def guessed(cls, settings: Settings, tokens: int = 0, words: int = USUAL_WORDS) -> Self:
        """Before the vocabulary is known: every task is taken to be as large as the limits allow."""
        settings = replace(settings, **settings.grown(tokens))  # type: ignore[arg-type]
        limits, words = settings.limits, min(words, settings.max_words or words)
        entries = distinct_pairs(tokens * Contexts.of(settings.group("method"), words).per_token)
        blocks = max(TASKS_AT_START, int(entries / limits.block_entries + words / limits.block_words))
        return cls.of(settings, tokens, words, limits.count_tokens, [limits.block_entries] * blocks)

    @property
    def words(self) -> int:
        return self.contexts.words

    @property
    def blocks(self) -> int:
        return len(self.entries)

    @property
    def pairs(self) -> int:
        return self.tokens * self.contexts.per_token

    @property
    def nonzeros(self) -> float:
        return distinct_pairs(self.pairs)


def distinct_pairs(pairs: float) -> float:
    return float(_ENTRIES * pairs**_ENTRIES_GROWTH)


class Cost(NamedTuple):
    """For `--dry-run`. The stages' figures are fitted to English Wikipedia."""

    seconds: float = 0  # on one core
    stored: float = 0  # bytes of the stage's part
    transient: float = 0  # further bytes, which are gone when the stage ends
