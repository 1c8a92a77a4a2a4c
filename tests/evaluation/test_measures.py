from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from rsv_stream.evaluation import tagging
from rsv_stream.evaluation.datasets import RatedPair, read_similarity
from rsv_stream.evaluation.evaluate import random_like
from rsv_stream.evaluation.measures import (
    MeanCorrelation,
    Ratio,
    difference,
    score_analogies,
    score_similarity,
    spearman,
)
from rsv_stream.evaluation.tagging import iob2, span_measures, spans
from rsv_stream.model.model import open_vectors
from rsv_stream.model.vectors import WordVectors
from tests.evaluation.samples import class_vectors, clauses, noise


def test_spearman_with_repeats_equals_scipys_on_the_repeated_pairs():
    rng = np.random.default_rng(0)
    x, y, repeats = rng.integers(6, size=40), rng.normal(size=40), rng.integers(4, size=(5, 40))
    expected = [stats.spearmanr(np.repeat(x, row), np.repeat(y, row)).statistic for row in repeats]
    np.testing.assert_allclose(spearman(x, y, repeats), expected)


def test_similarity_on_the_published_sets_equals_a_plain_computation(data):
    model, folder = open_vectors(data / "vectors/skipgram-window1-50.txt.xz"), data / "eval/wordsim"
    scores, expected = score_similarity(model, read_similarity(folder)), {}
    for path in folder.iterdir():
        pairs = [line.split() for line in path.read_text().lower().splitlines()]
        known = [(model.similarity(a, b), float(gold)) for a, b, gold in pairs if a in model and b in model]
        expected[path.stem] = stats.spearmanr(known).statistic
        assert scores.parts[path.stem].coverage == len(known) / len(pairs)
    assert {name: part["spearman"] for name, part in scores.parts.items()} == pytest.approx(
        expected, abs=1e-4
    )
    assert scores["mean"] == pytest.approx(np.mean([*expected.values()]), abs=1e-4)


def test_a_set_without_a_correlation_is_left_out_of_the_mean():
    model = WordVectors("abcz", [[1, 0], [1, 1], [-1, 0], [0, 0]])
    good = [RatedPair("A", "b", 3), RatedPair("a", "z", 2), RatedPair("a", "c", 1), RatedPair("a", "x", 9)]
    scores = score_similarity(model, {"good": good, "one": good[:1], "none": good[3:]})
    assert [part["spearman"] for part in scores.parts.values()] == [1, None, None]
    assert scores["mean"] == 1 and scores.coverage == 4 / 6


def test_analogies_equal_a_search_of_the_whole_vocabulary():
    model, rng = noise([f"w{i}" for i in range(2500)], dim=6), np.random.default_rng(1)
    unit = model.vectors / np.linalg.norm(model.vectors, axis=1, keepdims=True)
    questions, expected = [], []
    for given in rng.integers(2500, size=(100, 3)):
        a, b, c = unit[given].astype(np.float64) @ unit.T
        scores = np.array([b - a + c, (b + 1) / 2 * (c + 1) / 2 / ((a + 1) / 2 + 0.001)])
        scores[:, given] = -np.inf
        for answer in (*scores.argmax(axis=1), scores[0].argsort()[-2], given[1]):
            questions.append(tuple(f"W{i}" for i in (*given, answer)))
            expected.append(scores.argmax(axis=1) == answer)
    found = score_analogies(model, {"known": questions, "unknown": [("w1", "w2", "w3", "x")]})
    for name, right in zip(("3cosadd", "3cosmul"), np.transpose(expected), strict=True):
        assert (found.parts["known"].measures[name].hits == right).all()
        assert found[name] == right.mean() and found.parts["unknown"][name] is None
    assert found.coverage == 400 / 401
    assert score_analogies(model, {"unknown": [tuple("wxyz")]})["3cosadd"] is None


@pytest.mark.parametrize(
    "tags",
    [
        "B-PER I-PER B-PER B-A-B O B-LOC",
        "I-PER I-PER B-PER I-A-B O I-LOC",
        "B-PER E-PER S-PER S-A-B O S-LOC",
        "B-PER L-PER I-PER U-A-B O U-LOC",
    ],
)
def test_every_scheme_gives_the_same_spans(tags):
    assert spans(tags.split()) == [(0, 2, "PER"), (2, 3, "PER"), (3, 4, "A-B"), (5, 6, "LOC")]
    assert iob2(tags.split()) == ("B-PER", "I-PER", "B-PER", "B-A-B", "O", "B-LOC")


def test_an_entity_counts_only_with_its_edges_and_kind():
    predicted, gold = "B-PER O O B-LOC B-PER B-PER", "I-PER I-PER O I-LOC I-ORG O"
    scores = {name: ratio.value for name, ratio in span_measures([predicted.split()], [gold.split()]).items()}
    assert scores == {"precision": 1 / 4, "recall": 1 / 3, "f1": 2 / 7}


def test_the_window_network_learns_from_vectors_whatever_their_scale():
    train, test, model = clauses(100, range(30)), clauses(40, range(30, 40), seed=1), class_vectors()
    models = model, random_like(model), WordVectors(model.words, random_like(model).vectors * 1024)
    good, bad, scaled = (tagging.score_pos(each, train, test, epochs=3)["accuracy"] for each in models)
    assert good > 0.98 and bad == scaled < 0.7


def test_the_window_network_finds_entities_of_several_words():
    def tagged(sentences):
        return [replace(s, tags=tuple("I-X" if t == "ADJ" else "O" for t in s.tags)) for s in sentences]

    train, test = tagged(clauses(200, range(30))), tagged(clauses(40, range(30, 40), seed=1))
    assert tagging.score_entities(class_vectors(), train, test, epochs=5)["f1"] > 0.95


def test_the_interval_is_paired_and_equals_scipys():
    rng = np.random.default_rng(0)
    chances = rng.integers(5, 30, 400)
    theirs = rng.integers(chances)
    ours = theirs + (rng.random(400) < 0.1)
    gap = difference(Ratio(ours, chances), Ratio(theirs, chances))
    expected = stats.bootstrap(
        (ours - theirs, chances),
        lambda a, b: a.sum() / b.sum(),
        paired=True,
        method="percentile",
        random_state=0,
    ).confidence_interval
    assert gap.value == pytest.approx((ours - theirs).sum() / chances.sum()) and gap.p < 0.01
    assert (gap.low, gap.high) == pytest.approx(expected, rel=0.08)
    same = difference(Ratio(ours, chances), Ratio(ours, chances))
    assert (same.value, same.low, same.high, same.p) == (0, 0, 0, 1)


def test_models_are_compared_on_what_both_cover():
    ours = Ratio(np.array([1, 1, 0, 0]), np.array([1, 1, 1, 0]), may_skip=True)
    assert (
        difference(ours, replace(ours, hits=np.array([1, 0, 0, 0]), chances=np.array([1, 1, 0, 1]))).value
        == 0.5
    )
    assert difference(ours, replace(ours, hits=np.zeros(4), chances=np.array([0, 0, 0, 1]))) is None
    ratings, a, b = np.random.default_rng(0).normal(size=(3, 200))
    a, b[:50], nothing = a + 2 * ratings, np.nan, np.full(200, np.nan)
    gap = difference(MeanCorrelation([ratings] * 2, [a, a]), MeanCorrelation([ratings] * 2, [b, nothing]))
    rho = stats.spearmanr(np.array([ratings, a, b]).T[50:]).statistic[0]
    assert gap.value == pytest.approx(rho[1] - rho[2]) and 0 < gap.low < gap.value < gap.high
    assert difference(MeanCorrelation([ratings], [a]), MeanCorrelation([ratings], [nothing])) is None
