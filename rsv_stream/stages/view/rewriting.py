"""What the view stages share: each turns every stored segment into another, and lists the results."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple, TypeVar

import numpy as np

from rsv_stream.corpus.batches import BOUNDARY, SYNTAX_ARRAYS, Documents, Segment, Syntax
from rsv_stream.corpus.items import fields_line
from rsv_stream.limits import Limits
from rsv_stream.runtime import memory
from rsv_stream.runtime.job import Job
from rsv_stream.runtime.sizes import Cost, Sizes
from rsv_stream.runtime.tasks import Step
from rsv_stream.sparse import Array, offsets_of
from rsv_stream.store.corpus import StoredCorpus, StoredSegment, StoredText
from rsv_stream.store.documents import StoredDocuments, document_arrays, read_documents
from rsv_stream.store.run import Record, Run

Extra = TypeVar("Extra")

_BYTES_PER_TOKEN, _SECONDS_PER_TOKEN = 2.6, 12e-9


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
    """Of a large source only the first segment is named, or the tasks would grow with their number."""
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
