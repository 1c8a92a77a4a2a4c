"""Predicted tags for the parser, from an averaged perceptron (Collins, 2002).

As in the paper, the tagger does not see the vectors, so every model's parser reads the same tags, and the
training set is tagged by ten-way jackknifing, so that it has the kind of errors the test set has.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rsv_stream.evaluation.datasets import Sentence
from rsv_stream.evaluation.tagging import REACH, word_windows
from rsv_stream.native.jit import inline_kernel, kernel
from rsv_stream.research.transitions import Ints

Floats = NDArray[np.float32]

_FOLDS = 10
_EPOCHS = 5
# (offset, which of `_traits`): every trait of the word itself, and a few of its neighbours'.
_TEMPLATES = [(0, trait) for trait in range(9)] + [(d, trait) for d in (-1, 1) for trait in (0, 1, 3, 4)]
_TEMPLATES += [(-2, 0), (2, 0)]


def with_predicted_tags(
    train: Sequence[Sentence], test: Sequence[Sentence], seed: int = 0
) -> tuple[list[Sentence], list[Sentence], float]:
    """Both sets with predicted tags in place of their own, and the accuracy of those of `test`."""
    sentences = [*train, *test]
    names = sorted({tag for sentence in train for tag in sentence.tags})
    numbers = {name: number for number, name in enumerate(names)}
    gold = np.array([numbers.get(tag, -1) for sentence in sentences for tag in sentence.tags], np.int32)
    edges = np.cumsum([0, *(len(sentence.words) for sentence in sentences)], dtype=np.int32)
    features = _features(sentences, 2 * (len(names) + 1))
    folds = np.r_[np.arange(len(train)) * _FOLDS // len(train), np.full(len(test), _FOLDS)]
    rng, predicted = np.random.default_rng(seed), np.zeros_like(gold)
    for fold in np.unique(folds):
        others = np.flatnonzero(folds[: len(train)] != fold)
        order = np.concatenate([rng.permutation(others) for _ in range(_EPOCHS)])
        weights = _learn(features, edges, order, gold, len(names))
        _tag(weights, features, edges, np.flatnonzero(folds == fold), predicted)
    tagged = [
        replace(sentence, tags=tuple(names[tag] for tag in tags))
        for sentence, tags in zip(sentences, np.split(predicted, edges[1:-1]), strict=True)
    ]
    return tagged[: len(train)], tagged[len(train) :], float((predicted == gold)[edges[len(train)] :].mean())


def _traits(word: str) -> tuple[str, ...]:
    lower = word.lower()
    shape = "".join("X" if c.isupper() else "x" if c.isalpha() else "9" if c.isdigit() else c for c in word)
    shape = re.sub(r"(.)\1+", r"\1\1", shape)
    return lower, shape, lower[-1:], lower[-2:], lower[-3:], lower[-4:], word[:1], lower[:3], ""


def _features(sentences: Sequence[Sentence], reserved: int) -> Ints:
    """A row of feature numbers for each token. Those below `reserved` stand for the two tags before it."""
    words, windows = word_windows(sentences)
    by_trait = zip(*map(_traits, ["", *words]), strict=True)
    traits = [np.unique(values, return_inverse=True)[1] for values in by_trait]
    columns = []
    for offset, trait in _TEMPLATES:
        columns.append(reserved + traits[trait][windows[:, REACH + offset]])
        reserved += int(traits[trait].max()) + 1
    return np.column_stack(columns).astype(np.int32)


@inline_kernel
def _best_tag(weights: Floats, features: Ints, before: int, last: int, active: Ints, scores: Floats) -> int:
    """Fills `active` with a token's features and those of the two tags before it (-1: none)."""
    active[0], active[1] = 2 * (before + 1), 2 * (last + 1) + 1
    for i, feature in enumerate(features):
        active[i + 2] = feature
    scores[:] = 0
    for feature in active:
        row = weights[feature]
        for tag in range(len(scores)):
            scores[tag] += row[tag]
    return int(scores.argmax())


@kernel
def _learn(features: Ints, edges: Ints, order: NDArray[np.int64], gold: Ints, tags: int) -> Floats:
    """The weights' mean over all steps. An update counts in it by the share of training still to come."""
    weights = np.zeros((features.max() + 1, tags), np.float32)
    means = np.zeros_like(weights)
    active, scores = np.empty(features.shape[1] + 2, np.int32), np.empty(tags, np.float32)
    for step, sentence in enumerate(order):
        before, last, to_come = -1, -1, 1 - step / len(order)
        for token in range(edges[sentence], edges[sentence + 1]):
            before, last = last, _best_tag(weights, features[token], before, last, active, scores)
            if last != gold[token]:
                for feature in active:
                    for tag, change in ((np.int64(gold[token]), 1), (np.int64(last), -1)):
                        weights[feature, tag] += change
                        means[feature, tag] += change * to_come
    return means


@kernel
def _tag(weights: Floats, features: Ints, edges: Ints, sentences: NDArray[np.int64], predicted: Ints) -> None:
    active, scores = np.empty(features.shape[1] + 2, np.int32), np.empty(weights.shape[1], np.float32)
    for sentence in sentences:
        before, last = -1, -1
        for token in range(edges[sentence], edges[sentence + 1]):
            before, last = last, _best_tag(weights, features[token], before, last, active, scores)
            predicted[token] = last
