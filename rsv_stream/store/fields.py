"""The values of documents' fields: which are numbers, codes or dates, and which of them a corpus has."""

import difflib
import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache, partial
from typing import Any, Self

import orjson

from rsv_stream.errors import RsvError
from rsv_stream.messages import warn
from rsv_stream.store.corpus import StoredDocuments

Value = int | float | str
LISTED = 12  # a field with more values than this is described by its range
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})?")
_YEAR = re.compile(r"(?<!\w)[0-9]{4}(?![0-9])")
_ISO_DATE = re.compile(
    r"([0-9]{4}(?:-(?:0[1-9]|1[0-2])(?:-[0-3][0-9])?)?)(?:[T ]([0-9]{2}:[0-9:.]+)[^AaPp]*)?"
)
_DAY_AND_MONTH = re.compile(r"(?<![0-9:])([0-9]{1,2})[-./ ]+([0-9]{1,2})[-./, ]+[0-9]{4}")
_TIME = re.compile(r"([0-9]{1,2})(:[0-9]{2}[:.0-9]*)(?: ?([AaPp])\.?[Mm]\b\.?)?")
# Dates that would pass for numbers.
_NUMERIC_DATES = {
    "digits": re.compile(r"(1[5-9]|20)[0-9]{2}[01][0-9][0-3][0-9]|1[0-9]{9}"),  # 20190315, or Unix time
    "month.year": re.compile(r"(0?[1-9]|1[0-2])\.(1[5-9]|20)[0-9]{2}"),
    "year.m": re.compile(r"(1[5-9]|20)[0-9]{2}\.[1-9]"),
    "year.mm": re.compile(r"(1[5-9]|20)[0-9]{2}\.1[0-2]"),
}
_COMMA_IN_DATE = re.compile(
    r"(?i)\b((?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.? \d\d?[a-z]*), ?(?=\d{4}\b)"
)


def fields_of(documents: StoredDocuments) -> list[dict[str, Any]]:
    """Each document's fields. Its source is the field `file`, unless it has one of its own."""
    return [{"file": name, **own} for name, own in zip(documents.sources, documents.fields, strict=True)]


def value_of(stored: Any) -> Value | None:
    """A number, text, or None for a missing or empty value.

    Text becomes a number only if the number is written the same way, so `0731` and `1.10` stay codes.
    """
    if isinstance(stored, bool | list | dict):
        return orjson.dumps(stored).decode()
    if isinstance(stored, float):
        return None if math.isnan(stored) else int(stored) if stored.is_integer() else stored
    if not isinstance(stored, str):
        return stored if isinstance(stored, int) else None
    number = number_of(text := stored.strip())
    return number if number is not None and str(number) == text else text or None


def number_of(value: Value) -> int | float | None:
    """The number that a value stands for, however it is written."""
    if not isinstance(value, str):
        return value
    if len(value) > 40 or not _NUMBER.fullmatch(value):
        return None
    number = int(value) if value.lstrip("+-").isdigit() else float(value)
    return int(number) if number % 1 == 0 else number


@lru_cache(maxsize=1 << 16)
def date_of(value: Value, day_first: bool = False) -> str | None:
    """A date in ISO form, as precise as the value: `2019`, `2019-03`, `2019-03-15` or with a time.

    The year must have four digits. A time zone is ignored, so a document keeps the day that it names.
    """
    number = number_of(value)
    text = str(value if number is None else number)
    if iso := _ISO_DATE.fullmatch(text):
        return "T".join(filter(None, iso.groups()))
    if number is not None or len(text) > 60 or not (years := _YEAR.findall(text)):
        return None
    from dateutil.parser import parse

    day_first = day_first and bool(_DAY_AND_MONTH.search(text))  # 2019/03/04 is in March everywhere
    try:
        # The parts that the text lacks come from the default, so they differ between the two.
        first, second = (
            parse(text, default=default, dayfirst=day_first, ignoretz=True).isoformat(timespec="seconds")
            for default in (datetime(4, 1, 1), datetime(8, 3, 2, 1, 1, 1))
        )
    except (ValueError, OverflowError):
        return None
    date = first[: max(end for end in (0, 4, 7, 10, 16, 19) if first[:end] == second[:end])]
    return date if len(date) > 4 and date[:4] in years else None


def without_date_commas(text: str) -> str:
    """For a list with commas between its values, of which `March 15, 2019` is one."""
    return _COMMA_IN_DATE.sub(r"\1 ", text)


def in_order(value: Value) -> tuple[bool, float, str]:
    """A sorting key: numbers, then text."""
    number = number_of(value)
    return number is None, number or 0, str(value)


def _kind(value: Value) -> str:
    if number_of(value) is not None:
        return "year" if date_of(value) else "number"
    if not date_of(value):
        return "other" if re.search(r"\d", str(value)) else "word"
    if not (found := _DAY_AND_MONTH.search(str(value))) or int(found[1]) == int(found[2]):
        return "date"
    return "day first" if int(found[1]) > 12 else "month first" if int(found[2]) > 12 else "swappable"


@dataclass(frozen=True)
class Column:
    """The kinds of value that one field has, which decide its order. Those of two segments add up."""

    name: str
    kinds: Mapping[str, Value]  # with an example of each

    @classmethod
    def of(cls, name: str, values: Iterable[Value]) -> Self:
        kinds: dict[str, Value] = {}
        for value in (distinct := dict.fromkeys(values)):
            kinds.setdefault(kind := _kind(value), value)
            if kind in ("number", "year") and "no date" not in kinds:
                layouts = (name for name, pattern in _NUMERIC_DATES.items() if pattern.fullmatch(str(value)))
                kinds.setdefault(next(layouts, "no date"), value)
            if isinstance(value, str) and isinstance(twin := number_of(value), float) and twin in distinct:
                kinds.setdefault("code", value)
        return cls(name, kinds)

    def __add__(self, other: "Column") -> "Column":
        return Column(self.name, {**other.kinds, **self.kinds})

    @property
    def has_dates(self) -> bool:
        return bool(self.kinds.keys() & {"date", "day first", "month first", "swappable"})

    @property
    def unclear_dates(self) -> str | None:
        """Why the day cannot be told from the month, if it cannot."""
        days, months = self.kinds.get("day first"), self.kinds.get("month first")
        if days and months:
            return f"some dates have the day first ({days}) and some the month ({months})"
        if "swappable" in self.kinds and not (days or months):
            return f"day and month could be swapped in its dates, such as {self.kinds['swappable']}"
        return None

    @property
    def why_unordered(self) -> str | None:
        if self.kinds.keys() == {"word"} or "other" in self.kinds:
            example = _short(self.kinds.get("other") or self.kinds["word"])
            return f"{example!r} is neither a number nor a date with a four-digit year"
        if self.has_dates and "number" in self.kinds:
            return f"it has dates, and also numbers such as {self.kinds['number']}"
        month = self.kinds.get("month.year") or ("year.m" in self.kinds and self.kinds.get("year.mm"))
        if month and "no date" not in self.kinds:
            return f"{month} may be a month, and months are not in the order of such decimals"
        return self.unclear_dates

    def refuse(self, cause: str | None) -> None:
        if cause:
            raise RsvError(
                f"cannot compare the values of {self.name}: {cause}. "
                "Write them as plain numbers or as dates such as 2019-03-15, or pick them with = and a list "
                "or a pattern such as 1990-*"
            )

    def check_order(self) -> None:
        self.refuse(self.why_unordered)
        if code := self.kinds.get("code"):
            warn(f"{self.name} is ordered as numbers, so {code} and {number_of(code)} count as the same")

    def place(self, value: Value) -> Value | None:
        """What a value is ordered by: a number or an ISO date. None for a word such as `unknown`."""
        return date_of(value, "day first" in self.kinds) if self.has_dates else number_of(value)

    def bound(self, typed: Value) -> Value:
        """The place of a value that the user compares this field with."""
        if self.has_dates and _kind(typed) == "swappable" and (self + Column.of("", [typed])).unclear_dates:
            raise RsvError(f"day and month could be swapped in the date {typed}: write it like 2019-03-15")
        if "digits" in self.kinds and "no date" not in self.kinds and _kind(typed) == "year":
            example = self.kinds["digits"]
            raise RsvError(f"{self.name} has numbers such as {example}: write the year {typed} in that form")
        if (place := self.place(typed)) is None:
            kind = "date, such as 2019-03-15, 2019-03 or 2019" if self.has_dates else "number"
            raise RsvError(f"{self.name} can be compared only with a {kind}, and not with {typed!r}")
        return place


def at_precision(place: Value, bound: Value) -> Any:
    """Cuts or pads an ISO date to the length of the bound, so that 2019-03-15 equals 2019-03."""
    if not (isinstance(place, str) and isinstance(bound, str)):
        return place
    return (place + "0000-01-01T00:00:00"[len(place) :])[: len(bound)]


def _day_of(value: Value) -> Value:
    """The value with a fixed time of day, so that a million time stamps are few dates to parse."""
    return _TIME.sub("01:00", value, 1) if isinstance(value, str) else value


def _in_time(value: Value, day_first: bool) -> tuple[str, int, str]:
    """A sorting key for dates."""
    hour, rest, half = time.groups("") if (time := _TIME.search(str(value))) else ("0", "", "")
    hours = int(hour) % 12 + 12 * (half in "Pp") if half else int(hour)
    return date_of(_day_of(value), day_first) or "", hours, rest


def _deciding(values: Collection[Value]) -> list[Value]:
    """A few of the values, which have the same range as all of them, also when more values are added.

    Only the whole field tells whether it holds dates, and whether days come first. So these are one value of
    each kind, and the ends in each order that the field may turn out to have.
    """
    kept, kinds = [min(values, key=in_order), max(values, key=in_order)], dict[str, Value]()
    for value in values:
        kinds.setdefault(_kind(_day_of(value)), value)
        if "other" in kinds or "number" in kinds:  # it is no field of dates
            return [*kept, value]
    if dates := [value for value in values if date_of(_day_of(value))]:
        for order in (partial(_in_time, day_first=False), partial(_in_time, day_first=True)):
            kept += [min(dates, key=order), max(dates, key=order)]
    return [*kept, *kinds.values()]


@dataclass
class FieldRange:
    documents: int  # that have a value
    values: dict[Value, int] | None  # the documents with each; None if there are too many to list
    deciding: list[Value]  # see `_deciding`

    def __add__(self, other: "FieldRange") -> "FieldRange":
        values = None
        if self.values is not None and other.values is not None:
            values = Counter(self.values) + Counter(other.values)
        deciding = _deciding([*self.deciding, *other.deciding])
        return FieldRange(self.documents + other.documents, _listed(values), deciding)

    def __str__(self) -> str:
        if self.values is None:
            return " to ".join(map(_short, self._ends))
        dates = self._dates(self.values)
        return ", ".join(map(_short, [*dates, *sorted(self.values.keys() - dates, key=in_order)]))

    def facts(self) -> dict[str, Any]:
        """As `rsv info --json` prints it."""
        lowest, highest = self._ends
        ends = {"lowest": lowest, "highest": highest}
        return {"range": str(self), "documents": self.documents, **ends, "values": self.values}

    @property
    def _ends(self) -> tuple[Value, Value]:
        ordered = self._dates(self.deciding) or sorted(self.deciding, key=in_order)
        return ordered[0], ordered[-1]

    def _dates(self, values: Iterable[Value]) -> list[Value]:
        """The dates among these values, in order. Empty unless the field can be ordered as dates."""
        column = Column.of("", map(_day_of, self.deciding))
        if not column.has_dates or column.why_unordered:
            return []
        order = partial(_in_time, day_first="day first" in column.kinds)
        return sorted((value for value in values if date_of(_day_of(value))), key=order)


@dataclass
class FieldRanges:
    """What some documents' fields hold. It stays small, and those of two segments add up with `+`."""

    documents: int = 0
    fields: dict[str, FieldRange] = field(default_factory=dict)

    @classmethod
    def of(cls, documents: Iterable[Mapping[str, Any]]) -> Self:
        counts = defaultdict[str, Counter[Value]](Counter)
        total = 0
        for document in documents:
            total += 1
            for name, stored in document.items():
                if (value := value_of(stored)) is not None:
                    counts[name][value] += 1
        ranges = {
            name: FieldRange(seen.total(), _listed(seen), _deciding(seen)) for name, seen in counts.items()
        }
        return cls(total, ranges)

    def __add__(self, other: "FieldRanges") -> "FieldRanges":
        fields = dict(self.fields)
        for name, more in other.fields.items():
            fields[name] = fields[name] + more if name in fields else more
        return FieldRanges(self.documents + other.documents, fields)

    def need(self, name: str) -> FieldRange:
        if name not in self.fields:
            folded = {each.casefold(): each for each in self.fields}
            close = difflib.get_close_matches(name.casefold(), folded, 1, 0.75)
            advice = (
                f"Did you mean {folded[close[0]]}?"
                if close
                else f"To keep a column of CSV or JSON files, train with --fields {name}. "
                "To add a table with a row for each file: rsv train -o RUN --metadata TABLE"
            )
            listed = ", ".join(sorted(self.fields))
            raise RsvError(f"no document has the field {name!r}. The fields are: {listed}. {advice}")
        return self.fields[name]


def _listed(values: Mapping[Value, int] | None) -> dict[Value, int] | None:
    return dict(values) if values is not None and len(values) <= LISTED else None


def _short(value: Value) -> str:
    text = " ".join(str(value).split())
    return text if len(text) <= 60 else f"{text[:28]}...{text[-29:]}"
