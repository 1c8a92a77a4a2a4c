"""Hashes of tokens: a digest of a whole text, however it was cut, and a hash of each sentence."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from rsv_stream.method.strings import scramble
from rsv_stream.native.jit import kernel, subroutine
from rsv_stream.sparse import Array

_BASE = 0x9E3779B97F4A7C15
_MODULUS = 1 << 64


class Digest(NamedTuple):
    """The tokens' hashes as the digits of a number, modulo 2^64, and how many digits it has."""

    value: int
    length: int


def digest(tokens: Array, hashes: Array) -> Digest:
    """Of a stretch of ids; `hashes` has a hash for each id."""
    return Digest(int(_horner(tokens, hashes)), len(tokens))


def joined(parts: Iterable[Digest]) -> Digest:
    value = length = 0
    for part in parts:
        value = (value * pow(_BASE, part.length, _MODULUS) + part.value) % _MODULUS
        length += part.length
    return Digest(value, length)


@kernel
def _horner(tokens: Array, hashes: Array) -> np.uint64:
    value = np.uint64(0)
    for token in tokens:
        value = value * np.uint64(_BASE) + hashes[token]
    return value


# 128-bit hashes of sentences, by which copies are found. Id 0 ends a sentence.

LEAST_TOKENS = 8  # shorter sentences, such as "thank you .", are often equal without being copies


def sentence_hashes(tokens: Array, hashes: Array, first: int) -> Array:
    """A row for each long sentence: the two halves of its hash, and its start counted from `first`.

    `hashes` has one for each id. The last sentence ends with the tokens.
    """
    rows = np.empty((len(tokens) // LEAST_TOKENS, 3), np.uint64)
    return rows[: _hash_sentences(tokens, hashes, first, rows)]


def sentence_hash(parts: Iterable[Array], start: int) -> Array:
    """The same row for one sentence that comes in parts, each with the hashes of its tokens."""
    row = np.array([[0, 0, start]], np.uint64)
    for hashes in parts:
        _hash_more(hashes, row[0])
    return row


@subroutine
def _step(high: np.uint64, low: np.uint64, token: np.uint64) -> tuple[np.uint64, np.uint64]:
    low = (low << np.uint64(27) | low >> np.uint64(37)) + token
    return scramble(high ^ token), low * np.uint64(0x9E3779B97F4A7C15)


@kernel
def _hash_sentences(tokens: Array, hashes: Array, first: int, rows: Array) -> int:
    size, start = 0, 0
    while start < len(tokens):
        high, low, stop = np.uint64(0), np.uint64(0), start
        while stop < len(tokens) and tokens[np.uint64(stop)]:
            high, low = _step(high, low, hashes[tokens[np.uint64(stop)]])
            stop += 1
        if stop - start >= LEAST_TOKENS:
            rows[size, 0], rows[size, 1], rows[size, 2] = high, low, first + start
            size += 1
        start = stop + 1
    return size


@kernel
def _hash_more(hashes: Array, row: Array) -> None:
    for token in hashes:
        row[0], row[1] = _step(row[0], row[1], token)
