"""CSV and TSV: each row is a document, with its text in one column.

`dialect.py` judges from the first lines how the file is written. Here `_Rows` cuts the file into runs
of sound rows, Arrow parses their cells, and the chosen columns become each document's text and fields.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from pyarrow import csv

from rsv_stream.corpus import records
from rsv_stream.corpus.batches import Text
from rsv_stream.corpus.cleaning import excel_escapes_to_spaces
from rsv_stream.corpus.items import batches_of, fields_line
from rsv_stream.corpus.readers.base import Reader, Span, even_spans
from rsv_stream.corpus.readers.dialect import Dialect, dialect_of, without_padding
from rsv_stream.corpus.readers.fields import FILE_FIELD, column_number, listed
from rsv_stream.io.faults import MAX_RECORD, BadInput
from rsv_stream.io.file import CorpusFile
from rsv_stream.io.tables import MISSING, NAMIBIA, holds_codes
from rsv_stream.native.jit import inline_kernel, kernel
from rsv_stream.sparse import Array

_LINE_FEED, _QUOTE, _BACKSLASH = b'\n"\\'
_UNFINISHED, _STRAY_QUOTE = -1, -2  # in place of a row's number of cells


class CsvReader(Reader):
    options = ("text_field", "fields", "header", "encoding")

    def dialect(self, file: CorpusFile) -> Dialect:
        return dialect_of(file, always_quoted=True)

    def plan(self, file: CorpusFile) -> list[Span]:
        dialect = self.dialect(file)
        _text_column(file, dialect), _field_columns(file, dialect)  # a wrong name is reported before any work
        # Only a reader that starts at the top can know whether a line end lies inside quotes.
        can_cut = file.splittable and not dialect.quoted and dialect.first_line <= 1
        return even_spans(file) if can_cut else super().plan(file)

    def read(self, file: CorpusFile, start: int, stop: int | None) -> Iterator[Text]:
        dialect = self.dialect(file)
        text, kept = _text_column(file, dialect), _field_columns(file, dialect)
        for doubt in dialect.doubts:
            file.notes.hint(f"{file.name}: {doubt}")
        for data in _sound_rows(file, dialect, *records.align(file, records.LINES, start, stop)):
            data = excel_escapes_to_spaces(data)
            table = _parsed(data, dialect, {text, *kept.values()})
            texts = table[str(text)].cast(pa.binary()).to_pylist()
            if table[str(text)].null_count:
                texts = [each or b"" for each in texts]
            columns = (
                _field_values(file, dialect, name, at, table[str(at)], data) for name, at in kept.items()
            )
            fields = [fields_line(dict(zip(kept, row, strict=True))) for row in zip(*columns, strict=True)]
            yield from batches_of(texts, fields)


class TsvReader(CsvReader):
    def dialect(self, file: CorpusFile) -> Dialect:
        return dialect_of(file, "\t")


def _column(dialect: Dialect, field: str) -> int | None:
    names = dialect.names or []
    if field in names:
        return names.index(field)
    folded = [name.casefold() for name in names]
    return (
        folded.index(field.casefold()) if field.casefold() in folded else column_number(field, dialect.width)
    )


def _columns_listed(dialect: Dialect) -> str:
    if dialect.names:
        return "the columns are: " + listed(f"{at} {name}" for at, name in enumerate(dialect.names, 1))
    first = (" ".join(cell[:30].split()) for cell in (dialect.sample or [[]])[0])
    return "there is no header, and a row has: " + listed(f"{n} {c!r}" for n, c in enumerate(first, 1))


def _text_column(file: CorpusFile, dialect: Dialect) -> int:
    field = file.settings.text_field
    if (index := _column(dialect, field)) is not None:
        if (names := dialect.names or []).count(field) > 1:
            raise BadInput(
                f"{file.name} has {names.count(field)} columns called {field!r}: give --text-field the "
                f"number of one ({_columns_listed(dialect)})"
            )
        return index
    if file.settings.names_text_field:
        raise BadInput(
            f"{file.name} has no column {field!r}: choose one with --text-field ({_columns_listed(dialect)})"
        )
    if dialect.width == 1 or not dialect.sample:
        return 0
    if len(prose := dialect.prose_columns()) != 1:
        raise BadInput(
            f"{file.name} is a table: name or number the column of its text with --text-field "
            f"({_columns_listed(dialect)}), or give --format text to read it as it is"
        )
    name = repr(dialect.names[prose[0]]) if dialect.names else prose[0] + 1
    file.notes.hint(f"the text of a table was taken from its column {name}: --text-field chooses another")
    return prose[0]


def _field_columns(file: CorpusFile, dialect: Dialect) -> dict[str, int]:
    columns = {}
    asked = file.settings.fields or ()
    for name in (*file.settings.optional_fields, *asked):
        if (index := _column(dialect, name)) is not None:
            columns[name] = index
        elif name in asked and name != FILE_FIELD:
            raise BadInput(f"{file.name} has no column {name!r} for --fields ({_columns_listed(dialect)})")
    return columns


def _field_values(
    file: CorpusFile, dialect: Dialect, name: str, at: int, cells: pa.Array, data: bytes
) -> list[str | None]:
    """The text that was written, or None for a missing value. `cells` is the column `at` of `data`."""
    if cells.null_count:
        header = _header_line(file, dialect).decode(errors="replace")
        if holds_codes(header, dialect.column(at)):
            cells = _parsed(data, dialect, {at}, MISSING - {NAMIBIA})[str(at)]
        elif '"' not in header:
            file.notes.hint(
                f'NA or the like in the column {name!r} was read as a missing value: write "NA" to keep it'
            )
    return [cell and cell.strip() for cell in cells.to_pylist()]


def _header_line(file: CorpusFile, dialect: Dialect) -> bytes:
    return (
        file.head.split(b"\n", dialect.first_line)[dialect.first_line - 1] + b"\n" if dialect.names else b""
    )


def _parsed(data: bytes, dialect: Dialect, wanted: set[int], missing: frozenset[str] = MISSING) -> pa.Table:
    names = [str(index) for index in range(dialect.width)]
    return csv.read_csv(
        pa.BufferReader(data),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
        csv.ParseOptions(
            delimiter=dialect.delimiter,
            quote_char=dialect.quoted and '"',
            escape_char=dialect.escaped and "\\",
            newlines_in_values=True,
        ),
        csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            include_columns=[names[index] for index in wanted],
            check_utf8=False,
            null_values=list(missing),
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
        memory_pool=pa.system_memory_pool(),  # Arrow's own keeps what it frees
    )


def _sound_rows(file: CorpusFile, dialect: Dialect, start: int, stop: int | None) -> Iterator[bytes]:
    """Runs of whole rows of the right width, without the header."""
    rows = _Rows(file, dialect, start)
    for block in records.blocks(file, records.LINES, start, stop):
        if data := rows.add(block.data):
            yield data
    if data := rows.add(b"\n", is_last=True):
        yield data


class _Rows:
    """Holds back a row that goes on in the next block, and takes out the rows that are no data.

    Arrow cannot say on which line a fault is, and takes a quote that is never closed for one long cell.
    """

    def __init__(self, file: CorpusFile, dialect: Dialect, start: int) -> None:
        self._file, self._dialect, self._start = file, dialect, start
        self._held, self._line = b"", 1
        self._above = 0 if start else dialect.first_line  # lines of title and header still to pass
        self._header = np.frombuffer(self._unpadded(_header_line(file, dialect)), np.uint8)

    def _unpadded(self, rows: bytes) -> bytes:
        return without_padding(rows, self._dialect.delimiter) if self._dialect.padded else rows

    def add(self, block: bytes, is_last: bool = False) -> bytes:
        """The sound rows that end in this block. A kernel passes over them, and stops at each odd one."""
        data, at, kept, dialect = self._held + block, 0, list[bytes | memoryview](), self._dialect
        while self._above and (end := data.find(b"\n", at) + 1):
            at, self._above, self._line = end, self._above - 1, self._line + 1
        data, at = self._unpadded(data[at:]), 0
        array = np.frombuffer(data, np.uint8)
        marks = (
            ord(dialect.delimiter),
            _QUOTE if dialect.quoted else -1,
            _BACKSLASH if dialect.escaped else -1,
        )
        while at < len(data) and not self._above:
            odd, end, cells, lines = _next_odd_row(array, at, dialect.width, self._header, *marks)
            kept.append(memoryview(data)[at:odd])
            at, self._line = odd, self._line + lines
            if odd == len(data) or (cells == _UNFINISHED and not is_last and end - odd <= MAX_RECORD):
                break
            at = end if cells >= 0 else data.find(b"\n", odd) + 1 or len(data)
            extra = dialect.delimiter.encode() * (cells - dialect.width) + b"\n"
            if dialect.trailing and cells > dialect.width and data.endswith(extra, odd, end):
                kept += [memoryview(data)[odd : end - len(extra)], b"\n"]
            elif cells:
                self._file.bad_record(self._file.place(self._start, self._line), self._cause(cells))
            self._line += data.count(b"\n", odd, at)
        self._held = data[at:]
        return b"".join(kept)

    def _cause(self, cells: int) -> str:
        if cells < 0:
            return (
                f"a quote opens a cell here and nothing closes it (the limit is {MAX_RECORD // 10**6} MB); "
                'a quote inside a cell is written ""'
            )
        way_out = (
            f"a cell that holds {self._dialect.delimiter!r} or a line break needs quotes around it"
            if self._dialect.quoted
            else "if quotes enclose this file's cells, give --format csv"
        )
        return f"this row has {cells} cell{'s' * (cells > 1)} and the table {self._dialect.width}; {way_out}"


@inline_kernel
def _closing_quote(data: Array, at: int, quote: int, escape: int) -> tuple[int, int]:
    """From inside a quoted cell: where it closes, or the end of the data; and the line feeds on the way."""
    lines = 0
    while at < len(data):
        byte = data[np.uint64(at)]
        if byte == quote:
            if at + 1 == len(data) or data[at + 1] != quote:
                return at, lines
            at += 1
        elif byte == escape and at + 1 < len(data):
            at += 1
            byte = data[at]
        lines += byte == _LINE_FEED
        at += 1
    return at, lines


@inline_kernel
def _row(data: Array, at: int, delimiter: int, quote: int, escape: int) -> tuple[int, int, int]:
    """Where the row that starts here ends, its cells (none if all are blank), and its line feeds."""
    cells, lines, filled = 0, 0, False
    while at < len(data):
        if data[at] == quote:
            opening = at
            at, inside = _closing_quote(data, at + 1, quote, escape)
            at, lines, filled = at + 1, lines + inside, filled or at > opening + 1
            if inside and at < len(data) and data[at] != delimiter and data[at] > 32:
                return at, _STRAY_QUOTE, lines
        while at < len(data):
            byte = data[np.uint64(at)]
            if byte == delimiter or byte == _LINE_FEED:  # noqa: SIM109 (faster)
                break
            filled |= byte > 32
            at += 2 if byte == escape else 1
        cells, at = cells + 1, at + 1
        if at <= len(data) and data[at - 1] == _LINE_FEED:
            return at, cells * filled, lines + 1
    return len(data), _UNFINISHED, lines


@kernel
def _next_odd_row(
    data: Array, at: int, width: int, header: Array, delimiter: int, quote: int, escape: int
) -> tuple[int, int, int, int]:
    """The start, end and cells of the first row that is not plain data, and the line feeds before it.

    The header, which recurs where files were joined, has no cells, as a blank row has none.
    """
    before = 0
    while at < len(data):
        end, cells, lines = _row(data, at, delimiter, quote, escape)
        if cells != width:
            return at, end, cells, before
        if end - at == len(header) and (data[at:end] == header).all():
            return at, end, 0, before
        at, before = end, before + lines
    return at, at, 0, before
