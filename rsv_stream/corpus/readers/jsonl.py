"""JSON lines, as C4 and Dolma are: one object a line, with the text in one field."""

import json
from collections.abc import Iterator

import orjson

from rsv_stream.corpus import records
from rsv_stream.corpus.file import CorpusFile
from rsv_stream.corpus.readers.base import RecordReader
from rsv_stream.corpus.readers.fields import no_such_field, texts_of

_ABSENT = object()


class JsonLinesReader(RecordReader):
    layout = records.Layout("a line", records.line_before(rb"[\s\S]"))

    def read(self, file: CorpusFile, start: int, stop: int | None) -> Iterator[str]:
        start, stop = records.align(file, self.layout, start, stop)
        for block in records.blocks(file, self.layout, start, stop):
            for number, line in enumerate(block.data.split(b"\n"), block.line):
                if line and not line.isspace():
                    try:
                        yield from _texts(line, file.settings.text_field)
                    except ValueError as error:
                        file.bad_record(file.place(start, number), str(error))


def _parsed(line: bytes) -> object:
    try:
        return orjson.loads(line)
    except orjson.JSONDecodeError:
        pass
    try:  # Python itself writes NaN and halves of surrogate pairs, which orjson refuses
        return json.loads(line)
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
    except (RecursionError, ValueError):
        cause = "nested too deeply, or a number is too long"
    raise ValueError(f"malformed JSON ({cause}); each line must be one whole object, as jq -c writes")


def _texts(line: bytes, field: str) -> list[str]:
    record = _parsed(line)
    if not isinstance(record, dict):
        raise ValueError("the line is JSON, but not an object with fields")
    value = record.get(field, _ABSENT)
    if value is _ABSENT:
        value = record
        for key in field.split("."):
            value = value.get(key, _ABSENT) if isinstance(value, dict) else _ABSENT
    if value is _ABSENT:
        raise ValueError(no_such_field(field, record))
    return texts_of(value, field)
