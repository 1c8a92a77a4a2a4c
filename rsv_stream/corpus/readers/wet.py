"""Common Crawl's WET files: WARC (ISO 28500) whose `conversion` records hold a page's text.

warcio parses the headers. Its iterator is not used, because it takes a wrong `Content-Length` or a
truncated last record with at most a warning.
"""

import io
import re
from collections.abc import Iterator
from typing import NamedTuple

from warcio.statusandheaders import StatusAndHeadersParser

from rsv_stream.corpus.readers.base import Document, Reader
from rsv_stream.io.faults import MAX_RECORD, BadInput, too_long
from rsv_stream.io.file import CorpusFile

_MAX_HEADER = 1_000_000
_SIGHT = 64
_GAP = re.compile(rb"(?:\s|\xef\xbb\xbf)*+")
_VERSION = re.compile(rb"WARC/\d\.\d+[ \t]*\r?\n")
_LENGTH = re.compile("[0-9]{1,18}")
_HEADER_END = re.compile(rb"\n[ \t]*\r?\n")
_NEXT_RECORD = re.compile(rb"\n(?=WARC/\d\.\d+[ \t]*\r?\n[\w-]+:)")
_RECORD_END = re.compile(rb"\r\n\r\n|\s*+(?:\Z|(?<=\n)(?=WARC/\d))")
_FIELDS = {"url": "warc-target-uri", "date": "warc-date", "language": "warc-identified-content-language"}
_TEXT_TYPES = ("conversion", "continuation")  # the second only where its first segment is in another file
_PARSER = StatusAndHeadersParser([], verify=False)


class _Record(NamedTuple):
    header: dict[str, str]
    body: bytearray

    @property
    def size(self) -> int:
        """Roughly the memory that it takes."""
        return len(self.body) + sum(len(name) + len(value) + 150 for name, value in self.header.items())


class _BadRecord(Exception):
    """The cause. Reading may go on at the next record."""


class _Buffer:
    """The content that has been read but not yet used."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self.data = bytearray()
        self._chunks = chunks
        self._fault: BadInput | None = None

    def holds(self, size: int) -> bool:
        """Read until the buffer has `size` bytes. Returns False if the content ends first."""
        try:
            while len(self.data) < size and (chunk := next(self._chunks, None)) is not None:
                self.data += chunk
        except BadInput as fault:  # raised later, after the records before it
            self._fault = fault
        return len(self.data) >= size

    def check_end(self) -> None:
        if self._fault:
            raise self._fault

    def find(self, pattern: re.Pattern[bytes], limit: int) -> int | None:
        """The end of the first match, looked for until the buffer is past the limit."""
        start = 0
        while not (match := pattern.search(self.data, start)):
            start = max(len(self.data) - _SIGHT, 0)
            if len(self.data) > limit or not self.holds(len(self.data) + 1):
                return None
        return match.end()

    def take(self, size: int) -> bytearray:
        taken = self.data[:size]
        del self.data[:size]
        return taken

    def skip_gap(self) -> bool:
        """Pass over blank lines, and say whether anything follows."""
        while self.holds(_SIGHT) or self.data:
            if not (gap := _GAP.match(self.data)) or not gap.end():
                return True
            del self.data[: gap.end()]
        self.check_end()
        return False

    def skip_record(self) -> None:
        while (end := self.find(_NEXT_RECORD, _MAX_HEADER)) is None and len(self.data) > _MAX_HEADER:
            del self.data[:-_SIGHT]
        del self.data[:end]


class _Segments:
    """Joins a record that its writer has split into a first segment and `continuation` records."""

    def __init__(self, file: CorpusFile) -> None:
        self._file = file
        self._open: dict[str, dict[int, _Record]] = {}  # by the first segment's id, then by number
        self._counts: dict[str, int] = {}  # of segments, known once the last has come
        self._size = 0

    def add(self, record: _Record) -> _Record | None:
        """The whole record, if this segment completes it."""
        header = record.header
        if not _LENGTH.fullmatch(number := header.get("warc-segment-number", "")):
            raise _BadRecord("it is a segment without a valid WARC-Segment-Number; fetch the file again")
        if self._size + record.size > MAX_RECORD:
            raise _BadRecord(too_long("the record that it continues", MAX_RECORD))
        origin = header.get("warc-segment-origin-id") or header.get("warc-record-id", "")
        parts = self._open.setdefault(origin, {})
        parts[int(number)] = record
        self._size += record.size
        if "warc-segment-total-length" in header:
            self._counts[origin] = int(number)
        return self._joined(origin) if len(parts) == self._counts.get(origin) else None

    def unfinished(self) -> Iterator[_Record]:
        """Records whose other segments lie in other files. A character that the cut splits is dropped."""
        for origin in list(self._open):
            header, body = self._joined(origin)
            if header["warc-type"] in _TEXT_TYPES:
                self._file.notes.hint(
                    f"{self._file.name} holds only some segments of a record, which were read as they are: "
                    "to keep the record whole, join its files with cat"
                )
                if not self._file.settings.encoding:
                    body = bytearray(body.decode(errors="ignore").encode())
                yield _Record(header, body)

    def _joined(self, origin: str) -> _Record:
        parts = [part for _, part in sorted(self._open.pop(origin).items())]
        self._counts.pop(origin, None)
        self._size -= sum(part.size for part in parts)
        return _Record(parts[0].header, bytearray().join(part.body for part in parts))


class WetReader(Reader):
    binary = True  # a page's text may hold control characters
    options = ("encoding",)
    own_fields = tuple(_FIELDS)

    def read(self, file: CorpusFile, start: int, stop: int | None) -> Iterator[Document]:
        has_text = has_raw_pages = False
        for number, (header, body) in _records(file):
            has_raw_pages |= header["warc-type"] in ("response", "resource")
            if header["warc-type"] == "conversion" or (
                header["warc-type"] in _TEXT_TYPES and not has_raw_pages
            ):
                has_text = True
                fields = {name: value for name, key in _FIELDS.items() if (value := header.get(key))}
                if "language" in fields:  # the crawl lists up to three, the main one first
                    fields["language"] = fields["language"].partition(",")[0]
                try:
                    yield Document(body.decode(file.settings.encoding or "utf-8"), fields)
                except UnicodeError:
                    encoding = file.settings.encoding or "UTF-8"
                    file.bad_record(f"record {number}", f"the text is not {encoding}; give its --encoding")
        if has_raw_pages and not has_text:
            raise BadInput(
                f"{file.name} is a WARC file of raw pages, with no text: use the crawl's WET files"
            )


def _records(file: CorpusFile) -> Iterator[tuple[int, _Record]]:
    """Each record, with its segments joined, and its number in the file."""
    buffer, segments, number = _Buffer(file.content()), _Segments(file), 0
    while buffer.skip_gap():
        number += 1
        try:
            header = _header(buffer)
            record = _Record(header, _body(file, buffer, int(header["content-length"])))
            is_segment = "warc-segment-number" in header or header["warc-type"] == "continuation"
            if whole := segments.add(record) if is_segment else record:
                yield number, whole
        except _BadRecord as cause:
            file.bad_record(f"record {number}", str(cause))
            buffer.skip_record()
    yield from ((number, record) for record in segments.unfinished())


def _header(buffer: _Buffer) -> dict[str, str]:
    """With the names in lower case. It has a type and a valid length."""
    end = buffer.find(_HEADER_END, _MAX_HEADER)
    if end is None:
        buffer.check_end()
    if not _VERSION.match(buffer.data):
        raise _BadRecord("it does not begin with a WARC version line; check the file and --format")
    if end is None and len(buffer.data) > _MAX_HEADER:
        raise _BadRecord(too_long("its header", _MAX_HEADER))
    if end is None:
        raise _BadRecord("its header is truncated; fetch the file again")
    lines = _PARSER.parse(io.StringIO(buffer.take(end).decode(errors="replace"))).headers
    header = {name.lower(): value for name, value in reversed(lines)}
    kind, length = header.get("warc-type"), header.get("content-length", "")
    if not kind or not _LENGTH.fullmatch(length):
        raise _BadRecord("its header lacks a WARC-Type or a valid Content-Length; fetch the file again")
    return header | {"warc-type": kind.lower()}


def _body(file: CorpusFile, buffer: _Buffer, length: int) -> bytearray:
    if length > MAX_RECORD:
        raise _BadRecord(too_long("it", MAX_RECORD))
    buffer.holds(length + _SIGHT)
    if len(buffer.data) >= length and _RECORD_END.match(buffer.data[length : length + _SIGHT]):
        return buffer.take(length)
    end = buffer.find(_NEXT_RECORD, MAX_RECORD)
    if end is None:
        buffer.check_end()
        if len(buffer.data) > MAX_RECORD:
            raise _BadRecord(too_long("it", MAX_RECORD))
        if len(buffer.data) < length or not buffer.data.endswith(b"\n"):
            raise _BadRecord(
                f"it is truncated, or its Content-Length of {length} is wrong; fetch the file again"
            )
    file.notes.hint(
        f"{file.name} has wrong Content-Length values: those records were read up to the next header"
    )
    return buffer.take(len(buffer.data) if end is None else end)
