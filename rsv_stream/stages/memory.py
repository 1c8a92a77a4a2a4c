"""What each kind of task needs at its peak, in bytes, and the budget that is held against it."""

import math
from contextlib import suppress
from pathlib import Path

import psutil

from rsv_stream.errors import RsvError
from rsv_stream.method.blocks import MOST_ENTRIES, MOST_WORDS
from rsv_stream.method.contexts import SYNTACTIC_KINDS, Contexts
from rsv_stream.method.reduction import sketch_width
from rsv_stream.settings import Settings
from rsv_stream.stages.tasks import Step

MB = 1_000_000
BASELINE = 430 * MB  # the interpreter with Numba, Dask and dask-ml loaded
CLIENT = 250 * MB  # a client and scheduler that run no task
_BUFFERS = 12 * MB  # chunks on their way to and from the store

# These bound a task whatever the size of the corpus. No result depends on them.
SEGMENT_TOKENS = 8_000_000
SEGMENT_TYPES = 600_000
PARTITION_TYPES = 1_000_000
PIECE_ENTRIES = 3_000_000
MERGE_ENTRIES = 5_000_000
FAN_IN = 16


def encoding() -> int:
    return 12 * SEGMENT_TOKENS + 200 * SEGMENT_TYPES + _BUFFERS


def tallying() -> int:
    return 130 * PARTITION_TYPES + 60 * SEGMENT_TYPES + _BUFFERS


def ranking(words: int) -> int:
    return 100 * words + _BUFFERS


def counting(tokens: int, contexts: Contexts) -> int:
    per_token = 28 if contexts.kind in SYNTACTIC_KINDS else 12
    entries = min(PIECE_ENTRIES + contexts.size, tokens * contexts.per_token)
    return per_token * tokens + 16 * entries + 80 * contexts.words + 8 * contexts.size + _BUFFERS


def merging(contexts: Contexts) -> int:
    return 20 * (MERGE_ENTRIES + contexts.size) + 24 * MOST_ENTRIES + 16 * FAN_IN * MOST_WORDS + _BUFFERS


def weighing(entries: int, contexts: Contexts) -> int:
    return 44 * entries + 32 * contexts.size + _BUFFERS


def basis(settings: Settings, contexts: int) -> int:
    return 4 * contexts * max(32, sketch_width(settings.dim, contexts))


def reducing(entries: int, settings: Settings, contexts: int) -> int:
    return 8 * entries + 2 * basis(settings, contexts) + 20 * MOST_WORDS * settings.dim + _BUFFERS


def least_steps(settings: Settings) -> list[Step]:
    """The steps whose needs are known before any text is read."""
    contexts = Contexts(settings.context, settings.window, min(settings.contexts, 100_000))
    selected = min(settings.contexts, contexts.size)
    return [
        Step("read", encoding()),
        Step("count", max(counting(SEGMENT_TOKENS, contexts), merging(contexts))),
        Step("svd", reducing(MOST_ENTRIES, settings, selected), result=basis(settings, selected)),
    ]


def least_worker_limit(settings: Settings) -> int:
    return int(1.3 * max(peak(step, 2, 1) for step in least_steps(settings)))


def peak(step: Step, count: int, at_once: int) -> int:
    """Of a process that runs `at_once` of a step's `count` tasks. One sum waits on each level of the tree."""
    waiting = math.ceil(math.log2(count)) + 1
    return BASELINE + min(at_once, count) * step.memory + waiting * step.result


def refuse_unless_within(budget: int, needed: int, what: str, limit: str) -> None:
    if needed > budget:
        raise RsvError(
            f"{limit} is {budget / MB:.0f}MB, which is too little for {what}: "
            f"it must be at least {math.ceil(needed / MB)}MB"
        )


def default_budget() -> int:
    """Half of what the machine allows, or its container or batch job."""
    allowed = [psutil.virtual_memory().total]
    for path in _cgroup_limits(Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")):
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
