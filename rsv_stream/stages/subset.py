"""stored text → the documents that `--where` picks."""

import operator
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from itertools import accumulate, compress, islice

import numpy as np

from rsv_stream.corpus.batches import BOUNDARY, Segment
from rsv_stream.errors import RsvError
from rsv_stream.messages import listing, warn
from rsv_stream.model.phrases import filtered
from rsv_stream.runtime.stage import Job, Keep, Parts, Stage
from rsv_stream.stages.views import (
    Rewritten,
    TextSegment,
    rewrite,
    rewriting_cost,
    rewriting_step,
    text_identity,
    text_segments,
)
from rsv_stream.store.corpus import StoredCorpus, StoredDocuments
from rsv_stream.store.fields import FieldRanges, fields_of, value_of
from rsv_stream.store.run import Record, Run
from rsv_stream.store.where import Survey, Where

_LABEL = "picking documents"
_RULES = 2  # of comparing values: a subset that was picked by earlier rules is not reused
_NOTHING = Segment(np.empty(0, np.uint32), np.empty(0, np.uint8), np.empty(0, np.int64))


def _subset(job: Job, part: str, parts: Parts) -> Record:
    where, segments = Where.parse(job.settings.where), text_segments(parts.corpus)
    step = rewriting_step(_LABEL, job.settings.limits, [each.segment.length for each in segments])
    where = where.fitted(job.tasks.map(partial(_surveyed, job.run, where), segments, step.alone()))
    lasts = job.tasks.map(partial(_picks_last, job.run, where), segments, step.alone())
    carried = accumulate(lasts[:-1], lambda before, last: before if last is None else last, initial=False)
    corpus, notes = rewrite(job, part, parts.corpus, partial(_picked, where), list(map(bool, carried)), step)
    picked = sum(source.documents for source in corpus.sources)
    if not picked or where.lacks_a_field:
        ranges = job.tasks.fold(partial(_ranges, job.run), segments, operator.add, step.alone())
        where.check(ranges, picked)
    if not corpus.tokens:
        raise RsvError(f"there is no text in the documents with {where}: pick others")
    amounts = {"documents": picked, "of": sum(each["documents"] for each in notes)}
    return asdict(corpus) | {"picked": amounts, "lacking": _lacking(_named(where), parts.corpus, notes)}


def _lacking(names: set[str], corpus: StoredCorpus, notes: Sequence[Record]) -> dict[str, str]:
    """For each field, the files in which no document has it, as when an update was given no `--fields`."""
    files, of_segments = defaultdict[str, list[str]](list), iter(notes)
    for text in corpus.texts:
        for name in names.difference(*(each["fields"] for each in islice(of_segments, len(text.segments)))):
            files[name] += [source.name for source in text.sources if source.tokens]
    return {name: listing(files[name]) for name in sorted(files) if files[name]}


def _named(where: Where) -> set[str]:
    return {condition.field for condition in where.conditions}


def _surveyed(run: Run, where: Where, old: TextSegment) -> list[Survey]:
    return where.surveyed(fields_of(old.documents(run)))


def _picks_last(run: Run, where: Where, old: TextSegment) -> bool | None:
    """Whether the segment's last document counts, since it may go on in the next. None if none begins."""
    last = fields_of(old.documents(run))[-1:]
    return bool(where.picks(last)[0]) if last else None


def _picked(where: Where, run: Run, old: TextSegment, carried: bool) -> Rewritten:
    """`carried` tells whether the document that began before this segment counts."""
    documents = old.documents(run)
    picks = where.picks(fields := fields_of(documents))
    notes = {"documents": len(picks), "fields": _present(_named(where), fields)}
    kept = StoredDocuments(
        documents.starts[picks],
        list(compress(documents.sources, picks)),
        [*compress(documents.fields, picks)],
    )
    if not (carried or picks.any()):
        return Rewritten(_NOTHING, kept, notes)
    segment = old.read(run, kept.starts)
    keep = np.repeat([carried, *picks], np.diff(documents.starts, prepend=0, append=len(segment.tokens)))
    keep[0] |= segment.tokens[0] == BOUNDARY  # it may end a sentence of the segment before
    return Rewritten(filtered(segment, keep), kept, notes)


def _present(names: set[str], fields: Sequence[Record]) -> list[str]:
    return [name for name in sorted(names) if any(value_of(each.get(name)) is not None for each in fields)]


def _ranges(run: Run, old: TextSegment) -> FieldRanges:
    return FieldRanges.of(fields_of(old.documents(run)))


def _report(job: Job, parts: Parts) -> None:
    record = parts.record("subset")
    picked = record["picked"]
    for name, files in record["lacking"].items():
        hint = f"Keep a column of CSV or JSON files with --fields {name}, or add a table with --metadata"
        warn(f"--where names {name!r}, which no document of {files} has. {hint}")
    job.say(f"{picked['documents']:,} of {picked['of']:,} documents have {Where.parse(job.settings.where)}")


SUBSET = Stage(
    name="subset",
    label="where",
    reads=(),
    settings=("where",),
    keep=Keep.WITH_TEXT,
    make=_subset,
    steps=lambda settings, sizes: [(rewriting_step(_LABEL, settings.limits), sizes.blocks)],
    cost=lambda _, sizes: rewriting_cost(sizes),
    applies=lambda settings: bool(settings.where),
    identity=lambda _, parts: [text_identity(parts, "subset"), _RULES],
    check=_report,
    describe=lambda record: {"picked": record["picked"]},
)
