"""Products of a sparse block with a dense basis, in float32. The centred block is never formed.

A basis is kept in panels of a few columns: a panel's row fits the processor's registers, and the rows of
frequent contexts stay in its cache.
"""

import numpy as np

from rsv_stream.native.jit import kernel
from rsv_stream.native.lanes import LANES, add_product, load, repeated, store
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
        _project_back(*rows, image, panel_total)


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
def _project_back(indptr: Array, indices: Array, data: Array, image: Array, total: Array) -> None:
    for row in range(len(image)):
        low, high = load(image, row * PANEL), load(image, row * PANEL + LANES)
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            value, at = repeated(data[entry]), np.int64(indices[entry]) * PANEL
            store(total, at, add_product(load(total, at), value, low))
            store(total, at + LANES, add_product(load(total, at + LANES), value, high))
