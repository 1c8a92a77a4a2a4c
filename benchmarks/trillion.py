"""Builds the plan and the Dask graphs of a job of a trillion tokens, without running it, and counts tasks.

The corpus is assumed: Zipfian words, and types and non-zero counts that grow as they do on Wikipedia.

python benchmarks/trillion.py [--tokens N] [--words N]
"""

import argparse
import functools
import operator
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from itertools import pairwise

import numpy as np

from rsv_stream.limits import Limits
from rsv_stream.method import blocks
from rsv_stream.method.contexts import Contexts
from rsv_stream.runtime.merge_tree import Merge, Piece, Series, plan_level
from rsv_stream.runtime.tasks import Step, folded, mapped
from rsv_stream.settings import Settings
from rsv_stream.stages.count import count_inputs, word_edges
from rsv_stream.stages.matrix import block_groups
from rsv_stream.stages.vocabulary import partition_edges
from rsv_stream.store.corpus import StoredSegment

SHARD_TOKENS, SHARD_TYPES, TYPES_GROWTH = 6_100_000, 180_000, 0.65
LIMITS = Limits()


def report(label: str, items: Sequence[object], summed: bool = False) -> None:
    started = time.perf_counter()
    work = mapped(print, items, Step(label, 0), nullcontext)
    graph = dict((folded(work, operator.add, nullcontext) if summed else work).__dask_graph__())
    seconds = time.perf_counter() - started
    print(f"{label:<22}{len(items):>10,} tasks{len(graph):>12,} graph nodes{seconds:7.1f} s")


def tree(label: str, series: list[Series], edges: Callable, size: Callable[[Merge, int], int]) -> list[Merge]:
    """Plan every level. `size` gives a merge's output, from the number of leaves below it."""
    leaves, level = len(series), 0
    while len(series) > LIMITS.fan_in:
        groups, level = plan_level("partial", series, edges, LIMITS.fan_in), level + 1
        report(f"{label}, level {level}", [merge for group in groups for merge in group])
        below = leaves // len(groups)
        series = [
            [Piece(each.key, each.start, each.stop, size(each, below)) for each in group] for group in groups
        ]
    top = [Merge.of("top", *span, series) for span in pairwise(edges(series, 1))]
    report(f"{label}, top", top)
    return top


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokens", type=float, default=1e12)
    parser.add_argument("--words", type=int, default=2_000_000, help="as --max-words")
    args = parser.parse_args()
    shards = range(int(args.tokens // SHARD_TOKENS))
    segments = [StoredSegment(f"text/{number}", SHARD_TOKENS, SHARD_TYPES, 0, False) for number in shards]
    report("read", shards)

    def types(merge: Merge, below: int) -> int:
        return int(SHARD_TYPES * below**TYPES_GROWTH * (merge.stop - merge.start) / 2**32)

    tree(
        "vocabulary",
        [[Piece(each.key, 0, 2**32, each.types)] for each in segments],
        functools.partial(partition_edges, LIMITS),
        types,
    )
    shares = 1 / (np.arange(args.words) + 2.7) ** 1.15
    frequencies, contexts = (
        (args.tokens * shares / shares.sum()).astype(np.int64),
        Contexts("left", 1, args.words),
    )
    work = count_inputs(segments, LIMITS)
    report("count", work)
    leaves = [[Piece("passage", 0, args.words, 0)] for _ in work]
    top = tree("merge", leaves, word_edges(Settings(), frequencies), lambda *_: 0)
    summed = functools.partial(report, summed=True)
    summed("entropy, θ, transform", top)
    summed("each SVD pass", block_groups([LIMITS.block_entries] * len(top), Settings().contexts))
    print(f"at most {blocks.expected_entries(frequencies, contexts).sum():,} non-zero counts")


if __name__ == "__main__":
    main()
