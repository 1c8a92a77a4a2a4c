"""Helpers and conventions for the passes that strip wikitext.

A pass reads one page from `text` up to `END`, writes it to `out` followed by `END`, and returns the length
written. Every look ahead stops at `END`, so none can leave the page. What a pass drops it has often written
already: it steps back to the opener when the closer comes, so an opener that is never closed costs nothing.
"""

import unicodedata
from collections.abc import Iterable
from typing import cast

import numpy as np
from numpy.typing import NDArray

from rsv_stream.native.jit import inline_kernel, kernel

Bytes = NDArray[np.uint8]
Numbers = NDArray[np.int64]

# XML cannot hold these control characters, so the passes use them as markers for each other.
END = 0
HOLE = 1  # something was dropped: the words on either side stay apart
SEAM = 2  # markup was removed: the letters on either side join, but make no new markup
BREAK = 3  # a line break that starts no list or table
SHIELD = 14  # SHIELD + i stands for SHIELDED[i] inside <nowiki>
SHIELDED = np.frombuffer(b"[]{}<>|'_=:", np.uint8)

NEWLINE, SPACE = 10, 32
ZERO = cast(int, np.int64(0))  # given a literal 0, Numba would compile each callee a second time
TOO_DEEP = -1  # what a pass returns when its stack is full


def byte_set(members: bytes) -> NDArray[np.bool_]:
    return np.isin(np.arange(256), list(members))


BLANK = byte_set(b" \t\r" + bytes([HOLE]))
LOWER = byte_set(b"abcdefghijklmnopqrstuvwxyz")
ALPHANUMERIC = np.array([bytes([byte]).isalnum() for byte in range(256)])

EXACT = np.arange(256, dtype=np.uint8)
FOLDED = np.array([*bytes(range(256)).lower().replace(b"_", b" ")], np.uint8)  # as in page titles
_MULTIPLIER, _MASK = 257, 2**54 - 1  # their product fits: in a kernel, overflow is undefined


def name_key(name: str, spelling: Bytes = FOLDED) -> int:
    """The hash by which `find_name` knows a name."""
    key = 0
    for byte in name.encode().translate(spelling.tobytes()):
        key = (key * _MULTIPLIER + byte) & _MASK
    return key


def spellings(name: str) -> set[str]:
    """Kernels fold only ASCII, so a name's other letters are given in each case, composed and decomposed."""
    cases = (name, name.lower(), name.upper(), name.capitalize(), name.title())
    return {unicodedata.normalize(form, case) for case in cases for form in ("NFC", "NFD")}


def name_keys(names: Iterable[str], spelling: Bytes = FOLDED) -> Numbers:
    return np.array(sorted({name_key(name, spelling) for name in names}), np.int64)


@kernel
def find_name(keys: Numbers, text: Bytes, start: int, stop: int, spelling: Bytes) -> int:
    """The row of text[start:stop] in the sorted `keys`, or -1."""
    key = 0
    for i in range(start, stop):
        key = (key * _MULTIPLIER + spelling[text[i]]) & _MASK
    low, high = 0, len(keys)
    while low < high:  # np.searchsorted would add a second to compiling
        middle = (low + high) // 2
        if keys[middle] < key:
            low = middle + 1
        else:
            high = middle
    return low if low < len(keys) and keys[low] == key else -1


@kernel
def skip(text: Bytes, i: int, members: NDArray[np.bool_]) -> int:
    while members[text[i]]:
        i += 1
    return i


@kernel
def seek(text: Bytes, i: int, stops: NDArray[np.bool_]) -> int:
    while not stops[text[i]]:
        i += 1
    return i


@kernel
def copy_until(text: Bytes, i: int, out: Bytes, at: int, stops: NDArray[np.bool_]) -> tuple[int, int]:
    # Unsigned indices spare the hottest loop Numba's test for negative ones.
    while not stops[text[np.uint64(i)]]:
        out[np.uint64(at)] = text[np.uint64(i)]
        i += 1
        at += 1
    return i, at


@kernel
def copy(text: Bytes, start: int, stop: int, out: Bytes, at: int) -> int:
    for i in range(start, stop):
        out[np.uint64(at)] = text[np.uint64(i)]
        at += 1
    return at


@inline_kernel
def put(out: Bytes, at: int, byte: int) -> int:
    out[at] = byte
    return at + 1


@kernel
def run_length(text: Bytes, i: int) -> int:
    length = 1
    while text[i + length] == text[i]:
        length += 1
    return length
