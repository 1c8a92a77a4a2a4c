"""Finding, comparing and copying stretches of bytes, a word at a time. Buffers need `intrinsics.PADDING`."""

import numpy as np

from rsv_stream.native.intrinsics import Bytes, bytes_between, lowest_bit, put_word, word_at
from rsv_stream.native.jit import subroutine

TAB, LF, CR, SPACE = b"\t\n\r "

_MASKS = np.array([(1 << 8 * size) - 1 for size in range(8)] + [-1], np.int64)
_ONES = 0x0101010101010101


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
