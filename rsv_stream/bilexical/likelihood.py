"""The negative log-likelihood of pairs under Pr(c | q) ∝ exp(φ(q)ᵀ W φ(c)), a block of queries at a time.

Matrices are kept as products, so that a 2,000 by 2,000 form of low rank is never multiplied out.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from rsv_stream.limits import Limits
from rsv_stream.sparse import Array

Spread = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]  # `map`, or a thread pool's

_KEPT_CELLS = 1 << 25
_FLATTEST = 1e-6  # of the largest curvature, so that no step blows up what is only rounding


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


def blocks(shape: tuple[int, int], limits: Limits) -> list[slice]:
    queries, candidates = shape
    height = max(limits.score_rows, limits.score_cells // candidates)
    return [slice(start, start + height) for start in range(0, queries, height)]


class Likelihood:
    """In nats a pair. `counts` is a SciPy CSR array with a row a query and a column a candidate."""

    def __init__(
        self, queries: Array, candidates: Array, counts: Any, spread: Spread = map, limits: Limits = Limits()
    ) -> None:
        self.limits = limits
        self.queries, self.counts, self.spread = queries, counts, spread
        # The softmax ignores what all candidates share, and without it the scores lose fewer digits.
        self.candidates = candidates - candidates.mean(axis=0)
        shares = counts / counts.sum()
        self.query_shares: Array = shares.sum(axis=1)
        self._blocks = [(rows, shares[rows].tocoo()) for rows in blocks(counts.shape, limits)]

    def with_features(self, queries: Array, candidates: Array) -> "Likelihood":
        return Likelihood(queries, candidates, self.counts, self.spread, self.limits)

    def value(self, weights: Weights) -> float:
        sides = embed(weights, self.queries, self.candidates)
        return float(sum(self.spread(lambda block: self._softmax(*sides, *block)[0], self._blocks)))

    def value_and_gradient(self, weights: Weights) -> tuple[float, Chain]:
        """The gradient is Qᵀ R C, where R holds each pair's expected share less its observed one."""
        sides = embed(weights, self.queries, self.candidates)
        height, width = self.counts.shape
        keep_residuals = (
            self.candidates.shape[1] > self.limits.narrow_features and height * width <= _KEPT_CELLS
        )

        def of_block(block: tuple[slice, Any]) -> tuple[float, Array]:
            rows, observed = block
            value, residuals, sums = self._softmax(*sides, rows, observed)
            residuals *= (self.query_shares[rows] / sums).astype(residuals.dtype)[:, None]
            residuals[observed.coords] -= observed.data
            if keep_residuals:
                return value, residuals
            return value, np.linalg.multi_dot([self.queries[rows].T, residuals, self.candidates])

        results = self.spread(of_block, self._blocks)
        if keep_residuals:
            values, residuals = zip(*results, strict=True)
            return sum(values), Chain(self.queries.T, np.vstack(residuals), self.candidates)
        total, gradient = 0.0, np.zeros((self.queries.shape[1], self.candidates.shape[1]), self.queries.dtype)
        for value, part in results:
            total += value
            gradient += part
        return total, Chain(gradient)

    @cached_property
    def curvatures(self) -> tuple[Array, Array]:
        """The outer product of these two is close to the diagonal of the Hessian."""
        left, right = (np.square(rows).sum(axis=0) for rows in self._weighted_features())
        return np.maximum(left, _FLATTEST * left.max()), np.maximum(right, _FLATTEST * right.max())

    @cached_property
    def along_principal_axes(self) -> tuple[Array, "Likelihood", Array]:
        """The loss on axes that make its Hessian nearly diagonal. Turning W leaves its singular values alone.

        Fewer words than features span fewer axes, and the optimum is zero along the rest.
        """
        left, right = (
            np.linalg.eigh(rows.T @ rows)[1][:, -len(rows) :].astype(self.queries.dtype)
            for rows in self._weighted_features()
        )
        return left, self.with_features(self.queries @ left, self.candidates @ right), right

    def _weighted_features(self) -> tuple[Array, Array]:
        """Features scaled by each word's weight: for a candidate, between uniform and its observed share."""
        shares = (self.counts.sum(axis=0) / self.counts.sum() + 1 / len(self.candidates)) / 2
        centred = self.candidates - shares @ self.candidates
        return self.queries * np.sqrt(self.query_shares)[:, None], centred * np.sqrt(shares)[:, None]

    def _softmax(self, left: Array, right: Array, rows: slice, observed: Any) -> tuple[float, Array, Array]:
        """A block's share of the value, its unnormalised probabilities, and their sums."""
        scores = left[rows] @ right.T
        scores -= scores.max(axis=1, keepdims=True)
        fit = observed.data @ scores[observed.coords]
        sums = np.exp(scores, out=scores).sum(axis=1).astype(np.float64)
        return float(self.query_shares[rows] @ np.log(sums) - fit), scores, sums
