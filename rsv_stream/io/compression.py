"""Recognises and undoes compression.

The libraries' file objects are not used: those for bzip2 and xz take a damaged later stream for the end.
"""

import lzma
import os
import queue
import re
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from rsv_stream.errors import RsvError
from rsv_stream.io.faults import BadInput
from rsv_stream.settings import Settings

_SIGNATURES = {
    "gzip": re.compile(rb"\x1f\x8b"),
    "bzip2": re.compile(rb"BZh[1-9](1AY&SY|\x17rE8P\x90)"),
    "xz": re.compile(rb"\xfd7zXZ\x00"),
    "zstd": re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"),  # a frame, or one to be skipped
}
# Bytes given to a decompressor at once. It copies what is left after each stream, and crawls have one a page.
_FEED = 1 << 17
_HEADER = 1 << 12  # ISA-L misreads a gzip header with optional fields that comes in two feeds
_YIELD = 1 << 20  # bytes taken from it at once
_USUAL_WINDOW = 1 << 27  # no level of xz or zstd needs more
_WIDEST_WINDOW = 1 << 31  # zstd --long=31, in which Reddit's dumps come

_AHEAD = 3  # pieces that wait to be used
_PIECE = 1 << 19  # small pieces are joined, since each hand-over between threads waits for the GIL
_NEEDS_INPUT, _DONE = object(), object()


class Allowance:
    """How much one task may unpack from one stored file."""

    def __init__(self, name: str, free: int, ratio: int, size: int) -> None:
        """The limit is the larger of `free` bytes and `ratio` times the file's size."""
        self.name, self._free, self._ratio, self._size = name, free, ratio, size
        self._stored, self._unpacked = 0, 0

    def earn(self, count: int) -> None:
        """Count stored bytes as they are read, since a pipe's size is unknown."""
        self._stored += count

    def earning(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            self.earn(len(chunk))
            yield chunk

    def spending(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            self.spend(len(chunk))
            yield chunk

    def spend(self, count: int) -> None:
        self.check(count)
        self._unpacked += count

    def check(self, count: int) -> None:
        """Raise unless so many more bytes may be unpacked."""
        if self._unpacked + count > max(self._free, self._ratio * max(self._size, self._stored)):
            raise ArchiveFault(
                f"{self.name} unpacks to more than the limit of {self._free // 10**6} MB and {self._ratio:,} "
                "times its own size: if that is right, unpack it first"
            )


class ArchiveFault(BadInput):
    """Nothing more can be read of the archive, whereas a bad member leaves the others readable."""


def compression_of(opening: bytes) -> str | None:
    """gzip, bzip2, xz, zstd or None."""
    return next((name for name, signature in _SIGNATURES.items() if signature.match(opening)), None)


def _decompressor(compression: str, window: int) -> tuple[Any, Any]:
    """A decompressor for one member, stream or frame of at most this window, and the error that it raises."""
    if compression == "gzip":
        from isal import igzip_lib

        return igzip_lib.IgzipDecompressor(flag=igzip_lib.DECOMP_GZIP), igzip_lib.IsalError
    if compression in ("xz", "lzma"):
        container = lzma.FORMAT_XZ if compression == "xz" else lzma.FORMAT_ALONE
        return lzma.LZMADecompressor(container, memlimit=window + _YIELD), lzma.LZMAError
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    options: dict[int, int] = {zstd.DecompressionParameter.window_log_max: window.bit_length() - 1}
    return zstd.ZstdDecompressor(options=options), zstd.ZstdError


def _window_budget(settings: Settings) -> int:
    """The memory that one task's window may fill: half of --memory, shared among the workers."""
    if settings.memory is None:
        return _WIDEST_WINDOW
    share = settings.memory // (2 * (settings.workers or os.cpu_count() or 1))
    return min(max(share, _USUAL_WINDOW), _WIDEST_WINDOW)


def _fits(compression: str, opening: bytes, window: int) -> bool:
    """Whether the header asks for no wider window."""
    if compression == "gzip" or window == _WIDEST_WINDOW:
        return True
    member, failure = _decompressor(compression, window)
    try:
        member.decompress(opening[:_HEADER], 1)
    except failure:
        return False
    return True


def _feeds(chunks: Iterable[bytes]) -> Iterator[bytes]:
    for chunk in chunks:
        for offset in range(0, len(chunk), _FEED):
            yield chunk[offset : offset + _FEED]


def _at_least(feeds: Iterator[bytes], count: int) -> bytes:
    data = b""
    while len(data) < count and (more := next(feeds, None)):
        data += more
    return data


def decompress(
    chunks: Iterable[bytes], compression: str, allowance: Allowance, settings: Settings, offset: int = 0
) -> Iterator[bytes]:
    """The content of any number of whole compressed streams, which begin at `offset` in their file."""
    chunks = allowance.earning(chunks)
    if compression == "bzip2":
        from rsv_stream.io import bzip2

        blocks = bzip2.blocks(chunks, allowance.name, 8 * offset)
        return allowance.spending(piece for block in blocks for piece in block.content)
    content = _members(chunks, compression, allowance.name, offset, _window_budget(settings))
    return allowance.spending(filter(None, content))


def _members(
    chunks: Iterable[bytes], compression: str, name: str, offset: int, budget: int
) -> Iterator[bytes]:
    """A window takes memory only as it fills, so one that is wider than the budget is refused only then."""
    member = None
    feeds = _feeds(chunks)
    for data in feeds:
        begin, offset = offset, offset + len(data)
        while data or member is not None:
            if member is None:
                if not (data := data.lstrip(b"\0")):  # padding
                    break
                more = _at_least(feeds, _HEADER - len(data))
                data, offset = data + more, offset + len(more)
                is_wide, filled = not _fits(compression, data, budget), 0
                member, failure = _decompressor(compression, _WIDEST_WINDOW if is_wide else budget)
            try:
                content = member.decompress(data, _YIELD)
            except failure as error:
                raise BadInput(
                    f"{name}, between bytes {begin:,} and {offset:,}: the {compression} data is corrupt "
                    f"({error}); fetch the file again"
                ) from None
            data, filled = b"", filled + len(content)
            if is_wide and filled > budget:
                raise RsvError(
                    f"{name} needs a {compression} window over the limit of {budget // 10**6} MB for each "
                    "worker: give more --memory or fewer --workers, or unpack it first"
                )
            yield content
            if member.eof:
                data, member = member.unused_data, None
            elif not content:
                break
    if member is not None:
        raise BadInput(f"{name}, byte {offset:,}: the {compression} data is truncated; fetch the file again")


def beside(
    decompress: Callable[[Iterator[bytes]], Iterator[bytes]], chunks: Iterator[bytes]
) -> Iterator[bytes]:
    """Decompresses on a second thread, so that a file that cannot be cut still keeps two cores busy.

    Only the caller's thread reads the chunks, since it reports progress and may be stopped.
    """
    inbox, outbox = queue.SimpleQueue[bytes | None](), queue.SimpleQueue[Any]()
    room, stopped = threading.Semaphore(_AHEAD), threading.Event()

    def fed() -> Iterator[bytes]:
        for chunk in iter(inbox.get, None):
            outbox.put(_NEEDS_INPUT)
            yield chunk

    def work() -> None:
        try:
            for piece in _joined(decompress(fed())):
                room.acquire()
                if stopped.is_set():
                    return
                outbox.put(piece)
            outbox.put(_DONE)
        except BaseException as error:
            outbox.put(error)

    outbox.put(_NEEDS_INPUT)
    threading.Thread(target=work, daemon=True).start()
    try:
        while (message := outbox.get()) is not _DONE:
            if message is _NEEDS_INPUT:
                inbox.put(next(chunks, None))
            elif isinstance(message, BaseException):
                raise message
            else:
                room.release()
                yield message
    finally:
        stopped.set()
        inbox.put(None)
        room.release()


def _joined(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """Joins small pieces. Those before an error are yielded before it is raised."""
    held, size = list[bytes](), 0
    try:
        for piece in pieces:
            if size + len(piece) > 2 * _PIECE and held:
                yield b"".join(held)
                held, size = [], 0
            held.append(piece)
            if (size := size + len(piece)) >= _PIECE:
                yield b"".join(held)
                held, size = [], 0
    except Exception:
        yield from filter(None, [b"".join(held)])
        raise
    yield from filter(None, [b"".join(held)])
