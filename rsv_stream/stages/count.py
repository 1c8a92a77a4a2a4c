"""token ids → sparse blocks of counts.

`_count` is the plan. The text is cut into passages. A task counts a range of the words in one passage
(`_Counter.count`) and stores partial counts, and a tree of merges adds those up by ranges of words. The
kernels are in `method/counting.py`.
"""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from rsv_stream.corpus.batches import BOUNDARY, NO_TREE
from rsv_stream.errors import RsvError
from rsv_stream.limits import Limits
from rsv_stream.messages import listing
from rsv_stream.method import blocks, counting, thinning
from rsv_stream.method.contexts import LINE_REACH, SYNTACTIC_KINDS, USUAL_LINE, Contexts
from rsv_stream.method.counting import add_rows, translate
from rsv_stream.method.strings import Index, Strings
from rsv_stream.method.thinning import Spacing, kept_shares, thin
from rsv_stream.native.intrinsics import ID_BITS, STRIDE
from rsv_stream.runtime import memory
from rsv_stream.runtime.memory import WIDENING, Cost, Sizes, distinct_pairs
from rsv_stream.runtime.merge_tree import Merge, MergeTree, Piece, Series, level_sizes, pieces_of
from rsv_stream.runtime.stage import Job, Keep, Parts, Stage
from rsv_stream.runtime.tasks import Planned, Step, advance
from rsv_stream.settings import Settings
from rsv_stream.sparse import Array, Rows, narrowed, offsets_of, stack
from rsv_stream.stages.read import skips_trees
from rsv_stream.stages.views import counted_text
from rsv_stream.stages.vocabulary import Vocabulary
from rsv_stream.store.arrays import StoredArray
from rsv_stream.store.corpus import StoredCorpus, StoredSegment
from rsv_stream.store.parts import block_key, unpack
from rsv_stream.store.run import Record, Run

# Turns stored segments into a stream of word ids, with a margin where a sentence runs over its edge.

MARGIN = 256  # tokens; more than the widest window reaches, even through subsampling's longest drops
_ENOUGH_TASKS = 16  # from which on each task takes two segments


class TokenRange(NamedTuple):
    key: str
    start: int
    stop: int
    ends: bool  # no sentence goes on past it


@dataclass(frozen=True)
class CountInput:
    """What one task counts, and the text around it."""

    before: list[TokenRange]
    own: list[TokenRange]
    after: list[TokenRange]

    @property
    def length(self) -> int:
        return _length(self.own)


def count_inputs(segments: Sequence[StoredSegment], limits: Limits) -> list[CountInput]:
    """Consecutive segments, in groups that are as large as a task can hold: fewer groups merge faster."""
    edges, length = [0], 0
    few = sum(segment.length for segment in segments) < _ENOUGH_TASKS * limits.count_tokens
    most = limits.count_tokens if few else limits.count_tokens * 7 // 4
    for number, segment in enumerate(segments):
        if length and length + segment.length > most:
            edges.append(number)
            length = 0
        length += segment.length
    return [
        CountInput(
            list(_before(segments, start))[::-1],
            [TokenRange(each.key, 0, each.length, not each.continues) for each in segments[start:stop]],
            list(_after(segments, stop)),
        )
        for start, stop in zip(edges, [*edges[1:], len(segments)], strict=True)
    ]


def _before(segments: Sequence[StoredSegment], first: int) -> Iterator[TokenRange]:
    wanted = MARGIN
    while wanted > 0 and first and (segment := segments[first - 1]).continues:
        yield TokenRange(segment.key, max(0, segment.length - wanted), segment.length, False)
        wanted, first = wanted - segment.length, first - 1


def _after(segments: Sequence[StoredSegment], following: int) -> Iterator[TokenRange]:
    wanted = MARGIN
    while wanted > 0 and segments[following - 1].continues:
        segment = segments[following]
        yield TokenRange(segment.key, 0, min(wanted, segment.length), False)
        wanted, following = wanted - segment.length, following + 1


def _length(ranges: Sequence[TokenRange]) -> int:
    return sum(each.stop - each.start + each.ends for each in ranges)


def read_stream(
    run: Run, text: CountInput, words: Array, contexts: Contexts, skip_bad_trees: bool
) -> tuple[Array, slice, Array | None]:
    """The stream, the part of it that is the input's own, and the heads if the contexts need them."""
    ranges, index = [*text.before, *text.own, *text.after], Index(Strings.of(words))
    stream = np.empty(_length(ranges) + 2 * STRIDE, np.uint32)
    stream[:STRIDE] = stream[-STRIDE:] = contexts.boundary
    heads = np.zeros(len(stream), np.int32) if contexts.kind in SYNTACTIC_KINDS else None
    at = STRIDE
    for key, start, stop, ends in ranges:
        types, place = run.read(f"{key}/types"), slice(at, at + stop - start)
        run.array(f"{key}/tokens").read_into(stream[place], start)
        translate(stream[place], word_ids(index, types, contexts))
        if heads is not None:
            heads[place] = run.read(f"{key}/heads", start, stop)
            if (bad := np.flatnonzero(heads[place] == NO_TREE)).size:
                if not skip_bad_trees:
                    raise _no_tree(unpack(types), run.read(f"{key}/tokens", start + bad[0], stop))
                heads[at + bad], stream[at + bad] = 0, contexts.rare
        at = place.stop + ends
        stream[place.stop : at] = contexts.boundary
    first = STRIDE + _length(text.before)
    return stream, slice(first, first + text.length), heads


def word_ids(vocabulary: Index, types: Array, contexts: Contexts) -> Array:
    """For each type of a segment, what stands for it in a stream."""
    rows = vocabulary.find(Strings.of(types))
    table = np.where(rows < 0, contexts.rare, rows).astype(np.uint32)
    table[BOUNDARY] = contexts.boundary
    return table


def _no_tree(types: list[str], tokens: Array) -> RsvError:
    sentence = " ".join(types[token] for token in tokens[: min(40, np.argmax(tokens == BOUNDARY))])
    return RsvError(
        f"the sentence {sentence!r} is no tree: it has a cycle, or a head that is missing or out of range. "
        "Mend it, or leave such sentences out with --on-error skip"
    )


# Adds up stored partial counts of the same words. Runs within tasks.


@dataclass(frozen=True)
class _Input:
    """What a merge needs of one piece. Words are counted from the merge's first."""

    indices: StoredArray
    data: StoredArray
    first_entry: int
    first_word: int
    sizes: Array  # of its rows from that word on

    @classmethod
    def open(cls, run: Run, piece: Piece, merge: Merge, series_sizes: Array) -> Self:
        """Writes this piece's row lengths into `series_sizes`."""
        start, stop = max(piece.start, merge.start), min(piece.stop, merge.stop)
        indptr = run.read(f"{piece.key}/indptr", start - piece.start, stop - piece.start + 1)
        sizes = series_sizes[start - merge.start : stop - merge.start]
        sizes[:] = np.diff(indptr)
        arrays = run.array(f"{piece.key}/indices"), run.array(f"{piece.key}/data")
        return cls(*arrays, int(indptr[0]), start - merge.start, sizes)

    def entries(self, low: int, high: int) -> tuple[int, int]:
        """Where those of these words begin and end."""
        first, last = (int(self.sizes[: max(0, word - self.first_word)].sum()) for word in (low, high))
        return self.first_entry + first, self.first_entry + last


def merged(run: Run, merge: Merge, width: int) -> Iterator[Rows]:
    """The task's words, in as many parts as it takes to keep their inputs within bounds."""
    sizes = np.zeros((len(merge.inputs), merge.stop - merge.start), np.int32)
    inputs = [
        _Input.open(run, piece, merge, row)
        for series, row in zip(merge.inputs, sizes, strict=True)
        for piece in series
    ]
    for low, high in pairwise(
        blocks.cut(sizes.sum(axis=0), run.limits.merge_entries, run.limits.block_words)
    ):
        yield _summed(inputs, sizes[:, low:high], low, high, width)


def in_pieces(parts: Iterator[Rows], most_entries: int) -> Iterator[Rows]:
    """Joins small parts, so that the number of stored objects follows the counts, not the vocabulary."""
    waiting: list[Rows] = []
    for rows in parts:
        if waiting and sum(len(each.data) for each in (*waiting, rows)) > most_entries:
            yield stack(waiting)
            waiting.clear()
        waiting.append(rows)
    yield stack(waiting)


def _summed(inputs: Sequence[_Input], sizes: Array, low: int, high: int, width: int) -> Rows:
    offsets, filled = offsets_of(sizes.ravel()), 0
    kind = np.result_type(*(each.data.dtype for each in inputs))
    indices, data = np.empty(offsets[-1], np.uint32), np.empty(offsets[-1], kind)
    for each in inputs:
        first, last = each.entries(low, high)
        place = slice(filled, filled := filled + last - first)
        each.indices.read_into(indices[place], first)
        each.data.read_into(data[place], first)
    indptrs = offsets[np.arange(len(sizes))[:, None] * (high - low) + np.arange(high - low + 1)]
    return narrowed(add_rows(indptrs, indices, data, width))


_CONTEXT_SETTINGS = ("context", "window", "bag_words", "positional_words", "positional_weight")
_SCRATCH_IN_BLOCKS = ("matrix-", "sketch-", "factors-", "partial-")
# With so many passages, two tasks share each. Fewer make a short job, and more fill a large machine as it is.
_SHARED_PASSAGES = range(8, 33)
_SHARED_PAIRS = 10  # of a token; with fewer, reading a passage twice costs too large a part of counting it
_PAIRS_A_STORED_COUNT = 4  # that take as long to count as it takes to store
_SECONDS_PER_TOKEN, _SECONDS_PER_PAIR, _SECONDS_PER_MERGED, _BYTES_PER_ENTRY = 15e-9, 2.5e-9, 20e-9, 3.5


@dataclass(frozen=True)
class Counts:
    part: str
    contexts: Contexts
    edges: list[int]  # the first word of each block, and the number of words
    entries: list[int]  # of each block

    @classmethod
    def of(cls, parts: Parts) -> Self:
        contexts = Contexts.of(parts.job.settings.group("method"), Vocabulary.of(parts).words)
        record = parts.record("counts")
        return cls(parts.name("counts"), contexts, record["edges"], record["entries"])


def block_step(label: str, contexts: Contexts, entries: list[int], result: int = 0, shared: int = 0) -> Step:
    """A step whose tasks each weigh one block of counts."""
    needs = memory.weighing(max(entries), contexts)
    return Step(label, needs, entries, "counts", result, shared, "--max-words")


def refuse_unparsed(corpus: StoredCorpus, settings: Settings) -> None:
    unparsed = [source.name for source in corpus.sources if not source.parsed]
    if unparsed and settings.context in SYNTACTIC_KINDS:
        raise RsvError(
            f"--context {settings.context} needs dependency trees in CoNLL-U, and there are none in "
            f"{listing(unparsed)}: parse the text first (with UDPipe or Stanza), or use --context window"
        )


def _thinning(settings: Settings) -> tuple[float, int] | None:
    """The rate, and the seed if there is a draw."""
    return (settings.subsample, settings.seed * (settings.thinning == "draw")) if settings.subsample else None


def expected_counts(settings: Settings, frequencies: Array, share: float = 1) -> Array:
    """The non-zero counts that each word is expected to have in a share of the text."""
    contexts = Contexts.of(settings.group("method"), len(frequencies))
    if contexts.kind == "mixed":
        return blocks.expected_mixed_entries(frequencies * share, contexts)
    if settings.subsample and not contexts.thinned:
        thresholds = thinning.keep_thresholds(frequencies, settings.subsample, contexts)
        frequencies = frequencies * (thresholds[: contexts.words] / 2**32)
    return blocks.expected_entries(frequencies * share, contexts)


def effective_frequencies(parts: Parts) -> Array:
    """The words' frequencies, raised where their lines are all contexts and are longer than usual."""
    frequencies, text = parts.job.run.read(f"{parts.name('vocabulary')}/frequencies"), counted_text(parts)
    if parts.job.settings.context != "line":
        return frequencies
    length = text.tokens / max(1, sum(source.sentences for source in text.sources))
    return frequencies * max(1, min(length, 2 * LINE_REACH) / USUAL_LINE)


def _counting(contexts: Contexts, lengths: list[int], limits: Limits) -> Step:
    needs = memory.counting(max(lengths), contexts, limits)
    return Step("counting contexts", needs, lengths, "tokens", lower="--max-words")


def _merging(contexts: Contexts, limits: Limits, series: int, merges: Sequence[object]) -> Step:
    needs = memory.merging(contexts, limits, series)
    return Step("adding up counts", needs, [1] * len(merges), "blocks", lower="--max-words")


def _count(job: Job, part: str, parts: Parts) -> Record:
    settings, limits, vocabulary = job.settings, job.settings.limits, Vocabulary.of(parts)
    text = counted_text(parts)
    refuse_unparsed(text, settings)
    contexts = Contexts.of(settings.group("method"), vocabulary.words)
    if settings.subsample and contexts.kind in SYNTACTIC_KINDS:
        raise RsvError(
            f"--subsample would break the trees of --context {contexts.kind}: give --subsample none"
        )
    if contexts.spaced and contexts.rare >= 2**ID_BITS:
        raise RsvError("these contexts allow 33 million words: give --max-words, or raise --min-count")
    counter = _Counter(job.run, vocabulary.part, contexts, _thinning(settings), skips_trees(settings))
    inputs, frequencies = count_inputs(text.segments, limits), effective_frequencies(parts)

    def make_leaves(leaves: str) -> list[Series]:
        ranges = word_ranges(settings, frequencies, len(inputs))
        works = [
            (f"{leaves}/passage-{number:06}-{words.start}-{words.stop}", each, words)
            for number, each in enumerate(inputs)
            for words in ranges
        ]
        step = _counting(contexts, [each.length for _, each, _ in works], limits)
        step = replace(step, sizes=[each.length / len(ranges) for _, each, _ in works])
        records = iter(job.tasks.map(counter.count, works, step))
        return [[piece for _ in ranges for piece in pieces_of(next(records))] for _ in inputs]

    edges = word_edges(settings, frequencies)
    identity, step = (part, [each.own for each in inputs]), partial(_merging, contexts, limits, len(inputs))
    tree = MergeTree(job, identity, len(inputs), make_leaves, edges, counter.merge_to_pieces, step, WIDENING)
    top = tree.top()
    final = edges(top, 1)
    merges = [Merge.of(block_key(part, number), *span, top) for number, span in enumerate(pairwise(final))]
    entries = [record["entries"] for record in job.tasks.map(counter.merge_to_block, merges, step(merges))]
    tree.remove()
    _remove_other_cuts(job, part, merges)
    return {"edges": final, "entries": entries, "unit": contexts.unit, "width": contexts.size}


def _remove_other_cuts(job: Job, part: str, merges: Sequence[Merge]) -> None:
    """Counts that are mended may have been cut elsewhere before, and so may the scratch made of them."""
    for key in {f"{part}/{name}" for name in job.run.members(part)} - {merge.key for merge in merges}:
        job.run.remove(key)
    for other in job.run.parts():
        if other.startswith(_SCRATCH_IN_BLOCKS) and other not in job.spent:
            job.remove(other)


def word_ranges(settings: Settings, frequencies: Array, passages: int) -> list[range]:
    """The words of a passage's tasks. Where two share it, they take about equally long.

    Halving the passage instead would cost more, since both halves would store the same frequent cells.
    """
    contexts = Contexts.of(settings.group("method"), len(frequencies))
    if passages not in _SHARED_PASSAGES or contexts.per_token < _SHARED_PAIRS:
        return [range(contexts.words)]
    stored = passages * expected_counts(settings, frequencies, 1 / passages)
    work = np.cumsum(contexts.per_token * frequencies + _PAIRS_A_STORED_COUNT * stored)
    middle = int(np.searchsorted(work, work[-1] / 2))
    return [words for words in (range(middle), range(middle, contexts.words)) if words]


def word_edges(settings: Settings, frequencies: Array) -> Callable[[Sequence[Series], float], list[int]]:
    """Where the counts of a share of the text are cut. All groups of a level have the same share."""

    @cache
    def at(share: float) -> list[int]:
        return blocks.block_edges(expected_counts(settings, frequencies, share), settings.limits, share < 1)

    return lambda _, share: at(share)


@dataclass(frozen=True)
class _Counter:
    """The tasks of this stage."""

    run: Run
    vocabulary: str
    contexts: Contexts
    thinning: tuple[float, int] | None  # subsampling's rate and seed
    skip_bad_trees: bool

    def count(self, work: tuple[str, CountInput, range]) -> Record:
        key, text, words = work
        return self.run.once(key, lambda: self._write_pieces(key, words.start, self._counted(text, words)))

    def merge_to_pieces(self, merge: Merge) -> Record:
        parts = in_pieces(merged(self.run, merge, self.contexts.size), self.run.limits.piece_entries)
        return self.run.once(merge.key, lambda: self._write_pieces(merge.key, merge.start, parts))

    def merge_to_block(self, merge: Merge) -> Record:
        record, words = self.run.record(merge.key), [merge.start, merge.stop]
        if record and record.get("words") == words:  # another release may have cut other blocks
            return record
        if record:
            self.run.remove(merge.key)
        rows = stack(list(self._final(merge)))
        record = {"words": words, "entries": len(rows.data)}
        return self.run.write_rows(merge.key, rows, self.contexts.size, record)

    def _final(self, merge: Merge) -> Iterator[Rows]:
        """Thinning by weights comes last, so that only whole totals are rounded."""
        kept, start = self._kept() if self.contexts.thinned else None, merge.start
        for rows in merged(self.run, merge, self.contexts.size):
            yield rows if kept is None else narrowed(thin(rows, kept[start:], kept, self.contexts))
            start += rows.height

    def _frequencies(self) -> Array:
        return self.run.read(f"{self.vocabulary}/frequencies")

    def _kept(self) -> Array:
        return kept_shares(self._frequencies(), self.thinning[0] if self.thinning else None, self.contexts)

    def _counted(self, text: CountInput, words: range) -> Iterator[Rows]:
        vocabulary = self.run.read(f"{self.vocabulary}/words")
        stream, own, heads = read_stream(self.run, text, vocabulary, self.contexts, self.skip_bad_trees)
        if self.thinning and not self.contexts.thinned:
            thresholds = thinning.keep_thresholds(self._frequencies(), self.thinning[0], self.contexts)
            stream, own = thinning.subsample(stream, own, thresholds, self.thinning[1], self.contexts)
        spacing = Spacing.of(self.contexts, self._kept()) if self.contexts.spaced else None
        return counting.count(
            stream, own, words, self.contexts, self.run.limits.piece_entries, heads, spacing
        )

    def _write_pieces(self, key: str, start: int, parts: Iterator[Rows]) -> Record:
        pieces, scratch = [], copy(self.run)
        # A merge wants only a little of a piece, and must read whole chunks.
        scratch.limits = replace(scratch.limits, chunk_bytes=scratch.limits.chunk_bytes // 2)
        for rows in parts:
            advance(0)  # a chance to stop
            pieces.append(Piece(f"{key}/{start}", start, start + rows.height, len(rows.data)))
            scratch.write_rows(pieces[-1].key, narrowed(rows), self.contexts.size, {})
            start += rows.height
            del rows  # or it would stay in memory while the next is made
        return {"pieces": pieces}


def _identity(settings: Settings, parts: Parts) -> list[Any]:
    method = settings.context, settings.window, _thinning(settings), skips_trees(settings)
    return [parts.name("vocabulary"), *method]


def _steps(settings: Settings, sizes: Sizes) -> list[Planned]:
    series = 2 * sizes.tokens // sizes.count_tokens + 1  # at most, since two neighbouring tasks overfill one
    return [
        (_counting(sizes.contexts, [sizes.count_tokens], settings.limits), sizes.blocks),
        (_merging(sizes.contexts, settings.limits, series, sizes.entries), sizes.blocks),
    ]


def _cost(settings: Settings, sizes: Sizes) -> Cost:
    levels = level_sizes(max(1, -(-sizes.tokens // sizes.count_tokens)), WIDENING * settings.limits.fan_in)
    merged = [series * distinct_pairs(sizes.pairs / series) for series in levels]
    seconds = _SECONDS_PER_TOKEN * sizes.tokens + _SECONDS_PER_PAIR * sizes.pairs
    seconds += _SECONDS_PER_MERGED * sum(merged)
    return Cost(seconds, _BYTES_PER_ENTRY * sizes.nonzeros, _BYTES_PER_ENTRY * sum(merged[:2]))


def _check(job: Job, parts: Parts) -> None:
    if not sum(parts.record("counts")["entries"]):
        remedy = "give --subsample none" if job.settings.subsample else "lower --min-count"
        raise RsvError(f"no word of the vocabulary has a context: {remedy}, or give more text")


COUNTS = Stage(
    name="counts",
    label="count",
    reads=("vocabulary",),
    settings=(*_CONTEXT_SETTINGS, "subsample", "thinning", "seed"),
    keep=Keep.WITH_TEXT,
    make=_count,
    steps=_steps,
    cost=_cost,
    identity=_identity,
    check=_check,
    describe=lambda record: {"entries": sum(record["entries"])},
)
