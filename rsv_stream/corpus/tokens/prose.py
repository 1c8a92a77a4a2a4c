"""Splits prose into tokens and sentences. A chunk is what stands between blanks, such as `(isn't)`.

Each distinct chunk is split once, by `rules.py`. It also gets two scores: how surely it starts a sentence,
and how surely it ends one. Where two chunks meet, the sum decides.
"""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np

from rsv_stream.corpus.batches import BOUNDARY
from rsv_stream.corpus.normalise import Spelling
from rsv_stream.corpus.tokens.forms import respelt
from rsv_stream.corpus.tokens.interning import LF, SPACE, TAB, Ids, Words, copy, next_between, packed
from rsv_stream.corpus.tokens.rules import POINT, STARTER, emoticon_end, listed, token_end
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
    LINE_BREAK,
    OPENING_QUOTE,
    UNSPACED,
    WIDE_STOP,
    has,
    read_shapes,
    shape_table,
    skip,
)
from rsv_stream.locales import abbreviations_among, has_dotted_ordinals
from rsv_stream.native.intrinsics import PADDING, Bytes, byte_at, padded, put_word, room, word_at
from rsv_stream.native.jit import kernel, subroutine

# A sentence ends where the two scores add up to `CERTAIN`. An end that is `CERTAIN` needs no space after it.
# How surely the text before a space ends a sentence:
NO_END, _ABBREVIATED, _LIKELY, _FIRM, CERTAIN = range(5)
# How surely the text after it starts one:
_NO_START, _LOWER_CASE, _OTHER, _COMMON_START = range(4)

_SHORT_WORD = 3  # may be an abbreviation that the lexicon lacks

# A whole run of letters, or a number of up to three digits or a day and month, and then a single stop.
_WORD = r"(?<![\w\u0300-\u036f'])((?:[^\W\d_][\u0300-\u036f]*+){1,12}+)\.(?![\w.])"
_ORDINAL = r"(?<![\w.,:])(?<![0-9]/)(?<![0-9]{4}[-–])([0-9]{1,3}|[0-9]{1,2}\.[0-9]{1,2})\.(?![\w.])"
_WORD_STOP, _ORDINAL_STOP = re.compile(_WORD), re.compile(_ORDINAL)

# Words that often end a sentence, though they are one letter long or ICU lists them as abbreviations.
_PLAIN_WORDS = {
    "be": "я", "bg": "е я", "da": "å ø", "de": "ab Alt am Art Max", "es": "Sol", "fr": "a sept voit y",
    "hu": "ő", "it": "è", "nb": "å i", "nl": "u", "nn": "å i", "no": "å i", "pt": "com é mar Mar", "ru": "я",
    "sv": "å i ö", "tr": "o", "uk": "є я",
}  # fmt: skip

_LOOKAHEAD = 60  # a character that starts before this byte is whole in `Text.following`
_MARKER = packed("<s>\n")
_USUAL = 4  # few chunks have more tokens
_UNSPACED_RUN = 7  # few single words of Chinese, Japanese or Thai are this long

# A chunk's entry is one word: its number of tokens, then its two scores, then its first token.
_SIZE, _START_SHIFT, _END_SHIFT, _SCORE, _FIRST_SHIFT = (1 << 24) - 1, 24, 28, 15, 32


@dataclass(frozen=True)
class SplitChunks:
    """What a table of chunks was split into."""

    lines: Bytes  # a token a line, and `<s>` where a sentence ends inside a chunk
    entries: Words  # one for each chunk, from id 0 on
    unspaced: float  # the share of characters that stand in long runs of a script written without spaces

    def expand(self, chunks: Ids, places: Words) -> Ids:
        """A sequence of chunks as the numbers of `lines`, from 1, with `BOUNDARY` where sentences end.

        `places` are rising positions among the chunks, and become those among the tokens.
        """
        tokens = np.empty(_bound(chunks, self.entries) + _USUAL, np.uint32)
        return tokens[: _expand(chunks, self.entries, places, tokens)]


def split(chunks: Bytes, number: int, spelling: Spelling) -> SplitChunks:
    """`chunks` holds `number` lines, of which the first is empty."""
    if spelling.respells:
        chunks = respelt(chunks, spelling.token_rules)
    if spelling.language not in (None, "en"):  # the rules themselves know English
        chunks = padded(mark_stops(chunks.tobytes().decode(), spelling.language).encode())
    size = len(chunks)
    lines, entries = room(4 * size), np.zeros(number, np.int64)  # at worst a marker follows every character
    scratch = room(size), room(size), np.empty(size + PADDING, np.int64)
    used, unspaced, characters = _split(chunks, shape_table(chunks), *scratch, lines, entries)
    return SplitChunks(lines[:used], entries, unspaced / max(characters, 1))


def breaks_between(before: bytes, following: bytes, spelling: Spelling) -> bool:
    """Whether a sentence ends after the last chunk of `before`. `following` may be cut anywhere."""
    last = before.rsplit(maxsplit=1)[-1:]
    first = following.lstrip()[: _LOOKAHEAD + 4].decode(errors="ignore").encode().split()[:1]
    if not (last and first):
        return False
    entries = split(padded(b"\n".join([b"", *last, *first, b""])), 3, spelling).entries
    return _breaks(int(entries[1]), int(entries[2]))


@subroutine
def _breaks(before: int, after: int) -> bool:
    return (before >> _END_SHIFT & _SCORE) + (after >> _START_SHIFT & _SCORE) >= CERTAIN


@kernel
def _split(
    chunks: Bytes, table: Bytes, shapes: Bytes, visible: Bytes, places: Words, lines: Bytes, entries: Words
) -> tuple[int, int, int]:
    entries[0] = 1  # chunk 0 is a line end: one token, `BOUNDARY`
    start = first = 1
    used = unspaced = characters = 0
    for chunk in range(1, len(entries)):
        stop = next_between(chunks, start, LF, LF)
        count = read_shapes(chunks, start, min(stop, start + _LOOKAHEAD), table, shapes, visible, places)
        opening = start_score(shapes, 0)
        if stop - start > _LOOKAHEAD:
            count = read_shapes(chunks, start, stop, table, shapes, visible, places)
        used, size, ending = _write_tokens(shapes, count, visible, places, lines, used)
        entries[chunk] = size | opening << _START_SHIFT | ending << _END_SHIFT | first << _FIRST_SHIFT
        if stop - start >= 3 * _UNSPACED_RUN:
            unspaced += _unspaced_letters(shapes, count)
        characters += count
        first += size
        start = stop + 1
    return used, unspaced, characters


@subroutine
def _write_tokens(
    shapes: Bytes, count: int, visible: Bytes, places: Words, lines: Bytes, used: int
) -> tuple[int, int, int]:
    """Append a chunk's tokens to `lines`. Returns the bytes in use, the lines added and the end's score."""
    start = previous = size = 0
    score = NO_END
    while start < count:
        shape = byte_at(shapes, start)
        if shape == SPACE or shape == LINE_BREAK:  # noqa: SIM109 (Numba loops over a tuple)
            score = CERTAIN if shape == LINE_BREAK else score
            start = previous = start + 1
            continue
        if score != NO_END and _breaks_inside(shapes, previous, start, score):
            put_word(lines, used, _MARKER)
            used, size, score = used + 4, size + 1, NO_END
        end = token_end(shapes, start)
        used = copy(visible, word_at(places, start), word_at(places, end), lines, used) + 1
        if byte_at(shapes, end) == SPACE and end < count and byte_at(visible, word_at(places, end)) == TAB:
            shapes[end] = lines[used - 1] = POINT  # see `mark_stops`
            end, used = end + 1, used + 1
        lines[np.uint64(used - 1)] = LF
        score = end_score(shapes, previous, start, end, score)
        previous, start, size = start, end, size + 1
    return used, size, score


@subroutine
def _breaks_inside(shapes: Bytes, previous: int, start: int, score: int) -> bool:
    if previous == start:  # after a space that is not ASCII
        return score + start_score(shapes, start) >= CERTAIN
    return score == CERTAIN and not trails(shapes, start)


@subroutine
def _unspaced_letters(shapes: Bytes, count: int) -> int:
    total = run = 0
    for index in range(count + 1):
        if byte_at(shapes, index) == UNSPACED:
            run += 1
        else:
            total += run if run >= _UNSPACED_RUN else 0
            run = 0
    return total


@kernel
def _bound(chunks: Ids, entries: Words) -> int:
    """An upper bound on the output: each chunk's tokens and one boundary."""
    total = len(chunks)
    for index in range(len(chunks)):
        total += entries[chunks[index]] & _SIZE
    return total


@kernel
def _expand(chunks: Ids, entries: Words, places: Words, tokens: Ids) -> int:
    start = size = before = 0
    for number in range(len(places) + 1):
        stop = places[number] if number < len(places) else len(chunks)
        size, before = _expand_range(chunks, start, stop, entries, tokens, size, before)
        if number < len(places):
            start, places[number] = stop, size
    return size


@subroutine
def _expand_range(
    chunks: Ids, start: int, stop: int, entries: Words, tokens: Ids, size: int, before: int
) -> tuple[int, int]:
    """Returns the number of tokens written, and the last chunk's entry."""
    for index in range(start, stop):
        entry = entries[chunks[np.uint64(index)]]
        tokens[np.uint64(size)] = BOUNDARY
        size += _breaks(before, entry)
        first, number = entry >> _FIRST_SHIFT, entry & _SIZE
        for offset in range(_USUAL):  # always written, which avoids a branch
            tokens[np.uint64(size) + np.uint64(offset)] = first + offset
        if number > _USUAL:
            for offset in range(_USUAL, number):
                tokens[size + offset] = first + offset
        size += number
        before = entry
    return size, before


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


def mark_stops(chunks: str, language: str) -> str:
    """The lines with a tab, which no chunk holds otherwise, for each stop that belongs to the word before."""
    lines = chunks.split("\n")
    places = [place for place, line in enumerate(lines) if "." in line]
    text = "\n".join([lines[place] for place in places])
    words = {word: unicodedata.normalize("NFC", word) for word in _WORD_STOP.findall(text)}
    listed = abbreviations_among(set(words.values()), language)
    listed |= {form for form in words.values() if len(form) == 1 and form.islower()}  # z. B., т. е.
    listed -= set(_PLAIN_WORDS.get(language, "").split())
    kept = {word for word, form in words.items() if form in listed}
    text = _WORD_STOP.sub(lambda match: match[1] + "\t" if match[1] in kept else match[0], text)
    if has_dotted_ordinals(language):
        text = _ORDINAL_STOP.sub("\\1\t", text)
    for place, line in zip(places, text.split("\n"), strict=False):
        lines[place] = line
    return "\n".join(lines)
