"""From a record, such as a JSON object or a row of Parquet, to a document with its text and fields."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

from rsv_stream.corpus.items import sentence_of
from rsv_stream.corpus.readers.base import Document
from rsv_stream.io.faults import ReadReport
from rsv_stream.settings import Settings

FILE_FIELD = "file"  # every document has it, whatever its record holds
MAX_VALUES = 2_000_000  # in one record: each becomes a Python object
TOO_MANY_VALUES = f"a record holds more than the limit of {MAX_VALUES:,} values; check the file and --format"
_ABSENT = object()
_MAX_LISTED = 30
_SENTENCE_ENDS = tuple(".!?。！？…")
_LONG_TOKEN = 30  # characters, on average
_IDS_HINT = "the text is numeric ids, which all become <num>: --no-fold-numbers keeps them apart"
_SAMPLED = 100  # lists that are looked at for hints
_ROWS_HINT = (
    "some records are lists of single words and whole texts, all of which are counted: "
    "if they are rows, give --text-field the number of the text's column"
)
_FROM_PANDAS = '; if pandas wrote the file, save it with to_json(orient="records")'


def listed(names: Iterable[str]) -> str:
    return ", ".join(str(name)[:60] for name in islice(names, _MAX_LISTED)) or "none"


def no_such_field(field: str, names: Iterable[str], flag: str = "--text-field") -> str:
    return f"there is no field {field!r}; choose one with {flag} (the fields are: {listed(names)})"


def not_text(field: str) -> str:
    return f"the field {field!r} does not hold text; choose another with --text-field"


def column_number(field: str, width: int) -> int | None:
    """The index of the column that a number from 1 names."""
    is_number = field.isascii() and field.isdigit() and len(field) < 10
    return int(field) - 1 if is_number and 1 <= int(field) <= width else None


def is_prose(string: str) -> bool:
    """Whether it has more words than a name or a phrase that serves as one token."""
    return string.count(" ") > 3


def is_token_list(strings: Sequence[str]) -> bool:
    """Whether these are the words of one sentence, rather than sentences or paragraphs."""
    line, count = " ".join(strings), len(strings)
    if count < 2 or len(line) > _LONG_TOKEN * count:
        return False
    if line.count(" ") >= count and 2 * sum(" " in string.strip() for string in strings) >= count:
        return False
    first = strings[:8]
    return 2 * sum(len(each) > 2 and each.endswith(_SENTENCE_ENDS) for each in first) <= len(first)


class Records:
    """Makes the documents of one file's records. A record that holds no text is a ValueError."""

    def __init__(self, settings: Settings, notes: ReadReport, always_kept: Sequence[str] = ()) -> None:
        self._settings, self._notes = settings, notes
        self.field = str(settings.text_field)
        self._kept = (*always_kept, *settings.optional_fields, *(settings.fields or ()))
        self._unseen = set(settings.fields or ()) - {FILE_FIELD}
        self._names: list[str] | None = None  # of the first record
        self._lists = 0

    def document(self, record: Any) -> str | Document:
        text = record.get(self.field) if type(record) is dict else None
        tokenised = False
        if type(text) is not str:
            text, tokenised = self._text(self._text_value(record))
        if self._kept:
            return Document(text, self._fields(record), tokenised)
        return Document(text, None, True) if tokenised else text

    def note_unseen_fields(self) -> None:
        """Call it after the last record."""
        if self._names is not None:
            for name in sorted(self._unseen):
                self._notes.hint(no_such_field(name, self._names, "--fields"))

    def _text_value(self, record: Any) -> Any:
        if not isinstance(record, Mapping) and not self._settings.names_text_field:
            if isinstance(record, str):
                return record
            if isinstance(record, list) and _is_uniform(record):
                self._lists += 1
                if self._lists <= _SAMPLED and _looks_like_row(record):
                    self._notes.hint(_ROWS_HINT)
                return record
            if not isinstance(record, list):
                raise ValueError("this is JSON, but neither an object with fields nor text")
        if (value := _at(record, self.field)) is _ABSENT:
            raise ValueError(no_such_field(self.field, _paths(record)) + _FROM_PANDAS * _is_frame(record))
        return value

    def _text(self, value: Any) -> tuple[str, bool]:
        """The text, and whether it is tokenised."""
        if value is None or isinstance(value, str):
            return value or "", False
        if isinstance(value, bytes):
            return value.decode(), False
        if isinstance(value, float) and math.isnan(value):  # what pandas has for a missing text
            return "", False
        if not isinstance(value, list):
            raise ValueError(not_text(self.field) + _FROM_PANDAS * _is_frame(value))
        items = [item for item in value if item is not None] if None in value else value
        kinds = set(map(type, items))
        if kinds == {int}:
            if self._settings.fold_numbers:
                self._notes.hint(_IDS_HINT)
            return " ".join(map(str, items)), True
        if kinds == {str}:
            return (sentence_of(items), True) if is_token_list(items) else ("\n".join(items), False)
        if any(isinstance(item, Mapping) for item in items):
            inner = listed(f"{self.field}.{name}" for name in _paths(items))
            raise ValueError(f"{not_text(self.field)}, such as one inside it: {inner}")
        parts = [self._text(item) for item in items]
        return "\n".join(text for text, _ in parts), any(tokenised for _, tokenised in parts)

    def _fields(self, record: Any) -> dict[str, Any]:
        if self._names is None:
            self._names = _paths(record)
        fields = {name: value for name in self._kept if (value := _at(record, name)) is not _ABSENT}
        if self._unseen:
            self._unseen -= fields.keys()
        return fields


def _is_uniform(items: list[Any]) -> bool:
    """A list of mixed kinds is a row, whose text needs naming."""
    kinds = set(map(type, items)) - {type(None)}
    return len(kinds) <= 1 and kinds <= {str, int, list}


def _looks_like_row(items: list[Any]) -> bool:
    strings = [item for item in items if isinstance(item, str)]
    return any(map(is_prose, strings)) and any(item.isalnum() for item in strings)


def _is_frame(value: Any) -> bool:
    """Whether it is a table or a column in one of the other layouts of pandas."""
    if not isinstance(value, Mapping) or not value:
        return False
    return value.keys() >= {"columns", "data"} or all(str(key).isdigit() for key in value)


def _at(value: Any, path: str) -> Any:
    """What a name with dots leads to. In a list, a number picks one item, and a name looks in each."""
    if isinstance(value, Mapping) and path in value:
        return value[path]
    first, _, rest = path.partition(".")
    if isinstance(value, Mapping):
        return _at(value[first], rest) if first in value else _ABSENT
    if not isinstance(value, list):
        return None if value is None else _ABSENT
    if (index := column_number(first, len(value))) is not None:
        return _at(value[index], rest) if rest else value[index]
    found = [each for item in value if (each := _at(item, path)) is not _ABSENT]
    return found if not value or (found and not first.isdigit()) else _ABSENT


def _paths(value: Any, depth: int = 3) -> list[str]:
    """The names that lead to a record's values, the outermost first."""
    if isinstance(value, list) and value and isinstance(value[0], Mapping):
        value = value[0]
    if not isinstance(value, Mapping):
        is_row = isinstance(value, list) and depth == 3
        return [str(number + 1) for number in range(min(len(value), _MAX_LISTED))] if is_row else []
    names = list(islice(value, _MAX_LISTED))
    inner = (f"{name}.{path}" for name in names if depth > 1 for path in _paths(value[name], depth - 1))
    return [*map(str, names), *inner]
