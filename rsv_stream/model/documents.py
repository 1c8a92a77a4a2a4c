"""The mean word vector of each document, tokenised by the same compiled code as a corpus."""

import dataclasses
import secrets
import string
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from scipy import sparse

from rsv_stream.corpus.batches import BOUNDARY, Notes, Segment, Text
from rsv_stream.corpus.encoder import encode
from rsv_stream.corpus.shards import read_items
from rsv_stream.corpus.tokens.plugin import tokenised_by
from rsv_stream.model.vectors import Floats, WordVectors
from rsv_stream.settings import Settings
from rsv_stream.store.words import unpack

Document = str | Sequence[str]

_MOST_TOKENS, _MOST_TYPES = 2_000_000, 100_000  # in a segment, which holds a vector for each type


def document_means(vectors: WordVectors, documents: Sequence[Document], settings: Settings) -> Floats:
    """A row for each document. Unknown words count as `vectors.unknown`; no words at all give zeros."""
    if settings.tokenizer:  # it might split or drop the divider, so it goes first
        documents = [_tokens(document, settings.tokenizer, settings) for document in documents]
        settings = dataclasses.replace(settings, tokenizer=None)
    # The encoder knows only sentences, so a word that no text holds marks where each document ends.
    divider = "".join(secrets.choice(string.ascii_lowercase) for _ in range(24))
    batches = read_items(_divided(documents, divider), settings, Notes())
    sums, sizes = np.zeros((len(documents) + 1, vectors.dim)), np.zeros(len(documents) + 1)
    done = 0
    for segment in encode(batches, settings, Notes(), _MOST_TOKENS, _MOST_TYPES):
        types = unpack(segment.types)
        bags = _bags(segment, len(types), types.index(divider) if divider in types else -1)
        sums[done : done + bags.shape[0]] += bags @ vectors.lookup(types)
        sizes[done : done + bags.shape[0]] += np.diff(bags.indptr)
        done += bags.shape[0] - 1  # the last one may go on
    return np.asarray(sums / np.maximum(sizes, 1)[:, None], np.float32)[:-1]


def _tokens(document: Document, tokenizer: str, settings: Settings) -> list[str]:
    batches = tokenised_by(tokenizer, read_items([document], settings, Notes()))
    return [token.decode() for batch in batches if isinstance(batch, Text) for token in batch.data.split()]


def _divided(documents: Iterable[Document], divider: str) -> Iterator[Document]:
    for document in documents:
        yield document
        yield divider if isinstance(document, str) else [divider]  # of one kind, they share a batch


def _bags(segment: Segment, types: int, divider: int) -> sparse.csr_array:
    """A row for each stretch between dividers, with a 1 for each of its words."""
    tokens = segment.tokens[segment.tokens != BOUNDARY].astype(np.int64)
    ends = np.flatnonzero(tokens == divider)
    words = np.delete(tokens, ends)
    indptr = np.concatenate([[0], ends - np.arange(len(ends)), [len(words)]])
    return sparse.csr_array((np.ones(len(words)), words, indptr), (len(ends) + 1, types))
