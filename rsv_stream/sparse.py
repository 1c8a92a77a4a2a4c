"""Sparse rows, the form in which counts and values pass between the mathematics and the store."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class Rows(NamedTuple):
    """Compressed sparse rows: a row for each word, and in it context ids in rising order."""

    indptr: NDArray[np.int64]
    indices: NDArray[np.uint32]
    data: Array

    @property
    def height(self) -> int:
        return len(self.indptr) - 1


def offsets_of(sizes: Array | Sequence[int]) -> NDArray[np.int64]:
    """Where each of these consecutive stretches starts, and where the last ends."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def stack(parts: Sequence[Rows]) -> Rows:
    if len(parts) == 1:
        return parts[0]
    return Rows(
        offsets_of(np.concatenate([np.diff(part.indptr) for part in parts])),
        np.concatenate([part.indices for part in parts]),
        np.concatenate([part.data for part in parts]),
    )


def narrowed(rows: Rows) -> Rows:
    """Counts take 32 bits where all of them fit."""
    fits = rows.data.max(initial=0) < 2**32
    return rows._replace(data=rows.data.astype(np.uint32, copy=False)) if fits else rows
