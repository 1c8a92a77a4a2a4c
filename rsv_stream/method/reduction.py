"""The sparse products and the dense steps of the randomized SVD (Halko, Martinsson and Tropp, 2011).

A basis has a row for each context, and is kept in panels of a few columns: a panel's row fits the processor's
registers, and the rows of frequent contexts stay in its cache. The centred block is never formed.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from rsv_stream.native.intrinsics import LANES, add_product, load, repeated, store
from rsv_stream.native.jit import kernel
from rsv_stream.sparse import Array, Rows

PANEL = 2 * LANES  # columns
_CACHE_LINE = 64


def empty_panels(count: int, height: int) -> Array:
    """Zeros of shape (count, height, PANEL), with each row starting a cache line."""
    size = count * height * PANEL
    room = np.zeros(size + _CACHE_LINE // 4, np.float32)
    start = -room.ctypes.data % _CACHE_LINE // 4
    return room[start : start + size].reshape(count, height, PANEL)


def to_panels(matrix: Array) -> Array:
    panels = empty_panels(-(-matrix.shape[1] // PANEL), len(matrix))
    for number, panel in enumerate(panels):
        columns = matrix[:, number * PANEL : (number + 1) * PANEL]
        panel[:, : columns.shape[1]] = columns
    return panels


def from_panels(panels: Array, width: int) -> Array:
    return np.concatenate(list(panels), axis=1)[:, :width]


def project(rows: Rows, basis: Array, shift: Array) -> Array:
    """rows · basis − shift, for a basis in panels and a shift for each of its true columns."""
    images = empty_panels(len(basis), rows.height)
    for panel, start, image in zip(basis, to_panels(-shift[None]), images, strict=True):
        _project(*rows, panel, start, image)
    return from_panels(images, len(shift))


def add_round_trip(rows: Rows, basis: Array, shift: Array, total: Array) -> None:
    """total += rowsᵀ · (rows · basis − shift), all in panels."""
    image = empty_panels(1, rows.height)[0]
    for panel, start, panel_total in zip(basis, to_panels(-shift[None]), total, strict=True):
        _project(*rows, panel, start, image)
        project_back(*rows, image, panel_total)


@kernel
def _project(indptr: Array, indices: Array, data: Array, panel: Array, start: Array, image: Array) -> None:
    for row in range(len(image)):
        low, high = load(start, 0), load(start, LANES)
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            value, at = repeated(data[entry]), np.int64(indices[entry]) * PANEL
            low = add_product(low, value, load(panel, at))
            high = add_product(high, value, load(panel, at + LANES))
        store(image, row * PANEL, low)
        store(image, row * PANEL + LANES, high)


@kernel
def project_back(indptr: Array, indices: Array, data: Array, image: Array, total: Array) -> None:
    """total += rowsᵀ · image, for one panel."""
    for row in range(len(image)):
        low, high = load(image, row * PANEL), load(image, row * PANEL + LANES)
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            value, at = repeated(data[entry]), np.int64(indices[entry]) * PANEL
            store(total, at, add_product(load(total, at), value, low))
            store(total, at + LANES, add_product(load(total, at + LANES), value, high))


Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]  # such as `map`

FINAL_EXTRA = 10  # columns beyond k that reach the last step
_LEAST_EXTRA = 64
_FEWEST_PASSES, _MOST_PASSES, _START_ENTRIES = 2, 12, 150_000_000
_SETTLED = 0.02
_ROWS_AT_ONCE = 2048
_INDEX_NONZEROS = 8


def sketch_width(dim: int, contexts: int, refined: bool = False) -> int:
    """Columns of the range finder, in whole panels.

    Word spectra fall slowly, so it takes many more than k, unless the result is only a start for refining.
    """
    extra = FINAL_EXTRA if refined else max(_LEAST_EXTRA, dim // 2)
    return min(contexts, -(-(dim + extra) // PANEL) * PANEL)


def passes_for_start(entries: int) -> int:
    """Before a refinement. In a small matrix the seed shows for longer, and a pass is cheap."""
    return min(max(_FEWEST_PASSES, _START_ENTRIES // entries), _MOST_PASSES)


@dataclass(frozen=True)
class Progress:
    """What one pass tells the next."""

    passes: int = 0
    shift: float = 0.0
    eigenvalues: tuple[float, ...] = ()
    settled: bool = False

    def after(self, singular_values: Array, dim: int) -> Self:
        """`singular_values` are those of (AAᵀ − shift) · basis.

        The shift and the test for convergence follow Feng, Yu, Xie and Tang (2024), "Algorithm 1043".
        """
        eigenvalues = singular_values + self.shift
        settled = self.passes + 1 >= _MOST_PASSES
        if self.passes > 1:
            change = np.abs(eigenvalues[:dim] - self.eigenvalues[:dim]).max()
            settled |= bool(change <= _SETTLED * eigenvalues[dim - 1])
        # The first basis is not orthonormal, so its singular values are no eigenvalues.
        shift = max(self.shift, eigenvalues[-1] / 2) if self.passes else 0.0
        return type(self)(self.passes + 1, float(shift), tuple(eigenvalues.tolist()), settled)


def random_basis(height: int, width: int, seed: int) -> Array:
    panels = empty_panels(-(-width // PANEL), height)
    np.random.default_rng([seed, 1]).random(dtype=np.float32, out=panels)
    panels -= 0.5
    panels[-1, :, (width - 1) % PANEL + 1 :] = 0
    return panels


def orthonormalise(panels: Array, width: int, each: Mapper = map) -> Array:
    """Replace the columns with their left singular vectors, largest first, and return the singular values.

    Without this after every pass, float32 loses all but the first few directions.
    `each` may work on several stretches of rows at once; the result is the same.
    """
    stretches = [slice(start, start + _ROWS_AT_ONCE) for start in range(0, panels.shape[1], _ROWS_AT_ONCE)]

    def columns(rows: slice, dtype: type) -> Array:
        return np.concatenate(list(panels[:, rows]), axis=1, dtype=dtype)[:, :width]

    def replace(rows: slice, values: Array) -> None:
        for number, panel in enumerate(panels):
            part = values[:, number * PANEL : (number + 1) * PANEL]
            panel[rows, : part.shape[1]] = part

    def eigenpairs() -> tuple[Array, Array]:
        squares, vectors = np.linalg.eigh(sum(each(lambda rows: gram(columns(rows, np.float64)), stretches)))
        return squares[::-1], vectors[:, ::-1]

    def multiply(by: Array) -> None:
        list(each(lambda rows: replace(rows, columns(rows, by.dtype.type) @ by), stretches))

    squares, vectors = eigenpairs()
    if squares[-1] > 1e-10 * squares[0]:
        multiply((vectors / np.sqrt(squares)).astype(np.float32))
    elif squares[0] > 0:  # the smallest directions are mostly rounding, so it takes two rounds (SVQB)
        multiply(vectors / np.sqrt(np.maximum(squares, 1e-15 * squares[0])))
        again, vectors = eigenpairs()
        multiply(vectors / np.sqrt(np.maximum(again, 1e-10)) @ vectors.T)
    return np.asarray(np.sqrt(np.maximum(squares, 0)))


def gram(matrix: Array) -> Array:
    return np.asarray(matrix.T @ matrix)


def index_vectors(height: int, dim: int, seed: int) -> Array:
    """Random indexing's projection: for each context, a few entries of +1 and -1."""
    random = np.random.default_rng([seed, 2])
    pattern = np.zeros(dim, np.float32)
    pattern[:_INDEX_NONZEROS] = 1
    signs = random.integers(0, 2, (height, dim), np.int8) * 2 - 1
    return np.asarray(random.permuted(np.tile(pattern, (height, 1)), axis=1) * signs)
