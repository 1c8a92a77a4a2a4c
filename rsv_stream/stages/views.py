"""What the view stages (--where, --dedupe and --phrases) share.

This tells which text a later stage reads, rewrites stored text segment by segment, and merges the sorted
tables that these stages keep in the store.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import groupby, pairwise, takewhile
from typing import Any, NamedTuple, TypeVar

import numpy as np

from rsv_stream.corpus.batches import BOUNDARY, SYNTAX_ARRAYS, Documents, Segment, Syntax
from rsv_stream.corpus.items import fields_line
from rsv_stream.errors import RsvError
from rsv_stream.limits import Limits
from rsv_stream.method.contexts import SYNTACTIC_KINDS
from rsv_stream.method.phrases import combined
from rsv_stream.runtime import memory
from rsv_stream.runtime.memory import Cost, Sizes
from rsv_stream.runtime.merge_tree import Merge, MergeTree, Piece, Series
from rsv_stream.runtime.stage import Job, Parts
from rsv_stream.runtime.tasks import Step
from rsv_stream.settings import Settings
from rsv_stream.sparse import Array, offsets_of
from rsv_stream.store.corpus import (
    StoredCorpus,
    StoredDocuments,
    StoredSegment,
    StoredText,
    document_arrays,
    read_documents,
)
from rsv_stream.store.parts import VIEWS
from rsv_stream.store.run import Record, Run, part_name
from rsv_stream.store.where import Where

Extra = TypeVar("Extra")

_BYTES_PER_TOKEN, _SECONDS_PER_TOKEN = 2.6, 12e-9

KEYS = 1 << 32
_BYTES_PER_ROW = 80  # as it is read, joined, ordered and combined


def check_view(settings: Settings) -> None:
    """Refuse what can be refused before any text is read."""
    Where.parse(settings.where)
    if settings.phrases and settings.context in SYNTACTIC_KINDS:
        raise RsvError(
            f"--phrases would break the trees of --context {settings.context}: give --phrases none"
        )


def views_of(parts: Parts, before: str | None = None) -> list[str]:
    """The stages that rewrite this job's text; with `before`, those that come before that one."""
    return [name for name in takewhile(lambda name: name != before, VIEWS) if name in parts.stages]


def counted_text(parts: Parts, before: str | None = None) -> StoredCorpus:
    """The text after those stages, which are run if they must be."""
    views = views_of(parts, before)
    return StoredCorpus.of(parts.record(views[-1])) if views else parts.corpus


def text_identity(parts: Parts, before: str | None = None) -> str:
    """A fingerprint of that text as it is stored: with its documents, and cut into these segments."""
    views = views_of(parts, before)
    segments = [(segment.key, segment.length) for segment in parts.corpus.segments]
    return (
        parts.name(views[-1])
        if views
        else part_name("segments", segments, *filter(None, [parts.corpus.metadata]))
    )


def counted_content(parts: Parts, before: str | None = None) -> str:
    """A fingerprint of its tokens alone. Only `--where` makes them depend on file names and fields."""
    views = views_of(parts, before)
    content = parts.name("subset") if "subset" in views else parts.corpus.content
    if "unique" in views:
        content = part_name("content", content, "unique", compares_trees(parts.job.settings))
    if "joined" in views:
        content = part_name("content", content, parts.name("phrases"))
    return content


def compares_trees(settings: Settings) -> bool:
    """Whether a duplicate must also have the same tree, so that counts do not depend on which is kept."""
    return settings.context in SYNTACTIC_KINDS


# Rewriting: a view turns every stored segment into another, and lists the results.


@dataclass(frozen=True)
class TextSegment:
    """A stored segment, with as much of its text's record as a task needs to read it."""

    text: StoredText
    segment: StoredSegment

    def documents(self, run: Run) -> StoredDocuments:
        return read_documents(run, self.text, self.segment)

    def read(self, run: Run, starts: Array) -> Segment:
        """`starts` are those of its documents."""
        key = self.segment.key
        names, syntax = run.need(key)["names"], None
        if names is not None:
            heads, labels, tags = (run.read(f"{key}/{name}") for name in SYNTAX_ARRAYS)
            syntax = Syntax(heads, labels, tags, tuple(names))
        tokens, types, counts = (run.read(f"{key}/{name}") for name in ("tokens", "types", "counts"))
        return Segment(tokens, types, counts, syntax, Documents(starts))


class Rewritten(NamedTuple):
    segment: Segment  # it has the new starts of the documents
    documents: StoredDocuments  # their sources and fields
    notes: Record  # what the stage wants to know of this segment


def text_segments(corpus: StoredCorpus) -> list[TextSegment]:
    """A large source's record is cut down to its first segment, so that each task stays small."""
    found = []
    for text in corpus.texts:
        brief = text if len(text.sources) > 1 else replace(text, segments=text.segments[:1])
        found += [TextSegment(brief, segment) for segment in text.segments]
    return found


def rewriting_step(label: str, limits: Limits, lengths: Sequence[int] | None = None, more: int = 0) -> Step:
    return Step(label, memory.reading(limits) + more, lengths, "tokens")


def rewriting_cost(sizes: Sizes) -> Cost:
    return Cost(_SECONDS_PER_TOKEN * sizes.tokens, _BYTES_PER_TOKEN * sizes.tokens)


def rewrite(
    job: Job,
    part: str,
    corpus: StoredCorpus,
    change: Callable[[Run, TextSegment, Extra], Rewritten],
    extras: Sequence[Extra],
    step: Step,
) -> tuple[StoredCorpus, list[Record]]:
    """Store what `change` makes of each segment and its extra. Returns the new text, and the notes."""
    keys = [f"{part}/segment-{number:06}" for number in range(len(extras))]
    work = list(zip(keys, text_segments(corpus), extras, strict=True))
    records = job.tasks.map(partial(_rewrite, job.run, change), work, step)
    edges = offsets_of([len(text.segments) for text in corpus.texts])
    texts = [
        _new_text(part, text, records[start:stop])
        for text, start, stop in zip(corpus.texts, edges, edges[1:], strict=False)
    ]
    notes = [record["notes"] for record in records]
    return StoredCorpus(corpus.settings, [text for text in texts if text.segments]), notes


def _rewrite(run: Run, change: Callable[..., Rewritten], work: tuple[str, TextSegment, Any]) -> Record:
    key, old, extra = work
    return run.record(key) or _store(run, key, old.segment.continues, *change(run, old, extra))


def _store(
    run: Run, key: str, continued: bool, segment: Segment, documents: StoredDocuments, notes: Record
) -> Record:
    tokens, starts = segment.tokens, np.asarray(segment.documents.starts)
    if not len(tokens) and len(starts):  # a segment holds at least one id
        segment = _boundary_alone(segment)
        tokens = segment.tokens
    continues = bool(continued and not (tokens[-1:] == BOUNDARY).any())
    sources = [(name, len(list(same))) for name, same in groupby(documents.sources)]
    firsts = starts[offsets_of([count for _, count in sources])[:-1]]
    record = {
        "names": segment.syntax.names if segment.syntax else None,
        "sources": sources,
        "segment": asdict(
            StoredSegment(key, len(tokens), len(segment.counts), len(segment.types), continues)
        ),
        "amounts": [_amounts(part) for part in np.split(tokens, firsts)],
        "closes": bool((tokens[:1] == BOUNDARY).any()),
        "notes": notes,
    }
    if not len(tokens):
        return run.write(key, record)
    arrays: dict[str, Array] = {"tokens": tokens, "types": segment.types, "counts": segment.counts}
    if segment.syntax:
        arrays |= {name: getattr(segment.syntax, name) for name in SYNTAX_ARRAYS}
    fields = list(map(fields_line, documents.fields)) if any(documents.fields) else []
    return run.write(key, record, arrays | document_arrays(starts, fields))


def _boundary_alone(empty: Segment) -> Segment:
    rows = np.zeros(1, np.uint16)
    syntax = empty.syntax and Syntax(rows.astype(np.int32), rows, rows, empty.syntax.names)
    return replace(empty, tokens=np.full(1, BOUNDARY, np.uint32), counts=np.ones(1, np.int64), syntax=syntax)


def _amounts(tokens: Array) -> tuple[int, int]:
    """The words, and the sentences that have any of them."""
    words = int(np.count_nonzero(tokens))
    return words, words and len(tokens) - words - int(tokens[0] == BOUNDARY) + int(tokens[-1] != BOUNDARY)


def _new_text(part: str, old: StoredText, records: Sequence[Record]) -> StoredText:
    segments = list[StoredSegment]()
    tokens, sentences, documents = Counter[str](), Counter[str](), Counter[str]()
    source, is_open = "", False
    for record in records:
        segment = StoredSegment(**record["segment"])
        if not segment.length:  # it is left out, so the sentence before must end where this one did
            is_open = is_open and segment.continues
            segments[-1:] = [replace(last, continues=is_open) for last in segments[-1:]]
            continue
        sentences[source] -= is_open and not record["closes"]  # both segments count that one
        begun = [(source, 0), *record["sources"]]
        for (source, count), (words, ended) in zip(begun, record["amounts"], strict=True):
            tokens[source] += words
            sentences[source] += ended
            documents[source] += count
        segments.append(segment)
        is_open = segment.continues
    sources = [
        replace(
            each,
            digest=f"{part}-{each.digest}",
            tokens=tokens[each.name],
            sentences=sentences[each.name],
            documents=documents[each.name],
        )
        for each in old.sources
        if documents[each.name] or tokens[each.name]
    ]
    return replace(old, part=part, sources=sources, segments=segments)


# Sorted tables in the store, and the tree that merges them. Ranges count the top half of a row's key.


def rows_at_once(limits: Limits) -> int:
    return limits.merge_entries // 4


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
