"""Each method's curve on one split: its test figures at each τ, or at each rank of the projection."""

from functools import cached_property

from rsv_stream.bilexical.dataset import (
    frequency_accuracy,
    operations,
    projection,
    singular_directions,
    unsupervised_accuracy,
    unsupervised_operations,
)
from rsv_stream.bilexical.likelihood import Factors, Likelihood
from rsv_stream.bilexical.options import Options
from rsv_stream.bilexical.tailoring import path
from rsv_stream.model.vectors import WordVectors

LEARNERS = {
    "nuclear": Options(),
    "rank 5": Options(rank=5),
    "rank 10": Options(rank=10),
    "ℓ2": Options(penalty="l2"),
    "ℓ1": Options(penalty="l1"),
}
METHODS = ("frequency", "unsupervised", "projected", *LEARNERS)
PROJECTED_RANKS = (1, 2, 5, 10, 20, 50, 100, 200)
TABLE_2_WORDS = ("city", "securities", "board", "debt", "law", "director")


class Curves:
    def __init__(self, dataset, seed):
        self._dataset, self._split = dataset, dataset.split(seed)

    def of(self, method):
        split = self._split
        if method == "frequency":
            return [{"accuracy": frequency_accuracy(split)}]
        if method == "unsupervised":
            cost = unsupervised_operations(split)
            return [{"accuracy": unsupervised_accuracy(split), "operations": cost}]
        if method == "projected":
            directions = singular_directions(split)
            ranks = [rank for rank in PROJECTED_RANKS if rank <= len(directions)]
            return [self._measured(projection(directions, rank)) for rank in ranks]
        return [self._learnt(point) for point in path(self._loss, split.development, LEARNERS[method])]

    @cached_property
    def _loss(self):
        """One for all learners, which thus share its principal axes."""
        return Likelihood(*self._split.train)

    def _measured(self, weights):
        test = self._split.test
        cost = operations(weights, test.features, test.candidates)
        return {"accuracy": test.accuracy(weights), "operations": cost}

    def _learnt(self, point):
        weights = point.fit.weights
        figures = {**self._measured(weights), "development": point.accuracy}
        if isinstance(weights, Factors):
            figures |= {"rank": weights.rank, "neighbours": self._neighbours(weights)}
        return figures

    def _neighbours(self, weights):
        if not weights.rank:
            return {}
        features = self._dataset.everything.features
        queries = WordVectors(self._dataset.query_words, features @ weights.left.astype(features.dtype))
        known = [word for word in TABLE_2_WORDS if word in queries]
        return {word: [near for near, _ in queries.most_similar(word, topn=5)] for word in known}
