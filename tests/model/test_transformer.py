import pickle
import shutil
import tempfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import rsv_stream
from rsv_stream import RsvError
from rsv_stream.model.vectors import WordVectors
from rsv_stream.transformer import RsvVectorizer
from tests.model.runs import WORDS, random_vectors, write_run

VECTORS = WordVectors(WORDS, random_vectors())
PIECES = st.lists(st.sampled_from(["King", "the", "café", "12", ",", ".", '"', " ", " ", "\n", "<s>", "Mr"]))


def mean_of(*words):
    return VECTORS[words].mean(axis=0)


@pytest.fixture(scope="module")
def means(tmp_path_factory):
    """A fitted vectorizer for each format."""
    write_run(run := tmp_path_factory.mktemp("means"), WORDS, random_vectors())
    return {each: RsvVectorizer(run, pooling="mean", format=each).fit() for each in ("text", "tokens")}


def topical_texts():
    """Two topics with their own words, set among the same function words."""
    random = np.random.default_rng(0)
    labels = np.arange(90) % 2
    topics = [[f"{stem}{letter}" for letter in "abcdefgh"] for stem in ("cat", "car")]
    sentences = ((f"The {' '.join(random.choice(topics[label], 5))}." for _ in range(4)) for label in labels)
    return list(map(" ".join, sentences)), labels


@given(st.lists(PIECES.map("".join) | PIECES, max_size=6), st.sampled_from(["text", "tokens"]))
def test_documents_together_are_tokenised_as_each_alone(means, texts, format):
    alone = [means[format].transform([text])[0] for text in texts]
    np.testing.assert_allclose(means[format].transform(texts), np.reshape(alone, (-1, 8)), atol=1e-6)


def test_it_pools_as_encode_does(english_run):
    texts = ["The king walked to Paris in 1984.", "Unwalked kingdoms", ""]
    found = RsvVectorizer(english_run).fit_transform(texts)
    np.testing.assert_array_equal(found, rsv_stream.load(english_run).encode(texts))


def test_a_document_may_span_segments(means):
    texts = ["man", "king " * 5_000_000 + "queen " * 5_000_000, "", "woman"]
    expected = [mean_of("man"), mean_of("king", "queen"), np.zeros(8), mean_of("woman")]
    np.testing.assert_allclose(means["text"].transform(texts), expected, atol=1e-4)


def test_a_wrapped_run_may_go_away(run):
    vectorizer = clone(RsvVectorizer(run, pooling="mean")).fit()
    shutil.rmtree(run)
    found = pickle.loads(pickle.dumps(vectorizer)).transform(pd.Series(["The King, 1984", "kong"]))
    np.testing.assert_allclose(found, [mean_of("the", "king", ",", "<num>"), [0.25] * 8], atol=1e-7)


def test_the_runs_own_tokeniser_is_used_only_when_named(tmp_path):
    write_run(tmp_path, list("abc"), np.eye(3, dtype=np.float32), tokenizer="builtins:list")
    with pytest.raises(RsvError, match="tokenizer='builtins:list'"):
        RsvVectorizer(tmp_path).fit()
    assert RsvVectorizer(tmp_path, pooling="mean", tokenizer="builtins:list").fit_transform(
        iter(["abbc", "", "c"])
    ).tolist() == [
        [0.25, 0.5, 0.25],
        [0, 0, 0],
        [0, 0, 1],
    ]


def test_pandas_output(run):
    frame = RsvVectorizer(run).set_output(transform="pandas").fit_transform(["king"])
    assert list(frame.columns) == [f"rsvvectorizer{number}" for number in range(8)]


@pytest.mark.slow
def test_a_grid_search_leaves_no_runs_behind(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    texts, labels = topical_texts()
    pipeline = make_pipeline(
        RsvVectorizer(min_count=2, transformation="none"), StandardScaler(), LogisticRegression()
    )
    search = GridSearchCV(pipeline, {"rsvvectorizer__dim": [3, 4]}, cv=2, error_score="raise").fit(
        texts, labels
    )
    assert search.best_score_ > 0.95
    assert search.best_estimator_[0].word_vectors_.dim == search.best_params_["rsvvectorizer__dim"]
    assert not list(tmp_path.glob("rsv-*"))
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(search)).predict_proba(texts), search.predict_proba(texts)
    )


@pytest.mark.parametrize(
    "check",
    [
        "do_not_raise_errors_in_init_or_set_params",
        "estimator_cloneable",
        "estimator_repr",
        "get_params_invariance",
        "mixin_order",
        "no_attributes_set_in_init",
        "parameters_default_constructible",
        "set_params",
        "transformers_unfitted",
        "valid_tag_types",
    ],
)
def test_scikit_learns_checks(check):
    """`check_estimator` skips every transformer of text, so those that fit on no numbers are named here."""
    getattr(estimator_checks, f"check_{check}")("RsvVectorizer", RsvVectorizer())


def test_parameters():
    assert repr(clone(RsvVectorizer(dim=7)).set_params(window=2)) == "RsvVectorizer(dim=7, window=2)"
    with pytest.raises(TypeError, match="dims"):
        RsvVectorizer(dims=7)


def test_mistakes(run):
    with pytest.raises(NotFittedError):
        RsvVectorizer(run).transform(["king"])
    with pytest.raises(RsvError, match="leave out dim"):
        RsvVectorizer(run, dim=3).fit()
    for texts, message in [
        ("king", "list of texts"),
        (pd.DataFrame({"text": ["king"]}), "one column"),
        (["king", "queen", np.nan], "text 3 "),
    ]:
        with pytest.raises(RsvError, match=message):
            RsvVectorizer(run).fit_transform(texts)


def test_a_pickle_holds_no_path_but_those_that_were_typed(english_run, monkeypatch):
    monkeypatch.chdir(english_run.parent)
    assert bytes(english_run.parent) not in pickle.dumps(RsvVectorizer(english_run.name).fit())
