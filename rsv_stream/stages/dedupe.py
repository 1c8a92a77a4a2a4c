"""text → the same text with only the first of each long sentence: `--dedupe`.

One tree sorts the sentences by hash and keeps the first place of each hash. A second sorts those places
back into the order of the text. A place is a segment's number in the top half, and a position below.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

import numpy as np

from rsv_stream.corpus.batches import BOUNDARY
from rsv_stream.limits import Limits
from rsv_stream.method.hashing import LEAST_TOKENS, sentence_hash, sentence_hashes
from rsv_stream.method.phrases import combined
from rsv_stream.method.strings import Strings
from rsv_stream.model.phrases import filtered
from rsv_stream.runtime.memory import Cost, Sizes
from rsv_stream.runtime.merge_tree import Merge, MergeTree, Series, pieces_of
from rsv_stream.runtime.stage import Job, Keep, Parts, Stage
from rsv_stream.runtime.tasks import Planned, advance
from rsv_stream.settings import Settings
from rsv_stream.sparse import Array
from rsv_stream.stages import views
from rsv_stream.stages.count import TokenRange, refuse_unparsed
from rsv_stream.stages.views import (
    Rewritten,
    TextSegment,
    compares_trees,
    counted_text,
    rewrite,
    rewriting_cost,
    rewriting_step,
    text_identity,
)
from rsv_stream.store.corpus import StoredCorpus, StoredSegment
from rsv_stream.store.run import Record, Run

_HASHING, _SORTING, _DROPPING = "hashing sentences", "finding duplicates", "dropping duplicates"
_SECONDS_PER_TOKEN, _SCRATCH_PER_TOKEN = 15e-9, 2


@dataclass
class _Sentences:
    """How a segment's sentences lie: whole ones from `start` to `stop`, and on each side part of another."""

    key: str
    number: int
    start: int
    stop: int
    earlier: int | None = None  # the place of a long sentence that began before this segment
    last: list[TokenRange] = field(default_factory=list)  # all of a long one that goes on after it

    def place(self, position: int) -> int:
        return self.number << 32 | position


def _unique(job: Job, part: str, parts: Parts) -> Record:
    before, limits = counted_text(parts, "unique"), job.settings.limits
    refuse_unparsed(before, job.settings)
    segments = before.segments
    lengths = [segment.length for segment in segments]
    step = rewriting_step(_HASHING, limits, lengths)
    crossed = [each.continues or segments[number - 1].continues for number, each in enumerate(segments)]
    keys = [each.key for each, wanted in zip(segments, crossed, strict=True) if wanted]
    ends = dict(
        zip(keys, job.tasks.map(partial(_outer_boundaries, job.run), keys, step.alone()), strict=True)
    )
    layouts = _layouts(segments, ends)

    def hashed(leaves: str) -> list[Series]:
        task = partial(_hash_segment, job.run, leaves, compares_trees(job.settings))
        return [pieces_of(record) for record in job.tasks.map(task, layouts, step)]

    by_hash = views.table_tree(job, _SORTING, (part, "hashes"), len(segments), hashed)
    by_place = _place_tree(job, part, by_hash, lengths)
    top = by_place.top()
    extras = [(each, _places_in(each.number, top), _earlier_places(each, top)) for each in layouts]
    after, _ = rewrite(job, part, before, _without_copies, extras, rewriting_step(_DROPPING, limits, lengths))
    by_hash.remove()
    by_place.remove()
    gone = {"sentences": _sentences(before) - _sentences(after), "tokens": before.tokens - after.tokens}
    return asdict(after) | {"duplicates": gone}


def _sentences(corpus: StoredCorpus) -> int:
    return sum(source.sentences for source in corpus.sources)


def _outer_boundaries(run: Run, key: str) -> tuple[int, int] | None:
    found = np.flatnonzero(run.read(f"{key}/tokens") == BOUNDARY)
    return (int(found[0]), int(found[-1])) if len(found) else None


def _layouts(segments: Sequence[StoredSegment], ends: dict[str, tuple[int, int] | None]) -> list[_Sentences]:
    layouts = [_Sentences(each.key, number, 0, each.length) for number, each in enumerate(segments)]
    crossing: list[list[tuple[_Sentences, TokenRange]]] = []  # the sentences that lie in several segments
    is_open = False
    for segment, layout in zip(segments, layouts, strict=True):
        first, last = ends.get(segment.key) or (segment.length, -1)
        if is_open:
            crossing[-1].append((layout, TokenRange(segment.key, 0, first, False)))
            layout.start = first
        if segment.continues and (last >= 0 or not is_open):
            crossing.append([(layout, TokenRange(segment.key, last + 1, segment.length, False))])
            layout.stop = last + 1
        is_open = segment.continues
    for sentence in crossing:
        (owner, *others), ranges = zip(*sentence, strict=True)
        if sum(each.stop - each.start for each in ranges) >= LEAST_TOKENS:
            owner.last = list(ranges)
            for other in others:
                other.earlier = owner.place(owner.stop)
    return layouts


def _hashable(run: Run, key: str, start: int, stop: int, trees: bool) -> tuple[Array, Array]:
    """Some of a segment's ids, and a hash for each id."""
    advance(0)  # a chance to stop
    tokens, hashes = run.read(f"{key}/tokens", start, stop), Strings.of(run.read(f"{key}/types")).hashes
    if not trees:
        return tokens, hashes
    hashes = np.r_[hashes[:1], hashes[tokens] + run.read(f"{key}/heads", start, stop).astype(np.uint64)]
    return np.arange(1, len(hashes), dtype=np.uint32) * (tokens != BOUNDARY), hashes


def _hash_segment(run: Run, part: str, trees: bool, layout: _Sentences) -> Record:
    def make() -> Record:
        whole = _hashable(run, layout.key, layout.start, layout.stop, trees)
        rows = sentence_hashes(*whole, layout.place(layout.start))
        del whole
        if layout.last:
            parts = (_hashable(run, each.key, each.start, each.stop, trees) for each in layout.last)
            last = sentence_hash((hashes[tokens] for tokens, hashes in parts), layout.place(layout.stop))
            rows = np.concatenate([rows, last])
        return {"pieces": [views.write_piece(run, key, combined(rows, add=False))]}

    return run.once(key := f"{part}/segment-{layout.number:06}", make)


def _place_tree(job: Job, part: str, by_hash: MergeTree, lengths: Sequence[int]) -> MergeTree:
    merges, limits = views.last_merges(by_hash, ""), job.settings.limits

    def first_places(leaves: str) -> list[Series]:
        step = views.merging_step(_SORTING, limits, merges)
        return list(map(pieces_of, job.tasks.map(partial(_first_places, job.run, leaves), merges, step)))

    identity = (part, "places", [merge.key for merge in merges])
    edges = partial(_segment_edges, lengths, limits)
    return views.table_tree(job, _SORTING, identity, len(merges), first_places, edges=edges)


def _first_places(run: Run, part: str, merge: Merge) -> Record:
    def make() -> Record:
        return {"pieces": [views.write_piece(run, key, np.sort(views.merged(run, merge)[:, 2:], axis=0))]}

    return run.once(key := part + merge.key, make)


def _segment_edges(lengths: Sequence[int], limits: Limits, _: Sequence[Series], share: float) -> list[int]:
    """Ranges of segments that cannot have too many places, since each takes a long sentence."""
    parts = np.cumsum(lengths) * share // (LEAST_TOKENS * views.rows_at_once(limits))
    return [0, *(np.flatnonzero(np.diff(parts)) + 1).tolist(), views.KEYS]


def _places_in(number: int, top: Sequence[Series]) -> Merge:
    return Merge.of("", number, number + 1, top)


def _earlier_places(layout: _Sentences, top: Sequence[Series]) -> Merge | None:
    return None if layout.earlier is None else _places_in(layout.earlier >> 32, top)


def _without_copies(run: Run, old: TextSegment, extra: tuple[_Sentences, Merge, Merge | None]) -> Rewritten:
    (layout, own, earlier), documents = extra, old.documents(run)
    segment = old.read(run, documents.starts)
    starts = np.r_[0, np.flatnonzero(segment.tokens == BOUNDARY) + 1]
    stays = np.diff(starts, append=len(segment.tokens) + 1) <= LEAST_TOKENS
    stays[-1] &= not layout.last
    firsts = views.merged(run, own)[:, 0].astype(np.int64) - layout.place(0)
    stays[np.searchsorted(starts, firsts)] = True
    if earlier:
        stays[0] = layout.earlier in views.read_rows(run, earlier)
    keep = np.repeat(stays, np.diff(starts, append=len(segment.tokens)))
    return Rewritten(filtered(segment, keep), documents, {})


def _identity(settings: Settings, parts: Parts) -> list[Any]:
    return [text_identity(parts, "unique"), compares_trees(settings)]


def _steps(settings: Settings, sizes: Sizes) -> list[Planned]:
    steps = rewriting_step(_DROPPING, settings.limits), views.merging_step(_SORTING, settings.limits)
    return [(step, sizes.blocks) for step in steps]


def _cost(settings: Settings, sizes: Sizes) -> Cost:
    seconds, stored, _ = rewriting_cost(sizes)
    return Cost(seconds + _SECONDS_PER_TOKEN * sizes.tokens, stored, _SCRATCH_PER_TOKEN * sizes.tokens)


UNIQUE = Stage(
    name="unique",
    label="dedupe",
    reads=("subset",),
    settings=("dedupe",),
    keep=Keep.WITH_TEXT,
    make=_unique,
    steps=_steps,
    cost=_cost,
    applies=lambda settings: settings.dedupe,
    identity=_identity,
    describe=lambda record: {"duplicates": record["duplicates"]},
)
