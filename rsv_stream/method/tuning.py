"""Chooses θ: the value that gives a sample of dimensions the most entropy, found by simulated annealing."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from rsv_stream.jit import kernel, subroutine
from rsv_stream.method.transforms import Transform
from rsv_stream.sparse import Array, Rows, offsets_of

DIMENSIONS = 100
BINS = 100
_MARGIN = 1e-3  # keeps an exponent inside the open interval (0, 1)
_STARTS, _STEPS = 40, 260


def draw_dimensions(totals: Array, seed: int) -> Array:
    """Columns drawn without replacement, each with the probability of its context."""
    size = min(DIMENSIONS, len(totals))
    return np.sort(np.random.default_rng(seed).choice(len(totals), size, False, totals / totals.sum()))


@dataclass(frozen=True)
class Sample:
    """For each drawn dimension, its distinct values above zero, rising, and how many words have each."""

    values: list[Array]
    repeats: list[Array]
    smallest: float  # these two are of the whole matrix
    largest: float

    @classmethod
    def of(cls, rows: Rows, dimensions: Array, width: int) -> Self:
        places = np.full(width, -1, np.int8)
        places[dimensions] = np.arange(len(dimensions))
        place_of, positive = places[rows.indices], rows.data > 0
        drawn = np.flatnonzero((place_of >= 0) & positive)
        drawn = drawn[np.argsort(place_of[drawn], kind="stable")]
        edges = np.searchsorted(place_of[drawn], np.arange(1, len(dimensions)))
        found = [np.unique(values, return_counts=True) for values in np.split(rows.data[drawn], edges)]
        smallest, largest = rows.data.min(where=positive, initial=math.inf), rows.data.max(initial=0)
        return cls([pair[0] for pair in found], [pair[1] for pair in found], float(smallest), float(largest))

    def __add__(self, other: Self) -> Self:
        values, repeats = [], []
        for place in range(len(self.values)):
            both = np.concatenate([self.values[place], other.values[place]])
            distinct, which = np.unique(both, return_inverse=True)
            values.append(distinct)
            repeats.append(np.bincount(which, np.concatenate([self.repeats[place], other.repeats[place]])))
        return type(self)(
            values, repeats, min(self.smallest, other.smallest), max(self.largest, other.largest)
        )


@dataclass(frozen=True)
class Objective:
    """The weighted mean entropy of the drawn dimensions' histograms."""

    sample: Sample
    weights: Array
    words: int

    @cached_property
    def _flat(self) -> tuple[Array, Array, Array, Array]:
        starts = offsets_of([len(values) for values in self.sample.values])
        maxima = np.array([values.max(initial=0) for values in self.sample.values])
        return (
            starts,
            np.concatenate(self.sample.values),
            offsets_of(np.concatenate(self.sample.repeats)),
            maxima,
        )

    def histograms(self, transform: Transform) -> Array:
        """For each dimension, the share of the words in each bin."""
        starts, values, words_below, maxima = self._flat
        # Mapping 100 bin edges back is far cheaper than mapping every value forward.
        edges = transform.invert(transform.apply(maxima)[:, None] * (np.arange(1, BINS) / BINS))
        return _histograms(starts, values, words_below, edges, self.words) / self.words

    def __call__(self, transform: Transform) -> float:
        shares = self.histograms(transform)
        entropies = -(shares * np.log(np.where(shares > 0, shares, 1))).sum(axis=1)
        return float((entropies * self.weights).sum() / self.weights.sum())

    def candidate(self, family: str, position: float) -> Transform:
        """The family's member at a position from 0 to 1: an exponent, or a scale on a log axis."""
        low, high = self.sample.smallest, self.sample.largest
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
