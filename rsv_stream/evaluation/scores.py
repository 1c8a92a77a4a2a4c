"""What a task makes of one model, kept item by item so that two models can be compared."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rsv_stream.evaluation.data.sentences import Sentence
from rsv_stream.model.vectors import WordVectors


@dataclass(frozen=True)
class Ratio:
    """Hits over chances, with a row for each sentence or question."""

    hits: NDArray[Any]
    chances: NDArray[Any]
    may_skip: bool = False  # whether a row without chances means that the model was not asked

    @property
    def value(self) -> float | None:
        return float(self.hits.sum() / self.chances.sum()) if self.chances.any() else None


@dataclass(frozen=True)
class MeanCorrelation:
    """The mean over sets of Spearman's correlation. A cosine is NaN where a word has no vector."""

    ratings: Sequence[NDArray[np.float64]]
    cosines: Sequence[NDArray[np.float64]]

    @property
    def value(self) -> float | None:
        found = []
        for ratings, cosines in zip(self.ratings, self.cosines, strict=True):
            known = ~np.isnan(cosines)
            found.append(spearman(ratings[known], cosines[known], np.ones((1, known.sum())))[0])
        return None if np.isnan(found).all() else float(np.nanmean(found))


Measure = Ratio | MeanCorrelation


@dataclass(frozen=True)
class Scores:
    """`scores["uas"]` is that measure's value, or None if nothing was covered."""

    measures: Mapping[str, Measure]
    coverage: float  # the share of pairs, questions or scored tokens that have vectors
    parts: Mapping[str, "Scores"] = field(default_factory=dict)  # by set or section

    def __getitem__(self, measure: str) -> float | None:
        return self.measures[measure].value


def spearman(x: NDArray[np.float64], y: NDArray[np.float64], repeats: NDArray[Any]) -> NDArray[np.float64]:
    """Spearman's correlation for each row of `repeats`, which says how often each pair counts.

    One sort serves all the rows, as a bootstrap needs. The result is NaN where x or y is constant.
    """
    if not len(x):
        return np.full(len(repeats), np.nan)
    a, b = _centred_ranks(x, repeats), _centred_ranks(y, repeats)
    ab, aa, bb = (np.einsum("ij,ij,ij->i", repeats, u, v) for u, v in ((a, b), (a, a), (b, b)))
    with np.errstate(invalid="ignore"):
        return np.asarray(ab / np.sqrt(aa * bb))


def _centred_ranks(values: NDArray[np.float64], repeats: NDArray[Any]) -> NDArray[np.float64]:
    order = np.argsort(values)
    distinct, starts = np.unique(values[order], return_index=True)
    tied = np.add.reduceat(repeats[:, order], starts, axis=1)
    through = tied.cumsum(axis=1)
    return np.asarray((through - (tied + through[:, -1:]) / 2)[:, np.searchsorted(distinct, values)])


def token_coverage(model: WordVectors, sentences: Sequence[Sentence]) -> float:
    return float(np.mean([model.find(word) is not None for s in sentences for word in s.words]))
