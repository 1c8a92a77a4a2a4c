"""Arrow's streams and files, as Hugging Face saves its datasets, and the rows of any Arrow table."""

import io
from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa

from rsv_stream.corpus.faults import MAX_RECORD, BadInput, too_long
from rsv_stream.corpus.file import CorpusFile
from rsv_stream.corpus.readers.base import Document, Reader
from rsv_stream.corpus.readers.fields import FILE_FIELD, Records, column_number, no_such_field
from rsv_stream.corpus.streams import ChunkStream
from rsv_stream.settings import Settings

FAILURES = pa.ArrowException, OSError, UnicodeDecodeError
MAX_ROWS = 1024  # that become Python objects at once
_FILE_MARK = b"ARROW1"


class ArrowReader(Reader):
    binary = True
    options = ("text_field", "fields")

    def read(self, file: CorpusFile, start: int, stop: int | None) -> Iterator[str | Document]:
        stream = io.BufferedReader(ChunkStream(file.content()))
        if file.opening.startswith(_FILE_MARK):  # a file is a stream between a mark and an index
            stream.read(max(file.opening.find(b"\xff\xff\xff\xff", 0, 68), 8))
        try:
            batches = pa.ipc.open_stream(stream, memory_pool=pa.system_memory_pool())
            rows = Rows(batches.schema, file.name, file.settings, Records(file.settings, file.notes))
            for number, batch in enumerate(batches, 1):
                batch.validate(full=True)
                yield from rows.documents(batch, lambda cause: file.bad_record(f"batch {number}", cause))  # noqa: B023
        except FAILURES as error:
            raise BadInput(
                f"{file.name}: truncated, corrupt or not Arrow ({error}); fetch it again"
            ) from None


class Rows:
    """Makes a document of each row. `paths` are the columns that it needs, with dots if they are nested."""

    def __init__(self, schema: Any, name: str, settings: Settings, records: Records) -> None:
        known = [path for field in schema for path in _paths(field.name, field.type)]
        self._records, self._text = records, str(settings.text_field)
        if self._text not in known:
            if (index := column_number(self._text, len(schema))) is None:
                raise BadInput(f"{name}: {no_such_field(self._text, known)}")
            self._text = records.field = schema.names[index]
        kept = [field for field in settings.fields or () if field in known or field != FILE_FIELD]
        for field in kept:
            if field not in known:
                raise BadInput(f"{name}: {no_such_field(field, known, '--fields')}")
        kept += [field for field in settings.optional_fields if field in known]
        self.paths = [self._text, *kept]
        self._is_plain = not kept and self._text in schema.names and _is_text(schema.field(self._text).type)

    def needs(self, path: str) -> bool:
        return any(f"{path}.".startswith(f"{each}.") or each.startswith(f"{path}.") for each in self.paths)

    def documents(self, batch: Any, bad_record: Callable[[str], None]) -> Iterator[str | Document]:
        batch = batch.select([index for index, name in enumerate(batch.schema.names) if self.needs(name)])
        for start in range(0, len(batch), MAX_ROWS):
            rows = batch.slice(start, MAX_ROWS)
            for row in (
                rows[self._text].cast(pa.large_binary()).to_pylist() if self._is_plain else rows.to_pylist()
            ):
                try:
                    yield _decoded(row) if self._is_plain else self._records.document(row)
                except UnicodeDecodeError:
                    bad_record("a text is not UTF-8, as the format requires; check --text-field")
                except ValueError as error:
                    bad_record(str(error))


def _decoded(value: bytes | None) -> str:
    if value and len(value) > MAX_RECORD:
        raise ValueError(too_long("a text", MAX_RECORD))
    return value.decode() if value else ""


def _is_text(kind: Any) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


def _paths(name: str, kind: Any) -> Iterator[str]:
    yield name
    while hasattr(kind, "value_type"):  # lists and dictionaries
        kind = kind.value_type
    if pa.types.is_struct(kind):
        for field in kind:
            yield from _paths(f"{name}.{field.name}", field.type)
