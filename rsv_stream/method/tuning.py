"""Chooses θ: the value that gives a sample of dimensions the most entropy, found by simulated annealing."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rsv_stream.method.sample import Sample
from rsv_stream.method.transforms import Transform
from rsv_stream.native.jit import kernel, subroutine
from rsv_stream.sparse import Array, offsets_of

DIMENSIONS = 100
BINS = 100
_MARGIN = 1e-3  # keeps an exponent inside the open interval (0, 1)
_STARTS, _STEPS = 40, 260


def draw_dimensions(totals: Array, seed: int) -> Array:
    """Columns drawn without replacement, each with the probability of its context."""
    size = min(DIMENSIONS, len(totals))
    return np.sort(np.random.default_rng(seed).choice(len(totals), size, False, totals / totals.sum()))


@dataclass(frozen=True)
class Objective:
    """The weighted mean entropy of the drawn dimensions' histograms."""

    sample: Sample
    weights: Array
    words: int
    scales: tuple[float, float] | None = None  # the range of θ, if not that of the matrix's values

    @cached_property
    def _summary(self) -> tuple[Array, Array]:
        return offsets_of(self.sample.repeats), self.sample.maxima

    def histograms(self, transform: Transform) -> Array:
        """For each dimension, the share of the words in each bin."""
        words_below, maxima = self._summary
        # Mapping 100 bin edges back is far cheaper than mapping every value forward.
        edges = transform.invert(transform.apply(maxima)[:, None] * (np.arange(1, BINS) / BINS))
        words = _histograms(self.sample.starts, self.sample.values, words_below, edges, self.words)
        return words / self.words

    def __call__(self, transform: Transform) -> float:
        shares = self.histograms(transform)
        entropies = -(shares * np.log(np.where(shares > 0, shares, 1))).sum(axis=1)
        return float((entropies * self.weights).sum() / self.weights.sum())

    def candidate(self, family: str, position: float) -> Transform:
        """The family's member at a position from 0 to 1: an exponent, or a scale on a log axis."""
        low, high = self.scales or (self.sample.smallest, self.sample.largest)
        if family in ("power", "box-cox"):
            return Transform(family, _MARGIN + position * (1 - 2 * _MARGIN), low)
        return Transform(family, low * (high / low) ** position, low)

    def tune(self, family: str, seed: int) -> Transform:
        return self.candidate(family, anneal(lambda position: self(self.candidate(family, position)), seed))


@subroutine
def _first_not_below(values: Array, low: int, stop: int, edge: float) -> int:
    """Steps double before they halve, since the next edge is seldom far."""
    high, step = low, 1
    while high < stop and values[high] < edge:
        low, high, step = high + 1, min(high + step, stop), 2 * step
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if values[middle] < edge else (low, middle)
    return low


@kernel
def _histograms(starts: Array, values: Array, words_below: Array, edges: Array, words: int) -> Array:
    histograms = np.zeros((len(edges), BINS))
    for dimension in range(len(edges)):
        at, stop, counted = starts[dimension], starts[dimension + 1], 0
        for number in range(BINS - 1):
            at = _first_not_below(values, at, stop, edges[dimension, number])
            below = words - (words_below[stop] - words_below[at])  # the zeros are below every edge
            histograms[dimension, number], counted = below - counted, below
        histograms[dimension, BINS - 1] = words - counted
    return histograms


def anneal(objective: Callable[[float], float], seed: int) -> float:
    """Where in [0, 1] a rough function is largest. Steps and temperature shrink together."""
    random = np.random.default_rng(seed)
    # Squared, because exponents that work are small.
    starts = (((np.arange(_STARTS) + random.random()) / _STARTS) ** 2).tolist()
    best = current = max((objective(position), position) for position in starts)
    for cooling in np.geomspace(1, 0.01, _STEPS):
        position = 1 - abs(
            1 - abs(current[1] + 0.1 * cooling * random.standard_normal())
        )  # mirrored at the ends
        value = objective(position)
        if value >= current[0] - 0.02 * cooling * abs(best[0]) * random.exponential():
            current = value, position
            best = max(best, current)
    return float(best[1])
