"""Adds up a vector for each token of each document. The text is tokenised by the same code as a corpus."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from rsv_stream.corpus.batches import BOUNDARY, Segment
from rsv_stream.corpus.inputs import Inputs
from rsv_stream.errors import RsvError
from rsv_stream.io.faults import ReadReport
from rsv_stream.method.finishing import to_length
from rsv_stream.method.text_vectors import sum_rows
from rsv_stream.model.phrases import join_phrases
from rsv_stream.model.sentences import segments_of
from rsv_stream.model.vectors import Floats, WordVectors
from rsv_stream.settings import Settings
from rsv_stream.sparse import Array
from rsv_stream.store.parts import unpack
from rsv_stream.store.phrases import PhraseList

Document = str | Sequence[str]
Table = Callable[[Array], Array]  # gives a row for each packed token

_VALUES_AT_ONCE = 1 << 21


class Sums(NamedTuple):
    """Of documents that follow one another. The last may go on in the next `Sums`."""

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
    """The parts that hold documents, each once its last document is whole."""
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
    """Refuse what could be iterated over, but not as the user means."""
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
