"""Arrow's streams and files, as Hugging Face saves its datasets, and the rows of any Arrow table."""

import datetime
import io
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rsv_stream.corpus.items import batches_of
from rsv_stream.corpus.readers.base import Document, Item, Reader
from rsv_stream.corpus.readers.fields import FILE_FIELD, MAX_VALUES, Records, column_number, no_such_field
from rsv_stream.io.faults import MAX_RECORD, BadInput, too_long
from rsv_stream.io.file import ChunkStream, CorpusFile

FAILURES = pa.ArrowException, OSError, UnicodeDecodeError
MAX_ROWS = 1024  # that become Python objects at once
MAX_UNPACKED = 2 * MAX_RECORD  # bytes that a few rows may take in memory
_SLICE_BYTES = 16_000_000
_SMALLEST_BATCH = 32_000  # bytes; less text is gathered with more
_VALUE_BYTES = MAX_UNPACKED // MAX_VALUES  # of a Python object, apart from its text
_FILE_MARK = b"ARROW1"
_FRAME_MARKS = 0xFD2FB528, 0x184D2204  # Zstandard and LZ4


class ArrowReader(Reader):
    binary = True
    options = ("text_field", "fields")

    def read(self, file: CorpusFile, start: int, stop: int | None) -> Iterator[Item]:
        stream, numbers = _Messages(file), count(1)
        is_file = file.opening.startswith(_FILE_MARK)  # a stream between a mark and an index
        if is_file:
            stream.read(max(file.opening.find(b"\xff\xff\xff\xff", 0, 68), 8))
        try:
            while True:  # streams may follow one another
                batches = pa.ipc.open_stream(stream, memory_pool=pa.system_memory_pool())
                rows = Rows(batches.schema, file)
                for batch, number in zip(batches, numbers, strict=False):
                    batch.validate(full=True)
                    yield from rows.documents(batch, partial(file.bad_record, f"batch {number}"))
                if is_file or not stream.peek(1):
                    break
        except FAILURES as error:
            raise BadInput(
                f"{file.name}: truncated, corrupt or not Arrow ({error}); fetch it again"
            ) from None
        if is_file and _FILE_MARK * 2 in stream.read(_SLICE_BYTES):
            raise BadInput(f"{file.name} is several Arrow files joined into one: name each by itself")


class _Messages(io.BufferedReader):
    """Refuses a batch that memory would not hold. Arrow reads each in one call, and sets no limit."""

    def __init__(self, file: CorpusFile) -> None:
        super().__init__(ChunkStream(file.content()))
        self._file = file
        self._limit = max((file.settings.memory or 4 * 10**9) // 3, MAX_UNPACKED)

    def read(self, size: int | None = -1) -> bytes:
        if (size or 0) > self._limit or _unpacked_size(data := super().read(size)) > self._limit:
            raise BadInput(
                f"{self._file.name}: a batch of rows is larger than the limit of {self._limit // 10**6} MB, "
                "a third of --memory; give more, or save the file in smaller batches"
            )
        return data


def _unpacked_size(body: bytes) -> int:
    """In a compressed batch, each buffer is its unpacked length in 8 bytes and then a compressed frame."""
    words = np.frombuffer(body, "<i8", len(body) // 8)
    marks = words.view("<u4")[2::2]
    lengths = words[:-1][(marks == _FRAME_MARKS[0]) | (marks == _FRAME_MARKS[1])]
    return int(lengths[(lengths > 0) & (lengths < 1 << 40)].sum())


def check_unpacked(file: CorpusFile, size: int, floor: int | None = None) -> None:
    """A table may unpack as far as an archive may."""
    limits = file.settings.limits
    floor = floor or limits.archive_bytes
    if file.size and size > max(floor, limits.archive_ratio * file.size):
        raise BadInput(
            f"{file.name} unpacks past the limit of {floor // 10**6} MB and {limits.archive_ratio} times its "
            "size; if it is sound, save its text as JSON lines"
        )


class Rows:
    """Makes a document of each row. A path names a column, with dots if it is nested."""

    def __init__(self, schema: Any, file: CorpusFile) -> None:
        settings = file.settings
        known = {path: None for field in schema for path, _ in paths_of(field.name, field.type)}
        self._file, self._records = file, Records(settings, file.notes)
        self._text, self._unpacked = str(settings.text_field), 0
        if self._text not in known:
            if (index := column_number(self._text, len(schema))) is None:
                raise BadInput(f"{file.name}: {no_such_field(self._text, known)}")
            self._text = self._records.field = schema.names[index]
        kept = [field for field in settings.fields or () if field in known or field != FILE_FIELD]
        for field in kept:
            if field not in known:
                raise BadInput(f"{file.name}: {no_such_field(field, known, '--fields')}")
        kept += [field for field in settings.optional_fields if field in known]
        self._paths = [self._text, *kept]
        self._is_plain = not kept and self._text in schema.names and _is_text(schema.field(self._text).type)
        self._times = [
            field.name for field in schema if field.name in kept and pa.types.is_timestamp(field.type)
        ]

    def needs(self, path: str) -> bool:
        return any(f"{path}.".startswith(f"{each}.") or each.startswith(f"{path}.") for each in self._paths)

    def documents(self, batch: Any, bad_record: Callable[[str], None]) -> Iterator[Item]:
        batch = batch.select([index for index, name in enumerate(batch.schema.names) if self.needs(name)])
        for start in range(0, len(batch), MAX_ROWS):
            for rows in self._slices(batch.slice(start, MAX_ROWS), bad_record):
                if self._is_plain and _is_sound_text(rows[self._text]):
                    yield from batches_of(rows[self._text].cast(pa.large_binary()).to_pylist())
                else:
                    yield from self._one_by_one(rows, bad_record)

    def _slices(self, rows: Any, bad_record: Callable[[str], None]) -> Iterator[Any]:
        """A few megabytes at a time: many rows may share one long value."""
        size = sum(map(_python_size, rows.columns))
        unpacked = self._unpacked + size - _VALUE_BYTES * len(rows) * rows.num_columns
        check_unpacked(self._file, unpacked)
        if size > _SLICE_BYTES and len(rows) > 1:
            for half in rows.slice(0, len(rows) // 2), rows.slice(len(rows) // 2):
                yield from self._slices(half, bad_record)
            return
        self._unpacked = unpacked
        if size > MAX_UNPACKED:
            bad_record(f"a row is past the limit of {MAX_RECORD // 10**6} MB or {MAX_VALUES:,} values")
        else:
            yield rows

    def _one_by_one(self, rows: Any, bad_record: Callable[[str], None]) -> Iterator[str | Document]:
        for row in (rows[self._text].cast(pa.large_binary()) if self._is_plain else rows).to_pylist():
            try:
                for name in self._times:
                    row[name] = row[name] and _iso(row[name])
                yield _decoded(row) if self._is_plain else self._records.document(row)
            except UnicodeDecodeError:
                bad_record("a text is not UTF-8, as the format requires; check --text-field")
            except ValueError as error:
                bad_record(str(error))


def _is_sound_text(texts: Any) -> bool:
    """Whether these can be a batch as they are, without being decoded one by one."""
    if texts.null_count or not _SMALLEST_BATCH < texts.nbytes < _SLICE_BYTES:
        return False
    try:
        texts.cast(pa.large_string()).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def _iso(time: datetime.datetime) -> str:
    """pandas stores a date as the time of its midnight."""
    return time.isoformat().removesuffix("T00:00:00")


def _python_size(array: Any) -> int:
    """About the bytes that its values take once each is an object of its own."""
    kind, own = array.type, _VALUE_BYTES * len(array)
    if isinstance(array, pa.ExtensionArray):
        return _python_size(array.storage)
    if pa.types.is_dictionary(kind) and _is_text(kind.value_type):
        return own + (pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0)
    if pa.types.is_dictionary(kind) or pa.types.is_run_end_encoded(kind):
        values = array.dictionary if pa.types.is_dictionary(kind) else array.values
        return own + len(array) * _python_size(values) // max(len(values), 1)
    if kind in (pa.string_view(), pa.binary_view()) and len(array):  # each view begins with its length
        lengths = np.frombuffer(array.buffers()[1], np.int32)[4 * array.offset :: 4][: len(array)]
        return own + int(lengths.sum(dtype=np.int64))
    if pa.types.is_struct(kind):
        return 3 * own + sum(map(_python_size, array.flatten()))
    if pa.types.is_nested(kind) and hasattr(kind, "value_type") and not pa.types.is_map(kind):
        return own + _python_size(array.flatten())
    return own + int(array.nbytes)


def _decoded(value: bytes | None) -> str:
    if value and len(value) > MAX_RECORD:
        raise ValueError(too_long("a text", MAX_RECORD))
    return value.decode() if value else ""


def _is_text(kind: Any) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


def paths_of(name: str, kind: Any) -> Iterator[tuple[str, bool]]:
    """A column's path and those inside it, each with whether it is a leaf. Lists add nothing to a path."""
    while inner := getattr(kind, "storage_type", None) or getattr(kind, "value_type", None):
        kind = inner
    if pa.types.is_map(kind):  # its keys and items have columns, but no paths of their own
        parts = (*paths_of(name, kind.key_type), *paths_of(name, kind.item_type))
        yield from ((name, is_leaf) for _, is_leaf in parts)
        return
    yield name, not pa.types.is_struct(kind)
    if pa.types.is_struct(kind):
        for field in kind:
            yield from paths_of(f"{name}.{field.name}", field.type)
