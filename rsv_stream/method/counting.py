"""Counts co-occurrences in a stream of word ids, and adds up partial counts.

`count` sorts the places of the text by word. One kernel for each kind of context then sums a word's row in an
accumulator, and appends it to sparse rows. `add_rows` merges such rows with the same accumulator.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from rsv_stream.method.contexts import SYNTACTIC_KINDS, Contexts
from rsv_stream.method.thinning import Spacing
from rsv_stream.native.intrinsics import (
    ID_BITS,
    STRIDE,
    bytes_between,
    lowest_bit,
    prefetch,
    walk_left,
    walk_right,
)
from rsv_stream.native.jit import kernel, subroutine
from rsv_stream.sparse import Array, Rows, offsets_of

_SIX = np.uint64(6)


def new_accumulator(width: int) -> tuple[Array, Array, Array]:
    """Dense totals for one row, a byte that marks each total in use, and one for each 64 of those marks.

    The marks give a row's entries in order, without sorting and without looking at every total.
    """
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


_AHEAD = 24  # occurrences between asking for a place in the stream and reading it
_RESERVED = 256  # tokens whose slots are fetched together
_LISTED = 1024  # units of windows that wait to be added
_NOWHERE = -1


def count(
    stream: Array, own: slice, words: range, contexts: Contexts, capacity: int,
    heads: Array | None = None, spacing: Spacing | None = None,
) -> Iterator[Rows]:  # fmt: skip
    """The rows of these words in order, in pieces of about `capacity` entries.

    `stream` (uint32) begins and ends with STRIDE boundaries, and is overwritten. Only the tokens in `own`
    count as words, and those around them as contexts. `heads` has each token's relative head, or 0.
    """
    starts = offsets_of(_frequencies(stream[own], contexts.rare + 1)[words.start : words.stop])
    grouped = np.zeros(starts[-1] + _AHEAD, np.uint32)
    cursors = starts[:-1].astype(np.uint32)  # narrow, so that more of them stay in the cache
    one_left = contexts.kind == "left" and contexts.window == 1 and not contexts.spaced
    _group(stream, own.start, own.stop, words.start, one_left, cursors, grouped)
    fill = partial(_count_units, grouped) if one_left else _filler(stream, grouped, contexts, heads, spacing)
    return _pieces(fill, starts, contexts, capacity)


def count_at(
    stream: Array, places: Array, contexts: Contexts, heads: Array | None, spacing: Spacing | None
) -> Rows:
    """One row, of the contexts of the tokens at these places."""
    stream = np.pad(stream, STRIDE, constant_values=contexts.boundary)
    heads = None if heads is None else np.pad(heads, STRIDE)
    fill = _filler(stream, np.pad(places.astype(np.uint32) + STRIDE, (0, _AHEAD)), contexts, heads, spacing)
    return next(_pieces(fill, np.array([0, len(places)]), contexts, 1))


def _pieces(fill: Callable[..., int], starts: Array, contexts: Contexts, capacity: int) -> Iterator[Rows]:
    # Rare tokens are summed like any unit, which spares a branch, and cut from the end of each row.
    accumulator = new_accumulator(contexts.size + contexts.slots)
    room = capacity + contexts.size + contexts.slots
    while len(starts) > 1:
        indptr = np.zeros(len(starts), np.int64)
        rows = Rows(indptr, np.empty(room, np.uint32), np.empty(room, np.int64))
        height = fill(starts, capacity, contexts.size, *accumulator, *rows)
        yield Rows(indptr[: height + 1], rows.indices[: indptr[height]], rows.data[: indptr[height]])
        starts = starts[height:]


def _filler(
    stream: Array, places: Array, contexts: Contexts, heads: Array | None, spacing: Spacing | None
) -> Callable[..., int]:
    """The kernel that fills rows from places that are grouped by word."""
    text, both_sides = (stream, places, contexts.boundary), contexts.kind != "left"
    if contexts.spaced:
        assert spacing is not None
        _put_widths(stream, spacing.widths)
        markers = contexts.kind in ("left", "window")
        bag = (contexts.rare if markers else contexts.bag_size, both_sides)
        near = np.rint(contexts.pair_unit * contexts.positional_weight / np.array([1, 2])).astype(np.int64)
        return partial(_count_spaced, *text, spacing.weights, *bag, near, contexts.positional_words)
    if contexts.kind not in SYNTACTIC_KINDS:
        return partial(_count_windows, *text, contexts.weights(), both_sides, contexts.slots)
    assert heads is not None
    return partial(_count_trees, *text, contexts.weights(), heads, _families(heads), contexts.kind == "tree")


@kernel
def translate(tokens: Array, table: Array) -> None:
    for at in range(len(tokens)):
        tokens[at] = table[tokens[at]]


@kernel
def _frequencies(stream: Array, size: int) -> Array:
    frequencies = np.zeros(size, np.int64)
    for word in stream:
        frequencies[word] += 1
    return frequencies


@subroutine
def _pick(stream: Array, start: int, stop: int, first_word: int, words: int, places: Array) -> int:
    """Note the places of the words in a range, without a branch. Returns how many there are."""
    found = 0
    for place in range(start, stop):
        places[np.uint64(found)] = place
        found += int(np.uint32(stream[np.uint64(place)] - first_word) < words)
    return found


@kernel
def _group(
    stream: Array, start: int, stop: int, first_word: int, one_left: bool, cursors: Array, grouped: Array
) -> None:
    """Counting sort: the places of the first word, then those of the next, and so on.

    With `one_left`, it takes the unit before each place instead, so that nothing need come back for that.
    """
    places, slots = np.empty((2, _RESERVED), np.uint32)
    for low in range(start, stop, _RESERVED):
        found = _pick(stream, low, min(low + _RESERVED, stop), first_word, len(cursors), places)
        for at in range(np.uint64(found)):
            word = np.uint64(stream[places[at]] - first_word)
            slots[at] = cursors[word]
            cursors[word] += 1
            prefetch(grouped, np.int64(slots[at]))
        for at in range(np.uint64(found)):
            grouped[slots[at]] = stream[np.uint64(places[at] - 1)] if one_left else places[at]


@subroutine
def _end_row(
    row: int, starts: Array, size: int, totals: Array, marks: Array, summary: Array,
    indptr: Array, indices: Array, data: Array,
) -> None:  # fmt: skip
    filled = indptr[row]
    if starts[row] < starts[row + 1]:  # most words of a large vocabulary are not in a given stretch of text
        filled = drain(totals, marks, summary, indices, data, filled)
    while filled > indptr[row] and indices[filled - 1] >= size:
        filled -= 1
    indptr[row + 1] = filled


@kernel
def _count_units(
    units: Array,
    starts: Array, capacity: int, size: int, totals: Array, marks: Array, summary: Array,
    indptr: Array, indices: Array, data: Array,
) -> int:  # fmt: skip
    """Fill rows until the capacity is reached, and return how many. Each occurrence has one unit."""
    for row in range(len(indptr) - 1):
        for unit in units[starts[row] : starts[row + 1]]:
            add(totals, marks, summary, unit, 1)
        _end_row(row, starts, size, totals, marks, summary, indptr, indices, data)
        if indptr[row + 1] >= capacity:
            return row + 1
    return len(indptr) - 1


@kernel
def _count_windows(
    stream: Array, places: Array, boundary: int, weights: Array, both_sides: bool, slots: int,
    starts: Array, capacity: int, size: int, totals: Array, marks: Array, summary: Array,
    indptr: Array, indices: Array, data: Array,
) -> int:  # fmt: skip
    """As `_count_units`, for the units around each place."""
    window, apart = len(weights), int(slots > 1)
    for row in range(len(indptr) - 1):
        for occurrence in range(starts[row], starts[row + 1]):
            prefetch(stream, np.int64(places[np.uint64(occurrence + _AHEAD)]) - 1)
            place = np.int64(places[np.uint64(occurrence)])
            for step in range(window):
                unit = stream[np.uint64(place - 1 - step)]
                add(totals, marks, summary, unit * slots + apart * (window - 1 - step), weights[step])
                if unit == boundary:
                    break
            for step in range(window if both_sides else 0):
                unit = stream[np.uint64(place + 1 + step)]
                ended = unit == boundary  # seen from this side, the boundary is the next unit, `</s>`
                add(totals, marks, summary, (unit + ended) * slots + apart * (window + step), weights[step])
                if ended:
                    break
        _end_row(row, starts, size, totals, marks, summary, indptr, indices, data)
        if indptr[row + 1] >= capacity:
            return row + 1
    return len(indptr) - 1


@kernel
def _put_widths(stream: Array, widths: Array) -> None:
    for at in range(len(stream)):
        stream[at] |= np.uint32(widths[stream[at]]) << ID_BITS


@subroutine
def _list_window(
    stream: Array, place: int, boundary: int, reach: int, both_sides: bool,
    units: Array, gaps: Array, filled: int,
) -> int:  # fmt: skip
    """Append the units of a place's window, each with its gap to the place. Returns the new length."""
    at, gap = place, 0
    while gap < reach:
        found, gap = walk_left(stream, at, units, gaps, filled, (gap, reach, boundary))
        at, filled = at - STRIDE, filled + found
    at, gap = place, 0
    while both_sides and gap < reach:
        found, gap = walk_right(stream, at, units, gaps, filled, (gap, reach, boundary))
        at, filled = at + STRIDE, filled + found
    return filled


@subroutine
def _add_listed(
    units: Array, gaps: Array, weights: Array, bag: int, size: int, dense: bool,
    totals: Array, marks: Array, summary: Array,
) -> None:  # fmt: skip
    for at in range(len(units)):
        unit = units[np.uint64(at)]
        column = np.uint64(unit if unit < bag else size)
        totals[column] += weights[gaps[np.uint64(at)]]
        if not dense:
            marks[column] = summary[column >> _SIX] = 1


@subroutine
def _mark_nonzero(totals: Array, marks: Array, summary: Array) -> None:
    summary[: len(totals) // 64 + 1] = 1
    for column in range(len(totals)):
        marks[column] = totals[column] != 0


@subroutine
def _add_near(
    stream: Array, place: int, step: int, boundary: int, weights: Array, words: int, first: int, size: int,
    totals: Array, marks: Array, summary: Array,
) -> None:  # fmt: skip
    """The positional ones of mixed contexts on one side of a place. Their ids begin at `first`."""
    ended = False
    for distance in range(2):
        unit = int(stream[np.uint64(place + step * (distance + 1))]) & (2**ID_BITS - 1)
        column = first + (2 + distance if step > 0 else 1 - distance) + 4 * min(unit, words)
        counts = ((unit < words) | (unit == boundary)) & (not ended) & (weights[distance] > 0)
        add(totals, marks, summary, size + (column - size) * counts, weights[distance])
        ended |= unit == boundary


@kernel
def _count_spaced(
    stream: Array, places: Array, boundary: int, weights: Array, bag: int, both_sides: bool,
    near: Array, near_words: int,
    starts: Array, capacity: int, size: int, totals: Array, marks: Array, summary: Array,
    indptr: Array, indices: Array, data: Array,
) -> int:  # fmt: skip
    """As `_count_windows`, where tokens have widths. Windows are listed first, and added in one loop."""
    units, gaps = np.empty((2, _LISTED + 2 * (len(weights) + STRIDE)), np.uint32)
    for row in range(len(indptr) - 1):
        listed, last = 0, starts[row + 1] - 1
        dense = 64 * (last - starts[row]) > size  # then to look at every total is cheaper than to mark some
        for occurrence in range(starts[row], last + 1):
            coming = np.int64(places[np.uint64(occurrence + _AHEAD)])
            for offset in (-24, -8, 8, 24):  # four cache lines, which hold most windows
                prefetch(stream, coming + offset)
            place = int(places[np.uint64(occurrence)])
            listed = _list_window(stream, place, boundary, len(weights), both_sides, units, gaps, listed)
            if near[0]:
                _add_near(stream, place, -1, boundary, near, near_words, bag, size, totals, marks, summary)
                _add_near(stream, place, 1, boundary, near, near_words, bag, size, totals, marks, summary)
            if listed > _LISTED or occurrence == last:
                _add_listed(units[:listed], gaps, weights, bag, size, dense, totals, marks, summary)
                listed = 0
        if dense:
            _mark_nonzero(totals, marks, summary)
        _end_row(row, starts, size, totals, marks, summary, indptr, indices, data)
        if indptr[row + 1] >= capacity:
            return row + 1
    return len(indptr) - 1


@kernel
def _families(heads: Array) -> Array:
    """Each token's first child, and its next sibling."""
    family = np.full((2, len(heads)), _NOWHERE, np.int32)
    for place in range(len(heads)):
        if heads[place]:
            head = place + heads[place]
            family[1, place], family[0, head] = family[0, head], place
    return family


@subroutine
def _next_descendant(heads: Array, family: Array, place: int, depth: int, deepest: int) -> tuple[int, int]:
    """One step of a depth-first walk; depth 0 ends it."""
    if depth < deepest and family[0, place] != _NOWHERE:
        return int(family[0, place]), depth + 1
    while depth and family[1, place] == _NOWHERE:
        place += heads[place]
        depth -= 1
    return int(family[1, place]), depth


@kernel
def _count_trees(
    stream: Array, places: Array, boundary: int, weights: Array, heads: Array, family: Array, down: bool,
    starts: Array, capacity: int, size: int, totals: Array, marks: Array, summary: Array,
    indptr: Array, indices: Array, data: Array,
) -> int:  # fmt: skip
    """As `_count_units`, for each place's ancestors. With `down`, its descendants count too."""
    root = boundary + 2
    for row in range(len(indptr) - 1):
        for occurrence in range(starts[row], starts[row + 1]):
            place = int(places[occurrence])
            for weight in weights:
                add(totals, marks, summary, stream[place + heads[place]] if heads[place] else root, weight)
                if not heads[place]:
                    break
                place += heads[place]
            place, depth = int(places[occurrence]), 0
            while down:
                place, depth = _next_descendant(heads, family, place, depth, len(weights))
                if not depth:
                    break
                add(totals, marks, summary, stream[place], weights[depth - 1])
        _end_row(row, starts, size, totals, marks, summary, indptr, indices, data)
        if indptr[row + 1] >= capacity:
            return row + 1
    return len(indptr) - 1


def add_rows(indptrs: Array, indices: Array, data: Array, width: int) -> Rows:
    """The sum of matrices whose entries lie in the same two arrays; `indptrs` has a row for each matrix."""
    indptr = np.zeros(indptrs.shape[1], np.int64)
    room = min(len(indices), width * (len(indptr) - 1))
    rows = Rows(indptr, np.empty(room, np.uint32), np.empty(room, np.int64))
    _add_rows(indptrs, indices, data, *new_accumulator(width), *rows)
    return Rows(indptr, rows.indices[: indptr[-1]], rows.data[: indptr[-1]])


@kernel
def _add_rows(
    indptrs: Array, columns: Array, amounts: Array, totals: Array, marks: Array, summary: Array,
    indptr: Array, indices: Array, data: Array,
) -> None:  # fmt: skip
    for row in range(len(indptr) - 1):
        indptr[row + 1], occurs = indptr[row], False
        for matrix in range(len(indptrs)):
            for entry in range(np.uint64(indptrs[matrix, row]), np.uint64(indptrs[matrix, row + 1])):
                add(totals, marks, summary, columns[entry], amounts[entry])
                occurs = True
        if occurs:
            indptr[row + 1] = drain(totals, marks, summary, indices, data, indptr[row])
