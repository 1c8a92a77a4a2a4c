"""Parquet, as FineWeb is: the text in one column, split by row group."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import accumulate, groupby
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from rsv_stream.corpus.readers.arrow import FAILURES, MAX_ROWS, MAX_UNPACKED, Rows, check_unpacked, paths_of
from rsv_stream.corpus.readers.base import Item, Reader, Span
from rsv_stream.io.download import CHUNK
from rsv_stream.io.faults import BadInput
from rsv_stream.io.file import CorpusFile, is_direct, random_access

_SMALL_GROUP = 32_000_000
_TINY_FILE = 200_000


class ParquetReader(Reader):
    binary = True
    options = ("text_field", "fields")

    def plan(self, file: CorpusFile) -> list[Span]:
        if not is_direct(file):
            return super().plan(file)
        with _opened(file) as (table, _, _):  # a wrong field is reported before any work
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

    def read(self, file: CorpusFile, start: int, stop: int | None) -> Iterator[Item]:
        with _opened(file) as (table, rows, handle):
            # The file's columns are the schema's leaves, in order, whatever a list calls its element.
            paths = (path for field in table.schema_arrow for path in paths_of(field.name, field.type))
            leaves = [name for name, is_leaf in paths if is_leaf]
            columns = [index for index, name in enumerate(leaves) if rows.needs(name)]
            coded = _parquet_file(handle, metadata=table.metadata, read_dictionary=columns)
            sizes = _group_sizes(table)
            total = max(sum(sizes), 1)
            for group in range(start, len(sizes) if stop is None else stop):
                bad_record = partial(file.bad_record, f"row group {group}")
                check_unpacked(file, sizes[group], MAX_UNPACKED)
                try:
                    items = _list_items(file, coded, columns, group)
                    check_unpacked(file, 8 * items, MAX_UNPACKED)
                    for batch in _batches(table, coded, columns, group, sizes[group], items):
                        yield from rows.documents(batch, bad_record)
                except FAILURES as error:
                    bad_record(f"the data is corrupt ({error}); fetch the file again")
                if is_direct(file):
                    file.stored.progress(sizes[group] * (file.size or 0) // total)


@contextmanager
def _opened(file: CorpusFile) -> Iterator[tuple[Any, Rows, IO[bytes]]]:
    with random_access(file) as handle:
        try:
            table = _parquet_file(handle)
            rows = Rows(table.schema_arrow, file)
        except FAILURES as error:
            raise BadInput(
                f"{file.name}, footer: truncated, corrupt or not Parquet ({error}); fetch it again"
            ) from None
        yield table, rows, handle


def _parquet_file(handle: IO[bytes], **options: Any) -> Any:
    return parquet.ParquetFile(
        handle, buffer_size=CHUNK, pre_buffer=False, page_checksum_verification=True, **options
    )


def _group_sizes(table: Any) -> list[int]:
    """Of all columns: asked about one column of a damaged footer, Arrow aborts the process."""
    return [max(table.metadata.row_group(group).total_byte_size, 0) for group in range(table.num_row_groups)]


def _list_items(file: CorpusFile, table: Any, columns: list[int], group: int) -> int:
    """A run of equal items takes a few bytes however long it is, and a row is never read in part."""
    lists = [index for index in columns if table.schema.column(index).max_repetition_level]
    # Arrow aborts if asked about a damaged column, but raises if it reads one. A scan holds no whole row.
    if lists and (file.size or _TINY_FILE) < _TINY_FILE:
        table.reader.scan_contents(lists, batch_size=MAX_ROWS)
    elif lists:
        next(table.reader.iter_batches(1, [group], column_indices=lists, use_threads=False), None)
    return sum(table.metadata.row_group(group).column(index).num_values for index in lists)


def _batches(table: Any, coded: Any, columns: list[int], group: int, size: int, items: int) -> Any:
    """Batches of about a megabyte. `coded` is the same file, read without expanding its dictionaries.

    A dictionary stores a value once for any number of rows, so the footer's size does not bound a batch.
    """
    count = max(table.metadata.row_group(group).num_rows, 1)
    rows = min(max(count * CHUNK // max(size, 1), 1), MAX_ROWS)
    values = 1 + items // count  # in a row
    longest = max(size, 1)  # no value is longer than its group
    if MAX_UNPACKED // (longest * values) < max(rows // 16, 1):  # too few rows to be quick, so look
        with suppress(*FAILURES, StopIteration):  # some encodings cannot be read so
            first = next(coded.reader.iter_batches(1, [group], column_indices=columns, use_threads=False))
            longest = max(1, *map(_longest_in_dictionary, first.columns))
            if longest * values * rows > MAX_UNPACKED and size < _SMALL_GROUP:
                return coded.reader.iter_batches(rows, [group], column_indices=columns, use_threads=False)
    safe = min(max(MAX_UNPACKED // (longest * values), 1), rows)
    batches = table.reader.iter_batches(safe, [group], column_indices=columns, use_threads=False)
    return _small_joined(batches) if safe < rows else batches


def _small_joined(batches: Iterator[Any]) -> Iterator[Any]:
    """Rows that had to be read a few at a time go on together, since each batch costs time later."""
    held, size = [], 0
    for batch in batches:
        held.append(batch)
        size += batch.get_total_buffer_size()
        if size >= CHUNK:
            yield from pa.Table.from_batches(held).combine_chunks().to_batches() if size < 2 * CHUNK else held
            held, size = [], 0
    yield from held


def _longest_in_dictionary(array: Any) -> int:
    if pa.types.is_dictionary(array.type):
        return int(pc.max(pc.binary_length(array.dictionary)).as_py() or 0)
    if pa.types.is_struct(array.type):
        return max(map(_longest_in_dictionary, array.flatten()), default=0)
    return _longest_in_dictionary(array.values) if hasattr(array, "values") else 0
