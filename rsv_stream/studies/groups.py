"""Sorts the chosen documents into groups, by the values of a field or by periods."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import numpy as np

from rsv_stream.errors import RsvError
from rsv_stream.markup import without_folders
from rsv_stream.messages import warn
from rsv_stream.model.text import ModelText
from rsv_stream.sparse import Array
from rsv_stream.store.fields import Column, Value, at_precision, in_order, value_of
from rsv_stream.store.where import Where

_MOST_GROUPS = 256


@dataclass(frozen=True)
class Groups:
    by: str | None
    names: list[str]
    periods: bool  # they were made by cuts
    ordered: bool  # they are periods, numbers or dates
    of_document: Array  # -1 for a document in none

    @property
    def documents(self) -> list[int]:
        return [int(count) for count in np.bincount(self.of_document + 1)[1:]]


def group_documents(text: ModelText, where: Where, by: str | None, cuts: Iterable[str]) -> Groups:
    typed = [cut for cut in map(value_of, cuts) if cut is not None]
    if typed and by is None:
        raise RsvError("--cuts divides the values of a field: name it with --by")
    if where:
        where = where.fitted(map(where.surveyed, text.fields()))
    column = _column(text, by) if by else Column("", {})
    if typed:
        column.check_order()
    sorter, picked, codes = _Sorter(column, {column.bound(cut) for cut in typed}), 0, []
    for fields in text.fields():
        chosen = where.picks(fields)
        picked += int(chosen.sum())
        values = (value_of(each.get(by)) if by else "all" for each in fields)
        codes.append(
            np.fromiter((sorter.code(v) if ok else -1 for v, ok in zip(values, chosen, strict=True)), int)
        )
    if where and (not picked or where.lacks_a_field):
        where.check(text.ranges(), picked)
    names, ranks = sorter.names_and_ranks()
    if by and len(names) < 2:
        how = f"--cuts {' '.join(map(str, typed))}" if typed else f"--by {by}"
        raise RsvError(
            f"{how} leaves {'one group' if names else 'no group'} of documents, and a comparison "
            f"needs two. In the run, {by} is {text.ranges().need(by)}"
        )
    if typed and (empty := len(sorter.cuts) + 1 - len(names)):
        warn(f"{empty} of the {len(sorter.cuts) + 1} periods have no document")
    of_document = np.append(ranks, -1).astype(np.int16)[np.concatenate(codes)]
    if missing := picked - np.count_nonzero(of_document >= 0):
        warn(f"{missing:,} of {picked:,} documents have no usable {by}, and are left out")
    if by == "file" and not typed:
        names = _without_common_folder(names)
    return Groups(by, names, bool(typed), sorter.ordered, of_document)


def _column(text: ModelText, name: str) -> Column:
    column = sum((Column.of(name, _values(fields, name)) for fields in text.fields()), Column(name, {}))
    if not column.kinds:
        text.ranges().need(name)
    return column


def _values(documents: list[dict[str, Any]], name: str) -> Iterator[Value]:
    return (value for fields in documents if (value := value_of(fields.get(name))) is not None)


def _without_common_folder(paths: list[str]) -> list[str]:
    """If they share none, as few parts of each path as tell the files apart."""
    parts = [path.replace("\\", "/").split("/") for path in paths]
    folders = map(set, zip(*(each[:-1] for each in parts), strict=False))
    shared = len(list(takewhile(lambda names: len(names) == 1, folders)))
    starts = [shared]
    if shared < 2 and any(without_folders(path) != path for path in paths):
        starts = [-count for count in range(1, max(map(len, parts)))]
    choices = (["/".join(each[start:]) for each in parts] for start in starts)
    return next((names for names in choices if len(set(names)) == len(paths)), paths)


class _Sorter:
    """Gives each group a code when it is first seen, and keeps the lowest and highest value in it."""

    def __init__(self, column: Column, cuts: set[Value]) -> None:
        self.column, self.cuts = column, cuts
        self._ends: list[tuple[Any, Any]] = []
        self._codes: dict[Value, int] = {}

    @property
    def ordered(self) -> bool:
        placed = all(self.column.place(low) is not None for low, _ in self._ends)
        return placed and not self.column.unclear_dates

    def code(self, value: Value | None) -> int:
        key = value
        if self.cuts and value is not None:  # a cut is the first value of a period
            value = self.column.place(value)
            key = None if value is None else sum(at_precision(value, cut) >= cut for cut in self.cuts)
        if key is None or value is None:
            return -1
        code = self._codes.setdefault(key, len(self._ends))
        if code == _MOST_GROUPS:
            raise RsvError(
                f"{self.column.name} makes more than {_MOST_GROUPS} groups: divide it into periods with "
                "--cuts, or choose some of its values with --where"
            )
        if code == len(self._ends):
            self._ends.append((value, value))
        elif self.cuts:
            low, high = self._ends[code]
            self._ends[code] = min(low, value), max(high, value)
        return code

    def names_and_ranks(self) -> tuple[list[str], Array]:
        """The groups' names in order, and for each code its place among them."""
        lows, ordered = [low for low, _ in self._ends], self.ordered
        keys = [(self.column.place(low) if ordered else 0, in_order(low)) for low in lows]
        order = sorted(range(len(keys)), key=keys.__getitem__)
        return [" to ".join(map(str, dict.fromkeys(self._ends[code]))) for code in order], np.argsort(order)
