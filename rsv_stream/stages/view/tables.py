"""Sorted tables in the store, and the tree that merges them. Ranges count the top half of a row's key."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from rsv_stream.limits import Limits
from rsv_stream.method.tables import combined
from rsv_stream.runtime.job import Job
from rsv_stream.runtime.merge_tree import Merge, MergeTree, Piece, Series
from rsv_stream.runtime.tasks import Step
from rsv_stream.sparse import Array
from rsv_stream.store.run import Record, Run

KEYS = 1 << 32
_BYTES_PER_ROW = 80  # as it is read, joined, ordered and combined


def rows_at_once(limits: Limits) -> int:
    return limits.merge_entries // 5


def merging_step(label: str, limits: Limits, merges: Sequence[object] = (), more: int = 0) -> Step:
    needs = _BYTES_PER_ROW * rows_at_once(limits) + 3 * limits.fan_in * limits.chunk_bytes + more
    return Step(label, needs, [1] * len(merges), "parts")


def write_piece(run: Run, task: str, rows: Array, start: int = 0, stop: int = KEYS) -> Piece:
    """Its record has the first key of each chunk, so that a range is read without the rest."""
    key = f"{task}/{start}"
    array = run.create(f"{key}/rows", rows.shape, rows.dtype)
    array.write(rows)
    run.write(key, {"firsts": (rows[:: array.chunk_rows, 0] >> 32).tolist(), "members": ["rows"]})
    return Piece(key, start, stop, len(rows))


def between(keys: Array, start: int, stop: int) -> slice:
    """Where a range lies among sorted keys."""
    return slice(*(bisect_left(keys, edge << 32, key=int) for edge in (start, stop)))


def read_rows(run: Run, merge: Merge) -> Array:
    """The merge's range of each of its pieces, one after the other."""
    parts = []
    for piece in (piece for series in merge.inputs for piece in series):
        firsts, array = run.need(piece.key)["firsts"], run.array(f"{piece.key}/rows")
        first, last = max(0, bisect_left(firsts, merge.start) - 1), bisect_left(firsts, merge.stop)
        rows = array.read(first * array.chunk_rows, last * array.chunk_rows)
        parts.append(rows[between(rows[:, 0], merge.start, merge.stop)])
    return np.concatenate(parts)


def even_edges(count: int) -> list[int]:
    count = max(1, count)
    return [number * KEYS // count for number in range(count + 1)]


def hash_edges(limits: Limits, group: Sequence[Series], share: float = 1) -> list[int]:
    """For keys that are spread evenly."""
    return even_edges(-(-sum(piece.size for series in group for piece in series) // rows_at_once(limits)))


def table_tree(
    job: Job,
    label: str,
    identity: object,
    leaves: int,
    make_leaves: Callable[[str], list[Series]],
    add: bool = False,
    edges: Callable[[Sequence[Series], float], list[int]] | None = None,
) -> MergeTree:
    """Equal rows are `combined` on every level, so no range grows with how often a key occurs."""
    limits, merge = job.settings.limits, partial(_merge, job.run, add)
    step = partial(merging_step, label, limits)
    return MergeTree(job, identity, leaves, make_leaves, edges or partial(hash_edges, limits), merge, step)


def last_merges(tree: MergeTree, part: str) -> list[Merge]:
    """Each has all rows of its range."""
    top = tree.top()
    return [
        Merge.of(f"{part}/{start}-{stop}", start, stop, top) for start, stop in pairwise(tree.edges(top, 1))
    ]


def merged(run: Run, merge: Merge, add: bool = False) -> Array:
    return combined(read_rows(run, merge), add, runs=True)


def _merge(run: Run, add: bool, merge: Merge) -> Record:
    def make() -> Record:
        return {"pieces": [write_piece(run, merge.key, merged(run, merge, add), merge.start, merge.stop)]}

    return run.once(merge.key, make)
