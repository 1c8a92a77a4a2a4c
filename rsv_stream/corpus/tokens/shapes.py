"""One byte for each character with its marks, so that the rules for prose can treat every script as ASCII.

An ASCII character is its own shape. Another takes that of an ASCII character which acts alike, or one of the
shapes below. A composed character has the shape of its decomposition, so both forms are split alike.
"""

import re
import sys
import unicodedata

import numpy as np

from rsv_stream.corpus.tokens.interning import SPACE, Words, copy, packed
from rsv_stream.native.intrinsics import Bytes, byte_at, bytes_between, lowest_bit, put_word, word_at
from rsv_stream.native.jit import kernel, subroutine

LOWER, UPPER, CASELESS, UNSPACED, DIGIT = range(128, 133)
SYMBOL, FLAG, OPENING_QUOTE, ELLIPSIS, STOP, WIDE_STOP, WORD_INTERNAL, LINE_BREAK = range(133, 141)
_MARK, _JOINER, _INVISIBLE = range(141, 144)  # never written: they attach to a character or are dropped
_UNKNOWN = 0
_FIRST_PLAIN, _LAST_PLAIN = b"!~"  # printable ASCII, which is its own shape
_SPACES = packed(" " * 8)
_ZERO_WIDTH_JOINER = 0x200D

_SPECIAL = {
    character: shape
    for characters, shape in {
        "’": ord("'"),
        "‐‑": ord("-"),
        "،؛、，；": ord(","),
        "„‚": OPENING_QUOTE,
        "…": ELLIPSIS,
        "।॥؟۔։።፧။។‼⁇⁈⁉": STOP,
        "。｡！？": WIDE_STOP,
        "·׳״־": WORD_INTERNAL,  # Catalan l·l, Hebrew abbreviations and compounds
        "\x85\u2028\u2029": LINE_BREAK,
        "\u200b": SPACE,  # separates words in Thai and Khmer
        "\u200c\u200d\u180e\ufe0e\ufe0f": _JOINER,
        "🏻🏼🏽🏾🏿": _MARK,
    }.items()
    for character in characters
}
_BY_CATEGORY = {
    "Ll": LOWER, "Lu": UPPER, "Lt": UPPER, "Nd": DIGIT, "Mn": _MARK, "Mc": _MARK, "Me": _MARK,
    "Cc": SPACE, "Zs": SPACE, "Cf": _INVISIBLE, "Ps": ord("("), "Pe": ord(")"),
    "Pi": OPENING_QUOTE, "Pf": ord('"'),
}  # fmt: skip
_UNSPACED_SCRIPT = re.compile("CJK|IDEOGRAPHIC|HIRAGANA|KATAKANA|THAI|LAO|KHMER|MYANMAR")

# Bit flags for the traits of a shape.
IS_LOWER, IS_UPPER, IS_LETTER, IS_DIGIT, IS_STOP, IS_CLOSER, IS_OPENER, IS_PAUSE = (1 << i for i in range(8))
IS_REPEATED, IN_NUMBER, IN_WORD, IN_MAILBOX, IN_HOST, IN_URL, IS_EYES, IS_MOUTH = (
    1 << i for i in range(8, 16)
)
IS_ALNUM = IS_LETTER | IS_DIGIT

_known = np.zeros(sys.maxunicode + 1, np.uint8)  # by code point; filled in as characters are met


def _traits() -> Words:
    lower, upper = bytes([*range(97, 123), LOWER]), bytes([*range(65, 91), UPPER])
    letters, digits = lower + upper + bytes([CASELESS, UNSPACED]), b"0123456789" + bytes([DIGIT])
    traits = np.zeros(256, np.int64)
    for trait, shapes in {
        IS_LOWER: lower,
        IS_UPPER: upper,
        IS_LETTER: letters,
        IS_DIGIT: digits,
        IS_STOP: b".!?" + bytes([STOP, WIDE_STOP]),
        IS_CLOSER: b"\"')]}",
        IS_OPENER: b"\"'`([{" + bytes([OPENING_QUOTE]),
        IS_PAUSE: b",;:",
        IS_REPEATED: b"-=*_~+#<>'`$^/",
        IN_NUMBER: b".,:/",
        IN_WORD: b"_&'@" + bytes([WORD_INTERNAL]),
        IN_MAILBOX: letters[:-1] + digits + b"._%+-",
        IN_HOST: letters[:-1] + digits + b".-",
        IN_URL: letters + digits + b"-._~:/?#@!$&'()*+,;=%",
        IS_EYES: b":;=",
        IS_MOUTH: b")(DPp/",
    }.items():
        traits[list(shapes)] |= trait
    return traits


_TRAITS = _traits()
_known[:128] = [byte if _FIRST_PLAIN <= byte <= _LAST_PLAIN else SPACE for byte in range(128)]


def shape_table(text: Bytes) -> Bytes:
    """The shape of each code point, for at least those of `text`."""
    place, point = _next_unknown(text, 0, _known)
    while place < len(text):
        _known[point] = _shape_of(chr(point))
        place, point = _next_unknown(text, place, _known)
    return _known


def _shape_of(character: str) -> int:
    parts = unicodedata.normalize("NFD", character)
    shape = _shape_of_base(parts[0])
    return _marked(shape) if len(parts) > 1 and shape != _MARK else shape


def _shape_of_base(character: str) -> int:
    if character in _SPECIAL:
        return _SPECIAL[character]
    if character.isascii():
        return int(_known[ord(character)])
    if "\u1160" <= character <= "\u11ff":  # the vowel and final consonant of a decomposed Hangul syllable
        return _MARK
    if "🇦" <= character <= "🇿":
        return FLAG
    category = unicodedata.category(character)
    if category in _BY_CATEGORY:
        return _BY_CATEGORY[category]
    if category[0] in "PS" or "\U0001f000" <= character <= "\U0001faff":  # also emoji newer than this Python
        return SYMBOL
    return UNSPACED if _UNSPACED_SCRIPT.match(unicodedata.name(character, "")) else CASELESS


@subroutine
def has(shapes: Bytes, index: int, traits: int) -> bool:
    """Whether the shape there has any of these traits."""
    return bool(word_at(_TRAITS, byte_at(shapes, index)) & traits)


@subroutine
def skip(shapes: Bytes, index: int, traits: int) -> int:
    """Where the run of shapes with any of these traits ends."""
    while has(shapes, index, traits):
        index += 1
    return index


@subroutine
def _marked(shape: int) -> int:
    """The shape of a character once it bears a mark."""
    traits = _TRAITS[shape]
    if traits & (IS_LOWER | IS_UPPER):
        return LOWER if traits & IS_LOWER else UPPER
    if traits & IS_ALNUM:
        return UNSPACED if shape == UNSPACED else CASELESS
    return SYMBOL


@subroutine
def decode(text: Bytes, index: int) -> tuple[int, int]:
    """The code point that starts there, and its length in UTF-8."""
    lead = byte_at(text, index)
    if lead < 0x80:
        return lead, 1
    size = 2 + (lead >= 0xE0) + (lead >= 0xF0)
    point = lead & 0x7F >> size
    for offset in range(1, size):
        point = point << 6 | byte_at(text, index + offset) & 0x3F
    return point, size


@kernel
def _next_unknown(text: Bytes, index: int, table: Bytes) -> tuple[int, int]:
    while index < len(text):
        if byte_at(text, index) < 0x80:
            index += lowest_bit(bytes_between(text, index, 0x80, 0xFF))
            continue
        point, size = decode(text, index)
        if table[np.uint64(point)] == _UNKNOWN:
            return index, point
        index += size
    return index, 0


@subroutine
def _attaches(shape: int, base: int, previous_point: int) -> bool:
    if base == SPACE or base == LINE_BREAK:  # noqa: SIM109 (Numba loops over a tuple)
        return False
    if shape == _JOINER:
        return bool(_TRAITS[base] & IS_ALNUM) or base == SYMBOL
    if shape == SYMBOL:
        return base == SYMBOL and previous_point == _ZERO_WIDTH_JOINER
    return shape == _MARK or shape == base == FLAG


@subroutine
def read_shapes(
    text: Bytes, start: int, stop: int, table: Bytes, shapes: Bytes, visible: Bytes, places: Words
) -> int:
    """Write the shapes of the characters that start in `text[start:stop]`, then spaces. Returns how many.

    The bytes of shape i are `visible[places[i] : places[i + 1]]`: invisible characters are left out.
    """
    if lowest_bit(~bytes_between(text, start, _FIRST_PLAIN, _LAST_PLAIN)) >= stop - start:
        count = copy(text, start, stop, shapes, 0)
        copy(text, start, stop, visible, 0)
        for index in range(count + 1):
            put_word(places, index, index)
    else:
        count = _read_any_shapes(text, start, stop, table, shapes, visible, places)
    put_word(shapes, count, _SPACES)
    return count


@subroutine
def _read_any_shapes(
    text: Bytes, start: int, stop: int, table: Bytes, shapes: Bytes, visible: Bytes, places: Words
) -> int:
    count = used = previous_point = 0
    base = SPACE
    while start < stop:
        point, size = decode(text, start)
        shape = byte_at(table, point)
        put_word(visible, used, word_at(text, start))
        start += size
        if shape >= SYMBOL and _attaches(shape, base, previous_point):
            base = shapes[count - 1] = _marked(base)
        elif shape < _JOINER:
            base = shapes[np.uint64(count)] = CASELESS if shape == _MARK else shape
            put_word(places, count, used)
            count += 1
        else:
            continue
        used += size
        previous_point = point
    put_word(places, count, used)
    return count
