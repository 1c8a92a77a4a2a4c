"""Entropy, selection, weighting, transforms and products, each against its dense oracle."""

import numpy as np
import pytest
import scipy.sparse

from rsv_stream.method import reduction
from rsv_stream.method import reduction as products
from rsv_stream.method.contexts import Contexts
from rsv_stream.method.counting import add_rows
from rsv_stream.method.entropy import ContextSums, select_contexts
from rsv_stream.method.thinning import keep_thresholds, subsample
from rsv_stream.method.tuning import Objective, Sample, anneal, draw_dimensions
from rsv_stream.method.weighting import FAMILIES, Weighting
from rsv_stream.sparse import Rows
from tests import oracles

WORDS = 60
CONTEXTS = Contexts("window", 3, WORDS)


def rows_of(matrix):
    """Of a matrix with a row for each context."""
    sparse = scipy.sparse.csr_array(matrix.T)
    return Rows(sparse.indptr.astype(np.int64), sparse.indices.astype(np.uint32), sparse.data)


def dense(rows, width):
    return scipy.sparse.csr_array(rows[::-1], (rows.height, width)).toarray().T


def random_counts(seed):
    random = np.random.default_rng(seed)
    shape = CONTEXTS.size, WORDS
    counts = random.zipf(1.6, shape).clip(0, 10**5) * (random.random(shape) < random.random((shape[0], 1)))
    counts[5], counts[:, 7] = 0, 0
    return counts


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("by", ["entropy", "frequency"])
def test_entropies_add_up_across_blocks_and_select_as_defined(seed, by):
    counts = random_counts(seed)
    sums = ContextSums.of(rows_of(counts[:, :25]), len(counts)) + ContextSums.of(
        rows_of(counts[:, 25:]), len(counts)
    )
    np.testing.assert_allclose(sums.entropies(), oracles.entropies(counts), atol=1e-10)
    for how_many in (1, 20, 1000):
        selected = select_contexts(sums.totals, sums.entropies(), by, how_many)
        assert selected.tolist() == oracles.selection(counts, by, how_many)


def test_entropies_hold_for_counts_of_any_size():
    counts = np.random.default_rng(0).lognormal(8, 4, (5, 400)).astype(np.int64) + 1
    shares = counts / counts.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(
        ContextSums.of(rows_of(counts), 5).entropies(), -(shares * np.log(shares)).sum(1)
    )


def test_equal_entropies_select_by_frequency_and_ties_go_to_the_earlier():
    assert select_contexts(np.array([2, 9, 0, 4, 4]), np.full(5, 0.7), "entropy", 2).tolist() == [1, 3]


@pytest.mark.parametrize("name", ["raw", "pwc", "pcw", "pmi", "tf-idf", "tf-icf"])
def test_weightings_use_the_selected_matrixs_own_sums(name):
    counts = random_counts(0)
    selected = np.array(oracles.selection(counts, "entropy", 30))
    kept = counts[selected]
    weighting = Weighting(name, selected, kept.sum(axis=1), (kept > 0).sum(axis=1), CONTEXTS)
    values = np.hstack([dense(weighting.weigh(rows_of(block)), 30) for block in np.hsplit(counts, 3)])
    np.testing.assert_allclose(values, oracles.weighted(kept / CONTEXTS.unit, name), atol=1e-12)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_objective_is_the_entropy_of_histograms_and_annealing_finds_its_top(family):
    random = np.random.default_rng(1)
    values = random.lognormal(0, 2, (20, 400)) * (random.random((20, 400)) < 0.4)
    values[3], weights = 0, random.random(20)
    first, second = (Sample.of(rows_of(block), np.arange(20), 20) for block in np.hsplit(values, 2))
    objective = Objective(first + second, weights, 400)
    grid = [objective.candidate(family, position) for position in np.linspace(0, 1, 300)]
    for transform in grid[30::40]:
        spread = oracles.transformed(values, family, transform.theta, values[values > 0].min())
        np.testing.assert_allclose(transform.apply(values), spread, atol=1e-12)
        assert objective(transform) == pytest.approx(oracles.objective(spread, weights))
    assert objective(objective.tune(family, 0)) >= 0.99 * max(map(objective, grid))


@pytest.mark.parametrize("seed", range(20))
def test_samples_of_blocks_add_up_to_the_distinct_values_of_each_drawn_dimension(seed):
    random = np.random.default_rng(seed)
    # Few distinct values, so that they repeat within blocks, across them, and in neighbouring dimensions.
    stored = random.integers(0, 2 + seed % 5, (12, 30)) * (random.random((12, 1)) < 0.8)
    drawn, cuts = np.sort(random.choice(12, 7, replace=False)), np.sort(random.integers(0, 31, 3))
    blocks = [rows_of(block) for block in np.hsplit(stored, cuts)]
    first, *others = (Sample.of(rows._replace(data=rows.data - 1.0), drawn, 12) for rows in blocks)
    sample, values = sum(others, first), np.maximum(stored - 1, 0)  # some zeros are stored, as PMI's are
    expected = [np.unique(column[column > 0], return_counts=True) for column in values[drawn]]
    assert np.diff(sample.starts).tolist() == [len(distinct) for distinct, _ in expected]
    np.testing.assert_array_equal([sample.values, sample.repeats], np.hstack(expected))
    np.testing.assert_array_equal(sample.maxima, values[drawn].max(axis=1))
    assert (sample.smallest, sample.largest) == (min(values[values > 0], default=np.inf), values.max())


def test_annealing_climbs_a_rough_hill():
    assert anneal(lambda x: 2 - abs(x - 0.637) + 0.002 * np.sin(900 * x), 0) == pytest.approx(
        0.637, abs=0.006
    )


def test_dimensions_are_drawn_without_replacement_by_probability():
    totals = np.concatenate([np.full(50, 10**6), np.ones(500)])
    drawn = draw_dimensions(totals, 0)
    assert (len(set(drawn)), drawn[:50].tolist()) == (100, list(range(50)))
    assert draw_dimensions(totals[:7], 0).tolist() == list(range(7))


def test_merged_counts_stay_exact_past_32_bits():
    indptrs, indices = np.array([[0, 2, 2], [2, 3, 4]]), np.array([1, 5000, 5000, 0], np.uint32)
    rows = add_rows(indptrs, indices, np.array([3, 2**32 - 1, 2**53 + 2, 1]), 5001)
    assert [part.tolist() for part in rows] == [[0, 2, 3], [1, 5000, 0], [3, 2**53 + 2**32 + 1, 1]]


@pytest.mark.parametrize("width", [1, 32, 45])
def test_products_centre_without_forming_the_matrix(width):
    random = np.random.default_rng(width)
    values, basis = (
        np.log1p(random_counts(2)).astype(np.float32),
        random.standard_normal((CONTEXTS.size, width)),
    )
    centred, shift = values - values.mean(axis=1, keepdims=True), values.mean(axis=1) @ basis
    panels = products.to_panels(basis)
    np.testing.assert_allclose(products.project(rows_of(values), panels, shift), centred.T @ basis, atol=1e-4)
    total = products.empty_panels(len(panels), len(basis))
    for block in np.hsplit(values, 2):
        products.add_round_trip(rows_of(block), panels, shift, total)
    np.testing.assert_allclose(products.from_panels(total, width), centred @ centred.T @ basis, atol=5e-3)


@pytest.mark.parametrize("decades", [2, 9])
def test_orthonormalising_survives_a_steep_spectrum(decades):
    random = np.random.default_rng(0)
    left, right = (np.linalg.qr(random.standard_normal(shape))[0] for shape in ((3000, 40), (40, 40)))
    singular = np.logspace(0, -decades, 40)
    panels = products.to_panels(left * singular @ right)
    np.testing.assert_allclose(reduction.orthonormalise(panels, 40)[:10], singular[:10], rtol=1e-3)
    basis = products.from_panels(panels, 40)
    np.testing.assert_allclose(basis.T @ basis, np.eye(40), atol=1e-4)
    assert oracles.overlap(basis[:, :10], left[:, :10]) > 0.9999


@pytest.mark.parametrize("name", ["pmi", "soft-pmi"])
def test_smoothing_raises_the_contexts_sums_to_a_power(name):
    counts = random_counts(1) + 1
    shares = counts.sum(axis=1) ** 0.75 / (counts.sum(axis=1) ** 0.75).sum()
    ratios = counts / counts.sum(axis=0) / shares[:, None]
    weighting = Weighting(name, np.arange(len(counts)), counts.sum(axis=1), None, CONTEXTS, 0.75)
    expected = np.log(1 + ratios) if name == "soft-pmi" else np.maximum(0, np.log(ratios))
    np.testing.assert_allclose(dense(weighting.weigh(rows_of(counts)), len(counts)), expected, atol=1e-12)


def test_subsampling_keeps_the_root_of_rate_over_share():
    shares = 1 / np.arange(1, WORDS + 1) / (1 / np.arange(1, WORDS + 1)).sum()
    words = np.random.default_rng(0).choice(WORDS, 400_000, p=shares)
    stream = np.concatenate([[WORDS], words, [WORDS]]).astype(np.uint32)
    thresholds = keep_thresholds(np.bincount(words), 0.01, CONTEXTS)
    kept, own = subsample(stream, slice(1, len(stream) - 1), thresholds, 0, CONTEXTS)
    kept_shares = np.bincount(kept[own])[:WORDS] / np.bincount(words)
    np.testing.assert_allclose(kept_shares, np.minimum(1, np.sqrt(0.01 / shares)), atol=0.03)
