"""A relation's pairs as a matrix between words that φ knows, and its split by query."""

import hashlib
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from rsv_stream.bilexical.features import Features
from rsv_stream.bilexical.matrices import Weights, embed
from rsv_stream.bilexical.measures import comparisons, pairwise_accuracy
from rsv_stream.bilexical.pairs import Pairs
from rsv_stream.errors import RsvError
from rsv_stream.sparse import Array

MIN_QUERIES = 10

_HELD_OUT = 5  # a fifth of the queries each for development and for the test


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
