"""The three penalties ρ, each with its forward-backward step: down the gradient, then ρ's proximal map."""

from typing import Any, Protocol

import numpy as np

from rsv_stream.bilexical.matrices import Chain, Factors
from rsv_stream.sparse import Array

_SPARE_DIRECTIONS = 8
_FIRST_ROUNDS = 6  # from W = 0 the directions are random, and a step that missed all would look final


class Penalty(Protocol):
    def value(self, weights: Any) -> float:
        """ρ of a matrix that `step` gave."""

    def step(self, point: Any, gradient: Chain, size: float, tau: float) -> Any:
        """The W that minimises ⟨gradient, W⟩ + square(W − point) / (2·size) + τρ(W)."""

    def square(self, weights: Any) -> float:
        """The squared length in which steps are measured."""


class Nuclear:
    """The sum of the singular values, among matrices of at most a given rank.

    A full SVD would cost more than the rest of a step. Successive steps decompose nearly the same matrix, so
    each does one round of subspace iteration from the directions that the step before found, a few spare ones
    included. Those span the last iterate, so the step still descends, and it is exact once they settle.
    """

    def __init__(self, features: int, most: int | None = None) -> None:
        self._most = most
        self._random = np.random.default_rng(0)
        self._directions = self._widened(np.zeros((features, 0)), _SPARE_DIRECTIONS)

    def value(self, weights: Factors) -> float:
        return float(np.vdot(weights.left, weights.left))  # `left` is U√S

    def square(self, weights: Factors) -> float:
        return max(0.0, float(np.vdot(weights.left.T @ weights.left, weights.right.T @ weights.right)))

    def step(self, point: Factors, gradient: Chain, size: float, tau: float) -> Factors:
        right = self._directions
        for _ in range(1 if point.rank else _FIRST_ROUNDS):
            image = point.left @ (point.right.T @ right) - size * gradient.times(right)
            basis = np.linalg.qr(image)[0]
            projected = point.right @ (point.left.T @ basis) - size * gradient.transposed().times(basis)
            right, values, rotation = np.linalg.svd(projected, full_matrices=False)
        roots = np.sqrt(values[values > size * tau] - size * tau)[: self._most]
        rank = len(roots)
        self._directions = self._widened(right, rank + _SPARE_DIRECTIONS)
        return Factors(basis @ rotation[:rank].T * roots, right[:, :rank] * roots)

    def _widened(self, directions: Array, width: int) -> Array:
        features, present = directions.shape
        fresh = self._random.standard_normal((features, max(0, min(width, features) - present)))
        return np.hstack([directions[:, :width], fresh])


class _Entrywise:
    """A sum over the entries, which lets each entry take a step of its own: size / its curvature."""

    def __init__(self, curvature: Array) -> None:
        self.curvature = curvature

    def square(self, weights: Array) -> float:
        return float(np.vdot(weights * self.curvature, weights))

    def step(self, point: Array, gradient: Chain, size: float, tau: float) -> Array:
        sizes = size / self.curvature
        return self.shrink(point - sizes * gradient.dense(), tau * sizes)

    def shrink(self, weights: Array, by: Array) -> Array:
        raise NotImplementedError


class L1(_Entrywise):
    """The sum of the entries' magnitudes."""

    def value(self, weights: Array) -> float:
        return float(np.abs(weights).sum(dtype=np.float64))

    def shrink(self, weights: Array, by: Array) -> Array:
        return np.asarray(weights - np.clip(weights, -by, by))


class L2(_Entrywise):
    """Half the sum of the entries' squares."""

    def value(self, weights: Array) -> float:
        return float(np.square(weights).sum(dtype=np.float64)) / 2

    def shrink(self, weights: Array, by: Array) -> Array:
        return np.asarray(weights / (1 + by))
