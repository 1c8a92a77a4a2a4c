"""How uncertain each context leaves the word, and the selection by that (equations 1 to 3)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rsv_stream.native.jit import kernel
from rsv_stream.sparse import Array, Rows

_USUAL_COUNTS = 16_384  # below which C log C is looked up


@dataclass(frozen=True)
class ContextSums:
    """For each context, sums over words. They add up across blocks whose counts are merged."""

    totals: Array  # Σ C, in whole units
    spread: Array  # Σ C log C
    words: Array  # how many words were seen with it

    @classmethod
    def of(cls, rows: Rows, width: int) -> Self:
        sums = cls(np.zeros(width, np.int64), np.zeros(width), np.zeros(width, np.int64))
        _add_entries(rows.indices, rows.data, sums.totals, sums.spread, sums.words)
        return sums

    def __add__(self, other: Self) -> Self:
        return type(self)(self.totals + other.totals, self.spread + other.spread, self.words + other.words)

    def entropies(self) -> Array:
        """H(V|c) in nats; 0 for a context that never occurs."""
        totals = np.maximum(self.totals, 1)
        return np.where(self.words > 1, np.log(totals) - self.spread / totals, 0.0)


@kernel
def _add_entries(indices: Array, data: Array, totals: Array, spread: Array, words: Array) -> None:
    usual = np.zeros(_USUAL_COUNTS)
    for count in range(2, len(usual)):
        usual[count] = count * np.log(count)
    for entry in range(len(indices)):
        context, count = indices[entry], data[entry]
        totals[context] += count
        words[context] += 1
        spread[context] += usual[count] if count < len(usual) else count * np.log(count)


def conditional_entropy(totals: Array, entropies: Array) -> float:
    """H(V|C)."""
    return float((totals * entropies).sum() / totals.sum())


def select_contexts(totals: Array, entropies: Array, by: str, how_many: int) -> Array:
    """The ids of the best contexts, in rising order."""
    seen = np.flatnonzero(totals)
    totals, entropies = totals[seen], entropies[seen]
    merit, variance = totals, entropies.var()
    if by == "entropy" and variance > 1e-20:  # below that, the entropies differ by rounding alone
        surprise = entropies - conditional_entropy(totals, entropies)
        merit = np.log(totals / totals.sum()) - surprise / (2 * variance)
        # Contexts with equal counts must tie, though their sums were taken in different orders.
        merit = np.round(merit, 10)
    return np.sort(seen[np.argsort(-merit, kind="stable")[:how_many]])
