"""Orthogonal Procrustes: the rotation that brings one set of vectors nearest to another."""

import numpy as np

from rsv_stream.sparse import Array


def cross_product(moving: Array, fixed: Array) -> Array:
    """All that the rotation needs to know of these pairs of rows. It adds up over parts of them."""
    return np.asarray(moving.astype(np.float64).T @ fixed.astype(np.float64))


def best_rotation(cross: Array) -> Array:
    """The orthogonal R, which may reflect, that minimises ‖moving @ R − fixed‖.

    Between spaces of different sizes it is the part of such a matrix that padding with zeros would leave.
    """
    left, _, right = np.linalg.svd(cross, full_matrices=False)
    return np.asarray(left @ right)
