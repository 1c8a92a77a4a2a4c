"""The evaluation sets of words, in the layouts that they are published in: rated pairs, and analogies."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from rsv_stream import tables
from rsv_stream.errors import RsvError

Question = tuple[str, str, str, str]  # a is to b as c is to d

_DELIMITERS = tables.DELIMITERS + " "
_ANALOGY_HEADER = re.compile(r"(\w+[ _]?)1 \1[2] \1[3] (\1[4]|target|answer|expected)", re.IGNORECASE)
_COMPRESSED = re.compile(r"\.(gz|bz2|xz|zst)$")
_NOT_DATA = re.compile(
    r"\.|(readme|licen[cs]e|copying|sources|changelog)\b|.*\.(md|py|sh|pdf|xml|log)$", re.I
)
_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,2})?")
_HEADING = re.compile(r"(?!(nan?|n/a|null|none|inf|infinity)$|.*\d[.,]\d)[^\W\d].*", re.I)  # no broken rating
_WORD_NAME = re.compile(r"(word|w|term|lemma|concept)[ _]?[12ab]", re.I)
_RATING_NAME = re.compile(
    r"((human|mean|average|avg|gold)\W?_?)?"
    r"(score|rating|sim(ilarity)?|relatedness|simlex\d*|\(?mean\)?|average|gold)",
    re.I,
)
_OTHER_NUMBER = re.compile(r"id|index|row|year|n|count|freq\w*|sd|std\w*", re.I)
_WORD_CLASS = re.compile(r".+-[nvj]")  # as in the lemma form of MEN
_EXPECTED = "each line needs two words and a rating, with tabs, commas, semicolons or spaces between"


@dataclass(frozen=True)
class RatedPair:
    first: str
    second: str
    rating: float


def read_similarity(*paths: Path) -> dict[str, list[RatedPair]]:
    """The sets in some files or folders, by name."""
    return {name: _read_pairs(file) for name, file in named_files(*paths).items()}


def _read_pairs(path: Path) -> list[RatedPair]:
    rows = list(tables.read_table(path, _DELIMITERS, comment="#").rows)
    first, second, rating = _columns(path, [fields for _, fields in rows])
    pairs: list[RatedPair] = []
    for number, fields in rows:
        whole = len(fields) > max(second, rating) and fields[first] and fields[second]
        if whole and _NUMBER.fullmatch(fields[rating]):
            pairs.append(RatedPair(fields[first], fields[second], float(fields[rating].replace(",", "."))))
        elif pairs or (whole and not _HEADING.fullmatch(fields[rating])):  # titles and headers come first
            raise RsvError(f"{path}, line {number}: {' '.join(fields)[:60]!r} is no rated pair; {_EXPECTED}")
    if all(_WORD_CLASS.fullmatch(word) for pair in pairs for word in (pair.first, pair.second)):
        return [RatedPair(pair.first[:-2], pair.second[:-2], pair.rating) for pair in pairs]
    return pairs


def _columns(path: Path, rows: list[list[str]]) -> tuple[int, int, int]:
    """The words are the two most varied text columns, and the rating is the first number after them.

    That passes over row numbers, word classes, relations and single raters' scores. A header overrules it.
    """
    above = list(takewhile(lambda fields: not any(map(_is_number, fields)), rows))
    rows = [fields for fields in rows if any(map(_NUMBER.fullmatch, fields))]
    width = Counter(map(len, rows)).most_common(1)[0][0] if rows else 0
    columns = list(zip(*(fields for fields in rows if len(fields) == width), strict=True))
    numeric = [i for i, cells in enumerate(columns) if 2 * sum(map(_is_number, cells)) > len(cells)]
    textual = [i for i, cells in enumerate(columns) if i not in numeric and any(cells)]
    if len(textual) < 2 or not numeric:
        raise RsvError(f"{path} holds no rated pairs; {_EXPECTED}")
    headers = [fields for fields in above if len(fields) == width]
    header = max(headers, key=lambda fields: sum(map(bool, fields)), default=[""] * width)
    rated = [i for i in numeric if _RATING_NAME.fullmatch(header[i])]
    after = [i for i in numeric if i > textual[1] and not _OTHER_NUMBER.fullmatch(header[i])]
    rating = (rated or after or numeric[-1:])[0]
    if len(named := [i for i in textual if _WORD_NAME.fullmatch(header[i])]) == 2:
        first, second = sorted(named, key=lambda i: header[i].lower())
        return first, second, rating
    textual = [i for i in textual if i < rating or rating < textual[1]]  # leave out remarks after it
    first, second = sorted(sorted(textual, key=lambda i: -len(set(columns[i])))[:2])
    return first, second, rating


def _is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def read_analogies(*paths: Path) -> dict[str, list[Question]]:
    """Four words a line, and `: name` above each section. With several files, a section is `file/section`."""
    files = named_files(*paths)
    sections: dict[str, list[Question]] = {}
    for name, file in files.items():
        section, found = name, False
        for number, line in enumerate(tables.read_lines(file)[1], 1):
            line = line.strip()
            if line.lstrip('"').startswith(":"):
                section = (f"{name}/" if len(files) > 1 else "") + line.strip('":,; \t')
            elif line.strip(",;") and not line.startswith("#") and not tables.SEP_LINE.fullmatch(line):
                question = _question(file, number, line)
                if found or not _ANALOGY_HEADER.fullmatch(" ".join(question)):
                    sections.setdefault(section, []).append(question)
                    found = True
        if not found:
            raise RsvError(f"{file} holds no analogy; each line needs four words")
    return sections


def _question(path: Path, number: int, line: str) -> Question:
    for delimiter in _DELIMITERS:
        if delimiter in line and len(words := tables.split(line, delimiter)) == 4 and all(words):
            return words[0], words[1], words[2], words[3]
    raise RsvError(f"{path}, line {number}: expected four words or `: section`, found {line[:60]!r}")


def plain_name(path: Path) -> str:
    """The file's name as it would be if it were not compressed."""
    return _COMPRESSED.sub("", path.name)


def data_files(path: Path) -> list[Path]:
    """The file itself, or a folder's files apart from its read-me, licence and the like."""
    if not path.exists():
        raise RsvError(f"{path} does not exist; docs/evaluation.md says where to get the evaluation sets")
    if not path.is_dir():
        return [path]
    files = sorted(file for file in path.iterdir() if file.is_file() and not _NOT_DATA.match(file.name))
    if not files:
        raise RsvError(f"{path} holds no data file; name the file itself, or the folder it is in")
    return files


def named_files(*paths: Path) -> dict[str, Path]:
    """The `data_files` of some paths by their bare names, or by their paths if two would share a name."""
    files = list(dict.fromkeys(file for path in paths for file in data_files(path)))
    by_stem = {Path(plain_name(file)).stem: file for file in files}
    return by_stem if len(by_stem) == len(files) else {str(file): file for file in files}
