"""Words with their vectors: look-up, similarity and neighbours."""

import difflib
import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rsv_stream.corpus.normalise import Spelling
from rsv_stream.errors import RsvError, require
from rsv_stream.messages import warn
from rsv_stream.model.exports.contents import Contents

_SHORTLIST = 500  # words that are compared with an unknown one
_LONGEST = 100  # characters of each; difflib takes quadratic time

Floats = NDArray[np.float32]
Term = str | NDArray[Any]  # a word or a vector
Terms = Term | Iterable[Term | tuple[Term, float]] | None

_VALUES_AT_ONCE = 1 << 19


class UnknownWordError(RsvError, KeyError):
    """Close spellings are sought only when the message is read, so catching this costs nothing."""

    def __init__(self, word: str, form: str, words: Sequence[str]) -> None:
        super().__init__(word)
        self.word, self._form, self._words = word, form, words

    @cached_property
    def suggestions(self) -> list[str]:
        return _close_spellings(self._form, self._words)

    def __str__(self) -> str:
        close = ", ".join(map(repr, self.suggestions))
        return f"{self.word!r} is not in the vocabulary" + (f": did you mean {close}?" if close else "")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.word, self._form, self.suggestions)


class WordVectors:
    """Row i of `vectors` belongs to `words[i]`. Frequent words come first."""

    _scans_left = 16  # see `_row`
    _file: str | None = None  # the file that they were read from
    token_rules: int = 1  # for vectors that version 0.2.0 pickled
    language: str | None = None

    def __init__(
        self,
        words: Iterable[str],
        vectors: ArrayLike,
        lowercase: bool = True,
        fold_numbers: bool = True,
        *,
        token_rules: int = 3,
        language: str | None = None,
    ) -> None:
        self.words: list[str] = list(words)
        self.vectors: Floats = np.ascontiguousarray(vectors, np.float32)
        if self.vectors.ndim != 2 or len(self.vectors) != len(self.words):
            raise RsvError(f"{len(self.words)} words need a row each, not the shape {self.vectors.shape}")
        self.dim: int = self.vectors.shape[1]
        self.lowercase, self.fold_numbers = lowercase, fold_numbers
        self.token_rules, self.language = token_rules, language

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self):,} words, {self.dim} dimensions>"

    def __len__(self) -> int:
        return len(self.words)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and self.find(word) is not None

    def __getitem__(self, words: str | Iterable[str]) -> Floats:
        """A word's vector, or a row for each of several words."""
        if isinstance(words, str):
            return self[[words]].reshape(self.dim)
        return self._gather(list(words), strict=True)

    @cached_property
    def unknown(self) -> Floats:
        """The vector for words outside the vocabulary: the mean of its rarest tenth."""
        rarest = self.vectors[-max(1, len(self) // 10) :]
        return np.asarray(rarest.mean(axis=0, dtype=np.float64), np.float32)

    def find(self, word: str) -> int | None:
        """The word's row, if it is there as it stands or in the form the corpus was counted in.

        Parameters
        ----------
        word : str
            As it is written. It need not be in lower case.

        Returns
        -------
        int or None
            Its place in `words` and `vectors`.

        Examples
        --------
        >>> row = model.find("Paris")
        """
        row = self._row(word)
        if row is None:
            row = self._row(form := self._form(word))
            if row is None and not word.isascii():  # tokenised text is not respelt
                token = Spelling.of(vars(self)).of_token(word)
                row = None if token == form else self._row(token)
            if row is None and len(parts := word.split()) > 1:  # a phrase, whose numbers may be folded
                row = self._row("_".join(map(self._form, parts)))
        return row

    def index(self, word: str) -> int:
        """As `find`, but an unknown word is an error that suggests close spellings.

        Parameters
        ----------
        word : str
            As it is written. It need not be in lower case.

        Returns
        -------
        int
            Its place in `words` and `vectors`.

        Examples
        --------
        >>> count = model.frequencies[model.index("king")]
        """
        row = self.find(word)
        if row is None:
            raise self._unknown_word(word)
        return row

    def is_guessed(self, word: str) -> bool:
        """Whether the word is outside the vocabulary, and its vector is a guess from its spelling.

        Parameters
        ----------
        word : str
            As it is written. It need not be in lower case.

        Returns
        -------
        bool
            False both for a known word and for one that has no vector at all.

        Examples
        --------
        >>> guessed = model.is_guessed("kingliness")
        """
        return word not in self and self._missing_vector(self._form(word)) is not None

    def lookup(self, words: Iterable[str]) -> Floats:
        """A row for each word, with `unknown` for those that have no vector.

        Parameters
        ----------
        words : iterable of str
            The words, as they are written.

        Returns
        -------
        numpy.ndarray
            A float32 matrix, even for a single string.

        Examples
        --------
        >>> rows = model.lookup(["the", "king", "xqzt"])
        """
        return self._gather([words] if isinstance(words, str) else list(words), strict=False)

    def similarity(self, first: Term, second: Term) -> float:
        """The cosine of two words or vectors.

        Parameters
        ----------
        first, second : str or numpy.ndarray
            Each is a word, or a vector of the model's size.

        Returns
        -------
        float
            From -1 to 1.

        Examples
        --------
        >>> cosine = model.similarity("king", "queen")
        """
        return float(_unit(self._vector(first)) @ _unit(self._vector(second)))

    @overload
    def most_similar(
        self,
        positive: Terms = ...,
        negative: Terms = ...,
        topn: int = ...,
        *,
        restrict_vocab: int | None = ...,
    ) -> list[tuple[str, float]]: ...

    @overload
    def most_similar(
        self, positive: Terms = ..., negative: Terms = ..., *, topn: None, restrict_vocab: int | None = ...
    ) -> Floats: ...

    def most_similar(
        self,
        positive: Terms = None,
        negative: Terms = None,
        topn: int | None = 10,
        *,
        restrict_vocab: int | None = None,
    ) -> list[tuple[str, float]] | Floats:
        """The words nearest to the sum of `positive` less that of `negative`.

        Parameters
        ----------
        positive, negative : term or list of terms
            As in gensim, a term is a word, a vector, or a pair of either and a weight. Words count at unit
            length, and are left out of the answer.
        topn : int or None
            How many words to return.
        restrict_vocab : int, optional
            Search only so many of the most frequent words.

        Returns
        -------
        list of (str, float), or numpy.ndarray
            Words with their cosines, the nearest first. With `topn=None`, every word's cosine in order.

        Examples
        --------
        >>> nearest = model.most_similar(["king", "woman"], ["man"], topn=3)
        """
        terms = [*_weighted(positive, 1.0), *_weighted(negative, -1.0)]
        if not terms:
            raise RsvError("most_similar needs at least one word or vector")
        if restrict_vocab is not None and restrict_vocab < 1:
            raise RsvError(f"restrict_vocab must be 1 or more, not {restrict_vocab}")
        target = np.zeros(self.dim, np.float32)
        for term, weight in terms:
            vector = self._vector(term)
            target += weight * (_unit(vector) if isinstance(term, str) else vector)
        cosines = self._products(_unit(target), restrict_vocab)
        cosines *= self._inverse_norms[:restrict_vocab]
        if topn is None:
            return cosines
        if topn < 1:
            return []
        asked = {self.find(term) for term, _ in terms if isinstance(term, str)}
        best = [row for row in largest(cosines, topn + len(asked)) if row not in asked]
        return [(self.words[row], float(cosines[row])) for row in best[:topn]]

    def to_gensim(self) -> Any:
        """A copy as gensim's `KeyedVectors`, which looks words up exactly as they are spelt.

        Returns
        -------
        gensim.models.KeyedVectors
            It has the words and their vectors, and the counts of a trained model.

        Examples
        --------
        >>> keyed = model.to_gensim()
        """
        keyed = require("gensim.models", "gensim").KeyedVectors(self.dim)
        keyed.add_vectors(self.words, self.vectors)
        return keyed

    def export(
        self,
        path: str | os.PathLike[str],
        to: str | None = None,
        *,
        half: bool = False,
        overwrite: bool = False,
    ) -> None:
        """Write a file or folder for other programs, whole or not at all.

        Parameters
        ----------
        path : str or path
            A local name, a URL, or ``-`` for standard output.
        to : str, optional
            A format of ``rsv export``, such as ``"fasttext"``. By default the name's ending tells it.
        half : bool
            Write float16, in the formats that have it.
        overwrite : bool
            Replace a file that is not an earlier export, or that the vectors were made from.

        Examples
        --------
        >>> model.export("wiki.bin", to="fasttext")
        """
        from rsv_stream.model.exports.formats import export  # queries have no need of its imports

        export(self._contents(), os.fspath(path), to, half, inputs=self._inputs(), overwrite=overwrite)

    def _contents(self) -> Contents:
        return Contents(self.words, self.dim, self.unknown, self._chunks, Spelling.of(vars(self)))

    def _inputs(self) -> list[str]:
        return [self._file] if self._file else []

    def _chunks(self) -> Iterator[Floats]:
        step = max(1, _VALUES_AT_ONCE // self.dim)
        return (self.vectors[start : start + step] for start in range(0, len(self), step))

    def _products(self, target: Floats, stop: int | None) -> Floats:
        return self.vectors[:stop] @ target

    def _missing_vector(self, form: str) -> Floats | None:
        """A vector for a normalised word outside the vocabulary, where a subclass can make one."""
        return None

    def _take(self, rows: NDArray[np.intp]) -> Floats:
        return self.vectors[rows]

    def _gather(self, words: list[str], strict: bool) -> Floats:
        rows = np.array([-1 if row is None else row for row in map(self.find, words)], np.intp)
        found = np.empty((len(words), self.dim), np.float32)
        found[rows >= 0] = self._take(rows[rows >= 0])
        for place in np.flatnonzero(rows < 0):
            vector = self._missing_vector(self._form(words[place]))
            if vector is None and strict:
                raise self._unknown_word(words[place])
            found[place] = self.unknown if vector is None else vector
        return found

    def _vector(self, term: Term) -> Floats:
        if isinstance(term, str):
            if term not in self._guesses_told and self.is_guessed(term):
                self._guesses_told.add(term)
                warn(f"{term!r} is not in the vocabulary, so its vector was guessed from its spelling")
            return self[term]
        if np.shape(term) != (self.dim,) or not np.isfinite(term).all():
            raise RsvError(f"a query is a word or a vector of {self.dim} finite numbers")
        return np.asarray(term, np.float32)

    def _form(self, word: str) -> str:
        if not isinstance(word, str):
            raise TypeError(f"a word is a string, not {word!r}")
        return Spelling.of(vars(self)).of_word(word)

    def _unknown_word(self, word: str) -> UnknownWordError:
        return UnknownWordError(word, self._form(word), self.words)

    def _row(self, word: str) -> int | None:
        """The first few words are sought one by one: indexing a million takes longer than a query."""
        if self._scans_left <= 0:
            return self._index.get(word)
        self._scans_left -= 1
        try:
            return self.words.index(word)
        except ValueError:
            return None

    @cached_property
    def _guesses_told(self) -> set[str]:
        return set()

    @cached_property
    def _index(self) -> dict[str, int]:
        # Backwards, so that the first of two equal words wins.
        return dict(zip(reversed(self.words), range(len(self.words) - 1, -1, -1), strict=True))

    @cached_property
    def _inverse_norms(self) -> Floats:
        """Zero for a vector of zeros, whose cosine with anything is then 0."""
        squares = [np.einsum("ij,ij->i", chunk, chunk) for chunk in self._chunks()]
        norms = np.sqrt(np.concatenate([np.empty(0, np.float32), *squares]))
        return np.asarray(np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0))


def _weighted(terms: Terms, weight: float) -> list[tuple[Term, float]]:
    if terms is None:
        return []
    if isinstance(terms, str) or (
        isinstance(terms, np.ndarray) and terms.ndim == 1 and terms.dtype.kind == "f"
    ):
        return [(terms, weight)]
    return [(term[0], float(term[1])) if isinstance(term, tuple | list) else (term, weight) for term in terms]


def _unit(vector: Floats) -> Floats:
    return vector / (float(np.linalg.norm(vector.astype(np.float64))) or 1.0)


def largest(scores: Floats, count: int) -> list[int]:
    """Where the highest scores are: best first, and the earlier first among equals."""
    # The count-th best of a sample is a floor that few scores pass, which spares partitioning them all.
    sample = scores[:: max(1, int((len(scores) / count) ** 0.5) // 4)]
    floor = np.partition(sample, -count)[-count] if count <= len(sample) else -np.inf
    rows = np.flatnonzero(scores >= floor)
    return list(map(int, rows[np.argsort(-scores[rows], kind="stable")[:count]]))


def _close_spellings(word: str, words: Sequence[str], most: int = 3) -> list[str]:
    """The most similar of `words`, earlier ones first among equals. Only a shortlist goes through difflib."""
    if not words or not 0 < len(word) <= _LONGEST:
        return []
    (letters, lengths), (own_letters, own_length) = _outlines(words), _outlines([word])
    distances = np.bitwise_count(letters ^ own_letters) + np.abs(lengths - own_length)
    shortlist = np.argsort(np.minimum(distances, 255).astype(np.uint8), kind="stable")[:_SHORTLIST]
    likeness = {
        int(row): difflib.SequenceMatcher(None, word.lower(), words[row][:_LONGEST].lower()).ratio()
        for row in shortlist
    }
    best = sorted(likeness, key=lambda row: (-likeness[row], row))[:most]
    return [words[row] for row in best if likeness[row] >= 0.6]


def _outlines(words: Sequence[str]) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
    """Each word's set of characters, hashed to 32 bits that ignore ASCII case, and its length."""
    sizes = np.fromiter(map(len, words), np.int64, len(words)) + 1
    text = np.frombuffer(("\0".join(words) + "\0").encode("utf-32-le", "surrogatepass"), np.uint32)
    return np.bitwise_or.reduceat(np.uint32(1) << (text & 31), np.cumsum(sizes) - sizes), sizes
