"""Where a token of prose ends, after the conventions of the English Web Treebank.

The rules read a string's shapes (see `shapes.py`), which spaces follow. A rule that may fail looks only a
limited way ahead, so the time is linear.
"""

import numpy as np

from rsv_stream.corpus.tokens.interning import SPACE, Words, first_bytes, lower_ascii, packed
from rsv_stream.corpus.tokens.shapes import (
    IN_HOST,
    IN_MAILBOX,
    IN_NUMBER,
    IN_URL,
    IN_WORD,
    IS_ALNUM,
    IS_CLOSER,
    IS_DIGIT,
    IS_EYES,
    IS_LETTER,
    IS_LOWER,
    IS_MOUTH,
    IS_OPENER,
    IS_PAUSE,
    IS_REPEATED,
    IS_STOP,
    IS_UPPER,
    has,
    skip,
)
from rsv_stream.native.intrinsics import Bytes, byte_at, word_at
from rsv_stream.native.jit import subroutine

POINT, _HYPHEN, _PLUS, _APOSTROPHE, _AT, _HASH, _OPEN, _CLOSE = b".-+'@#()"

_AFTER_SCHEME = packed("://")
_LONGEST_MAILBOX = 64  # RFC 5321

# The roles of the words that the rules know. Each word has at most eight ASCII characters, in lower case.
ABBREVIATION, IF_CAPITAL, STARTER, PREFIX, UNIT, CLITIC, ELISION, FUSED_3, FUSED_2, SCHEME, PLACEHOLDER = (
    1 << i for i in range(11)
)

_WORDS = {
    # These keep their full stop.
    ABBREVIATION: """
        mr mrs messrs dr drs prof st jr sr mt ft lt sgt capt cpl pvt maj cmdr adm brig gov govt pres supt
        mme mlle inc ltd corp co bros dept attn univ assn ave blvd rd hwy apt ste esq etc vs v cf viz approx
        ca c pp vol vols eds ibid esp incl ext tel feb apr jul aug sep sept oct nov dec tue tues thur thurs
        fri calif fla ariz colo conn okla tenn bzw usw vgl nr sra
    """,
    # So do these when written with a capital; without one they are words.
    IF_CAPITAL: "ms no nos fig figs gen col sen rep rev hon fr jan mar jun mon wed thu sat ch sec op ph",
    # With a capital, these show that the abbreviation before them ended a sentence.
    STARTER: """
        a after also although an and are as at because before but by during for from he her his how however
        i if in is it its many most my no now on one our please she since so some such thanks that the their
        then there these they this those thus to today we what when where which while who why with you your
    """,
    # These keep their hyphen.
    PREFIX: """
        anti bi co counter de e ex extra hyper inter intra macro micro mid mini mis multi neo non pan post
        pre pro proto pseudo psycho quasi re semi socio sub super trans tri ultra un vice
    """,
    # These are split from a number.
    UNIT: "am pm k m mm cm km ft mi mph kg mg lb lbs oz ml kb mb gb hz mhz ghz mw hr hrs min mins yr yrs bn",
    CLITIC: "'s 'm 'd 'll 're 've n't",
    ELISION: "c' d' j' l' m' n' s' t' qu' jusqu' lorsqu' puisqu' un' all' dall' dell' nell' sull'",
    # Two words written as one, by the length of the second. None is a common word of another language.
    FUSED_3: "cannot",
    FUSED_2: "gonna wanna gotta didnt doesnt isnt wasnt arent havent hasnt couldnt wouldnt shouldnt youre",
    SCHEME: "www. mailto:",
    PLACEHOLDER: "<unk> <num>",
}
_PRIME = 4093


def words_with(roles: int) -> list[str]:
    """The words that have any of these roles."""
    return [word for role, words in _WORDS.items() if role & roles for word in words.split()]


def _table() -> Words:
    """A hash table of the words for kernels. Each slot holds a word and its roles."""
    table = np.zeros(4 * _PRIME, np.int64)
    for role, words in _WORDS.items():
        for key in map(packed, words.split()):
            slot = 2 * (key % _PRIME)
            while table[slot] not in (0, key):
                slot += 2
            table[slot] = key
            table[slot + 1] |= role
    return table


_TABLE = _table()


@subroutine
def listed(shapes: Bytes, start: int, stop: int, roles: int) -> bool:
    """Whether `shapes[start:stop]`, in any case, has one of these roles."""
    if not 0 < stop - start <= 8:
        return False
    key = lower_ascii(first_bytes(word_at(shapes, start), stop - start))
    slot = 2 * (key % _PRIME)
    while word_at(_TABLE, slot) != key and word_at(_TABLE, slot) != 0:
        slot += 2
    return bool(word_at(_TABLE, slot + 1) & roles)


@subroutine
def token_end(shapes: Bytes, start: int) -> int:
    if not has(shapes, start, IS_ALNUM):
        return _punctuation_end(shapes, start)
    end = skip(shapes, start, IS_ALNUM)
    if byte_at(shapes, end) != SPACE:
        address = max(_url_end(shapes, start, end), _email_end(shapes, start))
        if address > end:
            return address
        if _is_elided(shapes, start, end):
            return end + 1
        end = max(_word_end(shapes, start, end), _telephone_end(shapes, start, end))
        if byte_at(shapes, end) == POINT != byte_at(shapes, end + 1) and _is_abbreviated(shapes, start, end):
            return end + 1
    return _first_part_end(shapes, start, end)


@subroutine
def emoticon_end(shapes: Bytes, start: int) -> int:
    """Where the emoticon at `start` ends, or `start` if there is none."""
    mouth: int = start + 1 + (byte_at(shapes, start + 1) == _HYPHEN)
    if has(shapes, start, IS_EYES) and has(shapes, mouth, IS_MOUTH) and byte_at(shapes, mouth + 1) == SPACE:
        return mouth + 1
    return start


@subroutine
def _punctuation_end(shapes: Bytes, start: int) -> int:
    shape, end = byte_at(shapes, start), start + 1
    if start == 0 or byte_at(shapes, start - 1) == SPACE or has(shapes, start - 1, IS_OPENER):
        if shape in (_HYPHEN, _PLUS, POINT) and has(shapes, end, IS_DIGIT):
            return _number_end(shapes, end)
        if shape in (_AT, _HASH) and has(shapes, end, IS_LETTER):
            return skip(shapes, end, IS_ALNUM)
    if has(shapes, start, IS_STOP):
        return skip(shapes, start, IS_STOP)
    if shape == _APOSTROPHE and _is_clitic(shapes, start):
        return skip(shapes, end, IS_ALNUM)
    if listed(shapes, start, start + 5, PLACEHOLDER):
        return start + 5
    while has(shapes, start, IS_REPEATED) and byte_at(shapes, end) == shape:
        end += 1
    return max(end, emoticon_end(shapes, start))


@subroutine
def _is_clitic(shapes: Bytes, apostrophe: int) -> bool:
    """Whether a clitic such as 's or 'll starts here. A quoted letter is none."""
    end = apostrophe + 2 + has(shapes, apostrophe + 2, IS_ALNUM)
    if has(shapes, end, IS_ALNUM) or not listed(shapes, apostrophe, end, CLITIC):
        return False
    return byte_at(shapes, end) != _APOSTROPHE or (apostrophe > 0 and has(shapes, apostrophe - 1, IS_ALNUM))


@subroutine
def _is_elided(shapes: Bytes, start: int, end: int) -> bool:
    """Whether the word is an elided form, as l' is in l'eau. The n of n't is not."""
    return (
        listed(shapes, start, end + 1, ELISION)
        and has(shapes, end + 1, IS_LETTER)
        and not (_is_clitic(shapes, end) or listed(shapes, start, skip(shapes, end + 1, IS_ALNUM), CLITIC))
    )


@subroutine
def _word_end(shapes: Bytes, start: int, end: int) -> int:
    """Extend a run of letters and digits over the punctuation that stands inside words."""
    part = start
    while has(shapes, end + 1, IS_ALNUM) and _joins(shapes, part, end):
        part = end + 1
        end = skip(shapes, part, IS_ALNUM)
    return end


@subroutine
def _joins(shapes: Bytes, part: int, index: int) -> bool:
    shape = byte_at(shapes, index)
    if (
        has(shapes, index, IN_NUMBER)
        and has(shapes, index - 1, IS_DIGIT)
        and has(shapes, index + 1, IS_DIGIT)
    ):
        return True
    if shape == POINT:  # as in a file's name or Ph.D, but not where a space was left out.Like this
        return not (has(shapes, index + 1, IS_UPPER) and has(shapes, index + 2, IS_LOWER))
    if shape == _HYPHEN:
        return listed(shapes, part, index, PREFIX)
    if shape == _APOSTROPHE:
        return not _is_clitic(shapes, index)
    return has(shapes, index, IN_WORD)


@subroutine
def _first_part_end(shapes: Bytes, start: int, end: int) -> int:
    """Cut a word that is two tokens: do|n't, can|not, 10|km."""
    if has(shapes, start, IS_DIGIT):
        number = _number_end(shapes, start)
        return number if listed(shapes, number, end, UNIT) else end
    if end - start > 3 and byte_at(shapes, end - 2) == _APOSTROPHE and listed(shapes, end - 3, end, CLITIC):
        return end - 3
    if listed(shapes, start, end, FUSED_2 | FUSED_3):
        return end - 2 - listed(shapes, start, end, FUSED_3)
    return end


@subroutine
def _number_end(shapes: Bytes, start: int) -> int:
    end = skip(shapes, start, IS_DIGIT)
    while has(shapes, end, IN_NUMBER) and has(shapes, end + 1, IS_DIGIT):
        end = skip(shapes, end + 1, IS_DIGIT)
    return end


@subroutine
def _telephone_end(shapes: Bytes, start: int, end: int) -> int:
    """Matches a phone number such as 212-555-0123. Other hyphens between numbers mark ranges."""
    if end != start + 3 or skip(shapes, start, IS_DIGIT) != end or byte_at(shapes, end) != _HYPHEN:
        return start
    if skip(shapes, end + 1, IS_DIGIT) == end + 4 and byte_at(shapes, end + 4) == _HYPHEN:
        end += 4
    return end + 5 if skip(shapes, end + 1, IS_DIGIT) == end + 5 else start


@subroutine
def _is_abbreviated(shapes: Bytes, start: int, end: int) -> bool:
    """Whether the full stop at `end` belongs to the word: Dr., J., e.g., Ph.D."""
    capital = has(shapes, start, IS_UPPER)
    if listed(shapes, start, end, ABBREVIATION | IF_CAPITAL * capital):
        return True
    if end - start < 3:
        return capital and end - start == 1
    while start < end:
        stop = skip(shapes, start, IS_LETTER)
        if not 0 < stop - start <= 2 or byte_at(shapes, stop) != POINT:
            return False
        start = stop + 1
    return True


@subroutine
def _url_end(shapes: Bytes, start: int, scheme_end: int) -> int:
    if not (
        first_bytes(word_at(shapes, scheme_end), 3) == _AFTER_SCHEME
        or listed(shapes, start, scheme_end + 1, SCHEME)
    ):
        return start
    index = end = scheme_end
    depth = 0
    while has(shapes, index, IN_URL) and depth >= 0:
        shape = byte_at(shapes, index)
        depth += (shape == _OPEN) - (shape == _CLOSE)
        if not has(shapes, index, IS_STOP | IS_PAUSE | IS_CLOSER | IS_OPENER) or (
            shape == _CLOSE and depth == 0
        ):
            end = index + 1
        index += 1
    return end


@subroutine
def _email_end(shapes: Bytes, start: int) -> int:
    at = start
    while has(shapes, at, IN_MAILBOX) and at - start < _LONGEST_MAILBOX:
        at += 1
    if byte_at(shapes, at) != _AT or not has(shapes, at + 1, IS_ALNUM):
        return start
    end = skip(shapes, at + 1, IN_HOST)
    while not has(shapes, end - 1, IS_ALNUM):
        end -= 1
    return end
