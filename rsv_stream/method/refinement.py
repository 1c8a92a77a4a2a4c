"""Weighted least squares over all cells of the matrix, by alternating steps for words and for contexts.

With the count C and its expectation E, a cell's target is t = log(1 + S·C/E) and its weight √(C + 0.4·E).
That weight is √(0.4·E) · (1 + extra), where extra is 0 for a count of zero, and √E is a word's number times
a context's. All factors here are multiplied by the roots of those numbers, their *scales*. The loss is then
Σ (1 + extra) · (word · context − scaled target)², and all zeros together cost one Gram matrix.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from rsv_stream.method import blocks
from rsv_stream.native.intrinsics import LANES, add_product, load, repeated, store, summed
from rsv_stream.native.jit import kernel, subroutine
from rsv_stream.sparse import Array, Rows

# Products of word factors and context factors at a block's non-zero cells, in float32.
#
# Factors are contiguous, with rows padded to whole lanes. Cells are visited tile by tile, so that the factors
# of a tile stay in the processor's cache, and four at a time, so that their sums do not wait for each other.

_TILE_ROWS, _TILE_COLUMNS = 2048, 256
_FEWEST_CELLS = 32  # of a row in a tile; a row with fewer takes those of the next tiles too
_ZERO = np.float32(0)

Four = tuple[np.int64, np.int64, np.int64, np.int64]
FourFloats = tuple[np.float32, np.float32, np.float32, np.float32]


def zeros(height: int, dim: int) -> Array:
    """Factors that the kernels can take."""
    width = -(-dim // LANES) * LANES
    room = np.zeros(height * width + LANES, np.float32)
    start = -room.ctypes.data // 4 % LANES  # no load then straddles two cache lines
    return room[start : start + height * width].reshape(height, width)


def padded(factors: Array) -> Array:
    copy = zeros(*factors.shape)
    copy[:, : factors.shape[1]] = factors
    return copy


@kernel
def tile_order(indptr: Array, indices: Array) -> Array:
    """The row, the first cell and the end of each run of cells, in the order in which to visit them."""
    height = len(indptr) - 1
    runs, filled = np.empty((height + len(indices) // _FEWEST_CELLS, 3), np.int64), 0
    cursors = indptr[:-1].copy()
    for top in range(0, height, _TILE_ROWS):
        limit, more = 0, True
        while more:
            limit, more = limit + max(_TILE_COLUMNS, limit // 32), False
            for row in range(top, min(top + _TILE_ROWS, height)):
                start, end = cursors[row], indptr[row + 1]
                if start < end and indices[start] < limit:
                    cursors[row] = stop = _run_end(indices, start, end, limit)
                    runs[filled, 0], runs[filled, 1], runs[filled, 2] = row, start, stop
                    filled += 1
                more |= cursors[row] < end
    return runs[:filled]


@subroutine
def _run_end(indices: Array, start: int, end: int, limit: int) -> int:
    stop = start + _FEWEST_CELLS
    while stop < end and indices[stop] < limit:
        stop += 8
    return min(stop, end)


@subroutine
def _places(indices: Array, cell: int, last: int, width: int) -> Four:
    """Where the context factors of four cells begin. Past the last cell, that one is repeated."""
    return (
        np.int64(indices[np.uint64(cell)]) * width,
        np.int64(indices[np.uint64(min(cell + 1, last))]) * width,
        np.int64(indices[np.uint64(min(cell + 2, last))]) * width,
        np.int64(indices[np.uint64(min(cell + 3, last))]) * width,
    )


@subroutine
def _four_dots(words: Array, word: int, contexts: Array, places: Four, width: int) -> FourFloats:
    first = second = third = fourth = repeated(_ZERO)
    for lane in range(0, width, LANES):
        factor = load(words, word + lane)
        first = add_product(first, factor, load(contexts, places[0] + lane))
        second = add_product(second, factor, load(contexts, places[1] + lane))
        third = add_product(third, factor, load(contexts, places[2] + lane))
        fourth = add_product(fourth, factor, load(contexts, places[3] + lane))
    return summed(first), summed(second), summed(third), summed(fourth)


@subroutine
def _put(values: Array, cell: int, last: int, four: FourFloats) -> None:
    values[np.uint64(cell)] = four[0]
    values[np.uint64(min(cell + 1, last))] = four[1]
    values[np.uint64(min(cell + 2, last))] = four[2]
    values[np.uint64(min(cell + 3, last))] = four[3]


@subroutine
def _residual(pulls: Array, extras: Array, products: Array, cell: int, last: int) -> np.float32:
    at = np.uint64(min(cell, last))
    return np.float32(pulls[at] - extras[at] * products[at]) if cell <= last else _ZERO


@subroutine
def _gather(sums: Array, word: int, contexts: Array, places: Four, amounts: FourFloats, width: int) -> None:
    first, second = repeated(amounts[0]), repeated(amounts[1])
    third, fourth = repeated(amounts[2]), repeated(amounts[3])
    for lane in range(0, width, LANES):
        total = add_product(load(sums, word + lane), first, load(contexts, places[0] + lane))
        total = add_product(total, second, load(contexts, places[1] + lane))
        total = add_product(total, third, load(contexts, places[2] + lane))
        store(sums, word + lane, add_product(total, fourth, load(contexts, places[3] + lane)))


@subroutine
def _scatter(sums: Array, places: Four, words: Array, word: int, amounts: FourFloats, width: int) -> None:
    first, second = repeated(amounts[0]), repeated(amounts[1])
    third, fourth = repeated(amounts[2]), repeated(amounts[3])
    for lane in range(0, width, LANES):
        factor = load(words, word + lane)
        store(sums, places[0] + lane, add_product(load(sums, places[0] + lane), first, factor))
        store(sums, places[1] + lane, add_product(load(sums, places[1] + lane), second, factor))
        store(sums, places[2] + lane, add_product(load(sums, places[2] + lane), third, factor))
        store(sums, places[3] + lane, add_product(load(sums, places[3] + lane), fourth, factor))


@subroutine
def _residuals(pulls: Array, extras: Array, products: Array, cell: int, last: int) -> FourFloats:
    return (
        _residual(pulls, extras, products, cell, last),
        _residual(pulls, extras, products, cell + 1, last),
        _residual(pulls, extras, products, cell + 2, last),
        _residual(pulls, extras, products, cell + 3, last),
    )


@kernel
def multiply(runs: Array, indices: Array, words: Array, contexts: Array, products: Array) -> None:
    """products = word · context, at each cell."""
    width = words.shape[1]
    for run in range(len(runs)):
        word, last = runs[run, 0] * width, runs[run, 2] - 1
        for cell in range(runs[run, 1], last + 1, 4):
            _put(
                products,
                cell,
                last,
                _four_dots(words, word, contexts, _places(indices, cell, last, width), width),
            )


@kernel
def sum_by_word(
    runs: Array, indices: Array, pulls: Array, extras: Array, products: Array, contexts: Array, sums: Array
) -> None:
    """Add (pull − extra · product) · context to each word's sum."""
    width = sums.shape[1]
    for run in range(len(runs)):
        word, last = runs[run, 0] * width, runs[run, 2] - 1
        for cell in range(runs[run, 1], last + 1, 4):
            amounts = _residuals(pulls, extras, products, cell, last)
            _gather(sums, word, contexts, _places(indices, cell, last, width), amounts, width)


@kernel
def sum_by_context(
    runs: Array, indices: Array, pulls: Array, extras: Array, products: Array, words: Array, sums: Array
) -> None:
    """Add (pull − extra · product) · word to each context's sum."""
    width = sums.shape[1]
    for run in range(len(runs)):
        word, last = runs[run, 0] * width, runs[run, 2] - 1
        for cell in range(runs[run, 1], last + 1, 4):
            amounts = _residuals(pulls, extras, products, cell, last)
            _scatter(sums, _places(indices, cell, last, width), words, word, amounts, width)


ZERO_WEIGHT = 0.4
STEPS_FROM_ZERO = 2  # of conjugate gradients, in the first sweep and in the last step
OVERSHOOT = 1.35  # of the best step: below 2 the loss still falls, and alternation zigzags less
CELLS_AT_ONCE = 2_000_000  # enough to use a context's factor often once it is in the cache
WORDS_AT_ONCE = 4096


def scales(totals: Array) -> Array:
    """Of words with these sums of counts, or of contexts with these shares of all counts."""
    return np.asarray(totals**0.25, np.float32)


@dataclass(frozen=True)
class Cells:
    """The non-zero cells of some words."""

    words: slice  # within their block
    indptr: Array
    indices: Array
    runs: Array
    extras: Array
    pulls: Array  # (1 + extra) · scaled target

    def products(self, words: Array, contexts: Array) -> Array:
        products = np.empty(len(self.indices), np.float32)
        multiply(self.runs, self.indices, words, contexts, products)
        return products


def cells_of(values: Rows, word_scales: Array, context_scales: Array, pmi_scale: float) -> Iterator[Cells]:
    """A block of float32 targets, a few words at a time."""
    for start, stop in pairwise(blocks.cut(np.diff(values.indptr), CELLS_AT_ONCE, WORDS_AT_ONCE)):
        own = slice(values.indptr[start], values.indptr[stop])
        indptr, indices, targets = (
            values.indptr[start : stop + 1] - own.start,
            values.indices[own],
            values.data[own],
        )
        extras, pulls = np.exp(targets), np.empty_like(targets)
        _weights(extras, np.float32(1 / (ZERO_WEIGHT * pmi_scale)))
        _pulls(indptr, indices, targets, extras, word_scales[start:stop], context_scales, pulls)
        yield Cells(slice(start, stop), indptr, indices, tile_order(indptr, indices), extras, pulls)


def step_words(
    some: Cells, contexts: Array, words: Array | None, steps: int, overshoot: float = 1
) -> tuple[Array, Array]:
    """Conjugate gradients for each word, from its factor or from zero. `contexts` has orthonormal columns.

    Returns the factors, and their products at the cells.
    """
    if words is None:
        words = zeros(len(some.indptr) - 1, contexts.shape[1])
        products = np.zeros(len(some.indices), np.float32)
    else:
        words = padded(words)
        products = some.products(words, contexts)
    direction, previous = np.zeros_like(words), np.ones(len(words), np.float32)
    for _ in range(steps):
        descent = padded(-words)
        sum_by_word(some.runs, some.indices, some.pulls, some.extras, products, contexts, descent)
        squares = _dots(descent, descent)
        direction, previous = padded(descent + _ratio(squares, previous)[:, None] * direction), squares
        changes = some.products(direction, contexts)
        curvatures = _dots(direction, direction) + _word_curvatures(some.indptr, some.extras, changes)
        lengths = np.float32(overshoot) * _ratio(_dots(descent, direction), curvatures)
        words += lengths[:, None] * direction
        _move_products(some.indptr, lengths, changes, products)
    return words, products


def solve_words(block: Iterator[Cells], contexts: Array, word_scales: Array) -> Array:
    """The factors that words end with, no longer scaled. A word's depends on its own row alone."""
    words = np.concatenate([step_words(some, contexts, None, STEPS_FROM_ZERO)[0] for some in block])
    return _ratio(words, word_scales[:, None])


@dataclass
class ContextGradient:
    """Sums over words, which add up across blocks."""

    pulls: Array  # for each context, of its non-zero cells
    gram: Array

    @classmethod
    def zero(cls, contexts: Array) -> Self:
        return cls(zeros(*contexts.shape), np.zeros((contexts.shape[1],) * 2))

    def add(self, some: Cells, words: Array, products: Array) -> None:
        sum_by_context(some.runs, some.indices, some.pulls, some.extras, products, words, self.pulls)
        self.gram += words.T @ words

    def __add__(self, other: Self) -> Self:
        return type(self)(self.pulls + other.pulls, self.gram + other.gram)

    def direction(self, contexts: Array) -> tuple[Array, Array]:
        """Where each context would go if no cell had extra weight, and the loss's slope along that."""
        descent = self.pulls - contexts @ self.gram.astype(np.float32)
        inverse_root = roots(self.gram).inverse
        direction = descent @ (inverse_root @ inverse_root).astype(np.float32)
        return direction, _dots(descent, direction)


def add_context_curvatures(some: Cells, words: Array, direction: Array, curvatures: Array) -> None:
    _add_by_context(some.indices, some.extras, some.products(words, direction), curvatures)


def step_contexts(
    contexts: Array, direction: Array, slopes: Array, curvatures: Array, overshoot: float
) -> Array:
    """The zeros' part of a direction's curvature equals its slope."""
    lengths = overshoot * _ratio(slopes.astype(np.float64), slopes + curvatures)
    return contexts + lengths.astype(np.float32)[:, None] * direction


class Roots(NamedTuple):
    root: Array
    inverse: Array  # on the directions that are not rounding alone


def roots(gram: Array) -> Roots:
    squares, vectors = np.linalg.eigh(gram.astype(np.float64))
    values = np.sqrt(np.where(squares > 1e-9 * squares[-1], squares, 0))
    return Roots(vectors * values @ vectors.T, vectors * _ratio(np.ones_like(values), values) @ vectors.T)


def gram_of(factors: Array) -> Array:
    """In float64, without a float64 copy of all rows."""
    parts = (
        factors[at : at + WORDS_AT_ONCE].astype(np.float64) for at in range(0, len(factors), WORDS_AT_ONCE)
    )
    return np.asarray(sum(part.T @ part for part in parts))


def principal_axes(word_covariance: Array, context_covariance: Array) -> tuple[Array, Array]:
    """Maps that turn centred factors X and Y into U·S and V, where U·S·Vᵀ is the SVD of X·Yᵀ."""
    words, contexts = roots(word_covariance), roots(context_covariance)
    left, singular, right = np.linalg.svd(words.root @ contexts.root)
    return words.inverse @ left * singular, contexts.inverse @ right.T


def _dots(first: Array, second: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->i", first, second))


def _ratio(above: Array, below: Array) -> Array:
    return np.asarray(np.divide(above, below, out=np.zeros_like(above), where=below > 0))


@kernel
def _weights(values: Array, factor: np.float32) -> None:
    """From exp(target) to extra, in place."""
    one = np.float32(1)
    for cell in range(len(values)):
        values[cell] = np.sqrt(one + (values[cell] - one) * factor) - one


@kernel
def _pulls(
    indptr: Array,
    indices: Array,
    targets: Array,
    extras: Array,
    by_word: Array,
    by_context: Array,
    pulls: Array,
) -> None:
    for row in range(len(by_word)):
        scale = by_word[row]
        for cell in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            pulls[cell] = (np.float32(1) + extras[cell]) * targets[cell] * scale * by_context[indices[cell]]


def _word_curvatures(indptr: Array, extras: Array, changes: Array) -> Array:
    terms = np.zeros(len(changes) + 1, np.float32)  # one more, where a last row that is empty begins
    np.multiply(changes, changes, out=terms[:-1])
    terms[:-1] *= extras
    return np.asarray(np.add.reduceat(terms, indptr[:-1]) * (np.diff(indptr) > 0))


@kernel
def _move_products(indptr: Array, lengths: Array, changes: Array, products: Array) -> None:
    for row in range(len(lengths)):
        length = lengths[row]
        for cell in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            products[cell] += length * changes[cell]


@kernel
def _add_by_context(indices: Array, extras: Array, changes: Array, sums: Array) -> None:
    for cell in range(len(indices)):
        sums[indices[cell]] += extras[cell] * changes[cell] * changes[cell]
