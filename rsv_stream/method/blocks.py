"""Where the word-by-context matrix is cut. That depends on the counts and settings, never on the machine."""

import numpy as np

from rsv_stream.limits import Limits
from rsv_stream.method.contexts import MIXED_OFFSETS, Contexts
from rsv_stream.sparse import Array, offsets_of

_FEWEST_ENTRIES = 2_500_000
_WANTED_BLOCKS = 192
_MANY_BLOCKS = 64  # from which on the first is cut in three


def expected_entries(frequencies: Array, contexts: Contexts) -> Array:
    """Each word's distinct contexts if text were drawn at random; real text has fewer."""
    draws = frequencies * (contexts.per_token / contexts.slots)
    return _distinct(draws, frequencies / max(1, frequencies.sum())) * contexts.slots


def expected_mixed_entries(frequencies: Array, contexts: Contexts) -> Array:
    shares, slots = frequencies / max(1, frequencies.sum()), len(MIXED_OFFSETS)
    bag = _distinct(frequencies * (contexts.per_token - slots), shares[: contexts.bag_words])
    return np.asarray(bag + _distinct(frequencies, shares[: contexts.positional_words]) * slots)


def _distinct(draws: Array, chances: Array) -> Array:
    shares, repeats = np.unique(chances, return_counts=True)
    grid = np.geomspace(1, max(2, draws.max()), 64)
    distinct = [-(np.expm1(-size * shares) * repeats).sum() for size in grid]
    return np.asarray(np.ceil(np.interp(draws, grid, distinct)).astype(np.int64))


def block_edges(entries: Array, limits: Limits, partial: bool = False) -> list[int]:
    """Blocks of about equal work: enough for a large machine, and none too large for a small budget.

    Partial counts never become vectors, so any number of words may share one of their blocks.
    """
    total = int(entries.sum())
    blocks = max(min(_WANTED_BLOCKS, total // _FEWEST_ENTRIES), -(-total // limits.block_entries), 1)
    edges = cut(entries, -(-total // blocks), len(entries) if partial else limits.block_words)
    if blocks < _MANY_BLOCKS:
        return edges
    # Every passage holds most cells of the first words, so their block would take far the longest to merge.
    return sorted({*edges, edges[1] // 4, edges[1] // 2})


def cut(sizes: Array, capacity: int, most_rows: int) -> list[int]:
    """Edges of consecutive stretches, each ending with the row that brings it to the capacity."""
    offsets, edges = offsets_of(sizes), [0]
    while (start := edges[-1]) < len(sizes):
        stop = int(np.searchsorted(offsets, offsets[start] + max(1, capacity)))
        edges.append(min(stop, start + most_rows, len(sizes)))
    return edges
