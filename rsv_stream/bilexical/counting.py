"""Count the pairs in treebanks or tables, a shard a task."""

import dataclasses
import os
from collections.abc import Sequence
from contextlib import closing
from functools import partial, reduce
from operator import add
from typing import NamedTuple

from rsv_stream.bilexical.options import NAMED, relation_of
from rsv_stream.bilexical.pairs import Pairs, pairs_in_table, pairs_in_trees, why_absent
from rsv_stream.corpus.formats import recognise, refuse_binary
from rsv_stream.corpus.inputs import Paths, gather
from rsv_stream.corpus.reading import Progress, read_segments
from rsv_stream.errors import RsvError
from rsv_stream.io.download import Stored
from rsv_stream.io.faults import BadInput, ReadReport, report
from rsv_stream.io.file import CorpusFile
from rsv_stream.io.sources import Source
from rsv_stream.runtime.executor import executor
from rsv_stream.runtime.tasks import Step
from rsv_stream.settings import Settings
from rsv_stream.stages.read import Work, bundles_in_order, map_shards

_SEGMENT_SHARE = 0.25
_TASK_BYTES = 200_000_000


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
