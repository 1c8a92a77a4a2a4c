"""Batches of text to segments of token ids, and back to text.

Only the splitting at white space sees every byte. Everything else (splitting off punctuation, lower case,
NFC, numbers) is done once for each distinct string of a segment:

    text ─interning.py→ distinct strings ─prose.py→ their tokens ─forms.py→ normal forms ─renumber→ ids
"""

import dataclasses
import pkgutil
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from rsv_stream.corpus.batches import (
    BOUNDARY,
    Batch,
    Documents,
    Parsed,
    Segment,
    Syntax,
    Text,
    joined_documents,
    rewritten,
)
from rsv_stream.corpus.normalise import GERSHAYIM, Spelling, respell
from rsv_stream.corpus.tokens import prose
from rsv_stream.corpus.tokens.forms import normalised
from rsv_stream.corpus.tokens.interning import LF, SPACE, Ids, Interner, Words, copy
from rsv_stream.errors import RsvError
from rsv_stream.io.faults import ReadReport
from rsv_stream.locales import UNSPACED_LANGUAGES, words_of
from rsv_stream.native.intrinsics import (
    Bytes,
    padded,
    room,
    word_at,
)
from rsv_stream.native.jit import kernel
from rsv_stream.settings import Settings

_HAN_AND_KANA = (
    "\u3005-\u3007\u3041-\u309f\u30a1-\u30fa\u30fc-\u30ff\u31f0-\u31ff\u3400-\u4dbf\u4e00-\u9fff"
    "\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff"
)
_SOUTHEAST_ASIAN = "\u0e01-\u0e3a\u0e40-\u0e4e\u0e81-\u0ece\u0edc-\u0edf\u1000-\u103f\u1780-\u17d3"
_VARIATIONS = "\ufe00-\ufe0f\U000e0100-\U000e01ef"
UNSPACED_LETTER = f"[{_HAN_AND_KANA}{_SOUTHEAST_ASIAN}]"
# Thai abbreviates with stops (พ.ศ.) and ends no sentence with one, so they stay in the run.
_RUN = re.compile(
    f"([{_HAN_AND_KANA}][{_HAN_AND_KANA}{_VARIATIONS}]*|[{_SOUTHEAST_ASIAN}][{_SOUTHEAST_ASIAN}.]*)"
)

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

MAX_LINE_BYTES = 64_000_000

MAX_TOKEN_BYTES = 1_000_000

_BLANKS = b" \t\n\r\v\f"
_UNBROKEN = re.compile(rb"\S*")

_RENDERED_BYTES = 1 << 20


def tokenise(
    batches: Iterable[Batch],
    settings: Settings,
    notes: ReadReport,
    max_tokens: int = 8_000_000,
    max_types: int = 1_000_000,
) -> Iterator[Segment]:
    """Tokenise, normalise and number. A segment ends with the batch that takes it to either limit."""
    if settings.tokenizer:
        batches = tokenised_by(settings.tokenizer, batches, settings.token_rules)
    if settings.split == "spaces":
        batches = (
            dataclasses.replace(each, tokenised=True) if isinstance(each, Text) else each for each in batches
        )
    for (kind, language), alike in groupby(batches, _kind_of):
        own = settings
        if language and not settings.language and settings.token_rules >= 2:
            own = dataclasses.replace(settings, language=language)
            notes.languages = sorted({*notes.languages, language})
        for first in alike:
            segment = kind(own, notes, max_tokens, max_types).fill(first, alike)  # noqa: B031
            if len(segment.tokens):
                yield segment


def _kind_of(batch: Batch) -> tuple[type["SegmentBuilder[Any]"], str | None]:
    if isinstance(batch, Parsed):
        return TreesBuilder, None
    return TokensBuilder if batch.tokenised else ProseBuilder, batch.language


class SegmentBuilder(ABC, Generic[Kind]):
    """Gathers batches into one segment. It has a subclass for tokenised text, for prose and for trees."""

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
        data = _within_limit(data, stand_in, self._settings, self._notes)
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


def with_spaces(batch: Text, language: str) -> Text:
    """Puts spaces around the words of scripts that have none, such as Chinese and Thai."""
    data, documents = rewritten(batch.data, batch.documents, lambda text: _spaced(text, language))
    following = _spaced(batch.following, language)
    return dataclasses.replace(batch, data=data, following=following, documents=documents)


def _spaced(text: bytes, language: str) -> bytes:
    parts = _RUN.split(text.decode(errors="ignore"))  # `following` may end inside a character
    if len(parts) > 1:
        parts[1::2] = " ".join(words_of("\n".join(parts[1::2]), language)).replace(" .", ".").split("\n")
    return " ".join(parts).encode()


@kernel
def renumber(tokens: Ids, new_ids: Ids, counts: Words, places: Words) -> int:
    """Replace and count the ids in place, keeping one of each run of boundaries. Returns how many remain.

    `places` are rising positions among the ids, and move with them.
    """
    start, size, previous = 0, 0, 1
    for number in range(len(places) + 1):
        stop = places[number] if number < len(places) else len(tokens)
        for index in range(start, stop):
            token = new_ids[tokens[np.uint64(index)]]
            if token | previous != BOUNDARY:
                tokens[np.uint64(size)] = token
                counts[token] += 1
                size += 1
            previous = token
        if number < len(places):
            start, places[number] = stop, size
    return size


def _within_limit(data: bytes, stand_in: bytes, settings: Settings, notes: ReadReport) -> bytes:
    """Refuse a run without white space that is too long, or replace it under `--on-error skip`."""
    kept, done, start = [], 0, 0
    while start + MAX_TOKEN_BYTES < len(data):
        # The last blank within reach is found at once in ordinary text, and everything before it is fine.
        blank = start - 1
        for byte in _BLANKS:
            blank = max(blank, data.rfind(byte, blank + 1, start + MAX_TOKEN_BYTES + 1))
        if blank >= start:
            start = blank + 1
            continue
        opening = data[start : start + 30].decode(errors="ignore")
        problem = f"more than {MAX_TOKEN_BYTES:,} bytes without white space, starting with {opening!r}"
        if settings.on_error != "skip":
            raise RsvError(f"{problem}: remove them, or pass over them with --on-error skip")
        notes.skip(problem)
        run = _UNBROKEN.match(data, start)
        end = run.end() if run else len(data)
        kept += [data[done:start], stand_in.ljust(end - start)]  # so that documents keep their starts
        done = start = end
    return b"".join([*kept, data[done:]])


def tokenised_by(name: str, batches: Iterable[Batch], token_rules: int) -> Iterator[Batch]:
    """The batches with all prose tokenised. The function sees whole lines, wherever the batches were cut."""
    tokeniser = _Tokeniser(name, token_rules)
    held, begun = bytearray(), Documents()  # a line that goes on, and the document that begins with it
    for batch in batches:
        if not isinstance(batch, Text) or batch.tokenised:
            yield batch
            continue
        documents = joined_documents([begun, batch.documents], [0, len(held)])
        end = max(map(batch.data.rfind, (b"\n", b"\r"))) + 1 if batch.following else len(batch.data)
        done = len(held) + end if end or not batch.following else 0
        held += batch.data
        if done:
            yield tokeniser.apply(bytes(held[:done]), documents.between(0, done), batch.language)
        begun = documents.between(done, len(held))
        del held[:done]
        if len(held) > MAX_LINE_BYTES:
            raise RsvError(
                f"a line is longer than the {MAX_LINE_BYTES:,} bytes that --tokenizer takes: "
                "break the text into paragraphs, or tokenise it first and use --format tokens"
            )
        following, language = batch.following, batch.language
    if held:  # the shard ends inside a line
        last = tokeniser.apply(bytes(held), begun, language)
        yield Text(last.data.removesuffix(b"\n"), True, following, last.documents, language)


class _Tokeniser:
    """The function that `--tokenizer` names, with its results checked."""

    def __init__(self, name: str, token_rules: int) -> None:
        self._flag, self._token_rules = f"--tokenizer {name}", token_rules
        if not re.fullmatch(r"[\w.]+:[\w.]+", name):
            raise RsvError(f"{self._flag} must have the form module:function, such as jieba:lcut")
        try:
            self._function = pkgutil.resolve_name(name)
        except Exception as error:  # importing runs the user's code
            raise RsvError(
                f"{self._flag} cannot be imported ({type(error).__name__}: {error}): check the name, and "
                "install the module or put its folder on PYTHONPATH, on every worker"
            ) from error
        if not callable(self._function):
            raise RsvError(
                f"{self._flag} is not a function: name one that takes a line and returns its tokens"
            )

    def apply(self, data: bytes, documents: Documents, language: str | None) -> Text:
        data, documents = rewritten(data, documents, self._lines)
        return Text(data, True, b"", documents, language)

    def _lines(self, data: bytes) -> bytes:
        lines = (line.decode().strip() for line in data.splitlines())
        return b"".join(self._tokenise(line) + b"\n" if line else b"\n" for line in lines)

    def _tokenise(self, line: str) -> bytes:
        try:
            items = _listed(self._function(line))
            sentences = [items] if not items or isinstance(items[0], str) else map(_listed, items)
            text = "\n".join(map(_joined, sentences))
            if self._token_rules >= 2 and not text.isascii():
                text = respell(text, self._token_rules).replace(GERSHAYIM, '"')
            return text.encode()
        except _WrongTypeError as error:
            raise RsvError(
                f"{self._flag} gave {error} for the line {line[:40]!r}: "
                "it must return a list of strings, or a list of sentences that are lists of strings"
            ) from None
        except Exception as error:
            raise RsvError(
                f"{self._flag} failed on the line {line[:40]!r} ({type(error).__name__}: {error}): "
                "mend the function, or name another"
            ) from error


class _WrongTypeError(Exception):
    def __init__(self, value: object, place: str) -> None:
        super().__init__(f"{type(value).__name__} in place of {place}")


def _listed(value: object) -> list[Any]:
    if isinstance(value, str | bytes | set | dict) or not isinstance(value, Iterable):
        raise _WrongTypeError(value, "a list")
    return list(value)


def _joined(tokens: list[Any]) -> str:
    try:
        return " ".join(map("_".join, map(str.split, tokens)))
    except TypeError:
        raise _WrongTypeError(next(t for t in tokens if not isinstance(t, str)), "a string") from None


def render(segments: Iterable[Segment]) -> Iterator[bytes]:
    """A sentence a line with single spaces, in pieces of whole tokens. The last line is ended too."""
    is_open = False
    for segment in segments:
        types, tokens = padded(segment.types), np.require(segment.tokens, np.uint32, ["C", "W"])
        starts = np.concatenate([[0], np.flatnonzero(types == LF) + 1])
        capacity = _RENDERED_BYTES + int(np.diff(starts).max())
        text = room(capacity)[:capacity]
        while len(tokens):
            done, size, is_open = spell(tokens, types, starts, is_open, text)
            tokens = tokens[done:]
            if size:
                yield text[:size].tobytes()
    if is_open:
        yield b"\n"


@kernel
def spell(tokens: Ids, types: Bytes, starts: Words, is_open: bool, text: Bytes) -> tuple[int, int, bool]:
    """Write tokens until `text` is full. Returns how many, their bytes, and whether a sentence is open."""
    size = 0
    for index in range(len(tokens)):
        token = tokens[index]
        start, stop = word_at(starts, token), word_at(starts, token + 1) - 1
        if size + stop - start >= len(text):
            return index, size, is_open
        text[size] = LF if token == BOUNDARY else SPACE
        size = copy(types, start, stop, text, size + is_open)
        is_open = token != BOUNDARY
    return len(tokens), size, is_open
