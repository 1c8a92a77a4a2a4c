import numpy as np
import pytest
import scipy.sparse

from rsv_stream.bilexical.dataset import (
    Queries,
    Split,
    frequency_accuracy,
    operations,
    pairwise_accuracy,
    projection,
    singular_directions,
    unsupervised_accuracy,
    unsupervised_operations,
)
from rsv_stream.bilexical.likelihood import Factors
from rsv_stream.limits import Limits
from tests.bilexical.problems import dense, planted


def brute_force(scores, counts):
    outcomes = [
        row[good] > row[bad]
        for row, seen in zip(scores, counts.toarray(), strict=True)
        for good in np.flatnonzero(seen)
        for bad in np.flatnonzero(seen == 0)
    ]
    return sum(outcomes) / len(outcomes)


@pytest.mark.parametrize("seed", range(5))
def test_pairwise_accuracy_is_the_brute_force_count_with_ties_wrong(seed):
    random = np.random.default_rng(seed)
    queries, candidates = (random.integers(-1, 2, (size, 3)).astype(float) for size in (15, 11))
    counts = scipy.sparse.csr_array(random.poisson(np.linspace(0, 3, 15)[:, None], (15, 11)))
    accuracy = pairwise_accuracy(queries, candidates, counts, Limits(score_rows=4, score_cells=1))
    assert accuracy == brute_force(queries @ candidates.T, counts)


def test_the_baselines_follow_their_definitions():
    queries, candidates, counts, _ = planted(draws=5)
    parts = (slice(0, 24), slice(24, 32), slice(32, 40))
    split = Split(*(Queries(queries[rows], candidates, counts[rows]) for rows in parts))
    top = np.linalg.svd(np.vstack([queries, candidates]))[2][:2]

    assert unsupervised_accuracy(split) == brute_force(queries[32:] @ candidates.T, counts[32:])
    assert unsupervised_operations(split) == 6 * 30
    assert frequency_accuracy(split) == brute_force([counts[:24].sum(axis=0)] * 8, counts[32:])
    projected = projection(singular_directions(split), 2)
    np.testing.assert_allclose(dense(projected), top.T @ top, atol=1e-10)


def test_operations_count_only_what_is_not_zero():
    queries = np.array([[1.0, 0, 0, 0], [1, 1, 1, 0]])
    candidates = np.ones((7, 4))
    assert operations(Factors(np.ones((4, 3)), np.ones((4, 3))), queries, candidates) == 3 * 2 + 3 * 7
    assert operations(np.ones((4, 4)), queries, candidates) == 2 * 7
    assert operations(np.diag([1.0, 0, 0, 1]), queries, candidates) == 1 * 7
