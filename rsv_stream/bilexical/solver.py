"""Minimises loss + τρ(W) for ever smaller τ, each fit starting from the one before.

The method is forward-backward splitting (Duchi and Singer, 2009) with momentum, restarts and backtracking.
"""

import dataclasses
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import scipy.sparse.linalg

from rsv_stream.bilexical.likelihood import Chain, Factors, Likelihood, Weights, blend
from rsv_stream.bilexical.nuclear import Nuclear
from rsv_stream.errors import RsvError
from rsv_stream.sparse import Array

TOLERANCE = 0.1

_GROWTH = 1.1  # the curvature changes on the way, so each step first tries a little more than the last
_MOST_TAUS = 24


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


@dataclass(frozen=True)
class Fit:
    weights: Weights
    tau: float
    objective: float
    steps: int
    step_size: float
    converged: bool


def minimise(
    loss: Likelihood, penalty: Penalty, tau: float, start: Weights, size: float, tolerance: float = TOLERANCE
) -> Fit:
    """Minimise loss + τρ from `start`, trying steps of `size` first.

    |step| / size is the slope that is left. Times |W| it is the most that a change as large as W itself could
    gain, and the search ends when that is within `tolerance` of τρ(W).
    """
    current = point = start
    objective = loss.value(start) + tau * penalty.value(start)
    rounding = float(np.finfo(loss.queries.dtype).eps) * (1 + objective)
    momentum = 1.0
    for steps in range(1, loss.limits.fit_steps + 1):
        size *= _GROWTH
        proposal, value, size, moved = _backtrack(loss, penalty, tau, point, size, rounding)
        cost = tau * penalty.value(proposal)
        if value + cost > objective + rounding and point is not current:
            point, momentum = current, 1.0  # the momentum has overshot
            continue
        previous, current, objective = current, proposal, value + cost
        if math.sqrt(moved * penalty.square(current)) / size <= tolerance * cost:
            return Fit(current, tau, objective, steps, size, converged=True)
        following = (1 + math.sqrt(1 + 4 * momentum**2)) / 2
        push, momentum = (momentum - 1) / following, following
        point = blend(1 + push, current, -push, previous) if push else current
    return Fit(current, tau, objective, loss.limits.fit_steps, size, converged=False)


def _backtrack(
    loss: Likelihood, penalty: Penalty, tau: float, point: Weights, size: float, rounding: float
) -> tuple[Weights, float, float, float]:
    """A step short enough for the quadratic bound: where it ends, the loss there, its size and its square."""
    at_point, gradient = loss.value_and_gradient(point)
    while True:
        proposal = penalty.step(point, gradient, size, tau)
        change = blend(1, proposal, -1, point)
        value, moved = loss.value(proposal), penalty.square(change)
        if value <= at_point + gradient.inner(change) + moved / (2 * size) + rounding:
            return proposal, value, size, moved
        size /= 2


def descend(
    loss: Likelihood,
    penalty: str,
    rank: int | None = None,
    taus: Iterable[float] | None = None,
    tolerance: float = TOLERANCE,
) -> Iterator[Fit]:
    """Fits for the falling `taus`; by default for a geometric series from where W is all but zero."""
    taus = tau_series(loss, penalty) if taus is None else taus
    if penalty == "nuclear":
        return _nuclear(loss, taus, tolerance, rank)
    return {"l1": _l1, "l2": _l2}[penalty](loss, taus, tolerance)


def tau_series(loss: Likelihood, penalty: str) -> list[float]:
    """Falling values of τ from the gradient's dual norm, above which W is zero. ℓ2 takes larger steps."""
    gradient = loss.value_and_gradient(_zero(loss))[1].dense()
    largest = float(np.abs(gradient).max())
    if largest <= np.finfo(gradient.dtype).eps:
        raise RsvError("these vectors say nothing about the pairs: check that they differ from word to word")
    if penalty != "l1" and len(gradient) > 1:
        largest = float(
            scipy.sparse.linalg.svds(gradient, 1, return_singular_vectors=False, random_state=0)[0]
        )
    ratio = 0.4 if penalty == "l2" else 0.6
    return [largest * ratio**power for power in range(1, _MOST_TAUS + 1)]


def _zero(loss: Likelihood) -> Factors:
    return Factors(np.zeros((loss.queries.shape[1], 0)), np.zeros((loss.candidates.shape[1], 0)))


def _nuclear(loss: Likelihood, taus: Iterable[float], tolerance: float, rank: int | None) -> Iterator[Fit]:
    left, turned, right = loss.along_principal_axes
    penalty = Nuclear(*turned.curvatures, rank)
    fit = Fit(_zero(turned), 0, 0, 0, 1.0, converged=True)
    for tau in taus:
        fit = minimise(turned, penalty, tau, fit.weights, fit.step_size, tolerance)
        assert isinstance(fit.weights, Factors)
        yield dataclasses.replace(fit, weights=Factors(left @ fit.weights.left, right @ fit.weights.right))


def _l1(loss: Likelihood, taus: Iterable[float], tolerance: float) -> Iterator[Fit]:
    """Most rows and columns of W stay zero, so solve for the others, until no zero wants to move."""
    curvature = np.outer(*loss.curvatures).astype(loss.queries.dtype)
    weights, size = np.zeros_like(curvature), 1.0
    value, gradient = loss.value_and_gradient(weights)
    for tau in taus:
        rows, columns = weights.any(axis=1), weights.any(axis=0)
        fit, steps = Fit(weights, tau, value, 0, size, converged=True), 0
        wanting = (np.abs(gradient.dense()) > tau) | (weights != 0)
        while wanting.any():
            rows, columns = rows | wanting.any(axis=1), columns | wanting.any(axis=0)
            active = np.ix_(rows, columns)
            part = loss.with_features(loss.queries[:, rows], loss.candidates[:, columns])
            fit = minimise(part, L1(curvature[active]), tau, weights[active], size, tolerance)
            weights, size, steps = np.zeros_like(weights), fit.step_size, steps + fit.steps
            weights[active] = fit.weights
            value, gradient = loss.value_and_gradient(weights)
            wanting = np.abs(gradient.dense()) > tau * (1 + tolerance)
            wanting[active] = False
        yield dataclasses.replace(fit, weights=weights, steps=steps)


def _l2(loss: Likelihood, taus: Iterable[float], tolerance: float) -> Iterator[Fit]:
    left, turned, right = loss.along_principal_axes
    curvature = np.outer(*turned.curvatures).astype(loss.queries.dtype)
    fit = Fit(np.zeros_like(curvature), 0, 0, 0, 1.0, converged=True)
    for tau in taus:
        fit = minimise(turned, L2(curvature + tau), tau, fit.weights, fit.step_size, tolerance)
        assert not isinstance(fit.weights, Factors)
        yield dataclasses.replace(fit, weights=np.linalg.multi_dot([left, fit.weights, right.T]))
