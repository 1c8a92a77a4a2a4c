"""Hard-wrapped prose: noticing it, and rejoining its lines."""

import re
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from rsv_stream.corpus.tokens.tokeniser import UNSPACED_LETTER
from rsv_stream.native.jit import kernel

_LINE_FEED, _SPACE, _HYPHEN = b"\n -"
_JOINING_RULES = 3  # runs with earlier token rules keep a space at every line break
_WORD_BYTES = 100  # how much is looked at on each side of a line break

_UNSPACED_PAIR = re.compile(UNSPACED_LETTER * 2)
_UNSPACED_LINE = re.compile(rf"\n[ \t]*+{UNSPACED_LETTER}")
_UNSPACED_BREAK = re.compile(rf"(?<={UNSPACED_LETTER})[ \t\r]*+\n[ \t\r\n]*+(?={UNSPACED_LETTER})")
_HYPHENATED = re.compile(r"(\w)[\u0300-\u036f]*([-\u2010\u00ad¬⸗])$")
_COMPOUND = re.compile(r"\w[-\u2010]\w")
_CONJUNCTIONS = ("and", "und", "oder")  # as in "pre- and post-war"


@kernel
def _join_lines(text: NDArray[np.uint8], gaps: NDArray[np.int64]) -> int:
    """Replaces each lone line feed with a space. Lists the gaps that may lie in a word, and counts them."""
    feeds = last = found = 0  # `feeds` counts those in the current run of white space
    for at in range(len(text)):
        byte = text[at]
        if byte == _LINE_FEED:
            feeds, last = feeds + 1, at
        elif feeds and byte != _SPACE and not 9 <= byte <= 13:
            if feeds == 1:
                text[last] = _SPACE
                while last and (text[last - 1] == _SPACE or 9 <= text[last - 1] <= 13):
                    last -= 1
                lead = last - 1  # the first byte of the character before the gap
                while lead > 0 and text[lead] & 0xC0 == 0x80:
                    lead -= 1
                if last and (text[lead] == _HYPHEN or text[lead] == 0xC2 or text[lead] >= 0xE0):
                    gaps[found, 0], gaps[found, 1] = last, at
                    found += 1
            feeds = 0
    if feeds == 1:
        text[last] = _SPACE
    return found


def unwrap(data: bytes, token_rules: int) -> bytes:
    """Turn line feeds into spaces, except around blank lines, and rejoin the words that they split."""
    text, gaps = np.frombuffer(data, np.uint8).copy(), np.empty((len(data) // 2 + 1, 2), np.int64)
    found = _join_lines(text, gaps)
    data = text.tobytes()
    if token_rules < _JOINING_RULES or not found:
        return data
    joined, done = bytearray(), 0
    for start, stop in gaps[:found]:
        before = data[max(start - _WORD_BYTES, 0) : start].rsplit(None, 1)[-1].decode(errors="replace")
        after = data[stop : stop + _WORD_BYTES].split(None, 1)[0].decode(errors="replace")
        if (dropped := _dropped_in_joining(before, after)) is not None:
            joined += data[done : start - len(dropped.encode())]
            done = stop
    return bytes(joined) + data[done:]


def _dropped_in_joining(before: str, after: str) -> str | None:
    """None if a line break parts two words. Otherwise the hyphen that only the break called for, if any."""
    if _UNSPACED_PAIR.match(before[-1] + after[0]):
        return ""
    end = _HYPHENATED.search(before[-4:])
    if not end or not after[0].isalnum() or after in _CONJUNCTIONS:
        return None
    letter, hyphen = end.groups()
    is_same_case = (letter + after[0]).isalpha() and letter.isupper() == after[0].isupper()
    is_in_compound = _COMPOUND.search(before) or _COMPOUND.search(after)
    return hyphen if is_same_case and not is_in_compound else ""


def unwrap_string(text: str, token_rules: int) -> str:
    """`unwrap` for a string with any kind of line end."""
    data = text.replace("\r\n", "\n").replace("\r", "\n").encode(errors="surrogatepass")
    return unwrap(data, token_rules).decode(errors="surrogatepass")


def join_unspaced(paragraph: str, token_rules: int) -> str:
    """Drop the line breaks between letters of a script that is written without spaces, such as Chinese."""
    if paragraph.isascii() or token_rules < _JOINING_RULES or not _UNSPACED_LINE.search(paragraph):
        return paragraph
    return _UNSPACED_BREAK.sub("", paragraph)


def looks_wrapped(head: bytes) -> bool:
    """Whether many lines stop near one margin, in the middle of a sentence."""
    lines = [line.rstrip() for line in head.decode(errors="ignore").split("\n")]
    widths = sorted(len(line) for line in lines if line)
    if len(widths) < 5 or not 40 <= (margin := widths[len(widths) * 9 // 10]) <= 132:
        return False
    broken = sum(
        margin - 15 <= len(line) <= margin + 5 and line[-1] not in ".!?" and after.lstrip()[:1].islower()
        for line, after in pairwise(lines)
    )
    return broken >= 0.35 * len(widths)
