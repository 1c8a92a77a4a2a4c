"""Cuts text between records: a file into shards, and a shard into blocks.

A format gives a pattern that matches the one byte before a record's start, and looks at most `_SIGHT` bytes
around it. The pattern must handle LF, CRLF and CR alike, since shards are cut in the stored bytes.
"""

import codecs
import re
from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain, count
from typing import NamedTuple, TypeVar

from rsv_stream.io import bzip2
from rsv_stream.io.download import CHUNK
from rsv_stream.io.faults import MAX_RECORD, report, too_long
from rsv_stream.io.file import CorpusFile, scan_utf8

Item = TypeVar("Item")
_BZIP2_STEP = 1 << 18  # bytes read at once past the end of a range


_SIGHT = 256
_LONGEST_STEP = 1 << 16  # of a search backwards


def line_before(ahead: bytes) -> re.Pattern[bytes]:
    """The pattern for records that start with a line that begins so."""
    return re.compile(rb"[\r\n](?<!\r(?=\n))(?=" + ahead + rb")")


class Layout(NamedTuple):
    """Where a format may be cut."""

    record: str  # what messages call one record, such as "a line"
    start: re.Pattern[bytes]
    better_start: re.Pattern[bytes] | None = None  # preferred starts, used where one is near
    limit: int = MAX_RECORD


LINES = Layout("a line", line_before(rb"[\s\S]"))


class Block(NamedTuple):
    """Whole records in valid UTF-8, with LF line ends and no byte-order mark."""

    data: bytes
    line: int  # of its first byte, from 1 at the shard's start


def _next_start(file: CorpusFile, pattern: re.Pattern[bytes], offset: int, limit: int) -> int | None:
    """The first start from `offset` and before `limit`."""
    step = 4096
    while offset < limit:
        step = min(step * 4, CHUNK, limit - offset)
        base = max(offset - _SIGHT, 0)
        match = pattern.search(file.stored.read_at(base, offset - base + step + _SIGHT), offset - base - 1)
        if match and base + match.end() < offset + step:
            return base + match.end()
        offset += step
    return None


def _cut_at(file: CorpusFile, layout: Layout, offset: int, limit: int, size: int) -> int | None:
    cut = _next_start(file, layout.start, offset, limit)
    if cut is None or layout.better_start is None:
        return cut
    reach = min(file.settings.limits.cut_reach, file.settings.shard_size // 4)
    return _next_start(file, layout.better_start, cut, min(cut + reach, size)) or cut


def align(file: CorpusFile, layout: Layout, start: int, stop: int | None) -> tuple[int, int | None]:
    """Move both ends of a planned range on to where records start, as the neighbouring shards do."""
    if file.has_bzip2_ranges:  # its records are found as they are read
        return start, stop
    size = file.size or 0
    first = _cut_at(file, layout, start, size if stop is None else stop, size) if start else 0
    if first is None:  # the range lies inside one record
        return size, size
    return first, None if stop is None else _cut_at(file, layout, stop, size, size)


def _last_start(pattern: re.Pattern[bytes], data: bytes, low: int, high: int) -> int | None:
    """The last start after `low` and up to `high`."""
    step = 64
    while high > low:
        begin = max(low, high - step)
        ends = [match.end() for match in pattern.finditer(data, begin, high + _SIGHT) if match.end() <= high]
        if ends:
            return ends[-1]
        high, step = begin, min(step * 2, _LONGEST_STEP)
    return None


def _block_end(layout: Layout, data: bytes, reach: int) -> int | None:
    if layout.better_start and (feed := data.rfind(b"\n")) >= 0:
        near = _last_start(layout.better_start, data, max(feed - reach, 0), feed + 1)
        if near:
            return near
    return _last_start(layout.start, data, 0, len(data))


def _whole_records(chunks: Iterator[bytes], layout: Layout, reach: int) -> Iterator[bytes | int]:
    """Runs of whole records. For one past the limit it yields -1, and then the numbers of lines skipped."""
    held: list[bytes] = []  # the unfinished record, without its `tail`
    tail, skipping = b"", False
    for chunk in chunks:
        # A start this far into a chunk cannot depend on the tail, so the two need not be joined.
        if not skipping and (end := _block_end(layout, chunk, reach)) and end > reach:
            held, data = [*held, tail], chunk
        else:
            data = tail + chunk
            if skipping and (match := layout.start.search(data)):
                yield data.count(b"\n", 0, match.end())
                data, skipping = data[match.end() :], False
            end = None if skipping else _block_end(layout, data, reach)
        if end:
            yield b"".join([*held, memoryview(data)[:end]])
            held, data = [], data[end:]
        passed, tail = data[:-_SIGHT], data[-_SIGHT:]  # a start may straddle two chunks
        if skipping:
            yield passed.count(b"\n")
            continue
        held.append(passed)
        if sum(map(len, held)) > layout.limit:
            yield -1
            yield sum(part.count(b"\n") for part in held)
            held, skipping = [], True
    if not skipping and tail:
        yield b"".join([*held, tail])


def _range_records(file: CorpusFile, layout: Layout, start: int, stop: int | None) -> Iterator[bytes | int]:
    reach = file.settings.limits.cut_reach
    if not file.has_bzip2_ranges:
        return _whole_records(file.text(start, stop), layout, reach)

    def read(first: int) -> Iterator[bytes | int]:
        text = bzip2_content(file, layout.better_start or layout.start, first, stop)
        return _whole_records(file.decoded(text), layout, reach)

    return (b"\n" if data is None else data for data in past_damage(file, start, read))


def not_text(file: CorpusFile, byte: int) -> str:
    if byte == 0:
        return "a NUL byte, so this is binary data or a damaged file"
    damaged = "the file is damaged, or " if file.compression else ""
    if file.encoding != "utf-8":
        return f"{damaged}the text is not {file.encoding}; give another --encoding"
    return f"{damaged}the text is not UTF-8 (byte 0x{byte:02x}); name its encoding, as in --encoding cp1252"


def _is_small_and_sound(file: CorpusFile) -> bool:
    """Whether the head is all there is. Under `skip`, a short head may also mean a stream that broke off."""
    may_be_cut = file.settings.on_error == "skip" and (file.compression or not file.stored.seekable)
    if may_be_cut or not file.is_all_head or b"\0" in file.head:
        return False
    try:
        return bool(file.head.decode())
    except UnicodeDecodeError:
        return False


def blocks(file: CorpusFile, layout: Layout, start: int, stop: int | None) -> Iterator[Block]:
    """The text of an aligned range, about a megabyte at a time. A bad record leaves only its line ends."""
    if not start and stop is None and _is_small_and_sound(file):
        deque(file.content(), 0)  # for its progress, and for the checks at the end of a stream
        yield Block(file.head.replace(codecs.BOM_UTF8, b""), 1)
        return
    line = 1
    for data in _range_records(file, layout, start, stop):
        if isinstance(data, int):
            if data < 0:
                file.bad_record(file.place(start, line), too_long(layout.record, layout.limit))
            line += max(data, 0)
            continue
        first, done, kept, marked = line, 0, [], False
        while done < len(data):
            end, lines, mark = scan_utf8(data, done)
            line, marked = line + lines, marked or mark
            if end == len(data):
                kept.append(data[done:])
                break
            file.bad_record(file.place(start, line), not_text(file, data[end]))
            begin = _last_start(layout.start, data, done, end) or done
            after = match.end() if (match := layout.start.search(data, end)) else len(data)
            kept += [data[done:begin], b"\n" * data.count(b"\n", begin, after)]
            line, done = line + data.count(b"\n", end, after), after
        data = b"".join(kept)
        yield Block(data.replace(codecs.BOM_UTF8, b"") if marked else data, first)


class _NeighboursDamage(Exception):
    """Damage in a block of the next range, which will report it."""


def _chunks(file: CorpusFile, start: int, stop: int | None) -> Iterator[bytes]:
    if stop is None:
        return file.stored.chunks(start // 8)
    beyond = (file.stored.read_at(at, _BZIP2_STEP) for at in count(max(start, stop) // 8, _BZIP2_STEP))
    return chain(file.stored.chunks(start // 8, max(start, stop) // 8), iter(beyond.__next__, b""))


def _pieces(file: CorpusFile, start: int, stop: int | None) -> Iterator[tuple[bytes, bool]]:
    """The content from the range's first block on, and whether each piece is the range's own."""
    is_own, allowance = True, file.allowance()
    try:
        for block in bzip2.blocks(allowance.earning(_chunks(file, start, stop)), file.name, start):
            is_own = stop is None or block.position < stop
            yield from ((piece, is_own) for piece in allowance.spending(block.content))
    except bzip2.Damage:
        if not is_own:
            raise _NeighboursDamage from None
        raise


def bzip2_content(
    file: CorpusFile, pattern: re.Pattern[bytes], start: int, stop: int | None, closing: bytes = b""
) -> Iterator[bytes]:
    """The records of a range of a bzip2 file, and `closing` if the file goes on. Each starts after a match.

    A range owns the compressed blocks that start in it. Its text runs from the first record that starts in
    those to the first that starts in the next range's, so neighbours agree without knowing of each other.
    """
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
        settled = max(len(held) - _SIGHT, 0) if piece else len(held)  # earlier matches are whole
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
    """What `read` makes of `bzip2_content`. Under `--on-error skip`, None stands for a damaged block."""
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
