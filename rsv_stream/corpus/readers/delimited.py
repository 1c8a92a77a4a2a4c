"""CSV and TSV: a document a row, with the text in one column. Arrow parses the cells."""

from collections.abc import Iterator

import orjson
import pyarrow as pa
from pyarrow import csv

from rsv_stream.corpus import records
from rsv_stream.corpus.batches import Text
from rsv_stream.corpus.dialect import Dialect, dialect_of
from rsv_stream.corpus.faults import BadInput
from rsv_stream.corpus.file import CorpusFile
from rsv_stream.corpus.items import batches_of
from rsv_stream.corpus.readers.base import Reader, Span, even_spans
from rsv_stream.corpus.readers.delimited_rows import sound_rows
from rsv_stream.corpus.readers.fields import FILE_FIELD, column_number, listed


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
        for data in sound_rows(file, dialect, *records.align(file, records.LINES, start, stop)):
            table = _parsed(data, dialect, {text, *kept.values()})
            texts = table[str(text)].cast(pa.binary()).to_pylist()
            rows = zip(*(map(str.strip, table[str(at)].to_pylist()) for at in kept.values()), strict=True)
            yield from batches_of(texts, [orjson.dumps(dict(zip(kept, row, strict=True))) for row in rows])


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
    return "there is no header, and the first row has: " + listed(
        f"{n} {c!r}" for n, c in enumerate(first, 1)
    )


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
    for name in file.settings.optional_fields:
        if (index := _column(dialect, name)) is not None:
            columns[name] = index
    for name in file.settings.fields or ():
        if (index := _column(dialect, name)) is not None:
            columns[name] = index
        elif name != FILE_FIELD:
            raise BadInput(f"{file.name} has no column {name!r} for --fields ({_columns_listed(dialect)})")
    return columns


def _parsed(data: bytes, dialect: Dialect, wanted: set[int]) -> pa.Table:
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
        ),
        memory_pool=pa.system_memory_pool(),  # Arrow's own keeps what it frees
    )
