"""Thins out frequent words by weights: what random subsampling does on average, with no token dropped.

A token is as wide as the share of its word that subsampling would keep, so a window reaches further across
frequent words. Each count is then multiplied by the kept shares of its word and of its context.
"""

from typing import NamedTuple

import numpy as np

from rsv_stream.method.contexts import KEEP_UNIT, LINE_REACH, Contexts
from rsv_stream.method.strings import scramble
from rsv_stream.native.jit import kernel, subroutine
from rsv_stream.sparse import Array, Rows

FULL_WIDTH = 64  # of a token that is always kept
LEAST_WIDTH = 4  # which bounds how far a window reaches


def kept_shares(frequencies: Array, rate: float | None, contexts: Contexts) -> Array:
    """For each id of a stream: √(rate / its share of the text), at most 1."""
    shares = np.ones(contexts.rare + 1)
    if rate:
        shares[: contexts.words] = np.minimum(
            np.sqrt(rate * frequencies.sum() / np.maximum(frequencies, 1)), 1
        )
    return shares


class Spacing(NamedTuple):
    widths: Array  # of each id of a stream
    weights: Array  # what a context adds, by the sum of the widths between it and the word

    @classmethod
    def of(cls, contexts: Contexts, kept: Array) -> "Spacing":
        if contexts.kind == "line":
            return cls(np.ones(len(kept), np.uint8), np.ones(LINE_REACH, np.int64))
        widths = np.maximum(np.rint(kept * FULL_WIDTH), LEAST_WIDTH).astype(np.uint8)
        # A pair counts if its distance rounds to the window or less.
        distances = 1 + np.arange(contexts.window * FULL_WIDTH - FULL_WIDTH // 2) / FULL_WIDTH
        return cls(widths, np.rint(contexts.pair_unit / distances).astype(np.int64))


def thin(rows: Rows, kept_of_rows: Array, kept: Array, contexts: Contexts) -> Rows:
    """Whole counts, from `pair_unit` to `unit`. None becomes zero."""
    data = np.empty(len(rows.data), np.int64)
    _thin(*rows, kept_of_rows * KEEP_UNIT, kept[contexts.units()], data)
    return rows._replace(data=data)


@kernel
def _thin(
    indptr: Array, indices: Array, data: Array, by_row: Array, by_column: Array, thinned: Array
) -> None:
    for row in range(len(indptr) - 1):
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            thinned[entry] = max(1, np.int64(np.rint(data[entry] * by_row[row] * by_column[indices[entry]])))


# `--thinning draw` drops tokens instead. A hash of the seed and the nearby text decides, not a random stream,
# so that the result does not depend on how the text is cut.

# Past this many dropped tokens in a row, each leaves a gap. That bounds how far a window can reach.
LONGEST_DROP = 8
_ALWAYS = 1 << 32


def keep_thresholds(frequencies: Array, rate: float, contexts: Contexts) -> Array:
    """For each id of a stream, the chance of staying in units of 2^-32: √(rate / share), at most 1."""
    chance = np.sqrt(rate * frequencies.sum() / np.maximum(frequencies, 1))
    thresholds = np.full(contexts.rare + 1, _ALWAYS, np.uint64)
    thresholds[: contexts.words] = np.minimum(chance, 1) * _ALWAYS
    return thresholds


def subsample(
    stream: Array, own: slice, thresholds: Array, seed: int, contexts: Contexts
) -> tuple[Array, slice]:
    """Drop tokens in place, closing the gaps. Returns what is left, and where `own` now lies."""
    ahead = _hashes_ahead(stream, contexts.boundary)
    edges = np.array([own.start, own.stop])
    length = _drop_tokens(stream, ahead, thresholds, np.uint64(seed), contexts.boundary, contexts.rare, edges)
    return stream[:length], slice(int(edges[0]), int(edges[1]))


@subroutine
def _roll(recent: np.uint32, word: int, boundary: int) -> np.uint32:
    """A hash of the last four tokens of a sentence: older ones are shifted out."""
    return np.uint32(0 if word == boundary else (np.int64(recent) << 8) + (word + 1) * 0x9E3779B1)


@kernel
def _hashes_ahead(stream: Array, boundary: int) -> Array:
    ahead, recent = np.empty(len(stream), np.uint32), np.uint32(0)
    for at in range(len(stream) - 1, -1, -1):
        ahead[at] = recent
        recent = _roll(recent, stream[at], boundary)
    return ahead


@kernel
def _drop_tokens(
    stream: Array, ahead: Array, thresholds: Array, seed: np.uint64, boundary: int, gap: int, edges: Array
) -> int:
    salt, start, stop = scramble(seed + np.uint64(1)), edges[0], edges[1]
    recent, length, dropped = np.uint32(0), 0, 0
    for at in range(len(stream)):
        if at == start:
            edges[0] = length
        if at == stop:
            edges[1] = length
        word = stream[at]
        recent = _roll(recent, word, boundary)
        draw = scramble(salt ^ (np.uint64(recent) << np.uint64(32) | np.uint64(ahead[at]))) >> np.uint64(32)
        drop = draw >= thresholds[word]
        dropped = (dropped + 1) * drop
        stream[np.uint64(length)] = gap if drop else word
        length += (not drop) | (dropped > LONGEST_DROP)
    return length
