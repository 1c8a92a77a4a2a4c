"""Tables of byte strings without a Python object for each: hashing, matching and picking."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rsv_stream.native.intrinsics import prefetch
from rsv_stream.native.jit import kernel, subroutine
from rsv_stream.sparse import Array, offsets_of

_LINE_FEED = 10
_FNV_START, _FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)
_AHEAD = 8  # look-ups between one step of fetching and the next


class Strings(NamedTuple):
    """String i is `text[starts[i]:starts[i + 1]]`, which ends with a line feed."""

    text: NDArray[np.uint8]
    starts: NDArray[np.int64]
    hashes: NDArray[np.uint64]

    @classmethod
    def of(cls, text: NDArray[np.uint8]) -> Self:
        return cls(text, *_split_and_hash(text))

    def take(self, rows: Array) -> NDArray[np.uint8]:
        """The text of these strings."""
        return _gather(self.text, self.starts, rows, offsets_of(self.starts[rows + 1] - self.starts[rows]))

    def distinct(self) -> tuple[Array, Array]:
        """Where each distinct string first stands, and for each string its number among those."""
        first = np.empty(len(self.hashes), np.int64)
        _index(*self, self._empty_slots(), first)
        is_first = first == np.arange(len(first))
        return np.flatnonzero(is_first), (np.cumsum(is_first) - 1)[first]

    def _empty_slots(self) -> NDArray[np.int32]:
        return np.full(1 << (2 * len(self.hashes)).bit_length(), -1, np.int32)


class Index:
    """Finds strings in a table."""

    def __init__(self, table: Strings) -> None:
        self._table, self._slots = table, table._empty_slots()
        _index(*table, self._slots, np.empty(len(table.hashes), np.int64))

    def find(self, wanted: Strings) -> Array:
        """Each string's row in the table, or -1."""
        rows = np.empty(len(wanted.hashes), np.int64)
        _find(*self._table, self._slots, *wanted, rows)
        return rows


@subroutine
def scramble(bits: np.uint64) -> np.uint64:
    """SplitMix64's finishing step: every bit of the result depends on every bit given."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def _split_and_hash(text: Array) -> tuple[Array, Array]:
    """FNV-1a, scrambled. Stored content hashes build on it, so it is part of the store's format."""
    count = 0
    for at in range(len(text)):
        count += text[np.uint64(at)] == _LINE_FEED
    starts, hashes = np.zeros(count + 2, np.int64), np.empty(count + 1, np.uint64)
    bits, row = _FNV_START, np.uint64(0)
    for at in range(len(text)):  # without a branch, since none could foresee where a word ends
        byte = text[np.uint64(at)]
        bits = (bits ^ np.uint64(byte)) * _FNV_PRIME
        hashes[row], starts[row + np.uint64(1)] = bits, at + 1
        row += np.uint64(byte == _LINE_FEED)
        bits = _FNV_START if byte == _LINE_FEED else bits
    for number in range(count):
        hashes[number] = scramble(hashes[number])
    return starts[:-1], hashes[:-1]


@subroutine
def compare(text: Array, at: int, other: Array, other_at: int) -> int:
    """Below zero if the first string sorts before the other, and zero if they are equal."""
    while text[at] == other[other_at] and text[at] != _LINE_FEED:
        at += 1
        other_at += 1
    # The end of a string sorts before every byte, even the control characters below the line feed.
    mine = -1 if text[at] == _LINE_FEED else np.int64(text[at])
    theirs = -1 if other[other_at] == _LINE_FEED else np.int64(other[other_at])
    return int(mine - theirs)


@subroutine
def _slot_of(
    text: Array, starts: Array, hashes: Array, slots: Array, other: Array, other_at: int, bits: np.uint64
) -> int:
    """The slot that holds a string, or the free one where it belongs."""
    mask = len(slots) - 1
    slot = np.int64(bits) & mask
    while slots[slot] >= 0:
        if hashes[slots[slot]] == bits and compare(text, starts[slots[slot]], other, other_at) == 0:
            break
        slot = (slot + 1) & mask
    return int(slot)


@subroutine
def _fetch_ahead(text: Array, starts: Array, hashes: Array, slots: Array, wanted: Array, row: int) -> None:
    """Ask memory for what later look-ups will read: a slot, then its string's place, then the string."""
    if row + 3 * _AHEAD < len(wanted):
        mask = np.uint64(len(slots) - 1)
        prefetch(slots, np.int64(wanted[row + 3 * _AHEAD] & mask))
        later = max(0, slots[wanted[row + 2 * _AHEAD] & mask])
        prefetch(hashes, later)
        prefetch(starts, later)
        prefetch(text, starts[max(0, slots[wanted[row + _AHEAD] & mask])])


@kernel
def _index(text: Array, starts: Array, hashes: Array, slots: Array, first: Array) -> None:
    for row in range(len(hashes)):
        _fetch_ahead(text, starts, hashes, slots, hashes, row)
        slot = _slot_of(text, starts, hashes, slots, text, starts[row], hashes[row])
        if slots[slot] < 0:
            slots[slot] = row
        first[row] = slots[slot]


@kernel
def _find(
    text: Array,
    starts: Array,
    hashes: Array,
    slots: Array,
    wanted: Array,
    wanted_starts: Array,
    wanted_hashes: Array,
    rows: Array,
) -> None:
    for row in range(len(rows)):
        _fetch_ahead(text, starts, hashes, slots, wanted_hashes, row)
        rows[row] = slots[
            _slot_of(text, starts, hashes, slots, wanted, wanted_starts[row], wanted_hashes[row])
        ]


@kernel
def _gather(text: Array, starts: Array, rows: Array, offsets: Array) -> Array:
    picked = np.empty(offsets[-1], np.uint8)
    for number, row in enumerate(rows):
        for at in range(starts[row + 1] - starts[row]):
            picked[offsets[number] + at] = text[starts[row] + at]
    return picked


# Orders strings by falling count, and ties by code point (which is the byte order of UTF-8).


def falling(strings: Strings, counts: Array) -> Array:
    """All rows in that order."""
    return _ordered(strings, counts, np.arange(len(counts)))


def leading(strings: Strings, counts: Array, most: int) -> Array:
    """The first `most` rows of `falling`, in no order. Only the ties at the edge are sorted."""
    least = np.partition(counts, -most)[-most]
    above, tied = np.flatnonzero(counts > least), np.flatnonzero(counts == least)
    return np.concatenate([above, _ordered(strings, counts, tied)[: most - len(above)]])


def _ordered(strings: Strings, counts: Array, rows: Array) -> Array:
    """The whole job waits for this. NumPy sorts numbers fast, and few strings are left to be compared."""
    keys = _keys(strings, counts, rows)
    order = np.argsort(keys)
    keys, rows = keys[order], rows[order]
    _sort_equal_keys(strings.text, strings.starts, keys, rows, np.empty_like(rows))
    return rows


def _keys(strings: Strings, counts: Array, rows: Array) -> Array:
    """A count's rank in the top bits, and in the others as much of the string's start as fits."""
    levels, ranks = np.unique(-counts[rows], return_inverse=True)
    bits = max(1, len(levels).bit_length())
    return ranks.view(np.uint64) << (64 - bits) | _first_bytes(strings.text, strings.starts, rows) >> bits


@kernel
def _first_bytes(text: Array, starts: Array, rows: Array) -> Array:
    """Eight of each string as a big-endian number, with zeros after a shorter one."""
    numbers = np.zeros(len(rows), np.uint64)
    for place, row in enumerate(rows):
        for at in range(min(8, starts[row + 1] - starts[row] - 1)):
            numbers[place] |= np.uint64(text[starts[row] + at]) << np.uint64(56 - 8 * at)
    return numbers


@kernel
def _sort_equal_keys(text: Array, starts: Array, keys: Array, rows: Array, spare: Array) -> None:
    first = 0
    for stop in range(1, len(rows) + 1):
        if stop == len(rows) or keys[stop] != keys[first]:
            _merge_sort(text, starts, rows, spare, first, stop)
            first = stop


@subroutine
def _merge_sort(text: Array, starts: Array, rows: Array, spare: Array, first: int, stop: int) -> None:
    width = 1
    while width < stop - first:
        for start in range(first, stop - width, 2 * width):
            _merge(text, starts, rows, spare, start, start + width, min(start + 2 * width, stop))
        width *= 2


@subroutine
def _merge(text: Array, starts: Array, rows: Array, spare: Array, start: int, middle: int, stop: int) -> None:
    for at in range(start, middle):
        spare[at] = rows[at]
    left, right = start, middle
    while left < middle:  # what then remains on the right is in its place
        at = left + right - middle
        if right == stop or compare(text, starts[spare[left]], text, starts[rows[right]]) <= 0:
            rows[at], left = spare[left], left + 1
        else:
            rows[at], right = rows[right], right + 1
