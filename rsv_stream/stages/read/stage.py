"""sources → stored token ids. Each task runs the loop of `corpus.reading`, and stores its segments."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

import dask.bag

from rsv_stream.corpus.batches import ReadReport
from rsv_stream.corpus.inputs import Inputs
from rsv_stream.corpus.metadata import NONE, Rows, file_of, row_of, rows_of_files, warn_of_files_without_row
from rsv_stream.corpus.reading import Progress, Shard, needs_no_plan, plan_shards, read_segments
from rsv_stream.corpus.sources import Source, has_changed
from rsv_stream.corpus.urls import is_by_address
from rsv_stream.errors import RsvError
from rsv_stream.messages import warn
from rsv_stream.runtime import memory
from rsv_stream.runtime.job import Job
from rsv_stream.runtime.progress import metered
from rsv_stream.runtime.tasks import Step, Tasks, advance, reporting
from rsv_stream.settings import Settings
from rsv_stream.stages.read.bundling import Bundle, bundles
from rsv_stream.stages.read.segments import store_segments, summarise
from rsv_stream.store.corpus import StoredCorpus, StoredSegment, StoredText
from rsv_stream.store.documents import read_documents
from rsv_stream.store.run import Record, Run

Result = TypeVar("Result")


class Work(NamedTuple):
    """What one task reads."""

    key: str  # where its result is stored
    shards: list[Shard]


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
    step = Step("reading the text", memory.encoding(job.settings.limits))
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
        segments[-1] = dataclasses.replace(segments[-1], continues=False)  # a damaged file may just stop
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
    step = Step("listing the files", memory.encoding(job.settings.limits))
    listed = job.tasks.map(partial(_files_in, job.run), texts, step)
    files = [file for own in listed for file in own]
    if table:
        given = [source.name for source in job.sources] if adding else []
        rows = (rows if adding else {}) | rows_of_files(table, files, given)
    warn_of_files_without_row(rows, files)
    for text, own in zip(texts, listed, strict=True):
        text.metadata.update({file: row for file in own if (row := row_of(rows, file)) is not None})
    return dataclasses.replace(corpus, texts=texts)


def _held_rows(corpus: StoredCorpus, held: StoredCorpus) -> Rows:
    """A file that was moved is known by its tokens, unless another file has the same."""
    rows, copies = held.metadata, Counter(source.digest for source in held.sources)
    moved = {source.digest: source.name for source in held.sources if copies[source.digest] == 1}
    now = {source.name: moved.get(source.digest) for source in corpus.sources}
    return {name: rows[old] for name, old in now.items() if old in rows and old not in now} | rows


def _files_in(run: Run, text: StoredText) -> list[str]:
    """Its sources, with an archive's members in place of the archive."""
    files: set[str] = set()
    sources = {source.name for source in text.sources}
    for segment in text.segments:
        if "fields" in run.need(segment.key)["members"]:
            documents = read_documents(run, text, segment)
            files.update(map(file_of, documents.sources, documents.fields))
            sources.difference_update(documents.sources)
    return sorted(files | sources)


def map_shards(
    tasks: Tasks,
    task: Callable[[Work, Progress], Result],
    wanted: Sequence[Bundle],
    settings: Settings,
    step: Step,
) -> list[list[Result]]:
    """Cut the bundles into tasks and run them. Returns each bundle's results, in the order of its text."""
    if wanted and isinstance(bag := wanted[0].items, dask.bag.Bag):
        step = dataclasses.replace(step, sizes=[0] * bag.npartitions, unit="B")
        on_partition = partial(_on_partition, task, wanted[0].part, wanted[0].sources[0])
        return [tasks.map_partitions(on_partition, bag, step)]
    planned = plan(tasks, wanted, settings)
    works = [work for own in planned for work in own]
    spread = [work for work in works if not work.shards[0].source.once]
    # Progress is in files where their sizes will be known only as they are read.
    by_files = any(is_by_address(shard.source.stamp) for work in spread for shard in work.shards)
    sizes = [sum(1 if by_files else shard.size for shard in work.shards) for work in spread]
    step = dataclasses.replace(step, sizes=sizes, unit="files" if by_files else "B")
    done = tasks.map(partial(_with_progress, task, by_files), spread, step)
    results = {work.key: result for work, result in zip(spread, done, strict=True)}
    for source in (own[0].shards[0].source for own in planned if len(own) > 1):
        if has_changed(source):  # each task opened it anew
            raise RsvError(f"{source.name} changed while it was read: run again once it is complete")
    for work in works:
        if work.key not in results:  # only this process can read a pipe, or text from Python
            with metered(step.label, 0, "B", settings) as report, reporting(report, 0):
                results[work.key] = task(work, advance)
    return [[results[work.key] for work in own] for own in planned]


def _with_progress(task: Callable[[Work, Progress], Result], by_files: bool, work: Work) -> Result:
    return task(work, (lambda _: advance(0)) if by_files else advance)  # `advance` also stops a task


def _on_partition(
    task: Callable[[Work, Progress], Result], part: str, source: Source, number: int, items: Any
) -> Result:
    return task(_items_work(part, source, number, items), advance)


def _items_work(part: str, source: Source, number: int, items: Any) -> Work:
    return Work(f"{part}/shard-{number:06}", [Shard(source, "auto", items=items)])


def plan(
    tasks: Tasks, wanted: Sequence[Bundle], settings: Settings, recognising: bool = False
) -> list[list[Work]]:
    """Each bundle's tasks. `recognising` is as for `plan_shards`."""
    task = partial(_plan, settings, recognising)
    if not recognising and all(
        needs_no_plan(source, settings) for bundle in wanted for source in bundle.sources
    ):
        return list(map(task, wanted))
    return tasks.map(task, wanted, Step("planning", memory.encoding(settings.limits) // 4))


def _plan(settings: Settings, recognising: bool, bundle: Bundle) -> list[Work]:
    if bundle.items is not None:
        return [_items_work(bundle.part, bundle.sources[0], 0, bundle.items)]
    if len(bundle.sources) > 1 and not recognising and ":" not in settings.format:  # they will stay whole
        shards = [Shard(source, settings.format, 0, None, source.size or 0) for source in bundle.sources]
    else:
        shards = [shard for source in bundle.sources for shard in plan_shards(source, settings, recognising)]
    if len(bundle.sources) > 1:
        return [Work(f"{bundle.part}/shard", shards)]
    return [Work(f"{bundle.part}/shard-{shard.start:015}-{shard.stop or 'end'}", [shard]) for shard in shards]
