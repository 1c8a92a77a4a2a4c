"""What a run holds of one model. `Model` is its public face; the package's own modules read it here."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from rsv_stream.errors import RsvError
from rsv_stream.messages import without_folders
from rsv_stream.method import ngrams
from rsv_stream.method.contexts import Contexts
from rsv_stream.settings.recorded import completed, with_file_names
from rsv_stream.sparse import Array
from rsv_stream.store.arrays import DamageError, StoredArray
from rsv_stream.store.corpus import StoredCorpus
from rsv_stream.store.parts import StoredCounts, unpack
from rsv_stream.store.phrases import PhraseList
from rsv_stream.store.run import Record, Run
from rsv_stream.store.where import Where

_VALUES_AT_ONCE = 1 << 17

# A kind of store of its own, so that older releases and all that needs a whole run refuse it.
QUANTIZED = "quantized model"


@dataclass(frozen=True)
class Quantized:
    """Vectors in 8 bits: a row is its codes, from -127 to 127, times its scale. Indexing gives float32."""

    codes: Array
    scales: Array

    @classmethod
    def of(cls, vectors: Array) -> Self:
        """Each row keeps its length."""
        largest = np.abs(vectors).max(axis=1, keepdims=True)
        codes = np.rint(vectors / np.where(largest > 0, largest, 1) * 127)
        scales = np.linalg.norm(vectors, axis=1) / np.maximum(np.linalg.norm(codes, axis=1), 1)
        return cls(codes.astype(np.int8), scales.astype(np.float32))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: slice | Array) -> Array:
        return np.asarray(self.codes[rows] * self.scales[rows, None])

    def chunks(self, stop: int | None = None) -> Iterator[Array]:
        rows, step = range(len(self))[:stop], max(1, _VALUES_AT_ONCE // self.codes.shape[1])
        return (self[start : min(start + step, rows.stop)] for start in rows[::step])


def open_run(location: str | os.PathLike[str]) -> Run:
    """A run, or what `rsv slim --quantize` has left of one."""
    quantized = Run(location).root().get("kind") == QUANTIZED
    return Run.open(location, QUANTIZED if quantized else "run")


def spatial_arrays(adapted: bool) -> tuple[str, ...]:
    """The arrays of a model whose rows lie in the space of its vectors, and so turn with them."""
    linear = ("rotation", "centre") if adapted else ("projection", "offset", "context_vectors")
    return ("vectors", "unknown", "ngram_vectors", *linear)


class StoredModel:
    """The model that a run held when it was opened."""

    def __init__(self, run: Run, part: str | None = None, record: Record | None = None) -> None:
        """`part` and `record` are those of a model that was opened before, as a pickle holds them."""
        part = part or run.root().get("model")
        if part is None:
            raise RsvError(
                f"{run.name} has no model, since no training has finished there: "
                "give the `rsv train` command again, and it goes on from the finished work"
            )
        self.run, self.part = run, str(part)
        with self.reading():
            self.record = record or run.need(part)
        self.settings = completed(self.record["settings"] | self.record.get("grown", {}), "tokens", "method")
        self.settings["language"] = self.record.get("language")  # a dump may have named it

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Version 0.2.0 pickled this class within a `Model`."""
        vars(self).update(vars(StoredModel(state["run"], state["part"], state["record"])))

    @cached_property
    def words(self) -> list[str]:
        return unpack(self.read("words"))

    @cached_property
    def frequencies(self) -> Array:
        return self.read("frequencies")

    @cached_property
    def phrases(self) -> PhraseList:
        with self.reading():
            return PhraseList.read(self.run, self.record.get("phrases"))

    @cached_property
    def projection(self) -> Array:
        return self.read("projection")

    @cached_property
    def context_factors(self) -> Array:
        return self.read("context_factors")

    @property
    def shareable_record(self) -> Record:
        """The record without local paths. They may be in --where, and anywhere up to version 0.3.0."""
        settings = with_file_names(self.record["settings"])
        if where := settings.get("where"):
            settings["where"] = [Where.parse(c).for_sharing() if "/" in c or "\\" in c else c for c in where]
        problems = [each for each in self.record.get("problems", []) if without_folders(each) == each]
        return self.record | {"settings": settings, "problems": problems}

    def inputs(self) -> list[str]:
        """The names of the files that the run was made from, which no output may replace."""
        settings = self.record["settings"]
        names = [settings.get(name) for name in ("start_from", "vocabulary", "phrases", "metadata")]
        if (part := self.run.root().get("corpus")) and (corpus := self.run.record(part)):
            names += [source.name for text in StoredCorpus.of(corpus).texts for source in text.sources]
        return [name for name in names if isinstance(name, str)]

    def _refuse_if_quantized(self, what: str) -> None:
        if self.is_quantized:
            raise RsvError(
                f"{self.run.name} is a quantized model, which lacks {what}: use the run that it was made from"
            )

    def context_vector(self, row: int | None) -> Array | None:
        """A word's direction as a context, if the model adds one to its vector."""
        if row is None or not self.settings["context_weight"]:
            return None
        places = np.flatnonzero(self.read("context_words") == row)
        if not len(places):
            return None
        with self.reading():
            return np.asarray(self.run.read(f"{self.part}/context_vectors", places[0], places[0] + 1)[0])

    @property
    def size(self) -> int:
        """The words of the vocabulary, and then those of --keep-given-words."""
        return int(self.record["words"] + self.record.get("added_words", 0))

    @property
    def contexts(self) -> Contexts:
        self._refuse_if_quantized("the contexts")
        return Contexts.of(self.settings, self.record["words"])

    @property
    def plain_format(self) -> str:
        """How plain text is split, to get the tokens of training."""
        return "tokens" if self.record.get("tokenised") or self.settings["split"] == "spaces" else "text"

    @property
    def is_quantized(self) -> bool:
        return bool(self.record.get("quantized"))

    def vectors(self, start: int = 0, stop: int | None = None) -> Array:
        if self.quantized:
            return self.quantized[start:stop]
        with self.reading():
            return self._vectors.read(start, stop)

    def chunks(self) -> Iterator[Array]:
        if self.quantized:
            return self.quantized.chunks()
        step = self._vectors.chunk_rows
        return (self.vectors(start, start + step) for start in range(0, self.size, step))

    def take(self, rows: Array, kept: dict[int, Array] | None = None) -> Array:
        """Some vectors, from only the chunks that hold them. Chunks in `kept` are not read again."""
        if self.quantized:
            return self.quantized[rows]
        step = self._vectors.chunk_rows
        numbers, offsets = np.divmod(rows, step)
        taken = np.empty((len(rows), self.record["dim"]), np.float32)
        for number in map(int, np.unique(numbers)):
            chunks = {} if kept is None else kept
            if (chunk := chunks.get(number)) is None:
                chunk = chunks[number] = self.vectors(number * step, (number + 1) * step)
            taken[numbers == number] = chunk[offsets[numbers == number]]
        return taken

    def read(self, name: str, stop: int | None = None) -> Array:
        with self.reading():
            return self.run.read(f"{self.part}/{name}", 0, stop)

    def selection(self, name: str) -> Array:
        self._refuse_if_quantized("the contexts")
        with self.reading():
            return self.run.read(f"{self.record['selection']}/{name}")

    def counts(self) -> StoredCounts:
        self._refuse_if_quantized("the counts")
        root = self.run.root()
        if root.get("model") == self.part and root.get("corpus") is None:
            raise RsvError(f"`rsv slim` has removed the counts from {self.run.name}: train on the text again")
        with self.reading():
            return StoredCounts(self.run, self.record["counts"])

    def subword_vectors(self, form: str) -> Array | None:
        """What a word's character n-grams say of it, if the model has any of them."""
        if not self.settings.get("subwords"):
            return None
        known, vectors = self.ngrams
        bag = ngrams.bags([form], known)
        return bag.data @ vectors[bag.indices] if len(bag.data) else None

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Reports missing data as "load it again", not as damage, if the run has another model by now."""
        try:
            yield
        except DamageError:
            root = self.run.root()
            current = root.get("model")
            if current == self.part:
                raise
            change = "trained again" if current else "moved or removed"
            change = "quantized" if root.get("kind") == QUANTIZED else change
            raise RsvError(
                f"{self.run.name} was {change} after this model was opened: load it again"
            ) from None

    @cached_property
    def _vectors(self) -> StoredArray:
        with self.reading():
            return self.run.array(f"{self.part}/vectors")

    @cached_property
    def ngrams(self) -> tuple[Array, Array | Quantized]:
        """Their hashes in rising order, and their vectors."""
        vectors = self._read_quantized("ngram") if self.is_quantized else self.read("ngram_vectors")
        return self.read("ngrams"), vectors

    @cached_property
    def quantized(self) -> Quantized | None:
        """The words' vectors, if they are stored in 8 bits."""
        return self._read_quantized("word") if self.is_quantized else None

    def _read_quantized(self, name: str) -> Quantized:
        return Quantized(self.read(f"{name}_codes"), self.read(f"{name}_scales"))
