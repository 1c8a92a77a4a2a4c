"""Adapts given vectors: each word moves toward the corpus's own vector, turned into the given space."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rsv_stream.method.procrustes import best_rotation
from rsv_stream.method.scaling import to_length
from rsv_stream.sparse import Array

_FAIRLY_SURE = 20  # occurrences, at which a word has half its weight in the rotation


def trust(frequencies: Array, halfway: int) -> Array:
    """How much the corpus counts against the given vector."""
    return np.asarray(frequencies / (frequencies + halfway), np.float32)


@dataclass(frozen=True)
class Agreement:
    """Sums over the words that have both kinds of vector, as directions weighted by trust."""

    weight: float
    own: Array
    given: Array
    cross: Array

    @classmethod
    def of(cls, own: Array, given: Array, frequencies: Array) -> Self:
        """A word that is not given has a row of zeros there."""
        weights, given = (
            trust(frequencies, _FAIRLY_SURE) * given.any(axis=1),
            to_length(given.astype(np.float64), 1),
        )
        own = to_length(own.astype(np.float64), 1) * weights[:, None]
        return cls(float(weights.sum(dtype=np.float64)), own.sum(axis=0), weights @ given, own.T @ given)

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.weight + other.weight,
            self.own + other.own,
            self.given + other.given,
            self.cross + other.cross,
        )

    def centre(self) -> Array:
        """The direction that given vectors have in common, which the corpus's own lack."""
        return self.given / self.weight

    def rotation(self) -> Array:
        return best_rotation(self.cross - np.outer(self.own, self.centre()))


def around(centre: Array, turned: Array) -> Array:
    """Directions that lie around the centre as the given ones do."""
    return to_length(centre + np.sqrt(max(0, 1 - centre @ centre)) * to_length(turned, 1), 1)


def adapted(given: Array, own: Array, shares: Array, usual_length: float) -> Array:
    """Move each word by its share toward the direction `own`. A given word keeps its length."""
    lengths, shares = np.linalg.norm(given, axis=1, keepdims=True), shares[:, None]
    mixed = np.where(lengths > 0, (1 - shares) * to_length(given, 1) + shares * own, own)
    moved = to_length(mixed, 1) * np.where(lengths > 0, lengths, usual_length)
    return np.asarray(np.where((shares == 0) & (lengths > 0), given, moved), np.float32)
