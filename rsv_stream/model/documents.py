"""Text that is shown to a finished model: tokenises it as the corpus was, and sums its vectors.

`given` holds the settings that the caller names for this text, and `trained` those of the model.
"""

import dataclasses
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rsv_stream.corpus.batches import BOUNDARY, Batch, Segment, Text
from rsv_stream.corpus.in_memory import is_table
from rsv_stream.corpus.inputs import Inputs, Paths, gather
from rsv_stream.corpus.reading import Watcher, read_corpus
from rsv_stream.errors import RsvError
from rsv_stream.io.faults import ReadReport
from rsv_stream.method.finishing import to_length
from rsv_stream.method.text_vectors import sum_rows
from rsv_stream.model.phrases import join_phrases
from rsv_stream.model.stored import StoredModel
from rsv_stream.model.vectors import Floats, WordVectors
from rsv_stream.settings import Settings, flag, names_in
from rsv_stream.sparse import Array
from rsv_stream.store.parts import unpack
from rsv_stream.store.phrases import PhraseList

Sentences = str | os.PathLike[str] | Iterable[str | Sequence[str]]

_SEGMENT_SHARE = 0.3  # of its size in training, so that a query takes less memory

Document = str | Sequence[str]
Table = Callable[[Array], Array]  # gives a row for each packed token

_VALUES_AT_ONCE = 1 << 21


def read_sentences(
    model: StoredModel, sentences: Sentences | None, given: dict[str, Any]
) -> Iterator[Segment]:
    """Unlike in training, a string is always text. Only paths name files."""
    settings = reading_settings(model.settings, {"plain_format": model.plain_format, **given})
    first = sentences[0] if isinstance(sentences, list | tuple) and sentences else sentences
    if isinstance(first, os.PathLike) or isinstance(sentences, Paths) or settings.files_from:
        inputs = gather(sentences, settings)
    elif isinstance(sentences, bytes) or not (isinstance(sentences, Iterable) or is_table(sentences)):
        raise RsvError("sentences are a string, a list of strings or of token lists, or a pathlib.Path")
    else:
        inputs = Inputs.of_items([sentences] if isinstance(sentences, str) else sentences)
    notes = ReadReport()
    yield from segments_of(model.settings, inputs, settings, notes)
    notes.show()


def reading_settings(trained: dict[str, Any], given: dict[str, Any]) -> Settings:
    """The tokeniser is one that the caller names: a run never imports code by itself."""
    settings = Settings.of(given)
    for name in given.keys() - {"tokenizer", *settings.group("input")}:
        if name in trained and getattr(settings, name) != trained[name]:
            raise RsvError(f"{flag(name)} is {trained[name]} in this model: leave it out here")
    return dataclasses.replace(
        settings, **{name: trained[name] for name in names_in("tokens") if name != "tokenizer"}
    )


def segments_of(
    trained: dict[str, Any], inputs: Inputs, settings: Settings, notes: ReadReport
) -> Iterator[Segment]:
    read = read_corpus(inputs, settings, notes, _SEGMENT_SHARE, tokeniser_check(trained, settings))
    return (segment for _, segment in read)


def tokeniser_check(trained: dict[str, Any], settings: Settings) -> Watcher:
    """Refuses prose if the model has a tokeniser of its own that the caller did not name."""
    missing = None if settings.tokenizer else trained["tokenizer"]

    def checked(batch: Batch) -> Batch:
        if missing and isinstance(batch, Text) and not batch.tokenised:
            raise RsvError(
                "the model's text was split by a tokeniser that is imported only when it is named: "
                f"give --tokenizer {missing}, or give the sentences as tokens"
            )
        return batch

    return partial(map, checked)


class Sums(NamedTuple):
    """The summed vectors of consecutive documents. The last document may go on in the next `Sums`."""

    rest: Array  # the sum of the tokens that end the previous document
    sums: Array
    fields: Sequence[bytes]  # a JSON object for each document


def text_segments(
    texts: Iterable[Document], settings: Settings, trained: dict[str, Any], phrases: PhraseList
) -> Iterator[Segment]:
    return join_phrases(segments_of(trained, Inputs.of_items(texts), settings, ReadReport()), phrases)


def document_vectors(terms: Table, dim: int, segments: Iterable[Segment]) -> Floats:
    """A row of length 1 for each document, or of zeros for one without tokens."""
    rows = [to_length(part.sums, 1) for part in completed(document_sums(terms, segments))]
    return np.concatenate([np.empty((0, dim), np.float32), *rows])


def document_means(vectors: WordVectors, segments: Iterable[Segment]) -> Floats:
    """A row for each document. Unknown words count as `vectors.unknown`; no words at all give zeros."""

    def with_count(packed: Array) -> Array:
        tokens = unpack(packed)
        return np.column_stack([vectors.lookup(tokens), np.ones(len(tokens), np.float32)])

    parts = completed(document_sums(with_count, segments))
    rows = [part.sums[:, :-1] / np.maximum(part.sums[:, -1:], 1) for part in parts]
    return np.concatenate([np.empty((0, vectors.dim), np.float32), *rows])


def document_sums(table_of: Table, segments: Iterable[Segment]) -> Iterator[Sums]:
    for segment in segments:
        table, fields = table_of(segment.types), segment.documents.filled()
        table[BOUNDARY] = 0
        edges = np.append(segment.documents.starts, len(segment.tokens)).astype(np.int64)
        rest = sum_rows(table, segment.tokens, np.array([0, edges[0]]))[0]
        step = max(1, _VALUES_AT_ONCE // table.shape[1])
        for first in range(0, max(1, len(fields)), step):
            sums = sum_rows(table, segment.tokens, edges[first : first + step + 1])
            yield Sums(rest, sums, fields[first : first + step])
            rest = np.zeros_like(rest)
        del table  # before the next is made


def completed(parts: Iterable[Sums]) -> Iterator[Sums]:
    """Adds each part's `rest` to the document that it ends, and yields parts whose documents are whole."""
    held = None
    for part in parts:
        if held is not None:
            held.sums[-1] += part.rest
        if len(part.sums):
            if held is not None:
                yield held
            held = part
    if held is not None:
        yield held


def checked_texts(texts: Iterable[Document]) -> Iterator[Document]:
    """Refuses a single string or a whole table, which would be read as its characters or column names."""
    if isinstance(texts, str | bytes | os.PathLike):
        raise RsvError("give a list of texts, not a single text or path")
    if hasattr(texts, "columns") or getattr(texts, "shape", ())[1:] == (1,):
        raise RsvError("give one column of texts, such as table['text'], not a table")
    return (text if isinstance(text, str) else _tokens(text, number) for number, text in enumerate(texts, 1))


def _tokens(text: object, number: int) -> list[str]:
    tokens: list[Any] = list(text) if isinstance(text, Iterable) and not isinstance(text, dict) else [text]
    if not all(issubclass(kind, str) for kind in set(map(type, tokens))):
        raise RsvError(f"text {number} ({type(text).__name__}) is neither a string nor a list of strings")
    return tokens
