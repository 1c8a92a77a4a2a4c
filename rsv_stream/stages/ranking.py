"""Orders the words of all partitions. Under --max-words it holds that many, and a few partitions more."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from rsv_stream.method.blocks import cut
from rsv_stream.method.strings import Strings
from rsv_stream.sparse import Array
from rsv_stream.stages import memory
from rsv_stream.stages.job import Job
from rsv_stream.stages.merge_tree import Piece
from rsv_stream.stages.tasks import Step, advance
from rsv_stream.store.run import Record, Run


def most_frequent(text: Array, counts: Array, most: int | None) -> tuple[Array, Array]:
    """The words that would be ranked first, in no order, and their counts."""
    if most is None or len(counts) <= most:
        return text, counts
    types = Strings.of(text)
    rows = types.leading(counts, most)
    return types.take(rows), counts[rows]


def rank(job: Job, part: str, pieces: Sequence[Piece], most: int | None, word_weight: float) -> Record:
    """`word_weight` is what an average word adds to the size of a piece."""
    sizes = [piece.size for piece in pieces]
    spans = list(pairwise(cut(np.array(sizes), memory.PARTITION_TYPES // 2, len(sizes))))
    held = sum(sizes)
    if most:
        held = min(held, math.ceil(most * word_weight) + max(sum(sizes[start:stop]) for start, stop in spans))
    batches = [pieces[start:stop] for start, stop in spans] if most else [pieces]
    task = partial(_rank, job.run, part, batches, most)
    return job.tasks.one(task, Step("vocabulary", memory.ranking(held)))


def _rank(run: Run, part: str, batches: Sequence[Sequence[Piece]], most: int | None) -> Record:
    text, counts = np.empty(0, np.uint8), np.empty(0, np.int64)
    for pieces in batches:
        advance(0)  # a chance to stop
        text = np.concatenate([text, *(run.read(f"{piece.key}/types") for piece in pieces)])
        counts = np.concatenate([counts, *(run.read(f"{piece.key}/counts") for piece in pieces)])
        text, counts = most_frequent(text, counts, most)
    types = Strings.of(text)
    order = types.falling(counts)
    run.write_arrays(part, {"words": types.take(order), "frequencies": counts[order]})
    return {"words": len(order), "unseen": int((counts == 0).sum())}
