import tracemalloc

import numpy as np
import pytest
import scipy.sparse

from rsv_stream.bilexical.likelihood import Factors, Likelihood
from rsv_stream.limits import Limits
from tests.bilexical.problems import dense, dense_gradient, dense_loss, planted, unit_rows


@pytest.mark.parametrize("wide", [0, 400], ids=["gradient as a product", "gradient multiplied out"])
@pytest.mark.parametrize("rank", [None, 2, 9])
def test_value_and_gradient_agree_with_the_definition_and_finite_differences(wide, rank):
    *problem, _ = planted()
    draw = np.random.default_rng(1).standard_normal
    weights = Factors(draw((6, rank)), draw((6, rank))) if rank else draw((6, 6))
    loss = Likelihood(*problem, limits=Limits(score_rows=7, score_cells=1, narrow_features=wide))

    value, gradient = loss.value_and_gradient(weights)

    assert [value, loss.value(weights)] == pytest.approx(
        [dense_loss(*problem, dense(weights))] * 2, abs=1e-12
    )
    nudges = 1e-6 * np.eye(36).reshape(36, 6, 6)
    rises = [loss.value(dense(weights) + nudge) - loss.value(dense(weights) - nudge) for nudge in nudges]
    slopes = np.reshape(rises, (6, 6)) / 2e-6
    assert gradient.inner(weights) == pytest.approx(np.vdot(slopes, dense(weights)), abs=1e-6)
    np.testing.assert_allclose(gradient.transposed().times(np.eye(6)), slopes.T, atol=1e-8)
    np.testing.assert_allclose(gradient.dense(), slopes, atol=1e-8)


def test_huge_scores_do_not_overflow():
    queries, candidates, counts, weights = planted()
    loss = Likelihood(queries.astype(np.float32), candidates.astype(np.float32), counts)
    expected = dense_loss(queries, candidates, counts, 1000 * weights)
    assert loss.value(1000 * weights) == pytest.approx(expected, rel=1e-5)


def test_memory_is_that_of_a_block_and_not_of_all_scores():
    size, random = 6000, np.random.default_rng(0)
    rows = unit_rows(random, size, 8).astype(np.float32)
    loss = Likelihood(rows, rows, scipy.sparse.eye_array(size, format="csr"))
    tracemalloc.start()
    loss.value_and_gradient(np.eye(8))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < size * size * 4 / 20


@pytest.mark.parametrize("shape", [(6, 2), (2, 6), (0, 0)])
def test_rows_and_columns_of_zeros_change_nothing(shape):
    *problem, full = planted()
    weights = np.zeros_like(full)
    weights[: shape[0], : shape[1]] = full[: shape[0], : shape[1]]
    value, gradient = Likelihood(*problem).value_and_gradient(weights)
    assert value == pytest.approx(dense_loss(*problem, weights), abs=1e-12)
    np.testing.assert_allclose(gradient.dense(), dense_gradient(*problem, weights), atol=1e-12)
