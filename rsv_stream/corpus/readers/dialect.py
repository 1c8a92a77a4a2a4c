"""How a CSV or TSV file is written, and whether a file is one at all, judged from its first lines."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import dropwhile, islice
from operator import not_
from typing import NamedTuple

from rsv_stream.io import tables
from rsv_stream.io.file import CorpusFile
from rsv_stream.settings import Settings

SUFFIXES = (".csv", ".tsv", ".tab", ".psv")
NO_DELIMITER = "\x1f"  # of a table with one column
_DELIMITERS = tables.DELIMITERS + "|"
_MARKS = [
    (each, each.encode(), re.compile(rb"\s*[^%b]*+.%b" % (each.encode(), b"" if each == "\t" else b"(?! )")))
    for each in _DELIMITERS
]
_TITLE_ROWS = 12
_AGREEING = 0.9  # the share of rows that must bear a guess out
_TEXT_NAMES = frozenset(
    "text texts sentence content body review comment tweet message abstract document speech".split()  # noqa: SIM905
)
_NUMERIC = re.compile(r"[-+(]?[$€£]?\d[\d.,:/ TZ+-]*%?\)?")
_KEY = re.compile(r"[!-~]{1,200}(?<![.,;:!?])|\d[\d.:/ T+-]*\d")  # an id, a label, a number or a date
_QUOTED_CELL = re.compile(r'(?<![^\n\t,;| ])"(?:[^"]++|"")*+(?:"(?![^\n\t,;| ])|\Z)')
_NAME = re.compile(r"(?:[^\s]{1,40}(?: [^\s]{1,40}){0,4}(?<![.!。]))?")
_WORD_GAP = re.compile(r"[^\W\d][^\w\s]* +\W*[^\W\d]|[\u0e00-\u0eff\u3040-\u30ff\u4e00-\u9fff]{3}")


class Row(NamedTuple):
    line: int  # the lines before it
    cells: list[str]


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quoted: bool
    escaped: bool  # a quote inside quotes is written \" instead of ""
    padded: bool  # blanks stand between a delimiter and the quote that opens a cell
    width: int
    names: list[str] | None  # the header
    first_line: int  # the lines before the first row of data
    sample: list[list[str]]  # rows of data
    agreement: float  # the share of the first rows that have this width
    trailing: bool  # rows may end with delimiters that the header lacks
    doubts: list[str]  # what had to be guessed, for the user

    def column(self, index: int) -> list[str]:
        return _values(row[index] for row in self.sample)

    def prose_columns(self) -> list[int]:
        return [index for index in range(self.width) if _is_prose(self.column(index))]


def find_table(file: CorpusFile) -> Dialect | None:
    """The dialect of a file that is plainly a table. Its name and the flags count as evidence."""
    if file.suffix in SUFFIXES:
        return dialect_of(file)
    if not (likely := _likely_delimiters(file.head, file.settings)):
        return None
    dialect = _delimited(file, "".join(likely), False)
    return dialect if dialect and _is_table(dialect, file.settings) else None


def dialect_of(file: CorpusFile, delimiters: str = _DELIMITERS, always_quoted: bool = False) -> Dialect:
    """The dialect of a file that is known to be a table. It may have one column, of prose with commas."""
    found = _delimited(file, delimiters, always_quoted)
    if found and found.names:
        return found
    single = _dialect(file, NO_DELIMITER, always_quoted)
    assert single is not None
    is_named = single.names and _names_text(single.names, file.settings)
    return single if not found or is_named or _is_punctuation(found) else found


def _delimited(file: CorpusFile, delimiters: str, always_quoted: bool) -> Dialect | None:
    text = file.head.decode(errors="replace")
    if not tables.SEP_LINE.match(text):
        text = _QUOTED_CELL.sub("x", text)  # a quoted cell may hold any mark, and span lines
    lines = list(islice(filter(str.strip, text.split("\n")), tables.SAMPLE_ROWS))
    delimiter = tables.delimiter_of(lines, delimiters, share=0)
    return _dialect(file, delimiter, always_quoted) if delimiter and delimiter.isascii() else None


def _likely_delimiters(head: bytes, settings: Settings) -> list[str]:
    """A quick test that spares most prose the parsing: there a blank follows a comma, unless in a number."""
    lines = head.lstrip().split(b"\n", 3 * _TITLE_ROWS)[: 3 * _TITLE_ROWS]
    likely = []
    for delimiter, mark, tight in _MARKS:
        if mark in head and (marked := [line for line in lines if mark in line]):
            terse = (line for line in marked[:_TITLE_ROWS] if line.count(b" ") <= 3 * line.count(mark))
            if sum(1 for line in marked if tight.match(line)) > min(len(marked) // 2, 1) or any(
                _names_text(line.decode(errors="replace").split(delimiter), settings) for line in terse
            ):
                likely.append(delimiter)
    return likely


def _dialect(file: CorpusFile, delimiter: str, always_quoted: bool) -> Dialect | None:
    text, settings, doubts = file.head.decode(errors="replace"), file.settings, list[str]()
    quoted, escaped = _quoting(text, delimiter, always_quoted)
    if not quoted and _quoted_cells(text):
        doubts.append("its quotes were kept as text; if they only enclose cells, give --format csv")
    rows = list(islice(_rows(text, delimiter, quoted, escaped), tables.SAMPLE_ROWS))
    is_cut = not file.is_all_head and 1 < len(rows) < tables.SAMPLE_ROWS
    if tables.SEP_LINE.fullmatch(text.partition("\n")[0]):
        del rows[0]
    last = rows.pop() if is_cut else None
    widths = Counter(len(row.cells) for row in reversed(rows) if len(row.cells) > 1)
    if not widths and delimiter != NO_DELIMITER:
        return None
    width = widths.most_common(1)[0][0] if widths else 1
    top = _top(rows, width, settings)
    rows, trailing = rows[top:], delimiter == "\t"
    width = _align_header(rows, width, delimiter, settings)
    # Among commas, one row with a cell too many more likely has a comma in its text.
    trailing |= 2 * sum(len(row.cells) > width and not any(row.cells[width:]) for row in rows) >= len(rows)
    if last and len(last.cells) <= width:
        rows.append(Row(last.line, last.cells + [""] * (width - len(last.cells))))
    fitting = [
        cells[:width]
        for _, cells in rows
        if len(cells) == width or (trailing and len(cells) > width and not any(cells[width:]))
    ]
    agreement = len(fitting) / max(len(rows), 1)
    padded = quoted and not escaped and _is_padded(text, delimiter)
    names, first_line = None, rows[0].line if rows else 0
    is_header = bool(fitting) and _is_header(fitting[0], fitting[1:], settings)
    if is_header is None:
        is_header = not settings.text_field.isdigit() and not any(" " in cell for cell in fitting[0])
        taken, other = ("its header", "no") if is_header else ("data", "yes")
        doubts.append(f"its first row was taken for {taken}; if that is wrong, give --header {other}")
    if is_header:
        names = fitting.pop(0)
        first_line += 1 + sum(cell.count("\n") for cell in names)
    elif top:
        doubts.append("the lines above its first full row were left out as a title")
    return Dialect(
        delimiter, quoted, escaped, padded, width, names, first_line, fitting, agreement, trailing, doubts
    )


def _align_header(rows: list[Row], width: int, delimiter: str, settings: Settings) -> int:
    """Returns the table's width, given that of most rows. A header may have a cell more or less than they."""
    header, *body = [row.cells for row in rows] or [[]]
    is_shorter = bool(body) and all(len(cells) == len(header) + 1 for cells in body)
    ends_blank = not any(cells[-1] for cells in body)
    if not _names_text(header, settings):
        return len(header) if is_shorter and ends_blank and len(header) > 1 else width
    if delimiter == "\t" and is_shorter and not ends_blank and tables.has_row_names(body):
        header.insert(0, "")
    while len(header) > width and not header[-1]:
        header.pop()
    return len(header)


def _values(cells: Iterable[str]) -> list[str]:
    return [cell for cell in cells if cell and cell not in tables.MISSING]


def without_padding(data: bytes, delimiter: str) -> bytes:
    """Rows without the blanks before their quoted cells. The last cell may be unfinished."""
    cell = rb'(%b) *+("(?:[^"]++|"")*+"?)|^("(?:[^"]++|"")*+"?)' % re.escape(delimiter.encode())
    return re.sub(cell, rb"\1\2\3", data, flags=re.MULTILINE)


def _is_padded(text: str, delimiter: str) -> bool:
    if f'{delimiter} "' not in text:
        return False
    return without_padding(data := text.encode(), delimiter) != data


def _rows(text: str, delimiter: str, quoted: bool, escaped: bool, strict: bool = False) -> Iterator[Row]:
    reader = csv.reader(
        io.StringIO(text.replace("\0", "")),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        escapechar="\\" if escaped else None,
        skipinitialspace=not strict,
        strict=strict,
    )
    line = 0
    for cells in reader:
        if any(stripped := [cell.strip() for cell in cells]):
            yield Row(line, stripped)
        line = reader.line_num


def _quoting(text: str, delimiter: str, always_quoted: bool) -> tuple[bool, bool]:
    """Whether quotes enclose cells, and whether backslashes escape. In most TSV a quote is just text."""
    usual = always_quoted or delimiter != "\t"
    if '"' not in text or not (usual or re.search(r'(?:^|\t)"', text, re.MULTILINE)):
        return usual, False
    if not _has_sound_quotes(text, delimiter, False):
        escaped = '\\"' in text and _has_sound_quotes(text, delimiter, True)
        return usual or escaped, escaped
    if usual or re.search(r'""|^"[^"\n]*"\t', text, re.MULTILINE):
        return True, False
    lines = [line for line in text.strip("\n").split("\n") if line]
    cells = _quoted_cells(text)
    if any("," in cell or ";" in cell for cell in cells) or 2 * len(cells) > len(lines):  # as Excel or R does
        return True, False
    tabs = list(dropwhile(not_, (line.count("\t") for line in lines[:-1])))  # below any title
    return len(set(tabs)) > 1, False  # a cell spans lines


def _quoted_cells(text: str) -> list[str]:
    """The cells of TSV that stand in quotes, or none if quotes also stand elsewhere, as they do in prose."""
    cells: list[str] = re.findall(r'(?<![^\t\n])"([^"\t\n]*)"(?![^\t\n])', text) if '"' in text else []
    return cells if 2 * len(cells) >= text.count('"', 0, text.rfind("\n")) else []


def _has_sound_quotes(text: str, delimiter: str, escaped: bool) -> bool:
    try:
        for _ in _rows(text, delimiter, True, escaped, strict=True):
            pass
    except csv.Error as error:
        return "end of data" in str(error)  # the head may stop inside a cell
    return True


def _top(rows: Sequence[Row], width: int, settings: Settings) -> int:
    """The number of rows above the table, such as a title. Only a header vouches for passing over many."""
    first = rows[:_TITLE_ROWS]
    full = [at for at, row in enumerate(first) if len(row.cells) == width]
    if width == 1 and settings.header != "no":  # a list of words may hold the name too
        names = [row.cells[0].casefold() for row in first[:4]]
        if (name := settings.text_field.casefold()) in names:
            below = [row.cells[0] for row in rows[names.index(name) + 1 :]]
            return names.index(name) if _is_prose(below) else 0
    for at, row in enumerate(first if width > 1 else ()):
        if (
            len(row.cells) > 1
            and _names_text(row.cells, settings)
            and all(map(_is_title, rows[:at], [width] * at))
        ):
            return at
    for at in full:
        if not _is_title(rows[at], width):
            body = [row.cells for row in rows[at + 1 :] if len(row.cells) == width]
            if _is_header(rows[at].cells, body, settings) is not False:
                return at
            break
    return full[0] if full and all(len(row.cells) == 1 for row in rows[: full[0]]) else 0


def _is_title(row: Row, width: int) -> bool:
    """A spreadsheet pads a title to the table's width."""
    filled = sum(map(bool, row.cells))
    return len(row.cells) != width or (filled <= max(width // 2, 1) and bool(row.cells[0]) and width > 1)


def _names_text(cells: Sequence[str], settings: Settings) -> bool:
    """Whether this is a row of names, one of which is that of the text."""
    names = [cell.strip(' "').casefold() for cell in cells]
    if settings.header == "no":
        return False
    asked = {
        name.casefold() for name in (settings.text_field, *(settings.fields or ())) if not name.isdigit()
    }
    if settings.names_text_field and settings.text_field.casefold() in asked.intersection(names):
        return True
    return (
        not (asked | _TEXT_NAMES).isdisjoint(names)
        and all(map(_NAME.fullmatch, names))
        and not (_NUMERIC.fullmatch(names[0]))
    )


def _is_header(cells: Sequence[str], body: Sequence[Sequence[str]], settings: Settings) -> bool | None:
    """None if it may be either: short cells above columns of text."""
    if settings.header != "auto":
        return settings.header == "yes"
    columns = [_values(column) for column in zip(*(row for row in body if row != cells), strict=True)]
    named = [(name, column) for name, column in zip(cells, columns, strict=False) if name]
    if _names_text(cells, settings):
        # A label such as "comment" may head a table without a header. Then it recurs, beside a sentence.
        recurs = any(name in column for name, column in named) and any(" " in name for name in cells)
        return not recurs or settings.text_field.casefold() in map(str.casefold, cells)
    if _numbers_columns(cells) and any(map(_is_prose, columns)):
        return True
    if not body or not tables.MISSING.isdisjoint(cells):
        return False
    if not all(_NAME.fullmatch(cell) and not _NUMERIC.fullmatch(cell) for cell in cells):
        return False
    is_index = not cells[0] and bool(columns) and _mostly(_NUMERIC, columns[0])  # pandas and R leave it blank
    if is_index or any(_mostly(_NUMERIC, column) for _, column in named):
        return True
    if any(name in column or (re.search(r"\d\d", name) and _mostly(_KEY, column)) for name, column in named):
        return False
    may_be = any(_is_prose(column) and len(name.split()) <= min(len(cells), 2) for name, column in named)
    return None if may_be else False


def _numbers_columns(cells: Sequence[str]) -> bool:
    """pandas calls columns without names 0, 1, 2, and leaves a blank above its index."""
    names = list(cells if cells[0] else cells[1:])
    return names == [str(number) for number in range(len(names))]


def _mostly(pattern: re.Pattern[str], cells: Sequence[str]) -> bool:
    return bool(cells) and sum(bool(pattern.fullmatch(cell)) for cell in cells) >= _AGREEING * len(cells)


def _is_prose(cells: Sequence[str]) -> bool:
    """Whether the cells have more than two words on average."""
    return sum(len(_WORD_GAP.findall(cell, 0, 200)) for cell in cells) > 1.2 * len(cells)


def _is_punctuation(dialect: Dialect) -> bool:
    """Whether the delimiter is that of prose: no column holds ids, labels or numbers."""
    return dialect.delimiter != "\t" and dialect.agreement < _AGREEING and not _key_columns(dialect)


def _key_columns(dialect: Dialect) -> list[int]:
    columns = zip(*dialect.sample, strict=True)
    return [index for index, column in enumerate(columns) if _mostly(_KEY, column)]


def _is_table(dialect: Dialect, settings: Settings) -> bool:
    rows, keys = len(dialect.sample), _key_columns(dialect)
    if dialect.names and _names_text(dialect.names, settings):
        return rows > 0 and dialect.agreement > 0.6
    if dialect.delimiter == "\t" and rows > 2 and dialect.agreement > 0.5:
        numbered = sum(row[0].isdigit() for row in dialect.sample)
        if numbered > rows / 2:  # its reader will name the rows that differ
            return True
    if dialect.agreement < _AGREEING or rows < 2:
        return False
    if settings.names_text_field and settings.text_field.isdigit():
        return True
    if dialect.delimiter == "\t":
        return bool(keys)
    return bool(keys) and rows > 2 and (bool(dialect.names) or dialect.agreement > 0.97)
