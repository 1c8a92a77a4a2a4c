import itertools
from dataclasses import replace

import numpy as np
import pytest

from rsv_stream import RsvError
from rsv_stream.evaluation.datasets import Sentence
from rsv_stream.evaluation.evaluate import random_like
from rsv_stream.model.vectors import WordVectors
from rsv_stream.research import parser, transitions
from rsv_stream.research.parser import UNKNOWN, Adam, Lexicon, score_parsing
from rsv_stream.research.tagger import with_predicted_tags
from tests.evaluation.samples import class_vectors, clauses, noise

pytestmark = pytest.mark.slow

ONLY = np.zeros(1, np.int32)


def is_projective_tree(heads):
    def above(word):
        path = [word]
        while path[-1] and len(path) <= len(heads):
            path.append(heads[path[-1] - 1])
        return path

    arcs = list(enumerate(heads, 1))
    rooted = heads.count(0) == 1 and all(above(word)[-1] == 0 for word, _ in arcs)
    return rooted and all(h in above(between) for w, h in arcs for between in range(min(w, h) + 1, max(w, h)))


def oracle(heads):
    nodes = np.array([0, 0, *(head + 1 for head in heads)], np.int32)
    labels = np.arange(len(nodes), dtype=np.int32) % 3
    return nodes, labels, *transitions.oracle(transitions.start([len(heads)]), nodes, labels)


@pytest.mark.parametrize("length", [1, 2, 3, 4, 5])
def test_the_oracle_rebuilds_every_projective_tree_and_passes_over_the_rest(length):
    for heads in itertools.product(range(length + 1), repeat=length):
        nodes, labels, slots, actions = oracle(heads)
        assert len(actions) == 2 * length * is_projective_tree(heads)
        states = transitions.start([length])
        for seen, action in zip(slots, actions, strict=True):
            assert (transitions.features(states, ONLY) == seen).all()
            transitions.advance(states, ONLY, np.eye(7, dtype=np.float32)[[action]])
        if len(actions):
            assert (states.heads == nodes).all() and (states.labels == labels)[2:].all()


def test_the_features_are_chen_and_mannings():
    heads = (2, 4, 4, 0, 4, 4, 6, 4, 4, 4, 4)
    *_, slots, _ = oracle(heads)
    words = np.where(slots > 0, slots - 1, -1).tolist()  # 0 is the root
    state = next(state for state in words if state[:4] == [8, 4, 0, 9])
    assert state == [8, 4, 0, 9, 10, 11, *[-1] * 6, 2, 3, 6, 5, 1, 7]


@pytest.mark.parametrize("fill", ["noise", "nan"])
def test_any_scores_give_a_tree(fill):
    rng = np.random.default_rng(0)
    for length in range(1, 30):
        states = transitions.start([length])
        for _ in range(2 * length):
            scores = rng.normal(size=(1, 5)) if fill == "noise" else np.full((1, 5), np.nan)
            transitions.advance(states, ONLY, scores.astype(np.float32))
        assert is_projective_tree((states.heads[2:] - 1).tolist())


@pytest.fixture
def batch():
    rng = np.random.default_rng(0)
    weights = parser.initial_weights(rng.normal(0, 0.1, (6, 3)).astype(np.float32), 4, 2, 5, rng)
    symbols = rng.integers([6, 4, 2], size=(9, 3)).astype(np.int32)
    slots = (rng.integers(9, size=(7, 18)) * rng.integers(2, size=(7, 18))).astype(np.int32)
    slots[:, 11] = 0
    return weights, symbols, slots, rng.integers(5, size=7).astype(np.int32)


def dense_scores(weights, symbols, slots, keep=1):
    embedded = np.concatenate([weights[i][symbols[slots, i]] for i in range(3)], axis=2)
    embedded[slots == 0] = 0
    embedded[:, :6, -weights.labels.shape[1] :] = 0
    sums = np.einsum("bsi,sih->bh", embedded, weights.hidden) + weights.hidden_bias
    return (sums**3 * keep) @ weights.output + weights.output_bias


def test_scores_equal_those_of_a_dense_network(batch):
    np.testing.assert_allclose(parser.scores(*batch[:3]), dense_scores(*batch[:3]), atol=1e-5)


def test_the_gradient_equals_finite_differences(batch):
    weights, symbols, slots, actions = batch
    rng = np.random.default_rng(1)
    keep, gradient = 2 * rng.integers(2, size=(7, 5)).astype(np.float32), weights.zeros()
    exact = parser.Weights(*(array.astype(np.float64) for array in weights))

    def loss(**changed):
        scores = dense_scores(exact._replace(**changed), symbols, slots, keep)
        return np.mean(np.log(np.exp(scores).sum(axis=1)) - scores[np.arange(7), actions])

    assert parser.backpropagate(*batch, keep, gradient) == pytest.approx(loss(), rel=1e-5)
    for name, values in exact._asdict().items():
        for step in rng.normal(0, 1e-6, (4, *values.shape)):
            change = (loss(**{name: values + step}) - loss(**{name: values - step})) / 2
            assert (getattr(gradient, name) * step).sum() == pytest.approx(change, rel=1e-3), name


def test_adam_follows_its_definition_and_leaves_unused_words(batch):
    weights, rng = batch[0], np.random.default_rng(0)
    optimiser, words = Adam(weights, word_rate=1, decay=0.5), weights.words.copy()
    expected, mean, square = weights.output.astype(np.float64), 0, 0
    for step in range(1, 4):
        slope = optimiser.gradient.output[:] = rng.normal(size=expected.shape)
        optimiser.gradient.words[2] = 1
        optimiser.step(0.1, np.array([2, 2], np.int32))
        mean, square = 0.9 * mean + 0.1 * slope, 0.99 * square + 0.01 * slope**2
        expected = 0.95 * expected - 0.1 * mean / (1 - 0.9**step) / np.sqrt(square / (1 - 0.99**step))
    words[2] -= 0.3
    np.testing.assert_allclose(weights.output, expected, atol=1e-5)
    np.testing.assert_allclose(weights.words, words, atol=1e-5)
    assert not any(array.any() for array in optimiser.gradient)


def test_words_start_from_their_vectors():
    model = noise(["the", "cat", "dog"])
    train, test = [Sentence(("The", "the", "gnu", "Gnu", "yak"), ())], [Sentence(("dog", "emu"), ())]
    lexicon = Lexicon(model, train, test)
    numbers, table = lexicon.words, lexicon.embeddings(rescale=False)
    assert numbers["The"] == numbers["the"] and numbers["gnu"] == numbers["Gnu"] != UNKNOWN
    assert numbers["yak"] == numbers["emu"] == UNKNOWN
    assert (table[[numbers["the"], numbers["dog"]]] == model.vectors[[0, 2]]).all()
    assert lexicon.embeddings(rescale=True)[[numbers[w] for w in train[0].words]].std() == pytest.approx(0.1)


def untagged(sentences):
    return [replace(sentence, tags=("_",) * len(sentence.tags)) for sentence in sentences]


def test_vectors_carry_the_parser_to_unseen_words_and_the_seed_fixes_the_result():
    train, test = untagged(clauses(300, range(30))), untagged(clauses(60, range(30, 40), seed=1))
    good, bad, again, other = (
        score_parsing(model, train, test, hidden=32, epochs=4, seed=seed)
        for model, seed in [(class_vectors(), 0), *((random_like(class_vectors()), s) for s in (0, 0, 1))]
    )
    assert good["las"] > 0.95 and bad["las"] < bad["uas"] < 0.7
    assert bad.measures["uas"].chances.tolist() == [len(sentence.words) for sentence in test]
    assert (bad.measures["uas"].hits == again.measures["uas"].hits).all()
    assert (bad.measures["uas"].hits != other.measures["uas"].hits).any()


def test_an_unseen_label_is_never_right():
    test = [replace(sentence, labels=("new",) * len(sentence.words)) for sentence in clauses(5, range(9))]
    scores = score_parsing(class_vectors(), clauses(100, range(9)), test, hidden=16, epochs=3)
    assert scores["uas"] > 0.9 and scores["las"] == 0


def test_what_cannot_be_trained_is_refused():
    crossing = [Sentence(tuple("abcd"), tuple("xxxx"), (3, 4, 0, 3), tuple("llll"))]
    with pytest.raises(RsvError, match="crossing arcs"):
        score_parsing(noise(["a"]), crossing, crossing)
    huge, train = WordVectors(class_vectors().words, class_vectors().vectors * 1e20), clauses(9, range(9))
    with pytest.raises(RsvError, match="too large"):
        score_parsing(huge, train, train, epochs=1, rescale=False)


def test_no_sentence_is_tagged_by_a_tagger_that_saw_it():
    train, test = clauses(100, range(20)), clauses(20, range(20, 40), seed=1)
    train[0] = replace(train[0], tags=("ONLY-HERE",) * len(train[0].words))
    tagged, tagged_test, accuracy = with_predicted_tags(train, test)
    assert "ONLY-HERE" not in tagged[0].tags
    assert [s.heads for s in tagged] == [s.heads for s in train]
    pairs = [zip(a.tags, b.tags, strict=True) for a, b in zip(test, tagged_test, strict=True)]
    assert accuracy == np.mean([a == b for pair in pairs for a, b in pair]) > 0.9
