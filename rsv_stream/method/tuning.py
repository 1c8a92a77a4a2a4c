"""Chooses θ: the value that gives a sample of dimensions the most entropy, found by simulated annealing."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from rsv_stream.method.weighting import Transform
from rsv_stream.native.jit import kernel, subroutine
from rsv_stream.sparse import Array, Rows, offsets_of


@dataclass(frozen=True)
class Sample:
    """For each drawn dimension, its distinct values above zero, rising, and how many words have each.

    All dimensions share two arrays: a thousand small NumPy calls a block would make tasks queue for the GIL.
    """

    starts: Array  # where each dimension begins in the next two, and where the last ends
    values: Array
    repeats: Array
    smallest: float  # these two are of the whole matrix
    largest: float

    @classmethod
    def of(cls, rows: Rows, dimensions: Array, width: int) -> Self:
        places = np.full(width, -1, np.int8)
        places[dimensions] = np.arange(len(dimensions))
        starts, values = _by_dimension(rows.indices, rows.data, places, len(dimensions))
        for start, stop in pairwise(starts.tolist()):
            values[start:stop].sort()
        smallest, largest = rows.data.min(where=rows.data > 0, initial=math.inf), rows.data.max(initial=0)
        one_by_one = cls(starts, values, np.ones(len(values), np.int64), float(smallest), float(largest))
        nothing = cls(np.zeros_like(starts), np.empty(0), np.empty(0, np.int64), math.inf, 0.0)
        return one_by_one + nothing  # adding joins the equal values

    def __add__(self, other: Self) -> Self:
        most = len(self.values) + len(other.values)
        starts, values, repeats = np.zeros_like(self.starts), np.empty(most), np.empty(most, np.int64)
        _merge(*self._arrays, *other._arrays, starts, values, repeats)
        for array in (values, repeats):
            array.resize(starts[-1], refcheck=False)  # a slice would keep all the room, and a copy double it
        return type(self)(
            starts, values, repeats, min(self.smallest, other.smallest), max(self.largest, other.largest)
        )

    @property
    def maxima(self) -> Array:
        """Of each dimension; 0 where it has no value."""
        spans = pairwise(self.starts.tolist())
        return np.array([self.values[stop - 1] if start < stop else 0.0 for start, stop in spans])

    @property
    def _arrays(self) -> tuple[Array, Array, Array]:
        return self.starts, self.values, self.repeats


@kernel
def _by_dimension(indices: Array, data: Array, places: Array, dimensions: int) -> tuple[Array, Array]:
    """The values above zero in the columns that have a place, and where each place's values start."""
    starts = np.zeros(dimensions + 1, np.int64)
    for entry in range(len(data)):
        place = places[indices[entry]]
        if place >= 0 and data[entry] > 0:
            starts[place + 1] += 1
    for place in range(dimensions):
        starts[place + 1] += starts[place]
    values, filled = np.empty(starts[-1]), starts.copy()
    for entry in range(len(data)):
        place = places[indices[entry]]
        if place >= 0 and data[entry] > 0:
            values[filled[place]] = data[entry]
            filled[place] += 1
    return starts, values


@kernel
def _merge(
    left_starts: Array, left_values: Array, left_repeats: Array,
    right_starts: Array, right_values: Array, right_repeats: Array,
    starts: Array, values: Array, repeats: Array,
) -> None:  # fmt: skip
    left = right = filled = 0
    for place in range(len(starts) - 1):
        left_stop, right_stop = left_starts[place + 1], right_starts[place + 1]
        while left < left_stop or right < right_stop:
            if right == right_stop or (left < left_stop and left_values[left] <= right_values[right]):
                value, words, left = left_values[left], left_repeats[left], left + 1
            else:
                value, words, right = right_values[right], right_repeats[right], right + 1
            if filled > starts[place] and values[filled - 1] == value:
                repeats[filled - 1] += words
            else:
                values[filled], repeats[filled], filled = value, words, filled + 1
        starts[place + 1] = filled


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
def _first_not_below(values: Array, start: int, stop: int, edges: Array, places: Array) -> None:
    """A binary search for each edge. All take their steps together, so that none waits for a comparison."""
    places[:] = start
    left = stop - start
    while left:
        half = (left + 1) // 2
        for number in range(len(edges)):
            places[number] += half * (values[np.uint64(places[number] + half - 1)] < edges[number])
        left -= half


@kernel
def _histograms(starts: Array, values: Array, words_below: Array, edges: Array, words: int) -> Array:
    histograms, places = np.zeros((len(edges), BINS)), np.empty(BINS - 1, np.int64)
    for dimension in range(len(edges)):
        stop, counted = starts[dimension + 1], 0
        _first_not_below(values, starts[dimension], stop, edges[dimension], places)
        for number, at in enumerate(places):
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
