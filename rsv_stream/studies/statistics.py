"""Unbiased distances and cosines of weighted mean vectors, with intervals and a permutation test.

A row of `sums` is a unit's mean vector times its weight. Noise lengthens a mean vector, because its squared
length holds each unit's product with itself, so those products are left out. *Replicates* have a figure for
all the units in row 0, and then one with each unit left out.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from rsv_stream.method.strings import scramble
from rsv_stream.native.jit import kernel, subroutine
from rsv_stream.sparse import Array
from rsv_stream.studies.uses import squared_length

_LEAST_SIGNAL = 0.1  # the share of a squared length that is kept even if all of it looks like noise

ENOUGH = 20  # permutations as extreme as the data, after which a p is too large to refine
_FEWEST = 199  # permutations, so that large values of p are not coarse
_TIE = 1e-4  # the same split, summed in another order, differs by rounding


class Estimate(NamedTuple):
    value: Array
    error: Array  # the standard error
    freedom: Array  # the degrees of freedom of that error

    def bounds(self, level: float) -> tuple[Array, Array]:
        margin = stdtrit(self.freedom, (1 + level) / 2) * self.error
        return self.value - margin, self.value + margin


def estimate(replicates: Array) -> Estimate:
    return _from_deviations(replicates[0], _deviations(replicates[1:]))


def squared_distance(sums: Array, weights: Array, groups: Array) -> Estimate:
    """The mean over all pairs of groups, in which a pair counts by the product of its two weights."""
    members = [groups == group for group in np.unique(groups)]
    means = [_means(sums[each], weights[each]) for each in members]
    shares = np.array([weights[each].sum() for each in members]) / weights.sum()
    centre, pairs = shares @ np.array([mean[0] for mean in means]), (1 - shares @ shares) / 2
    value, deviations = np.zeros(()), []
    for each, mean, share in zip(members, means, shares, strict=True):
        lengths = (1 - share) * _squared_lengths(sums[each], weights[each])
        products = mean @ (centre - share * mean[0])
        value = value + share * (lengths[0] - products[0]) / pairs
        deviations.append(_deviations(share * (lengths[1:] - 2 * products[1:]) / pairs))
    return _from_deviations(value, np.concatenate(deviations))


def cosines(sums: Array, weights: Array) -> Array:
    """Replicates of the cosines among words. `sums` is units × words × dimensions."""
    own, own_weights = sums @ sums.transpose(0, 2, 1), weights[:, :, None] * weights[:, None, :]
    totals, total_weights = _left_out(sums), _left_out(weights)
    pairs = total_weights[:, :, None] * total_weights[:, None, :] - _left_out(own_weights)
    products = (totals @ totals.transpose(0, 2, 1) - _left_out(own)) / pairs
    lengths = _lengths(sums, weights)
    return np.asarray(products / (lengths[:, :, None] * lengths[:, None, :]))


def cosines_with(sums: Array, weights: Array, fixed: Array) -> Array:
    """Replicates of one word's cosines with unit vectors that are taken as known."""
    return np.asarray(_means(sums, weights) @ fixed.T / _lengths(sums, weights)[:, None])


def _left_out(terms: Array) -> Array:
    """Replicates of a sum."""
    total = terms.sum(axis=0, keepdims=True)
    return np.concatenate([total, total - terms])


def _means(sums: Array, weights: Array) -> Array:
    return np.asarray(_left_out(sums) / _left_out(weights)[..., None])


def _squares(vectors: Array) -> Array:
    return np.asarray(np.einsum("...k,...k->...", vectors, vectors))


def _squared_lengths(sums: Array, weights: Array) -> Array:
    products = _squares(_left_out(sums)) - _left_out(_squares(sums))
    return np.asarray(products / (_left_out(weights) ** 2 - _left_out(weights**2)))


def _lengths(sums: Array, weights: Array) -> Array:
    least = _LEAST_SIGNAL * _squares(_means(sums, weights)) + 1e-12
    return np.asarray(np.sqrt(np.maximum(_squared_lengths(sums, weights), least)))


def _deviations(left_out: Array) -> Array:
    """Their squares add up to the jackknife's variance."""
    return np.asarray((left_out - left_out.mean(axis=0)) * np.sqrt(1 - 1 / len(left_out)))


def _from_deviations(value: Array, deviations: Array) -> Estimate:
    """Satterthwaite's degrees of freedom, which are few when a few units hold most of the variance."""
    squares, count = deviations**2, len(deviations)
    variance = squares.sum(axis=0)
    unevenness = ((squares / (variance + 1e-300)) ** 2).sum(axis=0) - 1 / count
    return Estimate(value, np.sqrt(variance), 2 / np.maximum(unevenness, 2 / (count - 1)))


def permutation_p(sums: Array, weights: Array, groups: Array, most: int, seed: int) -> float:
    """The p of Besag and Clifford's sequential test, from `most` permutations at most.

    A row of `sums` is a unit's mean vector times its weight. Each group keeps its number of units.
    """
    sizes = np.bincount(groups)
    order = np.lexsort((groups, sizes[groups]))  # the largest group is last, and is never summed
    residuals = (sums - np.outer(weights, sums.sum(axis=0) / weights.sum()))[order].astype(np.float32)
    squares = np.einsum("ij,ij->i", residuals, residuals, dtype=np.float64)
    shares = weights[order] / weights.sum()
    extreme, drawn = _draw(residuals, squares, shares, np.sort(sizes[sizes > 0]), most, np.uint64(seed))
    stopped = extreme == ENOUGH and drawn > _FEWEST
    return float(extreme / drawn if stopped else (extreme + 1) / (drawn + 1))


@kernel
def _draw(
    residuals: Array, squares: Array, shares: Array, sizes: Array, most: int, seed: np.uint64
) -> tuple[int, int]:
    order, state, total = np.arange(len(shares)), scramble(seed), squares.sum()
    own, others = np.empty(residuals.shape[1], np.float32), np.empty(residuals.shape[1], np.float32)
    observed = _statistic(residuals, squares, total, shares, sizes, order, own, others)
    extreme = drawn = 0
    while drawn < most and (drawn < _FEWEST or extreme < ENOUGH):
        state = _shuffle(order, len(order) - sizes[-1], state)
        value = _statistic(residuals, squares, total, shares, sizes, order, own, others)
        extreme += value >= observed * (1 - _TIE)
        drawn += 1
    return extreme, drawn


@subroutine
def _shuffle(order: Array, count: int, state: np.uint64) -> np.uint64:
    """Draw the first `count` places, by Fisher and Yates."""
    for at in range(count):
        state += np.uint64(0x9E3779B97F4A7C15)
        step = (scramble(state) >> np.uint64(32)) * np.uint64(len(order) - at) >> np.uint64(32)
        other = at + np.int64(step)
        order[at], order[other] = order[other], order[at]
    return state


@subroutine
def _statistic(
    residuals: Array,
    squares: Array,
    total: float,
    shares: Array,
    sizes: Array,
    order: Array,
    own: Array,
    others: Array,
) -> float:
    """The sum of each group's distance from the rest. The last one's residuals are minus all the others'."""
    others[:] = 0
    value, start, last_square, last_share = 0.0, 0, total, 1.0
    for group in range(len(sizes) - 1):
        own[:] = 0
        square = share = 0.0
        for at in range(start, start + sizes[group]):
            row = order[at]
            square, share = square + squares[row], share + shares[row]
            for column in range(len(own)):
                own[column] += residuals[row, column]
        for column in range(len(own)):
            others[column] += own[column]
        value += _studentised(own, square, total, share)
        start, last_square, last_share = start + sizes[group], last_square - square, last_share - share
    return value + _studentised(others, last_square, total, last_share)


@subroutine
def _studentised(residual: Array, square: float, total: float, share: float) -> float:
    """As in Welch's test each side has its own variance, so that a noisier one does not count as changed."""
    variance = (1 - share) ** 2 * square + share**2 * (total - square)
    return (1 - share) * squared_length(residual) / (abs(variance) + 1e-9)
