"""The list of a run's encoded text: its sources, the segments that hold their tokens, and its documents."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import orjson

from rsv_stream.settings.recorded import completed
from rsv_stream.sparse import Array
from rsv_stream.store.run import Record, Run, part_name


@dataclass(frozen=True)
class StoredSource:
    name: str
    size: int | None
    stamp: str | None  # None: it cannot be read again and known to be the same
    digest: str  # of its tokens, however they were cut
    tokens: int
    sentences: int
    parsed: bool
    documents: int = 1  # version 0.2.0 recorded none, so each of its sources is one
    naming: int = 2  # 1: up to version 0.3.0, whose names of URLs left out the query


@dataclass(frozen=True)
class StoredSegment:
    key: str
    length: int  # tokens and boundaries
    types: int
    type_bytes: int
    continues: bool  # its last sentence goes on in the next segment


@dataclass(frozen=True)
class StoredText:
    """One part: a large source, or many small ones."""

    part: str
    settings: dict[str, Any]  # the input settings it was read with
    sources: list[StoredSource]
    segments: list[StoredSegment]
    skipped: int
    problems: list[str]
    languages: Sequence[str] = ()  # those that its files named for themselves
    metadata: dict[str, dict[str, str]] = field(default_factory=dict)  # each file's --metadata, by its name

    @property
    def shards(self) -> dict[str, list[StoredSegment]]:
        """The segments, by the key of the group that one task wrote them to."""
        shards: dict[str, list[StoredSegment]] = {}
        for segment in self.segments:
            shards.setdefault(segment.key.rpartition("/")[0], []).append(segment)
        return shards


@dataclass(frozen=True)
class StoredCorpus:
    settings: dict[str, Any]  # the token settings
    texts: list[StoredText]

    @classmethod
    def read(cls, run: Run, part: str) -> Self:
        return cls.of(run.need(part))

    @classmethod
    def of(cls, record: Record) -> Self:
        return cls(completed(record["settings"], "tokens"), [_text(text) for text in record["texts"]])

    def write(self, run: Run) -> None:
        # `asdict` would copy every value of every source, which takes seconds where there are many.
        texts = [
            vars(text)
            | {"sources": list(map(vars, text.sources)), "segments": list(map(vars, text.segments))}
            for text in self.texts
        ]
        run.write(self.part, vars(self) | {"texts": texts})

    @property
    def part(self) -> str:
        texts, metadata = [(text.part, text.skipped) for text in self.texts], self.metadata
        return part_name("corpus", texts, metadata) if metadata else part_name("corpus", texts)

    @property
    def metadata(self) -> dict[str, dict[str, str]]:
        return {name: row for text in self.texts for name, row in text.metadata.items()}

    @property
    def content(self) -> str:
        """The same for the same tokens, whatever their files are called and however they are cut."""
        return part_name("content", sorted(source.digest for source in self.sources if source.tokens))

    @property
    def sources(self) -> list[StoredSource]:
        return [source for text in self.texts for source in text.sources]

    @property
    def segments(self) -> list[StoredSegment]:
        return [segment for text in self.texts for segment in text.segments]

    @property
    def tokens(self) -> int:
        return sum(source.tokens for source in self.sources)

    @property
    def tokenised(self) -> bool:
        """Whether all of it was read with `--format tokens`."""
        return all(text.settings["format"] == "tokens" for text in self.texts)

    @property
    def fields(self) -> list[str]:
        """The names that `--fields` gave for any of it."""
        return list(dict.fromkeys(name for text in self.texts for name in text.settings["fields"] or ()))

    @property
    def language(self) -> str | None:
        """The language of queries: the one that was given, or else the only one that files named."""
        named = {language for text in self.texts for language in text.languages}
        return self.settings["language"] or (named.pop() if len(named) == 1 else None)

    @property
    def parts(self) -> list[str]:
        return [self.part, *(text.part for text in self.texts)]


def _text(record: Record) -> StoredText:
    sources = [StoredSource(**{"naming": 1, **source}) for source in record["sources"]]
    segments = [StoredSegment(**segment) for segment in record["segments"]]
    settings = completed(record["settings"], "input")
    return StoredText(**{**record, "settings": settings, "sources": sources, "segments": segments})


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
