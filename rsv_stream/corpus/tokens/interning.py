"""Splitting at white space and numbering the distinct strings: the only loop that sees every byte.

An open-addressing table with slots of two words. The second holds an id in its low half and a tag in its high
half. A string of up to 11 bytes lies wholly in the first word and the tag, so one cache line decides a match.
For a longer one the first word says where it is stored, and the tag is part of its hash.

Bytes are read and copied eight or more at a time, so every buffer needs `intrinsics.PADDING` after it.
"""

import os
from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from rsv_stream.corpus.batches import BOUNDARY
from rsv_stream.native.intrinsics import (
    PADDING,
    Bytes,
    byte_at,
    bytes_between,
    lowest_bit,
    mix,
    padded,
    prefetch,
    put_word,
    room,
    word_at,
)
from rsv_stream.native.jit import kernel, subroutine

TAB, LF, CR, SPACE = b"\t\n\r "

_MASKS = np.array([(1 << 8 * size) - 1 for size in range(8)] + [-1], np.int64)
_ONES = 0x0101010101010101

Ids = NDArray[np.uint32]
Words = NDArray[np.int64]
Item = TypeVar("Item", bound=np.generic)

_INLINE = 11
_LONG = 127 << 56  # marks a long string, where a short one has its length
_ID = (1 << 32) - 1
_NEVER = 1 << 62  # an offset that no text reaches
_WINDOW = 1024  # bytes of text whose table slots are prefetched together
_END, _KEY, _TAG, _SLOT, _FIELDS = range(5)  # the values kept for each string of a window


class Interner:
    """Turns text into ids, numbered from 1 in order of appearance. A line end becomes `BOUNDARY`."""

    def __init__(self, strings: int = 0) -> None:
        """`strings` is the expected number of distinct strings."""
        self.strings = 1  # id 0 is the empty string
        self.tokens = 0
        self._ids = np.empty(0, np.uint32)
        self._text = room(1)
        self._text[0] = LF
        self._used = 1
        self._slots = _empty_slots(2 * strings)
        self._seed = int.from_bytes(os.urandom(8), signed=True)  # so that no text can force collisions

    @property
    def ids(self) -> Ids:
        """The ids of all the text added so far."""
        return self._ids[: self.tokens]

    @property
    def text(self) -> Bytes:
        """The distinct strings, with string i on line i."""
        return self._text[: self._used]

    def add(self, data: bytes | Bytes, lines: Sequence[int] | NDArray[np.integer] = ()) -> Words:
        """`lines` are rising offsets at which lines start. Returns where those lines start among the ids."""
        offsets = np.append(np.asarray(lines, np.int64), _NEVER)
        places = np.full(len(lines), self.tokens, np.int64)
        self._ids = _with_room(self._ids, self.tokens, len(data) + 1)
        self._text = _with_room(self._text, self._used, len(data) + 1 + PADDING)
        text, done = padded(data), 0
        while True:
            table = self._slots, self._seed, self._text, self.strings, self._used
            first = np.searchsorted(offsets, done, "right")
            output = self._ids, self.tokens, offsets[first:], places[first:]
            done, self.strings, self._used, self.tokens = _intern(text, done, *table, *output)
            if done >= len(text):
                return places
            self._grow()

    def _grow(self) -> None:
        known = padded(self.text)
        self._slots = _empty_slots(4 * (len(self._slots) // 2))
        output = np.empty(2 * self.strings, np.uint32), 0, np.array([_NEVER]), np.empty(0, np.int64)
        _intern(known, 0, self._slots, self._seed, self._text, 1, 1, *output)


def _empty_slots(wanted: int) -> Words:
    return np.zeros(2 << (max(wanted, 4 * _WINDOW) - 1).bit_length(), np.int64)


def _with_room(array: NDArray[Item], used: int, more: int) -> NDArray[Item]:
    if used + more <= len(array):
        return array
    larger = np.empty(2 * (used + more), array.dtype)
    larger[:used] = array[:used]
    return larger


@subroutine
def _hash_long(data: Bytes, start: int, size: int, seed: int) -> int:
    state = seed ^ size
    offset = 0
    while offset < size - 16:
        state = mix(word_at(data, start + offset) ^ seed, word_at(data, start + offset + 8) ^ state)
        offset += 16
    last = word_at(data, start + size - 8)
    code: int = mix(word_at(data, start + max(size - 16, 0)) ^ seed, last ^ state)
    return code


@subroutine
def _survey(data: Bytes, start: int, block: int, stop: int, slots: Words, seed: int, found: Words) -> int:
    """Note the string before each blank from `block` to `stop`, and start fetching its slot."""
    mask, row = len(slots) - 2, 0
    while block < stop:
        blanks = np.uint64(blanks_at(data, block))
        while blanks:
            end = block + lowest_bit(blanks)
            blanks &= blanks - np.uint64(1)
            size = end - start
            if size <= _INLINE:
                key = first_bytes(word_at(data, start), size)
                tag = first_bytes(word_at(data, start + 8), max(size - 8, 0)) << 32 | size << 56
            else:
                key = _hash_long(data, start, size, seed)
                tag = key & 0xFFFFFF << 32 | _LONG
            code = mix(key ^ seed, tag ^ 0x1E3779B97F4A7C15)
            slot = (code ^ code >> 32) & mask
            prefetch(slots, slot)
            found[np.uint64(row + _END)] = end
            found[np.uint64(row + _KEY)] = key
            found[np.uint64(row + _TAG)] = tag
            found[np.uint64(row + _SLOT)] = slot
            row += _FIELDS
            start = end + 1
        block += 64
    return row


@kernel
def _intern(
    data: Bytes,
    start: int,
    slots: Words,
    seed: int,
    text: Bytes,
    strings: int,
    used: int,
    ids: Ids,
    tokens: int,
    offsets: Words,
    places: Words,
) -> tuple[int, int, int, int]:
    """Go on until the data ends or half the slots are taken. Returns `start`, `strings`, `used`, `tokens`."""
    found = np.empty(_WINDOW * _FIELDS, np.int64)
    mask, block, passed = len(slots) - 2, start, 0
    while block <= len(data) and 4 * strings < len(slots):
        rows = _survey(data, start, block, min(block + _WINDOW, len(data) + 1), slots, seed, found)
        block += _WINDOW
        for row in range(0, rows, _FIELDS):
            end, key = word_at(found, row + _END), word_at(found, row + _KEY)
            tag, slot = word_at(found, row + _TAG), word_at(found, row + _SLOT)
            size = end - start
            while size:
                first, second = word_at(slots, slot), word_at(slots, slot + 1)
                if second & ~_ID == tag and (
                    first == key
                    if size <= _INLINE
                    else first & _ID == size and same(data, start, text, first >> 32, size)
                ):
                    ids[np.uint64(tokens)] = second & _ID
                    tokens += 1
                    break
                if second:
                    slot = (slot + 2) & mask
                    continue
                slots[slot] = key if size <= _INLINE else used << 32 | size
                slots[slot + 1] = tag | strings
                strings += 1
                used = copy(data, start, end, text, used) + 1
                text[used - 1] = LF
            blank = byte_at(data, end)
            if blank == LF or blank == CR:  # noqa: SIM109 (Numba loops over a tuple)
                ids[np.uint64(tokens)] = BOUNDARY
                tokens += 1
                while word_at(offsets, passed) <= end + 1:
                    places[passed] = tokens
                    passed += 1
            start = end + 1
    return start, strings, used, tokens


def packed(text: str) -> int:
    """Up to eight ASCII characters as `word_at` reads them."""
    return int.from_bytes(text.encode("ascii"), "little")


@subroutine
def lower_ascii(word: int) -> int:
    """Eight bytes with A to Z in lower case."""
    low = np.uint64(word & 0x7F * _ONES)  # unsigned, because the compiler assumes that signed sums never wrap
    from_a, after_z = low + np.uint64((128 - 65) * _ONES), low + np.uint64((127 - 90) * _ONES)
    return word | (int(np.int64(from_a & ~after_z)) & ~word) >> 2 & 0x20 * _ONES


@subroutine
def first_bytes(word: int, size: int) -> int:
    """The word without its bytes from `size` on."""
    mask: int = _MASKS[np.uint64(min(size, 8))]
    return word & mask


@subroutine
def blanks_at(data: Bytes, index: int) -> int:
    """A bit for each of the next 64 bytes, set for ASCII white space."""
    blanks: int = bytes_between(data, index, TAB, CR) | bytes_between(data, index, SPACE, SPACE)
    return blanks


@subroutine
def next_between(data: Bytes, index: int, low: int, high: int) -> int:
    """Where the next byte from `low` to `high` is. There must be one."""
    while bytes_between(data, index, low, high) == 0:
        index += 64
    place: int = index + lowest_bit(bytes_between(data, index, low, high))
    return place


@subroutine
def next_blank(data: Bytes, index: int) -> int:
    while blanks_at(data, index) == 0:
        index += 64
    place: int = index + lowest_bit(blanks_at(data, index))
    return place


@subroutine
def copy(source: Bytes, start: int, stop: int, target: Bytes, at: int) -> int:
    """Copy `source[start:stop]` and say where it ends. May overwrite 16 bytes past that."""
    put_word(target, at, word_at(source, start))
    put_word(target, at + 8, word_at(source, start + 8))
    offset = 16
    while offset < stop - start:
        put_word(target, at + offset, word_at(source, start + offset))
        offset += 8
    return at + stop - start


@subroutine
def same(left: Bytes, i: int, right: Bytes, j: int, size: int) -> bool:
    """Whether two stretches of at least eight bytes are equal."""
    difference: int = word_at(left, i + size - 8) ^ word_at(right, j + size - 8)
    offset = 0
    while offset < size - 8:
        difference |= word_at(left, i + offset) ^ word_at(right, j + offset)
        offset += 8
    return difference == 0
