"""The transformed matrix, stored for one reduction so that its passes need not weigh it again."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Self

import numpy as np

from rsv_stream.method.contexts import Contexts
from rsv_stream.method.weighting import Transform, column_sums, without_zeros
from rsv_stream.runtime import memory
from rsv_stream.runtime.memory import Cost
from rsv_stream.runtime.stage import Job, Keep, Parts, Stage
from rsv_stream.runtime.tasks import Step, advance
from rsv_stream.settings import Settings
from rsv_stream.sparse import Array, Rows
from rsv_stream.stages.count import Counts, block_step
from rsv_stream.stages.tune import Values, tuned_transform
from rsv_stream.store.parts import block_key
from rsv_stream.store.run import Record, Run

_FEWEST_TASKS, _ENOUGH_TASKS = 8, 128
_ENTRIES_A_CONTEXT = 75  # with fewer, sending a task's sum to another worker costs a good part of making it
_WORDS_A_DIMENSION = 10  # in a sample, at least
_BLOCKS_A_TASK = 8  # on average, at most
_SECONDS_PER_ENTRY, _BYTES_PER_ENTRY = 20e-9, 7
LOWER = "--dim, --contexts or --max-words"  # for less memory in a pass


@dataclass(frozen=True)
class Matrix:
    """What a task needs to read it."""

    run: Run
    part: str

    def block(self, number: int) -> Rows:
        advance(0)  # a chance to stop
        return self.run.read_rows(block_key(self.part, number))

    def totals(self, number: int) -> Array:
        """Each word's sum of counts."""
        return self.run.read(f"{block_key(self.part, number)}/totals")

    def means(self) -> Array:
        return self.run.read(f"{self.part}/means")


@dataclass(frozen=True)
class Passes:
    """How a pass over the matrix is cut into tasks. That fixes the order of its sums."""

    matrix: Matrix
    entries: list[int]
    edges: list[int]
    contexts: int
    every: int = 1  # a pass takes one in so many blocks

    @classmethod
    def of(cls, parts: Parts) -> Self:
        matrix, counts = Matrix(parts.job.run, parts.name("matrix")), Counts.of(parts)
        return cls(matrix, counts.entries, counts.edges, parts.record("selection")["contexts"])

    @cached_property
    def groups(self) -> list[range]:
        groups = block_groups(self.taken, np.diff(self.edges)[self.blocks], self.contexts)
        return [self.blocks[each.start : each.stop] for each in groups]

    def sample(self, settings: Settings, least: int = 0) -> Self:
        """Evenly spread blocks that are enough for a rough fit, and that have `least` entries or more."""
        return replace(self, every=sampling_step(settings, sum(self.entries), self.edges[-1], least))

    @property
    def blocks(self) -> range:
        return range(self.every // 2, len(self.entries), self.every)

    @property
    def taken(self) -> list[int]:
        return [self.entries[number] for number in self.blocks]

    def step(self, label: str, needs: int, result: int = 0) -> Step:
        sizes = [sum(self.entries[number] for number in group) for group in self.groups]
        return Step(label, needs, sizes, "values", result, lower=LOWER)


def sampling_step(settings: Settings, entries: float, words: int, least: int = 0) -> int:
    """One in how many blocks a rough fit takes. In a huge matrix a block has few words, and it needs many."""
    least = max(least, settings.limits.start_blocks * settings.limits.block_entries)
    return max(1, min(int(entries // least), words // (_WORDS_A_DIMENSION * settings.dim)))


def most_groups(entries: Sequence[int], contexts: int) -> int:
    """Each task returns a sum as large as the basis, and must have enough work to earn that."""
    earned = min(sum(entries) // (_ENTRIES_A_CONTEXT * contexts), _ENOUGH_TASKS)
    return min(len(entries), max(_FEWEST_TASKS, earned, -(-len(entries) // _BLOCKS_A_TASK)))


def block_groups(entries: Sequence[int], heights: Array, contexts: int) -> list[range]:
    """Consecutive blocks, in groups that take about equally long."""
    count = most_groups(entries, contexts)
    if count == len(entries):
        return [range(number, number + 1) for number in range(len(entries))]
    weights = (np.array(entries) + 1) ** 0.75 * heights**0.25  # a sparse block's entries miss the cache more
    places = (np.cumsum(weights) - weights / 2) * count // weights.sum()  # of each block's middle
    edges = [0, *(np.flatnonzero(np.diff(places)) + 1).tolist(), len(entries)]
    return [range(start, stop) for start, stop in pairwise(edges)]


def _step(contexts: Contexts, entries: list[int], selected: int) -> Step:
    return block_step("weighting counts", contexts, entries, memory.column_sums(selected))


def _store(job: Job, part: str, parts: Parts) -> Record:
    values, entries = Values.of(parts), Counts.of(parts).entries
    write = partial(_write_block, values, tuned_transform(parts), part)
    finish = partial(_write_means, job.run, part, values.contexts.words)
    step = _step(values.contexts, entries, values.selection.contexts)
    return dict(job.tasks.fold(write, range(len(entries)), operator.add, step, finish))


def _write_block(values: Values, transform: Transform, part: str, number: int) -> Array:
    run, key, width = values.run, block_key(part, number), values.selection.contexts
    if run.record(key):
        return column_sums(run.read_rows(key), width)
    rows, totals = values.weighting().weigh_and_sum(values.counts_of(number))
    rows = without_zeros(rows)
    rows = rows._replace(data=transform.apply(rows.data).astype(np.float32, copy=False))
    run.write_arrays(key, {"totals": totals / values.contexts.unit})
    run.write_rows(key, rows, width, {})
    return column_sums(rows, width)


def _write_means(run: Run, part: str, words: int, sums: Array) -> Record:
    run.write_arrays(part, {"means": sums / words})
    return {}


MATRIX = Stage(
    name="matrix",
    label="transform",
    reads=("tuning",),
    settings=(),
    keep=Keep.SCRATCH,
    make=_store,
    steps=lambda _, sizes: [(_step(sizes.contexts, sizes.entries, sizes.selected), sizes.blocks)],
    cost=lambda _, sizes: Cost(_SECONDS_PER_ENTRY * sizes.nonzeros, _BYTES_PER_ENTRY * sizes.nonzeros),
)
