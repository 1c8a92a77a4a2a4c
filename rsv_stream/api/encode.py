"""A corpus → a Parquet file with a vector for each document."""

import os
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import PurePath
from typing import Any, Unpack

from rsv_stream.corpus.batches import ReadReport
from rsv_stream.corpus.inputs import gather, no_text
from rsv_stream.corpus.metadata import Rows, row_of, rows_for
from rsv_stream.encoding.parquet import Fields, Found, without_local_folders, write_documents
from rsv_stream.encoding.parts import read_parts, scratch_beside
from rsv_stream.encoding.tasks import encode_corpus, worker_limit
from rsv_stream.errors import RsvError
from rsv_stream.messages import inform
from rsv_stream.model.model import load, stored_model
from rsv_stream.model.sentences import reading_settings
from rsv_stream.notebook import with_notebook_bar
from rsv_stream.outputs import output_file
from rsv_stream.remote import redact
from rsv_stream.runtime.executor import executor
from rsv_stream.settings.download import DownloadKeywords
from rsv_stream.settings.input import Default, InputKeywords
from rsv_stream.settings.keywords import lists_settings
from rsv_stream.settings.running import RunningKeywords

Location = str | os.PathLike[str]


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
        executor(reading, worker_limit(model, reading)) as tasks,
        scratch_beside(target, tasks, inputs.sources) as scratch,
    ):
        records, found = encode_corpus(tasks, model, inputs, reading, scratch), Found()
        for record in records:
            found.add(record["found"])
        ReadReport.total(record["notes"] for record in records).show()
        if not found.documents:
            raise no_text(names)
        rows = rows_for(reading, sorted(found.files))
        found.add(Found(kinds={name: {"str"} for row in rows.values() for name in row}))
        finished = partial(_finished, rows, lru_cache(without_local_folders(names)))
        write_documents(stream, read_parts(scratch, records), found, finished, model.dim, half, reading)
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
