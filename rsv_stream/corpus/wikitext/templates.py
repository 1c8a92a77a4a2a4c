"""The text that an inline template shows, from a table of patterns such as `{1} {2}[ {3#} {4}]`."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from rsv_stream.corpus.wikitext.scanning import (
    END,
    FOLDED,
    SHIELD,
    SHIELDED,
    SPACE,
    ZERO,
    Bytes,
    Numbers,
    byte_set,
    copy,
    find_name,
    name_key,
    put,
    seek,
    spellings,
)
from rsv_stream.native.jit import kernel

_LONGEST_NAME = 100
_WHITE = byte_set(b" \t\r\n")
_DIGIT = byte_set(b"0123456789")
_CHOICE_END = byte_set(b"|}#")
_BRACE = byte_set(b"}")
_EQUALS = SHIELD + SHIELDED.tobytes().index(b"=")


class Patterns(NamedTuple):
    """A table as kernels read it. The pattern of `keys[i]` runs from `text[starts[i]]` to `END`."""

    keys: Numbers
    starts: Numbers
    text: Bytes


def compiled(table: Mapping[str, str]) -> Patterns:
    by_key = {name_key(each): table[name].encode() for name in table for each in spellings(name)}
    rows = sorted(by_key.items())
    starts = np.cumsum([0, *(len(pattern) + 1 for _, pattern in rows)])
    text = bytearray(b"\0").join([*(pattern for _, pattern in rows), b""])
    return Patterns(np.array([key for key, _ in rows], np.int64), starts, np.frombuffer(text, np.uint8))


@kernel
def _trimmed(text: Bytes, start: int, stop: int) -> tuple[int, int]:
    while start < stop and _WHITE[text[start]]:
        start += 1
    while start < stop and _WHITE[text[stop - 1]]:
        stop -= 1
    return start, stop


@kernel
def _look_up(call: Bytes, keys: Numbers, spare: Bytes) -> tuple[int, int]:
    """The row of a template's pattern or -1, and where the mark before its first argument stands."""
    bar = ZERO
    while bar < min(len(call), _LONGEST_NAME) and call[bar] != ord("|"):
        bar += 1
    start, stop = _trimmed(call, ZERO, bar)
    row = find_name(keys, call, start, stop, FOLDED) if bar < _LONGEST_NAME else -1
    for i in range(start, stop if row < 0 else start):
        if call[i] == ord(":"):  # a parser function, such as formatnum:1200
            return find_name(keys, call, start, i + 1, FOLDED), i
        if call[i] == ord("-") and i + 2 - start <= len(spare):  # a family, such as lang-*
            size = put(spare, copy(call, start, i + 1, spare, ZERO), ord("*"))
            return find_name(keys, spare, ZERO, size, FOLDED), bar
    return row, bar


@kernel
def _next_argument(call: Bytes, bar: int) -> tuple[int, int]:
    """Where the name of the argument after `bar` ends (at `bar` if it has none), and where its value does."""
    equals, links, i = bar, 0, bar + 1
    while i < len(call) and (links or call[i] != ord("|")):
        if i + 1 < len(call) and call[i] == call[i + 1] and call[i] in (ord("["), ord("]")):
            links = max(links + (1 if call[i] == ord("[") else -1), 0)
            i += 1
        elif call[i] == ord("=") and not links and equals == bar:
            equals = i
        i += 1
    return equals, i


@kernel
def _is_named(call: Bytes, start: int, stop: int, name: Bytes) -> bool:
    start, stop = _trimmed(call, start, stop)
    same = stop - start == len(name)
    for i in range(len(name) if same else 0):
        same &= call[start + i] == name[i]
    return same


@kernel
def _argument(call: Bytes, bar: int, name: Bytes) -> tuple[int, int]:
    """The value of the argument with this name or number. Number 0 is the template's name."""
    number = 0
    for byte in name:
        number = min(10 * number + byte - ord("0"), 1000) if _DIGIT[byte] and number >= 0 else -1
    start, stop = ZERO, bar if number == 0 else ZERO
    while bar < len(call):
        equals, end = _next_argument(call, bar)
        number -= equals == bar
        if number == 0 if equals == bar else _is_named(call, bar + 1, equals, name):
            start, stop = equals + 1, end
        bar = end
    return _trimmed(call, start, stop)


@kernel
def _choice(call: Bytes, bar: int, pattern: Bytes, i: int) -> tuple[int, int]:
    """The value of the first given argument among those that the braces at `pattern[i]` list."""
    start = stop = ZERO
    while start == stop and pattern[i] != ord("}"):
        end = seek(pattern, i + 1, _CHOICE_END)
        start, stop = _argument(call, bar, pattern[i + 1 : end])
        if pattern[end] == ord("#"):
            end += 1
            stop = stop if start < stop and _DIGIT[call[stop - 1]] and call[start] <= ord("9") else start
        i = end
    return start, stop


@kernel
def _put_value(call: Bytes, start: int, stop: int, out: Bytes, at: int) -> int:
    """Copy an argument's value. Its `=` is escaped, or an outer template would read a name before it."""
    for i in range(start, min(stop, start + len(out) - at)):
        out[at + i - start] = _EQUALS if call[i] == ord("=") else call[i]
    return at + stop - start


@kernel
def _put_all(call: Bytes, bar: int, out: Bytes, at: int) -> int:
    """The arguments without a name, with spaces between them."""
    first = at
    while bar < len(call):
        equals, end = _next_argument(call, bar)
        if equals == bar and at < len(out):
            at = _put_value(call, bar + 1, end, out, put(out, at, SPACE) if at > first else at)
        bar = end
    return at


@kernel
def show(call: Bytes, patterns: Patterns, out: Bytes) -> int:
    """Write what the template between a pair of double braces shows. Returns its length.

    That is 0 for a template that is not in the table, or whose text does not fit.
    """
    row, bar = _look_up(call, patterns.keys, out)
    if row < 0:
        return 0
    pattern, i = patterns.text, patterns.starts[row]
    at = part = ZERO  # `part` is where the last optional part starts
    whole = True
    while pattern[i] != END and at < len(out):
        before = at
        if pattern[i] == ord("["):
            part, whole = at, True
        elif pattern[i] == ord("]"):
            at = at if whole else part
        elif pattern[i] != ord("{"):
            at = put(out, at, pattern[i])
        else:
            if pattern[i + 1] == ord("*"):
                at = _put_all(call, bar, out, at)
            else:
                start, stop = _choice(call, bar, pattern, i)
                at = _put_value(call, start, stop, out, at)
            i, whole = seek(pattern, i, _BRACE), whole and at > before
        i += 1
    return at if at < len(out) else 0
