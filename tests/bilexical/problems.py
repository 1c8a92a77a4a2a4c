"""Small problems whose answers are known, and the definitions written out densely."""

import numpy as np
import scipy.sparse
from scipy.special import log_softmax, softmax

from rsv_stream.bilexical.likelihood import Factors


def unit_rows(random, height, width):
    rows = random.standard_normal((height, width))
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def planted(queries=40, candidates=30, width=6, rank=2, draws=20, strength=8.0, seed=0):
    """Features, counts drawn from the model, and its W."""
    random = np.random.default_rng(seed)
    left, right = unit_rows(random, queries, width), unit_rows(random, candidates, width)
    u, v = (np.linalg.qr(random.standard_normal((width, rank)))[0] for _ in range(2))
    weights = strength * u @ v.T
    counts = random.multinomial(draws, softmax(left @ weights @ right.T, axis=1))
    return left, right, scipy.sparse.csr_array(counts.astype(float)), weights


def dense(weights):
    return weights.left @ weights.right.T if isinstance(weights, Factors) else weights


def dense_loss(queries, candidates, counts, weights):
    return -(counts.toarray() * log_softmax(queries @ weights @ candidates.T, axis=1)).sum() / counts.sum()


def dense_gradient(queries, candidates, counts, weights):
    shares = counts.toarray() / counts.sum()
    expected = shares.sum(axis=1, keepdims=True) * softmax(queries @ weights @ candidates.T, axis=1)
    return queries.T @ (expected - shares) @ candidates


NORMS = {
    "nuclear": lambda weights: np.linalg.norm(weights, "nuc"),
    "l1": lambda weights: np.abs(weights).sum(),
    "l2": lambda weights: np.square(weights).sum() / 2,
}


def as_dict(pairs):
    entries = zip(pairs.counts.row, pairs.counts.col, pairs.counts.data, strict=True)
    return {(pairs.words[query], pairs.words[candidate]): count for query, candidate, count in entries}
