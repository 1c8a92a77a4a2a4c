"""The list of a run's encoded text: its sources, and the segments that hold their tokens."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from rsv_stream.settings.recorded import completed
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
