"""Merges many sorted series in a tree of bounded fan-in. Types and counts are both reduced this way.

A series covers a range of keys (hashes, or words) with a few stored pieces. A task merges one stretch of
keys from one group of series, so neither its memory nor the stored objects grow as shards × blocks.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from rsv_stream.runtime.stage import Job
from rsv_stream.runtime.tasks import Step
from rsv_stream.store.run import Record, part_name


class Piece(NamedTuple):
    key: str
    start: int
    stop: int
    size: int


Series = list[Piece]


@dataclass(frozen=True)
class Merge:
    """One task: where its result goes, its stretch of keys, and the pieces of each series that reach it."""

    key: str
    start: int
    stop: int
    inputs: list[Series]
    cuts: Sequence[int] = ()  # where a task of a very large level cuts its stretch into several merges

    @classmethod
    def of(
        cls, key: str, start: int, stop: int, group: Sequence[Series], cuts: Sequence[int] = ()
    ) -> "Merge":
        return cls(key, start, stop, [reaching(series, start, stop) for series in group], cuts)

    def split(self) -> list["Merge"]:
        spans = pairwise([self.start, *self.cuts, self.stop])
        return [Merge.of(f"{self.key}-{start}-{stop}", start, stop, self.inputs) for start, stop in spans]


def reaching(series: Series, start: int, stop: int) -> Series:
    """The pieces that hold some of these keys."""
    first = bisect_right(series, start, key=attrgetter("stop"))
    return series[first : bisect_left(series, stop, key=attrgetter("start"))]


def pieces_of(record: Record) -> Series:
    return [Piece(*piece) for piece in record["pieces"]]


def level_sizes(leaves: int, fan_in: int) -> list[int]:
    """How many series each level has, down to one that a single group can take."""
    sizes = [leaves]
    while sizes[-1] > fan_in:
        sizes.append(-(-sizes[-1] // fan_in))
    return sizes


@dataclass(frozen=True)
class MergeTree:
    job: Job
    identity: object  # all that the leaves depend on
    leaves: int
    make_leaves: Callable[[str], list[Series]]  # given a part to store them in
    edges: Callable[[Sequence[Series], float], list[int]]  # of a group, and its share of all series
    merge: Callable[[Merge], Record]
    step: Callable[[Sequence[Merge]], Step]
    widening: int = 1  # times the usual fan-in

    def top(self) -> list[Series]:
        """At most `fan_in` series, for the caller's own last merge."""
        return self._level(len(level_sizes(self.leaves, self._fan_in)) - 1)

    def remove(self) -> None:
        """Once the stage has its record: a crash before that must find the top again."""
        self.job.spent.append(self._part(len(level_sizes(self.leaves, self._fan_in)) - 1))

    @property
    def _fan_in(self) -> int:
        return self.widening * self.job.settings.limits.fan_in

    def _part(self, level: int) -> str:
        return part_name("partial", self.identity, self._fan_in, level)

    def _level(self, level: int) -> list[Series]:
        part = self._part(level)
        record = self.job.run.once(
            part, lambda: {"series": self._merged(level) if level else self.make_leaves(part)}
        )
        if level:
            self.job.remove(self._part(level - 1))
        return [[Piece(*piece) for piece in series] for series in record["series"]]

    def _merged(self, level: int) -> list[Series]:
        groups = self._plan(self._part(level), self._level(level - 1))
        merges = [merge for group in groups for merge in group]
        records = iter(self.job.tasks.map(partial(_merge_all, self.merge), merges, self.step(merges)))
        return [[piece for _ in group for piece in pieces_of(next(records))] for group in groups]

    def _plan(self, part: str, below: Sequence[Series]) -> list[list[Merge]]:
        """The tasks that make each series of the next level. The client could not plan millions of merges."""
        count, plan = -(-len(below) // self._fan_in), []
        for number in range(count):
            group = below[number * len(below) // count : (number + 1) * len(below) // count]
            edges, key = self.edges(group, 1 / count), f"{part}/merge-{number:06}"
            each = -(-(len(edges) - 1) // max(1, self.job.settings.limits.most_tasks // count))
            spans = (edges[first : first + each + 1] for first in range(0, len(edges) - 1, each))
            plan.append([Merge.of(key, span[0], span[-1], group, span[1:-1]) for span in spans])
        return plan


def _merge_all(merge: Callable[[Merge], Record], task: Merge) -> Record:
    return {"pieces": [piece for each in task.split() for piece in merge(each)["pieces"]]}
