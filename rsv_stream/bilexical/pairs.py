"""Counts word pairs, from the arcs of dependency trees or from a user's table. Each shard is a task."""

import dataclasses
import difflib
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial, reduce
from itertools import chain, islice
from operator import add
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse

from rsv_stream.bilexical.options import NAMED, Relation, relation_of
from rsv_stream.corpus.batches import NO_TREE, Segment, Syntax
from rsv_stream.corpus.formats import recognise, refuse_binary
from rsv_stream.corpus.inputs import Paths, gather
from rsv_stream.corpus.readers.fields import listed
from rsv_stream.corpus.reading import Progress, read_segments
from rsv_stream.errors import RsvError
from rsv_stream.io import tables
from rsv_stream.io.download import Stored
from rsv_stream.io.faults import BadInput, ReadReport, report
from rsv_stream.io.file import CorpusFile
from rsv_stream.io.sources import Source
from rsv_stream.runtime.executor import executor
from rsv_stream.runtime.tasks import Step
from rsv_stream.settings import Settings
from rsv_stream.sparse import Array
from rsv_stream.stages.read import Work, bundles_in_order, map_shards
from rsv_stream.store.parts import unpack

_LABELS_SHOWN = 12
Rows = Iterator[tuple[int, list[str]]]  # each line's number and cells

_WORD_NAME = re.compile(
    r"query|candidate|head|dependent|modifier|noun|adj(ective)?|verb|obj(ect)?|subj(ect)?"
    r"|source|target|context|w(ord)?[ _]?[12ab]|word"
)
_ORDERED_NAMES = ("query", "candidate"), ("word1", "word2"), ("w1", "w2")  # other names keep the file's order
_COUNT_NAME = re.compile(r"(.*[ _])?(counts?|freq(uency)?)|weight|n|occurrences")
_COUNT = re.compile(r"\+?[0-9]{1,18}(\.[0-9]+)?([eE][+-]?[01]?[0-9])?")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}\.[0-9]{3}")
_LONGEST_QUOTE = 40
_SAMPLE_ROWS = 50

_SEGMENT_SHARE = 0.25
_TASK_BYTES = 200_000_000


@dataclass(frozen=True)
class Pairs:
    words: list[str]
    counts: Any  # a SciPy COO array without duplicates: rows are queries, columns candidates, both in `words`
    labels: Counter[str] = field(default_factory=Counter)  # all arcs read, to say why a relation has none

    @classmethod
    def of(cls, words: list[str], queries: Array, candidates: Array, counts: Array) -> Self:
        """Add up repeated pairs."""
        shape = (len(words), len(words))
        return cls(words, scipy.sparse.csr_array((counts, (queries, candidates)), shape, np.float64).tocoo())

    @classmethod
    def from_mapping(cls, counts: Mapping[tuple[str, str], float]) -> Self:
        numbers: dict[str, int] = {}
        ids = _numbered([word for pair in counts for word in pair], numbers)
        return cls.of(list(numbers), ids[0::2], ids[1::2], np.fromiter(counts.values(), np.float64))

    def __add__(self, other: "Pairs") -> "Pairs":
        numbers: dict[str, int] = {}
        parts = [(_numbered(part.words, numbers), part.counts) for part in (self, other)]
        columns = zip(
            *((ids[counts.row], ids[counts.col], counts.data) for ids, counts in parts), strict=True
        )
        joined = Pairs.of(list(numbers), *map(np.concatenate, columns))
        return Pairs(joined.words, joined.counts, self.labels + other.labels)

    def reversed(self) -> "Pairs":
        return Pairs(self.words, self.counts.T, self.labels)


def _numbered(words: Sequence[str], numbers: dict[str, int]) -> Array:
    return np.array([numbers.setdefault(word, len(numbers)) for word in words], np.int64)


class Counted(NamedTuple):
    pairs: Pairs
    notes: ReadReport


def count_pairs(files: Sequence[str | os.PathLike[str]], relation: str | None, settings: Settings) -> Counted:
    """With a relation the files are treebanks, and without one tables. Words keep their spelling for φ."""
    # With a syntactic context the reader refuses heads that form no tree.
    settings = dataclasses.replace(settings, lowercase=False, fold_numbers=False, context="ancestors")
    if not (files or settings.files_from):
        raise RsvError("tailoring needs pairs: name a treebank, or a TSV or CSV file")
    inputs = gather(Paths(os.fspath(file) for file in files) if files else None, settings)
    sources = inputs.sources
    with executor(settings) as tasks:
        if relation is None:  # a table of pairs is no text, and is read whole
            step = Step("pairs", _TASK_BYTES)
            count = partial(_count_table, settings=settings)
            parts = [count(source) for source in sources if source.once]  # no worker can read a pipe
            parts += tasks.map(count, [source for source in sources if not source.once], step)
        else:
            task, wanted = partial(_count_trees, relation, settings), bundles_in_order(inputs, settings)
            results = map_shards(tasks, task, wanted, settings, Step("pairs", _TASK_BYTES))
            parts = [part for own in results for part in own]
    counted = Counted(reduce(add, (part.pairs for part in parts)), ReadReport.total(p.notes for p in parts))
    if not counted.pairs.counts.nnz:
        where = sources[0].name + (" and the other files" if len(sources) > 1 else "")
        if counted.notes.problems:
            raise RsvError(f"no pair is left once bad input is skipped: {counted.notes.problems[0]}")
        if relation is None:
            raise RsvError(f"there are no pairs in {where}: a line holds a query, a candidate and a count")
        raise RsvError(f"{relation!r} never occurs in {where}: {why_absent(relation, counted.pairs.labels)}")
    return counted


def _count_trees(relation: str, settings: Settings, work: Work, progress: Progress) -> Counted:
    notes, pairs = ReadReport(), Pairs.from_mapping({})
    for owners, segment in read_segments(work.shards, settings, notes, progress, _SEGMENT_SHARE):
        if segment.syntax is None:
            raise RsvError(
                f"{owners[-1][0]} holds no dependency trees, which --relation needs: give CoNLL-U, "
                "or leave out --relation if this is a table of pairs"
            )
        pairs += pairs_in_trees(segment, segment.syntax, relation_of(relation))
    return Counted(pairs, notes)


def _count_table(source: Source, settings: Settings) -> Counted:
    notes = ReadReport()
    try:
        with closing(Stored(source)) as stored:
            file = CorpusFile(stored, settings, notes)
            refuse_binary(file)
            if recognise(file) == "conllu":
                raise RsvError(f"{file.name} is a treebank: give --relation {', '.join(NAMED)}, or a label")
            return Counted(pairs_in_table(file), notes)
    except BadInput as fault:
        report(str(fault), settings, notes)
        return Counted(Pairs.from_mapping({}), notes)


def pairs_in_trees(segment: Segment, syntax: Syntax, relation: Relation) -> Pairs:
    def named(pattern: str) -> Array:
        return np.array([re.fullmatch(pattern, name) is not None for name in syntax.names])

    attached = (syntax.heads != 0) & (syntax.heads != NO_TREE)
    labelled = named("|".join(map(re.escape, relation.labels)))[syntax.labels]
    dependents = np.flatnonzero(attached & labelled & named(relation.dependent_tags)[syntax.tags])
    arcs = np.stack([dependents + syntax.heads[dependents], dependents])
    arcs = arcs[:, named(relation.head_tags)[syntax.tags[arcs[0]]]]
    used, ids = np.unique(segment.tokens[arcs].ravel(), return_inverse=True)
    types = unpack(segment.types)
    heads, dependents = ids.reshape(arcs.shape)
    pairs = Pairs.of([types[number] for number in used.tolist()], heads, dependents, np.ones(len(heads)))
    totals = np.bincount(syntax.labels[attached], minlength=len(syntax.names)).tolist()
    pairs.labels.update(+Counter(dict(zip(syntax.names, totals, strict=True))))
    return pairs.reversed() if relation.reverse else pairs


def why_absent(name: str, labels: Counter[str]) -> str:
    """The reason why trees with these labels hold no pair of a relation."""
    relation = relation_of(name)
    if not labels:
        return "no word there has a head: give a parsed corpus, with columns 7 and 8 filled in"
    if found := [label for label in relation.labels if label in labels]:
        return (
            f"no {found[0]} arc has a head tagged {relation.head_tags} and a dependent tagged "
            f"{relation.dependent_tags} in column 4. --relation {found[0]} takes words of any class"
        )
    close = difflib.get_close_matches(name, [*NAMED.keys() - {name}, *labels], 1, cutoff=0.75)
    common = ", ".join(repr(label) for label, _ in labels.most_common(_LABELS_SHOWN))
    return (
        f"no arc is labelled {' or '.join(map(repr, relation.labels))}"
        + (f" (did you mean {close[0]!r}?)" if close and name not in NAMED else "")
        + f". --relation takes {', '.join(NAMED)}, or a label; the commonest there are {common}"
    )


def pairs_in_table(file: CorpusFile) -> Pairs:
    counts: defaultdict[tuple[str, str], float] = defaultdict(float)
    table = tables.table_of(file.name, tables.lines_of(file, "give --encoding"), comment="# ")
    for line, cells in _below_header(file, _trimmed(table.rows)):
        if cause := _fault(cells, table.delimiter):
            file.bad_record(f"line {line}", cause)
        elif count := float(cells[2]) if any(cells[2:]) else 1.0:
            counts[cells[0], cells[1]] += count
    return Pairs.from_mapping(counts)


def _trimmed(rows: Rows) -> Rows:
    for line, cells in rows:
        while not cells[-1]:
            cells.pop()
        yield line, cells


def _below_header(file: CorpusFile, rows: Rows) -> Rows:
    """The rows of pairs. A header picks their columns out, wherever they stand."""
    first = list(islice(rows, _SAMPLE_ROWS))
    top = next((at for at, (_, cells) in enumerate(first) if len(cells) > 1), 0)  # below any title
    if not first or not _is_header(first[top][1], [cells for _, cells in first[top + 1 :]]):
        return chain(first, rows)
    (line, names), below = first[top], first[top + 1 :]
    names = [name.lower() for name in names]
    columns = _columns(file, line, names, [cells for _, cells in below])
    query, candidate, *count = (repr(names[column]) for column in columns)
    counted = f"{count[0]} counts" if count else "no single column is named count, so each line counts once"
    file.notes.hint(
        f"{file.name}: line {line} is taken as a header. {query} is the query, {candidate} the candidate"
        + (f", and {counted}" if len(names) > 2 else "")
    )
    if columns == list(range(len(names))) and "query" not in names:
        return chain(below, rows)
    return _picked(file, chain(below, rows), columns, len(names))


def _is_header(cells: list[str], below: list[list[str]]) -> bool:
    names = [cell.lower() for cell in cells]
    if "query" in names and "candidate" in names:
        return True
    if len(names) == 2:
        return all(_WORD_NAME.fullmatch(name) or _COUNT_NAME.fullmatch(name) for name in names)
    if len(names) < 3 or any(tables.is_number(name) or name in ("nan", "inf") for name in names):
        return False
    if len(names) == 3 and not re.search(r"[0-9]", names[2]):
        return True
    has_numbers = any(tables.holds_numbers(below, column) for column in range(len(names)))
    return has_numbers or sum(bool(_WORD_NAME.fullmatch(name)) for name in names) > 1


def _columns(file: CorpusFile, line: int, names: list[str], below: list[list[str]]) -> list[int]:
    """Those of the query, the candidate and, if there is one, the count."""
    counts = [at for at, name in enumerate(names) if _COUNT_NAME.fullmatch(name)]
    counts = [at for at in counts if names[at] == "count"] or counts
    others = [at for at in range(len(names)) if at not in counts]
    textual = [at for at in others if names[at] and not tables.holds_numbers(below, at)]
    choices = (
        *([names.index(name) for name in pair if name in names] for pair in _ORDERED_NAMES),
        others,
        [at for at in textual if _WORD_NAME.fullmatch(names[at])],
        textual,
        [0, 1] if len(others) == len(names) == 3 and tables.holds_numbers(below, 2) else [],
    )
    if not (words := next((choice for choice in choices if len(choice) == 2), None)):
        raise BadInput(
            f"{file.name}, line {line}: the header must name a query and a candidate besides any count; "
            f"call two of the columns query and candidate (they are: {listed(names)})"
        )
    if len(names) == 3 and words == [0, 1] and names[:2] != ["query", "candidate"]:
        return [0, 1, 2]  # a third column is the count, whatever it is called
    return [*words, *counts] if len(counts) == 1 else words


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
    if delimiter != "\t" and any(cell.startswith('"') and cell.count('"') == 1 < len(cell) for cell in cells):
        return "this is not CSV: a quote opens a cell and nothing closes it"
    if any(cells[2:]) and not _COUNT.fullmatch(cells[2]):
        return (
            f"the count {cells[2][:_LONGEST_QUOTE]!r} must be a plain number from 0 up, such as 1200 or 0.5"
        )
    if len(cells) == 3 and delimiter == ";" and _GROUPED.fullmatch(cells[2]):
        return f"the point in the count {cells[2]} may mark thousands: write the number without it"
    return None
