"""A user's own pairs: TSV or CSV with a query, a candidate and, if wanted, a count."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

from rsv_stream.bilexical.pairs import Pairs
from rsv_stream.corpus.faults import BadInput
from rsv_stream.corpus.file import CorpusFile

_COLUMN_NAME = re.compile(
    r"query|candidate|head|dependent|modifier|noun|adj(ective)?|verb|obj(ect)?|subj(ect)?"
    r"|source|target|context|w(ord)?[ _]?[12ab]|word",
    re.IGNORECASE,
)
_NAMED_COLUMNS = ("query", "candidate", "count")
_COUNT = re.compile(r"\+?[0-9]{1,18}(\.[0-9]+)?([eE][+-]?[01]?[0-9])?")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}\.[0-9]{3}")
_QUOTED = re.compile(r'"((?:[^"]|"")+)"')
_UNDECODED = re.compile("[\udc80-\udcff]")
_COMMENT = re.compile(r"# |sep=.$")
_LONGEST_QUOTE = 40


def read_table(file: CorpusFile) -> Pairs:
    counts: defaultdict[tuple[str, str], float] = defaultdict(float)
    delimiter = _delimiter(file.head.decode(errors="replace"))
    rows = _rows(file, delimiter)
    first = next(rows, None)
    order = _header(first[1]) if first else None
    if first and order:
        file.notes.hints.append(f"{file.name}: line {first[0]} is taken as a header")
    elif first:
        rows = chain([first], rows)
    for line, cells in rows:
        if order and len(cells) == len(order):
            cells = [cells[column] for column in order]
        if cause := _fault(cells, delimiter):
            file.bad_record(f"line {line}", cause)
        elif count := float(cells[2]) if len(cells) == 3 else 1.0:
            counts[cells[0], cells[1]] += count
    return Pairs.from_mapping(counts)


def _delimiter(head: str) -> str:
    """A tab is never part of a word. Otherwise, the mark that more lines have."""
    lines = head.split("\n")
    return "\t" if "\t" in head else max(",;", key=lambda mark: sum(mark in line for line in lines))


def _lines(file: CorpusFile) -> Iterator[str]:
    rest = b""
    for chunk in file.text():
        *lines, rest = (rest + chunk).split(b"\n")
        yield from (line.decode("utf-8-sig", "surrogateescape") for line in lines)
    yield rest.decode("utf-8-sig", "surrogateescape")


def _rows(file: CorpusFile, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each line that holds something, with its number. A stray quote never swallows the lines after it."""
    for number, line in enumerate(_lines(file), 1):
        if _UNDECODED.search(line):
            raise BadInput(f"{file.name}, line {number}: the text is not {file.encoding}; give --encoding")
        if _COMMENT.match(line):
            continue
        try:
            cells = [cell.strip() for cell in _split(line.strip(" "), delimiter)]
        except csv.Error as error:
            file.bad_record(f"line {number}", f'this is not CSV ({error}); write a lone " as """"')
            continue
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield number, cells


def _split(line: str, delimiter: str) -> list[str]:
    if '"' not in line:
        return line.split(delimiter)
    if delimiter != "\t":
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True, strict=True))
    # Spreadsheets quote in TSV too, but to other programs a lone quote is a word.
    cells = line.split("\t")
    return [found[1].replace('""', '"') if (found := _QUOTED.fullmatch(cell)) else cell for cell in cells]


def _header(cells: list[str]) -> list[int] | None:
    """If these are column names, where the query, the candidate and the count stand."""
    names = [cell.lower() for cell in cells]
    if len(names) > 1 and sorted(names) == sorted(_NAMED_COLUMNS[: len(names)]):
        return [names.index(name) for name in _NAMED_COLUMNS[: len(names)]]
    if len(names) == 2 and all(map(_COLUMN_NAME.fullmatch, names)):
        return [0, 1]
    if len(names) == 3 and not re.search(r"[0-9]|^(nan|inf)$", names[2]):
        return [0, 1, 2]
    return None


def _fault(cells: list[str], delimiter: str) -> str | None:
    if len(cells) not in (2, 3):
        return (
            "a line needs a query, a candidate and, if wanted, a count, parted by a tab, a comma or a "
            f"semicolon, and this one has {len(cells)} column{'s' * (len(cells) > 1)}"
        )
    if not (cells[0] and cells[1]):
        return "a word is missing"
    if len(cells) == 3 and not _COUNT.fullmatch(cells[2]):
        return (
            f"the count {cells[2][:_LONGEST_QUOTE]!r} must be a plain number from 0 up, such as 1200 or 0.5"
        )
    if len(cells) == 3 and delimiter == ";" and _GROUPED.fullmatch(cells[2]):
        return f"the point in the count {cells[2]} may mark thousands: write the number without it"
    return None
