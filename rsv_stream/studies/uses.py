"""Sums the contexts of words' uses for each unit of resampling, and places them in the model's space."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from rsv_stream.limits import Limits
from rsv_stream.method.finishing import to_length
from rsv_stream.method.strings import Index, Strings
from rsv_stream.model.description import ModelText
from rsv_stream.model.model import Model, stored_model
from rsv_stream.native.jit import kernel, subroutine
from rsv_stream.sparse import Array
from rsv_stream.store.parts import pack
from rsv_stream.store.run import Run
from rsv_stream.studies.sentences import BOUNDARY, WINDOW, ContextTable
from rsv_stream.studies.units import FEWEST, Spans, Units

# The assumed correlation of two uses in one unit, so that a unit weighs as much as ten uses at most.
# It only sets the weights: p is valid whatever the true correlation is.
_ALIKE = 0.1

_FITTED_WORDS = 10_000  # to which `Space` is fitted
_TOKENS, _SEGMENTS, _PASSAGE = 5_000_000, 8, 1000  # of the text that is sampled for it
_HALF_WEIGHT_USES = 100  # a word with so many uses counts half in that fit
_RIDGE = 0.3  # without it the map would magnify directions that hold little but noise


@kernel
def add_uses(
    tokens: Array,
    edges: Array,
    units: Array,
    target_of: Array,
    context_of: Array,
    table: Array,
    window: int,
    sums: Array,
    counts: Array,
) -> None:
    """Add each use's context, at unit length, to `sums[word, unit]`, and 1 to `counts`.

    The tokens from `edges[i]` to `edges[i + 1]` belong to `units[i]`. A token's type gives its word in
    `target_of` and its row of `table` in `context_of`. Everywhere -1 is none.
    """
    context = np.empty(table.shape[1], np.float32)
    for span, unit in enumerate(units):
        if unit < 0:
            continue
        for at in range(edges[span], edges[span + 1]):
            word = target_of[tokens[np.uint64(at)]]
            if word < 0:
                continue
            context[:] = 0
            _add_side(context, tokens, at, max(at - window, 0) - 1, -1, context_of, table)
            _add_side(context, tokens, at, min(at + window + 1, len(tokens)), 1, context_of, table)
            length = np.sqrt(squared_length(context))
            if length > 0:
                _add_scaled(sums[word, unit], context, np.float32(1 / length))
                counts[word, unit] += 1


@subroutine
def _add_side(
    context: Array, tokens: Array, at: int, stop: int, step: int, context_of: Array, table: Array
) -> None:
    for near in range(at + step, stop, step):
        if tokens[near] == BOUNDARY:
            break
        row = context_of[tokens[near]]
        if row >= 0:
            for column in range(len(context)):
                context[column] += table[row, column]


@subroutine
def _add_scaled(total: Array, vector: Array, weight: np.float32) -> None:
    for column in range(len(vector)):
        total[column] += weight * vector[column]


@subroutine
def squared_length(vector: Array) -> float:
    total = 0.0
    for value in vector:
        total += value * value
    return total


class Uses(NamedTuple):
    """Of one word, with a row for each unit that has it."""

    units: Array
    groups: Array
    counts: Array
    weights: Array
    sums: Array  # the unit's mean context times its weight

    def pick(self, rows: Array) -> "Uses":
        return Uses(*(column[rows] for column in self))

    def estimable(self) -> "Uses":
        """Without the groups in which too few units have the word."""
        return self.pick(np.bincount(self.groups)[self.groups] >= FEWEST)


@dataclass(frozen=True)
class UseReader:
    run: Run
    table: ContextTable
    units: Units
    most_bytes: int = Limits.study_bytes  # of the sums of one pass

    @property
    def bytes_a_word(self) -> int:
        return len(self.units.groups) * (self.table.vectors[:1].nbytes + 8)

    @property
    def words_a_pass(self) -> int:
        return max(1, self.most_bytes // self.bytes_a_word)

    def read(self, words: list[str]) -> Iterator[Uses]:
        """The words are distinct."""
        for start in range(0, len(words), self.words_a_pass):
            yield from self._one_pass(words[start : start + self.words_a_pass])

    def _one_pass(self, words: list[str]) -> Iterator[Uses]:
        contexts, targets = Index(Strings.of(pack(self.table.words))), Index(Strings.of(pack(words)))
        counts = np.zeros((len(words), len(self.units.groups)), np.int64)
        sums = np.zeros((*counts.shape, self.table.vectors.shape[1]), np.float32)
        for key, edges, units in self.units.spans:
            types = Strings.of(self.run.read(f"{key}/types"))
            target_of = targets.find(types).astype(np.int32)
            if target_of.max(initial=-1) >= 0:
                tokens, context_of = self.run.read(f"{key}/tokens"), contexts.find(types).astype(np.int32)
                add_uses(
                    tokens, edges, units, target_of, context_of, self.table.vectors, WINDOW, sums, counts
                )
        for own_sums, own_counts in zip(sums, counts, strict=True):
            units = np.flatnonzero(own_counts)
            count = own_counts[units]
            discount = 1 / (1 + _ALIKE * (count - 1) / self.units.sizes[units])
            weighted = own_sums[units] * discount[:, None]
            yield Uses(units, self.units.groups[units], count, count * discount, weighted)

    def frequencies(self) -> Array:
        """Groups × the table's words, and then all other tokens."""
        size, contexts = len(self.table.words) + 2, Index(Strings.of(pack(self.table.words)))
        counts = np.zeros((self.units.groups[-1] + 2) * size, np.int64)
        for key, edges, units in self.units.spans:
            columns = contexts.find(Strings.of(self.run.read(f"{key}/types"))) + 2
            columns[0] = 0  # a sentence's end is no token
            cells = columns[self.run.read(f"{key}/tokens", edges[0])]
            cells += np.repeat(np.append(self.units.groups + 1, 0)[units] * size, np.diff(edges))
            counts += np.bincount(cells, minlength=len(counts))
        return np.roll(counts.reshape(-1, size)[1:, 1:], -1, axis=1)


@dataclass(frozen=True)
class Space:
    """A linear map from mean contexts to the model's vectors (Khodak et al., 2018)."""

    vectors: Array  # the model's, for the table's words: centred, at unit length
    centre: Array  # of the mean contexts
    transform: Array

    @classmethod
    def fit(cls, model: Model, text: ModelText, table: ContextTable) -> Self:
        words = table.words[:_FITTED_WORDS]
        means, counts = np.zeros((len(words), table.vectors.shape[1])), np.zeros(len(words))
        for row, uses in enumerate(UseReader(text.run, table, _sample(text)).read(words)):
            if len(uses.units):
                means[row], counts[row] = uses.sums[0] / uses.weights[0], uses.counts[0]
        weights = counts / (counts + _HALF_WEIGHT_USES) + 1e-9
        vectors = to_length(stored_model(model).read("vectors", len(table.words)), 1)
        vectors = to_length(vectors - np.average(vectors[:_FITTED_WORDS], axis=0, weights=weights), 1)
        centre = np.average(means, axis=0, weights=weights)
        weighted = (means - centre).T * weights
        gram = weighted @ (means - centre)
        ridge = (_RIDGE * np.trace(gram) / len(gram) + 1e-12) * np.eye(len(gram))
        transform = np.linalg.solve(gram + ridge, weighted @ vectors[:_FITTED_WORDS])
        return cls(vectors.astype(np.float32), centre, transform)

    def place(self, uses: Uses) -> Uses:
        return uses._replace(sums=(uses.sums - np.outer(uses.weights, self.centre)) @ self.transform)


def _sample(text: ModelText) -> Units:
    """Passages from all over the corpus, as one unit. The map is then the same for every choice of groups."""
    segments = text.corpus.segments
    most = max(_SEGMENTS, _TOKENS * len(segments) // max(1, text.corpus.tokens))
    segments = segments[:: -(-len(segments) // most)]
    every = -(-sum(segment.length for segment in segments) // _TOKENS)
    spans = []
    for segment in segments:
        edges = np.append(np.arange(0, segment.length, _PASSAGE), segment.length)
        units = np.where(np.arange(len(edges) - 1) % every, -1, 0).astype(np.int32)
        spans.append(Spans(segment.key, edges, units))
    return Units(spans, np.zeros(1, int), np.ones(1, int), independent=False)
