"""The mathematics of a text's vector, which is the sum of a term for each token, at unit length.

A term is weight · (meaning + SIGNATURE · signature). The weight falls as a word gets commoner (Arora, Liang
and Ma, 2017). The meaning is the word's direction, whitened. The signature is a random direction that the
spelling fixes, so that the same word matches better than a related one. Punctuation adds nothing.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from rsv_stream.method.finishing import to_length
from rsv_stream.method.ngrams import BASE, LONGEST, MOST_LETTERS, SHORTEST
from rsv_stream.native.jit import kernel, subroutine
from rsv_stream.sparse import Array

HALF_WEIGHT_SHARE = 5e-4  # of the corpus, at which a word has half the weight of a rare one
SIGNATURE = 0.4
NUMBER_SIGNATURE = 1.5  # a number has no meaning of its own where the model has one word for them all
_MASS_POWER = 1.5  # so that common words count for more in the whitening
_SHRINKAGE = 0.01  # of the mean square, so that whitening does not blow up an empty dimension
_LINE_FEED = 10
_RUN = 512  # tokens that are added up apart, so that rounding stays small in a long text


def rarity_weights(shares: Array) -> Array:
    """The rarest word has the weight 1, as an unseen one has, however small the corpus."""
    return np.asarray((HALF_WEIGHT_SHARE + shares.min()) / (HALF_WEIGHT_SHARE + shares), np.float32)


def whitening(chunks: Iterable[tuple[Array, Array]], dim: int) -> Array:
    """The matrix that gives directions a mean square of about 1 / dim along every axis.

    `chunks` has vectors, and how much each adds to the corpus: its share times its weight.
    """
    total, moments = 0.0, np.zeros((dim, dim))
    for vectors, amounts in chunks:
        directions, masses = to_length(vectors.astype(np.float64), 1), amounts**_MASS_POWER
        total += masses.sum()
        moments += (directions.T * masses) @ directions
    squares, axes = np.linalg.eigh(moments / total)
    squares = np.maximum(squares, 0) + _SHRINKAGE / dim
    # Turning back to the model's axes makes the matrix independent of how LAPACK signs its eigenvectors.
    return np.asarray((axes / np.sqrt(dim * squares)) @ axes.T, np.float32)


def letters_of(packed: Array) -> Array:
    """The code points of packed words, with a line feed before, between and after them."""
    return np.frombuffer((b"\n" + packed.tobytes()).decode().encode("utf-32-le"), "<u4")


@kernel
def add_signatures(letters: Array, lengths: Array, terms: Array) -> None:
    """Add to each row its word's signature, at that row's length: equal values with random signs."""
    at, dim = 1, terms.shape[1]
    for row in range(len(terms)):
        state = np.uint64(0xCBF29CE484222325)
        while letters[at] != _LINE_FEED:  # FNV-1a
            state = (state ^ np.uint64(letters[at])) * np.uint64(0x100000001B3)
            at += 1
        at += 1
        value = np.float32(lengths[row] / np.sqrt(dim))
        for first in range(0, dim, 64):  # SplitMix64
            state += np.uint64(0x9E3779B97F4A7C15)
            bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            bits ^= bits >> np.uint64(31)
            part = terms[row, first : first + 64]
            for column in range(len(part)):
                part[column] += value if (bits >> np.uint64(column)) & np.uint64(1) else -value


@kernel
def ngram_index(known: Array) -> Array:
    """An open hash table with the place of each known n-gram, and -1 in its free slots."""
    slots = np.full(2 ** int(np.log2(4 * len(known) + 4)) * 2, -1, np.int32)
    for place in range(len(known)):
        slots[_slot(known[place], known, slots)] = place
    return slots


@kernel
def known_ngrams(letters: Array, known: Array, slots: Array) -> tuple[Array, Array]:
    """The columns and row edges of `ngrams.bags`, which is too slow for all the rare words of a corpus."""
    ends = np.flatnonzero(letters == _LINE_FEED)
    places, edges = np.empty(len(letters) * (LONGEST - SHORTEST + 1), np.int32), np.zeros_like(ends)
    count = 0
    for word in range(1, len(ends)):
        last = min(ends[word], ends[word - 1] + MOST_LETTERS + 1)
        for first in range(ends[word - 1], last):
            running = np.uint64(1)
            for at in range(first, min(first + LONGEST, last + 1)):
                running = running * BASE + np.uint64(_LINE_FEED if at == last else letters[at])
                if at - first + 1 >= SHORTEST:
                    places[count] = slots[_slot(running, known, slots)]
                    count += places[count] >= 0
        edges[word] = count
    return places[:count], edges


@subroutine
def _slot(ngram: Any, known: Array, slots: Array) -> Any:
    """The one that holds this hash, or the free one where it belongs."""
    slot = np.int64((ngram * BASE) >> np.uint64(33)) & (len(slots) - 1)
    while slots[slot] >= 0 and known[slots[slot]] != ngram:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@kernel
def sum_rows(table: Array, rows: Array, edges: Array) -> Array:
    """For each two neighbouring edges, the sum of the table's rows that `rows` names between them."""
    sums, run = np.zeros((len(edges) - 1, table.shape[1]), np.float32), np.empty(table.shape[1], np.float32)
    for number in range(len(sums)):
        for start in range(edges[number], edges[number + 1], _RUN):
            _add_up(table, rows[start : min(start + _RUN, edges[number + 1])], run)
            for column in range(len(run)):
                sums[number, column] += run[column]
    return sums


@subroutine
def _add_up(table: Array, rows: Array, total: Array) -> None:
    """Four rows at a time, whose loads from memory then overlap."""
    total[:] = 0
    for at in range(0, len(rows) - 3, 4):
        a, b, c, d = table[rows[at]], table[rows[at + 1]], table[rows[at + 2]], table[rows[at + 3]]
        for column in range(len(total)):
            total[column] += (a[column] + b[column]) + (c[column] + d[column])
    for row in rows[len(rows) // 4 * 4 :]:
        for column in range(len(total)):
            total[column] += table[row, column]
