"""Decompresses bzip2 block by block, so that a file can be entered anywhere, with no index.

Each block, and each stream's end, begins with a mark of 48 known bits at any bit offset. Compressed data may
hold those by chance, so a mark counts only if the block decodes and matches its checksum.
"""

import io
import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import indexed_bzip2
import numpy as np

from rsv_stream.io.faults import BadInput

_BLOCK, _END = 0x314159265359, 0x177245385090
_MARK_BITS, _CHECKSUM_BITS = 48, 32
_HEADER = re.compile(rb"BZh[1-9]")
_LONGEST_BLOCK = 2_400_000  # 900,000 symbols of at most 20 bits, and the tables
_ENDS_TRIED = 8  # marks after a block, of which all but the first would be a rare chance
_YIELD = 1 << 20


def _clues() -> dict[int, list[tuple[int, int]]]:
    """Maps two bytes at an even offset to the marks that may cover them, and how many bits earlier."""
    clues = defaultdict(list)
    for mark in (_BLOCK, _END):
        for before in range(16):
            clues[mark >> (_MARK_BITS - 16 - before) & 0xFFFF].append((mark, before))
    return dict(clues)


_CLUES = _clues()
_IS_CLUE = np.isin(np.arange(1 << 16, dtype=np.uint16).view(">u2"), list(_CLUES))  # by native value


class Block(NamedTuple):
    position: int  # in bits
    content: Iterable[bytes]


class Damage(BadInput):
    def __init__(self, message: str, position: int = 0) -> None:
        super().__init__(message)
        self.position = position  # in bits


class _Window:
    """The compressed bytes in hand, and the marks in them. Positions count bits from the file's start."""

    def __init__(self, chunks: Iterable[bytes], offset: int) -> None:
        self._chunks, self._data, self._start = iter(chunks), bytearray(), offset
        self._marks = deque[int]()

    @property
    def end(self) -> int:
        return 8 * (self._start + len(self._data))

    def reaches(self, position: int) -> bool:
        while self.end < position and (chunk := next(self._chunks, None)) is not None:
            searched, first = self.end - _MARK_BITS, max(len(self._data) - 6, 0)
            self._data += chunk
            self._marks += sorted(mark for mark in self._find_marks(first) if mark > searched)
        return self.end >= position

    def _find_marks(self, first: int) -> Iterator[int]:
        data = bytes(self._data[first:])
        pairs = np.frombuffer(data, np.uint16, len(data) // 2)
        for at in (2 * np.flatnonzero(_IS_CLUE.take(pairs))).tolist():
            for mark, before in _CLUES[data[at] << 8 | data[at + 1]]:
                position = 8 * (self._start + first + at) - before
                if 8 * self._start <= position <= self.end - _MARK_BITS and self.bits(position) == mark:
                    yield position

    def bytes_at(self, position: int, stop: int) -> bytearray:
        """The bytes that hold these bits."""
        return self._data[position // 8 - self._start : -(-stop // 8) - self._start]

    def bits(self, position: int, count: int = _MARK_BITS) -> int:
        stop = position + count
        return int.from_bytes(self.bytes_at(position, stop)) >> (-stop % 8) & ((1 << count) - 1)

    def marks(self, position: int, stop: int) -> Iterator[int]:
        """Those in this range. More is read only as they are asked for."""
        index = 0
        while index < len(self._marks) or (self.end < stop + _MARK_BITS and self.reaches(self.end + 1)):
            if index < len(self._marks):
                if self._marks[index] >= stop:
                    return
                if self._marks[index] >= position:
                    yield self._marks[index]
                index += 1

    def drop_before(self, position: int) -> None:
        while self._marks and self._marks[0] < position:
            self._marks.popleft()
        del self._data[: position // 8 - self._start]
        self._start = position // 8


def _as_stream(window: _Window, position: int, stop: int) -> bytes:
    """A stream of just this block. Its checksum is then the block's own."""
    whole, rest = divmod(stop - position, 8)
    data, shift = np.frombuffer(window.bytes_at(position, stop + 8), np.uint8), position % 8
    body = data[:whole] << shift | data[1 : whole + 1] >> (8 - shift) if shift else data[:whole]
    checksum = window.bits(position + _MARK_BITS, _CHECKSUM_BITS)
    ending = (window.bits(stop - rest, rest) << _MARK_BITS | _END) << _CHECKSUM_BITS | checksum
    return b"".join([b"BZh9", body.tobytes(), (ending << (-rest % 8)).to_bytes(10 + (rest > 0))])


def _decoded(stream: bytes) -> Iterator[bytes]:
    with indexed_bzip2.open(io.BytesIO(stream), parallelization=1) as file:
        yield from iter(lambda: file.read(_YIELD), b"")


def _block_at(window: _Window, position: int) -> tuple[Block, int] | None:
    """The block and where it ends. None of its content is given out before all has been checked."""
    ends = window.marks(position + _MARK_BITS + _CHECKSUM_BITS, position + 8 * _LONGEST_BLOCK)
    for stop in islice(ends, _ENDS_TRIED):
        stream = _as_stream(window, position, stop)
        try:
            content = _decoded(stream)
            first, is_long = list(islice(content, 4)), sum(1 for _ in content) > 0
        except (ValueError, RuntimeError, IndexError, OSError, EOFError, ArithmeticError):
            continue
        return Block(position, _decoded(stream) if is_long else first), stop  # it may unpack to 45 MB
    return None


def _first_block(window: _Window, position: int) -> int | None:
    while window.reaches(position + _MARK_BITS):
        window.drop_before(position)
        found = next(window.marks(position, position + 8 * _YIELD), None)
        if found is not None and window.bits(found) == _BLOCK and _block_at(window, found):
            return found
        position = position + 8 * _YIELD if found is None else found + 1
    return None


def _next_stream(window: _Window, position: int) -> int | None:
    """Where its header should be, after any padding."""
    position += -position % 8
    while window.reaches(position + 8):
        window.drop_before(position)
        ahead = window.bytes_at(position, position + 8 * 4096)
        if rest := len(ahead.lstrip(b"\0")):
            return position + 8 * (len(ahead) - rest)
        position += 8 * len(ahead)
    return None


def blocks(chunks: Iterable[bytes], name: str, start: int = 0) -> Iterator[Block]:
    """The blocks from the first sound one at or after the bit `start`, in whose byte the chunks begin."""
    window = _Window(chunks, start // 8)
    position, opens_stream = (
        (_first_block(window, start), False) if start else (_next_stream(window, 0), True)
    )
    while position is not None:
        window.drop_before(position)
        mark = position + 32 * opens_stream
        if not window.reaches(mark + _MARK_BITS + _CHECKSUM_BITS):
            raise _damage(name, position, "truncated")
        if opens_stream and not _HEADER.match(window.bytes_at(position, mark)):
            raise _damage(name, position, "corrupt")
        if opens_stream := window.bits(mark) == _END:
            position = _next_stream(window, mark + _MARK_BITS + _CHECKSUM_BITS)
        elif window.bits(mark) == _BLOCK and (found := _block_at(window, mark)):
            block, position = found
            yield block
        else:
            goes_on = any(window.marks(mark + 1, mark + 8 * _LONGEST_BLOCK))
            is_cut = not (goes_on or window.reaches(mark + 8 * _LONGEST_BLOCK))
            raise _damage(name, mark, "truncated" if is_cut else "corrupt")


def _damage(name: str, position: int, fault: str) -> Damage:
    return Damage(
        f"{name}, byte {position // 8:,}: the bzip2 data is {fault}; fetch the file again", position
    )
