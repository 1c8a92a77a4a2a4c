"""Joins a run's small texts, so that many small updates do not leave many small stored objects.

A joined text is one segment. It is made from stored tokens, and one source can be taken out of it again.
"""

import dataclasses
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from rsv_stream.corpus.batches import BOUNDARY, SYNTAX_ARRAYS, Documents, Owners, Segment, Syntax
from rsv_stream.corpus.filtering import filtered
from rsv_stream.corpus.items import fields_line
from rsv_stream.limits import Limits
from rsv_stream.runtime import memory
from rsv_stream.runtime.job import Job
from rsv_stream.runtime.tasks import Step
from rsv_stream.sparse import offsets_of
from rsv_stream.stages.read.segments import join_segments, type_weight, write_segment
from rsv_stream.store.arrays import DamageError
from rsv_stream.store.corpus import StoredSegment, StoredText
from rsv_stream.store.documents import read_documents
from rsv_stream.store.run import Run, part_name

_FEW_TEXTS = 8  # so many small texts are not worth joining
_SHARD = "joined"


def is_joined(text: StoredText) -> bool:
    return f"{text.part}/{_SHARD}" in text.shards


def with_small_joined(job: Job, texts: list[StoredText]) -> list[StoredText]:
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
        types += type_weight(segment.types, segment.type_bytes + field_bytes)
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
