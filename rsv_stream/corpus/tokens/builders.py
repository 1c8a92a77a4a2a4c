"""Builds a segment of token ids from batches of prose, tokenised text or trees."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import chain
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from rsv_stream.corpus.batches import Documents, Parsed, ReadReport, Segment, Syntax, Text, joined_documents
from rsv_stream.corpus.normalise import Spelling
from rsv_stream.corpus.tokens import prose
from rsv_stream.corpus.tokens.forms import normalised
from rsv_stream.corpus.tokens.interning import Ids, Interner
from rsv_stream.corpus.tokens.limits import within_limit
from rsv_stream.corpus.tokens.sequences import renumber
from rsv_stream.corpus.tokens.unspaced import with_spaces
from rsv_stream.errors import RsvError
from rsv_stream.locales import UNSPACED_LANGUAGES
from rsv_stream.native.intrinsics import Bytes
from rsv_stream.settings import Settings

Kind = TypeVar("Kind", Text, Parsed)

_BYTES_PER_TYPE = 24  # long strings fill a segment by their bytes, before their number does
_BYTES_PER_TOKEN = 6  # estimates the tokens of prose, which is split only at the end
_FIELDS_OVERHEAD = 40  # the bytes that Python adds to the fields of a document
_MAX_NAMES = 1 << 16
_UNSPACED_SHARE = 0.2
_UNSPACED_HINT = (
    "the text seems to be written without spaces between words (as Chinese, Japanese and Thai are), so whole "
    "phrases count as words: give --language zh, ja or th, or name a word segmenter with "
    "--tokenizer module:function"
)


class SegmentBuilder(ABC, Generic[Kind]):
    _is_prose = False

    def __init__(self, settings: Settings, notes: ReadReport, max_tokens: int, max_types: int) -> None:
        self._settings, self._notes = settings, notes
        self._spelling = Spelling.of(vars(settings))
        self._max_tokens, self._max_types = max_tokens, max_types
        self._strings = Interner()
        self._documents: list[Documents] = []  # their starts count the interned strings
        self._field_bytes = 0

    def fill(self, first: Kind, rest: Iterator[Kind]) -> Segment:
        """Add batches until the segment is full."""
        for batch in chain([first], rest):
            self._take(batch)
            if self._is_full():
                break
        return self._finish()

    @abstractmethod
    def _take(self, batch: Kind) -> None: ...

    def _is_full(self) -> bool:
        return (
            self._strings.tokens >= self._max_tokens
            or self._strings.strings > self._max_types
            or len(self._strings.text) > _BYTES_PER_TYPE * self._max_types
            or self._field_bytes > _BYTES_PER_TYPE * self._max_types
        )

    def _finish(self) -> Segment:
        return self._segment(self._strings.ids, self._strings.text, self._all_documents())

    def _add(self, data: bytes, documents: Documents, stand_in: bytes) -> bytes:
        """Returns what was added: `data` with `stand_in` for each token that is too long."""
        data = within_limit(data, stand_in, self._settings, self._notes)
        self._documents.append(Documents(self._strings.add(data, documents.starts), documents.fields))
        self._field_bytes += sum(map(len, documents.fields)) + _FIELDS_OVERHEAD * len(documents.fields)
        return data

    def _all_documents(self) -> Documents:
        return joined_documents(self._documents, [0] * len(self._documents))

    def _segment(
        self, tokens: Ids, lines: Bytes, documents: Documents, syntax: Syntax | None = None
    ) -> Segment:
        new_ids, types = normalised(
            lines, self._strings.strings, self._spelling, syntax is None, self._is_prose
        )
        counts = np.zeros(types.strings, np.int64)
        size = renumber(tokens, new_ids, counts, np.asarray(documents.starts))
        return Segment(tokens[:size], types.text.copy(), counts, syntax, documents)


class TokensBuilder(SegmentBuilder[Text]):
    def _take(self, batch: Text) -> None:
        self._add(batch.data, batch.documents, b"")
        if not batch.following:
            self._strings.add(b"\n")


class ProseBuilder(SegmentBuilder[Text]):
    _is_prose = True
    _bytes = 0

    def _take(self, batch: Text) -> None:
        if self._spelling.language in UNSPACED_LANGUAGES:
            batch = with_spaces(batch, self._spelling.language)
        data = self._add(batch.data, batch.documents, b"\n")
        self._bytes += len(data)
        if not batch.following or prose.breaks_between(data, batch.following, self._spelling):
            self._strings.add(b"\n")

    def _is_full(self) -> bool:
        return super()._is_full() or self._bytes >= _BYTES_PER_TOKEN * self._max_tokens

    def _finish(self) -> Segment:
        chunks = prose.split(self._strings.text, self._strings.strings, self._spelling)
        if chunks.unspaced > _UNSPACED_SHARE:
            self._notes.hint(_UNSPACED_HINT)
        documents = self._all_documents()
        return self._segment(
            chunks.expand(self._strings.ids, np.asarray(documents.starts)), chunks.lines, documents
        )


class TreesBuilder(SegmentBuilder[Parsed]):
    def __init__(self, settings: Settings, notes: ReadReport, max_tokens: int, max_types: int) -> None:
        super().__init__(settings, notes, max_tokens, max_types)
        self._names: dict[str, int] = {}
        self._rows: list[tuple[NDArray[np.int32], NDArray[np.uint16], NDArray[np.uint16]]] = []

    def _take(self, batch: Parsed) -> None:
        self._add(batch.words, batch.documents, b"<unk>")  # a word of a tree must keep its place
        ids = [self._names.setdefault(name, len(self._names)) for name in batch.names]
        if len(self._names) > _MAX_NAMES:
            raise RsvError(
                f"more than {_MAX_NAMES:,} different relations and tags: check the treebank's columns"
            )
        merged = np.array(ids, np.uint16)
        self._rows.append((batch.heads, merged[batch.labels], merged[batch.tags]))

    def _finish(self) -> Segment:
        heads, labels, tags = map(np.concatenate, zip(*self._rows, strict=True))
        return self._segment(
            self._strings.ids,
            self._strings.text,
            self._all_documents(),
            Syntax(heads, labels, tags, tuple(self._names)),
        )
