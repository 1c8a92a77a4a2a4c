"""Where a sentence ends. The text on each side of a space gives a score, and the sum decides."""

from rsv_stream.corpus.tokens.lexicon import STARTER, listed
from rsv_stream.corpus.tokens.rules import POINT, emoticon_end
from rsv_stream.corpus.tokens.shapes import (
    ELLIPSIS,
    IS_ALNUM,
    IS_CLOSER,
    IS_DIGIT,
    IS_LOWER,
    IS_OPENER,
    IS_PAUSE,
    IS_STOP,
    IS_UPPER,
    OPENING_QUOTE,
    WIDE_STOP,
    has,
    skip,
)
from rsv_stream.native.intrinsics import Bytes, byte_at
from rsv_stream.native.jit import subroutine

# A sentence ends where the two scores add up to `CERTAIN`. An end that is `CERTAIN` needs no space after it.
# How surely the text before a space ends a sentence:
NO_END, _ABBREVIATED, _LIKELY, _FIRM, CERTAIN = range(5)
# How surely the text after it starts one:
_NO_START, _LOWER_CASE, _OTHER, _COMMON_START = range(4)

_SHORT_WORD = 3  # may be an abbreviation that the lexicon lacks


@subroutine
def start_score(shapes: Bytes, start: int) -> int:
    if has(shapes, start, IS_STOP | IS_PAUSE) or emoticon_end(shapes, start) > start:
        return _NO_START
    start = skip(shapes, start, IS_OPENER)
    if not has(shapes, start, IS_UPPER):
        return _LOWER_CASE if has(shapes, start, IS_LOWER) else _OTHER
    end = skip(shapes, start, IS_ALNUM)
    return _COMMON_START if listed(shapes, start, end, STARTER) and byte_at(shapes, end) != POINT else _OTHER


@subroutine
def trails(shapes: Bytes, start: int) -> bool:
    """Whether the token there stays with a sentence that has just ended."""
    return has(shapes, start, IS_CLOSER | IS_STOP)


@subroutine
def end_score(shapes: Bytes, previous: int, start: int, end: int, score: int) -> int:
    """The score after the token from `start` to `end`, given the score and the token's start before it."""
    first, last = byte_at(shapes, start), byte_at(shapes, end - 1)
    if has(shapes, start, IS_ALNUM):
        return _ABBREVIATED if last == POINT else NO_END
    if last == WIDE_STOP or (score == CERTAIN and trails(shapes, start)):
        return CERTAIN
    if (has(shapes, start, IS_CLOSER) or first == OPENING_QUOTE) and not has(shapes, end - 1, IS_ALNUM):
        return min(score, _LIKELY)
    if (
        first == ELLIPSIS
        or (first == last == POINT and end - start > 1)
        or emoticon_end(shapes, start) == end
    ):
        return _LIKELY
    if not has(shapes, end - 1, IS_STOP):
        return NO_END
    if last == POINT and previous < start and has(shapes, previous, IS_ALNUM):
        return _LIKELY if start - previous <= _SHORT_WORD or has(shapes, previous, IS_DIGIT) else _FIRM
    return _FIRM
