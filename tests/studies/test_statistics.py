"""The tests and intervals, against direct sums and in simulations with a known truth."""

from itertools import combinations, permutations

import numpy as np
import pytest

from rsv_stream.studies import statistics
from rsv_stream.studies.statistics import permutation_p


def units(rng, mean, count, uses=3):
    """Documents with a bias of their own and a skewed number of uses: their sums and weights."""
    counts = rng.geometric(1 / uses, count)
    noise = rng.normal(size=(count, len(mean))) * np.sqrt(0.3 + 0.7 / counts)[:, None]
    weights = counts / (1 + 0.1 * (counts - 1))
    return (mean + noise) * weights[:, None], weights


def joined(*groups):
    sums, weights = zip(*groups, strict=True)
    return np.vstack(sums), np.hstack(weights), np.repeat(range(len(groups)), [*map(len, weights)])


def product(sums, weights, first, second):
    pairs = [(i, j) for i in first for j in second if i != j]
    return sum(sums[i] @ sums[j] for i, j in pairs) / sum(weights[i] * weights[j] for i, j in pairs)


def test_the_distance_and_its_error_equal_direct_sums():
    rng = np.random.default_rng(0)
    sums, weights, groups = joined(*(units(rng, rng.normal(size=5), count) for count in (4, 6, 5)))
    shares = {pair: np.prod(np.bincount(groups, weights)[[*pair]]) for pair in combinations(range(3), 2)}

    def distance(without=None):
        rows = [[row for row in np.flatnonzero(groups == group) if row != without] for group in range(3)]
        dots = np.array([[product(sums, weights, one, other) for one in rows] for other in rows])
        return np.average(
            [dots[g, g] + dots[h, h] - 2 * dots[g, h] for g, h in shares], weights=[*shares.values()]
        )

    left_out = [[distance(row) for row in np.flatnonzero(groups == group)] for group in range(3)]
    found = statistics.squared_distance(sums, weights, groups)
    assert found.value == pytest.approx(distance())
    assert found.error**2 == pytest.approx(sum((len(each) - 1) * np.var(each) for each in left_out))


def test_p_equals_that_of_all_splits():
    rng = np.random.default_rng(1)
    sums, weights, groups = joined(units(rng, np.ones(4), 3), units(rng, np.zeros(4), 4))
    residuals = sums - np.outer(weights, sums.sum(axis=0) / weights.sum())

    def statistic(labels):
        sides = [np.array(labels) == group for group in (0, 1)]
        means = [sums[side].sum(axis=0) / weights[side].sum() for side in sides]
        variance = sum((residuals[side] ** 2).sum() / weights[side].sum() ** 2 for side in sides)
        return ((means[0] - means[1]) ** 2).sum() / variance

    exact = np.mean([statistic(each) >= statistic(groups) - 1e-9 for each in set(permutations(groups))])
    drawn = [permutation_p(sums, weights, groups, 9999, seed) for seed in range(200)]
    assert np.median(drawn) == pytest.approx(exact, rel=0.1)


@pytest.mark.parametrize(
    ("sizes", "uses"), [((20, 20), (3, 3)), ((8, 30, 15), (3, 3, 3)), ((20, 100), (1, 10))]
)
def test_p_is_uniform_even_if_one_group_has_the_word_more_often(sizes, uses):
    rng = np.random.default_rng(2)
    draws = (
        joined(*(units(rng, np.ones(10), *each) for each in zip(sizes, uses, strict=True)))
        for _ in range(1500)
    )
    p = np.array([permutation_p(*draw, 999, seed) for seed, draw in enumerate(draws)])
    for level in (0.01, 0.05, 0.5, 0.9):
        assert np.mean(p <= level) == pytest.approx(level, abs=3.5 * np.sqrt(level * (1 - level) / len(p)))


@pytest.mark.parametrize("level", [0.8, 0.95])
def test_intervals_cover_at_their_rate(level):
    rng, count = np.random.default_rng(3), 60
    first, second = rng.normal(size=(2, 30)) * 0.4
    second += first / 2
    cosine = first @ second / np.linalg.norm(first) / np.linalg.norm(second)
    covered = []
    for _ in range(800):
        one, other = units(rng, first, count), units(rng, second, count)
        both = [np.stack(each, axis=1) for each in zip(one, other, strict=True)]
        estimates = (
            (statistics.squared_distance(*joined(one, other)), ((first - second) ** 2).sum()),
            (statistics.estimate(statistics.cosines(*both)[:, 0, 1]), cosine),
            (
                statistics.estimate(
                    statistics.cosines_with(*one, second[None] / np.linalg.norm(second))[:, 0]
                ),
                cosine,
            ),
        )
        covered.append([each.bounds(level)[0] < truth < each.bounds(level)[1] for each, truth in estimates])
    assert np.mean(covered, axis=0) == pytest.approx([level] * 3, abs=0.05 if level < 0.9 else 0.025)
