"""The conditions of `--where`, which pick documents by their fields. No code is evaluated."""

import csv
import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any, Self

import numpy as np

from rsv_stream.errors import RsvError
from rsv_stream.messages import warn, without_folders
from rsv_stream.sparse import Array
from rsv_stream.store.fields import (
    Column,
    FieldRanges,
    Value,
    at_precision,
    date_of,
    number_of,
    value_of,
    without_date_commas,
)

Documents = Sequence[Mapping[str, Any]]  # the fields of each

_CONDITION = re.compile(r"\s*([^<>=!]*[^<>=!\s])\s*(<=|>=|!=|==|=|<|>)\s*([^<>=\s].*?)\s*", re.DOTALL)
_ORDERS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


@dataclass(frozen=True)
class Survey:
    """What a condition must know of its whole field to judge one value. Those of two segments add up."""

    column: Column
    spellings: frozenset[Value]  # the values that are the condition's, or the same numbers
    present: bool  # some document has the field

    def __add__(self, other: "Survey") -> "Survey":
        return Survey(
            self.column + other.column, self.spellings | other.spellings, self.present or other.present
        )


@dataclass(frozen=True)
class Condition:
    field: str
    relation: str
    values: tuple[Value, ...]  # with = and !=, any of several
    survey: Survey | None = None  # set by `fitted`

    @classmethod
    def parse(cls, text: str) -> Self:
        found = _CONDITION.fullmatch(text) if isinstance(text, str) and "\n" not in text else None
        if found:
            relation = found[2].replace("==", "=")
            quote = "'" if found[3][0] == found[3][-1] == "'" else '"'
            listed = found[3] if quote in found[3] else without_date_commas(found[3])
            typed = next(csv.reader([listed], skipinitialspace=True, quotechar=quote))
            values = tuple(value for value in map(value_of, typed) if value is not None)
            joined = quote not in found[3] and re.search("[<>]|[=!]=", found[3])
            if values and not joined and (len(values) == 1 or relation not in _ORDERS):
                return cls(found[1], relation, values)
        raise RsvError(
            f"--where {text!r} is not a condition. Write a field, one of = != < <= > >=, and a value, in "
            "quotes for the shell: --where 'year>=1945' --where party=Whig,Democratic"
        )

    def surveyed(self, documents: Documents) -> Survey:
        items = (value_of(item) for fields in documents for item in self._items(fields))
        values = dict.fromkeys(value for value in items if value is not None)
        numbers = set(map(number_of, self.values)) - {None}
        spellings = frozenset(each for each in values if each in self.values or number_of(each) in numbers)
        needs_kinds = self.relation in _ORDERS or any(map(date_of, self.values))
        return Survey(Column.of(self.field, values if needs_kinds else ()), spellings, bool(values))

    def fitted(self, survey: Survey) -> Self:
        """Ready to pick documents. Raises if the field's values cannot be compared as it asks."""
        column, fitted = survey.column, replace(self, survey=survey)
        if self.relation in _ORDERS and column.kinds:
            column.check_order()
            column.bound(self.values[0])
            if word := column.kinds.get("word"):
                warn(f"{self} leaves out the documents whose {self.field} is a word, such as {word!r}")
        elif others := sorted(map(str, survey.spellings - fitted._spellings)):
            warn(f"{self} does not match {', '.join(others[:5])}, which is written differently")
        return fitted

    def picks(self, documents: Documents) -> Array:
        """A missing value is unequal to everything. Of a list, one item must match."""
        known: dict[str, bool] = {}

        def matches(item: Any) -> bool:
            if (key := repr(item)) not in known:
                known[key] = self._matches(item)
            return known[key]

        found = np.fromiter((any(map(matches, self._items(each))) for each in documents), bool)
        return ~found if self.relation == "!=" else found

    def _items(self, fields: Mapping[str, Any]) -> list[Any]:
        stored = fields.get(self.field)
        return stored if isinstance(stored, list) else [stored]

    def _matches(self, item: Any) -> bool:
        assert self.survey
        if (value := value_of(item)) is None:
            return False
        if self.relation in _ORDERS:
            return self._compares(value, _ORDERS[self.relation])
        if type(item) in (int, float) and value in [number_of(each) for each in self.values]:
            return True  # a stored number has no spelling
        if value in self._spellings or any(self._fits(str(value), str(each)) for each in self.values):
            return True
        return self.survey.column.has_dates and self._compares(value, operator.eq)

    def _compares(self, value: Value, relation: Callable[[Any, Any], bool]) -> bool:
        assert self.survey
        place = self.survey.column.place(value)
        return place is not None and any(relation(at_precision(place, each), each) for each in self._bounds)

    def _fits(self, text: str, typed: str) -> bool:
        """`*` and `?` make a pattern. A file is matched by the last parts of its path, part by part."""
        parts, wanted = [text], [typed]
        if self.field == "file":
            parts, wanted = text.replace("\\", "/").split("/"), typed.removeprefix("./").split("/")
        return len(parts) >= len(wanted) and all(
            part == pattern or (("*" in pattern or "?" in pattern) and fnmatchcase(part, pattern))
            for part, pattern in zip(parts[-len(wanted) :], wanted, strict=True)
        )

    @cached_property
    def _spellings(self) -> set[Value]:
        """The values as typed. A plain number that no document spells so, such as 3, stands for 03 or 3.0."""
        assert self.survey
        absent = set(self.values) - self.survey.spellings
        return {*self.values, *(each for each in self.survey.spellings if number_of(each) in absent)}

    @cached_property
    def _bounds(self) -> list[Value]:
        assert self.survey
        column, typed = self.survey.column, list(self.values)
        if self.relation not in _ORDERS:
            typed = [each for each in typed if date_of(each)]
            if column.unclear_dates:  # a year, or a date as the documents write it, is still clear
                typed = [each for each in typed if isinstance(each, int) or each not in self.survey.spellings]
                column.refuse(column.unclear_dates if any(isinstance(each, str) for each in typed) else None)
        return [column.bound(each) for each in typed]

    def __str__(self) -> str:
        values = (str(value).replace('"', '""') for value in self.values)
        quoted = (f'"{value}"' if re.search("[,\"'<>=]", value) else value for value in values)
        return f"{self.field}{self.relation}{','.join(quoted)}"


@dataclass(frozen=True)
class Where:
    """Conditions that must all hold. With none, it is false in an `if` and picks every document."""

    conditions: tuple[Condition, ...] = ()

    @classmethod
    def parse(cls, conditions: str | Iterable[str] | None) -> Self:
        texts = [conditions] if isinstance(conditions, str) else conditions or ()
        return cls(tuple(map(Condition.parse, texts)))

    def __bool__(self) -> bool:
        return bool(self.conditions)

    def __str__(self) -> str:
        return " and ".join(map(str, self.conditions))

    def for_sharing(self) -> str:
        """As `str`, but without local folders."""
        short = (
            replace(each, values=tuple(without_folders(str(v)) for v in each.values))
            for each in self.conditions
        )
        return " and ".join(map(str, short))

    def surveyed(self, documents: Documents) -> list[Survey]:
        return [condition.surveyed(documents) for condition in self.conditions]

    def fitted(self, surveys: Iterable[list[Survey]]) -> "Where":
        """Ready to pick documents, given what `surveyed` found in each segment of the corpus."""
        whole = [sum(rest, first) for first, *rest in zip(*surveys, strict=True)]
        return Where(tuple(map(Condition.fitted, self.conditions, whole)))

    @property
    def lacks_a_field(self) -> bool:
        """Whether, once fitted, it names a field that no document has."""
        return not all(each.survey and each.survey.present for each in self.conditions)

    def picks(self, documents: Documents) -> Array:
        """A boolean for each document."""
        picked = np.ones(len(documents), bool)
        for condition in self.conditions:
            picked &= condition.picks(documents)
        return picked

    def check(self, ranges: FieldRanges, picked: int) -> None:
        """Refuse an unknown field or an empty choice. `ranges` is of all documents, picked or not."""
        named = {condition.field: ranges.need(condition.field) for condition in self.conditions}
        if self and not picked:
            there = "; ".join(f"{name} is {values}" for name, values in named.items())
            raise RsvError(f"none of the {ranges.documents:,} documents has {self}. Among them, {there}")
