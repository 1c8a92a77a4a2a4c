"""CoNLL-U and CoNLL-X: words with their heads, relations and tags."""

import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from rsv_stream.corpus import records
from rsv_stream.corpus.batches import NO_TREE, Documents, Parsed, rewritten
from rsv_stream.corpus.items import fields_line
from rsv_stream.corpus.readers.base import RecordReader
from rsv_stream.io.faults import BadInput
from rsv_stream.io.file import CorpusFile
from rsv_stream.native.jit import inline_kernel, kernel

Bytes = NDArray[np.uint8]
Integers = NDArray[np.int64]

# What can be wrong with a sentence. The last three leave its words usable.
FINE, COLUMNS, NUMBERING, NO_FORM, NO_HEADS, BAD_HEAD, CYCLE = range(7)

_TAB, _LINE_FEED, _SPACE, _HASH, _HYPHEN, _DOT, _UNDERSCORE, _ZERO = b"\t\n #-._0"
_ID, _FORM, _TAG, _HEAD, _LABEL = 0, 1, 3, 6, 7
_FEWEST_COLUMNS, _MOST_COLUMNS = 8, 10
_ABSENT, _NO_NUMBER = -1, -2

_CAUSES = {
    COLUMNS: "a word's line needs ten columns, parted by tabs",
    NUMBERING: "the words are not numbered 1, 2, 3...; a blank line must end each sentence",
    NO_FORM: "the word's form is empty",
    BAD_HEAD: "a head is not the number of a word in the sentence, or 0",
    CYCLE: "the heads form a cycle",
}
_MAX_NAMES = 2**16
_SHORTEST_ROW = 5  # a word's line has 10 bytes or more, and brings at most two rows
_SENTENCE_ID = re.compile(rb"^# ?sent_id ?= ?(\S{1,100})", re.MULTILINE)
_NEW_DOCUMENT = re.compile(rb"# ?newdoc(?:[ _]id ?=([^\n]+)|[ \t]*(?=\n))")
_COLUMNS = re.compile(rb"\s*# ?global\.columns ?=(?! ?ID FORM \S+ UPOS \S+ \S+ HEAD DEPREL)")
_WIDE_SPACE = re.compile(
    rb"\xc2[\x85\xa0]|\xe1\x9a\x80|\xe2\x80[\x80-\x8a\xa8\xa9\xaf]|\xe2\x81\x9f|\xe3\x80\x80"
)


class ConlluReader(RecordReader):
    layout = records.Layout("a sentence", records.line_before(rb"[ \t]{0,64}[\r\n]"))
    options = ("encoding",)
    own_fields = ("id",)

    def read(self, file: CorpusFile, start: int, stop: int | None) -> Iterator[Parsed]:
        if _COLUMNS.match(file.head):
            if start:  # only the first shard reports it
                return
            raise BadInput(f"{file.name} is CoNLL-U Plus with columns of its own: convert it to CoNLL-U")
        start, stop = records.align(file, self.layout, start, stop)
        for block in records.blocks(file, self.layout, start, stop):
            if (parsed := _parse(file, start, block)).words:
                yield parsed


def _parse(file: CorpusFile, start: int, block: records.Block) -> Parsed:
    text = block.data + b"\n\n"
    data, state = np.frombuffer(text, np.uint8), np.zeros(3, np.int64)
    rows = min(len(text) // _SHORTEST_ROW, text.count(b"\n")) + 1
    words, heads, names = np.empty_like(data), np.empty(rows, np.int32), np.empty((2 * rows, 3), np.int64)
    need_trees = file.settings.context in ("ancestors", "tree")
    line, counted = block.line, 0
    starts, fields = [], []
    for end, document in [*_new_documents(text), (len(text), None)]:
        while state[0] < end:
            fault, sentence, place = _scan(data[:end], state, words, heads, names, need_trees)
            if fault:
                line, counted = line + text.count(b"\n", counted, place), place
                named = _SENTENCE_ID.search(text, sentence, state[0])
                where = f"in sentence {named[1].decode(errors='ignore')}" if named else "in this sentence"
                file.bad_record(file.place(start, line), f"{where}, {_CAUSES[fault]}")
        if document:
            starts.append(int(state[1]))
            fields.append(document)
    _, size, rows = state.tolist()
    _, examples, ids = np.unique(names[: 2 * rows, 0], return_index=True, return_inverse=True)
    if len(examples) > _MAX_NAMES:
        raise BadInput(f"{file.name} has over {_MAX_NAMES:,} relations and tags: check columns 4 and 8")
    forms, documents = rewritten(words[:size].tobytes(), Documents(starts, fields), _without_wide_spaces)
    return Parsed(
        forms,
        heads[:rows].copy(),
        ids[0::2].astype(np.uint16),
        ids[1::2].astype(np.uint16),
        tuple(text[first:last].decode() for _, first, last in names[examples].tolist()),
        documents,
    )


def _without_wide_spaces(forms: bytes) -> bytes:
    return forms if forms.isascii() else _WIDE_SPACE.sub(b"_", forms)


def _new_documents(text: bytes) -> Iterator[tuple[int, bytes]]:
    """Where each sentence with a `newdoc` comment starts, and the fields of that document."""
    for mark in _NEW_DOCUMENT.finditer(text):
        start = mark.start()
        if start and text[start - 1] != _LINE_FEED:
            continue
        while start and (before := text[text.rfind(b"\n", 0, start - 1) + 1 : start]).startswith(b"#"):
            start -= len(before)
        if not start or before.isspace():
            yield start, fields_line({"id": mark[1].decode().strip()} if mark[1] else {})


@inline_kernel
def _split_line(data: Bytes, at: int, starts: Integers) -> tuple[int, int]:
    """Note where the columns start, and one past the last. Returns their number and the next line's start."""
    starts[0], count = at, 1
    while data[np.uint64(at)] != _LINE_FEED:
        at += 1
        if data[np.uint64(at - 1)] == _TAB:
            starts[min(count, _MOST_COLUMNS + 1)] = at
            count += 1
    starts[min(count, _MOST_COLUMNS + 1)] = at + 1
    return count, at + 1


@inline_kernel
def _trimmed(data: Bytes, start: int, stop: int) -> tuple[int, int]:
    while start < stop and (data[start] == _SPACE or 9 <= data[start] <= 13):
        start += 1
    while start < stop and (data[stop - 1] == _SPACE or 9 <= data[stop - 1] <= 13):
        stop -= 1
    return start, stop


@inline_kernel
def _column(data: Bytes, starts: Integers, column: int) -> tuple[int, int]:
    return _trimmed(data, starts[column], starts[column + 1] - 1)


@inline_kernel
def _number(data: Bytes, start: int, stop: int) -> tuple[int, int]:
    """The leading digits' value, and where they end."""
    value = 0
    while start < stop and _ZERO <= data[start] <= _ZERO + 9 and value < 10**9:
        value, start = value * 10 + data[start] - _ZERO, start + 1
    return value, start


@inline_kernel
def _head(data: Bytes, starts: Integers) -> int:
    start, stop = _column(data, starts, _HEAD)
    value, end = _number(data, start, stop)
    if start < end == stop:
        return min(value, 10**9)
    return _ABSENT if stop == start + 1 and data[start] == _UNDERSCORE else _NO_NUMBER


@inline_kernel
def _note_name(data: Bytes, starts: Integers, column: int, names: Integers, slot: int) -> None:
    start, stop = _column(data, starts, column)
    code = 0
    for at in range(start, stop):
        code = (code + np.int64(data[at]) + 1) * 0x2545F4914F6CDD1D  # type: ignore[assignment]
        code ^= code >> 29
    names[slot, 0], names[slot, 1], names[slot, 2] = code, start, stop


@kernel
def _link(heads: NDArray[np.int32]) -> int:
    """Make a sentence's heads relative, or NO_TREE if they are no tree."""
    fault, seen = FINE, np.zeros(len(heads) + 1, np.int32)
    for head in heads:
        if head < 0 or head > len(heads):
            fault = max(fault, NO_HEADS if head == _ABSENT else BAD_HEAD)
    for first in range(1, 1 if fault else len(heads) + 1):
        word = first
        while word and not seen[word]:  # follows heads to the root; no word is visited twice
            seen[word], word = first, heads[word - 1]
        if word and seen[word] == first:
            fault = CYCLE
    for row in range(len(heads)):
        heads[row] = NO_TREE if fault else heads[row] - 1 - row if heads[row] else 0
    return fault


@inline_kernel
def _kind_of_line(data: Bytes, starts: Integers, columns: int, expected: int) -> tuple[int, bool]:
    """A line's fault, if any, and whether it is a word and not a range or an empty node."""
    if columns < _FEWEST_COLUMNS:
        return COLUMNS, False
    start, stop = _column(data, starts, _ID)
    number, end = _number(data, start, stop)
    if start < end < stop and (data[end] == _HYPHEN or data[end] == _DOT):
        return FINE, False
    if end < stop or number != expected:
        return NUMBERING, False
    start, stop = _column(data, starts, _FORM)
    return (NO_FORM, False) if start == stop else (FINE, True)


@kernel
def _scan(
    data: Bytes, state: Integers, words: Bytes, heads: NDArray[np.int32], names: Integers, need_trees: bool
) -> tuple[int, int, int]:
    """Read sentences from data that ends in a blank line, until one is bad. That one is left out.

    `state` holds the bytes read, the bytes of `words` written and the rows written. Row r's relation and tag
    go to `names[2 * r]` and `names[2 * r + 1]` as hash, start and stop. Returns the fault, and where its
    sentence and its line start.
    """
    at, size, row = state[0], state[1], state[2]
    starts = np.empty(_MOST_COLUMNS + 2, np.int64)
    fault, sentence, place = FINE, at, at
    while at < len(data):
        line = at
        columns, at = _split_line(data, at, starts)
        first, last = _trimmed(data, line, at)
        if first == last:
            if not fault and row > state[2]:
                fault, place = _link(heads[state[2] : row]), sentence
                fault = fault if need_trees and fault != NO_HEADS else FINE
                words[size - 1], heads[row], names[2 * row : 2 * row + 2] = _LINE_FEED, 0, 0
                row += 1
            state[0] = at
            if fault:
                break
            state[1], state[2], sentence = size, row, at
        elif not fault and data[first] != _HASH:
            fault, is_word = _kind_of_line(data, starts, columns, row - state[2] + 1)
            place = line
            if is_word:
                first, last = _column(data, starts, _FORM)
                for index in range(first, last):
                    words[size] = (
                        _UNDERSCORE if data[index] == _SPACE or 9 <= data[index] <= 13 else data[index]
                    )
                    size += 1
                words[size], heads[row] = _SPACE, _head(data, starts)
                _note_name(data, starts, _LABEL, names, 2 * row)
                _note_name(data, starts, _TAG, names, 2 * row + 1)
                size, row = size + 1, row + 1
    return fault, sentence, place
