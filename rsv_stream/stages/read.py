"""sources → stored token ids. Text is read and tokenised here, once; `corpus/reading.py` tells the whole way.

`map_shards` cuts the corpus into tasks: small files are bundled, and large ones are cut into shards. Each
task runs `_store`. The rows of `--metadata` are added afterwards, so changing them reads no text.
"""

import dataclasses
import os
import uuid
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import dask.bag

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
from rsv_stream.corpus.reading import Progress, Shard, needs_no_plan, plan_shards, read_segments, whole_shard
from rsv_stream.errors import RsvError
from rsv_stream.io.faults import ReadReport
from rsv_stream.io.sources import Source, has_changed
from rsv_stream.io.urls import is_by_address
from rsv_stream.messages import warn
from rsv_stream.method.contexts import SYNTACTIC_KINDS
from rsv_stream.runtime import memory
from rsv_stream.runtime.progress import metered
from rsv_stream.runtime.stage import Job
from rsv_stream.runtime.tasks import Step, Tasks, advance, reporting
from rsv_stream.settings import Settings
from rsv_stream.settings.recorded import fingerprinted
from rsv_stream.stages.segments import store_segments, summarise
from rsv_stream.store.arrays import DamageError
from rsv_stream.store.corpus import StoredCorpus, StoredSegment, StoredText, read_documents
from rsv_stream.store.run import Record, Run, part_name

Result = TypeVar("Result")

_FEW_FILES = 64  # so many small files are not worth bundling
_LEAST_FILE_WEIGHT = 16_000  # opening a file costs about as much as reading this many bytes


@dataclass(frozen=True)
class Bundle:
    """One source, or small ones that one task reads. In a run, each bundle is one stored text."""

    part: str
    sources: list[Source]
    items: Any = None  # text from Python, as in `Inputs`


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
    step = Step("reading the text", memory.reading(job.settings.limits))
    results = map_shards(job.tasks, partial(_store, job.run, job.settings), wanted, job.settings, step)
    records = [record for own in results for record in own]
    if reused := sum(record.get("reused", 0) for record in records):
        job.say(f"read: reused {reused:,} of {len(records):,} shards")
    for hint in _notes(records).hints:
        warn(hint)
    finish = partial(job.run.write, record={})  # by the workers, since there may be one for each file
    job.tasks.map(finish, [bundle.part for bundle in wanted], step.alone())
    return [_text(job, bundle, own) for bundle, own in zip(wanted, results, strict=True)]


def _store(run: Run, settings: Settings, work: Work, progress: Progress) -> Record:
    """One task: reads its shards and stores their token ids, unless an earlier command did."""
    record = run.record(work.key)
    if record and _acceptable(record["notes"]["skipped"], settings):
        return {**record, "reused": True}
    notes = ReadReport()
    segments = read_segments(work.shards, settings, notes, progress)
    return run.write(work.key, store_segments(run, work.key, segments, notes, settings.limits))


def _acceptable(skipped: int, settings: Settings) -> bool:
    """Text from which bad records were skipped is reused only under `--on-error skip`."""
    return not skipped or settings.on_error == "skip"


def _notes(records: Sequence[Record]) -> ReadReport:
    return ReadReport.total(ReadReport(**record["notes"]) for record in records)


def _text(job: Job, bundle: Bundle, records: Sequence[Record]) -> StoredText:
    """Sums up the records of a bundle's tasks."""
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
    notes, settings = _notes(records), job.settings.group("input")
    return StoredText(
        bundle.part, settings, sources, segments, notes.skipped, notes.problems, notes.languages
    )


def bundles(sources: Sequence[Source], settings: Settings, items: Any = None) -> list[Bundle]:
    """A bundle for each source, except that many small files share bundles, to keep stored objects few."""
    if items is not None:
        return [replace(bundle(list(sources), settings), items=items)]
    small = [
        source
        for source in sources
        if source.stamp and source.size is not None and source.size < settings.shard_size / 8
    ]
    shared = set(small if len(small) > _FEW_FILES else ())
    groups = [[source] for source in sources if source not in shared]
    groups += _grouped([source for source in small if source in shared], settings.shard_size / 2)
    return [bundle(group, settings) for group in groups]


def bundle(sources: list[Source], settings: Settings) -> Bundle:
    identities = [(source.name, source.stamp or uuid.uuid4().hex) for source in sources]
    # --on-error changes what a sound file gives only with tree contexts, which skip sentences without a tree.
    reading = settings.group("input", "tokens") | {"on_error": skips_trees(settings)}
    return Bundle(part_name("text", identities, fingerprinted(reading)), sources)


def bundles_in_order(inputs: Inputs, settings: Settings) -> list[Bundle]:
    """For a job that keeps no text: small files share a task only where they follow one another."""
    groups: list[list[Source]] = []
    total, most = 0, max(settings.shard_size // 4, 1)
    for source in inputs.sources:
        size = most if source.once or source.size is None else max(source.size, _LEAST_FILE_WEIGHT)
        if not groups or total + size > most:
            groups.append([])
            total = 0
        groups[-1].append(source)
        total += size
    return [Bundle(f"task-{number:06}", group, inputs.items) for number, group in enumerate(groups)]


def skips_trees(settings: Settings) -> bool:
    return settings.on_error == "skip" and settings.context in SYNTACTIC_KINDS


def _grouped(sources: Sequence[Source], typical: float) -> Iterator[list[Source]]:
    """A hash of the name decides where a group ends, so that one changed file changes only its own group."""
    group: list[Source] = []
    total = 0
    for source in sources:
        weight = max(source.size or 0, _LEAST_FILE_WEIGHT)
        group.append(source)
        total += weight
        if total >= 2 * typical or zlib.crc32(os.fsencode(source.name)) < 2**32 * weight / typical:
            yield group
            group, total = [], 0
    if group:
        yield group


def plan(tasks: Tasks, wanted: Sequence[Bundle], settings: Settings) -> list[list[Work]]:
    """Each bundle's tasks. Planning looks into the files, so it is spread over the workers too."""
    task = partial(_plan, settings)
    if all(needs_no_plan(source, settings) for bundle in wanted for source in bundle.sources):
        return list(map(task, wanted))
    return tasks.map(task, wanted, Step("planning", memory.reading(settings.limits) // 4))


def _plan(settings: Settings, bundle: Bundle) -> list[Work]:
    part, sources = bundle.part, bundle.sources
    if bundle.items is not None:
        return [_items_work(part, sources[0], 0, bundle.items)]
    if len(sources) == 1:
        shards = plan_shards(sources[0], settings)
        return [Work(f"{part}/shard-{shard.start:015}-{shard.stop or 'end'}", [shard]) for shard in shards]
    if ":" in settings.format:  # a user's reader may count on its own plan
        return [Work(f"{part}/shard", [shard for each in sources for shard in plan_shards(each, settings)])]
    return [Work(f"{part}/shard", [whole_shard(source, settings) for source in sources])]


def map_shards(
    tasks: Tasks,
    task: Callable[[Work, Progress], Result],
    wanted: Sequence[Bundle],
    settings: Settings,
    step: Step,
) -> list[list[Result]]:
    """Cut the bundles into tasks and run them. Returns each bundle's results, in the order of its text."""
    if wanted and isinstance(bag := wanted[0].items, dask.bag.Bag):
        step = replace(step, sizes=[0] * bag.npartitions, unit="B")
        on_partition = partial(_on_partition, task, wanted[0].part, wanted[0].sources[0])
        return [tasks.map_partitions(on_partition, bag, step)]
    planned = plan(tasks, wanted, settings)
    works = [work for own in planned for work in own]
    spread = [work for work in works if not work.shards[0].source.once]
    # Progress is in files where their sizes will be known only as they are read.
    by_files = any(is_by_address(shard.source.stamp) for work in spread for shard in work.shards)
    sizes = [sum(1 if by_files else shard.size for shard in work.shards) for work in spread]
    step = replace(step, sizes=sizes, unit="files" if by_files else "B")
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
    listed = job.tasks.map(partial(files_in, job.run), corpus.texts, step)
    files = [file for own in listed for file in own]
    if table:
        given = {source.name for source in job.sources if adding}
        rows = (rows if adding else {}) | rows_of_files(table, files, given)
    warn_of_files_without_row(rows, files, table)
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


def files_in(run: Run, text: StoredText) -> list[str]:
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
