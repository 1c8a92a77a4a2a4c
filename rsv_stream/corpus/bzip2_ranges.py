"""Cuts a bzip2 file between records, whether it is one stream or many.

A range of bits owns the blocks that start in it. Its text runs from the first start of a record in its first
block to the first in the next range's, so neighbours agree without knowing of each other.
"""

import re
from collections.abc import Callable, Iterator
from itertools import chain, count, pairwise
from typing import TypeVar

from rsv_stream.corpus import bzip2
from rsv_stream.corpus.compression import Allowance
from rsv_stream.corpus.faults import report
from rsv_stream.corpus.file import CorpusFile

Item = TypeVar("Item")

_RATIO = 4  # of text to its compressed size
_LONGEST_MATCH = 256  # of a pattern that finds the start of a record
_STEP = 1 << 18


class _NeighboursDamage(Exception):
    """Damage in a block of the next range, which will report it."""


def ranges(file: CorpusFile) -> list[tuple[int, int | None, int]]:
    """The start and stop of each in bits, and its stored bytes."""
    size = file.size or 0
    parts = max(-(-size * _RATIO // file.settings.shard_size), 1)
    parts += parts % 2 if parts > 1 else 0  # an even number keeps an even number of cores busy to the end
    edges = pairwise(size * part // parts for part in range(parts + 1))
    return [
        (8 * start, 8 * stop if stop < size else None, stop - start) for start, stop in edges if stop > start
    ]


def _chunks(file: CorpusFile, start: int, stop: int | None) -> Iterator[bytes]:
    if stop is None:
        return file.stored.chunks(start // 8)
    beyond = (file.stored.read_at(at, _STEP) for at in count(max(start, stop) // 8, _STEP))
    return chain(file.stored.chunks(start // 8, max(start, stop) // 8), iter(beyond.__next__, b""))


def _pieces(file: CorpusFile, start: int, stop: int | None) -> Iterator[tuple[bytes, bool]]:
    """The content from the range's first block on, and whether each piece is the range's own."""
    is_own, allowance = True, Allowance(file.name, file.settings.limits)
    try:
        for block in bzip2.blocks(allowance.earning(_chunks(file, start, stop)), file.name, start):
            is_own = stop is None or block.position < stop
            yield from ((piece, is_own) for piece in allowance.spending(block.content))
    except bzip2.Damage:
        if not is_own:
            raise _NeighboursDamage from None
        raise


def content(
    file: CorpusFile, pattern: re.Pattern[bytes], start: int, stop: int | None, closing: bytes = b""
) -> Iterator[bytes]:
    """The records of a range. Each starts where a match ends. `closing` follows if the file goes on."""
    held, started = b"", start == 0
    edge = None  # where in `held` the next range's first block begins
    pieces = _pieces(file, start, stop)
    fault: Exception | None = None
    while True:
        try:
            piece, is_own = next(pieces, (b"", True))
        except (bzip2.Damage, _NeighboursDamage) as damage:
            piece, is_own, fault = b"", True, damage
        edge = len(held) if edge is None and not is_own else edge
        held += piece
        settled = max(len(held) - _LONGEST_MATCH, 0) if piece else len(held)  # earlier matches are whole
        begin = 0
        if not started and (
            match := _search(pattern, held, 0, settled if edge is None else min(edge, settled))
        ):
            started, begin = True, match.end()
        if edge is not None and edge <= settled and not started:
            return
        if edge is not None and (match := _search(pattern, held, edge, settled)):
            yield from filter(None, (held[begin : match.end()], closing))
            return
        used = max(settled, begin)
        if started and used > begin:
            yield held[begin:used]
        held, edge = held[used:], edge and max(edge - used, 0)
        if fault:
            raise fault
        if not piece:
            return


def _search(pattern: re.Pattern[bytes], data: bytes, start: int, stop: int) -> re.Match[bytes] | None:
    match = pattern.search(data, start)
    return match if match and match.start() < stop else None


def past_damage(file: CorpusFile, start: int, read: Callable[[int], Iterator[Item]]) -> Iterator[Item | None]:
    """What `read` makes of `content`. Under `--on-error skip`, None stands for a damaged block."""
    while True:
        try:
            yield from read(start)
            return
        except bzip2.Damage as damage:
            report(str(damage), file.settings, file.notes)
            start = damage.position + 1
        except _NeighboursDamage:
            yield None
            return
        yield None
