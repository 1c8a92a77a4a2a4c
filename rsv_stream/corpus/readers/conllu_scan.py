"""The kernels that take words, heads, relations and tags out of CoNLL-U lines."""

import numpy as np
from numpy.typing import NDArray

from rsv_stream.corpus.batches import NO_TREE
from rsv_stream.native.jit import inline_kernel, kernel

Bytes = NDArray[np.uint8]
Integers = NDArray[np.int64]

# What can be wrong with a sentence. The last three leave its words usable.
FINE, COLUMNS, NUMBERING, NO_FORM, NO_HEADS, BAD_HEAD, CYCLE = range(7)

_TAB, _LINE_FEED, _SPACE, _HASH, _HYPHEN, _DOT, _UNDERSCORE, _ZERO = b"\t\n #-._0"
_ID, _FORM, _TAG, _HEAD, _LABEL = 0, 1, 3, 6, 7
_FEWEST_COLUMNS, _MOST_COLUMNS = 8, 10
_ABSENT, _NO_NUMBER = -1, -2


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
def scan(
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
