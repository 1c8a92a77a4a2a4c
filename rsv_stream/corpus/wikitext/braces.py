"""Templates, parser functions and parameters, and the script variants of Chinese and Serbian wikis.

The text that a template shows comes from a table of patterns such as `{1} {2}[ {3#} {4}]` (`templates.toml`).
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from rsv_stream.corpus.wikitext.scanning import (
    ALPHANUMERIC,
    BLANK,
    END,
    FOLDED,
    HOLE,
    SEAM,
    SHIELD,
    SHIELDED,
    SPACE,
    TOO_DEEP,
    ZERO,
    Bytes,
    Numbers,
    byte_set,
    copy,
    copy_until,
    find_name,
    name_key,
    put,
    run_length,
    seek,
    skip,
    spellings,
)
from rsv_stream.native.jit import kernel

_LONGEST_NAME = 100
_WHITE = byte_set(b" \t\r\n")
_DIGIT = byte_set(b"0123456789")
_CHOICE_END = byte_set(b"|}#")
_CLOSING_BRACE = byte_set(b"}")
_EQUALS = SHIELD + SHIELDED.tobytes().index(b"=")

_MOST_NESTED = 20  # each level copies the text inside it again
_BRACE = byte_set(b"{}\0")
_OPENER = byte_set(b"{\0")
_FLAGS = byte_set(b"ADHNRT-; ")
_SHOWING_FLAGS = byte_set(b"AR; ")
_VARIANT_CODE = byte_set(b"abcdefghijklmnopqrstuvwxyz-")
_IN_ENTITY = ALPHANUMERIC | byte_set(b"#")
_VARIANT_END = byte_set(b";}\0")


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
            i, whole = seek(pattern, i, _CLOSING_BRACE), whole and at > before
        i += 1
    return at if at < len(out) else 0


@kernel
def _replace(out: Bytes, start: int, stop: int, patterns: Patterns, spare: Bytes) -> int:
    """Replace the template `out[start:stop]`, which lacks its closing braces, with its text."""
    size = show(out[start + 2 : stop], patterns, spare[: max(len(spare) - start, 0)])
    if not size:
        return put(out, start, HOLE)
    return put(out, copy(spare, ZERO, size, out, put(out, start, SEAM)), SEAM)


@kernel
def _close(
    stack: Numbers, depth: int, closers: int, out: Bytes, at: int, patterns: Patterns, spare: Bytes
) -> tuple[int, int]:
    """Match a run of closing braces as MediaWiki does: three where both sides have them, else two."""
    while depth and closers >= 2:
        matched = min(closers, stack[depth - 1, 1], 3)
        closers -= matched
        stack[depth - 1, 1] -= matched
        start = stack[depth - 1, 0] + stack[depth - 1, 1]
        if matched == 2 and stack[depth - 1, 2] < _MOST_NESTED:
            at = _replace(out, start, at, patterns, spare)
        else:
            at = put(out, start, HOLE)
        stack[depth - 1, 2] += 1
        if stack[depth - 1, 1] < 2:
            depth -= 1
            if depth:
                stack[depth - 1, 2] = max(stack[depth - 1, 2], stack[depth, 2])
    for _ in range(closers):
        at = put(out, at, ord("}"))
    return depth, at


@kernel
def replace_templates(text: Bytes, out: Bytes, stack: Numbers, patterns: Patterns, spare: Bytes) -> int:
    """Replace each {{...}} that has a pattern, and drop the others and {{{...}}}.

    The stack holds where each run of braces starts, how many are open, and how many levels of templates it
    holds. No template's text ends later than `len(spare)`, and `out` has room for the page after that.
    """
    i = at = depth = ZERO
    while True:
        i, at = copy_until(text, i, out, at, _BRACE)
        if text[i] == END:
            return put(out, at, END) - 1
        braces = run_length(text, i)
        if text[i] == ord("}"):
            depth, at = _close(stack, depth, braces, out, at, patterns, spare)
        else:
            if braces >= 2:
                if depth == len(stack):
                    return TOO_DEEP
                stack[depth, 0], stack[depth, 1], stack[depth, 2] = at, braces, 0
                depth += 1
            at = copy(text, i, i + braces, out, at)
        i += braces


@kernel
def _after_code(text: Bytes, start: int) -> int:
    """Where the text after a code such as `zh-hans:` starts, or `start` if there is none."""
    code = skip(text, start, BLANK)
    colon = skip(text, code, _VARIANT_CODE)
    return (
        colon + 1 if colon >= code + 2 and text[colon] == ord(":") and text[colon + 1] != ord("/") else start
    )


@kernel
def _ends_variant(text: Bytes, semicolon: int, stop: int) -> bool:
    """Whether this semicolon ends a variant, and is not part of an entity or of the variant's text."""
    name = semicolon
    while _IN_ENTITY[text[name - 1]]:
        name -= 1
    if name < semicolon and text[name - 1] == ord("&"):
        return False
    return skip(text, semicolon + 1, BLANK) == stop or _after_code(text, semicolon + 1) > semicolon + 1


@kernel
def _shown_variant(text: Bytes, start: int, stop: int) -> tuple[int, int]:
    bar = skip(text, start, _FLAGS)
    if text[bar] == ord("|"):
        if skip(text, start, _SHOWING_FLAGS) < bar:
            return stop, stop
        start = bar + 1
    first = _after_code(text, start)
    if first == start:
        return start, stop
    end = seek(text, first, _VARIANT_END)
    while end < stop and not _ends_variant(text, end, stop):
        end = seek(text, end + 1, _VARIANT_END)
    return first, end


@kernel
def choose_variants(text: Bytes, out: Bytes) -> int:
    """Keep the text of -{text}-, and the first choice of -{zh-hans:one; zh-hant:other}-."""
    i = at = ZERO
    while True:
        i, at = copy_until(text, i, out, at, _OPENER)
        if text[i] == END:
            return put(out, at, END) - 1
        closer = seek(text, i + 1, _BRACE)
        if at and out[at - 1] == ord("-") and text[closer] == ord("}") and text[closer + 1] == ord("-"):
            start, stop = _shown_variant(text, i + 1, closer)
            out[at - 1] = SEAM
            i, at = closer + 2, put(out, copy(text, start, stop, out, at), SEAM)
        else:
            i, at = i + 1, put(out, at, ord("{"))
