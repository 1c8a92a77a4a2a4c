"""Is one model really better than another? The paired bootstrap (Berg-Kirkpatrick et al., 2012)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rsv_stream.evaluation.scores import MeanCorrelation, Measure, Ratio, spearman

_ROUNDS, _ROWS = 10, 100  # 1,000 resamples, a hundred in memory at a time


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
