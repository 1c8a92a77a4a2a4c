"""Turns stored segments into a stream of word ids, with a margin where a sentence runs over its edge."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rsv_stream.corpus.batches import BOUNDARY, NO_TREE
from rsv_stream.errors import RsvError
from rsv_stream.limits import Limits
from rsv_stream.method.contexts import SYNTACTIC_KINDS, Contexts
from rsv_stream.method.counting import translate
from rsv_stream.method.strings import Index, Strings
from rsv_stream.native.windows import STRIDE
from rsv_stream.sparse import Array
from rsv_stream.store.corpus import StoredSegment
from rsv_stream.store.run import Run
from rsv_stream.store.words import unpack

MARGIN = 256  # tokens; more than the widest window reaches, even through subsampling's longest drops
_ENOUGH_TASKS = 16  # from which on each task takes two segments


class TokenRange(NamedTuple):
    key: str
    start: int
    stop: int
    ends: bool  # no sentence goes on past it


@dataclass(frozen=True)
class CountInput:
    """What one task counts, and the text around it."""

    before: list[TokenRange]
    own: list[TokenRange]
    after: list[TokenRange]

    @property
    def length(self) -> int:
        return _length(self.own)


def count_inputs(segments: Sequence[StoredSegment], limits: Limits) -> list[CountInput]:
    """Consecutive segments, in groups that are as large as a task can hold: fewer groups merge faster."""
    edges, length = [0], 0
    few = sum(segment.length for segment in segments) < _ENOUGH_TASKS * limits.count_tokens
    most = limits.count_tokens if few else limits.count_tokens * 7 // 4
    for number, segment in enumerate(segments):
        if length and length + segment.length > most:
            edges.append(number)
            length = 0
        length += segment.length
    return [
        CountInput(
            list(_before(segments, start))[::-1],
            [TokenRange(each.key, 0, each.length, not each.continues) for each in segments[start:stop]],
            list(_after(segments, stop)),
        )
        for start, stop in zip(edges, [*edges[1:], len(segments)], strict=True)
    ]


def _before(segments: Sequence[StoredSegment], first: int) -> Iterator[TokenRange]:
    wanted = MARGIN
    while wanted > 0 and first and (segment := segments[first - 1]).continues:
        yield TokenRange(segment.key, max(0, segment.length - wanted), segment.length, False)
        wanted, first = wanted - segment.length, first - 1


def _after(segments: Sequence[StoredSegment], following: int) -> Iterator[TokenRange]:
    wanted = MARGIN
    while wanted > 0 and segments[following - 1].continues:
        segment = segments[following]
        yield TokenRange(segment.key, 0, min(wanted, segment.length), False)
        wanted, following = wanted - segment.length, following + 1


def _length(ranges: Sequence[TokenRange]) -> int:
    return sum(each.stop - each.start + each.ends for each in ranges)


def read_stream(
    run: Run, text: CountInput, words: Array, contexts: Contexts, skip_bad_trees: bool
) -> tuple[Array, slice, Array | None]:
    """The stream, the part of it that is the input's own, and the heads if the contexts need them."""
    ranges, index = [*text.before, *text.own, *text.after], Index(Strings.of(words))
    stream = np.empty(_length(ranges) + 2 * STRIDE, np.uint32)
    stream[:STRIDE] = stream[-STRIDE:] = contexts.boundary
    heads = np.zeros(len(stream), np.int32) if contexts.kind in SYNTACTIC_KINDS else None
    at = STRIDE
    for key, start, stop, ends in ranges:
        types, place = run.read(f"{key}/types"), slice(at, at + stop - start)
        run.array(f"{key}/tokens").read_into(stream[place], start)
        translate(stream[place], word_ids(index, types, contexts))
        if heads is not None:
            heads[place] = run.read(f"{key}/heads", start, stop)
            if (bad := np.flatnonzero(heads[place] == NO_TREE)).size:
                if not skip_bad_trees:
                    raise _no_tree(unpack(types), run.read(f"{key}/tokens", start + bad[0], stop))
                heads[at + bad], stream[at + bad] = 0, contexts.rare
        at = place.stop + ends
        stream[place.stop : at] = contexts.boundary
    first = STRIDE + _length(text.before)
    return stream, slice(first, first + text.length), heads


def word_ids(vocabulary: Index, types: Array, contexts: Contexts) -> Array:
    """For each type of a segment, what stands for it in a stream."""
    rows = vocabulary.find(Strings.of(types))
    table = np.where(rows < 0, contexts.rare, rows).astype(np.uint32)
    table[BOUNDARY] = contexts.boundary
    return table


def _no_tree(types: list[str], tokens: Array) -> RsvError:
    sentence = " ".join(types[token] for token in tokens[: min(40, np.argmax(tokens == BOUNDARY))])
    return RsvError(
        f"the sentence {sentence!r} is no tree: it has a cycle, or a head that is missing or out of range. "
        "Mend it, or leave such sentences out with --on-error skip"
    )
