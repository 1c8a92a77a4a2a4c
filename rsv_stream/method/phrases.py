"""Candidates for phrases, and their scores.

A candidate is two units with up to two connectors between them, and has at most four words. In the first
round a unit is a word. In the second, one or both are phrases of the first, numbered after the words.
"""

import numpy as np

from rsv_stream.method.strings import Index, Strings
from rsv_stream.native.jit import kernel, subroutine
from rsv_stream.sparse import Array, offsets_of

# A hash table of 64-bit keys, for kernels.

SPREAD = 0x9E3779B97F4A7C15  # odd, so a product with it can be undone; its top bits depend on all of a key


def key_index(keys: Array) -> Array:
    """For `row_of`. Each slot has one of these distinct keys and its row plus one, or zeros."""
    slots = np.zeros((4 << len(keys).bit_length(), 2), np.uint64)
    _fill(keys, slots)
    return slots


@subroutine
def _slot_of(slots: Array, key: np.uint64) -> np.uint64:
    mask = np.uint64(len(slots) - 1)
    slot = (key * np.uint64(SPREAD)) >> np.uint64(32) & mask
    while slots[slot, 1] and slots[slot, 0] != key:
        slot = (slot + np.uint64(1)) & mask
    return slot


@subroutine
def row_of(slots: Array, key: np.uint64) -> int:
    """The key's row, or -1."""
    return int(np.int64(slots[_slot_of(slots, key), 1])) - 1


@kernel
def _fill(keys: Array, slots: Array) -> None:
    for row, key in enumerate(keys):
        slot = _slot_of(slots, key)
        slots[slot, 0], slots[slot, 1] = key, row + 1


LONGEST = 4
# A word's role. Connectors have the numbers between these two.
WORD, BREAK = 0, 128
_UNIT_BITS, _CONNECTOR_BITS = 25, 7
MOST_UNITS = 1 << _UNIT_BITS
_GATHER = pow(SPREAD, -1, 1 << 64)

# With only articles and prepositions here, the commonest phrases would be "it is" and "has been".
ENGLISH_CONNECTORS = frozenset(
    """a an the this that these those some any each every no such all both other
    about after against among as at before between by during for from in into of on over than through to
    under upon with within without and or but nor if because while so not n't also very more most there
    i me my we our you your he him his she her it its they them their who whom whose which what when where how
    am is are was were be been being has have had do does did
    will would shall should can could may might must""".split()  # noqa: SIM905
)


def word_pairs(stream: Array, own: slice, roles: Array) -> Array:
    """The key of each candidate of the first round that ends in `own`. `roles` has one for each id."""
    keys = np.empty(own.stop - own.start + 1, np.uint64)
    return keys[: _word_pairs(stream[: own.stop], own.start, roles, keys)]


def phrase_pairs(stream: Array, own: slice, roles: Array, phrases: Array, words: int) -> Array:
    """The same for the second round, given the keys of the first round's phrases."""
    keys = np.empty(3 * (own.stop - own.start), np.uint64)
    return keys[: _phrase_pairs(stream[: own.stop], own.start, roles, key_index(phrases), words, keys)]


def units_of(keys: Array) -> tuple[Array, Array, Array]:
    """The left units, the two connectors' roles (`WORD` for none), and the right units."""
    packed = keys * np.uint64(_GATHER)
    between = (packed >> _UNIT_BITS).astype(np.int64)
    connectors = np.stack([between >> _CONNECTOR_BITS, between], axis=1) % BREAK
    return between >> 2 * _CONNECTOR_BITS, connectors, (packed % MOST_UNITS).astype(np.int64)


def npmi(keys: Array, counts: Array, frequencies: Array, tokens: int) -> Array:
    """Normalised pointwise mutual information: 0 by chance, and 1 for units that only occur together."""
    left, _, right = units_of(keys)
    together = counts / tokens
    chance = (frequencies[left] / tokens) * (frequencies[right] / tokens)
    return np.asarray(np.log(together / chance) / -np.log(together))


def word_ids(keys: Array, first_round: Array, roles: Array, words: int) -> Array:
    """A row for each candidate, with the ids of its words in order and -1 in the gaps between them."""
    connector_ids, listed = np.full(BREAK, -1), np.flatnonzero(roles % BREAK)
    connector_ids[roles[listed]] = listed

    def spelt(unit: Array) -> Array:
        ids, is_phrase = np.full((len(unit), LONGEST), -1), unit >= words
        ids[:, 0] = unit
        left, connectors, right = units_of(first_round[unit[is_phrase] - words])
        ids[is_phrase] = np.column_stack([left, connector_ids[connectors], right])
        return ids

    left, connectors, right = units_of(keys)
    return np.hstack([spelt(left), connector_ids[connectors], spelt(right)])


@subroutine
def _key(left: int, connectors: int, right: int) -> np.uint64:
    packed = (np.int64(left) << 2 * _CONNECTOR_BITS | connectors) << _UNIT_BITS | right
    return np.uint64(packed) * np.uint64(SPREAD)


@kernel
def _word_pairs(stream: Array, start: int, roles: Array, keys: Array) -> int:
    size, left, connectors, gap = 0, 0, 0, LONGEST
    for at in range(len(stream)):  # without a branch, since none could foresee a word's role
        word = int(stream[np.uint64(at)])
        role = int(roles[np.uint64(word)])
        keys[np.uint64(size)] = _key(left, connectors, word)
        size += (role == WORD) & (gap <= LONGEST - 2) & (at >= start)
        left = word if role == WORD else left
        connectors = 0 if role == WORD else connectors << _CONNECTOR_BITS | role
        gap = 0 if role == WORD else gap + 1 + LONGEST * (role == BREAK)
    return size


@kernel
def _phrase_pairs(stream: Array, start: int, roles: Array, phrases: Array, words: int, keys: Array) -> int:
    """Of the last two words that were no connectors it keeps what led to each, and the phrase it ends."""
    size, connectors, gap = 0, 0, LONGEST
    last, last_connectors, last_gap, last_phrase = 0, 0, LONGEST, -1
    before, before_gap, before_phrase = 0, LONGEST, -1
    for at in range(len(stream)):
        word = int(stream[np.uint64(at)])
        role = int(roles[np.uint64(word)])
        if role != WORD:
            connectors, gap = connectors << _CONNECTOR_BITS | role, gap + 1 + LONGEST * (role == BREAK)
            continue
        phrase = row_of(phrases, _key(last, connectors, word)) if gap <= LONGEST - 2 else -1
        if max(phrase, last_phrase) >= 0 and last_gap + gap <= LONGEST - 3 and at >= start:
            if last_phrase >= 0:
                keys[size] = _key(words + last_phrase, connectors, word)
                size += 1
            if phrase >= 0:
                keys[size] = _key(before, last_connectors, words + phrase)
                size += 1
            if min(phrase, before_phrase) >= 0 and before_gap + last_gap + gap == 0:
                keys[size] = _key(words + before_phrase, 0, words + phrase)
                size += 1
        before, before_gap, before_phrase = last, last_gap, last_phrase
        last, last_connectors, last_gap, last_phrase = word, connectors, gap, phrase
        connectors, gap = 0, 0
    return size


# Finds given phrases in tokens: from left to right, and the longest that starts at each place.


class Matcher:
    """A trie of the phrases' tokens. Each token's number is also the node of what starts with it."""

    def __init__(self, phrases: Array) -> None:
        """`phrases` is UTF-8, with a space between tokens and a line feed after each phrase."""
        tokens = Strings.of(np.where(phrases == ord(" "), np.uint8(ord("\n")), phrases))
        firsts, numbers = tokens.distinct()
        self._tokens = Index(Strings.of(tokens.take(firsts)))
        lengths = np.diff(np.flatnonzero(phrases[tokens.starts[1:] - 1] == ord("\n")), prepend=-1)
        self.longest = int(lengths.max(initial=1))
        starts, edges, size = offsets_of(lengths)[:-1], [np.empty(0, np.int64)], len(firsts)
        nodes = numbers[starts]
        for depth in range(1, self.longest):
            longer = np.flatnonzero(lengths > depth)
            new, rows = np.unique(nodes[longer] << 32 | numbers[starts[longer] + depth], return_inverse=True)
            nodes[longer] = size + rows
            edges.append(new)
            size += len(new)
        ends, branches = np.full(size, -1, np.int32), np.zeros(size, bool)
        ends[nodes] = np.arange(len(nodes))
        branches[np.concatenate(edges) >> 32] = True
        self._trie = key_index(np.concatenate(edges).view(np.uint64)), len(firsts), branches, ends

    def numbers(self, tokens: Array) -> Array:
        """For each of these strings, its number among the phrases' tokens, or -1."""
        return self._tokens.find(Strings.of(tokens)).astype(np.int32)

    def find(self, numbers: Array, start: int, stop: int) -> tuple[Array, Array, Array, int]:
        """The phrases that start in this range, which may reach past it.

        Returns their places, their rows, whether each token before `stop` starts a word or a phrase, and
        how many tokens after `stop` are taken.
        """
        found, begins = np.empty((2, stop // 2 + 1), np.int32), np.ones(len(numbers), bool)
        begins[:start] = False
        count, end = _find(numbers, start, stop, *self._trie, found, begins)
        return found[0, :count], found[1, :count], begins[:stop], end - stop


@subroutine
def _longest_at(
    numbers: Array, at: int, edges: Array, tokens: int, branches: Array, ends: Array
) -> tuple[int, int]:
    """The row of the phrase and where it stops, or -1 and the next place."""
    node, row, stop = int(np.int64(numbers[at])), -1, at + 1
    for further in range(at + 1, len(numbers)):
        if node < 0 or numbers[further] < 0 or not branches[node]:
            break
        edge = row_of(edges, np.uint64(node << 32 | numbers[further]))
        if edge < 0:
            break
        node = tokens + edge
        if ends[node] >= 0:
            row, stop = ends[node], further + 1
    return row, stop


@kernel
def _find(
    numbers: Array,
    at: int,
    stop: int,
    edges: Array,
    tokens: int,
    branches: Array,
    ends: Array,
    found: Array,
    begins: Array,
) -> tuple[int, int]:
    count = 0
    while at < stop:
        row, end = _longest_at(numbers, at, edges, tokens, branches, ends)
        if row >= 0:
            found[0, count], found[1, count] = at, row
            count += 1
            for inside in range(at + 1, end):
                begins[inside] = False
        at = end
    return count, at


# Tables of up to three columns of 64-bit numbers, sorted by the first. The last is a row's value.


def combined(rows: Array, add: bool, runs: bool = False) -> Array:
    """Sorted, with one row for all that differ only in their value: its sum if `add`, or else its least.

    `runs` tells that the rows are a few sorted tables, one after the other.
    """
    if rows.shape[1] == 1:
        return np.sort(rows, axis=0)
    table = np.empty_like(rows)
    return table[: _combine(rows, np.argsort(rows[:, 0], kind="stable" if runs else None), add, table)]


@kernel
def _combine(rows: Array, order: Array, add: bool, table: Array) -> int:
    size, first, last = 0, 0, rows.shape[1] - 1  # `first` is the first row with the present key
    for row in order:
        if size and table[first, 0] != rows[row, 0]:
            first = size
        same = first
        while same < size and table[same, last - 1] != rows[row, last - 1]:
            same += 1
        if same == size:
            for column in range(last + 1):
                table[size, column] = rows[row, column]
            size += 1
        elif add:
            table[same, last] += rows[row, last]
        else:
            table[same, last] = min(table[same, last], rows[row, last])
    return size


def tallied(keys: Array) -> Array:
    """Each of these sorted keys once, and how often it stands among them."""
    table = np.empty((len(keys), 2), np.uint64)
    return table[: _tally(keys, table)]


@kernel
def _tally(keys: Array, table: Array) -> int:
    size, first = 0, 0
    for at in range(1, len(keys) + 1):
        if at == len(keys) or keys[at] != keys[first]:
            table[size, 0], table[size, 1] = keys[first], at - first
            size, first = size + 1, at
    return size
