"""JSON: a record a line, as C4 and Dolma are, or an array of records, or objects that span lines."""

import codecs
import json
import re
from collections.abc import Iterator
from typing import Any

import orjson

from rsv_stream.corpus import records
from rsv_stream.corpus.readers.base import Document, Reader, RecordReader
from rsv_stream.corpus.readers.fields import FILE_FIELD, MAX_VALUES, TOO_MANY_VALUES, Records
from rsv_stream.io.faults import MAX_RECORD, BadInput, too_long
from rsv_stream.io.file import CorpusFile
from rsv_stream.settings import Settings

_TOO_DEEP = "nested too deeply, or a number is too long"
_BLANKS = re.compile(r"[\s\ufeff]*+")
_LONGEST_CUT = 16  # an error this near the end of the text in hand may be a cut literal or escape
# Up to the mark before the next value, passing over strings. Counting these needs no memory, as parsing does.
_TO_NEXT_VALUE = r'(?:"(?:[^"\\]++|\\.)*+"|[^"\[{,]++)*+[\[{,]'
_TOO_MANY = re.compile(f"(?:{_TO_NEXT_VALUE}){{{MAX_VALUES}}}+")
_TOO_MANY_IN_BYTES = re.compile(_TOO_MANY.pattern.encode())
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')


class JsonLinesReader(RecordReader):
    layout = records.LINES
    options = ("text_field", "fields", "encoding")

    def read(self, file: CorpusFile, start: int, stop: int | None) -> Iterator[str | Document]:
        start, stop = records.align(file, self.layout, start, stop)
        documents = Records(file.settings, file.notes, self.own_fields)
        for block in records.blocks(file, self.layout, start, stop):
            for number, line in enumerate(block.data.split(b"\n"), block.line):
                if line and not line.isspace():
                    try:
                        if self.counts(record := _parsed(line)):
                            document = documents.document(record)
                            if type(document) is not str and _may_be_rounded(document):
                                document = documents.document(json.loads(line))
                            yield document
                    except (ValueError, RecursionError) as error:
                        file.bad_record(file.place(start, number), str(error))
        if not start:
            documents.note_unseen_fields()

    def counts(self, record: Any) -> bool:
        """Whether a record is a document."""
        return True


class CirrusReader(JsonLinesReader):
    """Wikimedia's CirrusSearch dumps, in which a line for Elasticsearch comes before each page."""

    own_fields = ("title",)

    def counts(self, record: Any) -> bool:
        if not isinstance(record, dict):
            return True
        return record.keys() != {"index"} and record.get("namespace") in (0, "0", None)


def _malformed(error: json.JSONDecodeError) -> str:
    return error.msg.removesuffix(" at")


def _may_be_rounded(document: Any) -> bool:
    """orjson reads a whole number of more than 64 bits as a float."""
    for value in (document.fields or {}).values():  # noqa: SIM110 (faster)
        if type(value) is float and abs(value) >= 2**63:
            return True
    return False


def _parsed(line: bytes) -> object:
    if len(line) > MAX_VALUES and _TOO_MANY_IN_BYTES.match(line):
        raise ValueError(TOO_MANY_VALUES)
    try:
        return orjson.loads(line)
    except orjson.JSONDecodeError:
        pass
    try:  # Python itself writes NaN and halves of surrogate pairs, which orjson refuses
        return json.loads(line)
    except json.JSONDecodeError as error:
        cause = f"{_malformed(error)} at column {error.colno}"
        if error.msg == "Extra data":
            cause += "; --format json reads values that share a line"
    except (RecursionError, ValueError):
        cause = _TOO_DEEP
    raise ValueError(f"malformed JSON ({cause}); each line must be one whole object, as jq -c writes")


class JsonReader(Reader):
    options = ("text_field", "fields", "encoding")

    def read(self, file: CorpusFile, start: int, stop: int | None) -> Iterator[str | Document]:
        documents = Records(file.settings, file.notes)
        for number, record in enumerate(_records(_Scanner(file), _wrapper(file.settings)), 1):
            try:
                yield documents.document(record)
            except (ValueError, RecursionError) as error:
                file.bad_record(f"record {number:,}", str(error))
        documents.note_unseen_fields()


class _Scanner:
    """Hands Python's decoder one value at a time, so that a file is never held whole."""

    def __init__(self, file: CorpusFile) -> None:
        self._file, self._chunks = file, file.text()
        self._utf8, self._json = codecs.getincrementaldecoder("utf-8")(), json.JSONDecoder()
        self._text, self._at, self._line = "", 0, 1
        self._start = 0  # of the last value

    def peek(self) -> str:
        """The next character that is not blank, or nothing at the end."""
        while True:
            self._at = _BLANKS.match(self._text, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def take(self, *expected: str) -> str:
        if (found := self.peek()) not in expected:
            raise self.fault(f"malformed or truncated JSON (Expecting {' or '.join(expected)})")
        self._at += 1
        return found

    def each(self, opening: str, closing: str) -> Iterator[None]:
        """Stops before each item of an array or object, for the caller to take it."""
        self.take(opening)
        if self.peek() == closing:
            self.take(closing)
            return
        yield
        while self.take(",", closing) == ",":
            yield

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = self._json.raw_decode(self._text, self._at)
                is_whole = end < len(self._text) - _LONGEST_CUT or self._text[end - 1] in '"]}'
                if is_whole or not self._read_more():
                    self._start, self._at = self._at, end
                    return value
            except json.JSONDecodeError as error:
                is_cut = error.msg.startswith("Unterminated") or error.pos > len(self._text) - _LONGEST_CUT
                if not (is_cut and self._read_more()):
                    self._at = error.pos
                    raise self.fault(f"malformed or truncated JSON ({_malformed(error)})") from None
            except (RecursionError, ValueError):
                raise self.fault(f"malformed JSON ({_TOO_DEEP})") from None

    def last_size(self) -> tuple[int, int]:
        """The characters of the last value, and the values in it."""
        text = self._text[self._start : self._at]
        return len(text), 1 + (_marks(_STRING.sub("", text)) if text[0] in "[{" else 0)

    def _read_more(self) -> bool:
        """Doubles the text in hand, if memory allows, so that a long value is not parsed too often."""
        held = len(self._text) - self._at
        if held > MAX_RECORD:
            raise self.fault(too_long("a record", MAX_RECORD))
        if held > MAX_VALUES and _TOO_MANY.match(self._text, self._at):
            raise self.fault(TOO_MANY_VALUES)
        more, marks = "", 0
        while len(more) <= min(held, MAX_RECORD - held) and marks < MAX_VALUES // 2:
            size = len(more)
            chunk = next(self._chunks, None)
            try:
                more += self._utf8.decode(chunk or b"", final=chunk is None)
            except UnicodeDecodeError as error:
                self._line += more.count("\n") + error.object.count(b"\n", 0, error.start)
                self._at = len(self._text)
                raise self.fault(records.not_text(self._file, error.object[error.start])) from None
            if chunk is None:
                break
            marks += _marks(more[size:]) if held > MAX_VALUES // 2 else 0
        if more:
            self._line += self._text.count("\n", 0, self._at)
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)

    def fault(self, cause: str) -> BadInput:
        line = self._line + self._text.count("\n", 0, self._at)
        return BadInput(f"{self._file.name}, line {line}: {cause}")


def _marks(text: str) -> int:
    return sum(map(text.count, "[{,"))


def _wrapper(settings: Settings) -> str | None:
    """The key that may hold the records: `data`, if the text and the fields are all such as data.text."""
    outer, _, inner = settings.text_field.partition(".")
    is_inside = all(name == FILE_FIELD or name.startswith(f"{outer}.") for name in settings.fields or ())
    return outer if inner and not inner[0].isdigit() and is_inside else None


def _records(scanner: _Scanner, wrapper: str | None) -> Iterator[Any]:
    while opening := scanner.peek():
        if opening == "[":
            yield from (scanner.value() for _ in scanner.each("[", "]"))
        elif opening == "{":
            yield from _object_records(scanner, wrapper)
        else:
            yield scanner.value()


def _object_records(scanner: _Scanner, wrapper: str | None) -> Iterator[dict[str, Any]]:
    """An object is one record, unless it only wraps them, as in {"data": [...]}."""
    record: dict[str, Any] = {}
    wraps, size, values = False, 0, 0
    for _ in scanner.each("{", "}"):
        key = str(scanner.value())
        scanner.take(":")
        if key == wrapper and scanner.peek() == "[":
            wraps = True
            yield from ({**record, key: scanner.value()} for _ in scanner.each("[", "]"))
        else:
            record[key] = scanner.value()
            characters, inside = scanner.last_size()
            size, values = size + len(key) + characters, values + inside
            if size > MAX_RECORD or values > MAX_VALUES:
                raise scanner.fault(
                    too_long("a record", MAX_RECORD) if size > MAX_RECORD else TOO_MANY_VALUES
                )
    if not wraps:
        yield record
