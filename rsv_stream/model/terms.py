"""What each token adds to the vector of a text."""

import unicodedata
from collections.abc import Iterable, Iterator

import numpy as np

from rsv_stream.corpus.normalise import NUMBER
from rsv_stream.method import text_vectors
from rsv_stream.method.strings import Index, Strings
from rsv_stream.model.exports.contents import Contents
from rsv_stream.model.stored import Quantized
from rsv_stream.sparse import Array
from rsv_stream.store.parts import pack, unpack

_WORDS_AT_ONCE = 2048


class Terms:
    """Holds all that it needs in memory, so its pickle needs no run."""

    _quantized: Quantized | None = None  # older pickles lack it

    def __init__(self, contents: Contents) -> None:
        self.dim, self._normalise = contents.dim, contents.spelling.of_word
        self._index = Index(Strings.of(_packed(contents.words)))
        none: tuple[Array, Array] = np.empty(0, np.uint64), np.empty((0, self.dim), np.float32)
        self._ngrams, self._ngram_vectors = contents.ngrams() if contents.ngrams else none
        self._ngram_index = text_vectors.ngram_index(self._ngrams)
        # Vectors from a file have no counts, so Zipf's law estimates them from the order.
        ranks = np.arange(1, len(contents.words) + 1)
        counts = 1 / ranks if contents.frequencies is None else np.maximum(contents.frequencies, 1)
        shares = counts / counts.sum()
        self._weights = weights = text_vectors.rarity_weights(shares)
        masses = ((chunk, shares[place] * weights[place]) for place, chunk in contents.pieces())
        self._whitening = text_vectors.whitening(masses, self.dim)
        weights[[_is_punctuation(word) for word in contents.words]] = 0
        self._quantized = contents.quantized
        if not self._quantized:  # a table of all the terms is faster, but four times as large
            self._known = np.empty((len(contents.words), self.dim), np.float32)
            for place, chunk in contents.pieces():
                self._known[place] = self._of_known(_packed(contents.words[place]), chunk, weights[place])

    def __call__(self, packed: Array) -> Array:
        """A row for each packed token. They are in the model's forms, but their numbers are not folded."""
        tokens = Strings.of(packed)
        rows = self._index.find(tokens)
        terms = np.empty((len(rows), self.dim), np.float32)
        for batch in _batches(rows >= 0):
            known = rows[batch]
            if self._quantized:
                terms[batch] = self._of_known(
                    tokens.take(batch), self._quantized[known], self._weights[known]
                )
            else:
                terms[batch] = self._known[known]
        for batch in _batches(rows < 0):
            terms[batch] = self._unseen(tokens, batch)
        return terms

    def of_words(self, words: Iterable[str]) -> Array:
        return self(_packed(words))

    def _of_known(self, packed: Array, vectors: Array, weights: Array) -> Array:
        terms, lengths = self._meanings(vectors), np.full(len(vectors), text_vectors.SIGNATURE)
        text_vectors.add_signatures(text_vectors.letters_of(packed), lengths, terms)
        return np.asarray(terms * weights[:, None])

    def _unseen(self, tokens: Strings, rows: Array) -> Array:
        letters = text_vectors.letters_of(tokens.take(rows))
        # Most end in a plain letter, and so are neither numbers nor punctuation.
        last = tokens.text[tokens.starts[rows + 1] - 2]
        others = np.flatnonzero((last < ord("a")) | (last > ord("z")))
        odd = dict(zip(others.tolist(), unpack(tokens.take(rows[others])), strict=True))
        numbers = [row for row, word in odd.items() if self._is_number(word)]
        places, edges = text_vectors.known_ngrams(letters, self._ngrams, self._ngram_index)
        table = self._ngram_vectors
        if isinstance(table, Quantized):
            used = np.unique(places)
            table, places = table[used], np.searchsorted(used, places).astype(places.dtype)
        terms = self._meanings(text_vectors.sum_rows(table, places, edges))
        lengths = np.full(len(rows), text_vectors.SIGNATURE)
        terms[numbers], lengths[numbers] = 0, text_vectors.NUMBER_SIGNATURE
        text_vectors.add_signatures(letters, lengths, terms)
        terms[[row for row, word in odd.items() if _is_punctuation(word)]] = 0
        return terms

    def _is_number(self, word: str) -> bool:
        return not word[-1:].isalpha() and self._normalise(word) == NUMBER

    def _meanings(self, vectors: Array) -> Array:
        lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
        meanings: Array = vectors @ self._whitening
        meanings /= np.where(lengths, lengths, 1)
        return meanings


def _batches(chosen: Array) -> Iterator[Array]:
    places = np.flatnonzero(chosen)
    return (places[start : start + _WORDS_AT_ONCE] for start in range(0, len(places), _WORDS_AT_ONCE))


def _packed(words: Iterable[str]) -> Array:
    """Replaces line feeds and lone surrogates, which a word from a file or a caller may hold."""
    return pack(word.replace("\n", " ").encode(errors="replace").decode() for word in words)


def _is_punctuation(token: str) -> bool:
    return not token[:1].isalnum() and all(unicodedata.category(each)[0] == "P" for each in token)
