"""An open file as a reader sees it: decompressed, and recoded to UTF-8 with LF line ends."""

import codecs
import io
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import IO, Any, cast

import numpy as np
from numpy.typing import NDArray

from rsv_stream.io.compression import Allowance, beside, compression_of, decompress
from rsv_stream.io.download import CHUNK, Stored
from rsv_stream.io.faults import BadInput, ReadReport, report
from rsv_stream.native.jit import inline_kernel, kernel
from rsv_stream.settings import Settings

_LINE_FEED, _RETURN = b"\n\r"
_MARKS = (  # UTF-32's little-endian mark begins with UTF-16's
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)

# What cannot be decoded becomes a lone surrogate. That is invalid UTF-8, so it is found with its line later.
_AS_SURROGATE = "rsv_stream.surrogate"

_STRIDE = 64  # so much ASCII is passed over with a few vector instructions

HEAD = 1 << 16  # the content from which a format is recognised
_MAX_RECOUNT = 256_000_000  # what a message may cost, in bytes read again to number a line
_SUFFIX = re.compile(r"(\.\w+?)(\.(gz|bz2|xz|zstd?))*$")
codecs.register_error(_AS_SURROGATE, lambda error: ("\ud800", error.end))


class CorpusFile:
    """One source, with its compression and encoding recognised. All offsets count stored bytes."""

    def __init__(self, stored: Stored, settings: Settings, notes: ReadReport) -> None:
        self.stored = stored
        self.settings = settings
        self.notes = notes
        self.name = stored.source.name
        self.size = stored.source.size
        self.ratio = settings.limits.archive_ratio  # how many times its size it may unpack to
        self.compression = compression_of(self._first(stored.opening(), 16))
        opening = self._first(self._decompressed(stored.opening(), 0), HEAD)
        self.encoding = encoding_of(opening, settings.encoding)
        self.opening: bytes = opening  # the first content, decompressed and no more
        text = b"".join(self.decoded([opening]))
        self.head: bytes = text.removeprefix(codecs.BOM_UTF8)  # as UTF-8 with LF line ends, unchecked
        self._lines_before: dict[int, int] = {}

    @property
    def splittable(self) -> bool:
        """Whether reading can start at any line."""
        return self.stored.seekable and not self.compression and can_start_anywhere(self.encoding)

    @property
    def has_bzip2_ranges(self) -> bool:
        """Whether reading can start at any bzip2 block."""
        return self.stored.seekable and self.compression == "bzip2" and can_start_anywhere(self.encoding)

    @property
    def is_all_head(self) -> bool:
        return len(self.opening) < HEAD

    @cached_property
    def suffix(self) -> str:
        """Such as `.csv`, in lower case and without that of a compression."""
        found = _SUFFIX.search(self.stored.source.path[-24:].lower())
        return found[1] if found else ""

    def content(self, start: int = 0, stop: int | None = None) -> Iterator[bytes]:
        """Decompressed bytes, at most a megabyte at a time. The range must hold whole compressed streams."""
        chunks = self.stored.chunks(start, stop, self.settings.limits.read_bytes)
        is_short = (self.size or CHUNK) < CHUNK or self.is_all_head
        if not self.compression or is_short or self.settings.workers == 1:
            return self._decompressed(chunks, start)
        return beside(lambda fed: self._decompressed(fed, start), chunks)

    def text(self, start: int = 0, stop: int | None = None) -> Iterator[bytes]:
        """`content` as UTF-8 with LF line ends. It is not checked, and may be cut inside a character."""
        return self.decoded(self.content(start, stop))

    def allowance(self) -> Allowance:
        return Allowance(self.name, self.settings.limits.archive_bytes, self.ratio, self.size or 0)

    def bad_record(self, place: str, cause: str) -> None:
        """Stop; or under `--on-error skip` count one record and return. Raise `BadInput` to drop the rest."""
        report(f"{self.name}, {place}: {cause}", self.settings, self.notes)

    def place(self, start: int, line: int) -> str:
        """Names a line for a message. `line` counts from 1 at the offset `start`."""
        if start and self.compression:  # the ranges of a bzip2 file count bits
            return f"line {line:,} of the text that follows byte {start // 8:,}"
        if start > _MAX_RECOUNT:
            return f"line {line:,} after byte {start:,}"
        if start not in self._lines_before:
            before = (self.stored.read_at(at, min(CHUNK, start - at)) for at in range(0, start, CHUNK))
            self._lines_before[start] = sum(chunk.count(b"\n") for chunk in with_line_feeds(before))
        return f"line {self._lines_before[start] + line}"

    def _decompressed(self, chunks: Iterator[bytes], offset: int) -> Iterator[bytes]:
        if not self.compression:
            return chunks
        return decompress(chunks, self.compression, self.allowance(), self.settings, offset)

    def decoded(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """Content as UTF-8 with LF line ends."""
        return with_line_feeds(to_utf8(chunks, self.encoding, self.name))

    def _first(self, chunks: Iterator[bytes], count: int) -> bytes:
        data = b""
        try:
            while len(data) < count and (chunk := next(chunks, None)) is not None:
                data += chunk
        except BadInput:
            if not data or self.settings.on_error != "skip":  # else reading will come to the same fault
                raise
        return data[:count]


def encoding_of(opening: bytes, given: str | None) -> str:
    """What the byte-order mark says, or else the user, or else UTF-8."""
    marked = next((name for mark, name in _MARKS if opening.startswith(mark)), None)
    return marked or (given if given and given != "utf-8-sig" else "utf-8")


def can_start_anywhere(encoding: str) -> bool:
    """Whether an ASCII byte is always that character, whatever came before."""
    return encoding.startswith(("utf-8", "ascii", "iso8859", "cp125", "koi8"))


def to_utf8(chunks: Iterable[bytes], encoding: str, name: str) -> Iterator[bytes]:
    """Recode without checking: bad bytes come out as bad UTF-8."""
    if encoding == "utf-8":
        yield from chunks
        return
    decoder = codecs.getincrementaldecoder(encoding)(_AS_SURROGATE)
    try:
        for chunk in chunks:
            yield decoder.decode(chunk).encode(errors="surrogatepass")
        yield decoder.decode(b"", final=True).encode(errors="surrogatepass")
    except UnicodeError as error:
        raise BadInput(f"{name} is not {encoding} ({error}): give another --encoding") from None


@kernel
def _replace_returns(data: NDArray[np.uint8], previous: int, out: NDArray[np.uint8]) -> int:
    size = 0
    for byte in data:
        out[np.uint64(size)] = _LINE_FEED if byte == _RETURN else byte
        size += byte != _LINE_FEED or previous != _RETURN
        previous = byte
    return size


def with_line_feeds(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """CRLF and CR become LF."""
    previous = 0
    for chunk in filter(None, chunks):
        if previous == _RETURN or _RETURN in chunk:
            out = np.empty(len(chunk), np.uint8)
            yield out[: _replace_returns(np.frombuffer(chunk, np.uint8), previous, out)].tobytes()
        else:
            yield chunk
        previous = chunk[-1]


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


def scan_utf8(data: bytes, start: int = 0) -> tuple[int, int, bool]:
    """Where the valid UTF-8 without NUL ends, its line feeds, and whether it has a byte-order mark."""
    return _scan(np.frombuffer(data, np.uint8), start)


class ChunkStream(io.RawIOBase):
    """A file object that reads the chunks once, from first to last."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._rest = chunks, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(filter(None, self._chunks), b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size


class RandomAccess(io.RawIOBase):
    """A file object over stored bytes, so that a library's reads are checked and retried as ours are."""

    def __init__(self, stored: Stored) -> None:
        self._stored, self._at = stored, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        at = offset + (0, self._at, self._stored.source.size or 0)[whence]
        if at < 0:
            raise OSError("a position before the start of the file")
        self._at = at
        return at

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def read(self, size: int = -1) -> bytes:
        data = self._stored.read_at(self._at, size if size >= 0 else self._stored.source.size or 0)
        self._at += len(data)
        return data


def is_direct(file: CorpusFile) -> bool:
    """Whether any part of the content can be read where it is stored."""
    return file.stored.seekable and not file.compression


@contextmanager
def random_access(file: CorpusFile) -> Iterator[IO[bytes]]:
    """The content, for a format whose index is at the end. It is copied to a temporary file if need be."""
    if is_direct(file):
        yield cast(IO[bytes], RandomAccess(file.stored))
        return
    with tempfile.TemporaryFile() as copy:
        copy.writelines(file.content())
        yield copy
