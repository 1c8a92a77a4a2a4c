"""The refinement beside dense weighted least squares."""

import numpy as np
import pytest
import scipy.sparse

from rsv_stream.method import refinement
from rsv_stream.method import refinement as cells
from rsv_stream.sparse import Rows

SCALE = 4


class Problem:
    def __init__(self, seed, words=150, contexts=700, dim=11):
        random = np.random.default_rng(seed)
        rates = np.outer(30 / np.arange(1, words + 1), 20 / np.arange(1, contexts + 1) ** 0.7)
        counts = random.poisson(
            rates * np.exp(random.normal(size=(words, 3)) @ random.normal(size=(3, contexts)) / 2)
        )
        counts[0] += 1
        counts[[7, -1]] = 0
        sums, shares = counts.sum(axis=1), counts.sum(axis=0) / counts.sum()
        expected = np.outer(sums, shares)
        self.targets = np.log1p(SCALE * counts / np.maximum(expected, 1e-300))
        self.weights = np.sqrt(counts + 0.4 * expected)
        self.word_scales, self.context_scales = refinement.scales(sums), refinement.scales(shares)
        sparse = scipy.sparse.csr_array(self.targets.astype(np.float32))
        self.rows = Rows(sparse.indptr.astype(np.int64), sparse.indices.astype(np.uint32), sparse.data)
        self.contexts = cells.padded(np.linalg.qr(random.normal(size=(contexts, dim)))[0])
        self.dim = dim

    def cells(self):
        return refinement.cells_of(self.rows, self.word_scales, self.context_scales, SCALE)

    def unscaled(self, words, contexts):
        return words / np.maximum(self.word_scales, 1e-30)[:, None], contexts / self.context_scales[:, None]

    def losses(self, words, contexts):
        words, contexts = self.unscaled(words.astype(np.float64), contexts.astype(np.float64))
        return self.weights * (words @ contexts.T - self.targets) ** 2

    def best_words(self):
        contexts = (self.contexts / self.context_scales[:, None])[:, : self.dim]
        rows = zip(np.sqrt(self.weights), self.targets, strict=True)
        return np.array([np.linalg.lstsq(contexts * root[:, None], row * root)[0] for root, row in rows])

    def context_step(self, some, words, products, contexts, overshoot):
        gradient, curvatures = refinement.ContextGradient.zero(contexts), np.zeros(len(contexts))
        gradient.add(some, words, products)
        direction, slopes = gradient.direction(contexts)
        refinement.add_context_curvatures(some, words, cells.padded(direction), curvatures)
        return refinement.step_contexts(contexts, direction, slopes, curvatures, overshoot)


@pytest.mark.parametrize("seed", range(3))
def test_enough_word_steps_reach_the_weighted_least_squares_solution(seed):
    problem = Problem(seed)
    (some,) = problem.cells()
    words, products = refinement.step_words(some, problem.contexts, None, 12)
    found = problem.unscaled(words, problem.contexts)[0]
    assert np.allclose(found[:, : problem.dim], problem.best_words(), atol=1e-3)
    assert not found[:, problem.dim :].any()
    assert np.allclose(products, (words @ problem.contexts.T)[problem.targets > 0], atol=1e-4)


def test_the_last_step_is_close_to_that_solution_for_every_word():
    problem = Problem(3)
    found = refinement.solve_words(problem.cells(), problem.contexts, problem.word_scales)[:, : problem.dim]
    best = problem.best_words()
    assert (np.linalg.norm(found - best, axis=1) <= 0.1 * np.linalg.norm(best, axis=1)).all()


@pytest.mark.parametrize("seed", range(3))
def test_a_context_step_is_the_best_along_its_direction(seed):
    problem = Problem(seed)
    (some,) = problem.cells()
    words, products = refinement.step_words(some, problem.contexts, None, 2)
    less, best, more = (
        problem.losses(words, problem.context_step(some, words, products, problem.contexts, length)).sum(
            axis=0
        )
        for length in (0.9, 1, 1.1)
    )
    assert (best < less).all()
    assert np.allclose(less - best, more - best, rtol=0.01)


def test_sweeps_lower_the_loss_to_that_of_dense_alternating_least_squares():
    problem = Problem(4, 60, 80, 3)
    (some,) = problem.cells()
    words, contexts, losses = None, problem.contexts, []
    for _ in range(60):
        words, products = refinement.step_words(some, contexts, words, 1, refinement.OVERSHOOT)
        contexts = problem.context_step(some, words, products, contexts, refinement.OVERSHOOT)
        losses.append(problem.losses(words, contexts).sum())
        root, inverse = refinement.roots(refinement.gram_of(contexts))
        words, contexts = words @ root, cells.padded(contexts @ inverse)
    assert (np.diff(losses) < 1e-5 * losses[-1]).all()

    def solved(fixed, weights, targets):
        rows = zip(np.sqrt(weights), targets, strict=True)
        return np.array([np.linalg.lstsq(fixed * root[:, None], row * root)[0] for root, row in rows])

    dense = np.linalg.svd(problem.targets)[2][:3].T
    for _ in range(60):
        dense_words = solved(dense, problem.weights, problem.targets)
        dense = solved(dense_words, problem.weights.T, problem.targets.T)
    least = (problem.weights * (dense_words @ dense.T - problem.targets) ** 2).sum()
    assert losses[-1] == pytest.approx(least, rel=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_tiles_visit_every_cell_once(seed):
    random = np.random.default_rng(seed)
    sparse = scipy.sparse.csr_array(random.random((300, 3000)) < random.random((300, 1)) ** 6)
    visits = np.zeros(sparse.nnz, int)
    for row, start, stop in cells.tile_order(
        sparse.indptr.astype(np.int64), sparse.indices.astype(np.uint32)
    ):
        assert sparse.indptr[row] <= start < stop <= sparse.indptr[row + 1]
        visits[start:stop] += 1
    assert (visits == 1).all()


def test_principal_axes_give_the_svd_of_the_product():
    random = np.random.default_rng(0)
    words, contexts = random.normal(size=(50, 4)), random.normal(size=(30, 4)) @ random.normal(size=(4, 4))
    to_words, to_contexts = refinement.principal_axes(words.T @ words, contexts.T @ contexts)
    left, singular, right = np.linalg.svd(words @ contexts.T)
    assert np.allclose(abs(words @ to_words), abs(left[:, :4] * singular[:4]))
    assert np.allclose(abs(contexts @ to_contexts), abs(right[:4].T))
    assert np.allclose(words @ to_words @ (contexts @ to_contexts).T, words @ contexts.T)
