import numpy as np
import pytest
import scipy.optimize

from rsv_stream.bilexical.likelihood import Chain, Factors, Likelihood
from rsv_stream.bilexical.nuclear import Nuclear
from rsv_stream.bilexical.solver import L1, L2, descend, tau_series
from rsv_stream.limits import Limits
from tests.bilexical.problems import NORMS, dense, dense_gradient, dense_loss, planted


@pytest.mark.parametrize("name", NORMS)
def test_a_step_minimises_the_proximal_objective(name):
    random = np.random.default_rng(0)
    start, gradient = random.standard_normal((2, 5, 5))
    sides = random.uniform(0.3, 3, (2, 5))
    curvature = np.outer(*sides)
    penalty = {"nuclear": Nuclear(*sides), "l1": L1(curvature), "l2": L2(curvature)}[name]
    size, tau = 0.7, 1.5

    def objective(weights):
        distance = (curvature * np.square(weights - start)).sum()
        return np.vdot(gradient, weights) + distance / (2 * size) + tau * NORMS[name](weights)

    for _ in range(30):  # the nuclear step goes on from its last result
        result = penalty.step(Factors.of(start) if name == "nuclear" else start, Chain(gradient), size, tau)

    assert penalty.value(result) == pytest.approx(NORMS[name](dense(result)))
    assert penalty.square(result) == pytest.approx((curvature * np.square(dense(result))).sum())
    nudges = [*np.eye(25).reshape(25, 5, 5), *random.standard_normal((200, 5, 5)), dense(result)]
    nearby = [objective(dense(result) + scale * nudge) for nudge in nudges for scale in (1e-4, -1e-4)]
    assert objective(dense(result)) < min(nearby)


@pytest.mark.parametrize("cap", [None, 3])
def test_with_even_curvature_the_nuclear_step_settles_on_the_shrunk_full_svd(cap):
    random = np.random.default_rng(0)
    point = Factors(*random.standard_normal((2, 60, 14)))
    gradient = random.standard_normal((60, 60))
    left, values, right = np.linalg.svd(dense(point) - 0.5 * gradient)
    shrunk = np.maximum(values - 0.5 * 30, 0)[:cap]
    penalty = Nuclear(np.ones(60), np.ones(60), cap)

    for _ in range(40):
        result = penalty.step(point, Chain(gradient), 0.5, 30)

    assert result.rank == (cap or 14)
    np.testing.assert_allclose(
        dense(result), left[:, : len(shrunk)] * shrunk @ right[: len(shrunk)], atol=1e-6
    )


def by_lbfgs(problem, name, tau):
    """Each penalty in a smooth form: ℓ1 of W = P − N with P, N ≥ 0, and the nuclear norm of W = UVᵀ."""
    width = problem[0].shape[1]

    def joined(flat):
        a, b = flat.reshape(2, width, width)
        return a @ b.T if name == "nuclear" else a - b if name == "l1" else a

    def objective(flat):
        a, b = flat.reshape(2, width, width)
        value, slope = dense_loss(*problem, joined(flat)), dense_gradient(*problem, joined(flat))
        if name == "l1":
            return value + tau * flat.sum(), np.ravel([slope, -slope]) + tau
        slopes = [slope @ b, slope.T @ a] if name == "nuclear" else [slope, 0 * slope]
        return value + tau * flat @ flat / 2, np.ravel(slopes) + tau * flat

    start = np.random.default_rng(0).random(2 * width * width)
    bounds = [(0 if name == "l1" else None, None)] * len(start)
    options = {"ftol": 1e-15, "gtol": 1e-10}
    found = scipy.optimize.minimize(
        objective, start, jac=True, bounds=bounds, method="L-BFGS-B", options=options
    )
    return joined(found.x), found.fun


@pytest.mark.parametrize("name", NORMS)
@pytest.mark.parametrize(
    "shape", [(40, 30, 6), (12, 15, 20)], ids=["few features", "more features than words"]
)
def test_the_optimum_is_that_of_an_independent_solver(name, shape):
    *problem, _ = planted(*shape)
    taus = [0.03, 0.01, 0.003]
    fits = descend(Likelihood(*problem), name, taus=taus, tolerance=1e-5)
    for tau, fit in zip(taus, fits, strict=True):
        weights, lowest = by_lbfgs(problem, name, tau)
        reached = dense_loss(*problem, dense(fit.weights)) + tau * NORMS[name](dense(fit.weights))
        assert fit.converged
        assert fit.objective == pytest.approx(reached, abs=1e-10)
        assert reached == pytest.approx(lowest, abs=1e-7)
        np.testing.assert_allclose(dense(fit.weights), weights, atol=5e-3)


@pytest.mark.parametrize("name", NORMS)
def test_the_default_tolerance_in_single_precision_ends_near_the_optimum(name):
    queries, candidates, counts, _ = planted(width=12)
    loss = Likelihood(queries.astype(np.float32), candidates.astype(np.float32), counts)
    *_, fit = descend(loss, name, taus=tau_series(loss, name)[:6])
    assert fit.objective == pytest.approx(by_lbfgs((queries, candidates, counts), name, fit.tau)[1], abs=3e-3)


def test_a_planted_low_rank_form_is_recovered():
    *problem, weights = planted(queries=300, candidates=200, width=24, rank=3, draws=3000, strength=20)
    loss = Likelihood(*problem)
    *_, fit = descend(loss, "nuclear", taus=tau_series(loss, "nuclear")[:8], tolerance=0.01)
    assert fit.weights.rank == 3
    assert np.linalg.norm(dense(fit.weights) - weights) < 0.05 * np.linalg.norm(weights)


def test_the_rank_keeps_to_its_cap():
    loss = Likelihood(*planted(width=10, rank=5)[:3])
    assert max(fit.weights.rank for fit in descend(loss, "nuclear", 2, [0.01, 0.001])) == 2
    assert max(fit.weights.rank for fit in descend(loss, "nuclear", None, [0.01, 0.001])) > 4


@pytest.mark.parametrize("name", ["nuclear", "l1"])
def test_the_path_starts_where_zero_stops_being_the_optimum(name):
    loss = Likelihood(*planted(width=30)[:3])
    first, second = tau_series(loss, name)[:2]
    edge = first * first / second
    above, below = descend(loss, name, taus=[1.01 * edge, 0.99 * edge])
    assert not dense(above.weights).any()
    assert dense(below.weights).any()


def test_running_out_of_steps_is_reported():
    (fit,) = descend(Likelihood(*planted()[:3], limits=Limits(fit_steps=2)), "nuclear", taus=[1e-4])
    assert not fit.converged
