"""Similarity and analogy scores, and the paired bootstrap that compares two models on any task.

A score is kept item by item, so that both models can be resampled alike (Berg-Kirkpatrick et al., 2012).
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rsv_stream.evaluation.datasets import Question, RatedPair, Sentence
from rsv_stream.method.finishing import to_length
from rsv_stream.model.vectors import WordVectors
from rsv_stream.native.jit import inline_kernel, kernel

Floats = NDArray[np.float32]

MEASURES = ("3cosadd", "3cosmul")
_BLOCK = 1024  # candidates at a time: memory does not grow with the vocabulary
_ONE, _FLOOR = np.float32(1), np.float32(1.002)  # ε = 0.001, on cosines moved to [0, 1]

_ROUNDS, _ROWS = 10, 100  # 1,000 resamples, a hundred in memory at a time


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


def standardised(vectors: NDArray[np.float32], counts: NDArray[np.int64]) -> NDArray[np.float32]:
    """Centred, and scaled by one factor to deviation 1, in a text that has each word `counts` times."""
    centred = vectors - np.average(vectors, axis=0, weights=counts)
    deviation = np.average(np.square(centred).mean(axis=1), weights=counts) ** 0.5
    return np.asarray(centred / (deviation or 1), np.float32)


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


def score_analogies(model: WordVectors, sections: Mapping[str, Sequence[Question]]) -> Scores:
    """Accuracy by 3CosAdd and 3CosMul (Levy and Goldberg, 2014), in all and by section.

    Only questions whose four words have vectors count.
    An answer is right if d scores higher than every other word of the vocabulary but a, b and c.
    """
    rows = [[model.find(word) for word in question] for part in sections.values() for question in part]
    covered = np.array([None not in question for question in rows])
    right = np.zeros((len(MEASURES), len(rows)), np.bool_)
    right[:, covered] = _judge(model.vectors, np.array([q for q in rows if None not in q], np.int64))

    def scores(among: slice) -> tuple[dict[str, Ratio], float]:
        ratios = {
            name: Ratio(right[i, among], covered[among], may_skip=True) for i, name in enumerate(MEASURES)
        }
        return ratios, float(covered[among].mean())

    edges = np.cumsum([0, *map(len, sections.values())])
    parts = {name: Scores(*scores(slice(edges[i], edges[i + 1]))) for i, name in enumerate(sections)}
    return Scores(*scores(slice(None)), parts)


def _judge(vectors: Floats, questions: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Whether each measure gets each question right. Cosines are taken once a word, not once a question."""
    questions = questions.reshape(-1, 4)
    words, places = np.unique(questions, return_inverse=True)
    asked, places = to_length(vectors[words], 1), places.reshape(-1, 4)
    targets = _targets(asked, places)
    right = np.tile((questions[:, :3] != questions[:, 3:]).all(axis=1), (len(MEASURES), 1))
    for first in range(0, len(vectors), _BLOCK):
        cosines = asked @ to_length(vectors[first : first + _BLOCK], 1).T
        _mark_wrong(cosines, places, questions - first, targets, right)
    return right


@inline_kernel
def _score(measure: int, a: np.float32, b: np.float32, c: np.float32) -> np.float32:
    """A candidate's score from its cosines with a, b and c; 3CosMul's is doubled."""
    return (b + _ONE) * (c + _ONE) / (a + _FLOOR) if measure else b - a + c


@kernel
def _targets(asked: Floats, places: NDArray[np.int64]) -> Floats:
    """The score of each question's expected answer."""
    targets = np.empty((2, len(places)), np.float32)
    for i, (a, b, c, d) in enumerate(places):
        for measure in range(2):
            targets[measure, i] = _score(
                measure, asked[a] @ asked[d], asked[b] @ asked[d], asked[c] @ asked[d]
            )
    return targets


@kernel
def _mark_wrong(
    cosines: Floats,
    places: NDArray[np.int64],
    columns: NDArray[np.int64],
    targets: Floats,
    right: NDArray[np.bool_],
) -> None:
    """Mark as wrong the questions with a rival in this block. `columns` locates their own words in it."""
    rivals = np.empty(cosines.shape[1], np.uint8)
    for measure, i in zip(*np.nonzero(right)):  # noqa: B905 (Numba's zip has no `strict`)
        a, b, c, target = (
            cosines[places[i, 0]],
            cosines[places[i, 1]],
            cosines[places[i, 2]],
            targets[measure, i],
        )
        for j in range(len(rivals)):
            rivals[j] = _score(measure, a[j], b[j], c[j]) >= target
        for column in columns[i]:
            if 0 <= column < len(rivals):
                rivals[column] = 0
        right[measure, i] = rivals.sum() == 0


@dataclass(frozen=True)
class Difference:
    value: float
    low: float  # the 95% percentile interval
    high: float
    p: float  # two-sided, for "no difference"


def difference(measure: Measure, baseline: Measure, seed: int = 0) -> Difference | None:
    """`measure` minus `baseline` on the items that both cover, or None if there are too few.

    Both are scored on the same resamples: of sentences, of questions, or of the pairs within each set.
    """
    rng = np.random.default_rng(seed)
    if isinstance(measure, Ratio) and isinstance(baseline, Ratio):
        gaps = _ratio_gaps(measure, baseline, rng)
    elif isinstance(measure, MeanCorrelation) and isinstance(baseline, MeanCorrelation):
        gaps = _correlation_gaps(measure, baseline, rng)
    else:
        raise TypeError("only measures of the same task can be compared")
    observed, resampled = gaps[0], gaps[1:][np.isfinite(gaps[1:])]
    if not np.isfinite(observed) or not len(resampled):
        return None
    low, high = np.quantile(resampled, [0.025, 0.975])
    p = (1 + np.sum(np.abs(resampled - observed) >= abs(observed))) / (1 + len(resampled))
    return Difference(float(observed), float(low), float(high), float(p))


def _resamples(items: int, rng: np.random.Generator) -> Iterator[NDArray[np.float64]]:
    """Rows that say how often each item is drawn. The very first row is the data itself."""
    yield np.ones((1, items))
    for _ in range(_ROUNDS):
        draws = rng.integers(max(items, 1), size=(_ROWS, items))
        yield np.array([np.bincount(row, minlength=items) for row in draws], np.float64)


def _ratio_gaps(ours: Ratio, theirs: Ratio, rng: np.random.Generator) -> NDArray[np.float64]:
    counts = np.column_stack([ours.hits, ours.chances, theirs.hits, theirs.chances]).astype(np.float64)
    if ours.may_skip:
        counts = counts[(counts[:, 1] > 0) & (counts[:, 3] > 0)]
    sums = np.vstack([repeats @ counts for repeats in _resamples(len(counts), rng)])
    with np.errstate(invalid="ignore"):
        return sums[:, 0] / sums[:, 1] - sums[:, 2] / sums[:, 3]


def _correlation_gaps(
    ours: MeanCorrelation, theirs: MeanCorrelation, rng: np.random.Generator
) -> NDArray[np.float64]:
    sets = []
    for columns in zip(ours.ratings, ours.cosines, theirs.cosines, strict=True):
        table = np.array(columns)
        ratings, a, b = table[:, ~np.isnan(table).any(axis=0)]
        rounds = _resamples(len(ratings), rng)
        sets.append(np.concatenate([spearman(ratings, a, r) - spearman(ratings, b, r) for r in rounds]))
    return np.asarray(np.ma.masked_invalid(sets).mean(axis=0).filled(np.nan))
