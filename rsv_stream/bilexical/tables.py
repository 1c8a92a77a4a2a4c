"""A user's own pairs: TSV or CSV with a query, a candidate and, if wanted, a count."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

from rsv_stream.bilexical.pairs import Pairs
from rsv_stream.corpus.faults import BadInput
from rsv_stream.corpus.file import CorpusFile

Rows = Iterator[tuple[int, list[str]]]  # each line's number and cells

_WORD_NAME = re.compile(
    r"query|candidate|head|dependent|modifier|noun|adj(ective)?|verb|obj(ect)?|subj(ect)?"
    r"|source|target|context|w(ord)?[ _]?[12ab]|word"
)
_COUNT_NAME = re.compile(r"counts?|freq(uency)?|weight|n")
_COUNT = re.compile(r"\+?[0-9]{1,18}(\.[0-9]+)?([eE][+-]?[01]?[0-9])?")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}\.[0-9]{3}")
_QUOTED = re.compile(r'"((?:[^"]|"")+)"')
_UNDECODED = re.compile("[\udc80-\udcff]")
_COMMENT = re.compile(r"# |sep=.$")
_LONGEST_QUOTE = 40


def read_table(file: CorpusFile) -> Pairs:
    counts: defaultdict[tuple[str, str], float] = defaultdict(float)
    delimiter = _delimiter(file.head.decode(errors="replace"))
    for line, cells in _below_header(file, _rows(file, delimiter)):
        if cause := _fault(cells, delimiter):
            file.bad_record(f"line {line}", cause)
        elif count := float(cells[2]) if any(cells[2:]) else 1.0:
            counts[cells[0], cells[1]] += count
    return Pairs.from_mapping(counts)


def _delimiter(head: str) -> str:
    """The mark that most lines have. A tab wins a tie, since the others can be words."""
    lines = [line for line in head.split("\n") if not line.startswith("# ")]
    return max("\t,;", key=lambda mark: sum(mark in line for line in lines))


def _lines(file: CorpusFile) -> Iterator[str]:
    rest = b""
    for chunk in file.text():
        *lines, rest = (rest + chunk).split(b"\n")
        yield from (line.decode("utf-8-sig", "surrogateescape") for line in lines)
    yield rest.decode("utf-8-sig", "surrogateescape")


def _rows(file: CorpusFile, delimiter: str) -> Rows:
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


def _below_header(file: CorpusFile, rows: Rows) -> Rows:
    """The rows of pairs. A header that names `query` and `candidate` picks them out from other columns."""
    line, cells = next(rows, (0, []))
    names = [cell.lower() for cell in cells]
    if not _is_header(names):
        return chain([(line, cells)] if cells else [], rows)
    file.notes.hints.append(f"{file.name}: line {line} is taken as a header")
    if "query" in names and "candidate" in names:
        counted = [column for column, name in enumerate(names) if _COUNT_NAME.fullmatch(name)]
        if len(names) > 2 and len(counted) != 1:
            file.notes.hints.append(f"{file.name}: no single column is named count, so each line counts once")
        columns = [names.index("query"), names.index("candidate"), *(counted if len(counted) == 1 else ())]
        return _picked(file, rows, columns, len(names))
    if len(names) == 2 and _COUNT_NAME.fullmatch(names[1]):
        raise BadInput(f"{file.name}, line {line}: a query and a candidate must come before the count")
    return rows


def _is_header(names: list[str]) -> bool:
    if "query" in names and "candidate" in names:
        return True
    if len(names) == 2:
        return all(_WORD_NAME.fullmatch(name) or _COUNT_NAME.fullmatch(name) for name in names)
    return len(names) == 3 and not re.search(r"[0-9]|^(nan|inf)$", names[2])


def _picked(file: CorpusFile, rows: Rows, columns: list[int], width: int) -> Rows:
    for line, cells in rows:
        if len(cells) > width:
            file.bad_record(f"line {line}", f"there are {len(cells)} columns, and the header has {width}")
        else:
            yield line, [cells[column] if column < len(cells) else "" for column in columns]


def _fault(cells: list[str], delimiter: str) -> str | None:
    if len(cells) not in (2, 3):
        return (
            "a line needs a query, a candidate and, if wanted, a count, parted by a tab, a comma or a "
            f"semicolon, and this one has {len(cells)} column{'s' * (len(cells) > 1)}"
        )
    if not (cells[0] and cells[1]):
        return "a word is missing"
    if any(cells[2:]) and not _COUNT.fullmatch(cells[2]):
        return (
            f"the count {cells[2][:_LONGEST_QUOTE]!r} must be a plain number from 0 up, such as 1200 or 0.5"
        )
    if len(cells) == 3 and delimiter == ";" and _GROUPED.fullmatch(cells[2]):
        return f"the point in the count {cells[2]} may mark thousands: write the number without it"
    return None
