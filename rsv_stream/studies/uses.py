"""Reads the stored text for the contexts in which some words are used."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rsv_stream.limits import Limits
from rsv_stream.method.strings import Index, Strings
from rsv_stream.method.uses import add_uses
from rsv_stream.sparse import Array
from rsv_stream.store.run import Run
from rsv_stream.store.words import pack
from rsv_stream.studies.contexts import WINDOW, ContextTable
from rsv_stream.studies.units import FEWEST, Units

# The assumed correlation of two uses in one unit, so that a unit weighs as much as ten uses at most.
# It only sets the weights: p is valid whatever the true correlation is.
_ALIKE = 0.1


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
