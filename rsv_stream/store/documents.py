"""Where the documents of a stored segment begin, and their fields."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import orjson

from rsv_stream.sparse import Array
from rsv_stream.store.corpus import StoredSegment, StoredText
from rsv_stream.store.run import Run


@dataclass(frozen=True)
class StoredDocuments:
    """Those that begin in one segment. The tokens before the first belong to the document before."""

    starts: Array  # among the segment's tokens; an empty document has the same start as the next
    sources: list[str]  # the name of each document's source
    fields: list[dict[str, Any]]


def document_arrays(starts: Sequence[int] | Array, fields: Sequence[bytes]) -> dict[str, Array]:
    """`fields` has a JSON object for each document, or is empty."""
    arrays: dict[str, Array] = {"documents": np.asarray(starts, np.uint32)}
    if fields:
        arrays["fields"] = np.frombuffer(b"[%b]" % b",".join(fields), np.uint8)
    return arrays


def read_documents(run: Run, text: StoredText, segment: StoredSegment) -> StoredDocuments:
    """Each document's fields include its file's row of `--metadata`."""
    documents, rows = _as_read(run, text, segment), text.metadata
    if not rows:
        return documents
    fields = [
        own | (rows.get(str(own.get("file"))) or rows.get(source, {}))  # a file in an archive names itself
        for source, own in zip(documents.sources, documents.fields, strict=True)
    ]
    return replace(documents, fields=fields)


def _as_read(run: Run, text: StoredText, segment: StoredSegment) -> StoredDocuments:
    record = run.need(segment.key)
    if "documents" not in record["members"]:
        return _one_for_each_source(run, text, segment)
    starts = run.read(f"{segment.key}/documents").astype(np.int64)
    sources = [name for name, documents in record["sources"] for _ in range(documents)]
    if "fields" not in record["members"]:
        return StoredDocuments(starts, sources, [{} for _ in sources])
    return StoredDocuments(starts, sources, orjson.loads(run.read(f"{segment.key}/fields").tobytes()))


def _one_for_each_source(run: Run, text: StoredText, segment: StoredSegment) -> StoredDocuments:
    """For text that version 0.2.0 stored."""
    starts = {text.sources[0].name: 0} if segment == text.segments[0] else {}
    if len(text.sources) > 1:  # small files share one shard, whose record has the length of each
        at = -sum(each.length for each in text.segments[: text.segments.index(segment)])
        starts = {}
        for stretch in run.need(segment.key.rpartition("/")[0])["stretches"]:
            starts.setdefault(stretch["source"], at)
            at += stretch["digest"][1] + stretch["closes"]
    inside = {name: start for name, start in starts.items() if 0 <= start < segment.length}
    return StoredDocuments(np.array([*inside.values()], np.int64), [*inside], [{} for _ in inside])
