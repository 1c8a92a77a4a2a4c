"""An open file as a reader sees it."""

import codecs
import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from rsv_stream.corpus import decoding
from rsv_stream.corpus.batches import ReadReport
from rsv_stream.corpus.compression import compression_of, decompress
from rsv_stream.corpus.faults import BadInput, report
from rsv_stream.corpus.read_ahead import beside
from rsv_stream.corpus.stored import CHUNK, Stored
from rsv_stream.settings import Settings

HEAD = 1 << 16  # the content from which a format is recognised
_MAX_RECOUNT = 256_000_000  # what a message may cost, in bytes read again to number a line
_SUFFIX = re.compile(r"(\.\w+?)(\.(gz|bz2|xz|zstd?))*$")


class CorpusFile:
    """One source, with its compression and encoding recognised. All offsets count stored bytes."""

    def __init__(self, stored: Stored, settings: Settings, notes: ReadReport) -> None:
        self.stored = stored
        self.settings = settings
        self.notes = notes
        self.name = stored.source.name
        self.size = stored.source.size
        self.compression = compression_of(self._first(stored.opening(), 16))
        opening = self._first(self._decompressed(stored.opening(), 0), HEAD)
        self.encoding = decoding.encoding_of(opening, settings.encoding)
        self.opening: bytes = opening  # the first content, decompressed and no more
        text = b"".join(self.decoded([opening]))
        self.head: bytes = text.removeprefix(codecs.BOM_UTF8)  # as UTF-8 with LF line ends, unchecked
        self._lines_before: dict[int, int] = {}

    @property
    def splittable(self) -> bool:
        """Whether reading can start at any line."""
        return self.stored.seekable and not self.compression and decoding.can_start_anywhere(self.encoding)

    @property
    def has_bzip2_ranges(self) -> bool:
        """Whether reading can start at any bzip2 block."""
        return (
            self.stored.seekable
            and self.compression == "bzip2"
            and decoding.can_start_anywhere(self.encoding)
        )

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

    def bad_record(self, place: str, cause: str) -> None:
        """Stop; or under `--on-error skip` count one record and return. Raise `BadInput` to drop the rest."""
        report(f"{self.name}, {place}: {cause}", self.settings, self.notes)

    def place(self, start: int, line: int) -> str:
        """Words for a line, counted from 1 at the offset `start`."""
        if start and self.compression:  # the ranges of a bzip2 file count bits
            return f"line {line:,} of the text that follows byte {start // 8:,}"
        if start > _MAX_RECOUNT:
            return f"line {line:,} after byte {start:,}"
        if start not in self._lines_before:
            before = (self.stored.read_at(at, min(CHUNK, start - at)) for at in range(0, start, CHUNK))
            self._lines_before[start] = sum(chunk.count(b"\n") for chunk in decoding.with_line_feeds(before))
        return f"line {self._lines_before[start] + line}"

    def _decompressed(self, chunks: Iterator[bytes], offset: int) -> Iterator[bytes]:
        if not self.compression:
            return chunks
        return decompress(chunks, self.compression, self.name, offset, self.settings, self.size)

    def decoded(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """Content as UTF-8 with LF line ends."""
        return decoding.with_line_feeds(decoding.to_utf8(chunks, self.encoding, self.name))

    def _first(self, chunks: Iterator[bytes], count: int) -> bytes:
        data = b""
        try:
            while len(data) < count and (chunk := next(chunks, None)) is not None:
                data += chunk
        except BadInput:
            if not data or self.settings.on_error != "skip":  # else reading will come to the same fault
                raise
        return data[:count]
