"""What each word adds to the context of a use. It needs only a model's vectors and frequencies."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rsv_stream.method.scaling import to_length
from rsv_stream.model.model import Model, stored_model
from rsv_stream.sparse import Array

WINDOW = 5  # tokens on each side, within the sentence
_WORDS, _DIMENSIONS = 50_000, 100  # at most
_HALF_WEIGHT = 1e-3  # the share of the text at which a word counts half


@dataclass(frozen=True)
class ContextTable:
    words: list[str]  # the model's most frequent ones
    vectors: Array  # centred, whitened, and shorter for frequent words

    @classmethod
    def of(cls, model: Model) -> Self:
        vectors = to_length(stored_model(model).read("vectors", _WORDS), 1).astype(np.float64)
        shares = model.frequencies[:_WORDS] / model.frequencies.sum()
        weights = _HALF_WEIGHT / (_HALF_WEIGHT + shares)
        vectors -= np.average(vectors, axis=0, weights=shares * weights)
        vectors *= weights[:, None]
        variances, axes = np.linalg.eigh((vectors.T * shares) @ vectors)
        kept = np.flatnonzero(variances > 1e-9 * variances[-1])[-_DIMENSIONS:]
        whitened = vectors @ (axes[:, kept] / np.sqrt(variances[kept]))
        return cls(model.words[:_WORDS], whitened.astype(np.float32))


def is_word(token: str) -> bool:
    """Punctuation and numbers serve as contexts, but are neither tested nor listed as neighbours."""
    return token != "<num>" and any(map(str.isalpha, token))
