"""The SVD's last step, which dask-ml does."""

import numpy as np
from threadpoolctl import threadpool_limits

from rsv_stream.sparse import Array


def principal_axes(factors: Array, dim: int, seed: int) -> tuple[Array, Array]:
    """The top right singular vectors, as columns, and the singular values of a sketch's stacked R factors."""
    import dask.array
    from dask.base import compute
    from dask_ml.decomposition import TruncatedSVD

    # dask-ml wants more columns than components, and at least as many rows as columns.
    padded = np.pad(factors, ((0, factors.shape[1] + 1), (0, 1)))
    # No power iterations: dask-ml does not orthogonalise between them, and its own ten extra columns
    # already span this sketch.
    svd = TruncatedSVD(dim, algorithm="randomized", n_iter=0, random_state=seed % 2**32, compute=False)
    with threadpool_limits(1), np.errstate(invalid="ignore"):
        svd.fit(dask.array.from_array(padded, chunks=-1))
        axes, singular = compute(svd.components_, svd.singular_values_, scheduler="synchronous")
    return axes[:, :-1].T, singular
