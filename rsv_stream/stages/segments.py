"""Stores segments of encoded text, and says what is in them. Runs within tasks."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict

import numpy as np

from rsv_stream.corpus.batches import BOUNDARY, Notes, Segment, Syntax
from rsv_stream.method.digest import Digest, digest, joined
from rsv_stream.method.strings import Strings
from rsv_stream.sparse import Array, offsets_of
from rsv_stream.stages import memory
from rsv_stream.store.corpus import StoredSegment, StoredSource
from rsv_stream.store.run import Record, Run

_SYNTAX_ARRAYS = ("heads", "labels", "tags")


def store_segments(run: Run, key: str, segments: Iterable[tuple[str, Segment]], notes: Notes) -> Record:
    """Store one task's segments, each given with the name of its source. Small ones are joined."""
    stored: list[Record] = []
    stretches: list[Record] = []
    waiting: list[Segment] = []

    def flush() -> None:
        if waiting:
            stored.append(_write(run, f"{key}/segment-{len(stored):05}", _join(waiting)))
            waiting.clear()

    for source, segment in segments:
        stretches.append({"source": source, **_describe(segment)})
        if not _fit_together([*waiting, segment]):
            flush()
        waiting.append(segment)
        if not _fit_together(waiting):
            flush()
        del segment  # or it would stay in memory while the next is made
    flush()
    return {"segments": stored, "stretches": stretches, "notes": asdict(notes)}


def _fit_together(segments: Sequence[Segment]) -> bool:
    return (
        all((segment.syntax is None) == (segments[0].syntax is None) for segment in segments)
        and all(segment.tokens[-1] == BOUNDARY for segment in segments)
        and sum(len(segment.tokens) for segment in segments) <= memory.SEGMENT_TOKENS // 2
        and sum(len(segment.counts) + len(segment.types) // 24 for segment in segments)
        <= memory.SEGMENT_TYPES
    )


def _join(segments: Sequence[Segment]) -> Segment:
    if len(segments) == 1:
        return segments[0]
    types = Strings.of(np.concatenate([segment.types for segment in segments]))
    firsts, numbers = types.distinct()
    counts = np.zeros(len(firsts), np.int64)
    np.add.at(counts, numbers, np.concatenate([segment.counts for segment in segments]))
    tables = np.split(numbers.astype(np.uint32), offsets_of([len(part.counts) for part in segments])[1:-1])
    tokens = np.concatenate([table[segment.tokens] for table, segment in zip(tables, segments, strict=True)])
    syntaxes = [segment.syntax for segment in segments if segment.syntax]
    return Segment(tokens, types.take(firsts), counts, _join_syntax(syntaxes) if syntaxes else None)


def _join_syntax(parts: Sequence[Syntax]) -> Syntax:
    names: dict[str, int] = {}
    labels, tags = [], []
    for part in parts:
        table = np.array([names.setdefault(name, len(names)) for name in part.names], np.uint16)
        labels.append(table[part.labels])
        tags.append(table[part.tags])
    heads = np.concatenate([part.heads for part in parts])
    return Syntax(heads, np.concatenate(labels), np.concatenate(tags), tuple(names))


def _write(run: Run, key: str, segment: Segment) -> Record:
    arrays: dict[str, Array] = {"tokens": segment.tokens, "types": segment.types, "counts": segment.counts}
    if segment.syntax:
        arrays |= {name: getattr(segment.syntax, name) for name in _SYNTAX_ARRAYS}
    run.write(key, {"names": segment.syntax.names if segment.syntax else None}, arrays)
    continues = bool(segment.tokens[-1] != BOUNDARY)
    return asdict(StoredSegment(key, len(segment.tokens), len(segment.counts), len(segment.types), continues))


def _describe(segment: Segment) -> Record:
    """A boundary at the start is left out: only the segment before can tell whether it ends a sentence."""
    closes = int(segment.tokens[0] == BOUNDARY)
    tokens, hashes = segment.tokens[closes:], Strings.of(segment.types).hashes
    hashes[BOUNDARY] = 1
    if segment.syntax:
        hashes = hashes[tokens] + segment.syntax.heads[closes:].astype(np.uint64) + np.uint64(1 << 40)
        tokens = np.arange(len(tokens), dtype=np.uint32)
    return {
        "digest": digest(tokens, hashes),
        "boundaries": int(segment.counts[BOUNDARY]) - closes,
        "closes": bool(closes),
        "open": bool(segment.tokens[-1] != BOUNDARY),
        "parsed": segment.syntax is not None,
    }


def summarise(name: str, size: int | None, stamp: str | None, stretches: Sequence[Record]) -> StoredSource:
    """A source, from the descriptions of its stretches in order."""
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
    return StoredSource(name, size, stamp, content, whole.length - sentences, sentences, parsed)
