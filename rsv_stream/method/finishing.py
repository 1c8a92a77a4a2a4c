"""Finishes vectors: their scale and sign, their spelling, and their place among given vectors."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from rsv_stream.sparse import Array

_SUBWORD_WEIGHT, _SUBWORD_TOKENS, _SUBWORD_WEIGHTS = 0.68, 50e6, (0.68, 1.5)
_ENGLISH_FIT = 0.355


@dataclass(frozen=True)
class Moments:
    """Of each dimension, over some words."""

    words: int
    sums: Array
    squares: Array
    lowest: Array
    highest: Array

    @classmethod
    def of(cls, vectors: Array) -> Self:
        wide = vectors.astype(np.float64)
        return cls(len(wide), wide.sum(axis=0), np.einsum("ij,ij->j", wide, wide), wide.min(0), wide.max(0))

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.words + other.words,
            self.sums + other.sums,
            self.squares + other.squares,
            np.minimum(self.lowest, other.lowest),
            np.maximum(self.highest, other.highest),
        )

    def deviations(self) -> Array:
        return np.asarray(np.sqrt(np.maximum(self.squares / self.words - (self.sums / self.words) ** 2, 0)))

    def standardisation(self, scale: float, power: float) -> tuple[Array, Array]:
        """The means to subtract and the factors to multiply by.

        Each dimension keeps `power` of its share of the spread, and its largest entry comes out positive.
        """
        means = self.sums / self.words
        deviations = self.deviations()
        wanted = deviations**power
        wanted *= scale / np.sqrt(np.mean(wanted**2))
        signs = np.where(self.highest - means >= means - self.lowest, 1, -1)
        return means, signs * wanted / np.where(deviations > 0, deviations, np.inf)


def subword_weight(tokens: int, fit: float) -> float:
    """Spelling has more to add where there is less text, and in a language whose words it explains better.

    `fit` is the mean product of a word's direction with what its n-grams say.
    """
    by_size = np.clip(_SUBWORD_WEIGHT * np.sqrt(_SUBWORD_TOKENS / max(1, tokens)), *_SUBWORD_WEIGHTS)
    return round(float(by_size * np.clip((fit / _ENGLISH_FIT) ** 3, 1, 2)), 3)


def finished(
    vectors: Array, subword_vectors: Array | None, weight: float, settings: Mapping[str, Any]
) -> Array:
    """The last steps: add what the words' n-grams say, then set the length.

    Both commute with a rotation, as `with_contexts` does, so they hold for an aligned model too.
    """
    if subword_vectors is not None:
        lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
        vectors = vectors + weight * lengths * subword_vectors
    if settings["unit_length"]:
        vectors = to_length(vectors, settings["scale"] * np.sqrt(vectors.shape[-1]))
    return np.asarray(vectors, np.float32)


def with_contexts(vectors: Array, context_vectors: Array | None, weight: float) -> Array:
    """`context_vectors` has length 1, or 0 for a word that is no context."""
    if context_vectors is None:
        return vectors
    return np.asarray(vectors + weight * np.linalg.norm(vectors, axis=-1, keepdims=True) * context_vectors)


def to_length(vectors: Array, length: float) -> Array:
    norms = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors * (length / np.where(norms > 0, norms, 1)))


# Orthogonal Procrustes: the rotation that brings one set of vectors nearest to another.


def cross_product(moving: Array, fixed: Array) -> Array:
    """All that the rotation needs to know of these pairs of rows. It adds up over parts of them."""
    return np.asarray(moving.astype(np.float64).T @ fixed.astype(np.float64))


def best_rotation(cross: Array) -> Array:
    """The orthogonal R, which may reflect, that minimises ‖moving @ R − fixed‖.

    Between spaces of different sizes it is the part of such a matrix that padding with zeros would leave.
    """
    left, _, right = np.linalg.svd(cross, full_matrices=False)
    return np.asarray(left @ right)


# Adapts given vectors: each word moves toward the corpus's own vector, turned into the given space.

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
