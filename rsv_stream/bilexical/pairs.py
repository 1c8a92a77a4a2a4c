"""Counts of word pairs, spelt as their source spells them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import scipy.sparse

from rsv_stream.sparse import Array


@dataclass(frozen=True)
class Pairs:
    words: list[str]
    counts: Any  # a SciPy COO array without duplicates: rows are queries, columns candidates, both in `words`
    labels: Counter[str] = field(default_factory=Counter)  # all arcs read, to say why a relation has none

    @classmethod
    def of(cls, words: list[str], queries: Array, candidates: Array, counts: Array) -> Self:
        """Add up repeated pairs."""
        shape = (len(words), len(words))
        return cls(words, scipy.sparse.csr_array((counts, (queries, candidates)), shape, np.float64).tocoo())

    @classmethod
    def from_mapping(cls, counts: Mapping[tuple[str, str], float]) -> Self:
        numbers: dict[str, int] = {}
        ids = _numbered([word for pair in counts for word in pair], numbers)
        return cls.of(list(numbers), ids[0::2], ids[1::2], np.fromiter(counts.values(), np.float64))

    def __add__(self, other: "Pairs") -> "Pairs":
        numbers: dict[str, int] = {}
        parts = [(_numbered(part.words, numbers), part.counts) for part in (self, other)]
        columns = zip(
            *((ids[counts.row], ids[counts.col], counts.data) for ids, counts in parts), strict=True
        )
        joined = Pairs.of(list(numbers), *map(np.concatenate, columns))
        return Pairs(joined.words, joined.counts, self.labels + other.labels)

    def reversed(self) -> "Pairs":
        return Pairs(self.words, self.counts.T, self.labels)


def _numbered(words: Sequence[str], numbers: dict[str, int]) -> Array:
    return np.array([numbers.setdefault(word, len(numbers)) for word in words], np.int64)
