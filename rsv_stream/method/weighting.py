"""From counts to values: weight the selected contexts (Table 1), and transform them (equation 4)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rsv_stream.method.contexts import Contexts
from rsv_stream.native.jit import kernel
from rsv_stream.sparse import Array, Rows

_UNSELECTED, _SUMMED = -1, -2  # in place of a context's column


@dataclass(frozen=True)
class Weighting:
    name: str
    selected: Array  # context ids, rising; the next two arrays go with them
    totals: Array  # sums of counts, in the unit of the counts and of `word_totals`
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
        WEIGHTINGS[self.name](self, rows, word_totals)
        return rows, word_totals

    def shares(self) -> Array:
        """Of each context, as PMI expects them."""
        smoothed = self.totals.astype(np.float64) ** self.smoothing
        return np.asarray(smoothed / smoothed.sum())


def _raw(of: Weighting, rows: Rows, word_totals: Array) -> None:
    scale(rows, by_context=np.full(len(of.totals), 1 / of.contexts.unit))


def _pwc(of: Weighting, rows: Rows, word_totals: Array) -> None:
    scale(rows, by_context=1 / of.totals)


def _pcw(of: Weighting, rows: Rows, word_totals: Array) -> None:
    scale(rows, np.ones(len(of.totals)), 1 / np.maximum(word_totals, 1))


def _ratio(of: Weighting, rows: Rows, word_totals: Array, times: float = 1) -> None:
    """A count over what chance would give. Its tuned `log` transform is soft PMI with `--pmi-scale auto`."""
    smoothed = of.totals.astype(np.float64) ** of.smoothing
    scale(rows, smoothed.sum() / smoothed * times, 1 / np.maximum(word_totals, 1))


def _pmi(of: Weighting, rows: Rows, word_totals: Array) -> None:
    _ratio(of, rows, word_totals)
    _positive_log(rows.data)


def _soft_pmi(of: Weighting, rows: Rows, word_totals: Array) -> None:
    _ratio(of, rows, word_totals, of.pmi_scale)
    np.log1p(rows.data, out=rows.data)


def _tf_idf(of: Weighting, rows: Rows, word_totals: Array) -> None:
    _positive_log(np.divide(rows.data, of.contexts.unit, out=rows.data))
    scale(rows, by_context=np.log(of.contexts.words / of.words_seen))


def _tf_icf(of: Weighting, rows: Rows, word_totals: Array) -> None:
    _positive_log(np.divide(rows.data, of.contexts.unit, out=rows.data))
    scale(rows, by_context=np.log(of.totals.sum(dtype=np.float64) / of.totals))


def _positive_log(values: Array) -> None:
    np.log(np.maximum(values, 1, out=values), out=values)


# Each turns `rows.data` from counts into values, in place. `settings/method.py` lists those that users name.
# A task has room for one temporary array of float64 beside them.
WEIGHTINGS: dict[str, Callable[[Weighting, Rows, Array], None]] = {
    "raw": _raw,
    "pwc": _pwc,
    "pcw": _pcw,
    "pmi": _pmi,
    "soft-pmi": _soft_pmi,
    "tf-idf": _tf_idf,
    "tf-icf": _tf_icf,
    "ratio": _ratio,
}
# Those whose values do not shrink for a word with few occurrences, so that `embed` need not scale them up.
SHARES_OF_WORD = ("pcw",)


def scale(rows: Rows, by_context: Array, by_word: Array | None = None) -> None:
    _scale(*rows, np.ones(rows.height) if by_word is None else by_word, by_context)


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
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            data[entry] *= by_row[row] * by_column[indices[entry]]


# Functions that spread values out. Each rises, and keeps zero at zero.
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
