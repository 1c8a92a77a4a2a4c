"""Parquet, as FineWeb is: the text in one column, split by row group."""

import io
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate, groupby
from typing import IO, Any

from rsv_stream.corpus.faults import MAX_RECORD, BadInput, too_long
from rsv_stream.corpus.file import CorpusFile
from rsv_stream.corpus.readers.base import Reader, Span
from rsv_stream.corpus.readers.fields import no_such_field
from rsv_stream.corpus.stored import CHUNK, Stored
from rsv_stream.errors import require

_MAX_ROWS = 1024  # in a batch: sizes in the footer say little of a column that is stored as a dictionary


class ParquetReader(Reader):
    binary = True

    def plan(self, file: CorpusFile) -> list[Span]:
        if not _is_direct(file):
            return super().plan(file)
        with _opened(file) as table:
            _column(file, table)  # a wrong field is reported before any work
            sizes = _group_sizes(table)
        total = max(sum(sizes), 1)
        count = -(-total // file.settings.shard_size)
        edges = [0, *accumulate(sizes)]
        stored = [edge * (file.size or 0) // total for edge in edges]
        spans = []
        for _, part in groupby(range(len(sizes)), lambda group: edges[group] * count // total):
            groups = list(part)
            start, stop = groups[0], groups[-1] + 1
            spans.append(Span(start, stop, stored[stop] - stored[start]))
        return spans or super().plan(file)

    def read(self, file: CorpusFile, start: int, stop: int | None) -> Iterator[str]:
        with _opened(file) as table:
            column = _column(file, table)
            sizes = _group_sizes(table)
            total = max(sum(sizes), 1)
            for group in range(start, len(sizes) if stop is None else stop):
                yield from _read_group(file, table, column, group, sizes[group])
                if _is_direct(file):
                    file.stored.progress(sizes[group] * (file.size or 0) // total)


def _is_direct(file: CorpusFile) -> bool:
    return file.stored.seekable and not file.compression


def _failures() -> tuple[type[Exception], ...]:
    return require("pyarrow", "parquet").ArrowException, OSError, UnicodeDecodeError


class _RandomAccess(io.RawIOBase):
    """Gives Arrow the retries and checks of `Stored`."""

    def __init__(self, stored: Stored) -> None:
        self._stored, self._at = stored, 0

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._at = offset + (0, self._at, self._stored.source.size or 0)[whence]
        return self._at

    def read(self, size: int = -1) -> bytes:
        data = self._stored.read_at(self._at, size if size >= 0 else self._stored.source.size or 0)
        self._at += len(data)
        return data


@contextmanager
def _seekable(file: CorpusFile) -> Iterator[IO[bytes] | _RandomAccess]:
    if _is_direct(file):
        yield _RandomAccess(file.stored)
        return
    with tempfile.TemporaryFile() as copy:  # the index is at the end
        copy.writelines(file.content())
        yield copy


@contextmanager
def _opened(file: CorpusFile) -> Iterator[Any]:
    parquet = require("pyarrow.parquet", "parquet")
    with _seekable(file) as handle:
        try:
            table = parquet.ParquetFile(
                handle, buffer_size=CHUNK, pre_buffer=False, page_checksum_verification=True
            )
        except _failures() as error:
            raise BadInput(
                f"{file.name}, footer: truncated, corrupt or not Parquet ({error}); fetch it again"
            ) from None
        yield table


def _column(file: CorpusFile, table: Any) -> int:
    """The number of the leaf column that holds the text."""
    field = file.settings.text_field
    leaves = [table.schema.column(index) for index in range(len(table.schema))]
    names = [re.sub(r"\.list\.(element|item)\b", "", leaf.path) for leaf in leaves]
    if field not in names:
        raise BadInput(f"{file.name}: {no_such_field(field, names)}")
    leaf = leaves[names.index(field)]
    if leaf.physical_type != "BYTE_ARRAY" and str(leaf.logical_type) != "Null":
        raise BadInput(
            f"{file.name}: the field {field!r} does not hold text; choose another with --text-field"
        )
    return names.index(field)


def _group_sizes(table: Any) -> list[int]:
    """Of all columns: asked about one column of a damaged footer, Arrow aborts the process."""
    return [max(table.metadata.row_group(group).total_byte_size, 0) for group in range(table.num_row_groups)]


def _values(array: Any) -> Any:
    """The strings in a column, out of any structs, lists and dictionaries, as bytes."""
    arrow = require("pyarrow", "parquet")
    while arrow.types.is_nested(array.type):
        array = array.flatten()[0] if arrow.types.is_struct(array.type) else array.flatten()
    return array.cast(arrow.large_binary()).to_pylist()


def _read_group(file: CorpusFile, table: Any, column: int, group: int, size: int) -> Iterator[str]:
    rows = min(max(table.metadata.row_group(group).num_rows * CHUNK // max(size, 1), 1), _MAX_ROWS)
    try:
        batches = table.reader.iter_batches(rows, [group], column_indices=[column], use_threads=False)
        for batch in batches:
            for value in filter(None, _values(batch.column(0))):
                if (text := _text(file, group, value)) is not None:
                    yield text
    except _failures() as error:
        file.bad_record(f"row group {group}", f"the data is corrupt ({error}); fetch the file again")


def _text(file: CorpusFile, group: int, value: bytes) -> str | None:
    if len(value) > MAX_RECORD:
        file.bad_record(f"row group {group}", too_long("a text", MAX_RECORD))
        return None
    try:
        return value.decode()
    except UnicodeDecodeError:
        file.bad_record(f"row group {group}", "a text is not UTF-8, as Parquet requires; check --text-field")
        return None
