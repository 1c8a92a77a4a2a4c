"""fastText's binary model, version 12.

In fastText a word is the mean of its own row, if it has one, and of the buckets that its n-grams hash to.
The model's n-grams go into their buckets, and each word's row is what makes that mean its vector.
"""

import struct
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from rsv_stream.errors import RsvError
from rsv_stream.limits import Limits
from rsv_stream.method import ngrams
from rsv_stream.model.exports.contents import Contents
from rsv_stream.sparse import Array

_MAGIC, _VERSION = 793712314, 12
_NEGATIVE_SAMPLING, _SKIP_GRAM = 2, 2
_MOST_BUCKETS = 2_000_000  # fastText's own default
# An n-gram that the model lacks adds noise unless its bucket is empty. A small model lacks most n-grams, so
# it gets the larger number of buckets for each, as long as the table stays small.
_BUCKETS_FOR_AN_NGRAM, _SMALL_TABLE = (5, 64), 50_000
_ROWS_AT_ONCE = 8192
# Weights in a bucket's mean, beside 1 for each word with that n-gram: the word capitalised, a capitalised
# piece from inside a word, and the unknown n-grams that hash to the bucket.
_CAPITALISED, _CAPITALISED_INSIDE, _BY_COLLISION = 0.25, 0.1, 0.1


def fasttext(contents: Contents) -> Iterator[bytes]:
    if word := next((word for word in contents.words if "\0" in word), None):
        raise RsvError(f"fastText ends a word at a zero byte, so it cannot hold {word!r}: export to parquet")
    spellings = contents.other_spellings()
    words, rows = [*contents.words, *spellings], np.fromiter(spellings.values(), np.int64)  # rows rise
    buckets = Buckets.of(contents)
    yield _arguments(contents.dim, buckets.count)
    yield from _dictionary(words, contents.frequencies)

    yield _matrix_header(len(words) + buckets.count, contents.dim)
    for place, chunk in contents.pieces():
        yield buckets.own_rows(words[place], chunk)
    for place, chunk in contents.pieces():
        first, last = np.searchsorted(rows, [place.start, place.stop])
        spelt = words[len(contents.words) + first : len(contents.words) + last]
        yield buckets.own_rows(spelt, chunk[rows[first:last] - place.start])
    yield from buckets.rows()

    yield _matrix_header(len(words), contents.dim)  # the output layer, which only training uses
    for start in range(0, len(words), _ROWS_AT_ONCE):
        yield bytes(4 * contents.dim * min(_ROWS_AT_ONCE, len(words) - start))


def _arguments(dim: int, buckets: int) -> bytes:
    """Those that only training reads have fastText's defaults."""
    window, epochs, min_count, negatives, word_ngrams, update_rate, sampling = 5, 5, 1, 5, 1, 100, 1e-4
    shortest, longest = (ngrams.SHORTEST, ngrams.LONGEST) if buckets else (0, 0)
    training = window, epochs, min_count, negatives, word_ngrams, _NEGATIVE_SAMPLING, _SKIP_GRAM
    return struct.pack(
        "<14id", _MAGIC, _VERSION, dim, *training, buckets, shortest, longest, update_rate, sampling
    )


def _dictionary(words: list[str], frequencies: Array | None) -> Iterator[bytes]:
    counts = np.ones(len(words), np.int64)
    if frequencies is not None:
        counts[: len(frequencies)] = np.maximum(frequencies, 1)  # gensim drops a word that has a count of 0
    labels, not_pruned = 0, -1
    yield struct.pack("<3i2q", len(words), len(words), labels, counts.sum(), not_pruned)
    for word, count in zip(words, counts.tolist(), strict=True):
        yield word.encode() + struct.pack("<xqx", count)


def _matrix_header(rows: int, dim: int) -> bytes:
    return struct.pack("<?2q", False, rows, dim)  # not quantised


@dataclass(frozen=True)
class Buckets:
    count: int
    used: Array  # rising
    vectors: Array  # a row for each of those

    @classmethod
    def of(cls, contents: Contents) -> Self:
        """A bucket holds the mean of what may hash to it, in which an unknown n-gram counts as zeros."""
        known, vectors = contents.ngrams() if contents.ngrams else (np.empty(0), np.empty(0))
        if not len(known):
            return cls(0, np.empty(0, np.int64), np.empty((0, contents.dim), np.float32))
        fewest, most = (len(known) * each for each in _BUCKETS_FOR_AN_NGRAM)
        count = min(max(fewest, _SMALL_TABLE), most, _MOST_BUCKETS)
        shares = sparse.csr_array((count, len(known)), dtype=np.float32)
        for start in range(0, len(contents.words), _ROWS_AT_ONCE):
            words = [word[: ngrams.MOST_LETTERS] for word in contents.words[start : start + _ROWS_AT_ONCE]]
            shares += _places(words, words, known, count)
            shares += _CAPITALISED * _capitalised_places(words, contents, known, count)
        shares += _CAPITALISED_INSIDE * _capitalised_places(_insides(contents.words), contents, known, count)
        used = np.flatnonzero(np.diff(shares.indptr))
        shares = shares[used]
        means = (shares @ vectors[:]) / (shares.sum(axis=1)[:, None] + _BY_COLLISION)
        return cls(count, used, means)._scaled_to(contents)

    def _scaled_to(self, contents: Contents) -> Self:
        """So that a word that is made of n-grams alone is about as long as the others."""
        sums, sizes = self._sums(contents.words[-_ROWS_AT_ONCE:])
        lengths = np.linalg.norm(sums, axis=1) / np.maximum(sizes, 1)
        wanted = np.linalg.norm(next(iter(contents.chunks())), axis=1).mean()
        return type(self)(self.count, self.used, self.vectors * (wanted / (lengths.mean() or wanted)))

    def own_rows(self, words: list[str], vectors: Array) -> bytes:
        if self.count:
            sums, sizes = self._sums(words)
            vectors = (1 + sizes[:, None]) * vectors - sums
        return vectors.astype("<f4").tobytes()

    def rows(self) -> Iterator[bytes]:
        for start in range(0, self.count, _ROWS_AT_ONCE):
            rows = np.zeros((min(_ROWS_AT_ONCE, self.count - start), self.vectors.shape[1]), "<f4")
            first, last = np.searchsorted(self.used, [start, start + len(rows)])
            rows[self.used[first:last] - start] = self.vectors[first:last]
            yield rows.tobytes()

    def _sums(self, words: list[str]) -> tuple[Array, Array]:
        """The sum of each word's buckets, and their number."""
        hashes, owners = _fnv_hashes(words)
        found, columns = _found(hashes % self.count, self.used)
        bags = _ones(owners[found], columns, (len(words), len(self.used)))
        return bags @ self.vectors, np.bincount(owners, minlength=len(words))


def _insides(words: list[str]) -> set[str]:
    """Pieces from inside the words that gave the n-grams. An unseen name may begin with any of them."""
    return {
        word[start : start + ngrams.LONGEST]
        for word in words[: Limits().subword_words]
        for start in range(1, min(len(word), ngrams.MOST_LETTERS) - ngrams.SHORTEST + 1)
    }


def _capitalised_places(
    words: Iterable[str], contents: Contents, known: Array, count: int
) -> sparse.csr_array:
    spellings = [each for each in map(str.capitalize, words) if _only_case_differs(each, contents)]
    return _places(spellings, list(map(contents.spelling.of_word, spellings)), known, count)


def _only_case_differs(spelling: str, contents: Contents) -> bool:
    form = contents.spelling.of_word(spelling)
    return form != spelling and len(form) == len(spelling) <= ngrams.MOST_LETTERS


def _places(spellings: list[str], forms: list[str], known: Array, count: int) -> sparse.csr_array:
    """How often each known n-gram of the forms stands where the spellings have each bucket."""
    found, columns = _found(ngrams.hashed(forms)[0], known)
    return _ones(_fnv_hashes(spellings)[0][found] % count, columns, (count, len(known)))


def _fnv_hashes(words: Sequence[str]) -> tuple[Array, Array]:
    """fastText's hash of each n-gram, and the number of its word, in the order of `ngrams.hashed`."""
    text = ("".join(f"<{word}>" for word in words) + " " * (ngrams.LONGEST + 3)).encode()
    signed = np.frombuffer(text, np.int8).astype(np.uint32)  # fastText extends each byte's sign
    starts = np.flatnonzero(signed & 0xC0 != 0x80)
    lengths, widths = np.array([len(word) + 2 for word in words], np.int64), np.diff(starts)
    owners = np.repeat(np.arange(len(words)), lengths)
    hashes = np.empty((len(owners), ngrams.LONGEST), np.uint32)
    running = np.full(len(owners), 2166136261, np.uint32)
    for step in range(ngrams.LONGEST):
        letters = slice(step, step + len(owners))
        for byte in range(widths.max()):
            mixed = (running ^ signed[starts[letters] + byte]) * np.uint32(16777619)
            running = np.where(byte < widths[letters], mixed, running)
        hashes[:, step] = running
    room = np.cumsum(lengths)[owners] - np.arange(len(owners))
    fits = room[:, None] >= np.arange(ngrams.SHORTEST, ngrams.LONGEST + 1)
    return hashes[:, ngrams.SHORTEST - 1 :][fits], np.repeat(owners, fits.sum(axis=1))


def _found(values: Array, rising: Array) -> tuple[Array, Array]:
    """Which values are among the rising ones, and where."""
    places = np.minimum(np.searchsorted(rising, values), len(rising) - 1)
    found = rising[places] == values
    return found, places[found]


def _ones(rows: Array, columns: Array, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape)
