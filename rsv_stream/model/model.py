"""A trained run's vectors, read from the store as they are needed."""

import dataclasses
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from rsv_stream.errors import RsvError
from rsv_stream.method import ngrams
from rsv_stream.method.contexts import Contexts
from rsv_stream.method.scaling import to_length
from rsv_stream.model.explanation import Evidence, explain
from rsv_stream.model.exports.contents import Contents, CountBlocks
from rsv_stream.model.vectors import Floats, WordVectors
from rsv_stream.sparse import Array, Rows
from rsv_stream.store.arrays import DamageError, StoredArray
from rsv_stream.store.counts import StoredCounts
from rsv_stream.store.run import Run
from rsv_stream.store.words import unpack

if TYPE_CHECKING:
    from rsv_stream.model.sentences import Sentences


def load(location: str | os.PathLike[str]) -> "Model":
    """Open the model of a run, given as a folder or a URL. No vector is read until it is needed."""
    return Model(Run.open(location))


class Model(WordVectors):
    """The model that a run held when it was opened."""

    def __init__(self, run: Run) -> None:
        part = run.root().get("model")
        if part is None:
            raise RsvError(
                f"{run.name} has no model, since no training has finished there: "
                "give the `rsv train` command again, and it goes on from the finished work"
            )
        self._run, self._part = run, str(part)
        with self._reading():
            self._record = run.need(part)
        self.settings: dict[str, Any] = self._record["settings"]
        self.dim = self._record["dim"]
        self.lowercase, self.fold_numbers = self.settings["lowercase"], self.settings["fold_numbers"]
        self._chunks_read: dict[int, Floats] = {}

    def __len__(self) -> int:
        return int(self._record["words"])

    def __getstate__(self) -> dict[str, Any]:
        """A pickle is a reference to the run, without what has been read from it."""
        cached = {name for name in vars(self) if isinstance(getattr(type(self), name, None), cached_property)}
        return {name: value for name, value in vars(self).items() if name not in cached} | {
            "_chunks_read": {}
        }

    @cached_property
    def words(self) -> list[str]:  # type: ignore[override]
        return unpack(self._read("words"))

    @cached_property
    def frequencies(self) -> NDArray[np.int64]:
        """How often each word occurs in the corpus."""
        return self._read("frequencies")

    @cached_property
    def vectors(self) -> Floats:  # type: ignore[override]
        vectors = self._read("vectors")
        self._chunks_read.clear()
        return vectors

    @cached_property
    def unknown(self) -> Floats:
        return self._read("unknown")

    def embed(self, word: str, sentences: "Sentences", **settings: Any) -> Floats:
        """A vector for any word from sentences that hold it, with no training.

        `sentences` is a text, an iterable of texts or token lists, or the `pathlib.Path` of a corpus.
        The settings say how to read them, as `format` and `tokenizer` do in training.
        """
        from rsv_stream.model.embedding import embed  # these load Numba
        from rsv_stream.model.sentences import encoded

        return embed(self, word, encoded(self, sentences, settings))[0]

    def explain(self, word: str, other: str | None = None, *, topn: int = 10) -> list[Evidence]:
        """The contexts, with their counts, that set a word apart or that two words share."""
        return explain(self, [word] if other is None else [word, other], topn)

    def to_gensim(self) -> Any:
        keyed = super().to_gensim()
        keyed.expandos["count"] = self.frequencies.copy()
        return keyed

    def _contents(self) -> Contents:
        return dataclasses.replace(
            super()._contents(), frequencies=self.frequencies, counts=self._count_blocks
        )

    def _chunks(self) -> Iterator[Floats]:
        if "vectors" in vars(self):
            return super()._chunks()
        return map(self._chunk, range(math.ceil(len(self) / self._stored_vectors.chunk_rows)))

    @property
    def _contexts(self) -> Contexts:
        return Contexts(self.settings["context"], self.settings["window"], len(self))

    def _counts(self) -> StoredCounts:
        root = self._run.root()
        if root.get("model") == self._part and root.get("corpus") is None:
            raise RsvError(
                f"`rsv slim` has removed the counts from {self._run.name}: train on the text again"
            )
        with self._reading():
            return StoredCounts(self._run, self._record["counts"])

    def _selection(self, name: str) -> Array:
        with self._reading():
            return self._run.read(f"{self._record['selection']}/{name}")

    @cached_property
    def _projection(self) -> Floats:
        return self._read("projection")

    @cached_property
    def _ngrams(self) -> tuple[Array, Floats]:
        return self._read("ngrams"), self._read("ngram_vectors")

    def _spelt(self, form: str) -> Floats | None:
        """What a word's character n-grams say of it, if the model has any of them."""
        if not self.settings.get("subwords"):
            return None
        known, vectors = self._ngrams
        bag = ngrams.bags([form], known)
        return bag.data @ vectors[bag.indices] if len(bag.data) else None

    def _missing_vector(self, form: str) -> Floats | None:
        spelt = self._spelt(form)
        return None if spelt is None else to_length(spelt, self.settings["scale"] * math.sqrt(self.dim))

    def _count_blocks(self) -> CountBlocks:
        counts, contexts = self._counts(), self._contexts

        def blocks() -> Iterator[tuple[int, Rows]]:
            with self._reading():
                yield from counts.blocks()

        return CountBlocks(blocks(), counts.unit, contexts.size, partial(contexts.name, words=self.words))

    def _take(self, rows: NDArray[np.intp]) -> Floats:
        """Read only the chunks that hold these rows, and each of them once."""
        if "vectors" in vars(self):
            return self.vectors[rows]
        numbers, offsets = np.divmod(rows, self._stored_vectors.chunk_rows)
        taken = np.empty((len(rows), self.dim), np.float32)
        for number in map(int, np.unique(numbers)):
            if (chunk := self._chunks_read.get(number)) is None:
                chunk = self._chunks_read[number] = self._chunk(number)
            taken[numbers == number] = chunk[offsets[numbers == number]]
        return taken

    @cached_property
    def _stored_vectors(self) -> StoredArray:
        with self._reading():
            return self._run.array(f"{self._part}/vectors")

    def _chunk(self, number: int) -> Floats:
        size = self._stored_vectors.chunk_rows
        with self._reading():
            return self._stored_vectors.read(number * size, (number + 1) * size)

    def _read(self, name: str) -> Array:
        with self._reading():
            return self._run.read(f"{self._part}/{name}")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """Tell a model that has been replaced from one that is damaged."""
        try:
            yield
        except DamageError:
            current = self._run.root().get("model")
            if current == self._part:
                raise
            change = "trained again" if current else "moved or removed"
            raise RsvError(
                f"{self._run.name} was {change} after this model was opened: load it again"
            ) from None
