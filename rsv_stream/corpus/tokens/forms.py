"""Normalises a table of tokens as `Spelling` does: ASCII ones in kernels, the others in Python."""

import functools
import sys
from collections.abc import Callable

import numpy as np

from rsv_stream.corpus.normalise import CANDIDATE, GERSHAYIM, NUMBER, Spelling, respell, with_dotless_i
from rsv_stream.corpus.tokens.interning import (
    CR,
    LF,
    SPACE,
    Ids,
    Interner,
    Words,
    copy,
    first_bytes,
    lower_ascii,
    next_between,
    next_blank,
    packed,
)
from rsv_stream.corpus.tokens.shapes import decode
from rsv_stream.native.intrinsics import (
    Bytes,
    byte_at,
    bytes_between,
    lowest_bit,
    padded,
    put_word,
    room,
    word_at,
)
from rsv_stream.native.jit import kernel, subroutine

_OPENING, _CLOSING, _NUMBER = map(packed, ("<s>", "</s>", NUMBER))

_PLUS, _COMMA, _MINUS, _POINT, _SLASH, _ZERO, _NINE, _COLON = b"+,-./09:"

_SEARCHED = 0x20000  # no digit or ligature lies past the second plane
_QUOTE, _HEBREW_LEAD, _FIRST_LEAD = ord('"'), 0xD7, 0xC2


def normalised(
    lines: Bytes, strings: int, spelling: Spelling, markers: bool, prose: bool
) -> tuple[Ids, Interner]:
    """The id of each token in `lines`, after a leading `BOUNDARY`, and the table of their normal forms.

    With `markers`, `<s>` and `</s>` get the id `BOUNDARY`. `strings` is a guess at the table's size.
    """

    def letters(text: str) -> str:
        return spelling.letters(text.replace(GERSHAYIM, '"') if prose and spelling.respells else text)

    if spelling.has_dotless_i:  # a word that is all ASCII may hold one too
        lines = padded(with_dotless_i(lines.tobytes().decode()).encode())
    lines = _rewrite_non_ascii(lines, letters)
    folded = room(3 * len(lines) + 1)  # a digit and its blank become six bytes
    ordinals = prose and bool(spelling.language)
    size = _fold(lines, spelling.lowercase, spelling.fold_numbers, markers, ordinals, folded)
    types = Interner(strings)
    types.add(folded[:size])
    return types.ids, types


def respelt(chunks: Bytes, token_rules: int) -> Bytes:
    """`respell` for a whole table. A kernel picks the few lines that it may change."""
    picked, spans = room(len(chunks)), np.empty(len(chunks), np.int64)
    size, edges = _pick_candidates(chunks, _candidates(), picked, spans)
    return _rewritten(chunks, picked[:size], spans[:edges], lambda text: respell(text, token_rules))


def _rewrite_non_ascii(lines: Bytes, rewrite: Callable[[str], str]) -> Bytes:
    """Pass the lines that are not ASCII through a function that keeps the number of lines."""
    picked, spans = room(len(lines)), np.empty(len(lines), np.int64)
    size, edges = _pick_non_ascii(lines, picked, spans)
    return _rewritten(lines, picked[:size], spans[:edges], rewrite)


def _rewritten(lines: Bytes, picked: Bytes, spans: Words, rewrite: Callable[[str], str]) -> Bytes:
    """`picked` is a copy of some of the lines, and `spans` holds the start and stop of each."""
    before = picked.tobytes()
    after = rewrite(before.decode()).encode()
    if after == before:
        return lines
    spliced = room(len(lines) - len(before) + len(after))
    return spliced[: _splice(lines, spans, padded(after), spliced)]


@subroutine
def _next_non_ascii_line(lines: Bytes, start: int) -> tuple[int, int]:
    """The next line that is not ASCII, with its LF. If there is none, both ends are the text's end."""
    while start < len(lines) and not bytes_between(lines, start, 128, 255):
        start += 64
    start += lowest_bit(bytes_between(lines, min(start, len(lines)), 128, 255))
    if start >= len(lines):
        return len(lines), len(lines)
    stop = next_between(lines, start, LF, LF) + 1
    while start and byte_at(lines, start - 1) != LF:
        start -= 1
    return start, stop


@kernel
def _pick_non_ascii(lines: Bytes, picked: Bytes, spans: Words) -> tuple[int, int]:
    """Copy the lines that are not ASCII, and their offsets. Returns how many bytes and offsets."""
    size = edges = 0
    start, stop = _next_non_ascii_line(lines, size)
    while start < stop:
        size = copy(lines, start, stop, picked, size)
        spans[edges], spans[edges + 1] = start, stop
        edges += 2
        start, stop = _next_non_ascii_line(lines, stop)
    return size, edges


@functools.cache
def _candidates() -> Bytes:
    """1 for each code point that may be respelt."""
    characters = np.arange(_SEARCHED, dtype="<u4").tobytes().decode("utf-32-le", "replace")
    table = np.zeros(sys.maxunicode + 1, np.uint8)
    table[list(map(ord, CANDIDATE.findall(characters)))] = 1
    return table


@subroutine
def _next_candidate(chunks: Bytes, index: int, candidates: Bytes) -> int:
    """The offset of the next character that may be respelt, or the end of the text."""
    while index < len(chunks):
        leads = bytes_between(chunks, index, _FIRST_LEAD, 0xFF)
        while leads and index + lowest_bit(leads) < len(chunks):
            place: int = index + lowest_bit(leads)
            if byte_at(candidates, decode(chunks, place)[0]) or (
                byte_at(chunks, place) == _HEBREW_LEAD and byte_at(chunks, place - 1) == _QUOTE
            ):
                return place
            leads &= ~(1 << (place - index))
        index += 64
    return len(chunks)


@kernel
def _pick_candidates(chunks: Bytes, candidates: Bytes, picked: Bytes, spans: Words) -> tuple[int, int]:
    """Copy the lines with a candidate, and their offsets. Returns how many bytes and offsets."""
    start, size, edges = _next_candidate(chunks, 0, candidates), 0, 0
    while start < len(chunks):
        stop = next_between(chunks, start, LF, LF) + 1
        while byte_at(chunks, start - 1) != LF:  # the first line is empty
            start -= 1
        size = copy(chunks, start, stop, picked, size)
        spans[edges], spans[edges + 1] = start, stop
        start, edges = _next_candidate(chunks, stop, candidates), edges + 2
    return size, edges


@kernel
def _splice(chunks: Bytes, spans: Words, replacements: Bytes, spliced: Bytes) -> int:
    done = taken = size = 0
    for edge in range(0, len(spans), 2):
        end = next_between(replacements, taken, LF, LF) + 1
        size = copy(replacements, taken, end, spliced, copy(chunks, done, spans[edge], spliced, size))
        done, taken = spans[edge + 1], end
    return copy(chunks, done, len(chunks), spliced, size)


@subroutine
def _is_numeral(text: Bytes, start: int, stop: int) -> bool:
    sign = byte_at(text, start)
    after_digit = False
    for index in range(start + ((sign == _PLUS) | (sign == _MINUS)), stop):
        byte = byte_at(text, index)
        digit = _ZERO <= byte <= _NINE
        if not (digit or (after_digit and byte in (_POINT, _COMMA, _COLON, _SLASH))):
            return False
        after_digit = digit
    return after_digit


@kernel
def _fold(
    lines: Bytes, lowercase: bool, fold_numbers: bool, markers: bool, ordinals: bool, folded: Bytes
) -> int:
    """Write each token's normal form and a space, or a line end for a boundary."""
    folded[0] = CR
    start, size = 0, 1
    while start < len(lines):
        stop = next_blank(lines, start)
        length = stop - start
        for offset in range(0, length, 8):
            word = word_at(lines, start + offset)
            put_word(folded, size + offset, lower_ascii(word) if lowercase else word)
        word = first_bytes(word_at(folded, size), length)
        if markers and ((length == 3 and word == _OPENING) or (length == 4 and word == _CLOSING)):
            folded[size] = CR
            length = 1
        elif fold_numbers and _is_numeral(
            lines, start, stop - (ordinals and byte_at(lines, stop - 1) == _POINT)
        ):
            put_word(folded, size, _NUMBER)
            length = len(NUMBER)
        folded[size + length] = SPACE
        start, size = stop + 1, size + length + 1
    return size
