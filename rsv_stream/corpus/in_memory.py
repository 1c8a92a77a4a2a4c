"""Text from Python: strings, token lists, records, and tables such as DataFrames and datasets."""

import os
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import replace
from typing import Any

from rsv_stream.corpus.batches import Batch
from rsv_stream.corpus.cleaning import unwrap_string, with_hints, without_excel_escapes, without_html
from rsv_stream.corpus.items import to_batches
from rsv_stream.corpus.readers.base import Document, Item
from rsv_stream.corpus.readers.fields import FILE_FIELD, Records, column_number, is_prose, no_such_field
from rsv_stream.errors import RsvError
from rsv_stream.io.faults import ReadReport, report
from rsv_stream.settings import Settings, flag

_ROWS = 1024  # of a table, taken at once
_SAMPLED = 100  # items that are looked at for hints
_ROWS_HINT = (
    "a list or tuple is read as the tokens of one sentence, but some of these hold whole texts: "
    "if they are rows or paragraphs, give each text as a string"
)


def read_items(items: Iterable[Any], settings: Settings, notes: ReadReport) -> Iterator[Batch]:
    """Each string is a document, and so is each list of tokens, each dict and each row of a table."""
    if settings.format not in ("auto", "text", "tokens"):
        raise RsvError(f"format {settings.format!r} is for files: strings are read as text or as tokens")
    if settings.format == "auto" and settings.plain_format == "tokens":
        settings = replace(settings, format="tokens")
    records = Records(settings, notes)
    documents = _documents(_rows(items, settings, records), settings, notes, records)
    batches = map(without_excel_escapes, to_batches(documents, tokenised=settings.format == "tokens"))
    return with_hints(map(without_html, batches) if settings.strip_html else batches, notes)


def is_table(corpus: object) -> bool:
    """Whether it is a DataFrame, an Arrow table or a Hugging Face dataset. Their packages are not needed."""
    return hasattr(type(corpus), "columns") or hasattr(type(corpus), "column_names")


def _rows(items: Any, settings: Settings, records: Records) -> Any:
    """Iterating over a table would give the names of its columns, and over a dict its keys."""
    if isinstance(items, Mapping) and items and all(map(is_table, items.values())):  # a dataset's splits
        return (row for table in items.values() for row in _rows(table, settings, records))
    if isinstance(items, Mapping) and items and all(isinstance(each, list) for each in items.values()):
        if len(set(map(len, items.values()))) > 1:
            raise RsvError("the corpus is a dict, but its lists are not the columns of one table")
        return (dict(zip(items, row, strict=True)) for row in zip(*items.values(), strict=True))
    if isinstance(items, Mapping) and any(isinstance(each, str | list | Mapping) for each in items.values()):
        raise RsvError(
            "the corpus is a dict, of which only the keys would be read: give its values, a list of records, "
            "or a list for each column"
        )
    if not is_table(items):
        is_series = hasattr(items, "isna") and hasattr(items, "where")
        return items.astype(object).where(~items.isna(), "") if is_series else items
    names = items.column_names if hasattr(type(items), "column_names") else list(items.columns)
    if names is None:  # a streamed dataset
        return iter(items)
    return _table_rows(items, _needed(names, settings, records))


def _needed(names: list[Any], settings: Settings, records: Records) -> list[Any]:
    """The columns that hold the text and the fields."""
    known = {str(name): name for name in names}
    if records.field not in known and (index := column_number(records.field, len(names))) is not None:
        records.field = str(names[index])
    needed: dict[Any, None] = {}
    for field, option in [
        (records.field, "text_field"),
        *((name, "fields") for name in settings.fields or ()),
    ]:
        if (column := field if field in known else field.partition(".")[0]) in known:
            needed[known[column]] = None
        elif (field, option) != (FILE_FIELD, "fields"):
            raise RsvError(no_such_field(field, known, flag(option)))
    return list(needed | {known[field]: None for field in settings.optional_fields if field in known})


def _table_rows(table: Any, names: list[Any]) -> Iterator[dict[str, Any]]:
    if hasattr(table, "select_columns"):  # Hugging Face
        parts = table.select_columns(names).with_format(None).iter(_ROWS)
    elif hasattr(table, "npartitions"):  # Dask
        parts = (part for each in table[names].partitions for part in _pandas_parts(each.compute(), names))
    elif hasattr(table, "iloc"):
        parts = _pandas_parts(table, names)
    else:  # Arrow and Polars
        slices = (table.select(names).slice(at, _ROWS) for at in range(0, len(table), _ROWS))
        parts = (
            each.to_pydict() if hasattr(each, "to_pydict") else each.to_dict(as_series=False)
            for each in slices
        )
    keys = list(map(str, names))
    for part in parts:
        yield from (
            dict(zip(keys, row, strict=True)) for row in zip(*(part[name] for name in names), strict=True)
        )


def _pandas_parts(frame: Any, names: list[Any]) -> Iterator[dict[Any, list[Any]]]:
    for start in range(0, len(frame), _ROWS):
        part = frame.iloc[start : start + _ROWS][names]
        if part.shape[1] > len(names):
            raise RsvError("the table has several columns of one name: rename them")
        part = part.astype(object).where(part.notna(), None)
        yield {
            name: [each.tolist() if hasattr(each, "tolist") else each for each in part[name]]
            for name in names
        }


def _documents(
    items: Iterable[object], settings: Settings, notes: ReadReport, records: Records
) -> Iterator[Item]:
    unwraps, has_records = settings.unwrap and settings.format != "tokens", False
    for number, item in enumerate(items, 1):
        if isinstance(item, Mapping):
            has_records = True
            try:
                item = records.document(item)
            except ValueError as error:
                report(f"item {number} of the corpus is not text: {error}", settings, notes)
                continue
        if isinstance(item, str):
            yield unwrap_string(item, settings.token_rules) if unwraps else item
        elif isinstance(item, Document):
            yield (
                Document(unwrap_string(item.text, settings.token_rules), item.fields)
                if unwraps and not item.tokenised
                else item
            )
        elif (tokens := _tokens(item)) is not None:
            if number <= _SAMPLED and any(map(is_prose, tokens)):
                notes.hint(_ROWS_HINT)
            yield tokens
        else:
            problem = f"item {number} of the corpus ({type(item).__name__}) is not text"
            is_path = isinstance(item, os.PathLike)
            way_out = "give paths as one list" if is_path else "give a string, or a list of strings"
            report(f"{problem}: {way_out}", settings, notes)
    records.note_unseen_fields()
    heeded = ("unwrap", "text_field", "fields") if has_records else ("unwrap",)
    for hint in settings.idle_flags(heeded, (), "strings from Python"):
        notes.hint(hint)


def _tokens(item: object) -> list[str] | None:
    if not isinstance(item, Iterable) or isinstance(item, bytes | Set):
        return None
    tokens = list(item)
    return tokens if all(issubclass(kind, str) for kind in set(map(type, tokens))) else None
