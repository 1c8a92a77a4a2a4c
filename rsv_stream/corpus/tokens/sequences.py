"""Passes over a segment's ids."""

import numpy as np

from rsv_stream.corpus.batches import BOUNDARY
from rsv_stream.corpus.tokens.interning import Ids, Words
from rsv_stream.corpus.tokens.spans import LF, SPACE, copy
from rsv_stream.jit import kernel
from rsv_stream.machine import Bytes, word_at


@kernel
def renumber(tokens: Ids, new_ids: Ids, counts: Words) -> int:
    """Replace and count the ids in place, keeping one of each run of boundaries. Returns how many remain."""
    size, previous = 0, 1
    for index in range(len(tokens)):
        token = new_ids[tokens[index]]
        if token | previous != BOUNDARY:
            tokens[np.uint64(size)] = token
            counts[token] += 1
            size += 1
        previous = token
    return size


@kernel
def spell(tokens: Ids, types: Bytes, starts: Words, is_open: bool, text: Bytes) -> tuple[int, int, bool]:
    """Write tokens until `text` is full. Returns how many, their bytes, and whether a sentence is open."""
    size = 0
    for index in range(len(tokens)):
        token = tokens[index]
        start, stop = word_at(starts, token), word_at(starts, token + 1) - 1
        if size + stop - start >= len(text):
            return index, size, is_open
        text[size] = LF if token == BOUNDARY else SPACE
        size = copy(types, start, stop, text, size + is_open)
        is_open = token != BOUNDARY
    return len(tokens), size, is_open
