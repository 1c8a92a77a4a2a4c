"""The whole pipeline against the dense method."""

import lzma
import shutil
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse.linalg
from threadpoolctl import threadpool_limits

import rsv_stream
from rsv_stream.limits import Limits
from rsv_stream.method.tuning import draw_dimensions
from rsv_stream.store.run import Run
from tests import oracles, synthetic
from tests.stored import count_matrix, model_record

BLOCKS = Limits(block_words=128)
SETTINGS = {
    "preset": "paper",
    "dim": 8,
    "contexts": 200,
    "context": "window",
    "window": 2,
    "quiet": True,
    "limits": BLOCKS,
}


@pytest.fixture
def train(tmp_path):
    text = synthetic.write_corpus(tmp_path / "text", count=1500)
    return lambda run="run", **settings: rsv_stream.train(text, tmp_path / run, **SETTINGS | settings)


def dense_values(path):
    record, (counts, unit) = model_record(path), count_matrix(path)
    counts, settings = counts.toarray() / unit, record["settings"]
    selected = oracles.selection(counts, settings["select"], settings["contexts"])
    assert Run.open(path).read(f"{record['selection']}/selected").tolist() == selected
    entropies = Run.open(path).read(f"{record['selection']}/entropies")
    np.testing.assert_allclose(entropies, oracles.entropies(counts), atol=1e-10)
    values = oracles.weighted(counts[selected], settings["weighting"])
    if record["theta"] is None:
        return values
    return oracles.transformed(
        values, record["transform"]["family"], record["theta"], values[values > 0].min()
    )


def assert_white(vectors, scale):
    np.testing.assert_allclose(vectors.mean(axis=0, dtype=np.float64), 0, atol=1e-5 * scale)
    np.testing.assert_allclose(
        np.cov(vectors.T, bias=True), scale**2 * np.eye(vectors.shape[1]), atol=1e-4 * scale**2
    )


@pytest.mark.parametrize(
    "settings",
    [
        *({"weighting": name} for name in ("pwc", "pmi")),
        *(
            pytest.param({"weighting": name}, marks=pytest.mark.slow)
            for name in ("raw", "pcw", "tf-idf", "tf-icf")
        ),
        *(pytest.param({"transform": name}, marks=pytest.mark.slow) for name in ("log", "tanh", "box-cox")),
        {"select": "frequency", "scale": 3.0},
        {"weighting": "raw", "theta": 1},
        {"limits": replace(BLOCKS, sketch_values=1000)},  # dask-ml gets the sketch in several batches
    ],
    ids=lambda settings: "-".join(name if name == "limits" else str(each) for name, each in settings.items()),
)
def test_vectors_are_the_centred_matrixs_top_singular_vectors(settings, train, tmp_path):
    vectors = train(**settings).vectors
    expected = oracles.right_singular_vectors(dense_values(tmp_path / "run"), 8)
    assert oracles.overlap(vectors, expected) > 0.995
    assert_white(vectors, settings.get("scale", 0.1))
    assert (vectors.max(axis=0) >= -vectors.min(axis=0)).all()


def test_hpca_is_the_uncentred_svd_of_root_probabilities_standardised(train, tmp_path):
    vectors = train(preset="hpca").vectors
    expected = oracles.right_singular_vectors(dense_values(tmp_path / "run"), 8, centre=False)
    expected = 0.1 * (expected - expected.mean(axis=0)) / expected.std(axis=0)
    np.testing.assert_allclose(np.abs(vectors), np.abs(expected), atol=2e-3)
    assert [model_record(tmp_path / "run")["settings"][name] for name in ("weighting", "theta")] == [
        "pcw",
        0.5,
    ]


def test_random_indexing_is_the_counts_times_sparse_signs(train, tmp_path):
    vectors, run = train(preset="random-indexing", dim=40).vectors, Run.open(tmp_path / "run")
    signs = np.sign(run.read(f"{run.root()['model']}/projection"))
    assert (np.abs(signs).sum(axis=1) == 8).all()
    expected = dense_values(tmp_path / "run").T @ signs
    np.testing.assert_allclose(vectors, 0.1 * (expected - expected.mean(0)) / expected.std(0), atol=1e-4)


@pytest.mark.slow
def test_auto_keeps_the_family_with_the_best_objective(train, tmp_path):
    def objective(family):
        train(transform=family)
        return Run.open(tmp_path / "run").need(model_record(tmp_path / "run")["tuning"])["objective"]

    assert objective("auto") == max(map(objective, ["power", "log", "tanh", "box-cox"]))


def test_vectors_are_equal_bit_for_bit_for_any_workers_and_shards_but_not_seeds(train):
    vectors = train(workers=1).vectors
    limits = replace(BLOCKS, segment_tokens=3000)
    assert (train("cut", workers=2, shard_size=9000, limits=limits).vectors == vectors).all()
    assert (train(seed=1).vectors != vectors).any()


def test_a_singular_power_spreads_dimensions_by_their_singular_values(train, tmp_path):
    deviations, values = train(singular_power=0.5).vectors.std(axis=0), dense_values(tmp_path / "run")
    roots = np.linalg.svd(values - values.mean(axis=1, keepdims=True), compute_uv=False)[:8] ** 0.5
    np.testing.assert_allclose(deviations, 0.1 * roots / np.sqrt(np.mean(roots**2)), rtol=1e-3)


def test_unknown_is_the_mean_of_the_rarest_tenth(train):
    model = train()
    np.testing.assert_allclose(model.unknown, model.vectors[-(len(model) // 10) :].mean(axis=0), atol=1e-6)


def test_as_many_dimensions_as_the_matrix_has(tmp_path):
    sentences = synthetic.sentences(0, 300, 12)
    assert_white(
        rsv_stream.train(sentences, tmp_path / "run", preset="paper", dim=11, quiet=True).vectors, 0.1
    )


@pytest.fixture(scope="module")
def wikipedia(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wikipedia")
    (folder / "text").write_bytes(lzma.decompress((data / "corpus" / "enwiki-00.txt.xz").read_bytes()))
    rsv_stream.train(folder / "text", folder / "run", preset="paper", min_count=10, workers=2, quiet=True)
    return folder


@pytest.mark.slow
def test_on_real_text_the_subspace_is_that_of_an_exact_svd(wikipedia):
    values, _ = count_matrix(wikipedia / "run")
    values = values.tocsr().astype(np.float64)
    values = values.multiply(1 / np.maximum(values.sum(axis=1), 1)[:, None]).tocsr()
    values = values.power(model_record(wikipedia / "run")["theta"])
    means = values.mean(axis=1)
    centred = scipy.sparse.linalg.LinearOperator(
        values.shape,
        lambda words: values @ words.ravel() - means * words.sum(),
        lambda contexts: values.T @ contexts.ravel() - means @ contexts.ravel(),
    )
    exact = scipy.sparse.linalg.svds(
        centred, 50, v0=np.ones(min(values.shape)) + np.arange(min(values.shape))
    )[2].T
    vectors = rsv_stream.load(wikipedia / "run").vectors
    assert oracles.overlap(vectors, exact) >= 0.99
    assert_white(vectors, 0.1)


@pytest.mark.slow
def test_on_real_text_one_worker_gives_the_same_bits_as_two(wikipedia):
    with threadpool_limits(3):  # nor does it matter how many threads BLAS would use
        alone = rsv_stream.train(
            wikipedia / "text", wikipedia / "alone", preset="paper", min_count=10, workers=1, quiet=True
        )
    assert (alone.vectors == rsv_stream.load(wikipedia / "run").vectors).all()
    assert {"four", "five"} & {word for word, _ in alone.most_similar("three")}


@pytest.mark.parametrize("weighting", ["pwc", "pcw"])
@pytest.mark.slow
def test_on_real_text_the_annealer_is_within_one_percent_of_a_fine_grid(weighting, wikipedia, tmp_path):
    run = shutil.copytree(wikipedia / "run", tmp_path / "run")
    rsv_stream.train(None, run, preset="paper", min_count=10, weighting=weighting, dim=2, quiet=True)
    counts = count_matrix(run)[0].tocsr()
    counts = counts[np.flatnonzero(counts.sum(axis=1))]
    rows = counts[draw_dimensions(counts.sum(axis=1), 0)].toarray()
    values = rows / (
        rows.sum(axis=1, keepdims=True) if weighting == "pwc" else np.maximum(counts.sum(axis=0), 1)
    )
    grid = [oracles.objective(values**theta, rows.sum(axis=1)) for theta in np.arange(0.01, 0.7, 0.01)]
    assert oracles.objective(values ** model_record(run)["theta"], rows.sum(axis=1)) >= 0.99 * max(grid)
