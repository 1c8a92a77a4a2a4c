"""Standardises vectors, so that their offset and scale do not affect a network's score."""

import numpy as np
from numpy.typing import NDArray


def standardised(vectors: NDArray[np.float32], counts: NDArray[np.int64]) -> NDArray[np.float32]:
    """Centred, and scaled by one factor to deviation 1, in a text that has each word `counts` times."""
    centred = vectors - np.average(vectors, axis=0, weights=counts)
    deviation = np.average(np.square(centred).mean(axis=1), weights=counts) ** 0.5
    return np.asarray(centred / (deviation or 1), np.float32)
