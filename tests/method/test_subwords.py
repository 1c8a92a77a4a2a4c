"""Character n-grams, against dense oracles."""

import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rsv_stream
from rsv_stream.limits import Limits
from rsv_stream.method import ngrams
from rsv_stream.method.finishing import subword_weight, to_length
from rsv_stream.stages import subwords
from rsv_stream.store.run import Run

SETTINGS = {"preset": "syntactic", "dim": 40, "min_count": 1, "quiet": True, "workers": 1}
STEMS = [first + second for first in ("wal", "jum", "tal", "pla", "кош") for second in "kprstvzmn"]


def grams(word):
    marked = f"\n{word[: ngrams.MOST_LETTERS]}\n"
    return [marked[at : at + size] for size in (3, 4, 5) for at in range(len(marked) - size + 1)]


def dense_bags(words, fitted):
    known = [gram for gram, count in Counter(g for word in fitted for g in grams(word)).items() if count > 1]
    counts = np.array([[grams(word).count(gram) for gram in known] for word in words], float)
    return counts / np.sqrt(np.maximum(counts.sum(axis=1, keepdims=True), 1))


def dense(rows, width):
    matrix = np.zeros((rows.height, width))
    np.add.at(matrix, (np.repeat(np.arange(rows.height), np.diff(rows.indptr)), rows.indices), rows.data)
    return matrix


def dense_ridge(bags, targets):
    return np.linalg.solve(bags.T @ bags + subwords.PENALTY * np.eye(bags.shape[1]), bags.T @ targets)


@pytest.fixture(scope="module")
def text():
    """Each ending has words of its own before it, and each stem after it."""
    random = np.random.default_rng(0)
    before = {"ed": ["had", "was"], "ing": ["is", "keeps"], "ers": ["two", "many"]}
    return [
        [str(random.choice(before[ending])), stem + ending, f"{stem[::-1]}{random.choice(list('xyq'))}"]
        for stem in STEMS
        for ending in before
        for _ in range(6)
    ]


@pytest.fixture(scope="module")
def run(text, tmp_path_factory):
    folder = tmp_path_factory.mktemp("subwords") / "run"
    rsv_stream.train(text, folder, **SETTINGS)
    return folder


@given(st.lists(st.text("abé語\U0001f600\ud800", max_size=60), min_size=1, max_size=8))
def test_bags_match_counting_by_hand(words):
    known = ngrams.commonest(words, 10_000)
    found, wanted = dense(ngrams.bags(words, known), len(known)), dense_bags(words, words)
    assert found.shape == wanted.shape
    np.testing.assert_allclose(found @ found.T, wanted @ wanted.T, rtol=1e-5)  # the columns' order is free


def test_the_commonest_ngrams_are_kept():
    known = ngrams.commonest(["xabc", "yabc", "zabc", "pqr", "pqrs"], 3)
    assert np.diff(ngrams.bags(["abc", "pqr"], known).indptr).tolist() == [3, 0]


def test_ridge_reaches_the_closed_form_and_survives_a_column_of_zeros():
    words = [stem + ending for stem in STEMS for ending in ("ed", "ing")]
    known = ngrams.commonest(words, 10_000)
    rows = ngrams.bags(words, known)
    targets = np.random.default_rng(0).standard_normal((len(words), 5), np.float32)
    targets[:, 2] = 0
    wanted = dense_ridge(dense(rows, len(known)), targets)
    np.testing.assert_allclose(subwords.fit(rows, len(known), targets, steps=40), wanted, atol=1e-4)


@pytest.mark.parametrize(("fitted", "unit_length"), [(1000, True), (150, False)])
def test_trained_vectors_match_the_dense_recipe(text, tmp_path, fitted, unit_length):
    limits = Limits(subword_words=fitted, words_at_once=64, subword_steps=40)
    model = rsv_stream.train(text, tmp_path, **SETTINGS | {"subwords": "none", "unit_length": False})
    plain, words = model.vectors, model.words
    model = rsv_stream.train(
        None, tmp_path, **SETTINGS | {"subwords": 0.7, "unit_length": unit_length}, limits=limits
    )
    bags = dense_bags([*words, "walkzing"], words[:fitted])
    spelt = bags @ dense_ridge(bags[:-1][:fitted], to_length(plain[:fitted], 1))
    wanted = plain + 0.7 * np.linalg.norm(plain, axis=1, keepdims=True) * spelt[:-1]
    length = 0.1 * np.sqrt(40)
    np.testing.assert_allclose(model.vectors, to_length(wanted, length) if unit_length else wanted, atol=1e-4)
    np.testing.assert_allclose(model["Walkzing"], to_length(spelt[-1], length), atol=1e-4)


def test_an_unseen_word_lands_among_words_spelt_like_it(run):
    model = rsv_stream.load(run)
    assert "grobbing" not in model
    assert all(word.endswith("ing") for word, _ in model.most_similar("grobbing"))


def test_a_word_with_no_known_ngram_is_still_unknown(run):
    model = rsv_stream.load(run)
    with pytest.raises(rsv_stream.RsvError, match="語語語"):
        model["語語語"]
    np.testing.assert_array_equal(model.lookup(["語語語", ""]), [model.unknown] * 2)


def test_embedding_a_word_from_all_its_sentences_gives_its_vector(text, run):
    model = rsv_stream.load(run)
    np.testing.assert_allclose(model.embed("walked", text), model["walked"], atol=1e-5)


def test_workers_and_mending_change_no_bit(text, run, tmp_path):
    wanted = rsv_stream.load(run)
    rsv_stream.train(text, tmp_path, **SETTINGS | {"workers": 3})
    next((tmp_path / Run.open(tmp_path).root()["model"] / "ngram_vectors").glob("c.*")).unlink()
    model = rsv_stream.train(None, tmp_path, **SETTINGS)
    np.testing.assert_array_equal(model.vectors, wanted.vectors)
    np.testing.assert_array_equal(model["grobbing"], wanted["grobbing"])


def test_words_that_share_no_ngram_keep_their_vectors(tmp_path):
    text = np.random.default_rng(0).choice(list("abcdefgh"), (50, 6)).tolist()
    plain = rsv_stream.train(text, tmp_path, **SETTINGS | {"dim": 3, "subwords": 0}).vectors
    model = rsv_stream.train(None, tmp_path, **SETTINGS | {"dim": 3})
    np.testing.assert_array_equal(model.vectors, plain)
    np.testing.assert_array_equal(model.lookup("abc")[0], model.unknown)


def test_an_unseen_word_needs_no_compiler(run):
    code = "import sys, rsv_stream; rsv_stream.load(sys.argv[1])['grobbing']; print('numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code, run], text=True) == "False\n"


def test_the_automatic_weight_grows_with_less_text_and_with_a_better_fit():
    weights = [
        [subword_weight(tokens, fit) for fit in (0.1, 0.4, 0.9)] for tokens in (10**10, 50_000_000, 1000)
    ]
    assert weights == [[0.68, 0.973, 1.36], [0.68, 0.973, 1.36], [1.5, 2.146, 3]]
