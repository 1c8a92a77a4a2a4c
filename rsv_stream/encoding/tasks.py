"""The tasks of `encode`: each reads its shards, and adds up a vector for each document."""

import dataclasses
import threading
from functools import partial
from itertools import starmap

from rsv_stream.corpus.batches import NO_FIELDS, Owners, ReadReport, Segment
from rsv_stream.corpus.inputs import Inputs
from rsv_stream.corpus.items import fields_line
from rsv_stream.corpus.metadata import files_in
from rsv_stream.corpus.reading import Progress, read_segments
from rsv_stream.encoding.parquet import Found
from rsv_stream.encoding.parts import write_parts
from rsv_stream.model.documents import document_sums
from rsv_stream.model.model import Model, model_terms, stored_model
from rsv_stream.model.phrases import join_phrases
from rsv_stream.model.sentences import tokeniser_check
from rsv_stream.model.terms import Terms
from rsv_stream.runtime import memory
from rsv_stream.runtime.tasks import Step, Tasks
from rsv_stream.settings import Settings
from rsv_stream.stages.finish.subwords import MOST_NGRAMS
from rsv_stream.stages.read.bundling import Work, bundles_in_order, map_shards
from rsv_stream.store.run import Record, Run

_LABEL = "encoding"
_SEGMENT_SHARE = 2 / 3  # of its size in training; a word's term is computed once for each segment
_PARTS_HELD = 60_000_000  # bytes of sums on their way to the scratch store

_terms: dict[str, Terms] = {}  # by the model's part, so that each process makes them once
_terms_lock = threading.Lock()


def encode_corpus(
    tasks: Tasks, model: Model, inputs: Inputs, settings: Settings, scratch: Run
) -> list[Record]:
    """A record for each task, in the corpus's order."""
    task = partial(_add_up, model, dataclasses.replace(settings, fold_numbers=False), scratch)
    try:
        results = map_shards(
            tasks, task, bundles_in_order(inputs, settings), settings, _step(model, settings)
        )
        tasks.everywhere(_forget_terms)
    finally:
        _forget_terms()
    return [record for own in results for record in own]


def worker_limit(model: Model, settings: Settings) -> int:
    """What each of the job's own processes needs."""
    return memory.worker_limit(_step(model, settings), 1)


def _step(model: Model, settings: Settings) -> Step:
    row, limits = 4 * model.dim, settings.limits
    table = (row + 150) * limits.segment_types
    ngrams = MOST_NGRAMS * row if model.settings["subwords"] else 0
    return Step(
        _LABEL,
        int(_SEGMENT_SHARE * (memory.reading(limits) + table)) + _PARTS_HELD,
        shared=len(model) * (row + 200) + ngrams,
    )


def _add_up(model: Model, settings: Settings, scratch: Run, work: Work, progress: Progress) -> Record:
    notes, found = ReadReport(), Found()
    check = tokeniser_check(model.settings, settings)
    read = read_segments(work.shards, settings, notes, progress, _SEGMENT_SHARE, check)
    segments = join_phrases(starmap(partial(_with_files, found, settings), read), stored_model(model).phrases)
    parts = write_parts(scratch, work.key, map(found.note, document_sums(_terms_of(model), segments)))
    return {"parts": parts, "found": found, "notes": notes}


def _with_files(found: Found, settings: Settings, owners: Owners, segment: Segment) -> Segment:
    """Puts the field `file` before the others, so that a document's own field of that name wins."""
    if settings.metadata:
        found.files |= files_in(owners, segment.documents)
    files = [line for name, count in owners for line in [fields_line({"file": name})] * count]
    fields = [
        file if own == NO_FIELDS else b"%b,%b" % (file[:-1], own[1:])
        for file, own in zip(files, segment.documents.filled(), strict=True)
    ]
    return dataclasses.replace(segment, documents=segment.documents._replace(fields=fields))


def _terms_of(model: Model) -> Terms:
    with _terms_lock:
        if (part := stored_model(model).part) not in _terms:
            _terms[part] = model_terms(model)
        return _terms[part]


def _forget_terms() -> None:
    _terms.clear()
