"""Checks UTF-8 without the GIL and without building a string."""

import numpy as np
from numpy.typing import NDArray

from rsv_stream.native.jit import inline_kernel, kernel

_STRIDE = 64  # so much ASCII is passed over with a few vector instructions


@inline_kernel
def _character_length(data: NDArray[np.uint8], at: int) -> int:
    """The length of the multi-byte character here, or 0 (table 3-7 of the Unicode standard)."""
    first = data[at]
    length = 2 if first < 0xE0 else 3 if first < 0xF0 else 4
    if first < 0xC2 or first > 0xF4 or at + length > len(data):
        return 0
    low = 0xA0 if first == 0xE0 else 0x90 if first == 0xF0 else 0x80
    high = 0x9F if first == 0xED else 0x8F if first == 0xF4 else 0xBF
    valid = low <= data[at + 1] <= high
    for following in range(2, length):
        valid &= data[at + following] & 0xC0 == 0x80
    return length if valid else 0


@kernel
def _scan(data: NDArray[np.uint8], at: int) -> tuple[int, int, bool]:
    lines, marked = 0, False
    while at < len(data):
        if at + _STRIDE <= len(data):
            unusual, feeds = np.uint8(0), np.uint8(0)
            for step in range(_STRIDE):
                byte = data[np.uint64(at + step)]
                unusual = np.uint8(unusual | byte | np.uint8(byte - 1))  # NUL wraps round
                feeds = np.uint8(feeds + (byte == 10))
            if unusual < 0x80:
                at += _STRIDE
                lines += np.int64(feeds)  # type: ignore[assignment]
                continue
        stop = min(at + _STRIDE, len(data))
        while at < stop:
            byte = data[np.uint64(at)]
            if 0 < byte < 0x80:
                lines += byte == 10
                at += 1
                continue
            length = _character_length(data, at)
            if length == 0:
                return at, lines, marked
            marked |= byte == 0xEF and data[at + 1] == 0xBB and data[at + 2] == 0xBF
            at += length
    return at, lines, marked


def scan(data: bytes, start: int = 0) -> tuple[int, int, bool]:
    """Where valid text ends (NUL is not valid), and before that: the line feeds, and any byte-order mark."""
    return _scan(np.frombuffer(data, np.uint8), start)
