"""A corpus → a Parquet file with a vector for each document.

Each task adds up the word vectors of its documents. The sums may not fit in memory, so they wait in a scratch
store until the types of all columns are known, and are then written in order.
"""

import dataclasses
import os
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import starmap
from pathlib import Path, PurePath
from typing import IO, Any, Unpack

import numpy as np
import orjson
import pyarrow as pa
from pyarrow import parquet

from rsv_stream.corpus.batches import Owners, Segment
from rsv_stream.corpus.inputs import Inputs, gather, no_text
from rsv_stream.corpus.items import as_text, fields_line
from rsv_stream.corpus.metadata import Rows, files_in, row_of, rows_for, source_among
from rsv_stream.corpus.reading import Progress, read_segments
from rsv_stream.errors import RsvError
from rsv_stream.io import remote
from rsv_stream.io.faults import ReadReport
from rsv_stream.io.outputs import STANDARD_OUTPUT, output_file
from rsv_stream.io.remote import redact
from rsv_stream.io.sources import Source
from rsv_stream.messages import inform
from rsv_stream.method.finishing import to_length
from rsv_stream.model.documents import Sums, completed, document_sums, reading_settings, tokeniser_check
from rsv_stream.model.model import Model, load, model_terms, stored_model
from rsv_stream.model.phrases import join_phrases
from rsv_stream.model.terms import Terms
from rsv_stream.run.jobs import seen_by_workers
from rsv_stream.runtime import memory
from rsv_stream.runtime.executor import ThreadTasks, executor
from rsv_stream.runtime.progress import metered, with_notebook_bar
from rsv_stream.runtime.tasks import Step, Tasks
from rsv_stream.settings import RunningKeywords, Settings, lists_settings
from rsv_stream.settings.input import Default, DownloadKeywords, InputKeywords
from rsv_stream.stages.read import Work, bundles_in_order, map_shards
from rsv_stream.stages.subwords import MOST_NGRAMS
from rsv_stream.store.run import Record, Run

Fields = dict[str, Any]

_BATCH = 65_536  # values; at the default of 1,024, writing vectors takes twice as long

_PART_BYTES = 1 << 22

_LABEL = "encoding"
_SEGMENT_SHARE = 2 / 3  # of a segment's size in training, to leave room for its words' vectors
_PARTS_HELD = 60_000_000  # bytes of sums on their way to the scratch store

_terms: dict[str, Terms] = {}  # by the model's part, so that each process makes them once
_terms_lock = threading.Lock()


Location = str | os.PathLike[str]


@dataclass
class Found:
    """What must be known of all the documents before the first is written."""

    documents: int = 0
    kinds: dict[str, set[str]] = field(default_factory=dict)  # by field, the kinds of its values
    files: set[str] = field(default_factory=set)  # only with --metadata

    def note(self, part: Sums) -> Sums:
        self.documents += len(part.fields)
        for document in _parsed(list(dict.fromkeys(part.fields))):
            for name, value in document.items():
                if name not in self.kinds:
                    self.kinds[name] = set()
                if value is not None:
                    self.kinds[name].add(_kind(value))
        return part

    def add(self, other: "Found") -> None:
        self.documents += other.documents
        self.files |= other.files
        for name, kinds in other.kinds.items():
            self.kinds.setdefault(name, set()).update(kinds)


class _Keywords(InputKeywords, DownloadKeywords, RunningKeywords, total=False):
    pass


@lists_settings("input", "download", "running", "python")
def encode(
    run: Location,
    corpus: Any,
    output: Location,
    *,
    half: bool = False,
    tokenizer: str | None = None,
    **settings: Unpack[_Keywords],
) -> int:
    """Write a vector for each document of a corpus into a Parquet file, whole or not at all.

    The vectors are those of `Model.encode`. The columns are ``id``, ``file``, the documents' fields and
    ``vector``. In plain text each line is a document, unless `document` says otherwise.

    Parameters
    ----------
    run : str or path
        The run whose model is used.
    corpus : path, list of paths, iterable, table, Dask bag or None
        In any form and format that `train` takes. None goes with `files_from`.
    output : str or path
        A local name or a URL. Only `overwrite` replaces an input, or a file that we did not write.
    half : bool
        Write float16.
    tokenizer : str, optional
        The run's own ``module:function``, if it has one. It is imported only when it is named.

    Returns
    -------
    int
        The number of documents.

    Examples
    --------
    >>> import rsv_stream
    >>> documents = rsv_stream.encode("wiki.zarr", "more", "articles.parquet", document="paragraph")
    """
    target = os.fspath(output).removeprefix("file://")
    if PurePath(redact(target)).suffix.lower() not in ("", ".parquet", ".pq"):
        raise RsvError(f"this writes Parquet: give {redact(target)} the ending .parquet")
    model = load(run)
    usual = {"document": Default("line"), "plain_format": stored_model(model).plain_format}
    given: dict[str, Any] = {**usual, "optional_fields": ("id",), "tokenizer": tokenizer, **settings}
    reading = reading_settings(model.settings, given)
    inputs = gather(corpus, reading, run)
    names = [source.name for source in inputs.sources]
    read = [*names, *filter(None, [reading.files_from, reading.metadata]), *stored_model(model).inputs()]
    with (
        with_notebook_bar(reading) as reading,
        output_file(target, inputs=read, overwrite=reading.overwrite) as stream,
        executor(reading, memory.worker_limit(_step(model, reading), 1)) as tasks,
        _scratch_beside(target, tasks, inputs.sources) as scratch,
    ):
        records, found = _encode_corpus(tasks, model, inputs, reading, scratch), Found()
        for record in records:
            found.add(record["found"])
        ReadReport.total(record["notes"] for record in records).show()
        if not found.documents:
            raise no_text(names)
        rows = rows_for(reading, sorted(found.files))
        found.add(Found(kinds={name: {"str"} for row in rows.values() for name in row}))
        finished = partial(_finished, rows, lru_cache(_without_local_folders(names)))
        _write_documents(stream, _read_parts(scratch, records), found, finished, model.dim, half, reading)
    if not reading.quiet:
        inform(f"{target}: {found.documents:,} documents × {model.dim} dimensions")
    return found.documents


def _finished(rows: Rows, shortened: Callable[[str], str], fields: Fields) -> Fields:
    """With its file's row, which replaces any field of the same name but the document's id."""
    if not isinstance(file := fields["file"], str):
        return fields
    row = rows and row_of(rows, file)
    own_id = {"id": fields["id"]} if row and "id" in fields else {}
    return {**fields, **(row or {}), **own_id, "file": shortened(file)}


def _encode_corpus(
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
    """One task: reads its shards, and leaves a sum for each document in the scratch store."""
    notes, found = ReadReport(), Found()
    check = tokeniser_check(model.settings, settings)
    read = read_segments(work.shards, settings, notes, progress, _SEGMENT_SHARE, check)
    segments = join_phrases(starmap(partial(_with_files, found, settings), read), stored_model(model).phrases)
    parts = _write_parts(scratch, work.key, map(found.note, document_sums(_terms_of(model), segments)))
    return {"parts": parts, "found": found, "notes": notes}


def _with_files(found: Found, settings: Settings, owners: Owners, segment: Segment) -> Segment:
    """Gives each document the field `file`, unless it has its own."""
    if settings.metadata:
        found.files |= files_in(owners, segment.documents)
    files = [line for name, count in owners for line in [fields_line({"file": name})] * count]
    return dataclasses.replace(segment, documents=segment.documents.with_fields(files))


def _terms_of(model: Model) -> Terms:
    with _terms_lock:
        if (part := stored_model(model).part) not in _terms:
            _terms[part] = model_terms(model)
        return _terms[part]


def _forget_terms() -> None:
    _terms.clear()


def _kind(value: Any) -> str:
    """Numbers are told apart by the columns that can hold them exactly."""
    if type(value) is int:
        return "int" if abs(value) <= 2**53 else "long" if value < 2**63 else "str"
    if type(value) is float:
        return "whole float" if value.is_integer() and abs(value) <= 2**53 else "float"
    return type(value).__name__


def _column_type(kinds: set[str]) -> Any:
    if kinds == {"bool"}:
        return pa.bool_()
    if kinds == {"int"} or ("long" in kinds and kinds <= {"int", "long", "whole float"}):
        return pa.int64()
    return pa.float64() if kinds and kinds <= {"int", "float", "whole float"} else pa.string()


def _without_local_folders(names: Sequence[str]) -> Callable[[str], str]:
    """Shortens the names of these sources, and of their members, so that they tell nothing of this machine.

    They start below the folder that all have in common. If that is the root, they keep only as many
    folders as tell them apart.
    """
    paths = {name: PurePath(name).parts[1:] for name in names if PurePath(name).is_absolute()}
    common = len(PurePath(os.path.commonpath(map(os.path.dirname, paths))).parts) - 1 if paths else 0
    start = common or -1
    while len({parts[start:] for parts in paths.values()}) < len({*paths.values()}):
        start -= 1
    short = {as_text(name): as_text("/".join(parts[start:])) for name, parts in paths.items()}

    def shortened(name: str) -> str:
        source = source_among(short, name)
        return short[source] + name[len(source) :] if source else name

    return shortened


def _write_documents(
    stream: IO[bytes],
    parts: Iterable[Sums],
    found: Found,
    finished: Callable[[Fields], Fields],
    dim: int,
    half: bool,
    settings: Settings,
) -> None:
    """`finished` gives a document's fields as they are written. Documents without any id are numbered."""
    kinds = found.kinds
    if "vector" in kinds:
        raise RsvError("the column `vector` is for the result: leave that name out of --fields or --metadata")
    numbered = not kinds.get("id")
    types = {name: _column_type(kinds[name]) for name in kinds if name != "id"}
    types = {"id": pa.int64() if numbered else _column_type(kinds["id"]), **types}
    number = np.float16 if half else np.float32
    schema = pa.schema(types | {"vector": pa.list_(pa.from_numpy_dtype(number), dim)})
    # Vectors do not compress, and no query filters by their range.
    options = {"use_dictionary": list(types), "write_statistics": list(types), "write_batch_size": _BATCH}
    done = 0
    with (
        metered("writing", found.documents, "documents", settings) as report,
        parquet.ParquetWriter(
            stream, schema, compression=dict.fromkeys(types, "snappy"), **options
        ) as writer,
    ):
        for part in completed(parts):
            count = len(part.fields)
            # Equal fields are parsed once. In plain text, all the documents of a file have the same.
            distinct = {line: row for row, line in enumerate(dict.fromkeys(part.fields))}
            documents = list(map(finished, _parsed(list(distinct))))
            rows = np.fromiter(map(distinct.get, part.fields), np.int64, count)
            columns = {name: _column(documents, name, types[name]).take(rows) for name in kinds}
            if numbered:
                columns["id"] = np.arange(done, done + count)
            vectors = to_length(part.sums, 1).astype(number, copy=False)
            columns["vector"] = pa.FixedSizeListArray.from_arrays(vectors.ravel(), dim)
            writer.write_table(pa.table(columns, schema=schema))
            done += count
            report(count)


def _parsed(fields: Sequence[bytes]) -> list[Fields]:
    documents: list[Fields] = orjson.loads(b"[%b]" % b",".join(fields))
    return documents


def _column(documents: list[Fields], name: str, kind: Any) -> Any:
    """In a column of text, any other value stands as its JSON."""
    values = [document.get(name) for document in documents]
    if kind == pa.string():
        values = [v if v is None or isinstance(v, str) else orjson.dumps(v).decode() for v in values]
    elif kind == pa.int64():
        values = [int(value) if type(value) is float else value for value in values]
    return pa.array(values, kind)


@contextmanager
def _scratch_beside(target: str, tasks: Tasks, sources: Sequence[Source]) -> Iterator[Run]:
    """A scratch store beside the target: a cluster's workers can see it, and its disk has room."""
    name = f".rsv-{uuid.uuid4().hex}.partial"
    if remote.is_url(target):
        parent = target.rpartition("/")[0]
    elif target == STANDARD_OUTPUT or target.startswith("/dev/"):
        parent = tempfile.gettempdir()
    else:
        parent = str(Path(remote.local_path(target)).absolute().parent)
    scratch = Run(f"{parent}/{name}")
    try:
        with nullcontext() if isinstance(tasks, ThreadTasks) else seen_by_workers(tasks, scratch, sources):
            yield scratch
    finally:
        with suppress(RsvError):
            Run(parent).folder.remove(name)


def _write_parts(scratch: Run, key: str, sums: Iterable[Sums]) -> list[str]:
    """Store one task's sums, with small ones joined. Returns the keys of the parts."""
    keys: list[str] = []
    for part in _joined(sums):
        fields = np.frombuffer(b"\n".join(part.fields), np.uint8)
        keys.append(f"{key}/part-{len(keys):06}")
        scratch.write_arrays(keys[-1], {"sums": np.vstack([part.rest, part.sums]), "fields": fields})
    return keys


def _read_parts(scratch: Run, records: Sequence[Record]) -> Iterator[Sums]:
    """Each part is removed once it is read, so the scratch shrinks as the target grows."""
    for key in (key for record in records for key in record["parts"]):
        sums, fields = scratch.read(f"{key}/sums"), scratch.read(f"{key}/fields")
        scratch.folder.remove(key)
        yield Sums(sums[0], sums[1:], fields.tobytes().splitlines())


def _joined(sums: Iterable[Sums]) -> Iterator[Sums]:
    """Joins small parts. Each one's `rest` belongs to the last document before it."""
    waiting: list[Sums] = []
    size = 0
    for part in sums:
        if waiting:
            (waiting[-1].sums[-1] if len(waiting[-1].sums) else waiting[-1].rest)[:] += part.rest
        if len(part.sums) or not waiting:
            waiting.append(part)
        size += part.sums.nbytes + sum(map(len, part.fields))
        if size >= _PART_BYTES:
            yield _concatenated(waiting)
            waiting, size = [], 0
    if waiting:
        yield _concatenated(waiting)


def _concatenated(parts: list[Sums]) -> Sums:
    fields = [line for part in parts for line in part.fields]
    return Sums(parts[0].rest, np.concatenate([part.sums for part in parts]), fields)
