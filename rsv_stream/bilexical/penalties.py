"""What the solver asks of a penalty ρ, and the two penalties that treat each entry of W by itself."""

from typing import Any, Protocol

import numpy as np

from rsv_stream.bilexical.matrices import Chain
from rsv_stream.sparse import Array


class Penalty(Protocol):
    def value(self, weights: Any) -> float:
        """ρ of a matrix that `step` gave."""

    def step(self, point: Any, gradient: Chain, size: float, tau: float) -> Any:
        """The W that minimises ⟨gradient, W⟩ + square(W − point) / (2·size) + τρ(W)."""

    def square(self, weights: Any) -> float:
        """The squared length in which steps are measured."""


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
