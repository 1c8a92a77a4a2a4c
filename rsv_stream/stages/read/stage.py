"""sources → stored token ids. Text is read and tokenised here, once.

`bundling.map_shards` cuts the corpus into tasks. Each runs `corpus.reading.read_segments`, in which a
format's reader makes documents of rows or records and the tokeniser makes token ids of those, and then
`segments.store_segments` writes them to the run.
"""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial

from rsv_stream.corpus.batches import ReadReport
from rsv_stream.corpus.inputs import Inputs
from rsv_stream.corpus.metadata import (
    NONE,
    Rows,
    file_of,
    row_of,
    rows_of_files,
    source_among,
    warn_of_files_without_row,
)
from rsv_stream.corpus.reading import Progress, read_segments
from rsv_stream.messages import warn
from rsv_stream.runtime import memory
from rsv_stream.runtime.job import Job
from rsv_stream.runtime.tasks import Step
from rsv_stream.settings import Settings
from rsv_stream.stages.read.bundling import Bundle, Work, bundles, map_shards
from rsv_stream.stages.read.segments import store_segments, summarise
from rsv_stream.store.arrays import DamageError
from rsv_stream.store.corpus import StoredCorpus, StoredSegment, StoredText
from rsv_stream.store.documents import read_documents
from rsv_stream.store.run import Record, Run


def read_inputs(job: Job, inputs: Inputs, held: Sequence[StoredText]) -> list[StoredText]:
    """The inputs as stored texts. Those among `held` are not read again."""
    wanted = bundles(inputs.sources, job.settings, inputs.items)
    texts = {text.part: text for text in held if _acceptable(text.skipped, job.settings)}
    missing = [bundle for bundle in wanted if bundle.part not in texts]
    if len(missing) < len(wanted):
        job.say(
            "read: reused" + (f" {len(wanted) - len(missing):,} of {len(wanted):,} parts" if missing else "")
        )
    texts |= {text.part: text for text in read_bundles(job, missing)}
    return [texts[bundle.part] for bundle in wanted]


def read_bundles(job: Job, wanted: Sequence[Bundle]) -> list[StoredText]:
    step = Step("reading the text", memory.reading(job.settings.limits))
    results = map_shards(job.tasks, partial(_store, job.run, job.settings), wanted, job.settings, step)
    records = [record for own in results for record in own]
    if reused := sum(record.get("reused", 0) for record in records):
        job.say(f"read: reused {reused:,} of {len(records):,} shards")
    for hint in _notes(records).hints:
        warn(hint)
    return [_text(job, bundle, own) for bundle, own in zip(wanted, results, strict=True)]


def _store(run: Run, settings: Settings, work: Work, progress: Progress) -> Record:
    record = run.record(work.key)
    if record and _acceptable(record["notes"]["skipped"], settings):
        return {**record, "reused": True}
    notes = ReadReport()
    segments = read_segments(work.shards, settings, notes, progress)
    return run.write(work.key, store_segments(run, work.key, segments, notes, settings.limits))


def _acceptable(skipped: int, settings: Settings) -> bool:
    return not skipped or settings.on_error == "skip"


def _notes(records: Sequence[Record]) -> ReadReport:
    return ReadReport.total(ReadReport(**record["notes"]) for record in records)


def _text(job: Job, bundle: Bundle, records: Sequence[Record]) -> StoredText:
    stretches = defaultdict(list)
    for record in records:
        for stretch in record["stretches"]:
            stretches[stretch["source"]].append(stretch)
    sources = [
        summarise(source.name, source.size, source.stamp, stretches[source.name]) for source in bundle.sources
    ]
    segments = [StoredSegment(**segment) for record in records for segment in record["segments"]]
    if segments:
        segments[-1] = dataclasses.replace(segments[-1], continues=False)  # a damaged file may be cut off
    job.run.write(bundle.part, {})
    notes, settings = _notes(records), job.settings.group("input")
    return StoredText(
        bundle.part, settings, sources, segments, notes.skipped, notes.problems, notes.languages
    )


def with_metadata(
    job: Job, corpus: StoredCorpus, held: StoredCorpus | None, adding: bool = False
) -> StoredCorpus:
    """The corpus with the rows of `--metadata`, or else with those of `held`. No text is read again.

    When `adding`, the files that the table does not name keep their rows.
    """
    table, rows = job.settings.metadata, _held_rows(corpus, held) if held else {}
    texts = [dataclasses.replace(text, metadata={}) for text in corpus.texts]
    if table == NONE or not (table or rows):
        return dataclasses.replace(corpus, texts=texts)
    step = Step("listing the files", memory.reading(job.settings.limits))
    listed = job.tasks.map(partial(_files_in, job.run), corpus.texts, step)
    files = [file for own in listed for file in own]
    if table:
        given = {source.name for source in job.sources if adding}
        rows = (rows if adding else {}) | rows_of_files(table, files, given)
    warn_of_files_without_row(rows, files)
    for text, own in zip(texts, listed, strict=True):
        text.metadata.update({file: row for file in own if (row := row_of(rows, file)) is not None})
    return dataclasses.replace(corpus, texts=texts)


def _held_rows(corpus: StoredCorpus, held: StoredCorpus) -> Rows:
    """A file that was moved is known by its tokens, unless another file has the same."""
    rows, copies = held.metadata, Counter(source.digest for source in held.sources)
    now = {source.name for source in corpus.sources}
    gone = {
        each.digest: each.name for each in held.sources if copies[each.digest] == 1 and each.name not in now
    }
    moved = {gone[source.digest]: source.name for source in corpus.sources if source.digest in gone}
    owners = {file: source_among(moved, file) for file in rows}
    return {moved[old] + file[len(old) :]: rows[file] for file, old in owners.items() if old} | rows


def _files_in(run: Run, text: StoredText) -> list[str]:
    """Its sources, with an archive's members in place of the archive."""
    files: set[str] = set()
    sources = {source.name for source in text.sources}
    for segment in text.segments:
        try:
            if "fields" in run.need(segment.key)["members"]:
                documents = read_documents(run, text, segment)
                files.update(map(file_of, documents.sources, documents.fields))
                sources.difference_update(documents.sources)
        except DamageError:  # a later stage mends it
            files.update(text.metadata)
    return sorted(files | sources)
