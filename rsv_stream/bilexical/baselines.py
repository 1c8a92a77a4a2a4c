"""What a tailored model is measured against, on the test queries."""

import numpy as np

from rsv_stream.bilexical.dataset import Split
from rsv_stream.bilexical.matrices import Factors
from rsv_stream.bilexical.measures import operations, pairwise_accuracy
from rsv_stream.sparse import Array


def unsupervised_accuracy(split: Split) -> float:
    """W = I."""
    return pairwise_accuracy(*split.test)


def unsupervised_operations(split: Split) -> int:
    features, candidates, _ = split.test
    return operations(np.eye(features.shape[1], dtype=features.dtype), features, candidates)


def frequency_accuracy(split: Split) -> float:
    """Every query ranks the candidates by how often they occur in training."""
    frequencies = split.train.counts.sum(axis=0)[:, None]
    return pairwise_accuracy(np.ones((len(split.test.features), 1)), frequencies, split.test.counts)


def singular_directions(split: Split) -> Array:
    """The right singular vectors of the relation's rows of φ, as columns, largest first."""
    parts = [split.train.candidates, *(part.features for part in split)]
    gram = sum((rows.T @ rows).astype(np.float64) for rows in parts)
    return np.asarray(np.linalg.eigh(gram)[1][:, ::-1])


def projection(directions: Array, rank: int) -> Factors:
    """W = I after projecting φ to so many dimensions."""
    return Factors(directions[:, :rank], directions[:, :rank])
