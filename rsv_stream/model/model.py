"""`Model`: a trained run's vectors, read from the store as they are needed, and the ways to open one."""

import dataclasses
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial, reduce
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import NDArray

from rsv_stream.errors import RsvError
from rsv_stream.io import remote
from rsv_stream.io.remote import redact
from rsv_stream.markup import text
from rsv_stream.messages import amount
from rsv_stream.method.finishing import to_length
from rsv_stream.model.exports.contents import Contents, CountBlocks
from rsv_stream.model.stored import StoredModel, open_run
from rsv_stream.model.vectors import Floats, WordVectors
from rsv_stream.settings import lists_settings
from rsv_stream.settings.input import InputKeywords
from rsv_stream.sparse import Rows
from rsv_stream.store.parts import unpack
from rsv_stream.store.run import Run

if TYPE_CHECKING:
    from rsv_stream.model.documents import Document, Sentences
    from rsv_stream.model.terms import Terms


_FUNCTION_WORDS = 200  # about as many of the most frequent words are dull to look up
_MOST_VALUES = 20_000_000  # a larger model is not read just to be displayed

_FILE_SUFFIXES = (".txt", ".vec", ".bin", ".zip", ".tar", ".tgz", ".gz", ".bz2", ".xz", ".zst")


class Evidence(NamedTuple):
    """A context, with one figure of each kind for each word that was asked about."""

    context: str
    counts: tuple[float, ...]
    lifts: tuple[float, ...]  # the count over what chance would give


class Phrase(NamedTuple):
    word: str  # such as `new_york`
    occurrences: int | None  # as a word of the model; None if that is too few for a vector
    score: float | None  # normalised PMI; None for a phrase of the user's own list


class _ReadingKeywords(InputKeywords, total=False):
    tokenizer: str | None


class Model(WordVectors):
    """The model that a run held when it was opened."""

    def __init__(self, run: Run) -> None:
        self._open(StoredModel(run))

    def __getstate__(self) -> dict[str, Any]:
        """A pickle is a reference to the run, in plain values that every later release understands."""
        return {"location": self.location, "part": self._stored.part, "record": self._stored.shareable_record}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "location" in state:
            self._open(StoredModel(Run(state["location"]), state["part"], state["record"]))
        else:  # version 0.2.0 pickled its attributes
            self._open(state["_stored"])

    def _open(self, stored: StoredModel) -> None:
        self._stored = stored
        self.settings: dict[str, Any] = self._stored.settings
        self.dim = self._stored.record["dim"]
        self.lowercase, self.fold_numbers = self.settings["lowercase"], self.settings["fold_numbers"]
        self.token_rules, self.language = self.settings["token_rules"], self.settings["language"]

    def _repr_html_(self) -> str:
        return _card(self, self._stored.record["tokens"])

    @property
    def location(self) -> str:
        """The folder or URL of the run."""
        return self._stored.run.folder.location

    def __len__(self) -> int:
        return self._stored.size

    @cached_property
    def words(self) -> list[str]:  # type: ignore[override]
        return self._stored.words

    @cached_property
    def frequencies(self) -> NDArray[np.int64]:
        """How often each word occurs in the corpus."""
        return self._stored.frequencies

    @cached_property
    def vectors(self) -> Floats:  # type: ignore[override]
        vectors = self._stored.vectors()
        self._chunks_read.clear()
        return vectors

    @cached_property
    def unknown(self) -> Floats:
        return self._stored.read("unknown")

    @cached_property
    def phrases(self) -> list[Phrase]:
        """The terms that `phrases=` joined into one word, each with its occurrences and its score."""
        return listed_phrases(self._stored)

    @lists_settings("input", names=["tokenizer"])
    def embed(self, word: str, sentences: "Sentences", **settings: Unpack[_ReadingKeywords]) -> Floats:
        """A vector for any word from sentences that hold it, with no training.

        Parameters
        ----------
        word : str
            A word or phrase, which need not be in the vocabulary.
        sentences : str, iterable of str or of token lists, or pathlib.Path
            The text that holds it. A path names a corpus, which the other keywords say how to read.

        Returns
        -------
        numpy.ndarray
            A float32 vector that can be compared with the model's own.

        Examples
        --------
        >>> vector = model.embed("tsarina", ["The tsarina of the empire was crowned in the city."])
        """
        from rsv_stream.model.documents import read_sentences
        from rsv_stream.model.embedding import embed  # these load Numba

        segments = read_sentences(self._stored, sentences, dict(settings))
        return embed(self._stored, word, self.find(word), segments).vector

    def encode(
        self, texts: "str | Iterable[Document]", *, format: str = "auto", tokenizer: str | None = None
    ) -> Floats:
        """A vector of length 1 for each text, so that the dot product of two is their cosine.

        Rare words count for more than common ones, and unseen words count through their character n-grams.
        A text without tokens gets zeros.

        Parameters
        ----------
        texts : iterable of str or of token lists, or one str
            A list of tokens is taken as it is, and a string is tokenised as the corpus was.
        format : {'auto', 'text', 'tokens'}
            With 'tokens', strings are split at blanks only.
        tokenizer : str, optional
            The run's own ``module:function``, if it has one. It is imported only when it is named.

        Returns
        -------
        numpy.ndarray
            A float32 row for each text; for one string, its vector alone.

        Examples
        --------
        >>> documents = model.encode(["The king spoke.", "Rain fell all day."])
        >>> scores = documents @ model.encode("a monarch's speech")
        """
        from rsv_stream.model.documents import (  # loads Numba
            checked_texts,
            document_vectors,
            reading_settings,
            text_segments,
        )

        given = {"format": self._stored.plain_format if format == "auto" else format, "tokenizer": tokenizer}
        settings = dataclasses.replace(reading_settings(self.settings, given), fold_numbers=False)
        checked = checked_texts([texts] if isinstance(texts, str) else texts)
        segments = text_segments(checked, settings, self.settings, self._stored.phrases)
        vectors = document_vectors(self._terms, self.dim, segments)
        return vectors.reshape(self.dim) if isinstance(texts, str) else vectors

    def explain(self, word: str, other: str | None = None, *, topn: int = 10) -> list[Evidence]:
        """The contexts, with their counts, that set a word apart or that two words share.

        Parameters
        ----------
        word, other : str
            Words of the vocabulary. The second is optional.
        topn : int
            How many contexts to return.

        Returns
        -------
        list of Evidence
            Each has a `context`, and its `counts` and `lifts` for each word. The strongest come first.

        Examples
        --------
        >>> contexts = [each.context for each in model.explain("king", "queen")]
        """
        words = [word] if other is None else [word, other]
        return _explain(self._stored, [self.index(each) for each in words], topn)

    def to_gensim(self) -> Any:
        keyed = super().to_gensim()
        keyed.expandos["count"] = self.frequencies.copy()
        return keyed

    def _contents(self) -> Contents:
        return dataclasses.replace(
            super()._contents(),
            frequencies=self.frequencies,
            counts=self._count_blocks,
            ngrams=(lambda: self._stored.ngrams) if self.settings.get("subwords") else None,
            quantized=self._stored.quantized,
            phrases=self._stored.phrases,
            tokenised=self._stored.plain_format == "tokens",
        )

    def _inputs(self) -> list[str]:
        return self._stored.inputs()

    def _chunks(self) -> Iterator[Floats]:
        return super()._chunks() if "vectors" in vars(self) else self._stored.chunks()

    def _products(self, target: Floats, stop: int | None) -> Floats:
        if quantized := self._stored.quantized:
            return np.concatenate([chunk @ target for chunk in quantized.chunks(stop)])
        return super()._products(target, stop)

    def _missing_vector(self, form: str) -> Floats | None:
        subword_vectors = self._stored.subword_vectors(form)
        return (
            None
            if subword_vectors is None
            else to_length(subword_vectors, self.settings["scale"] * math.sqrt(self.dim))
        )

    def _count_blocks(self) -> CountBlocks:
        counts, contexts = self._stored.counts(), self._stored.contexts

        def blocks() -> Iterator[tuple[int, Rows]]:
            with self._stored.reading():
                yield from counts.blocks()

        return CountBlocks(blocks(), counts.unit, contexts.size, partial(contexts.name, words=self.words))

    def _take(self, rows: NDArray[np.intp]) -> Floats:
        return self.vectors[rows] if "vectors" in vars(self) else self._stored.take(rows, self._chunks_read)

    @cached_property
    def _terms(self) -> "Terms":
        from rsv_stream.model.terms import Terms

        return Terms(self._contents())

    @cached_property
    def _chunks_read(self) -> dict[int, Floats]:
        return {}


def load(location: str | os.PathLike[str]) -> Model:
    """Open the model of a run, given as a folder or a URL. No vector is read until it is needed."""
    return Model(open_run(location))


def open_vectors(path: str | os.PathLike[str]) -> WordVectors:
    """A run's model, or a file's vectors. A file's format and compression are told from its content."""
    name = os.fspath(path)
    if names_run(name):
        return load(name)
    from rsv_stream.model.reading import read_vectors  # a run has no need of the corpus readers' imports

    vectors = read_vectors(name)
    vectors._file = name
    return vectors


def names_run(name: str) -> bool:
    """Whether a run is meant, not a file. Where the disk cannot tell, the name's ending does."""
    name = name.removeprefix("file://")
    if not remote.is_url(name) and (path := remote.local_path(name)).exists():
        return path.is_dir()
    return name != "-" and PurePath(remote.redact(name)).suffix.lower() not in _FILE_SUFFIXES


def stored_model(model: Model) -> StoredModel:
    """Internal access to what the run stores. It is no method, since those of `Model` are public."""
    return model._stored


def model_terms(model: Model) -> "Terms":
    """Internal access to the table that `encode` sums."""
    return model._terms


def example_words(words: Sequence[str], count: int) -> list[str]:
    """Frequent words of some length, past the function words where there are so many."""
    start = min(len(words) // 2, _FUNCTION_WORDS)
    spelt = [word for word in words[start : start + 1000] if word.isalpha()]
    return ([word for word in spelt if len(word) > 4] or spelt or list(words[start : start + count]))[:count]


def _card(model: Model, tokens: int) -> str:
    """What a notebook shows of a model."""
    rows = {
        "run": redact(model.location),
        "text": amount(tokens, "tokens"),
        "preset": model.settings["preset"],
    }
    for word in example_words(model.words, 3) if len(model) * model.dim <= _MOST_VALUES else ():
        rows[f"near {word}"] = ", ".join(other for other, _ in model.most_similar(word, topn=5))
    left = 'style="text-align:left"'
    cells = (
        f"<tr><th {left}>{text(name)}</th><td {left}>{text(value)}</td></tr>" for name, value in rows.items()
    )
    return (
        '<div style="display:inline-block;border:1px solid #8886;border-radius:6px;padding:.6em 1em">'
        f"<b>{len(model):,} words × {model.dim} dimensions</b><table>{''.join(cells)}</table></div>"
    )


def _explain(model: StoredModel, words: list[int], topn: int) -> list[Evidence]:
    """The selected contexts that all the words have, by their weakest association with any of them.

    Association is p(c|w) log(p(c|w) / p(c)), the context's term in the divergence of the word from the
    corpus. Counts alone would list function words, and lifts alone accidents.
    """
    stored = model.counts()
    if max(words) >= model.contexts.words:
        raise RsvError(f"{model.words[max(words)]!r} has no counts: its vector is the one that was given")
    with model.reading():
        rows = [stored.row(word) for word in words]
    totals = model.selection("totals")
    shared = reduce(np.intersect1d, [row.indices for row in rows], model.selection("selected"))
    counts = np.array([row.data[np.searchsorted(row.indices, shared)] for row in rows], np.float64)
    shares = counts / [[max(1, row.data.sum())] for row in rows]
    lifts = shares * (totals.sum() / totals[shared])
    best = np.argsort(-(shares * np.log(lifts)).min(axis=0), kind="stable")[: max(0, topn)]
    return [
        Evidence(
            model.contexts.name(int(shared[place]), model.words),
            tuple((counts[:, place] / stored.unit).tolist()),
            tuple(lifts[:, place].tolist()),
        )
        for place in best
    ]


def listed_phrases(model: StoredModel) -> list[Phrase]:
    """The most frequent first."""
    scores = dict(zip(unpack(model.phrases.words), model.phrases.scores.tolist(), strict=True))
    counts = zip(model.words, model.frequencies.tolist(), strict=True)
    known = {word: count for word, count in counts if word in scores}
    return [
        Phrase(word, known.get(word), None if math.isnan(scores[word]) else scores[word])
        for word in known | scores
    ]
