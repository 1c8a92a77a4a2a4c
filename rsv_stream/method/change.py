"""How far each word has moved between two sets of vectors."""

import numpy as np
from scipy.ndimage import median_filter

from rsv_stream.method.procrustes import best_rotation, cross_product
from rsv_stream.method.scaling import to_length
from rsv_stream.sparse import Array

_PEERS = 201  # words of about the same frequency
_ROUNDING = 1e-3  # the distance that float32 leaves between equal vectors


def aligned_cosines(first: Array, second: Array) -> Array:
    """The cosine of each pair of rows, once the first directions are rotated onto the second."""
    first, second = _directions(first), _directions(second)
    rotation = best_rotation(cross_product(first, second)).astype(first.dtype)
    return np.asarray(np.clip(np.einsum("ij,ij->i", first @ rotation, second), -1, 1), np.float64)


def _directions(vectors: Array) -> Array:
    """Frequent words have one direction in common, which says nothing about any of them."""
    units = to_length(vectors, 1)
    return to_length(units - units.mean(axis=0), 1)


def relative_distances(cosines: Array) -> Array:
    """For words in order of frequency: the distance between the two unit vectors, over their peers' median.

    Rare words move by chance alone, and would otherwise fill the top of any ranking.
    """
    distances = np.sqrt(2 - 2 * cosines)
    usual = median_filter(distances, min(_PEERS, len(distances)), mode="mirror")
    return np.asarray(distances / np.maximum(usual, _ROUNDING))
