"""From counts to values: keep the selected contexts, and weight them (Table 1)."""

from dataclasses import dataclass

import numpy as np

from rsv_stream.method.contexts import Contexts
from rsv_stream.native.jit import kernel
from rsv_stream.sparse import Array, Rows

PER_WORD = ("pcw", "pmi", "soft-pmi", "ratio")
_UNSELECTED, _SUMMED = -1, -2  # in place of a context's column


@dataclass(frozen=True)
class Weighting:
    name: str
    selected: Array  # context ids, rising; the next two arrays go with them
    totals: Array  # in whole units
    words_seen: Array
    contexts: Contexts
    smoothing: float = 1.0
    pmi_scale: float = 1.0

    def weigh(self, counts: Rows, only: Array | None = None) -> Rows:
        """Values in float64, with a column for each selected context. Values of zero stay in place."""
        return self.weigh_and_sum(counts, only)[0]

    def weigh_and_sum(self, counts: Rows, only: Array | None = None) -> tuple[Rows, Array]:
        """The values of all columns or `only` some, and each word's sum over the selected contexts."""
        wanted = np.arange(len(self.selected)) if only is None else only
        columns = np.full(self.contexts.size, _UNSELECTED, np.int32)
        columns[self.selected] = _SUMMED
        columns[self.selected[wanted]] = wanted
        rows, word_totals = keep_columns(counts, columns)
        values = rows.data
        if self.name.startswith("tf-"):
            np.log(np.maximum(values / self.contexts.unit, 1, out=values), out=values)
        by_word = 1 / np.maximum(word_totals, 1) if self.name in PER_WORD else np.ones(rows.height)
        _scale(*rows, by_word, self._by_context())
        if self.name == "pmi":
            np.log(np.maximum(values, 1, out=values), out=values)
        elif self.name == "soft-pmi":
            np.log1p(values, out=values)
        return rows, word_totals

    def shares(self) -> Array:
        """Of each context, as PMI expects them."""
        smoothed = self.totals.astype(np.float64) ** self.smoothing
        return np.asarray(smoothed / smoothed.sum())

    def _by_context(self) -> Array:
        totals = self.totals.astype(np.float64)
        match self.name:
            case "raw":
                return np.full(len(totals), 1 / self.contexts.unit)
            case "pwc":
                return 1 / totals
            case "pcw":
                return np.ones(len(totals))
            case "tf-idf":
                return np.asarray(np.log(self.contexts.words / self.words_seen))
            case "tf-icf":
                return np.asarray(np.log(totals.sum() / totals))
        smoothed = totals**self.smoothing
        return np.asarray(smoothed.sum() / smoothed * (self.pmi_scale if self.name == "soft-pmi" else 1))


def keep_columns(rows: Rows, columns: Array) -> tuple[Rows, Array]:
    """The entries that have a new column, as float64, and each row's sum of all but the unselected."""
    kept = Rows(np.zeros_like(rows.indptr), np.empty(len(rows.data), np.uint32), np.empty(len(rows.data)))
    sums = np.zeros(rows.height)
    _keep_columns(*rows, columns, *kept, sums)
    return Rows(kept.indptr, kept.indices[: kept.indptr[-1]], kept.data[: kept.indptr[-1]]), sums


def without_zeros(rows: Rows) -> Rows:
    if rows.data.all():
        return rows
    kept = np.flatnonzero(rows.data)
    return Rows(np.searchsorted(kept, rows.indptr), rows.indices[kept], rows.data[kept])


def column_sums(rows: Rows, width: int) -> Array:
    sums = np.zeros(width)
    _add_columns(rows.indices, rows.data, sums)
    return sums


@kernel
def _add_columns(indices: Array, data: Array, sums: Array) -> None:
    for entry in range(len(data)):
        sums[indices[entry]] += data[entry]


@kernel
def _keep_columns(
    indptr: Array, indices: Array, data: Array, columns: Array,
    new_indptr: Array, new_indices: Array, new_data: Array, sums: Array,
) -> None:  # fmt: skip
    filled = 0
    for row in range(len(sums)):
        total = 0
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            column = columns[indices[entry]]
            new_indices[filled], new_data[filled] = column, data[entry]
            total += data[entry] * (column != _UNSELECTED)
            filled += column >= 0
        new_indptr[row + 1], sums[row] = filled, total


@kernel
def _scale(indptr: Array, indices: Array, data: Array, by_row: Array, by_column: Array) -> None:
    for row in range(len(by_row)):
        for entry in range(indptr[row], indptr[row + 1]):
            data[entry] *= by_row[row] * by_column[indices[entry]]


# The families of functions that spread values out (equation 4). Each rises, and keeps zero at zero.

FAMILIES = ("power", "log", "tanh", "box-cox")


@dataclass(frozen=True)
class Transform:
    family: str
    theta: float | None = None
    smallest: float = 1.0  # the matrix's smallest value above zero, which box-cox takes as its scale

    def apply(self, values: Array) -> Array:
        if self.theta is None:
            return values
        match self.family:
            case "power":
                return values**self.theta
            case "log":
                return np.log1p(values / self.theta)
            case "tanh":
                return np.tanh(values / self.theta)
        return np.expm1(self.theta * np.log1p(values / self.smallest)) / self.theta

    def invert(self, values: Array) -> Array:
        if self.theta is None:
            return values
        match self.family:
            case "power":
                return values ** (1 / self.theta)
            case "log":
                return np.expm1(values) * self.theta
            case "tanh":
                return np.arctanh(values) * self.theta
        return np.expm1(np.log1p(values * self.theta) / self.theta) * self.smallest
