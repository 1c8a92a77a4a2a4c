"""token ids → sparse blocks. Each task counts its own text, and the partial counts are merged by word."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise
from typing import Any, Self

from rsv_stream.errors import RsvError
from rsv_stream.limits import Limits
from rsv_stream.messages import listing
from rsv_stream.method import blocks, counting, subsampling
from rsv_stream.method.contexts import LINE_REACH, SYNTACTIC_KINDS, USUAL_LINE, Contexts
from rsv_stream.method.thinning import Spacing, kept_shares, thin
from rsv_stream.native.windows import ID_BITS
from rsv_stream.runtime import memory
from rsv_stream.runtime.job import Job
from rsv_stream.runtime.memory import WIDENING
from rsv_stream.runtime.merge_tree import Merge, MergeTree, Piece, Series, level_sizes, pieces_of
from rsv_stream.runtime.sizes import Cost, Sizes, distinct_pairs
from rsv_stream.runtime.stage import Keep, Parts, Stage
from rsv_stream.runtime.tasks import Planned, Step, advance
from rsv_stream.settings import Settings
from rsv_stream.sparse import Array, Rows, narrowed, stack
from rsv_stream.stages.count.inputs import CountInput, count_inputs, read_stream
from rsv_stream.stages.count.partial_counts import in_pieces, merged
from rsv_stream.stages.read.bundling import skips_trees
from rsv_stream.stages.view.text import counted_text
from rsv_stream.stages.vocabulary.stage import Vocabulary
from rsv_stream.store.corpus import StoredCorpus
from rsv_stream.store.counts import block_key
from rsv_stream.store.run import Record, Run

_CONTEXT_SETTINGS = ("context", "window", "bag_words", "positional_words", "positional_weight")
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
        thresholds = subsampling.keep_thresholds(frequencies, settings.subsample, contexts)
        frequencies = frequencies * (thresholds[: contexts.words] / 2**32)
    return blocks.expected_entries(frequencies * share, contexts)


def line_factor(settings: Settings, text: StoredCorpus) -> float:
    """How many times the usual number of contexts a token has, where its whole line counts."""
    if settings.context != "line":
        return 1
    length = text.tokens / max(1, sum(source.sentences for source in text.sources))
    return max(1, min(length, 2 * LINE_REACH) / USUAL_LINE)


def _counting(contexts: Contexts, lengths: list[int], limits: Limits) -> Step:
    needs = memory.counting(max(lengths), contexts, limits)
    return Step("counting contexts", needs, lengths, "tokens", lower="--max-words")


def _merging(contexts: Contexts, limits: Limits, merges: Sequence[object]) -> Step:
    needs = memory.merging(contexts, limits)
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
    inputs = count_inputs(text.segments, limits)

    def make_leaves(leaves: str) -> list[Series]:
        step = _counting(contexts, [each.length for each in inputs], limits)
        keyed = [(f"{leaves}/passage-{number:06}", each) for number, each in enumerate(inputs)]
        return [pieces_of(record) for record in job.tasks.map(counter.count, keyed, step)]

    edges = word_edges(settings, job.run.read(f"{vocabulary.part}/frequencies") * line_factor(settings, text))
    identity, step = (part, [each.own for each in inputs]), partial(_merging, contexts, limits)
    tree = MergeTree(job, identity, len(inputs), make_leaves, edges, counter.merge_to_pieces, step, WIDENING)
    top = tree.top()
    final = edges(top, 1)
    merges = [Merge.of(block_key(part, number), *span, top) for number, span in enumerate(pairwise(final))]
    entries = [record["entries"] for record in job.tasks.map(counter.merge_to_block, merges, step(merges))]
    tree.remove()
    return {"edges": final, "entries": entries, "unit": contexts.unit, "width": contexts.size}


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

    def count(self, work: tuple[str, CountInput]) -> Record:
        key, text = work
        return self.run.once(key, lambda: self._write_pieces(key, 0, self._counted(text)))

    def merge_to_pieces(self, merge: Merge) -> Record:
        parts = in_pieces(merged(self.run, merge, self.contexts.size), self.run.limits.piece_entries)
        return self.run.once(merge.key, lambda: self._write_pieces(merge.key, merge.start, parts))

    def merge_to_block(self, merge: Merge) -> Record:
        return self.run.record(merge.key) or self._write(merge.key, stack(list(self._final(merge))))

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

    def _counted(self, text: CountInput) -> Iterator[Rows]:
        words = self.run.read(f"{self.vocabulary}/words")
        stream, own, heads = read_stream(self.run, text, words, self.contexts, self.skip_bad_trees)
        if self.thinning and not self.contexts.thinned:
            thresholds = subsampling.keep_thresholds(self._frequencies(), self.thinning[0], self.contexts)
            stream, own = subsampling.subsample(stream, own, thresholds, self.thinning[1], self.contexts)
        spacing = Spacing.of(self.contexts, self._kept()) if self.contexts.spaced else None
        return counting.count(stream, own, self.contexts, self.run.limits.piece_entries, heads, spacing)

    def _write_pieces(self, key: str, start: int, parts: Iterator[Rows]) -> Record:
        pieces = []
        for rows in parts:
            advance(0)  # a chance to stop
            pieces.append(Piece(f"{key}/{start}", start, start + rows.height, len(rows.data)))
            self._write(pieces[-1].key, narrowed(rows))
            start += rows.height
            del rows  # or it would stay in memory while the next is made
        return {"pieces": pieces}

    def _write(self, key: str, rows: Rows) -> Record:
        return self.run.write_rows(key, rows, self.contexts.size, {"entries": len(rows.data)})


def _identity(settings: Settings, parts: Parts) -> list[Any]:
    method = settings.context, settings.window, _thinning(settings), skips_trees(settings)
    return [parts.name("vocabulary"), *method]


def _steps(settings: Settings, sizes: Sizes) -> list[Planned]:
    return [
        (_counting(sizes.contexts, [sizes.count_tokens], settings.limits), sizes.blocks),
        (_merging(sizes.contexts, settings.limits, sizes.entries), sizes.blocks),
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
