"""Rewrites tokenised text, for training and queries alike: joins phrases, and takes tokens out."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from rsv_stream.corpus.batches import BOUNDARY, Documents, Segment, Syntax
from rsv_stream.method.phrases import Matcher
from rsv_stream.method.strings import Strings
from rsv_stream.native.jit import kernel
from rsv_stream.sparse import Array
from rsv_stream.store.phrases import PhraseList

_joiners: WeakKeyDictionary[PhraseList, "Joiner"] = WeakKeyDictionary()  # kept, so that short texts are quick


def filtered(segment: Segment, keep: NDArray[np.bool_]) -> Segment:
    """The tokens marked in `keep`, which are moved in place. Every document stays, even if it is now empty.

    Trees stay right only if whole sentences go.
    """
    counts, starts = np.zeros(len(segment.counts), np.int64), np.array(segment.documents.starts, np.int64)
    tokens = segment.tokens[: _compact(segment.tokens, keep, counts, starts)]
    used = counts > 0
    used[BOUNDARY] = True
    _renumber(tokens, np.cumsum(used, dtype=np.uint32) - np.uint32(1))
    sizes = np.diff(np.flatnonzero(segment.types == ord("\n")), prepend=-1)
    trees = segment.syntax
    syntax = trees and Syntax(trees.heads[keep], trees.labels[keep], trees.tags[keep], trees.names)
    documents = Documents(starts, segment.documents.fields)
    return Segment(tokens, segment.types[np.repeat(used, sizes)], counts[used], syntax, documents)


@kernel
def _compact(tokens: Array, keep: Array, counts: Array, places: Array) -> int:
    """Returns how many tokens remain. `places` are rising positions among them, and move with them."""
    start, size = 0, 0
    for number in range(len(places) + 1):
        stop = places[number] if number < len(places) else len(tokens)
        for at in range(start, stop):
            token, stays = tokens[np.uint64(at)], keep[np.uint64(at)]
            tokens[np.uint64(size)] = token
            counts[token] += stays
            size += stays
        if number < len(places):
            start, places[number] = stop, size
    return size


@kernel
def _renumber(tokens: Array, new_ids: Array) -> None:
    for at in range(len(tokens)):
        tokens[at] = new_ids[tokens[at]]


class Joiner:
    def __init__(self, phrases: PhraseList) -> None:
        self.matcher, self._words = Matcher(phrases.parts), Strings.of(phrases.words)

    def join(self, segment: Segment, taken: int, following: Array) -> tuple[Segment, int]:
        """The segment with its phrases joined and without trees, and how many following tokens they take.

        Its first `taken` tokens are part of an earlier phrase. `following` has the matcher's numbers of the
        tokens that come next, as many as a phrase can reach.
        """
        numbers = np.concatenate([self.matcher.numbers(segment.types)[segment.tokens], following])
        places, rows, begins, taken = self.matcher.find(numbers, taken, len(segment.tokens))
        del numbers
        used = np.bincount(rows, minlength=len(self._words.hashes)) > 0
        types = Strings.of(np.concatenate([segment.types, self._words.take(np.flatnonzero(used))]))
        firsts, ids = types.distinct()  # the text may have had `new_york` as a token too
        tokens = segment.tokens.copy()
        tokens[places] = ids[len(segment.counts) :][(np.cumsum(used) - 1)[rows]]
        counts = np.zeros(len(firsts), np.int64)  # they are counted as they are filtered
        joined = replace(segment, tokens=tokens, types=types.take(firsts), counts=counts, syntax=None)
        return filtered(joined, begins), taken

    def opening(self, segments: Sequence[Segment]) -> Array:
        """What `join` needs to know of the segments that follow one."""
        firsts = (Strings.of(each.types).take(each.tokens[: self.matcher.longest]) for each in segments)
        return self.matcher.numbers(np.concatenate([np.empty(0, np.uint8), *firsts]))


def join_phrases(segments: Iterable[Segment], phrases: PhraseList) -> Iterator[Segment]:
    """Consecutive segments with these phrases joined as in training. Documents move with their tokens."""
    if not phrases:
        yield from segments
        return
    joiner = _joiners[phrases] = _joiners.get(phrases) or Joiner(phrases)
    waiting, taken = deque[Segment](), 0
    for segment in chain(segments, [None]):
        waiting.extend([segment] if segment else [])
        while waiting and (segment is None or _can_join_first(waiting, joiner.matcher.longest)):
            first = waiting.popleft()
            joined, taken = joiner.join(first, taken, joiner.opening(waiting))
            if len(joined.tokens) or len(joined.documents.starts):
                yield joined


def _can_join_first(waiting: Sequence[Segment], longest: int) -> bool:
    first, *later = waiting
    return bool(first.tokens[-1] == BOUNDARY) or sum(len(each.tokens) for each in later) >= longest
