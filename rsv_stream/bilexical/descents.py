"""For each penalty, the optima at ever smaller τ, each found from the one before."""

import dataclasses
from collections.abc import Iterable, Iterator

import numpy as np
import scipy.sparse.linalg

from rsv_stream.bilexical.fobos import TOLERANCE, Fit, minimise
from rsv_stream.bilexical.likelihood import Likelihood
from rsv_stream.bilexical.matrices import Factors
from rsv_stream.bilexical.nuclear import Nuclear
from rsv_stream.bilexical.penalties import L1, L2
from rsv_stream.errors import RsvError

_MOST_TAUS = 24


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
    """Zero is the optimum down to the gradient's dual norm. Under ℓ2 it never is, and τ matters less."""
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
