"""The one reader of small tables: metadata, lists of words and phrases, pairs, and evaluation sets.

They come from a path or a URL, compressed or not. `corpus/readers/delimited.py` streams the
tables that are a corpus.
"""

import csv
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain, islice, takewhile
from typing import TYPE_CHECKING, Any, NamedTuple

from rsv_stream.errors import RsvError
from rsv_stream.messages import warn

Location = str | os.PathLike[str]

DELIMITERS = "\t;,"  # the first wins a tie: a table with semicolons often has decimal commas
# How R, pandas, Excel and databases write a missing value. In quotes, each is text.
MISSING = frozenset({"NA", "<NA>", "NaN", "nan", "N/A", "#N/A", "NULL", "\\N"})
NAMIBIA = "NA"
MAX_BYTES = 256_000_000
MAX_LINES = 5_000_000
_LONGEST_LINE = 4_000_000
SAMPLE_ROWS = 200
SEP_LINE = re.compile(r'"?sep=(.)"?[\t;, ]*', re.IGNORECASE)  # Excel's way to name the delimiter
_NUMBER = re.compile(r"[-+]?(\d[\d.,' \xa0\u202f]*|[.,]\d+)([eE][-+]?\d+)?%?")
_TOP_ROWS = 12  # among which a header is sought
_NO_VALUE = MISSING | {"", "n/a"}
_QUOTED_MISSING = re.compile('"(?:{})"'.format("|".join(map(re.escape, MISSING))))
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_WORD_COLUMN = re.compile(r"(word|token|term|type|lemma|feature|phrase|collocation|n-?gram|vocab\w*)s?", re.I)

if TYPE_CHECKING:
    from rsv_stream.io.file import CorpusFile


class Row(NamedTuple):
    line: int  # on which it begins, from 1
    cells: list[str]  # without blanks around them


class Table(NamedTuple):
    name: str  # for messages: a URL has lost its credentials
    delimiter: str
    rows: Iterator[Row]  # with any header, and without blank rows


def read_lines(location: Location, encoding: str | None = None) -> tuple[str, list[str]]:
    """A small file's name for messages, and its lines without their ends."""
    # Imported here because they load Numba.
    from rsv_stream.io.download import Stored
    from rsv_stream.io.faults import ReadReport
    from rsv_stream.io.file import CorpusFile
    from rsv_stream.io.sources import find_sources
    from rsv_stream.settings import Settings

    settings = Settings(encoding=encoding)
    sources, _ = find_sources([location], settings)
    if len(sources) > 1:
        raise RsvError(f"{len(sources)} files match where one is wanted, such as {sources[0].name}: name one")
    with closing(Stored(sources[0], whole=True)) as stored:
        file = CorpusFile(stored, settings, ReadReport())
        lines, size = [], 0
        for line in lines_of(file, "give --encoding" if encoding else "save the file as UTF-8"):
            lines.append(line)
            size += len(line)
            if size > MAX_BYTES or len(lines) > MAX_LINES:
                raise RsvError(
                    f"{file.name} is past the limit for a table or list, which is "
                    f"{MAX_BYTES // 10**6} MB and {MAX_LINES:,} lines"
                )
        return file.name, lines


def lines_of(file: "CorpusFile", if_not_text: str) -> Iterator[str]:
    """An open file's lines, one at a time."""
    from rsv_stream.io.faults import BadInput, too_long

    if b"\0" in file.head:
        raise BadInput(f"{file.name} is not text (a workbook, perhaps): save it as CSV in UTF-8")
    rest, seen = b"", 0
    for chunk in chain(file.text(), [b"\n"]):
        whole, end, rest = (rest + chunk).rpartition(b"\n")
        if len(rest) > _LONGEST_LINE:
            raise BadInput(f"{file.name}: {too_long(f'line {seen + 1}', _LONGEST_LINE)}")
        try:
            lines = whole.decode().replace("\ufeff", "").split("\n") if end else []
        except UnicodeDecodeError as error:
            line = seen + whole.count(b"\n", 0, error.start) + 1
            raise BadInput(
                f"{file.name}, line {line}: not {file.encoding.upper()} text; {if_not_text}"
            ) from None
        seen += len(lines)
        yield from lines


def read_table(location: Location, delimiters: str = DELIMITERS, *, comment: str | None = None) -> Table:
    """A table with a row on each line. A space among the `delimiters` stands for any run of blanks."""
    return table_of(*read_lines(location), delimiters, comment=comment)


def table_of(
    name: str, lines: Iterable[str], delimiters: str = DELIMITERS, *, comment: str | None = None
) -> Table:
    """Each line is split by itself, since a lone quote is a word in many lists."""
    numbered = (
        (number, line)
        for number, line in enumerate(lines, 1)
        if line.strip() and not (comment and line.lstrip().startswith(comment))
    )
    first = list(islice(numbered, SAMPLE_ROWS))
    delimiter = delimiter_of([line for _, line in first], delimiters) or ("," if is_csv(name) else "\t")
    if first and SEP_LINE.fullmatch(first[0][1]):
        del first[0]
    rows = (Row(number, split(line, delimiter)) for number, line in chain(first, numbered))
    return Table(name, delimiter, (row for row in rows if any(row.cells)))


def is_csv(name: str) -> bool:
    return re.search(r"\.csv(\.\w+)?$", name, re.IGNORECASE) is not None


def delimiter_of(lines: Sequence[str], delimiters: str = DELIMITERS, share: float = 0.5) -> str | None:
    """What a `sep=` line names, or else the mark that splits the most lines the most evenly.

    It must split more than this `share` of them.
    """
    if lines and (named := SEP_LINE.fullmatch(lines[0])):
        return named[1]
    merits: dict[str, tuple[int, bool]] = {}
    for mark in delimiters:
        widths = Counter(width for line in lines if mark in line and (width := len(split(line, mark))) > 1)
        if mark == "\t" and 2 * widths.total() > len(lines):  # the other marks may be words
            return mark
        if widths.total() > share * len(lines) and not (mark == " " and merits):
            as_in_prose = any(f"{mark} " in line for line in lines)
            merits[mark] = widths.total() + max(widths.values()), not as_in_prose
    return max(merits, key=merits.__getitem__, default=None)


def split(line: str, delimiter: str) -> list[str]:
    """One line's cells. Quotes that do not enclose a whole cell are text."""
    if delimiter == " ":
        line = re.sub("[ \t]+", " ", line).strip(" ")
    if '"' in line and delimiter != "\t":
        try:
            cells = next(csv.reader([line.strip()], delimiter=delimiter, skipinitialspace=True, strict=True))
            return [cell.strip() for cell in cells]
        except csv.Error:
            pass
    cells = [cell.strip() for cell in line.split(delimiter)]
    return list(map(_unquoted, cells)) if '"' in line else cells


def _unquoted(cell: str) -> str:
    return found[1].replace('""', '"').strip() if (found := _QUOTED.fullmatch(cell)) else cell


def is_number(cell: str) -> bool:
    """Whether it looks like one, in any country's spelling."""
    return _NUMBER.fullmatch(cell) is not None


def holds_numbers(rows: Iterable[Sequence[str]], column: int) -> bool:
    cells = [row[column] for row in rows if column < len(row) and row[column]]
    return 2 * sum(map(is_number, cells)) > len(cells)


def entries(table: Table) -> list[str]:
    """The words or phrases of a list: the column that a header names so, or the first without numbers."""
    rows = [row.cells for row in table.rows]
    if not rows:
        return []
    width = Counter(map(len, reversed(rows[:SAMPLE_ROWS]))).most_common(1)[0][0]
    sample = [cells for cells in rows[:SAMPLE_ROWS] if len(cells) == width]
    numeric = [column for column in range(width) if holds_numbers(sample[1:] or sample, column)]
    column = next((column for column in range(width) if column not in numeric), 0)
    # A header names the column of words, or has words where the rows below have numbers.
    above = list(
        takewhile(lambda cells: not any(holds_numbers([cells], at) for at in numeric), rows[:_TOP_ROWS])
    )
    candidates = above if numeric else rows[:1] * (width > 1 or is_csv(table.name))
    for top, cells in enumerate(candidates):
        if len(cells) == 1 < width:  # a title, or a word without its count
            continue
        is_short = len(cells) == width - 1 and 0 in numeric  # R writes no name above the numbers of its rows
        if named := [
            at for at, cell in enumerate(cells) if _WORD_COLUMN.fullmatch(cell) and at not in numeric
        ]:
            column, rows = named[0] + is_short, rows[top + 1 :]
            break
    else:
        full = [at for at, cells in enumerate(above) if numeric and not _NO_VALUE.issuperset(cells[1:])]
        rows = rows[full[0] + 1 :] if full else rows
        if width > 2 and not numeric:
            problem = f"{table.name} has several entries on a line, and only the first counts"
            if len(rows) == 1:
                raise RsvError(f"{problem}: write one on each line")
            warn(problem)
    return [cell for cells in rows if (cell := cells[column if column < len(cells) else 0])]


def read_records(
    location: Location, key: str, encoding: str | None = None
) -> list[tuple[int, dict[str, str | None]]]:
    """The rows below the header that names the column `key`, each with its line.

    Cells are the text that was written, and may span lines. An empty or `MISSING` cell is None.
    The column `key` is found in any case, and is called `key` in the result.
    """
    name, lines = read_lines(location, encoding)
    top, delimiter, names = _header(name, lines, key)
    if twice := [each for each, count in Counter(names).items() if each and count > 1]:
        raise RsvError(f"{name}, line {top + 1}: two columns are called {twice[0]!r}; rename one")
    rows = list(_quoted_rows(name, lines, top + 1, delimiter))
    if rows and all(len(cells) == len(names) + 1 for _, cells, _ in rows) and any(r[1][-1] for r in rows):
        if not has_row_names([cells for _, cells, _ in rows]):
            raise RsvError(f"{name}, line {top + 1}: every row has one cell more than this header")
        names = ["", *names]
    codes = {
        column
        for column in range(len(names))
        if holds_codes(lines[top], [cells[column] for _, cells, _ in rows if column < len(cells)])
    }
    records = []
    for line, cells, missing in rows:
        if len(cells) < len(names) - (not names[-1]) or any(cells[len(names) :]):
            raise RsvError(
                f"{name}, line {line}: this row has {len(cells)} cell{'s' * (len(cells) > 1)} and the header "
                f"{len(names)}; a cell that holds {delimiter!r} or a line break needs quotes around it"
            )
        missing -= {at for at in codes & missing if cells[at] == NAMIBIA}
        values = (None if at in missing else cell or None for at, cell in enumerate(cells))
        if cells[: len(names)] != names:  # the header recurs where files were joined
            records.append((line, {each: value for each, value in zip(names, values, strict=False) if each}))
    return records


def has_row_names(rows: Sequence[Sequence[str]]) -> bool:
    """R's `write.table` puts a unique name before each row, and no cell above those in the header."""
    return len({cells[0] for cells in rows}) == len(rows)


def holds_codes(header: str, cells: Iterable[str]) -> bool:
    """Whether NA is Namibia here: among other codes of two capitals, in a file that does not quote text."""
    others = set(cells) - MISSING - {""}
    return '"' not in header and bool(others) and all(re.fullmatch("[A-Z]{2}", cell) for cell in others)


def _header(name: str, lines: Sequence[str], key: str) -> tuple[int, str, list[str]]:
    """The index, delimiter and names of the first line that names the key. A title may stand above it."""
    for top, line in enumerate(lines[:SAMPLE_ROWS]):
        for delimiter in DELIMITERS + "|":
            names = [key if cell.casefold() == key.casefold() else cell for cell in split(line, delimiter)]
            if key in names:
                return top, delimiter, names
    first = next((line for line in lines if line.strip() and not SEP_LINE.fullmatch(line)), "")
    raise RsvError(f"{name} needs a header with a column called {key!r}, but it begins {first[:200]!r}")


def _quoted_rows(
    name: str, lines: Sequence[str], start: int, delimiter: str
) -> Iterator[tuple[int, list[str], set[int]]]:
    """Each row's line, its cells, and the columns in which it has a missing value."""

    def parsed(part: Iterable[str]) -> Any:
        ended = (line.rstrip(" ") + "\n" for line in part)
        return csv.reader(ended, delimiter=delimiter, skipinitialspace=True, strict=True)

    at = start
    while at < len(lines):
        reader = parsed(lines[index] for index in range(at, len(lines)))
        try:
            cells = [cell.strip() for cell in next(reader)]
            own = lines[at : at + reader.line_num]
            bare = next(parsed(_QUOTED_MISSING.sub('"-"', line) for line in own))
        except csv.Error as error:
            if delimiter != "\t":
                raise RsvError(
                    f'{name}, line {at + 1}: this is not CSV ({error}); a quote inside a cell is written ""'
                ) from None
            own = [lines[at]]  # most programs write TSV without quoting
            cells = bare = split(lines[at], delimiter)
        if any(cells):
            yield at + 1, cells, {column for column, cell in enumerate(bare) if cell.strip() in MISSING}
        at += len(own)
