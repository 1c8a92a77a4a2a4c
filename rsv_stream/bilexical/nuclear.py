"""The nuclear norm's forward-backward step, in a metric that follows the loss's curvature.

With curvature a[i]·b[j] at entry (i, j), the step from a point P minimises

    ½ Σ a[i] b[j] W[i, j]² − ⟨M, W⟩ + λ‖W‖*,   where M = diag(a) P diag(b) − size·gradient and λ = size·τ.

For a = b = 1 that is M with its singular values shrunk by λ. Word vectors curve thousands of times more along
some axes than along others, and a step that knows this goes as much further, but it has no closed form. So
W is kept as its SVD and improved in rounds, none of which can raise the objective or needs a full SVD.
Successive steps solve nearly the same problem, and each goes on from the result of the one before.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.linalg
import scipy.optimize

from rsv_stream.bilexical.likelihood import Chain, Factors
from rsv_stream.sparse import Array

_PROBES = 8  # how many singular values a round can add
_ROUNDS = 2
_FIRST_ROUNDS = 6  # from W = 0 the probes are random, and a step that missed everything would look final


class _Svd(NamedTuple):
    left: Array
    values: Array
    right: Array


class _Target(NamedTuple):
    """M and λ."""

    times: Callable[[Array], Array]
    transposed_times: Callable[[Array], Array]
    shrinkage: float


class Nuclear:
    """The sum of the singular values, among matrices of at most a given rank."""

    def __init__(self, left_curvature: Array, right_curvature: Array, most: int | None = None) -> None:
        self._a, self._b = left_curvature[:, None], right_curvature[:, None]
        self._most = min(len(self._a), len(self._b), most or len(self._a))
        self._last = _Svd(np.zeros((len(self._a), 0)), np.zeros(0), np.zeros((len(self._b), 0)))
        self._random = np.random.default_rng(0)
        self._probes = self._last.right

    def value(self, weights: Factors) -> float:
        return float(np.vdot(weights.left, weights.left))  # `left` is U√S

    def square(self, weights: Factors) -> float:
        return max(0.0, float(self._overlaps(weights.left, weights.right).sum()))

    def step(self, point: Factors, gradient: Chain, size: float, tau: float) -> Factors:
        left, right, backwards = self._a * point.left, self._b * point.right, gradient.transposed()
        target = _Target(
            lambda columns: left @ (right.T @ columns) - size * gradient.times(columns),
            lambda columns: right @ (left.T @ columns) - size * backwards.times(columns),
            size * tau,
        )
        for _ in range(_ROUNDS if point.rank else _FIRST_ROUNDS):
            turned = self._turn(self._last, target) if len(self._last.values) else self._last
            self._last = self._shrink(*self._widen(turned, target), target)
        roots = np.sqrt(self._last.values)
        return Factors(self._last.left * roots, self._last.right * roots)

    def _turn(self, svd: _Svd, target: _Target) -> _Svd:
        """‖UVᵀ‖* is the least (‖U‖² + ‖V‖²)/2, so the best U for a V, or V for a U, is a ridge regression."""
        right = svd.right * np.sqrt(svd.values)
        left = _ridge(self._a, right.T @ (self._b * right), target.times(right), target.shrinkage)
        right = _ridge(self._b, left.T @ (self._a * left), target.transposed_times(left), target.shrinkage)
        (left, left_part), (right, right_part) = np.linalg.qr(left), np.linalg.qr(right)
        left_turn, values, right_turn = np.linalg.svd(left_part @ right_part.T)
        return _Svd(left @ left_turn, values, right @ right_turn.T)

    def _widen(self, svd: _Svd, target: _Target) -> tuple[Array, Array]:
        """Add the pairs of directions in which the slope exceeds λ, by a round of subspace iteration."""
        rank = len(svd.values)
        if rank == self._most:
            return svd.left, svd.right
        count = min(_PROBES, len(self._a) - rank, len(self._b) - rank)
        fresh = self._random.standard_normal((len(self._b), max(0, count - self._probes.shape[1])))
        probes = np.hstack([self._probes[:, :count], fresh])
        fitted_left, fitted_right = self._a * svd.left * svd.values, self._b * svd.right
        left, _ = _beyond(svd.left, target.times(probes) - fitted_left @ (fitted_right.T @ probes))
        right, part = _beyond(
            svd.right, target.transposed_times(left) - fitted_right @ (fitted_left.T @ left)
        )
        right_turn, slopes, left_turn = np.linalg.svd(part)
        left, right = left @ left_turn.T, right @ right_turn
        added = min(int(np.count_nonzero(slopes > target.shrinkage)), self._most - rank)
        self._probes = right[:, added:]
        return np.hstack([svd.left, left[:, :added]]), np.hstack([svd.right, right[:, :added]])

    def _shrink(self, left: Array, right: Array, target: _Target) -> _Svd:
        """The best singular values for these directions, by non-negative least squares. Zeros drop out."""
        if not left.shape[1]:
            return _Svd(left, np.zeros(0), right)
        pulls = np.einsum("ij,ij->j", left, target.times(right)) - target.shrinkage
        root = np.linalg.cholesky(self._overlaps(left, right))
        values = scipy.optimize.nnls(root.T, scipy.linalg.solve_triangular(root, pulls, lower=True))[0]
        kept = np.argsort(-values)[: np.count_nonzero(values)]
        return _Svd(left[:, kept], values[kept], right[:, kept])

    def _overlaps(self, left: Array, right: Array) -> Array:
        """The metric's inner products between the matrices left[:, k] right[:, k]ᵀ."""
        return np.asarray((left.T @ (self._a * left)) * (right.T @ (self._b * right)))


def _ridge(curvature: Array, gram: Array, pull: Array, shrinkage: float) -> Array:
    """The X for which diag(curvature) X gram + shrinkage·X = pull."""
    values, axes = np.linalg.eigh(gram)
    return np.asarray((pull @ axes) / (curvature * values + shrinkage) @ axes.T)


def _beyond(basis: Array, columns: Array) -> tuple[Array, Array]:
    """The QR decomposition of what the columns have outside an orthonormal basis."""
    width = basis.shape[1]
    wider, part = np.linalg.qr(np.hstack([basis, columns]))
    return wider[:, width:], part[width:, width:]
