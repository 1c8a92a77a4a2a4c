"""Matrices kept as products, so that a 2,000 by 2,000 form of low rank is never multiplied out."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rsv_stream.sparse import Array


@dataclass(frozen=True)
class Factors:
    """The matrix `left @ right.T`."""

    left: Array
    right: Array

    @property
    def rank(self) -> int:
        return int(self.left.shape[1])

    @classmethod
    def of(cls, matrix: Array) -> Self:
        """U√S and V√S of the matrix's SVD, without the singular values that are only rounding."""
        left, values, right = np.linalg.svd(matrix, full_matrices=False)
        kept = values > values[0] * np.finfo(np.float32).eps
        roots = np.sqrt(values[kept])
        return cls(left[:, kept] * roots, right[kept].T * roots)


Weights = Array | Factors


def blend(a: float, first: Weights, b: float, second: Weights) -> Weights:
    """a·first + b·second, for two matrices in the same form."""
    if isinstance(first, Factors):
        assert isinstance(second, Factors)
        return Factors(np.hstack([a * first.left, b * second.left]), np.hstack([first.right, second.right]))
    assert not isinstance(second, Factors)
    return a * first + b * second


def embed(weights: Weights, queries: Array, candidates: Array) -> tuple[Array, Array]:
    """Rows whose inner products are the scores φ(q)ᵀ W φ(c), in the features' precision."""
    kind = queries.dtype
    if isinstance(weights, Factors):
        if weights.rank > candidates.shape[1]:
            return embed(weights.left @ weights.right.T, queries, candidates)
        return queries @ weights.left.astype(kind), candidates @ weights.right.astype(kind)
    matrix, queries, candidates = without_zeros(weights.astype(kind, copy=False), queries, candidates)
    (n, a), (m, b) = queries.shape, candidates.shape
    if n * b * (a + m) <= m * a * (b + n):  # multiply-adds up to the scores, for either order
        return queries @ matrix, candidates
    return queries, candidates @ matrix.T


def without_zeros(matrix: Array, queries: Array, candidates: Array) -> tuple[Array, Array, Array]:
    """W without its rows and columns of zeros, which are most of them under ℓ1, and the features left."""
    rows, columns = matrix.any(axis=1), matrix.any(axis=0)
    if rows.all() and columns.all():
        return matrix, queries, candidates
    return matrix[np.ix_(rows, columns)], queries.compress(rows, 1), candidates.compress(columns, 1)


class Chain:
    """A product of matrices, applied one after the other."""

    def __init__(self, *links: Array) -> None:
        self.links = links

    def transposed(self) -> "Chain":
        return Chain(*(link.T for link in reversed(self.links)))

    def times(self, columns: Array) -> Array:
        for link in reversed(self.links):
            columns = link @ columns.astype(link.dtype, copy=False)
        return columns

    def dense(self) -> Array:
        if len(self.links) > 1:
            self.links = (np.linalg.multi_dot(self.links),)
        return self.links[0]

    def inner(self, weights: Weights) -> float:
        """The sum of the entrywise products."""
        if isinstance(weights, Factors):
            return float(np.vdot(self.times(weights.right), weights.left))
        return float(np.vdot(self.dense(), weights))
