"""token ids → vocabulary. Types are summed in partitions of their hashes, so no task holds them all."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, Self

import numpy as np

from rsv_stream.corpus.normalise import Spelling
from rsv_stream.errors import RsvError
from rsv_stream.io import tables
from rsv_stream.io.outputs import from_cell
from rsv_stream.limits import Limits
from rsv_stream.messages import warn
from rsv_stream.method.strings import Index, Strings, falling, leading
from rsv_stream.runtime import memory
from rsv_stream.runtime.memory import Cost
from rsv_stream.runtime.merge_tree import Merge, MergeTree, Piece, Series, pieces_of
from rsv_stream.runtime.stage import Job, Keep, Parts, Stage
from rsv_stream.runtime.tasks import Step, advance
from rsv_stream.settings import Settings
from rsv_stream.sparse import Array
from rsv_stream.stages.views import counted_content, counted_text, views_of
from rsv_stream.store.corpus import StoredSegment
from rsv_stream.store.parts import VIEWS, pack, unpack
from rsv_stream.store.run import Record, Run, part_name

# Orders the words of all partitions. Under --max-words it holds that many, and a few partitions more.

_BYTES_PER_TYPE = 32  # long strings weigh more


def most_frequent(text: Array, counts: Array, most: int | None) -> tuple[Array, Array]:
    """The words that would be ranked first, in no order, and their counts."""
    if most is None or len(counts) <= most:
        return text, counts
    types = Strings.of(text)
    rows = leading(types, counts, most)
    return types.take(rows), counts[rows]


def weight(types: int, size: int) -> int:
    """Of so many strings with `size` bytes in all, in short strings."""
    return types + size // _BYTES_PER_TYPE


def long_weight(text: Array) -> int:
    """What the long words add to a weight of two for each word."""
    lengths = np.diff(np.flatnonzero(text == ord("\n")), prepend=-1)
    return -(-int(np.maximum(lengths - _BYTES_PER_TYPE, 0).sum()) // _BYTES_PER_TYPE)


def rank(job: Job, part: str, pieces: Sequence[Piece], most: int | None, long_words: int) -> Record:
    """`long_words` is the `long_weight` of all pieces, since the longest words may be the ones that stay."""
    held, batches = sum(piece.size for piece in pieces), [pieces]
    if most:
        largest = max(1, *(piece.size for piece in pieces))
        room = max(largest, job.settings.limits.partition_types // 2)
        together = room // largest
        batches = [pieces[start : start + together] for start in range(0, len(pieces), together)]
        held = min(held, 2 * most + long_words + room)
    return job.tasks.one(
        partial(_rank, job.run, part, batches, most),
        Step("ranking words", memory.ranking(held), lower="--max-words"),
    )


def _rank(run: Run, part: str, batches: Sequence[Sequence[Piece]], most: int | None) -> Record:
    text, counts = np.empty(0, np.uint8), np.empty(0, np.int64)
    for pieces in batches:
        advance(0)  # a chance to stop
        text = np.concatenate([text, *(run.read(f"{piece.key}/types") for piece in pieces)])
        counts = np.concatenate([counts, *(run.read(f"{piece.key}/counts") for piece in pieces)])
        text, counts = most_frequent(text, counts, most)
    types = Strings.of(text)
    order = falling(types, counts)
    run.write_arrays(part, {"words": types.take(order), "frequencies": counts[order]})
    return {"words": len(order), "unseen": int((counts == 0).sum())}


_LABEL = "counting words"
_SECONDS_PER_TOKEN = 5e-9
_KEYS = 1 << 32  # a type's key is the top half of its hash


@dataclass(frozen=True)
class Vocabulary:
    part: str
    words: int

    @classmethod
    def of(cls, parts: Parts) -> Self:
        return cls(parts.name("vocabulary"), parts.record("vocabulary")["words"])


@dataclass(frozen=True)
class _Rule:
    min_count: int
    max_words: int | None
    wordlist: str | None  # the part that holds a fixed list


def default_min_count(tokens: int) -> int:
    """5 up to ten million tokens and the paper's 100 from a billion, with a power law between."""
    return round(5 * math.pow(20, min(1, math.log10(max(tokens, 1e7) / 1e7) / 2)))


def min_count_of(parts: Parts) -> int:
    given = parts.job.settings.min_count
    return given or (0 if parts.wordlist else default_min_count(counted_text(parts).tokens))


def _identity(settings: Settings, parts: Parts) -> list[Any]:
    min_count = settings.min_count if views_of(parts) else min_count_of(parts)  # a view's size takes work
    return [counted_content(parts), min_count, settings.max_words, parts.wordlist]


def _check(job: Job, parts: Parts) -> None:
    record, min_count = parts.record("vocabulary"), min_count_of(parts)
    if job.settings.min_count is None and not parts.wordlist:
        tokens = counted_text(parts).tokens
        job.say(f"minimum count {min_count}, chosen for {tokens:,} tokens (--min-count sets it)")
    if not record["words"]:
        raise RsvError(
            f"no word occurs {min_count} times or more (the most frequent: {record['highest']:,}): "
            "lower --min-count, or give more text"
        )
    if record["unseen"]:
        warn(f"{record['unseen']:,} words of the vocabulary never occur, so their vectors mean nothing")
    if job.settings.dim >= record["words"]:
        remedy = "Lower --dim or --min-count, or give more text"
        if _mostly_numbers(job.run, parts.name("vocabulary")):
            remedy = "All numbers count as one word: if they are ids, give --no-fold-numbers or --preset ids"
        raise RsvError(
            f"--dim {job.settings.dim} is more than the matrix has: {record['words']:,} words give at most "
            f"{record['words'] - 1:,} dimensions. {remedy}"
        )


def _mostly_numbers(run: Run, part: str) -> bool:
    frequencies = run.read(f"{part}/frequencies")
    return unpack(run.read(f"{part}/words"))[0] == "<num>" and bool(3 * frequencies[0] > frequencies.sum())


def _build(job: Job, part: str, parts: Parts) -> Record:
    return count_words(job, part, counted_text(parts).segments, min_count_of(parts), parts.wordlist)


def count_words(
    job: Job, part: str, segments: Sequence[StoredSegment], min_count: int, wordlist: str | None = None
) -> Record:
    """Write the part's `words` and `frequencies`, and return its record."""
    rule = _Rule(min_count, job.settings.max_words, wordlist)
    leaves = [[Piece(each.key, 0, _KEYS, weight(each.types, each.type_bytes))] for each in segments]
    keys = [segment.key for segment in segments]
    limits, merge = job.settings.limits, partial(_tally, job.run, None)
    edges, step = partial(partition_edges, limits), partial(_step, limits)
    tree = MergeTree(job, ("types", keys), len(leaves), lambda _: leaves, edges, merge, step)
    top, scratch = tree.top(), part_name("partial", part, keys)
    merges = [Merge.of(f"{scratch}/{start}-{stop}", start, stop, top) for start, stop in pairwise(edges(top))]
    records = job.tasks.map(partial(_tally, job.run, rule), merges, step(merges))
    kept = [piece for record in records for piece in pieces_of(record)]
    # Where a record does not tell, all its words may be long.
    long_words = sum(each.get("long", piece.size) for each, piece in zip(records, kept, strict=True))
    record = rank(job, part, kept, rule.max_words, long_words)
    tree.remove()
    job.spent.append(scratch)
    return {
        **record,
        "types": sum(each["types"] for each in records),
        "highest": max(each["highest"] for each in records),
    }


def partition_edges(limits: Limits, group: Sequence[Series], share: float = 1) -> list[int]:
    count = -(-sum(piece.size for series in group for piece in series) // limits.partition_types)
    return [number * _KEYS // count for number in range(count + 1)]


def _step(limits: Limits, merges: Sequence[Merge]) -> Step:
    sizes = [
        sum(
            piece.size
            * (min(piece.stop, merge.stop) - max(piece.start, merge.start))
            // (piece.stop - piece.start)
            for series in merge.inputs
            for piece in series
        )
        for merge in merges
    ]
    return Step(_LABEL, memory.tallying(limits), sizes, "types")


def _within(text: Array, counts: Array, merge: Merge) -> tuple[Array, Array]:
    types = Strings.of(text)
    keys = types.hashes >> np.uint64(32)
    is_word = np.diff(types.starts) > 1  # the empty type is the sentence boundary
    rows = np.flatnonzero((keys >= merge.start) & (keys < merge.stop) & is_word)
    return types.take(rows), counts[rows]


def _summed(run: Run, merge: Merge, wordlist: str | None) -> tuple[Strings, Array, Array, int]:
    """A partition's types, the rows and counts of those that may be words, and how many types occur."""
    keys = [piece.key for series in merge.inputs for piece in series]
    parts = [_within(run.read(f"{key}/types"), run.read(f"{key}/counts"), merge) for key in keys]
    listed = run.read(f"{wordlist}/words") if wordlist else None
    if listed is not None:
        parts.append(_within(listed, np.zeros(len(listed), np.int64), merge))
    types = Strings.of(np.concatenate([text for text, _ in parts]))
    rows, numbers = types.distinct()
    counts = np.zeros(len(rows), np.int64)
    np.add.at(counts, numbers, np.concatenate([amounts for _, amounts in parts]))
    wanted = slice(None) if listed is None else Index(Strings.of(listed)).find(types)[rows] >= 0
    return types, rows[wanted], counts[wanted], int(np.count_nonzero(counts))


def _tally(run: Run, rule: _Rule | None, merge: Merge) -> Record:
    """Sum one partition's counts. At the top of the tree, where they are final, the rule picks the words."""

    def make() -> Record:
        types, rows, counts, occurring = _summed(run, merge, rule.wordlist if rule else None)
        summary = {"types": occurring, "highest": int(counts.max(initial=0))}
        if rule:
            rows, counts = rows[counts >= rule.min_count], counts[counts >= rule.min_count]
        text, key = types.take(rows), f"{merge.key}/piece"
        del types, rows  # the next call makes its own
        if rule and rule.max_words:
            text, counts = most_frequent(text, counts, rule.max_words)
            summary["long"] = long_weight(text)
        run.write(key, {}, {"types": text, "counts": counts})
        return {**summary, "pieces": [Piece(key, merge.start, merge.stop, weight(len(counts), len(text)))]}

    return run.once(merge.key, make)


VOCABULARY = Stage(
    name="vocabulary",
    label="vocabulary",
    reads=VIEWS,
    settings=("min_count", "max_words"),
    keep=Keep.WITH_TEXT,
    make=_build,
    steps=lambda settings, sizes: [(Step(_LABEL, memory.tallying(settings.limits)), sizes.blocks)],
    cost=lambda _, sizes: Cost(_SECONDS_PER_TOKEN * sizes.tokens),
    identity=_identity,
    check=_check,
    describe=lambda record: {"words": record["words"]},
)


# The user's own list of words: `--vocabulary FILE`.


def read_wordlist(settings: Settings) -> list[str] | None:
    """The words of a list or of a table, such as an exported vocabulary."""
    if settings.vocabulary is None:
        return None
    try:
        table = tables.read_table(settings.vocabulary, tables.DELIMITERS + " ")
    except RsvError as error:
        raise RsvError(f"cannot read the vocabulary: {error}") from None
    fields = (re.sub(" +", "_", from_cell(entry)) for entry in tables.entries(table))  # as a phrase is spelt
    spelling = Spelling.of(vars(settings))
    form_of = spelling.of_token if settings.format in ("tokens", "conllu", "trees") else spelling.of_word
    words = set(map(form_of, fields)) - {"<s>", "</s>"}
    if not words:
        raise RsvError(f"the vocabulary {table.name} is empty: it needs a word on each line")
    return sorted(words)


def store_wordlist(run: Run, words: list[str]) -> str:
    part = part_name("wordlist", words)
    run.write(part, {}, {"words": pack(words)})
    return part
