"""Stores segments of token ids, sums up each source's part of them, and joins small stored texts."""

import dataclasses
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from itertools import pairwise

import numpy as np

from rsv_stream.corpus.batches import (
    BOUNDARY,
    SYNTAX_ARRAYS,
    Documents,
    Owners,
    Segment,
    Syntax,
    joined_documents,
)
from rsv_stream.corpus.items import fields_line
from rsv_stream.io.faults import ReadReport
from rsv_stream.limits import Limits
from rsv_stream.method.hashing import Digest, digest, joined
from rsv_stream.method.strings import Strings
from rsv_stream.model.phrases import filtered
from rsv_stream.runtime import memory
from rsv_stream.runtime.stage import Job
from rsv_stream.runtime.tasks import Step
from rsv_stream.sparse import Array, offsets_of
from rsv_stream.store.arrays import DamageError
from rsv_stream.store.corpus import StoredSegment, StoredSource, StoredText, document_arrays, read_documents
from rsv_stream.store.run import Record, Run, part_name

_FEW_TEXTS = 8  # so many small texts are not worth joining
_SHARD = "joined"


def store_segments(
    run: Run, key: str, segments: Iterable[tuple[Owners, Segment]], notes: ReadReport, limits: Limits
) -> Record:
    """Store one task's segments, each given with its sources. Small ones are joined."""
    stored: list[Record] = []
    stretches: list[Record] = []
    waiting = _Waiting(limits)

    def flush() -> None:
        nonlocal waiting
        if waiting.segments:
            segment_key = f"{key}/segment-{len(stored):05}"
            stored.append(write_segment(run, segment_key, join_segments(waiting.segments), waiting.sources))
            waiting = _Waiting(limits)

    for owners, segment in segments:
        stretches += _stretches(owners, segment)
        if not waiting.has_room_for(segment):
            flush()
        alone = not waiting.has_room_for(segment)
        waiting.add(owners, segment)
        if alone:
            flush()
        del segment  # or it would stay in memory while the next is made
    flush()
    return {"segments": stored, "stretches": stretches, "notes": asdict(notes)}


class _Waiting:
    """Small segments that will be stored as one."""

    def __init__(self, limits: Limits) -> None:
        self.segments: list[Segment] = []
        self.sources: Owners = []
        self._tokens_left, self._types_left = limits.segment_tokens // 2, limits.segment_types

    def has_room_for(self, segment: Segment) -> bool:
        alike = not self.segments or (segment.syntax is None) == (self.segments[0].syntax is None)
        fits = len(segment.tokens) <= self._tokens_left and _weight(segment) <= self._types_left
        return alike and fits and segment.tokens[-1] == BOUNDARY

    def add(self, owners: Owners, segment: Segment) -> None:
        self.segments.append(segment)
        self.sources += owners
        self._tokens_left -= len(segment.tokens)
        self._types_left -= _weight(segment)


def _weight(segment: Segment) -> int:
    return _type_weight(len(segment.counts), len(segment.types) + sum(map(len, segment.documents.fields)))


def _type_weight(types: int, text_bytes: int) -> int:
    """The memory that a segment's types and fields take, in the unit of `Limits.segment_types`."""
    return types + text_bytes // 24


def join_segments(segments: Sequence[Segment]) -> Segment:
    if len(segments) == 1:
        return segments[0]
    types = Strings.of(np.concatenate([segment.types for segment in segments]))
    firsts, numbers = types.distinct()
    counts = np.zeros(len(firsts), np.int64)
    np.add.at(counts, numbers, np.concatenate([segment.counts for segment in segments]))
    tables = np.split(numbers.astype(np.uint32), offsets_of([len(part.counts) for part in segments])[1:-1])
    tokens = np.concatenate([table[segment.tokens] for table, segment in zip(tables, segments, strict=True)])
    syntaxes = [segment.syntax for segment in segments if segment.syntax]
    offsets = offsets_of([len(segment.tokens) for segment in segments])
    documents = joined_documents([segment.documents for segment in segments], offsets)
    return Segment(
        tokens, types.take(firsts), counts, _join_syntax(syntaxes) if syntaxes else None, documents
    )


def _join_syntax(parts: Sequence[Syntax]) -> Syntax:
    names: dict[str, int] = {}
    labels, tags = [], []
    for part in parts:
        table = np.array([names.setdefault(name, len(names)) for name in part.names], np.uint16)
        labels.append(table[part.labels])
        tags.append(table[part.tags])
    heads = np.concatenate([part.heads for part in parts])
    return Syntax(heads, np.concatenate(labels), np.concatenate(tags), tuple(names))


def write_segment(run: Run, key: str, segment: Segment, sources: Owners) -> Record:
    arrays: dict[str, Array] = {"tokens": segment.tokens, "types": segment.types, "counts": segment.counts}
    if segment.syntax:
        arrays |= {name: getattr(segment.syntax, name) for name in SYNTAX_ARRAYS}
    arrays |= document_arrays(*segment.documents)
    run.write(key, {"names": segment.syntax.names if segment.syntax else None, "sources": sources}, arrays)
    continues = bool(segment.tokens[-1] != BOUNDARY)
    return asdict(StoredSegment(key, len(segment.tokens), len(segment.counts), len(segment.types), continues))


def _stretches(owners: Owners, segment: Segment) -> Iterator[Record]:
    """Describes each source's stretch of a segment, for `summarise`."""
    hashes = Strings.of(segment.types).hashes
    hashes[BOUNDARY] = 1
    firsts = offsets_of([documents for _, documents in owners])[1:-1]
    edges = [0, *np.asarray(segment.documents.starts, np.int64)[firsts].tolist(), len(segment.tokens)]
    for (name, documents), (start, stop) in zip(owners, pairwise(edges), strict=True):
        if start < stop or documents:
            yield {"source": name, **_describe(segment, hashes, start, stop), "documents": documents}


def _describe(segment: Segment, hashes: Array, start: int, stop: int) -> Record:
    """The digest and sentence count of a range.

    A boundary at its start is only noted, as `closes`. It ends a sentence if the range before is `open`.
    """
    closes = bool(start == stop or segment.tokens[start] == BOUNDARY)
    rows = slice(start + closes, stop)
    tokens = segment.tokens[rows]
    boundaries, is_open = len(tokens) - int(np.count_nonzero(tokens)), bool(tokens[-1:].any())
    if segment.syntax:  # the same words with another tree are another text
        hashes = hashes[tokens] + segment.syntax.heads[rows].astype(np.uint64) + np.uint64(1 << 40)
        tokens = np.arange(len(tokens), dtype=np.uint32)
    return {
        "digest": digest(tokens, hashes),
        "boundaries": boundaries,
        "closes": closes,
        "open": is_open,
        "parsed": segment.syntax is not None,
    }


def summarise(name: str, size: int | None, stamp: str | None, stretches: Sequence[Record]) -> StoredSource:
    """A source's totals and digest, from the descriptions of its parts in order."""
    digests, sentences, is_open = [], 0, False
    for stretch in (*stretches, {"digest": (0, 0), "boundaries": 0, "closes": True, "open": False}):
        if is_open and stretch["closes"]:
            digests.append(Digest(1, 1))
            sentences += 1
        digests.append(Digest(*stretch["digest"]))
        sentences += stretch["boundaries"]
        is_open = stretch["open"]
    whole = joined(digests)
    parsed = all(stretch["parsed"] for stretch in stretches)
    content = f"{whole.value:016x}-{whole.length}"
    documents = sum(stretch.get("documents", 0) for stretch in stretches) or 1
    return StoredSource(name, size, stamp, content, whole.length - sentences, sentences, parsed, documents)


def is_joined(text: StoredText) -> bool:
    return f"{text.part}/{_SHARD}" in text.shards


def with_small_joined(job: Job, texts: list[StoredText]) -> list[StoredText]:
    """Joins small texts into single segments, so that many small updates leave few stored objects."""
    groups = [group for group in _groups(job.run, texts) if len(group) > 1]
    if sum(map(len, groups)) <= _FEW_TEXTS:
        return texts
    with suppress(DamageError):  # the stage that reads the text next will mend it
        step = Step("joining small files", memory.reading(job.settings.limits))
        joined = job.tasks.map(partial(join_texts, job.run), groups, step)
        replaced = {text.part: new for group, new in zip(groups, joined, strict=True) for text in group}
        return list({(new := replaced.get(text.part, text)).part: new for text in texts}.values())
    return texts


def _groups(run: Run, texts: Sequence[StoredText]) -> list[list[StoredText]]:
    """Small texts that were read alike and without fault, in groups that fit a segment."""
    groups: list[list[StoredText]] = []
    filling: dict[str, tuple[list[StoredText], float]] = {}
    for text in texts:
        share = _share(run, text, run.limits)
        kinds = {source.parsed for source in text.sources if source.tokens} or {False}
        if share > 0.5 or text.skipped or len(kinds) > 1:
            continue
        kind = repr((sorted(text.settings.items()), list(text.languages), kinds))
        group, filled = filling.get(kind, ([], 1.0))
        if not group or filled + share > 1:
            groups.append(group := [])
            filled = 0
        group.append(text)
        filling[kind] = group, filled + share
    return groups


def _share(run: Run, text: StoredText, limits: Limits) -> float:
    """How much of a joined segment the text would fill."""
    share = sum(segment.length for segment in text.segments) / (limits.segment_tokens // 2)
    if share > 0.5:
        return share
    types = 0
    for segment in text.segments:
        has_fields = "fields" in (run.record(segment.key) or {}).get("members", ())
        field_bytes = 0
        with suppress(DamageError):
            field_bytes = run.array(f"{segment.key}/fields").shape[0] if has_fields else 0
        types += _type_weight(segment.types, segment.type_bytes + field_bytes)
    return max(share, types / limits.segment_types)


def join_texts(
    run: Run, texts: Sequence[StoredText], without: Collection[str] = (), part: str | None = None
) -> StoredText:
    """Store the texts as one, less the sources of these names."""
    part = part or part_name("text", [text.part for text in texts], sorted(without))
    owners: Owners = []
    segments = [segment for text in texts for segment in _segments(run, text, without, owners)]
    stored = []
    if segments and len((segment := _tidied(join_segments(segments))).tokens):
        stored = [StoredSegment(**write_segment(run, f"{part}/{_SHARD}/segment-00000", segment, owners))]
        run.write(f"{part}/{_SHARD}", {})
    run.write(part, {})
    sources = [source for text in texts for source in text.sources if source.name not in without]
    return dataclasses.replace(texts[0], part=part, sources=sources, segments=stored, metadata={})


def _segments(run: Run, text: StoredText, without: Collection[str], owners: Owners) -> Iterator[Segment]:
    """The text's segments without the named sources. Appends the remaining sources to `owners`."""
    own = dataclasses.replace(text, metadata={})  # its rows stay apart from the segments
    for stored in text.segments:
        documents, names = read_documents(run, own, stored), run.need(stored.key)["names"]
        arrays = {
            name: run.read(f"{stored.key}/{name}") for name in ("tokens", *(SYNTAX_ARRAYS if names else ()))
        }
        kept = np.array([name not in without for name in documents.sources], bool)
        rows = np.repeat([True, *kept], np.diff([0, *documents.starts, stored.length]))
        tokens, *trees = (array[rows] for array in arrays.values())
        if stored == text.segments[-1] and not names:  # a damaged file may end inside a sentence
            tokens = np.append(tokens, np.uint32(BOUNDARY))
        for name in (name for name in documents.sources if name not in without):
            owners.append((name, owners.pop()[1] + 1 if owners and owners[-1][0] == name else 1))
        fields = [fields_line(each) for each, stays in zip(documents.fields, kept, strict=True) if stays]
        yield Segment(
            tokens,
            run.read(f"{stored.key}/types"),
            np.zeros(stored.types, np.int64),  # `_tidied` counts them
            Syntax(trees[0], trees[1], trees[2], tuple(names)) if names else None,
            Documents(offsets_of(rows)[documents.starts[kept]], fields if any(documents.fields) else ()),
        )


def _tidied(segment: Segment) -> Segment:
    """Drops repeated boundaries and unused types, so that the result does not depend on earlier cuts."""
    tokens = segment.tokens
    rows = (tokens != BOUNDARY) | np.concatenate([[False], tokens[:-1] != BOUNDARY])[: len(tokens)]
    return filtered(segment, rows)
