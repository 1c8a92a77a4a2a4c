"""`respell` for a whole table of chunks. Kernels find the few lines that it may change."""

import functools
import sys

import numpy as np

from rsv_stream.corpus.respelling import CANDIDATE, respell
from rsv_stream.corpus.tokens.interning import Words
from rsv_stream.corpus.tokens.shapes import decode
from rsv_stream.corpus.tokens.spans import LF, copy, next_between
from rsv_stream.native.intrinsics import Bytes, byte_at, bytes_between, lowest_bit, padded, room
from rsv_stream.native.jit import kernel, subroutine

_SEARCHED = 0x20000  # no digit or ligature lies past the second plane
_QUOTE, _HEBREW_LEAD, _FIRST_LEAD = ord('"'), 0xD7, 0xC2


def respelt(chunks: Bytes, token_rules: int) -> Bytes:
    picked, spans = (
        room(len(chunks)),
        np.empty(len(chunks), np.int64),
    )  # two offsets for each line of 3+ bytes
    size, edges = _pick(chunks, _candidates(), picked, spans)
    if not size:
        return chunks
    after = padded(respell(picked[:size].tobytes().decode(), token_rules).encode())
    spliced = room(len(chunks) - size + len(after))
    return spliced[: _splice(chunks, spans[:edges], after, spliced)]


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
def _pick(chunks: Bytes, candidates: Bytes, picked: Bytes, spans: Words) -> tuple[int, int]:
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
