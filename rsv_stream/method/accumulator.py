"""Sums one sparse row at a time, and gives its entries in order without sorting.

Totals are dense. A byte marks each total in use, and a byte of the summary marks each group of 64.
"""

import numpy as np

from rsv_stream.native.intrinsics import bytes_between, lowest_bit
from rsv_stream.native.jit import subroutine
from rsv_stream.sparse import Array

_SIX = np.uint64(6)


def new_accumulator(width: int) -> tuple[Array, Array, Array]:
    """Totals, marks and summary."""
    summary = np.zeros((width // 4096 + 1) * 64, np.uint8)
    return np.zeros(width, np.int64), np.zeros(64 * len(summary), np.uint8), summary


@subroutine
def add(totals: Array, marks: Array, summary: Array, column: int, amount: int) -> None:
    at = np.uint64(column)
    totals[at] += amount
    marks[at] = summary[at >> _SIX] = 1


@subroutine
def _take_marks(marks: Array, first: int) -> int:
    """Clear 64 marks, and return them as bits."""
    bits: int = bytes_between(marks, first, 1, 1)
    for at in range(first, first + 64):
        marks[np.uint64(at)] = 0
    return bits


@subroutine
def drain(totals: Array, marks: Array, summary: Array, indices: Array, data: Array, filled: int) -> int:
    """Append the row to `indices` and `data`, clear it, and return their new length."""
    for first in range(0, len(summary), 64):
        groups = _take_marks(summary, first)
        while groups:
            start = 64 * (first + lowest_bit(groups))
            groups &= groups - 1
            bits = _take_marks(marks, start)
            while bits:
                column = np.uint64(start + lowest_bit(bits))
                bits &= bits - 1
                indices[np.uint64(filled)], data[np.uint64(filled)] = column, totals[column]
                totals[column] = 0
                filled += 1
    return filled
