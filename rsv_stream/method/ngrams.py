"""Words as bags of character n-grams. Plain NumPy, since queries use it too."""

from collections.abc import Sequence

import numpy as np

from rsv_stream.sparse import Array, Rows, offsets_of

SHORTEST, LONGEST = 3, 5
MOST_LETTERS = 48  # of a word; the rest are ignored
BASE = np.uint64(0x9E3779B97F4A7C15)


def hashed(words: Sequence[str]) -> tuple[Array, Array]:
    """A hash of each n-gram, word by word, and the number of its word. A line feed marks a word's ends."""
    marked = [f"\n{word[:MOST_LETTERS]}\n" for word in words]
    letters = np.frombuffer(("".join(marked) + " " * LONGEST).encode("utf-32-le", "surrogatepass"), "<u4")
    lengths = np.array([len(word) for word in marked], np.int64)
    owners = np.repeat(np.arange(len(words), dtype=np.int32), lengths)
    hashes, running = np.empty((len(owners), LONGEST), np.uint64), np.ones(len(owners), np.uint64)
    for step in range(LONGEST):
        hashes[:, step] = running = running * BASE + letters[step : step + len(owners)]
    room = np.cumsum(lengths)[owners] - np.arange(len(owners))
    fits = room[:, None] >= np.arange(SHORTEST, LONGEST + 1)
    return hashes[:, SHORTEST - 1 :][fits], np.repeat(owners, fits.sum(axis=1))


def commonest(words: Sequence[str], most: int) -> Array:
    """The rising hashes of the commonest n-grams. One that occurs once says nothing of another word."""
    hashes, counts = np.unique(hashed(words)[0], return_counts=True)
    ranked = np.argsort(-counts, kind="stable")[:most]
    return np.sort(hashes[ranked[counts[ranked] > 1]])


def bags(words: Sequence[str], known: Array) -> Rows:
    """A row for each word, with 1/√n for each of its n known n-grams, in no order and perhaps repeated."""
    hashes, owners = hashed(words)
    columns = np.searchsorted(known, hashes)
    found = columns < len(known)
    found[found] = known[columns[found]] == hashes[found]
    return weighted(columns[found], offsets_of(np.bincount(owners[found], minlength=len(words))))


def weighted(columns: Array, edges: Array) -> Rows:
    """The bags whose n-grams are these columns, with a word between each two edges."""
    sizes = np.diff(edges)
    weights = (1 / np.sqrt(np.maximum(sizes, 1))).astype(np.float32)
    return Rows(edges, columns.astype(np.uint32), np.repeat(weights, sizes))
