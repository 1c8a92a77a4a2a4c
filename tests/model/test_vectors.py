import pickle

import numpy as np
import pytest
from gensim.models import KeyedVectors
from hypothesis import given
from hypothesis import strategies as st

from rsv_stream import RsvError
from rsv_stream.model.vectors import WordVectors
from tests.model.runs import WORDS, random_vectors

VECTORS = random_vectors()
OURS = WordVectors(WORDS, VECTORS)
THEIRS = KeyedVectors(8)
THEIRS.add_vectors(WORDS, VECTORS)


@pytest.mark.parametrize(
    "query",
    [
        {"positive": "king"},
        {"positive": ["king", "woman"], "negative": ["man"], "topn": 3},
        {"negative": "king"},
        {"positive": [("king", 2.0), ("queen", 0.5)], "negative": [("man", -3.0)]},
        {"positive": VECTORS[1]},
        {"positive": [VECTORS[1] * 9, "queen"]},
        {"positive": "word200", "restrict_vocab": 20},
        {"positive": "king", "topn": 1000},
        {"positive": "king", "topn": 0},
    ],
)
def test_neighbours_are_gensims(query):
    ours, theirs = OURS.most_similar(**query), THEIRS.most_similar(**query)
    assert [word for word, _ in ours] == [word for word, _ in theirs]
    assert dict(ours) == pytest.approx(dict(theirs), abs=1e-6)


def test_cosines_are_gensims():
    assert OURS.similarity("king", "queen") == pytest.approx(THEIRS.similarity("king", "queen"), abs=1e-6)
    ours, theirs = (vectors.most_similar("king", topn=None) for vectors in (OURS, THEIRS))
    np.testing.assert_allclose(ours, theirs, atol=1e-6)


@given(st.integers(1, 3000), st.integers(1, 40), st.integers(0, 99))
def test_ranking_is_a_stable_sort_even_among_ties(size, topn, seed):
    vectors = WordVectors(map(str, range(size)), np.random.default_rng(seed).integers(-2, 3, (size, 3)))
    target = np.array([1.0, 2.0, 0.5])
    order = np.argsort(-vectors.most_similar(target, topn=None), kind="stable")[:topn]
    assert [word for word, _ in vectors.most_similar(target, topn=topn)] == list(map(str, order))


def test_a_vector_of_zeros_has_cosine_zero():
    vectors = WordVectors("abc", [[0, 0], [1, 0], [-1, 0]])
    assert vectors.most_similar("b") == [("a", 0), ("c", -1)]
    assert vectors.most_similar("a") == [("b", 0), ("c", 0)]


def test_queries_are_normalised_as_the_corpus_was():
    assert [OURS.find(word) for word in ("KING", "1,984", "Cafe\u0301", "kong")] == [1, 5, 6, None]
    assert "king" not in dict(OURS.most_similar("King"))
    exact = WordVectors(WORDS, VECTORS, lowercase=False, fold_numbers=False)
    assert ["KING" in exact, "1984" in exact, "cafe\u0301" in exact, 7 in exact] == [
        False,
        False,
        True,
        False,
    ]


def test_look_up():
    assert (len(OURS), list(OURS)) == (300, WORDS)
    np.testing.assert_array_equal(OURS["king"], VECTORS[1])
    np.testing.assert_array_equal(OURS[["queen", "the"]], VECTORS[[2, 0]])
    np.testing.assert_allclose(OURS.lookup(["kong", "The"]), [VECTORS[-30:].mean(0), VECTORS[0]], atol=1e-7)
    assert OURS.lookup([]).shape == (0, 8)


def test_a_subclass_can_make_vectors_for_missing_words():
    class Plurals(WordVectors):
        def _missing_vector(self, form):
            return self[form[:-1]] if form.endswith("s") else None

    plurals = Plurals(WORDS, VECTORS)
    np.testing.assert_array_equal(plurals.lookup(["Kings", "kong"]), [VECTORS[1], plurals.unknown])
    assert plurals.most_similar("kings")[0][0] == "king"


@pytest.mark.parametrize("typo", ["qeuen", "Quen", "queeen", "kueen"])
def test_an_unknown_word_gets_close_spellings(typo):
    filler = [f"{number:b}".replace("0", "e").replace("1", "n") + "x" for number in range(5000)]
    with pytest.raises(KeyError, match=f"'{typo}' is not in the vocabulary: did you mean 'queen'") as caught:
        WordVectors([*filler, "queen"], np.ones((5001, 1)))[typo]
    assert isinstance(caught.value, RsvError)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


@pytest.mark.parametrize("word", ["", "zzzz", "\udcff", "x" * 10_000], ids=range(4))
def test_nothing_is_suggested_for_a_word_like_no_other(word):
    with pytest.raises(KeyError, match=r"is not in the vocabulary$"):
        OURS.most_similar(word)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({}, "at least one"),
        ({"positive": np.ones(3)}, "8 finite"),
        ({"positive": "the", "restrict_vocab": 0}, "1 or"),
    ],
)
def test_impossible_queries(query, message):
    with pytest.raises(RsvError, match=message):
        OURS.most_similar(**query)


def test_words_and_rows_must_agree():
    with pytest.raises(RsvError, match="2 words need a row each"):
        WordVectors("ab", VECTORS)
