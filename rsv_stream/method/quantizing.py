"""Vectors in 8 bits: each row is whole numbers from -127 to 127, times a scale of its own."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from rsv_stream.sparse import Array

_VALUES_AT_ONCE = 1 << 17


@dataclass(frozen=True)
class Quantized:
    """Indexed by rows as a float32 matrix is. Only those rows are expanded."""

    codes: Array
    scales: Array

    @classmethod
    def of(cls, vectors: Array) -> Self:
        """Each row keeps its length."""
        largest = np.abs(vectors).max(axis=1, keepdims=True)
        codes = np.rint(vectors / np.where(largest > 0, largest, 1) * 127)
        scales = np.linalg.norm(vectors, axis=1) / np.maximum(np.linalg.norm(codes, axis=1), 1)
        return cls(codes.astype(np.int8), scales.astype(np.float32))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: slice | Array) -> Array:
        return np.asarray(self.codes[rows] * self.scales[rows, None])

    def chunks(self, stop: int | None = None) -> Iterator[Array]:
        rows, step = range(len(self))[:stop], max(1, _VALUES_AT_ONCE // self.codes.shape[1])
        return (self[start : min(start + step, rows.stop)] for start in rows[::step])
