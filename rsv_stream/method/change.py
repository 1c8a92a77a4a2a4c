"""How far each word has moved between two sets of vectors."""

import numpy as np
from scipy.ndimage import median_filter

from rsv_stream.method.procrustes import best_rotation, cross_product
from rsv_stream.method.scaling import to_length
from rsv_stream.sparse import Array

_PEERS = 201  # words of about the same frequency


def aligned_cosines(first: Array, second: Array) -> Array:
    """The cosine of each pair of rows, once the first directions are rotated onto the second."""
    first, second = to_length(first, 1), to_length(second, 1)
    rotation = best_rotation(cross_product(first, second)).astype(first.dtype)
    return np.asarray(np.clip(np.einsum("ij,ij->i", first @ rotation, second), -1, 1), np.float64)


def excess_distances(cosines: Array) -> Array:
    """For words in order of frequency: the distance between the two unit vectors, less their peers' median.

    Rare words move by chance alone, and would otherwise fill the top of any ranking.
    """
    distances = np.sqrt(2 - 2 * cosines)
    return np.asarray(distances - median_filter(distances, min(_PEERS, len(distances)), mode="mirror"))
