"""How well cosines follow human ratings of similarity."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from rsv_stream.evaluation.data.words import RatedPair
from rsv_stream.evaluation.scores import MeanCorrelation, Scores
from rsv_stream.method.scaling import to_length
from rsv_stream.model.vectors import WordVectors


def score_similarity(model: WordVectors, sets: Mapping[str, Sequence[RatedPair]]) -> Scores:
    """Spearman's correlation in each set, over the pairs whose words have vectors, and the sets' `mean`."""
    ratings = [np.array([pair.rating for pair in pairs]) for pairs in sets.values()]
    cosines = [_cosines(model, pairs) for pairs in sets.values()]
    parts = {
        name: Scores({"spearman": MeanCorrelation([rated], [found])}, _coverage(found))
        for name, rated, found in zip(sets, ratings, cosines, strict=True)
    }
    return Scores({"mean": MeanCorrelation(ratings, cosines)}, _coverage(np.concatenate(cosines)), parts)


def _cosines(model: WordVectors, pairs: Sequence[RatedPair]) -> NDArray[np.float64]:
    rows = [(model.find(pair.first), model.find(pair.second)) for pair in pairs]
    known = [i for i, both in enumerate(rows) if None not in both]
    first, second = np.array([rows[i] for i in known], np.int64).reshape(-1, 2).T
    cosines = np.full(len(pairs), np.nan)
    cosines[known] = np.vecdot(to_length(model.vectors[first], 1), to_length(model.vectors[second], 1))
    return cosines


def _coverage(cosines: NDArray[np.float64]) -> float:
    return float(np.mean(~np.isnan(cosines)))
