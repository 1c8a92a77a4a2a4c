"""A relation's pairs with their words' features φ, their split by query, and how a form W is scored."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from rsv_stream.bilexical.likelihood import Factors, Weights, blocks, embed, without_zeros
from rsv_stream.bilexical.pairs import Pairs
from rsv_stream.errors import RsvError
from rsv_stream.limits import Limits
from rsv_stream.model.model import Model, stored_model
from rsv_stream.model.vectors import WordVectors
from rsv_stream.sparse import Array
from rsv_stream.store.parts import StoredCounts
from rsv_stream.store.run import Run

BAG_SIZE = 2000

_BLOCK_WORDS = 1 << 15
MIN_QUERIES = 10

_HELD_OUT = 5  # a fifth of the queries each for development and for the test


class Features(ABC):
    """Read in blocks, since only the relation's own words need to be in memory."""

    vocabulary: WordVectors
    width: int

    @abstractmethod
    def _blocks(self) -> Iterator[tuple[int, Any]]:
        """Rows of any length, dense or sparse, each block with the number of its first word."""

    def take(self, words: Array) -> Array:
        """These words' rows, dense."""
        taken = np.zeros((len(words), self.width), np.float32)
        for first, block in self._blocks():
            inside = (first <= words) & (words < first + block.shape[0])
            rows = _unit(block[words[inside] - first])
            taken[inside] = rows.toarray() if scipy.sparse.issparse(rows) else rows
        return taken

    def times(self, matrix: Array) -> Array:
        """φ times a matrix, for every word. One that was only given has no counts, and gets zeros."""
        product = np.zeros((len(self.vocabulary), matrix.shape[1]), np.float32)
        for first, block in self._blocks():
            product[first : first + block.shape[0]] = _unit(block) @ matrix
        return product


class VectorFeatures(Features):
    def __init__(self, vectors: WordVectors) -> None:
        if not np.isfinite(vectors.vectors).all():
            word = vectors.words[int(np.isfinite(vectors.vectors).all(axis=1).argmin())]
            raise RsvError(f"the vector of {word!r} holds a value that is not a finite number: remove it")
        self.vocabulary, self.width = vectors, vectors.dim

    def _blocks(self) -> Iterator[tuple[int, Any]]:
        for first in range(0, len(self.vocabulary), _BLOCK_WORDS):
            yield first, self.vocabulary.vectors[first : first + _BLOCK_WORDS]


class BagOfWords(Features):
    """A word's counts with the most frequent contexts."""

    def __init__(self, run: Run, size: int = BAG_SIZE) -> None:
        self.vocabulary = model = Model(run)
        part = run.need(run.root()["model"]).get("counts")
        if part is None or run.record(part) is None:
            raise RsvError(
                f"{run.name} no longer holds its counts, which --bag-of-words needs: train it anew"
            )
        self._counts = StoredCounts(run, part)
        self.context: tuple[str, int] = (model.settings["context"], model.settings["window"])
        self._contexts = stored_model(model).contexts.size
        totals = np.zeros(self._contexts)
        for _, rows in self._counts.blocks():
            totals += np.bincount(rows.indices, rows.data, self._contexts)
        self.width = min(size, int(np.count_nonzero(totals)))
        self._columns = np.argsort(-totals, kind="stable")[: self.width]

    def _blocks(self) -> Iterator[tuple[int, Any]]:
        for first, rows in self._counts.blocks():
            arrays = (rows.data.astype(np.float32), rows.indices, rows.indptr)
            yield first, scipy.sparse.csr_array(arrays, (rows.height, self._contexts))[:, self._columns]


def _unit(rows: Any) -> Any:
    """A row of zeros stays as it is."""
    rows = rows.astype(np.float64)
    lengths = np.sqrt((rows * rows).sum(axis=1))
    return scipy.sparse.diags_array(1 / np.where(lengths > 0, lengths, 1)) @ rows


class Queries(NamedTuple):
    """Some queries' features, those of all candidates, and the SciPy CSR counts between them."""

    features: Array
    candidates: Array
    counts: Any

    def accuracy(self, weights: Weights) -> float:
        return pairwise_accuracy(*embed(weights, self.features, self.candidates), self.counts)


class Split(NamedTuple):
    train: Queries
    development: Queries
    test: Queries


@dataclass(frozen=True)
class Dataset:
    everything: Queries
    query_words: list[str]
    query_rows: Array  # in φ, rising
    candidate_rows: Array
    unknown_share: float
    rare_share: float

    def split(self, seed: int) -> Split:
        """Ordered by a hash of the word, so that other vectors and more pairs leave most queries in place."""
        digests = [hashlib.sha256(f"{seed} {word}".encode()).digest() for word in self.query_words]
        order = np.array(sorted(range(len(digests)), key=digests.__getitem__))
        size = len(order) // _HELD_OUT
        features, candidates, counts = self.everything
        parts = map(np.sort, (order[2 * size :], order[size : 2 * size], order[:size]))
        split = Split(*(Queries(features[rows], candidates, counts[rows]) for rows in parts))
        if not all(comparisons(part.counts) for part in split):
            raise RsvError(
                f"too few pairs: the queries occur with all {len(candidates)} candidates, which leaves "
                "nothing to tell apart. Give pairs with more kinds of candidate"
            )
        return split


def build_dataset(pairs: Pairs, features: Features, max_words: int) -> Dataset:
    found = map(features.vocabulary.find, pairs.words)
    rows = np.array([-1 if row is None else row for row in found], np.int64)
    queries, candidates, counts = rows[pairs.counts.row], rows[pairs.counts.col], pairs.counts.data
    known = (queries >= 0) & (candidates >= 0)
    kept = known.copy()
    for side in (queries, candidates):
        kept[known] &= _among_commonest(side[known], counts[known], max_words)
    query_rows, query_ids = np.unique(queries[kept], return_inverse=True)
    candidate_rows, candidate_ids = np.unique(candidates[kept], return_inverse=True)
    unknown_share, rare_share = (float(counts[lost].sum() / counts.sum()) for lost in (~known, known & ~kept))
    if len(query_rows) < MIN_QUERIES or len(candidate_rows) < 2:
        raise RsvError(
            f"too few pairs: tailoring needs {MIN_QUERIES} different queries and 2 candidates, and these "
            f"have {len(query_rows)} and {len(candidate_rows)}"
            + (f" once the {unknown_share:.0%} with unknown words are dropped" if unknown_share else "")
            + (". Give vectors that know these words" if unknown_share > 0.5 else ". Give more pairs")
        )
    taken = np.split(features.take(np.concatenate([query_rows, candidate_rows])), [len(query_rows)])
    everything = Queries(
        taken[0], taken[1], scipy.sparse.csr_array((counts[kept], (query_ids, candidate_ids)))
    )
    words = [features.vocabulary.words[row] for row in query_rows.tolist()]
    return Dataset(everything, words, query_rows, candidate_rows, unknown_share, rare_share)


def _among_commonest(words: Array, counts: Array, most: int) -> Array:
    return np.isin(words, np.argsort(-np.bincount(words, counts), kind="stable")[:most])


def pairwise_accuracy(queries: Array, candidates: Array, counts: Any, limits: Limits = Limits()) -> float:
    """The share of (observed, unobserved) candidates, over all queries, with the observed one strictly ahead.

    A score is the inner product of a row of `queries` and one of `candidates`; `counts` is SciPy CSR.
    """
    right = 0
    for rows in blocks(counts.shape, limits):
        for query, scores in enumerate(queries[rows] @ candidates.T, rows.start):
            partners = counts.indices[counts.indptr[query] : counts.indptr[query + 1]]
            observed = scores[partners]
            scores[partners] = np.inf
            scores.sort()
            right += int(np.searchsorted(scores, observed).sum())
    return right / comparisons(counts)


def comparisons(counts: Any) -> int:
    observed = np.diff(counts.indptr).astype(np.int64)
    return int(observed @ (counts.shape[1] - observed))


def operations(weights: Weights, queries: Array, candidates: Array) -> int:
    """Multiply-adds to score all candidates for a mean query, with the candidate side computed beforehand."""
    if isinstance(weights, Factors):
        return round(weights.rank * (int(np.count_nonzero(queries)) / len(queries) + len(candidates)))
    matrix, queries, candidates = without_zeros(weights, queries, candidates)
    used = np.count_nonzero(queries, axis=0) / len(queries)
    return round(float(used @ np.count_nonzero(matrix @ candidates.T, axis=1)))


def unsupervised_accuracy(split: Split) -> float:
    """W = I."""
    return pairwise_accuracy(*split.test)


def unsupervised_operations(split: Split) -> int:
    features, candidates, _ = split.test
    return operations(np.eye(features.shape[1], dtype=features.dtype), features, candidates)


def frequency_accuracy(split: Split) -> float:
    """Every query ranks the candidates by how often they occur in training."""
    frequencies = split.train.counts.sum(axis=0)[:, None]
    return pairwise_accuracy(np.ones((len(split.test.features), 1)), frequencies, split.test.counts)


def singular_directions(split: Split) -> Array:
    """The right singular vectors of the relation's rows of φ, as columns, largest first."""
    parts = [split.train.candidates, *(part.features for part in split)]
    gram = sum((rows.T @ rows).astype(np.float64) for rows in parts)
    return np.asarray(np.linalg.eigh(gram)[1][:, ::-1])


def projection(directions: Array, rank: int) -> Factors:
    """W = I after projecting φ to so many dimensions."""
    return Factors(directions[:, :rank], directions[:, :rank])
