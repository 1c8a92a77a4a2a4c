"""Reads evaluation sets in the layouts they are published in: rated pairs, analogies and annotated text."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from rsv_stream.errors import RsvError
from rsv_stream.io import tables
from rsv_stream.io.tables import read_lines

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

Row = tuple[int, list[str]]  # a line's number and fields

_ENTITY_TAG = re.compile(r"O|[BIESLU](-.+)?")
_NOT_A_WORD = re.compile(r"[0-9]+[-.][0-9]+")  # a multiword token or an empty node
_TREEBANK_COLUMNS = 8  # CoNLL-U and CoNLL-X agree up to the relation
_ROLES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "devel", "development", "val", "valid", "validation", "testa"), "dev"),
    **dict.fromkeys(("test", "testb"), "test"),
}
_ANNOTATED = re.compile(r"conll|\.iob|\.bio")  # UD keeps raw text as NAME-train.txt beside NAME-train.conllu

Family = dict[str, Path]  # one data set's files by role; a file whose name shows none has the role ""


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
        raise RsvError(f"{path} does not exist; docs/commands.md says where to get the evaluation sets")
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


# Annotated sentences from files with a token a line: treebanks, tags and entities, and their splits.


@dataclass(frozen=True)
class Sentence:
    """Words with a tag each and, if they come from a treebank, a tree."""

    words: tuple[str, ...]
    tags: tuple[str, ...]
    heads: tuple[int, ...] = ()  # counted from 1; 0 is the root
    labels: tuple[str, ...] = ()


def read_trees(path: Path) -> list[Sentence]:
    """A CoNLL-U or CoNLL-X file. A word's tag is both its tag columns together; relations lose subtypes."""
    sentences = []
    for rows in _treebank_rows(path, _blocks(path)):
        heads = tuple(_head(path, row, len(rows)) for row in rows)
        _refuse_cycle(path, rows, heads)
        tags = tuple(f"{fields[3]} {fields[4]}" for _, fields in rows)
        labels = tuple(label.partition(":")[0] for label in _column(rows, 7))
        sentences.append(Sentence(_column(rows, 1), tags, heads, labels))
    return sentences


def read_tags(path: Path, universal: bool = False) -> list[Sentence]:
    """Parts of speech: a treebank's XPOS (UPOS if asked for or if XPOS is blank), or `word tag` lines."""
    blocks = _blocks(path)
    rows = (fields for block in blocks for _, fields in block if not fields[0].startswith("#"))
    if len(next(rows, ())) >= _TREEBANK_COLUMNS:
        blocks, word = _treebank_rows(path, blocks), 1
        candidates = [3] if universal else [4, 3]
    else:
        blocks, word = _token_rows(path, blocks)
        candidates = [word + 1]
    for tag in candidates:
        if any(set(_column(rows, tag)) != {"_"} for rows in blocks):
            return [Sentence(_column(rows, word), _column(rows, tag)) for rows in blocks]
    raise RsvError(f"{path}: every part-of-speech tag is `_`; give a tagged file")


def read_entities(path: Path) -> list[Sentence]:
    """Entities in IO, IOB1, IOB2, IOBES or BILOU tags, from the last column that holds any."""
    blocks, word = _token_rows(path, _blocks(path))
    rows = [row for block in blocks for row in block]
    columns = [
        column
        for column in range(word + 1, len(rows[0][1]))
        if 2 * sum(bool(_ENTITY_TAG.fullmatch(fields[column])) for _, fields in rows) > len(rows)
    ]
    if not columns:
        raise RsvError(f"{path}: no column holds entity tags such as O, B-PER and I-PER")
    # CoNLL-2003 has chunks before its entities, GermEval has nested entities after them.
    tag = columns[0] if word else columns[-1]
    for number, fields in rows:
        if not _ENTITY_TAG.fullmatch(fields[tag]):
            raise RsvError(f"{path}, line {number}: {fields[tag]!r} is not a tag such as O, B-PER or I-PER")
    return [Sentence(_column(block, word), _column(block, tag)) for block in blocks]


def _column(rows: list[Row], column: int) -> tuple[str, ...]:
    return tuple(fields[column] for _, fields in rows)


def _blocks(path: Path) -> list[list[Row]]:
    """The lines between sentence breaks, split at tabs or, in a line without any, at spaces."""
    blocks: list[list[Row]] = [[]]
    for number, line in enumerate(read_lines(path)[1], 1):
        line = line.strip(" \t")
        if not line.strip() or line.startswith("-DOCSTART-"):
            blocks.append([])
        else:
            blocks[-1].append((number, line.split("\t") if "\t" in line else re.split(" +", line)))
    if not any(blocks):
        raise RsvError(f"{path} is empty; give a file with a token a line")
    return [rows for rows in blocks if rows]


def _treebank_rows(path: Path, blocks: list[list[Row]]) -> list[list[Row]]:
    sentences = [rows for block in blocks if (rows := list(_words(path, block)))]
    if not sentences:
        raise RsvError(f"{path} holds no sentence; give a CoNLL-U treebank")
    return sentences


def _words(path: Path, block: list[Row]) -> Iterator[Row]:
    expected = 1
    for number, fields in block:
        if fields[0].startswith("#") or _NOT_A_WORD.fullmatch(fields[0]):
            continue
        if len(fields) < _TREEBANK_COLUMNS:
            raise RsvError(f"{path}, line {number}: CoNLL-U has 10 columns, this line has {len(fields)}")
        if fields[0] != str(expected):
            raise RsvError(
                f"{path}, line {number}: expected word number {expected}, found {fields[0]!r}; "
                "CoNLL-U numbers each sentence from 1 and has a blank line after it"
            )
        expected += 1
        yield number, fields


def _head(path: Path, row: Row, length: int) -> int:
    number, fields = row
    if not fields[6].isdecimal() or int(fields[6]) > length:
        raise RsvError(
            f"{path}, line {number}: the head {fields[6]!r} is not a number from 0 to {length}; "
            "parsing needs a whole tree for every sentence"
        )
    return int(fields[6])


def _refuse_cycle(path: Path, rows: list[Row], heads: tuple[int, ...]) -> None:
    ancestors = [0, *heads]
    for _ in range(len(heads).bit_length()):  # each round doubles the distance
        ancestors = [ancestors[ancestor] for ancestor in ancestors]
    if any(ancestors):
        raise RsvError(f"{path}, line {rows[0][0]}: this sentence's heads form a cycle; mend or remove it")


def _token_rows(path: Path, blocks: list[list[Row]]) -> tuple[list[list[Row]], int]:
    """Rows of one width without comments, and the word's column: the second if tokens are numbered."""
    plain = [fields for rows in blocks for _, fields in rows if not fields[0].startswith("#")]
    if not plain:
        raise RsvError(f"{path} holds only comments; give a file with a token a line")
    widths = sorted(map(len, plain))
    width = widths[len(widths) // 2]
    if width < 2:
        raise RsvError(f"{path}: expected a word and its tag on each line, with a tab or space between")
    numbered = width > 2 and plain[0][0] in ("0", "1") and all(fields[0].isdecimal() for fields in plain)
    known_tags = {"#", *(fields[-1] for fields in plain)}

    def is_comment(fields: list[str]) -> bool:
        """Unless tokens are numbered, `#` may also begin a token: then the line looks like the others."""
        if not fields[0].startswith("#"):
            return False
        tagged = fields[-1] in known_tags or _ENTITY_TAG.fullmatch(fields[-1])
        return numbered or len(fields) != width or (fields[0] == "#" and not tagged)

    kept = [rows for block in blocks if (rows := [row for row in block if not is_comment(row[1])])]
    for number, fields in (row for rows in kept for row in rows):
        if len(fields) != width:
            raise RsvError(
                f"{path}, line {number}: {len(fields)} columns where most lines have {width}; "
                "each line needs a word and its tag"
            )
    return kept, int(numbered)


@dataclass(frozen=True)
class Split:
    train: list[Sentence]
    test: list[Sentence]
    description: str  # what was chosen, for the user


def load_split(path: Path, read: Callable[[Path], list[Sentence]], score_on: str = "test") -> Split:
    """`path` is a folder, one of a data set's train, dev and test files, or a file by itself.

    `score_on` is "test" or "dev"; naming a dev file that has a train file beside it also asks for dev.
    Where no file is left to score on, the last fifth of the training sentences is held out.
    """
    family, passed_over = _choose(path)
    if path == family.get("dev") and "train" in family:
        score_on = "dev"
    source = next(family[role] for role in ("train", "dev", "test", "") if role in family)
    wanted = ("test", "dev") if score_on == "test" else ("dev",)
    scored = next((family[role] for role in wanted if family.get(role, source) != source), None)
    train = read(source)
    if scored:
        test, chosen = read(scored), f"training on {source.name}, scoring on {scored.name}"
    else:
        train, test = _hold_out(source, train)
        chosen = f"training on {source.name}, scoring on its last fifth"
        if score_on == "dev" and family.get("test", source) == source:  # that fifth is the test set
            train, test = _hold_out(source, train)
            chosen = f"setting aside the last fifth of {source.name}, scoring on the last fifth of the rest"
    chosen += f" ({len(train):,} and {len(test):,} sentences)"
    if passed_over:
        chosen += f"; to use another set, such as {passed_over.name}, name its file"
    return Split(train, test, chosen)


def _hold_out(source: Path, sentences: list[Sentence]) -> tuple[list[Sentence], list[Sentence]]:
    """One stretch from the end, so that the two parts share at most one document."""
    if len(sentences) < 2:
        raise RsvError(f"{source} has too few sentences to train and score on; a blank line ends each")
    cut = len(sentences) * 4 // 5
    return sentences[:cut], sentences[cut:]


def _choose(path: Path) -> tuple[Family, Path | None]:
    """The data set that the path means, and a file of the runner-up if there was a choice."""
    files = data_files(path)
    if not path.is_dir():
        pattern, role = _pattern_and_role(path)
        siblings = _families([file for file in sorted(path.parent.iterdir()) if file.is_file()])
        return (siblings.get(pattern, {}) if role else {}) | {role: path}, None
    best, *others = sorted(_families(files).values(), key=_merit, reverse=True)
    return best, max(others[0].values()) if others else None


def _families(files: list[Path]) -> dict[str, Family]:
    families: dict[str, Family] = {}
    for file in files:
        pattern, role = _pattern_and_role(file)
        families.setdefault(pattern, {}).setdefault(role, file)
    return families


def _pattern_and_role(file: Path) -> tuple[str, str]:
    """`en-dev.conllu.xz` is the "dev" of `en-*.conllu`."""
    name = plain_name(file).lower()
    for word in reversed(list(re.finditer("[a-z]+", name))):
        if word[0] in _ROLES:
            return f"{name[: word.start()]}*{name[word.end() :]}", _ROLES[word[0]]
    return name, ""


def _merit(family: Family) -> tuple[bool, int, bool, int]:
    annotated = any(_ANNOTATED.search(file.name.lower()) for file in family.values())
    return "train" in family, len(family), annotated, sum(file.stat().st_size for file in family.values())
